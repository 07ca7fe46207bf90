"""Cutting planned windows out of the rows. The writer, the loader and ``verify`` all cut here."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqcut.core.arrays import Array, Arrays, offsets, owner, ramps
from seqcut.core.index import Index
from seqcut.core.options import Options
from seqcut.core.plan import Plan

# Arrays that a dataset of groups holds once per sample. All others have one entry per member.
_PER_SAMPLE = ("start", "reset", "start_end")
_PAGE = 1 << 15


def per_sample(name: str, options: Options) -> bool:
    """Whether a dataset of groups holds the array once per sample, not once per member."""
    return name in _PER_SAMPLE or (name == "y" and options.labelled)


def has_steps(name: str, options: Options) -> bool:
    """Whether the array has a time axis."""
    return name[0] in "xy" and options.mode != "rows" and not per_sample(name, options)


def ranges(counts: Array) -> Array:
    """``start_end`` for samples with these numbers of members."""
    edges = offsets(counts)
    return np.stack([edges[:-1], edges[1:]], axis=1)


class WindowView:
    """Item j is rows ``[j + first, j + first + length)``. Indexing it with starts copies only those windows."""

    def __init__(self, rows: Array, first: int, length: int) -> None:
        self._rows, self.dtype = rows[first:], rows.dtype
        self.shape = len(rows) - first - length + 1, length, rows.shape[1]

    @cached_property
    def _items(self) -> Array:
        # Each window is one opaque item that overlaps the next, so NumPy copies it with a single memcpy.
        row_bytes = self._rows.strides[0]
        return np.ndarray(self.shape[0], f"V{row_bytes * self.shape[1]}", self._rows, strides=(row_bytes,))

    def __getitem__(self, starts: Array) -> Array:
        return np.ndarray((len(starts), *self.shape[1:]), self.dtype, self._items[starts])


@dataclass(frozen=True)
class Picked:
    """Windows that are chosen but not yet copied, so that a writer can take them a piece at a time."""

    source: Array | WindowView
    picks: Array

    def __len__(self) -> int:
        return len(self.picks)

    def __getitem__(self, part: slice) -> Array:
        return self.source[self.picks[part]]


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
        self._rows, self._index, self._options, self._plan = rows, index, options, plan
        self._views = self._window_views()
        self._page: tuple[int, int, Array, Arrays] = (0, -1, np.empty(0), {})

    def take(self, first: int, stop: int) -> Arrays:
        """Fresh, writable arrays for positions ``[first, stop)``."""
        if self._options.group:
            return {name: array[:] for name, array in self.pick(first, stop).items()}
        page_first, page_stop, starts, small = self._page
        if first < page_first or stop > page_stop:
            # Planning costs more per call than per window, so a reader in order gets a page at a time.
            if self.windows <= _PAGE or page_first <= first <= page_stop + _PAGE // 8:
                page_first = first - first % _PAGE
                page_stop = max(stop, min(page_first + _PAGE, self.windows))
            else:
                page_first, page_stop = first, stop
            starts, small = self.locate(page_first, page_stop)
            self._page = page_first, page_stop, starts, small
        part = slice(first - page_first, stop - page_first)
        starts = starts[part]
        batch = {name: view[starts] for name, view in self._views.items()}
        for name, array in small.items():
            batch[name] = array[part].copy()
        return batch

    def pick(self, first: int, stop: int) -> dict[str, Array | Picked]:
        starts, small = self.locate(first, stop)
        return {name: Picked(view, starts) for name, view in self._views.items()} | small

    def locate(self, first: int, stop: int) -> tuple[Array, Arrays]:
        """The first row of each window (of each member, for groups), and the arrays with no time axis."""
        index, options = self._index, self._options
        ticks, reset = self._plan.starts(first, stop)
        timeline = owner(index.timelines.first, ticks)
        start = ticks - index.timelines.first[timeline]
        rows, series, small = ticks, timeline, {}
        if options.group:
            rows, series, small["start_end"] = self._members(timeline, start)
        if "labels" in self._rows:
            leaders = rows[small["start_end"][:, 0]] if options.group else rows
            small["y"] = self._rows["labels"][leaders + options.steps - 1]
        small["start"] = start
        if options.id:
            small["series"] = series
        if options.mode == "sequential":
            small["reset"] = reset
        if "static" in self._rows:
            small["static"] = self._rows["static"][series]
        return rows, small

    def _window_views(self) -> Mapping[str, Array | WindowView]:
        rows, options = self._rows, self._options
        inputs = {"x": "features", "x_mark": "marks", "x_mask": "features_mask"}
        inputs = {name: source for name, source in inputs.items() if source in rows}
        if options.mode == "rows":
            return {name: rows[source] for name, source in inputs.items()}
        views = {}
        for name, source in inputs.items():
            views[name] = WindowView(rows[source], 0, options.steps)
            if options.predict:
                # Targets are stored apart only where they differ from the features.
                outputs = rows.get(source.replace("features", "targets"), rows[source])
                first, length = options.steps - options.label_len, options.label_len + options.predict
                views["y" + name[1:]] = WindowView(outputs, first, length)
        return views

    @cached_property
    def _run_keys(self) -> tuple[int, Array, Array]:
        """Runs as sorted numbers, series * width + start, and the first series of each group."""
        runs, series, timelines = self._index.runs, self._index.series, self._index.timelines
        width = int((timelines.stop - timelines.first).max()) + 1
        keys = runs.series * width + runs.first_tick - timelines.first[series.timeline[runs.series]]
        return width, keys, offsets(np.bincount(series.timeline))

    def _members(self, group: Array, start: Array) -> tuple[Array, Array, Array]:
        """The series of each sample that have a run over its whole window."""
        width, keys, first_series = self._run_keys
        sizes = np.diff(first_series)[group]
        sample = np.repeat(np.arange(len(group)), sizes)
        series = first_series[group][sample] + ramps(sizes)
        wanted = series * width + start[sample]
        run = owner(keys, wanted)
        within, runs = wanted - keys[run], self._index.runs.where(run)
        whole = (run >= 0) & (runs.series == series) & (within + self._options.length <= runs.rows)
        counts = np.bincount(sample[whole], minlength=len(group))
        return (runs.first_row + within)[whole], series[whole], ranges(counts)
