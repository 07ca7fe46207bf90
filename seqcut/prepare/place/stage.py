"""Placing the rows on timelines, and drawing the borders of the splits."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import numpy as np

from seqcut.core import order
from seqcut.core.arrays import Array
from seqcut.core.borders import borders
from seqcut.core.errors import SeqcutError
from seqcut.core.hints import add, drop, use
from seqcut.core.index import SeriesTable, Timelines
from seqcut.core.report import say
from seqcut.core.step import COUNT, SECOND
from seqcut.core.table_options import Extension, Since, TableOptions
from seqcut.core.versions import NEVER
from seqcut.core.wording import listing
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.place import chosen, groups
from seqcut.prepare.place.known import train_ends
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.table import passes, zones
from seqcut.prepare.table.blocks import rows_before
from seqcut.prepare.table.sorting import distinct


def place(cleaned: CleanTable, options: TableOptions) -> SplitBorders:
    """Return the borders that the options draw."""
    times, edges, tick = _timelines(cleaned)
    if cleaned.table.side is not None:
        cuts = chosen.borders(cleaned, times, edges, tick, options, partial(_borders, cleaned, options))
    else:
        cuts = _borders(cleaned, options, times, edges)
    if options.split_by == "series" and len(cleaned.info.roles.ids) > 1 and not cleaned.info.roles.grouped:
        _tell_parted(cleaned, cuts, bool(options.fold_of_series))
    if options.panel and (cuts != cuts[0]).any():
        message = "the series of a panel share their borders, and the -where flags choose other rows in some"
        raise SeqcutError(message, "choose a stretch of time with them", drop("panel"))
    placed = _placed(cleaned, options.splits, edges, tick, cuts)
    if not cleaned.versions:
        return placed
    by_time = options.split_by == "time" and not options.chosen
    return replace(placed, train_ends=train_ends(cleaned, placed, shared=by_time))


def _tell_parted(cleaned: CleanTable, cuts: Array, folds: bool) -> None:
    """Say so if dealing out series puts those with one first id, such as one person's, on both sides of a border."""
    column, (train_stop, _, test_stop) = cleaned.info.roles.ids[0], cuts.T
    owners = np.array([re.split(r"(?<!\\)/", name)[0] for name in cleaned.info.series.ids])
    if len(parted := np.intersect1d(owners[train_stop > 0], owners[test_stop > train_stop])):
        say(
            "warning" if folds else "notice",
            f"series of {column} {listing(parted.tolist(), 3)} are both in train and held out, so they may be "
            "recognised",
            use("hold out all of one with", test_where=f"{column}={parted[0]}"),
        )


def place_as_test(cleaned: CleanTable, future: Extension | None, since: Since | None) -> SplitBorders:
    """Return the borders of new data, whose one split is test.

    It holds all rows, or those ``since`` a moment, or only the end of each timeline where a ``future`` is asked for.
    """
    times, edges, tick = _timelines(cleaned)
    sizes = np.diff(edges)
    if future:
        first = np.maximum(sizes - (future.rows - future.lead or future.history), 0)
    elif since:
        first = rows_before(times, edges, [_moment(cleaned, since.moment, "--from")])[:, 0]
        first = np.where(first < sizes, np.maximum(first - since.history, 0), first)
    else:
        first = np.zeros_like(sizes)
    return _placed(cleaned, ("test",), edges, tick, np.stack([first, first, sizes], axis=1))


def _timelines(cleaned: CleanTable) -> tuple[Array, Array, Array | None]:
    """Return the time of each tick, the ticks between which each timeline lies, and for groups each row's tick."""
    if cleaned.info.roles.grouped:
        return groups.align(cleaned)
    return cleaned.table.time, cleaned.edges, None


def _placed(
    cleaned: CleanTable, splits: tuple[str, ...], edges: Array, tick: Array | None, cuts: Array
) -> SplitBorders:
    """Return the borders, given how many ticks into each timeline the three splits end."""
    if tick is not None and cleaned.info.roles.labels:
        groups.check_labels(cleaned, tick)
    train_stop, val_stop, test_stop = edges[:-1] + cuts.T
    timelines = Timelines(edges[:-1], train_stop, val_stop, test_stop, edges[1:])
    series = SeriesTable(cleaned.edges[:-1], cleaned.info.series.group)
    return SplitBorders(splits, series, timelines, cleaned.edges, tick, np.full(len(cleaned.info.series), NEVER))


def _borders(cleaned: CleanTable, options: TableOptions, times: Array, edges: Array) -> Array:
    """Return how many ticks into each timeline the three parts of ``--split`` end: ``(timelines, 3)``."""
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


def _dealt(sizes: Array, options: TableOptions, unit: str) -> Array:
    """Whole timelines go to each part. Those that have no ticks, since a column has claimed them, take no place."""
    turn = order.random_state(options.split_seed, order.Stream.SERIES).permutation(len(sizes))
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
    """Return how far the wall clock is ahead of UTC at an instant; where the rows cannot tell, the least that it may
    be.
    """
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
    """Return the first instant of the data at or after a moment, which is on the wall clock unless it has an offset."""
    table, clock = cleaned.table, cleaned.axis.clock
    if not (dated := ":" in text) and clock.kind != "dates":
        return round(float(text) * COUNT)
    if not dated:
        raise SeqcutError(f"{flag} gives a number, and the rows have dates", f"give {flag} a date such as 2020-01-31")
    if clock.kind != "dates":
        if flag == "--split":
            hint = "give --split fractions or row counts"
        else:
            hint = f"give {flag} a number"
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
