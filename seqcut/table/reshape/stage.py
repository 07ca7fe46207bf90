"""From typed columns to one long table."""

from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.engine import passes
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice, progress, repeat
from seqcut.messages.wording import counted, listing, quote
from seqcut.options import phrases
from seqcut.options.table import TableOptions
from seqcut.read.numbers import LETTERS, STATUS
from seqcut.read.value import RawTables, TypedTable
from seqcut.table.earlier import Precedent
from seqcut.table.join.moments import Rejoiner
from seqcut.table.join.rows import Join, joined
from seqcut.table.reshape import columns as reshaping
from seqcut.table.reshape import labels, pivot, series_hints, unlabelled, where
from seqcut.table.reshape.clock import settle
from seqcut.table.reshape.design import Design
from seqcut.table.reshape.series import number_series, numbered_as, with_row_numbers
from seqcut.table.reshape.value import ShapedTable, TableInfo
from seqcut.table.roles import Roles
from seqcut.table.versions import issued as as_of
from seqcut.table.versions.history import History
from seqcut.time.axis import Clock
from seqcut.time.step import Step

_SUFFIXES = {
    "KMB": "with K, M and B as multipliers",
    LETTERS: "without the letters after its numbers",
    STATUS: "without the status letters after its numbers",
}
_LEFT_OUT = {"text": "text", "empty": "empty", "index": "a saved row index", "time": "further times"}


def shape(raw: RawTables[Design], options: TableOptions, earlier: Precedent) -> ShapedTable:
    """Return the inputs as one long table, read as far as possible as an ``earlier`` one was."""
    saved = earlier.axis.clock if earlier.axis else None
    design, data, roles = raw.design, raw.data, raw.design.roles
    left_out = design.left_out | dict.fromkeys((name for typed in (data, *raw.joined) for name in typed.texts), "text")
    _refuse_if_useless(design, left_out)
    if options.pivot:
        data = pivot.with_own_cells(
            data, design.schema.need(phrases.pivot(options.pivot)[0]).name, design.schema.pivoted
        )
    without_labels = [number for number, schema in enumerate(data.origins.schemas) if schema.unlabelled]
    if without_labels and roles.labels[0] in data.words:
        data = unlabelled.with_normal_label(data, roles.labels[0], without_labels)
    if raw.labels:
        if len(data.table) > len(raw.labels.table):
            without_labels = list(range(len(data.origins.schemas) - 1))
        data = _with_labels(data, raw.labels, roles, options.labels_each_row)
    left_out = _tell_columns(raw, left_out)
    if not (earlier.roles or options.label_type):
        data, roles = labels.settled(data, roles, may_be_many=earlier.axis is not None)
    if design.candidate_ids is not None:
        series_hints.refuse_blocks(data, design.candidate_ids)

    progress("cleaning")
    data, clock = settle(data, options, saved)
    if options.ahead and clock.kind != "none":
        lead_step = as_of.step_of_leads(data, clock, options, earlier.axis)
    else:
        lead_step = None
    data = _with_issue_times(data, clock, options, lead_step)
    joins, versions = list[Join](), list[History | None]()
    if raw.joined:
        data, clock, joins, versions = _joined(raw, data, clock, options, saved, lead_step)
    if options.start:
        clock = Clock("dates")
    if saved:
        _check_clock(data, clock, saved, roles, earlier, options)
    if design.schema.row_id in roles.ids:
        data = with_row_numbers(data, design.schema.row_id)
    data = where.apply(data, design.tests, roles.ids, strict=earlier.roles is None)
    table, series = number_series(data, roles, design.schema.ids_in_order or options.panel)
    if earlier.roles and data.writing.format == "ts" and len(roles.ids) == 1:
        # The cases of a new file are new series, whatever their numbers.
        series = replace(series, ids=[str(len(earlier.ids) + number) for number in range(len(series.ids))])
    if earlier.ids and series.ids:
        table, series = numbered_as(earlier.ids, table, series)
    marks = {name: marks for typed in (*raw.joined, data) for name, marks in typed.writing.marks.items()}
    writing = data.writing._replace(marks=marks)
    with passes.in_this_thread():
        if joins:
            rejoiner = Rejoiner(joins, versions, data, table.series, len(series), roles)
        else:
            rejoiner = None
    tables = rejoiner.tables if rejoiner else []
    info = TableInfo(roles, series, data.words, left_out, data.origins, writing, design.schema, tables, without_labels)
    return ShapedTable(table, info, clock, data.counts, rejoiner)


def _check_clock(
    data: TypedTable, clock: Clock, saved: Clock, roles: Roles, earlier: Precedent, options: TableOptions
) -> None:
    """Refuse new times that cannot be put on the ``saved`` clock of an earlier dataset."""
    if clock.kind != saved.kind:
        raise SeqcutError(
            f"the time column was read as {clock.kind}, and the dataset's as {saved.kind}",
            use("say how to read it with", "time_format") if roles.time else use("give its first time with", "start"),
        )
    if earlier.spelling and earlier.spelling.local_offsets and not (options.tz or saved.zone):
        _refuse_utc(data)


