"""Which column does what."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from seqcut.core.errors import SeqcutError, UsageError, listing, quote
from seqcut.core.options import Options
from seqcut.prepare import dates
from seqcut.prepare.layout import Column, Layout
from seqcut.prepare.numbers import Kind, kind

_NUMERIC_TIME_FORMATS = ("epoch-s", "epoch-ms", "excel")
_TIME_NAMES = ("time", "timestamp", "date", "datetime")
_INDEX_NAMES = ("no", "index", "row", "unnamed: 0")
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")

Names = tuple[str, ...]


@dataclass(frozen=True)
class Roles:
    time: Names = ()
    ids: Names = ()  # the group first, if there is one
    features: Names = ()
    targets: Names = ()
    known: Names = ()
    static: Names = ()
    labels: Names = ()
    coded: Names = ()  # text that becomes numbers: categorical columns, and a label of classes
    integer_label: bool = False
    left_out: dict[str, str] = field(default_factory=dict)  # column: text, empty or index

    @cached_property
    def inputs(self) -> Names:
        return tuple(dict.fromkeys(self.features + self.targets + self.known + self.static))

    @cached_property
    def values(self) -> Names:
        """The columns of the table's ``values``, in order."""
        return self.inputs + self.labels

    @property
    def scaled(self) -> Names:
        return tuple(name for name in self.inputs if name not in self.coded)

    def places(self, names: Sequence[str]) -> list[int]:
        place = {name: i for i, name in enumerate(self.inputs)}
        return [place[name] for name in names]


def named(layout: Layout, pieces: Sequence[str], flag: str) -> Names:
    """The columns that a flag lists. Its text was split at commas, which a name may hold."""
    names, first = [], 0
    while first < len(pieces):
        stops = range(min(len(pieces), first + 8), first, -1)
        stop = next((stop for stop in stops if layout.find(",".join(pieces[first:stop]))), first + 1)
        names.append(layout.need(",".join(pieces[first:stop]), flag).name)
        first = stop
    return tuple(dict.fromkeys(names))


def assign(layout: Layout, options: Options) -> Roles:
    given = {
        flag: named(layout, getattr(options, flag[2:].replace("-", "_")), flag)
        for flag in ("--features", "--target", "--exclude", "--known", "--static", "--categorical", "--id")
    }
    given["--label-column"] = labels = named(layout, options.label_column, "--label-column")
    given["--group"] = named(layout, [options.group] if options.group else [], "--group")
    given["--time"] = _time_columns(layout, options, {name for names in given.values() for name in names})
    _refuse_two_roles(given)

    categorical = given["--categorical"]
    taken = {n for flag, names in given.items() if flag not in ("--target", "--categorical") for n in names}
    features, left_out = given["--features"], {}
    if not features:
        free = [column for column in layout.columns if column.name not in taken]
        wanted = given["--target"] + categorical
        left_out = {c.name: why for c in free if c.name not in wanted and (why := _unfit(c))}
        features = tuple(column.name for column in free if column.name not in left_out)
    targets = given["--target"] or tuple(name for name in features if name not in categorical)
    if unused := set(categorical).difference(features, targets, given["--known"], given["--static"], labels):
        hint = "add it to --features, --known or --static"
        raise UsageError(f"--categorical names {quote(min(unused))}, which has no role", hint)
    coded, integers = label_kind(layout, labels, categorical)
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
        left_out=left_out,
    )


def refuse_if_useless(roles: Roles, layout: Layout, options: Options) -> None:
    if not roles.features:
        found = "; ".join(f"{quote(name)} is {why}" for name, why in list(roles.left_out.items())[:5])
        raise SeqcutError(
            f"{layout.source.name} has no numeric column to use" + (f": {found}" if found else ""),
            "check --sep, --decimal and --skip-rows, or name the columns with --features",
        )
    if options.predict and not roles.targets:
        raise SeqcutError("every feature is categorical, so there is no default target", "name one with --target")


def label_kind(layout: Layout, labels: Names, categorical: Names = ()) -> tuple[Names, bool]:
    """The label that is coded as classes, if any, and whether ``y`` is one integer."""
    if len(labels) != 1:
        return (), False
    tally = layout.need(labels[0]).tally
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


def strptime_of(options: Options) -> str | None:
    return None if options.time_format in _NUMERIC_TIME_FORMATS else options.time_format


def date_cells(layout: Layout, columns: Sequence[Column]) -> list[str]:
    rows = zip(*(column.sample for column in columns), strict=True)
    return [" ".join(cells) for cells in rows if cells[0] not in layout.markers]


def is_temporal(column: Column) -> bool:
    return column.type is not None and (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type))


def has_time_name(name: str) -> bool:
    return name.casefold() in _TIME_NAMES


def _time_columns(layout: Layout, options: Options, taken: set[str]) -> Names:
    if [name.lower() for name in options.time] == ["none"]:
        return ()
    if options.time:
        names = named(layout, options.time, "--time")
        if all(name.casefold() in _DATE_PARTS for name in names) and not options.time_format:
            return tuple(sorted(names, key=lambda name: _DATE_PARTS.index(name.casefold())))
        return names
    strptime = strptime_of(options)
    # Among several columns of dates, the one named as such wins wherever it stands.
    free = sorted((c for c in layout.columns if c.name not in taken), key=lambda c: not has_time_name(c.name))
    for column in free:
        if is_temporal(column):
            return (column.name,)
        if strptime or not column.tally.numeric:
            share = dates.detect(date_cells(layout, [column]), strptime)[1]
            if share >= 0.5 or (share and has_time_name(column.name)):
                return (column.name,)
    for column in filter(lambda c: has_time_name(c.name), free):
        cells = date_cells(layout, [column])
        with_year = [c for c in cells if kind(c) is Kind.WORD and re.search(r"(?<![\d.])(19|20)\d\d(?!\d)", c)]
        if column.tally.numeric or 2 * len(with_year) > len(cells):
            return (column.name,)
    if options.time_format or options.freq or options.resample or options.tz:
        raise SeqcutError(
            f"{layout.source.name} has no column of dates among {listing([c.name for c in free])}",
            "name it with --time COL",
        )
    return ()
