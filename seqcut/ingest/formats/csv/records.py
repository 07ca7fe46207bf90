"""A chunk of CSV as a table of cells, with each row's line, less the lines that hold no data."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from seqcut.arrays import Array
from seqcut.arrow import pc, strings, to_arrow, to_numpy, whole
from seqcut.ingest.formats.csv.dialect import Dialect
from seqcut.ingest.formats.csv.lines import is_comment, is_value, split_lines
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

_RULE = re.compile(r"[-_=*]{5,}")
_FOOTER_LINES, _MANY_COLUMNS = 60, 2000


class Repeated(NamedTuple):
    """A long column that is made of a few cells."""

    cells: Any  # an Arrow array
    picks: Array  # (rows,)


def whole_column(column: Any) -> Any:
    """Return all the cells of a column as an Arrow array."""
    if isinstance(column, Repeated):
        return column.cells.take(to_arrow(column.picks))
    return column


@dataclass
class Records:
    """Some rows as Arrow columns."""

    columns: dict[int, Any]  # Arrow arrays or Repeated ones, by position in the file
    lines: Array
    left_out: Counter[str] = field(default_factory=Counter)

    def __getstate__(self) -> dict[str, Any]:
        """On its way to a worker, a slice of an Arrow array would take the whole array with it."""
        own = {p: c if isinstance(c, Repeated) else pa.concat_arrays([c]) for p, c in self.columns.items()}
        return vars(self) | {"columns": own}

    def select(self, keep: Array) -> "Records":
        mask = to_arrow(keep)
        kept = {
            p: Repeated(c.cells, c.picks[keep]) if isinstance(c, Repeated) else c.filter(mask)
            for p, c in self.columns.items()
        }
        return Records(kept, self.lines[keep], self.left_out)


def tidy(chunk: TextChunk, dialect: Dialect) -> tuple[TextChunk, Counter[str]]:
    """Return the chunk as Arrow can parse it, without the footer."""
    data, left_out = chunk.data, Counter[str]()
    if dialect.sep == " ":
        data = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", data))
    if dialect.padded_quotes:
        data = re.sub(rb'(?m)(^|%s) +"' % re.escape(dialect.sep.encode()), rb'\1"', data)
    if chunk.last:
        tail = data.rsplit(b"\n", _FOOTER_LINES + 1)[-_FOOTER_LINES - 1 : -1]
        if not _ends_with_a_value(tail, dialect.sep):
            left_out = _footer([line.decode() for line in tail], dialect, _lines_below_quotes(data, tail, dialect.sep))
        data = data[: len(data) - sum(len(line) + 1 for line in tail[len(tail) - left_out.total() :])]
    return replace(chunk, data=data, lines=chunk.lines - left_out.total()), left_out


def _ends_with_a_value(tail: list[bytes], sep: str) -> bool:
    """Return whether the last line begins with a number or a date, as no line of a footer does."""
    lines = split_lines(tail[-1].decode(), sep) if tail else []
    return bool(lines and lines[0].cells and lines[0].cells[0] and is_value(lines[0].cells[0]))


def _lines_below_quotes(data: bytes, tail: list[bytes], sep: str) -> int:
    """Return how many last lines lie below any cell that spans lines, whose closing line may read like a note."""
    above = len(data)
    for count, line in enumerate(reversed(tail)):
        above -= len(line) + 1
        if line.count(b'"') % 2 and _open_quote(data[:above], sep) is not None:
            return count
    return len(tail)


def _open_quote(data: bytes, sep: str) -> int | None:
    """Return where the first cell begins that spans lines and does not end with a quote, as CSV has it."""
    edge = re.escape(sep.encode())
    one_line, many_lines = rb'"[^"\n]*+(?:""[^"\n]*+)*+"', rb'"[^"]*+(?:""[^"]*+)*+"(?= *(?:%s|\r?\n))' % edge
    sound = re.match(rb'(?:[^"]++|(?<=[^%s\n])"|%s|%s)*+' % (edge, one_line, many_lines), data)
    if sound and sound.end() < len(data):
        return sound.end()
    return None


def _footer(tail: list[str], dialect: Dialect, most: int) -> Counter[str]:
    rows = [next((line.cells for line in split_lines(text, dialect.sep)), []) for text in tail]
    found = Counter[str]()
    for place, cells in list(enumerate(rows))[::-1][:most]:
        filled = [cell for cell in cells if cell not in ("", "\x1a")]  # DOS ends a file with Ctrl-Z.
        if not filled:
            found["blank_rows"] += 1
        elif filled[0].startswith("```") or (dialect.needed > 1 and _RULE.fullmatch("".join(filled))):
            found["comment_lines"] += 1
        elif _is_total(cells, filled[0], rows[:place]):
            found["totals_rows"] += 1
        elif dialect.needed > 1 and _is_note(cells, rows[:place], dialect.needed):
            found["footnotes"] += 1
        else:
            break
    return found


def _is_total(cells: list[str], first: str, earlier: list[list[str]]) -> bool:
    """Return whether a row is one of totals.

    A series may be named Total too, but then it has a date or several rows.
    """
    return bool(_TOTAL.fullmatch(first)) and not any(map(is_date, cells)) and not any(first in r for r in earlier)


def _is_note(cells: list[str], earlier: list[list[str]], needed: int) -> bool:
    """Return whether a line is prose below the table, and not a last row that was cut short."""
    text = cells[0]
    prose = re.match(r"\D|\d\d?[.)] ", text) and (re.search("[ :]", text) or not text.isascii()) and not is_value(text)
    if not prose or any(text in row for row in earlier):
        return False
    # Below a blank line, a note may hold a number too.
    above = next((row for row in reversed(earlier) if not any(row) or sum(map(bool, row)) >= needed), None)
    apart = above is not None and not any(above) and not any(map(is_date, cells))
    return apart or not any(map(is_value, cells))


def _read(chunk: TextChunk, dialect: Dialect, convert: Any, on_invalid: Any = None) -> Any:
    names = list(map(str, range(dialect.width)))
    return csv.read_csv(
        pa.BufferReader(chunk.data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(chunk.data) + 1),
        # Blank lines stay as rows, so that a row's place gives its line.
        csv.ParseOptions(
            delimiter=dialect.sep, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_invalid
        ),
        convert,
    )


def quick(
    chunk: TextChunk, dialect: Dialect, types: Mapping[int, Any], decimal: str, markers: Sequence[str]
) -> Records | None:
    """Return the wanted columns, converted by Arrow; None if anything in the chunk is irregular."""
    wanted = {str(position): kind for position, kind in types.items()}
    if len(wanted) > _MANY_COLUMNS:  # Arrow gives every column a table of the markers, of 14 kB for them all.
        markers = [marker for marker in markers if marker.encode() in chunk.data]
    convert = csv.ConvertOptions(
        check_utf8=False,
        column_types=wanted,
        include_columns=list(wanted),
        null_values=list(markers),
        decimal_point=decimal,
    )
    try:
        table = _read(chunk, dialect, convert)
    except pa.ArrowInvalid:
        return None
    # A quote that is left open on the last line has no row to swallow.
    if len(table) != chunk.lines or chunk.data.count(b'"', chunk.data.rfind(b"\n", 0, -1) + 1) % 2:
        return None
    columns = {int(name): whole(column) for name, column in zip(table.column_names, table.columns, strict=True)}
    return Records(columns, np.arange(chunk.first_line, chunk.first_line + chunk.lines))


def careful(chunk: TextChunk, dialect: Dialect, source: Source, skip_bad: bool, valued: Collection[int]) -> Records:
    """Return every column as trimmed text. The ``valued`` columns hold numbers or dates, and so no leading #."""
    if (at := _open_quote(chunk.data, dialect.sep)) is not None:
        line = chunk.first_line + chunk.data.count(b"\n", 0, at)
        raise _unclosed(chunk.data[at + 1 : at + 100].decode(errors="ignore"), source.at(line))
    columns, irregular = _regular_rows(chunk, dialect)
    places = np.delete(np.arange(len(columns[0]) + len(irregular)), np.array(list(irregular), np.int64))
    lines, tall = _line_numbers(chunk, columns, places, irregular)
    for place, text in tall:
        if _holds_rows(text, dialect, valued):
            raise _unclosed(text, source.at(lines[place]))

    left_out, mended = Counter[str](), dict[int, list[str]]()
    for place, text in irregular.items():
        cells = next((line.cells for line in split_lines(text, dialect.sep)), [])
        reason = _why_no_row(cells, dialect)
        if reason == "bad_rows":
            _refuse_another_table(chunk, int(lines[place]), dialect, source)
        if not reason:
            mended[place] = cells + [""] * dialect.width
        elif reason != "bad_rows" or skip_bad:
            left_out[reason] += 1
        else:
            raise SeqcutError(
                f"{source.at(lines[place])}: {quote(text)} has {counted(len(cells), 'field')}, not {dialect.width}",
                "mend the row",
                add(skip_bad_rows=True),
                use("set", "sep", "skip_rows").when("every row is like it"),
            )
    if mended:
        columns, places = _with_rows(columns, places, mended)
    records = Records(dict(enumerate(map(pc.utf8_trim_whitespace, columns))), lines[places], left_out)
    return _without_remarks(records, dialect, valued)


