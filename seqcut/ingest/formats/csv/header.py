"""Finding the line that names the columns of a CSV."""

import itertools
import re

from seqcut.ingest.formats.csv.lines import Body, Line, is_comment, looks_like_units
from seqcut.ingest.parsing.numbers import Kind, kind
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote
from seqcut.options.table import Reading
from seqcut.time.dates import DOTTED_MONTH, is_date

_TIME_NAME = re.compile(r"(?i)time|date|datum|zeit|fecha|\b(day|month|ds|ts)\b")


def find_header(lines: list[Line], first: Line | None, body: Body, options: Reading, lone_zero: bool) -> Line | None:
    """Return the header, or None if there is none. ``first`` is the first line that reads as data.

    ``lone_zero`` says that a 0 over a single column is a header.
    """
    filled = [line for line in lines if line.width]
    if options.header is False:
        return None
    if first is None:
        return _over_words(filled, body, options)
    if options.header and options.skip_rows is not None:
        return filled[0]
    above = [line for line in filled if line.number < first.number]
    if _names_times(first, options) and not _lies_under(first, above, body):
        return first
    names = _lines_of_names(above, body)
    numbered = next((row for row in (*above[-1:], first) if _counts_columns(row, lines, lone_zero)), None)
    if numbered and not _lies_under(numbered, names, body):
        return numbered
    if _ends_with_numbers_as_names(above, body):
        return above[-1]
    if names:
        return _best_of(names, above[-1], body)
    if options.header is None and options.skip_rows is None:
        _refuse_a_start_time(first, filled, body)
    if options.header or _names_by_number(first, filled, body):
        return first
    return None


def _names_by_number(first: Line, filled: list[Line], body: Body) -> bool:
    """Return whether the first row holds the numbers of sensors: distinct integers that lie far from their columns."""
    cells = [first.cells[column] for column in body.numbers]
    below = [line for line in filled if line.number > first.number and body.is_data(line)]
    if body.dates or len(below) < 5 or len(set(cells)) < len(cells) or any(kind(c) is not Kind.INTEGER for c in cells):
        return False
    apart = sum(_lies_apart(int(first.cells[c]), [line.cells[c] for line in below]) for c in body.numbers)
    if len(cells) > 1 and 10 * apart >= 9 * len(cells):
        notice(f"the first row is read as a header: {listing(cells, 3)}", add(no_header=True).when("it is data"))
        return True
    if 2 * apart >= len(cells):
        message = f"the first row may be a header or data, since it lies far from the others: {listing(cells, 3)}"
        raise SeqcutError(
            message, add(header=True).when("it names the columns"), add(no_header=True).when("it is data")
        )
    return False


def _refuse_a_start_time(first: Line, filled: list[Line], body: Body) -> None:
    """Refuse a first row that lies orders of magnitude from the others. Wearables put a time and a rate there."""
    below = [line for line in filled if line.number > first.number and body.is_data(line)]
    cells = {first.cells[column] for column in body.numbers}
    if body.dates or len(below) < 5 or len(cells) != 1 or not re.fullmatch(r"\d+(\.\d+)?", start := cells.pop()):
        return
    if all(_lies_apart(float(start), [line.cells[c] for line in below], times=10_000) for c in body.numbers):
        is_rate = len(set(below[0].cells)) == 1
        raise SeqcutError(
            f"line {first.number} holds {quote(start)}, which lies far outside the rows below, as a start time does",
            add(skip_rows=(below[0] if is_rate else first).last).when("it and any rate below it are no readings"),
            add(no_header=True).when("it is a reading"),
        )


def _lies_apart(value: float, cells: list[str], times: int = 5) -> bool:
    """Return whether a number lies more than so many ``times`` the range of some cells away from them."""
    try:
        others = [float(cell.replace(",", ".")) for cell in cells if kind(cell) is not Kind.WORD]
    except ValueError:
        return False
    low, high = min(others, default=value), max(others, default=value)
    return max(low - value, value - high) > times * max(high - low, 1)


def find_subheader(header: Line, lines: list[Line], body: Body) -> tuple[str, ...]:
    """Return the words that touch a header whose names repeat, if they tell its columns apart, as tickers do."""
    for line in lines:
        touches = line.number == header.last + 1 or line.last + 1 == header.number
        is_title = line.width == 1 < len(header.cells) - 1
        if (
            touches
            and not is_title
            and len(line.cells) == len(header.cells)
            and not body.judge(line)[0]
            and not looks_like_units(line)
        ):
            words = ("", *line.cells[1:]) if 0 in body.dates else tuple(line.cells)
            if len(set(header.cells)) < len(set(zip(header.cells, words, strict=True))) == len(words):
                return words
    return ()


