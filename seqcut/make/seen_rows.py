"""Whether new rows are, in part, those that an earlier dataset trained on. Such rows must not be scored."""

from collections.abc import Callable
from typing import cast

import numpy as np

from seqcut.arrays import Array, bisect, sample, stretch_of
from seqcut.engine.lazy import LazyArray
from seqcut.load.columns import DatasetRows, StoredColumn
from seqcut.load.copies import count_of_trained_rows
from seqcut.load.opened import OpenedDataset
from seqcut.make.like import with_trained_times
from seqcut.make.subjects import warn_of_trained_subjects
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted
from seqcut.options.table import Names
from seqcut.recipe.scaled.scaled_table import ScaledTable
from seqcut.recipe.trained import TrainedTimes, on_the_clock_of, trained_series
from seqcut.table.table import Table
from seqcut.time.step import wall_clock

_COMPARED_ROWS = 2000
# Rounding and corrections move a value by less than this share of its change from the row before.
_DIFFERENCE_PER_CHANGE = 1 / 3
_FEWEST_PAIRS_OF_A_SERIES = 20  # Fewer might agree by chance, as small counts do.
_NEVER_TRAINED = 0, -1  # a span whose last time is less than its first


def times_trained_on(parent: OpenedDataset, table: Table, can_be_scored: bool) -> TrainedTimes | None:
    """Return when the ``parent`` trained on each series, or None if the new table has other readings at those times.

    Another site or another recording may have the same times, so the values are compared. An exported recipe has no
    values. Then the same series at the same dates counts as the same readings, and a counter proves nothing.

    If the table has none of those times, or is only for a forecast, they are kept for what is later made from it.
    """
    recipe = with_trained_times(parent)
    if not (trained := on_the_clock_of(table, recipe.trained, recipe.settings)):
        return None
    if parent.design.numbers_its_rows:  # Such rows have no time, and may come in any order.
        has_copies = _count_of_copies(parent, table, table.edges[:-1])
        return TrainedTimes([0], [np.iinfo(np.int64).max]) if has_copies else None
    known = max(len(parent.manifest.ids), 1)
    spans = np.tile(_NEVER_TRAINED, (max(len(table.series.every_id or ()), known), 1)).T
    spans[:, :known] = np.broadcast_arrays(*trained)
    numbers = table.series.numbers_among_all
    first, last = spans[:, numbers]
    time = table.rows.time
    overlaps = (time[table.edges[:-1]] <= last) & (time[table.edges[1:] - 1] >= first)
    is_compared = can_be_scored and overlaps.any()
    has_trained_rows = is_compared and _are_the_same_rows(parent, table, np.flatnonzero(overlaps))
    if can_be_scored and parent.manifest.options.splits_whole_series:
        # The trained rows themselves are never scored, but an export that holds them may have later ones too.
        has_other_rows = (time[table.edges[1:] - 1] > last) | (first > last) | (not has_trained_rows)
        warn_of_trained_subjects(table, spans[0] <= spans[1], has_other_rows, parent.manifest.options.split_by)
    return TrainedTimes(*spans.tolist()) if has_trained_rows or not is_compared else None


def _are_the_same_rows(parent: OpenedDataset, table: Table, overlapping: Array) -> bool:
    """Return whether the ``overlapping`` series of a table have the parent's readings at the times of its training."""
    if not (parent.has_rows and "train" in parent.manifest.splits):
        return table.axis.clock.kind == "dates"
    if _have_the_same_values(parent, table, table.series.numbers_among_all, overlapping):
        return True
    # Independent rows may share a time, which then does not say which of them to compare.
    return parent.design.mode == "rows" and _count_of_copies(parent, table, table.edges[:-1]) > 0


def check_held_out_rows(parent: OpenedDataset, table: Table, scaled: ScaledTable) -> None:
    """Look in val and test for rows that the dataset of ``--like`` trained on, and that only their values give away.

    Those are rows without a time, which get a warning, and rows that now have other ids, which are refused.
    Other rows of a subject that it trained on get a warning too.
    """
    if parent.design.has_members or table.roles.grouped:
        return
    numbers, timelines = table.series.numbers_among_all, scaled.index.timelines
    train_stops, test_stops = (timelines.span(split)[1][numbers] for split in ("train", "test"))
    has_other_ids = parent.design.roles.ids != table.roles.ids
    if not (parent.design.numbers_its_rows or has_other_ids):
        was_trained = trained_series(table, with_trained_times(parent).trained)
        warn_of_trained_subjects(table, was_trained, train_stops < test_stops)
        return
    if not (count := _count_of_copies(parent, table, train_stops)):
        return
    message = f"{counted(count, 'row')} that the dataset of --like trained on lie in val or test"
    advice = add(refit=True).when("a new model will be trained"), use("choose the rows to test with", "test_where")
    if not parent.design.numbers_its_rows:
        raise SeqcutError(f"{message}, since --id has changed", *advice)
    warn(message, *advice)


