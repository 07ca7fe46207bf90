"""Columns of numbers that are no readings: constants, counters, and parts of the time. Their values show them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable, opens, with_previous
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing
from seqcut.options import phrases
from seqcut.options.table import TableOptions
from seqcut.table.clean.clash import whole_moments
from seqcut.table.reshape.value import TableInfo
from seqcut.time import parts
from seqcut.time.axis import Clock
from seqcut.time.step import DAY, HOUR, MINUTE, month_start, months

# Fewer rows than the first may count or stand still by chance. From the second on, a name or a place may vouch for it.
_FEWEST_ROWS, _FEWEST_VOUCHED_ROWS, _GLANCED_ROWS = 30, 8, 256
_REASONS = {"constant": "the same in every row", "index": "counters, or parts of the time"}
Test = Callable[[LongTable, Array], bool]  # of some rows, and of one column's cells in them


def without_idle_columns(
    table: LongTable, in_file_order: LongTable, info: TableInfo, clock: Clock, options: TableOptions
) -> tuple[LongTable, TableInfo]:
    """Return the sorted table without those of its default features that are no readings, if others are."""
    roles = info.roles
    if options.features or info.schema.features or "preset" in options.said:
        return table, info
    if (length := _length(table, options)) < _FEWEST_VOUCHED_ROWS:
        return table, info
    tests: list[tuple[LongTable, Test]] = [(table, _counts), (in_file_order, _numbers_the_rows)]
    if clock.kind == "dates":
        tests += [(table, partial(_is_part, part)) for part in _PARTS]
    head, reasons = {id(rows): rows[:_GLANCED_ROWS] for rows in (table, in_file_order)}, {}
    numbers = [name for name in roles.features if name not in roles.coded]
    for name, place in zip(numbers, roles.places(numbers), strict=True):
        leads = name == info.schema.columns[0].name
        if length < _FEWEST_ROWS and not (roles.time and (leads or parts.part_names([name]))):
            continue
        if _is_constant(table, head[id(table)], place, roles.places(numbers), options):
            reasons[name] = "constant"
            continue
        first = head[id(table)].values[:, place]
        own: list[tuple[LongTable, Test]] = [(table, _is_the_year)] if clock.kind == "dates" else []
        for rows, test in own + (tests if not (first % 1).any() else []):
            if test(head[id(rows)], head[id(rows)].values[:, place]) and _holds_throughout(test, rows, place):
                reasons[name] = "index"
                break
    named = [*options.target, *roles.logged, *roles.zeroed, *dict(roles.delayed), *roles.weight]
    named += [phrases.aggregate(text)[0] for text in options.agg]
    kept = {column.name for name in named if (column := info.schema.find(name))}
    idle = {name: why for name, why in reasons.items() if name not in kept and info.own((name,))}
    if not idle or len(reasons) == len(numbers):
        return table, info
    for why, words in _REASONS.items():
        if names := [name for name in idle if idle[name] == why]:
            notice(f"left out as {words}: {listing(names)}", use("", "features").then("can name them"))
    features, targets = (tuple(name for name in names if name not in idle) for names in (roles.features, roles.targets))
    fewer = replace(roles, features=features, targets=targets)
    places, values = roles.places(fewer.values), table.values
    table = replace(table, values=passes.computed(lambda block: values[block].take(places, axis=1), table.blocks()))
    return table, replace(info, roles=fewer, left_out=info.left_out | idle)


def _length(table: LongTable, options: TableOptions) -> int:
    """Return how many rows the table has once repeats are gone. A long table is counted only in part."""
    if options.duplicates == "keep":
        return len(table)
    return passes.count(lambda block: opens(block, table.series, table.time), table.narrow_blocks()[:4])


def _holds_throughout(test: Test, table: LongTable, place: int) -> bool:
    def fails(block: slice) -> Array:
        rows = table[with_previous(block)]
        return np.array(not test(rows, rows.values[:, place]))

    return not passes.some(fails, table.blocks())


def _is_constant(table: LongTable, head: LongTable, place: int, features: list[int], options: TableOptions) -> bool:
    """Return whether a column has one value in every row that has any feature. A flag that is 1 or empty has not."""
    cells = head.values[:, place]
    if not len(cells := cells[~np.isnan(cells)]) or (cells != cells[0]).any():
        return False

    def differs(block: slice) -> Array:
        if not (part := whole_moments(table, block)):
            return np.array(False)
        rows = table[part]
        if options.pivot or options.as_of:  # There the rows of one time are pieces of one row.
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
