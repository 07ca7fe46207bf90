"""Finding the time axis: the step between the rows, or the grid to which ``--resample`` or ``--snap`` moves them."""

from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.guess import spacing
from seqcut.ingest.guess.holidays import dates_with_rows, with_holidays
from seqcut.ingest.steps.clean.empty_rows import rows_on_the_axis, rows_with_readings
from seqcut.ingest.steps.clean.panel import series_share_their_times
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.notices import notice
from seqcut.options.phrases import WEEKDAYS
from seqcut.table.rows import LongTable, on_step
from seqcut.time.axis import Axis, Clock
from seqcut.time.step import COUNT, DAY, HOUR, WEEK, Step, on_anchor, weekdays

_FEWEST_READINGS_TO_OUTVOTE_EMPTY_ROWS = 10
_LARGEST_SHARE_OF_STRAY_ROWS = 0.1
_FEWEST_ROWS_TO_SHOW_A_STEP = 3  # Fewer may lie equally far apart by chance.


def axis_of_rows(draft: Draft) -> Axis:
    """Return the axis of rows that keep their times. The step is ``--freq``, or else the commonest spacing."""
    clock, options = draft.clock, draft.options
    if clock.kind == "none":
        return Axis(clock, Step("count", COUNT), True, None)
    if options.freq:
        step = _given_step(options.freq, "--freq", clock)
        table = rows_on_the_axis(draft, step)
        step = _fitted_to_rows(table, step)
        rows_on_step = on_step(table, step)
    else:
        table, step, rows_on_step = _inferred_step(draft)
        if step.days:
            notice(f"the step is read as {step}", use("", freq="D").then("takes the other days for gaps"))
    step = with_holidays(draft, table, step)
    is_regular = 2 * rows_on_step > len(table) - len(draft.info.series)
    return Axis(clock, step, is_regular, None, spacing.anchor(table) if step.unit == "month" else None)


def _inferred_step(draft: Draft) -> tuple[LongTable, Step, int]:
    """Return the rows that lie on the axis, the commonest spacing, and how many of the rows keep to it.

    Empty rows off the step of the others have no say if they are few, or are weekends that are not to be filled.
    """
    clock, options = draft.clock, draft.options
    infer = partial(spacing.infer_step, counter=clock.kind == "counter", guess=not options.independent_rows)
    read = rows_with_readings(draft)
    if len(draft.rows) > len(read) >= _FEWEST_READINGS_TO_OUTVOTE_EMPTY_ROWS:
        step, rows_on_step = infer(read)
        if step and 2 * rows_on_step > len(read):
            table = rows_on_the_axis(draft, step)
            are_few = len(draft.rows) - len(table) < _LARGEST_SHARE_OF_STRAY_ROWS * len(draft.rows)
            are_weekends = step.unit == "business" and options.missing == "drop"
            if are_few or are_weekends:
                return table, step, on_step(table, step)
    step, rows_on_step = infer(draft.rows)
    step = step or _default_step(draft.rows, clock)
    table = rows_on_the_axis(draft, step)
    return table, step, rows_on_step if table is draft.rows else on_step(table, step)


def saved_axis(draft: Draft) -> Axis:
    """Return the saved axis, adapted to the clock of the new rows. Refuse new rows that have another step."""
    saved = draft.axis
    if draft.clock.kind == "none":
        return replace(saved, clock=draft.clock)
    table = rows_on_the_axis(draft, saved.step)
    step = with_holidays(draft, table, _fitted_to_rows(table, saved.step))
    if saved.regular:
        _refuse_another_step(replace(draft, rows=table), step)
    return Axis(draft.clock, step, saved.regular, None, _anchor_of_new_rows(table, saved.anchor))


def _anchor_of_new_rows(table: LongTable, saved: str | None) -> str | None:
    """Return the ``saved`` business day by which months are dated, unless no new row lies within a week of that day."""

    def are_near(block: slice) -> Array:
        wall = table.wall(block)
        return np.abs(on_anchor(wall, saved) - wall) < WEEK

    return saved if not saved or passes.some(are_near, table.narrow_blocks()) else spacing.anchor(table)


