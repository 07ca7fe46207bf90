"""The groups into which windows are sorted: those of ``--by``, and those that ``--against`` resamples."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import quote
from seqcut.recipe.scaler import shortest_inverse
from seqcut.scoring.windows import Part, ScoredWindows

WITHIN_WINDOWS = ("step", "column")  # These divide the cells of a window, and not the windows.
FEWEST_BLOCKS, _MOST_BLOCKS = 5, 10
_MANY_SERIES, _MOST_BUCKETS = 10, 20


class Grouping(NamedTuple):
    """A way to divide the windows."""

    names: Sequence[Any]  # of the groups
    of: Callable[[int, Part], Array]  # from a fold's number and some of its windows to each one's group


def asked_for(by: str, folds: Sequence[ScoredWindows]) -> Grouping:
    """Return the grouping by fold, by series or by a static column."""
    if by == "fold":
        return Grouping(range(len(folds)), lambda number, part: np.full(len(part.rows), number))
    if by == "series":
        if not all(fold.names for fold in folds):
            raise UsageError("--by series needs series, and this dataset has one", "drop --by")
        return _by_a_fact_of_series([fold.names for fold in folds])
    static = folds[0].opened.manifest.columns.static
    name = next((name for name in static if name.casefold() == by.casefold()), None)
    if name is None or not all(name in fold.opened.manifest.columns.static for fold in folds):
        choices = ", ".join(["step", "series", "column", "fold", *map(quote, static)])
        raise UsageError(f"--by cannot be {quote(by)}", f"give --by one of {choices}, or a column of --static")
    return _by_a_fact_of_series([_static_values(fold, name) for fold in folds])


def _by_a_fact_of_series(facts: Sequence[Sequence[Any]]) -> Grouping:
    """Return the grouping by something that each fold says of each of its series."""
    numbers: dict[Any, int] = {}
    groups = [np.array([numbers.setdefault(fact, len(numbers)) for fact in own]) for own in facts]
    return Grouping(list(numbers), lambda number, part: groups[number][part.series])


def _static_values(fold: ScoredWindows, name: str) -> list[Any]:
    manifest = fold.opened.manifest
    stored = fold.rows["static"][:, [manifest.columns.static.index(name)]]
    if words := manifest.facts.vocabularies.get(name):
        return np.array(["not in training", *words], object)[np.nan_to_num(stored[:, 0]).astype(int)].tolist()
    values = shortest_inverse(stored, fold.opened.scaler.units([name], manifest.ids))[:, 0]
    return np.where(np.isnan(values), np.array(None), values).tolist()


def for_resampling(folds: Sequence[ScoredWindows], reach: int) -> dict[str, Grouping]:
    """Return the groupings whose groups can pass for independent. One window predicts over ``reach`` rows."""
    found = {}
    cutoffs = np.unique(np.concatenate([fold.cutoffs(fold.whole) for fold in folds]))
    rows = (cutoffs[-1] - cutoffs[0]) / folds[0].opened.step.nominal + reach
    # A block has to be long beside the rows that its last windows share with the next block.
    count = min(_MOST_BLOCKS, len(cutoffs), int(rows // (2 * reach)))
    if count >= FEWEST_BLOCKS:
        edges = cutoffs[len(cutoffs) * np.arange(1, count) // count]
        found["blocks of time"] = Grouping(
            range(count), lambda number, part: np.searchsorted(edges, folds[number].cutoffs(part), side="right")
        )
    series = _by_a_fact_of_series([fold.names or [""] for fold in folds])
    scored = np.unique(np.concatenate([series.of(number, fold.whole) for number, fold in enumerate(folds)]))
    if len(scored) >= _MANY_SERIES:
        buckets = min(len(scored), _MOST_BUCKETS)
        # Neighbours go together, since they are the likeliest to be alike.
        bucket = np.searchsorted(scored, np.arange(len(series.names))) * buckets // len(scored)
        found["sets of series"] = Grouping(range(buckets), lambda number, part: bucket[series.of(number, part)])
    return found
