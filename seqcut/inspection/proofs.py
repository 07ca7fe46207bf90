"""``verify --deep``: the tables that plans are made from agree with the rows, and no forecast row is in two splits."""

from collections.abc import Iterator

import numpy as np

from seqcut.arrays import Array, blocks, owner
from seqcut.files.names import NAME
from seqcut.load.opened import OpenedDataset
from seqcut.messages.wording import quote
from seqcut.store.files import damaged
from seqcut.table.versions import Versions
from seqcut.windows import choosing
from seqcut.windows.design import WindowDesign
from seqcut.windows.gather import Cutter
from seqcut.windows.samples import first_members


class Reach:
    """The first and last tick that each split's windows forecast (with H = 0, cover), on every timeline."""

    def __init__(self, opened: OpenedDataset) -> None:
        self._design, self._index = opened.design, opened.planner("--deep").index
        count = len(self._index.timelines.first)
        self._reach = {s: (np.full(count, np.iinfo(np.int64).max), np.full(count, -1)) for s in opened.manifest.splits}

    def add(self, split: str, cutter: Cutter, part: slice) -> None:
        design, (rows, arrays) = self._design, cutter.locate(part.start, part.stop)
        rows = rows[:: cutter.layout.series_apart]
        start = rows if design.numbers_its_rows else arrays["start"]
        series = arrays.get("series", np.zeros(len(rows), int))
        timeline = self._index.series.timeline[series[first_members(arrays)]]
        if design.predict:
            owned = design.window.first_forecast(start)
        elif design.reaches_back:  # Its windows may read the split before, so each belongs where the next row lies.
            owned = design.window.stop(start)
        elif design.window.padding:
            owned = start + cutter.layout.padding(rows)
        else:
            owned = start
        first, last = self._reach[split]
        np.minimum.at(first, timeline, owned)
        np.maximum.at(last, timeline, design.window.stop(start) - 1)

    def overlap(self) -> str | None:
        reached = -1
        for split, (first, last) in self._reach.items():
            if (first <= reached).any():
                return f"{split} forecasts a row that an earlier split reaches"
            reached = np.maximum(reached, last)
        return None


def _runs(opened: OpenedDataset) -> None:
    """Check that within a run each row is one step after the last."""
    rows, step, runs = opened.rows("--deep"), opened.step, opened.planner("--deep").index.runs
    if opened.manifest.options.gaps == "ignore":
        return
    for part in blocks(len(rows["time"]) - 1):
        pairs = slice(part.start, part.stop + 1)
        jumps = part.start + np.flatnonzero(step.distances(rows["time"][pairs], rows.offsets(pairs)) != step.size)
        run = owner(runs.first_row, jumps)
        if (inside := (run >= 0) & (jumps + 1 < runs.first_row[run] + runs.rows[run])).any():
            raise damaged(opened.folder, "rows/runs.npy", f"has a run across the gap after row {jumps[inside][0]:,}")


def _starts(opened: OpenedDataset) -> None:
    """Check that the stored starts are those that the options choose from the rows."""
    rows, planner = opened.rows("--deep"), opened.planner("--deep")
    for split in opened.manifest.splits if choosing.chooses(opened.design) else ():
        chosen = choosing.chosen(planner.index, opened.design, opened.step, rows, split)[0]
        if not np.array_equal(chosen, planner.stretches(split)):
            raise damaged(opened.folder, "rows/starts.npy", f"allows other windows in {split} than the options do")


def _shares(opened: OpenedDataset) -> None:
    """Check that the stored shares are those that the options give the training windows."""
    rows, planner, first = opened.rows("--deep"), opened.planner("--deep"), 0
    allowed = planner.stretches("train")
    for part in choosing.shares(allowed, planner.index, opened.design, rows) if opened.design.drawn else ():
        if len(rows["shares"]) != allowed.windows or not np.array_equal(
            part, rows["shares"][first : first + len(part)]
        ):
            raise damaged(opened.folder, "rows/shares.npy", "weighs the training windows otherwise than the options do")
        first += len(part)


