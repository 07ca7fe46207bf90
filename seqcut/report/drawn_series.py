"""Choosing the series that keep their charts, where the data is too large for one page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, sample
from seqcut.charts.dataset import place_of
from seqcut.charts.forecasts import Drawing, ForecastCharts
from seqcut.charts.window_values import SeriesWindows
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import counted, quote

PAGE_NUMBERS = 600_000  # The charts of the series hold about so many numbers, which is 3 to 4 MB.
MOST_COLUMNS = 12
_FEWEST_SERIES = 20  # Series lose windows, if that is needed to draw so many.


def asked_series(asked: Sequence[str], names: Sequence[str], without_windows: Sequence[str] = ()) -> list[int]:
    """Return the numbers of the series that ``--series`` names. A value that is no name may list several."""
    known = [*filter(None, names), *without_windows]
    listed = [name for text in asked for name in ([text] if text in known else text.split(","))]
    numbers = list(dict.fromkeys(place_of(name, known, "series") for name in listed))
    for number in numbers:
        if number >= len(names):
            raise UsageError(
                f"the series {quote(known[number])} has no window to draw",
                "it is too short, or has no rows in the period that is scored; choose another --series",
            )
    return numbers


def within_the_page(costs: Array, asked: Sequence[int], *orders: Array) -> list[int]:
    """Return the ``asked`` series, and then the first of each order in turn, for as long as their numbers fit."""
    in_turn = np.stack(orders, axis=1).ravel()
    in_turn = in_turn[np.sort(np.unique(in_turn, return_index=True)[1])]
    fitting = in_turn[: max(np.count_nonzero(np.cumsum(costs[in_turn]) <= PAGE_NUMBERS), 1)]
    return list(dict.fromkeys([*asked, *fitting.tolist()]))


def which_are_drawn(drawn: int, count: int, which: str, asked: Sequence[int]) -> list[str]:
    """Return the sentence that says ``which`` series have charts, unless all have."""
    if drawn == count:
        return []
    also = ", and those that were asked for" if asked else ""
    return [
        f"To keep this page small, {drawn:,} of the {count:,} series have charts: {which}{also}. "
        "Whoever wrote it can add others with --series."
    ]


class DrawnForecasts(NamedTuple):
    """The drawings of some series by their numbers, and sentences on what they leave out."""

    drawings: dict[int, Drawing]
    texts: list[str]


def drawn_forecasts(
    windows: SeriesWindows,
    models: Sequence[str],
    columns: Sequence[int],
    asked: Sequence[int],
    orders: dict[str, Array],
) -> DrawnForecasts:
    """Draw as many series as fit, each opening at the window in which the last of the ``models`` errs most.

    ``orders`` holds the series in each order of preference, by the words for its first ones, such as "the worst".
    """
    charts, texts = ForecastCharts(windows, models, columns[:MOST_COLUMNS]), []
    if len(columns) > MOST_COLUMNS:
        texts.append(f"The charts are of {MOST_COLUMNS} of the {len(columns):,} columns.")
    most_numbers = np.full(len(windows.names), PAGE_NUMBERS / min(len(windows.names), _FEWEST_SERIES))
    most_numbers[asked] = np.maximum(most_numbers[asked], PAGE_NUMBERS / max(len(asked), 1))
    share = np.minimum(most_numbers / charts.numbers_in(windows.counts, windows.row_counts), 1)
    counts = np.maximum((windows.counts * share).astype(np.int64), np.minimum(windows.counts, 2))
    numbers = within_the_page(charts.numbers_in(counts, windows.row_counts), asked, *orders.values())
    of_series = list(map(windows.of_series, numbers))
    errors = windows.errors(np.concatenate(of_series), models[-1], columns[0])
    chosen, first_windows = [], []
    for number, own, own_errors in zip(
        numbers, of_series, np.split(errors, np.cumsum(windows.counts[numbers])[:-1]), strict=True
    ):
        worst = len(own) - 1 - int(own_errors[::-1].argmax())  # Among equals, as without actual values, the latest.
        kept = np.union1d(sample(len(own), counts[number]), [worst])
        chosen.append(own[kept])
        first_windows.append(int(np.searchsorted(kept, worst)))
    texts += which_are_drawn(len(numbers), len(windows.names), " and ".join(orders), asked)
    if (kept_count := sum(map(len, chosen))) < len(errors):
        texts.append(
            f"Their charts have {kept_count:,} of {counted(len(errors), 'window')}: evenly spaced ones, and the worst."
        )
    drawings = zip(numbers, charts.drawings(chosen), first_windows, strict=True)
    return DrawnForecasts({number: each._replace(first_window=first) for number, each, first in drawings}, texts)
