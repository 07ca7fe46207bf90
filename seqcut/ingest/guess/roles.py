"""Giving each column its role, such as feature, target or id, from the flags and from the column's first rows."""

import itertools
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from seqcut.ingest.guess.time_columns import holds_epochs, is_elapsed
from seqcut.ingest.parsing.numbers import MIXED, Kind
from seqcut.ingest.parsing.schema import UNNAMED_LEVEL, Column, Schema
from seqcut.ingest.steps.versions.columns import issue_columns, names_of_issue_columns
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import flag_name, listing, quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions, conditions
from seqcut.table.role_checks import check_series, check_values
from seqcut.table.roles import Roles

# A logger's row counter may skip, and a few values prove nothing, so row counters are also recognised by name.
_ID_NAME = re.compile(
    r"(?i)(.*[ _])?(id|unit|subject|engine|machine|patient|device|trial|run)([ _]?(id|no|nr|number))?"
)
_COUNTER_NAME = re.compile(r"(?i)#|no\.?|index|unnamed: 0|rec(ord|nbr)?|row|(record|row)[ _]?(id|num|number)")


_ROLE_OPTIONS = ("features", "target", "exclude", "known", "static", "categorical", "id", "label_column")
_SUBJECT_NAME = re.compile(
    r"(?i)id|mrn|(pat|patient|subject|participant|person|user|customer|speaker|animal)"
    r"[ _.-]?(#|id|no|nr|nbr|num|number|code|key)?\.?"
    r"|(member|subscriber|cust)[ _.-]?(#|id|no|nr|nbr|num|number|key)\.?"
)


def named_columns(schema: Schema, options: TableOptions, time: bool = True) -> set[str]:
    """Return the schema's columns that some flag names. Names that the schema lacks may belong to another table.

    If ``time`` is false, ``--time`` and the conditions of the ``-where`` flags are not looked at.
    """
    lists = [getattr(options, name) for name in _ROLE_OPTIONS]
    if time:
        lists.append(options.time)
    lists.append([options.group or "", options.weight or "", *names_of_issue_columns(schema, options)])
    lists.append(phrases.pivot(options.pivot)[:1])
    # A name may hold commas, at which the flag's text was split.
    names = (
        ",".join(words[first:stop])
        for words in lists
        for first in range(len(words))
        for stop in range(first + 1, min(first + 8, len(words)) + 1)
    )
    tested = [test.column for test in conditions(options) if time]
    return {column.name for name in (*names, *tested) if (column := schema.find(name))}


def assign(
    schema: Schema, options: TableOptions, time: Names, keys: Collection[str], table_numbers: Mapping[str, int]
) -> tuple[Roles, dict[str, str]]:
    """Return the roles of the columns, and the reason why each column that was left out is not a default feature.

    ``time`` names the time columns, and ``keys`` the columns on which tables are joined. ``table_numbers`` says
    which joined table each column comes from, and lacks the columns of the input.
    """
    given = {flag_name(name): schema.named(getattr(options, name), flag_name(name)) for name in _ROLE_OPTIONS}
    given["--group"] = schema.named([options.group] if options.group else [], "--group")
    given["--time"] = time
    labels = given["--label-column"]
    weight = schema.named([options.weight] if options.weight else [], "--weight")
    tested = tuple(schema.need(test.column, test.flag).name for test in conditions(options))
    _refuse_two_roles(given)
    given["--id"] = _ids(schema, options, given)

    pivoted_by = schema.named(list(filter(None, phrases.pivot(options.pivot)[:1])), "--pivot")
    used = {*weight, *tested, *keys, *pivoted_by, *issue_columns(schema, options)}
    label_tables = {table_numbers[name] for name in labels if name in table_numbers}
    outcomes = {name for name, number in table_numbers.items() if number in label_tables}
    features, left_out = _features(schema, options, given, used, outcomes)
    categorical = given["--categorical"]
    targets = given["--target"] or tuple(name for name in features if name not in categorical)
    if unused := set(categorical).difference(features, targets, given["--known"], given["--static"], labels):
        hint = use("add it to", "features", "known", "static")
        raise UsageError(f"--categorical names {quote(min(unused))}, which has no role", hint)
    # An id is text, also where it looks like a number.
    categorical += tuple(name for name in given["--group"] + given["--id"] if name in given["--static"])
    categorical += _columns_of_words(
        schema, [name for name in given["--static"] + given["--known"] if name not in categorical]
    )
    coded, integers = label_kind(schema, labels, categorical, options.label_type)
    roles = Roles(
        time=given["--time"],
        ids=given["--group"] + given["--id"],
        features=features,
        targets=() if options.labelled or options.independent_rows else targets,
        known=given["--known"],
        static=given["--static"],
        labels=labels,
        coded=tuple(dict.fromkeys(categorical + coded)),
        integer_label=integers,
        grouped=bool(options.group),
        weight=weight,
        logged=schema.named(options.log1p, "--log1p"),
        zeroed=schema.named(options.zero_fill, "--zero-fill"),
        delayed=tuple({schema.need(name, "--delay").name: n for name, n in map(phrases.delay, options.delay)}.items()),
        by_window=options.scale_by == "window",
    )
    roles = replace(roles, zeroed=tuple(dict.fromkeys(roles.zeroed + counted_columns(roles, schema, options))))
    check_values(roles)
    check_series(roles, options)
    return roles, left_out


