"""A dataset that lives in this process and touches no file."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

from seqcut.files.folder import Folder
from seqcut.files.maps import Buffer


class MemoryFolder(Folder):
    """A folder in memory. No other process can see it, so files are written in place.

    Copying a file into it only records the folder that holds the file.
    """

    remote = False

    def __init__(self, name: str = "(in memory)") -> None:
        super().__init__(name)
        self._files: dict[str, bytes] = {}
        self._links: dict[str, Folder] = {}

    def child(self, path: str) -> Folder:
        return self

    def size(self, path: str) -> int | None:
        if path in self._links:
            return self._links[path].size(path)
        if path in self._files:
            return len(self._files[path])
        return None

    def entries(self) -> list[str]:
        return list({path.partition("/")[0] for path in self._files})

    def reading(self, path: str) -> AbstractContextManager[BinaryIO]:
        if path in self._links:
            return self._links[path].reading(path)
        return io.BytesIO(self._files[path])

    @contextmanager
    def writing(self, path: str, lasting: bool = True) -> Iterator[BinaryIO]:
        file = io.BytesIO()
        yield file
        self._files[path] = file.getvalue()

    def mapped(self, path: str) -> Buffer:
        if path in self._links:
            return self._links[path].mapped(path)
        return self._files[path]

    def copy_from(self, other: Folder, path: str, link: bool = False) -> None:
        self._links[path] = other

    def move(self, path: str, to: str) -> None:
        self._files[to] = self._files.pop(path)

    def remove_tree(self, path: str) -> None:
        self._files = {name: data for name, data in self._files.items() if not name.startswith(f"{path}/")}

    def stamp(self, path: str) -> object:
        return path
