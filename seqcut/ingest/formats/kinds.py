"""The file formats that are converted in memory, to CSV text or to an Arrow table, before their rows are read.

To add a format, write a converter and list it in ``_KINDS``.
"""

import re
from collections.abc import Callable, Sequence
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
    convert = _converter_for(source)
    if convert:
        return convert(source, options)
    return source


def all_converted(sources: Sequence[Source], options: TableOptions) -> list[Source]:
    """Return what ``converted`` gives for each source. A file is CSV if it has the header of a first one that is."""
    first = converted(sources[0], options)
    header = re.match(rb"[^\n]*[,;\t|][^\n]*\n", first.head) if first.kind == "plain" and not first.typed else None
    return [
        first,
        *(each if header and each.head.startswith(header[0]) else converted(each, options) for each in sources[1:]),
    ]


def is_converted(source: Source) -> bool:
    """Return whether a source has a format that is converted, and so is held in memory whole."""
    return _converter_for(source) is not None


def _converter_for(source: Source) -> Convert | None:
    """Return the function that converts a source, or None if it needs no conversion.

    A format that seqcut does not read is refused.
    """
    if source.typed:
        return None
    if _is_workbook(source):
        return _convert_workbook
    members = _zip_members(source)
    if members and all(name.endswith(".npy") for name in members):
        return _convert_numpy
    start = foreign.start_of(source)
    convert = next((convert for pattern, convert in _KINDS if re.search(pattern, start)), None)
    if convert is None:
        foreign.refuse_if_foreign(source, start)
    return convert


def _zip_members(source: Source) -> list[str]:
    """Return the names of the files in a zip archive, or an empty list if the source is not a valid archive."""
    if source.kind == "zip":
        import zipfile

        with source.raw() as file, suppress(zipfile.BadZipFile):
            return zipfile.ZipFile(file).namelist()
    return []


def _is_workbook(source: Source) -> bool:
    if source.kind == "spreadsheet":
        return True
    return bool({"[Content_Types].xml", "mimetype", "xl/workbook.xml"} & set(_zip_members(source)))


def _convert_workbook(source: Source, options: TableOptions) -> Source:
    """Return the source with one sheet of its workbook as CSV text."""
    from seqcut.ingest.formats import workbooks

    with source.raw() as file:
        sheet, text, width = workbooks.as_csv(file, source.name, options)
    name = f"{source.name}, sheet {quote(sheet)}"
    sep = "," if width > 1 else ONE_COLUMN
    return replace(source, name=name, kind="workbook", text=text, sep=sep, shared=False)


def _convert_tsf(source: Source, options: TableOptions) -> Source:
    """Return the source with its ``.tsf`` file as a long table, whose first column is the id."""
    from seqcut.ingest.formats import tsf

    table, lines = tsf.as_table(Text(source, options.encoding).chunks(0, CHUNK_BYTES), source.name)
    ids = tuple(table.column_names[:1])
    return replace(source, kind="tsf", frame=table, lines=lines, shared=False, ids=ids, features=("value",))


def _convert_uea(source: Source, options: TableOptions) -> Source:
    """Return the source with its ``.ts`` file as a long table, in which each case is a numbered series."""
    from seqcut.ingest.formats import uea

    table, case, lines = uea.as_table(Text(source, options.encoding).chunks(0, CHUNK_BYTES), source.name)
    features = tuple(name for name in table.column_names if name != uea.LABEL)
    if uea.LABEL in table.column_names and not options.labelled:
        notice(f"the labels of {source.name} are left out", add(label_column=(uea.LABEL,)).then("to predict them"))
    return _with_numbered_series(replace(source, kind="ts", lines=lines, features=features), table, uea.CASE, case)


