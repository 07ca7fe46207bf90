"""Deciding, from the columns alone, what the table will be and so what has to be read."""

from dataclasses import dataclass, replace

from seqcut.ingest.guess import series_hints
from seqcut.ingest.guess.joins import Link, Linked, linked
from seqcut.ingest.guess.roles import assign, label_kind, named_columns, unfit
from seqcut.ingest.guess.time_columns import has_time_name, time_columns
from seqcut.ingest.parsing.numbers import CellKinds
from seqcut.ingest.parsing.schema import Schema, Schemas, Selection, WantedColumns
from seqcut.ingest.steps.reshape import columns, pivot, unlabelled
from seqcut.ingest.steps.reshape.where import conditions
from seqcut.ingest.steps.versions.columns import check_second_times
from seqcut.messages.errors import FixableError, SeqcutError, UsageError
from seqcut.messages.hints import ONE_SERIES, SERIES_BY_FILE, add, drop, use
from seqcut.messages.notices import Remark, captured
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.options import phrases
from seqcut.options.phrases import Condition
from seqcut.options.table import Names, TableOptions
from seqcut.table.roles import Roles
from seqcut.table.settings import Settings


@dataclass(frozen=True)
class Design:
    """The roles of the columns, and a view of each table."""

    roles: Roles
    left_out: dict[str, str]  # column: text, empty, index or time
    schema: Schema  # of the long table, with the joined columns
    data: Selection
    joined: list[Selection]
    links: list[Link]  # how each of those is matched
    second_times: list[Names]  # for the input and then each joined table, its columns of --as-of and --ahead
    labels: Selection | None
    tests: list[Condition]
    numbered: int  # columns that are named by one prefix and a number, where they may be moments
    candidate_ids: Names | None  # the columns of text that may name series; None where series are not in doubt
    remarks: list[Remark]  # notices and warnings, held until the design has proved right


def design(schemas: Schemas, options: TableOptions, settings: Settings) -> Design:
    """Return what the table will be. The roles follow from the options and the first input, unless they are settled."""
    saved = settings.roles
    may_be_wide = not (saved or options.wide or options.features or options.independent_rows)
    with captured() as remarks:
        data = [columns.reshaped(schema, options, bool(saved)) for schema in schemas.data]
        joined = [columns.renamed(schema, options) for schema in schemas.joined]
        if options.pivot:
            words = _made_by_pivot(saved, [data[0], *joined], options) if saved else settings.pivot_words
            data = [pivot.with_columns(schema, options, words) for schema in data]
        if options.counts:
            data = [_with_something_to_count(schema, options, saved) for schema in data]
        data = unlabelled.with_label_column(data, options)
        if may_be_wide:
            columns.refuse_if_wide(data[0])
        if not saved:
            _check_renamed(schemas, options)
            options = _for_the_first_file(data, options)
        tables = linked(data[0], joined, options, settings.joins)
        schema = tables.schema
        if saved:
            roles, left_out = _again(saved, schema, schemas.labels), dict[str, str]()
        else:
            roles, left_out = assign(schema, options, tables.time, tables.keys)
        check_second_times(tables.second_times, [data[0], *joined], options, bool(saved))
        _check_time(schema, roles, options, len(data), bool(saved))
    tests = [test._replace(column=schema.need(test.column, test.flag).name) for test in conditions(options)]
    wanted, labels = _wanted(roles, left_out, tests, tables), None
    in_doubt = not (
        roles.time or roles.ids or joined or options.independent_rows or options.said & {"id", "start", "time"}
    )
    candidate_ids = series_hints.candidate_ids(schema, left_out) if in_doubt else None
    wanted = replace(wanted, spelling=settings.spelling, keys=wanted.keys + (candidate_ids or ()))
    if options.pivot:
        name = schema.need(phrases.pivot(options.pivot)[0], "--pivot").name
        wanted = replace(wanted, keys=tuple(dict.fromkeys([*wanted.keys, name])))
    if schemas.labels:
        own = schemas.labels
        if options.labels_each_row:
            own = unlabelled.without_copied_columns(own, schema)
        labels = Selection([schemas.labels], _wanted_labels(own, saved, options.label_type))
        roles = _with_label_file(roles, labels.wanted, saved)
    return Design(
        roles=roles,
        left_out=left_out,
        schema=schema,
        data=Selection(data, _share(wanted, tables, 0)),
        joined=[Selection([other], _share(wanted, tables, number)) for number, other in enumerate(joined, 1)],
        links=tables.links,
        second_times=tables.second_times,
        labels=labels,
        tests=tests,
        numbered=columns.numbered_columns(data[0]) if may_be_wide and not roles.time else 0,
        candidate_ids=candidate_ids,
        remarks=remarks,
    )


