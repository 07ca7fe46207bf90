"""Parsing a chunk of CSV into Arrow columns, with the line number of each row.

Lines that hold no data, such as comments, repeated headers and a footer, are left out and counted.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from seqcut.arrays import Array, offsets
from seqcut.arrow import pc, strings, to_arrow, to_numpy, whole
from seqcut.ingest.formats.csv.dialect import Dialect
from seqcut.ingest.formats.csv.lines import (
    is_comment,
    is_value,
    split_lines,
    with_single_spaces,
    without_spaces_before_quotes,
)
from seqcut.ingest.formats.csv.separator import ONE_COLUMN
from seqcut.ingest.formats.csv.text import TextChunk
from seqcut.ingest.formats.sources import Source
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import counted, quote
from seqcut.time.dates import is_date

_TOTAL = re.compile(
    r"(?i)(grand |sub)?(totals?|totale|totaal|sum|summe|somme|gesamt|average|avg|mean|mittelwert|moyenne)"
    r"\b[^\d]{0,20}"
)

_HORIZONTAL_RULE = re.compile(r"[-_=*]{5,}")
_FOOTER_LINES = 60  # the most lines that a footer may have
_MANY_COLUMNS = 500


class Repeated(NamedTuple):
    """A long column that repeats a few cells, stored as those cells and an index for each row."""

    cells: Any  # an Arrow array
    picks: Array  # (rows,): for each row, an index into ``cells``


def whole_column(column: Any) -> Any:
    """Return all the cells of a column as an Arrow array."""
    if isinstance(column, Repeated):
        return column.cells.take(to_arrow(column.picks))
    return column


@dataclass
class Records:
    """Some rows as Arrow columns."""

    columns: dict[int, Any]  # Arrow arrays or Repeated ones, by position in the file
    lines: Array  # the line number of each row
    left_out: Counter[str] = field(default_factory=Counter)  # how many lines were dropped, by reason

    def __getstate__(self) -> dict[str, Any]:
        """Return the state to pickle, with each array copied. A pickled slice would carry its whole parent array."""
        copies = {
            position: column if isinstance(column, Repeated) else pa.concat_arrays([column])
            for position, column in self.columns.items()
        }
        return vars(self) | {"columns": copies}

    def select(self, keep: Array) -> "Records":
        """Return the rows for which the boolean mask ``keep`` is true."""
        mask = to_arrow(keep)
        kept = {
            position: Repeated(column.cells, column.picks[keep])
            if isinstance(column, Repeated)
            else column.filter(mask)
            for position, column in self.columns.items()
        }
        return Records(kept, self.lines[keep], self.left_out)


def tidy(chunk: TextChunk, dialect: Dialect) -> tuple[TextChunk, Counter[str]]:
    """Return the chunk without padding spaces or a footer, and the counts of the footer's lines by reason."""
    data = chunk.data
    left_out = Counter[str]()
    if dialect.sep == " ":
        data = with_single_spaces(data)
    else:
        data = without_spaces_before_quotes(data, dialect.sep)
    if chunk.last:
        tail = data.rsplit(b"\n", _FOOTER_LINES + 1)[-_FOOTER_LINES - 1 : -1]
        if not _ends_with_a_value(tail, dialect.sep):
            left_out = _count_footer_lines(
                [line.decode() for line in tail], dialect, _lines_below_quotes(data, tail, dialect.sep)
            )
        footer = tail[len(tail) - left_out.total() :]
        data = data[: len(data) - sum(len(line) + 1 for line in footer)]
    return replace(chunk, data=data, lines=chunk.lines - left_out.total()), left_out


def _ends_with_a_value(tail: list[bytes], sep: str) -> bool:
    """Return whether the last line begins with a number or a date, as no line of a footer does."""
    lines = split_lines(tail[-1].decode(), sep) if tail else []
    return bool(lines and lines[0].cells and lines[0].cells[0] and is_value(lines[0].cells[0]))


