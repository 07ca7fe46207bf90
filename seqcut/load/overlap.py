"""Refusing a mix in which one dataset trains on rows that another holds in val or test."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, bisect, sample
from seqcut.load.columns import DatasetRows
from seqcut.load.copies import count_of_trained_rows, stored_cells
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import counted, quote
from seqcut.time.step import time_text

_COMPARED_ROWS, _COMPARED_SERIES, _PROBED_ROWS = 200, 20, 50


class _Spans(NamedTuple):
    """The rows of each series in one split of a dataset, and their first and last times."""

    opened: OpenedDataset
    split: str
    rows: tuple[Array, Array]
    first: Array
    last: Array  # less than ``first`` for a series that has no row in the split


def refuse_overlap(datasets: Sequence[OpenedDataset]) -> None:
    """Refuse the datasets if one trains on another's val or test rows.

    Rows are recognised by their source files, series, times and values. Datasets without ``rows/`` are not compared.
    """
    spans = [_spans(opened, split) for opened in datasets if opened.has_rows for split in opened.manifest.splits]
    trained = [each for each in spans if each.split == "train"]
    held_out = [each for each in spans if each.split != "train"]
    for train, other in itertools.product(trained, held_out):
        if train.opened.manifest.checksum == other.opened.manifest.checksum:
            continue
        if _are_known_only_by_values(train.opened, other.opened):
            _refuse_copies(train, other)
        if train.opened.design.numbers_its_rows or other.opened.design.numbers_its_rows:
            continue
        if where := _describe_overlap(train, other) or _describe_renamed_overlap(train, other):
            one, two = train.opened.folder.name, other.opened.folder.name
            if other.opened.manifest.options.splits_whole_series:
                alike = "hold out the same series in both, with --val-where and --test-where"
            else:
                alike = "split them at the same dates, as in --split 2021-01-01,2021-07-01"
            raise SeqcutError(
                f"{one} trains on rows that {two} holds in {other.split}{where}", f"{alike}, or mix only one of them"
            )


def _are_known_only_by_values(one: OpenedDataset, other: OpenedDataset) -> bool:
    """Return whether the series and times of two datasets need not show which of their labelled rows are the same."""
    designs = one.design, other.design
    if any(design.mode == "rows" for design in designs):
        return True
    return all(design.roles.labels for design in designs) and one.design.roles.ids != other.design.roles.ids


def _refuse_copies(train: _Spans, other: _Spans) -> None:
    """Refuse rows that one dataset trains on and the other holds out, as their values show."""
    features = other.opened.design.roles.features
    if count := count_of_trained_rows(train.opened, features, stored_cells(other.opened), other.rows):
        raise SeqcutError(
            f"{train.opened.folder.name} trains on {counted(count, 'row')} that {other.opened.folder.name} holds in "
            f"{other.split}",
            "hold out the same rows in both, with --val-where and --test-where, or mix only one of them",
        )


def _spans(opened: OpenedDataset, split: str) -> _Spans:
    first, stop = opened.split_rows(split)
    time = opened.rows("mix")["time"]
    begins, ends = time.take(first, mode="clip"), time.take(stop - 1, mode="clip")
    return _Spans(opened, split, (first, stop), begins, np.where(first < stop, ends, begins - 1))


def _describe_overlap(train: _Spans, other: _Spans) -> str:
    """Return words that say from when both splits hold the same rows, or an empty string if none were found."""
    columns = _common_columns(train.opened, other.opened)
    if not columns or train.last.max() < other.first.min() or other.last.max() < train.first.min():
        return ""
    ids, train_series, other_series = np.intersect1d(
        train.opened.manifest.ids or [""], other.opened.manifest.ids or [""], return_indices=True
    )
    first = np.maximum(train.first[train_series], other.first[other_series])
    last = np.minimum(train.last[train_series], other.last[other_series])
    same_source = _have_same_source(train.opened, other.opened)
    for place in np.flatnonzero(first <= last)[:_COMPARED_SERIES]:
        trained = (_cells(train, train_series[place], first[place], name) for name in columns)
        held_out = (_cells(other, other_series[place], first[place], name) for name in columns)
        # The first column that varies decides. One that hardly does, such as an age, may agree by chance.
        verdicts = (_agreement(*pair) for pair in zip(trained, held_out, strict=True))
        if same_source or next((verdict for verdict in verdicts if verdict is not None), False):
            time = time_text(first[place : place + 1], None, other.opened.step)[0]
            return f", from {time}" + (f" in series {quote(ids[place])}" if ids[place] else "")
    return ""


def _describe_renamed_overlap(train: _Spans, other: _Spans) -> str:
    """Return what ``_describe_overlap`` does, for datasets of one file whose series or columns have other names.

    Some held-out stretches are looked for in every series and column of train.
    """
    if _source_digests(train.opened).isdisjoint(_source_digests(other.opened)):
        return ""
    trained, held_out = DatasetRows(train.opened, "mix"), DatasetRows(other.opened, "mix")
    wanted = other.opened.design.targets or other.opened.design.roles.features
    probed = [column for column in held_out.columns() if column.name in wanted and not column.coded]
    (overlapping,) = np.nonzero((other.first <= other.last) & (other.first <= train.last.max()))
    for series in overlapping[sample(len(overlapping), _COMPARED_SERIES)]:
        since = max(other.first[series], train.first[train.first <= train.last].min())
        first, stop = train.rows
        starts = bisect(trained.rows["time"], first, stop, since)
        rows = np.minimum(starts[starts < stop, None] + np.arange(_PROBED_ROWS), stop[starts < stop, None] - 1)
        if not len(rows):
            continue
        times = trained.rows["time"][rows.ravel()].reshape(rows.shape)
        columns = (column for column in trained.columns() if not column.coded)
        candidates = [column.cells(rows.ravel()).reshape(rows.shape) for column in columns]
        for column in probed[:_COMPARED_SERIES]:
            probe = _cells(other, series, since, column.name)
            if any(_holds_the_probe(times, cells, probe) for cells in candidates):
                return f", from {time_text(np.array([since]), None, other.opened.step)[0]} in {quote(column.name)}"
    return ""


def _holds_the_probe(times: Array, cells: Array, probe: tuple[Array, Array]) -> bool:
    """Return whether any row of ``times`` and ``cells`` agrees with the times and the values of a ``probe``."""
    if not len(probe[0]):
        return False
    places = np.minimum(np.searchsorted(probe[0], times), len(probe[0]) - 1)
    agrees = (probe[0][places] != times) | np.isclose(probe[1][places], cells, equal_nan=True)
    return any(_agreement((times[row], cells[row]), probe) for row in np.flatnonzero(agrees.all(axis=1))[:100])


def _source_digests(opened: OpenedDataset) -> set[str]:
    """Return the hashes of a dataset's input files, not counting joined files."""
    return {source.digest for source in opened.manifest.sources if not source.joined}


