"""``verify --deep``: the tables that plans are made from agree with the rows, and no forecast row is in two splits."""

import numpy as np

from seqcut.core import choosing
from seqcut.core.arrays import blocks, owner
from seqcut.core.gather import Cutter
from seqcut.load.opened import OpenedDataset
from seqcut.store.files import damaged


class Reach:
    """The first and last tick that each split's windows forecast (with H = 0, cover), on every timeline."""

    def __init__(self, opened: OpenedDataset) -> None:
        self._options, self._index = opened.options, opened.planner("--deep").index
        count = len(self._index.timelines.first)
        self._reach = {s: (np.full(count, np.iinfo(np.int64).max), np.full(count, -1)) for s in opened.manifest.splits}

    def add(self, split: str, cutter: Cutter, part: slice) -> None:
        options, (rows, arrays) = self._options, cutter.locate(part.start, part.stop)
        start, series = arrays["start"], arrays["series"] if options.id else np.zeros(len(rows), int)
        timeline = self._index.series.timeline[series[arrays["start_end"][:, 0]] if options.group else series]
        if options.predict:
            owned = options.window.moment(start)
        else:
            owned = start + cutter.locator.padding(rows) if options.window.padding else start
        first, last = self._reach[split]
        np.minimum.at(first, timeline, owned)
        np.maximum.at(last, timeline, options.window.stop(start) - 1)

    def overlap(self) -> str | None:
        reached = -1
        for split, (first, last) in self._reach.items():
            if (first <= reached).any():
                return f"{split} forecasts a row that an earlier split reaches"
            reached = np.maximum(reached, last)
        return None


def _runs(opened: OpenedDataset) -> None:
    """Within a run, each row is one step after the last."""
    rows, step, runs = opened.rows("--deep"), opened.step, opened.planner("--deep").index.runs
    if opened.options.gaps == "ignore":
        return
    for part in blocks(len(rows["time"]) - 1):
        pairs = slice(part.start, part.stop + 1)
        jumps = part.start + np.flatnonzero(step.distances(rows["time"][pairs], rows.offsets(pairs)) != step.size)
        run = owner(runs.first_row, jumps)
        if (inside := (run >= 0) & (jumps + 1 < runs.first_row[run] + runs.rows[run])).any():
            raise damaged(opened.folder, "rows/runs.npy", f"has a run across the gap after row {jumps[inside][0]:,}")


def _starts(opened: OpenedDataset) -> None:
    """The stored starts are those that the options choose from the rows."""
    rows, planner = opened.rows("--deep"), opened.planner("--deep")
    for split in opened.manifest.splits if choosing.chooses(opened.options) else ():
        chosen = choosing.chosen(planner.index, opened.options, opened.step, rows, split)[0]
        if not np.array_equal(chosen, planner.stretches(split)):
            raise damaged(opened.folder, "rows/starts.npy", f"allows other windows in {split} than the options do")


def _shares(opened: OpenedDataset) -> None:
    """The stored shares are those that the options give the training windows."""
    rows, planner, first = opened.rows("--deep"), opened.planner("--deep"), 0
    allowed = planner.stretches("train")
    for part in choosing.shares(allowed, planner.index, opened.options, rows) if opened.options.drawn else ():
        if len(rows["shares"]) != allowed.windows or not np.array_equal(
            part, rows["shares"][first : first + len(part)]
        ):
            raise damaged(opened.folder, "rows/shares.npy", "weighs the training windows otherwise than the options do")
        first += len(part)


OF_THE_TABLES = {"rows/runs.npy": _runs, "rows/starts.npy": _starts, "rows/shares.npy": _shares}