def _over_words(filled: list[Line], body: Body, options: Reading) -> Line | None:
    """Return the header of a table that holds no numbers. A lone word that recurs below is data."""
    row = next((line for line in filled if len(line.cells) == body.width), filled[0])
    recurs = body.width == 1 and [line.cells for line in filled].count(row.cells) > 1
    if recurs and not options.header:
        return None
    return row


def _lies_under(row: Line, above: list[Line], body: Body) -> bool:
    """Return whether the last of the lines ``above`` touches the row, and is as wide as the table."""
    return bool(above) and above[-1].last + 1 == row.number and above[-1].width >= body.filled


def _lines_of_names(above: list[Line], body: Body) -> list[Line]:
    """Return the lines that have words where the data has values, in at least half of the columns."""
    names = [row for row in above if not body.judge(row)[0] and body.judge(row)[1] and 2 * row.width > body.filled]
    # Prose has more words than the table has columns.
    names = [row for row in names if row.width <= body.width + 1] or names
    # A header may be commented out, and its units with it.
    full = list(itertools.takewhile(lambda row: row.width >= body.filled, reversed(above[-2:])))
    commented = full if len(full) == 2 and looks_like_units(full[0]) else full[:1]
    return [row for row in names if not is_comment(row.cells) or row in commented]


def _ends_with_numbers_as_names(above: list[Line], body: Body) -> bool:
    """Return whether the last line is a header of sensor ids or years, in which the word over the dates stands out."""
    if not above or above[-1].width < body.filled or not body.judge(above[-1])[0]:
        return False
    # Under a header, or under rows like itself, it is data with a bad cell.
    return _names_numbers(above[-1], body) and not _lies_under(above[-1], above[:-1], body)


def _best_of(names: list[Line], lowest: Line, body: Body) -> Line:
    """Return the header among the last lines of names. Titles stand apart from it; group names and units touch it."""
    block = [names[-1]]
    for row in reversed(names[:-1]):
        if row.last + 1 == block[-1].number:
            block.append(row)
    # pandas saves a frame with two levels of names with that of its index on a line of its own, below them.
    if len(block) > 1 and lowest.width == 1 and lowest.number == block[0].last + 1:
        named = max(reversed(block), key=lambda row: len(set(row.cells)))
        return named._replace(cells=[lowest.cells[0], *named.cells[1:]])

    def fitness(row: Line) -> tuple[bool, int, bool, int]:
        is_units = looks_like_units(row)
        over_dates = any(_TIME_NAME.search(row.cells[c]) for c in body.dates if c < len(row.cells))
        # The first name is often blank, over an index.
        distinct = len(set(row.cells) - {""}) + (not row.cells[0] and not is_units)
        return over_dates and not is_units, distinct, not is_units, row.number

    return max(block, key=fitness)


def _names_times(row: Line, options: Reading) -> bool:
    """Return whether the row heads a wide table: it counts years beside a word, or under --wide any numbers."""
    cells = row.cells[: row.width]
    words = list(itertools.takewhile(lambda cell: kind(cell) is Kind.WORD, cells))
    months = list(itertools.takewhile(DOTTED_MONTH.fullmatch, cells[len(words) :]))
    if len(set(months)) >= 6 and words and not any(map(is_date, words)):
        return True
    counts = [
        int(cell) for cell in itertools.takewhile(lambda cell: cell.isascii() and cell.isdigit(), cells[len(words) :])
    ]
    if len(counts) < 3 or {b - a for a, b in itertools.pairwise(counts)} not in ({1}, {-1}) or any(map(is_date, words)):
        return False
    return options.wide == "rows" or (bool(words) and min(counts) >= 1800 and max(counts) <= 2100)


def _counts_columns(row: Line, lines: list[Line], lone_zero: bool) -> bool:
    """Return whether the row is 0,1,2 and so on, which pandas writes over columns that have no names."""
    cells = row.cells[: row.width] if row.cells[0] else row.cells[1 : row.width]
    if cells != [str(number) for number in range(len(cells))]:
        return False
    others = (line for line in lines if line.width and line is not row)
    return row.width > 1 or lone_zero or all(kind(line.cells[0]) is not Kind.INTEGER for line in others)


def _names_numbers(row: Line, body: Body) -> bool:
    if body.dates:
        return not any(is_date(row.cells[c]) for c in body.dates)
    return all(kind(cell) in (Kind.INTEGER, Kind.WORD) or DOTTED_MONTH.fullmatch(cell) for cell in row.cells)