def _count_of_copies(parent: OpenedDataset, table: Table, firsts: Array) -> int:
    """Return how many rows equal one that the parent trained on, counting each series from its row in ``firsts``."""

    def cells(name: str, part: slice) -> Array:
        return table.rows.values[part][:, table.roles.values.index(name)]

    rows = firsts, table.edges[1:]
    return count_of_trained_rows(parent, table.roles.values, cells, rows) if parent.has_rows else 0


def _have_the_same_values(parent: OpenedDataset, table: Table, numbers: Array, overlapping: Array) -> bool:
    """Return whether most of a sample of the parent's training rows that the new table has are the same in it.

    ``numbers`` has the parent's number of each series of the table, and ``overlapping`` the series to look at.
    """
    stored, new = DatasetRows(parent, "apply"), table.rows
    first, stop = (edge[numbers[overlapping]] for edge in parent.split_rows("train"))
    new_first, new_stop = table.edges[overlapping], table.edges[overlapping + 1]
    old_time, new_time = stored.rows["time"], new.time
    if parent.recipe.settings.has_wall_times or table.settings.has_wall_times:
        old_time = _on_the_wall_clock(old_time, stored.rows.offsets)
        new_time = _on_the_wall_clock(new_time, lambda rows: new.times(rows)[1])
    first = bisect(old_time, first, stop, new_time[new_first])
    stop = bisect(old_time, first, stop, new_time[new_stop - 1] + 1)
    edges = np.append(0, np.cumsum(stop - first))
    picks = sample(int(edges[-1]), _COMPARED_ROWS)
    series = stretch_of(edges, picks)
    rows = first[series] + picks - edges[series]
    times = old_time[rows]
    new_rows = np.minimum(bisect(new_time, new_first[series], new_stop[series], times), new_stop[series] - 1)
    # An export may stamp a reading otherwise, such as at the end of its day. So both neighbours in time are tried.
    neighbours = new_rows, np.maximum(new_rows - 1, new_first[series])
    are_near = [np.abs(new_time[each] - times) < table.axis.step.nominal for each in neighbours]
    has_neighbours = bool(np.any(are_near))
    columns = [each for each in stored.columns() if not each.coded and each.name in table.roles.values]
    column = _telling_column(columns, parent.design.targets, rows)
    if column is None or not has_neighbours:
        # After --like, the parent answers for the training rows of an earlier dataset too, whose values it lacks.
        may_be_inherited = "like" in (parent.manifest.json.get("parent") or {})
        return (has_neighbours or may_be_inherited) and table.axis.clock.kind == "dates"
    place = table.roles.values.index(column.name)
    old, changes = column.cells(rows), _changes(column, rows)
    return any(
        _mostly_agree(old[is_near], new.values[each[is_near]][:, place], changes[is_near], series[is_near])
        for each, is_near in zip(neighbours, are_near, strict=True)
        if 2 * is_near.sum() >= np.any(are_near, axis=0).sum()
    )


def _telling_column(columns: list[StoredColumn], targets: Names, rows: Array) -> StoredColumn | None:
    """Return the column by which the same readings are best known: a target, or else the first that often changes.

    The weather or a price may be the same for another site, and an age for another visit.
    """
    if target := next((each for each in columns if each.name in targets), None):
        return target
    changing = (each for each in columns if 2 * np.count_nonzero(_changes(each, rows)) > len(rows))
    return next(changing, None) or max(columns, key=lambda each: np.count_nonzero(_changes(each, rows)), default=None)


def _changes(column: StoredColumn, rows: Array) -> Array:
    """Return how far the cells of some rows lie from those of the rows before."""
    return np.nan_to_num(np.abs(column.cells(rows) - column.cells(np.maximum(rows - 1, 0))))


def _on_the_wall_clock(time: Array, offsets_of: Callable[[Array], Array | None]) -> Array:
    """Return a column of times as the wall clock shows them. Only the rows that are asked for are computed."""
    return cast(Array, LazyArray(time.shape, time.dtype, lambda rows: wall_clock(time[rows], offsets_of(rows))))


def _mostly_agree(old: Array, new: Array, changes: Array, series: Array) -> bool:
    """Return whether most pairs of values are nearly equal, given how much each ``old`` one ``changes`` in a step.

    It is enough that nearly all pairs of one of the ``series`` are. Pairs of zeros are left aside, since
    rare sales agree in those.
    """
    is_telling = ~np.isnan(old + new) & ((old != 0) | (new != 0))
    is_rounded = (old.round(1) == new) | (old.round(2) == new)
    agrees = is_rounded | np.isclose(old, new, rtol=1e-4, atol=_DIFFERENCE_PER_CHANGE * changes)
    pairs, agreeing = (np.bincount(series, marks) for marks in (is_telling, is_telling & agrees))
    is_a_copy = (pairs >= _FEWEST_PAIRS_OF_A_SERIES) & (agreeing >= 0.9 * pairs)
    return bool(2 * agreeing.sum() > pairs.sum() or is_a_copy.any())
