"""What is usual for each column, from a sample of the rows. ``check`` compares new rows with it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from seqcut.arrays import blocks, grouped, sample
from seqcut.engine import passes
from seqcut.ingest.steps.draft import Draft
from seqcut.table.rows import LongTable
from seqcut.table.settings import Usual
from seqcut.time.step import months

_SAMPLED_ROWS = 20_000
_SAMPLED_CELLS = 4_000_000
_MOST_COLUMNS = 32  # The manifest has to stay small.
_FEWEST_ROWS_OF_A_MONTH = 10


def usual_values(draft: Draft) -> dict[str, Usual]:
    """Return the usual values of the first numeric features and targets. New data leaves the saved ones as they are."""
    roles = draft.info.roles
    if draft.is_applied or draft.clock.kind != "dates" or draft.options.independent_rows:
        return draft.settings.usual
    names = [name for name in dict.fromkeys(roles.targets + roles.features) if name not in roles.coded][:_MOST_COLUMNS]
    measure = partial(_measure, draft.rows, roles.places(names), len(draft.info.series) == 1)
    return dict(zip(names, passes.call_near_the_rows(measure), strict=True))


def _measure(table: LongTable, places: Sequence[int], is_one_series: bool) -> list[Usual]:
    """Return the usual values of the columns at ``places``."""
    rows = sample(len(table), min(_SAMPLED_ROWS, _SAMPLED_CELLS // table.values.shape[1] + 1))
    parts = [rows[part] for part in blocks(len(rows), table.values.shape[1])]
    cells = np.concatenate([table.values[part][:, places] for part in parts])
    previous = np.concatenate([table.values[np.maximum(part - 1, 0)][:, places] for part in parts])
    by_month: list[list[tuple[float, float, float] | None]] = [[None] * 12 for _ in places]
    for month, own in grouped(months(table.wall(rows)) % 12):
        for place, column in enumerate(np.sort(cells[own].T)):
            if (count := np.count_nonzero(~np.isnan(column))) >= _FEWEST_ROWS_OF_A_MONTH:
                mean = column[:count].mean() if column[count // 2] > 0 else 0
                by_month[place][month] = _rounded(column[0]), _rounded(mean), _rounded(column[count - 1])
    largest_jumps = np.fmax.reduce(np.abs(cells - previous), initial=0) * is_one_series
    return list(map(Usual, map(tuple, by_month), map(_rounded, largest_jumps)))


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
