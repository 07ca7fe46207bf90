"""The table of a stored dataset, from which other windows can be cut."""

from dataclasses import replace

import numpy as np

from seqcut.core.changes import OF_WINDOWS
from seqcut.core.errors import SeqcutError
from seqcut.core.index import Index, Runs
from seqcut.core.lazy import LazyArray
from seqcut.core.table import Gaps, SplitRows, Table
from seqcut.cut import labels
from seqcut.load.opened import OpenedDataset

_OF_THE_VIEW = ("starts", "shares", "runs", "gapless", "series", "timelines", "snapshots", "snapshot_starts")


def table_of(opened: OpenedDataset) -> Table:
    """Return the dataset's table. Only its small arrays are read."""
    rows, facts = opened.rows("recut"), opened.manifest.facts
    index = Index.from_arrays(rows)
    lacks_row_labels = opened.options.label_rule in labels.AGGREGATING and "row_labels" not in rows
    if (about := facts.table) is None or lacks_row_labels:
        raise SeqcutError(
            f"{opened.folder.name} cannot be recut: release 0.2.0 did not store all of its table",
            "run seqcut split --like with this dataset on its input",
        )
    return Table(
        arrays=_arrays(opened),
        index=index,
        gapless=Runs(*rows["gapless"].T) if "gapless" in rows else index.runs,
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
    return arrays


def _observed(values: LazyArray) -> LazyArray:
    """Return the mask of values that were stored without one. None of those was filled."""
    return LazyArray(values.shape, np.dtype(bool), lambda rows: ~np.isnan(values[rows]), values.width)


def _columns(array: LazyArray, places: list[int]) -> LazyArray:
    return replace(array, shape=(len(array), len(places)), block=lambda rows: array[rows][:, places], stored_as=None)
