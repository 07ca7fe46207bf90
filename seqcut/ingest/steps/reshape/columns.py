"""Working out a table's columns after ``--from-path``, ``--wide`` and ``--rename``, and recognising wide tables."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa

from seqcut.ingest.guess.roles import named_columns, why_no_feature
from seqcut.ingest.guess.time_columns import columns_of_day, holds_dates, time_columns
from seqcut.ingest.parsing import numbers
from seqcut.ingest.parsing.schema import FROM_PATH, MELTED_NAME, MELTED_VALUE, Column, Melt, Schema
from seqcut.messages.errors import FixableError, SeqcutError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.notices import captured
from seqcut.messages.wording import listing, quote
from seqcut.options import phrases
from seqcut.options.table import TableOptions
from seqcut.time import dates, parts, time_of_day

_YEAR = re.compile(r"((?:1[89]|2[01])\d\d)(?: \[\w+\]|\.0)?")
_CLOCK = r"\d\d?(?:[:h]\d\d(?::\d\d)?(?: ?[ap]m)?| ?[ap]m)"
_TIME_OF_DAY = re.compile(rf"(?i)({_CLOCK})(?: ?(?:-|–|to) ?{_CLOCK})?")  # or an interval
_NAMES_A_SERIES = re.compile(r"(?i)sensor|channel|signal|meter|station|node|series|feature")
ROW = "row"
_SAMPLED_NAMES = 200


def reshaped(schema: Schema, options: TableOptions, applying: bool) -> Schema:
    """Return one input's schema after ``--from-path``, ``--rename`` and ``--wide``, as the other flags see it.

    ``applying`` says that the input is new data for an existing dataset.
    """
    original = schema
    schema = renamed(_with_partitions(_with_path(schema, options, applying)), options)
    if options.wide:
        # If the file has a column of the old name, --rename means that column and not one that --wide makes.
        renamings = [text for text in options.rename if not original.find(phrases.renaming(text)[0])]
        options = replace(options, rename=renamings)
        if options.wide == "rows":
            return _wide_rows(schema, options)
        return _wide_columns(schema, options)
    return schema


def _with_path(schema: Schema, options: TableOptions, applying: bool) -> Schema:
    """Return the schema with the columns that ``--from-path`` takes from the file's path."""
    if not options.from_path:
        return schema
    pattern, names = phrases.path_pattern(options.from_path)
    if not (match := pattern.search(schema.path)):
        if applying and all(map(schema.find, names)):
            return schema  # New data may have these columns in the file itself.
        hint = use("give a pattern for the end of every path, as in", from_path="{name}")
        raise SeqcutError(
            f"{schema.name} does not match --from-path {quote(options.from_path)}",
            hint,
            "name only the files that match",
        )
    if taken := [name for name in names if schema.find(name)]:
        raise SeqcutError(
            f"{schema.name} has a column {quote(taken[0])} already", use("choose another name in", "from_path")
        )
    if re.search("[\ud800-\udfff]", match[0]):
        raise SeqcutError(f"the path {match[0]!a} is not UTF-8 text", "rename the file")
    return with_constants(schema, dict(zip(names, match.groups(), strict=True)))


def _with_partitions(schema: Schema) -> Schema:
    """Return the schema with a column for each folder such as store=A, unless it has one of that name."""
    return with_constants(schema, {name: text for name, text in schema.partitions if not schema.find(name)})


def with_constants(schema: Schema, texts: dict[str, str]) -> Schema:
    """Return the schema with a further column for each name in ``texts``, which holds that name's text in all rows."""
    if not texts:
        return schema
    rows = len(schema.columns[0].sample)
    text_tally = numbers.CellKinds({"text": 1})
    first_position = min(FROM_PATH, *(column.position - 1 for column in schema.columns))
    made = [
        Column(first_position - place, name, False, [text] * rows, text_tally, constant=text)
        for place, (name, text) in enumerate(texts.items())
    ]
    return replace(schema, columns=schema.columns + made)


def _new_name(name: str, options: TableOptions) -> str:
    """Return the name that ``--rename`` gives a column, or else ``name`` itself."""
    return next((new for old, new in map(phrases.renaming, options.rename) if old.casefold() == name.casefold()), name)


