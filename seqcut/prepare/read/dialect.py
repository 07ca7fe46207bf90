"""The shape of a CSV, from its first lines: separator, titles, header, units and first row of data."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from seqcut.core.errors import SeqcutError
from seqcut.core.hints import use
from seqcut.core.record import record
from seqcut.core.table_options import Reading
from seqcut.prepare.read.sources import Source
from seqcut.prepare.read.text import Text
from seqcut.prepare.spelling.dates import is_date
from seqcut.prepare.spelling.numbers import Kind, kind, missing_markers

ONE_COLUMN = "\x1f"
SAMPLE_ROWS, _SAMPLE_CELLS = 200, 200_000
_HEAD_BYTES, _HEAD_LINES, _JUDGED_ROWS, _JUDGED_CELLS = 1 << 17, 600, 24, 40
_TIME_NAME = re.compile(r"(?i)time|date|datum|zeit|fecha|\b(day|month|ds|ts)\b")
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|.*[%°/²³].*|units?|#?yr|mo|dy|hr|mn|sec|degT|nmi|ft|utc|local|ts|rn|"
    r"deg ?[cf]?|percent|[ymdh]{2,4}[-.:].*"
    r"|[kmhµcn]?(m|g|s|l|w|wh|pa|v|a|bar|hz|t)|[cfk]|ppm|ppb|usd|eur|[$€£-]|local time|celsius|fahrenheit"
    r"|kelvin|degrees|seconds|(kilo|mega|milli)?(watt|volt|gram|met(re|er)|lit(re|er))s?|"
)


@record
class Line:
    """One row of the sample."""

    number: int
    last: int  # a quoted cell may span lines
    cells: list[str]

    @property
    def width(self) -> int:
        """Cells up to the last that holds anything."""
        return next((i + 1 for i in reversed(range(len(self.cells))) if self.cells[i]), 0)


@record
class Dialect:
    """All that the parser has to be told."""

    sep: str
    encoding: str | None
    header: tuple[str, ...] | None
    width: int  # fields in a row
    needed: int  # fields that a row cannot leave off: the rest are trailing separators
    skip: int  # lines above the data
    padded_quotes: bool
    left_out: dict[str, int]


def is_comment(cells: Sequence[str]) -> bool:
    """Whether a row begins as a comment does, and not as a spreadsheet's error."""
    return bool(cells and re.match(r"#(?![A-Z]+[/!?]|N[AV]$)|```", cells[0]))


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return kind(cell) is not Kind.WORD or is_date(cell)


def split_lines(text: str, sep: str, first: int = 1) -> list[Line]:
    """The rows of a small sample whose first line has the number ``first``."""
    if sep == " ":
        text = re.sub(r"(?m)^[ \t]+|[ \t]+(?=\r?$)", "", text).replace("\t", " ")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=sep, skipinitialspace=True)
    lines, number = [], first
    try:
        for cells in reader:
            lines.append(Line(number, first + reader.line_num - 1, [cell.strip() for cell in cells]))
            number = first + reader.line_num
    except csv.Error:
        pass  # An enormous cell, perhaps an unclosed quote. The parser will name it.
    return lines