def _lines_below_quotes(data: bytes, tail: list[bytes], sep: str) -> int:
    """Return how many of the last lines, ``tail``, lie below every quoted cell that spans lines.

    Only those can be a footer. The closing line of such a cell may read like a note.
    """
    above = len(data)
    for count, line in enumerate(reversed(tail)):
        above -= len(line) + 1
        if line.count(b'"') % 2 and _find_unclosed_quote(data[:above], sep) is not None:
            return count
    return len(tail)


def _find_unclosed_quote(data: bytes, sep: str) -> int | None:
    """Return the offset of the first quote that opens a cell and is not closed, or None if there is no such quote.

    A cell that spans lines counts as closed only if a separator or a line end follows its closing quote.
    """
    separator = re.escape(sep.encode())
    one_line = rb'"[^"\n]*+(?:""[^"\n]*+)*+"'
    many_lines = rb'"[^"]*+(?:""[^"]*+)*+"(?= *(?:%s|\r?\n))' % separator
    well_formed = re.match(rb'(?:[^"]++|(?<=[^%s\n])"|%s|%s)*+' % (separator, one_line, many_lines), data)
    if well_formed and well_formed.end() < len(data):
        return well_formed.end()
    return None


def _count_footer_lines(tail: list[str], dialect: Dialect, max_lines: int) -> Counter[str]:
    """Count the footer's lines by reason, from the end of ``tail`` up to the first row of data.

    At most ``max_lines`` lines are counted.
    """
    rows = [next((line.cells for line in split_lines(text, dialect.sep)), []) for text in tail]
    counts = Counter[str]()
    for place, cells in list(enumerate(rows))[::-1][:max_lines]:
        filled = [cell for cell in cells if cell not in ("", "\x1a")]  # DOS ends a file with Ctrl-Z.
        if not filled:
            counts["blank_rows"] += 1
        elif filled[0].startswith("```") or (dialect.needed > 1 and _HORIZONTAL_RULE.fullmatch("".join(filled))):
            counts["comment_lines"] += 1
        elif _is_total(cells, filled[0], rows[:place]):
            counts["totals_rows"] += 1
        elif dialect.needed > 1 and _is_note(cells, rows[:place], dialect.needed):
            counts["footnotes"] += 1
        else:
            break
    return counts


def _is_total(cells: list[str], first: str, rows_above: list[list[str]]) -> bool:
    """Return whether a row holds totals. ``first`` is its first filled cell.

    A series may be named Total too, but then the row has a date, or the name also occurs in ``rows_above``.
    """
    return bool(_TOTAL.fullmatch(first)) and not any(map(is_date, cells)) and not any(first in r for r in rows_above)


def _is_note(cells: list[str], rows_above: list[list[str]], needed: int) -> bool:
    """Return whether a line is prose below the table, and not a last row that was cut short.

    ``needed`` is the number of cells that a row of data must have.
    """
    text = cells[0]
    prose = re.match(r"\D|\d\d?[.)] ", text) and (re.search("[ :]", text) or not text.isascii()) and not is_value(text)
    if not prose or any(text in row for row in rows_above):
        return False
    # Below a blank line, a note may hold a number too.
    above = next((row for row in reversed(rows_above) if not any(row) or sum(map(bool, row)) >= needed), None)
    is_below_blank_line = above is not None and not any(above) and not any(map(is_date, cells))
    return is_below_blank_line or not any(map(is_value, cells))


def _parse_with_arrow(chunk: TextChunk, dialect: Dialect, convert_options: Any, on_invalid: Any = None) -> Any:
    """Return the table that Arrow parses from a chunk. ``on_invalid`` is called for each row of another width."""
    names = list(map(str, range(dialect.width)))
    return csv.read_csv(
        pa.BufferReader(chunk.data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(chunk.data) + 1),
        # Blank lines stay as rows, so that a row's place gives its line.
        csv.ParseOptions(
            delimiter=dialect.sep, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_invalid
        ),
        convert_options,
    )


