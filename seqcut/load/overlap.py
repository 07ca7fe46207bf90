"""Whether one dataset of a mix trains on rows that another holds in val or test."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, bisect
from seqcut.load.columns import DatasetRows
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import quote
from seqcut.time.step import time_text

_COMPARED_ROWS, _COMPARED_SERIES = 200, 20


class _Spans(NamedTuple):
    """The rows of each series in one split of a dataset, and their first and last times."""

    opened: OpenedDataset
    split: str
    rows: tuple[Array, Array]
    first: Array
    last: Array  # It lies before the first where a series has no row.


def refuse_overlap(datasets: Sequence[OpenedDataset]) -> None:
    """Refuse datasets where that is so, as far as their sources, series, times and values show it."""
    spans = [_spans(opened, split) for opened in datasets if opened.has_rows for split in opened.manifest.splits]
    trained, held = ([each for each in spans if (each.split == "train") == wanted] for wanted in (True, False))
    for train, other in itertools.product(trained, held):
        if train.opened.manifest.checksum != other.opened.manifest.checksum and (where := _shared(train, other)):
            one, two = train.opened.folder.name, other.opened.folder.name
            raise SeqcutError(
                f"{one} trains on rows that {two} holds in {other.split}{where}",
                "split them at the same dates, as in --split 2021-01-01,2021-07-01, or mix only one of them",
            )


def _spans(opened: OpenedDataset, split: str) -> _Spans:
    (first, stop), time = opened.split_rows(split), opened.rows("mix")["time"]
    begins, ends = time.take(first, mode="clip"), time.take(stop - 1, mode="clip")
    return _Spans(opened, split, (first, stop), begins, np.where(first < stop, ends, begins - 1))


def _shared(train: _Spans, other: _Spans) -> str:
    """Return words that say where both hold the same rows, or nothing."""
    one, two = train.opened, other.opened
    columns = [
        name
        for name in two.design.targets or two.design.roles.features
        if name in one.design.roles.features + one.design.targets
    ]
    if not columns or train.last.max() < other.first.min() or other.last.max() < train.first.min():
        return ""
    names, own, theirs = np.intersect1d(one.manifest.ids or [""], two.manifest.ids or [""], return_indices=True)
    first, last = np.maximum(train.first[own], other.first[theirs]), np.minimum(train.last[own], other.last[theirs])
    sources = [{source.digest for source in each.manifest.sources if not source.joined} for each in (one, two)]
    same_file = (
        sources[0] == sources[1]
        and one.manifest.options.where == two.manifest.options.where
        and one.manifest.options.sheet == two.manifest.options.sheet
    )
    for place in np.flatnonzero(first <= last)[:_COMPARED_SERIES]:
        cells = (
            _cells(each, series[place], first[place], columns[0]) for each, series in ((train, own), (other, theirs))
        )
        if same_file or _are_the_same(*cells):
            time = time_text(first[place : place + 1], None, two.step)[0]
            return f", from {time}" + (f" in series {quote(names[place])}" if names[place] else "")
    return ""


def _cells(spans: _Spans, series: int, since: int, name: str) -> tuple[Array, Array]:
    """Return the times and the values of a column's first rows from some time on."""
    dataset, (first, stop) = DatasetRows(spans.opened, "mix"), (edge[series : series + 1] for edge in spans.rows)
    start = bisect(dataset.rows["time"], first, stop, since)[0]
    rows = np.arange(start, min(start + _COMPARED_ROWS, stop[0]))
    return dataset.rows["time"][rows], next(each for each in dataset.columns() if each.name == name).cells(rows)


def _are_the_same(one: tuple[Array, Array], other: tuple[Array, Array]) -> bool:
    _, own, theirs = np.intersect1d(one[0], other[0], return_indices=True)
    return len(np.unique(one[1][own])) > 2 and np.allclose(one[1][own], other[1][theirs], equal_nan=True)
