"""What all charts share: colours, legends, labels and the axis of time.

A user's names reach a chart only as JSON: in its data, or as a literal that ``name_of`` writes. They are never the name
of a field or the title of an axis, where Vega-Lite would read dots, brackets and quotes as its own.
"""

import json
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len

from seqcut.messages.wording import visible
from seqcut.time.step import DAY, MINUTE, SECOND, Step

Spec = dict[str, Any]

# The first six are Okabe and Ito's, which the colour-blind can tell apart.
BLUE, RED, GREEN, PURPLE, SKY, ORANGE = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00"
COLOURS = (BLUE, RED, GREEN, PURPLE, SKY, ORANGE, "#6a3d9a", "#8c564b", "#99a800", "#b2004b")
BLACK, GREY, SHADE = "#1a1a1a", "#8a8a8a", "#bbbbbb"
SOLID = (1, 0)
NUMBER = ",.12~r"  # The values of a chart are rounded already.

CONFIG = {
    "font": "sans-serif",
    "aria": False,  # The caption says what a chart shows.
    "view": {"stroke": None},
    "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal", "labelLimit": 0},
    "axisX": {"grid": False, "labelOverlap": True, "labelSeparation": 8},
    "axisY": {"gridColor": "#ececec", "domain": False, "ticks": False, "labelPadding": 4},
    "legend": {
        "orient": "bottom",
        "labelFontSize": 12,
        "labelLimit": 0,
        "offset": 8,
        "layout": {"direction": "vertical", "margin": 4},
    },
    "title": {"anchor": "start", "fontSize": 13},
}
# Dragging moves along the time, and Ctrl with the wheel enlarges it. The wheel alone goes on scrolling the page.
ZOOM = {
    "name": "zoom",
    "bind": "scales",
    "select": {"type": "interval", "encodings": ["x"], "zoom": "wheel![event.ctrlKey]"},
}
# Vega-Lite would merge the legend of the shades with that of the lines, whenever they have as many entries.
OWN_LEGENDS = {"resolve": {"legend": {"fill": "independent"}}}
# A small dot with an unseen rim, which is easy to point at.
DOT = {"type": "circle", "size": 14, "stroke": "transparent", "strokeWidth": 12}

_TICK_FORMATS = {"milliseconds": "%S.%L", "seconds": "%H:%M:%S", "minutes": "%H:%M", "hours": "%a %H:%M", "year": "%Y"}
_TICK_FORMATS |= {"date": "%-d %b", "week": "%-d %b", "month": "%b %Y", "quarter": "%b %Y"}
_MOST_LINES = 4
_LEGEND_LETTERS = 28
_LETTER_PIXELS, _SYMBOL_PIXELS, _AXIS_PIXELS = 8, 40, 70


class Chart(NamedTuple):
    """A Vega-Lite description and its data. It may use the parameters ``room``, the picture's width, and ``window``."""

    title: str
    spec: Spec
    data: list[Any]


class Style(NamedTuple):
    """How one line or shade is drawn, and what the legend calls it."""

    name: str
    colour: str
    dashes: tuple[int, ...] = SOLID


def plain(name: object) -> str:
    """Return a name as text that can be shown, with control characters spelled out and broken bytes replaced."""
    return visible(name).encode(errors="replace").decode()


