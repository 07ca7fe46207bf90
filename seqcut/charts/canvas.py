"""What all charts share: colours, time axes, and saving a figure as a file or as SVG for a page."""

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
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
GREY = "#777777"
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
    """Yield a matplotlib figure whose ``size`` is in inches. On exit, escape the control characters in its texts."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=size, layout=layout)
        yield figure
        for text in figure.findobj(Text):
            text.set_text("\n".join(map(visible, text.get_text().split("\n"))))


def picture_file(path: str, kind: Kind, dataset: str | None, force: bool) -> OutputFile:
    """Return the file to save a picture in, after checking its extension and that it may be written.

    ``dataset`` is the fingerprint of the dataset, or None if that is not known yet.
    """
    _format_of(path)
    output = OutputFile(path, kind, dataset, force)
    output.check()
    return output


def _format_of(path: str) -> str:
    """Return the image format that the extension of ``path`` names."""
    extension = Path(path).suffix[1:].lower()
    if extension not in ("png", "svg", "pdf"):
        raise UsageError(f"--plot cannot write {path}", "end its name with .png, .svg or .pdf")
    return extension


def save(figure: Any, output: OutputFile) -> None:
    """Write a figure to its file, whole or not at all. Give one notice if the font lacks some letters."""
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


def axis_times(wall: Array, step: Step) -> Array:
    """Convert wall-clock times to values for an axis: dates, or plain numbers if the time column is a counter."""
    if step.unit == "count":
        return wall / COUNT
    return wall.view("datetime64[us]")


def times_of(opened: OpenedDataset, rows: Array) -> Array:
    """Return the times of the given rows of a dataset as values for an axis."""
    stored = opened.rows("a chart")
    return axis_times(wall_clock(stored["time"][rows], stored.offsets(rows)), opened.step)


def few_ticks(axes: Any, step: Step) -> None:
    """Limit the number of date labels on the x axis, so that they fit a narrow chart."""
    from matplotlib import dates

    if step.unit != "count":
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))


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


def shortened(name: object, most: int = 28) -> str:
    """Return a name for a label, cut to ``most`` characters with an ellipsis if it is longer."""
    return str(name) if len(str(name)) <= most else f"{str(name)[: most - 1]}…"