def quick(
    chunk: TextChunk, dialect: Dialect, types: Mapping[int, Any], decimal: str, markers: Sequence[str]
) -> Records | None:
    """Return some columns as Arrow converts them, or None if anything in the chunk is irregular.

    ``types`` maps the position of each wanted column to its Arrow type. ``decimal`` is the decimal mark, and
    ``markers`` are the cells that stand for a missing value.
    """
    wanted = {str(position): kind for position, kind in types.items()}
    if len(wanted) > _MANY_COLUMNS:  # Arrow builds a lookup table of the markers per column, 14 kB for the full set.
        present = {byte for byte in set("".join(markers).encode()) if byte in chunk.data}  # far quicker to search for
        markers = [marker for marker in markers if present.issuperset(marker.encode())]
    convert = csv.ConvertOptions(
        check_utf8=False,
        column_types=wanted,
        include_columns=list(wanted),
        null_values=list(markers),
        decimal_point=decimal,
    )
    try:
        table = _parse_with_arrow(chunk, dialect, convert)
    except pa.ArrowInvalid:
        return None
    if len(table) != chunk.lines:
        return None
    # A quote that is left open on the last line swallows no row, so the count of rows does not reveal it.
    if chunk.data.count(b'"', chunk.data.rfind(b"\n", 0, -1) + 1) % 2:
        return None
    columns = {int(name): whole(column) for name, column in zip(table.column_names, table.columns, strict=True)}
    return Records(columns, np.arange(chunk.first_line, chunk.first_line + chunk.lines))


def quick_together(chunks: Sequence[TextChunk], *arguments: Any) -> list[Records] | None:
    """Return what ``quick`` does for each chunk, or None if any is irregular. Arrow is called only once."""
    edges = offsets(np.array([chunk.lines for chunk in chunks])).tolist()
    joined = quick(TextChunk(b"".join(chunk.data for chunk in chunks), 0, edges[-1], last=False), *arguments)
    if joined is None:
        return None
    return [
        Records(
            {position: column.slice(first, chunk.lines) for position, column in joined.columns.items()},
            np.arange(chunk.first_line, chunk.first_line + chunk.lines),
        )
        for chunk, first in zip(chunks, edges, strict=False)
    ]


def careful(
    chunk: TextChunk, dialect: Dialect, source: Source, skip_bad: bool, value_columns: Collection[int]
) -> Records:
    """Return every column of a chunk as trimmed text, without the lines that hold no data.

    This is the slow path, which handles irregular rows. A malformed row is refused, or left out if ``skip_bad`` is set.
    ``value_columns`` are the positions of the columns that hold numbers or dates, whose cells never begin with #.
    """
    quote_offset = _find_unclosed_quote(chunk.data, dialect.sep)
    if quote_offset is not None:
        line = chunk.first_line + chunk.data.count(b"\n", 0, quote_offset)
        raise _unclosed_quote_error(
            chunk.data[quote_offset + 1 : quote_offset + 100].decode(errors="ignore"), source.at(line)
        )
    columns, irregular = _regular_rows(chunk, dialect)
    places = np.delete(np.arange(len(columns[0]) + len(irregular)), np.array(list(irregular), np.int64))
    lines, multiline_cells = _line_numbers(chunk, columns, places, irregular)
    for place, text in multiline_cells:
        if _holds_rows(text, dialect, value_columns):
            raise _unclosed_quote_error(text, source.at(lines[place]))

    left_out = Counter[str]()
    padded_rows = dict[int, list[str]]()
    for place, text in irregular.items():
        cells = next((line.cells for line in split_lines(text, dialect.sep)), [])
        reason = _reason_to_leave_out(cells, dialect)
        if reason == "bad_rows":
            _refuse_another_table(chunk, int(lines[place]), dialect, source)
        if not reason:
            padded_rows[place] = cells + [""] * dialect.width
        elif reason != "bad_rows" or skip_bad:
            left_out[reason] += 1
        else:
            raise SeqcutError(
                f"{source.at(lines[place])}: {quote(text)} has {counted(len(cells), 'field')}, not {dialect.width}",
                "mend the row",
                add(skip_bad_rows=True),
                use("set", "sep", "skip_rows").when("every row is like it"),
            )
    if padded_rows:
        columns, places = _with_rows_inserted(columns, places, padded_rows)
    records = Records(dict(enumerate(map(pc.utf8_trim_whitespace, columns))), lines[places], left_out)
    _refuse_reordered_header(records, dialect, source)
    return _without_non_data_rows(records, dialect, value_columns)


