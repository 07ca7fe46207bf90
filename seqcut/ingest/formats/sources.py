"""The inputs as bytes: files, URLs, stdin and DataFrames, unpacked if they are compressed."""

import io
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

from seqcut.files.folder import as_os_errors, filesystem, retried
from seqcut.messages.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.messages.locations import as_path, is_url, is_web, without_secrets
from seqcut.messages.wording import listing

_ACCESS_HINT = "check the path, and your access to it"
_WHOLE_FILE_BYTES = 1 << 23
_HEAD_BYTES = 512
# The fields of fsspec's file information that show whether a file has changed.
_STATE_FIELDS = ("size", "mtime", "modify", "created", "CRC")
# The first bytes of each kind of file. fsspec would go by the file's name, but stdin has no name, and that of a signed
# URL or a download may be anything.
_MAGIC_BYTES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "legacy lz4": rb"\x02\x21\x4c\x18",
    "zip": rb"PK\x03\x04",
    "parquet": rb"PAR1[\x00-\x1f]",
    "spreadsheet": rb"\xd0\xcf\x11\xe0",
}
# A zstd or lz4 file may begin with frames that hold no content, as each file of pzstd does. Their size comes next.
_SKIPPABLE_FRAME = rb"[\x50-\x5f]\x2a\x4d\x18"

# The header of a .ts file. A pattern that begins with a plain character is searched for many times as fast.
UEA_START = rb"@(?im:(problemname|timestamps|univariate|classlabel|targetlabel)\s(?s:.*)^\s*@data\s*$)"
# fsspec's readers for these codecs read every stream and refuse trailing bytes. For the others, see unpacking.py.
_FSSPEC_CODECS = ("gzip", "lz4")


@dataclass(frozen=True)
class Source:
    """One input that can be read as often as needed."""

    name: str  # as the user gave it
    location: str = ""  # the path or URL to open, which may be that of a scratch copy
    kind: str = "plain"
    size: int = 0
    head: bytes = b""  # the first bytes of the file as it is stored
    frame: Any = None  # an Arrow table, where the input is a DataFrame or was converted to a table
    shared: bool = False  # whether a worker on another machine can open it too
    version: object = None  # the file's state when it was first opened, to detect a later change
    levels: tuple[str, ...] = ()  # the columns of a frame that were its index
    path: str = ""  # the full path, with / between its parts; empty for stdin and frames
    text: bytes | None = None  # the content, where a workbook's sheet was converted to CSV
    sep: str | None = None  # the separator of ``text``
    lines: Any = None  # where a text file became a table: at each line number, the count of rows up to that line
    left_out: tuple[tuple[str, int], ...] = ()  # how many lines that conversion left out, for each reason
    # The roles that the kind of file implies, unless flags say otherwise.
    ids: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    ids_in_order: bool = False  # whether its series keep the order of the file
    cases: int = 0  # how many series it has, where their ids are only their numbers
    partitions: tuple[tuple[str, str], ...] = ()  # the names and values of the folders such as store=A that hold it

    @property
    def typed(self) -> bool:
        """Whether the source's columns have types, as those of a frame or a Parquet file do."""
        return self.kind == "parquet" or self.frame is not None

    @property
    def described(self) -> "Source":
        """A copy without the data, which holds just enough to name the source and its lines in a message."""
        return Source(self.name, kind="parquet" if self.typed else self.kind, lines=self.lines)

    def is_read_by_one_task(self, inputs: int) -> bool:
        """Return whether a single task opens and reads the whole source. ``inputs`` counts the inputs of the job.

        That is so for a small file, among several, that any worker can open. Otherwise each chunk is a task.
        """
        return inputs > 1 and self.shared and self.size < _WHOLE_FILE_BYTES

    def at(self, line: int) -> str:
        """Return a place in the source as a message words it, such as ``farm.csv, line 12``.

        For a typed source, ``line`` is a row number. If the table came from a text file, that row's line is named.
        """
        if self.lines is not None:
            return f"{self.name}, line {self.lines.searchsorted(line):,}"
        unit = "row" if self.typed else "line"
        return f"{self.name}, {unit} {line:,}"

    @contextmanager
    def raw(self, ahead: int = 1 << 16) -> Iterator[BinaryIO]:
        """Open the file as it is stored. A request to a server fetches ``ahead`` bytes more than are asked for."""
        with refusing_os_errors(f"read {self.name}", _ACCESS_HINT):
            if is_url(self.location):
                fs, key = filesystem(self.location)
                with as_os_errors():
                    remote = fs.open(key, "rb", block_size=ahead)
                with remote:
                    yield remote
            else:
                with open(self.location, "rb") as file:
                    yield file

    @contextmanager
    def opened(self, ahead: int = 1 << 16) -> Iterator[BinaryIO]:
        """Yield the content as a file, unpacked if it is compressed."""
        if self.text is not None:
            yield io.BytesIO(self.text)
        elif self.kind in ("bz2", "xz", "zstd"):
            from seqcut.ingest.formats.unpacking import unpacked

            with self.raw(ahead) as file:
                yield unpacked(file, self.kind)
        elif self.kind in _FSSPEC_CODECS:
            from fsspec.core import OpenFile

            with OpenFile(*filesystem(self.location), compression=self.kind) as file:
                yield file
        else:
            with self.raw(ahead) as file:
                yield self._only_member(file) if self.kind == "zip" else file

    def blocks(self, size: int, first: int = 0) -> Generator[bytes, None, None]:
        """Yield the unpacked content in blocks of ``size`` bytes, starting at the byte ``first``."""
        try:
            with self.opened(4 * size) as file:
                file.seek(first)
                while block := file.read(size):
                    yield block
        except Exception as error:  # Each codec raises different exceptions.
            if self.kind == "plain" or isinstance(error, SeqcutError):
                raise
            message = f"{self.name} is a truncated or damaged {self.kind} file: {error}"
            raise SeqcutError(message, "download or export it again") from error

    def start(self, size: int) -> bytes:
        """Return the first bytes of the unpacked content."""
        if self.kind == "plain" and size <= len(self.head):
            return self.head[:size]
        with closing(self.blocks(size)) as blocks:
            return next(blocks, b"")

    def _only_member(self, raw: BinaryIO) -> Any:
        """Open the only file of a zip archive.

        An archive with several files is refused. fsspec would read the first and lose the others.
        """
        archive = zipfile.ZipFile(raw)
        names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
        if len(names) != 1:
            raise SeqcutError(
                f"{self.name} holds {len(names)} files: {listing(names)}", "unpack it, and name the folder"
            )
        return archive.open(names[0])

    def check_unchanged(self) -> None:
        """Refuse an input that has changed since it was opened.

        The rows and the hash are read in separate passes, and both must see the same content.
        """
        if self.version is not None and self.version != _file_state(self):
            raise SeqcutError(
                f"{self.name} changed while it was being read", "run again once it is written, or give a copy"
            )


