"""The step of a sorted table, and where its rows are not one step apart."""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, changes, grouped
from seqcut.engine import passes
from seqcut.table.rows import LongTable, distances, on_step
from seqcut.time.step import DAY, HOUR, MINUTE, SECOND, Step, days, month_start, months, on_anchor

_COMMONEST_PER_BLOCK, _EXAMINED_ROWS = 64, 100_000
_SLIPS_PER_STEP = 20  # A stamp may be a twentieth of a step off.


def _commonest(table: LongTable, unit: str) -> Step | None:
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


def infer(table: LongTable, counter: bool = False, guess: bool = True) -> tuple[Step | None, int]:
    """Return the commonest spacing within series, by the calendar where that fits, and how many rows keep to it.

    ``guess`` allows the rarer calendars too: other weekends, and two dates a month.
    """
    step = _commonest(table, "count" if counter else "instant")
    if step is None:
        return None, 0
    if not counter and step.size >= DAY - HOUR:
        step = _by_calendar(table, _commonest(table, "wall") or step)
        step = (guess and _rare_calendar(table, step)) or step
    step = best_clock(table, step)
    fitting = on_step(table, step)
    if step.size < SECOND and fitting < len(table) - 1 and (exact := allowing_rounding(table, step)) != step:
        return exact, on_step(table, exact)
    if 2 * fitting > len(table) > fitting + 1 and (slipping := allowing_slips(table, step)) != step:
        return slipping, on_step(table, slipping)
    return step, fitting