def counted_columns(roles: Roles, schema: Schema, options: TableOptions) -> Names:
    """Return the columns that ``--agg count`` applies to. Such a column is 0 in a bin where it has no reading."""
    aggregates = {
        column.name if (column := schema.find(name)) else name: how for name, how in map(phrases.aggregate, options.agg)
    }
    quantities = (name for name in roles.inputs if name not in roles.coded + roles.static)
    return tuple(name for name in quantities if aggregates.get(name, aggregates.get("")) == "count")


def _columns_of_words(schema: Schema, names: list[str]) -> Names:
    """Return and report the columns of ``names`` that hold only words, and so can only be meant as categories."""
    tallies = {name: schema.need(name).tally for name in names}
    words = tuple(name for name, cells in tallies.items() if set(cells.kinds) == {Kind.WORD} and not cells.truth)
    if words:
        notice(f"read as categorical, for holding words: {listing(words)}")
    return words


def _features(
    schema: Schema, options: TableOptions, given: dict[str, Names], used: set[str], outcomes: set[str]
) -> tuple[Names, dict[str, str]]:
    """Return the features, and the reason why each column that has no other role was left out.

    ``given`` holds the columns that each flag names. The ``used`` columns weigh, filter, join, pivot or date the rows,
    and are features only if a flag asks for them. So are the ``outcomes``, the columns of a joined table that holds the
    label, since they may have been written when the label was.
    """
    if given["--features"]:
        return given["--features"], {}
    taken = {name for flag, names in given.items() if flag not in ("--target", "--categorical") for name in names}
    if schema.features:
        return tuple(dict.fromkeys(name for name in schema.features + given["--categorical"] if name not in taken)), {}
    wanted = given["--target"] + given["--categorical"]
    taken |= used.difference(wanted)
    free = [column for column in schema.columns if column.name not in taken]
    reasons = {c.name: why_no_feature(c) or _guessed_unfit(schema, c, options) for c in free if c.name not in wanted}
    left_out = {name: why for name, why in reasons.items() if why}
    if unnamed := [name for name, why in reasons.items() if name in outcomes and not why]:
        left_out |= dict.fromkeys(unnamed, "outcome")
        notice(
            f"left out as further outcomes, since they come from the table of the label: {listing(unnamed)}",
            use("", "features").then("can name those that are known before the label is"),
        )
    return tuple(column.name for column in free if column.name not in left_out), left_out


def _ids(schema: Schema, options: TableOptions, given: dict[str, Names]) -> Names:
    """Return the columns of ``--id``, or those that the kind of table implies."""
    implied = tuple(name for name in schema.ids if name not in given["--group"] + given["--time"])
    if options.wide == "columns":
        return tuple(dict.fromkeys(given["--id"] + implied))
    return given["--id"] or implied or _ids_of_index(schema, given)


def _ids_of_index(schema: Schema, given: dict[str, Names]) -> Names:
    """Return the unnamed levels of a frame's MultiIndex, other than an innermost one that counts the rows."""
    taken = {name for names in given.values() for name in names}
    if set(schema.levels) & set(given["--time"]):
        levels = schema.levels
    else:
        levels = schema.levels[:-1]
    ids = tuple(name for name in levels if name.startswith(UNNAMED_LEVEL) and name not in taken)
    if ids:
        notice(
            f"the unnamed levels of the index tell the series apart: {listing(ids)}",
            use("", "id").then("chooses others"),
        )
    return ids


