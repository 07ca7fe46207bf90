"""The error messages for a cell that cannot be read."""

import re

from seqcut.ingest.parsing import numbers
from seqcut.ingest.parsing.numbers import Kind
from seqcut.messages.errors import FixableError, SeqcutError
from seqcut.messages.hints import Fix, add, use
from seqcut.messages.wording import quote

_SKIP = add(skip_bad_rows=True).then("to leave the row out")


def bad_cell(where: str, column: str, cell: str, expected: str) -> SeqcutError:
    """Return the error for a cell that cannot be read. ``where`` names its file and line.

    ``expected`` is what the cell should have been: "date", "time", "id", "number", "pivoted number" or "integer". It
    may also name a likely cause: "zone" for an unclear zone abbreviation, "series" for a column that seems to hold
    series ids, or "text" for a column of words.
    """
    subject = f"{where}: {quote(cell)} in column {quote(column)}"
    kind = numbers.kind(cell)
    if expected == "id":
        return SeqcutError(f"{where}: the id in column {quote(column)} is blank", "name the series", _SKIP)
    if expected == "zone":
        hint = use("name the place whose clock it is, as in", tz="Asia/Kolkata")
        return SeqcutError(f"{subject} ends with a zone that could be any of several, or is not that of --tz", hint)
    if expected == "series":
        fix = use("it tells apart the rows of one time, so add", id=(column,))
        return FixableError(f"{subject} is not a number", fix, use("leave it out with", "exclude"), fix=fix)
    if expected == "pivoted number":
        as_missing = add(na=cell).then("to treat it as missing")
        return SeqcutError(
            f"{subject} is not a number", as_missing, "take the rows of any word that has text out of the file"
        )
    if expected == "text":
        message = f"{subject} is not a number, nor is any cell near it"
        return SeqcutError(
            message,
            add(categorical=(column,)).then("to code its words"),
            use("leave it out with", "exclude"),
        )
    if expected == "date" and (zone := re.search(r" ([A-Z][a-z]+/[\w/]+)$", cell)):
        hint = use("write the times with their offset, or without their zone and add", tz=zone[1])
        return SeqcutError(f"{subject} ends with the name of a zone, which seqcut does not read from a cell", hint)
    if expected in ("date", "time"):
        return SeqcutError(
            f"{subject} is not a {expected} in the column's format",
            "mend the cell",
            _SKIP,
            use("", "time_format").then("gives the column's format"),
        )
    if kind in (Kind.POINT_OR_THOUSANDS, Kind.COMMA_OR_THOUSANDS) and expected == "number":
        mark = "." if "." in cell else ","
        message = f"{subject} is ambiguous: {quote(mark)} could mark decimals or thousands"
        by_flag = Fix("add", {"decimal": mark, "thousands": mark}, alternatives=True)
        with_other_mark = cell.replace(mark, "," if mark == "." else ".")
        rewrite = f"write such numbers as {cell.replace(mark, '')} or as {with_other_mark}, whichever is meant"
        return SeqcutError(message, by_flag, rewrite)
    if kind is not Kind.WORD:
        message = f"{subject} is not written like the column's other {expected}s"
        return SeqcutError(message, "mend the cell", use("set", "decimal", "thousands"), _SKIP)
    as_text = use("use", "exclude", "categorical").when("it is a column of text")
    return SeqcutError(f"{subject} is not a number", add(na=cell).then("to treat it as missing"), as_text)