def allowing_slips(table: LongTable, step: Step) -> Step:
    """Return the step with some slack, if a few stamps are a little early or late. That is no gap."""
    if step.unit != "instant" or step.slack or step.size < 10 * SECOND:
        return step
    slipping = replace(step, period=float(step.size), slack=step.size // _SLIPS_PER_STEP)
    if on_step(table, slipping) > on_step(table, step):
        return slipping
    return step


def allowing_rounding(table: LongTable, step: Step) -> Step:
    """Return the step with its true period, if the stamps are those of an exact rate rounded to a micro- or
    millisecond.

    Such stamps have two spacings one unit apart, and never stray from a straight line by more than that unit.
    """
    if step.unit in ("instant", "count"):
        return passes.elsewhere(partial(_with_period, table, step))
    return step


def _with_period(table: LongTable, step: Step) -> Step:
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


def _rare_calendar(table: LongTable, step: Step) -> Step | None:
    slices = table.narrow_blocks()
    if step == Step("wall", DAY):
        weekdays = passes.total(lambda block: np.bincount((table.wall(block) // DAY + 3) % 7, minlength=7), slices)
        if 4 <= np.count_nonzero(weekdays) <= 6:
            week = Step("business", 1, days="".join("1" if count else "0" for count in weekdays))

            def spanned(block: slice) -> Array:
                skips = (distances(table, week, block) == 1) & (distances(table, step, block) > DAY)
                return np.unique(days(table.wall(block))[skips])

            # One or two missing Sundays are gaps.
            if len(passes.total(spanned, slices, np.union1d)) >= 3:
                return week
            return None
    if step.unit == "wall" and 13 * DAY <= step.size <= 17 * DAY and len(table) >= 5:

        def of_month(block: slice) -> Array:
            wall = table.wall(block)
            date = (wall - month_start(months(wall))) // DAY + 1
            return np.unique(np.where(months(wall + DAY) > months(wall), 31, date))

        if len(dates := passes.total(of_month, slices, np.union1d).tolist()) == 2:
            return Step("half", 1, days=",".join(map(str, sorted(dates))))
    return None


def typical(table: LongTable) -> tuple[float, float]:
    """Return the mean of the spacings near the median, and the share of all that lie within a quarter of it."""
    return passes.elsewhere(partial(_typical, table))


def _typical(table: LongTable) -> tuple[float, float]:
    distance = distances(table, Step("count", 1), slice(0, min(len(table), _EXAMINED_ROWS)))
    if not len(distance := distance[distance > 0]):
        return 0, 0
    off = np.abs(distance / np.sort(distance)[len(distance) // 2] - 1)
    return float(distance[off < 0.5].mean()), float((off <= 0.25).mean())


def made_round(spacing: float, counter: bool) -> Step:
    """Return the step that a logger with this spacing was likely set to: a round time, or a whole number of hertz."""
    unit, power = "count" if counter else "instant", 10 ** math.floor(math.log10(max(spacing, 1)))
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


def _by_calendar(table: LongTable, fixed: Step) -> Step:
    def within_month(block: slice) -> Array:
        wall = table.wall(block)
        return months(wall + DAY) == months(wall - DAY)

    slices, business = table.narrow_blocks(), Step("business", 1)
    if fixed.size == DAY:
        if passes.some(lambda block: ~np.is_busday(days(table.wall(block))), slices):
            return fixed
        weekend = passes.some(lambda p: distances(table, fixed, p) // DAY > distances(table, business, p), slices)
        return business if weekend else fixed
    if fixed.size < 26 * DAY or (monthly := _commonest(table, "month")) is None:
        return fixed
    at_edges = not passes.some(within_month, slices)
    lead = on_step(table, monthly) - on_step(table, fixed)
    # Every four weeks is not monthly, though it often falls in successive months.
    if at_edges or lead > 0 or (lead == 0 and fixed.size % (7 * DAY)):
        return monthly
    return fixed


def all_on_grid(table: LongTable, step: Step) -> bool:
    """Return whether the rows of each series all lie whole steps apart."""

    def off_grid(block: slice) -> Array:
        distance = distances(table, step, block)
        return (distance == 0) | ((distance > 0) & (distance % step.size > 0))

    return not passes.some(off_grid, table.narrow_blocks())


def anchor(table: LongTable) -> str | None:
    """Return ``first`` or ``last`` if monthly rows are dated by that business day of the month, and not by one date."""
    wall = table.wall(slice(0, _EXAMINED_ROWS))
    at_an_edge = months(wall + DAY) > months(wall - DAY)
    if at_an_edge.all() or not np.is_busday(days(wall)).all():
        return None
    # A holiday moves a few of them further.
    return next((end for end in ("first", "last") if (on_anchor(wall, end) == wall).mean() >= 0.75), None)


def unbreaking_grid(table: LongTable, step: Step, origin: int, may_change_step: bool) -> tuple[Step, int]:
    """Return the grid to snap to: the given one, unless it would break a recording that another grid leaves whole.

    A steady rate that is a little off a round one drifts across the grid, so that rows would meet or leave holes.
    """
    return passes.elsewhere(partial(_unbreaking_grid, table, step, origin, may_change_step))


def _unbreaking_grid(table: LongTable, step: Step, origin: int, may_change_step: bool) -> tuple[Step, int]:
    rows = slice(0, min(len(table), _EXAMINED_ROWS))
    wall, distance = table.wall(rows), distances(table, Step("count", 1), rows)[1:]
    unbroken = np.abs(distance / step.size - 1) < 0.25

    def breaks(step: Step, origin: int) -> bool:
        return bool((step.distances(step.nearest(wall, origin))[unbroken] != step.size).any())

    if not unbroken.any() or not breaks(step, origin):
        return step, origin
    period, first = float(distance[unbroken].mean()), int(wall[0])
    if may_change_step:
        own_rate = [Step(step.unit, round(period), period, 1)]
    else:
        own_rate = []
    return next(((each, first) for each in (step, *own_rate) if not breaks(each, first)), (step, origin))


def other_steps(table: LongTable, step: Step, count: int) -> dict[Step, list[int]]:
    """Return those of the ``count`` series that keep to a step of their own, by that step."""
    blocks, any_step = table.narrow_blocks(), Step("count", 1)

    def by_series(ufunc: np.ufunc, start: int, terms: Callable[[Array, Array], Array]) -> Array:
        def of_block(block: slice) -> tuple[Array, Array]:
            series = table.series[block]
            firsts = np.flatnonzero(changes(series))
            return series[firsts], ufunc.reduceat(
                terms(distances(table, any_step, block), series), firsts, dtype=np.int64
            )

        found = np.full(count, start)
        for series, values in passes.each(of_block, blocks):
            found[series] = ufunc(found[series], values)
        return found

    least = by_series(np.minimum, 2**60, lambda distance, _: np.where(distance > 0, distance, 2**60))
    if not (other := (least < 2**60) & (np.abs(least / step.nominal - 1) > 0.25)).any():
        return {}
    # Months differ in length by a tenth.
    steady = by_series(np.add, 0, lambda distance, series: (distance > 0) & (distance <= 1.11 * least[series]))
    edges, found = table.series_edges(), dict[Step, list[int]]()
    other &= (steady >= 4) & (steady >= 0.8 * (np.diff(edges) - 1))
    for _, places in itertools.islice(grouped(least[other]), 5):
        series = np.flatnonzero(other)[places]
        own = infer(table[edges[series[0]] : min(edges[series[0] + 1], edges[series[0]] + 100)], step.unit == "count")[
            0
        ]
        found.setdefault(own or step, []).extend(series.tolist())
    return found
