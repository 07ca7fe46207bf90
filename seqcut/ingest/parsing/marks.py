"""Choosing the decimal and thousands marks of each column: by the flags, by the file, and by a dataset's own file."""

import itertools
from collections.abc import Callable
from dataclasses import replace

from seqcut.ingest.parsing import numbers
from seqcut.ingest.parsing.layout import Layout
from seqcut.ingest.parsing.schema import MELTED_VALUE, Column, Schema
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import choose
from seqcut.messages.wording import quote
from seqcut.table.settings import Spelling

# By a dataset's decimal mark, the cells that are in doubt once the separator suggests the other mark.
_READ_BOTH_WAYS = {
    ",": (numbers.Kind.POINT_OR_THOUSANDS,),
    ".": (numbers.Kind.COMMA_OR_THOUSANDS, numbers.Kind.POINT_OR_THOUSANDS),
}


def marks_chooser(layout: Layout, schema: Schema, saved: Spelling | None) -> Callable[[Column], tuple[str, str]]:
    """Return a function that gives the decimal mark and the thousands mark of a column of this input."""
    options = layout.options
    sep = layout.dialect.sep if layout.dialect else ","
    evidence = numbers.decimal_evidence(c.tally for c in layout.schema.columns if c.type is None)
    saved_marks = {}
    if saved and not options.given & {"decimal", "thousands"}:
        saved_marks = _saved_marks(schema, sep, saved)
        if _is_ruled_out(numbers.stated_decimal(options), evidence, sep, saved):  # The flags were for another export.
            options = replace(options, decimal=None, thousands=None)
    # The melted columns of a wide table become one column, so they share its marks.
    melted_marks = saved_marks.get(schema.features[0]) if schema.melt else None
    return lambda column: (
        saved_marks.get(column.name) or melted_marks or numbers.choose_marks(column.tally, evidence, sep, options)
    )


def _is_ruled_out(decimal: str | None, evidence: str, sep: str, saved: Spelling) -> bool:
    """Return whether a dataset's ``decimal`` mark is the new file's separator, or is not the mark that it shows."""
    return evidence not in ("", decimal) or (decimal == sep and saved.sep != sep)


def _saved_marks(schema: Schema, sep: str, saved: Spelling) -> dict[str, tuple[str, str]]:
    """Return, by column, the decimal and thousands marks of a saved dataset's columns that had a thousands mark.

    The result is empty if the new file shows that it writes numbers another way.
    """
    marks = {}
    for name in saved.marks:
        column = schema.find(name)
        if not column:
            continue
        decimal, thousands = saved.marks[name][0], saved.marks[name][1:]
        if schema.melt and column.position == MELTED_VALUE:
            file_columns = schema.melt.columns
        else:
            file_columns = [column]
        tallies = [each.tally for each in file_columns if each.type is None]
        decimal_in_file = numbers.decimal_evidence(tallies)
        if _is_ruled_out(decimal, decimal_in_file, sep, saved):
            return {}
        is_ambiguous = any(tally.kinds[kind] for tally, kind in itertools.product(tallies, _READ_BOTH_WAYS[decimal]))
        if is_ambiguous and not decimal_in_file and sep != saved.sep and decimal != numbers.usual_decimal(sep):
            raise SeqcutError(
                f"{schema.name} has another separator than the dataset's file, and the numbers in {quote(column.name)} "
                "may have decimals or thousands",
                choose("decimal", ".", ","),
            )
        if thousands:
            marks[column.name] = decimal, thousands
    return marks
