"""``--as-of``: the versioned columns as each window knows them, laid out so that a window is one copy.

Between two times of issue nothing new becomes known, so all windows with a moment between them share one *snapshot*.
Where versions come so often that snapshots would outgrow them, there are none, and each window searches the versions.
"""

import numpy as np

from seqcut.arrays import Array, blocks, changes, offsets, owner
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.engine.lazy import LazyArray
from seqcut.recipe.index import Index
from seqcut.recipe.scaled.scaled_table import by_row
from seqcut.table.versions import Versions
from seqcut.windows.spec import WindowSpec

_MOST_CELLS_PER_VERSION = 2


def snapshots(arrays: dict[str, LazyArray], index: Index, window: WindowSpec) -> dict[str, LazyArray]:
    """Return the arrays ``snapshots`` and ``snapshot_starts`` of docs/format.md, or nothing."""
    versions, moments = Versions.from_arrays(by_row(arrays)), arrays["moments"][:]
    count = len(moments)
    columns = (len(versions.edges) - 1) // count
    issues = np.unique(
        np.concatenate(list(passes.each(lambda block: np.unique(versions.times[block]), blocks(len(versions.times)))))
    )
    firsts = np.flatnonzero(changes(np.searchsorted(issues, moments), owner(index.series.first_row, np.arange(count))))
    sizes = np.diff(firsts, append=count)
    edges = offsets(sizes + window.length - 1)
    if edges[-1] * columns > _MOST_CELLS_PER_VERSION * len(versions.times):
        return {}

    def values(block: slice) -> Array:
        snapshot = owner(edges, numbers(block))
        rows = firsts[snapshot] - window.last_input(0) + numbers(block) - edges[snapshot]
        cells = rows.clip(0, count - 1)[:, None] + count * np.arange(columns)
        return versions.known_at(cells, moments[firsts[snapshot], None])

    starts = np.arange(count) + np.repeat(edges[:-1] - firsts, sizes)
    return {
        "snapshots": LazyArray((int(edges[-1]), columns), versions.values.dtype, values, columns),
        "snapshot_starts": LazyArray.of(starts),
    }
