"""Reading a stored dataset back for ``recut``: as a ``ScaledTable``, or as a ``Table`` in original units."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Arrays, blocks, stretch_of_each
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.engine.lazy import LazyArray
from seqcut.files.names import MARK, TABLE, VERSIONS, header
from seqcut.load.opened import OpenedDataset
from seqcut.make.view import labels
from seqcut.messages.changes import WINDOW_CHANGES
from seqcut.messages.errors import SeqcutError
from seqcut.recipe.index import Index, Runs
from seqcut.recipe.scaled.scaled_table import ScaledTable, SplitRows
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.table.series import Series
from seqcut.table.table import Table
from seqcut.time.axis import Gaps

# The stored arrays that hold the index or depend on the windows. They are not among the arrays of a ScaledTable.
_NOT_ROW_ARRAYS = ("starts", "shares", "runs", "gapless", "series", "timelines", "snapshots", "snapshot_starts")


def stored_scaled_table(opened: OpenedDataset) -> ScaledTable:
    """Return the dataset's scaled table. Only the small arrays are read at once, and the others on demand."""
    rows = opened.rows("recut")
    facts = opened.manifest.facts
    index = Index.from_arrays(rows)
    lacks_row_labels = opened.manifest.options.label_rule in labels.AGGREGATING and "row_labels" not in rows
    if facts.table is None or lacks_row_labels:
        raise SeqcutError(
            f"{opened.folder.name} cannot be recut: release 0.2.0 did not store all of its table",
            "run seqcut split --like with this dataset on its input",
        )
    return ScaledTable(
        arrays=_scaled_arrays(opened),
        index=index,
        gapless=Runs(*rows["gapless"].T) if "gapless" in rows else index.runs,
        splits={name: SplitRows(split.rows, split.first, split.last) for name, split in opened.manifest.splits.items()},
        marks=facts.columns.marks,
        left_out=facts.columns.left_out,
        changes={reason: count for reason, count in facts.cleaning.items() if reason not in WINDOW_CHANGES},
        missing=facts.missing,
        unfilled=facts.table.unfilled,
        gaps=Gaps(**facts.table.gaps),
        real={name: _arrow_file(opened, name) for name in rows.arrow_files},
        cells=opened.design.cells,
        forecast=facts.forecast,
    )


def _scaled_arrays(opened: OpenedDataset) -> dict[str, LazyArray]:
    """Return the arrays of the scaled table as ``split`` made them.

    Masks and targets that the dataset did not store, because its windows did not need them, are derived from the stored
    arrays.
    """
    rows = opened.rows("recut")
    roles = opened.recipe.roles
    stored = {name: rows.lazy(name) for name in rows if name not in _NOT_ROW_ARRAYS and not name.startswith("panel_")}
    arrays = {"features": stored["features"], "features_mask": _mask_from_nans(stored["features"])}
    arrays["features_mask"] = stored.get("features_mask", arrays["features_mask"])
    if "targets" in stored:
        arrays |= {"targets": stored["targets"], "targets_mask": _mask_from_nans(stored["targets"])}
    elif roles.targets not in ((), roles.features):
        places = [roles.features.index(name) for name in roles.targets]
        arrays["targets"] = _select_columns(arrays["features"], places)
        arrays["targets_mask"] = _select_columns(arrays["features_mask"], places)
    arrays |= stored
    if "row_labels" in arrays:
        arrays["labels"] = arrays.pop("row_labels")
    return arrays


def _mask_from_nans(values: LazyArray) -> LazyArray:
    """Return the mask for values that were stored without one. No such value was filled, so only NaN is masked."""
    return LazyArray(values.shape, np.dtype(bool), lambda rows: ~np.isnan(values[rows]), values.width)


def _select_columns(array: LazyArray, places: list[int]) -> LazyArray:
    return replace(array, shape=(len(array), len(places)), block=lambda rows: array[rows][:, places], stored_as=None)


def _arrow_file(opened: OpenedDataset, name: str) -> LazyArray:
    """Return one of the dataset's Arrow files as a lazy array, to be copied or rewritten in parts of another size."""
    stored = opened.real("recut").table
    assert stored
    count = stored.length(name)
    width = 4 if name == VERSIONS else len(opened.recipe.roles.values) + 2
    return LazyArray(
        (count, width), np.dtype(np.float64), partial(stored.batch, name), width, stored_as=name, is_arrow=True
    )


class _StoredProvenance(NamedTuple):
    """Names a stored row by its number in the dataset's table, for messages."""

    file: str

    @property
    def file_names(self) -> list[str]:
        return [self.file]

    def of_row(self, origin: int) -> str:
        return f"{self.file}, row {origin:,}"

    def of_cell(self, origin: int, column: str, value: float) -> str:
        return self.of_row(origin)


def stored_table(opened: OpenedDataset, roles: Roles, known_series: int) -> Table:
    """Return the dataset's table in original units and without split borders, with its columns in ``roles``.

    ``known_series`` is the number of series ids that come from the dataset that ``--like`` named.
    """
    rows = opened.rows("recut")
    stored = opened.real("recut").table
    facts = opened.manifest.facts
    assert stored and facts.table
    index = Index.from_arrays(rows)
    row_count = len(rows["time"])
    present = np.flatnonzero(np.diff(index.series.first_row, append=row_count))  # the series that have rows
    edges = np.append(index.series.first_row[present], row_count)
    mark_types = {"opens": bool, "side": np.int8, "trainable": bool}

    def read_block(block: slice) -> Arrays:
        row_numbers = numbers(block)
        columns = {
            "origin": row_numbers + 1,
            "time": np.array(rows["time"][block]),
            "series": stretch_of_each(edges, block).astype(np.int32),
        }
        columns["values"] = stored.cells(list(map(header, roles.values)), block)
        if "utc_offset" in rows:
            columns["offset"] = np.array(rows["utc_offset"][block])
        return columns | {
            name: stored.cells([MARK + name], block)[:, 0].astype(kind)
            for name, kind in mark_types.items()
            if MARK + name in stored.names
        }

    group = index.series.timeline[present] if roles.grouped else np.arange(len(present))
    series = Series([facts.ids[number] for number in present] if facts.ids else [], group)
    if facts.ids:
        series = replace(series, every_id=facts.ids, numbers=present, known=known_series)
    counted_after_cleaning = (*WINDOW_CHANGES, "filled_cells", "unusable_rows")
    return Table(
        rows=LongTable(**passes.gathered(read_block, blocks(row_count, len(roles.values)))),
        settings=replace(opened.recipe.settings, roles=roles),
        series=series,
        edges=edges,
        words={name: words for name in roles.values if (words := stored.words(name)) is not None},
        provenance=_StoredProvenance(opened.folder.shown(f"rows/{TABLE}.arrow")),
        gaps=Gaps(**facts.table.gaps),
        missing=facts.missing,
        left_out=facts.columns.left_out,
        counts=Counter(
            {reason: number for reason, number in facts.cleaning.items() if reason not in counted_after_cleaning}
        ),
        versions=stored.versions,
        first_issue=int(rows["first_issue"][0]) if "first_issue" in rows else None,
    )
