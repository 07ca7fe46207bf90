"""Placing the rows on timelines, and drawing the borders of the splits."""

from datetime import UTC, datetime

import numpy as np

from seqcut.core import order
from seqcut.core.arrays import Array, bisect
from seqcut.core.borders import borders, requested
from seqcut.core.errors import SeqcutError
from seqcut.core.index import SeriesTable, Timelines
from seqcut.core.options import Borders
from seqcut.prepare.clean.value import Steady
from seqcut.prepare.place import groups
from seqcut.prepare.place.value import Placed
from seqcut.prepare.table.sorting import distinct


def place(steady: Steady, options: Borders, last: bool) -> Placed:
    """``last`` asks for a test split of only each timeline's last window."""
    roles = steady.legend.roles
    times, edges, tick = groups.align(steady) if roles.grouped else (steady.table.time, steady.edges, None)
    if last:
        start = np.maximum(np.diff(edges) - (options.predict or options.steps), 0)
        cuts = np.stack([start, start, np.diff(edges)], axis=1)
    else:
        cuts = _borders(steady, times, edges, options)
    if tick is not None and roles.labels:
        groups.check_labels(steady, tick)
    train_stop, val_stop, test_stop = edges[:-1] + cuts.T
    timelines = Timelines(edges[:-1], train_stop, val_stop, test_stop, edges[1:])
    series = SeriesTable(steady.edges[:-1], steady.legend.series.group)
    return Placed(requested(options.split), series, timelines, steady.edges, tick)


def _borders(steady: Steady, times: Array, edges: Array, options: Borders) -> Array:
    """How many ticks into each timeline train, val and test end: ``(timelines, 3)``."""
    sizes = np.diff(edges)
    if options.split_by == "series":
        dealt = order.random_state(options.seed, order.Stream.SERIES).permutation(len(sizes))
        cuts = borders(np.array([len(sizes)]), options.split, "groups" if steady.legend.roles.grouped else "series")
        return (dealt[:, None] < cuts) * sizes[:, None]
    if isinstance(options.split[0], str):
        moments = [_moment(steady, text) for text in options.split]
    elif options.split_by == "each" or len(sizes) == 1:
        return borders(sizes, options.split)
    else:
        shared = distinct({"time": times})["time"]
        cuts = borders(np.array([len(shared)]), options.split, "timestamps")[0]
        moments = [int(shared[cut]) for cut in cuts if cut < len(shared)]
    found = [bisect(times, edges[:-1], edges[1:], moment) - edges[:-1] for moment in moments]
    return np.stack(found + [sizes] * (3 - len(found)), axis=1)


def _moment(steady: Steady, text: str) -> int:
    """The first instant of the data at or after a moment, which is on the wall clock unless it has an offset."""
    table, clock, moment = steady.table, steady.axis.clock, datetime.fromisoformat(text)
    if clock.kind != "dates":
        raise SeqcutError("--split gives a date, and the rows have none", "give --split fractions or row counts")
    absolute = moment.tzinfo is not None and (table.offset is not None or clock.numbers is not None)
    naive = (moment.astimezone(UTC) if absolute else moment).replace(tzinfo=None)
    wanted, never = np.datetime64(naive, "us").astype(np.int64), np.iinfo(np.int64).max
    if absolute:
        return int(wanted)
    return min(int(table.time[p].min(initial=never, where=table.wall(p) >= wanted)) for p in table.narrow_blocks())
