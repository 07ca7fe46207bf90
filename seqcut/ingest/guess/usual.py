"""What is usual for each column, from a sample of the rows. ``check`` compares new rows with it."""

import numpy as np

from seqcut.arrays import Array, grouped, sample
from seqcut.engine import passes
from seqcut.ingest.steps.draft import Draft
from seqcut.table.settings import Usual
from seqcut.time.step import months

_SAMPLED_ROWS = 20_000
_MOST_COLUMNS = 32  # The manifest has to stay small.
_FEWEST_ROWS_OF_A_MONTH = 10


def usual_values(draft: Draft) -> dict[str, Usual]:
    """Return the usual values of the first numeric features and targets. New data leaves the saved ones as they are."""
    table, roles = draft.rows, draft.info.roles
    names = [name for name in dict.fromkeys(roles.targets + roles.features) if name not in roles.coded]
    if draft.is_applied or draft.clock.kind != "dates" or draft.options.independent_rows:
        return draft.settings.usual
    names, is_one_series = names[:_MOST_COLUMNS], len(draft.info.series) == 1
    places, rows = roles.places(names), sample(len(table), _SAMPLED_ROWS)

    def sampled(block: slice) -> tuple[Array, Array, Array]:
        own = rows[slice(*np.searchsorted(rows, [block.start, block.stop]))]
        first = max(block.start - 1, 0)
        values = table.values[first : block.stop]
        cells, previous = (values[each - first][:, places] for each in (own, np.maximum(own - 1, 0)))
        return months(table.wall(block)[own - block.start]) % 12, cells, np.abs(cells - previous)

    month, cells, jumps = map(np.concatenate, zip(*passes.each(sampled, table.blocks()), strict=True))
    by_month: list[list[tuple[float, float, float] | None]] = [[None] * 12 for _ in names]
    for number, own in grouped(month):
        for place, column in enumerate(np.sort(cells[own].T)):
            if (count := np.count_nonzero(~np.isnan(column))) >= _FEWEST_ROWS_OF_A_MONTH:
                mean = column[:count].mean() if column[count // 2] > 0 else 0
                by_month[place][number] = _rounded(column[0]), _rounded(mean), _rounded(column[count - 1])
    largest_jumps = np.fmax.reduce(jumps, initial=0) * is_one_series
    return dict(zip(names, map(Usual, map(tuple, by_month), map(_rounded, largest_jumps)), strict=True))


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