def _fitted_to_rows(table: LongTable, step: Step) -> Step:
    """Return the variant of ``step`` that fits the most rows: on the wall clock or not, with slack or without."""
    return spacing.allowing_jitter(table, spacing.best_clock(table, step))


def _refuse_another_step(draft: Draft, step: Step) -> None:
    """Refuse new rows if more than twice as many of them follow another step as follow the saved ``step``.

    Such rows are accepted if they lie on the saved grid, and the holes between them may be gaps or are to be filled.
    """
    table, options = draft.rows, draft.options
    new_step, on_new_step = spacing.infer_step(table, draft.clock.kind == "counter", guess=not options.independent_rows)
    on_saved_step = on_step(table, step)
    if 2 * on_saved_step >= on_new_step:
        return
    message = f"the rows of {draft.info.origins.schemas[0].name} have a step of {new_step}, and the dataset's is {step}"
    # Rows that lie whole steps apart may have the dataset's step, with gaps between them.
    may_be_gaps = on_saved_step or on_new_step < _FEWEST_ROWS_TO_SHOW_A_STEP
    # Holes may be filled in the few rows that are served, but not in all of a table that is trained on.
    is_filled = options.zero_fill or (options.gaps == "fill" and draft.is_applied)
    if not spacing.all_on_grid(table, step) or not (may_be_gaps or is_filled):
        raise SeqcutError(message, "give data with the dataset's step", use("average finer readings with", "resample"))
    if not (may_be_gaps or draft.info.roles.zeroed or "gaps" in options.given):
        raise SeqcutError(message, "give data with the dataset's step", add(gaps="fill").then("to invent the rest"))


def axis_of_bins(draft: Draft) -> Axis:
    """Return the axis of ``--resample``. If a saved axis has an origin, the bins are counted from that origin."""
    text = draft.options.resample or ""
    step = _given_step(text, "--resample", draft.clock)
    origin = _grid_origin(draft.rows, draft.clock, draft.settings.axis)
    _check_start_of_bins(text, step, origin, is_saved=bool(draft.settings.axis))
    if draft.is_applied:
        step = _as_the_saved_step(step, draft.axis.step)
    if step.unit == "business":
        saved = draft.settings.axis
        if not step.is_usual_day(dates_with_rows(draft.rows)).all():
            notice(
                "the rows of a weekend go into the bin of the day before it",
                use("", resample="D").then("keeps them apart"),
            )
        step = with_holidays(draft, draft.rows, saved.step if saved and replace(saved.step, closed=0) == step else step)
    return Axis(draft.clock, _on_wall_clock_if_long(step), True, origin)


def _as_the_saved_step(bins: Step, saved: Step) -> Step:
    """Return the step of the bins of new rows, which has to be the dataset's. Days keep the dataset's weekend."""
    if saved.unit == "business" and bins.nominal == saved.nominal:
        return replace(saved, closed=0)
    if bins.nominal != saved.nominal or bins.unit == "business":
        raise UsageError(
            f"--resample gives a step of {bins}, and the dataset's is {saved}", use("give", resample=str(saved))
        )
    return bins


