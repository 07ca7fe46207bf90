"""Cutting planned windows out of the rows. The writer, the loader and ``verify`` all cut here."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from seqcut.core import finishing
from seqcut.core.arrays import Array, Arrays, blocks
from seqcut.core.index import Index
from seqcut.core.locate import Locator, ranges
from seqcut.core.options import Options
from seqcut.core.plan import Plan
from seqcut.core.views import OverhangingView, Picked, WindowView, window_view

# Arrays that a dataset of groups holds once per sample. All others have one entry per member.
_PER_SAMPLE = ("start", "reset", "start_end")
_PER_WINDOW = ("y_center", "y_scale")
_PAGE = 1 << 15


def per_sample(name: str, options: Options) -> bool:
    """Whether a dataset of groups holds the array once per sample, not once per member."""
    return name in _PER_SAMPLE or (name == "y" and options.labelled)


def has_steps(name: str, options: Options) -> bool:
    """Whether the array has a time axis."""
    return name[0] in "xy" and name not in _PER_WINDOW and options.mode != "rows" and not per_sample(name, options)


def stacked(parts: Sequence[Arrays]) -> Arrays:
    """Several batches, with the window axis first, as a fresh one."""
    if len(parts) == 1:
        batch = {name: array.copy() for name, array in parts[0].items()}
    else:
        batch = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if "start_end" in batch:
        batch["start_end"] = ranges(np.diff(batch["start_end"])[:, 0])
    return batch


def per_member(arrays: Mapping[str, Array | Picked], options: Options) -> dict[str, Array | Picked]:
    """Columns of one length for a table: for groups, a row per member, with the number of its ``sample``."""
    columns = dict(arrays)
    if not options.group:
        return columns
    start_end = columns.pop("start_end")[:]
    sample = np.repeat(np.arange(len(start_end)), start_end[:, 1] - start_end[:, 0])
    columns |= {name: array[:][sample] for name, array in columns.items() if per_sample(name, options)}
    return columns | {"sample": sample}


class Cutter:
    """The windows of one plan, by position, with the window axis first."""

    def __init__(self, rows: Mapping[str, Array], index: Index, options: Options, plan: Plan) -> None:
        self.windows = plan.windows
        self._rows, self._options, self._plan, self.locator = rows, options, plan, Locator(index, options)
        self.scaler = finishing.WindowScaler(rows, self.locator, options) if options.scale_by == "window" else None

        self._whole_views = self._window_views(window_view)
        self._views = self._window_views(OverhangingView) if options.padding else self._whole_views
        self._page: tuple[int, int, Array, Array | None, Arrays] = (0, -1, np.empty(0), None, {})

    def take(self, first: int, stop: int) -> Arrays:
        """Fresh, writable arrays for positions ``[first, stop)``."""
        if self._options.group:
            return {name: array[:] for name, array in self.pick(first, stop).items()}
        page_first, page_stop, starts, padding, small = self._page
        if first < page_first or stop > page_stop:
            # Planning costs more per call than per window, so a reader in order gets a page at a time.
            if self.windows <= _PAGE or page_first <= first <= page_stop + _PAGE // 8:
                page_first = first - first % _PAGE
                page_stop = max(stop, min(page_first + _PAGE, self.windows))
            else:
                page_first, page_stop = first, stop
            starts, small = self.locate(page_first, page_stop)
            padding = self.locator.padding(starts) if self._options.padding else None
            self._page = page_first, page_stop, starts, padding, small
        part = slice(first - page_first, stop - page_first)
        starts = starts[part]
        if self.scaler or (padding is not None and np.count_nonzero(padding[part])):
            batch = self._finished(starts)
        else:
            batch = {name: view[starts] for name, view in self._whole_views.items()}
        for name, array in small.items():
            batch[name] = array[part].copy()
        return batch

    def pick(self, first: int, stop: int) -> dict[str, Array | Picked]:
        """As ``take``, but windows that are plain copies of rows are left to be copied a piece at a time."""
        starts, small = self.locate(first, stop)
        if self.scaler or self._options.padding:
            return {**self._finished(starts), **small}
        return {name: Picked(view, starts) for name, view in self._views.items()} | small

    def items(self) -> dict[str, tuple["np.dtype[Any]", tuple[int, ...]]]:
        """The type and shape of one item of each array. It reads no more than the labels and static values."""
        items = {name: (view.dtype, view.shape[1:]) for name, view in self._views.items()}
        if self.scaler:
            dtype = np.dtype(self._options.dtype)
            items |= {name: (dtype, items[name][1]) for name in ("x", "y") if name in items}
            items |= dict.fromkeys(_PER_WINDOW if "y" in items else (), (dtype, (len(self._options.target),)))
        return items | {name: (array.dtype, array.shape[1:]) for name, array in self.locate(0, 1)[1].items()}

    def _finished(self, starts: Array) -> Arrays:
        options, scaled = self._options, {}
        if self.scaler:
            parts = [self.scaler(starts[p]) for p in blocks(len(starts), options.length * len(options.features))]
            scaled = parts[0] if len(parts) == 1 else stacked(parts)
        batch = {name: scaled[name] if name in scaled else view[starts] for name, view in self._views.items()} | scaled
        if options.padding:
            finishing.blank(batch, self.locator.padding(starts), options)
        return batch

    def locate(self, first: int, stop: int) -> tuple[Array, Arrays]:
        """The first row of each window (of each member, for groups), and the arrays with no time axis."""
        options, (ticks, reset) = self._options, self._plan.starts(first, stop)
        found = self.locator(ticks)
        rows, series, small = (
            found.rows,
            found.series,
            {} if found.start_end is None else {"start_end": found.start_end},
        )
        if "labels" in self._rows:
            small["y"] = self._rows["labels"][found.leaders + options.steps - 1]
        small["start"] = found.start
        if options.id:
            small["series"] = series
        if options.mode == "sequential":
            small["reset"] = reset
        if "static" in self._rows:
            small["static"] = self._rows["static"][series]
        return rows, small

    def _window_views(self, view: Callable[[Array, int, int], WindowView]) -> Mapping[str, Array | WindowView]:
        rows, options = self._rows, self._options
        inputs = {"x": "features", "x_mark": "marks", "x_mask": "features_mask"}
        inputs = {name: source for name, source in inputs.items() if source in rows}
        if options.mode == "rows":
            return {name: rows[source] for name, source in inputs.items()}
        views = {}
        for name, source in inputs.items():
            views[name] = view(rows[source], 0, options.steps)
            if options.predict:
                # Targets are stored apart only where they differ from the features.
                outputs = rows.get(source.replace("features", "targets"), rows[source])
                first, length = options.steps - options.label_len, options.label_len + options.predict
                views["y" + name[1:]] = view(outputs, first, length)
        return views
