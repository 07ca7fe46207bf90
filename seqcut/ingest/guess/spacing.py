"""Inferring the step of a sorted table from the spacing of its rows, and choosing a grid for uneven rows."""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, changes, grouped
from seqcut.engine import passes
from seqcut.table.rows import LongTable, distances, on_step, rows_by_weekday
from seqcut.time.step import DAY, HOUR, MINUTE, SECOND, Step, days, month_start, months, on_anchor

_COMMONEST_PER_BLOCK = 64  # how many different spacings each block of rows adds to the tally
_EXAMINED_ROWS = 100_000  # for the guesses that look only at the start of the table
_RAREST_USUAL_WEEKDAY = 10  # A weekday that occurs a tenth as often as another belongs to the weekend.
_FEWEST_ROWS_TO_SHOW_SCATTER = 20
_JITTER_DIVISOR = 20  # A timestamp may be a twentieth of a step off.


def _commonest_step(table: LongTable, unit: str) -> Step | None:
    """Return the commonest positive spacing within series, in ``unit``, or None. A tie goes to the shorter one."""

    def counted(block: slice) -> Counter[int]:
        distance = distances(table, Step(unit, 1), block)
        distance = distance[distance > 0]
        if len(distance) and distance.min() == distance.max():
            return Counter({int(distance[0]): len(distance)})
        sizes, counts = np.unique(distance, return_counts=True)
        top = np.argsort(-counts, kind="stable")[:_COMMONEST_PER_BLOCK]
        return Counter(dict(zip(sizes[top].tolist(), counts[top].tolist(), strict=True)))

    def added(tally: Counter[int], more: Counter[int]) -> Counter[int]:
        tally.update(more)
        return tally

    tally = passes.total(counted, table.narrow_blocks(), added)
    if tally:
        return Step(unit, min(tally, key=lambda size: (-tally[size], size)))
    return None


def best_clock(table: LongTable, step: Step) -> Step:
    """Return a fixed step counted in instants or on the wall clock, whichever fits more rows."""
    if table.offset is None or step.unit not in ("instant", "wall"):
        return step
    other = replace(step, unit="wall" if step.unit == "instant" else "instant")
    if on_step(table, other) > on_step(table, step):
        return other
    return step


def infer_step(table: LongTable, counter: bool = False, guess: bool = True) -> tuple[Step | None, int]:
    """Return the step of a sorted table, and how many rows are one such step after the previous row.

    The step is the commonest spacing within series, as a calendar step where that fits. It is None if no series has two
    different times. ``counter`` says that the time is a counter. ``guess`` allows the rarer calendars too: other
    weekends, and two dates a month.
    """
    step = _commonest_step(table, "count" if counter else "instant")
    if step is None:
        return None, 0
    if not counter and step.size >= DAY - HOUR:
        step = _calendar_step(table, _commonest_step(table, "wall") or step)
        if guess:
            step = _rare_calendar_step(table, step) or step
    step = best_clock(table, step)
    rows_on_step = on_step(table, step)
    if step.size < SECOND and rows_on_step < len(table) - 1:
        exact = allowing_rounding(table, step)
        if exact != step:
            return exact, on_step(table, exact)
    if 2 * rows_on_step > len(table) > rows_on_step + 1:
        with_slack = allowing_jitter(table, step)
        if with_slack != step:
            return with_slack, on_step(table, with_slack)
    if step.unit == "instant" and 2 * rows_on_step <= len(table) > _FEWEST_ROWS_TO_SHOW_SCATTER:
        # Where every stamp is a little late, no one spacing is common.
        with_slack = allowing_jitter(table, replace(round_step(typical(table)[0], False), unit="instant"))
        if with_slack.slack and (fitting := on_step(table, with_slack)) > 0.8 * len(table):
            return with_slack, fitting
    return step, rows_on_step


