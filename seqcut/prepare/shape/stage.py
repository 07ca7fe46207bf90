"""From typed columns to one long table."""

from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.core.axis import Clock
from seqcut.core.errors import SeqcutError, listing, quote
from seqcut.core.options import Reading
from seqcut.core.report import notice, progress, warn
from seqcut.prepare.read.value import Raw, Typed
from seqcut.prepare.shape.clock import settle
from seqcut.prepare.shape.design import Design
from seqcut.prepare.shape.series import number_series
from seqcut.prepare.shape.time_columns import has_time_name
from seqcut.prepare.shape.value import Legend, Roles, Shaped
from seqcut.prepare.table.spill import column_of

_LEFT_OUT = {"text": "text", "empty": "empty", "index": "a saved row index"}


def shape(raw: Raw[Design], options: Reading, saved: Clock | None) -> Shaped:
    """``saved`` is how the times were read when the dataset that is being applied was made."""
    design, data, roles = raw.design, raw.data, raw.design.roles
    left_out = design.left_out | dict.fromkeys(data.texts, "text")
    _refuse_if_useless(design, left_out)
    if raw.labels:
        data = _with_labels(data, raw.labels, roles)
    left_out = _tell_columns(data, roles, left_out)

    progress("cleaning")
    data, clock = settle(data, options, saved)
    if saved and clock.kind != saved.kind:
        raise SeqcutError(
            f"the time column was read as {clock.kind}, and the dataset's as {saved.kind}",
            "say how to read it with --time-format",
        )
    table, series = number_series(data, roles)
    return Shaped(table, Legend(roles, series, data.words, left_out, data.origins, data.writing), clock, data.counts)


def _refuse_if_useless(design: Design, left_out: dict[str, str]) -> None:
    if not design.roles.features:
        found = "; ".join(f"{quote(name)} is {why}" for name, why in list(left_out.items())[:5])
        raise SeqcutError(
            f"{design.data.headings[0].name} has no numeric column to use" + (f": {found}" if found else ""),
            "check --sep, --decimal and --skip-rows, or name the columns with --features",
        )
    if design.forecasts and not design.roles.targets:
        raise SeqcutError("every feature is categorical, so there is no default target", "name one with --target")


def _with_labels(data: Typed, labels: Typed, roles: Roles) -> Typed:
    """The columns of a label file appended, row for row."""
    table, heading = data.table, labels.origins.headings[0]
    if len(table) != len(labels.table):
        skipped = "; --skip-bad-rows left rows out, so use --label-column" if data.counts["bad_rows"] else ""
        raise SeqcutError(
            f"{heading.name} has {len(labels.table):,} rows of labels, and the input has {len(table):,} rows",
            f"give one label per row; {quote(heading.columns[0].sample[0])} was read as the first{skipped}",
        )
    values = column_of(np.hstack([table.values[part], labels.table.values[part]]) for part in table.blocks())
    words: dict[str, Any] = dict(zip(roles.labels, labels.words.values(), strict=False))
    return replace(data, table=replace(table, values=values), words=data.words | words)


def _tell_columns(data: Typed, roles: Roles, left_out: dict[str, str]) -> dict[str, str]:
    """Report how the columns were read, and return those that were left out."""
    first, *others = data.origins.headings
    # A trailing separator makes a column that nobody thinks of as one.
    left_out = {n: why for n, why in left_out.items() if not (why == "empty" and first.need(n).unnamed)}
    for why, words in _LEFT_OUT.items():
        if names := [name for name in left_out if left_out[name] == why]:
            notice(f"left out as {words}: {listing(names)}")
    if not roles.time and (name := next(filter(has_time_name, left_out), None)):
        warn(f"{quote(name)} holds no dates, so row order is time; --time and --time-format can say otherwise")
    for heading in others:
        if extra := [c.name for c in heading.columns if not c.unnamed and not first.find(c.name)]:
            notice(f"left out of {heading.name}, as {first.name} lacks them: {listing(extra)}")
    if data.writing.signed:
        notice(f"read without their currency or percent signs: {listing(data.writing.signed)}")
    if "cp1252" in data.writing.encodings:
        notice("text is read as cp1252; if names look wrong, set --encoding")
    return left_out
