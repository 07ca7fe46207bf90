"""The files that a folder or a quoted glob stands for."""

import glob
import itertools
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

# The suffix of a compressed file.
PACKED = r"\.(gz|bz2|xz|zst|lz4|zip)"
_DATA_FILE = re.compile(
    r"(?i)((?!(readme|licen[cs]e|changelog|notes)\.).*"
    r"\.(csv|tsv|tab|psv|txt|dat|data|parquet|pq|xls[xmb]?|ods|tsf|ts|np[yz]|jsonl|ndjson)"
    rf"|data[-_\d]*\.json)({PACKED})?"  # GluonTS calls its files data.json.
)
# What systems and other programs leave among files, and seqcut's own output.
_HIDDEN = re.compile(r"\..*|~\$.*|__MACOSX|_temporary")

# The folders that mark a table with a transaction log, each with the name of the format and a way to read it.
_LOG_FOLDERS = {"_delta_log": ("Delta", "deltalake.DeltaTable(PATH).to_pandas()"), ".hoodie": ("Hudi", "a Hudi reader")}


def expanded(given: Any, others: Collection[str] = ()) -> list[Any]:
    """Return the files of a folder or glob in natural order. Any other input is returned alone in a list.

    ``others`` are paths to leave out, because the job uses them for something else, such as labels.
    """
    if not isinstance(given, str) or given == "-" or is_web(given):
        return [given]
    with refusing_os_errors(f"read {given}", "check the path, and your access to it"):
        files = _remote_files(given) if is_url(given) else _local_files(os.path.expanduser(given))
    if files is None:
        return [given]
    excluded = set(map(os.path.abspath, others))
    if excluded:
        files = [path for path in files if os.path.abspath(path) not in excluded]
    if not files:
        hint = (
            "a folder is searched for the kinds of file that seqcut reads; name others with a quoted glob, "
            'as in "logs/*.log"'
        )
        raise SeqcutError(f"{given} holds no data file", hint)
    return sorted(files, key=natural)


def partitions(given: str, path: str) -> tuple[tuple[str, str], ...]:
    """Return the names and values of the folders such as store=A that lie between an input and one of its files."""
    if "=" not in path:
        return ()
    pairs_of_parts = zip(as_path(os.path.expanduser(given)).parts, as_path(path).parts, strict=False)
    depth = len(list(itertools.takewhile(lambda parts: parts[0] == parts[1], pairs_of_parts)))
    pairs = (folder.split("=", 1) for folder in as_path(path).parts[depth:-1] if "=" in folder[1:])
    return tuple((unquote(name), unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")) for name, value in pairs)


def natural(path: str) -> tuple[list[list[Any]], str]:
    """Return a sort key that compares the numbers in a path by value, so that 2 comes before 10."""
    parts = (re.split(r"([0-9]+)", part.casefold()) for part in as_path(path).parts)
    return [[int(piece) if place % 2 else piece for place, piece in enumerate(part)] for part in parts], path


def _local_files(path: str) -> list[str] | None:
    """Return the files of a local folder or pattern, or None if the path is neither."""
    if os.path.isdir(path):
        return [os.path.join(path, *parts) for parts in _data_files(path, list(_walk(path)))]
    if not os.path.exists(path) and re.search(r"[*?[]", path):
        return [match for match in glob.glob(path, recursive=True) if os.path.isfile(match)]
    return None


def _walk(top: str) -> Iterator[tuple[str, ...]]:
    """Yield the path of each file below ``top``, as a tuple of parts relative to ``top``.

    Each folder is yielded too, with an empty string as its last part. fsspec's find would skip linked and unreadable
    folders, and so lose their rows.
    """

    def fail(error: OSError) -> None:
        raise error

    seen = set()
    for folder, subfolders, names in os.walk(top, onerror=fail, followlinks=True):
        if os.path.realpath(folder) in seen:
            subfolders.clear()
            continue
        seen.add(os.path.realpath(folder))
        subfolders[:] = sorted(name for name in subfolders if name in _LOG_FOLDERS or not _HIDDEN.fullmatch(name))
        yield from ((*Path(folder).relative_to(top).parts, name) for name in ["", *names])


def _remote_files(url: str) -> list[str] | None:
    """Return the files of a folder or pattern at a URL, or None if the URL is neither."""
    fs, key = filesystem(url)
    with as_os_errors():
        if fs.isdir(key):
            relative_paths = [tuple(path.removeprefix(key).lstrip("/").split("/")) for path in fs.find(key)]
            return ["/".join([url.rstrip("/"), *parts]) for parts in _data_files(url, relative_paths)]
        if not fs.isfile(key) and re.search(r"[*[]", key):
            # The URL around the pattern may name a host, or the archive that holds the files.
            paths = [path for path in fs.glob(key) if fs.isfile(path)]
            return [url.replace(key, path, 1) if key in url else fs.unstrip_protocol(path) for path in paths]
    return None


def _data_files(folder: str, paths: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Return the ``paths`` that are data files, are not hidden, and are not part of a seqcut dataset.

    Each path is a tuple of parts relative to ``folder``. A Delta or Hudi table is refused.
    """
    subfolders = {name for parts in paths for name in parts[:-1]}
    for log, (name, reader) in _LOG_FOLDERS.items():
        if log in subfolders:
            raise SeqcutError(
                f"{folder} is a {name} table, whose files also hold deleted rows",
                f"read it in Python with {reader}, and give seqcut the frame or one Parquet file of it",
            )
    listed = set(paths)
    datasets = {parts[:-1] for parts in paths if parts[-1] == NAME and (*parts[:-1], SCALER) in listed}
    candidates = (
        parts for parts in paths if _DATA_FILE.fullmatch(parts[-1]) and not any(map(_HIDDEN.fullmatch, parts))
    )
    return [parts for parts in candidates if not any(parts[:depth] in datasets for depth in range(len(parts)))]