def _refuse_reordered_header(records: Records, dialect: Dialect, source: Source) -> None:
    """Refuse a line that has the header's names in another order. The rows below it would fill the wrong columns."""
    if not dialect.header or all(map(is_value, dialect.header)):
        return
    names, columns = strings(filter(None, dialect.header)), list(records.columns.values())[: len(dialect.header)]
    for row in np.flatnonzero(to_numpy(pc.is_in(columns[0], names))).tolist():
        cells = tuple(column[row].as_py() for column in columns)
        if cells != dialect.header and sorted(cells) == sorted(dialect.header):
            raise SeqcutError(
                f"{source.at(records.lines[row])}: the header comes again, with its columns in another order",
                "save the rows from that line on as a file of their own, and give both files",
            )


def _regular_rows(chunk: TextChunk, dialect: Dialect) -> tuple[list[Any], dict[int, str]]:
    """Return the columns of the rows that have the table's width, and the text of each other row by its index."""
    irregular: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        irregular[row.number - 1] = row.text
        return "skip"

    texts = {str(position): pa.string() for position in range(dialect.width)}
    table = _parse_with_arrow(
        chunk, dialect, csv.ConvertOptions(check_utf8=False, column_types=texts, null_values=[]), set_aside
    )
    return [whole(column) for column in table.columns], irregular


def _line_numbers(
    chunk: TextChunk, columns: list[Any], places: Array, irregular: dict[int, str]
) -> tuple[Array, list[tuple[int, str]]]:
    """Return the line on which each row begins, and the row index and text of each cell that spans lines.

    ``places`` gives the index in the chunk of each row of ``columns``, and ``irregular`` holds the other rows.
    """
    heights = np.ones(len(places) + len(irregular), np.int64)
    multiline_cells = [(place, text) for place, text in irregular.items() if "\n" in text]
    for place, text in multiline_cells:
        heights[place] += text.count("\n")
    if len(heights) != chunk.lines:
        for column in columns:
            extra = to_numpy(pc.count_substring(column, "\n"))
            heights[places] += extra
            multiline_cells += zip(places[extra > 0], column.filter(to_arrow(extra > 0)).to_pylist(), strict=True)
    return chunk.first_line + np.cumsum(heights) - heights, sorted(multiline_cells)


def _refuse_another_table(chunk: TextChunk, line: int, dialect: Dialect, source: Source) -> None:
    """Refuse a malformed line if it is the title of a second table, which a repeat of the header below it shows."""
    if not dialect.header or dialect.header[-1].encode() not in chunk.data:
        return
    below = chunk.data.split(b"\n", line - chunk.first_line + 4)[line - chunk.first_line : -1]
    title, *others = split_lines(b"\n".join(below).decode(), dialect.sep)
    header = next((other.cells for other in others if other.width), [])
    if tuple(header) == dialect.header and not any(map(is_value, title.cells)):
        raise SeqcutError(
            f"{source.at(line)}: another table begins, under the title {quote(' '.join(title.cells))}",
            f"save each table as a file of its own; the first is the first {line - 1:,} lines",
        )


