"""Gathering blocks into columns: in memory while they are small, and in mapped scratch files once they are not."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.files.npy import raw
from seqcut.messages.errors import refusing_os_errors

SPILL_BYTES = 1 << 24
_may_spill = ContextVar("may_spill", default=True)


class _GrowingColumn:
    """One column that grows in memory, and then in a temporary file, which has no name and so is never left behind."""

    def __init__(self, files: ExitStack) -> None:
        self._files = files
        self._parts: list[Array] = []
        self._bytes = 0
        self._file: Any = None

    def append(self, part: Array) -> None:
        self._parts.append(part)
        self._bytes += part.nbytes
        self._template = part[:0].copy()
        if self._bytes > SPILL_BYTES and _may_spill.get():
            hint = "set TMPDIR to a folder on a disk with room for about three times the input"
            with refusing_os_errors(f"write scratch files in {tempfile.gettempdir()}", hint):
                self._file = self._file or self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                self._file.writelines(map(raw, self._parts))
                self._file.flush()
            self._parts.clear()

    def finish(self) -> Array:
        """Return all appended parts as one array, which is memory-mapped if the parts went to a file."""
        if self._file is None:
            return np.concatenate(self._parts)
        flat = np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._template.dtype)
        return flat.reshape(-1, *self._template.shape[1:])


def collect(parts: Iterable[Arrays]) -> Arrays:
    """Return the blocks of rows joined end to end, as writable columns."""
    growing: dict[str, _GrowingColumn] = {}
    with ExitStack() as files:
        for part in parts:
            for name, column in part.items():
                growing.setdefault(name, _GrowingColumn(files)).append(column)
        return {name: column.finish() for name, column in growing.items()}


def column_of(parts: Iterable[Array]) -> Array:
    """Return blocks of one column as one array."""
    return collect({"column": part} for part in parts)["column"]


@contextmanager
def without_spilling() -> Iterator[None]:
    """Keep all columns in memory until the context exits, for a job that promises to write no file."""
    token = _may_spill.set(False)
    try:
        yield
    finally:
        _may_spill.reset(token)
