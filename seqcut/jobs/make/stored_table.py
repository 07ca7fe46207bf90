"""The table of a stored dataset, from which other windows can be cut."""

from dataclasses import replace

import numpy as np

from seqcut.core.arrays import blocks, owner
from seqcut.core.changes import OF_WINDOWS
from seqcut.core.errors import SeqcutError
from seqcut.core.index import Index, Runs
from seqcut.core.lazy import LazyArray
from seqcut.core.table import Gaps, SplitRows, Table
from seqcut.cut import labels
from seqcut.load.opened import OpenedDataset
from seqcut.store.manifest import TableFacts

_OF_THE_VIEW = ("starts", "shares", "runs", "gapless", "series", "timelines", "snapshots", "snapshot_starts")


def table_of(opened: OpenedDataset) -> Table:
    """Return the dataset's table. Only its small arrays are read."""
    rows, facts = opened.rows("recut"), opened.manifest.facts
    index = Index.from_arrays(rows)
    about = facts.table or _of_release_0_2(opened, index)
    return Table(
        arrays=_arrays(opened),
        index=index,
        gapless=_gapless(opened, index),
        splits={name: SplitRows(split.rows, split.first, split.last) for name, split in opened.manifest.splits.items()},
        marks=facts.columns.marks,
        left_out=facts.columns.left_out,
        changes={reason: count for reason, count in facts.cleaning.items() if reason not in OF_WINDOWS},
        missing=facts.missing,
        unfilled=about.unfilled,
        gaps=Gaps(**about.gaps),
        fingerprint=None if about.fingerprint is None else int(about.fingerprint, 16),
        versioned=opened.options.versioned,
        forecast=facts.forecast,
        shortest_run=about.shortest_run,
    )


def _arrays(opened: OpenedDataset) -> dict[str, LazyArray]:
    """Return the arrays as ``seqcut.prepare`` offers them. Those that the dataset had no use for are worked out."""
    rows, roles = opened.rows("recut"), opened.recipe.roles
    stored = {name: rows.lazy(name) for name in rows if name not in _OF_THE_VIEW}
    arrays = {"features": stored["features"], "features_mask": _observed(stored["features"])}
    arrays["features_mask"] = stored.get("features_mask", arrays["features_mask"])
    if "targets" in stored:
        arrays |= {"targets": stored["targets"], "targets_mask": _observed(stored["targets"])}
    elif roles.targets not in ((), roles.features):
        places = [roles.features.index(name) for name in roles.targets]
        arrays |= {f"targets{end}": _columns(arrays[f"features{end}"], places) for end in ("", "_mask")}
    arrays |= stored
    if "row_labels" in arrays:
        arrays["labels"] = arrays.pop("row_labels")
    elif "labels" in arrays and opened.options.label_rule in labels.AGGREGATING:
        arrays["window_labels"] = arrays.pop("labels")
    return arrays


def _observed(values: LazyArray) -> LazyArray:
    """Return the mask of values that were stored without one. None of those was filled."""
    return LazyArray(values.shape, np.dtype(bool), lambda rows: ~np.isnan(values[rows]), values.width)


def _columns(array: LazyArray, places: list[int]) -> LazyArray:
    return replace(array, shape=(len(array), len(places)), block=lambda rows: array[rows][:, places], stored_as=None)


def _of_release_0_2(opened: OpenedDataset, index: Index) -> TableFacts:
    """Return what can be told of a table whose manifest does not describe it."""
    changes, row_count = opened.manifest.facts.cleaning, len(opened.rows("recut").lazy("time"))
    none_dropped = index.runs.rows.sum() + changes.get("unusable_rows", 0) == row_count
    gaps = {"count": changes.get("gaps", 0), "widest": "of them not recorded"}
    unfilled = opened.manifest.facts.missing if "unusable_rows" in changes else {}
    return TableFacts(gaps, unfilled, None, 1 if none_dropped else opened.options.window.shortest_run)


def _gapless(opened: OpenedDataset, index: Index) -> Runs:
    """Return the runs as they would be if no cell were missing."""
    rows, facts = opened.rows("recut"), opened.manifest.facts
    if "gapless" in rows:
        return Runs(*rows["gapless"].T)
    if facts.table or "unusable_rows" not in facts.cleaning:
        return index.runs
    if opened.options.group:
        raise SeqcutError(
            f"{opened.folder.name} is of an earlier release, and does not say which of its groups' rows are gaps",
            "run seqcut split on its input again",
        )
    firsts, count = [index.series.first_row], len(rows["time"])
    for block in blocks(count - 1) if opened.options.gaps != "ignore" else ():
        pairs = slice(block.start, block.stop + 1)
        apart = opened.step.distances(rows["time"][pairs], rows.offsets(pairs)) != opened.step.size
        firsts.append(block.start + 1 + np.flatnonzero(apart))
    first = np.unique(np.concatenate(firsts))
    return Runs(owner(index.series.first_row, first), first, np.diff(first, append=count), first)
