"""The notice for a target that leaves its training range. A tree cannot follow it there, and a network hardly."""

import numpy as np

from seqcut.arrays import Array, sample
from seqcut.engine import passes
from seqcut.messages.hints import add
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.recipe.index import Index
from seqcut.table.table import Table
from seqcut.windows.design import WindowDesign

_SAMPLED_ROWS, _FEWEST_ROWS, _LARGEST_SHARE = 10_000, 20, 0.2


def tell_trend(cleaned: Table, index: Index, design: WindowDesign) -> None:
    """Name ``--anchor`` if a fifth of a target's rows in val or test lie outside its training range."""
    if design.anchor or design.window_scaler is not None or design.has_members:
        return
    table, targets = cleaned.rows, [name for name in design.targets if name not in design.roles.categorical]
    rows, places = sample(len(table), _SAMPLED_ROWS // (1 + len(targets) // 100)), cleaned.roles.places(targets)
    series, values = passes.elsewhere(lambda: (table.series[rows], table.values[rows][:, places]))

    def within(split: str) -> Array:
        first, stop = index.timelines.span(split)
        return values[(rows >= first[series]) & (rows < stop[series])]

    if not targets or len(trained := within("train")) < _FEWEST_ROWS:
        return
    low, high = np.fmin.reduce(trained), np.fmax.reduce(trained)
    for split in ("test", "val"):
        cells = within(split)
        shares = ((cells < low) | (cells > high)).sum(axis=0) / max(len(cells), 1)
        if len(cells) >= _FEWEST_ROWS and shares.max() >= _LARGEST_SHARE:
            name = quote(targets[shares.argmax()])
            message = f"{shares.max():.0%} of {name} in {split} lies outside its training range"
            return notice(message, add(anchor="last").then("to forecast the change, and not the level"))
    return None
