"""The parts of which a page is made, and writing them as HTML. The templates escape every text."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from seqcut.charts.canvas import as_svg, new_figure
from seqcut.messages.wording import visible

# A chart is as wide as a phone, so that its labels can be read there. A laptop shows two or three side by side.
_CHART_INCHES = (4.4, 2.7)


class Chart(NamedTuple):
    """One chart, with the words above it."""

    title: str
    svg: str


class Key(NamedTuple):
    """One entry of a legend."""

    name: str
    colour: str
    line: str = "-"  # as matplotlib spells it, or empty for an area


class Grid(NamedTuple):
    """A table. Its first few columns hold names, and the others figures."""

    rows: Sequence[Sequence[str]]
    names: int = 1


class Section(NamedTuple):
    """One question and its answer."""

    title: str
    texts: Sequence[str] = ()
    items: Sequence[str] = ()
    code: str = ""
    grids: Sequence[Grid] = ()
    legend: Sequence[Key] = ()
    charts: Sequence[Chart] = ()


def chart(title: str, draw: Callable[..., Any], *arguments: Any) -> Chart:
    """Return the chart that a function draws into its first argument. Without a title, it is what that returns."""
    with new_figure(_CHART_INCHES, layout=None) as figure:
        axes = figure.add_axes((0.19, 0.18, 0.78, 0.77))
        said = draw(axes, *arguments)
    return Chart(title or said, as_svg(figure))


@cache
def _environment() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("seqcut.report")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_visibly)


def _visibly(value: Any) -> Any:
    return visible(value) if type(value) is str else value


def rendered(template: str, **values: Any) -> str:
    """Return a template filled with these values."""
    return _environment().get_template(template).render(values)
