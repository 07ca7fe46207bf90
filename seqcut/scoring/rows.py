"""``ds.rows`` and ``ds.cutoffs``: a dataset as the long tables that forecasting libraries take."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays, bisect, blocks, stretch_of_each
from seqcut.files.names import header
from seqcut.ingest.steps.clean.moment import instant_of
from seqcut.load.columns import DatasetRows, StoredColumn
from seqcut.load.long_table import Listing
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing
from seqcut.options.values import moment
from seqcut.scoring.windows import ScoredWindows
from seqcut.table.rows import LongTable
from seqcut.table.versions import NEVER, Versions


def cutoffs_of(opened: OpenedDataset, split: str) -> Listing:
    """Return the series and the time of the last input of each window, in the order that predictions have."""
    windows = ScoredWindows(opened, split, "cutoffs")

    def cutoff_blocks() -> Iterator[Arrays]:
        for part in windows.parts():
            series = {"series": part.series} if windows.names else {}
            yield series | {"cutoff": opened.design.window.last_input(part.rows)}

    return Listing(opened, cutoff_blocks, {"series": windows.names}, ("cutoff",))


def rows_of(opened: OpenedDataset, split: str | Sequence[str] | None, as_of: Any = None) -> Listing:
    """Return the cleaned rows in original units: all of them, or those of some splits.

    ``as_of`` is the time at which revised or late values are read, or "latest" for their last versions.
    """
    manifest = opened.manifest
    wanted = split.split(",") if isinstance(split, str) else split
    for name in wanted or ():
        opened.split(name)  # This refuses a split that the dataset lacks.
    rows = _Rows(opened, wanted, as_of)
    words = {"series": manifest.ids, "split": list(manifest.splits)}
    words |= {header(name): vocabulary for name, vocabulary in rows.vocabularies.items()}
    if manifest.facts.classes:
        words[header(manifest.columns.labels[0])] = manifest.facts.classes
    return Listing(opened, rows.blocks, words, ("time",))


class _Rows:
    """The rows of the ``wanted`` splits, or all, as they were known at one time."""

    def __init__(self, opened: OpenedDataset, wanted: Sequence[str] | None, as_of: Any) -> None:
        self._dataset = DatasetRows(opened, "rows")
        self._opened = opened
        self._wanted = wanted
        self._real = opened.real("rows").with_new_words()
        self.vocabularies = self._real.vocabularies
        self._design = opened.design
        self._stops = np.append(self._dataset.firsts[1:], len(self._real["time"]))
        self._columns = {column.name: column for column in self._dataset.columns()}
        for place, name in enumerate(opened.manifest.columns.static):
            self._columns.setdefault(name, StoredColumn(self._dataset, name, "static", place))
        self._known_until = self._limits_of_knowledge(as_of)

    def _limits_of_knowledge(self, as_of: Any) -> tuple[Array, Array] | None:
        """Return, for each series, the time up to which values are known, and the first row that is not yet known.

        None means that the latest values are used. Without ``as_of``, a dataset with revised or late columns gives only
        its training rows, as they were known when train ends.
        """
        design = self._design
        time = self._real["time"]
        late = design.late_columns
        if str(as_of).lower() == "latest" or (as_of is None and not late):
            return None
        if as_of is not None:
            table = replace(LongTable.of_times(time[:]), offset=self._opened.rows("rows").offsets(slice(None)))
            instant = instant_of(moment(as_of, "--as-of"), table, self._opened.manifest.axis.clock, "--as-of")[0]
            return np.full(len(self._stops), instant), bisect(time, self._dataset.firsts, self._stops, instant)
        if list(self._wanted or self._dataset.spans) != ["train"]:
            raise SeqcutError(
                f"{listing(late)} is revised or late, so rows other than train's depend on when they are read",
                'say when with as_of= or --as-of TIME; "latest" gives the last versions, which a model never had',
            )
        stop = self._dataset.spans["train"][1]
        ends = self._real["train_ends"] if design.cells.versioned else np.zeros(len(stop), np.int64)
        return ends, np.where(stop < self._stops, stop, NEVER)

    def blocks(self) -> Iterator[Arrays]:
        """Yield the rows, a block at a time."""
        manifest = self._opened.manifest
        kept = [number for number, name in enumerate(manifest.splits) if name in (self._wanted or ())]
        for block in blocks(len(self._real["time"]), len(self._columns)):
            rows = np.arange(block.start, block.stop)
            series = stretch_of_each(self._dataset.firsts, block)
            split = np.full(len(rows), -1)
            for number, (first, stop) in enumerate(self._dataset.spans.values()):
                split[(rows >= first[series]) & (rows < stop[series])] = number
            keep = slice(None) if self._wanted is None else np.isin(split, kept)
            rows, series, split = rows[keep], series[keep], split[keep]
            wanted = block if len(rows) == block.stop - block.start else rows
            if len(rows):
                arrays = {
                    array: self._real[array].take(series, axis=0)
                    if array == "static"
                    else np.array(self._real[array][wanted])
                    for array in {column.array for column in self._columns.values()}
                }
                columns = {
                    name: self._values(column, arrays[column.array][:, column.place], rows, series)
                    for name, column in self._columns.items()
                }
                keys = {"series": series} if manifest.ids else {}
                keys |= {"time": rows, "split": split}
                yield keys | {header(name): values for name, values in (columns | self._labels(rows)).items()}

    def _values(self, column: StoredColumn, values: Array, rows: Array, series: Array) -> Array:
        """Return a column's ``values`` for some rows as they were known, with NaN for unknown or missing cells."""
        design = self._design
        measured = column.array in ("features", "targets")
        if self._known_until and column.name in design.cells.versioned:
            cells = design.cells.versioned.index(column.name) * len(self._real["time"]) + rows
            values = Versions.from_arrays(self._real).known_at(cells, self._known_until[0][series])
        if measured and self._known_until:
            values[rows + design.delays.get(column.name, 0) >= self._known_until[1][series]] = np.nan
        if measured and design.zeroes_holes and not self._real.table:
            # The panels of earlier releases store 0 for missing cells.
            values[~self._real[f"{column.array}_mask"][rows, column.place]] = np.nan
        if measured and self._opened.manifest.facts.forecast:
            values[rows >= design.window.moment(design.window.start_with_stop(self._stops[series]))] = np.nan
        return values - 1 if column.coded else values

    def _labels(self, rows: Array) -> Arrays:
        """Return the label columns of some rows by name, with NaN for a missing label."""
        facts = self._opened.manifest.facts
        if "labels" not in self._real:
            return {}
        labels = self._real["row_labels" if "row_labels" in self._real else "labels"][rows]
        if facts.integer_label and facts.columns.labels[0] in facts.missing:
            labels = np.where(labels == -1, np.nan, labels)
        return dict(zip(facts.columns.labels, labels.reshape(len(rows), -1).T, strict=True))
