"""How a file would be read, and the ``split`` command to try on it."""

import shlex
from dataclasses import replace
from typing import Any

from seqcut.core.arrays import Array
from seqcut.core.index import Index
from seqcut.core.options import FLAGS, SPLITS, Options, spelled
from seqcut.core.report import notice
from seqcut.core.resolve import resolve
from seqcut.jobs import profile, running
from seqcut.prepare import account, cells, spacing
from seqcut.prepare.axis import Axis, Series, arrange, find_gaps, find_step, mark_stretches, series_edges
from seqcut.prepare.dialect import ONE_COLUMN
from seqcut.prepare.read import Reading, read
from seqcut.prepare.repeats import Clash
from seqcut.prepare.sources import Source
from seqcut.prepare.table import length
from seqcut.prepare.timelines import Timelines


def examine(
    source: Source, given: dict[str, Any], bins: int
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Array]]:
    """The report, the options of the command to try, and profiles of the features."""
    given = dict(given)
    while True:
        options = resolve({"steps": 1} | given)[0]
        with running.threads(None) as run:
            reading = read([source], options, run)
        clock, series = arrange(reading, options, None)
        rows = length(reading.table)
        try:
            axis = find_step(reading, options, clock, None)
            break
        except Clash as clash:
            notice(f"{clash}; {clash.hint}")
            given |= clash.fix or {"duplicates": "last"}

    table, roles, layout = reading.table, reading.roles, reading.layouts[0]
    gaps, missing = find_gaps(table, axis.step), cells.count_missing(reading)
    cleaning = dict(+reading.changes)
    if not axis.regular and gaps.off_grid:
        given["resample"] = f"{axis.step}"
    suggested = given | _window_options(reading, options, axis, series, bool(missing.any()))
    left_out = account.tell_columns(reading)
    uses = {
        "time": roles.time,
        "id": roles.ids,
        "known": roles.known,
        "static": roles.static,
        "label": roles.labels,
    }
    role_of = {
        name: role
        for role, names in ({"target": roles.targets, "feature": roles.features} | uses).items()
        for name in names
    }
    missing_in = dict(zip(roles.values, missing.tolist(), strict=True))
    report = {
        "source": source.name,
        "format": source.kind,
        "encoding": layout.dialect and (layout.dialect.encoding or "ascii"),
        "sep": layout.dialect.sep if layout.dialect and layout.dialect.sep != ONE_COLUMN else None,
        "decimal": layout.dialect and reading.converters[0].decimal,
        "header": not layout.dialect or layout.dialect.header is not None,
        "rows": rows,
        "series": len(series.group),
        "time": clock.kind,
        "first": spacing.shown(table, int(table["time"].argmin()), axis.step),
        "last": spacing.shown(table, int(table["time"].argmax()), axis.step),
        "step": str(axis.step),
        "gaps": gaps.count,
        "widest_gap": gaps.describe(table, axis.step, gaps.after_widest) if gaps.count else None,
        "duplicates": reading.changes["identical_rows"] + reading.changes["duplicate_rows"],
        "missing_cells": int(missing.sum()),
        "columns": [
            {
                "name": c.name,
                "role": role_of.get(c.name) or left_out.get(c.name, "unused"),
                "missing": missing_in.get(c.name, 0),
            }
            for c in layout.columns
            if c.name in role_of or c.name in left_out or not c.unnamed
        ],
        "cleaning": cleaning,
        "command": shlex.join(
            [
                "seqcut",
                "split",
                *(["-", "--out", "data.seqcut"] if source.name == "stdin" else [source.name]),
                *_flags(suggested),
            ]
        ),
    }
    return report, suggested, profile.of_rows(table["values"][: series_edges(table)[1]], roles.features, bins)


def _window_options(reading: Reading, options: Options, axis: Axis, series: Series, missing: bool) -> dict[str, Any]:
    """The longest windows, up to a season, of which every split gets one."""
    table = reading.table
    mark_stretches(table, options, axis.step)
    if missing:
        cells.treat_missing(reading, replace(options, missing="drop"), axis, None, series)
    steps = axis.step.season if 1 < axis.step.season <= 96 else 24
    while steps:
        window = {"steps": steps, "predict": 0 if options.labelled else steps}
        trial = replace(options, steps=steps, predict=window["predict"])
        timelines = Timelines(table, series, axis, trial, last=False)
        index = Index(timelines.runs(), timelines.series, timelines.ticks)
        if all(len(index.starts(split, trial)[0]) for split in SPLITS):
            return window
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
