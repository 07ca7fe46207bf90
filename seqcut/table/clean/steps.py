"""Leaving one row for each timestamp, and finding the step."""

from collections import Counter
from dataclasses import replace

from seqcut.arrays import Arrays
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable
from seqcut.engine.sorting import sort
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.notices import notice
from seqcut.options.phrases import WEEKDAYS
from seqcut.options.table import TableOptions
from seqcut.table.clean import repeats, spacing
from seqcut.table.clean.bins import resample
from seqcut.table.earlier import Precedent
from seqcut.table.reshape.value import TableInfo
from seqcut.time import zones
from seqcut.time.axis import Axis, Clock
from seqcut.time.step import COUNT, DAY, HOUR, WEEK, Step

_MOST_CLOSED_DAYS, _LARGEST_CLOSED_SHARE = 5, 0.08


def find_step(
    table: LongTable, info: TableInfo, clock: Clock, options: TableOptions, earlier: Precedent, counts: Counter[str]
) -> tuple[LongTable, Axis]:
    """Return the sorted table less its repeats, unless those are kept, and its axis."""
    saved = earlier.axis
    if clock.kind == "none":
        if options.pivot:
            raise UsageError(
                "--pivot merges the rows of one time, and there are no times", use("name them with", "time")
            )
        if options.snap:
            raise UsageError("--snap moves times, and there are none", drop("snap"), use("name them with", "time"))
        return table, Axis(clock, Step("count", COUNT), True, None)
    if options.resample:
        bins = _given_step(options.resample, "--resample", clock)
        origin = _origin(table, clock, saved)
        _check_start_of_bins(options.resample, bins, origin)
        return resample(table, info, clock, bins, origin, options, counts)
    if options.snap:
        table, axis = snapped(table, clock, options, saved, counts)
        return repeats.drop_duplicates(table, info, clock, options, counts), axis
    table = repeats.drop_duplicates(table, info, clock, options, counts)
    step, fitting = spacing.infer(table, clock.kind == "counter", guess=not options.independent_rows)
    if saved:
        # Holes may be filled in the few rows that are served, but not in all of a table that is trained on.
        sparse = bool(options.zero_fill) or (options.gaps == "fill" and earlier.roles is not None)
        axis = _saved_axis(table, info, clock, sparse, "gaps" in options.said, saved, step, fitting)
        return table, axis if earlier.roles else _with_closed_days(table, axis, options, counts)
    if options.freq:
        step = spacing.allowing_slips(table, spacing.best_clock(table, _given_step(options.freq, "--freq", clock)))
        fitting = spacing.on_step(table, step)
    elif step and step.days:
        notice(f"the step is read as {step}", use("", freq="D").then("takes the other days for gaps"))
    regular = 2 * fitting > len(table) - len(info.series)
    step = step or _step_of_lone_rows(table, clock)
    axis = Axis(clock, step, regular, None, spacing.anchor(table) if step.unit == "month" else None)
    return table, _with_closed_days(table, axis, options, counts)


def _check_start_of_bins(text: str, bins: Step, origin: int) -> None:
    """Say on which day weeks begin, and refuse an anchor such as W-MON, which would not be honoured."""
    plain, _, anchor = text.partition("-")
    if bins.unit == "wall" and bins.size % WEEK == 0:
        begins = f"weeks begin on the day of the first row, a {WEEKDAYS[(origin // DAY + 3) % 7]}"
        if not anchor:
            notice(begins)
    else:
        begins = "quarters and years begin in January"
    if anchor and anchor.upper() != ("JAN" if plain.upper().endswith("S") else "DEC"):
        raise UsageError(f"--resample cannot be {text}: {begins}", use("give", resample=plain))


def _with_closed_days(table: LongTable, axis: Axis, options: TableOptions, counts: Counter[str]) -> Axis:
    """Return the axis on which short holes among business days are holidays, if they are as rare as those are."""
    step = replace(axis.step, closed=0)
    if (step.unit, step.size) != ("business", 1) or options.gaps != "break" or "gaps" in options.said:
        return replace(axis, step=step)

    def absent_days(block: slice) -> int:
        holes = spacing.distances(table, step, block) - 1
        return int(holes[(holes > 0) & (holes <= _MOST_CLOSED_DAYS)].sum())

    absent = passes.total(absent_days, table.narrow_blocks())
    if absent >= _LARGEST_CLOSED_SHARE * (absent + len(table)):
        return replace(axis, step=step)
    counts["closed_days"] += absent
    return replace(axis, step=replace(step, closed=_MOST_CLOSED_DAYS))


