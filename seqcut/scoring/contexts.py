"""``ds.contexts``: each window as a series of its own, for any library that forecasts from a long table."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from seqcut.arrays import Arrays
from seqcut.load.long_table import Listing
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.scoring.windows import Part, ScoredWindows

MAX_CELLS = 250_000_000


def contexts(opened: OpenedDataset, split: str) -> tuple[Any, Any]:
    """Return two DataFrames: the inputs of every window, and the known columns of the rows that it forecasts."""
    windows = _forecast_windows(opened, split)
    design = opened.design
    cells = windows.count * design.window.length * (2 + len(design.roles.features) + len(design.roles.known))
    if cells > MAX_CELLS:
        raise SeqcutError(
            f"the contexts of {windows.count:,} windows would have {cells:,} cells, over the limit of {MAX_CELLS:,}",
            "recut with a larger --eval-stride",
            "stream them with seqcut cat --contexts",
        )
    return _listing(windows, is_past=True).frame(), _listing(windows, is_past=False).frame()


def past_of(opened: OpenedDataset, split: str) -> Listing:
    """Return the table of every window's inputs, as they were known when the window's forecast was made."""
    return _listing(_forecast_windows(opened, split), is_past=True)


def _forecast_windows(opened: OpenedDataset, split: str) -> ScoredWindows:
    """Return the windows of a split. A dataset that forecasts nothing is refused."""
    if not opened.design.predict:
        raise UsageError(f"contexts are for forecasts, and {opened.folder.name} has none", "recut with --predict")
    return ScoredWindows(opened, split, "contexts")


def _listing(windows: ScoredWindows, is_past: bool) -> Listing:
    """Return the long table of all windows' input rows if ``is_past``, or else of their forecast rows."""
    words = {_header(name): vocabulary for name, vocabulary in windows.opened.manifest.facts.vocabularies.items()}
    return Listing(windows.opened, partial(_blocks, windows, is_past), words | {"window": windows.ids}, ("time",))


def _header(name: str) -> str:
    """Return the header of a data column, with an underscore added if it could clash with ``window`` or ``time``."""
    return f"{name}_" if name.rstrip("_") in ("window", "time") else name


def _blocks(windows: ScoredWindows, is_past: bool) -> Iterator[Arrays]:
    """Yield the columns of ``_listing`` a part at a time, without padding rows and without repeated windows."""
    design, window = windows.design, windows.design.window
    span = window.inputs if is_past else window.forecast
    is_first = np.zeros(windows.count, bool)  # Training may draw one window several times.
    is_first[np.unique(windows.whole.rows, return_index=True)[1]] = True
    for part in windows.parts():
        rows = part.rows[:, None] + np.arange(span.start, span.stop)
        numbers = np.arange(part.place.start, part.place.stop)[:, None].repeat(rows.shape[1], axis=1)
        columns = {"window": numbers, "time": rows} | _values(windows, part, is_past)
        kept = is_first[numbers]
        if design.window.padding:
            kept &= rows >= windows.cutter.layout.run_start(part.rows)[:, None]
        yield {name: cells.ravel() if kept.all() else cells[kept] for name, cells in columns.items()}


def _values(windows: ScoredWindows, part: Part, is_past: bool) -> Arrays:
    """Return the features and known columns of the inputs, or the known columns of the forecast rows."""
    design = windows.design
    columns = Arrays()
    if not (is_past or design.roles.known):
        return columns
    batch = windows.real.as_known(part.rows)
    if is_past:
        x = np.where(batch["x_mask"], batch["x"], np.nan) if "x_mask" in batch else batch["x"]
        columns |= zip(design.roles.features, np.moveaxis(x, 2, 0), strict=True)
    if design.roles.known:
        marks = batch["x_mark"] if is_past else batch["y_mark"][:, -design.predict :]
        columns |= zip(design.roles.known, np.moveaxis(marks[..., -len(design.roles.known) :], 2, 0), strict=True)
    return {_header(name): cells - 1 if name in design.roles.categorical else cells for name, cells in columns.items()}
