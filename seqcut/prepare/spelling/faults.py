"""The refusal of a cell that cannot be read."""

from seqcut.core.errors import FixableError, SeqcutError, argument, quote
from seqcut.prepare.spelling import numbers
from seqcut.prepare.spelling.numbers import Kind


def bad_cell(where: str, column: str, cell: str, expected: str) -> SeqcutError:
    """The refusal of a cell that should have been an ``expected``: a date, time, id, number or integer."""
    subject, skip = (
        f"{where}: {quote(cell)} in column {quote(column)}",
        "add --skip-bad-rows to leave the row out",
    )
    kind = numbers.kind(cell)
    if expected == "id":
        return SeqcutError(f"{where}: the id in column {quote(column)} is blank", f"name the series, or {skip}")
    if expected == "zone":
        hint = "name the place whose clock it is with --tz, such as --tz Asia/Kolkata"
        return SeqcutError(f"{subject} ends with a zone that could be any of several, or is not that of --tz", hint)
    if expected == "series":
        hint = f"it tells apart the rows of one time, so add --id {argument([column])}; or leave it out with --exclude"
        return FixableError(f"{subject} is not a number", hint, {"id": (column,)})
    if expected in ("date", "time"):
        hint = f"mend the cell, or {skip}; --time-format gives the column's format, and --time none ignores it"
        return SeqcutError(f"{subject} is not a {expected} in the column's format", hint)
    if kind in (Kind.POINT_OR_THOUSANDS, Kind.COMMA_OR_THOUSANDS) and expected == "number":
        mark = "." if "." in cell else ","
        message = f"{subject} is ambiguous: {quote(mark)} could mark decimals or thousands"
        return SeqcutError(message, f"add --decimal {mark} or --thousands {mark}")
    if kind is not Kind.WORD:
        message = f"{subject} is not written like the column's other {expected}s"
        return SeqcutError(message, f"mend the cell, set --decimal and --thousands, or {skip}")
    hint = f"add --na {quote(cell)} to treat it as missing; for a column of text, use --exclude or --categorical"
    return SeqcutError(f"{subject} is not a number", hint)
