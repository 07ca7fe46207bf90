"""A split's windows beside their true values, for the commands that take predictions."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from seqcut.core.arrays import Array, blocks, spans
from seqcut.core.errors import SeqcutError
from seqcut.core.planner import Planner
from seqcut.core.record import record
from seqcut.core.scaler import Units
from seqcut.core.views import OverhangingView
from seqcut.core.window import WindowSpec
from seqcut.load.opened import OpenedDataset


@record
class Part:
    """Some windows; for groups that are forecast, their members."""

    place: slice  # among the predictions
    rows: Array  # where each starts
    series: Array
    labels: Array | None


@record
class Targets:
    """The targets of a part, scaled as in its batches."""

    values: Array  # (windows, S + H, T)
    observed: Array  # the same
    units: Units  # which broadcast against them
    window: WindowSpec

    @property
    def inputs(self) -> Array:
        """``(windows, T, S)`` as float64. A hole takes the value before it, or else the first that there is."""
        inputs = self.values[:, self.window.inputs].swapaxes(1, 2).astype(np.float64, order="C")
        if (holes := np.isnan(inputs)).any():
            latest = np.maximum.accumulate(np.where(holes, 0, np.arange(self.window.steps)), axis=2)
            first = np.argmin(holes, axis=2, keepdims=True)
            inputs = np.nan_to_num(np.take_along_axis(inputs, np.maximum(latest, first), axis=2))
        return inputs

    @property
    def outputs(self) -> Array:
        """``(windows, H, T)``."""
        return self.values[:, self.window.forecast]

    @property
    def scored(self) -> Array:
        """Which outputs were observed."""
        return self.observed[:, self.window.forecast]


class Forecasts:
    """The windows of one split, in the order that predictions have."""

    def __init__(self, opened: OpenedDataset, split: str, purpose: str, every_window: bool = False) -> None:
        """``every_window`` asks for all that the split allows, shuffled, in place of those of its first epoch."""
        self.opened, self.split, self.options = opened, split, opened.options
        self.rows, self._cutter = opened.rows(purpose), opened.cutter(split, 0, purpose)
        if every_window:
            self._cutter = Planner.of(self.rows, self.options.of_every_window()).cutter(self.rows, split)
        self.columns = opened.manifest.columns.targets if self.options.predict else opened.manifest.columns.labels
        if not self.columns:
            raise SeqcutError(f"{opened.folder.name} has no y to predict", "split with --predict, or with labels")
        self.index, self.units = opened.planner(purpose).index, opened.scaler.units(self.columns, opened.manifest.ids)
        self.stored = "targets" if "targets" in self.rows else "features"
        self._width = self.options.window.length * len(self.columns) * self.index.most_members

    @cached_property
    def names(self) -> list[str]:
        """Of each series. A label belongs to the group."""
        ids = self.opened.manifest.ids
        return (
            [re.split(r"(?<!\\)/", name)[0] for name in ids] if self.options.group and not self.options.predict else ids
        )

    def count(self) -> int:
        """How many predictions it takes."""
        return sum(len(part.rows) for part in self.parts()) if self.options.group else self._cutter.windows

    def parts(self, examples: int | None = None, cells: int = 0) -> Iterator[Part]:
        """All windows, or the first that make up ``examples`` columns of them, in parts of at least ``cells``."""
        options, done = self.options, 0
        size = max(blocks(self._cutter.windows, self._width)[0].stop, cells // self._width)
        for part in spans(self._cutter.windows, size):
            if examples and done * len(self.columns) >= examples:
                return
            rows, small = self._cutter.locate(part.start, part.stop)
            series = small.get("series", np.zeros(len(rows), int))
            if options.group and not options.predict:
                leaders = small["start_end"][:, 0]
                rows, series = rows[leaders], series[leaders]
            yield Part(slice(done, done + len(rows)), rows, series, small.get("y"))
            done += len(rows)

    def targets(self, part: Part) -> Targets:
        """Rows before a padded window's run are NaN."""
        options, units = self.options, self.units.of(part.series[:, None])
        values = OverhangingView(self.rows[self.stored], 0, options.window.length)[part.rows]
        if options.window.padding:
            values[np.arange(options.window.length) < self._cutter.locator.padding(part.rows)[:, None]] = np.nan
        observed = ~np.isnan(values)
        if options.masked:
            observed &= OverhangingView(self.rows[f"{self.stored}_mask"], 0, options.window.length)[part.rows]
        if self.opened.manifest.facts.forecast:
            observed[:, options.window.forecast] = False
        if self._cutter.scaler:
            center, scale = (
                array[:, None] for array in self._cutter.scaler.statistics(self._cutter.unscaled(part.rows))
            )
            values, units = ((values - center) / scale).astype(options.dtype), Units(center, scale, units.logged)
        return Targets(values, observed, units, options.window)
