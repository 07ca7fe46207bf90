"""``seqcut inspect``."""

import math
import shutil
import sys
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from seqcut.cli import console, flags, summary
from seqcut.messages.errors import UsageError
from seqcut.messages.locations import without_secrets
from seqcut.messages.wording import counted, visible
from seqcut.options.inspecting import INSPECT_OPTIONS

EXAMPLES = ("seqcut inspect farm.csv", "seqcut inspect farm.seqcut --plot farm.png")
_BARS = "▁▂▃▄▅▆▇█"
_LISTED_COLUMNS = 40


@flags.taking(INSPECT_OPTIONS)
def command(
    paths: Annotated[list[str], flags.argument(metavar="DIR|INPUT...", help="A dataset, or what split would read.")],
    *,
    plot: Annotated[
        str | None, flags.option(metavar="FILE.png", help="Also save a picture of the splits, gaps and windows.")
    ] = None,
    column: Annotated[str | None, flags.option(metavar="COL", help="The column that --plot draws.")] = None,
    series: Annotated[str | None, flags.option(metavar="ID", help="The series that --plot draws.")] = None,
    force: flags.ForcePlot = False,
    as_json: flags.AsJson = False,
    **given: Any,
) -> None:
    """Show what a dataset holds, or how a file would be read."""
    from seqcut.charts.dataset import PlotOptions
    from seqcut.inspection.describe import inspect

    if not plot and (column or series):
        raise UsageError("--column and --series choose what --plot draws", "add --plot FILE.png")
    if not plot and force:
        raise UsageError("--force replaces the file of --plot, and there is no --plot", "drop --force")
    with console.reporting():
        found = inspect(
            paths,
            given,
            PlotOptions(plot, column, series, force) if plot else None,
            bins=max(10, min(shutil.get_terminal_size().columns, 120) - 40),
        )
    if as_json:
        return console.result_json(found.report)
    if found.manifest:
        settings = found.settings and console.table([["setting", "saved as"], *map(list, found.settings)], sys.stdout)
        name = without_secrets(paths[0])
        parts = [summary.summary(name, found.manifest, sys.stdout), settings or "", _chart(found.profiles)]
    else:
        parts = [
            *_reading(found.report),
            _chart(found.profiles),
            f"try: {visible(found.report['command'])}",
            _choices("it needs one of these", [each for each in found.report["choices"] if each["needed"]]),
            _choices("you may add these", [each for each in found.report["choices"] if not each["needed"]]),
        ]
    return console.result("\n\n".join(filter(None, parts)))


def _reading(report: dict[str, Any]) -> list[str]:
    read_as = report["format"]
    if report["encoding"]:
        sep = {None: "one column", "\t": "tabs", " ": "spaces"}.get(report["sep"], f'separator "{report["sep"]}"')
        header = "a header" if report["header"] else "no header"
        read_as = f'{report["encoding"]} text, {sep}, decimal "{report["decimal"]}", {header}'
    if report["files"] > 1:
        read_as = f"{report['files']:,} files, the first of them {read_as}"
    facts = [["read as", read_as], ["rows", f"{report['rows']:,} in {counted(report['series'], 'series')}"]]
    if report["time"] == "none":
        facts += [["time", "no time column: row order is time"]]
    else:
        widest = f", the widest {report['widest_gap']}" if report["gaps"] else ""
        facts += [["time", f"{report['first']} to {report['last']}"], ["step", report["step"]]]
        facts += [["gaps", f"{report['gaps']:,}{widest}"], ["duplicates", f"{report['duplicates']:,}"]]
    facts += [["missing cells", f"{report['missing_cells']:,}"]]
    if report["cleaning"]:
        facts += [["cleaning", summary.changes(report["cleaning"])]]
    columns = [[c["name"], c["role"], f"{c['missing']:,}"] for c in report["columns"][:_LISTED_COLUMNS]]
    if (more := len(report["columns"]) - _LISTED_COLUMNS) > 0:
        columns.append([f"and {more:,} more", "", ""])
    return [
        console.table(facts, sys.stdout, header=False),
        console.table([["column", "read as", "missing"], *columns], sys.stdout, right=[2]),
    ]


def _choices(title: str, choices: list[dict[str, Any]]) -> str:
    if not choices:
        return ""
    rows = [[f"  {choice['flags']}", choice["effect"]] for choice in choices]
    return f"{title}, which may lose or invent data:\n{console.table(rows, sys.stdout, header=False)}"


def _chart(profiles: Mapping[str, Iterable[float]]) -> str:
    rows = []
    for name, means in profiles.items():
        if known := [mean for mean in means if math.isfinite(mean)]:
            low, high = min(known), max(known)
            bars = (_BARS[round((m - low) / (high - low or 1) * 7)] if math.isfinite(m) else " " for m in means)
            rows.append([name[:16], "".join(bars), f"{low:.4g} to {high:.4g}"])
    if rows:
        return console.table([["first series", "from start to end", "bin means"], *rows], sys.stdout)
    return ""
