"""Leaving one row for each timestamp, and finding the step."""

from collections import Counter

from seqcut.core.axis import Axis, Clock
from seqcut.core.errors import SeqcutError, UsageError
from seqcut.core.options import Cleaning
from seqcut.core.step import COUNT, DAY, HOUR, Step
from seqcut.prepare.clean import repeats
from seqcut.prepare.shape.value import Legend
from seqcut.prepare.table import spacing
from seqcut.prepare.table.blocks import Table


def find_step(
    table: Table, legend: Legend, clock: Clock, options: Cleaning, saved: Axis | None, counts: Counter[str]
) -> tuple[Table, Axis]:
    """The sorted table less its repeats, unless those are kept, and its axis."""
    if clock.kind == "none":
        return table, Axis(clock, Step("count", COUNT), True, None)
    if options.resample:
        counts["resampled_rows"] += len(table)
        bins = _given_step(options.resample, "--resample", clock)
        return repeats.resample(table, legend, clock, bins, saved.origin if saved else None)
    table = repeats.drop_duplicates(table, legend, clock, options.duplicates, counts)
    step, fitting = spacing.infer(table, clock.kind == "counter")
    if saved:
        expected = spacing.best_clock(table, saved.step)
        if saved.regular and 2 * spacing.on_step(table, expected) < fitting:
            name = legend.origins.headings[0].name
            raise SeqcutError(
                f"the rows of {name} have a step of {step}, and the dataset's is {expected}",
                "give data with the dataset's step, or average finer readings with --resample",
            )
        return table, Axis(clock, expected, saved.regular, None)
    if options.freq:
        step = spacing.best_clock(table, _given_step(options.freq, "--freq", clock))
        fitting = spacing.on_step(table, step)
    regular = 2 * fitting > len(table) - len(legend.series)
    return table, Axis(clock, step or _step_of_lone_rows(table, clock), regular, None)


def _step_of_lone_rows(table: Table, clock: Clock) -> Step:
    if clock.kind == "counter":
        return Step("count", COUNT)
    return Step("instant", HOUR) if (table.wall(slice(0, 1000)) % DAY).any() else Step("wall", DAY)


def _given_step(text: str, flag: str, clock: Clock) -> Step:
    step = Step.parse(text, flag)
    if (step.unit == "count") != (clock.kind != "dates"):
        hint = "give a unit, as in 15min" if step.unit == "count" else "give a plain number, or set --time-format"
        raise UsageError(f"{flag} {text} does not suit a time column of this kind: {clock.kind}", hint)
    return step
