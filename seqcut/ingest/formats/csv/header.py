"""Finding the line that names the columns of a CSV."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from seqcut.ingest.formats.csv.lines import Body, Line, is_comment, is_value, looks_like_units, split_lines
from seqcut.ingest.parsing.numbers import Kind, kind
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote
from seqcut.options.table import Reading
from seqcut.time.dates import DOTTED_MONTH, is_date

_TIME_NAME = re.compile(r"(?i)time|date|datum|zeit|fecha|\b(day|month|ds|ts)\b")


def find_header(lines: list[Line], first: Line | None, body: Body, options: Reading, lone_zero: bool) -> Line | None:
    """Return the line that names the columns, or None if the file has no header.

    ``lines`` are the first lines of the file, and ``first`` is the first of them that reads as data. ``lone_zero`` says
    that a 0 above a single column is a header.
    """
    filled = [line for line in lines if line.width]
    if options.header is False:
        return None
    if first is None:
        return _header_of_text_table(filled, body, options)
    if options.header and options.skip_rows is not None:
        return filled[0]
    above = [line for line in filled if line.number < first.number]
    if _is_wide_header(first, options) and not _is_under_full_line(first, above, body):
        return first
    if header := _header_by_content(lines, above, first, body, lone_zero):
        return header
    if options.header is None and options.skip_rows is None:
        _refuse_a_start_time(first, filled, body)
    if options.header or _is_header_of_ids(first, filled, body):
        return first
    return None


def _header_by_content(lines: list[Line], above: list[Line], first: Line, body: Body, lone_zero: bool) -> Line | None:
    """Return the line whose cells show it to be the header, or None if no line's cells do.

    The candidates are, in this order: pandas' column numbers 0,1,2, a row of sensor ids or years, and a row of words.
    ``above`` holds the lines above ``first`` that are not blank.
    """
    names = _lines_of_names(above, body)
    numbered = next((row for row in (*above[-1:], first) if _is_column_numbers(row, lines, lone_zero)), None)
    if numbered and not _is_under_full_line(numbered, names, body):
        return numbered
    if _ends_with_numeric_header(above, body):
        return above[-1]
    if names:
        return _best_line_of_names(names, above[-1], body)
    return None


def _is_header_of_ids(first: Line, filled: list[Line], body: Body) -> bool:
    """Return whether the first row is a header of sensor ids: distinct integers far from the values below them.

    Such a header is reported. The file is refused as ambiguous if only half to nine tenths of the integers lie that
    far, or if a single one does and is alone in the row.
    """
    cells = [first.cells[column] for column in body.numbers]
    below = [line for line in filled if line.number > first.number and body.is_data(line)]
    if body.dates or len(below) < 5 or len(set(cells)) < len(cells) or any(kind(c) is not Kind.INTEGER for c in cells):
        return False
    far_columns = sum(_is_far_from(int(first.cells[c]), [line.cells[c] for line in below]) for c in body.numbers)
    if len(cells) > 1 and 10 * far_columns >= 9 * len(cells):
        notice(f"the first row is read as a header: {listing(cells, 3)}", add(no_header=True).when("it is data"))
        return True
    if 2 * far_columns >= len(cells):
        message = f"the first row may be a header or data, since it lies far from the others: {listing(cells, 3)}"
        raise SeqcutError(
            message, add(header=True).when("it names the columns"), add(no_header=True).when("it is data")
        )
    return False


def _refuse_a_start_time(first: Line, filled: list[Line], body: Body) -> None:
    """Refuse a first row that repeats one number, orders of magnitude away from the rows below.

    Wearable devices write a start time and a sampling rate above their readings.
    """
    below = [line for line in filled if line.number > first.number and body.is_data(line)]
    cells = {first.cells[column] for column in body.numbers}
    if body.dates or len(below) < 5 or len(cells) != 1:
        return
    start = cells.pop()
    if not re.fullmatch(r"\d+(\.\d+)?", start):
        return
    if all(_is_far_from(float(start), [line.cells[c] for line in below], times=10_000) for c in body.numbers):
        has_rate = len(set(below[0].cells)) == 1
        last_to_skip = below[0] if has_rate else first
        raise SeqcutError(
            f"line {first.number} holds {quote(start)}, which lies far outside the rows below, as a start time does",
            add(skip_rows=last_to_skip.last).when("it and any rate below it are no readings"),
            add(no_header=True).when("it is a reading"),
        )


def _is_far_from(value: float, cells: list[str], times: int = 5) -> bool:
    """Return whether ``value`` lies outside the range of the numbers in ``cells`` by over ``times`` that range.

    A range narrower than 1 counts as 1.
    """
    try:
        others = [float(cell.replace(",", ".")) for cell in cells if kind(cell) is not Kind.WORD]
    except ValueError:
        return False
    low = min(others, default=value)
    high = max(others, default=value)
    return max(low - value, value - high) > times * max(high - low, 1)


def names_split_otherwise(lines: list[Line], first: Line, header: Line | None, body: Body, sep: str) -> Line | None:
    """Return a header that has one word for each column, but is not split by the separator of the rows, or None.

    ``first`` is the first row of data, and ``header`` is the line that was found by the rows' separator, if any.
    """
    # A header may lack the name of an index, which comes first.
    if header and len(header.cells) >= body.filled - 1 and (len(header.cells) > 1 or body.filled == 1):
        return None
    above = [line for line in lines if line.width and line.number < first.number]
    for line in above[-2:]:  # The lower of these lines may hold units.
        if len(line.cells) >= body.filled:  # This is a title that a spreadsheet has padded.
            continue
        text = " ".join(line.cells[: line.width])
        # A title has spaces too, and may well have two or three words.
        splits_at_spaces = sep == "\t" or body.filled > 3
        marks = [mark for mark in ("\t", ";", "|", ",") if mark in text] + [" "] * splits_at_spaces
        for mark in marks:
            cells = next((each.cells for each in split_lines(text.lstrip("# "), mark)), [])
            words = line._replace(cells=cells)
            is_last = line is above[-1] or (line.last + 1 == above[-1].number and _are_spaced_units(above[-1]))
            if words.width == body.filled > 1 and is_last and not any(map(is_value, cells)) and cells[0][-1:] != ":":
                return words
    return None


def _are_spaced_units(line: Line) -> bool:
    """Return whether a line holds units, with any of the usual separators between them."""
    return looks_like_units(line._replace(cells=re.split(r"[\s,;|]+", " ".join(line.cells).lstrip("# "))))


def find_subheader(header: Line, lines: list[Line], body: Body) -> tuple[str, ...]:
    """Return the words that the rows around the header add to each name, or an empty tuple if they add none.

    A row counts only if the header's names repeat and the row tells some of them apart, as a row of tickers does.
    """
    above = [line for line in lines if line.last + 1 == header.number]
    below = itertools.takewhile(body.is_units, [line for line in lines if line.number > header.last][:3])
    added = [""] * len(header.cells)
    for line in (*above, *below):
        is_title = line.width == 1 < len(header.cells) - 1
        if is_title or len(line.cells) != len(header.cells) or body.judge(line)[0]:
            continue
        names = list(zip(spread_names(header.cells, line.cells), added, strict=True))
        words = ["", *line.cells[1:]] if 0 in body.dates else line.cells
        if looks_like_units(line._replace(cells=list(filter(None, words)))):
            # A unit is needed only where the name is not enough.
            counts = Counter(names)
            words = [word if counts[name] > 1 else "" for name, word in zip(names, words, strict=True)]
        if len(set(zip(names, words, strict=True))) > len(set(names)):
            added = [f"{earlier} {word}".strip() for earlier, word in zip(added, words, strict=True)]
    return tuple(added) if any(added) else ()


def spread_names(names: Sequence[str], words: Sequence[str]) -> list[str]:
    """Return the names, where each also stands for the blanks to its right if the ``words`` below those repeat.

    A spreadsheet writes the name of a merged cell only once.
    """
    counts = Counter(zip(names, words, strict=False))
    spread = []
    to_the_left = ""
    for name, word in zip(names, words, strict=False):
        to_the_left = name or to_the_left
        spread.append(to_the_left if word and counts[name, word] > 1 else name)
    return spread


def _header_of_text_table(filled: list[Line], body: Body, options: Reading) -> Line | None:
    """Return the header of a table in which no row reads as numbers or dates: the first line of full width.

    In a single column, a first word that recurs below is data, and the result is None.
    """
    row = next((line for line in filled if len(line.cells) == body.width), filled[0])
    recurs = body.width == 1 and [line.cells for line in filled].count(row.cells) > 1
    if recurs and not options.header:
        return None
    return row


def _is_under_full_line(row: Line, above: list[Line], body: Body) -> bool:
    """Return whether the last line of ``above`` is directly above ``row``, and is as wide as the table."""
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


def _ends_with_numeric_header(above: list[Line], body: Body) -> bool:
    """Return whether the last line of ``above`` is a header of sensor ids or years.

    Such a header differs from a row of data only by a word, as over the column of dates.
    """
    if not above or above[-1].width < body.filled or not body.judge(above[-1])[0]:
        return False
    # Directly under a header, or under rows like itself, such a line is a row of data with a bad cell.
    return _may_be_numeric_header(above[-1], body) and not _is_under_full_line(above[-1], above[:-1], body)


def _best_line_of_names(names: list[Line], lowest: Line, body: Body) -> Line:
    """Return the header among the last adjacent lines of ``names``. ``lowest`` is the last line above the data.

    Titles are set apart from the header, whereas group names and units are adjacent to it.
    """
    block = [names[-1]]
    for row in reversed(names[:-1]):
        if row.last + 1 == block[-1].number:
            block.append(row)
    # When a frame has two levels of column names, pandas writes the name of the index on a separate line below them.
    if len(block) > 1 and lowest.width == 1 and lowest.number == block[0].last + 1:
        named = max(reversed(block), key=lambda row: len(set(row.cells)))
        return named._replace(cells=[lowest.cells[0], *named.cells[1:]])

    def rank(row: Line) -> tuple[bool, int, bool, int]:
        """Rank a row by: a time's name over the dates, distinct names, not being units, and being lowest."""
        is_units = looks_like_units(row)
        over_dates = any(_TIME_NAME.search(row.cells[c]) for c in body.dates if c < len(row.cells))
        distinct = len(set(row.cells) - {""})
        if not row.cells[0] and not is_units:
            distinct += 1  # The first name is often blank, over an index.
        return over_dates and not is_units, distinct, not is_units, row.number

    return max(block, key=rank)