def _reason_to_leave_out(cells: list[str], dialect: Dialect) -> str:
    """Return why a line of another width than the table's is left out, or an empty string if it is kept.

    A line is kept if only trailing separators or a trailing remark make the difference.
    """
    if not any(cells):
        return "blank_rows"
    if is_comment(cells):
        return "comment_lines"
    if len(cells) >= dialect.needed and not any(cells[dialect.width :]):
        return ""
    # Where spaces separate the cells, words after the last number are a remark on the row.
    last, *remark = cells[dialect.width - 1 :] or [""]
    if dialect.sep == " " and remark and re.match(r"[-+.\d]", last) and all(word.isalpha() for word in remark):
        return ""
    return "bad_rows"


def _with_rows_inserted(columns: list[Any], places: Array, rows: dict[int, list[str]]) -> tuple[list[Any], Array]:
    """Return the columns with ``rows`` inserted in file order, and the index in the chunk of every resulting row.

    ``places`` gives the indices of the rows already in ``columns``, and the keys of ``rows`` those of the new ones.
    """
    places = np.concatenate([places, list(rows)])
    order = np.argsort(places)
    added = (strings(cells[position] for cells in rows.values()) for position in range(len(columns)))
    joined = (pa.concat_arrays(pair) for pair in zip(columns, added, strict=True))
    return [column.take(to_arrow(order)) for column in joined], places[order]


def _holds_rows(cell: str, dialect: Dialect, value_columns: Collection[int]) -> bool:
    """Return whether the lines within a quoted cell look like rows of the table.

    Two stray quotes, such as ditto marks, turn the rows between them into one valid CSV cell.
    """
    rows = [[part.strip() for part in text.split(dialect.sep)] for text in cell.split("\n")[1:]]
    rows = [
        cells
        for cells in rows
        if len(cells) == dialect.width and value_columns and all(is_value(cells[p]) for p in value_columns)
    ]
    dated = any(is_date(cells[p]) for cells in rows for p in value_columns)
    return dated or len(rows) >= max(2, cell.count("\n"))


def _unclosed_quote_error(cell: str, where: str) -> SeqcutError:
    """Return the refusal of a cell whose quote is not closed. ``where`` names the file and the line."""
    message = f"{where}: a quote is not closed, so the cell {quote(cell)} swallows the rows below it"
    return SeqcutError(message, 'close the quote or remove it; inside quotes, write a quote as ""')


def _without_non_data_rows(records: Records, dialect: Dialect, value_columns: Collection[int]) -> Records:
    """Return the records without comments, blank rows and repeated headers, which are counted in ``left_out``."""
    columns = list(records.columns.values())

    def all_true(tests: Any) -> Array:
        """Return a mask of the rows for which all of the Arrow masks in ``tests`` are true."""
        return np.logical_and.reduce([np.ones(len(records.lines), bool), *map(to_numpy, tests)])

    comment = to_numpy(pc.starts_with(columns[0], "#"))
    if comment.any():
        comment = comment & all_true([pc.invert(pc.match_substring_regex(columns[0], r"^#([A-Z]+[/!?]|N[AV]$)"))])
        if 0 not in value_columns:
            comment &= all_true(pc.invert(pc.match_substring_regex(c, r"^[+-]?\.?\d")) for c in columns[1:])
    reasons = {"comment_lines": comment}
    # With one column, an empty line is how a spreadsheet saves an empty cell.
    if dialect.sep != ONE_COLUMN:
        reasons["blank_rows"] = all_true(pc.invert(pc.binary_length(c).cast(pa.bool_())) for c in columns)
    if dialect.header and not all(map(is_value, dialect.header)):
        # Files that were put end to end keep their byte-order marks.
        names = zip(columns, dialect.header, strict=False)
        reasons["repeated_headers"] = all_true(
            pc.is_in(column, strings([name, f"\ufeff{name}"])) for column, name in names
        )
    keep = np.ones(len(records.lines), bool)
    for reason, rows in reasons.items():
        records.left_out[reason] += int((rows & keep).sum())
        keep &= ~rows
    if keep.all():
        return records
    return records.select(keep)
