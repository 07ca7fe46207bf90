"""The parts that a page is made of. Each holds plain text, which ``html.py`` escapes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from seqcut.charts.forecasts import Drawing
from seqcut.charts.look import Chart

LISTED_LINES = 200  # A longer table shows only its first lines.
_UNBROKEN_LETTERS = 22  # A longer cell may take several lines.


class Grid(NamedTuple):
    """A table whose first row is the header. The first ``names`` columns hold text, and the others hold numbers."""

    rows: Sequence[Sequence[str]]
    names: int = 1

    @property
    def letters(self) -> int:
        """About how many letters wide the table is. Where a screen or a sheet is narrower, each row becomes a card."""
        widths = []
        for place, (header, *cells) in enumerate(zip(*self.rows[: LISTED_LINES + 1], strict=True)):
            widest = max(map(cell_len, [*cells, *header.split(), ""]))
            widths.append(min(widest, _UNBROKEN_LETTERS) if place < self.names else widest)
        return sum(widths) + 2 * len(widths)


class Explorer(NamedTuple):
    """A table of series that can be searched and sorted, and the charts that choosing one of them shows."""

    grid: Grid | None  # None if there is only one series to show
    drawings: Mapping[int, Drawing]  # by the number of a row under the header; the first is shown at the start
    chooses: str = "Forecast made after"  # the words before the name of a window


class Section(NamedTuple):
    """One section of the report. The title is a question, and the other fields answer it."""

    title: str
    texts: Sequence[str] = ()
    items: Sequence[str] = ()
    code: tuple[str, str] | None = None  # a sentence, and any command that it speaks of
    grids: Sequence[Grid] = ()
    charts: Sequence[Chart] = ()
    explorer: Explorer | None = None
    terms: Mapping[str, str] = {}  # words, and what they mean


class Topic(NamedTuple):
    """What a page says of the predictions, or of the data."""

    answer: list[str]  # the opening sentences
    sections: list[Section]
    terms: dict[str, str]


def in_prose(words: Sequence[str], most: int = 8) -> str:
    """Return some words as a list in a sentence, such as "a, b and c". Of too many, the others are counted.

    A word that holds a comma and a space is quoted.
    """
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    words = [f'"{word}"' if ", " in word and not word.startswith('"') else word for word in words]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def as_percentage(share: float) -> str:
    """Return a share as a percentage that is 0% or 100% only if it is exactly so."""
    if share in (0, 1) or 0.005 < share < 0.995:
        return f"{share:.0%}"
    return f"{min(max(share, 0.001), 0.999):.1%}"