class Inputs(NamedTuple):
    """The sources of one job: the data, any file of labels, and any tables to join."""

    data: list[Source]
    labels: Source | None = None
    joined: Sequence[Source] = ()


def listed(inputs: Any) -> list[Any]:
    """Return the inputs as a list, with paths as text."""
    if isinstance(inputs, list | tuple | Iterator):
        inputs = list(inputs)
    else:
        inputs = [inputs]
    if not inputs:
        raise UsageError("there is no input", "name a CSV file, or - for stdin")
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in inputs]


def open_source(given: Any, stack: ExitStack) -> Source:
    """Return the source for a path, a URL, ``-`` for stdin, or a frame. A file's first bytes show its kind.

    A pipe or a file on a web server is copied to a scratch file, which lasts until ``stack`` is closed.
    """
    if not isinstance(given, str):
        from seqcut.ingest.formats import frames

        table, levels = frames.as_table(given)
        return Source("DataFrame", kind="frame", size=table.get_total_buffer_size(), frame=table, levels=levels)
    name, location, path = "stdin" if given == "-" else without_secrets(given), given, ""
    with refusing_os_errors(f"read {name}", "check the path; an input is a CSV or Parquet file, or - for stdin"):
        if not is_url(given) and given != "-":
            location = os.path.abspath(os.path.expanduser(given))
        if given != "-":
            path = as_path(location).as_posix()
        source = Source(name, location, path=path, shared=True)
        # A pipe can be read only once, and a web server need not serve parts of a file.
        if is_web(given) or given == "-" or not (is_url(given) or os.path.isfile(location)):
            copy = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="seqcut-")), "input")
            _copy_to_file(location, copy)
            source = replace(source, location=copy, shared=False)
    version = _file_state(source)
    with source.raw() as file:
        head = file.read(_HEAD_BYTES)
        file.seek(0)
        kind = _kind(file)
        size = file.seek(0, io.SEEK_END)
    if kind == "legacy lz4":
        raise SeqcutError(
            f"{source.name} has the legacy format of lz4 -l, which seqcut does not read",
            "unpack it with lz4 -d, and give the file that results",
        )
    return replace(source, kind=kind, size=size, head=head, version=version)


def _kind(file: BinaryIO) -> str:
    """Return the kind of a file, which its first bytes show."""
    start = file.read(8)
    while re.match(_SKIPPABLE_FRAME, start):
        file.seek(int.from_bytes(start[4:], "little"), io.SEEK_CUR)
        start = file.read(8)
        if len(start) < 8:
            return "zstd"  # The file is cut short or is empty, and zstd's reader says which.
    return _kind_by_magic_bytes(start)


@lru_cache(maxsize=1)  # The files of a folder mostly begin alike.
def _kind_by_magic_bytes(start: bytes) -> str:
    return next((name for name, magic in _MAGIC_BYTES.items() if re.match(magic, start)), "plain")


def _copy_to_file(location: str, copy: str) -> None:
    """Copy the content of a URL, a pipe or stdin to the local path ``copy``."""
    if is_url(location):
        fs, key = filesystem(location)
        return retried(lambda: fs.get_file(key, copy))
    with nullcontext(sys.stdin.buffer) if location == "-" else open(location, "rb") as pipe, open(copy, "wb") as file:
        return shutil.copyfileobj(pipe, file, 1 << 20)


def _file_state(source: Source) -> object:
    """Return a value that changes whenever the source's file does, such as its size and modification time."""
    with refusing_os_errors(f"read {source.name}", _ACCESS_HINT):
        if not is_url(source.location):
            status = os.stat(source.location)
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        fs, key = filesystem(source.location)
        with as_os_errors():
            if fs.async_impl:
                return fs.ukey(key)
            # An archive's member has no stable ukey, but these fields include its checksum and size.
            return [fs.info(key).get(name) for name in _STATE_FIELDS]
