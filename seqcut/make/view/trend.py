"""The notice for a target that leaves its training range.

Tree models cannot forecast values outside that range, and neural networks do so poorly.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays, sample
from seqcut.engine import passes
from seqcut.messages.hints import add
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.recipe.index import Index
from seqcut.table.rows import LongTable
from seqcut.table.table import Table
from seqcut.windows.design import WindowDesign

_SAMPLED_ROWS = 10_000
_FEWEST_ROWS = 20  # A split with fewer sampled rows is not judged.
_REPORTED_SHARE = 0.2


def report_trend(table: Table, index: Index, design: WindowDesign) -> None:
    """Suggest ``--anchor`` if at least a fifth of a target's values in val or test lie outside its training range."""
    targets = [name for name in design.targets if name not in design.roles.categorical]
    if not targets or design.anchor or design.window_scaler is not None or design.has_members:
        return
    spans = {split: index.timelines.span(split) for split in ("train", "val", "test")}
    measure = partial(_shares_outside_training, table.rows, table.roles.places(targets), spans)
    for split, shares in passes.call_near_the_rows(measure).items():
        if shares.max() >= _REPORTED_SHARE:
            name = quote(targets[shares.argmax()])
            message = f"{shares.max():.0%} of {name} in {split} lies outside its training range"
            notice(message, add(anchor="last").then("to forecast the change, and not the level"))
            return


def _shares_outside_training(
    rows: LongTable, places: Sequence[int], spans: Mapping[str, tuple[Array, Array]]
) -> Arrays:
    """Return, for test and val, the share of each column's values that lie outside its range in train.

    ``spans`` has, for each split, the first row and the stop of each series.
    """
    sampled = sample(len(rows), _SAMPLED_ROWS // (1 + len(places) // 100))
    series, values = rows.series[sampled], rows.values[sampled][:, places]
    cells = {
        split: values[(sampled >= first[series]) & (sampled < stop[series])] for split, (first, stop) in spans.items()
    }
    if len(cells["train"]) < _FEWEST_ROWS:
        return {}
    low, high = np.fmin.reduce(cells["train"]), np.fmax.reduce(cells["train"])
    judged = [split for split in ("test", "val") if len(cells[split]) >= _FEWEST_ROWS]
    return {split: ((cells[split] < low) | (cells[split] > high)).mean(axis=0) for split in judged}
