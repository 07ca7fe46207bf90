"""The checks of ``verify --deep``.

They show that the arrays from which windows are planned agree with the rows, that no window holds a value from its
future, and that no forecast row lies in two splits.
"""

from collections.abc import Iterator

import numpy as np

from seqcut.arrays import Array, blocks, stretch_of
from seqcut.files.names import NAME
from seqcut.load.opened import OpenedDataset
from seqcut.messages.wording import quote
from seqcut.store.files import damaged
from seqcut.table.versions import Versions
from seqcut.windows import choosing
from seqcut.windows.design import WindowDesign
from seqcut.windows.gather import Cutter
from seqcut.windows.samples import first_members


class SplitExtents:
    """The first and the last time step that each split's windows forecast, on every timeline.

    For windows that forecast nothing, the steps that they cover count instead.
    """

    def __init__(self, opened: OpenedDataset) -> None:
        self._design = opened.design
        self._index = opened.planner("--deep").index
        count = len(self._index.timelines.first)
        self._extents = {
            split: (np.full(count, np.iinfo(np.int64).max), np.full(count, -1)) for split in opened.manifest.splits
        }

    def add(self, split: str, cutter: Cutter, part: slice) -> None:
        """Widen the extent of ``split`` to include the cutter's windows at the positions ``part``."""
        design = self._design
        rows, arrays = cutter.locate(part.start, part.stop)
        rows = rows[:: cutter.layout.series_axis_length]
        start = rows if design.numbers_its_rows else arrays["start"]
        series = arrays.get("series", np.zeros(len(rows), int))
        timeline = self._index.series.timeline[series[first_members(arrays)]]
        if design.predict:
            first_claimed = design.window.first_forecast(start)
        elif design.reaches_back:
            # Such a window may read the previous split, so it belongs to the split of the row that follows it.
            first_claimed = design.window.stop(start)
        elif design.window.padding:
            first_claimed = start + cutter.layout.padding(rows)
        else:
            first_claimed = start
        first, last = self._extents[split]
        np.minimum.at(first, timeline, first_claimed)
        np.maximum.at(last, timeline, design.window.stop(start) - 1)

    def overlap(self) -> str | None:
        """Return a message about the first split that overlaps an earlier split, or None if no split does."""
        reached = -1
        for split, (first, last) in self._extents.items():
            if (first <= reached).any():
                return f"{split} forecasts a row that an earlier split reaches"
            reached = np.maximum(reached, last)
        return None


def _check_runs(opened: OpenedDataset) -> None:
    """Check that within a run each row is one step after the previous row."""
    rows = opened.rows("--deep")
    step = opened.step
    runs = opened.planner("--deep").index.runs
    if opened.manifest.options.gaps == "ignore":
        return
    for part in blocks(len(rows["time"]) - 1):
        pairs = slice(part.start, part.stop + 1)
        jumps = part.start + np.flatnonzero(step.distances(rows["time"][pairs], rows.offsets(pairs)) != step.size)
        run = stretch_of(runs.first_row, jumps)
        inside = (run >= 0) & (jumps + 1 < runs.first_row[run] + runs.rows[run])
        if inside.any():
            raise damaged(opened.folder, "rows/runs.npy", f"has a run across the gap after row {jumps[inside][0]:,}")


def _check_starts(opened: OpenedDataset) -> None:
    """Check that the stored window starts are the ones that the options select from the rows."""
    rows = opened.rows("--deep")
    planner = opened.planner("--deep")
    if not choosing.chooses(opened.design):
        return
    for split in opened.manifest.splits:
        chosen = choosing.chosen(planner.index, opened.design, opened.step, rows, split)[0]
        if not np.array_equal(chosen, planner.stretches(split)):
            raise damaged(opened.folder, "rows/starts.npy", f"allows other windows in {split} than the options do")


def _check_shares(opened: OpenedDataset) -> None:
    """Check that the stored sampling weights of the training windows are the ones that the options give."""
    rows = opened.rows("--deep")
    planner = opened.planner("--deep")
    allowed = planner.stretches("train")
    if not opened.design.drawn:
        return
    first = 0
    for expected in choosing.shares(allowed, planner.index, opened.design, rows):
        stored = rows["shares"]
        if len(stored) != allowed.windows or not np.array_equal(expected, stored[first : first + len(expected)]):
            raise damaged(opened.folder, "rows/shares.npy", "weighs the training windows otherwise than the options do")
        first += len(expected)