def axis_to_snap_to(draft: Draft) -> Axis:
    """Return the axis of ``--snap``. The step is the saved one, ``--freq``, or the rows' typical spacing, rounded."""
    clock, options, saved = draft.clock, draft.options, draft.settings.axis
    read = rows_with_readings(draft)
    table = read if len(read) > (1 - _LARGEST_SHARE_OF_STRAY_ROWS) * len(draft.rows) else draft.rows
    if clock.kind == "none":
        raise UsageError("--snap moves times, and there are none", drop("snap"), use("name them with", "time"))
    step = _step_to_snap_to(draft, table)
    if saved and saved.origin is None and saved.step.slack:
        return replace(saved, clock=clock)
    origin = _grid_origin(table, clock, saved)
    if saved or step.on_wall:
        return Axis(clock, step, True, origin)
    if grid := spacing.gapless_grid(table, step, origin, may_change_step=not options.freq):
        return Axis(clock, grid[0], True, grid[1])
    if series_share_their_times(draft):
        return Axis(clock, step, True, origin)
    # The stamps wander, so any grid would have holes where no reading is missing. They stay where they are.
    size = step.size if options.freq else round(float(f"{spacing.typical(table)[0]:.2g}"))
    step = Step(step.unit, size, float(size), slack=size // 2)
    notice(f"the stamps keep to no grid, so they stay as they are; a spacing over 1.5 times {step} is a gap")
    return Axis(clock, step, True, None)


def _step_to_snap_to(draft: Draft, table: LongTable) -> Step:
    """Return the step of the grid of ``--snap``, which has to be of a fixed length."""
    clock, options, saved = draft.clock, draft.options, draft.settings.axis
    if saved:
        step = saved.step
    elif options.freq:
        step = _given_step(options.freq, "--freq", clock)
    elif typical := spacing.typical(table)[0]:
        step = spacing.round_step(typical, clock.kind == "counter")
    else:
        step = _default_step(table, clock)
    looks_monthly = step.unit == "wall" and step.size >= 28 * DAY and not options.freq
    if looks_monthly or step.unit not in ("instant", "wall", "count"):
        raise UsageError(
            "--snap needs a step of a fixed length, which months and business days are not", use("use", "resample")
        )
    return _on_wall_clock_if_long(step)


def _on_wall_clock_if_long(step: Step) -> Step:
    """Return the step of a grid, counted on the wall clock if it is longer than an hour.

    A shorter step stays in elapsed time, which keeps apart the two occurrences of an hour that the clocks repeat.
    """
    if step.unit == "instant" and step.size > HOUR:
        return Step("wall", step.size)
    return step


def _check_start_of_bins(text: str, bins: Step, origin: int, is_saved: bool) -> None:
    """Report on which day new weekly bins begin, and refuse an anchor such as W-MON, which would not be honoured.

    ``text`` is the value of ``--resample``, and ``bins`` is the step that it stands for.
    """
    plain, _, anchor = text.partition("-")
    if bins.counts_weeks:
        begins = f"weeks begin on the day of the first row, a {WEEKDAYS[weekdays(np.array(origin))]}"
        if not (anchor or is_saved):
            notice(begins)
    else:
        begins = "quarters and years begin in January"
    if anchor and anchor.upper() != ("JAN" if plain.upper().endswith("S") else "DEC"):
        raise UsageError(f"--resample cannot be {text}: {begins}", use("give", resample=plain))


def _grid_origin(table: LongTable, clock: Clock, saved: Axis | None) -> int:
    """Return the time from which a grid is counted: the saved origin, 0 for a counter, or the first day's midnight."""
    if saved and saved.origin is not None:
        return saved.origin
    first = passes.total(lambda block: int(table.wall(block).min()), table.narrow_blocks(), min)
    if clock.kind == "counter":
        return 0
    return first - first % DAY


def _default_step(table: LongTable, clock: Clock) -> Step:
    """Return a step for a table in which no series has two different times: 1 for a counter, else an hour or a day."""
    if clock.kind == "counter":
        return Step("count", COUNT)
    has_time_of_day = passes.some(lambda block: table.wall(block) % DAY, [slice(0, 1000)])
    if has_time_of_day:
        return Step("instant", HOUR)
    return Step("wall", DAY)


def _given_step(text: str, flag: str, clock: Clock) -> Step:
    """Parse the step that ``flag`` gives as ``text``. Dates need a step with a unit, and a counter a plain number."""
    step = Step.parse(text, flag)
    if (step.unit == "count") != (clock.kind != "dates"):
        if step.unit == "count":
            hint = "give a unit, as in 15min"
        else:
            hint = "give a plain number, or set --time-format"
        raise UsageError(f"{flag} {text} does not suit a time column of this kind: {clock.kind}", hint)
    return step
