"""The lines of one log: the series, the cutoff, the step and the actual row that each of them is about."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seqcut.arrays import BLOCK_CELLS, Array, bisect, blocks, changes, offsets, ramps, stretch_of
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted, listing, quote
from seqcut.scoring.keyed.rows import Coded, KeyedRows
from seqcut.scoring.logs.actual_rows import ActualRows
from seqcut.scoring.series_rows import SeriesRows, Times
from seqcut.time import zones
from seqcut.time.step import SECOND, Step, time_text, wall_clock

_OF_THIS_RECIPE = "score it with the dataset or the recipe that it was forecast with"


@dataclass(frozen=True)
class Lines:
    """Some lines of a log. Each array has an entry for each."""

    log: KeyedRows
    numbers: Array  # of the lines within the log
    series: Array
    cutoffs: Times
    times: Times
    columns: Array  # the target; 0 in a log that has a column for each
    steps: Array  # counted from 0 at the first that is forecast
    rows: Array  # the actual row of each time, or -1

    def only(self, chosen: slice | Array) -> Self:
        """Return some of the lines."""
        arrays = {name: getattr(self, name)[chosen] for name in ("numbers", "series", "columns", "steps", "rows")}
        return replace(self, cutoffs=self.cutoffs.of(chosen), times=self.times.of(chosen), **arrays)

    def error(self, is_wrong: Array, fault: Callable[[int], str], *advice: str) -> SeqcutError:
        """Return the error that names the first wrong line. ``fault`` describes a line, given its place."""
        (wrong,) = is_wrong.nonzero()
        place = int(wrong[self.numbers[wrong].argmin()])
        return SeqcutError(f"{self.log.where(self.numbers[place])}: {fault(place)}", *advice)


def lines_of(log: KeyedRows, actual: ActualRows) -> Lines:
    """Return all lines of a log, with their times on the clock of the actual rows. Steps and rows are not known yet."""
    if not log.cutoffs:
        raise SeqcutError(
            f'{log.name} has no column "cutoff", which says when each forecast was made',
            "log what seqcut inverse prints, or add the time of each forecast's last input",
        )
    rows = actual.rows
    series, columns = np.zeros((2, len(log)), np.int32)
    if log.series and (rows.names or len(log.series.words) > 1):
        series = log.series.places(rows.names)[log.series.codes]
    if log.column:
        columns = log.column.places(actual.opened.design.targets)[log.column.codes]
    cutoffs, times = (_on_the_clock_of(rows, series, each) for each in (log.cutoffs, log.times))
    unknown = np.broadcast_to(np.int8(-1), len(log))
    return Lines(log, np.arange(len(log)), series, cutoffs, times, columns, unknown, unknown)


def _on_the_clock_of(rows: SeriesRows, series: Array, times: Times) -> Times:
    """Return a log's times with the offsets of the rows. If only one of the two has a zone, the other is local time."""
    zone = rows.axis.clock.zone
    if rows.times.offsets is None:
        return Times(wall_clock(*times), None)
    if zone:
        instants = (
            times.instants
            if times.offsets is not None
            else zones.instants(times.instants, zone, skipped="shift_forward")
        )
        return Times(instants, zones.offsets(instants, zone))
    if times.offsets is not None and times.offsets.any():
        return times
    # A frame shows the times of several offsets in UTC, so the row at or before each time tells its offset.
    clock = rows.times.instants if times.offsets is not None else wall_clock(*rows.times)
    first = rows.firsts[series]
    nearest = np.maximum(bisect(clock, first, rows.stops[series], times.instants + 1) - 1, first)
    shifts = rows.times.offsets.take(nearest, mode="clip")
    return Times(times.instants - (shifts.astype(np.int64) * SECOND if times.offsets is None else 0), shifts)


def checked_and_placed(lines: Lines, actual: ActualRows) -> Lines:
    """Return the lines that count, each with its step, in the order of their series, cutoffs and times.

    Of several lines for one cell the last counts. A series, a column or a step that the recipe lacks is refused.
    """
    _refuse_unknown(lines, lines.series, lines.log.series, "series", actual.rows.names)
    _refuse_unknown(lines, lines.columns, lines.log.column, "target", list(actual.opened.design.targets))
    step = actual.rows.step
    order = np.concatenate([_last_of_each_cell(lines, places, step) for places in _by_series(lines.series)])
    if repeats := len(lines.series) - len(order):
        notice(
            f"{lines.log.name} has {counted(repeats, 'forecast')} that a later run has repeated, and the later counts"
        )
    lines = lines.only(order)
    if actual.rows.ignores_gaps or step.unit == "business":
        return _with_steps_by_rank(lines, actual, ran_twice=bool(repeats))
    return _with_steps_by_the_clock(lines, actual)


