"""The steps that turn the typed columns of the inputs into one long table, and the order in which they run."""

from collections import Counter
from dataclasses import replace
from functools import partial

from seqcut.engine import passes
from seqcut.ingest.guess import series_hints
from seqcut.ingest.guess.joins import saved_join_settings
from seqcut.ingest.guess.pivot_units import units_of_words
from seqcut.ingest.parsing.schema import RawTables
from seqcut.ingest.steps.clean.markers import without_marked_cells
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.ingest.steps.reshape import labels, notices, pivot, saved_numbers, utc_tables, where
from seqcut.ingest.steps.reshape.clock import with_instants
from seqcut.ingest.steps.reshape.design import Design
from seqcut.ingest.steps.reshape.saved_clock import set_and_check_clock
from seqcut.ingest.steps.reshape.saved_names import refuse_garbled_ids
from seqcut.ingest.steps.reshape.series import number_series, numbered_as, with_row_numbers
from seqcut.ingest.steps.reshape.typed_draft import JoinedInput, TypedDraft
from seqcut.ingest.steps.reshape.widening import origin_of_cell, widened
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import progress
from seqcut.messages.wording import quote
from seqcut.options import phrases
from seqcut.options.table import TableOptions
from seqcut.table.settings import Settings
from seqcut.time.step import WEEK


def shape(raw: RawTables[Design], options: TableOptions, settings: Settings) -> Draft:
    """Return the inputs as one long table in the order of the files, with each row's series and instant."""
    texts = (name for typed in (raw.data, *raw.joined) for name in typed.texts)
    left_out = raw.design.left_out | dict.fromkeys(texts, "text")
    draft = TypedDraft(raw, options, settings, raw.data, raw.design.roles, left_out)
    for step in (
        _refuse_a_table_without_features,
        _pivot,
        labels.add_labels,
        notices.report_columns,
        saved_numbers.check_units,
        saved_numbers.refuse_thousands_read_as_decimals,
        labels.code_classes,
        _refuse_unnamed_series,
        _read_times,
        _read_times_of_joined_tables,
        utc_tables.compare_tables_in_utc,
        utc_tables.match_epochs_as_instants,
        utc_tables.match_dates_by_the_wall_clock,
        _read_times_of_issue,
        _join,
        _refuse_parting_subjects,
        set_and_check_clock,
        utc_tables.warn_of_joined_tables_in_utc,
        _number_wide_rows,
        _choose_rows,
    ):
        draft = step(draft)
    return _with_series_numbered(draft)


def _refuse_a_table_without_features(draft: TypedDraft) -> TypedDraft:
    if not draft.roles.features:
        reasons = "; ".join(f"{quote(name)} is {why}" for name, why in list(draft.left_out.items())[:5])
        raise SeqcutError(
            f"{draft.design.data.schemas[0].name} has no numeric column to use" + (f": {reasons}" if reasons else ""),
            use("check", "sep", "decimal", "skip_rows"),
            use("name the columns with", "features"),
        )
    return draft


def _pivot(draft: TypedDraft) -> TypedDraft:
    """Under ``--pivot``, keep each row's value only in the column that the row's word names, and check its unit."""
    options, design, settings = draft.options, draft.design, draft.settings
    if not options.pivot:
        return draft
    name = design.schema.need(phrases.pivot(options.pivot)[0]).name
    if settings.roles:
        pivot.report_unknown_words(draft.data, name, settings.pivot_words + design.schema.pivoted)
    shared = pivot.SharedColumn.of(draft.roles, design.schema)
    data = pivot.with_values_by_word(draft.data, name, design.schema, shared)
    if design.unit_column and shared.words:
        places = shared.value_place, shared.word_place
        units = units_of_words(data, design.unit_column, draft.roles.values, places, settings.units, options)
        settings = replace(settings, units=units | settings.units)
    return replace(draft, data=data, roles=shared.narrow_roles, settings=settings)


def _refuse_unnamed_series(draft: TypedDraft) -> TypedDraft:
    """Refuse a table that shows signs of series or subjects which the options do not name."""
    names, options = draft.design.candidate_ids, draft.options
    if names is not None and options.independent_rows:
        series_hints.refuse_subjects(draft.data, names)
    elif names is not None:
        series_hints.refuse_blocks(draft.data, names)
    return draft


def _refuse_parting_subjects(draft: TypedDraft) -> TypedDraft:
    """Refuse series or rows that would go to several splits although they are of one subject."""
    options = draft.options
    for subject in draft.design.subjects:
        if options.splits_whole_series:
            series_hints.refuse_subjects_of_several_series(draft.data, subject, draft.roles)
        else:
            series_hints.check_rows_of_labelled_subjects(draft.data, subject, draft.roles, "split_by" in options.given)
    return draft


def _read_times(draft: TypedDraft) -> TypedDraft:
    """Turn the input's time column into instants."""
    progress("cleaning")
    axis = draft.settings.axis
    data, clock = with_instants(draft.data, draft.options, draft.saved_clock, axis.step if axis else None)
    return replace(draft, data=data, clock=clock)


