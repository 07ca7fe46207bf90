"""Lines over time: thinning them, writing their numbers briefly, and the chart that draws them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from seqcut.arrays import Array, blocks, changes
from seqcut.charts.look import (
    BLACK,
    OWN_LEGENDS,
    ZOOM,
    Spec,
    Style,
    by_number,
    colour_by,
    legend_of,
    line_layers,
    time_as_text,
    time_axis,
    tip,
    value_axis,
)
from seqcut.time.step import COUNT, Step, wall_clock

MOST_SPANS = 200  # so many stretches of each shade are drawn
_DIGITS = 5


class Ticks(NamedTuple):
    """Writes times as small whole numbers, which count ``unit`` microseconds from ``origin``."""

    origin: int
    unit: int
    step: Step

    @classmethod
    def covering(cls, step: Step, *walls: Array) -> Self:
        """Return the ticks on which all these times of the wall clock fall."""
        wall = np.concatenate([each.ravel() for each in walls])
        origin = int(wall.min())
        return cls(origin, int(np.gcd.reduce(wall - origin)) or 1, step)

    def of(self, wall: Array) -> list[Any]:
        """Return some times as ticks."""
        return ((wall - self.origin) // self.unit).tolist()

    @property
    def fields(self) -> dict[str, float]:
        """The fields from which ``time_of`` computes a time: milliseconds, or the numbers of a counter."""
        microseconds = COUNT if self.step.unit == "count" else 1000
        return {"origin": self.origin / microseconds, "unit": self.unit / microseconds}


def time_of(tick: str, field: str = "time") -> Spec:
    """Return the transform that turns the expression ``tick`` into a time."""
    return {"calculate": f"datum.origin + datum.unit * {tick}", "as": field}


def rounded(values: Array) -> list[Any]:
    """Return values with five digits, or with more if they hardly differ. What is not finite becomes NaN."""
    values = np.where(np.isfinite(values), values, np.nan).astype(np.float64)
    spread = np.fmax.reduce(values, axis=None, initial=-np.inf) - np.fmin.reduce(values, axis=None, initial=np.inf)
    sizes = np.fmin(np.abs(values), spread) if spread > 0 else np.abs(values)
    places = _DIGITS - 1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1)))
    # A spread may be mere rounding error, and no value has more than twelve digits to show.
    places = np.minimum(places, 11 - np.floor(np.log10(np.fmax(np.abs(values), 1e-280))))
    factor = 10.0 ** places.clip(0, 290)
    return (np.round(values * factor) / factor).tolist()


def peaks(values: Array, most: int) -> Array:
    """Return at most ``most`` indices of ``values`` to draw, keeping the minimum and maximum of each stretch."""
    if len(values) <= most:
        return np.arange(len(values))
    width = -(-len(values) // (most // 2))
    stretches = np.pad(values, (0, -len(values) % width), constant_values=np.nan).reshape(-1, width)
    holes = np.isnan(stretches)
    lowest = np.where(holes, np.inf, stretches).argmin(axis=1)
    highest = np.where(holes, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.stack([lowest, highest]) + np.arange(len(stretches)) * width)


def thinned_rows(cells: Callable[[slice], Array], first: int, stop: int, most: int) -> Array:
    """Return about ``most`` of the rows ``[first, stop)``: the two at the ends, and those where the cells peak."""
    parts = [slice(first + part.start, first + part.stop) for part in blocks(stop - first)]
    kept = [part.start + peaks(cells(part), max(most // len(parts), 2)) for part in parts]
    return np.unique(np.concatenate([*kept, [first, stop - 1]])) if parts else np.zeros(0, np.int64)


def broken_at_gaps(rows: Array, times: tuple[Array, Array | None], values: Array, step: Step) -> tuple[Array, Array]:
    """Return the wall clock and the values of some rows of a series, with a NaN between two that a gap keeps apart."""
    wall = wall_clock(*times)
    steps = step.distances(*times) / step.size
    after_gaps = np.flatnonzero(steps >= 2 * np.diff(rows) + step.closed) + 1
    return np.insert(wall, after_gaps, wall[after_gaps]), np.insert(values.astype(np.float64), after_gaps, np.nan)


def stretches(is_marked: Array) -> tuple[Array, Array]:
    """Return the first and the last index of each stretch that is marked. Of too many, near neighbours are joined."""
    starts = changes(is_marked)
    firsts, lasts = np.flatnonzero(starts & is_marked), np.flatnonzero(np.roll(starts, -1) & is_marked)
    widest_pauses = np.sort(np.argsort(lasts[:-1] - firsts[1:], kind="stable")[: MOST_SPANS - 1])
    return np.append(firsts[:1], firsts[1:][widest_pauses]), np.append(lasts[widest_pauses], lasts[-1:])


class Line(NamedTuple):
    """The points of one line."""

    style: int  # the number of its style
    wall: Array
    values: Array


class Spans(NamedTuple):
    """Some stretches of time that get one shade."""

    shade: int  # the number of that shade
    firsts: Array
    lasts: Array


def lines_data(step: Step, lines: Sequence[Line], shaded: Sequence[Spans] = ()) -> list[Any]:
    """Return the data of the chart that ``lines_over_time`` describes."""
    ticks = Ticks.covering(step, *(line.wall for line in lines), *(end for spans in shaded for end in spans[1:]))
    record = {
        "lines": [{"line": line.style, "tick": ticks.of(line.wall), "value": rounded(line.values)} for line in lines],
        "spans": [
            {"shade": spans.shade, "first": ticks.of(spans.firsts), "last": ticks.of(spans.lasts)} for spans in shaded
        ],
    }
    return [ticks.fields | record]


def unpacked(field: str, *arrays: str, number: str, part: str = "{}") -> list[Spec]:
    """Return the transforms that make a row of each item of some ``arrays``, in each record that ``field`` lists.

    The record's ``number`` is kept beside them. ``part`` is the expression for what is wanted of an array, ``{}``.
    """
    return [
        {"flatten": [field], "as": ["record"]},
        {"calculate": f"datum.record.{number}", "as": number},
        *({"calculate": part.format(f"datum.record.{name}"), "as": name} for name in arrays),
        {"flatten": list(arrays)},
    ]


def lines_over_time(
    step: Step,
    styles: Sequence[Style],
    shades: Sequence[Style] = (),
    *,
    title: str | None = None,
    from_zero: bool = False,
    is_dense: bool = True,
    threshold: float | None = None,
) -> Spec:
    """Return a chart of lines and shaded stretches. ``title`` names the quantity. A rule marks the ``threshold``."""
    tips = [{"field": "when"}, tip("value", title)]
    line, dots = line_layers(styles, tips, width=1 if is_dense else 1.8, dots=not is_dense)
    layers = [
        {
            "transform": [
                *unpacked("lines", "tick", "value", number="line"),
                time_of("datum.tick"),
                time_as_text(step),
            ],
            "encoding": {"x": time_axis(step), "y": value_axis(title=title, from_zero=from_zero)},
            "layer": [line | {"params": [ZOOM]}, dots],
        }
    ]
    if shades:
        layers.insert(0, _shaded(step, shades))
    if threshold is not None:
        layers.append(rule_at(threshold))
    return {"height": 170, "layer": layers} | OWN_LEGENDS


def rule_at(value: float) -> Spec:
    """Return the layer of a dashed line across a chart."""
    rule = {"type": "rule", "color": BLACK, "strokeDash": [5, 3]}
    return {"data": {"values": [{}]}, "mark": rule, "encoding": {"y": {"datum": value}}}


def _shaded(step: Step, shades: Sequence[Style]) -> Spec:
    """Return the layer of the shaded stretches. Their outline keeps even a single row in sight."""
    colours = [shade.colour for shade in shades]
    legend = legend_of([shade.name for shade in shades]) | {"symbolType": "square", "symbolOpacity": 0.35}
    return {
        "transform": [
            *unpacked("spans", "first", "last", number="shade"),
            time_of("datum.first"),
            time_of("datum.last", "end"),
        ],
        "mark": {"type": "rect", "opacity": 0.35, "strokeWidth": 1},
        "encoding": {
            "x": time_axis(step),
            "x2": {"field": "end"},
            "fill": by_number("shade", colours, legend),
            "stroke": colour_by("shade", shades),
        },
    }
