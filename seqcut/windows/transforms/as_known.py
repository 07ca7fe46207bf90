"""``--as-of`` and ``--delay``: each window shows its cells as they were known when its forecast was made.

That time is the window's *moment*. The stored rows hold each cell's latest value, and this transform replaces the cells
that were revised or published after the moment.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.table.versions import NEVER, Versions
from seqcut.windows.design import WindowDesign
from seqcut.windows.transforms.base import Cutting, WindowTransform
from seqcut.windows.views import WindowView


class Cells(NamedTuple):
    """One column of some windows. Both fields are (windows, rows), counted from each window's start."""

    values: Array
    observed: Array


class AsKnown(WindowTransform):
    """Replaces cells with the values that were known at each window's moment. ``starts`` are windows' first rows."""

    def __init__(self, cutting: Cutting) -> None:
        super().__init__(cutting)
        design = self._design
        self._window = design.window
        # By how many rows a value may be filled forward. That many rows before a window's start are read too.
        if design.missing == "ffill":
            self._reach = min(design.max_fill, self._window.length)
        else:
            self._reach = 0

    @staticmethod
    def is_wanted(design: WindowDesign) -> bool:
        return bool(design.late_columns)

    @cached_property
    def _versions(self) -> Versions:
        return Versions.from_arrays(self._rows)

    @cached_property
    def _snapshots(self) -> WindowView:
        """A view of the precomputed values of the versioned columns, as each window knew them."""
        return WindowView(self._rows["snapshots"], 0, self._window.length)

    def moments(self, starts: Array) -> Array:
        """Return the time of each window's moment, as (windows, 1)."""
        return self._rows["moments"][self._window.last_input(starts)][:, None]

    def apply(self, batch: Arrays, starts: Array) -> None:
        """Change the arrays of a batch, in place, to what was known."""
        design, window = self._design, self._window
        for name in design.late_columns:
            if name in design.roles.known:
                cells = self._as_of(name, starts, window.length)
                place = self._mark_index(name)
                _write_column(batch, "x_mark", place, cells, (window.inputs,))
                _write_column(batch, "y_mark", place, cells, window.outputs)
                continue
            inputs = self.inputs(name, starts)
            if name in design.roles.features:
                _write_column(batch, "x", design.roles.features.index(name), inputs, (window.inputs,))
            if name in design.targets:
                place = design.targets.index(name)
                overlap = slice(window.steps - window.overlap, window.steps)
                _write_column(batch, "y", place, inputs, (overlap,))
                if self._train:
                    _write_column(
                        batch, "y", place, self.trained_on(name, starts), (window.forecast,), first=window.overlap
                    )

    def inputs(self, name: str, starts: Array) -> Cells:
        """Return the input rows of a feature or a target as they were known at each window's moment."""
        steps = self._window.steps
        if name in self._design.cells.versioned:
            values, observed = self._as_of(name, starts, steps)
        else:
            values, observed = self._stored(name, starts, steps)
        if late := self._design.delays.get(name):
            # The unpublished rows repeat the last published value, or hold 0 if only padding comes before them.
            padded = self._layout.padding(starts) >= steps - late
            values[:, -late:] = np.where(padded, 0, values[:, -late - 1])[:, None]
            observed[:, -late:] = False
        return Cells(values, observed)

    def trained_on(self, name: str, starts: Array, until: Array | None = None) -> Cells:
        """Return all rows of a target as known at the end of train, or at the times ``until`` (windows, 1)."""
        length = self._window.length
        if name in self._design.cells.versioned:
            values, observed = self._as_of(name, starts, length, self._train_ends(starts) if until is None else until)
        else:
            values, observed = self._stored(name, starts, length)
        if name in self._design.delays:
            late = starts[:, None] + np.arange(length) >= self._unpublished_from(name, starts)[:, None]
            last_known = np.take_along_axis(values, np.maximum((~late).sum(axis=1, keepdims=True) - 1, 0), axis=1)
            values = np.where(late, last_known, values)
            observed = observed & ~late
        return Cells(values, observed)

    def lacks_a_version(self, starts: Array) -> Array:
        """Return which windows need a cell that had no version yet, and that ``--missing`` cannot fill."""
        design, window = self._design, self._window
        lacking = np.zeros(len(starts), bool)
        if "first_issue" in self._rows and not self._train:
            # Rows older than the first issue may be trained on, but their stored values were unknown at the time.
            lacking |= self.moments(starts)[:, 0] <= self._rows["first_issue"][0]
        if design.missing == "keep" or self._layout.series_axis_length > 1:  # The masks show what was not known.
            return lacking
        for name in (name for name in design.cells.versioned if name not in design.roles.zeroed):
            if name in design.roles.known:
                needed = [window.inputs, window.forecast]
            else:
                needed = [window.inputs]
            if name not in design.roles.features + design.roles.known:
                needed = [slice(window.steps - window.overlap, window.steps)]
            lacking |= self._cannot_fill(name, starts, needed, self.moments(starts))
            if self._train and name in design.targets:
                lacking |= self._cannot_fill(name, starts, [window.forecast], self._train_ends(starts))
        return lacking

    def forecasts_the_unpublished(self, starts: Array) -> Array:
        """Return which training windows forecast a delayed cell that is still unpublished at the end of train."""
        late = [self._unpublished_from(name, starts) for name in self._design.delays if name in self._design.targets]
        if late:
            return self._window.stop(starts) > np.min(late, axis=0)
        return np.zeros(len(starts), bool)

    def _mark_index(self, name: str) -> int:
        """Return the index of a known column among the marks. It is negative, since the known columns come last."""
        return self._design.roles.known.index(name) - len(self._design.roles.known)

    def _train_ends(self, starts: Array) -> Array:
        """Return the time at which train ends in each window's series, as (windows, 1)."""
        return self._rows["train_ends"][self._layout.series_of(starts)][:, None]

    def _unpublished_from(self, name: str, starts: Array) -> Array:
        """Return the first row of each window's series whose delayed cell is unpublished at the end of train."""
        timelines = self._layout.index.timelines
        series = self._layout.series_of(starts)
        stop = timelines.train_stop[series]
        return np.where(stop < timelines.stop[series], stop - self._design.delays[name], NEVER)

    def _stored(self, name: str, starts: Array, count: int) -> Cells:
        """Return the first ``count`` rows of a feature or a target in each window, as they are stored."""
        design = self._design
        rows = np.maximum(starts[:, None] + np.arange(count), 0)
        if name in design.roles.features:
            source, names = ("features", design.roles.features)
        else:
            source, names = ("targets", design.targets)
        return Cells(*(self._rows[array][rows, names.index(name)] for array in (source, f"{source}_mask")))

    def _cell_numbers(self, name: str, starts: Array, stop: int) -> tuple[Array, Array]:
        """Return the numbers by which ``Versions`` knows a column's cells, and which cells lie within the run.

        For each window, the cells go from ``_reach`` rows before its start up to its row ``stop``.
        """
        rows = starts[:, None] + np.arange(-self._reach, stop)
        first = self._layout.run_start(starts)[:, None]
        first_cell = self._design.cells.versioned.index(name) * len(self._rows["moments"])
        return first_cell + np.maximum(rows, first), rows >= first

    def _as_of(self, name: str, starts: Array, stop: int, times: Array | None = None) -> Cells:
        """Return the first ``stop`` rows of a versioned column in each window, as they were known at ``times``.

        The times are by default the windows' moments. Unknown cells are filled as the design's ``missing`` says.
        """
        design = self._design
        if times is None and "snapshots" in self._rows:
            snapshots = self._snapshots[self._rows["snapshot_starts"][self._window.last_input(starts)]]
            values = snapshots[:, :stop, design.cells.versioned.index(name)]
        else:
            if times is None:
                times = self.moments(starts)
            values = self._versions.known_at(self._cell_numbers(name, starts, stop)[0], times)
        observed = ~np.isnan(values)
        if not observed.all():
            fills = self._rows["version_fills"][self._layout.series_of(starts), design.cells.versioned.index(name)]
            if design.missing == "ffill" and name not in design.roles.zeroed:
                values = np.take_along_axis(values, np.maximum(_last_true(observed), 0), axis=1)
            else:
                values = np.where(observed, values, fills[:, None])
        observed |= name in design.roles.zeroed
        return Cells(values[:, self._reach :], observed[:, self._reach :])

    def _cannot_fill(self, name: str, starts: Array, needed: list[slice], times: Array) -> Array:
        """Return which windows have a cell in the ``needed`` rows that was unknown at ``times`` and has no fill."""
        design = self._design
        cells, in_run = self._cell_numbers(name, starts, needed[-1].stop)
        known = self._versions.first_known(cells) < times
        if design.missing in ("ffill", "mean"):
            source = _last_true(known & in_run)
            known = np.arange(known.shape[1]) - source <= (self._reach or design.max_fill)
            known &= (source >= 0) | (design.missing == "mean")
        lacking = (~known & in_run)[:, self._reach :]
        return np.logical_or.reduce([lacking[:, rows].any(axis=1) for rows in needed])


def _last_true(flags: Array) -> Array:
    """Return, along the second axis, the place of the latest true value so far, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(flags.shape[1]), -1), axis=1)


def _write_column(batch: Arrays, name: str, place: int, cells: Cells, spans: tuple[slice, ...], first: int = 0) -> None:
    """Write the rows ``spans`` of ``cells`` into column ``place`` of the array ``name``, and into its mask.

    The rows are written one after the other, beginning at the array's row ``first``.
    """
    for rows in spans:
        stop = first + rows.stop - rows.start
        for array, part in ((name, cells.values), (f"{name}_mask", cells.observed)):
            if array in batch:
                batch[array][:, first:stop, place] = part[:, rows]
        first = stop
