"""Comparing the clock of new rows with that of an existing dataset. Marks and bins follow the wall clock."""

from dataclasses import replace
from datetime import timedelta, timezone

import numpy as np

from seqcut.ingest.steps.reshape.offsets import UTC, Offsets, has_times_of_day, offsets_on, range_of_offsets
from seqcut.ingest.steps.reshape.typed_draft import TypedDraft
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import warn
from seqcut.time import zones
from seqcut.time.axis import Clock
from seqcut.time.step import DAY

_SUMMER_TIME_SECONDS = 3600


def set_and_check_clock(draft: TypedDraft) -> TypedDraft:
    """Save the offsets of the rows, and refuse new times that cannot be put on the saved clock.

    Rows that ``--start`` dates count as having dates.
    """
    if draft.options.start:
        draft = replace(draft, clock=Clock("dates"))
    offsets = None if draft.clock.zone else range_of_offsets(draft.data)
    if saved := draft.saved_clock:
        _refuse_another_kind(draft, saved)
        if draft.options.tz and not saved.zone:
            _warn_of_another_zone(draft, saved, draft.options.tz)
        elif not saved.zone and not draft.options.start:
            _compare_offsets(draft, saved)
    if offsets and draft.settings.offsets:
        offsets = _covering(offsets, draft.settings.offsets)
    return replace(draft, settings=replace(draft.settings, offsets=offsets))


def _refuse_another_kind(draft: TypedDraft, saved: Clock) -> None:
    """Refuse a counter for a dataset of dates, and the like."""
    if draft.clock.kind == saved.kind:
        return
    if saved.kind == "none":
        hint = add(time="none").then("to go by the order of the rows, as the dataset did")
    elif draft.roles.time:
        hint = use("say how to read it with", "time_format")
    else:
        hint = use("give its first time with", "start")
    raise SeqcutError(f"the time column was read as {draft.clock.kind}, and the dataset's as {saved.kind}", hint)


def _warn_of_another_zone(draft: TypedDraft, saved: Clock, zone: str) -> None:
    """Warn if the ``zone`` that was named for the new rows never has the offsets of the dataset's times."""
    if not (old := offsets_on(saved, draft.settings.offsets)):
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
    new = offsets_on(draft.clock, range_of_offsets(draft.data))
    old = offsets_on(saved, settings.offsets)
    name_the_zone = use("name that clock's zone, as in", tz="Europe/Berlin")
    if new == UTC and settings.spelling and settings.spelling.local_offsets:
        raise SeqcutError(f"the times of {name} are in UTC, and the dataset's were on a local clock", name_the_zone)
    if new and new != UTC and old == UTC:
        raise SeqcutError(
            f"the times of {name} are on a local clock, and the dataset's were in UTC",
            add(tz="UTC").then("to keep the dataset's hours and days"),
            use("name the zone, as in", tz="Europe/London").when("the dataset's were local times of one winter"),
        )
    if new and old and _lie_apart(new, old, may_have_several_zones=bool(settings.ids)):
        message = f"the times of {name} are in {_name_of(new)}, and the dataset's were on a clock in {_name_of(old)}"
        raise SeqcutError(message, name_the_zone)
    if {new, old} == {UTC, None} and has_times_of_day(draft.data):
        _warn_that_utc_is_assumed(name, for_the_dataset=not old)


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


def _lie_apart(new: Offsets, old: Offsets, may_have_several_zones: bool) -> bool:
    """Return whether two ranges of offsets are further apart than summer time can bring them."""
    least, greatest = _covering(new, old)
    if old[1] - old[0] == _SUMMER_TIME_SECONDS and not may_have_several_zones:  # The dataset has seen both seasons.
        return (least, greatest) != old
    return max(new[0] - old[1], old[0] - new[1]) > _SUMMER_TIME_SECONDS


def _covering(one: Offsets, other: Offsets) -> Offsets:
    return min(one[0], other[0]), max(one[1], other[1])


def _name_of(offsets: Offsets) -> str:
    """Return a name such as UTC+01:00 for the least of some offsets."""
    return str(timezone(timedelta(seconds=offsets[0])))
