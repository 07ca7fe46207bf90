"""The columns that a table has after ``--from-path``, ``--wide`` and ``--rename``."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa

from seqcut.ingest.guess.roles import named_columns, unfit
from seqcut.ingest.guess.time_columns import holds_dates, time_columns
from seqcut.ingest.parsing import numbers
from seqcut.ingest.parsing.schema import FROM_PATH, MELTED_NAME, MELTED_VALUE, Column, Melt, Schema
from seqcut.messages.errors import FixableError, SeqcutError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.notices import captured
from seqcut.messages.wording import listing, quote
from seqcut.options import phrases
from seqcut.options.table import TableOptions
from seqcut.time import dates

_YEAR = re.compile(r"((?:1[89]|2[01])\d\d)(?: \[\w+\]|\.0)?")
_TIME_OF_DAY = re.compile(r"(\d\d?:\d\d(?::\d\d)?)(?: ?(?:-|–|to) ?\d\d?:\d\d(?::\d\d)?)?")  # or an interval
_NAMES_A_SERIES = re.compile(r"(?i)sensor|channel|signal|meter|station|node|series|feature")
ROW = "row"
_SAMPLED_NAMES = 200


def reshaped(schema: Schema, options: TableOptions, applying: bool) -> Schema:
    """Return one input's columns as the other flags see them."""
    own, schema = schema, renamed(_with_partitions(_with_path(schema, options, applying)), options)
    if options.wide:
        # A name that the file has itself is that column's, and not that of one which is made here.
        options = replace(options, rename=[text for text in options.rename if not own.find(phrases.renaming(text)[0])])
        if options.wide == "rows":
            return _wide_rows(schema, options)
        return _wide_columns(schema, options)
    return schema


def _with_path(schema: Schema, options: TableOptions, applying: bool) -> Schema:
    if not options.from_path:
        return schema
    pattern, names = phrases.path_pattern(options.from_path)
    if not (match := pattern.search(schema.path)):
        if applying and all(map(schema.find, names)):
            return schema  # New data may bring them as columns.
        hint = use("give a pattern for the end of every path, as in", from_path="{name}.csv")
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
    """Return the schema with further columns, each of which holds one text in all rows."""
    if not texts:
        return schema
    rows, word = len(schema.columns[0].sample), numbers.CellKinds({"text": 1})
    first = min(FROM_PATH, *(column.position - 1 for column in schema.columns))
    made = [
        Column(first - place, name, False, [text] * rows, word, constant=text)
        for place, (name, text) in enumerate(texts.items())
    ]
    return replace(schema, columns=schema.columns + made)


def _new_name(name: str, options: TableOptions) -> str:
    return next((new for old, new in map(phrases.renaming, options.rename) if old.casefold() == name.casefold()), name)


def renamed(schema: Schema, options: TableOptions) -> Schema:
    """Return the schema with the names of ``--rename``. All change at once, so two may be swapped."""
    if not options.rename:
        return schema
    names = {column.name: new for old, new in map(phrases.renaming, options.rename) if (column := schema.find(old))}
    columns = [replace(c, name=names[c.name], unnamed=False) if c.name in names else c for c in schema.columns]
    ids, features, levels = (
        tuple(names.get(n, n) for n in own) for own in (schema.ids, schema.features, schema.levels)
    )
    return _distinct(replace(schema, columns=columns, ids=ids, features=features, levels=levels))


def _distinct(schema: Schema) -> Schema:
    name, count = Counter(column.name for column in schema.columns).most_common(1)[0]
    if count > 1:
        hint = use("give one of them another name with", rename=(f"{name}=NEW",))
        raise SeqcutError(f"{schema.name} would have two columns named {quote(name)}", hint)
    return schema


def _kind_of_name(name: str) -> str | None:
    """Return which kind of time a header stands for; for a numbered one, its prefix and a #."""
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


def times_across(schema: Schema, taken: Collection[str] = ()) -> tuple[str, list[Column]]:
    """Return the commonest kind of time among the names of the numeric columns, and the columns that have it."""
    kinds: dict[str | None, list[Column]] = {}
    for column in schema.columns:
        if column.name not in taken and not column.unnamed and column.position >= 0:
            kind = _kind_of_name(column.name)
            # Under a date, cells such as *** are bad numbers, to be named. Under V1 they may be the ids.
            if column.tally.numeric or column.tally.empty or not (kind or "#").endswith("#") or kinds.get(kind):
                kinds.setdefault(kind, []).append(column)
    if "#" in kinds and len(kinds["#"]) > len(kinds.get("years", ())):  # A count that has passed 1800.
        kinds["#"] = sorted(kinds["#"] + kinds.pop("years", []), key=lambda column: column.position)
    kinds.pop(None, None)
    kind = max(kinds, key=lambda kind: len(kinds[kind]), default="")
    return kind or "", kinds.get(kind, [])


def numbered_columns(schema: Schema) -> int:
    """Return how many columns may be moments: most are named by one prefix, unlike "sensor", and a number."""
    if len(schema.columns) <= 4:
        return 0
    kind, columns = times_across(schema)
    if _NAMES_A_SERIES.search(kind):
        return 0
    return len(columns) if kind.endswith("#") and 2 * len(columns) > len(schema.columns) else 0


