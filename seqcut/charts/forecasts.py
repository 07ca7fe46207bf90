"""Charts of the forecasts of one series, or of its hidden cells, beside the actual values.

A chart's data holds many windows, of which the parameter ``window`` chooses one. So a page moves from cutoff to cutoff
by setting a number.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array
from seqcut.charts.lines import Ticks, broken_at_gaps, rounded, thinned_rows, time_of, unpacked
from seqcut.charts.look import (
    BLACK,
    DOT,
    OWN_LEGENDS,
    SHADE,
    ZOOM,
    Chart,
    Spec,
    Style,
    by_number,
    colour_by,
    legend_of,
    line_layers,
    name_of,
    plain,
    time_as_text,
    time_axis,
    tip,
    value_axis,
)
from seqcut.charts.models import styles_of
from seqcut.charts.window_values import SeriesWindows, WindowValues
from seqcut.scoring.series_rows import SeriesRows
from seqcut.time.step import time_text, wall_clock

OVERVIEW_ROWS = 400  # A series' whole history is thinned to so many.
_FEWEST_EARLIER_ROWS, _MOST_EARLIER_ROWS = 14, 400
_OPACITY_OF_A_BAND = 0.16


class Drawing(NamedTuple):
    """The charts of one series."""

    charts: list[Chart]
    windows: Sequence[str] = ()  # the name of each value of the parameter ``window``
    first_window: int = 0  # the one to show first


class ForecastCharts:
    """Makes the charts of some models' forecasts, for the targets whose numbers are in ``columns``."""

    def __init__(self, windows: SeriesWindows, models: Sequence[str], columns: Sequence[int]) -> None:
        """Later ``models`` are drawn on top of earlier ones."""
        self._windows, self._models, self._columns = windows, models, columns
        self._table = windows.tables[0]
        self._step = self._table.rows.step
        self._fills_cells = not self._table.design.predict
        # Otherwise the actual values of a window are those of the series' history.
        self._has_own_actuals = self._fills_cells or self._table.is_cumulative
        season = self._table.rows.season
        self._earlier_rows = int(np.clip(2 * max(self._table.length, season), _FEWEST_EARLIER_ROWS, _MOST_EARLIER_ROWS))
        self._bands = {name: windows.bands_of(name) for name in models}
        self._band_names = list(dict.fromkeys(band for bands in self._bands.values() for band in bands))

    def numbers_in(self, windows: Array, rows: Array) -> Array:
        """Return about how many numbers the charts hold, for series that have so many windows and rows."""
        lines = 1 + len(self._models) + self._has_own_actuals + 2 * sum(map(len, self._bands.values()))
        history = np.minimum(rows, OVERVIEW_ROWS) + np.minimum(
            rows, windows * (self._earlier_rows + self._table.length)
        )
        return len(self._columns) * (windows * (8 + lines * self._table.length) + 2 * history + 50)

    def drawings(self, chosen: Sequence[Array]) -> Iterator[Drawing]:
        """Yield a close and a far view of each target, given the windows that are ``chosen`` of each of some series."""
        values = self._windows.values(np.concatenate(chosen), self._models, self._columns)
        first = 0
        for windows in chosen:
            own, first = values[first : first + len(windows)], first + len(windows)
            series = self._windows.names[self._windows.series[windows[0]]]
            of_series = f" of {self._windows.noun} {series}" if series else ""
            if self._table.total == ("all",):
                of_series = " of all series together"
            charts = []
            for place, column in enumerate(self._columns):
                subject = self._table.columns[column] + of_series
                data = [self._record(windows, own, place)]
                close_title = f"{subject}, summed over the steps ahead" if self._table.is_cumulative else subject
                charts += [
                    Chart(close_title, self._close_view, data),
                    Chart(f"{subject}, from first to last", self._far_view, data),
                ]
            yield Drawing(charts, time_text(*self._windows.cutoffs.of(windows), self._step).tolist())

    def _line(self, rows: SeriesRows, kept: Array, column: int) -> tuple[Array, Array]:
        """Return the wall clock and the actual values of some rows of one series."""
        times, values = rows.times.of(kept), rows.targets(kept)[:, column]
        if rows.axis.regular and not rows.ignores_gaps:
            return broken_at_gaps(kept, times, values, self._step)
        return wall_clock(*times), values

    def _histories(self, windows: Array, column: int) -> tuple[tuple[Array, Array], tuple[Array, Array], Array]:
        """Return two lines of a series, its peaks and all rows near its windows, and when each close view begins."""
        rows, first, stop = self._windows.rows_of(windows[-1])
        cutoffs = self._windows.cutoffs.of(windows)
        after = first + np.searchsorted(rows.times.instants[first:stop], cutoffs.instants, side="right")
        begins = np.maximum(after - self._earlier_rows, first)
        near = begins[:, None] + np.arange(self._earlier_rows + self._table.design.lead + self._table.length)
        near = np.unique(near[(near < stop) & (not self._has_own_actuals)])
        peaks = thinned_rows(lambda part: rows.targets(part)[:, column], first, stop, OVERVIEW_ROWS)
        first_times = wall_clock(*rows.times.of(begins.clip(max=stop - 1))) if first < stop else wall_clock(*cutoffs)
        return self._line(rows, peaks, column), self._line(rows, near, column), first_times

    def _record(self, windows: Array, own: WindowValues, place: int) -> dict[str, Any]:
        """Return the data of one target. Line 0 is that of the actual values."""
        far, near, begins = self._histories(windows, self._columns[place])
        cutoffs = wall_clock(*self._windows.cutoffs.of(windows))
        ticks = Ticks.covering(self._step, far[0], near[0], cutoffs, own.wall)
        rising = np.maximum.accumulate(near[0])  # The wall clock goes back once a year.
        lines = [(0, own.actual)] * self._has_own_actuals
        lines += [(number, own.points[name]) for number, name in enumerate(self._models, 1) if name in own.points]
        bands = [
            {
                "band": [number, self._band_names.index(band)],
                "low": rounded(own.quantiles[name][..., place, low]),
                "high": rounded(own.quantiles[name][..., place, high]),
            }
            for number, name in enumerate(self._models, 1)
            for band, (low, high) in self._bands[name].items()
        ]
        return ticks.fields | {
            "far": [{"line": 0, "tick": ticks.of(far[0]), "value": rounded(far[1])}],
            "near": [{"line": 0, "tick": ticks.of(near[0]), "value": rounded(near[1])}],
            # The stretch of the near line that each window shows.
            "firsts": np.searchsorted(rising, begins).tolist(),
            "stops": np.searchsorted(rising, own.wall.max(axis=1), side="right").tolist(),
            "cutoffs": ticks.of(cutoffs),
            "ticks": ticks.of(own.wall),
            "lines": [{"line": number, "value": rounded(values[..., place])} for number, values in lines],
            "bands": bands,
        }

    @cached_property
    def _styles(self) -> list[Style]:
        styles = styles_of(self._table.models)
        return [Style("actual", BLACK), *(styles[name] for name in self._models)]

    def _of_the_window(self, field: str, *arrays: str, number: str) -> list[Spec]:
        """Return the transforms that make a row of each step of the chosen window, with its time."""
        *calculations, _ = unpacked(field, *arrays, number=number, part="{}[window]")
        return [
            *calculations,
            {"calculate": "datum.ticks[window]", "as": "tick"},
            {"flatten": ["tick", *arrays]},
            time_of("datum.tick"),
            time_as_text(self._step),
        ]

    def _of_the_history(self, field: str, part: str = "{}") -> list[Spec]:
        """Return the transforms that make a row of each actual value in a ``part`` of the far or the near line."""
        rows = unpacked(field, "tick", "value", number="line", part=part)
        return [*rows, time_of("datum.tick"), time_as_text(self._step)]

    @cached_property
    def _close_view(self) -> Spec:
        """The chart of one window: the rows before it, the actual values, and each model's forecasts and bands."""
        line, dots = line_layers(self._styles, [{"field": "when"}, tip("value")], dots=self._table.length <= 60)
        position = {"x": time_axis(self._step), "y": value_axis()}
        layers = [self._band_layer] if self._band_names else []
        if not self._has_own_actuals:
            near = self._of_the_history("near", "slice({}, datum.firsts[window], datum.stops[window])")
            cutoff = {"transform": [time_of("datum.cutoffs[window]")], "encoding": {"x": time_axis(self._step)}}
            layers.append(cutoff | {"mark": {"type": "rule", "color": SHADE}})
            layers.append({"transform": near, "encoding": position, "layer": [line, dots]})
        if self._fills_cells:  # A model has values only here and there, which a line would not show.
            dots = dots | {"mark": DOT | {"size": {"expr": "datum.line ? 50 : 14"}, "opacity": 1}}
        forecasts = self._of_the_window("lines", "value", number="line")
        layers.append({"transform": forecasts, "encoding": position, "layer": [line | {"params": [ZOOM]}, dots]})
        return {"height": 250, "layer": layers} | OWN_LEGENDS

    @property
    def _band_layer(self) -> Spec:
        """The bands, which lie on each other, so that a narrower one is darker. A single step has a bar."""
        names = self._band_names
        depths = [1 - (1 - _OPACITY_OF_A_BAND) ** (len(names) - place) for place in range(len(names))]
        legend = legend_of(names) | {"symbolType": "square"}
        legend |= {"symbolOpacity": {"expr": name_of("value", depths)}, "symbolStrokeWidth": 0, "symbolSize": 250}
        colour = next(
            style.colour
            for style, name in zip(self._styles[::-1], self._models[::-1], strict=False)
            if self._bands[name]
        )
        described = [plain(style.name) for style in self._styles]
        transforms = [
            *self._of_the_window("bands", "low", "high", number="band"),
            {"calculate": "datum.band[0]", "as": "line"},
            {"calculate": "datum.band[1]", "as": "level"},
            {"calculate": f"{name_of('line', described)} + ', ' + {name_of('level', names)}", "as": "name"},
        ]
        is_an_area = self._table.length > 1 and not self._fills_cells
        bars = {"type": "bar", "width": 10, "opacity": 0 if is_an_area else _OPACITY_OF_A_BAND * 1.5}
        tips = [{"field": "name", "title": "band"}, {"field": "when"}, tip("low", "from"), tip("high", "to")]
        drawn: Spec = {
            "encoding": {
                "y2": {"field": "high"},
                "fill": colour_by("line", self._styles),
                "detail": [{"field": "line"}, {"field": "level"}],
            },
            "layer": [{"mark": bars, "encoding": {"tooltip": tips}}],
        }
        if is_an_area:
            drawn["layer"].insert(0, {"mark": {"type": "area", "opacity": _OPACITY_OF_A_BAND, "order": False}})
        in_the_legend = {
            "mark": {"type": "point", "opacity": 0},
            "encoding": {"fill": by_number("level", [colour] * len(names), legend)},
        }
        position = {"x": time_axis(self._step), "y": value_axis("low")}
        return {"transform": transforms, "encoding": position, "layer": [in_the_legend, drawn]}

    @cached_property
    def _far_view(self) -> Spec:
        """The chart of a series' whole history, in which the chosen window is shaded."""
        window = {
            "transform": [time_of("datum.ticks[window][0]"), time_of("peek(datum.ticks[window])", "end")],
            "mark": {
                "type": "rect",
                "color": self._styles[-1].colour,
                "stroke": self._styles[-1].colour,
                "opacity": 0.35,
            },
            "encoding": {"x": time_axis(self._step), "x2": {"field": "end"}},
        }
        line = {"mark": {"type": "line", "color": BLACK, "strokeWidth": 0.8, "order": False}, "params": [ZOOM]}
        dots = {"mark": DOT | {"opacity": 0}, "encoding": {"tooltip": [{"field": "when"}, tip("value")]}}
        position = {"x": time_axis(self._step), "y": value_axis()}
        return {
            "height": 250,
            "layer": [window, {"transform": self._of_the_history("far"), "encoding": position, "layer": [line, dots]}],
        }
