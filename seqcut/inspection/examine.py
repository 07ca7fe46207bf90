"""How a file would be read, and the ``split`` command to try on it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from seqcut.arrays import Array
from seqcut.engine import passes, threads
from seqcut.ingest.parsing.schema import Schema
from seqcut.ingest.pipeline import Ingested, ingest
from seqcut.inspection import profile, suggest
from seqcut.inspection.suggest import Given, Tradeoff, of_values, series_from_paths
from seqcut.make.inputs import open_tables
from seqcut.messages import notices
from seqcut.messages.errors import FixableError, SeqcutError
from seqcut.messages.hints import SERIES_BY_FILE
from seqcut.messages.locations import without_secrets
from seqcut.options.resolve import resolve
from seqcut.options.split import Options
from seqcut.table.table import Table

# What the report says in other words, or is no change until a policy is chosen.
_NOT_CLEANING = ("gaps", "missing_cells")
_COLLAPSED = ("identical_rows", "duplicate_rows")


class Examined(NamedTuple):
    """What ``examine`` found."""

    report: dict[str, Any]
    suggested: Given  # the options of the command to try, with any choice that it needs
    profiles: dict[str, Array]
    inputs: list[Any]  # as they can be read once more


def examine(inputs: list[Any], given: Given, bins: int, stack: ExitStack) -> Examined:
    """Read the inputs as ``split`` would, with whatever further options they turn out to need."""
    tables = open_tables(inputs, resolve({"steps": 1} | given)[0], stack)

    def read(options: Options) -> Ingested:
        with threads.threads(None) as executor, passes.run_by(passes.PassRunner(executor)):
            return ingest(tables, options.for_table())

    def tidied(options: Options) -> Table:
        return read(options).table

    reading = _Reading(read, [source.path for source in tables.data])
    with notices.captured() as said:
        ingested, given = reading.fixed(given)
    notices.repeat(said)
    regular = cleaned = ingested.table
    if more := of_values(cleaned, given):
        regular, given = reading.if_lossless(cleaned, given, more)
    suggestion = suggest.window_options(regular, given, tidied, reading.declined)
    runnable = suggestion.runnable
    if reading.last_resort:
        lost = Tradeoff(
            reading.last_resort, regular.counts["duplicate_rows"], "drops {} that share a time with another"
        )
        suggestion = suggest.left_to_the_user(suggestion, lost, tidied)
    names = [without_secrets(item) if isinstance(item, str) else "FILE" for item in inputs]
    found = {
        "source": tables.data[0].name if len(tables.data) == 1 else " ".join(names),
        "files": len(tables.data),
        **_facts(ingested),
        "command": suggest.command(names, suggestion.options),
        "needs_a_choice": bool(suggestion.needed),
        "choices": [
            *(choice.to_json(needed=True) for choice in suggestion.needed),
            *(choice.to_json(needed=False) for choice in suggestion.optional),
        ],
    }
    if names == ["-"]:
        again = [source.location for source in tables.data]
    else:
        again = inputs
    return Examined(
        found, runnable, profile.of_rows(cleaned.rows.values, cleaned.edges[1], cleaned.roles.features, bins), again
    )


class _Reading:
    """Reads the inputs, and gets past refusals by the fixes that they offer."""

    def __init__(self, read: Callable[[Options], Ingested], paths: list[str]) -> None:
        self._read, self.paths = read, paths
        self.last_resort: Given = {}  # what had to be added although it loses readings
        self.declined: list[Tradeoff] = []  # the ways of reading that lose readings, and are left to the user

    def fixed(self, given: Given) -> tuple[Ingested, Given]:
        """Return the table, and the options that it took: those given, and the fixes of any refusals."""
        given = {name: value for name, value in given.items() if value is not None}
        try:
            return self._read(resolve({"steps": 1} | given)[0]), given
        except FixableError as error:
            refusal = error
        notices.notice(refusal.message, *refusal.advice)
        fix = dict(refusal.fix.values) if refusal.fix else {}
        if refusal.fix == SERIES_BY_FILE:
            fix = series_from_paths(self.paths, given)
        if given | fix != given:
            try:
                return self.fixed(given | fix)
            except SeqcutError:
                if not refusal.last_resort:
                    raise
        if not refusal.last_resort or given | dict(refusal.last_resort.values) == given:
            raise refusal
        self.last_resort = dict(refusal.last_resort.values)
        return self.fixed(given | self.last_resort)

    def if_lossless(self, cleaned: Table, given: Given, more: Given) -> tuple[Table, Given]:
        """Return the table under ``more`` options, unless they would merge rows. Those are offered as a choice."""
        before = self.last_resort
        with notices.captured():
            changed, taken = self.fixed(given | more)
        if not (lost := len(cleaned.rows) - len(changed.table.rows)):
            return changed.table, taken
        self.last_resort = before
        flags = {name: value for name, value in taken.items() if given.get(name) != value}
        self.declined.append(Tradeoff(flags, lost, "merges {} into others"))
        return cleaned, given


def _facts(ingested: Ingested) -> dict[str, Any]:
    """Return the part of the report that says how the table was read, and what it holds."""
    cleaned, writing = ingested.table, ingested.writing
    table, axis = cleaned.rows, cleaned.axis
    return {
        "format": writing.format,
        "encoding": writing.encoding,
        "sep": writing.sep,
        "decimal": writing.decimal,
        "header": writing.header,
        "rows": cleaned.counts["resampled_rows"] or len(table) + sum(cleaned.counts[why] for why in _COLLAPSED),
        "series": len(cleaned.series),
        "time": axis.clock.kind,
        "first": table.shown(int(table.time.argmin()), axis.step),
        "last": table.shown(int(table.time.argmax()), axis.step),
        "step": str(axis.step),
        "gaps": cleaned.gaps.count,
        "widest_gap": cleaned.gaps.widest or None,
        "duplicates": sum(cleaned.counts[why] for why in _COLLAPSED),
        "missing_cells": sum(cleaned.missing.values()),
        "columns": _columns(cleaned, ingested.schema),
        "cleaning": {why: count for why, count in cleaned.counts.items() if count and why not in _NOT_CLEANING},
    }


def _columns(cleaned: Table, schema: Schema) -> list[dict[str, Any]]:
    roles, left_out = cleaned.roles, cleaned.left_out
    uses = {"target": roles.targets, "feature": roles.features, "time": roles.time, "id": roles.ids}
    uses |= {"known": roles.known, "static": roles.static, "label": roles.labels}
    role_of = left_out | {name: role for role, names in uses.items() for name in names}
    return [
        {"name": c.name, "role": role_of.get(c.name, "unused"), "missing": cleaned.missing.get(c.name, 0)}
        for c in schema.columns
        if c.name in role_of or not c.unnamed
    ]
