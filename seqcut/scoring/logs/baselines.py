"""The naive baselines at the cutoffs of a log, made from the actual rows up to each cutoff."""

from functools import partial

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.table import Actuals, ForecastTable, Model
from seqcut.scoring.tasks.forecast import naive_seasons
from seqcut.time.season import period_on_the_clock
from seqcut.time.step import time_text, wall_clock
from seqcut.windows import naive


def baselines_of(table: ForecastTable, is_scored: Array, asked: ScoreOptions) -> dict[str, Model]:
    """Return the baselines for which the actual rows reach back far enough. ``is_scored`` marks the cells that count.

    A baseline that had to guess would be easy to beat, and would let a bad model through a limit.
    """
    rows, design, windows = table.rows, table.design, table.windows
    history = design.window.moment(windows.rows) - rows.firsts[windows.series]
    first_times = rows.times.instants.take(rows.firsts[windows.series], mode="clip")
    # Under --min-steps, a series that is younger than the others has had no more rows than the file shows.
    is_young = (first_times > rows.times.instants.min()) & (history >= design.steps - design.window.padding)
    models = {}
    for name, season in naive_seasons(asked, rows.season, design.steps).items():
        needed = max(season, 1 + max(design.delays.get(target, 0) for target in design.targets))
        (lacking,) = ((history < needed) & ~is_young & is_scored.any(axis=(1, 2))).nonzero()
        if not len(lacking):
            models[name] = Model(partial(_repeated, table, season), real=True, is_baseline=True)
            continue
        latest = lacking[[table.cutoffs.instants[lacking].argmax()]]
        notice(
            f"{name} is left out: the actual rows lack the {counted(needed, 'row')} up to the cutoff "
            f"{time_text(*table.cutoffs.of(latest), rows.step)[0]}",
            "give --actuals those rows too, or a later --from",
        )
    return models


def _repeated(table: ForecastTable, season: int, actuals: Actuals) -> Array:
    """Return the input that lies whole seasons before each step. A season of 1 repeats the last input."""
    part, window, rows = actuals.part, table.design.window, table.rows
    inputs = naive.carried(*table.inputs(part), None)
    if season == 1:
        return inputs[:, -1:]
    # The times of each window's rows, laid end to end. A step that has no row yet goes on from the cutoff.
    numbers = np.minimum(part.rows[:, None] + np.arange(window.length), window.last_input(part.rows)[:, None])
    predicted = table.predicted_rows(part)
    numbers[:, window.forecast] = np.where(predicted < 0, numbers[:, window.forecast], predicted)
    time, offset = rows.times.of(np.maximum(numbers, rows.firsts[part.series, None]).clip(0, len(rows) - 1).ravel())
    windows, steps = (predicted < 0).nonzero()
    places = windows * window.length + window.forecast.start + steps
    cutoffs = wall_clock(time[places], None if offset is None else offset[places])
    time[places] += rows.step.advance(cutoffs, window.lead + steps + 1) - cutoffs
    times = {"time": time} if offset is None else {"time": time, "utc_offset": offset}
    period = period_on_the_clock(rows.axis, season, ignores_gaps=True)
    starts = np.arange(len(numbers)) * window.length
    return naive.at_places(inputs, naive.seasonal_places(times, starts, window, season, period))