def _made_by_pivot(saved: Roles | None, tables: list[Schema], options: TableOptions) -> Names:
    """Return the columns of a dataset that no table has itself."""
    value = phrases.pivot(options.pivot)[1]
    return tuple(
        name for name in (saved.values if saved else ()) if name == value or not any(each.find(name) for each in tables)
    )


def _with_something_to_count(schema: Schema, options: TableOptions, saved: Roles | None) -> Schema:
    """Return the schema with a column ``count``, if it is a log of events that has no numbers of its own."""
    if saved:
        is_needed = "count" in saved.values
    else:
        taken = named_columns(schema, options)
        with captured():
            taken |= set(time_columns(schema, options, taken).names)
        free = [column for column in schema.columns if column.name not in taken and not unfit(column)]
        is_needed = not (free or options.features or options.target) or "count" in options.features + options.target
    if not is_needed or schema.find("count"):
        return schema
    *own, made = columns.with_constants(schema, {"count": "1"}).columns
    return replace(schema, columns=[*own, replace(made, tally=CellKinds({"1": 1}))])


def _for_the_first_file(files: list[Schema], options: TableOptions) -> TableOptions:
    """Return the options without excluded columns that only later files have. Other such numbers are refused."""
    first = files[0]
    for schema in files[1:]:
        lacking = [column for column in schema.columns if not first.find(column.name) and not unfit(column)]
        named = named_columns(schema, options)
        if (names := [column.name for column in lacking if column.name not in named]) and not options.features:
            raise SeqcutError(
                f"{schema.name} has {listing(names)}, which {first.name} lacks",
                use("leave that out with", exclude=(*options.exclude, *names)),
                use("make the names the same with", rename="OLD=NEW"),
            )
    only_later = [name for name in options.exclude if not first.find(name) and any(own.find(name) for own in files)]
    return replace(options, exclude=[name for name in options.exclude if name not in only_later])


def _wanted(roles: Roles, left_out: dict[str, str], tests: list[Condition], tables: Linked) -> WantedColumns:
    """Return all that is to be read, from whichever table."""
    unjudged = [name for name, why in left_out.items() if why in ("text", "empty")]
    return WantedColumns(
        time=roles.time,
        keys=tuple(dict.fromkeys([*roles.ids, *(test.column for test in tests), *tables.keys])),
        ids=roles.ids,
        values=roles.values,
        coded=roles.coded,
        integers=roles.labels if roles.integer_label else (),
        watched=tuple(name for name in unjudged if not tables.schema.need(name).tally.numeric),
    )


def _with_label_file(roles: Roles, wanted: WantedColumns, saved: Roles | None) -> Roles:
    """Return the roles with the columns of the label file as the labels."""
    # Headerless files both have a c0.
    names = tuple(f"label {name}" if name in roles.inputs else name for name in wanted.values)
    if saved:
        names = saved.labels
    coded = roles.coded + names if wanted.coded else roles.coded
    return replace(roles, labels=names, coded=coded, integer_label=bool(wanted.integers))


