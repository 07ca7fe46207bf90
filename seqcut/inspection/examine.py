"""``inspect`` on a file: finding out how the file would be read, and which ``split`` command to suggest."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from seqcut.arrays import Array
from seqcut.engine import passes, threads
from seqcut.ingest.parsing.schema import Schema
from seqcut.ingest.pipeline import Ingested, ingest
from seqcut.inspection import profile, suggest
from seqcut.inspection.suggest import Given, Tradeoff, extra_reading_options, series_from_paths
from seqcut.make.inputs import open_tables
from seqcut.messages import notices
from seqcut.messages.errors import FixableError, SentinelError, SeqcutError
from seqcut.messages.hints import SERIES_BY_FILE
from seqcut.messages.locations import without_secrets
from seqcut.options.resolve import resolve
from seqcut.options.split import Options
from seqcut.options.values import normalise
from seqcut.table.table import Table

# These counts are not listed as cleaning: the report gives them elsewhere, and nothing changes without a policy.
_NOT_CLEANING = ("gaps", "missing_cells")
# These count the rows that were removed because they repeat the time of another row.
_COLLAPSED = ("identical_rows", "duplicate_rows")


class Examined(NamedTuple):
    """What ``examine`` found."""

    report: dict[str, Any]
    suggested: Given  # options with which split succeeds on the inputs: see Suggestion.runnable
    profiles: dict[str, Array]
    inputs: list[Any]  # in a form that can be read a second time, even if they came from stdin


def examine(inputs: list[Any], given: Given, bins: int, stack: ExitStack) -> Examined:
    """Read the inputs as ``split`` would, adding any options that they turn out to need, and suggest a command.

    ``given`` holds the user's options, and ``bins`` is the length of each profile. The inputs stay open until ``stack``
    is closed.
    """
    tables = open_tables(inputs, resolve({"steps": 1} | given)[0], stack)

    def read(options: Options) -> Ingested:
        with threads.threads(None) as executor, passes.run_by(passes.PassRunner(executor)):
            return ingest(tables, options.for_table())

    def read_table(options: Options) -> Table:
        return read(options).table

    reader = _FixingReader(read, [source.path for source in tables.data])
    with notices.captured() as remarks:
        ingested, given = reader.read_with_fixes(given)
    notices.repeat(remarks)
    regular = cleaned = ingested.table
    if extra := extra_reading_options(cleaned, given):
        regular, given = reader.reread_if_lossless(cleaned, given, extra)
    suggestion = suggest.window_options(regular, given, read_table, reader.declined)
    runnable = suggestion.runnable
    if reader.last_resort:
        lost = Tradeoff(reader.last_resort, regular.counts["duplicate_rows"], "drops {} that share a time with another")
        suggestion = suggest.as_needed_choice(suggestion, lost, read_table)
    if reader.sentinels:
        suggestion = suggest.with_undecided_sentinels(suggestion, reader.sentinels)
    names = [without_secrets(item) if isinstance(item, str) else "FILE" for item in inputs]
    report = {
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
        rereadable = [source.location for source in tables.data]
    else:
        rereadable = inputs
    profiles = profile.of_rows(cleaned.rows.values, cleaned.edges[1], cleaned.roles.features, bins)
    return Examined(report, runnable, profiles, rereadable)


class _FixingReader:
    """Reads the inputs, and after each refusal tries again with the options that the refusal suggests."""

    def __init__(self, read: Callable[[Options], Ingested], paths: list[str]) -> None:
        self._read = read
        self.paths = paths
        self.last_resort: Given = {}  # options that had to be added although they lose readings
        self.declined: list[Tradeoff] = []  # options that were not added because they lose readings
        self.sentinels: dict[str, int] = {}  # the values that were read as missing, with the number of cells of each

    def read_with_fixes(self, given: Given) -> tuple[Ingested, Given]:
        """Return the table and the options that it was read with: ``given``, plus the fixes of any refusals."""
        given = {name: value for name, value in given.items() if value is not None}
        try:
            return self._read(resolve({"steps": 1} | given)[0]), given
        except SentinelError as sentinel:
            if sentinel.value in self.sentinels:
                raise
            notices.notice(sentinel.message, *sentinel.advice)
            self.sentinels[sentinel.value] = sentinel.cells
            return self.read_with_fixes(given | {"na": (*given.get("na", ()), sentinel.value)})
        except FixableError as error:
            refusal = error
        fix = normalise(refusal.fix.values) if refusal.fix else {}
        notices.notice(refusal.message, *refusal.advice)
        if refusal.fix == SERIES_BY_FILE:
            fix = series_from_paths(self.paths, given)
        if given | fix != given:
            try:
                return self.read_with_fixes(given | fix)
            except SeqcutError:
                if not refusal.last_resort:
                    raise
        if not refusal.last_resort or given | dict(refusal.last_resort.values) == given:
            raise refusal
        self.last_resort = dict(refusal.last_resort.values)
        return self.read_with_fixes(given | self.last_resort)

    def reread_if_lossless(self, cleaned: Table, given: Given, extra: Given) -> tuple[Table, Given]:
        """Read the inputs again with the ``extra`` options, and return the new table and its options.

        If that changes the number of rows, return ``cleaned`` and ``given`` instead, and add a choice to ``declined``.
        """
        last_resort = self.last_resort
        with notices.captured():
            reread, used = self.read_with_fixes(given | extra)
        lost = len(cleaned.rows) - len(reread.table.rows)
        if not lost:
            return reread.table, used
        self.last_resort = last_resort
        added = {name: value for name, value in used.items() if given.get(name) != value}
        self.declined.append(Tradeoff(added, lost, "merges {} into others"))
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
    """Return the name, the role and the number of missing cells of each column, as the report lists them."""
    roles, left_out = cleaned.roles, cleaned.left_out
    names_by_role = {"target": roles.targets, "feature": roles.features, "time": roles.time, "id": roles.ids}
    names_by_role |= {"known": roles.known, "static": roles.static, "label": roles.labels}
    role_of = left_out | {name: role for role, names in names_by_role.items() for name in names}
    return [
        {
            "name": column.name,
            "role": role_of.get(column.name, "unused"),
            "missing": cleaned.missing.get(column.name, 0),
        }
        for column in schema.columns
        if column.name in role_of or not column.unnamed
    ]
