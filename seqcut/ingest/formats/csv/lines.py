"""The first lines of a CSV, and what its rows of data look like."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from seqcut.ingest.parsing.numbers import Kind, kind
from seqcut.time.dates import is_date

JUDGED_ROWS, JUDGED_CELLS = 24, 40
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|.*[%°/²³].*|units?|#?yr|mo|dy|hr|mn|sec|degT|nmi|ft|utc|local|ts|rn|"
    r"deg ?[cf]?|percent|[ymdh]{2,4}[-.:].*"
    r"|[kmhµcn]?(m|g|s|l|w|wh|pa|v|a|bar|hz|t)|[cfk]|ppm|ppb|usd|eur|[$€£-]|local time|celsius|fahrenheit"
    r"|kelvin|degrees|seconds|(kilo|mega|milli)?(watt|volt|gram|met(re|er)|lit(re|er))s?|"
)


class Line(NamedTuple):
    """One row of the sample."""

    number: int
    last: int  # a quoted cell may span lines
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last that holds anything."""
        if self.cells and self.cells[-1]:
            return len(self.cells)
        return next((i + 1 for i in reversed(range(len(self.cells))) if self.cells[i]), 0)


def is_comment(cells: Sequence[str]) -> bool:
    """Return whether a row begins as a comment does, and not as a spreadsheet's error such as #N/A."""
    return bool(cells and cells[0].startswith(("#", "`")) and re.match(r"#(?![A-Z]+[/!?]|N[AV]$)|```", cells[0]))


def is_value(cell: str) -> bool:
    """Return whether a cell is a number or a date."""
    return kind(cell) is not Kind.WORD or is_date(cell)


def split_lines(text: str, sep: str, first: int = 1) -> list[Line]:
    """Return the rows of a small sample whose first line has the number ``first``."""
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


def commonest(counts: Sequence[int]) -> int:
    """Return the commonest of some counts, and of those that tie the largest."""
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)


class Body:
    """What rows of data look like, judged by some rows from the later half of the sample."""

    def __init__(self, rows: list[Line], markers: Collection[str]) -> None:
        self._markers = markers
        self.width = commonest([len(row.cells) for row in rows])
        rows = [row for row in rows if len(row.cells) == self.width]
        # In a short file the sample reaches up into the titles.
        rows = list(itertools.dropwhile(lambda row: not any(map(is_value, row.cells)), rows)) or rows
        self.filled = max(row.width for row in rows)
        self.dates, self.numbers = [], []
        for column in range(min(self.width, JUDGED_CELLS)):
            cells = [row.cells[column] for row in rows if row.cells[column] not in markers]
            words = [cell for cell in cells if kind(cell) is Kind.WORD]
            if cells and 2 * len(words) <= len(cells):
                self.numbers.append(column)
            elif cells and 2 * sum(map(is_date, words)) >= len(cells):
                self.dates.append(column)

    def judge(self, row: Line) -> tuple[int, int]:
        """Return how many cells hold the value that their column expects, and how many hold something else."""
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
        """Return whether a row is blank or gives units.

        Dashes are units only where they lack a date that data would have.
        """
        if not row.width or self.judge(row)[0]:
            return not row.width and self.width > 1
        if all(cell in self._markers for cell in row.cells):
            return bool(self.dates)
        # Under a single name, only a real unit can be told from a stray word.
        return self.width > 1 or looks_like_units(row)


def looks_like_units(row: Line) -> bool:
    """Return whether most cells of a row are units of measurement."""
    if row.width == 1 and len(row.cells[0]) == 1:
        return False  # A lone v is a name more often than it is volts.
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row.cells[: row.width]) > row.width
