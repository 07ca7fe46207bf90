"""How a file would be read, and the ``split`` command to try on it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from seqcut.core import report
from seqcut.core.arrays import Array
from seqcut.core.errors import FixableError
from seqcut.core.hints import SERIES_BY_FILE
from seqcut.core.locations import without_secrets
from seqcut.core.options import Options
from seqcut.core.resolve import resolve
from seqcut.jobs.look import heuristics, profile, suggest
from seqcut.jobs.look.suggest import Given
from seqcut.jobs.make import running
from seqcut.jobs.make.inputs import open_tables
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.pipeline import tidy
from seqcut.prepare.table import passes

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

    def tidied(options: Options) -> CleanTable:
        with running.threads(None) as executor, passes.run_by(passes.PassRunner(executor)):
            return tidy(tables, options.for_table())

    with report.captured() as said:
        cleaned, given = _fixed(tidied, given, [source.path for source in tables.data])
        while more := heuristics.of_layout(cleaned, given, [source.path for source in tables.data]):
            said.clear()
            cleaned, given = _fixed(tidied, given | more, [])
    report.repeat(said)
    regular, table, axis, info = cleaned, cleaned.table, cleaned.axis, cleaned.info
    if more := heuristics.of_values(cleaned, given):
        with report.captured():
            regular, given = _fixed(tidied, given | more, [])
    suggested = suggest.window_options(regular, given, tidied)
    names = [without_secrets(item) if isinstance(item, str) else "FILE" for item in inputs]
    found = {
        "source": tables.data[0].name if len(tables.data) == 1 else " ".join(names),
        "files": len(tables.data),
        "format": info.writing.format,
        "encoding": next(iter(info.writing.encodings), None),
        "sep": info.writing.sep,
        "decimal": info.writing.decimal,
        "header": info.writing.header,
        "rows": cleaned.counts["resampled_rows"] or len(table) + sum(cleaned.counts[why] for why in _COLLAPSED),
        "series": len(info.series),
        "time": axis.clock.kind,
        "first": table.shown(int(table.time.argmin()), axis.step),
        "last": table.shown(int(table.time.argmax()), axis.step),
        "step": str(axis.step),
        "gaps": cleaned.gaps.count,
        "widest_gap": cleaned.gaps.widest or None,
        "duplicates": sum(cleaned.counts[why] for why in _COLLAPSED),
        "missing_cells": sum(cleaned.missing.values()),
        "columns": _columns(cleaned),
        "cleaning": {why: count for why, count in cleaned.counts.items() if count and why not in _NOT_CLEANING},
        "command": suggest.command(names, suggested),
    }
    again = [source.location for source in tables.data] if names == ["-"] else inputs
    return Examined(found, suggested, profile.of_rows(table.values, cleaned.edges[1], info.roles.features, bins), again)


def _fixed(tidied: Callable[[Options], CleanTable], given: Given, paths: list[str]) -> tuple[CleanTable, Given]:
    """The table, and the options that it took: those given, and the fixes of any refusals."""
    given = {name: value for name, value in given.items() if value is not None}
    while True:
        try:
            return tidied(resolve({"steps": 1} | given)[0]), given
        except FixableError as error:
            if not error.fix or given | dict(error.fix.values) == given:
                raise
            report.notice(error.message, *error.advice)
            by_file = SERIES_BY_FILE in error.advice and heuristics.series_from_paths(paths, given)
            given |= by_file or error.fix.values


def _columns(cleaned: CleanTable) -> list[dict[str, Any]]:
    roles, left_out = cleaned.info.roles, cleaned.info.left_out
    uses = {"target": roles.targets, "feature": roles.features, "time": roles.time, "id": roles.ids}
    uses |= {"known": roles.known, "static": roles.static, "label": roles.labels}
    role_of = left_out | {name: role for role, names in uses.items() for name in names}
    return [
        {"name": c.name, "role": role_of.get(c.name, "unused"), "missing": cleaned.missing.get(c.name, 0)}
        for c in cleaned.info.schema.columns
        if c.name in role_of or not c.unnamed
    ]