def renamed(schema: Schema, options: TableOptions) -> Schema:
    """Return the schema with the names of ``--rename``. All change at once, so two may be swapped."""
    if not options.rename:
        return schema
    names = {column.name: new for old, new in map(phrases.renaming, options.rename) if (column := schema.find(old))}
    return _with_names(schema, names)


def spelled_as(names: Collection[str], schema: Schema) -> Schema:
    """Return the schema with a dataset's own ``names`` for the columns that a new file writes in another case."""
    found = ((column.name, name) for name in sorted(names) if (column := schema.find(name)))
    changes = {old: new for old, new in found if old not in names and old.casefold() == new.casefold()}
    return _with_names(schema, changes) if changes else schema


def _with_names(schema: Schema, names: dict[str, str]) -> Schema:
    """Return the schema with the new names that ``names`` gives for some old ones."""
    columns = [replace(c, name=names[c.name], unnamed=False) if c.name in names else c for c in schema.columns]
    ids, features, levels = (
        tuple(names.get(name, name) for name in old_names) for old_names in (schema.ids, schema.features, schema.levels)
    )
    return _checked_for_duplicate_names(replace(schema, columns=columns, ids=ids, features=features, levels=levels))


def _checked_for_duplicate_names(schema: Schema) -> Schema:
    """Return the schema unchanged, or refuse it if two columns have the same name."""
    name, count = Counter(column.name for column in schema.columns).most_common(1)[0]
    if count > 1:
        hint = use("give one of them another name with", rename=(f"{name}=NEW",))
        raise SeqcutError(f"{schema.name} would have two columns named {quote(name)}", hint)
    return schema


def _kind_of_name(name: str) -> str | None:
    """Return the kind of time that a header stands for: "years", "months", "times of day", "dates" or None.

    For a numbered header such as d_17, the kind is its prefix followed by #.
    """
    if _YEAR.fullmatch(name):
        return "years"
    if dates.is_month(name):
        return "months"
    if _TIME_OF_DAY.fullmatch(name):
        return "times of day"
    if dates.DOTTED_MONTH.fullmatch(name):
        return "dates"
    prefix = numbers.numbered_prefix([name])
    if prefix is not None and not dates.is_month(prefix.strip(" -/")) and (prefix or len(name) < 6):
        return f"{prefix}#"
    if dates.is_date(name) or re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d)?", name):
        return "dates"
    return None


def time_headers(schema: Schema, taken: Collection[str] = ()) -> tuple[str, list[Column]]:
    """Return the commonest kind of time among the column names that are not ``taken``, and the columns of that kind."""
    kinds: dict[str | None, list[Column]] = {}
    for column in schema.columns:
        if column.name not in taken and not column.unnamed and column.position >= 0:
            kind = _kind_of_name(column.name)
            # Under a date, text such as *** is a bad number, to be reported. Under a header such as V1 it may be an id.
            is_calendar_time = kind is not None and not kind.endswith("#")
            if column.tally.numeric or column.tally.empty or is_calendar_time or kinds.get(kind):
                kinds.setdefault(kind, []).append(column)
    # Plain numbers from 1800 on look like years, but may only continue the numbering.
    if "#" in kinds and len(kinds["#"]) > len(kinds.get("years", ())):
        kinds["#"] = sorted(kinds["#"] + kinds.pop("years", []), key=lambda column: column.position)
    kinds.pop(None, None)
    kind = max(kinds, key=lambda kind: len(kinds[kind]), default="")
    return kind or "", kinds.get(kind, [])


def _numbers_of(kind: str, columns: list[Column]) -> list[str]:
    """Return the digits of numbered headers such as H0200, without the prefix that their ``kind`` has."""
    return [column.name.removeprefix(kind.removesuffix("#")) for column in columns]


