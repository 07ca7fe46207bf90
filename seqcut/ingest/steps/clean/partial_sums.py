"""Sums that lack readings. The sum of twelve hours must not pass for that of a day."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, with_previous
from seqcut.engine.sorting import sort
from seqcut.ingest.guess.holidays import dates_with_rows
from seqcut.ingest.steps.clean.empty_rows import times_with_a_value
from seqcut.ingest.steps.clean.repeats import collapsed, map_whole_timestamps
from seqcut.ingest.steps.clean.timetable import timetables_of
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.hints import add
from seqcut.messages.notices import warn
from seqcut.options.table import Names
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Axis
from seqcut.time.step import SECOND, Step, wall_clock
from seqcut.time.zones import Times

_RECENT_BINS = 3


def without_partial_sums(draft: Draft, binned: LongTable, bins: LongTable, summed: Names) -> tuple[LongTable, Array]:
    """Return the bins with no sum that lacks readings, and which series have no whole sum in their first bin.

    ``binned`` holds the draft's rows in their order, each with the start of its bin as its time.
    """
    edges, places = bins.series_edges(), draft.info.roles.places(summed)
    zeroed, timetables = np.isin(summed, draft.info.roles.zeroed), timetables_of(draft, summed)

    def shares(block: slice) -> Array:
        around = with_previous(block)
        series, time = draft.rows.series[around], draft.rows.time[around]
        found = (~np.isnan(draft.rows.values[around].T[places])).astype(np.float64)
        for column, timetable in zip(found, timetables, strict=True):
            rows = slice(None) if column.all() else np.flatnonzero(column)
            column[rows] = timetable.shares_of_a_reading(series[rows], time[rows])
        return found.T[block.start - around.start :]

    weighed = replace(binned, values=passes.computed(shares, binned.blocks()))
    counted = map_whole_timestamps(LongTable(**sort(weighed.columns(), ["series", "time"])), _counted)
    axis = draft.axis
    must_be_whole = ~zeroed  # An absent reading may be a zero.
    open_days = [_open_days(draft, name, timetables[0].step) for name in summed]

    def lacking_in(block: slice) -> Array:
        """Return which sums have fewer readings than are due, as (bins, summed columns)."""
        series, start, stop = bins.series[block], bins.times(block), _stops(bins, counted, axis, block)
        due = {each: each.readings_due(series, start, stop) for each in set(timetables)}
        by_column = np.column_stack([due[each] for each in timetables])
        for column, days in zip(by_column.T, open_days, strict=True):
            if days is not None:
                np.minimum(
                    column,
                    np.searchsorted(days, wall_clock(*stop)) - np.searchsorted(days, wall_clock(*start)),
                    out=column,
                )
        return counted.values[block] + 0.5 < by_column

    lacking = passes.computed(lacking_in, bins.blocks())

    def begin_within(block: slice) -> Array:
        """Return the series whose first bin lies in the block and lacks readings in all the summed columns."""
        series = bins.series[block]
        return series[(numbers(block) == edges[series]) & (lacking[block] & must_be_whole).all(axis=1)]

    def blanked(block: slice) -> Array:
        values = bins.values[block].copy()
        values[:, places] = np.where(lacking[block] & must_be_whole, np.nan, values[:, places])
        return values

    def are_partial(block: slice) -> Array:
        """Return which bins have some readings, but too few. Bins with none may be the rows to forecast."""
        return np.any(lacking[block] & must_be_whole & (counted.values[block] > 0), axis=1)

    if draft.follows_a_dataset:
        _warn_if_most_lack_readings(draft, are_partial, bins)
    is_partial_first = np.isin(np.arange(len(edges) - 1), np.concatenate([*passes.each(begin_within, bins.blocks())]))
    return replace(bins, values=passes.computed(blanked, bins.blocks())), is_partial_first


def _open_days(draft: Draft, column: str, step: Step) -> Array | None:
    """Return the business days on which any series has a value in a column, or None for readings of another step.

    The other business days are holidays, on which no reading is due.
    """
    if step.unit != "business":
        return None
    days = dates_with_rows(times_with_a_value(draft, (column,)))
    return days[step.is_usual_day(days)]


def _warn_if_most_lack_readings(draft: Draft, lacks_readings: Callable[[slice], Array], bins: LongTable) -> None:
    """Warn if new data seems to keep other hours than the dataset did: most of a series' latest sums lack readings."""
    edges = bins.series_edges()

    def count_in_latest(block: slice) -> Array:
        series = bins.series[block]
        # A series' last bin may be unfinished, and its first may be begun late.
        is_recent = (numbers(block) >= edges[series + 1] - 1 - _RECENT_BINS) & (numbers(block) > edges[series])
        return np.bincount(series[is_recent & lacks_readings(block)], minlength=len(edges) - 1)

    if passes.total(count_in_latest, bins.blocks()).max() >= _RECENT_BINS:
        warn(
            "the latest sums lack readings at times at which the dataset had them, so they count as missing",
            add(resample=draft.options.resample).when("the hours or the rate have changed for good"),
        )


def _stops(bins: LongTable, counted: LongTable, axis: Axis, block: slice) -> Times:
    """Return the instant at which each bin of a block stops, and the wall clock's offset then."""
    stop, offset = zones.later(*bins.times(block), axis, np.ones(block.stop - block.start, np.int64))
    if offset is None or counted.offset is None or bins.offset is None or axis.clock.zone or not axis.step.on_wall:
        return stop, offset
    # With no zone to ask, the last reading shows whether the clocks have changed within the bin. If they go forward at
    # its very end, only the next bin shows that.
    following = np.minimum(numbers(block) + 1, len(bins) - 1)
    is_next = bins.wall(following) == wall_clock(stop, offset)
    at_the_end = np.where(is_next, np.maximum(counted.offset[block], bins.offset[following]), counted.offset[block])
    return stop + (offset - at_the_end).astype(np.int64) * SECOND, at_the_end


def _counted(block: LongTable) -> LongTable:
    """Return a row for each bin, with the sums of its rows' shares of a reading, and the offset of its last row."""
    counted = collapsed(block, ["sum"] * block.values.shape[1])
    return replace(counted, offset=collapsed(block, "last").offset)