def _by_series(series: Array) -> list[Array]:
    """Return the places of all lines in the order of their series, cut between series into blocks that sort quickly."""
    order = np.argsort(series, kind="stable")
    edges = offsets(np.bincount(series))
    block_edges = np.unique(edges[stretch_of(edges, np.arange(0, len(series), BLOCK_CELLS))])
    return np.split(order, block_edges[1:])


def _last_of_each_cell(lines: Lines, places: Array, step: Step) -> Array:
    """Return some places of lines in the order of their cells, with only the last line of each cell."""
    own = lines.only(places)
    keys = own.series, own.cutoffs.on_the_clock_of(step), own.times.on_the_clock_of(step), own.columns
    order = np.lexsort(keys[::-1])
    is_last = np.roll(changes(*(key[order] for key in keys)), -1)
    return places[order[is_last]]


def _refuse_unknown(lines: Lines, places: Array, coded: Coded | None, noun: str, known: list[str]) -> None:
    if coded and (places < 0).any():
        raise lines.error(
            places < 0,
            lambda place: (
                f"the recipe and the actual rows have no {noun} {quote(coded.words[coded.codes[lines.numbers[place]]])}"
            ),
            f"they have {listing(known)}" if known else "they have one series, with no id",
            "log the forecasts of single series, and add --total here"
            if noun == "series" and known
            else _OF_THIS_RECIPE,
        )


def _steps_between(earlier: Times, later: Times, rows: SeriesRows) -> Array:
    """Return how many steps lie between two times, which is a whole number if both lie on one grid."""
    step = rows.step
    return step.in_steps(step.positions(*later) - step.positions(*earlier)) / step.size


def _with_steps_by_the_clock(lines: Lines, actual: ActualRows) -> Lines:
    """Return the lines with their steps, where a forecast has a row for every step after its cutoff."""
    design = actual.opened.design
    steps, is_wrong = np.empty(len(lines.series), np.int32), np.empty(len(lines.series), bool)
    for block in blocks(len(steps)):
        exact = _steps_between(lines.cutoffs.of(block), lines.times.of(block), actual.rows) - design.lead - 1
        steps[block] = exact.clip(0, design.predict - 1)
        is_wrong[block] = steps[block] != exact
    if is_wrong.any():
        raise _another_step_error(lines, is_wrong, actual)
    return replace(lines, steps=steps)


def _with_steps_by_rank(lines: Lines, actual: ActualRows, ran_twice: bool) -> Lines:
    """Return the lines with their steps, where a forecast may skip closed hours and holidays."""
    rows, horizon = actual.rows, actual.opened.design.predict
    cutoffs, times = lines.cutoffs.on_the_clock_of(rows.step), lines.times.on_the_clock_of(rows.step)
    begins_window, begins_time = changes(lines.series, cutoffs), changes(lines.series, cutoffs, times)
    window = (np.cumsum(begins_window) - 1)[begins_time]
    steps = ramps(np.bincount(window))[np.cumsum(begins_time) - 1]
    if ran_twice and steps.max() >= horizon:
        # The later run may have known of a holiday, and then it has forecast other times.
        latest = np.maximum.reduceat(lines.numbers, np.flatnonzero(begins_time))
        age = np.empty_like(latest)
        age[np.lexsort([-latest, window])] = ramps(np.bincount(window))
        return _with_steps_by_rank(lines.only(age[np.cumsum(begins_time) - 1] < horizon), actual, ran_twice=False)
    is_wrong = (steps >= horizon) | (times <= cutoffs)
    (following,) = (begins_time & ~begins_window).nonzero()
    spacings = _steps_between(lines.times.of(following - 1), lines.times.of(following), rows)
    # A short horizon may always span a closed time, but a longer one has some steps in a row.
    if rows.axis.regular and horizon > 2 and len(spacings) and 1 not in spacings:
        is_wrong[following] = True
    if is_wrong.any():
        raise _another_step_error(lines, is_wrong, actual)
    return replace(lines, steps=steps)


def _another_step_error(lines: Lines, is_wrong: Array, actual: ActualRows) -> SeqcutError:
    design, step = actual.opened.design, actual.rows.step

    def fault(place: int) -> str:
        time, cutoff = (time_text(*each.of(np.array([place])), step)[0] for each in (lines.times, lines.cutoffs))
        after_a_lead = f", after a lead of {design.lead:,}" if design.lead else ""
        return (
            f"a forecast from the cutoff {cutoff} cannot be for {time}: "
            f"{actual.opened.folder.name} forecasts {counted(design.predict, 'step')} of {step}{after_a_lead}"
        )

    return lines.error(is_wrong, fault, _OF_THIS_RECIPE)