def _is_wide_header(row: Line, options: Reading) -> bool:
    """Return whether the row is the header of a wide table, which has a column for each time.

    Such a row has words followed by dotted months or by consecutive years. With ``--wide rows``, any consecutive
    integers count.
    """
    cells = row.cells[: row.width]
    words = list(itertools.takewhile(lambda cell: kind(cell) is Kind.WORD, cells))
    after_words = cells[len(words) :]
    months = list(itertools.takewhile(DOTTED_MONTH.fullmatch, after_words))
    if len(set(months)) >= 6 and words and not any(map(is_date, words)):
        return True
    integers = [int(cell) for cell in itertools.takewhile(lambda cell: cell.isascii() and cell.isdigit(), after_words)]
    if (
        len(integers) < 3
        or {b - a for a, b in itertools.pairwise(integers)} not in ({1}, {-1})
        or any(map(is_date, words))
    ):
        return False
    return options.wide == "rows" or (bool(words) and min(integers) >= 1800 and max(integers) <= 2100)


def _is_column_numbers(row: Line, lines: list[Line], lone_zero: bool) -> bool:
    """Return whether the row is 0,1,2 and so on, which pandas writes over columns that have no names."""
    cells = row.cells[: row.width] if row.cells[0] else row.cells[1 : row.width]
    if cells != [str(number) for number in range(len(cells))]:
        return False
    others = (line for line in lines if line.width and line is not row)
    return row.width > 1 or lone_zero or all(kind(line.cells[0]) is not Kind.INTEGER for line in others)


def _may_be_numeric_header(row: Line, body: Body) -> bool:
    """Return whether a row with numbers may be a header.

    If the table has date columns, the row must hold no date in them. Otherwise it must hold only integers, words and
    dotted months.
    """
    if body.dates:
        return not any(is_date(row.cells[c]) for c in body.dates)
    return all(kind(cell) in (Kind.INTEGER, Kind.WORD) or DOTTED_MONTH.fullmatch(cell) for cell in row.cells)