def _check_versions(opened: OpenedDataset) -> None:
    """Check that each cell's versions are in order of time, and that each row's forecast moment is right.

    Within a run, the moment of a window that ends at a row must be the time of the next row.
    """
    if not opened.design.cells.versioned:
        return
    rows = opened.rows("--deep")
    runs = opened.planner("--deep").index.runs
    edges, times, _ = Versions.from_arrays(rows)
    for block in blocks(len(edges) - 1):
        block_edges = edges[block.start : block.stop + 1]
        # The time may fall back only where the versions of the next cell begin.
        falls = block_edges[0] + 1 + np.flatnonzero(np.diff(times[block_edges[0] : block_edges[-1]]) <= 0)
        if (np.diff(block_edges) < 0).any() or not np.isin(falls, block_edges).all():
            raise damaged(opened.folder, "rows/version_times.npy", "has versions of a cell that are out of order")
    for block in blocks(len(rows["time"]) - 1):
        row = np.arange(block.start, block.stop)
        run = stretch_of(runs.first_row, row)
        followed = (run >= 0) & (row + 1 < runs.first_row[run] + runs.rows[run])
        if (followed & (rows["moments"][block] != rows["time"][row + 1])).any():
            raise damaged(opened.folder, "rows/moments.npy", "gives a window another moment than its rows do")


def check_no_future_values(opened: OpenedDataset, cutter: Cutter, block: slice) -> None:
    """Check that the windows at the positions ``block`` show each revised cell as it was known at their moment.

    The check walks through each cell's versions from the oldest, so it shares no search with the code that cuts
    windows.
    """
    design = opened.design
    rows = opened.rows("--deep")
    if not design.cells.versioned:
        return
    for part in blocks(block.stop - block.start, design.window.length):
        starts = cutter.locate(block.start + part.start, block.start + part.stop)[0]
        batch = cutter.as_known(starts)
        moments = rows["moments"][design.window.last_input(starts)][:, None]
        for number, name in enumerate(design.cells.versioned):
            for array, place, within in _appearances(name, design):
                row = starts[:, None] + within
                expected = _newest_before(Versions.from_arrays(rows), number * len(rows["time"]) + row.clip(0), moments)
                actual = batch[array][:, : len(within), place]
                in_run = row >= cutter.layout.run_start(starts)[:, None]
                if f"{array}_mask" in batch and name not in design.roles.zeroed:
                    observed = batch[f"{array}_mask"][:, : len(within), place]
                elif design.keeps_holes or design.has_series_axis:
                    observed = in_run & ~np.isnan(expected)
                else:
                    observed = in_run
                compared = observed & (within < _published_rows(name, design))
                if (actual != expected.astype(actual.dtype))[compared].any():
                    raise damaged(
                        opened.folder, NAME, f"allows a window whose {quote(name)} was not known at its moment"
                    )


def _published_rows(name: str, design: WindowDesign) -> int:
    """Return how many rows from the start of a window may show the column, given any ``--delay``."""
    if name in design.delays:
        return design.steps - design.delays[name]
    return design.window.length


def _appearances(name: str, design: WindowDesign) -> Iterator[tuple[str, int, Array]]:
    """Yield each place where a window shows the column ``name`` as it was known at the window's moment.

    A place is the name of an array, the column's index in that array, and the rows of the window that are shown.
    """
    window = design.window
    rows = np.arange(window.length)
    if name in design.roles.features:
        yield "x", design.roles.features.index(name), rows[window.inputs]
    if name in design.targets:
        yield "y", design.targets.index(name), rows[window.steps - window.overlap : window.steps]
    if name in design.roles.known:
        place = design.roles.known.index(name) - len(design.roles.known)
        yield "x_mark", place, rows[window.inputs]
        if window.horizon:
            yield "y_mark", place, np.concatenate([rows[span] for span in window.outputs])


def _newest_before(versions: Versions, cells: Array, moments: Array) -> Array:
    """Return the value of each cell's newest version from before its moment, or NaN if there is no such version."""
    values = np.full(cells.shape, np.nan)
    version = versions.edges[cells]
    stop = versions.edges[cells + 1]
    while True:
        known = (version < stop) & (versions.times.take(version, mode="clip") < moments)
        if not known.any():
            return values
        values[known] = versions.values[version[known]]
        version += known


def _check_shared_times(opened: OpenedDataset) -> None:
    """Check that all series of a panel have the same times."""
    time = opened.rows("--deep")["time"]
    if not opened.design.has_series_axis:
        return
    for block in blocks(len(time)):
        rows = np.arange(block.start, block.stop)
        if (time[block] != time[rows % (len(time) // len(opened.manifest.ids))]).any():
            raise damaged(opened.folder, "rows/time.npy", "gives the series of the panel different times")


# Each check, under the file that is blamed if the check fails.
CHECKS_BY_FILE = {
    "rows/time.npy": _check_shared_times,
    "rows/version_times.npy": _check_versions,
    "rows/runs.npy": _check_runs,
    "rows/starts.npy": _check_starts,
    "rows/shares.npy": _check_shares,
}
