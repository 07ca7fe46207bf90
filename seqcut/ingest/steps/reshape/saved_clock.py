"""Comparing the clock of new rows with that of an existing dataset. Marks and bins follow the wall clock."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta, timezone

import numpy as np

from seqcut.arrays import Arrays
from seqcut.engine import passes
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.reshape.typed_draft import TypedDraft
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import warn
from seqcut.table.settings import Settings
from seqcut.time import zones
from seqcut.time.axis import Clock
from seqcut.time.numbers import EPOCHS
from seqcut.time.step import DAY

_SUMMER_TIME_SECONDS = 3600
_UTC = 0, 0

_Offsets = tuple[int, int]  # the least and the greatest offset from UTC, in seconds


def set_and_check_clock(draft: TypedDraft) -> TypedDraft:
    """Save the offsets of the rows, and refuse new times that cannot be put on the saved clock.

    Rows that ``--start`` dates count as having dates.
    """
    if draft.options.start:
        draft = replace(draft, clock=Clock("dates"))
    offsets = None if draft.clock.zone else _range_of_offsets(draft.data)
    if saved := draft.saved_clock:
        _refuse_another_kind(draft, saved)
        if draft.options.tz and not saved.zone:
            _warn_of_another_zone(draft, saved, draft.options.tz)
        elif not saved.zone and not draft.options.start:
            _compare_offsets(draft, saved)
    if not draft.clock.zone:
        _warn_of_joined_tables_in_utc(draft, _offsets_on(draft.clock, offsets))
    if offsets and draft.settings.offsets:
        offsets = _covering(offsets, draft.settings.offsets)
    return replace(draft, settings=replace(draft.settings, offsets=offsets))


def _refuse_another_kind(draft: TypedDraft, saved: Clock) -> None:
    """Refuse a counter for a dataset of dates, and the like."""
    if draft.clock.kind == saved.kind:
        return
    if draft.roles.time:
        hint = use("say how to read it with", "time_format")
    else:
        hint = use("give its first time with", "start")
    raise SeqcutError(f"the time column was read as {draft.clock.kind}, and the dataset's as {saved.kind}", hint)


def _warn_of_another_zone(draft: TypedDraft, saved: Clock, zone: str) -> None:
    """Warn if the ``zone`` that was named for the new rows never has the offsets of the dataset's times."""
    if not (old := _offsets_on(saved, draft.settings.offsets)):
        return
    of_a_year = zones.offsets(draft.data.table.time[:1] - np.arange(0, 366, 30) * DAY, zone)
    if not np.isin(old, of_a_year).any():
        warn(
            f"marks and bins follow the clock of {zone}, and those of the dataset follow one in {_name_of(old)}",
            "to keep that clock, write the times with their offset, such as +00:00, and name the dataset's zone",
        )


def _compare_offsets(draft: TypedDraft, saved: Clock) -> None:
    """Refuse new times whose offsets show another wall clock than the dataset's. Neither has a named zone.

    Where one is in UTC and the other has no offsets, nothing shows whether the clocks agree, so that is a warning.
    """
    name, settings = draft.data.origins.schemas[0].name, draft.settings
    new = _offsets_on(draft.clock, _range_of_offsets(draft.data))
    old = _offsets_on(saved, settings.offsets)
    name_the_zone = use("name that clock's zone, as in", tz="Europe/Berlin")
    if new == _UTC and settings.spelling and settings.spelling.local_offsets:
        raise SeqcutError(f"the times of {name} are in UTC, and the dataset's were on a local clock", name_the_zone)
    if new and new != _UTC and old == _UTC:
        raise SeqcutError(
            f"the times of {name} are on a local clock, and the dataset's were in UTC",
            add(tz="UTC").then("to keep the dataset's hours and days"),
            use("name the zone, as in", tz="Europe/London").when("the dataset's were local times of one winter"),
        )
    if new and old and _lie_apart(new, old, may_have_several_zones=bool(settings.ids)):
        message = f"the times of {name} are in {_name_of(new)}, and the dataset's were on a clock in {_name_of(old)}"
        raise SeqcutError(message, name_the_zone)
    if {new, old} == {_UTC, None} and _has_times_of_day(draft.data):
        _warn_that_utc_is_assumed(name, for_the_dataset=not old)


