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
    """Give each row its time of issue, and add its lead to its time.

    A joined table that has versions is reduced to one row for each key and time, and gets a history.
    """
    options = draft.options
    input_columns, *joined_columns = draft.design.issue_column_names
    lead_step = None
    if options.ahead and draft.clock.kind != "none":
        lead_step = _step_of_leads(draft.data, input_columns, draft.clock, options, draft.settings.axis)
    data = _with_both_times(draft.data, input_columns, draft.clock, options, lead_step)
    others = []
    for other, names in zip(draft.others, joined_columns, strict=True):
        if names:
            _check_zones(other.data, names[0], data)
            issued = _with_both_times(other.data, names, other.clock, replace(options, time_format=None), lead_step)
            latest, history = _collapse_joined_table(issued, other.link, options.duplicates)
            other = other._replace(data=latest, history=history)
        others.append(other)
    return replace(draft, data=data, others=others)


def _with_both_times(
    data: TypedTable, names: Names, clock: Clock, options: TableOptions, lead_step: Step | None
) -> TypedTable:
    """Return the table in which each row has its time of issue and the time that it is about.

    ``names`` holds the table's column of issue and then its column of leads, as far as it has them. ``lead_step`` is
    the unit of the leads.
    """
    if names:
        data = _with_as_of(data, names[0], clock, options)
    if lead_step and names[1:]:
        return _with_leads_added(data, names[1], clock, lead_step)
    return data


def _with_as_of(data: TypedTable, name: str, clock: Clock, options: TableOptions) -> TypedTable:
    """Return the table with ``as_of`` read from the key column ``name``.

    ``clock`` is the clock of the table's own times, with which the times of issue must be comparable.
    """
    assert data.table.keys is not None
    keys = data.table.keys
    reading = replace(options, skip_bad_rows=False, time_format=options.time_format if clock.numbers else None)
    with passes.in_this_thread(), captured():
        written = times_of_key(data, name, data.origins.files[0].options)
        issues, issue_clock = with_instants(written, reading, replace(clock, zone=options.tz, closes_at_midnight=False))
    where = data.origins.where(issues.table.origin[0])
    cell = data.key_words[name][0].as_py()
    subject = f"{where}: {quote(cell)} in column {quote(name)}"
    if issue_clock.kind != clock.kind:
        message = f"{subject} is read as {issue_clock.kind}, and the time as {clock.kind}"
        raise SeqcutError(message, "write them alike")
    is_epoch = "epoch" in f"{issue_clock.numbers}{clock.numbers}"
    if not is_epoch and (issues.table.offset is None) != (data.table.offset is None):
        raise _zone_mismatch_error(subject, issues.table.offset is not None)
    place = data.wanted.keys.index(name)
    times = issues.table.time
    as_of = passes.computed(lambda block: times[keys[block, place]], data.table.narrow_blocks())
    return replace(data, table=replace(data.table, as_of=as_of))


def _check_zones(other: TypedTable, name: str, data: TypedTable) -> None:
    """Refuse a joined table whose times of issue cannot be compared with the input's times."""
    if (other.table.offset is None) != (data.table.offset is None):
        origin = other.table.origin[0]
        subject = f"{other.origins.where(origin)}: {quote(other.origins.cell(origin, [name]))} in column {quote(name)}"
        raise _zone_mismatch_error(subject, other.table.offset is not None)


def _zone_mismatch_error(subject: str, zoned: bool) -> SeqcutError:
    """Return the error for a time of issue that has a zone (``zoned``) while the rows have none, or the reverse."""
    if zoned:
        message = f"{subject} has a zone, and the times of the rows have none"
    else:
        message = f"{subject} has no zone, and the times of the rows have one"
    return SeqcutError(message, use("give a zone to those that lack one with", "tz"))


def _step_of_leads(data: TypedTable, names: Names, clock: Clock, options: TableOptions, saved: Axis | None) -> Step:
    """Return the step in which the leads of ``--ahead`` count.

    That is the step named by ``--ahead``, ``--resample`` or ``--freq``, or else the ``saved`` step, or else the step of
    the input ``data``. ``names`` holds the input's columns of issue and lead. If the input itself has the leads, its
    spacing is that of the issues and says nothing about their unit, so a step must be named.
    """
    if text := phrases.ahead(options.ahead)[1] or options.resample or options.freq:
        return Step.parse(text, "--ahead")
    if saved:
        return saved.step
    wall_times = passes.computed(data.table.wall, data.table.narrow_blocks())
    times = LongTable.of_times(distinct({"time": wall_times})["time"])
    step = spacing.infer_step(times, clock.kind == "counter")[0]
    if not step:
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
    """Return the table with each row's time moved from its time of issue by the lead in the column ``name``."""
    table, keys = data.table, data.table.keys
    assert keys is not None
    place = data.wanted.keys.index(name)
    axis = Axis(clock, step, True, None)
    leads, bad = numbers.convert(data.key_words[name], numbers.Style())
    is_in_range = np.abs(np.nan_to_num(leads, nan=np.inf)) * step.nominal < 2.0**58
    has_fraction = np.nan_to_num(leads) % 1 != 0
    bad = bad | ~is_in_range | has_fraction
    row = passes.first_marked(lambda block: bad[keys[block, place]], table.narrow_blocks())
    if row is not None:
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


def _collapse_joined_table(other: TypedTable, link: Link, duplicates: str) -> tuple[TypedTable, History]:
    """Return a joined table with one row for each key and time, and the versions of each of its columns."""
    table = replace(other.table, series=KeyCombinations(other, link.on).numbers)
    history = checked_history(table, other.origins, other.wanted.values, duplicates)
    return replace(other, table=history.latest), history
