"""``ds.rows`` and ``ds.cutoffs``: a dataset as the long tables that forecasting libraries take."""

from collections.abc import Iterator, Sequence

import numpy as np

from seqcut.core.arrays import Array, Arrays, blocks, owner
from seqcut.core.report import warn
from seqcut.core.wording import listing
from seqcut.jobs.long_table import Listing
from seqcut.jobs.look.findings import DatasetRows, StoredColumn
from seqcut.jobs.score.windows import ScoredWindows
from seqcut.load.opened import OpenedDataset
from seqcut.load.units import shortest_inverse

_KEYS = ("series", "time", "split")


def cutoffs_of(opened: OpenedDataset, split: str) -> Listing:
    """Return the series and the time of the last input of each window, in the order that predictions have."""
    windows = ScoredWindows(opened, split, "cutoffs")

    def each() -> Iterator[Arrays]:
        for part in windows.parts():
            series = {"series": part.series} if windows.names else {}
            yield series | {"cutoff": opened.options.window.last_input(part.rows)}

    return Listing(opened, each, {"series": windows.names}, ("cutoff",))


def rows_of(opened: OpenedDataset, split: str | Sequence[str] | None) -> Listing:
    """Return the cleaned rows in original units: all of them, or those of some splits."""
    manifest, rows = opened.manifest, _Rows(opened)
    wanted = split.split(",") if isinstance(split, str) else split
    for name in wanted or ():
        opened.split(name)
    if late := list(dict.fromkeys([*opened.options.versioned, *opened.options.delays])):
        warn(
            f"the rows hold the latest values of {listing(late)}, so a model that reads them may see what was "
            "not yet known"
        )
    words = {"series": manifest.ids, "split": list(manifest.splits)}
    words |= {_header(name): own for name, own in manifest.facts.vocabularies.items()}
    if manifest.facts.classes:
        words[_header(manifest.columns.labels[0])] = manifest.facts.classes
    return Listing(opened, lambda: rows.blocks(wanted), words, ("time",))


def _header(name: str) -> str:
    return f"{name}_" if name in _KEYS else name


class _Rows:
    def __init__(self, opened: OpenedDataset) -> None:
        self._dataset = dataset = DatasetRows(opened, "rows")
        self._opened, self._stored = opened, dataset.rows
        self._stops = np.append(dataset.firsts[1:], len(dataset.rows["time"]))
        self._columns = {column.name: column for column in dataset.columns()}
        for place, name in enumerate(opened.manifest.columns.static):
            units = opened.scaler.units([name], opened.manifest.ids)
            self._columns.setdefault(name, StoredColumn(dataset, name, "static", place, units))

    def blocks(self, wanted: Sequence[str] | None) -> Iterator[Arrays]:
        """Yield the rows of the ``wanted`` splits, or all."""
        manifest = self._opened.manifest
        kept = [number for number, name in enumerate(manifest.splits) if name in (wanted or ())]
        for block in blocks(len(self._stored["time"]), len(self._columns)):
            rows = np.arange(block.start, block.stop)
            series, split = owner(self._dataset.firsts, rows), np.full(len(rows), -1)
            for number, (first, stop) in enumerate(self._dataset.spans.values()):
                split[(rows >= first[series]) & (rows < stop[series])] = number
            keep = slice(None) if wanted is None else np.isin(split, kept)
            rows, series, split = rows[keep], series[keep], split[keep]
            if len(rows):
                found = {name: self._values(name, rows, series) for name in self._columns} | self._labels(rows)
                keys = ({"series": series} if manifest.ids else {}) | {"time": rows, "split": split}
                yield keys | {_header(name): values for name, values in found.items()}

    def _values(self, name: str, rows: Array, series: Array) -> Array:
        options, column = self._opened.options, self._columns[name]
        array, place = column.array, column.place
        cells = self._stored[array][series if array == "static" else rows, place]
        if column.coded:
            values = cells - 1
        else:
            values = shortest_inverse(cells[:, None], column.units.of(series))[:, 0]
        if array in ("features", "targets"):
            if options.holes:  # A panel stores 0 for them.
                values[~self._stored[f"{array}_mask"][rows, place]] = np.nan
            if self._opened.manifest.facts.forecast:
                values[rows >= options.window.moment(options.window.start_with_stop(self._stops[series]))] = np.nan
        return values

    def _labels(self, rows: Array) -> Arrays:
        facts = self._opened.manifest.facts
        if "labels" not in self._stored:
            return {}
        labels = self._stored["row_labels" if "row_labels" in self._stored else "labels"][rows]
        if facts.integer_label and facts.columns.labels[0] in facts.missing:
            labels = np.where(labels == -1, np.nan, labels)
        return dict(zip(facts.columns.labels, labels.reshape(len(rows), -1).T, strict=True))
