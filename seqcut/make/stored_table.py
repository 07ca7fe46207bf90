"""A stored dataset as the tables from which ``recut`` begins: the scaled one, or the cleaned one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Arrays, blocks, owner
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable, numbers
from seqcut.engine.lazy import LazyArray
from seqcut.files.names import MARK, TABLE, VERSIONS, header
from seqcut.load.opened import OpenedDataset
from seqcut.make.view import labels
from seqcut.messages.changes import OF_WINDOWS
from seqcut.messages.errors import SeqcutError
from seqcut.options.table import Reading
from seqcut.read.value import FileFormat, Origins, Schema
from seqcut.recipe.index import Index, Runs
from seqcut.recipe.scaled.value import SplitRows, Table
from seqcut.table.clean.value import CleanTable
from seqcut.table.reshape.value import Series, TableInfo
from seqcut.table.roles import Roles
from seqcut.time.axis import Gaps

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
        real={name: _stored(opened, name) for name in rows.arrow_files},
        versioned=opened.options.versioned,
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


class _TableFile(NamedTuple):
    """Stands for the input in messages."""

    name: str
    options: Reading = Reading()

    def place_of(self, line: int) -> str:
        return f"{self.name}, row {line:,}"

    def cells_at(self, lines: Sequence[int]) -> dict[int, tuple[str, ...]]:
        return {}


def cleaned_of(opened: OpenedDataset, roles: Roles, known_series: int) -> CleanTable:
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
    schema = Schema(opened.folder.name, [], ())
    words = {name: own for name in roles.values if (own := stored.words(name)) is not None}
    writing = FileFormat("arrow", None, None, None, True, (), {}, {}, False, None)
    origins = Origins([_TableFile(opened.folder.shown(f"rows/{TABLE}.arrow"))], [schema])
    later = (*OF_WINDOWS, "filled_cells", "unusable_rows")
    return CleanTable(
        table=LongTable(**passes.gathered(of_block, blocks(count, len(roles.values)))),
        info=TableInfo(roles, series, words, facts.columns.left_out, origins, writing, schema, []),
        axis=opened.manifest.axis,
        edges=edges,
        gaps=Gaps(**facts.table.gaps),
        missing=facts.missing,
        ranges=opened.recipe.ranges,
        counts=Counter({reason: number for reason, number in facts.cleaning.items() if reason not in later}),
        bin_of=opened.manifest.axis.bin_of(opened.options.snap),
        versions=stored.versions,
        first_issue=int(rows["first_issue"][0]) if "first_issue" in rows else None,
    )
