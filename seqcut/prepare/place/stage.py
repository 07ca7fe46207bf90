"""Placing the rows on timelines, and drawing the borders of the splits."""

from datetime import UTC, datetime
from functools import partial

import numpy as np

from seqcut.core import order
from seqcut.core.arrays import Array
from seqcut.core.borders import borders
from seqcut.core.errors import SeqcutError
from seqcut.core.hints import add
from seqcut.core.index import SeriesTable, Timelines
from seqcut.core.options import Borders
from seqcut.core.step import COUNT, SECOND
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.place import chosen, groups
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.table import passes, zones
from seqcut.prepare.table.blocks import rows_before
from seqcut.prepare.table.sorting import distinct


def place(cleaned: CleanTable, options: Borders, last: bool, since: str | None) -> SplitBorders:
    """For ``apply``: ``last`` asks for only each timeline's last window, and ``since`` for those from a moment on."""
    roles = cleaned.info.roles
    times, edges, tick = groups.align(cleaned) if roles.grouped else (cleaned.table.time, cleaned.edges, None)
    if last:
        start = np.maximum(np.diff(edges) - (options.predict or options.steps), 0)
        cuts = np.stack([start, start, np.diff(edges)], axis=1)
    elif since:
        start = rows_before(times, edges, [_moment(cleaned, since, "--from")])[:, 0]
        cuts = np.stack([start, start, np.diff(edges)], axis=1)
    elif cleaned.table.side is not None:
        cuts = chosen.borders(cleaned, times, edges, tick, options, partial(_borders, cleaned, options))
    else:
        cuts = _borders(cleaned, options, times, edges)
    if tick is not None and roles.labels:
        groups.check_labels(cleaned, tick)
    train_stop, val_stop, test_stop = edges[:-1] + cuts.T
    timelines = Timelines(edges[:-1], train_stop, val_stop, test_stop, edges[1:])
    series = SeriesTable(cleaned.edges[:-1], cleaned.info.series.group)
    return SplitBorders(options.splits, series, timelines, cleaned.edges, tick)


def _borders(cleaned: CleanTable, options: Borders, times: Array, edges: Array) -> Array:
    """How many ticks into each timeline the three parts of ``--split`` end: ``(timelines, 3)``."""
    sizes = np.diff(edges)
    if options.split_by == "series":
        return _dealt(sizes, options, "groups" if cleaned.info.roles.grouped else "series")
    if options.by_date:
        moments = [_moment(cleaned, text, "--split") for text in options.split]
    elif options.split_by == "each" or len(sizes) == 1:
        return borders(np.maximum(sizes - options.fold_ends_sooner, 0), options.split)
    else:
        shared = distinct({"time": times})["time"]
        cuts = borders(np.array([max(len(shared) - options.fold_ends_sooner, 0)]), options.split, "timestamps")[0]
        moments = [int(shared[cut]) for cut in cuts if cut < len(shared)]
    return np.column_stack([rows_before(times, edges, moments), *[sizes] * (3 - len(moments))])


def _dealt(sizes: Array, options: Borders, unit: str) -> Array:
    """Whole timelines go to each part. Those that have no ticks, since a column has claimed them, take no place."""
    turn = order.random_state(options.seed, order.Stream.SERIES).permutation(len(sizes))
    tested = np.zeros(len(sizes), bool)
    if options.fold_of_series:
        number, count = options.fold_of_series
        if count > len(sizes):
            raise SeqcutError(f"{len(sizes):,} {unit} cannot make {count:,} folds", add(split_by="time"))
        tested = turn % count == number
    left = np.flatnonzero((sizes > 0) & ~tested)
    place = np.full(len(sizes), len(sizes))
    place[left[np.argsort(turn[left])]] = np.arange(len(left))
    cuts = (place[:, None] < borders(np.array([len(left)]), options.split, unit)) * sizes[:, None]
    cuts[tested, 2] = sizes[tested]
    return cuts


def _lead(cleaned: CleanTable, instant: int) -> int:
    """How far the wall clock is ahead of UTC at an instant; where the rows cannot tell, the least that it may be."""
    table, zone = cleaned.table, cleaned.axis.clock.zone
    if table.offset is None:
        return 0
    if zone:
        return int(zones.offsets(np.array([instant]), zone)[0]) * SECOND
    offset, time = table.offset, table.time

    def least(block: slice) -> tuple[bool, int]:
        exact = offset[block][time[block] == instant]
        return not len(exact), int((exact if len(exact) else offset[block]).min())

    return passes.total(least, table.narrow_blocks(), min)[1] * SECOND


def _moment(cleaned: CleanTable, text: str, flag: str) -> int:
    """The first instant of the data at or after a moment, which is on the wall clock unless it has an offset."""
    table, clock = cleaned.table, cleaned.axis.clock
    if not (dated := ":" in text) and clock.kind != "dates":
        return round(float(text) * COUNT)
    if not dated:
        raise SeqcutError(f"{flag} gives a number, and the rows have dates", f"give {flag} a date such as 2020-01-31")
    if clock.kind != "dates":
        hint = "give --split fractions or row counts" if flag == "--split" else f"give {flag} a number"
        raise SeqcutError(f"{flag} gives a date, and the rows have none", hint)
    moment = datetime.fromisoformat(text)
    absolute = moment.tzinfo is not None and (table.offset is not None or clock.numbers is not None)
    naive = (moment.astimezone(UTC) if absolute else moment).replace(tzinfo=None)
    wanted, never = np.datetime64(naive, "us").astype(np.int64), np.iinfo(np.int64).max
    if cleaned.bin_of:
        # The bin that a border falls in holds readings from after it, so all of that bin belongs to the later split.
        wanted = cleaned.bin_of(np.array([wanted + (_lead(cleaned, int(wanted)) if absolute else 0)]))[0]
    elif absolute:
        return int(wanted)
    return passes.total(
        lambda block: int(table.time[block].min(initial=never, where=table.wall(block) >= wanted)),
        table.narrow_blocks(),
        min,
    )