def _convert_numpy(source: Source, options: TableOptions) -> Source:
    """Return the source with the array of its ``.npy`` or ``.npz`` file as a table."""
    from seqcut.ingest.formats import numpy_files

    table, series = numpy_files.as_table(numpy_files.read_array(source, options.key), source.name)
    source = replace(source, kind="numpy", frame=table, shared=False)
    if series is None:
        return source
    # The same sensors continue from one file into the next, so ``cases=0`` keeps them from being renumbered.
    return replace(_with_numbered_series(source, table, numpy_files.SERIES, series), cases=0, ids_in_order=True)


def _convert_json_lines(source: Source, options: TableOptions) -> Source:
    """Return the source with its JSON Lines as a table. A line is a row or, if it holds lists, a whole series."""
    import pyarrow as pa

    from seqcut.ingest.formats import gluonts, json_lines, tsf

    table, line_numbers, left_out = json_lines.read(source, options)
    source = replace(source, kind="jsonl", shared=False, left_out=tuple(left_out.items()))
    if not any(pa.types.is_list(field.type) for field in table.schema):
        return replace(source, frame=table, lines=tsf.rows_by_line(line_numbers, np.ones(len(table), np.int64)))
    table, series, lines = gluonts.as_series(table, line_numbers, source, options.freq)
    features = tuple(name for name in table.column_names if re.fullmatch(r"target(_\d+)?", name))
    source = replace(source, frame=table, lines=lines, features=features)
    if "item_id" in table.column_names:
        return replace(source, ids=("item_id",))
    return _with_numbered_series(source, table, "item_id", series)


def _with_numbered_series(source: Source, table: Any, name: str, numbers: Array) -> Source:
    """Return the source with ``table`` as its frame, for series that have no id other than their position.

    ``numbers`` gives the series of each row. It becomes the first column, under the given ``name``.
    """
    table = table.add_column(0, name, to_arrow(numbers))
    return replace(source, frame=table, shared=False, ids=(name,), cases=int(numbers[-1]) + 1, ids_in_order=True)


def renumber_cases(sources: list[Source]) -> list[Source]:
    """Return the sources with their cases numbered consecutively across files, so that no two share a number."""
    result = []
    cases_before = 0
    for source in sources:
        if source.cases and cases_before:
            _refuse_repeated_series(sources[0], source)
            numbers = to_arrow(to_numpy(source.frame.column(0)) + cases_before)
            source = replace(source, frame=source.frame.set_column(0, source.ids[0], numbers))
        result.append(source)
        cases_before += source.cases
    return result


def _refuse_repeated_series(first: Source, later: Source) -> None:
    """Refuse a GluonTS test file that is given together with its training file.

    The test file repeats the training rows, and renumbering would make them look like new series. Only the first series
    of the two files is compared.
    """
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


def sheets_to_choose_from(source: Source, options: TableOptions) -> list[str]:
    """Return the names of all sheets if the source is a workbook with several and the options choose none.

    Otherwise the list is empty.
    """
    if options.sheet or source.typed or not _is_workbook(source):
        return []
    from seqcut.ingest.formats import workbooks

    with source.raw() as file:
        names = workbooks.sheet_names(file)
    return names if len(names) > 1 else []


# Each format is recognised by a pattern that is searched for in the first bytes of a file.
_KINDS: tuple[tuple[bytes, Convert], ...] = (
    (rb"^\x93NUMPY", _convert_numpy),
    (rb"@(?im:attribute [^\n]*\n(?s:.*)^@data\s*\n[^\n:,]*:)", _convert_tsf),
    (UEA_START, _convert_uea),
    # JSON Lines has two objects on lines of their own, perhaps below a title.
    (rb"""^(\xef\xbb\xbf)?([^\n]*+\n){0,20}?[ \t]*\{ *"[^\n]*\}\s*\n\s*\{""", _convert_json_lines),
    # Or it has one line, with a flat object or a GluonTS series. That line may be too long for its end to be in sight.
    (rb"""^(\xef\xbb\xbf)?\s*\{\s*"([^\n{]*\btarget"\s*:\s*\[[^{]*$|[^\n{\[]*\n?$)""", _convert_json_lines),
)
