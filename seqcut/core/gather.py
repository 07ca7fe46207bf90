"""Cutting planned windows out of the rows. The writer, the loader and ``verify`` all cut here."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from seqcut.core import finishing
from seqcut.core.array_specs import IMPUTE, LABEL_WINDOWS, Y_CENTER, Y_SCALE, X, Y
from seqcut.core.arrays import Array, Arrays, blocks
from seqcut.core.hiding import Hider
from seqcut.core.index import Index
from seqcut.core.knowledge import Knowledge
from seqcut.core.locate import Locator, ranges
from seqcut.core.options import Options
from seqcut.core.plan import Plan
from seqcut.core.sources import Copies, PlannedAhead
from seqcut.core.step import COUNT
from seqcut.core.views import JoinedView, OverhangingView, Picked, WindowView, window_view

_PADDED_AT_ONCE = 1 << 18  # cells
_SEARCHED_PER_PADDED = 100  # windows


def stacked(parts: Sequence[Arrays]) -> Arrays:
    """Join several batches along the window axis, into fresh arrays."""
    if len(parts) == 1:
        batch = {name: array.copy() for name, array in parts[0].items()}
    else:
        batch = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if "start_end" in batch:
        batch["start_end"] = ranges(np.diff(batch["start_end"])[:, 0])
    return batch


def per_member(arrays: Mapping[str, Array | Picked], options: Options) -> dict[str, Array | Picked]:
    """Return the arrays as the columns of a table. For groups it has a row per member, with the number of its
    ``sample``.
    """
    columns = dict(arrays)
    if not options.group:
        return columns
    start_end = columns.pop("start_end")[:]
    sample = np.repeat(np.arange(len(start_end)), start_end[:, 1] - start_end[:, 0])
    columns |= {name: array[:][sample] for name, array in columns.items() if options.arrays[name].per_sample}
    return columns | {"sample": sample}


def window_views(
    rows: Mapping[str, Array], options: Options, view: Callable[[Array, int, int], WindowView]
) -> Mapping[str, Array | WindowView]:
    """Return, for each array that is a plain copy of rows, something that gives it when indexed with starts."""
    views: dict[str, Array | WindowView] = {}
    for name, spec in options.arrays.items():
        source = next((source for source in spec.sources if source in rows), None)
        if source is None or spec.span is None:
            continue
        stored = rows[source]
        spans = [view(stored, span.start, span.stop - span.start) for span in spec.rows(options.window)]
        if not spec.has_steps:
            views[name] = stored
        else:
            views[name] = JoinedView(spans) if spans[1:] else spans[0]
    return views


class Cutter:
    """Cuts the windows of one plan by their position in the epoch. The window axis comes first."""

    def __init__(self, rows: Mapping[str, Array], index: Index, options: Options, plan: Plan) -> None:
        self.windows = plan.windows
        self._rows, self._options, self._plan, self.locator = rows, options, plan, Locator(index, options)
        self.scaler = finishing.WindowScaler(options, "future" in rows) if options.scale_by == "window" else None
        self.knowledge = (
            Knowledge(rows, self.locator, options, plan.train) if options.versioned or options.delay else None
        )
        self._hider = Hider(options, plan) if options.task == IMPUTE else None
        all_padded = options.min_steps and len(rows["features"]) < options.window.length
        self._always_finished = bool(self.scaler or self.knowledge or self._hider or all_padded)
        whole_views = window_views(rows, options, window_view)
        self._views = window_views(rows, options, OverhangingView) if options.window.padding else whole_views
        self._planned = PlannedAhead(self.locate, self.windows)
        self._copies = Copies(self._unpadded, self.windows, whole_views)
        self._padded: tuple[int, int, list[int], Arrays] = (0, 0, [], {})
        self._served = 0

    @property
    def only_copies(self) -> bool:
        """Whether every window is a plain copy of some rows."""
        return not (self._always_finished or self._options.window.padding or self._options.group)

    def take(self, first: int, stop: int) -> Arrays:
        """Return fresh, writable arrays that hold the windows at positions ``[first, stop)``."""
        if self._options.group:
            return {name: array[:] for name, array in self.pick(first, stop).items()}
        if self._always_finished:
            starts, small = self._planned.locate(first, stop)
            return self._finished(starts) | {name: array.copy() for name, array in small.items()}
        batch = self._copies.take(first, stop)
        if self._options.min_steps:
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
            (padded,) = self.locator.padding(starts).nonzero()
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
        return self._options.window.length * math.prod(self._views["x"].shape[2:])

    def pick(self, first: int, stop: int) -> dict[str, Array | Picked]:
        """Return the same windows as ``take``, but leave plain copies of rows to be made a few windows at a time."""
        starts, small = self.locate(first, stop)
        if self._always_finished or self._options.window.padding:
            return {**self._finished(starts), **small}
        return {name: Picked(view, starts) for name, view in self._views.items()} | small

    def items(self) -> dict[str, tuple["np.dtype[Any]", tuple[int, ...]]]:
        """Return the type and shape of one item of each array. It reads only the labels and the static values."""
        items = {name: (view.dtype, view.shape[1:]) for name, view in self._views.items()}
        if self.scaler:
            dtype = np.dtype(self._options.dtype)
            items[X.name] = dtype, items[X.name][1]
            if self._options.predict:
                items[Y.name] = dtype, items[Y.name][1]
                items |= {spec.name: (dtype, (len(self._options.target),)) for spec in (Y_CENTER, Y_SCALE)}
        return items | {name: (array.dtype, array.shape[1:]) for name, array in self.locate(0, 1)[1].items()}

    def unscaled(self, starts: Array) -> Arrays:
        """Return the windows that begin at these rows as they were known, before each is scaled by itself."""
        batch = {name: view[starts] for name, view in self._views.items()}
        if self.knowledge:
            self.knowledge.correct(batch, starts)
        if self._options.window.padding:
            finishing.blank(batch, self.locator.padding(starts), self._options)
        if self._hider:
            times = self._rows["time"][self._options.window.last_input(starts)]
            self._hider(batch, times, self.locator.series_of(starts))
        return batch

    def _finished(self, starts: Array) -> Arrays:
        """Return windows that are more than copies of rows. They are made a few at a time, within the CPU's cache."""
        parts = [self._scaled(starts[block]) for block in blocks(len(starts), self._window_cells)]
        if len(parts) == 1:
            return parts[0]
        return stacked(parts)

    def _scaled(self, starts: Array) -> Arrays:
        if self.scaler and self.scaler.works_on_rows:
            scaled = self.scaler.of_rows(self._rows["features"], starts)
            return {
                name: scaled[name] if name in scaled else view[starts] for name, view in self._views.items()
            } | scaled
        batch = self.unscaled(starts)
        if self.scaler:
            scaled = self.scaler(batch)
            if self._options.window.padding:
                finishing.blank(scaled, self.locator.padding(starts), self._options)
            batch |= scaled
        return batch

    def locate(self, first: int, stop: int) -> tuple[Array, Arrays]:
        """Return the first row of each window (of each member, for groups), and the arrays that have no time axis."""
        options, (ticks, reset) = self._options, self._plan.starts(first, stop)
        found = self.locator(ticks)
        rows, series = found.rows, found.series
        small = {} if found.start_end is None else {"start_end": found.start_end}
        if "labels" in self._rows and options.task == LABEL_WINDOWS:
            small["y"] = self._rows["labels"][options.window.last_input(found.leaders)]
        small["start"] = self._rows["time"][rows] // COUNT if options.numbers_its_rows else found.start
        if options.id and not options.panel:
            small["series"] = series
        if options.mode == "sequential":
            small["reset"] = reset
        if "static" in self._rows:
            static = self._rows["static"]
            if options.panel:
                small["static"] = np.broadcast_to(static, (len(rows), *static.shape))
            else:
                small["static"] = static[series]
        return rows, small