def sniff(source: Source, options: Reading, numbered_header: bool = False) -> tuple[Dialect, list[list[str]]]:
    """The dialect, and the first rows of data. ``numbered_header`` says that a lone 0 is a header too."""
    text, skip = Text(source, "utf_8" if source.text is not None else options.encoding), options.skip_rows or 0
    head = _head(text, skip)
    if len(re.findall("[\x01-\x08\x0e-\x19]", head[:4096])) > min(len(head), 4096) // 100:
        raise SeqcutError(f"{source.name} is binary data, not a CSV", "export the table as CSV or Parquet")
    sep = source.sep or options.sep
    if declared := re.match(r'(?i)"?sep=(.)"?[,;\t]*\r?\n', head):
        sep, head, skip = sep or declared[1], head[declared.end() :], skip + 1
    markers = set(missing_markers(options))
    sep = sep or _separator(head, markers)
    lines = split_lines(head, sep, skip + 1)
    rows = [line for line in lines if line.width and not is_comment(line.cells)]
    if len(rows) < 2:  # Ids such as #12 begin every row.
        rows = [line for line in lines if line.width]
    if not rows:
        past = f" after the first {skip:,} lines" if skip else ""
        raise SeqcutError(
            f"{source.name} is empty{past}", "check the export that wrote it", use("check any", "skip_rows")
        )

    body = _Body(rows[:: -max(1, len(rows) // (2 * _JUDGED_ROWS))][:_JUDGED_ROWS][::-1], markers)
    first = next((row for row in rows if body.is_data(row)), None)
    header = _header(lines, first, body, options, numbered_header)
    below = [line for line in lines if header is None or line.number > header.number]
    if header is None and first and options.skip_rows is None:
        # A full row with a stray word is data with a bad cell, not a title.
        start = next(line for line in rows if line is first or body.may_be_data(line)).number
        below = [line for line in below if line.number >= start]
    above = below[0].number - 1 if below else lines[-1].last
    units = list(itertools.takewhile(body.is_units, below[:3])) if header and first else []
    units = list(itertools.dropwhile(lambda line: not line.width, reversed(units)))
    left_out = {"title_lines": header.number - 1 if header else above}
    left_out["units_rows"] = sum(bool(line.width) for line in units)
    left_out["blank_rows"] = len(units) - left_out["units_rows"]

    names, width = None, body.width
    if header:
        names = (header.cells[0].removeprefix("#").strip() or header.cells[0], *header.cells[1:])
        names = names[1:] if sep == " " and names[0] == "#" and len(names) > width else names
        needed = Line(0, 0, list(names)).width
        if needed == body.width + 1 and {len(line.cells) for line in below if line.width} == {body.width}:
            # A last name that no row has a cell for.
            names, needed, left_out["unfilled_names"] = names[: body.width], body.width, 1
        width = max(needed, len(names) if body.filled > len(names) else width)
    else:
        needed = body.filled
    sampled = max(_JUDGED_ROWS, min(SAMPLE_ROWS, _SAMPLE_CELLS // width))
    data = [line.cells for line in below[len(units) :] if line.width and not _is_remark(line, width)]
    dialect = Dialect(
        sep=sep,
        encoding=text.encoding,
        header=names,
        width=width,
        needed=needed,
        skip=units[0].last if units else above,
        padded_quotes=sep != " " and bool(re.search(f'(?m)(^|{re.escape(sep)}) +"', head)),
        left_out={reason: count for reason, count in left_out.items() if count},
    )
    return dialect, [(cells + [""] * width)[:width] for cells in data[:sampled] if len(cells) >= needed]


def _is_remark(line: Line, width: int) -> bool:
    return is_comment(line.cells) and (len(line.cells) != width or not any(map(is_value, line.cells[1:])))


def _head(text: Text, skip: int) -> str:
    head = b""
    for chunk in text.chunks(skip, _HEAD_BYTES):
        head += chunk.data
        if len(re.findall(rb"(?m)^[^#\r\n]", head)) > _JUDGED_ROWS + 5 or len(head) > 256 * _HEAD_BYTES:
            break
    lines = head.split(b"\n")[:-1]
    remarks = len(list(itertools.takewhile(lambda line: line[:1] in b"#\r", lines)))
    return b"".join(line + b"\n" for line in lines[: remarks + _HEAD_LINES]).decode()


def _commonest(counts: Sequence[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)


def _separator(head: str, markers: Collection[str]) -> str:
    lines = [line for line in head.split("\n") if line.strip()]
    lines = [line for line in lines if not is_comment([line])] or lines
    if _is_one_column([line.strip() for line in lines], markers):
        return ONE_COLUMN
    sample = "\n".join(lines[-_JUDGED_ROWS:])

    def score(sep: str) -> float:
        """Rows of one width count, and count more the more of their cells are numbers or dates."""
        rows = [line.cells for line in split_lines(sample, sep)]
        width = _commonest([len(cells) for cells in rows])
        rows = [cells[:_JUDGED_CELLS] for cells in rows if len(cells) == width > 1]
        values = [sum(map(is_value, cells)) / max(1, sum(map(bool, cells))) for cells in rows]
        return 0 if sep == " " and 2 * sum(values) < len(rows) else len(rows) / 2 + sum(values)

    present = [sep for sep in "\t;|," if sep in sample]
    if len(present) == 1 and 2 * sum(present[0] in line for line in lines[-_JUDGED_ROWS:]) >= _JUDGED_ROWS:
        return present[0]
    scores = {sep: score(sep) for sep in present}
    if not any(scores.values()):
        scores[" "] = score(" ")
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ONE_COLUMN


def _is_one_column(lines: list[str], markers: Collection[str]) -> bool:
    """Whether lines such as 1,5 are single numbers. With nothing else to go by, they are two integers."""
    numbers = list(itertools.takewhile(lambda s: s in markers or kind(s) is not Kind.WORD, reversed(lines)))
    if 2 * len(numbers) < len(lines) or any(" " in number for number in numbers):
        return False
    if len(numbers) < len(lines):
        return "," not in lines[-len(numbers) - 1]
    commas = Counter(number.count(",") for number in numbers)
    return commas[0] > 0 and (len(commas) == 1 or commas[0] > 1)


class _Body:
    """What rows of data look like, judged by some rows from the later half of the sample."""

    def __init__(self, rows: list[Line], markers: Collection[str]) -> None:
        self._markers = markers
        self.width = _commonest([len(row.cells) for row in rows])
        rows = [row for row in rows if len(row.cells) == self.width]
        # In a short file the sample reaches up into the titles.
        rows = list(itertools.dropwhile(lambda row: not any(map(is_value, row.cells)), rows)) or rows
        self.filled = max(row.width for row in rows)
        self.dates, self.numbers = [], []
        for column in range(min(self.width, _JUDGED_CELLS)):
            cells = [row.cells[column] for row in rows if row.cells[column] not in markers]
            words = [cell for cell in cells if kind(cell) is Kind.WORD]
            if cells and 2 * len(words) <= len(cells):
                self.numbers.append(column)
            elif cells and 2 * sum(map(is_date, words)) >= len(cells):
                self.dates.append(column)

    def judge(self, row: Line) -> tuple[int, int]:
        """How many cells hold the value that their column expects, and how many hold something else."""
        cells = row.cells + [""] * self.width
        right = [is_date(cells[c]) for c in self.dates]
        right += [kind(cells[c]) is not Kind.WORD for c in self.numbers if cells[c] not in self._markers]
        return sum(right), len(right) - sum(right)

    def is_data(self, row: Line) -> bool:
        right, wrong = self.judge(row)
        return len(row.cells) >= self.filled and right > 0 and not wrong

    def may_be_data(self, row: Line) -> bool:
        return self.judge(row)[0] > 0 and len(row.cells) == self.width

    def is_units(self, row: Line) -> bool:
        """True of blank rows too. Dashes are units only where they lack a date that data would have."""
        if not row.width or self.judge(row)[0]:
            return not row.width and self.width > 1
        if all(cell in self._markers for cell in row.cells):
            return bool(self.dates)
        # Under a single name, only a real unit can be told from a stray word.
        return self.width > 1 or _looks_like_units(row)


def _looks_like_units(row: Line) -> bool:
    if row.width == 1 and len(row.cells[0]) == 1:
        return False  # A lone v is a name more often than it is volts.
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row.cells[: row.width]) > row.width


def _header(lines: list[Line], first: Line | None, body: _Body, options: Reading, lone_zero: bool) -> Line | None:
    filled = [line for line in lines if line.width]
    if options.header is False:
        return None
    if first is None:
        row = next((line for line in filled if len(line.cells) == body.width), filled[0])
        recurs = body.width == 1 and [line.cells for line in filled].count(row.cells) > 1
        return None if recurs and not options.header else row
    if options.header and options.skip_rows is not None:
        return filled[0]

    above = [line for line in filled if line.number < first.number]
    if _names_times(first, options) and not (
        above and above[-1].last + 1 == first.number and above[-1].width >= body.filled
    ):
        return first
    names = [row for row in above if not body.judge(row)[0] and body.judge(row)[1] and 2 * row.width > body.filled]
    # A header may be commented out, and its units with it.
    full = list(itertools.takewhile(lambda row: row.width >= body.filled, reversed(above[-2:])))
    commented = full if len(full) == 2 and _looks_like_units(full[0]) else full[:1]
    plain = [row for row in names if not is_comment(row.cells) or row in commented]
    numbered = next((row for row in (*above[-1:], first) if _counts_columns(row, lines, lone_zero)), None)
    if numbered and not (plain and plain[-1].last + 1 == numbered.number and plain[-1].width >= body.filled):
        return numbered
    # Sensor ids and years make headers of numbers, in which the word over the dates stands out.
    if above and above[-1].width >= body.filled and body.judge(above[-1])[0] and _names_numbers(above[-1], body):
        # Under a header or under rows like itself, it is data with a bad cell.
        touching = [row for row in above[-2:-1] if row.last + 1 == above[-1].number]
        if not any(row.width >= body.filled for row in touching):
            return above[-1]
    if not plain:
        return first if options.header else None

    # Titles stand apart from the header; group names and units touch it.
    block = [plain[-1]]
    for row in reversed(plain[:-1]):
        if row.last + 1 == block[-1].number:
            block.append(row)
    # pandas saves a frame with two levels of names with that of its index on a line of its own, below them.
    if len(block) > 1 and above[-1].width == 1 and above[-1].number == block[0].last + 1:
        named = max(reversed(block), key=lambda row: len(set(row.cells)))
        return replace(named, cells=[above[-1].cells[0], *named.cells[1:]])

    def fitness(row: Line) -> tuple[bool, int, bool, int]:
        over_dates = any(_TIME_NAME.search(row.cells[c]) for c in body.dates if c < len(row.cells))
        # The first name is often blank, over an index.
        distinct = len(set(row.cells) - {""}) + (not row.cells[0] and not _looks_like_units(row))
        return over_dates and not _looks_like_units(row), distinct, not _looks_like_units(row), row.number

    return max(block, key=fitness)


def _names_times(row: Line, options: Reading) -> bool:
    """Consecutive years beside a word head a wide table; so do other counting numbers, in a table said to be wide."""
    cells = row.cells[: row.width]
    words = list(itertools.takewhile(lambda cell: kind(cell) is Kind.WORD, cells))
    counts = [
        int(cell) for cell in itertools.takewhile(lambda cell: cell.isascii() and cell.isdigit(), cells[len(words) :])
    ]
    if len(counts) < 3 or {b - a for a, b in itertools.pairwise(counts)} not in ({1}, {-1}) or any(map(is_date, words)):
        return False
    return options.wide == "rows" or (bool(words) and min(counts) >= 1800 and max(counts) <= 2100)


def _counts_columns(row: Line, lines: list[Line], lone_zero: bool) -> bool:
    """0,1,2,... is what pandas writes over columns that have no names."""
    cells = row.cells[: row.width] if row.cells[0] else row.cells[1 : row.width]
    if cells != [str(number) for number in range(len(cells))]:
        return False
    others = (line for line in lines if line.width and line is not row)
    return row.width > 1 or lone_zero or all(kind(line.cells[0]) is not Kind.INTEGER for line in others)


def _names_numbers(row: Line, body: _Body) -> bool:
    if body.dates:
        return not any(is_date(row.cells[c]) for c in body.dates)
    return all(kind(cell) in (Kind.INTEGER, Kind.WORD) for cell in row.cells)
