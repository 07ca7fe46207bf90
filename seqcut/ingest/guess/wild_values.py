"""Finding the values that lie far from the others in their series. ``split``, ``apply`` and ``check`` share this rule.

Such a value is a *sentinel*, a number that a logger writes for a missing reading, if it recurs exactly or is spelled
like one, as -9999 is. Otherwise it is only doubtful, since spikes do happen. Distances are measured in *widths*, which
are multiples of the range of the other values.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.guess.outer_values import DEPTH, FEWEST_READINGS, OuterValues, Read, outer_values, survey

# One digit over and over, with or without a decimal point, and the ends of 16- and 32-bit integers.
_REPEATED = [
    float(digit * whole + "." + digit * part)
    for digit, fewest in (("9", 3), ("8", 4), ("7", 4))
    for whole in range(2, 10)
    for part in range(4)
    if whole + part >= fewest
]
_LIMITS = [-99, -32767, -32768, -(2**31), 32767, 65535, 2**31 - 1, 2**32 - 1]
_CODES = np.sort([*_REPEATED, *(-value for value in _REPEATED), *_LIMITS])
_SMALL_CODES = (-1, -9)  # These are also common readings, and so need more evidence.

# The number of widths beyond which a value is wild.
_FOR_A_CODE = 2
_FOR_A_RECURRING_VALUE = 5
_FOR_A_LONE_VALUE = 10
_FOR_A_PRICE = 100
_BEYOND_ANY_READING = 1e12  # as 1e30 is, which needs no other evidence
_BENEFIT_OF_THE_DOUBT = 20  # A value that could well be a reading has to lie so many times as far out.
FEWEST_REPEATS = 3

Range = tuple[float, float]


class WildValue(NamedTuple):
    """A value that lies far from the others."""

    column: int
    series: int | None  # None if it was compared with the readings of all series together
    value: float
    cells: int  # how many hold the value
    others: Range
    widths: float
    is_sentinel: bool


class Inspected(NamedTuple):
    """The range of each numeric column that has a value, and the wild values, of which the sentinels come first."""

    ranges: dict[int, Range]
    wild: list[WildValue]


class _Others(NamedTuple):
    """The readings with which the outer values of each series are compared. Each array has the shape (series, 1)."""

    low: Array
    high: Array
    readings: Array
    are_varied: Array  # whether they take many values, unlike a price or a setting


def find_wild_values(
    read: Read, blocks: Sequence[slice], columns: Sequence[int], has_several_series: bool, trained: Mapping[int, Range]
) -> Inspected:
    """Compare the values of some columns with those of the whole column, and then with those of their own series.

    The whole column is what a short series is judged by. ``trained`` has the ranges of a dataset that the rows are for.
    """

    def read_as_one(block: slice) -> tuple[Array, Array]:
        cells, series = read(block)
        return cells, np.zeros(len(series), np.int8)

    whole = survey(read_as_one, blocks, _may_be_a_code, _FOR_A_RECURRING_VALUE)
    ranges = {n: (whole.low[n].item(), whole.high[n].item()) for n in columns if not np.isnan(whole.low[n])}
    by_series: dict[int, OuterValues] = {}
    if has_several_series:
        suspects = survey(read, blocks, _is_code, _FOR_A_RECURRING_VALUE).suspects
        by_series = outer_values(read, blocks, suspects[np.isin(suspects[:, 0], list(ranges))])
    ordinary = {n: (min(ends + trained.get(n, ends)), max(ends + trained.get(n, ends))) for n, ends in ranges.items()}
    suspect_columns = set(whole.suspects[:, 0].tolist())
    wanted = [(n, 0) for n in ranges if n in suspect_columns or ordinary[n] != trained.get(n, ranges[n])]
    by_column = outer_values(read_as_one, blocks, np.array(wanted, np.int64).reshape(-1, 2))
    wild: list[WildValue] = []
    for column in ranges:
        found: list[WildValue] = []
        if column in by_series:
            found += _judged(by_series[column], column, ordinary[column])
        if column in by_column:
            in_column = _judged(by_column[column], column, ordinary[column], trained.get(column), is_whole_column=True)
            found += [each._replace(series=None) for each in in_column]
        # What training took for a reading stays one.
        found = [each for each in found if each.value not in trained.get(column, ())]
        wild += _without_prices(found, read, blocks, has_several_series)
    return Inspected(ranges, sorted(wild, key=lambda each: not each.is_sentinel))


def _judged(
    outer: OuterValues, column: int, ordinary: Range, trained: Range | None = None, is_whole_column: bool = False
) -> Iterator[WildValue]:
    """Yield the wild ones among the outer values. ``ordinary`` is the range of the column in all series."""
    value, others = outer.values, _others(outer, trained)
    widths = _widths_away(value, others)
    has_enough_readings = others.readings >= FEWEST_READINGS
    occurs_elsewhere = (value > max(ordinary[0], 0)) & (value < ordinary[1]) & (not is_whole_column)
    # An order in bulk lies far from the usual sales, and one setting of a machine far from the others.
    are_sales = (others.low >= 0) & (others.low <= 1) & _are_whole(value, others.low, others.high)
    could_be_a_reading = occurs_elsewhere | ((value > 0) & (are_sales | ~others.are_varied))
    leniency = np.where(could_be_a_reading, _BENEFIT_OF_THE_DOUBT, 1)
    # Beside one other level, or as the commonest value, a positive value is a level itself.
    is_level = (value >= 0) & ((others.low == others.high) | ((outer.counts > others.readings) & (not trained)))
    is_a_price = _ends_like_the_others(value, others) & (widths < _FOR_A_PRICE)
    is_comparable = has_enough_readings & ~is_level & ~is_a_price

    code_is_far = widths > _FOR_A_CODE * np.where(occurs_elsewhere, _BENEFIT_OF_THE_DOUBT, 1)
    is_far_code = _is_code(value) & code_is_far & (has_enough_readings | ((value < 0) & is_whole_column))
    is_sentinel = is_far_code & ~is_a_price
    is_sentinel |= _is_the_only_negative_code(value, others) & (has_enough_readings | is_whole_column)
    is_sentinel |= _is_a_small_code_far_below(value, others) & has_enough_readings & (outer.counts >= FEWEST_REPEATS)
    is_sentinel |= widths > _BEYOND_ANY_READING
    is_far = is_comparable & (widths > _FOR_A_RECURRING_VALUE * leniency)
    repeats = _repeats_in_all_series(outer, is_far | is_sentinel)
    is_sentinel |= is_far & (repeats >= FEWEST_REPEATS) & (value != 0)
    # A shop is closed on one day in seven, and a sensor drops to 0 far less often.
    is_doubtful = is_far & (widths > _FOR_A_LONE_VALUE * leniency) & (20 * outer.counts <= others.readings)
    for row, place in np.argwhere(is_sentinel | is_doubtful).tolist():
        yield WildValue(
            column,
            series=int(outer.series[row]),
            value=value[row, place].item(),
            cells=int(repeats[row, place]),
            others=(others.low[row].item(), others.high[row].item()),
            widths=widths[row, place].item(),
            is_sentinel=bool(is_sentinel[row, place]),
        )


def _others(outer: OuterValues, trained: Range | None) -> _Others:
    """Return the readings of each series without as many outer values as all stand apart from the rest.

    So two sentinels, such as -9999 and 9999, do not hide each other.
    """
    value, place = outer.values, np.arange(2 * DEPTH)
    distinct = np.count_nonzero(~np.isnan(value), axis=1)[:, None]
    unmeasured = outer.readings[:, None] - outer.counts.sum(axis=1, keepdims=True)  # the cells between the outer values

    def without(lowest: int, highest: int) -> tuple[_Others, Array]:
        """Return the readings without so many values at each end, and whether those values stand apart from them."""
        is_inner = (place >= lowest) & (place < distinct - highest)
        inner = np.where(is_inner, value, np.nan)
        others = _Others(
            low=np.fmin.reduce(inner, axis=1, keepdims=True),
            high=np.fmax.reduce(inner, axis=1, keepdims=True),
            readings=outer.readings[:, None] - np.sum(outer.counts * ~is_inner, axis=1, keepdims=True),
            are_varied=4 * unmeasured > outer.readings[:, None] - outer.counts.max(axis=1, keepdims=True),
        )
        if trained:
            low, high = np.fmin(others.low, trained[0]), np.fmax(others.high, trained[1])
            others = others._replace(low=low, high=high, readings=others.readings + FEWEST_READINGS)
        is_apart = (_widths_away(value, others) > _FOR_A_CODE) | _is_the_only_negative_code(value, others)
        is_apart |= _is_a_small_code_far_below(value, others)
        all_apart = np.all(is_apart | is_inner | np.isnan(value), axis=1, keepdims=True)
        return others, all_apart & ~_is_code(others.low) & ~_is_code(others.high)

    best = without(0, 0)[0]
    for lowest, highest in sorted(itertools.product(range(DEPTH), repeat=2), key=sum)[1:]:
        others, all_apart = without(lowest, highest)
        # Of a few readings, one value is taken out at each end. More than that has to leave enough to judge by.
        is_better = all_apart & ((others.readings >= FEWEST_READINGS) | (max(lowest, highest) == 1))
        is_better &= (others.readings >= FEWEST_READINGS) | (best.readings == outer.readings[:, None])
        best = _Others(*(np.where(is_better, new, old) for new, old in zip(others, best, strict=True)))
    return best


def _widths_away(value: Array, others: _Others) -> Array:
    """Return how far each value lies outside the range of the others, in widths."""
    width = others.high - others.low
    # A few levels say little of how far the next one may lie, and among sales of 0 and 1, a dozen is not far out.
    width = np.where(others.are_varied, width, np.maximum(width, np.maximum(-others.low, others.high) / 4))
    width = np.where(_are_whole(others.low, others.high), np.maximum(width, 5), width)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        return np.maximum(others.low - value, value - others.high) / width


def _is_code(value: Array) -> Array:
    return _CODES.take(np.searchsorted(_CODES, value), mode="clip") == value


def _may_be_a_code(value: Array) -> Array:
    return _is_code(value) | np.isin(value, _SMALL_CODES)


def _is_a_small_code_far_below(value: Array, others: _Others) -> Array:
    """Return which values are -1 or -9 where all the others keep well above 0, as a humidity or a pulse does."""
    width = others.high - others.low
    return np.isin(value, _SMALL_CODES) & (width > 0) & (others.low >= np.maximum(width / 4, 5))


def _are_whole(*values: Array) -> Array:
    return np.all(np.broadcast_arrays(*(each == np.floor(each) for each in values)), axis=0)


def _is_the_only_negative_code(value: Array, others: _Others) -> Array:
    """Return which values are spelled like a sentinel, and are negative where none of the others is."""
    return _is_code(value) & (value < 0) & (others.low >= 0)


def _ends_like_the_others(value: Array, others: _Others) -> Array:
    """Return which values end in 99, as both ends of the others' range do. Prices are written so."""

    def all_end_in_99(factor: int) -> Array:
        digits = np.broadcast_arrays(*(np.minimum(np.abs(each), 1e12) * factor for each in (value, *others[:2])))
        return np.all(np.abs(np.array(digits) % 100 - 99) < 1e-3, axis=0)

    return (value > 0) & (all_end_in_99(1) | all_end_in_99(100))


