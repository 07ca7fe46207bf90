"""Deciding, from the headers and first rows alone, the role of each column and so what to read from each table."""

from dataclasses import dataclass, replace

from seqcut.ingest.guess import pivot_units, series_hints
from seqcut.ingest.guess.joins import Link, Linked, linked, saved_join_settings
from seqcut.ingest.guess.roles import assign, label_kind, named_columns, why_no_feature
from seqcut.ingest.guess.series_hints import Subject
from seqcut.ingest.guess.time_columns import has_time_name, is_dated, time_columns
from seqcut.ingest.parsing.numbers import CellKinds
from seqcut.ingest.parsing.schema import Schema, Schemas, Selection, WantedColumns
from seqcut.ingest.steps.reshape import columns, later_files, pivot, unlabelled
from seqcut.ingest.steps.reshape.saved_names import (
    refuse_a_time_without_its_dates,
    refuse_lost_columns,
    refuse_lost_features,
    refuse_lost_keys,
)
from seqcut.ingest.steps.versions.columns import check_issue_columns
from seqcut.messages.errors import FixableError, SeqcutError, UsageError
from seqcut.messages.hints import ONE_SERIES, SERIES_BY_FILE, add, drop, use
from seqcut.messages.notices import Remark, captured
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.options import phrases
from seqcut.options.phrases import Condition
from seqcut.options.table import Names, TableOptions, conditions
from seqcut.table.roles import Roles
from seqcut.table.settings import Settings
from seqcut.table.shuffling import are_dealt_at_random


@dataclass(frozen=True)
class Design:
    """The roles of the columns, and what to read from the input, the joined tables and the label file."""

    roles: Roles
    left_out: dict[str, str]  # column: text, empty, index or time
    schema: Schema  # of the long table, with the joined columns
    data: Selection
    joined: list[Selection]
    links: list[Link]  # how each joined table is matched
    issue_column_names: list[Names]  # the --as-of and --ahead columns of the input, and then of each joined table
    labels: Selection | None
    tests: list[Condition]  # of the -where flags
    numbered: int  # how many columns have names such as d_1 and d_2, and so may be time steps
    candidate_ids: Names | None  # the columns of text that may name series; None where series are not in doubt
    subjects: list[Subject]  # the columns that may show several series, or independent rows, to be of one subject
    unit_column: str | None  # under --pivot, the column that gives the unit of each row
    remarks: list[Remark]  # notices and warnings, held until the design has proved right

    @property
    def unread(self) -> list[str]:
        """The named columns that have no role, and that no join or condition needs either."""
        wanted = [selection.wanted for selection in (self.data, *self.joined)]
        used = {name for each in wanted for name in (*each.time, *each.keys, *each.values)} | {*self.roles.values}
        return [column.name for column in self.schema.columns if not column.unnamed and column.name not in used]


def design(schemas: Schemas, options: TableOptions, settings: Settings) -> Design:
    """Return the roles of the columns, and what to read.

    The roles are those of the saved ``settings``, or else follow from the options and the first input file.
    """
    saved = settings.roles
    may_be_wide = not (saved or options.wide or options.features or options.independent_rows)
    with captured() as remarks:
        data, joined = _reshaped_schemas(schemas, options, settings)
        if may_be_wide:
            columns.refuse_if_wide(data[0])
        refuse_lost_keys(settings, data[0], joined, options)
        options = _checked_against_the_columns(schemas, data, joined, options, settings)
        tables = linked(data[0], joined, options, settings)
        schema = tables.schema
        if saved:
            roles = _reused_roles(saved, schema, schemas.labels)
            if "time" in options.given:
                roles = replace(roles, time=tables.time)
            left_out: dict[str, str] = {}
        else:
            roles, left_out = assign(schema, options, tables.time, tables.keys, tables.table_numbers)
            later_files.check_columns(data, roles, options)
        check_issue_columns(tables.issue_column_names, [data[0], *joined], options, bool(saved))
        _check_time(schema, roles, options, len(data), bool(saved))
    tests = [test._replace(column=schema.need(test.column, test.flag).name) for test in conditions(options)]
    wanted = _wanted_columns(roles, left_out, tests, tables)
    candidate_ids = None
    if _may_hide_series(roles, joined, options, bool(saved)):
        candidate_ids = _candidate_ids(data[0], schema, roles, left_out, options)
        wanted = replace(wanted, keys=tuple(dict.fromkeys(wanted.keys + candidate_ids)))
    subjects = _subjects(tables, joined, roles, options, bool(saved))
    wanted = _with_keys(replace(wanted, spelling=settings.spelling), subjects)
    unit_column = None
    if options.pivot:
        name = schema.need(phrases.pivot(options.pivot)[0], "--pivot").name
        unit_column = pivot_units.unit_column(data[0], {name, *wanted.keys, *roles.values, *schema.pivoted}, options)
        keys = tuple(dict.fromkeys([*wanted.keys, name, *filter(None, [unit_column])]))
        wanted = replace(wanted, keys=keys, values=pivot.SharedColumn.of(roles, schema).columns_to_read)
    labels = None
    if schemas.labels:
        labels = _label_selection(schemas.labels, schema, options, saved)
        roles = _with_label_file(roles, labels.wanted, saved)
    return Design(
        roles=roles,
        left_out=left_out,
        schema=schema,
        data=Selection(data, _wanted_from_table(wanted, tables, 0)),
        joined=[
            _joined_selection(other, _wanted_from_table(wanted, tables, number), settings)
            for number, other in enumerate(joined, 1)
        ],
        links=tables.links,
        issue_column_names=tables.issue_column_names,
        labels=labels,
        tests=tests,
        numbered=columns.numbered_columns(data[0]) if may_be_wide and not roles.time else 0,
        candidate_ids=candidate_ids,
        subjects=subjects,
        unit_column=unit_column,
        remarks=remarks,
    )


