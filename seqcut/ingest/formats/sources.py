"""The inputs as bytes: files, URLs, stdin and DataFrames, unpacked if they are compressed."""

import io
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, NamedTuple

from seqcut.files.folder import as_os_errors, filesystem, retried
from seqcut.messages.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.messages.locations import as_path, is_url, is_web, without_secrets
from seqcut.messages.wording import listing

_ACCESS_HINT = "check the path, and your access to it"
_WHOLE_FILE_BYTES = 1 << 23
_STATE = ("size", "mtime", "modify", "created", "CRC")
# fsspec would go by a file's name, but stdin has none and a signed URL or a download may have any.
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

# How a .ts file begins.
UEA_START = rb"(?im)^\s*@(problemname|timestamps|univariate|classlabel|targetlabel)\s(?s:.*)^\s*@data\s*$"
_CODECS = ("gzip", "zstd", "lz4")  # Their own readers go through every stream, and refuse what is left over.


@dataclass(frozen=True)
class Source:
    """One input that can be read as often as needed."""

    name: str  # as the user gave it
    location: str = ""
    kind: str = "plain"
    size: int = 0
    frame: Any = None  # an Arrow table, where the input is a DataFrame
    shared: bool = False  # whether a worker on another machine can open it too
    version: object = None  # what told the file's state when it was first looked at
    levels: tuple[str, ...] = ()  # the columns of a frame that were its index
    path: str = ""  # whole, with / between its parts; empty for stdin and frames
    text: bytes | None = None  # a sheet, as CSV
    sep: str | None = None  # of that
    lines: Any = None  # where a file became a frame: for each of its lines, the rows up to its end
    # The roles that the kind of file implies, unless flags say otherwise.
    ids: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    ids_in_order: bool = False  # whether its series keep the order of the file
    cases: int = 0  # how many series it has, where their ids are only their numbers
    partitions: tuple[tuple[str, str], ...] = ()  # the names and values of the folders such as store=A that hold it

    @property
    def typed(self) -> bool:
        """Whether its columns have types, unlike those of a text file."""
        return self.kind == "parquet" or self.frame is not None

    @property
    def described(self) -> "Source":
        """Enough to name the source in a message, without its data."""
        return Source(self.name, kind="parquet" if self.typed else self.kind, lines=self.lines)

    def read_whole(self, inputs: int) -> bool:
        """Return whether one task opens and reads it, as one of so many inputs.

        Otherwise tasks are handed its pieces.
        """
        return inputs > 1 and self.shared and self.size < _WHOLE_FILE_BYTES

    def at(self, line: int) -> str:
        if self.lines is not None:
            return f"{self.name}, line {self.lines.searchsorted(line):,}"
        return f"{self.name}, {'row' if self.typed else 'line'} {line:,}"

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
        elif self.kind in ("bz2", "xz"):
            from seqcut.ingest.formats.unpacking import unpacked

            with self.raw(ahead) as file:
                yield unpacked(file, self.kind)
        elif self.kind in _CODECS:
            from fsspec.core import OpenFile

            with OpenFile(*filesystem(self.location), compression=self.kind) as file:
                yield file
        else:
            with self.raw(ahead) as file:
                yield self._only_member(file) if self.kind == "zip" else file

    def blocks(self, size: int, first: int = 0) -> Generator[bytes, None, None]:
        """Yield the unpacked content in blocks, from its byte ``first`` on."""
        try:
            with self.opened(4 * size) as file:
                file.seek(first)
                while block := file.read(size):
                    yield block
        except Exception as error:  # Each codec has exceptions of its own.
            if self.kind == "plain" or isinstance(error, SeqcutError):
                raise
            message = f"{self.name} is a truncated or damaged {self.kind} file: {error}"
            raise SeqcutError(message, "download or export it again") from error

    def _only_member(self, raw: BinaryIO) -> Any:
        """Open the one file of a zip archive. Of several, fsspec would read the first and lose the others."""
        archive = zipfile.ZipFile(raw)
        names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
        if len(names) != 1:
            raise SeqcutError(
                f"{self.name} holds {len(names)} files: {listing(names)}", "unpack it, and name the folder"
            )
        return archive.open(names[0])

    def check_unchanged(self) -> None:
        """Refuse an input that has changed, since its rows and its hash are read apart and must be of one version."""
        if self.version is not None and self.version != _version(self):
            raise SeqcutError(
                f"{self.name} changed while it was being read", "run again once it is written, or give a copy"
            )


class Inputs(NamedTuple):
    """The tables of one job."""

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
    """Find out what an input is. A pipe is copied to a scratch file that lasts as long as ``stack``."""
    if not isinstance(given, str):
        from seqcut.ingest.formats import frames

        table, levels = frames.as_table(given)
        return Source("DataFrame", kind="frame", size=table.get_total_buffer_size(), frame=table, levels=levels)
    source = Source("stdin" if given == "-" else without_secrets(given), given, shared=True)
    with refusing_os_errors(f"read {source.name}", "check the path; an input is a CSV or Parquet file, or - for stdin"):
        if not is_url(given) and given != "-":
            source = replace(source, location=os.path.abspath(os.path.expanduser(given)))
        if given != "-":
            source = replace(source, path=as_path(source.location).as_posix())
        # A pipe can be read only once, and a web server need not serve parts of a file.
        if is_web(given) or given == "-" or not (is_url(given) or os.path.isfile(source.location)):
            copy = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="seqcut-")), "input")
            _copy(source.location, copy)
            source = replace(source, location=copy, shared=False)
    source = replace(source, version=_version(source))
    with source.raw() as file:
        start, size = file.read(8), file.seek(0, io.SEEK_END)
    return replace(source, kind=next((k for k, magic in _KINDS.items() if re.match(magic, start)), "plain"), size=size)


def _copy(location: str, copy: str) -> None:
    if is_url(location):
        fs, key = filesystem(location)
        return retried(lambda: fs.get_file(key, copy))
    with nullcontext(sys.stdin.buffer) if location == "-" else open(location, "rb") as pipe, open(copy, "wb") as file:
        return shutil.copyfileobj(pipe, file, 1 << 20)


def _version(source: Source) -> object:
    with refusing_os_errors(f"read {source.name}", _ACCESS_HINT):
        if not is_url(source.location):
            found = os.stat(source.location)
            return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        fs, key = filesystem(source.location)
        with as_os_errors():
            # An archive's member has no lasting key, but its checksum and size are among these.
            if fs.async_impl:
                return fs.ukey(key)
            return [fs.info(key).get(name) for name in _STATE]
