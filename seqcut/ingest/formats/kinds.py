"""The kinds of file that are converted whole before they are read. To add one, give it a line in ``_KINDS``."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.arrow import to_arrow, to_numpy
from seqcut.ingest.formats import foreign
from seqcut.ingest.formats.csv.separator import ONE_COLUMN
from seqcut.ingest.formats.csv.text import CHUNK_BYTES, Text
from seqcut.ingest.formats.sources import UEA_START, Source
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.options.table import TableOptions

Convert = Callable[[Source, TableOptions], Source]


def converted(source: Source, options: TableOptions) -> Source:
    """Return the source as text or as an Arrow table. A format that seqcut does not read is refused."""
    convert = _converter(source)
    if convert:
        return convert(source, options)
    return source


def is_converted(source: Source) -> bool:
    """Return whether a source is of such a kind, and so is held whole."""
    return _converter(source) is not None


def _converter(source: Source) -> Convert | None:
    if source.typed:
        return None
    if _is_workbook(source):
        return _sheet
    if (members := _members(source)) and all(name.endswith(".npy") for name in members):
        return _numpy
    start = foreign.start_of(source)
    convert = next((convert for pattern, convert in _KINDS if re.search(pattern, start)), None)
    if convert is None:
        foreign.refuse_if_foreign(source, start)
    return convert


def _members(source: Source) -> list[str]:
    """Return the names of the files in a zip archive, or nothing if the source is none."""
    if source.kind == "zip":
        import zipfile

        with source.raw() as file, suppress(zipfile.BadZipFile):
            return zipfile.ZipFile(file).namelist()
    return []


def _is_workbook(source: Source) -> bool:
    return source.kind == "spreadsheet" or bool(
        {"[Content_Types].xml", "mimetype", "xl/workbook.xml"} & set(_members(source))
    )


def _sheet(source: Source, options: TableOptions) -> Source:
    from seqcut.ingest.formats import workbooks

    with source.raw() as file:
        sheet, text, width = workbooks.as_csv(file, source.name, options)
    name = f"{source.name}, sheet {quote(sheet)}"
    return replace(source, name=name, kind="workbook", text=text, sep="," if width > 1 else ONE_COLUMN, shared=False)


def _monash(source: Source, options: TableOptions) -> Source:
    from seqcut.ingest.formats import tsf

    table, lines = tsf.as_table(Text(source, options.encoding).chunks(0, CHUNK_BYTES), source.name)
    ids = tuple(table.column_names[:1])
    return replace(source, kind="tsf", frame=table, lines=lines, shared=False, ids=ids, features=("value",))


def _uea(source: Source, options: TableOptions) -> Source:
    from seqcut.ingest.formats import uea

    table, case, lines = uea.as_table(Text(source, options.encoding).chunks(0, CHUNK_BYTES), source.name)
    features = tuple(name for name in table.column_names if name != uea.LABEL)
    if uea.LABEL in table.column_names and not options.labelled:
        notice(f"the labels of {source.name} are left out", add(label_column=(uea.LABEL,)).then("to predict them"))
    return _numbered(replace(source, kind="ts", lines=lines, features=features), table, uea.CASE, case)


def _numpy(source: Source, options: TableOptions) -> Source:
    from seqcut.ingest.formats import numpy_files

    table, series = numpy_files.as_table(numpy_files.read_array(source, options.key), source.name)
    source = replace(source, kind="numpy", frame=table, shared=False)
    if series is None:
        return source
    # The same sensors go on from one file into the next, so their numbers are ids like any others.
    return replace(_numbered(source, table, numpy_files.SERIES, series), cases=0, ids_in_order=True)


def _json_lines(source: Source, options: TableOptions) -> Source:
    import pyarrow as pa

    from seqcut.ingest.formats import json_lines, tsf

    table, numbers = json_lines.read(Text(source, options.encoding).chunks(0, CHUNK_BYTES), source)
    source = replace(source, kind="jsonl", shared=False)
    if not any(pa.types.is_list(field.type) for field in table.schema):
        return replace(source, frame=table, lines=tsf.rows_by_line(numbers, np.ones(len(table), np.int64)))
    table, series, lines = json_lines.as_series(table, numbers, source, options.freq)
    features = tuple(name for name in table.column_names if re.fullmatch(r"target(_\d+)?", name))
    source = replace(source, frame=table, lines=lines, features=features)
    if "item_id" in table.column_names:
        return replace(source, ids=("item_id",))
    return _numbered(source, table, "item_id", series)


def _numbered(source: Source, table: Any, name: str, numbers: Array) -> Source:
    """Return the source with a table whose series have no other id than their ``numbers``."""
    table = table.add_column(0, name, to_arrow(numbers))
    return replace(source, frame=table, shared=False, ids=(name,), cases=int(numbers[-1]) + 1, ids_in_order=True)


def numbered_on(sources: list[Source]) -> list[Source]:
    """Return the sources with their cases numbered from one file to the next, so that no two share a number."""
    result, before = [], 0
    for source in sources:
        if source.cases and before:
            _refuse_repeated_series(sources[0], source)
            numbers = to_arrow(to_numpy(source.frame.column(0)) + before)
            source = replace(source, frame=source.frame.set_column(0, source.ids[0], numbers))
        result.append(source)
        before += source.cases
    return result


def _refuse_repeated_series(first: Source, later: Source) -> None:
    """Refuse a test file of GluonTS beside its training file. It holds the training rows too, under new numbers."""
    if first.kind != "jsonl" or later.kind != "jsonl":
        return
    rows = min(int((to_numpy(source.frame.column(0)) == 0).sum()) for source in (first, later))
    one, other = (source.frame.select(["time", *source.features])[:rows] for source in (first, later))
    is_the_same = one.equals(other) and len(one.column(1).unique()) > 2
    if is_the_same:
        raise SeqcutError(
            f"the series of {later.name} repeat those of {first.name}, so rows would be both trained and tested on",
            use(
                "give only the longer file, and hold out the end of each series as in",
                split_by="each",
                split="rest,0,24",
            ),
        )


def other_sheets(source: Source, options: TableOptions) -> list[str]:
    """Return the sheets of a workbook that has several, unless one has been chosen."""
    if options.sheet or source.typed or not _is_workbook(source):
        return []
    from seqcut.ingest.formats import workbooks

    with source.raw() as file:
        names = workbooks.sheet_names(file)
    return names if len(names) > 1 else []


# Each kind is told by a pattern that is found among its first bytes.
_KINDS: tuple[tuple[bytes, Convert], ...] = (
    (rb"^\x93NUMPY", _numpy),
    (rb"(?im)^@attribute [^\n]*\n(?s:.*)^@data\s*\n[^\n:,]*:", _monash),
    (UEA_START, _uea),
    # Two objects on lines of their own; or one line, perhaps too long to see its end, that is flat or GluonTS's.
    (rb"""^(\xef\xbb\xbf)?\s*\{\s*"([^\n]*\}\s*\n\s*\{|[^\n{]*\btarget"\s*:\s*\[[^{]*$|[^\n{\[]*\n?$)""", _json_lines),
)