def sideways(message: str, condition: str) -> FixableError:
    """Return the refusal of a table whose time runs along its header."""
    fix = add(wide="rows").when(condition)
    return FixableError(message, fix, use("name the columns with", "features").when("each row is a moment"), fix=fix)


def refuse_if_wide(schema: Schema) -> None:
    """Refuse a table whose headers are mostly times, since it would be cut sideways."""
    kind, columns = times_across(schema)
    if kind.endswith("#") or 2 * len(columns) <= len(schema.columns) or len(columns) <= 2:
        return
    message = f"{schema.name} has {kind} along its header, from {quote(columns[0].name)} to {quote(columns[-1].name)}"
    if kind == "times of day":
        raise sideways(message, "each row is a day of one series")
    if not any(not c.tally.numeric and len(set(c.sample)) > 2 and holds_dates(schema, c) for c in schema.columns):
        raise sideways(message, "each row is a series")


def _moments(kind: str, names: list[str]) -> list[str]:
    """Return the headers of a wide table as its time column will hold them."""
    if pattern := {"years": _YEAR, "times of day": _TIME_OF_DAY}.get(kind):
        return [pattern.sub(r"\1", name) for name in names]
    if not all(map(dates.DOTTED_MONTH.fullmatch, names)):
        return names
    # Where January is 2015.01, a 2015.1 is October, which a spreadsheet has taken for a number.
    padded = any(name[5] == "0" for name in names)
    return [f"{name[:4]}-{name[5:].ljust(2, '0') if padded else name[5:]}" for name in names]


def _wide_rows(schema: Schema, options: TableOptions) -> Schema:
    kind, columns = times_across(schema, named_columns(schema, options))
    if not columns:
        shown = listing([column.name for column in schema.columns])
        hints = (
            use("give", wide="columns").when("each column is a series"),
            use("set", skip_rows=True, header=True).when("the header was missed"),
        )
        raise SeqcutError(f"{schema.name} has no numeric columns named like times or numbered among {shown}", *hints)
    names = _moments(kind, [column.name for column in columns])
    # Where a row is a year or a day, the next row goes on with its series.
    whole_series = kind not in ("months", "times of day") and len(options.time) < 2
    trimmed = (whole_series and not options.keeps_empty_ends) or options.time == ("none",)
    long = _melted(schema, Melt(columns, names, trimmed), "time", options)
    first = next((c for c in schema.columns if long.find(c.name) and not c.tally.numeric and not c.tally.empty), None)
    if (
        whole_series
        and first
        and first.constant is None
        and len(set(first.sample)) == len(first.sample)
        and not holds_dates(schema, first)
    ):
        return replace(long, ids=(first.name,))
    if whole_series and _numbers_its_rows(schema, long, options):
        return replace(with_constants(long, {ROW: "0"}), ids=(ROW,), row_id=ROW, ids_in_order=True)
    return long


def _numbers_its_rows(wide: Schema, long: Schema, options: TableOptions) -> bool:
    """Return whether the rows of a wide table are series that nothing but their number could tell apart."""
    if long.find(ROW):
        return False
    if options.id:
        return ROW in options.id
    named = named_columns(wide, options)
    unused = any(column.position >= 0 and column.name not in named for column in long.columns)
    # These options make one series of all the rows.
    one_series = options.time or options.resample or options.where or options.duplicates != "error"
    return len(wide.columns[0].sample) > 1 and not unused and not one_series


def _wide_columns(schema: Schema, options: TableOptions) -> Schema:
    taken = named_columns(schema, options)
    with captured():
        taken |= set(time_columns(schema, options, taken).names)
    columns = [c for c in schema.columns if c.name not in taken and (not unfit(c) or (c.tally.empty and not c.unnamed))]
    if not columns:
        raise SeqcutError(
            f"{schema.name} has no numeric column to make a series of", use("check", "sep", "decimal"), drop("wide")
        )
    long = _melted(schema, Melt(columns, [column.name for column in columns], False), "series", options)
    return replace(long, ids=(_new_name("series", options),))


def _melted(schema: Schema, melt: Melt, name: str, options: TableOptions) -> Schema:
    gone, sample = {column.position for column in melt.columns}, melt.names[:_SAMPLED_NAMES]
    value = _new_name("value", options)
    columns = [column for column in schema.columns if column.position not in gone]
    columns += [
        Column(MELTED_NAME, _new_name(name, options), False, sample, numbers.CellKinds(Counter(sample))),
        Column(MELTED_VALUE, value, False, melt.columns[0].sample, numbers.CellKinds({"1.5": 1}), pa.float64()),
    ]
    if clash := next((c.name for c in columns[:-2] if c.name in (columns[-2].name, value)), None):
        hint = use("give the file's own another name with", rename=(f"{clash}=NEW",))
        raise SeqcutError(f"--wide makes a column {quote(clash)}, and {schema.name} has one", hint)
    return replace(schema, columns=columns, melt=melt, features=(value,))