def _warn_of_joined_tables_in_utc(draft: TypedDraft, own: _Offsets | None) -> None:
    """Warn where times in UTC are matched with times that have no offset, since those may well be local.

    ``own`` holds the offsets of the input.
    """
    for other in draft.others:
        if not other.link.time or {own, _offsets_on(other.clock, _range_of_offsets(other.data))} != {_UTC, None}:
            continue
        # Plain dates in the input stand for local days, over which the hours of a table in UTC are combined.
        if _has_times_of_day(other.data) and (own is None or _has_times_of_day(draft.data)):
            names = (each.origins.schemas[0].name for each in (draft.data, other.data))
            warn(
                f"only one of {' and '.join(names)} says that it is in UTC, and the other is taken to be so too",
                use("name its zone, as in", tz="Europe/Berlin").when("it has local times"),
                add(tz="UTC").when("it has not"),
            )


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
            offsets = _offsets_on(clocks[number], _range_of_offsets(written))
            if offsets == _UTC and _holds_dates(tables[number], draft.settings):
                tables[number] = _on_local_midnights(tables[number], zone)
            elif offsets == _UTC:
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
    """Return whether all times are midnights in UTC, and not just because an hourly table is cut down to one."""
    # A dataset without usual values is of a release that converted such times, and its model has learnt them so.
    if (settings.roles and not settings.usual) or _has_times_of_day(data):
        return False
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
        if data.table.offset is not None or clock.numbers not in EPOCHS or not _has_times_of_day(data):
            return data
        return replace(data, table=replace(data.table, offset=passes.zeros(len(data.table), np.int32)))

    data = with_offsets(draft.data, draft.clock)
    if data.table.offset is None:
        return draft
    with passes.in_this_thread():
        others = [other._replace(data=with_offsets(other.data, other.clock)) for other in draft.others]
    return replace(draft, data=data, others=others)


def _has_times_of_day(data: TypedTable) -> bool:
    """Return whether some time is not a midnight. Plain dates mean the same days on any clock."""
    return passes.some(lambda block: data.table.time[block] % DAY != 0, data.table.narrow_blocks())


def _warn_that_utc_is_assumed(name: str, for_the_dataset: bool) -> None:
    """Warn that the times without an offset, which are the dataset's or those of the file ``name``, count as UTC."""
    if for_the_dataset:
        warn(
            f"the times of {name} are in UTC, and the dataset knows of no offset, so its own are taken to be in UTC",
            use("name their zone, as in", tz="Europe/Berlin").when("they were local times"),
            add(tz="UTC").when("they were not"),
        )
    else:
        warn(
            f"the times of {name} have no offset, and are taken to be in UTC, as the dataset's were",
            add(tz="UTC").when("they are"),
            "write them with their offset",
        )


def _offsets_on(clock: Clock, written: _Offsets | None) -> _Offsets | None:
    """Return the offsets of some times, given those that were ``written``. Epoch times count in UTC."""
    return _UTC if clock.numbers in EPOCHS else written


def _lie_apart(new: _Offsets, old: _Offsets, may_have_several_zones: bool) -> bool:
    """Return whether two ranges of offsets are further apart than summer time can bring them."""
    least, greatest = _covering(new, old)
    if old[1] - old[0] == _SUMMER_TIME_SECONDS and not may_have_several_zones:  # The dataset has seen both seasons.
        return (least, greatest) != old
    return max(new[0] - old[1], old[0] - new[1]) > _SUMMER_TIME_SECONDS


def _covering(one: _Offsets, other: _Offsets) -> _Offsets:
    return min(one[0], other[0]), max(one[1], other[1])


def _name_of(offsets: _Offsets) -> str:
    """Return a name such as UTC+01:00 for the least of some offsets."""
    return str(timezone(timedelta(seconds=offsets[0])))


def _range_of_offsets(data: TypedTable) -> _Offsets | None:
    """Return the least and the greatest offset of the rows from UTC, or None if they have no offsets."""
    if (offset := data.table.offset) is None:
        return None
    found = passes.total(lambda block: np.unique(offset[block]), data.table.narrow_blocks(), np.union1d)
    return int(found[0]), int(found[-1])
