"""Recording the range of each column, and refusing sentinels: numbers such as -9999 that mean a missing reading."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.guess import sentinels
from seqcut.ingest.parsing.numbers import missing_numbers
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.errors import FixableError
from seqcut.messages.hints import add
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted, quote
from seqcut.options.table import Reading, TableOptions
from seqcut.table.rows import LongTable
from seqcut.table.settings import Settings


def check_ranges(draft: Draft) -> Draft:
    """Save the range of each numeric column in the settings, and refuse a sentinel at either end of a range."""
    roles = draft.info.roles
    ends = zip(roles.inputs, _table_extremes(draft.rows).T.tolist(), strict=False)
    ranges = {name: bounds for name, bounds in ends if name not in roles.coded and not np.isnan(bounds[0])}
    _refuse_sentinels(draft.rows, draft.info, ranges, draft.options, draft.settings)
    return draft.with_settings(ranges=ranges)


def _table_extremes(table: LongTable) -> Array:
    """Return the lowest and the highest value of each column, as (2, columns). An empty column has NaN."""
    return passes.total(lambda block: _column_extremes(table.values[block].T), table.blocks(), _wider)


def _column_extremes(columns: Array) -> Array:
    """Return the lowest and the highest values as (2, columns), given the values as (columns, rows)."""
    columns = np.ascontiguousarray(columns)  # NumPy is slow along a short last axis.
    return np.stack([np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)])


def _wider(one: Array, other: Array) -> Array:
    """Return the ranges that cover both ``one`` and ``other``. All three have the shape (2, columns)."""
    return np.stack([np.fmin(one[0], other[0]), np.fmax(one[1], other[1])])


def _refuse_sentinels(
    table: LongTable, info: TableInfo, ranges: Mapping[str, Sequence[float]], options: TableOptions, settings: Settings
) -> None:
    """Refuse a number that stands for a missing reading. For new data, the dataset's saved range counts too."""
    real = missing_numbers(Reading(na=options.not_na))
    for name, ends in ranges.items():
        suspects = [value for value in ends if value in sentinels.CODES and value not in real]
        if not suspects:
            continue
        (place,) = info.roles.places([name])
        others, readings = passes.total(partial(_real_readings, table, place), table.blocks(), _merge_readings)
        if name in settings.ranges:
            others = _wider(others, np.array(settings.ranges[name])[:, None])
            readings = sentinels.FEWEST_READINGS
        for value in suspects:
            if sentinels.are_sentinels(np.array([value]), others[0], others[1], np.array([readings]))[0]:
                _refuse_sentinel(table, info, name, value, others[:, 0], options)


def _real_readings(table: LongTable, place: int, block: slice) -> tuple[Array, int]:
    """Return the range and the number of a column's values in a block, leaving out all possible sentinels."""
    cells = table.values[block, place]
    cells = np.where(np.isin(cells, sentinels.CODES), np.nan, cells)
    return _column_extremes(cells[None]), int(np.count_nonzero(~np.isnan(cells)))


def _merge_readings(one: tuple[Array, int], other: tuple[Array, int]) -> tuple[Array, int]:
    """Combine the results of ``_real_readings`` for two blocks."""
    return _wider(one[0], other[0]), one[1] + other[1]


def _refuse_sentinel(
    table: LongTable, info: TableInfo, name: str, value: float, others: Array, options: TableOptions
) -> None:
    """Refuse the sentinel ``value`` in the column ``name``, or only warn of it under a preset.

    ``others`` holds the lowest and the highest of the column's other values.
    """
    (place,) = info.roles.places([name])
    text = f"{value:.12g}"

    def holds(block: slice) -> Array:
        return table.values[block, place] == value

    row = passes.first_marked(holds, table.blocks()) or 0
    count = passes.count(holds, table.blocks())
    message = (
        f"{info.provenance.of_cell(table.origin[row], name, value)}: {text} in column {quote(name)} "
        f"looks like a missing reading, among values of {others[0]:.6g} to {others[1]:.6g} "
        f"({counted(count, 'cell')} in all)"
    )
    advice = add(na=text).when("it is one"), add(not_na=text).when("it is a real reading")
    if "preset" in options.given:  # A preset copies a loader that takes every number as it is.
        return warn(message, *advice)
    raise FixableError(message, *advice, fix=add(na=(*options.na, text)))
