"""``--as-of`` and ``--ahead``: when each row of a table became known, and which time it is about."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Arrays
from seqcut.engine import passes
from seqcut.engine.sorting import distinct
from seqcut.ingest.guess import spacing
from seqcut.ingest.guess.joins import Link
from seqcut.ingest.parsing import numbers
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.parsing.second_time import times_of_key
from seqcut.ingest.steps.join.lookup import KeyCombinations
from seqcut.ingest.steps.reshape.clock import with_instants
from seqcut.ingest.steps.reshape.typed_draft import TypedDraft
from seqcut.ingest.steps.versions.history import History, checked_history
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import captured
from seqcut.messages.wording import quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Axis, Clock
from seqcut.time.step import DAY, Step


def add_times_of_issue(draft: TypedDraft) -> TypedDraft:
    """Give each row its time of issue. Each joined table is left with one row for each key and time."""
    options, (own, *of_others) = draft.options, draft.design.second_times
    lead_step = None
    if options.ahead and draft.clock.kind != "none":
        lead_step = _step_of_leads(draft.data, own, draft.clock, options, draft.settings.axis)
    data, others = _with_both_times(draft.data, own, draft.clock, options, lead_step), []
    for other, names in zip(draft.others, of_others, strict=True):
        if names:
            _check_zones(other.data, names[0], data)
            issued = _with_both_times(other.data, names, other.clock, replace(options, time_format=None), lead_step)
            latest, history = _latest_of(issued, other.link, options.duplicates)
            other = other._replace(data=latest, history=history)
        others.append(other)
    return replace(draft, data=data, others=others)


def _with_both_times(
    data: TypedTable, names: Names, clock: Clock, options: TableOptions, lead_step: Step | None
) -> TypedTable:
    """Return a table with the time of issue and the time of each row. ``names`` are its columns of issue and lead."""
    if names:
        data = _with_as_of(data, names[0], clock, options)
    if lead_step and names[1:]:
        return _with_leads_added(data, names[1], clock, lead_step)
    return data


def _with_as_of(data: TypedTable, name: str, clock: Clock, options: TableOptions) -> TypedTable:
    """Return the table with ``as_of``. ``clock`` is that of the times with which those will be compared."""
    assert data.table.keys is not None
    keys = data.table.keys
    reading = replace(options, skip_bad_rows=False, time_format=options.time_format if clock.numbers else None)
    with passes.in_this_thread(), captured():
        written = times_of_key(data, name, data.origins.files[0].options)
        issues, own = with_instants(written, reading, replace(clock, zone=options.tz, closes_at_midnight=False))
    where, cell = data.origins.where(issues.table.origin[0]), data.key_words[name][0].as_py()
    if own.kind != clock.kind:
        message = f"{where}: {quote(cell)} in column {quote(name)} is read as {own.kind}, and the time as {clock.kind}"
        raise SeqcutError(message, "write them alike")
    is_epoch = "epoch" in f"{own.numbers}{clock.numbers}"
    if not is_epoch and (issues.table.offset is None) != (data.table.offset is None):
        raise _one_has_a_zone(f"{where}: {quote(cell)} in column {quote(name)}", issues.table.offset is not None)
    place, times = data.wanted.keys.index(name), issues.table.time
    as_of = passes.computed(lambda block: times[keys[block, place]], data.table.narrow_blocks())
    return replace(data, table=replace(data.table, as_of=as_of))


def _check_zones(other: TypedTable, name: str, data: TypedTable) -> None:
    """Refuse a joined table whose times of issue cannot be compared with the input's times."""
    if (other.table.offset is None) != (data.table.offset is None):
        origin = other.table.origin[0]
        subject = f"{other.origins.where(origin)}: {quote(other.origins.cell(origin, [name]))} in column {quote(name)}"
        raise _one_has_a_zone(subject, other.table.offset is not None)


def _one_has_a_zone(subject: str, zoned: bool) -> SeqcutError:
    message = (
        f"{subject} has {'a' if zoned else 'no'} zone, and the times of the rows have {'none' if zoned else 'one'}"
    )
    return SeqcutError(message, use("give a zone to those that lack one with", "tz"))


def _step_of_leads(data: TypedTable, names: Names, clock: Clock, options: TableOptions, saved: Axis | None) -> Step:
    """Return the step in which ``--ahead`` counts: the one that it names, or else that of the input ``data``."""
    if text := phrases.ahead(options.ahead)[1] or options.resample or options.freq:
        return Step.parse(text, "--ahead")
    if saved:
        return saved.step
    times = LongTable.of_times(distinct({"time": passes.computed(data.table.wall, data.table.narrow_blocks())})["time"])
    if not (step := spacing.infer(times, clock.kind == "counter")[0]):
        raise SeqcutError("the rows show no step for --ahead to count in", use("give it one, as in", ahead="COL=h"))
    if names[1:]:
        lead = names[1]
        raise SeqcutError(
            f"nothing says what unit the leads in {quote(lead)} count; the issues are {step} apart",
            use("give that unit, as in", ahead=f"{lead}=h"),
        )
    if step.unit == "wall" and step.size < DAY:
        return replace(step, unit="instant")
    return step


def _with_leads_added(data: TypedTable, name: str, clock: Clock, step: Step) -> TypedTable:
    """Return the table whose time, which has been the time of issue, has its lead added."""
    table, keys = data.table, data.table.keys
    assert keys is not None
    place, axis = data.wanted.keys.index(name), Axis(clock, step, True, None)
    leads, bad = numbers.convert(data.key_words[name], numbers.Style())
    bad = bad | ~(np.abs(np.nan_to_num(leads, nan=np.inf)) * step.nominal < 2.0**58) | (np.nan_to_num(leads) % 1 != 0)
    if (row := passes.first_marked(lambda block: bad[keys[block, place]], table.narrow_blocks())) is not None:
        cell = data.key_words[name][keys[row, place]].as_py()
        message = (
            f"{data.origins.where(table.origin[row])}: {quote(cell)} in column {quote(name)} is no whole number "
            "of steps"
        )
        raise SeqcutError(message, use("give a step that it counts, as in", ahead=f"{name}=15min"))

    def moved(block: slice) -> Arrays:
        time, offset = zones.later(*table.times(block), axis, leads[keys[block, place]].astype(np.int64))
        if offset is None:
            return {"time": time}
        return {"time": time, "offset": offset}

    return replace(data, table=replace(table, **passes.gathered(moved, table.narrow_blocks())))


def _latest_of(other: TypedTable, link: Link, duplicates: str) -> tuple[TypedTable, History]:
    """Return a joined table with one row for each key and time, and the versions of each of its columns."""
    table = replace(other.table, series=KeyCombinations(other, link.on).numbers)
    history = checked_history(table, other.origins, other.wanted.values, duplicates)
    return replace(other, table=history.latest), history
