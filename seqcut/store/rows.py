"""``rows/``: the scaled rows and the table of runs, one ``.npy`` file per array, or per array and part."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, long_blocks, spans
from seqcut.engine.lazy import LazyArray, Parts
from seqcut.engine.threads import call_behind
from seqcut.files import npy
from seqcut.files.folder import Folder
from seqcut.files.maps import Buffer
from seqcut.files.names import NAME, TABLE, VERSIONS
from seqcut.messages.errors import SeqcutError, refusing_os_errors
from seqcut.messages.wording import size_text
from seqcut.store.files import DAMAGE_HINT, Sink, check_size, damaged, load_file, write_file
from seqcut.store.manifest import Entry, Parted, Spec

MAX_PART_FILES = 50_000  # A loader may map them all, and Linux allows a process 65,530 maps.
# Checking reads a whole array, which each worker would repeat. Only `verify` checks arrays over this size.
_LARGEST_CHECKED = 1 << 28
_REPLACED_HINT = "open the dataset again; give each version its own --out while others read it"
# These arrays do not have one item for each row, so they are never divided into parts.
_NOT_BY_ROW = (
    "static",
    "runs",
    "gapless",
    "series",
    "timelines",
    "starts",
    "shares",
    "train_ends",
    "first_issue",
    "least_scales",
)
_UNDIVIDED_PREFIXES = ("version", "snapshots")  # Nor are the arrays whose names begin with these words.
_ARROW_HEADER_BYTES = 300  # for each column of an Arrow file
_HEADER_BYTES = 128  # of a .npy file


class File(NamedTuple):
    """One file of ``rows/``: some rows of one array."""

    path: str
    array: str
    rows: slice


def parted(arrays: Mapping[str, LazyArray], size: int) -> Parted:
    """Return how to divide the rows into parts.

    Each part has as many rows as keep its files together within ``size`` bytes, and at least one row.
    """
    divided = {
        name: array
        for name, array in arrays.items()
        if name not in _NOT_BY_ROW and not name.startswith(_UNDIVIDED_PREFIXES)
    }
    count = arrays["time"].shape[0]
    row_bytes = sum(array.item_bytes for array in divided.values())
    headers = sum(
        _ARROW_HEADER_BYTES * (array.width + 2) if array.is_arrow else _HEADER_BYTES for array in divided.values()
    )
    part_rows = max(1, max(size - headers, size // 8) // row_bytes)
    most_parts = MAX_PART_FILES // len(divided)
    if count > part_rows * most_parts:
        enough = size_text(1.1 * (-(-count // most_parts) * row_bytes + headers))
        file_count = -(-count // part_rows) * len(divided)
        raise SeqcutError(
            f"--part-size would make {file_count:,} files, over the limit of {MAX_PART_FILES:,}",
            f"give --part-size {enough.replace(' ', '').replace(',', '')} or more",
        )
    return Parted(min(part_rows, count), {name: Spec(a.dtype.name, list(a.shape)) for name, a in divided.items()})


def files(name: str, count: int, parts: Parted | None) -> list[File]:
    """Return the files of an array that has ``count`` rows."""
    file = f"{name}.arrow" if name in (TABLE, VERSIONS) else f"{name}.npy"
    if not parts or name not in parts.arrays:
        return [File(f"rows/{file}", name, slice(0, count))]
    return [File(f"rows/part-{number:05}/{file}", name, rows) for number, rows in enumerate(spans(count, parts.rows))]


def array_of(entry: Entry) -> str:
    """Return the name of the array whose rows a file holds."""
    return entry.path.rpartition("/")[2].partition(".")[0]


def write(folder: Folder, file: File, array: LazyArray, abandoned: Event | None) -> Entry:
    """Write one file and return its entry. That may take hours, so it stops early once the job is ``abandoned``."""
    first = file.rows.start
    count = file.rows.stop - first
    all_parts = long_blocks(count, array.width) if array.is_arrow else blocks(count, array.width)
    parts = takewhile(lambda _: not (abandoned and abandoned.is_set()), all_parts)
    computed_blocks = (array.block(slice(first + part.start, first + part.stop)) for part in parts)

    def write_npy(sink: Sink) -> None:
        sink.write(npy.header((count, *array.shape[1:]), array.dtype))
        for block in computed_blocks:
            sink.write(npy.raw(block.astype(array.dtype, copy=False)))

    def write_arrow(sink: Sink) -> None:
        import pyarrow as pa

        sample: Any = array.block(slice(first, first + 1))
        with pa.ipc.new_file(sink, sample.schema) as writer:
            call_behind(writer.write_batch, computed_blocks)

    return write_file(folder, file.path, write_arrow if array.is_arrow else write_npy)


class _PartedArray(Parts):
    """An array that ``--part-size`` divided among several files. A part is fetched when it is first read."""

    def __init__(self, spec: Spec, rows: int, map_part: Callable[[int, Spec], Array]) -> None:
        """``rows`` is the length of each part but the last. ``map_part`` returns a part, given its number and spec."""
        count, *item = spec.shape
        super().__init__(np.append(np.arange(0, count, rows), count), np.dtype(spec.dtype), tuple(item))
        self._map_part = map_part
        self._held: dict[int, Array] = {}

    def read(self, number: int, rows: slice) -> Array:
        if number not in self._held:
            shape = [int(self.edges[number + 1] - self.edges[number]), *self.shape[1:]]
            self._held[number] = self._map_part(number, Spec(self.dtype.name, shape))
        return self._held[number][rows]


class _Mapper:
    """Maps the files of one dataset, and keeps none of the maps.

    An array in parts holds this, and not the ``StoredRows`` that holds the array. Such a cycle would keep the files
    mapped until Python next collects garbage, and Windows cannot rename a mapped file.
    """

    def __init__(self, folder: Folder, checksum: str | None) -> None:
        self._folder = folder
        self._checksum = checksum
        self._manifest_stamp: object = None

    def loaded(self, entry: Entry, check: bool) -> Buffer:
        """Return the bytes of one file, mapped.

        The hash of a large file is not checked. Whenever the hash is skipped, the manifest is checked instead, to make
        sure that the dataset has not been replaced.
        """
        check = check and entry.bytes <= _LARGEST_CHECKED
        data = load_file(self._folder, entry, check=bool(self._checksum) and check)
        if self._checksum and not check:
            self._check_not_replaced(self._checksum)
        return data

    def array(self, entry: Entry, check: bool, part: Spec | None) -> Array:
        """Return the array in one ``.npy`` file. If the file is a part, it must have the type and shape ``part``."""
        data = self.loaded(entry, check)
        try:
            array = npy.view(data)
        except ValueError as error:
            raise damaged(self._folder, entry.path, f"is damaged: {error}") from error
        if part and part != Spec(array.dtype.name, list(array.shape)):
            raise damaged(self._folder, entry.path, f"holds {array.dtype} of {array.shape}, unlike what {NAME} says")
        return array

    def _check_not_replaced(self, checksum: str) -> None:
        """Refuse a dataset that was replaced after it was opened.

        Replacing a dataset removes its manifest first. So if the manifest is still there, every file that was mapped
        before this check belongs to this dataset.
        """
        with refusing_os_errors(f"read {self._folder.shown(NAME)}", _REPLACED_HINT):
            stamp = self._folder.stamp(NAME)
            if stamp != self._manifest_stamp and checksum.encode() not in self._folder.read(NAME):
                raise SeqcutError(f"{self._folder.name} was replaced after it was opened", _REPLACED_HINT)
        self._manifest_stamp = stamp


class StoredRows(Mapping[str, Array]):
    """The stored arrays by name, each mapped read-only when it is first used."""

    def __init__(
        self,
        folder: Folder,
        files: list[Entry],
        parts: Parted | None,
        checksum: str | None,
        parent: "StoredRows | None" = None,
    ) -> None:
        """``checksum`` identifies the manifest that lists the files. It is None while they are being written.

        An array that has the same files in the ``parent`` is taken from the parent.
        """
        self._folder, self._parts, self._parent = folder, parts, parent
        self._mapper = _Mapper(folder, checksum)
        self._entries: dict[str, list[Entry]] = {}
        for entry in (entry for entry in files if entry.path.startswith("rows/")):
            self._entries.setdefault(array_of(entry), []).append(entry)
        self.arrow_files = {name: self._entries.pop(name) for name in (TABLE, VERSIONS) if name in self._entries}
        self._arrays: Arrays = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            self._arrays[name] = self._open_array(name, self._entries[name])
        return self._arrays[name]

    def lazy(self, name: str) -> LazyArray:
        """Return an array of which only the header is read until its rows are asked for."""
        if self._parts and name in self._parts.arrays:
            shape, dtype = tuple(self._parts.arrays[name].shape), np.dtype(self._parts.arrays[name].dtype)
        else:
            entry = self._entries[name][0]
            with refusing_os_errors(f"read {self._folder.shown(entry.path)}", DAMAGE_HINT):
                check_size(self._folder, entry)
                start = self._folder.read_range(entry.path, 0, _HEADER_BYTES)
            try:
                shape, _, dtype, _ = npy.described(start)
            except ValueError as error:
                raise damaged(self._folder, entry.path, f"is damaged: {error}") from error
        return LazyArray(shape, dtype, lambda rows: self[name][rows], math.prod(shape[1:]), stored_as=name)

    def _open_array(self, name: str, entries: list[Entry]) -> Array:
        """Return an array from its files: mapped at once if there is one file, and otherwise part by part."""
        if self._parent and self._parent._entries.get(name) == entries:
            return self._parent[name]
        # Checking costs little beside a download.
        fetched_in_parts = self._folder.remote and len(entries) > 1
        check = fetched_in_parts or sum(entry.bytes for entry in entries) <= _LARGEST_CHECKED
        if not self._parts or name not in self._parts.arrays:
            return self._mapper.array(entries[0], check, None)
        spec = self._parts.arrays[name]
        if [entry.path for entry in entries] != [file.path for file in files(name, spec.shape[0], self._parts)]:
            raise damaged(self._folder, NAME, f"does not list every part of {name}")
        if len(entries) == 1:
            return self._mapper.array(entries[0], check, spec)
        map_array = self._mapper.array
        return _PartedArray(
            spec, self._parts.rows, lambda number, part_spec: map_array(entries[number], check, part_spec)
        ).as_array()

    def loaded(self, entry: Entry) -> Buffer:
        """Return the bytes of one file, mapped."""
        return self._mapper.loaded(entry, check=True)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def are_missing(self) -> bool:
        """Return whether the dataset was copied without its rows."""
        with refusing_os_errors(f"read {self._folder.shown('rows')}", "check the path, and your access to it"):
            return not any(self._folder.is_file(entries[0].path) for entries in self._entries.values())

    def offsets(self, rows: slice | Array) -> Array | None:
        """Return the UTC offsets of some rows, or None if the dataset stores none."""
        if "utc_offset" in self:
            return self["utc_offset"][rows]
        return None
