"""Converting a sheet of a workbook to CSV, so that its titles and header are found as in any CSV file.

Each row becomes one line, so a line number in a message is also the row number in the sheet.
"""

import csv
import datetime as dt
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from seqcut.arrow import strings
from seqcut.ingest.parsing.numbers import Kind, kind
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote, size_text, suggestion
from seqcut.options.table import Reading
from seqcut.time import dates

# The whole sheet is unpacked into memory, up to its last used row and column.
MAX_UNPACKED_BYTES = 1 << 29
MAX_CELLS = 30_000_000
_TOO_LARGE_HINT = "save the sheet as CSV, or delete the stray cells far from the table"


def as_csv(file: BinaryIO, name: str, options: Reading) -> tuple[str, bytes, int]:
    """Return the name of the chosen sheet, its content as CSV, and its number of columns.

    ``name`` names the workbook in messages.
    """
    try:
        if zipfile.is_zipfile(file):
            _check_size(zipfile.ZipFile(file), name)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        chosen = _choose_sheet(book, name, options.sheet)
        try:
            sheet = book.get_sheet_by_name(chosen, load_merged_cells=True)
        except MergedCellsNotSupported:  # as in an .ods file
            sheet = book.get_sheet_by_name(chosen, load_merged_cells=False)
        rows = _unmerged(sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges or [])
    except (CalamineError, zipfile.BadZipFile, zlib.error, IndexError) as error:
        message = f"{name} is a spreadsheet that is damaged, encrypted or of another kind: {error}"
        raise SeqcutError(message, "export it again, or save the sheet as CSV") from None
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(as_written(rows, options))
    width = len(rows[0]) if rows else 0
    return chosen, text.getvalue().encode(), width


def sheet_names(file: BinaryIO) -> list[str]:
    """Return the names of the sheets, or none if the workbook is damaged."""
    try:
        return list(CalamineWorkbook.from_filelike(file).sheet_names)
    except CalamineError:
        return []


def _choose_sheet(book: Any, name: str, wanted: str | None) -> str:
    """Return the name of the ``wanted`` sheet or, if that is None, of the first visible sheet.

    If no sheet has exactly the wanted name, letter case and surrounding spaces are ignored.
    """
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        visible = next((sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible), names[0])
        if visible != names[0]:
            notice(
                f"the first sheet of {name} is hidden, so {quote(visible)} is read", use("", "sheet").then("chooses")
            )
        return visible
    by_folded_name = {known.strip().casefold(): known for known in names}
    if wanted not in names and wanted.strip().casefold() not in by_folded_name:
        hint = f"{suggestion(wanted, names)}its sheets are {listing(names, 20)}"
        raise SeqcutError(f"{name} has no sheet {quote(wanted)}", hint)
    if wanted in names:
        return wanted
    return by_folded_name[wanted.strip().casefold()]


def _unmerged(rows: list[list[Any]], ranges: list[Any]) -> list[list[Any]]:
    """Copy the value of each cell that is merged down one column into every row that it spans. Return the rows."""
    for (top, column), (bottom, right) in ranges:
        if column == right and column < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    return rows


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    """Refuse a workbook that unpacks to too many bytes, or that has a sheet with too many cells."""
    size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        message = f"{name} unpacks to {size_text(size)}, over the limit of {size_text(MAX_UNPACKED_BYTES)}"
        raise SeqcutError(message, _TOO_LARGE_HINT)
    for member in archive.namelist():
        if member == "content.xml" or re.fullmatch(r"xl/worksheets/[^/]*\.xml", member):
            extent_of = _ods_extent if member == "content.xml" else _xlsx_extent
            rows, columns = extent_of(archive.read(member))
            if rows * columns > MAX_CELLS:
                message = (
                    f"{name} has a sheet of {rows:,} rows by {columns:,} columns, over the limit of {MAX_CELLS:,} cells"
                )
                raise SeqcutError(message, _TOO_LARGE_HINT)


def _xlsx_extent(xml: bytes) -> tuple[int, int]:
    """Return the last row and the last column that hold a value in an ``.xlsx`` sheet.

    The size that the sheet declares may be wrong, so the cells themselves are scanned.
    """
    filled = rb"<(?:\w+:)?c [^>]*?\br=[\"']%s[\"'][^>]*(?<!/)>"
    letters = {match[1] for match in re.finditer(filled % rb"([A-Z]+)\d+", xml)}
    widest = max(letters, key=lambda word: (len(word), word), default=b"")
    rows = max((int(match[1]) for match in re.finditer(filled % rb"[A-Z]+(\d{1,18})", xml)), default=0)
    # A column's letters are a number in base 26, in which A (byte 65) is 1.
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(widest)))
    return rows, columns


def _ods_extent(xml: bytes) -> tuple[int, int]:
    """Return the last row and the last column that hold a value in the largest sheet of an ``.ods`` file.

    One element may stand for many repeated rows or cells. Empty ones count only if a value follows them.
    """
    extents = [(0, 0)]
    for sheet in xml.split(b"<table:table ")[1:]:
        row = column = rows = columns = 0
        for match in re.finditer(rb"<table:(?:covered-)?table-(row|cell)\b([^>]*)>", sheet):
            repeated = re.search(rb"number-(?:rows|columns)-repeated=.(\d{1,18})", match[2])
            count = int(repeated[1]) if repeated else 1
            if match[1] == b"row":
                row += count
                column = 0
            else:
                column += count
            if b"value-type" in match[2]:
                rows = row
                columns = max(columns, column)
        extents.append((rows, columns))
    return max(extents, key=lambda extent: extent[0] * extent[1])