def allowing_jitter(table: LongTable, step: Step) -> Step:
    """Return the step with some slack if more rows then fit, so that a slightly early or late row makes no gap."""
    if step.unit != "instant" or step.slack or step.size < 10 * SECOND:
        return step
    with_slack = replace(step, period=float(step.size), slack=step.size // _JITTER_DIVISOR)
    if on_step(table, with_slack) > on_step(table, step):
        return with_slack
    return step


def allowing_rounding(table: LongTable, step: Step) -> Step:
    """Return the step with its exact period, if the timestamps come from an exact rate and were rounded.

    The unit of rounding may be from a microsecond to a millisecond. Rounded timestamps have two spacings one unit
    apart, and never stray from a straight line by more than that unit.
    """
    if step.unit in ("instant", "count"):
        return passes.call_near_the_rows(partial(_with_period, table, step))
    return step


def _with_period(table: LongTable, step: Step) -> Step:
    """Compute ``allowing_rounding`` from the longest stretch of the first rows that has only the two spacings."""
    distance = distances(table, step, slice(0, min(len(table), _EXAMINED_ROWS)))
    for unit, sign in itertools.product((1, 10, 100, 1000), (1, -1)):
        near = (distance == step.size) | (distance == step.size + sign * unit)
        if step.size % unit or step.size < 3 * unit or np.count_nonzero(near & (distance != step.size)) < 2:
            continue
        edges = np.flatnonzero(np.diff(near, prepend=False, append=False)).reshape(-1, 2)
        first, stop = edges[np.diff(edges).argmax()]
        elapsed = np.cumsum(distance[first:stop])
        period = elapsed[-1] / len(elapsed)
        if period != step.size and np.abs(elapsed - period * np.arange(1, len(elapsed) + 1)).max() <= unit:
            return replace(step, period=float(period), slack=unit)
    return step


def _rare_calendar_step(table: LongTable, step: Step) -> Step | None:
    """Return the step of a week with unusual days off, or of two fixed dates a month. Return None if neither fits."""
    slices = table.narrow_blocks()
    if step == Step("wall", DAY):
        counts = rows_by_weekday(table)
        is_usual = counts * _RAREST_USUAL_WEEKDAY > counts.max()
        if 4 <= np.count_nonzero(is_usual) <= 6:
            mask = "".join("1" if each else "0" for each in is_usual)
            week = Step("business", 1, days="" if mask == "1111100" else mask)

            def days_after_a_break(block: slice) -> Array:
                skips = (distances(table, week, block) == 1) & (distances(table, step, block) > DAY)
                return np.unique(days(table.wall(block))[skips])

            # One or two missing Sundays are gaps.
            if len(passes.total(days_after_a_break, slices, np.union1d)) >= 3:
                return week
            return None
    if step.unit == "wall" and 13 * DAY <= step.size <= 17 * DAY and len(table) >= 5:

        def days_of_month(block: slice) -> Array:
            wall = table.wall(block)
            date = (wall - month_start(months(wall))) // DAY + 1
            return np.unique(np.where(months(wall + DAY) > months(wall), 31, date))

        dates = passes.total(days_of_month, slices, np.union1d).tolist()
        if len(dates) == 2:
            return Step("half", 1, days=",".join(map(str, sorted(dates))))
    return None


def typical(table: LongTable) -> tuple[float, float]:
    """Return the typical spacing of the first rows, and the share of their spacings within 25% of the median.

    The typical spacing is the mean of the spacings within 50% of the median.
    """
    return passes.call_near_the_rows(partial(_typical, table))


def _typical(table: LongTable) -> tuple[float, float]:
    distance = distances(table, Step("count", 1), slice(0, min(len(table), _EXAMINED_ROWS)))
    distance = distance[distance > 0]
    if not len(distance):
        return 0, 0
    deviation = np.abs(distance / np.sort(distance)[len(distance) // 2] - 1)
    return float(distance[deviation < 0.5].mean()), float((deviation <= 0.25).mean())


def round_step(spacing: float, counter: bool) -> Step:
    """Return the step that a logger with this spacing was likely set to: a round time, or a whole number of hertz."""
    unit = "count" if counter else "instant"
    power = 10 ** math.floor(math.log10(max(spacing, 1)))
    sizes = [power * factor for factor in (1, 2, 2.5, 3, 4, 5, 10)]
    if not counter and spacing > SECOND:
        sizes = [n * size for size in (SECOND, MINUTE) for n in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)]
        sizes += [n * HOUR for n in (1, 2, 3, 4, 6, 8, 12)] + [max(1, round(spacing / DAY)) * DAY]
    size = min(sizes, key=lambda size: abs(size - spacing))
    period = SECOND / max(1, round(SECOND / spacing))
    if abs(size / spacing - 1) > 0.015 and spacing < SECOND / 5:
        if period % 1 == 0:
            return Step(unit, round(period))
        return Step(unit, round(period), period, 1)
    if abs(size / spacing - 1) > 0.1:
        size = round(spacing / power, 1) * power
    return Step("wall" if not counter and size >= DAY else unit, max(1, round(size)))


def _calendar_step(table: LongTable, fixed: Step) -> Step:
    """Return a step of business days or months if that describes the rows better than ``fixed``, or else ``fixed``."""

    def within_month(block: slice) -> Array:
        wall = table.wall(block)
        return months(wall + DAY) == months(wall - DAY)

    slices = table.narrow_blocks()
    business = Step("business", 1)
    if fixed.size == DAY:
        if passes.some(lambda block: ~np.is_busday(days(table.wall(block))), slices):
            return fixed
        skips_weekends = passes.some(
            lambda rows: distances(table, fixed, rows) // DAY > distances(table, business, rows), slices
        )
        return business if skips_weekends else fixed
    if fixed.size < 26 * DAY:
        return fixed
    monthly = _commonest_step(table, "month")
    if monthly is None:
        return fixed
    at_month_edges = not passes.some(within_month, slices)
    extra_monthly_rows = on_step(table, monthly) - on_step(table, fixed)
    # Every four weeks is not monthly, though it often falls in successive months.
    if at_month_edges or extra_monthly_rows > 0 or (extra_monthly_rows == 0 and fixed.size % (7 * DAY)):
        return monthly
    return fixed


def all_on_grid(table: LongTable, step: Step) -> bool:
    """Return whether the rows of each series all lie whole steps apart."""

    def off_grid(block: slice) -> Array:
        distance = distances(table, step, block)
        return (distance == 0) | ((distance > 0) & (distance % step.size > 0))

    return not passes.some(off_grid, table.narrow_blocks())


def anchor(table: LongTable) -> str | None:
    """Return "first" or "last" if monthly rows are dated by that business day of the month, or else None."""
    wall = table.wall(slice(0, _EXAMINED_ROWS))
    at_an_edge = months(wall + DAY) > months(wall - DAY)
    if at_an_edge.all() or not np.is_busday(days(wall)).all():
        return None
    # A holiday moves a few of the dates further.
    return next((end for end in ("first", "last") if (on_anchor(wall, end) == wall).mean() >= 0.75), None)


def gapless_grid(table: LongTable, step: Step, origin: int, may_change_step: bool) -> tuple[Step, int] | None:
    """Return the step and the origin of a grid on which evenly spaced rows have no gap, or None if there is none.

    A steady rate that is a little off a round rate drifts across the grid, so that rows would collide or leave holes.
    So besides the given grid, those are tried that start at the first row: with the given step or, if
    ``may_change_step``, with the rows' mean spacing.
    """
    return passes.call_near_the_rows(partial(_gapless_grid, table, step, origin, may_change_step))


def _gapless_grid(table: LongTable, step: Step, origin: int, may_change_step: bool) -> tuple[Step, int] | None:
    rows = slice(0, min(len(table), _EXAMINED_ROWS))
    wall = table.wall(rows)
    distance = distances(table, Step("count", 1), rows)[1:]
    is_on_one_clock = np.diff(wall) == np.diff(table.time[rows])  # The clocks may change between two rows.
    unbroken = (np.abs(distance / step.size - 1) < 0.25) & is_on_one_clock

    def breaks(step: Step, origin: int) -> bool:
        """Return whether snapping to this grid leaves any two evenly spaced rows other than one step apart."""
        return bool((step.distances(step.nearest(wall, origin))[unbroken] != step.size).any())

    if not unbroken.any() or not breaks(step, origin):
        return step, origin
    period = float(distance[unbroken].mean())
    first_time = int(wall[0])
    candidates = [step]
    if may_change_step:
        candidates.append(Step(step.unit, round(period), period, 1))
    for candidate in candidates:
        if not breaks(candidate, first_time):
            return candidate, first_time
    return None


def other_steps(table: LongTable, step: Step, count: int) -> dict[Step, list[int]]:
    """Return the numbers of the series that steadily follow a step other than ``step``, grouped by their step.

    ``count`` is the number of series. Only the five shortest other spacings are returned.
    """
    blocks = table.narrow_blocks()
    any_step = Step("count", 1)

    def by_series(ufunc: np.ufunc, start: int, terms: Callable[[Array, Array], Array]) -> Array:
        """Reduce with ``ufunc``, for each series, the ``terms`` of its rows' spacings and series numbers."""

        def of_block(block: slice) -> tuple[Array, Array]:
            series = table.series[block]
            firsts = np.flatnonzero(changes(series))
            return series[firsts], ufunc.reduceat(
                terms(distances(table, any_step, block), series), firsts, dtype=np.int64
            )

        totals = np.full(count, start)
        for series, values in passes.each(of_block, blocks):
            totals[series] = ufunc(totals[series], values)
        return totals

    shortest = by_series(np.minimum, 2**60, lambda distance, _: np.where(distance > 0, distance, 2**60))
    has_other_step = (shortest < 2**60) & (np.abs(shortest / step.nominal - 1) > 0.25)
    if not has_other_step.any():
        return {}
    # Months differ in length by a tenth.
    steady = by_series(np.add, 0, lambda distance, series: (distance > 0) & (distance <= 1.11 * shortest[series]))
    edges = table.series_edges()
    series_by_step: dict[Step, list[int]] = {}
    has_other_step &= (steady >= 4) & (steady >= 0.8 * (np.diff(edges) - 1))
    for _, places in itertools.islice(grouped(shortest[has_other_step]), 5):
        series = np.flatnonzero(has_other_step)[places]
        first, stop = edges[series[0]], edges[series[0] + 1]
        series_step, _ = infer_step(table[first : min(stop, first + 100)], step.unit == "count")
        series_by_step.setdefault(series_step or step, []).extend(series.tolist())
    return series_by_step
