"""How a file would be read, and the ``split`` command to try on it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from seqcut.core import report
from seqcut.core.arrays import Array
from seqcut.core.errors import FixableError
from seqcut.core.locations import without_secrets
from seqcut.core.options import Options
from seqcut.core.resolve import resolve
from seqcut.jobs.look import habits, profile, suggest
from seqcut.jobs.look.suggest import Given
from seqcut.jobs.make import running
from seqcut.jobs.make.inputs import open_tables
from seqcut.prepare.clean.value import Steady
from seqcut.prepare.pipeline import Saved, tidy

# What the report says in other words, or is no change until a policy is chosen.
_NOT_CLEANING = ("gaps", "missing_cells")
_COLLAPSED = ("identical_rows", "duplicate_rows")


class Examined(NamedTuple):
    """What ``examine`` found."""

    report: dict[str, Any]
    suggested: Given  # the options of the command to try
    profiles: dict[str, Array]
    inputs: list[Any]  # as they can be read once more


def examine(inputs: list[Any], given: Given, bins: int, stack: ExitStack) -> Examined:
    """Read the inputs as ``split`` would, with whatever further options they turn out to need."""
    tables = open_tables(inputs, resolve({"steps": 1} | given)[0], stack)

    def tidied(options: Options) -> Steady:
        with running.threads(None) as run:
            return tidy(tables, options, run, Saved())

    with report.captured() as said:
        steady, given = _fixed(tidied, given, [source.path for source in tables.data])
        while more := habits.of_layout(steady, given, [source.path for source in tables.data]):
            said.clear()
            steady, given = _fixed(tidied, given | more, [])
    for label, message in said:
        report.say(label, message)
    regular, table, axis, legend = steady, steady.table, steady.axis, steady.legend
    if more := habits.of_values(steady, given):
        with report.captured():
            regular, given = _fixed(tidied, given | more, [])
    suggested = suggest.window_options(regular, given, tidied)
    names = [without_secrets(item) if isinstance(item, str) else "FILE" for item in inputs]
    found = {
        "source": tables.data[0].name if len(tables.data) == 1 else " ".join(names),
        "files": len(tables.data),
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
        "command": suggest.command(names, suggested),
    }
    again = [source.location for source in tables.data] if names == ["-"] else inputs
    return Examined(
        found, suggested, profile.of_rows(table.values, steady.edges[1], legend.roles.features, bins), again
    )


def _fixed(tidied: Callable[[Options], Steady], given: Given, paths: list[str]) -> tuple[Steady, Given]:
    """The table, and the options that it took: those given, and the fixes of any refusals."""
    given = {name: value for name, value in given.items() if value is not None}
    while True:
        try:
            return tidied(resolve({"steps": 1} | given)[0]), given
        except FixableError as error:
            if given | error.fix == given:
                raise
            report.notice(f"{error.message}; {error.hint}")
            by_file = "--from-path" in error.hint and habits.series_from_paths(paths, given)
            given |= by_file or error.fix


def _columns(steady: Steady) -> list[dict[str, Any]]:
    roles, left_out = steady.legend.roles, steady.legend.left_out
    uses = {"target": roles.targets, "feature": roles.features, "time": roles.time, "id": roles.ids}
    uses |= {"known": roles.known, "static": roles.static, "label": roles.labels}
    role_of = left_out | {name: role for role, names in uses.items() for name in names}
    return [
        {"name": c.name, "role": role_of.get(c.name, "unused"), "missing": steady.missing.get(c.name, 0)}
        for c in steady.legend.heading.columns
        if c.name in role_of or not c.unnamed
    ]
