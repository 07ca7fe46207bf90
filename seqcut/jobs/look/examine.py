"""How a file would be read, and the ``split`` command to try on it."""

import shlex
from dataclasses import replace
from typing import Any

from seqcut.core import report
from seqcut.core.arrays import Array
from seqcut.core.declare import spelled
from seqcut.core.errors import FixableError, SeqcutError
from seqcut.core.options import FLAGS, Options
from seqcut.core.resolve import resolve
from seqcut.jobs.look import profile
from seqcut.jobs.make import running
from seqcut.prepare.clean.value import Steady
from seqcut.prepare.pipeline import Saved, finish, tidy
from seqcut.prepare.read.sources import Inputs, Source

# What the report says in other words, or is no change until a policy is chosen.
_NOT_CLEANING = ("gaps", "missing_cells")
_COLLAPSED = ("identical_rows", "duplicate_rows")


def examine(
    source: Source, given: dict[str, Any], bins: int
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Array]]:
    """The report, the options of the command to try, and profiles of the features."""
    steady, options, given = _tidied(source, given)
    table, axis, legend = steady.table, steady.axis, steady.legend
    if not axis.regular and steady.gaps.off_grid:
        given["resample"] = f"{axis.step}"
    suggested = given | _window_options(steady, options)
    inputs = ["-", "--out", "data.seqcut"] if source.name == "stdin" else [source.name]
    found = {
        "source": source.name,
        "format": legend.writing.format,
        "encoding": next(iter(legend.writing.encodings), None),
        "sep": legend.writing.sep,
        "decimal": legend.writing.decimal,
        "header": legend.writing.header,
        "rows": steady.counts["resampled_rows"] or len(table) + sum(steady.counts[why] for why in _COLLAPSED),
        "series": len(legend.series),
        "time": axis.clock.kind,
        "first": table.shown(int(table.time.argmin()), axis.step),
        "last": table.shown(int(table.time.argmax()), axis.step),
        "step": str(axis.step),
        "gaps": steady.gaps.count,
        "widest_gap": steady.gaps.widest or None,
        "duplicates": sum(steady.counts[why] for why in _COLLAPSED),
        "missing_cells": sum(steady.missing.values()),
        "columns": _columns(steady),
        "cleaning": {why: count for why, count in steady.counts.items() if count and why not in _NOT_CLEANING},
        "command": shlex.join(["seqcut", "split", *inputs, *_flags(suggested)]),
    }
    return found, suggested, profile.of_rows(table.values[: steady.edges[1]], legend.roles.features, bins)


def _tidied(source: Source, given: dict[str, Any]) -> tuple[Steady, Options, dict[str, Any]]:
    """The table, and the options that it took: those given, and the fixes of any refusals."""
    given = dict(given)
    while True:
        options = resolve({"steps": 1} | given)[0]
        try:
            with running.threads(None) as run:
                return tidy(Inputs([source]), options, run, Saved()), options, given
        except FixableError as error:
            report.notice(f"{error.message}; {error.hint}")
            given |= error.fix


def _columns(steady: Steady) -> list[dict[str, Any]]:
    roles, left_out = steady.legend.roles, steady.legend.left_out
    uses = {"target": roles.targets, "feature": roles.features, "time": roles.time, "id": roles.ids}
    uses |= {"known": roles.known, "static": roles.static, "label": roles.labels}
    role_of = left_out | {name: role for role, names in uses.items() for name in names}
    return [
        {"name": c.name, "role": role_of.get(c.name, "unused"), "missing": steady.missing.get(c.name, 0)}
        for c in steady.legend.origins.headings[0].columns
        if c.name in role_of or not c.unnamed
    ]


def _window_options(steady: Steady, options: Options) -> dict[str, Any]:
    """The longest windows, up to a season, of which every split gets one."""
    season = steady.axis.step.season
    steps = season if 1 < season <= 96 else 24
    while steps:
        window = {"steps": steps, "predict": 0 if options.labelled else steps}
        try:
            with report.captured():
                finish(steady, replace(options, steps=steps, predict=window["predict"]), Saved())
            return window
        except SeqcutError:
            steps //= 2
    return {"steps": 1, "split": "1"}


def _flags(options: dict[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = FLAGS[name]
        if flag.kind == "bool":
            words += [spelled(name if value else flag.opposite)]
        elif flag.kind == "texts":
            words += [f"{spelled(name)}={item}" for item in value]
        else:
            words += [spelled(name), ",".join(value) if flag.kind == "columns" else str(value)]
    return words
