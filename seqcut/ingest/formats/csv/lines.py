"""Splitting the first lines of a CSV into cells, and learning from them what a row of data looks like."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from seqcut.ingest.parsing.numbers import Kind, kind
from seqcut.time.dates import is_date

# How many rows, and how many cells of each, are examined to find a file's dialect.
JUDGED_ROWS = 24
JUDGED_CELLS = 40
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|.*[%°/²³].*|units?|#?yr|mo|dy|hr|mn|sec|degT|nmi|ft|utc|local|ts|rn|"
    r"deg ?[cf]?|percent|[ymdh]{2,4}[-.:].*"
    r"|[kmhµcn]?(m|g|s|l|w|wh|pa|v|a|bar|hz|t)|[cfk]|ppm|ppb|usd|eur|[$€£-]|local time|celsius|fahrenheit"
    r"|kelvin|degrees|seconds|(kilo|mega|milli)?(watt|volt|gram|met(re|er)|lit(re|er))s?|"
)


class Line(NamedTuple):
    """One row of the sample."""

    number: int  # of the line on which the row begins
    last: int  # the number of the line on which the row ends, since a quoted cell may span lines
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


def without_spaces_before_quotes(data: bytes, sep: str) -> bytes:
    """Return some whole rows without the spaces before each quoted cell. What lies within quotes stays as it is."""
    separator = re.escape(sep.encode())
    # Each of these searches is much faster than the next, and few files pass them all.
    if b'"' not in data or b' "' not in data or not re.search(rb'(?m)(^|%s) +"' % separator, data):
        return data
    return re.sub(rb'(?m)(^|%s) *("[^"]*+(?:""[^"]*+)*+)' % separator, rb"\1\2", data)


def with_single_spaces(data: bytes) -> bytes:
    """Return some whole rows with one space between two cells. What lies within quotes stays as it is."""
    if b'"' in data:
        data = re.sub(rb'((?<!\S)"[^"\n]*+(?:""[^"\n]*+)*+"(?=\s))[ \t]*|[ \t]+', rb"\1 ", data)
    else:  # This is several times as fast.
        data = re.sub(rb"[ \t]+", b" ", data)
    return re.sub(rb"(?m)^ | (?=\r?$)", b"", data)


def split_lines(text: str, sep: str, first: int = 1) -> list[Line]:
    """Return the rows of a small sample whose first line has the number ``first``."""
    if sep == " ":
        text = re.sub(r"(?m)^[ \t]+|[ \t]+(?=\r?$)", "", text).replace("\t", " ")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=sep, skipinitialspace=True)
    lines = []
    number = first
    try:
        for cells in reader:
            lines.append(Line(number, first + reader.line_num - 1, [cell.strip() for cell in cells]))
            number = first + reader.line_num
    except csv.Error:
        pass  # A cell is enormous, perhaps because of an unclosed quote. The parser reports that later.
    return lines


def commonest(counts: Sequence[int]) -> int:
    """Return the commonest of some counts. A tie goes to the largest count, and an empty sequence gives 0."""
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)


class Body:
    """What a file's rows of data look like, judged by some rows from the later half of the sample.

    ``width`` is the commonest number of cells in a row, and ``filled`` is that number without the trailing columns that
    are always empty. ``dates`` and ``numbers`` list the positions of the columns that mostly hold dates and numbers.
    """

    def __init__(self, rows: list[Line], markers: Collection[str]) -> None:
        self._markers = markers
        self.width = commonest([len(row.cells) for row in rows])
        rows = [row for row in rows if len(row.cells) == self.width]
        # In a short file the sample reaches up into the titles.
        rows = list(itertools.dropwhile(lambda row: not any(map(is_value, row.cells)), rows)) or rows
        self.filled = max(row.width for row in rows)
        self._rows = rows
        self.dates = []
        self.numbers = []
        for column in range(min(self.width, JUDGED_CELLS)):
            cells = [row.cells[column] for row in rows if row.cells[column] not in markers]
            words = [cell for cell in cells if kind(cell) is Kind.WORD]
            if cells and 2 * len(words) <= len(cells):
                self.numbers.append(column)
            elif cells and 2 * sum(map(is_date, words)) >= len(cells):
                self.dates.append(column)

    def judge(self, row: Line) -> tuple[int, int]:
        """Return how many of a row's cells in the date and number columns hold such a value, and how many do not.

        A missing value in a number column counts as neither.
        """
        cells = row.cells + [""] * self.width
        fits = [is_date(cells[c]) for c in self.dates]
        fits += [kind(cells[c]) is not Kind.WORD for c in self.numbers if cells[c] not in self._markers]
        if self.numbers and not fits:  # In a wide table, a series may begin beyond the judged columns.
            later = (cell for cell in row.cells[JUDGED_CELLS:] if cell not in self._markers)
            fits = [kind(cell) is not Kind.WORD for cell in itertools.islice(later, JUDGED_CELLS)]
        return sum(fits), len(fits) - sum(fits)

    def is_data(self, row: Line) -> bool:
        """Return whether a row is wide enough, and has some cells that fit their columns and none that do not."""
        fitting, misfitting = self.judge(row)
        return len(row.cells) >= self.filled and fitting > 0 and not misfitting

    def may_be_data(self, row: Line) -> bool:
        """Return whether a row has the table's width, and at least one cell that fits its column."""
        return self.judge(row)[0] > 0 and len(row.cells) == self.width

    def is_units(self, row: Line) -> bool:
        """Return whether a row below the header is blank or gives units.

        A row of missing-value markers, such as dashes, counts only if the table has dates, which a row of data would
        hold.
        """
        if not row.width:
            return self.width > 1
        if self.judge(row)[0]:
            return False
        if all(cell in self._markers for cell in row.cells):
            return bool(self.dates)
        if self._only_lacks_its_values(row):
            return False
        # In a single column the row may be a stray word in the data, so only a known unit counts.
        return self.width > 1 or looks_like_units(row)

    def _only_lacks_its_values(self, row: Line) -> bool:
        """Return whether a row has no word in place of a value, as a customer who has no date of churn yet.

        Columns of words may have units too, so the row also needs a key, or a word that later rows have. One word
        alone is no key, unless it has digits.
        """
        of_values = self.dates + self.numbers
        words = [column for column, cell in enumerate(row.cells) if cell not in self._markers]
        if not of_values or max(words) >= min(self.width, JUDGED_CELLS) or not set(words).isdisjoint(of_values):
            return False
        has_a_key = words[0] == 0 and (len(words) > 1 or any(map(str.isdigit, row.cells[0])))
        later = [other for other in self._rows if other.number > row.number]
        return has_a_key or any(other.cells[column] == row.cells[column] for other in later for column in words)


def looks_like_units(row: Line) -> bool:
    """Return whether most cells of a row are units of measurement."""
    if row.width == 1 and len(row.cells[0]) == 1:
        return False  # A lone v is a name more often than it is volts.
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row.cells[: row.width]) > row.width
