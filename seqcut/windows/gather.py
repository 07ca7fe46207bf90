"""Cutting planned windows out of the rows. The writer, the loader and ``verify`` all use this module."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from seqcut.arrays import Array, Arrays, blocks
from seqcut.recipe.index import Index
from seqcut.recipe.scaler import Units
from seqcut.time.step import COUNT
from seqcut.windows.array_specs import LABEL_WINDOWS
from seqcut.windows.design import WindowDesign
from seqcut.windows.layouts import Layout, layout_of
from seqcut.windows.plan import Plan
from seqcut.windows.samples import stacked
from seqcut.windows.sources import Copies, PlannedAhead
from seqcut.windows.transforms import scale
from seqcut.windows.transforms.anchor import Anchor
from seqcut.windows.transforms.as_known import AsKnown
from seqcut.windows.transforms.base import Cutting, Items, WindowTransform
from seqcut.windows.transforms.hide import Hider
from seqcut.windows.transforms.scale import WindowScaler
from seqcut.windows.views import JoinedView, OverhangingView, Picked, WindowView, window_view

_PADDED_AT_ONCE = 1 << 18  # how many cells of padded windows are prepared ahead
_SEARCHED_PER_PADDED = 100  # how many windows are searched for each padded window that may be prepared ahead
TRANSFORMS: tuple[type[WindowTransform], ...] = (AsKnown, WindowScaler, Anchor, Hider)  # applied in this order
AnyTransform = TypeVar("AnyTransform", bound=WindowTransform)


def window_views(
    rows: Mapping[str, Array], design: WindowDesign, view: Callable[[Array, int, int], WindowView]
) -> Mapping[str, Array | WindowView]:
    """Return a view for each array that is cut from the rows. Indexing a view with starts gives those windows.

    ``view(rows, first, length)`` makes the view of one range of a window's rows.
    """
    views: dict[str, Array | WindowView] = {}
    for name, spec in design.arrays.items():
        source = next((source for source in spec.sources if source in rows), None)
        if source is None or spec.span is None:
            continue
        stored = rows[source]
        spans = [view(stored, span.start, span.stop - span.start) for span in spec.rows(design.window)]
        if not spec.has_steps:
            views[name] = stored
        else:
            views[name] = JoinedView(spans) if len(spans) > 1 else spans[0]
    return views


class Cutter:
    """Cuts the windows of one plan by their position in the epoch. The window axis comes first."""

    def __init__(self, rows: Mapping[str, Array], index: Index, design: WindowDesign, plan: Plan) -> None:
        self.windows = plan.windows
        self.layout = layout_of(index, design)
        self._rows, self._design, self._plan = rows, design, plan
        cutting = Cutting(rows, self.layout, design, plan.train, plan.epoch)
        self.transforms = [kind(cutting) for kind in TRANSFORMS if kind.is_wanted(design)]
        all_padded = design.min_steps and len(rows["features"]) < design.window.length
        self._always_processed = bool(self.transforms or all_padded or design.has_series_axis)
        self._views = window_views(rows, design, OverhangingView if design.window.padding else window_view)
        # A range of positions that was searched, the positions of the padded windows in it, and those windows.
        self._padded: tuple[int, int, list[int], Arrays] = (0, 0, [], {})
        self._previous_stop = 0  # the position at which the previous batch stopped

    # The next two properties refer back to the cutter, and that cycle keeps its files mapped until garbage is
    # collected. Writers need neither, so both are made on first use.
    @cached_property
    def _planned(self) -> PlannedAhead:
        return PlannedAhead(self.locate, self.windows)

    @cached_property
    def _copies(self) -> Copies:
        views = window_views(self._rows, self._design, window_view) if self._design.window.padding else self._views
        return Copies(self._locate_clipped, self.windows, views)

    @property
    def only_copies(self) -> bool:
        """Whether every window is a plain copy of some rows."""
        return self.layout.single and not (self._always_processed or self._design.window.padding)

    def take(self, first: int, stop: int) -> Arrays:
        """Return fresh, writable arrays that hold the windows at positions ``[first, stop)``."""
        if not self.layout.single:
            return {name: array[:] for name, array in self.pick(first, stop).items()}
        if self._always_processed:
            starts, stepless = self._planned.locate(first, stop)
            return self._processed(starts) | {name: array.copy() for name, array in stepless.items()}
        batch = self._copies.take(first, stop)
        if self._design.min_steps:
            self._put_padded(batch, first, stop)
        return batch

    def _locate_clipped(self, first: int, stop: int) -> tuple[Array, Arrays]:
        """Return the same as ``locate``, but with negative starts raised to 0 so that all windows can be copied.

        Only padded windows have such starts, and ``_put_padded`` overwrites those windows afterwards.
        """
        starts, stepless = self._planned.locate(first, stop)
        return np.maximum(starts, 0), stepless

    def _put_padded(self, batch: Arrays, first: int, stop: int) -> None:
        """Overwrite the padded windows of the batch that holds the positions ``[first, stop)``.

        Padded windows are usually few. So while batches are read in order, those of many batches are made together.
        """
        searched_first, searched_stop, positions, windows = self._padded
        if first < searched_first or stop > searched_stop:
            page_first, searched_stop, starts, _ = self._planned.page(first, stop)
            in_order = first in (0, self._previous_stop)
            most_ahead = _PADDED_AT_ONCE // self._window_cells if in_order else 0
            starts = starts[first - page_first : stop - page_first + _SEARCHED_PER_PADDED * most_ahead]
            (padded,) = self.layout.padding(starts).nonzero()
            count = np.searchsorted(padded, stop - first) + most_ahead
            searched_stop = first + (int(padded[count]) if count < len(padded) else len(starts))
            positions = (first + padded[:count]).tolist()
            windows = self._processed(starts[padded[:count]]) if positions else {}
            self._padded = first, searched_stop, positions, windows
        self._previous_stop = stop
        low, high = bisect_left(positions, first), bisect_left(positions, stop)
        if low < high:
            places = np.array(positions[low:high]) - first
            for name, array in windows.items():
                batch[name][places] = array[low:high]

    @cached_property
    def _window_cells(self) -> int:
        """The number of feature cells in the rows that one window covers."""
        return self._design.window.length * math.prod(self._views["x"].shape[2:])

    def pick(self, first: int, stop: int) -> dict[str, Array | Picked]:
        """Return the same windows as ``take``, but defer plain copies so that a writer can make a few at a time."""
        starts, stepless = self.locate(first, stop)
        if self._always_processed or self._design.window.padding:
            return {**self._processed(starts), **stepless}
        return {name: Picked(view, starts) for name, view in self._views.items()} | stepless

    def items(self) -> Items:
        """Return the type and shape of one item of each array, without cutting any window.

        Only the arrays that ``locate`` returns are read, such as the labels and the static values.
        """
        items: Items = {name: (view.dtype, view.shape[1:]) for name, view in self._views.items()}
        for transform in self.transforms:
            items = transform.items(items)
        empty = self.layout.assembled({name: np.empty((0, *shape), dtype) for name, (dtype, shape) in items.items()})
        return {name: (array.dtype, array.shape[1:]) for name, array in (empty | self.locate(0, 1)[1]).items()}

    def find(self, kind: type[AnyTransform]) -> AnyTransform | None:
        """Return the transform of one kind, if these windows go through it."""
        return next((each for each in self.transforms if isinstance(each, kind)), None)

    def as_known(self, starts: Array) -> Arrays:
        """Return the members that begin at the rows ``starts`` as they were known, before any other transform."""
        return self.transformed(starts, [each for each in self.transforms if isinstance(each, AsKnown)])

    def transformed(self, starts: Array, transforms: Sequence[WindowTransform] | None = None) -> Arrays:
        """Return the members that begin at the rows ``starts``, after the given ``transforms`` or else after all."""
        batch = {name: view[self.layout.starts_of(name, starts)] for name, view in self._views.items()}
        self._zero_padding(batch, starts)
        for transform in self.transforms if transforms is None else transforms:
            transform.apply(batch, starts)
            self._zero_padding(batch, starts)
        return batch

    def units(self, units: Units, starts: Array) -> Units:
        """Return the units of ``y`` for the members that begin at ``starts``, given the ``units`` of the rows."""
        if not any(transform.changes_units for transform in self.transforms):
            return units
        batch = self.transformed(starts, [])
        for transform in self.transforms:
            units = transform.units(units, batch, starts)
            transform.apply(batch, starts)
            self._zero_padding(batch, starts)
        return units

    def _zero_padding(self, batch: Arrays, starts: Array) -> Arrays:
        """Set the padding rows of a batch to 0, in place, and return the batch."""
        if self._design.window.padding:
            scale.blank(batch, self.layout.padding(starts), self._design)
        return batch

    def _processed(self, starts: Array) -> Arrays:
        """Return the windows at ``starts``, padded, transformed and arranged as a batch holds them.

        They are made a few at a time, so that the work stays within the CPU's cache.
        """
        series_count = self.layout.series_axis_length
        parts = [
            self.layout.assembled(self.transformed(starts[block.start * series_count : block.stop * series_count]))
            for block in blocks(len(starts) // series_count, self._window_cells * series_count)
        ]
        if len(parts) == 1:
            return parts[0]
        return stacked(parts)

    def locate(self, first: int, stop: int, layout: Layout | None = None) -> tuple[Array, Arrays]:
        """Return each member's first row for the positions ``[first, stop)``, and the arrays with no time axis.

        ``layout`` finds the members, and is by default the dataset's.
        """
        design, layout = self._design, layout or self.layout
        ticks, reset = self._plan.starts(first, stop)
        located = layout(ticks)
        stepless = layout.extra_arrays(located)
        if "labels" in self._rows and design.task == LABEL_WINDOWS:
            labels = self._rows["labels"][design.window.last_input(layout.labelled(located))]
            stepless |= layout.assembled({"y": labels})
        stepless["start"] = self._rows["time"][located.rows] // COUNT if design.numbers_its_rows else located.start
        if design.roles.member_ids and "series" in design.arrays:
            stepless["series"] = located.series
        if design.mode == "sequential":
            stepless["reset"] = reset
        if "static" in self._rows:
            stepless |= layout.assembled({"static": self._rows["static"][located.series]})
        return located.rows, stepless
