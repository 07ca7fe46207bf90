"""Writing one local file, so that it appears whole or not at all and survives a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from seqcut.messages.errors import refusing_os_errors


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


@contextmanager
def output_file(path: str, flag: str) -> Iterator[BinaryIO]:
    """Write the file that a flag names, whole or not at all. If it cannot be written, that is a refusal."""
    hint = f"give {flag} a path that you can write to"
    with refusing_os_errors(f"write {path}", hint), replacing(Path(path)) as file:
        yield file
