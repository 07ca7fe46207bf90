"""The parts of making a dataset that concern ``--as-of``: the stored snapshots, the refusals and the defaults."""

import numpy as np

from seqcut.arrays import Array, blocks, changes, offsets, stretch_of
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
    """Return whether a gap in new data can only consist of rows that have not been issued yet.

    In the dataset, a window saw such a row as missing cells and not as a gap. So ``apply`` has to insert the row.
    """
    options = manifest.options
    had_gaps = {"gaps", "ignored_gaps"}.intersection(manifest.facts.cleaning)
    return bool(options.as_of) and options.duplicates != "keep" and options.keeps_holes and not had_gaps


def refuse_unknown_cells(split: str, windows: int | None, design: WindowDesign) -> None:
    """Under ``--missing error``, refuse a split if any of its windows needs a cell that had no version yet.

    ``windows`` is the number of such windows.
    """
    if windows and design.cells.versioned and design.missing == "error":
        message = f"{windows:,} windows of {split} need a cell that was not yet known"
        raise SeqcutError(message, choose("missing", "drop", "ffill", "mean", "keep"))


def snapshots(arrays: dict[str, LazyArray], index: Index, design: WindowDesign) -> dict[str, LazyArray]:
    """Return the arrays ``snapshots`` and ``snapshot_starts`` of docs/format.md, if they are worth storing.

    Nothing new becomes known between two times of issue. So all windows with a moment between those times share one
    snapshot, and each window is a single slice of it. If versions come so often that the snapshots would be much larger
    than the versions, no arrays are returned.
    """
    if not design.cells.versioned or design.missing == "ffill":
        return {}
    window = design.window
    versions = Versions.from_arrays(by_row(arrays))
    moments = arrays["moments"][:]
    row_count = len(moments)
    column_count = (len(versions.edges) - 1) // row_count
    issues_by_block = passes.each(lambda block: np.unique(versions.times[block]), blocks(len(versions.times)))
    issues = np.unique(np.concatenate(list(issues_by_block)))
    # A snapshot begins at each row whose moment follows a new issue, and at the first row of each series.
    firsts = np.flatnonzero(
        changes(np.searchsorted(issues, moments), stretch_of(index.series.first_row, np.arange(row_count)))
    )
    sizes = np.diff(firsts, append=row_count)
    edges = offsets(sizes + window.length - 1)
    if edges[-1] * column_count > _MOST_CELLS_PER_VERSION * len(versions.times):
        return {}

    def values(block: slice) -> Array:
        snapshot = stretch_of(edges, numbers(block))
        rows = firsts[snapshot] - window.last_input(0) + numbers(block) - edges[snapshot]
        cells = rows.clip(0, row_count - 1)[:, None] + row_count * np.arange(column_count)
        return versions.known_at(cells, moments[firsts[snapshot], None])

    starts = np.arange(row_count) + np.repeat(edges[:-1] - firsts, sizes)
    return {
        "snapshots": LazyArray((int(edges[-1]), column_count), versions.values.dtype, values, column_count),
        "snapshot_starts": LazyArray.of(starts),
    }


def begins_before_the_first_issue(scaled: ScaledTable, design: WindowDesign) -> bool:
    """Return whether the table's first window would be forecast before any of its rows had been issued."""
    rows = by_row(scaled.arrays)
    return "first_issue" in rows and rows["first_issue"][0] > rows["time"][min(design.steps, len(rows["time"]) - 1)]


def describe_version_timing(scaled: ScaledTable, step: Step, design: WindowDesign) -> str:
    """Return a remark for a message that compares when versions are issued with when the windows need them.

    The remark is in parentheses after a space. It is empty if there are no versions to compare.
    """
    if not design.cells.versioned:
        return ""
    rows = by_row(scaled.arrays)
    if begins_before_the_first_issue(scaled, design):
        return f" (the first issue dates from {time_text(rows['first_issue'][:], None, step)[0]})"
    sample = np.unique(np.linspace(0, len(rows["time"]) - 1, 100_000).astype(np.int64))
    leads = {}  # by column, how many steps before its time each sampled cell was first issued
    for number, name in enumerate(design.cells.versioned):
        first = Versions.from_arrays(rows).first_known(number * len(rows["time"]) + sample)
        leads[name] = (rows["time"][sample] - first)[first < NEVER] / step.nominal
    needed = {name: design.window.length - design.steps if name in design.roles.known else 0 for name in leads}

    def shortfall(name: str) -> float:
        """Return by how many steps a column's median lead falls short of the lead that a window needs."""
        if not len(leads[name]):
            return np.inf
        return float(needed[name] - np.median(leads[name]))

    name = max(leads, key=shortfall)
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
