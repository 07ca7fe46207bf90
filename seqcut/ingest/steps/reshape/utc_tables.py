"""Tables that are written in UTC, beside a named zone or a joined table on another clock."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from seqcut.arrays import Arrays
from seqcut.engine import passes
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.reshape.offsets import UTC, has_times_of_day, offsets_on, range_of_offsets
from seqcut.ingest.steps.reshape.typed_draft import JoinedInput, TypedDraft
from seqcut.messages.hints import add, use
from seqcut.messages.notices import notice, warn
from seqcut.table.rows import has_plain_dates
from seqcut.table.settings import Settings
from seqcut.time import zones
from seqcut.time.axis import Clock
from seqcut.time.numbers import EPOCHS
from seqcut.time.step import DAY, Step


def warn_of_joined_tables_in_utc(draft: TypedDraft) -> TypedDraft:
    """Warn where times in UTC are matched with times that have no offset, since those may well be local."""
    if draft.clock.zone or not draft.others:
        return draft
    own = offsets_on(draft.clock, range_of_offsets(draft.data))
    for other, join in zip(draft.others, draft.joins, strict=True):
        if not (other.link.time and has_times_of_day(other.data)):
            continue
        offsets, name = offsets_on(other.clock, range_of_offsets(other.data)), join.name
        # Plain dates in the input stand for local days, over which the hours of a table in UTC are combined.
        if {own, offsets} == {UTC, None} and (own is None or has_times_of_day(draft.data)):
            both = f"{draft.data.origins.schemas[0].name} and {name}"
            message = f"only one of {both} says that it is in UTC, and the other is taken to be so too"
        elif own == offsets == UTC and join.had_no_offsets:
            message = f"the times of {name} are in UTC, and for the dataset that table had no offsets"
        else:
            continue
        warn(
            message,
            use("name the zone, as in", tz="Europe/Berlin").when("the times without an offset are local"),
            add(tz="UTC").when("they are not"),
        )
    return draft


def compare_tables_in_utc(draft: TypedDraft) -> TypedDraft:
    """Note which tables are written in UTC although a zone is named, and warn if such a table has lost its offsets.

    A table that has only midnights in UTC holds plain dates, which many programs write so. They become local ones.
    """
    if not (zone := draft.clock.zone):
        return draft
    tables = [draft.data, *(other.data for other in draft.others)]
    clocks = [draft.clock, *(other.clock for other in draft.others)]
    in_utc = []
    for number, written in enumerate([draft.raw.data, *draft.raw.joined]):
        with passes.in_this_thread() if number else nullcontext():
            offsets = offsets_on(clocks[number], range_of_offsets(written))
            if offsets == UTC and _holds_dates(tables[number], draft.settings):
                tables[number] = _on_local_midnights(tables[number], zone)
            elif offsets == UTC:
                in_utc.append(number)
        if not offsets and number in draft.settings.tables_in_utc and zone != "UTC":
            warn(
                f"the times of {written.origins.schemas[0].name} have no offset, and are taken to be in {zone}; "
                "for the dataset, that table was in UTC",
                "write them with their offset",
            )
    others = [other._replace(data=table) for other, table in zip(draft.others, tables[1:], strict=True)]
    settings = replace(draft.settings, tables_in_utc=tuple(in_utc))
    return replace(draft, data=tables[0], others=others, settings=settings)


def _holds_dates(data: TypedTable, settings: Settings) -> bool:
    """Return whether all times are midnights in UTC that stand for dates."""
    return not (settings.is_of_an_early_release or has_times_of_day(data)) and _may_be_daily(data, settings)


def _may_be_daily(data: TypedTable, settings: Settings) -> bool:
    """Return False if a table of midnights is only an hourly one that is cut down to one time."""
    first, table = data.table.time[:1], data.table
    has_several_times = passes.some(lambda block: table.time[block] != first, table.narrow_blocks())
    return has_several_times or not (settings.axis and settings.axis.step.nominal < DAY)


def _on_local_midnights(data: TypedTable, zone: str) -> TypedTable:
    table = data.table

    def of_block(block: slice) -> Arrays:
        time = zones.instants(table.time[block], zone, skipped="shift_forward")
        return {"time": time, "offset": zones.offsets(time, zone)}

    columns = passes.gathered(of_block, table.narrow_blocks())
    return replace(data, table=replace(table, time=columns["time"], offset=columns["offset"]))


def match_epochs_as_instants(draft: TypedDraft) -> TypedDraft:
    """Give epoch times the offset of UTC where they are matched with times that have offsets.

    They would otherwise be taken for what the wall clock of those shows.
    """
    timed = [other for other in draft.others if other.link.time]
    if all(data.table.offset is None for data in (draft.data, *(other.data for other in timed))):
        return draft

    def with_offsets(data: TypedTable, clock: Clock) -> TypedTable:
        if data.table.offset is not None or clock.numbers not in EPOCHS or not has_times_of_day(data):
            return data
        return replace(data, table=replace(data.table, offset=passes.zeros(len(data.table), np.int32)))

    data = with_offsets(draft.data, draft.clock)
    if data.table.offset is None:
        return draft
    with passes.in_this_thread():
        others = [other._replace(data=with_offsets(other.data, other.clock)) for other in draft.others]
    return replace(draft, data=data, others=others)


def match_dates_by_the_wall_clock(draft: TypedDraft) -> TypedDraft:
    """Match plain dates by the wall clock, where both tables have offsets and no zone is named.

    As instants, midnights in UTC would reach into the local day before or after. So would the days to forecast, whose
    offsets are not known.
    """
    settings = draft.settings
    if draft.clock.zone or not draft.others or settings.is_of_an_early_release:
        return draft
    if not (own := range_of_offsets(draft.data)):
        return draft
    is_daily = _has_only_dates(draft.data, settings)

    def matched(other: JoinedInput) -> JoinedInput:
        if not (other.link.time and (offsets := range_of_offsets(other.data))):
            return other
        is_joined_daily = _has_only_dates(other.data, settings)
        in_utc = [
            data
            for data, found, has_dates in ((draft.data, own, is_daily), (other.data, offsets, is_joined_daily))
            if found == UTC and has_dates
        ]
        if in_utc and own != offsets:
            notice(
                f"{in_utc[0].origins.schemas[0].name} has only midnights in UTC, which are matched as plain dates",
                use("", tz="UTC").then("makes them days of that clock"),
            )
        share_a_clock = own[0] <= offsets[1] and offsets[0] <= own[1]
        by_wall_clock = bool(in_utc) or (is_daily and (is_joined_daily or share_a_clock))
        return other._replace(link=other.link._replace(by_wall_clock=by_wall_clock))

    with passes.in_this_thread():
        return replace(draft, others=list(map(matched, draft.others)))


def _has_only_dates(data: TypedTable, settings: Settings) -> bool:
    """Return whether all times are plain dates on the table's own wall clock."""
    return has_plain_dates(data.table, Step("wall", DAY)) and _may_be_daily(data, settings)
