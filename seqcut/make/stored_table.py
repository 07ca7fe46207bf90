"""A stored dataset as the tables from which ``recut`` begins: the scaled one, or the cleaned one."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Arrays, blocks, owner
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.engine.lazy import LazyArray
from seqcut.files.names import MARK, TABLE, VERSIONS, header
from seqcut.load.opened import OpenedDataset
from seqcut.make.view import labels
from seqcut.messages.changes import OF_WINDOWS
from seqcut.messages.errors import SeqcutError
from seqcut.recipe.index import Index, Runs
from seqcut.recipe.scaled.scaled_table import ScaledTable, SplitRows
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.table.series import Series
from seqcut.table.table import Table
from seqcut.time.axis import Gaps

_OF_THE_VIEW = ("starts", "shares", "runs", "gapless", "series", "timelines", "snapshots", "snapshot_starts")


def table_of(opened: OpenedDataset) -> ScaledTable:
    """Return the dataset's table. Only its small arrays are read."""
    rows, facts = opened.rows("recut"), opened.manifest.facts
    index = Index.from_arrays(rows)
    lacks_row_labels = opened.manifest.options.label_rule in labels.AGGREGATING and "row_labels" not in rows
    if (about := facts.table) is None or lacks_row_labels:
        raise SeqcutError(
            f"{opened.folder.name} cannot be recut: release 0.2.0 did not store all of its table",
            "run seqcut split --like with this dataset on its input",
        )
    return ScaledTable(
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
        real={name: _stored(opened, name) for name in rows.arrow_files},
        cells=opened.design.cells,
        forecast=facts.forecast,
    )


def _arrays(opened: OpenedDataset) -> dict[str, LazyArray]:
    """Return the arrays as a fresh split offers them. Those that the dataset had no use for are worked out."""
    rows, roles = opened.rows("recut"), opened.recipe.roles
    stored = {name: rows.lazy(name) for name in rows if name not in _OF_THE_VIEW and not name.startswith("panel_")}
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


def _stored(opened: OpenedDataset, name: str) -> LazyArray:
    """Return an Arrow file of the dataset as it can be copied, or be written again in other parts."""
    table = opened.real("recut").table
    assert table
    count = table.length(name)
    width = 4 if name == VERSIONS else len(opened.recipe.roles.values) + 2
    return LazyArray(
        (count, width), np.dtype(np.float64), partial(table.batch, name), width, stored_as=name, is_arrow=True
    )


class _StoredPlaces(NamedTuple):
    """Names a stored row by its number in the dataset's table, for messages."""

    file: str

    @property
    def file_names(self) -> list[str]:
        return [self.file]

    def of_row(self, origin: int) -> str:
        return f"{self.file}, row {origin:,}"

    def of_cell(self, origin: int, column: str, value: float) -> str:
        return self.of_row(origin)


def cleaned_of(opened: OpenedDataset, roles: Roles, known_series: int) -> Table:
    """Return the dataset's table as it was before any border was drawn, with its columns in other ``roles``.

    ``known_series`` says how many of its ids come from the dataset of ``--like``.
    """
    rows, stored, facts = opened.rows("recut"), opened.real("recut").table, opened.manifest.facts
    assert stored and facts.table
    index, count = Index.from_arrays(rows), len(rows["time"])
    present = np.flatnonzero(np.diff(index.series.first_row, append=count))
    edges = np.append(index.series.first_row[present], count)
    marks = {"opens": bool, "side": np.int8, "trainable": bool}

    def of_block(block: slice) -> Arrays:
        own = numbers(block)
        columns = {
            "origin": own + 1,
            "time": np.array(rows["time"][block]),
            "series": owner(edges, own).astype(np.int32),
        }
        columns["values"] = stored.cells(list(map(header, roles.values)), own)
        if "utc_offset" in rows:
            columns["offset"] = np.array(rows["utc_offset"][block])
        return columns | {
            name: stored.cells([MARK + name], own)[:, 0].astype(kind)
            for name, kind in marks.items()
            if MARK + name in stored.names
        }

    group = index.series.timeline[present] if roles.grouped else np.arange(len(present))
    series = Series([facts.ids[number] for number in present] if facts.ids else [], group)
    if facts.ids:
        series = replace(series, every_id=facts.ids, numbers=present, known=known_series)
    later = (*OF_WINDOWS, "filled_cells", "unusable_rows")
    return Table(
        rows=LongTable(**passes.gathered(of_block, blocks(count, len(roles.values)))),
        settings=replace(opened.recipe.settings, roles=roles),
        series=series,
        edges=edges,
        words={name: own for name in roles.values if (own := stored.words(name)) is not None},
        provenance=_StoredPlaces(opened.folder.shown(f"rows/{TABLE}.arrow")),
        gaps=Gaps(**facts.table.gaps),
        missing=facts.missing,
        left_out=facts.columns.left_out,
        counts=Counter({reason: number for reason, number in facts.cleaning.items() if reason not in later}),
        versions=stored.versions,
        first_issue=int(rows["first_issue"][0]) if "first_issue" in rows else None,
    )
