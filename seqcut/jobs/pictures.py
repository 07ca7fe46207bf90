"""What the pictures of ``inspect`` and ``score`` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seqcut.core.errors import UsageError, import_extra, refusing_os_errors
from seqcut.store.folder import replacing


@contextmanager
def saved_figure(path: str) -> Iterator[Any]:
    """A matplotlib figure, which is saved whole once it has been drawn."""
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
            figure.savefig(file, format=kind, dpi=110)
