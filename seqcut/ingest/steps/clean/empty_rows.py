"""Rows that hold no reading, such as a logger's note that its lid was opened. They say nothing about the time axis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays, bisect
from seqcut.engine import passes
from seqcut.ingest.steps.draft import Draft
from seqcut.options.table import Names
from seqcut.table.rows import LongTable, on_step
from seqcut.time.step import Step


def _measured_columns(draft: Draft) -> Names:
    """Return the input's own columns that are neither static nor known ahead."""
    roles = draft.info.roles
    return tuple(name for name in draft.info.from_input(roles.values) if name not in roles.known + roles.static)


def _lack_all(table: LongTable, places: list[int], block: slice) -> Array:
    """Return which rows of a block have no value in any of some columns. Given no columns, no row lacks any."""
    values = table.values[block]
    if not places:
        return np.zeros(len(values), bool)
    lack_all = np.isnan(values[:, places[0]])
    rows = np.flatnonzero(lack_all)  # Only where the first column is empty do the others have to be read.
    lack_all[rows] = np.isnan(values[rows][:, places]).all(axis=1)
    return lack_all


def are_empty(draft: Draft, block: slice) -> Array:
    """Return which rows of a block hold no reading."""
    return _lack_all(draft.rows, draft.info.roles.places(_measured_columns(draft)), block)


def rows_with_readings(draft: Draft) -> LongTable:
    """Return the rows that are not empty. Only their series and times are to be read."""
    return times_with_a_value(draft, _measured_columns(draft))


def times_with_a_value(draft: Draft, columns: Names) -> LongTable:
    """Return the rows that have a value in any of some columns. Only their series and times are to be read."""
    table = draft.rows
    lack_all = partial(_lack_all, table, draft.info.roles.places(columns))
    if not passes.some(lack_all, table.blocks()):
        return table

    def times(block: slice) -> Arrays:
        rows = table[block]
        return replace(rows, values=rows.values[:, :1])[~lack_all(block)].columns()

    return LongTable(**passes.gathered(times, table.blocks()))


def rows_on_the_axis(draft: Draft, step: Step) -> LongTable:
    """Return the table without the empty rows that lie between the steps of their series, or on its weekend."""
    table = draft.rows
    read = rows_with_readings(draft)
    if len(read) in (0, len(table)):
        return table
    if step.unit != "business" and on_step(table, step) == len(table) - len(draft.info.series):
        return table
    exact = replace(step, closed=0)

    def is_on_the_axis(rows: Array, neighbours: list[Array]) -> Array:
        own = exact.positions(*table.times(rows))
        apart = np.array([exact.in_steps(np.abs(own - exact.positions(*read.times(each)))) for each in neighbours])
        shares_a_step = ((apart == 0) & (read.time[neighbours[1]] != table.time[rows])).any(axis=0)
        return (apart % step.size == 0).any(axis=0) & ~shares_a_step & step.is_usual_day(table.wall(rows))

    return _with_some_empty_rows(draft, read, is_on_the_axis)


def rows_with_a_step_of_their_own(draft: Draft, step: Step) -> LongTable:
    """Return the table without the empty rows that lie too near to a reading to stand for one that is missing."""
    table, read = draft.rows, rows_with_readings(draft)
    if len(read) in (0, len(table)):
        return table

    def is_far_enough(rows: Array, neighbours: list[Array]) -> Array:
        return np.all([4 * np.abs(table.time[rows] - read.time[each]) >= 3 * step.size for each in neighbours], axis=0)

    return _with_some_empty_rows(draft, read, is_far_enough)


def _with_some_empty_rows(draft: Draft, read: LongTable, stay: Callable[[Array, list[Array]], Array]) -> LongTable:
    """Return the table with only those empty rows that ``stay``, and those of series that have no reading.

    ``stay`` is given some empty rows, and the rows of ``read`` before and after each in its series.
    """
    table, edges = draft.rows, read.series_edges()
    present = read.series[edges[:-1]]

    def stays(block: slice) -> Array:
        rows = block.start + np.flatnonzero(are_empty(draft, block) & np.isin(table.series[block], present))
        place = np.searchsorted(present, table.series[rows])
        following = bisect(read.time, edges[place], edges[place + 1], table.time[rows])
        neighbours = [np.maximum(following - 1, edges[place]), np.minimum(following, edges[place + 1] - 1)]
        kept = np.ones(block.stop - block.start, bool)
        kept[rows - block.start] = stay(rows, neighbours)
        return kept

    return table.where(stays)
