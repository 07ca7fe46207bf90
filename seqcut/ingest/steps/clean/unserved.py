"""``apply --last`` and ``--at``: the series that have not begun or have ended, while the others are forecast."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.engine.spill import column_of
from seqcut.ingest.steps.clean.cells import first_rows_with_a_reading, last_observed
from seqcut.ingest.steps.clean.open_times import later_for
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted, listing
from seqcut.table.rows import LongTable
from seqcut.time.axis import Axis


def series_without_readings(table: LongTable, draft: Draft, first_future: Array) -> Array:
    """Return which series have not begun, while others have. ``first_future`` has their first rows to forecast."""
    info = draft.info
    places = info.roles.places(info.readings)
    if draft.options.panel or len(info.series) == 1:  # A panel keeps a place for every series.
        return np.zeros(len(info.series), bool)
    is_new = np.isnan(table.values[last_observed(table, places)][:, places]).all(axis=1)
    is_new &= first_future > table.series_edges()[:-1]
    if draft.options.future and draft.options.missing in ("drop", "ffill"):
        # The empty rows before a first reading are as good as absent, and may leave too few for a window.
        first = first_rows_with_a_reading(table, info)
        is_new |= (first > table.series_edges()[:-1]) & (first_future - first < draft.options.future.least)
    return is_new & ~is_new.all()


def series_that_ended(table: LongTable, rows: Array, is_new: Array) -> Array:
    """Return which series have their one of some ``rows`` at an earlier time than another series that has begun."""
    times = table.time[rows]
    return times < times[~is_new].max()


def dormant_series(table: LongTable, info: TableInfo, first_future: Array) -> Array:
    """Return which series go on only in rows that were filled in, while others are live.

    The last row before their forecast has neither a reading other than 0 nor all known values, as that of a shop which
    has closed.
    """
    roles, last = info.roles, table.values[np.maximum(first_future - 1, 0)]
    is_silent = ~np.nan_to_num(last[:, roles.places(info.readings)]).any(axis=1)
    is_dormant = is_silent & np.isnan(last[:, roles.places(roles.known)]).any(axis=1)
    return is_dormant & ~is_dormant.all()


def without_windows(table: LongTable, first_future: Array, left_out: Array) -> LongTable:
    """Return the table in which the rows to forecast of some series do not follow on from the rows before."""
    assert table.opens is not None
    opens = column_of(table.opens[block] for block in table.narrow_blocks())
    opens[first_future[left_out]] = True
    return replace(table, opens=opens)


def with_new_members_in_step(table: LongTable, groups: Array, first_future: Array, is_new: Array) -> LongTable:
    """Return the table in which a series that has not begun has only the times that its group forecasts.

    A group's window ends with the group's latest row, which therefore must not be one of such a series.
    """
    by_time = np.flatnonzero(~is_new)[np.argsort(table.time[first_future[~is_new]], kind="stable")]
    latest_member = np.arange(len(groups))
    of_group = dict(zip(groups[by_time].tolist(), by_time.tolist(), strict=True))
    latest_member[is_new] = [of_group.get(groups[number], number) for number in np.flatnonzero(is_new)]

    def of_block(block: slice) -> Arrays:
        rows, series = numbers(block), table.series[block]
        stays = ~is_new[series] | (rows >= first_future[series])
        source = (rows + first_future[latest_member[series]] - first_future[series])[stays]
        time, offset = table.times(source)
        return replace(table[block][stays], time=time, offset=offset).columns()

    return LongTable(**passes.gathered(of_block, table.blocks()))


def warn_of_stale_series(table: LongTable, info: TableInfo, axis: Axis, last: Array, is_served: Array) -> None:
    """Warn of the served series that end earlier than others. ``last`` holds each series' last row of data."""
    if axis.clock.kind == "none" or not is_served.any():
        return
    served = np.flatnonzero(is_served)
    by_end = served[np.argsort(table.time[last[served]], kind="stable")]
    stale = by_end[table.time[last[by_end]] < table.time[last[by_end[-1]]]]
    if len(stale):
        names = [info.series.ids[number] for number in stale]
        verb = "end" if len(names) > 1 else "ends"
        warn(
            f"the table runs to {table.shown(last[by_end[-1]], axis.step)}, but {counted(len(names), 'series')} {verb} "
            f"earlier, the first at {table.shown(last[stale[0]], axis.step)}. Each is forecast from its own end: "
            f"{listing(names)}"
        )


def warn_of_old_inputs(draft: Draft, last_readings: Array, is_served: Array) -> None:
    """Warn of the served series whose inputs do not reach up to the moment of ``--at``, as those of a stalled feed.

    ``last_readings`` holds the row of each series' last reading before that moment. A window reaches back across
    holidays and ignored gaps, and may end with rows that were filled.
    """
    served = np.flatnonzero(is_served)
    if not len(served):
        return
    table, last = draft.rows, last_readings[served]
    next_due, _ = later_for(draft)(served, table.times(last), np.ones(len(served), np.int64))
    assert draft.at and draft.last_listed is not None
    # If the file goes on to the moment, it shows that nothing was due after the latest input of any series.
    goes_on = draft.last_listed.max() >= draft.at[0]
    is_old = next_due + draft.axis.step.slack < (table.time[last].max() if goes_on else draft.at[0])
    if is_old.any():
        ids = draft.info.series.ids
        names = [ids[number] for number in served[is_old]] if ids else []
        oldest = table.shown(last[table.time[last].argmin()], draft.axis.step)
        warn(
            f"the inputs of {counted(int(is_old.sum()), 'series')} stop short of --at, the oldest at {oldest}"
            + (f": {listing(names)}" if names else ""),
            "check that the file is up to date, unless those times are closed",
        )