def _common_columns(trained: OpenedDataset, other: OpenedDataset) -> list[str]:
    """Return the targets of ``other``, or its features if it has no targets, that ``trained`` also uses.

    Categories come last, since their codes may differ.
    """
    used, roles = trained.design.roles.features + trained.design.targets, other.design.roles
    return sorted((name for name in other.design.targets or roles.features if name in used), key=roles.coded.count)


def _have_same_source(one: OpenedDataset, other: OpenedDataset) -> bool:
    """Return whether two datasets were made from the same rows of the same files, not counting joined files."""
    return (
        _source_digests(one) == _source_digests(other)
        and one.manifest.options.where == other.manifest.options.where
        and one.manifest.options.sheet == other.manifest.options.sheet
    )


def _cells(spans: _Spans, series: int, since: int, name: str) -> tuple[Array, Array]:
    """Return the times and the values of a column in the first rows of one series from the time ``since`` on."""
    dataset = DatasetRows(spans.opened, "mix")
    first, stop = (edge[series : series + 1] for edge in spans.rows)
    start = bisect(dataset.rows["time"], first, stop, since)[0]
    rows = np.arange(start, min(start + _COMPARED_ROWS, stop[0]))
    return dataset.rows["time"][rows], next(each for each in dataset.columns() if each.name == name).cells(rows)


def _agreement(one: tuple[Array, Array], other: tuple[Array, Array]) -> bool | None:
    """Return whether two pairs of times and values agree at their common times.

    Return None if they do, but have too few distinct values for that to count.
    """
    _, in_one, in_other = np.intersect1d(one[0], other[0], return_indices=True)
    if not np.allclose(one[1][in_one], other[1][in_other], equal_nan=True):
        return False
    return True if len(np.unique(one[1][in_one])) > 2 else None
