"""Finding the time axis: the step of the rows, or the grid that they are to be moved to."""

from dataclasses import replace

from seqcut.engine import passes
from seqcut.ingest.guess import spacing
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.notices import notice
from seqcut.options.phrases import WEEKDAYS
from seqcut.options.table import TableOptions
from seqcut.table.rows import LongTable, distances, on_step
from seqcut.time.axis import Axis, Clock
from seqcut.time.step import COUNT, DAY, HOUR, WEEK, Step

_MOST_CLOSED_DAYS, _LARGEST_CLOSED_SHARE = 5, 0.08
_FEWEST_TELLING_ROWS = 3  # Fewer may lie equally far apart by chance.


def axis_of_rows(draft: Draft) -> Axis:
    """Return the axis of rows that keep their times. Its step is that of ``--freq``, or else the commonest."""
    table, clock, options = draft.rows, draft.clock, draft.options
    if clock.kind == "none":
        return Axis(clock, Step("count", COUNT), True, None)
    if options.freq:
        step = _on_the_clock_of(table, _given_step(options.freq, "--freq", clock))
        fitting = on_step(table, step)
    else:
        found, fitting = spacing.infer(table, clock.kind == "counter", guess=not options.independent_rows)
        step = found or _step_of_lone_rows(table, clock)
        if step.days:
            notice(f"the step is read as {step}", use("", freq="D").then("takes the other days for gaps"))
    if _may_have_holidays(step, options):
        step = _with_holidays(table, step)
    is_regular = 2 * fitting > len(table) - len(draft.info.series)
    return Axis(clock, step, is_regular, None, spacing.anchor(table) if step.unit == "month" else None)


def saved_axis(draft: Draft) -> Axis:
    """Return the saved axis on the clock of the new rows. Rows that have another step are refused."""
    saved, options = draft.axis, draft.options
    if draft.clock.kind == "none":
        return replace(saved, clock=draft.clock)
    step = _on_the_clock_of(draft.rows, saved.step)
    if saved.regular:
        _refuse_another_step(draft, step)
    if not (draft.is_applied or _may_have_holidays(step, options)):
        step = replace(step, closed=0)
    return Axis(draft.clock, step, saved.regular, None, saved.anchor)


def _on_the_clock_of(table: LongTable, step: Step) -> Step:
    """Return a step as these rows keep it: on the wall clock or in instants, and perhaps with a little slack."""
    return spacing.allowing_slips(table, spacing.best_clock(table, step))


def _refuse_another_step(draft: Draft, step: Step) -> None:
    """Refuse rows of which far more keep to some other step than to this one."""
    table, options = draft.rows, draft.options
    own, fitting = spacing.infer(table, draft.clock.kind == "counter", guess=not options.independent_rows)
    on_saved = on_step(table, step)
    if 2 * on_saved >= fitting:
        return
    message = f"the rows of {draft.info.origins.schemas[0].name} have a step of {own}, and the dataset's is {step}"
    # Rows that lie whole steps apart may be the dataset's own, with gaps between them.
    may_be_gaps = on_saved or fitting < _FEWEST_TELLING_ROWS
    # Holes may be filled in the few rows that are served, but not in all of a table that is trained on.
    is_filled = options.zero_fill or (options.gaps == "fill" and draft.is_applied)
    if not spacing.all_on_grid(table, step) or not (may_be_gaps or is_filled):
        raise SeqcutError(message, "give data with the dataset's step", use("average finer readings with", "resample"))
    if not (may_be_gaps or draft.info.roles.zeroed or "gaps" in options.said):
        raise SeqcutError(message, "give data with the dataset's step", add(gaps="fill").then("to invent the rest"))


def _may_have_holidays(step: Step, options: TableOptions) -> bool:
    """Return whether short holes may be taken for holidays. Only the default of ``--gaps`` allows that."""
    return (step.unit, step.size) == ("business", 1) and options.gaps == "break" and "gaps" not in options.said


def _with_holidays(table: LongTable, step: Step) -> Step:
    """Return the step that passes over short holes among business days, if those are as rare as holidays."""
    closing = replace(step, closed=_MOST_CLOSED_DAYS)
    absent = closed_days(table, closing)
    return closing if absent < _LARGEST_CLOSED_SHARE * (absent + len(table)) else step


def closed_days(table: LongTable, step: Step) -> int:
    """Return how many absent business days the step passes over."""

    def of_block(block: slice) -> int:
        holes = distances(table, replace(step, closed=0), block) - 1
        return int(holes[(holes > 0) & (holes <= step.closed)].sum())

    return passes.total(of_block, table.narrow_blocks())


def axis_of_bins(draft: Draft) -> Axis:
    """Return the axis of ``--resample``. Its bins are counted from where those of a saved axis were."""
    text = draft.options.resample or ""
    step, origin = _given_step(text, "--resample", draft.clock), _origin(draft.rows, draft.clock, draft.settings.axis)
    _check_start_of_bins(text, step, origin)
    return Axis(draft.clock, _on_the_wall_if_long(step), True, origin)


def axis_to_snap_to(draft: Draft) -> Axis:
    """Return the grid of ``--snap``: the saved one, that of ``--freq``, or the round step nearest to the rows' own."""
    table, clock, options, saved = draft.rows, draft.clock, draft.options, draft.settings.axis
    if clock.kind == "none":
        raise UsageError("--snap moves times, and there are none", drop("snap"), use("name them with", "time"))
    if saved:
        step = saved.step
    elif options.freq:
        step = _given_step(options.freq, "--freq", clock)
    elif typical := spacing.typical(table)[0]:
        step = spacing.made_round(typical, clock.kind == "counter")
    else:
        step = _step_of_lone_rows(table, clock)
    looks_monthly = step.unit == "wall" and step.size >= 28 * DAY and not options.freq
    if looks_monthly or step.unit not in ("instant", "wall", "count"):
        raise UsageError(
            "--snap needs a step of a fixed length, which months and business days are not", use("use", "resample")
        )
    step, origin = _on_the_wall_if_long(step), _origin(table, clock, saved)
    if not saved and not step.on_wall:
        step, origin = spacing.unbreaking_grid(table, step, origin, may_change_step=not options.freq)
    return Axis(clock, step, True, origin)


def _on_the_wall_if_long(step: Step) -> Step:
    """Return the step of a grid. A short one keeps apart the two halves of a repeated hour; a longer one does not."""
    if step.unit == "instant" and step.size > HOUR:
        return Step("wall", step.size)
    return step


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


def _origin(table: LongTable, clock: Clock, saved: Axis | None) -> int:
    """Return the time from which a grid is counted, which is the first midnight."""
    if saved and saved.origin is not None:
        return saved.origin
    first = passes.total(lambda block: int(table.wall(block).min()), table.narrow_blocks(), min)
    if clock.kind == "counter":
        return 0
    return first - first % DAY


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
