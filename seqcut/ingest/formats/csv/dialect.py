"""The shape of a CSV, from its first lines: separator, titles, header, units and first row of data."""

import itertools
import re
from dataclasses import dataclass
from typing import NamedTuple

from seqcut.ingest.formats.csv.header import find_header, find_subheader, names_split_otherwise
from seqcut.ingest.formats.csv.lines import JUDGED_ROWS, Body, Line, is_comment, is_value, split_lines
from seqcut.ingest.formats.csv.separator import find_separator
from seqcut.ingest.formats.csv.text import Text
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.parsing.numbers import missing_markers
from seqcut.messages.errors import NoRows, SeqcutError
from seqcut.messages.hints import use
from seqcut.options.table import Reading

SAMPLE_ROWS = 200
_SAMPLE_CELLS = 200_000
_HEAD_BYTES = 1 << 17
_HEAD_LINES = 600


@dataclass(frozen=True)
class Dialect:
    """Everything that the parser needs to know about how one CSV is written."""

    sep: str
    encoding: str
    header: tuple[str, ...] | None
    width: int  # fields in a row
    needed: int  # fields that a row cannot leave off: the rest are trailing separators
    skip: int  # lines above the data
    left_out: dict[str, int]  # counts of what is dropped above the data, such as titles and units, by reason
    subheader: tuple[str, ...] = ()  # the words that further rows add to each name
    header_split_otherwise: bool = False  # whether the header has another separator than the rows


def sniff(source: Source, options: Reading, numbered_header: bool = False) -> tuple[Dialect, list[list[str]]]:
    """Return the dialect of a file, and its first rows of data.

    ``numbered_header`` says that a 0 above a single column is a header.
    """
    text = Text(source, options.encoding)
    markers = set(missing_markers(options))
    head, sep, skip = _head_and_separator(source, text, options)
    lines = split_lines(head, sep, skip + 1)
    rows = _filled_rows(lines, source, skip)
    body = Body(_later_rows(rows), markers)
    first = next((row for row in rows if body.is_data(row)), None)
    header = find_header(lines, first, body, options, numbered_header)
    split_otherwise = None
    if first and options.header is not False:
        split_otherwise = names_split_otherwise(lines, first, header, body, sep)
        header = split_otherwise or header

    below = lines
    if header:
        below = [line for line in lines if line.number > header.number]
    elif first and options.skip_rows is None:
        below = _from_first_data(lines, rows, first, body)
    lines_above = below[0].number - 1 if below else lines[-1].last
    units = _unit_lines(below, body) if header and first else []
    columns = _find_columns(header, below, body, sep)
    dialect = Dialect(
        sep=sep,
        encoding=text.encoding,
        header=columns.names,
        width=columns.width,
        needed=columns.needed,
        skip=units[-1].last if units else lines_above,
        left_out=_count_left_out(header.number - 1 if header else lines_above, units, columns),
        subheader=find_subheader(header, lines, body) if header else (),
        header_split_otherwise=bool(split_otherwise),
    )
    return dialect, _sample_rows(below[len(units) :], columns)


class _Columns(NamedTuple):
    """The names and the number of a table's columns. See ``Dialect``."""

    names: tuple[str, ...] | None
    width: int
    needed: int
    unfilled_names: int = 0  # names in the header that were dropped because no row has a cell for them


def _head_and_separator(source: Source, text: Text, options: Reading) -> tuple[str, str, int]:
    """Return the start of the text, its separator, and how many lines were skipped above that start.

    A first line such as ``sep=;`` declares the separator and is skipped. Binary data is refused.
    """
    skip = options.skip_rows or 0
    sep = source.sep or options.sep
    head = _read_head(text, skip)
    control_characters = re.findall("[\x01-\x08\x0e-\x19]", head[:4096])
    if len(control_characters) > min(len(head), 4096) // 100:
        raise SeqcutError(f"{source.name} is binary data, not a CSV", "export the table as CSV or Parquet")
    if declared := re.match(r'(?i)"?sep=(.)"?[,;\t]*\r?\n', head):
        sep = sep or declared[1]
        head = head[declared.end() :]
        skip += 1
    return head, sep or find_separator(head, set(missing_markers(options))), skip