def _checked_against_the_columns(
    schemas: Schemas, data: list[Schema], joined: list[Schema], options: TableOptions, settings: Settings
) -> TableOptions:
    """Refuse tables that lack a column which is expected of them, and return the options for the first input file."""
    if settings.roles:
        refuse_lost_columns(settings, data[0], joined, options)
        refuse_a_time_without_its_dates(settings, data[0], options)
        return options
    _check_renamed(schemas, options)
    refuse_lost_features(settings, data[0], joined, options)
    return later_files.options_for_the_first_file(data, options)


def _reshaped_schemas(schemas: Schemas, options: TableOptions, settings: Settings) -> tuple[list[Schema], list[Schema]]:
    """Return the schemas of the input files and of the joined tables, once the options have made or renamed columns."""
    saved = settings.roles
    data = [columns.reshaped(schema, options, bool(saved)) for schema in schemas.data]
    joined = [columns.renamed(schema, options) for schema in schemas.joined]
    if saved:
        names = {*saved.time, *saved.ids, *saved.values}
        data, joined = ([columns.spelled_as(names, schema) for schema in each] for each in (data, joined))
    if options.pivot:
        words = _made_by_pivot(saved, [data[0], *joined], options) if saved else settings.pivot_words
        if settings.pivot_words:  # A label that new data lacks is no word.
            words = tuple(word for word in words if word in settings.pivot_words)
        data = [pivot.with_columns(schema, options, words) for schema in data]
    if options.counts:
        data = [_with_something_to_count(schema, options, saved) for schema in data]
    return unlabelled.with_label_column(data, options), joined


def _candidate_ids(
    first_file: Schema, schema: Schema, roles: Roles, left_out: dict[str, str], options: TableOptions
) -> Names:
    """Return the columns that may name the subjects of independent rows, or else series."""
    if not options.independent_rows:
        return series_hints.candidate_ids(schema, left_out)
    asked_for = roles.labels + roles.coded + (roles.inputs if options.features else roles.static + roles.weight)
    return series_hints.candidate_subjects(first_file, asked_for)


def _subjects(
    tables: Linked, joined: list[Schema], roles: Roles, options: TableOptions, is_applied: bool
) -> list[Subject]:
    """Return the columns that name subjects, if their series or rows may go to several splits."""
    if is_applied or len(options.splits) == 1 or roles.grouped:
        return []
    label_key = series_hints.key_of_the_label(tables, joined, roles)
    labelled = [Subject(label_key, must_stay_whole=True)] if label_key else []
    if roles.ids and options.split_by == "series" and "split_by" not in options.given:
        return _subjects_of_series(tables.schema, roles, options, labelled)
    is_accepted = not roles.ids and "id" in options.given
    if is_accepted or options.splits_whole_series or (label_key,) == roles.ids[:1]:
        return []
    return labelled + [each for each in _subjects_of_samples(tables, roles, options) if each.column != label_key]


def _subjects_of_series(schema: Schema, roles: Roles, options: TableOptions, labelled: list[Subject]) -> list[Subject]:
    """Return the ``labelled`` subjects and the columns that are named like one, unless the series are dealt by them."""
    if not labelled and (options.val_where or options.test_where):
        return []
    subjects = labelled + series_hints.named_subjects(schema, roles)
    return [subject for subject in subjects if (subject.column,) != roles.subject_ids()]


