"""The range of each column, and the numbers at its ends that stand for a missing reading."""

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
    """Note the range of each column of numbers, and refuse a sentinel at one of its ends."""
    roles = draft.info.roles
    ends = zip(roles.inputs, extremes(draft.rows).T.tolist(), strict=False)
    ranges = {name: own for name, own in ends if name not in roles.coded and not np.isnan(own[0])}
    _refuse_sentinels(draft.rows, draft.info, ranges, draft.options, draft.settings)
    return draft.with_settings(ranges=ranges)


def extremes(table: LongTable) -> Array:
    """Return the lowest and the highest value of each column, as (2, columns). An empty column has NaN."""
    return passes.total(lambda block: _extremes(table.values[block].T), table.blocks(), _wider)


def _extremes(columns: Array) -> Array:
    columns = np.ascontiguousarray(columns)  # NumPy is slow along a short last axis.
    return np.stack([np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)])


def _wider(one: Array, other: Array) -> Array:
    return np.stack([np.fmin(one[0], other[0]), np.fmax(one[1], other[1])])


def _refuse_sentinels(
    table: LongTable, info: TableInfo, ranges: Mapping[str, Sequence[float]], options: TableOptions, settings: Settings
) -> None:
    """Refuse a number that stands for a missing reading. New data is judged by the range of its dataset too."""
    real = missing_numbers(Reading(na=options.not_na))
    for name, ends in ranges.items():
        if not (suspects := [value for value in ends if value in sentinels.CODES and value not in real]):
            continue
        (place,) = info.roles.places([name])
        others, readings = passes.total(partial(_other_readings, table, place), table.blocks(), _added)
        if name in (saved := settings.ranges):
            others, readings = _wider(others, np.array(saved[name])[:, None]), sentinels.FEWEST_READINGS
        for value in suspects:
            if sentinels.are_sentinels(np.array([value]), others[0], others[1], np.array([readings]))[0]:
                _refuse_sentinel(table, info, name, value, others[:, 0], options)


def _other_readings(table: LongTable, place: int, block: slice) -> tuple[Array, int]:
    cells = table.values[block, place]
    cells = np.where(np.isin(cells, sentinels.CODES), np.nan, cells)
    return _extremes(cells[None]), int(np.count_nonzero(~np.isnan(cells)))


def _added(one: tuple[Array, int], other: tuple[Array, int]) -> tuple[Array, int]:
    return _wider(one[0], other[0]), one[1] + other[1]


def _refuse_sentinel(
    table: LongTable, info: TableInfo, name: str, value: float, others: Array, options: TableOptions
) -> None:
    (place,), text = info.roles.places([name]), f"{value:.12g}"

    def holds(block: slice) -> Array:
        return table.values[block, place] == value

    row, count = passes.first_marked(holds, table.blocks()) or 0, passes.count(holds, table.blocks())
    message = (
        f"{info.provenance.of_cell(table.origin[row], name, value)}: {text} in column {quote(name)} "
        f"looks like a missing reading, among values of {others[0]:.6g} to {others[1]:.6g} "
        f"({counted(count, 'cell')} in all)"
    )
    advice = add(na=text).when("it is one"), add(not_na=text).when("it is a real reading")
    if "preset" in options.said:  # A preset copies a loader that takes every number as it is.
        return warn(message, *advice)
    raise FixableError(message, *advice, fix=add(na=(*options.na, text)))