def _regular_rows(chunk: TextChunk, dialect: Dialect) -> tuple[list[Any], dict[int, str]]:
    """Return the columns of the rows that have the table's width, and the text of the others by their place."""
    irregular: dict[int, str] = {}

    def note(row: Any) -> str:
        irregular[row.number - 1] = row.text
        return "skip"

    texts = {str(position): pa.string() for position in range(dialect.width)}
    table = _read(chunk, dialect, csv.ConvertOptions(check_utf8=False, column_types=texts, null_values=[]), note)
    return [whole(column) for column in table.columns], irregular


def _line_numbers(
    chunk: TextChunk, columns: list[Any], places: Array, irregular: dict[int, str]
) -> tuple[Array, list[tuple[int, str]]]:
    """Return the line on which each row begins, and the place and text of each cell that spans lines."""
    heights = np.ones(len(places) + len(irregular), np.int64)
    tall = [(place, text) for place, text in irregular.items() if "\n" in text]
    for place, text in tall:
        heights[place] += text.count("\n")
    for column in columns if len(heights) != chunk.lines else ():
        extra = to_numpy(pc.count_substring(column, "\n"))
        heights[places] += extra
        tall += zip(places[extra > 0], column.filter(to_arrow(extra > 0)).to_pylist(), strict=True)
    return chunk.first_line + np.cumsum(heights) - heights, sorted(tall)


