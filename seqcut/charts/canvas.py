"""What all charts share: their colours and axes, and becoming a file or a part of a page."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.notices import notice
from seqcut.messages.wording import visible
from seqcut.store.output_file import Kind, OutputFile
from seqcut.time.step import COUNT, Step, wall_clock

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#777777",
)
SHADE = "#dddddd"
_STYLE = {
    "text.parse_math": False,  # Names from the data are text, even between dollar signs.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "date.converter": "concise",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "seqcut",
}


@contextmanager
def new_figure(size: tuple[float, float] = (10, 7), layout: Any = "constrained") -> Iterator[Any]:
    """Yield a matplotlib figure of so many inches. Control characters in its texts are spelled out afterwards."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=size, layout=layout)
        yield figure
        for text in figure.findobj(Text):
            text.set_text("\n".join(map(visible, text.get_text().split("\n"))))


def picture_file(path: str, kind: Kind, dataset: str | None, force: bool) -> OutputFile:
    """Return the file that a picture is to be saved in, once it is sure that it may be written."""
    _format_of(path)
    output = OutputFile(path, kind, dataset, force)
    output.check()
    return output


def _format_of(path: str) -> str:
    """Return the format that the name of a picture asks for."""
    kind = Path(path).suffix[1:].lower()
    if kind not in ("png", "svg", "pdf"):
        raise UsageError(f"--plot cannot write {path}", "end its name with .png, .svg or .pdf")
    return kind


def save(figure: Any, output: OutputFile) -> None:
    """Write a figure, whole or not at all. Letters that the font lacks bring one notice."""
    picture = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph ")
        figure.savefig(picture, format=_format_of(output.path), dpi=110, metadata={"Creator": output.mark})
    output.write(picture.getvalue())
    if any(str(each.message).startswith("Glyph ") for each in caught):
        notice("the font lacks some letters of the names, which are drawn as boxes", "set font.family in matplotlibrc")


def as_svg(figure: Any) -> str:
    """Return a figure as an SVG element. Its texts stay text, which the browser sets in its own fonts."""
    import matplotlib

    text = io.StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph ")
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]


def on_the_axis(wall: Array, step: Step) -> Array:
    """Return times on the wall clock as an axis takes them: as dates, or as the numbers of a counter."""
    if step.unit == "count":
        return wall / COUNT
    return wall.view("datetime64[us]")


def times_of(opened: OpenedDataset, rows: Array) -> Array:
    """Return the times of some rows as an axis takes them."""
    stored = opened.rows("a chart")
    return on_the_axis(wall_clock(stored["time"][rows], stored.offsets(rows)), opened.step)


def few_ticks(axes: Any, step: Step) -> None:
    """Give an axis of times so few labels that they fit a narrow chart."""
    from matplotlib import dates

    if step.unit != "count":
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))


def peaks(values: Array, most: int) -> Array:
    """Return at most so many places of a long series, among them the lowest and the highest of each stretch."""
    if len(values) <= most:
        return np.arange(len(values))
    width = -(-len(values) // (most // 2))
    stretches = np.pad(values, (0, -len(values) % width), constant_values=np.nan).reshape(-1, width)
    holes = np.isnan(stretches)
    ends = np.where(holes, np.inf, stretches).argmin(axis=1), np.where(holes, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.stack(ends) + np.arange(len(stretches)) * width)


def shortened(name: object, most: int = 28) -> str:
    """Return a name that fits a label."""
    return str(name) if len(str(name)) <= most else f"{str(name)[: most - 1]}…"
