"""Cutting planned windows out of the rows. The writer, the loader and ``verify`` all cut here."""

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
from seqcut.windows.layouts import layout_of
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

_PADDED_AT_ONCE = 1 << 18  # cells
_SEARCHED_PER_PADDED = 100  # windows
TRANSFORMS: tuple[type[WindowTransform], ...] = (AsKnown, WindowScaler, Anchor, Hider)  # in the order of their work
AnyTransform = TypeVar("AnyTransform", bound=WindowTransform)


def window_views(
    rows: Mapping[str, Array], design: WindowDesign, view: Callable[[Array, int, int], WindowView]
) -> Mapping[str, Array | WindowView]:
    """Return, for each array that is a plain copy of rows, something that gives it when indexed with starts."""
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
            views[name] = JoinedView(spans) if spans[1:] else spans[0]
    return views


class Cutter:
    """Cuts the windows of one plan by their position in the epoch. The window axis comes first."""

    def __init__(self, rows: Mapping[str, Array], index: Index, design: WindowDesign, plan: Plan) -> None:
        self.windows, self.layout = plan.windows, layout_of(index, design)
        self._rows, self._design, self._plan = rows, design, plan
        cutting = Cutting(rows, self.layout, design, plan.train, plan.epoch)
        self.transforms = [kind(cutting) for kind in TRANSFORMS if kind.is_wanted(design)]
        all_padded = design.min_steps and len(rows["features"]) < design.window.length
        self._always_finished = bool(self.transforms or all_padded or design.has_series_axis)
        self._views = window_views(rows, design, OverhangingView if design.window.padding else window_view)
        self._padded: tuple[int, int, list[int], Arrays] = (0, 0, [], {})
        self._served = 0

    # These two refer back to the cutter, which keeps its files mapped until garbage is collected. Writers need neither.
    @cached_property
    def _planned(self) -> PlannedAhead:
        return PlannedAhead(self.locate, self.windows)

    @cached_property
    def _copies(self) -> Copies:
        views = window_views(self._rows, self._design, window_view) if self._design.window.padding else self._views
        return Copies(self._unpadded, self.windows, views)

    @property
    def only_copies(self) -> bool:
        """Whether every window is a plain copy of some rows."""
        return self.layout.single and not (self._always_finished or self._design.window.padding)

    def take(self, first: int, stop: int) -> Arrays:
        """Return fresh, writable arrays that hold the windows at positions ``[first, stop)``."""
        if not self.layout.single:
            return {name: array[:] for name, array in self.pick(first, stop).items()}
        if self._always_finished:
            starts, small = self._planned.locate(first, stop)
            return self._finished(starts) | {name: array.copy() for name, array in small.items()}
        batch = self._copies.take(first, stop)
        if self._design.min_steps:
            self._put_padded(batch, first, stop)
        return batch

    def _unpadded(self, first: int, stop: int) -> tuple[Array, Arrays]:
        """Return what ``locate`` does, but with a start that can be copied from in place of a padded window's."""
        starts, small = self._planned.locate(first, stop)
        return np.maximum(starts, 0), small

    def _put_padded(self, batch: Arrays, first: int, stop: int) -> None:
        """Put the padded windows into a batch. They are usually few, so those of many batches are made together."""
        known_first, known_stop, positions, windows = self._padded
        if first < known_first or stop > known_stop:
            page_first, known_stop, starts, _ = self._planned.page(first, stop)
            in_order = first in (0, self._served)
            most = _PADDED_AT_ONCE // self._window_cells if in_order else 0
            starts = starts[first - page_first : stop - page_first + _SEARCHED_PER_PADDED * most]
            (padded,) = self.layout.padding(starts).nonzero()
            count = np.searchsorted(padded, stop - first) + most
            known_stop = first + (int(padded[count]) if count < len(padded) else len(starts))
            positions = (first + padded[:count]).tolist()
            windows = self._finished(starts[padded[:count]]) if positions else {}
            self._padded = first, known_stop, positions, windows
        self._served = stop
        low, high = bisect_left(positions, first), bisect_left(positions, stop)
        if low < high:
            places = np.array(positions[low:high]) - first
            for name, array in windows.items():
                batch[name][places] = array[low:high]

    @cached_property
    def _window_cells(self) -> int:
        return self._design.window.length * math.prod(self._views["x"].shape[2:])

    def pick(self, first: int, stop: int) -> dict[str, Array | Picked]:
        """Return the same windows as ``take``, but leave plain copies of rows to be made a few windows at a time."""
        starts, small = self.locate(first, stop)
        if self._always_finished or self._design.window.padding:
            return {**self._finished(starts), **small}
        return {name: Picked(view, starts) for name, view in self._views.items()} | small

    def items(self) -> Items:
        """Return the type and shape of one item of each array. It reads only the labels and the static values."""
        items: Items = {name: (view.dtype, view.shape[1:]) for name, view in self._views.items()}
        for transform in self.transforms:
            items = transform.items(items)
        none = self.layout.assembled({name: np.empty((0, *shape), dtype) for name, (dtype, shape) in items.items()})
        return {name: (array.dtype, array.shape[1:]) for name, array in (none | self.locate(0, 1)[1]).items()}

    def find(self, kind: type[AnyTransform]) -> AnyTransform | None:
        """Return the transform of one kind, if these windows go through it."""
        return next((each for each in self.transforms if isinstance(each, kind)), None)

    def as_known(self, starts: Array) -> Arrays:
        """Return the members that begin at these rows as they were known, before they are scaled or hidden."""
        return self.transformed(starts, [each for each in self.transforms if isinstance(each, AsKnown)])

    def transformed(self, starts: Array, transforms: Sequence[WindowTransform] | None = None) -> Arrays:
        """Return the members that begin at these rows after some ``transforms``, by default after all."""
        batch = {name: view[self.layout.starts_of(name, starts)] for name, view in self._views.items()}
        self._blanked(batch, starts)
        for transform in self.transforms if transforms is None else transforms:
            transform.apply(batch, starts)
            self._blanked(batch, starts)
        return batch

    def units(self, units: Units, starts: Array) -> Units:
        """Return the units of those members' ``y``, given the units of the rows that they are cut from."""
        if not any(transform.changes_units for transform in self.transforms):
            return units
        batch = self.transformed(starts, [])
        for transform in self.transforms:
            units = transform.units(units, batch, starts)
            transform.apply(batch, starts)
            self._blanked(batch, starts)
        return units

    def _blanked(self, batch: Arrays, starts: Array) -> Arrays:
        if self._design.window.padding:
            scale.blank(batch, self.layout.padding(starts), self._design)
        return batch

    def _finished(self, starts: Array) -> Arrays:
        """Return windows that are more than copies of rows. They are made a few at a time, within the CPU's cache."""
        apart = self.layout.series_apart
        parts = [
            self.layout.assembled(self.transformed(starts[block.start * apart : block.stop * apart]))
            for block in blocks(len(starts) // apart, self._window_cells * apart)
        ]
        if len(parts) == 1:
            return parts[0]
        return stacked(parts)

    def locate(self, first: int, stop: int) -> tuple[Array, Arrays]:
        """Return the first row of each member of some windows, and the arrays that have no time axis."""
        design, (ticks, reset) = self._design, self._plan.starts(first, stop)
        found = self.layout(ticks)
        small = self.layout.own_arrays(found)
        if "labels" in self._rows and design.task == LABEL_WINDOWS:
            labels = self._rows["labels"][design.window.last_input(self.layout.labelled(found))]
            small |= self.layout.assembled({"y": labels})
        small["start"] = self._rows["time"][found.rows] // COUNT if design.numbers_its_rows else found.start
        if design.roles.member_ids and "series" in design.arrays:
            small["series"] = found.series
        if design.mode == "sequential":
            small["reset"] = reset
        if "static" in self._rows:
            small |= self.layout.assembled({"static": self._rows["static"][found.series]})
        return found.rows, small
