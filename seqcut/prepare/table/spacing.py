"""The step of a sorted table, and where its rows are not one step apart."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.step import DAY, HOUR, Step, days, months
from seqcut.prepare.table.blocks import Table, opens, with_previous

_COMMONEST_PER_BLOCK = 64


def distances(table: Table, step: Step, part: slice) -> Array:
    """How far each row is from the one before, in the units of ``step.size``; -1 at a series' first row."""
    position = step.positions(*table.times(with_previous(part)))
    distance = np.diff(position, prepend=position[:1])[part.start - part.stop :]
    distance[opens(part, table.series)] = -1
    return distance


def _all_distances(table: Table, step: Step) -> Iterator[Array]:
    return (distances(table, step, part) for part in table.narrow_blocks())


def on_step(table: Table, step: Step) -> int:
    """Rows that are one step after the row before."""
    return sum(int(np.count_nonzero(d == step.size)) for d in _all_distances(table, step))


def _commonest(table: Table, unit: str) -> Step | None:
    tally = Counter[int]()
    for distance in _all_distances(table, Step(unit, 1)):
        distance = distance[distance > 0]
        if len(distance) and distance.min() == distance.max():
            tally[int(distance[0])] += len(distance)
            continue
        sizes, counts = np.unique(distance, return_counts=True)
        top = np.argsort(-counts, kind="stable")[:_COMMONEST_PER_BLOCK]
        tally.update(dict(zip(sizes[top].tolist(), counts[top].tolist(), strict=True)))
    return Step(unit, min(tally, key=lambda size: (-tally[size], size))) if tally else None


def best_clock(table: Table, step: Step) -> Step:
    """A fixed step counted in instants or on the wall clock, whichever fits more rows."""
    if table.offset is None or step.unit not in ("instant", "wall"):
        return step
    other = replace(step, unit="wall" if step.unit == "instant" else "instant")
    return other if on_step(table, other) > on_step(table, step) else step


def infer(table: Table, counter: bool = False) -> tuple[Step | None, int]:
    """The commonest spacing within series, by the calendar where that fits, and how many rows keep to it."""
    step = _commonest(table, "count" if counter else "instant")
    if step is None:
        return None, 0
    if not counter and step.size >= DAY - HOUR:
        step = _by_calendar(table, _commonest(table, "wall") or step)
    step = best_clock(table, step)
    return step, on_step(table, step)


def _by_calendar(table: Table, fixed: Step) -> Step:
    def walls() -> Iterator[Array]:
        return (table.wall(part) for part in table.narrow_blocks())

    if fixed.size == DAY:
        business = Step("business", 1)
        weekdays_only = all(np.is_busday(days(w)).all() for w in walls())
        weekend = (
            (distances(table, fixed, part) // DAY > distances(table, business, part)).any()
            for part in table.narrow_blocks()
        )
        return business if weekdays_only and any(weekend) else fixed
    if fixed.size < 26 * DAY or (monthly := _commonest(table, "month")) is None:
        return fixed
    at_edges = all(((months(w + DAY) > months(w)) | (months(w - DAY) < months(w))).all() for w in walls())
    lead = on_step(table, monthly) - on_step(table, fixed)
    # Every four weeks is not monthly, though it often falls in successive months.
    return monthly if at_edges or lead > 0 or (lead == 0 and fixed.size % (7 * DAY)) else fixed