def _number_the_parts_of_a_day(schema: Schema, kind: str, columns: list[Column], must_say_so: bool) -> bool:
    """Return whether numbered headers divide a whole day evenly, in a table that gives each row a date.

    With ``must_say_so``, slots such as 1 to 48 count only under a prefix such as "hour", since series are numbered too.
    """
    digits = _numbers_of(kind, columns)
    if not kind.endswith("#") or not all(map(str.isdecimal, digits)):
        return False
    numbers, prefix = list(map(int, digits)), kind.removesuffix("#")
    says_so = prefix.strip("_ ").lower() == "h" or parts.names_an_hour(prefix) or parts.names_a_slot(prefix)
    are_slots = len(numbers) >= 24 and time_of_day.slots_that_fill_a_day(numbers) and (says_so or not must_say_so)
    if not (are_slots or time_of_day.fills_a_day_as_hhmm(numbers)):
        return False
    numbered = {column.name for column in columns}
    return bool(columns_of_day(schema, [column for column in schema.columns if column.name not in numbered]))


def numbered_columns(schema: Schema) -> int:
    """Return how many columns may be time steps, because their names are one prefix and a number, as in d_1, d_2.

    The result is 0 unless most columns are named so. It is also 0 if the prefix suggests series, as "sensor" does.
    """
    if len(schema.columns) <= 4:
        return 0
    kind, columns = time_headers(schema)
    if _NAMES_A_SERIES.search(kind):
        return 0
    return len(columns) if kind.endswith("#") and 2 * len(columns) > len(schema.columns) else 0


def sideways_error(message: str, condition: str) -> FixableError:
    """Return the error for a table whose time runs along its header. ``condition`` says when ``--wide rows`` helps."""
    fix = add(wide="rows").when(condition)
    return FixableError(message, fix, use("name the columns with", "features").when("each row is a moment"), fix=fix)


def refuse_if_wide(schema: Schema) -> None:
    """Refuse a table whose headers are mostly times, since it would be cut sideways."""
    kind, columns = time_headers(schema)
    if 2 * len(columns) <= len(schema.columns) or len(columns) <= 2:
        return
    if kind.endswith("#"):
        if not _number_the_parts_of_a_day(schema, kind, columns, must_say_so=True):
            return
        kind = "times of day"
    message = f"{schema.name} has {kind} along its header, from {quote(columns[0].name)} to {quote(columns[-1].name)}"
    if kind == "times of day":
        raise sideways_error(message, "each row is a day of one series")
    if not any(not c.tally.numeric and len(set(c.sample)) > 2 and holds_dates(schema, c) for c in schema.columns):
        raise sideways_error(message, "each row is a series")


def _times_of_headers(kind: str, names: list[str]) -> list[str]:
    """Return the headers of a wide table as its time column will hold them. ``kind`` is their kind of time."""
    if pattern := {"years": _YEAR, "times of day": _TIME_OF_DAY}.get(kind):
        return [pattern.sub(r"\1", name) for name in names]
    if not all(map(dates.DOTTED_MONTH.fullmatch, names)):
        return names
    # Where January is 2015.01, a 2015.1 is October, which a spreadsheet has taken for a number.
    padded = any(name[5] == "0" for name in names)
    return [f"{name[:4]}-{name[5:].ljust(2, '0') if padded else name[5:]}" for name in names]


def _wide_rows(schema: Schema, options: TableOptions) -> Schema:
    """Return the schema for ``--wide rows``: the columns that are named as times become a time and a value column."""
    kind, columns = time_headers(schema, named_columns(schema, options))
    if not columns:
        shown = listing([column.name for column in schema.columns])
        hints = (
            use("give", wide="columns").when("each column is a series"),
            use("set", skip_rows=True, header=True).when("the header was missed"),
        )
        raise SeqcutError(f"{schema.name} has no numeric columns named like times or numbered among {shown}", *hints)
    names = _times_of_headers(kind, [column.name for column in columns])
    if kind.endswith("#") and _each_row_is_a_day(schema, kind, columns, options):
        kind, names = "times of day", _numbers_of(kind, columns)
    # Where a row holds one year or one day, the next row continues the same series.
    row_is_series = kind not in ("months", "times of day") and len(options.time) < 2
    trimmed = (row_is_series and not options.keeps_empty_ends) or options.time == ("none",)
    long = _melted(schema, Melt(columns, names, trimmed, kind == "times of day"), "time", options)
    if row_is_series:
        return _with_id_of_each_row(schema, long, options)
    return long


