"""The time axis: rows in order, one per step, with the gaps found and perhaps filled."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from seqcut.core.arrays import Array, blocks, offsets, owner
from seqcut.core.errors import SeqcutError, UsageError, counted
from seqcut.core.options import Options
from seqcut.core.report import notice
from seqcut.core.step import COUNT, DAY, HOUR, Step
from seqcut.prepare import repeats, spacing, zones
from seqcut.prepare.clock import Clock, settle
from seqcut.prepare.convert import ID_JOINT
from seqcut.prepare.read import Reading
from seqcut.prepare.table import Table, collect, column_of, length, opens, rows_of, sort, with_previous

_MOST_INSERTED, _MOST_INSERTED_PER_ROW = 10_000_000, 100


@dataclass
class Axis:
    clock: Clock
    step: Step
    regular: bool  # most rows keep to the step
    origin: int | None  # of the bins of --resample

    def to_json(self) -> dict[str, Any]:
        return asdict(self.clock) | {
            "step": asdict(self.step),
            "regular": self.regular,
            "origin": self.origin,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        clock = Clock(saved["kind"], saved["zone"], saved["order"], saved["numbers"])
        return cls(clock, Step(**saved["step"]), saved["regular"], saved["origin"])


@dataclass(frozen=True)
class Series:
    ids: list[str]  # sorted; empty without --id
    group: Array  # of each series; without --group, its own number

    def name(self, number: int) -> str:
        return self.ids[number] if self.ids else ""


def series_edges(table: Table) -> Array:
    """The first row of each series, and the number of rows."""
    firsts = [part.start + np.flatnonzero(opens(table, ["series"], part)) for part in blocks(length(table))]
    return np.concatenate([*firsts, [length(table)]])


def arrange(reading: Reading, options: Options, saved: Axis | None) -> tuple[Clock, Series]:
    """Settle the times, and sort the rows by series and time."""
    clock = settle(reading, options, saved.clock if saved else None)
    if saved and clock.kind != saved.clock.kind:
        raise SeqcutError(
            f"the time column was read as {clock.kind}, and the dataset's as {saved.clock.kind}",
            "say how to read it with --time-format",
        )
    series = _number_series(reading, options)
    table = sort(reading.table, ["series", "time"] if clock.kind != "none" else ["series"])
    if clock.kind == "none":
        edges = series_edges(table)
        table["time"] = column_of(
            (np.arange(part.start, part.stop) - edges[table["series"][part]]) * COUNT for part in blocks(edges[-1])
        )
    elif table is not reading.table:
        for rows in map(with_previous, blocks(length(table))):
            backward = (np.diff(table["origin"][rows]) < 0) & (np.diff(table["series"][rows]) == 0)
            reading.changes["out_of_order_rows"] += int(backward.sum())
    reading.table = table
    return clock, series


def _number_series(reading: Reading, options: Options) -> Series:
    table = reading.table
    if "series" not in table:
        table["series"] = np.broadcast_to(np.int32(0), length(table))
        return Series([], np.zeros(1, np.int64))
    words = reading.words[None]
    used = np.zeros(len(words.seen), bool)
    for part in blocks(length(table)):
        used[table["series"][part]] = True
    ids, ranks = words.ranked(used)
    for part in blocks(length(table)):
        table["series"][part] = ranks[table["series"][part]]
    group = np.arange(len(ids))
    if options.group:
        group = np.unique(np.array([name.partition(ID_JOINT)[0] for name in ids], object), return_inverse=True)[1]
    if len(reading.roles.ids) > 1:
        ids = [name.replace("\\", "\\\\").replace("/", "\\/").replace(ID_JOINT, "/") for name in ids]
    return Series(ids, group)


def _given_step(text: str, flag: str, clock: Clock) -> Step:
    step = Step.parse(text, flag)
    if (step.unit == "count") != (clock.kind != "dates"):
        hint = "give a unit, as in 15min" if step.unit == "count" else "give a plain number, or set --time-format"
        raise UsageError(f"{flag} {text} does not suit a time column of this kind: {clock.kind}", hint)
    return step


def find_step(reading: Reading, options: Options, clock: Clock, saved: Axis | None) -> Axis:
    """Leave one row per timestamp, unless duplicates are kept, and find the step."""
    if clock.kind == "none":
        return Axis(clock, Step("count", COUNT), True, None)
    if options.resample:
        bins = _given_step(options.resample, "--resample", clock)
        bins, origin = repeats.resample(reading, bins, clock, saved.origin if saved else None)
        return Axis(clock, bins, True, origin)
    repeats.drop_duplicates(reading, options, clock)
    table = reading.table
    step, fitting = spacing.infer(table, clock.kind == "counter")
    if saved:
        expected = spacing.best_clock(table, saved.step)
        if saved.regular and 2 * spacing.on_step(table, expected) < fitting:
            raise SeqcutError(
                f"the rows of {reading.layouts[0].source.name} have a step of {step}, and the dataset's is {expected}",
                "give data with the dataset's step, or average finer readings with --resample",
            )
        return Axis(clock, expected, saved.regular, None)
    if options.freq:
        step = spacing.best_clock(table, _given_step(options.freq, "--freq", clock))
        fitting = spacing.on_step(table, step)
    if step is None:
        timed = (spacing.wall(table, slice(0, 1000)) % DAY).any()
        step = (
            Step("count", COUNT) if clock.kind == "counter" else Step("instant", HOUR) if timed else Step("wall", DAY)
        )
    return Axis(clock, step, 2 * fitting > length(table) - int(table["series"][-1]) - 1, None)


@dataclass
class Gaps:
    count: int = 0
    off_grid: int = 0
    widest: int = 0
    after_widest: int = 0  # the row
    after_first: int = 0

    def describe(self, table: Table, step: Step, row: int) -> str:
        return f"between {spacing.shown(table, row - 1, step)} and {spacing.shown(table, row, step)}"


def find_gaps(table: Table, step: Step) -> Gaps:
    gaps = Gaps()
    for part in blocks(length(table)):
        distance = spacing.distances(table, step, part)
        rows = np.flatnonzero((distance != step.size) & (distance >= 0))
        if len(rows):
            distance = distance[rows]
            gaps.after_first = gaps.after_first or part.start + int(rows[0])
            gaps.count += len(rows)
            gaps.off_grid += int(((distance % step.size > 0) | (distance == 0)).sum())
            if distance.max() >= gaps.widest:
                gaps.widest, gaps.after_widest = (
                    int(distance.max()),
                    part.start + int(rows[distance.argmax()]),
                )
    return gaps


def treat_gaps(reading: Reading, options: Options, axis: Axis) -> str:
    """Apply ``--gaps``, and mark the rows that open a stretch of consecutive times. Describes the widest gap."""
    table, step = reading.table, axis.step
    gaps = Gaps() if options.mode == "rows" and options.gaps == "ignore" else find_gaps(table, step)
    widest = gaps.describe(table, step, gaps.after_widest) if gaps.count else ""
    reading.changes["ignored_gaps" if options.gaps == "ignore" else "gaps"] += gaps.count
    if gaps.off_grid and options.gaps != "ignore":
        notice(
            f"{counted(gaps.off_grid, 'spacing')} off the grid of {step}; "
            "--resample STEP averages readings onto a grid, and --gaps ignore takes them as they come"
        )
    if gaps.count and options.gaps == "error":
        raise SeqcutError(
            f"{reading.where(gaps.after_first)}: a gap {gaps.describe(table, step, gaps.after_first)}, "
            f"where the step is {step} ({gaps.count:,} in all)",
            "choose --gaps break, fill or ignore, or set the step with --freq",
        )
    if gaps.count and options.gaps == "fill":
        _fill_gaps(reading, options, axis)
    mark_stretches(reading.table, options, step, whole=not gaps.count)
    return widest


def mark_stretches(table: Table, options: Options, step: Step, whole: bool = False) -> None:
    table["opens"] = column_of(
        opens(table, ["series"], part)
        if whole or options.gaps == "ignore"
        else spacing.distances(table, step, part) != step.size
        for part in blocks(length(table))
    )


def _fill_gaps(reading: Reading, options: Options, axis: Axis) -> None:
    table, step, rows = reading.table, axis.step, length(reading.table)

    def holes(part: slice) -> Array:
        distance = spacing.distances(table, step, slice(part.start, min(part.stop + 1, rows)))
        steps, rest = np.divmod(np.append(distance, -1)[1 : part.stop - part.start + 1], step.size)
        return np.where((rest == 0) & (steps > 1) & (steps - 1 <= options.max_fill), steps - 1, 0)

    inserted = sum(int(holes(part).sum()) for part in blocks(rows))
    if inserted > max(_MOST_INSERTED, _MOST_INSERTED_PER_ROW * rows):
        raise SeqcutError(
            f"--gaps fill would add {inserted:,} rows to the {rows:,} that were read",
            "lower --max-fill, and look for a mistyped date with seqcut inspect",
        )
    reading.changes["inserted_rows"] += inserted
    reading.table = collect(with_rows_inserted(table, axis, holes))


def with_rows_inserted(table: Table, axis: Axis, after: Callable[[slice], Array]) -> Iterator[Table]:
    """The table with ``after(block)`` empty rows, a step apart, following each row."""
    step, zone, width = axis.step, axis.clock.zone, table["values"].shape[1]
    for part in blocks(length(table), width):
        edges = offsets(after(part) + 1)
        for made in blocks(int(edges[-1]), width):
            places = np.arange(made.start, made.stop)
            source = owner(edges, places)
            block = rows_of(table, part.start + source)
            steps = places - edges[source]
            new = np.flatnonzero(steps)
            block["values"][new] = np.nan
            before = spacing.wall(block, new) if step.on_wall else block["time"][new]
            block["time"][new] = step.advance(before, steps[new])
            if step.on_wall and "offset" in block:
                zones.from_wall_clock(block, new, zone)
            elif zone:
                block["offset"][new] = zones.offsets(block["time"][new], zone)
            yield block