def _subjects_of_samples(tables: Linked, roles: Roles, options: TableOptions) -> list[Subject]:
    """Return the columns that are named like subjects, beside independent rows that have no ids."""
    if roles.ids or not options.independent_rows:
        return []
    named = series_hints.named_subjects(tables.schema, roles)
    if are_dealt_at_random(roles, options, bool(options.val_where or options.test_where)):
        # The input's own columns are among the candidate ids.
        return [Subject(each.column, must_stay_whole=True) for each in named if tables.table_number(each.column)]
    return named if options.labelled and roles.time else []


def _with_keys(wanted: WantedColumns, subjects: list[Subject]) -> WantedColumns:
    """Return the ``wanted`` columns with those of the subjects among the keys."""
    return replace(wanted, keys=tuple(dict.fromkeys([*wanted.keys, *(each.column for each in subjects)])))


def _may_hide_series(roles: Roles, joined: list[Schema], options: TableOptions, is_applied: bool) -> bool:
    """Return whether the table could hold several series unnoticed: it has no time or id, and no flag decides.

    Independent rows may be those of several subjects, which matters only if they are dealt to the splits at random.
    """
    if roles.time or roles.ids or options.given & {"id", "start", "time"}:
        return False
    if options.independent_rows:
        return not is_applied and are_dealt_at_random(roles, options, bool(options.val_where or options.test_where))
    return not joined


def _joined_selection(other: Schema, wanted: WantedColumns, settings: Settings) -> Selection:
    """Return what to read from a joined table. Its saved number marks go with its own separator, not the input's."""
    saved = saved_join_settings(other, settings.joins)
    if saved and wanted.spelling:
        wanted = replace(wanted, spelling=wanted.spelling._replace(sep=saved.sep))
    return Selection([other], wanted)


def _label_selection(label_file: Schema, schema: Schema, options: TableOptions, saved: Roles | None) -> Selection:
    """Return what to read from the label file. ``schema`` describes the table that the labels are for."""
    candidates = label_file
    if options.labels_each_row:
        candidates = unlabelled.without_copied_columns(label_file, schema)
    return Selection([label_file], _wanted_labels(candidates, saved, options.label_type))


def _made_by_pivot(saved: Roles | None, tables: list[Schema], options: TableOptions) -> Names:
    """Return the ``saved`` value columns that ``--pivot`` has to make, because none of the ``tables`` supplies them."""
    value = phrases.pivot(options.pivot)[1]
    return tuple(
        name for name in (saved.values if saved else ()) if name == value or not any(each.find(name) for each in tables)
    )


def _with_something_to_count(schema: Schema, options: TableOptions, saved: Roles | None) -> Schema:
    """Return the schema with a column ``count`` of ones, if ``--agg count`` needs one, as for a log without numbers."""
    if saved:
        is_needed = "count" in saved.values
    else:
        taken = named_columns(schema, options)
        with captured():
            taken |= set(time_columns(schema, options, taken).names)
        free = [column for column in schema.columns if column.name not in taken and not why_no_feature(column)]
        is_needed = not (free or options.features or options.target) or "count" in options.features + options.target
    if not is_needed or schema.find("count"):
        return schema
    *existing, count = columns.with_constants(schema, {"count": "1"}).columns
    return replace(schema, columns=[*existing, replace(count, tally=CellKinds({"1": 1}))])


def _wanted_columns(roles: Roles, left_out: dict[str, str], tests: list[Condition], tables: Linked) -> WantedColumns:
    """Return the columns to read from the input and the joined tables together."""
    without_numbers = [name for name, why in left_out.items() if why in ("text", "empty")]
    return WantedColumns(
        time=roles.time,
        keys=tuple(dict.fromkeys([*roles.ids, *(test.column for test in tests), *tables.keys])),
        ids=roles.ids,
        values=roles.values,
        coded=roles.coded,
        integers=roles.labels if roles.integer_label else (),
        watched=tuple(name for name in without_numbers if not tables.schema.need(name).tally.numeric),
    )


def _with_label_file(roles: Roles, wanted: WantedColumns, saved: Roles | None) -> Roles:
    """Return the roles with the columns of the label file as the labels."""
    # Headerless files both have a c0.
    names = tuple(f"label {name}" if name in roles.inputs else name for name in wanted.values)
    if saved:
        names = saved.labels
    coded = roles.coded + names if wanted.coded else roles.coded
    return replace(roles, labels=names, coded=coded, integer_label=bool(wanted.integers))


def _wanted_from_table(wanted: WantedColumns, tables: Linked, number: int) -> WantedColumns:
    """Return the ``wanted`` columns that table ``number`` gives, and those it is matched on. The input is table 0."""
    issue_column_names = tables.issue_column_names[number]
    if not tables.links:
        return replace(wanted, keys=tuple(dict.fromkeys(wanted.keys + issue_column_names)))

    def in_table(names: Names) -> Names:
        return tuple(name for name in names if tables.table_number(name) == number)

    link = tables.links[number - 1] if number else Link()
    ids = wanted.ids if in_table(wanted.ids) == wanted.ids else ()
    keys = tuple(dict.fromkeys(link.on + in_table(wanted.keys) + issue_column_names))
    return replace(
        wanted,
        time=link.time or in_table(wanted.time),
        keys=keys,
        ids=() if number else ids,
        values=in_table(wanted.values),
        watched=in_table(wanted.watched),
    )


