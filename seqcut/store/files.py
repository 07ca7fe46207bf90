"""Writing and reading a dataset's files with their sizes and hashes. The hash is quick enough for loaders to check."""

import io
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, BinaryIO

from seqcut.files.folder import Folder
from seqcut.files.hashes import new_hash
from seqcut.files.maps import Buffer
from seqcut.messages.errors import SeqcutError, refusing_os_errors
from seqcut.store.manifest import Entry

if TYPE_CHECKING:
    from seqcut.recipe.scaler import Scaler

DAMAGE_HINT = "copy the dataset again, or rerun seqcut split to rebuild it; if it was replaced meanwhile, open it again"


class Sink(io.RawIOBase):
    """A write-only file that hashes the data as it is written, while the data is still in the CPU's cache."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._hash = new_hash()
        self._size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._hash.update(data)
        written = self._file.write(data)
        self._size += written
        return written

    def tell(self) -> int:
        return self._size

    def entry(self, path: str) -> Entry:
        """Return the manifest's entry for the bytes written so far."""
        return Entry(path, self._size, xxh3_128=self._hash.hexdigest())


def write_file(folder: Folder, path: str, write: Callable[[Sink], object]) -> Entry:
    """Write a file by calling ``write`` with a ``Sink``, and return the file's entry for the manifest."""
    with folder.writing(path) as file:
        sink = Sink(file)
        write(sink)
    return sink.entry(path)


def damaged(folder: Folder, path: str, how: str) -> SeqcutError:
    """Return the error for a file that has changed since it was written. ``how`` completes the message."""
    return SeqcutError(f"{folder.shown(path)} {how}", DAMAGE_HINT)


def check_size(folder: Folder, entry: Entry) -> None:
    """Refuse a file that is missing, or has another size than the manifest's."""
    size = folder.size(entry.path)
    if size is None:
        raise damaged(folder, entry.path, "is missing")
    if size != entry.bytes:
        raise damaged(folder, entry.path, f"has {size:,} bytes, and the manifest says {entry.bytes:,}")


def load_file(folder: Folder, entry: Entry, check: bool = True) -> Buffer:
    """Return a file's bytes, mapped, after checking its size and, with ``check``, its hash.

    The hash is not checked again while the file stays unchanged.
    """
    with refusing_os_errors(f"read {folder.shown(entry.path)}", DAMAGE_HINT):
        check_size(folder, entry)
        data = folder.mapped(entry.path)
        stamp = folder.stamp(entry.path), entry.digest
    if check and stamp not in folder.checked:
        digest = new_hash(entry.hash_name)
        digest.update(data)
        if digest.hexdigest() != entry.digest:
            raise damaged(folder, entry.path, "is damaged: its checksum is not the manifest's")
        folder.checked.add(stamp)
    return data


def check_quickly(folder: Folder, entry: Entry) -> None:
    """Check a file's size, and its hash too where that needs no download."""
    if folder.remote:
        check_size(folder, entry)
    else:
        load_file(folder, entry)


def load_scaler(folder: Folder, entry: Entry) -> "Scaler":
    """Return the scaler that a dataset has saved."""
    from seqcut.recipe.scaler import Scaler

    try:
        saved = json.loads(bytes(load_file(folder, entry)))
    except ValueError as error:
        raise damaged(folder, entry.path, f"is not valid JSON: {error}") from None
    return Scaler.from_json(saved, folder.shown(entry.path))