_DAY = dt.timedelta(days=1)
_DRIFT_MICROSECONDS = 20_000  # the rounding error that a time may gather when =A2+1/24 is filled down
_SAMPLE_ROWS = 1000


def as_written(rows: list[list[Any]], options: Reading) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of a sheet with each cell in the form that the CSV is to hold."""
    decimal_comma = _has_decimal_commas(rows, options)
    has_dates = any(isinstance(cell, dt.date) and cell.year > 1900 for row in rows[:_SAMPLE_ROWS] for cell in row)
    columns = (
        _with_times_normalized(_with_text_dates_parsed(column, options), has_dates)
        for column in zip(*rows, strict=True)
    )
    return zip(*([_csv_cell(value, decimal_comma) for value in column] for column in columns), strict=True)


def _has_decimal_commas(rows: list[list[Any]], options: Reading) -> bool:
    """Return whether the numbers that the sheet holds as text have a decimal comma."""
    if options.decimal or options.thousands:
        return options.decimal == "," or options.thousands == "."
    kinds = Counter(kind(cell.strip()) for row in rows[:_SAMPLE_ROWS] for cell in row if isinstance(cell, str))
    return kinds[Kind.COMMA] > kinds[Kind.POINT]


def _csv_cell(value: Any, decimal_comma: bool) -> Any:
    """Return a cell for the CSV: text on one line, and a float with a decimal comma if ``decimal_comma`` is set."""
    if isinstance(value, str):
        return " ".join(value.splitlines())
    if not isinstance(value, float):
        return value
    if value.is_integer() and abs(value) < 1e15:
        return int(value)  # A sheet has no integers, and an id 7 must not become 7.0.
    # An extra 0 keeps the point in a number such as 1.234 from being read as a thousands separator.
    if repr(value)[-4:-3] == "." and "e" not in repr(value):
        text = f"{value!r}0"
    else:
        text = repr(value)
    return text.replace(".", ",") if decimal_comma else text


def _with_text_dates_parsed(column: Sequence[Any], options: Reading) -> Sequence[Any]:
    """Return a column that mixes date cells and dates typed as text, with the text converted to dates.

    The column is returned unchanged if the text has a time zone, cannot be parsed, or can be read in two ways.
    """
    if not {dt.date, dt.datetime}.intersection(map(type, column)):
        return column
    texts = [cell for cell in dict.fromkeys(column) if isinstance(cell, str) and dates.is_date(cell)]
    if not texts:
        return column
    form = dates.detect(texts)[0]
    if not form or form.zoned:
        return column
    parsed, bad = dates.parse(strings(texts), form)
    packed = parsed.get("packed", np.zeros(len(texts), np.int32))
    orders = {True: ["dmy"], False: ["mdy"], None: ["dmy", "mdy"]}[options.dayfirst]
    readings = (dates.unpack(packed, order, dates.century_pivot(packed, order)) for order in orders)
    possible = [midnights for midnights, exists in readings if exists.all()]
    if bad.any() or not possible or not np.array_equal(possible[0], possible[-1]):
        return column
    moments = dict(zip(texts, (parsed["time"] + possible[0]).view("datetime64[us]").tolist(), strict=True))
    return [moments.get(cell, cell) for cell in column]


def _with_times_normalized(column: Sequence[Any], has_dates: bool) -> Sequence[Any]:
    """Return a column with its durations as seconds or clock times, or else with its times freed of rounding errors.

    ``has_dates`` says whether the sheet holds dates, beside which a duration may be a time of day.
    """
    kinds = set(map(type, column))
    if dt.timedelta in kinds:
        return _with_durations_converted(column, has_dates)
    if dt.time in kinds:
        column = ["24:00:00" if _is_first_midnight(cell) else cell for cell in column]
    return _without_drift(column)


def _with_durations_converted(column: Sequence[Any], has_dates: bool) -> Sequence[Any]:
    """Return a column with its durations as seconds, or as clock times if the sheet has dates and all fit in a day."""
    spans = (cell for cell in column if isinstance(cell, dt.timedelta))
    as_clock = has_dates and all(dt.timedelta(0) <= span <= _DAY for span in spans)
    return [_format_duration(cell, as_clock) if isinstance(cell, dt.timedelta) else cell for cell in column]


def _without_drift(column: Sequence[Any]) -> Sequence[Any]:
    """Return a column with its times rounded to the second, if all lie within a rounding error of a whole second."""
    moments = [cell for cell in column if isinstance(cell, dt.datetime | dt.time)]
    if moments and all(min(cell.microsecond, 10**6 - cell.microsecond) <= _DRIFT_MICROSECONDS for cell in moments):
        rounded = [_round_to_second(cell) if isinstance(cell, dt.datetime | dt.time) else cell for cell in column]
        if len(set(rounded)) == len(set(column)):  # Otherwise the fractions are needed to keep readings distinct.
            return rounded
    return column


def _is_first_midnight(cell: Any) -> bool:
    """Return whether a cell is 24:00, which a sheet stores as the beginning of its first day."""
    return isinstance(cell, dt.date) and cell.year <= 1904 and cell.timetuple()[3:6] == (0, 0, 0)


def _format_duration(span: dt.timedelta, as_clock: bool) -> Any:
    """Return a duration as a number of seconds or, with ``as_clock``, as text such as 13:30:00."""
    if not as_clock:
        return round(span.total_seconds(), 3)
    minutes, seconds = divmod(round(span.total_seconds()), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def _round_to_second(cell: dt.datetime | dt.time) -> Any:
    """Return a datetime rounded to the nearest second. A time of day is rounded too, and returned as text."""
    if isinstance(cell, dt.time):
        since_midnight = dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
        return _format_duration(since_midnight, as_clock=True)
    return (cell + dt.timedelta(microseconds=500_000)).replace(microsecond=0)
