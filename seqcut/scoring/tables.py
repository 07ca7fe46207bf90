"""Scores as a table: for the terminal, a pull request, a paper or a spreadsheet."""

import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from seqcut.load.texts import csv_cell
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import quote, visible
from seqcut.scoring.score import Scored
from seqcut.scoring.tallies import Scores

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


_ON_REQUEST = ("smape", "wape", "mape", "mse", "rmsse", "wql")  # are left out of a first look
_UNITLESS = ("mase", "rmsse", "smape", "sql", "coverage")


class ScoreTable(NamedTuple):
    """A header and rows. The first few columns hold names, and the others figures."""

    rows: list[list[str]]  # the header first
    names: int  # how many columns hold names


def figure(value: float | None) -> str:
    """Return a score as text: with four decimals, with four significant digits if it is small, or "-" for None."""
    if value is None:
        return "-"
    if abs(value) >= 0.01:
        return f"{value:.4f}"
    return f"{value:.4g}"


def _lines(scored: Scored) -> list[tuple[list[str], Scores]]:
    """Return each line of the table as its leading names (the model and the values of the keys) and its scores."""
    keys = scored.asked.keys
    lines: list[tuple[list[str], Scores]] = []
    for name, scores in scored.report.items():
        lines.append(([name, *["all"] * len(keys)], scores))
        lines += [([name, *(str(entry[key]) for key in keys)], entry) for entry in scores.get("by", [])]
    return lines


def table(scored: Scored, corner: str = "model", metrics: list[str] | None = None) -> ScoreTable:
    """Return a table with a line for each model and group. ``corner`` is the header of the first column.

    ``metrics`` are the scores to show, and by default all.

    ``--against`` adds the differences in the metrics of ``--metrics``, or else in the first metric.

    Errors in different units cannot be averaged. So with several predicted columns, the metrics that have no unit come
    first, and by default only these are given for all columns together.
    """
    asked, metrics = scored.asked, metrics or scored.metrics
    lines = _lines(scored)
    names = [corner, *asked.keys]
    if scored.by_column:
        names = [corner, "column"]
        lines = _lines_by_column(scored)
        metrics = sorted(metrics, key=lambda name: _UNITLESS.index(name) if name in _UNITLESS else len(_UNITLESS))
    compared = metrics if asked.metrics else metrics[:1]
    if not asked.against:
        compared = []
    rows = [[*names, *metrics, *(f"{metric} - {asked.against} (95%)" for metric in compared)]]
    for line_names, scores in lines:
        differences = (difference_text(scores.get("against", {}).get(metric)) for metric in compared)
        rows.append(
            [*line_names, *(figure(scores[metric]) if metric in scores else "" for metric in metrics), *differences]
        )
    return ScoreTable(rows, len(names))


def main_metrics(scored: Scored, also: Collection[str]) -> list[str]:
    """Return the scores that ``--metrics`` names. Without it, return a few, and ``also`` these."""
    asked = scored.asked
    if asked.metrics:
        return scored.metrics
    wanted = {*also, "mse" if asked.scaled else "", "rmsse" if asked.weight_by else ""}
    return [name for name in scored.metrics if name in wanted or name.partition("_")[0] not in _ON_REQUEST]


def is_unitless(metric: str) -> bool:
    """Return whether a metric can be pooled over columns that have different units."""
    return metric.partition("_")[0] in _UNITLESS


def _lines_by_column(scored: Scored) -> list[tuple[list[str], Scores]]:
    """Return a line of pooled scores for each model, and then a line for each column and model.

    The pooled lines hold only the metrics that have no unit, or that ``--metrics`` names.
    """
    shown = (*filter(is_unitless, scored.metrics), "against", *(scored.metrics if scored.asked.metrics else ()))
    lines = [
        ([name, "all"], {key: pooled[key] for key in shown if key in pooled}) for name, pooled in scored.report.items()
    ]
    for entries in zip(*scored.by_column.values(), strict=True):
        lines += [([name, entry["column"]], entry) for name, entry in zip(scored.by_column, entries, strict=True)]
    return lines


def difference_text(compared: Scores | None) -> str:
    """Return a difference and any interval as ``0.1000 [0.0500, 0.1500]``, or an empty text for None."""
    if not compared:
        return ""
    if compared["low"] is None:
        interval = ""
    else:
        interval = f" [{figure(compared['low'])}, {figure(compared['high'])}]"
    return figure(compared["difference"]) + interval


def _markdown(scored: Scored) -> str:
    """Return the scores as a Markdown table, with any markup in the names escaped."""
    rows, names = table(scored)
    # An underscore within a word is no markup, and is common in names.
    cells = [
        [re.sub(r"[\\`*\[\]<>|~&$!#@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(cell)) for cell in row]
        for row in rows
    ]
    for row, plain in zip(cells[1:], rows[1:], strict=True):
        row[names:] = plain[names:]
    rule = [":--"] * names + ["--:"] * (len(rows[0]) - names)
    return "\n".join(f"| {' | '.join(row)} |" for row in [cells[0], rule, *cells[1:]])


def _latex(scored: Scored) -> str:
    """Return the scores as a LaTeX ``tabular``."""
    rows, names = table(scored)
    lines = [" & ".join(visible(cell).translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows]
    begin = rf"\begin{{tabular}}{{{'l' * names}{'r' * (len(rows[0]) - names)}}}"
    return "\n".join([begin, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", r"\end{tabular}"])


def _cells(scored: Scored) -> tuple[list[str], list[list[Any]]]:
    """Return a header, and rows with unrounded figures. Each end of an interval has a separate column."""
    ends = [(metric, end) for metric in scored.metrics for end in ("difference", "low", "high") if scored.asked.against]
    rows = [
        [
            line_names[0],
            *(scores.get(key, "all") for key in scored.asked.keys),
            *(scores[metric] for metric in scored.metrics),
            *(scores.get("against", {}).get(metric, {}).get(end) for metric, end in ends),
        ]
        for line_names, scores in _lines(scored)
    ]
    return ["model", *scored.asked.keys, *scored.metrics, *map("_".join, ends)], rows


def _csv(scored: Scored) -> str:
    def cell(value: Any) -> str:
        if value is None:
            return ""
        return csv_cell(value) if isinstance(value, str) else str(value)

    header, rows = _cells(scored)
    return "\n".join(",".join(map(cell, row)) for row in [header, *rows])


def _frame(scored: Scored) -> Any:
    import pandas as pd

    header, rows = _cells(scored)
    return pd.DataFrame(rows, columns=header).astype(dict.fromkeys(header[1 + len(scored.asked.keys) :], float))


_FORMATS = {"markdown": _markdown, "latex": _latex, "csv": _csv, "frame": _frame}


def writer(to: str) -> Callable[[Scored], Any]:
    """Return the function that writes scores in the format ``to``."""
    if to.lower() not in _FORMATS:
        raise UsageError(f"--to cannot be {quote(to)}", "give --to markdown, latex or csv")
    return _FORMATS[to.lower()]