def _repeats_in_all_series(outer: OuterValues, is_far: Array) -> Array:
    """Return, for each outer value that ``is_far``, in how many cells it occurs in all the series where it is."""
    repeats = np.zeros_like(outer.counts)
    _, which = np.unique(outer.values[is_far], return_inverse=True)
    repeats[is_far] = np.bincount(which, outer.counts[is_far])[which]
    return repeats


def _without_prices(
    found: list[WildValue], read: Read, blocks: Sequence[slice], has_several_series: bool
) -> list[WildValue]:
    """Return the wild values of one column without those that may be a price, a setting or the level of a series."""
    if not any(each.value >= 0 for each in found):
        return found
    stands_still = _mostly_stands_still(found, read, blocks)

    def is_sound(wild: WildValue) -> bool:
        is_code = bool(_is_code(np.array(wild.value)))
        if stands_still and _may_be_a_price(wild, is_code):
            return True
        may_be_a_level = has_several_series and wild.series is None and (stands_still or not is_code)
        return may_be_a_level and _is_the_level_of_a_series(wild, read, blocks)

    return [each for each in found if not is_sound(each)]


def _may_be_a_price(wild: WildValue, is_code: bool) -> bool:
    """Return whether a value is not absurdly high, and is no code or else one that ends in 99 as prices do."""
    is_in_cents = wild.value % 100 == 99 and any(end % 100 == 99 for end in wild.others)
    looks_like_a_price = not is_code or round(100 * wild.value) % 100 == 99 or is_in_cents
    return looks_like_a_price and wild.value > 0 and wild.widths < _FOR_A_PRICE


