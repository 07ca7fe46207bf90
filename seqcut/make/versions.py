"""All that making a dataset has to know of ``--as-of``: the snapshots that it stores, and its refusals and defaults."""

import numpy as np

from seqcut.arrays import Array, blocks, changes, offsets, owner
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.engine.lazy import LazyArray
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import choose
from seqcut.messages.wording import quote
from seqcut.recipe.index import Index
from seqcut.recipe.scaled.scaled_table import ScaledTable, by_row
from seqcut.store.manifest import Manifest
from seqcut.table.versions import NEVER, Versions
from seqcut.time.step import Step, time_text
from seqcut.windows.design import WindowDesign

_MOST_CELLS_PER_VERSION = 2


def gaps_are_unissued_rows(manifest: Manifest) -> bool:
    """Return whether a gap in new data can only be rows that are yet to be issued.

    In the dataset such a row was a missing cell at a window's moment, and no gap. So it has to be filled in.
    """
    options, had_gaps = manifest.options, {"gaps", "ignored_gaps"}.intersection(manifest.facts.cleaning)
    return bool(options.as_of) and options.duplicates != "keep" and options.keeps_holes and not had_gaps


def refuse_unknown_cells(split: str, windows: int | None, design: WindowDesign) -> None:
    """Under ``--missing error``, refuse a split in which so many ``windows`` need a cell that had no version yet."""
    if windows and design.cells.versioned and design.missing == "error":
        message = f"{windows:,} windows of {split} need a cell that was not yet known"
        raise SeqcutError(message, choose("missing", "drop", "ffill", "mean", "keep"))


def snapshots(arrays: dict[str, LazyArray], index: Index, design: WindowDesign) -> dict[str, LazyArray]:
    """Return the arrays ``snapshots`` and ``snapshot_starts`` of docs/format.md, if they are worth storing.

    Between two times of issue nothing new becomes known, so all windows with a moment between them share one snapshot,
    and each is one copy from it. Where versions come so often that snapshots would outgrow them, there are none.
    """
    if not design.cells.versioned or design.missing == "ffill":
        return {}
    window = design.window
    versions, moments = Versions.from_arrays(by_row(arrays)), arrays["moments"][:]
    count = len(moments)
    columns = (len(versions.edges) - 1) // count
    issues = np.unique(
        np.concatenate(list(passes.each(lambda block: np.unique(versions.times[block]), blocks(len(versions.times)))))
    )
    firsts = np.flatnonzero(changes(np.searchsorted(issues, moments), owner(index.series.first_row, np.arange(count))))
    sizes = np.diff(firsts, append=count)
    edges = offsets(sizes + window.length - 1)
    if edges[-1] * columns > _MOST_CELLS_PER_VERSION * len(versions.times):
        return {}

    def values(block: slice) -> Array:
        snapshot = owner(edges, numbers(block))
        rows = firsts[snapshot] - window.last_input(0) + numbers(block) - edges[snapshot]
        cells = rows.clip(0, count - 1)[:, None] + count * np.arange(columns)
        return versions.known_at(cells, moments[firsts[snapshot], None])

    starts = np.arange(count) + np.repeat(edges[:-1] - firsts, sizes)
    return {
        "snapshots": LazyArray((int(edges[-1]), columns), versions.values.dtype, values, columns),
        "snapshot_starts": LazyArray.of(starts),
    }


def how_early_versions_come(table: ScaledTable, step: Step, design: WindowDesign) -> str:
    """Return words that compare how early the versions come with how early the windows need them."""
    if not design.cells.versioned:
        return ""
    rows = by_row(table.arrays)
    if "first_issue" in rows and rows["first_issue"][0] > rows["time"][min(design.steps, len(rows["time"]) - 1)]:
        return f" (the first issue dates from {time_text(rows['first_issue'][:], None, step)[0]})"
    sample, leads = np.unique(np.linspace(0, len(rows["time"]) - 1, 100_000).astype(np.int64)), {}
    for number, name in enumerate(design.cells.versioned):
        first = Versions.from_arrays(rows).first_known(number * len(rows["time"]) + sample)
        leads[name] = (rows["time"][sample] - first)[first < NEVER] / step.nominal
    # The column that falls furthest short of what it is needed for.
    needed = {name: design.window.length - design.steps if name in design.roles.known else 0 for name in leads}
    name = max(leads, key=lambda name: needed[name] - (np.median(leads[name]) if len(leads[name]) else -np.inf))
    if not len(leads[name]):
        return ""
    if name in design.roles.known:
        reach = f"{leads[name].max():.0f} steps of {step} ahead when they are issued"
        return (
            f" (the versions of {quote(name)} reach at most {reach}, and a window needs {needed[name]:,} from its "
            "moment)"
        )
    late = f"{-np.median(leads[name]):.1f} steps of {step}"
    return f" ({quote(name)} usually comes {late} after its time, and a window needs its last input within 1)"
