"""Forecasting: predict the targets of the rows after the inputs."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import threads
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import notice
from seqcut.recipe.known import first_moments, first_unknown_rows
from seqcut.recipe.scaler import Units
from seqcut.scoring import linear
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.table import Actuals, Model, Part, unscale
from seqcut.scoring.tasks.quantities import QuantityTask
from seqcut.scoring.tasks.task import Shape
from seqcut.scoring.windows import ScoredWindows
from seqcut.windows import naive
from seqcut.windows.transforms.as_known import AsKnown
from seqcut.windows.views import OverhangingView


def naive_seasons(asked: ScoreOptions, usual_season: int, steps: int) -> dict[str, int]:
    """Return how many rows back each naive baseline looks. A notice says why ``seasonal`` is left out, if it is."""
    season = asked.season_of(usual_season)
    if 1 < season <= steps:
        return {"repeat": 1, "seasonal": season}
    if asked.season == 1:
        notice("seasonal is left out: with a season of 1 row, it is repeat")
    elif season > 1:
        notice(f"seasonal is left out: a season has {season:,} rows, and a window reads {steps:,}")
    return {"repeat": 1}


class Forecast(QuantityTask):
    """Predictions are (windows, H, T). A baseline is shown the targets' inputs, as (windows, T, S)."""

    flags = ("quantiles", "samples", "plot", "bands", "total", "weight_by", "season", "cumulative", "from_")
    divided_by = ("step", "column")

    def __init__(self, windows: ScoredWindows, known_until: Array | None = None) -> None:
        """Set up the forecasting task of some windows.

        In the train split, revised targets have the values that were known when train ends. ``known_until`` replaces
        that moment by a time for each series.
        """
        super().__init__(windows)
        self._known_until = known_until
        self.columns = self.opened.manifest.columns.targets
        self._window = self.design.window
        self.axes = f"windows, forecast rows, {'series, ' if self.design.has_series_axis else ''}targets"
        self.units = self.opened.scaler.units(self.columns, self.opened.manifest.ids)

    @property
    def span(self) -> slice:
        return self._window.forecast

    def shapes(self, given_shape: Shape, time_major: bool | None) -> list[Shape]:
        count = self.windows.array_length
        horizon = self._window.horizon
        item = (self.windows.panel_width, len(self.columns)) if self.design.has_series_axis else (len(self.columns),)
        lengths = (horizon, self._window.overlap + horizon)
        by_window: list[Shape] = [(count, length, *item) for length in lengths]
        by_time: list[Shape] = [(length, count, *item) for length in lengths]
        if time_major is None and self.design.has_members:
            if given_shape in by_window and given_shape in by_time and count > 1:
                message = f"shape {given_shape} could have the members first or the forecast rows"
                raise SeqcutError(message, "add --time-major or --batch-major")
            return by_window + by_time
        if time_major:
            return by_time
        if item[-1] == 1:
            by_window.append((count, horizon, *item[:-1]))
        if horizon == 1:
            by_window.append((count, *item))
        if not self.design.has_series_axis:  # in the order of ds.table
            by_window.append((count * horizon, *item))
            if item == (1,):
                by_window.append((count * horizon,))
        return by_window

    def arranged(self, predicted: Array, time_major: bool | None, name: str) -> Array:
        count = self.windows.array_length
        if time_major or (len(predicted) != count and predicted.ndim > 2):
            predicted = predicted.swapaxes(0, 1)
        return self.by_series(predicted, count)[:, -self._window.horizon :]

    def actuals(self, part: Part) -> Actuals:
        real, scored = self._cells(part, self.span)
        if self.opened.manifest.facts.forecast:
            scored[:] = False
        units = self.windows.cutter.units(self.units.of(part.series[:, None]), part.rows)
        with np.errstate(over="ignore"):
            values = units.to_scaled(real).astype(self.design.dtype)
        input_units = units._replace(anchor=None)
        shown = cache(partial(self._shown, part, input_units))
        return Actuals(part, values, scored, units, real, shown, input_units)

    def _cells(self, part: Part, span: slice) -> tuple[Array, Array]:
        """Return the targets in the rows ``span`` of each window, and whether each cell was observed.

        The values are in original units. Inputs are as they were known when the forecast was made, and training outputs
        as they were known in training.
        """
        rows = self.opened.real(self.windows.purpose)
        as_known = self.windows.real.find(AsKnown)
        values = OverhangingView(rows[self.windows.stored_targets], span.start, span.stop - span.start)[part.rows]
        observed = ~np.isnan(values)
        if self.design.masked:
            observed &= OverhangingView(
                rows[f"{self.windows.stored_targets}_mask"], span.start, span.stop - span.start
            )[part.rows]
        is_input = span == self._window.inputs
        until = None if self._known_until is None else self._known_until[part.series, None]
        if as_known and (is_input or self.windows.split == "train"):
            for place, name in enumerate(self.columns):
                if name in self.design.late_columns:
                    if is_input:
                        known = as_known.inputs(name, part.rows)
                    else:
                        known = as_known.trained_on(name, part.rows, until)
                    values[..., place], observed[..., place] = known.values[:, span], known.observed[:, span]
        return values, observed

    def inputs(self, part: Part) -> tuple[Array, Array]:
        """Return the targets' inputs as they were known, (windows, S, T), and which of them were observed."""
        values, observed = self._cells(part, self._window.inputs)
        if self.design.zeroes_holes:
            values[~observed] = np.nan
        if self._window.padding:
            before = np.arange(self._window.steps) < self.windows.cutter.layout.padding(part.rows)[:, None]
            values[before], observed[before] = np.nan, False
        return values, observed

    def _shown(self, part: Part, units: Units) -> Array:
        """Return the inputs that a baseline sees: the targets as (windows, T, S), scaled and with gaps filled."""
        values, observed = self.inputs(part)
        return naive.carried(units.to_scaled(values), observed, None).swapaxes(1, 2).astype(np.float64, order="C")

    def baselines(self, asked: ScoreOptions) -> dict[str, Model]:
        window = self._window
        seasons = naive_seasons(asked, self.opened.season, window.steps)
        models = {name: self._naive(season) for name, season in seasons.items()}
        if "train" in self.opened.manifest.splits and window.steps <= linear.MAX_STEPS:
            fitted = cache(self._fit_linear)
            models["linear"] = self.baseline(lambda inputs: fitted()(inputs))._replace(prepare=fitted)
        elif not self.opened.manifest.facts.forecast:
            need = f"at most {linear.MAX_STEPS:,} steps" if window.steps > linear.MAX_STEPS else "a train split"
            notice(f"linear is left out: it needs {need}")
        return models

    def _naive(self, season: int) -> Model:
        """Return the baseline that repeats the input of one season earlier. A season of 1 repeats the last input."""
        period = self.opened.season_period(season)

        def point(actuals: Actuals) -> Array:
            assert actuals.shown and actuals.shown_in
            places = naive.seasonal_places(self.windows.rows, actuals.part.rows, self._window, season, period)
            forecast = naive.at_places(actuals.shown().swapaxes(1, 2), places[:, :1] if season == 1 else places)
            return unscale(forecast, actuals.shown_in, np.float64)

        return Model(point, real=True)

    def _fit_linear(self) -> Callable[[Array], Array]:
        """Return the linear baseline. Where one scaler does not bring all examples to one size, they are weighted."""
        window = self._window
        differ_in_size = len(self.windows.index.series.first_row) > 1 or (
            len(self.columns) > 1 and self.opened.scaler.kind == "none"
        )
        examples = self._examples()
        if not differ_in_size:
            return linear.fit(examples(), window.steps, window.horizon)
        groups = len(self.windows.index.series.first_row) * len(self.columns)
        # The examples are needed twice, and are gathered again only if they are too large to keep.
        kept = list(examples()) if linear.can_keep_examples(window.steps, window.horizon) else None
        return linear.fit(kept or examples(), window.steps, window.horizon, linear.sizes(kept or examples(), groups))

    def _examples(self) -> Callable[[], Iterator[linear.Examples]]:
        """Return a function that yields what the linear baseline is fitted on, a part of the windows at a time.

        The examples come from training windows at any start row, drawn at random until there are enough. A target of a
        window is used only if all its outputs were observed, and were known before the first forecast after train.
        """
        known_until, unknown_from = self._known_after_train()
        train = Forecast(ScoredWindows(self.opened, "train", self.windows.purpose, every_window=True), known_until)
        most_windows = -(-linear.most_examples(self._window.steps) // len(self.columns))
        parts = train.windows.sample(most_windows, linear.cells_at_a_time(self._window.steps))

        def of_part(part: Part) -> linear.Examples:
            actuals = train.actuals(part)
            assert actuals.shown
            usable = actuals.scored.all(axis=1)
            anchor = actuals.units.anchor
            usable &= self._window.stop(part.rows)[:, None] <= unknown_from[part.series]
            outputs = actuals.values if anchor is None else actuals.values + anchor
            group = part.series[:, None] * len(self.columns) + np.arange(len(self.columns))
            return linear.Examples(actuals.shown()[usable], outputs.swapaxes(1, 2)[usable], group[usable])

        def examples() -> Iterator[linear.Examples]:
            with threads.threads(2) as executor:  # The next examples are gathered while these are multiplied.
                yield from executor.map(of_part, parts, 2)

        return examples

    def _known_after_train(self) -> tuple[Array, Array]:
        """Return the limits of what is known when the first forecast after train is made.

        The first array holds the time of that forecast for each series. The second, (series, targets), holds the first
        training row whose value is still unknown at that time.
        """
        time = self.windows.rows["time"]
        stop = self.opened.split_rows("train")[1]
        edges = np.append(self.windows.index.series.first_row, len(time))
        shared = self.opened.manifest.options.shares_borders
        delays = [self._window.lead + self.design.delays.get(name, 0) for name in self.columns]
        unknown_from = np.stack([first_unknown_rows(time, edges, stop, delay, shared) for delay in delays], axis=1)
        return first_moments(time, edges, stop, self._window.lead, shared), unknown_from
