"""Finding the character that separates the cells of a CSV."""

import itertools
import re
from collections import Counter
from collections.abc import Collection

from seqcut.ingest.formats.csv.lines import JUDGED_CELLS, JUDGED_ROWS, commonest, is_comment, is_value, split_lines
from seqcut.ingest.parsing.numbers import Kind, kind

ONE_COLUMN = "\x1f"  # The separator that is assumed for a file with a single column.


def find_separator(head: str, markers: Collection[str]) -> str:
    """Return the separator under which the last lines of ``head``, the start of a file, look most like a table.

    ``markers`` are the cells that stand for a missing value.
    """
    lines = [line for line in head.split("\n") if line.strip()]
    lines = [line for line in lines if not is_comment([line])] or lines
    if _is_one_column([line.strip() for line in lines], markers):
        return ONE_COLUMN
    return _best_separator(lines[-JUDGED_ROWS:])


def _best_separator(lines: list[str]) -> str:
    """Return the separator that fits the lines best, or ``ONE_COLUMN``. A space is tried only if no other fits."""
    sample = "\n".join(lines)
    present = [sep for sep in "\t;|," if sep in sample]
    if len(present) == 1 and 2 * sum(present[0] in line for line in lines) >= JUDGED_ROWS:
        return present[0]
    scores = {sep: _score(sample, sep) for sep in present}
    may_all_be_decimal_commas = not re.search(r"(?<!\d),|,(?!\d)", sample)
    if may_all_be_decimal_commas and any(score for sep, score in scores.items() if sep != ","):
        scores[","] = 0
    if not any(scores.values()):
        scores[" "] = _score(sample, " ")
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return ONE_COLUMN


def _score(sample: str, sep: str) -> float:
    """Return how well a separator fits a sample, or 0 if it does not fit.

    Each row of the commonest width scores a half, plus the share of its filled cells that are numbers or dates.
    """
    rows = [line.cells for line in split_lines(sample, sep)]
    width = commonest([len(cells) for cells in rows])
    rows = [cells[:JUDGED_CELLS] for cells in rows if len(cells) == width > 1]
    value_shares = [sum(map(is_value, cells)) / max(1, sum(map(bool, cells))) for cells in rows]
    if sep == " " and 2 * sum(value_shares) < len(rows):
        return 0
    return len(rows) / 2 + sum(value_shares)


def _is_one_column(lines: list[str], markers: Collection[str]) -> bool:
    """Return whether the lines are a single column of numbers, in which 1,5 is one number.

    The evidence is a header without a comma, or numbers without one. Lacking both, 1,5 is two integers.
    """
    numbers = list(itertools.takewhile(lambda s: s in markers or kind(s) is not Kind.WORD, reversed(lines)))
    if 2 * len(numbers) < len(lines) or any(" " in number for number in numbers):
        return False
    if len(numbers) < len(lines):
        return "," not in lines[-len(numbers) - 1]
    commas = Counter(number.count(",") for number in numbers)
    return commas[0] > 0 and (len(commas) == 1 or commas[0] > 1)