def _refuse_another_table(chunk: TextChunk, line: int, dialect: Dialect, source: Source) -> None:
    """Refuse a malformed line that is a title, since the header follows it once more."""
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


def _why_no_row(cells: list[str], dialect: Dialect) -> str:
    """Return why a line of another width is left out. It is kept if only trailing separators make the difference."""
    if not any(cells):
        return "blank_rows"
    if is_comment(cells):
        return "comment_lines"
    if len(cells) >= dialect.needed and not any(cells[dialect.width :]):
        return ""
    # Where spaces part the cells, words after the last number are a remark on the row.
    last, *remark = cells[dialect.width - 1 :] or [""]
    if dialect.sep == " " and remark and re.match(r"[-+.\d]", last) and all(word.isalpha() for word in remark):
        return ""
    return "bad_rows"


def _with_rows(columns: list[Any], places: Array, rows: dict[int, list[str]]) -> tuple[list[Any], Array]:
    """Return the columns with further rows in their places, and the places of all."""
    places = np.concatenate([places, list(rows)])
    order = np.argsort(places)
    added = (strings(cells[position] for cells in rows.values()) for position in range(len(columns)))
    joined = (pa.concat_arrays(pair) for pair in zip(columns, added, strict=True))
    return [column.take(to_arrow(order)) for column in joined], places[order]


def _holds_rows(cell: str, dialect: Dialect, valued: Collection[int]) -> bool:
    """Two stray quotes, such as ditto marks, make valid CSV of the rows between. Those read as the file's own do."""
    rows = [[part.strip() for part in text.split(dialect.sep)] for text in cell.split("\n")[1:]]
    rows = [
        cells for cells in rows if len(cells) == dialect.width and valued and all(is_value(cells[p]) for p in valued)
    ]
    dated = any(is_date(cells[p]) for cells in rows for p in valued)
    return dated or len(rows) >= max(2, cell.count("\n"))


def _unclosed(cell: str, where: str) -> SeqcutError:
    message = f"{where}: a quote is not closed, so the cell {quote(cell)} swallows the rows below it"
    return SeqcutError(message, 'close the quote or remove it; inside quotes, write a quote as ""')


def _without_remarks(records: Records, dialect: Dialect, valued: Collection[int]) -> Records:
    columns = list(records.columns.values())

    def everywhere(tests: Any) -> Array:
        return np.logical_and.reduce([np.ones(len(records.lines), bool), *map(to_numpy, tests)])

    comment = to_numpy(pc.starts_with(columns[0], "#"))
    if comment.any():
        comment = comment & everywhere([pc.invert(pc.match_substring_regex(columns[0], r"^#([A-Z]+[/!?]|N[AV]$)"))])
        if 0 not in valued:
            comment &= everywhere(pc.invert(pc.match_substring_regex(c, r"^[+-]?\.?\d")) for c in columns[1:])
    reasons = {"comment_lines": comment}
    # With one column, an empty line is how a spreadsheet saves an empty cell.
    if dialect.sep != ONE_COLUMN:
        reasons["blank_rows"] = everywhere(pc.invert(pc.binary_length(c).cast(pa.bool_())) for c in columns)
    if dialect.header and not all(map(is_value, dialect.header)):
        names = zip(columns, dialect.header, strict=False)
        reasons["repeated_headers"] = everywhere(pc.is_in(column, strings([name])) for column, name in names)
    keep = np.ones(len(records.lines), bool)
    for reason, rows in reasons.items():
        records.left_out[reason] += int((rows & keep).sum())
        keep &= ~rows
    if keep.all():
        return records
    return records.select(keep)
