"""Columns of numbers that are no readings: constants, counters, and parts of the time. Their values show them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import opens, with_previous
from seqcut.ingest.steps.clean.clash import whole_moments
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.options.table import TableOptions
from seqcut.table.rows import LongTable
from seqcut.time import parts
from seqcut.time.step import DAY, HOUR, MINUTE, month_start, months

_FEWEST_ROWS = 30  # Fewer may count up or stand still by chance.
_FEWEST_ROWS_OF_A_SUSPECT = 8  # for a column whose name or place makes it likely to be an index
_GLANCED_ROWS = 256
Test = Callable[[LongTable, Array], bool]  # of some rows, and of one column's cells in them


def idle_columns(draft: Draft) -> dict[str, str]:
    """Return the saved verdicts, and one for each further default feature: "constant", "index" or an empty string."""
    info, options, saved = draft.info, draft.options, draft.settings.idle
    if not has_default_features(draft):
        return saved
    numbers = [name for name in info.roles.features if name not in info.roles.coded]
    judged = _with_enough_rows([name for name in numbers if name not in saved], info, _length(draft.rows, options))
    assert draft.in_file_order is not None
    heads = draft.rows[:_GLANCED_ROWS], draft.in_file_order[:_GLANCED_ROWS]
    verdicts, features = dict(saved), info.roles.places(numbers)
    for name, place in zip(judged, info.roles.places(judged), strict=True):
        if _is_constant(draft.rows, heads[0], place, features, draft.has_partial_rows):
            verdicts[name] = "constant"
        elif _is_index(draft, heads, place):
            verdicts[name] = "index"
    if all(map(verdicts.get, numbers)):  # Then they are all that there is to learn from.
        return saved
    return verdicts


def has_default_features(draft: Draft) -> bool:
    """Return whether seqcut chooses the features, and so may leave some out."""
    options = draft.options
    return not (draft.is_applied or options.features or draft.info.schema.features or "preset" in options.said)


def _with_enough_rows(names: list[str], info: TableInfo, rows: int) -> list[str]:
    """Return the columns that can be judged. In a short table, those are the first column and the parts of a date."""
    if rows >= _FEWEST_ROWS:
        return names
    if rows < _FEWEST_ROWS_OF_A_SUSPECT or not info.roles.time:
        return []
    return [name for name in names if name == info.schema.columns[0].name or parts.part_names([name])]


def _is_index(draft: Draft, heads: tuple[LongTable, LongTable], place: int) -> bool:
    """Return whether a column counts the rows or repeats a part of their time.

    ``heads`` are the first rows, sorted and in the order of the file. Most columns fail on those already.
    """
    assert draft.in_file_order is not None
    is_whole, has_dates = not (heads[0].values[:, place] % 1).any(), draft.clock.kind == "dates"
    tests: list[Test] = [_is_the_year] if has_dates else []
    if is_whole:
        tests += [_counts, *(partial(_is_part, part) for part in _PARTS if has_dates)]
    if any(_holds_throughout(test, draft.rows, heads[0], place) for test in tests):
        return True
    return is_whole and _holds_throughout(_numbers_the_rows, draft.in_file_order, heads[1], place)


def _length(table: LongTable, options: TableOptions) -> int:
    """Return how many rows the table has once repeats are gone. A long table is counted only in part."""
    if options.duplicates == "keep":
        return len(table)
    return passes.count(lambda block: opens(block, table.series, table.time), table.narrow_blocks()[:4])


def _holds_throughout(test: Test, table: LongTable, head: LongTable, place: int) -> bool:
    def fails(block: slice) -> Array:
        rows = table[with_previous(block)]
        return np.array(not test(rows, rows.values[:, place]))

    return test(head, head.values[:, place]) and not passes.some(fails, table.blocks())


def _is_constant(table: LongTable, head: LongTable, place: int, features: list[int], has_partial_rows: bool) -> bool:
    """Return whether a column has one value in every row that has any feature. A flag that is 1 or empty has not."""
    cells = head.values[:, place]
    if not len(cells := cells[~np.isnan(cells)]) or (cells != cells[0]).any():
        return False

    def differs(block: slice) -> Array:
        if not (part := whole_moments(table, block)):
            return np.array(False)
        rows = table[part]
        if has_partial_rows:
            firsts = np.flatnonzero(changes(rows.series, rows.time))
        else:
            firsts = np.arange(len(rows))
        has_it = np.logical_or.reduceat(~np.isnan(rows.values[:, place]), firsts)
        has_any = np.logical_or.reduceat(~np.isnan(rows.values[:, features]).all(axis=1), firsts)
        return np.array((np.abs(rows.values[:, place] - cells[0]) > 0).any() or (has_any & ~has_it).any())

    return not passes.some(differs, table.blocks())


def _counts(rows: LongTable, cells: Array) -> bool:
    """Return whether the cells rise by 1 on every row of each series."""
    within = np.diff(rows.series) == 0
    return bool((np.diff(cells)[within] == 1).all() and (within.any() or len(cells) < _FEWEST_ROWS))


def _numbers_the_rows(rows: LongTable, cells: Array) -> bool:
    return bool((np.diff(cells) == 1).all())


def _is_the_year(rows: LongTable, cells: Array) -> bool:
    """Return whether the cells are the year of their row, perhaps with a fraction."""
    return bool((months(rows.wall(slice(None))) // 12 + 1970 == np.floor(cells)).all())


def _is_part(part: Callable[[Array], Array], rows: LongTable, cells: Array) -> bool:
    return bool((part(rows.wall(slice(None))) == cells).all())


_PARTS: tuple[Callable[[Array], Array], ...] = (
    lambda wall: months(wall) % 12 + 1,  # the month
    lambda wall: (wall - month_start(months(wall))) // DAY + 1,  # the day of the month
    lambda wall: (wall // DAY + 3) % 7,  # the weekday, from Monday as 0
    lambda wall: wall % DAY // HOUR,
    lambda wall: wall % HOUR // MINUTE,
)
