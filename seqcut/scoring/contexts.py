"""``ds.contexts``: each window as a series of its own, for any library that forecasts from a long table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays, spans
from seqcut.load.long_table import Listing
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.scoring.table import Part
from seqcut.scoring.windows import ScoredWindows
from seqcut.time.even import EvenClock
from seqcut.time.step import wall_clock
from seqcut.windows.gather import Cutter

MAX_CELLS = 250_000_000


def contexts(opened: OpenedDataset, split: str) -> tuple[Any, Any]:
    """Return two DataFrames: the inputs of every window, and the known columns of the rows that follow them.

    Each has the frequency of its times in ``attrs["freq"]``.
    """
    windows = _forecast_windows(opened, split)
    design = opened.design
    cells = windows.count * design.window.length * (2 + len(design.roles.features) + len(design.roles.known))
    if cells > MAX_CELLS:
        raise SeqcutError(
            f"the contexts of {windows.count:,} windows would have {cells:,} cells, over the limit of {MAX_CELLS:,}",
            "recut with a larger --eval-stride",
            "stream them with seqcut cat --contexts",
        )
    tables = _Tables(windows)
    past, future = tables.listing(is_past=True).frame(), tables.listing(is_past=False).frame()
    past.attrs["freq"] = future.attrs["freq"] = tables.keys.clock.freq
    return past, future


def past_of(opened: OpenedDataset, split: str) -> Listing:
    """Return the table of every window's inputs, as they were known when the window's forecast was made."""
    return _Tables(_forecast_windows(opened, split)).listing(is_past=True)


def _forecast_windows(opened: OpenedDataset, split: str) -> ScoredWindows:
    """Return the windows of a split. A dataset that forecasts nothing is refused."""
    if not opened.design.predict:
        raise UsageError(f"contexts are for forecasts, and {opened.folder.name} has none", "recut with --predict")
    return ScoredWindows(opened, split, "contexts")


def context_header(name: str) -> str:
    """Return the header of a data column, with an underscore added if it could clash with ``window`` or ``time``."""
    return f"{name}_" if name.rstrip("_") in ("window", "time") else name


class ContextKeys:
    """The ids and the times that the contexts of some windows have, and by which forecasts find their way back."""

    def __init__(self, windows: ScoredWindows) -> None:
        self._windows = windows
        lasts = windows.design.window.last_input(windows.whole.rows)
        self._cutoffs = wall_clock(windows.rows["time"][lasts], windows.rows.offsets(lasts))
        self.clock = EvenClock.nearest(windows.opened.manifest.axis, self._cutoffs)
        # Training may draw one window several times. For each window, this is the index of its first copy.
        _, firsts, copy_of = np.unique(lasts, return_index=True, return_inverse=True)
        self.first_copy = firsts[copy_of]

    @cached_property
    def ids(self) -> list[str]:
        """The id of each window. Later windows of the same series and cutoff are numbered, as in "#2 after 7"."""
        ids = list(self._windows.ids)
        if len(set(ids)) == len(ids):
            return ids
        counts = Counter[str]()
        for place, name in enumerate(self._windows.ids):
            counts[name] += 1
            if counts[name] > 1:
                ids[place] = f"#{counts[name]} {name}"
        return ids

    def times(self, place: slice, rows: slice) -> Array:
        """Return the times of some windows' ``rows``, which count from a window's start, as (windows, rows)."""
        steps = np.arange(rows.start, rows.stop) - self._windows.design.window.last_input(0)
        return self.clock.around(self._cutoffs[place], steps)


class _Tables:
    """The two long tables of some windows."""

    def __init__(self, windows: ScoredWindows) -> None:
        self.keys = ContextKeys(windows)
        self._windows = windows
        self._design = windows.design
        self._real = windows.opened.real("contexts").with_new_words()

    @cached_property
    def _cutter(self) -> Cutter:
        """The cutter of the windows in original units. To a library, the rows of a lead are rows to forecast."""
        design = self._design
        without_lead = replace(design.unscaled(), lead=0, label_len=0, predict=design.lead + design.predict)
        return (
            self._windows.opened.planner("contexts").with_design(without_lead).cutter(self._real, self._windows.split)
        )

    def listing(self, is_past: bool) -> Listing:
        """Return the long table of all windows' input rows if ``is_past``, or else of the rows after those."""
        words = {context_header(name): vocabulary for name, vocabulary in self._real.vocabularies.items()}
        return Listing(self._windows.opened, partial(self._blocks, is_past), words | {"window": self.keys.ids}, ())

    def _blocks(self, is_past: bool) -> Iterator[Arrays]:
        """Yield the columns of ``listing`` a part at a time, without padding rows and without repeated windows."""
        window = self._design.window
        span = window.inputs if is_past else slice(window.steps, window.length)
        places = np.arange(span.start, span.stop)
        for place in spans(self._windows.count, self._windows.at_a_time):
            part = self._windows.whole[place]
            numbers = np.arange(place.start, place.stop)[:, None].repeat(len(places), axis=1)
            times = self.keys.times(place, span).view("datetime64[us]")
            columns = {"window": numbers, "time": times} | self._values(part, is_past)
            kept = self.keys.first_copy[numbers] == numbers
            if window.padding:
                kept &= places >= self._cutter.layout.padding(part.rows)[:, None]
            yield {name: cells.ravel() if kept.all() else cells[kept] for name, cells in columns.items()}

    def _values(self, part: Part, is_past: bool) -> Arrays:
        """Return the features and known columns of the inputs, or the known columns of the rows after them."""
        roles = self._design.roles
        columns = Arrays()
        if not (is_past or roles.known):
            return columns
        batch = self._cutter.as_known(part.rows)
        if is_past:
            columns |= zip(roles.features, np.moveaxis(self._inputs(batch, part), 2, 0), strict=True)
        if roles.known:
            marks = batch["x_mark" if is_past else "y_mark"]
            columns |= zip(roles.known, np.moveaxis(marks[..., -len(roles.known) :], 2, 0), strict=True)
        return {
            context_header(name): cells - 1 if name in roles.categorical else cells for name, cells in columns.items()
        }

    def _inputs(self, batch: Arrays, part: Part) -> Array:
        """Return a batch's ``x``, with its filled cells as they are, and with NaN where a 0 only holds a place."""
        design, x = self._design, batch["x"]
        if design.zeroes_holes and not self._real.table:  # The panels of earlier releases store 0 for missing cells.
            return np.where(batch["x_mask"], x, np.nan)
        for place, name in enumerate(design.roles.features):
            if name in design.delays:
                is_all_late = self._cutter.layout.padding(part.rows) >= design.steps - design.delays[name]
                x[is_all_late, :, place] = np.nan
        return x