def _saved_axis(
    table: LongTable,
    info: TableInfo,
    clock: Clock,
    sparse: bool,
    accepted: bool,
    saved: Axis,
    own: Step | None,
    fitting: int,
) -> Axis:
    """Return the axis of new data.

    It has the dataset's step, unless its ``own``, which so many rows fit, rules that out.
    """
    step = spacing.allowing_slips(table, spacing.best_clock(table, saved.step))
    on_step = spacing.on_step(table, step)
    if saved.regular and 2 * on_step < fitting:
        message = f"the rows of {info.origins.schemas[0].name} have a step of {own}, and the dataset's is {step}"
        # Rows that lie whole steps apart may be the dataset's own, with gaps between them.
        if not spacing.all_on_grid(table, step) or not (on_step or sparse or fitting < 3):
            raise SeqcutError(
                message, "give data with the dataset's step", use("average finer readings with", "resample")
            )
        if not (on_step or info.roles.zeroed or accepted or fitting < 3):
            raise SeqcutError(message, "give data with the dataset's step", add(gaps="fill").then("to invent the rest"))
    return Axis(clock, step, saved.regular, None, saved.anchor)


def _origin(table: LongTable, clock: Clock, saved: Axis | None) -> int:
    """Return the time from which a grid is counted, which is the first midnight."""
    if saved and saved.origin is not None:
        return saved.origin
    first = passes.total(lambda block: int(table.wall(block).min()), table.narrow_blocks(), min)
    if clock.kind == "counter":
        return 0
    return first - first % DAY


def snapped(
    table: LongTable, clock: Clock, options: TableOptions, saved: Axis | None, counts: Counter[str]
) -> tuple[LongTable, Axis]:
    """Return the table with each stamp moved to the nearest point of a grid, and the axis of that grid."""
    if saved:
        step = saved.step
    elif options.freq:
        step = _given_step(options.freq, "--freq", clock)
    else:
        typical = spacing.typical(table)[0]
        if typical:
            step = spacing.made_round(typical, clock.kind == "counter")
        else:
            step = _step_of_lone_rows(table, clock)
    if step.unit not in ("instant", "wall", "count") or (
        step.unit == "wall" and step.size >= 28 * DAY and not options.freq
    ):
        raise UsageError(
            "--snap needs a step of a fixed length, which months and business days are not", use("use", "resample")
        )
    # As with bins, a grid of more than an hour follows the wall clock through its changes.
    if step.unit == "instant" and step.size > HOUR:
        step = Step("wall", step.size)
    origin = _origin(table, clock, saved)
    if not saved and not step.on_wall:
        step, origin = spacing.unbreaking_grid(table, step, origin, may_change_step=not options.freq)

    def moved(block: slice) -> Arrays:
        (time, offset), wall = table.times(block), table.wall(block)
        point = step.nearest(wall, origin)
        if offset is None:
            return {"time": point}
        if step.on_wall:
            time, offset = zones.from_wall_clock(point, offset, clock.zone)
        else:
            time = time + point - wall
        return {"time": time, "offset": zones.offsets(time, clock.zone) if clock.zone else offset}

    slices = table.narrow_blocks()
    counts["snapped_rows"] += passes.count(lambda p: step.nearest(wall := table.wall(p), origin) != wall, slices)
    on_grid = table.columns() | passes.gathered(moved, slices)
    return LongTable(**sort(on_grid, ["series", "time"])), Axis(clock, step, True, origin)


def _step_of_lone_rows(table: LongTable, clock: Clock) -> Step:
    if clock.kind == "counter":
        return Step("count", COUNT)
    timed = passes.some(lambda block: table.wall(block) % DAY, [slice(0, 1000)])
    if timed:
        return Step("instant", HOUR)
    return Step("wall", DAY)


def _given_step(text: str, flag: str, clock: Clock) -> Step:
    step = Step.parse(text, flag)
    if (step.unit == "count") != (clock.kind != "dates"):
        if step.unit == "count":
            hint = "give a unit, as in 15min"
        else:
            hint = "give a plain number, or set --time-format"
        raise UsageError(f"{flag} {text} does not suit a time column of this kind: {clock.kind}", hint)
    return step