def wrapped(name: object, letters: int) -> list[str]:
    """Return a name as lines about as wide as so many Latin ``letters``. A very long one loses its middle."""
    text = plain(name)
    lines = textwrap.wrap(text, max(letters * len(text) // max(cell_len(text), 1), 1)) or [""]
    if len(lines) > _MOST_LINES:
        return [*lines[: _MOST_LINES - 2], "…", text[-len(lines[0]) :]]
    return lines


def name_of(field: str, names: Sequence[Any]) -> str:
    """Return a Vega expression for the name whose number is in a ``field``. A name may be a list of lines."""
    return f"{json.dumps(list(names))}[datum.{field}]"


def legend_of(names: Sequence[str]) -> Spec:
    """Return the legend of a field that holds the numbers of these names, in as many columns as there is room for."""
    labels = [wrapped(name, _LEGEND_LETTERS) for name in names]
    pixels = _SYMBOL_PIXELS + _LETTER_PIXELS * max(cell_len(line) for label in labels for line in label)
    columns = f"max(1, floor((room - {_AXIS_PIXELS}) / {pixels}))"
    return {"title": None, "labelExpr": name_of("value", labels), "columns": {"expr": columns}, "symbolLimit": 0}


def by_number(field: str, values: Sequence[Any], legend: Spec) -> Spec:
    """Return the channel that gives each number in a ``field`` one of the ``values``, such as a colour."""
    scale = {"domain": list(range(len(values))), "range": list(values)}
    return {"field": field, "type": "ordinal", "scale": scale, "legend": legend}


def colour_by(field: str, styles: Sequence[Style]) -> Spec:
    """Return the channel that gives each number in a ``field`` the colour of its style, and adds no legend."""
    return {"value": {"expr": name_of(field, [style.colour for style in styles])}}


def line_channels(styles: Sequence[Style]) -> Spec:
    """Return the colour and the dashes of the lines, whose numbers are in the field ``line``."""
    legend = legend_of([style.name for style in styles])
    legend |= {"symbolType": "stroke", "symbolStrokeWidth": 2.5, "symbolSize": 500, "symbolOpacity": 1}
    return {
        "stroke": by_number("line", [style.colour for style in styles], legend),
        "strokeDash": by_number("line", [style.dashes for style in styles], legend),
    }


def line_layers(styles: Sequence[Style], tips: Sequence[Spec], width: float = 1.8, dots: bool = True) -> list[Spec]:
    """Return the lines, and dots that show their name and the ``tips`` when pointed at. Later lines lie on top."""
    dot_channels = {
        "fill": colour_by("line", styles),
        "tooltip": [{"field": "name", "title": "line"}, *tips],
    }
    return [
        {"mark": {"type": "line", "strokeWidth": width, "order": False}, "encoding": line_channels(styles)},
        {
            "transform": [{"calculate": name_of("line", [plain(style.name) for style in styles]), "as": "name"}],
            "mark": DOT | {"opacity": 1 if dots else 0},
            "encoding": dot_channels,
        },
    ]


def value_axis(field: str = "value", title: str | None = None, from_zero: bool = False) -> Spec:
    """Return the channel of a quantity that runs upward."""
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "scale": {"zero": from_zero},
        "axis": {"tickCount": 5},
    }


def time_axis(step: Step, field: str = "time") -> Spec:
    """Return the channel of the time. Local times are given as if in UTC, so the reader's own zone shifts nothing."""
    if step.unit == "count":
        scale = {"zero": False, "nice": False}
        return {"field": field, "type": "quantitative", "title": None, "scale": scale, "axis": {"tickCount": 5}}
    axis = {"format": _TICK_FORMATS, "tickCount": 5}
    return {"field": field, "type": "temporal", "title": None, "scale": {"type": "utc"}, "axis": axis}


def time_as_text(step: Step) -> Spec:
    """Return the transform that spells the field ``time`` in the field ``when``."""
    if step.unit == "count":
        return {"calculate": f"format(datum.time, '{NUMBER}')", "as": "when"}
    parts = [("%a %Y-%m-%d", None), (" %H:%M", DAY), (":%S", MINUTE), (".%L", SECOND)]
    spelling = "".join(part for part, longer in parts if longer is None or step.nominal % longer)
    return {"calculate": f"utcFormat(datum.time, '{spelling}')", "as": "when"}


def tip(field: str, title: str | None = None, spelling: str = NUMBER) -> Spec:
    """Return the line of a tooltip that shows a number."""
    return {"field": field, "type": "quantitative", "title": title or field, "format": spelling}
