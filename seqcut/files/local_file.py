"""Writing one local file, so that it appears whole or not at all and survives a power cut."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, lasting: bool = True) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces ``path`` when the context exits without an error.

    With ``lasting``, the content is synced to the disk before the file gets its name.
    """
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
    """Raise ``OSError`` if the path's folder is missing, or if the path exists and is not a regular file."""
    if not os.path.isdir(os.path.dirname(path)):
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(errno.EEXIST, "it exists, and is no regular file")