def _versions(opened: OpenedDataset) -> None:
    """Check that each cell's versions come in the order of time, and that no moment lies after the next row."""
    if not opened.design.cells.versioned:
        return
    rows, runs = opened.rows("--deep"), opened.planner("--deep").index.runs
    edges, times, _ = Versions.from_arrays(rows)
    for block in blocks(len(edges) - 1):
        own = edges[block.start : block.stop + 1]
        falls = own[0] + 1 + np.flatnonzero(np.diff(times[own[0] : own[-1]]) <= 0)
        if (np.diff(own) < 0).any() or not np.isin(falls, own).all():
            raise damaged(opened.folder, "rows/version_times.npy", "has versions of a cell that are out of order")
    for block in blocks(len(rows["time"]) - 1):
        row = np.arange(block.start, block.stop)
        run = owner(runs.first_row, row)
        followed = (run >= 0) & (row + 1 < runs.first_row[run] + runs.rows[run])
        if (followed & (rows["moments"][block] != rows["time"][row + 1])).any():
            raise damaged(opened.folder, "rows/moments.npy", "gives a window another moment than its rows do")


def holds_only_the_known(opened: OpenedDataset, cutter: Cutter, block: slice) -> None:
    """Check that each observed input and known value of some windows is a version from before the window's moment.

    It walks through each cell's versions from the oldest, and so shares no search with the code that cuts windows.
    """
    design, rows = opened.design, opened.rows("--deep")
    for part in blocks(block.stop - block.start, design.window.length) if design.cells.versioned else ():
        starts = cutter.locate(block.start + part.start, block.start + part.stop)[0]
        batch, moments = (
            cutter.as_known(starts),
            rows["moments"][design.window.last_input(starts)][:, None],
        )
        for number, name in enumerate(design.cells.versioned):
            for array, place, within in _where_it_is_shown(name, design):
                row = starts[:, None] + within
                expected = _newest_before(Versions.from_arrays(rows), number * len(rows["time"]) + row.clip(0), moments)
                found = batch[array][:, : len(within), place]
                shown = ~np.isnan(expected) & (row >= cutter.layout.run_start(starts)[:, None])
                if f"{array}_mask" in batch and name not in design.roles.zeroed:
                    shown = batch[f"{array}_mask"][:, : len(within), place]
                elif not (design.keeps_holes or design.has_series_axis):
                    shown = row >= cutter.layout.run_start(starts)[:, None]
                if (found != expected.astype(found.dtype))[shown & (within < _published(name, design))].any():
                    raise damaged(
                        opened.folder, NAME, f"allows a window whose {quote(name)} was not known at its moment"
                    )


def _published(name: str, design: WindowDesign) -> int:
    if name in design.delays:
        return design.steps - design.delays[name]
    return design.window.length


def _where_it_is_shown(name: str, design: WindowDesign) -> Iterator[tuple[str, int, Array]]:
    """Yield each array that shows a column as it was known, the column's place there, and those rows of a window."""
    window, rows = design.window, np.arange(design.window.length)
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
    found, version, stop = np.full(cells.shape, np.nan), versions.edges[cells], versions.edges[cells + 1]
    while (known := (version < stop) & (versions.times.take(version, mode="clip") < moments)).any():
        found[known] = versions.values[version[known]]
        version += known
    return found


def _panel(opened: OpenedDataset) -> None:
    """Check that all series of a panel have the same times."""
    time = opened.rows("--deep")["time"]
    for block in blocks(len(time)) if opened.design.has_series_axis else ():
        rows = np.arange(block.start, block.stop)
        if (time[block] != time[rows % (len(time) // len(opened.manifest.ids))]).any():
            raise damaged(opened.folder, "rows/time.npy", "gives the series of the panel different times")


OF_THE_TABLES = {
    "rows/time.npy": _panel,
    "rows/version_times.npy": _versions,
    "rows/runs.npy": _runs,
    "rows/starts.npy": _starts,
    "rows/shares.npy": _shares,
}
