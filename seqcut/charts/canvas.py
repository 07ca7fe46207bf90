"""What the pictures of ``inspect`` and ``score`` share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from seqcut.files.local_file import replacing
from seqcut.messages.errors import UsageError, import_extra, refusing_os_errors
from seqcut.messages.notices import notice
from seqcut.messages.wording import visible


@contextmanager
def saved_figure(path: str) -> Iterator[Any]:
    """Yield a matplotlib figure, which is saved whole once it has been drawn."""
    matplotlib = import_extra("matplotlib", "plot")
    from matplotlib.figure import Figure

    kind = Path(path).suffix[1:].lower()
    if kind not in ("png", "svg", "pdf"):
        raise UsageError(f"--plot cannot write {path}", "end its name with .png, .svg or .pdf")
    # Names from the data are text, even between dollar signs.
    style = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(10, 7), layout="constrained")
        yield figure
        with (
            refusing_os_errors(f"write {path}", "give --plot a path that you can write to"),
            replacing(Path(path)) as file,
        ):
            _save(figure, file, kind)


def _save(figure: Any, file: BinaryIO, kind: str) -> None:
    """Save a figure with its control characters spelled out. Letters that the font lacks bring one notice."""
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        text.set_text("\n".join(map(visible, text.get_text().split("\n"))))
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph ")
        figure.savefig(file, format=kind, dpi=110)
    if any(str(each.message).startswith("Glyph ") for each in caught):
        notice("the font lacks some letters of the names, which are drawn as boxes", "set font.family in matplotlibrc")
