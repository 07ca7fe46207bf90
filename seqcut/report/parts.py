"""The parts of a page, and rendering them as HTML. The templates escape every text."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from seqcut.charts.canvas import as_svg, new_figure
from seqcut.messages.wording import visible

# A chart is as wide as a phone, so that its labels can be read there. A laptop shows two or three side by side.
_CHART_INCHES = (4.4, 2.7)


class Chart(NamedTuple):
    """One chart as SVG, with its title."""

    title: str
    svg: str


class LegendEntry(NamedTuple):
    """One entry of a legend."""

    name: str
    colour: str
    line: str = "-"  # a matplotlib line style, or empty for a shaded area


class Grid(NamedTuple):
    """A table whose first row is the header. The first ``names`` columns hold text, and the others hold numbers."""

    rows: Sequence[Sequence[str]]
    names: int = 1


class Section(NamedTuple):
    """One section of the report. The title is a question, and the other fields answer it."""

    title: str
    texts: Sequence[str] = ()
    items: Sequence[str] = ()
    code: str = ""
    grids: Sequence[Grid] = ()
    legend: Sequence[LegendEntry] = ()
    charts: Sequence[Chart] = ()


def chart(title: str, draw: Callable[..., Any], *arguments: Any) -> Chart:
    """Return the chart that ``draw(axes, *arguments)`` draws. If ``title`` is empty, ``draw`` returns the title."""
    with new_figure(_CHART_INCHES, layout=None) as figure:
        axes = figure.add_axes((0.19, 0.18, 0.78, 0.77))
        drawn_title = draw(axes, *arguments)
    return Chart(title or drawn_title, as_svg(figure))


@cache
def _environment() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("seqcut.report")
    return jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_escape_controls
    )


def _escape_controls(value: Any) -> Any:
    """Make control characters visible in a plain string. Markup is a subclass of ``str``, and is left alone."""
    return visible(value) if type(value) is str else value


def rendered(template: str, **values: Any) -> str:
    """Return a template filled with these values."""
    return _environment().get_template(template).render(values)
