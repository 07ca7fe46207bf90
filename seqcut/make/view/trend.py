"""The notice for a target that leaves its training range.

Tree models cannot forecast values outside that range, and neural networks do so poorly.
"""

import numpy as np

from seqcut.arrays import Array, sample
from seqcut.engine import passes
from seqcut.messages.hints import add
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.recipe.index import Index
from seqcut.table.table import Table
from seqcut.windows.design import WindowDesign

_SAMPLED_ROWS = 10_000
_FEWEST_ROWS = 20  # A split with fewer sampled rows is not judged.
_REPORTED_SHARE = 0.2


def report_trend(table: Table, index: Index, design: WindowDesign) -> None:
    """Suggest ``--anchor`` if at least a fifth of a target's values in val or test lie outside its training range."""
    if design.anchor or design.window_scaler is not None or design.has_members:
        return
    rows = table.rows
    targets = [name for name in design.targets if name not in design.roles.categorical]
    sampled = sample(len(rows), _SAMPLED_ROWS // (1 + len(targets) // 100))
    places = table.roles.places(targets)
    series, values = passes.call_near_the_rows(lambda: (rows.series[sampled], rows.values[sampled][:, places]))

    def values_in(split: str) -> Array:
        first, stop = index.timelines.span(split)
        return values[(sampled >= first[series]) & (sampled < stop[series])]

    if not targets:
        return
    train_values = values_in("train")
    if len(train_values) < _FEWEST_ROWS:
        return
    low, high = np.fmin.reduce(train_values), np.fmax.reduce(train_values)
    for split in ("test", "val"):
        cells = values_in(split)
        shares = ((cells < low) | (cells > high)).sum(axis=0) / max(len(cells), 1)
        if len(cells) >= _FEWEST_ROWS and shares.max() >= _REPORTED_SHARE:
            name = quote(targets[shares.argmax()])
            message = f"{shares.max():.0%} of {name} in {split} lies outside its training range"
            notice(message, add(anchor="last").then("to forecast the change, and not the level"))
            return