def _mostly_stands_still(found: list[WildValue], read: Read, blocks: Sequence[slice]) -> bool:
    """Return whether a column's readings, other than 0 and the wild values, mostly equal the one before."""
    passed_over = np.unique([0, *(each.value for each in found)])

    def same_and_all(block: slice) -> Array:
        cells, series = read(block)
        cells = cells[:, found[0].column]
        counts = ~np.isnan(cells[1:] + cells[:-1]) & ~np.isin(cells[1:], passed_over) & (np.diff(series) == 0)
        return np.array([np.count_nonzero(counts & (cells[1:] == cells[:-1])), np.count_nonzero(counts)])

    same, compared = passes.total(same_and_all, blocks)
    return bool(3 * same > 2 * compared)


def _is_the_level_of_a_series(wild: WildValue, read: Read, blocks: Sequence[slice]) -> bool:
    """Return whether a value could be a reading, and occurs only in series that stay near it, as a price may."""
    if not 0 <= wild.value < _BEYOND_ANY_READING:
        return False

    def series_with_and_without(block: slice) -> tuple[Array, Array]:
        cells, series = read(block)
        cells = cells[:, wild.column]
        return np.unique(series[cells == wild.value]), np.unique(
            series[(2 * cells < wild.value) | (cells > 2 * wild.value)]
        )

    with_it, with_others = map(np.concatenate, zip(*passes.each(series_with_and_without, blocks), strict=True))
    return not np.isin(with_it, with_others).any()
