"""Writing the parts of a page as HTML. The templates escape every text, and the charts are JSON that ends no tag."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any

import msgspec

from seqcut.charts.look import CONFIG, Chart, plain
from seqcut.report.parts import LISTED_LINES, Explorer, Section


class _PageData:
    """What the page's script is given. Whatever several charts share is held once."""

    def __init__(self) -> None:
        self._shared: list[Any] = []
        self._places: dict[int, int] = {}
        self._charts: list[Any] = []
        self._explorers: list[Any] = []

    def _place_of(self, value: Any) -> int:
        if id(value) not in self._places:
            self._places[id(value)] = len(self._shared)
            self._shared.append(value)
        return self._places[id(value)]

    def _described(self, chart: Chart) -> dict[str, Any]:
        return {"title": plain(chart.title), "spec": self._place_of(chart.spec), "data": self._place_of(chart.data)}

    def add_chart(self, chart: Chart) -> int:
        """Add a chart, and return the number by which the script finds it."""
        self._charts.append(self._described(chart))
        return len(self._charts) - 1

    def add_explorer(self, explorer: Explorer) -> int:
        """Add all rows and drawings of an explorer, and return the number by which the script finds it."""
        rows = [[plain(name), *cells] for name, *cells in explorer.grid.rows[1:]] if explorer.grid else []
        drawings = [
            {"row": row, "charts": list(map(self._described, charts)), "windows": windows, "window": window}
            for row, (charts, windows, window) in explorer.drawings.items()
        ]
        self._explorers.append(
            {"rows": rows, "names": explorer.grid.names if explorer.grid else 1, "drawings": drawings}
        )
        return len(self._explorers) - 1

    def json(self) -> str:
        """Return all that was added. It has no "<", so no name can close the element that holds it."""
        content = {"config": CONFIG, "listed": LISTED_LINES, "shared": self._shared}
        content |= {"charts": self._charts, "explorers": self._explorers}
        return msgspec.json.encode(content).decode().replace("<", "\\u003c")


def page(sections: Sequence[Section], **values: Any) -> str:
    """Return the whole report, with the library that draws its charts. Only these two scripts may run in it."""
    import vl_convert

    own_script = resources.files("seqcut.report").joinpath("templates/report.js").read_text(encoding="utf-8")
    scripts = [vl_convert.javascript_bundle(), own_script]  # type: ignore[call-arg]
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    return rendered("report.html", sections=sections, data=_PageData(), scripts=scripts, hashes=hashes, **values)


def rendered(template: str, **values: Any) -> str:
    """Return a template filled with these values."""
    return _environment().get_template(template).render(values, listed=LISTED_LINES)


@cache
def _environment() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("seqcut.report")
    return jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_escape_controls
    )


def _escape_controls(value: Any) -> Any:
    """Make control characters visible in a plain string. Markup is a subclass of ``str``, and is left alone."""
    return plain(value) if type(value) is str else value
