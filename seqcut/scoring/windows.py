"""The windows of one split, in the order that predictions have."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import cast

import numpy as np

from seqcut.arrays import Array, blocks, spans
from seqcut.load.opened import OpenedDataset
from seqcut.make.view.coverage import forecast_rows
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.scoring.table import Part
from seqcut.time.step import time_text
from seqcut.windows.array_specs import LABEL_WINDOWS
from seqcut.windows.gather import Cutter
from seqcut.windows.planner import Planner
from seqcut.windows.samples import first_members

# It matches the texts of ``ScoredWindows.ids``.
WINDOW_ID = re.compile(r"(?s)(.* )?after -?\d[-\d:.+ ]*")

_LOCATED_CELLS = 1 << 20  # Locating reads no cell, so it can take far more windows at a time than a block holds.


class ScoredWindows:
    """The windows of one split, which can be read a part at a time."""

    def __init__(self, opened: OpenedDataset, split: str, purpose: str, every_window: bool = False) -> None:
        """Take the windows of the split's first epoch, or with ``every_window`` all that the split allows, shuffled.

        ``purpose`` names the command, for messages.
        """
        self.opened = opened
        self.split = split
        self.design = opened.design
        self.purpose = purpose
        self.rows = opened.rows(purpose)
        self.cutter = opened.cutter(split, 0, purpose)
        if every_window:
            self.cutter = Planner.of(self.rows, self.design.of_every_window()).cutter(self.rows, split)
        self.index = opened.planner(purpose).index
        self.stored_targets = "targets" if "targets" in self.rows else "features"  # the array that holds the targets
        self.panel_width = self.cutter.layout.series_axis_length
        # A label belongs to the whole group, so the group's first member stands for the group.
        self.by_group = self.design.has_members and self.design.task == LABEL_WINDOWS

    @cached_property
    def real(self) -> Cutter:
        """The cutter that gives the same windows in original units."""
        return self.opened.real_cutter(self.split, 0, self.purpose)

    @cached_property
    def names(self) -> list[str]:
        """The name of each series, by its number."""
        ids = self.opened.manifest.ids
        if self.by_group:
            return [re.split(r"(?<!\\)/", name)[0] for name in ids]
        return ids

    @cached_property
    def count(self) -> int:
        """How many windows there are to predict."""
        if self.design.has_members:
            return len(self.whole.rows)
        return self.cutter.windows * self.panel_width

    @property
    def array_length(self) -> int:
        """How many windows an array of predictions holds. In such an array, all series of a panel share one window."""
        return self.count // self.panel_width

    @property
    def at_a_time(self) -> int:
        """How many windows go into a part."""
        return self._windows_at_a_time(0) * self.panel_width

    def parts(self) -> Iterator[Part]:
        """Yield all windows, a part at a time."""
        return map(self.whole.__getitem__, spans(self.count, self.at_a_time))

    def walk(self, least_cells: int = 0) -> Iterator[Part]:
        """Yield all windows in parts of about ``least_cells`` cells or more, without caching them.

        Unlike ``parts``, this locates windows only as they are needed, which suits a caller that stops early.
        """
        done = 0
        for positions in spans(self.cutter.windows, self._windows_at_a_time(least_cells)):
            rows, series = self._locate(positions)
            yield Part(slice(done, done + len(rows)), rows, series)
            done += len(rows)

    def sample(self, count: int, least_cells: int) -> list[Part]:
        """Return the first ``count`` windows, in the order of their rows, which is quicker to read.

        The series of a panel's window stay together, so there may be a few more.
        """
        drawn = list(takewhile(lambda part: cast(slice, part.place).start < count, self.walk(_LOCATED_CELLS)))
        rows, series = np.concatenate([part.rows for part in drawn]), np.concatenate([part.series for part in drawn])
        width = self.panel_width
        order = (np.argsort(rows[:count:width], kind="stable")[:, None] * width + np.arange(width)).ravel()
        in_order = Part(slice(0, len(order)), rows[order], series[order])
        return [in_order[place] for place in spans(len(order), self._windows_at_a_time(least_cells) * width)]

    def _windows_at_a_time(self, least_cells: int) -> int:
        """Return how many of the cutter's windows go into a part: one block's worth, or ``least_cells`` if more."""
        columns = len(self.design.targets or self.design.roles.features)
        width = self.design.window.length * columns * self.cutter.layout.most_members
        return max(blocks(self.cutter.windows, width)[0].stop, least_cells // width)

    def _locate(self, positions: slice) -> tuple[Array, Array]:
        """Return the first row and the series number of each window at some positions of the cutter's epoch."""
        rows, sample_arrays = self.cutter.locate(positions.start, positions.stop)
        series = self.cutter.layout.series_of(rows)
        leaders = first_members(sample_arrays) if self.by_group else slice(None)
        return rows[leaders], series[leaders]

    @cached_property
    def whole(self) -> Part:
        """All windows as one part."""
        rows, series = zip(*((part.rows, part.series) for part in self.walk()), strict=True)
        return Part(slice(0, sum(map(len, rows))), np.concatenate(rows), np.concatenate(series))

    @cached_property
    def ids(self) -> list[str]:
        """A text for each window that names its series and its cutoff."""
        lasts = self.design.window.last_input(self.whole.rows)
        cutoffs = np.strings.add(
            "after ", time_text(self.rows["time"][lasts], self.rows.offsets(lasts), self.opened.step)
        )
        if not self.names:
            return cutoffs.tolist()
        return (np.array(self.names, object)[self.whole.series] + " " + cutoffs.astype(object)).tolist()

    def report_uncovered_rows(self) -> None:
        """Give a notice if some rows of the split lie in no window. This is for tasks that have no horizon."""
        rows = self.opened.split(self.split).rows
        if (uncovered := rows - forecast_rows(self.opened.planner(self.purpose), self.split)) > 0:
            notice(
                f"{uncovered:,} of the {rows:,} rows of {self.split} lie in no window, and are not scored",
                use("", eval_stride=1).then("reaches all that lie in a run of a window's length"),
            )