def _joined(
    raw: RawTables[Design],
    data: TypedTable,
    clock: Clock,
    options: TableOptions,
    saved: Clock | None,
    lead_step: Step | None,
) -> tuple[TypedTable, Clock, list[Join], list[History | None]]:
    """Return the table with the columns of the joined ones, its clock, the joins, and each one's versions."""
    design, others, versions = raw.design, [], list[History | None]()
    for other, link in zip(raw.joined, design.links, strict=True):
        with passes.in_this_thread():
            other, own = settle(other, other.origins.files[0].options, saved if link.gives_time else None)
        if link.time and own.kind != clock.kind:
            name = other.origins.schemas[0].name
            raise SeqcutError(
                f"the time of {name} is read as {own.kind}, and the input's as {clock.kind}", "write them alike"
            )
        if link.gives_time:
            clock = own
        versions.append(None)
        if other.issues:
            as_of.check_zones(other, data)
            other = _with_issue_times(other, own, replace(options, time_format=None), lead_step)
            other, versions[-1] = as_of.latest_of(other, link, own, options.duplicates)
        others.append((other, link, own))
    # The input's own keys are kept too, since rows that are yet to be inserted need them.
    keys = [name for link in design.links for name in link.on if name in data.wanted.keys and not link.gives_time]
    lasting = [name for name in data.wanted.keys if name in design.roles.static]
    kept = tuple(dict.fromkeys([*design.roles.ids, *(test.column for test in design.tests), *keys, *lasting]))
    data, joins = joined(data, others, design.roles, kept, options.skip_bad_rows)
    return data, clock, joins, versions


def _with_issue_times(data: TypedTable, clock: Clock, options: TableOptions, lead_step: Step | None) -> TypedTable:
    if data.issues:
        data = as_of.with_as_of(data, clock, options)
    if lead_step and data.wanted.as_of[1:]:
        return as_of.with_leads_added(data, clock, lead_step)
    return data


def _refuse_utc(data: TypedTable) -> None:
    """Refuse new times that are all in UTC, where the dataset's marks follow a local clock whose zone is unknown."""
    table, offset = data.table, data.table.offset
    if offset is not None and not passes.some(offset.__getitem__, table.narrow_blocks()):
        raise SeqcutError(
            f"the times of {data.origins.schemas[0].name} are in UTC, and the dataset's were on a local clock",
            use("name that clock's zone, as in", tz="Europe/Berlin"),
        )


def _refuse_if_useless(design: Design, left_out: dict[str, str]) -> None:
    if not design.roles.features:
        found = "; ".join(f"{quote(name)} is {why}" for name, why in list(left_out.items())[:5])
        raise SeqcutError(
            f"{design.data.schemas[0].name} has no numeric column to use" + (f": {found}" if found else ""),
            use("check", "sep", "decimal", "skip_rows"),
            use("name the columns with", "features"),
        )


def _with_labels(data: TypedTable, labels: TypedTable, roles: Roles, each_row: bool) -> TypedTable:
    """Return the table with the columns of a label file appended, row for row."""
    table, schema, more = data.table, labels.origins.schemas[0], labels.table.values
    if each_row and len(table) > len(more) and (padded := unlabelled.for_all_files(data, labels)) is not None:
        more = padded
    if len(table) != len(more):
        if data.counts["bad_rows"]:
            skipped = [use("use", "label_column").when("bad rows are to be skipped")]
        else:
            skipped = []
        raise SeqcutError(
            f"{schema.name} has {len(labels.table):,} rows of labels, and the input has {len(table):,} rows",
            f"give one label per row; {quote(schema.columns[0].sample[0])} was read as the first",
            *skipped,
        )
    own = table.values
    values = passes.computed(lambda block: np.hstack([own[block], more[block]]), table.blocks())
    words: dict[str, Any] = dict(zip(roles.labels, labels.words.values(), strict=False))
    wanted = replace(data.wanted, values=data.wanted.values + roles.labels)
    return replace(data, table=replace(table, values=values), wanted=wanted, words=data.words | words)


def _tell_columns(raw: RawTables[Design], left_out: dict[str, str]) -> dict[str, str]:
    """Report how the columns were read, and return those that were left out."""
    design, data = raw.design, raw.data
    first, *others = data.origins.schemas
    # A trailing separator makes a column that nobody thinks of as one.
    left_out = {n: why for n, why in left_out.items() if not (why == "empty" and design.schema.need(n).unnamed)}
    for why, words in _LEFT_OUT.items():
        if names := [name for name in left_out if left_out[name] == why]:
            notice(f"left out as {words}: {listing(names)}")
    for schema in others:
        if extra := [c.name for c in schema.columns if not c.unnamed and not first.find(c.name)]:
            notice(f"left out of {schema.name}, as {first.name} lacks them: {listing(extra)}")
    for typed in (data, *raw.joined):
        _tell_spelling(typed)
    if design.numbered > len(data.table):
        found = f"{design.numbered:,} numbered columns and only {counted(len(data.table), 'row')}"
        raise reshaping.sideways(f"{first.name} has {found}", "each row is a series")
    repeat(design.remarks)
    # To the manifest, a further time column is one more index of the rows.
    return {name: "index" if why == "time" else why for name, why in left_out.items()}


def _tell_spelling(typed: TypedTable) -> None:
    """Say what was taken off the numbers."""
    if typed.writing.signed:
        notice(f"read without their currency or percent signs: {listing(typed.writing.signed)}")
    for name, suffix in typed.writing.suffixes.items():
        notice(f"{quote(name)} is read {_SUFFIXES.get(suffix) or f'without its unit {quote(suffix)}'}")