def _filled_rows(lines: list[Line], source: Source, skip: int) -> list[Line]:
    """Return the lines that are neither blank nor comments. A file that has none is refused."""
    rows = [line for line in lines if line.width and not is_comment(line.cells)]
    if len(rows) < 2:  # What looks like comments may be rows that begin with an id such as #12.
        rows = [line for line in lines if line.width]
    if not rows:
        past = f" after the first {skip:,} lines" if skip else ""
        raise NoRows(f"{source.name} is empty{past}", "check the export that wrote it", use("check any", "skip_rows"))
    return rows


def _later_rows(rows: list[Line]) -> list[Line]:
    """Return up to ``JUDGED_ROWS`` evenly spaced rows, in file order, from about the later half of the sample."""
    stride = max(1, len(rows) // (2 * JUDGED_ROWS))
    last_to_first = rows[::-stride][:JUDGED_ROWS]
    return last_to_first[::-1]


def _from_first_data(lines: list[Line], rows: list[Line], first: Line, body: Body) -> list[Line]:
    """Return the lines below the titles of a file without a header. A full row with a stray word is data."""
    start = next(line for line in rows if line is first or body.may_be_data(line)).number
    return [line for line in lines if line.number >= start]


def _unit_lines(below: list[Line], body: Body) -> list[Line]:
    """Return the lines of units directly below the header, with any blank lines between."""
    units = list(itertools.takewhile(body.is_units, below[:3]))
    while units and not units[-1].width:
        units.pop()
    return units


def _find_columns(header: Line | None, below: list[Line], body: Body, sep: str) -> _Columns:
    """Return the names and the number of the columns, from the header and the lines ``below`` it."""
    if header is None:
        return _Columns(None, body.width, body.filled)
    names = (header.cells[0].removeprefix("#").strip() or header.cells[0], *header.cells[1:])
    if sep == " " and names[0] == "#" and len(names) > body.width:
        names = names[1:]
    needed = Line(0, 0, list(names)).width
    if needed == body.width + 1 and {len(line.cells) for line in below if line.width} == {body.width}:
        # No row has a cell for the last name.
        return _Columns(names[: body.width], body.width, body.width, unfilled_names=1)
    width = len(names) if body.filled > len(names) else body.width
    return _Columns(names, max(needed, width), needed)


def _count_left_out(titles: int, units: list[Line], columns: _Columns) -> dict[str, int]:
    """Return the counts for ``Dialect.left_out``, without zeros. ``titles`` is the number of title lines."""
    blank = sum(not line.width for line in units)
    counts = {"title_lines": titles, "units_rows": len(units) - blank, "blank_rows": blank}
    counts["unfilled_names"] = columns.unfilled_names
    return {reason: count for reason, count in counts.items() if count}


def _sample_rows(lines: list[Line], columns: _Columns) -> list[list[str]]:
    """Return the cells of the first rows of data, each row at the table's full width."""
    width = columns.width
    count = max(JUDGED_ROWS, min(SAMPLE_ROWS, _SAMPLE_CELLS // width))
    rows = [line.cells for line in lines if line.width and not _is_comment_line(line, width)]
    return [(cells + [""] * width)[:width] for cells in rows[:count] if len(cells) >= columns.needed]


def _is_comment_line(line: Line, width: int) -> bool:
    """Return whether a line is a comment, and not a full row of values whose first cell begins with #."""
    return is_comment(line.cells) and (len(line.cells) != width or not any(map(is_value, line.cells[1:])))


def _read_head(text: Text, skip: int) -> str:
    """Return the first lines of the text after ``skip`` lines: any leading comments, and enough rows to judge by."""
    head = b""
    for chunk in text.chunks(skip, _HEAD_BYTES):
        head += chunk.data
        if len(re.findall(rb"(?m)^[^#\r\n]", head)) > JUDGED_ROWS + 5 or len(head) > 256 * _HEAD_BYTES:
            break
    lines = head.split(b"\n")[:-1]
    leading_comments = len(list(itertools.takewhile(lambda line: line[:1] in b"#\r", lines)))
    return b"".join(line + b"\n" for line in lines[: leading_comments + _HEAD_LINES]).decode()