def label_kind(schema: Schema, labels: Names, categorical: Names, label_type: str | None) -> tuple[Names, bool]:
    """Return the label that is coded as classes, if there is one, and whether ``y`` is a single integer."""
    has_words = bool(set(labels) & set(categorical))
    if (label_type == "number" and has_words) or (label_type == "class" and len(labels) > 1 and not has_words):
        raise UsageError(f"the labels {listing(labels)} cannot be one {label_type}", drop("label_type"))
    if len(labels) != 1 or label_type == "number":
        return (), False
    tally = schema.need(labels[0]).tally
    if labels[0] in categorical or not (tally.numeric or tally.empty) or (label_type and not tally.integers):
        return labels, True
    return (), tally.integers


def _refuse_two_roles(given: dict[str, Names]) -> None:
    """Refuse a column that is named by two flags whose roles cannot be combined."""
    allowed = {"--features": ("--target", "--exclude"), "--target": ("--exclude",)}
    for (flag, names), (other_flag, other_names) in itertools.combinations(given.items(), 2):
        pair = {flag, other_flag}
        compatible = "--categorical" in pair and "--time" not in pair
        # A column that identifies a series may also be a static feature or the label.
        compatible |= bool(pair & {"--id", "--group"} and pair & {"--static", "--label-column"})
        both = set(names) & set(other_names)
        if both and not compatible and other_flag not in allowed.get(flag, ()) and flag != "--exclude":
            raise UsageError(f"{quote(min(both))} is named by both {flag} and {other_flag}", "give it one role")


def _guessed_unfit(schema: Schema, column: Column, options: TableOptions) -> str:
    """Return why a numeric column probably holds no readings ("time" or "text"), or an empty string.

    Where rows are independent, the only reason is a suffix on the numbers that ``--suffix`` does not explain.
    """
    if options.independent_rows:
        explained = {name.casefold() for name, _ in map(phrases.suffix, options.suffix)}
        is_doubtful = column.tally.suffix not in ("", MIXED)  # Mixed units, such as kg and g, are refused later.
        return "text" if is_doubtful and column.name.casefold() not in explained else ""
    if options.time == ("none",):
        return ""
    if holds_epochs(schema, column) or ("elapsed" in column.name.lower() and is_elapsed(column)):
        return "time"
    return ""


def is_named_like_a_subject(name: str) -> bool:
    """Return whether a column's name is one such as ``patient_id``, which says whom the rows are about."""
    return bool(_SUBJECT_NAME.fullmatch(name))


def names_subjects(name: str) -> bool:
    """Return whether a column's name leaves no doubt that it names subjects. A bare "id" may be that of anything."""
    return is_named_like_a_subject(name) and name.casefold() != "id"


def is_named_like_an_id(name: str) -> bool:
    """Return whether a column's name is one such as ``patient`` or ``store_id``."""
    return bool(_ID_NAME.fullmatch(name))


def may_name_series(name: str) -> bool:
    """Return whether a column is named like an id or a subject, and not like the number of a row."""
    is_of_rows = name.casefold() == "id" or _COUNTER_NAME.fullmatch(name)
    return not is_of_rows and (is_named_like_an_id(name) or is_named_like_a_subject(name))


def why_no_feature(column: Column) -> str:
    """Return why the column cannot be a default feature ("index", "empty" or "text"), or an empty string if it can."""
    if column.name.startswith(UNNAMED_LEVEL):
        return "index"
    if not (column.tally.numeric or column.tally.truth):
        return "empty" if column.tally.empty else "text"
    if column.tally.integers and column.position == 0 and column.unnamed:
        return "index"
    if column.tally.integers and _COUNTER_NAME.fullmatch(column.name):
        counts = [int(cell) for cell in column.sample if cell.isascii() and cell.isdigit()]
        rises = sum(a < b for a, b in itertools.pairwise(counts))
        if 10 * rises >= 9 * (len(column.sample) - 1) > 0:
            return "index"
    return ""
