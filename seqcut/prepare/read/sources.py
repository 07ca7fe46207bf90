"""The inputs as bytes: files, URLs, stdin and DataFrames, unpacked if they are compressed."""

import hashlib
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from threading import Event
from typing import Any, BinaryIO, NamedTuple

from seqcut.core.errors import SeqcutError, UsageError, listing, refusing_os_errors
from seqcut.core.locations import base_name, is_url
from seqcut.store.files import sha256
from seqcut.store.folder import as_os_errors, filesystem
from seqcut.store.manifest import Input

# Told by content, so that stdin and a misnamed file work too.
_KINDS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "zip": rb"PK\x03\x04",
    "parquet": rb"PAR1[\x00-\x1f]",
    "spreadsheet": rb"\xd0\xcf\x11\xe0",
}


@dataclass(frozen=True)
class Source:
    """One input that can be read as often as needed."""

    name: str  # as the user gave it
    location: str = ""
    kind: str = "plain"
    size: int = 0
    frame: Any = None  # an Arrow table, where the input is a DataFrame
    shared: bool = False  # whether a worker on another machine can open it too

    @property
    def typed(self) -> bool:
        return self.kind in ("parquet", "frame")

    @property
    def described(self) -> "Source":
        """Enough to name the source in a message, without its data."""
        return Source(self.name, kind=self.kind)

    def at(self, line: int) -> str:
        return f"{self.name}, {'row' if self.typed else 'line'} {line:,}"

    @contextmanager
    def raw(self) -> Iterator[BinaryIO]:
        with refusing_os_errors(f"read {self.name}", "check the path, and your access to it"):
            if is_url(self.location):
                fs, key = filesystem(self.location)
                with as_os_errors():
                    remote = fs.open(key, "rb")
                with remote:
                    yield remote
            else:
                with open(self.location, "rb") as file:
                    yield file

    def blocks(self, size: int) -> Iterator[bytes]:
        """The content, unpacked."""
        with self.raw() as raw:
            try:
                with self._unpacked(raw) as file:
                    while block := file.read(size):
                        yield block
            except Exception as error:  # Each codec has exceptions of its own.
                if self.kind == "plain" or isinstance(error, SeqcutError):
                    raise
                message = f"{self.name} is a truncated or damaged {self.kind} file: {error}"
                raise SeqcutError(message, "download or export it again") from error

    def _unpacked(self, raw: BinaryIO) -> Any:
        if self.kind == "plain":
            return raw
        if self.kind in ("gzip", "bz2", "xz"):
            import bz2
            import gzip
            import lzma

            return {"gzip": gzip, "bz2": bz2, "xz": lzma}[self.kind].open(raw)
        if self.kind in ("zstd", "lz4"):
            import pyarrow as pa

            return pa.CompressedInputStream(raw, self.kind)
        if self.kind == "zip":
            import zipfile

            archive = zipfile.ZipFile(raw)
            names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
            if len(names) == 1:
                return archive.open(names[0])
            if not {"[Content_Types].xml", "mimetype", "xl/workbook.xml"} & set(names):
                message = f"{self.name} holds {len(names)} files: {listing(names)}"
                raise SeqcutError(message, "unpack it, and name the files to read")
        raise SeqcutError(f"{self.name} is a spreadsheet workbook, not text", "save the sheet as CSV")

    def fingerprint(self, abandoned: Event) -> Input:
        """What the manifest says of it. Hashing stops early once the job is ``abandoned``."""
        if self.frame is not None:
            return Input(self.name, *_frame_fingerprint(self.frame))
        with self.raw() as file:
            return Input(base_name(self.name), *sha256(file, abandoned))


class Inputs(NamedTuple):
    """The tables of one job."""

    data: list[Source]
    labels: Source | None = None


def listed(inputs: Any) -> list[Any]:
    """The inputs as a list, with paths as text."""
    inputs = list(inputs) if isinstance(inputs, list | tuple | Iterator) else [inputs]
    if not inputs:
        raise UsageError("there is no input", "name a CSV file, or - for stdin")
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in inputs]


def open_source(given: Any, stack: ExitStack) -> Source:
    """Find out what an input is. A pipe is copied to a scratch file that lasts as long as ``stack``."""
    if not isinstance(given, str):
        return _frame_source(given)
    name, location = ("stdin", "") if given == "-" else (given, given)
    shared = True
    with refusing_os_errors(f"read {name}", "check the path; an input is a CSV or Parquet file, or - for stdin"):
        if not is_url(location):
            location = os.path.abspath(os.path.expanduser(location)) if location else ""
            if not os.path.isfile(location):
                # A pipe can be read only once.
                pipe = stack.enter_context(open(location, "rb")) if location else sys.stdin.buffer  # noqa: SIM115
                scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="seqcut-"))
                location, shared = os.path.join(scratch, "input"), False
                with open(location, "wb") as copy:
                    shutil.copyfileobj(pipe, copy, 1 << 20)
    with Source(name, location).raw() as file:
        start, size = file.read(8), file.seek(0, io.SEEK_END)
    kind = next((kind for kind, magic in _KINDS.items() if re.match(magic, start)), "plain")
    return Source(name, location, kind, size, shared=shared)


def _frame_source(frame: Any) -> Source:
    import pandas as pd
    import pyarrow as pa

    if isinstance(frame, pd.Series):
        frame = frame.to_frame()
    if not isinstance(frame, pd.DataFrame):
        message = f"the input cannot be a {type(frame).__name__}"
        raise UsageError(message, "give a path, a list of paths or a pandas DataFrame")
    index = frame.index
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and index.name is None:
        frame = frame.rename_axis("time")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    def converted(column: Any) -> Any:
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.start_time
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # Numbers mixed with words: judged as a CSV's would be.
            return pa.array(column.astype("string"), from_pandas=True)

    table = pa.table([converted(column) for _, column in frame.items()], names=list(map(str, frame.columns)))
    return Source("DataFrame", kind="frame", size=table.nbytes, frame=table)


def _frame_fingerprint(table: Any) -> tuple[int, str]:
    import pyarrow as pa

    digest, size = hashlib.sha256(), 0
    for first in range(0, len(table), 1 << 16):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table.slice(first, 1 << 16).combine_chunks())
        data = sink.getvalue()
        digest.update(data)
        size += data.size
    return size, digest.hexdigest()
