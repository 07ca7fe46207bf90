"""The files that a folder or a quoted glob stands for."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from seqcut.files.folder import as_os_errors, filesystem
from seqcut.files.names import NAME, SCALER
from seqcut.messages.errors import SeqcutError, refusing_os_errors
from seqcut.messages.locations import as_path, is_url, is_web

PACKED = r"\.(gz|bz2|xz|zst|lz4|zip)"
_DATA = re.compile(
    r"(?i)((?!(readme|licen[cs]e|changelog|notes)\.).*"
    r"\.(csv|tsv|tab|psv|txt|dat|data|parquet|pq|xls[xmb]?|ods|tsf|ts|np[yz]|jsonl|ndjson)"
    rf"|data[-_\d]*\.json)({PACKED})?"  # GluonTS calls its files data.json.
)
# What systems and other programs leave among files, and seqcut's own output.
_HIDDEN = re.compile(r"\..*|~\$.*|__MACOSX|_temporary")


_LOGS = {"_delta_log": ("Delta", "deltalake.DeltaTable(PATH).to_pandas()"), ".hoodie": ("Hudi", "a Hudi reader")}


def expanded(given: Any, others: Collection[str] = ()) -> list[Any]:
    """Return the files of one input in natural order, less ``others`` that have another part in the job."""
    if not isinstance(given, str) or given == "-" or is_web(given):
        return [given]
    with refusing_os_errors(f"read {given}", "check the path, and your access to it"):
        found = _remote(given) if is_url(given) else _local(os.path.expanduser(given))
    if found is None:
        return [given]
    taken = set(map(os.path.abspath, others))
    if not (found := [path for path in found if os.path.abspath(path) not in taken] if taken else found):
        hint = (
            "a folder is searched for the kinds of file that seqcut reads; name others with a quoted glob, "
            'as in "logs/*.log"'
        )
        raise SeqcutError(f"{given} holds no data file", hint)
    return sorted(found, key=natural)


def partitions(given: str, path: str) -> tuple[tuple[str, str], ...]:
    """Return the names and values of the folders such as store=A that lie between an input and one of its files."""
    pairs_of_parts = zip(as_path(os.path.expanduser(given)).parts, as_path(path).parts, strict=False)
    depth = sum(one == other for one, other in pairs_of_parts)
    pairs = (folder.split("=", 1) for folder in as_path(path).parts[depth:-1] if "=" in folder[1:])
    return tuple((unquote(name), unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")) for name, value in pairs)


def natural(path: str) -> tuple[list[list[Any]], str]:
    """Return the key by which 2 is sorted before 10."""
    parts = (re.split(r"([0-9]+)", part.casefold()) for part in as_path(path).parts)
    return [[int(piece) if place % 2 else piece for place, piece in enumerate(part)] for part in parts], path


def _local(path: str) -> list[str] | None:
    """Return the files of a local folder or pattern, or None if the path is neither."""
    if os.path.isdir(path):
        return [os.path.join(path, *parts) for parts in _data_files(path, list(_walked(path)))]
    if not os.path.exists(path) and re.search(r"[*?[]", path):
        return [match for match in glob.glob(path, recursive=True) if os.path.isfile(match)]
    return None


def _walked(top: str) -> Iterator[tuple[str, ...]]:
    """Yield the path of each file below a folder, and of each folder as that of a file with no name.

    fsspec's find would pass over linked and unreadable folders, and so lose their rows.
    """

    def fail(error: OSError) -> None:
        raise error

    seen = set()
    for folder, below, names in os.walk(top, onerror=fail, followlinks=True):
        if os.path.realpath(folder) in seen:
            below.clear()
            continue
        seen.add(os.path.realpath(folder))
        below[:] = sorted(name for name in below if name in _LOGS or not _HIDDEN.fullmatch(name))
        yield from ((*Path(folder).relative_to(top).parts, name) for name in ["", *names])


def _remote(url: str) -> list[str] | None:
    """Return the files of a folder or pattern at a URL, or None if the URL is neither."""
    fs, key = filesystem(url)
    with as_os_errors():
        if fs.isdir(key):
            below = [tuple(path.removeprefix(key).lstrip("/").split("/")) for path in fs.find(key)]
            return ["/".join([url.rstrip("/"), *parts]) for parts in _data_files(url, below)]
        if not fs.isfile(key) and re.search(r"[*[]", key):
            # The URL around the pattern may name a host, or the archive that holds the files.
            paths = [path for path in fs.glob(key) if fs.isfile(path)]
            return [url.replace(key, path, 1) if key in url else fs.unstrip_protocol(path) for path in paths]
    return None


def _data_files(folder: str, paths: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Return those of a folder's files that hold data, are not hidden, and are no part of a dataset."""
    subfolders = {name for parts in paths for name in parts[:-1]}
    for log, (name, reader) in _LOGS.items():
        if log in subfolders:
            raise SeqcutError(
                f"{folder} is a {name} table, whose files also hold deleted rows",
                f"read it in Python with {reader}, and give seqcut the frame or one Parquet file of it",
            )
    listed = set(paths)
    datasets = {parts[:-1] for parts in paths if parts[-1] == NAME and (*parts[:-1], SCALER) in listed}
    shown = (parts for parts in paths if _DATA.fullmatch(parts[-1]) and not any(map(_HIDDEN.fullmatch, parts)))
    return [parts for parts in shown if not any(parts[:depth] in datasets for depth in range(len(parts)))]