def _each_row_is_a_day(schema: Schema, kind: str, columns: list[Column], options: TableOptions) -> bool:
    """Return whether the numbered headers of ``--wide rows`` continue a time that other columns begin."""
    if options.time:
        return len(options.time) > 1
    named = named_columns(schema, options)
    free = replace(schema, columns=[column for column in schema.columns if column.name not in named])
    # Beside a name for each row, the date may be when that series began, and the headers may count its months.
    return _number_the_parts_of_a_day(free, kind, columns, must_say_so=bool(_id_of_each_row(schema, columns)))


def _id_of_each_row(wide: Schema, melted: list[Column]) -> str | None:
    """Return the name of the first column of text that is not ``melted``, if its values are distinct and no dates."""
    positions = {column.position for column in melted}
    text = next(
        (c for c in wide.columns if c.position not in positions and not (c.tally.numeric or c.tally.empty)), None
    )
    if text and text.constant is None and len(set(text.sample)) == len(text.sample) and not holds_dates(wide, text):
        return text.name
    return None


def _with_id_of_each_row(wide: Schema, long: Schema, options: TableOptions) -> Schema:
    """Return the melted schema ``long`` with an id column, for a ``wide`` table in which each row is a whole series.

    The id is the first column of text, if its values are distinct and are not dates. Otherwise the rows are numbered,
    where that is needed.
    """
    assert long.melt
    if name := _id_of_each_row(wide, long.melt.columns):
        return replace(long, ids=(name,))
    if _needs_row_numbers(wide, long, options):
        return replace(with_constants(long, {ROW: "0"}), ids=(ROW,), row_id=ROW, ids_in_order=True)
    return long


def _needs_row_numbers(wide: Schema, long: Schema, options: TableOptions) -> bool:
    """Return whether each row of a wide table is a series that only its row number can identify."""
    if long.find(ROW):
        return False
    if options.id:
        return ROW in options.id
    named = named_columns(wide, options)
    has_unused_column = any(column.position >= 0 and column.name not in named for column in long.columns)
    # These options make one series of all the rows.
    one_series = options.time or options.resample or options.where or options.duplicates != "error"
    return len(wide.columns[0].sample) > 1 and not has_unused_column and not one_series


def _wide_columns(schema: Schema, options: TableOptions) -> Schema:
    """Return the schema for ``--wide columns``: each numeric column that has no other role becomes a series."""
    taken = named_columns(schema, options)
    with captured():
        taken |= set(time_columns(schema, options, taken).names)
    columns = [
        c
        for c in schema.columns
        if c.name not in taken and (not why_no_feature(c) or (c.tally.empty and not c.unnamed))
    ]
    if not columns:
        raise SeqcutError(
            f"{schema.name} has no numeric column to make a series of", use("check", "sep", "decimal"), drop("wide")
        )
    long = _melted(schema, Melt(columns, [column.name for column in columns], False), "series", options)
    return replace(long, ids=(_new_name("series", options),))


def _melted(schema: Schema, melt: Melt, name: str, options: TableOptions) -> Schema:
    """Return the schema with the columns of ``melt`` replaced by two: ``name`` for their headers, and their values."""
    melted_positions = {column.position for column in melt.columns}
    sample = melt.names[:_SAMPLED_NAMES]
    value_name = _new_name("value", options)
    columns = [column for column in schema.columns if column.position not in melted_positions]
    columns += [
        Column(MELTED_NAME, _new_name(name, options), False, sample, numbers.CellKinds(Counter(sample))),
        Column(MELTED_VALUE, value_name, False, melt.columns[0].sample, numbers.CellKinds({"1.5": 1}), pa.float64()),
    ]
    if clash := next((c.name for c in columns[:-2] if c.name in (columns[-2].name, value_name)), None):
        hint = use("give the file's own another name with", rename=(f"{clash}=NEW",))
        raise SeqcutError(f"--wide makes a column {quote(clash)}, and {schema.name} has one", hint)
    return replace(schema, columns=columns, melt=melt, features=(value_name,))
