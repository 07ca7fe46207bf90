"""Writing one local file, so that it appears whole or not at all and survives a power cut."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, lasting: bool = True) -> Iterator[BinaryIO]:
    """Write a local file whole or not at all. If it is ``lasting``, it is on the disk before it gets its name."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("wb") as file:
            yield file
            if lasting:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def check_place(path: str) -> None:
    """Raise the ``OSError`` of a path that cannot become a file: its folder is missing, or it is something else."""
    if not os.path.isdir(os.path.dirname(path)):
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(errno.EEXIST, "it exists, and is no regular file")
