"""Finding, by their values, the numeric columns that hold no readings: constants, counters and parts of the time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import opens, with_previous
from seqcut.ingest.guess.roles import is_named_like_an_id
from seqcut.ingest.steps.clean.clash import rows_of_whole_timestamps
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.options.table import TableOptions
from seqcut.table.rows import LongTable
from seqcut.time import parts
from seqcut.time.step import DAY, HOUR, MINUTE, month_start, months, weekdays

_FEWEST_ROWS = 30  # Fewer may count up or stand still by chance.
_FEWEST_ROWS_OF_A_LIKELY_INDEX = 8  # for a column whose name or place makes it likely to be an index
_HEAD_ROWS = 256
ColumnTest = Callable[[LongTable, Array], bool]  # takes some rows, and one column's cells in those rows


def idle_columns(draft: Draft) -> dict[str, str]:
    """Return the default features that hold no readings, each with its reason: "constant" or "index".

    The saved verdicts are kept as they are, and in those an empty string marks a column of readings. No verdict is
    added if that would leave no numeric feature.
    """
    info, options, saved = draft.info, draft.options, draft.settings.idle
    if not has_default_features(draft):
        return saved
    numeric = [name for name in info.roles.features if name not in info.roles.coded]
    judged = _with_enough_rows(
        [name for name in numeric if name not in saved], info, _distinct_rows(draft.rows, options)
    )
    assert draft.in_file_order is not None
    heads = draft.rows[:_HEAD_ROWS], draft.in_file_order[:_HEAD_ROWS]
    verdicts = dict(saved)
    features = info.roles.places(info.from_input(tuple(numeric)) or numeric)
    for name, place in zip(judged, info.roles.places(judged), strict=True):
        if _is_constant(draft.rows, heads[0], place, features, draft.has_partial_rows):
            verdicts[name] = "constant"
        elif _is_index(draft, heads, place):
            verdicts[name] = "index"
    if all(map(verdicts.get, numeric)):  # The idle columns are all that there is to learn from, so they stay.
        return saved
    return verdicts


def has_default_features(draft: Draft) -> bool:
    """Return whether seqcut chooses the features, and so may leave some out."""
    options = draft.options
    return not (draft.is_applied or options.features or draft.info.schema.features or "preset" in options.given)


def _with_enough_rows(names: list[str], info: TableInfo, rows: int) -> list[str]:
    """Return the columns of ``names`` that a table of this many ``rows`` is long enough to judge.

    In a short table, only the first column and the columns that are named as parts of a date are judged.
    """
    if rows >= _FEWEST_ROWS:
        return names
    if rows < _FEWEST_ROWS_OF_A_LIKELY_INDEX or not info.roles.time:
        return []
    return [name for name in names if name == info.schema.columns[0].name or parts.part_names([name])]


def _is_index(draft: Draft, heads: tuple[LongTable, LongTable], place: int) -> bool:
    """Return whether the value column at ``place`` counts the rows or repeats a part of their time.

    ``heads`` holds the first rows of the sorted table, and the first rows in the order of the file. Testing these rows
    first rules out most columns cheaply.
    """
    assert draft.in_file_order is not None
    sorted_head, file_head = heads
    is_whole = not (sorted_head.values[:, place] % 1).any()
    has_dates = draft.clock.kind == "dates"
    tests: list[ColumnTest] = [_is_the_year] if has_dates else []
    may_count = is_whole and _may_be_a_counter(draft, place, file_head)
    if (
        may_count
        and _counts_within_series(sorted_head, sorted_head.values[:, place])
        and _begins_by_the_time(draft.rows, place)
    ):
        tests.append(_counts_within_series)
    if is_whole and has_dates:
        tests += [partial(_is_date_part, part) for part in _DATE_PARTS]
    if any(_holds_throughout(test, draft.rows, sorted_head, place) for test in tests):
        return True
    return may_count and _holds_throughout(_numbers_the_rows, draft.in_file_order, file_head, place)


def _may_be_a_counter(draft: Draft, place: int, file_head: LongTable) -> bool:
    """Return whether a column may count the rows. Independent rows may just be sorted by it, as by an age."""
    if not draft.options.independent_rows:
        return True
    name = draft.info.roles.values[place]
    return (
        file_head.values[0, place] in (0, 1) or name == draft.info.schema.columns[0].name or is_named_like_an_id(name)
    )


def _begins_by_the_time(table: LongTable, place: int) -> bool:
    """Return whether series that begin together have the same first value, and one that begins later a larger one.

    Then a counter only repeats the time. Otherwise the series differ in it, as products do in their age.
    """
    firsts = table.series_edges()[:-1]
    times, cells = table.time[firsts], table.values[firsts][:, place]
    order = np.argsort(times)
    return bool((np.sign(np.diff(times[order])) == np.sign(np.diff(cells[order]))).all())


def _distinct_rows(table: LongTable, options: TableOptions) -> int:
    """Return how many rows the table has once duplicates are gone. Only the first four blocks are searched."""
    if options.duplicates == "keep":
        return len(table)
    return passes.count(lambda block: opens(block, table.series, table.time), table.narrow_blocks()[:4])


def _holds_throughout(test: ColumnTest, table: LongTable, head: LongTable, place: int) -> bool:
    """Return whether the value column at ``place`` passes ``test`` in all rows. The ``head`` rows are tried first."""

    def fails(block: slice) -> Array:
        rows = table[with_previous(block)]
        return np.array(not test(rows, rows.values[:, place]))

    return test(head, head.values[:, place]) and not passes.some(fails, table.blocks())


def _is_constant(table: LongTable, head: LongTable, place: int, features: list[int], has_partial_rows: bool) -> bool:
    """Return whether the value column at ``place`` has the same value in every row that has any of the ``features``.

    A flag that is either 1 or empty is therefore not constant. With ``has_partial_rows``, all the rows of one time
    count as one row.
    """
    cells = head.values[:, place]
    cells = cells[~np.isnan(cells)]
    if not len(cells) or (cells != cells[0]).any():
        return False

    def differs(block: slice) -> Array:
        if not (part := rows_of_whole_timestamps(table, block)):
            return np.array(False)
        rows = table[part]
        if has_partial_rows:
            firsts = np.flatnonzero(changes(rows.series, rows.time))
        else:
            firsts = np.arange(len(rows))
        has_value = np.logical_or.reduceat(~np.isnan(rows.values[:, place]), firsts)
        has_any_feature = np.logical_or.reduceat(~np.isnan(rows.values[:, features]).all(axis=1), firsts)
        return np.array((np.abs(rows.values[:, place] - cells[0]) > 0).any() or (has_any_feature & ~has_value).any())

    return not passes.some(differs, table.blocks())


def _counts_within_series(rows: LongTable, cells: Array) -> bool:
    """Return whether the cells rise by 1 on every row of each series."""
    within = np.diff(rows.series) == 0
    return bool((np.diff(cells)[within] == 1).all() and (within.any() or len(cells) < _FEWEST_ROWS))


def _numbers_the_rows(rows: LongTable, cells: Array) -> bool:
    """Return whether the cells rise by 1 on every row, also from one series to the next."""
    return bool((np.diff(cells) == 1).all())


def _is_the_year(rows: LongTable, cells: Array) -> bool:
    """Return whether the cells are the year of their row, perhaps with a fraction."""
    return bool((months(rows.wall(slice(None))) // 12 + 1970 == np.floor(cells)).all())


def _is_date_part(part: Callable[[Array], Array], rows: LongTable, cells: Array) -> bool:
    """Return whether the cells equal the ``part``, such as the month, of each row's wall time."""
    return bool((part(rows.wall(slice(None))) == cells).all())


_DATE_PARTS: tuple[Callable[[Array], Array], ...] = (
    lambda wall: months(wall) % 12 + 1,  # the month
    lambda wall: (wall - month_start(months(wall))) // DAY + 1,  # the day of the month
    weekdays,
    lambda wall: wall % DAY // HOUR,  # the hour
    lambda wall: wall % HOUR // MINUTE,  # the minute
)