def _share(wanted: WantedColumns, tables: Linked, number: int) -> WantedColumns:
    """Return what one table gives of all that is wanted, and what it is matched on. The input is table 0."""
    second_times = tables.second_times[number]
    if not tables.links:
        return replace(wanted, keys=tuple(dict.fromkeys(wanted.keys + second_times)))

    def own(names: Names) -> Names:
        return tuple(name for name in names if tables.owner(name) == number)

    link = tables.links[number - 1] if number else Link()
    ids = wanted.ids if own(wanted.ids) == wanted.ids else ()
    keys = tuple(dict.fromkeys(link.on + own(wanted.keys) + second_times))
    return replace(
        wanted,
        time=link.time or own(wanted.time),
        keys=keys,
        ids=() if number else ids,
        values=own(wanted.values),
        watched=own(wanted.watched),
    )


def _check_renamed(schemas: Schemas, options: TableOptions) -> None:
    made = {"rows": ["time", "value"], "columns": ["series", "value"]}.get(options.wide or "", [])
    made += phrases.path_pattern(options.from_path)[1] if options.from_path else []
    for old, _ in map(phrases.renaming, options.rename):
        if old.casefold() not in map(str.casefold, made) and not any(
            h.find(old) for h in schemas.data + schemas.joined
        ):
            names = [column.name for schema in schemas.data[:1] + schemas.joined for column in schema.columns]
            raise SeqcutError(
                f"no table has a column {quote(old)} for --rename",
                f"{suggestion(old, names)}they have {listing(names, 20)}",
            )


def _check_time(schema: Schema, roles: Roles, options: TableOptions, files: int, saved: bool) -> None:
    if roles.time and options.start:
        message = f"--start is for rows that have no time, and {schema.name} has {listing(roles.time)}"
        raise UsageError(message, drop("start"), add(time="none"))
    if roles.time or options.start:
        return
    if not options.time and (
        options.time_format or (options.freq and not saved) or options.resample or options.tz or options.snap
    ):
        named = named_columns(schema, options)
        free = [column.name for column in schema.columns if column.name not in named]
        raise SeqcutError(
            f"{schema.name} has no column of dates among {listing(free)}", use("name it with", time="COL")
        )
    if saved or options.independent_rows:
        return
    named = named_columns(schema, options)
    for column in schema.columns if not options.time else ():
        if has_time_name(column.name) and column.name not in named and not column.tally.empty:
            raise SeqcutError(
                f"{schema.name}: column {quote(column.name)} holds no dates that can be read, "
                f"such as {quote(column.sample[0])}",
                use("say how they are written with", "time_format"),
                add(time="none").when("the rows stand in the order of time, the oldest first"),
            )
    files_are_splits = files == 2 and options.labelled and options.chosen
    if files > 1 and not (roles.ids or files_are_splits or "id" in options.said):
        message = f"{files:,} files have no time column, so windows would run from each into the next"
        raise FixableError(message, SERIES_BY_FILE, ONE_SERIES, fix=SERIES_BY_FILE)


def _again(saved: Roles, schema: Schema, label_file: Schema | None) -> Roles:
    """Return the saved roles, without the labels if the new data lacks them."""
    if label_file or not any(map(schema.find, saved.labels)):
        coded = tuple(name for name in saved.coded if name not in saved.labels)
        return replace(saved, labels=(), coded=coded, integer_label=False)
    return saved


def _wanted_labels(schema: Schema, saved: Roles | None, label_type: str | None) -> WantedColumns:
    names = tuple(c.name for c in schema.columns if not (c.unnamed and (c.tally.empty or c.position == 0)))
    if saved and len(saved.labels) != len(names):
        message = f"{schema.name} has the columns {listing(names)}, and the labels are {listing(saved.labels)}"
        raise SeqcutError(message, "give a label file like the one that the dataset was made from")
    coded, integers = label_kind(schema, names, (), label_type)
    if saved:
        coded, integers = names if saved.labels[0] in saved.coded else (), saved.integer_label
    return WantedColumns(values=names, coded=coded, integers=names if integers else ())