def _check_renamed(schemas: Schemas, options: TableOptions) -> None:
    """Refuse a ``--rename`` of a column that no table has, and that neither ``--wide`` nor ``--from-path`` makes."""
    made = {"rows": ["time", "value"], "columns": ["series", "value"]}.get(options.wide or "", [])
    if options.from_path:
        made += phrases.path_pattern(options.from_path)[1]
    for old, _ in map(phrases.renaming, options.rename):
        is_made = old.casefold() in map(str.casefold, made)
        if not is_made and not any(schema.find(old) for schema in schemas.data + schemas.joined):
            names = [column.name for schema in schemas.data[:1] + schemas.joined for column in schema.columns]
            raise SeqcutError(
                f"no table has a column {quote(old)} for --rename",
                f"{suggestion(old, names)}they have {listing(names, 20)}",
            )


def _check_time(schema: Schema, roles: Roles, options: TableOptions, file_count: int, has_saved_roles: bool) -> None:
    """Refuse ``--start`` for a table that has a time, and refuse a table without a time where one is needed."""
    if roles.time and options.start:
        message = f"--start is for rows that have no time, and {schema.name} has {listing(roles.time)}"
        raise UsageError(message, drop("start"), add(time="none"))
    if roles.time or options.start:
        return
    if not options.time:
        _refuse_options_that_need_a_time(schema, options, has_saved_roles)
    if has_saved_roles or options.independent_rows:
        return
    if not options.time:
        _refuse_unreadable_time(schema, options)
    _refuse_several_files_without_time(roles, options, file_count)


def _refuse_options_that_need_a_time(schema: Schema, options: TableOptions, has_saved_roles: bool) -> None:
    """Refuse options such as ``--resample`` for a table in which no time column was found."""
    if options.time_format or (options.freq and not has_saved_roles) or options.resample or options.tz or options.snap:
        named = named_columns(schema, options)
        free = [column.name for column in schema.columns if column.name not in named]
        raise SeqcutError(
            f"{schema.name} has no column of dates among {listing(free)}", use("name it with", time="COL")
        )


def _refuse_unreadable_time(schema: Schema, options: TableOptions) -> None:
    """Refuse a table in which no time was found, although a column that no flag names is called time or the like."""
    named = named_columns(schema, options)
    for column in schema.columns:
        may_be_the_time = has_time_name(column.name) and column.name not in named and not column.tally.empty
        if may_be_the_time and not is_dated(schema, (column.name,), options):  # A joined date may be a subject's.
            raise SeqcutError(
                f"{schema.name}: column {quote(column.name)} holds no dates that can be read, "
                f"such as {quote(column.sample[0])}",
                use("say how they are written with", "time_format"),
                add(time="none").when("the rows stand in the order of time, the oldest first"),
            )


def _refuse_several_files_without_time(roles: Roles, options: TableOptions, file_count: int) -> None:
    """Refuse several files that have no time, unless they have ids, ``--id`` was given, or each is a split."""
    files_are_splits = file_count == 2 and options.labelled and options.chosen
    if file_count > 1 and not (roles.ids or files_are_splits or "id" in options.given):
        message = f"{file_count:,} files have no time column, so windows would run from each into the next"
        raise FixableError(message, SERIES_BY_FILE, ONE_SERIES, fix=SERIES_BY_FILE)


def _reused_roles(saved: Roles, schema: Schema, label_file: Schema | None) -> Roles:
    """Return the saved roles, without the labels if the new data lacks them or a label file is to supply them."""
    if label_file or not any(map(schema.find, saved.labels)):
        return saved.without_labels()
    return saved


def _wanted_labels(schema: Schema, saved: Roles | None, label_type: str | None) -> WantedColumns:
    """Return the columns to read from a label file. Refuse a file whose number of labels is not the ``saved`` one."""
    names = tuple(c.name for c in schema.columns if not (c.unnamed and (c.tally.empty or c.position == 0)))
    if saved and len(saved.labels) != len(names):
        message = f"{schema.name} has the columns {listing(names)}, and the labels are {listing(saved.labels)}"
        raise SeqcutError(message, "give a label file like the one that the dataset was made from")
    coded, integers = label_kind(schema, names, (), label_type)
    if saved:
        coded = names if saved.labels[0] in saved.coded else ()
        integers = saved.integer_label
    return WantedColumns(values=names, coded=coded, integers=names if integers else ())
