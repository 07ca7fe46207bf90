"""Which column does what."""

import itertools

from seqcut.core.errors import UsageError, quote
from seqcut.core.options import Options
from seqcut.prepare.read.value import Column, Heading, Names
from seqcut.prepare.shape.time_columns import time_columns
from seqcut.prepare.shape.value import Roles

_INDEX_NAMES = ("no", "index", "row", "unnamed: 0")


def assign(heading: Heading, options: Options) -> tuple[Roles, dict[str, str]]:
    """The roles, and why each other column is no default feature."""
    given = {
        flag: heading.named(getattr(options, flag[2:].replace("-", "_")), flag)
        for flag in ("--features", "--target", "--exclude", "--known", "--static", "--categorical", "--id")
    }
    given["--label-column"] = labels = heading.named(options.label_column, "--label-column")
    given["--group"] = heading.named([options.group] if options.group else [], "--group")
    given["--time"] = time_columns(heading, options, {name for names in given.values() for name in names})
    _refuse_two_roles(given)

    categorical = given["--categorical"]
    taken = {n for flag, names in given.items() if flag not in ("--target", "--categorical") for n in names}
    features, left_out = given["--features"], {}
    if not features:
        free = [column for column in heading.columns if column.name not in taken]
        wanted = given["--target"] + categorical
        left_out = {c.name: why for c in free if c.name not in wanted and (why := _unfit(c))}
        features = tuple(column.name for column in free if column.name not in left_out)
    targets = given["--target"] or tuple(name for name in features if name not in categorical)
    if unused := set(categorical).difference(features, targets, given["--known"], given["--static"], labels):
        hint = "add it to --features, --known or --static"
        raise UsageError(f"--categorical names {quote(min(unused))}, which has no role", hint)
    coded, integers = label_kind(heading, labels, categorical)
    return Roles(
        time=given["--time"],
        ids=given["--group"] + given["--id"],
        features=features,
        targets=targets if options.predict else (),
        known=given["--known"],
        static=given["--static"],
        labels=labels,
        coded=tuple(dict.fromkeys(categorical + coded)),
        integer_label=integers,
        grouped=bool(options.group),
    ), left_out


def label_kind(heading: Heading, labels: Names, categorical: Names = ()) -> tuple[Names, bool]:
    """The label that is coded as classes, if any, and whether ``y`` is one integer."""
    if len(labels) != 1:
        return (), False
    tally = heading.need(labels[0]).tally
    if labels[0] in categorical or not (tally.numeric or tally.empty):
        return labels, True
    return (), tally.integers


def _refuse_two_roles(given: dict[str, Names]) -> None:
    allowed = {"--features": ("--target", "--exclude"), "--target": ("--exclude",)}
    for (flag, names), (other, others) in itertools.combinations(given.items(), 2):
        pair = {flag, other}
        coded = "--categorical" in pair and not pair & {"--id", "--group", "--time"}
        both = set(names) & set(others)
        if both and not coded and other not in allowed.get(flag, ()) and flag != "--exclude":
            raise UsageError(f"{quote(min(both))} is named by both {flag} and {other}", "give it one role")


def _unfit(column: Column) -> str:
    """Why the column is no default feature, if it is not."""
    if not column.tally.numeric:
        return "empty" if column.tally.empty else "text"
    if column.position == 0 and column.tally.integers:
        counts = [int(cell) for cell in column.sample if cell.isascii() and cell.isdigit()]
        rising = len(counts) > len(column.sample) // 2 and counts == sorted(set(counts))
        if column.unnamed or (column.name.casefold().rstrip(".") in _INDEX_NAMES and rising):
            return "index"
    return "index" if column.name.startswith("__index_level_") else ""