def _read_times_of_joined_tables(draft: TypedDraft) -> TypedDraft:
    """Turn the time column of each joined table into instants, and refuse a mix of dates and counters.

    If a joined table gives the input its time, as a calendar does, the later tables are compared with that table.
    """
    clock = draft.clock
    others = []
    for other, link in zip(draft.raw.joined, draft.design.links, strict=True):
        settings = saved_join_settings(other.origins.schemas[0], draft.settings.joins)
        saved = settings.clock if settings else None
        if link.gives_time:
            saved = draft.saved_clock
        # Only a long step says how far apart the rows should lie. A table of days may well list just a few.
        step = settings.step if settings and settings.step and settings.step.nominal > WEEK else None
        with passes.in_this_thread():
            other, other_clock = with_instants(other, other.origins.files[0].options, saved, step)
            other = replace(
                other, table=without_marked_cells(other.table, other.wanted.values, other.words, draft.options)
            )
        if link.time and other_clock.kind != clock.kind:
            name = other.origins.schemas[0].name
            message = f"the time of {name} is read as {other_clock.kind}, and the input's as {clock.kind}"
            raise SeqcutError(message, use("say how to read the input's with", "time_format"), "write them alike")
        if link.gives_time:
            clock = other_clock
        others.append(JoinedInput(other, link, other_clock))
    return replace(draft, others=others)


def _read_times_of_issue(draft: TypedDraft) -> TypedDraft:
    """Give each row its time of issue, if some table has a column for that."""
    if not any(draft.design.issue_column_names):
        return draft
    from seqcut.ingest.steps.versions.issued import add_times_of_issue

    return add_times_of_issue(draft)


def _join(draft: TypedDraft) -> TypedDraft:
    """Give each row the columns of the joined tables."""
    if not draft.others:
        return draft
    from seqcut.ingest.steps.join.rows import joined

    design, input_keys = draft.design, draft.data.wanted.keys
    # The input's own keys are kept too, since rows that are yet to be inserted need them.
    keys = [name for link in design.links for name in link.on if name in input_keys and not link.gives_time]
    static_keys = [name for name in input_keys if name in design.roles.static]
    needed = [*design.roles.ids, *(test.column for test in design.tests)]
    needed += [subject.column for subject in design.subjects]
    kept = tuple(dict.fromkeys([*needed, *keys, *static_keys]))
    others = [(other.data, other.link, other.clock) for other in draft.others]
    data, joins = joined(draft.data, others, draft.roles, kept, draft.options.skip_bad_rows, draft.settings)
    clock = next((other.clock for other in draft.others if other.link.gives_time), draft.clock)
    settings = replace(draft.settings, joins=tuple(join.settings for join in joins))
    return replace(draft, data=data, joins=joins, clock=clock, settings=settings)


def _number_wide_rows(draft: TypedDraft) -> TypedDraft:
    """Give each line of a wide table its number as its id, if nothing else identifies the lines."""
    if (name := draft.design.schema.row_id) in draft.roles.ids:
        return replace(draft, data=with_row_numbers(draft.data, name))
    return draft


def _choose_rows(draft: TypedDraft) -> TypedDraft:
    """Keep the rows that pass ``--where``, and mark those that the other ``-where`` flags give to a split."""
    is_strict = draft.settings.roles is None
    return replace(draft, data=where.filter_and_mark(draft.data, draft.design.tests, draft.roles.ids, is_strict))


def _with_series_numbered(draft: TypedDraft) -> Draft:
    """Return the long table with a number for each series. A series that the settings know keeps its number."""
    data, settings, schema = draft.data, draft.settings, draft.design.schema
    roles = replace(draft.design.roles, integer_label=draft.roles.integer_label)
    table, series = number_series(data, roles, in_file_order=schema.ids_in_order or draft.options.panel)
    if settings.roles and data.writing.format == "ts" and len(roles.ids) == 1:
        # The cases of a new file are new series, whatever their numbers.
        series = replace(series, ids=[str(len(settings.ids) + number) for number in range(len(series.ids))])
    if settings.ids and series.ids:
        refuse_garbled_ids(settings.ids, series.ids, draft.options.encoding)
        table, series = numbered_as(settings.ids, table, series, len(roles.ids))
    writings = [typed.writing for typed in (*draft.raw.joined, data)]
    marks = {name: marks for writing in writings for name, marks in writing.marks.items()}
    suffixes = {name: suffix for writing in writings for name, suffix in writing.suffixes.items()}
    rejoiner = None
    if draft.joins:
        from seqcut.ingest.steps.join.rejoin import Rejoiner

        histories = [other.history for other in draft.others]
        rejoiner = Rejoiner(draft.joins, histories, data, table.series, len(series), roles)
    find_pivoted = None
    if (shared := pivot.SharedColumn.of(roles, schema)).words:
        find_pivoted = partial(origin_of_cell, table, shared)
        table = widened(table, shared, keeps_files_apart=bool(draft.options.resample))
    info = TableInfo(
        roles=roles,
        series=series,
        words=data.words,
        left_out=draft.left_out,
        origins=data.origins,
        writing=data.writing._replace(marks=marks, suffixes=suffixes),
        schema=schema,
        joined=rejoiner.tables if rejoiner else [],
        unlabelled=draft.unlabelled,
        find_pivoted=find_pivoted,
    )
    return Draft(table, info, draft.clock, draft.options, settings, Counter(data.counts), rejoiner)
