"""Reporting how the columns were read, and which were left out."""

from dataclasses import replace

from seqcut.ingest.parsing.numbers import LETTERS, STATUS
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.reshape.columns import sideways_error
from seqcut.ingest.steps.reshape.typed_draft import TypedDraft
from seqcut.messages.notices import notice, repeat
from seqcut.messages.wording import counted, listing, quote

_SUFFIXES = {
    "KMB": "with K, M and B as multipliers",
    LETTERS: "without the letters after its numbers",
    STATUS: "without the status letters after its numbers",
}


_LEFT_OUT = {"text": "text", "empty": "empty", "index": "a saved row index", "time": "further times"}


def report_columns(draft: TypedDraft) -> TypedDraft:
    """Report how the columns were read and which were left out, and record the reasons for the manifest.

    A table that has more numbered columns than rows is refused, since its time probably runs along the header.
    """
    raw, design, left_out = draft.raw, draft.design, draft.left_out
    data = raw.data
    first, *others = data.origins.schemas
    # A trailing separator makes a column that nobody thinks of as one.
    left_out = {n: why for n, why in left_out.items() if not (why == "empty" and design.schema.need(n).unnamed)}
    for why, words in _LEFT_OUT.items():
        if names := [name for name in left_out if left_out[name] == why]:
            notice(f"left out as {words}: {listing(names)}")
    for schema in others:
        if extra := [c.name for c in schema.columns if not c.unnamed and not first.find(c.name)]:
            notice(f"left out of {schema.name}, as {first.name} lacks them: {listing(extra)}")
    for typed in (data, *raw.joined):
        _report_signs_and_suffixes(typed)
    if design.numbered > len(data.table):
        size = f"{design.numbered:,} numbered columns and only {counted(len(data.table), 'row')}"
        raise sideways_error(f"{first.name} has {size}", "each row is a series")
    repeat(design.remarks)
    # To the manifest, a further time column is one more index of the rows.
    left_out = {name: "index" if why == "time" else why for name, why in left_out.items()}
    return replace(draft, left_out=left_out | {name: "unused" for name in design.unread if name not in left_out})


def _report_signs_and_suffixes(typed: TypedTable) -> None:
    """Report the currency signs, percent signs and suffixes that were taken off the numbers."""
    if typed.writing.signs:
        notice(f"read without their currency or percent signs: {listing(list(typed.writing.signs))}")
    for name, suffix in typed.writing.suffixes.items():
        how = _SUFFIXES.get(suffix) or f"without its unit {quote(suffix)}"
        notice(f"{quote(name)} is read {how}")
