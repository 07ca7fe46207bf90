"""A panel's rows turned so that time comes first. A window of all its series is then one copy, like any other."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.store.rows import StoredRows
from seqcut.windows.array_specs import PANEL, SERIES
from seqcut.windows.design import WindowDesign
from seqcut.windows.gather import Cutter, window_views
from seqcut.windows.layouts import Layout
from seqcut.windows.sources import Copies, EpochSource
from seqcut.windows.views import WindowView, window_view

_MOST_TURNED_BYTES = 1 << 29  # A larger panel stays on the disk, and each of its batches is turned instead.


class TurnedPanel:
    """Holds the turned rows of one panel, for all of its epochs."""

    def __init__(self, rows: StoredRows, design: WindowDesign, cutter: Cutter) -> None:
        self._series = cutter.layout.series_axis_length
        # Only static values and labels have to be looked up for each series of a window.
        self._first_series_alone = None if "static" in rows or "labels" in rows else Layout(cutter.layout.index, design)
        turned = {}
        for name, source in _sources(rows, design).items():
            by_series = rows[source][:].reshape(self._series, -1, *rows[source].shape[1:])
            if source not in turned:
                # As one window that spans all times, the rows are arranged as any window of the panel is.
                members = np.array(by_series) if SERIES in design.arrays[name].axes else by_series[:1]
                turned[source] = cutter.layout.assembled({name: members})[name][0]
        self._views: Mapping[str, Array | WindowView] = window_views(turned, design, window_view)

    @staticmethod
    def suits(rows: StoredRows, design: WindowDesign, cutter: Cutter) -> bool:
        """Return whether a dataset is a panel that fits in memory, and whose windows are plain copies of its rows."""
        if design.layout != PANEL or cutter.transforms or design.window.padding:
            return False
        sources = _sources(rows, design)
        size = sum(len(array) * array.item_bytes for array in map(rows.lazy, set(sources.values())))
        return size <= _MOST_TURNED_BYTES and all(design.arrays[name].has_steps for name in sources)

    def epoch(self, cutter: Cutter) -> EpochSource:
        """Return the source of the windows that a cutter has planned."""
        if self._first_series_alone:
            return Copies(partial(cutter.locate, layout=self._first_series_alone), cutter.windows, self._views)
        return Copies(partial(self._locate, cutter), cutter.windows, self._views, members=self._series)

    def _locate(self, cutter: Cutter, first: int, stop: int) -> tuple[Array, Arrays]:
        """Return the first time step of each window, which is the first row of its first series."""
        rows, stepless = cutter.locate(first, stop)
        return rows[:: self._series].copy(), stepless


def _sources(rows: StoredRows, design: WindowDesign) -> dict[str, str]:
    """Return, for each array of a window that is cut from the rows, the name of those rows."""
    cut = (spec for spec in design.arrays.values() if spec.span is not None)
    sources = {spec.name: next((source for source in spec.sources if source in rows), None) for spec in cut}
    return {name: source for name, source in sources.items() if source}
