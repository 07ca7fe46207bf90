"""The flags that apply to a joined table and to a label file. The other reading flags describe only the input."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import NamedTuple

from seqcut.messages.notices import offering
from seqcut.options.declare import flags
from seqcut.options.table import Names, Reading, TableOptions

_READING_OF_JOINED = ("na", "not_na", "suffix", "dayfirst", "encoding", "skip_bad_rows", "tz")
_READING_OF_LABELS = ("na", "decimal", "thousands", "encoding")


class SideTable(NamedTuple):
    """A kind of table that is read beside the input."""

    noun: str
    options: TableOptions  # with which it is read
    flags: frozenset[str]  # that a hint about it may name
    optional: Names = ()  # A table that gives only these columns may have no rows. They are then 0, or unknown labels.


def joined_table(options: TableOptions, optional: Names) -> SideTable:
    """Return how a joined table is read, given the options of the command and the columns that may be empty."""
    about_columns = flags(TableOptions).keys() - flags(Reading).keys()
    named = frozenset([*_READING_OF_JOINED, "monthfirst", *about_columns])
    return SideTable("joined table", _only(options, _READING_OF_JOINED), named, optional)


def label_file(options: TableOptions) -> SideTable:
    """Return how a label file is read, given the options of the command."""
    taken = _only(options, _READING_OF_LABELS)
    if options.header is False:
        taken = replace(taken, header=False)
    return SideTable("label file", taken, frozenset([*_READING_OF_LABELS, "no_header", "label_type"]))


def _only(options: TableOptions, names: tuple[str, ...]) -> TableOptions:
    """Return the named options, with the defaults for all others."""
    return TableOptions(**{name: getattr(options, name) for name in names})


def hints_for(side: SideTable | None) -> AbstractContextManager[None]:
    """Return a context in which hints name only the flags that apply to this table. None stands for the input."""
    if side is None:
        return nullcontext()
    otherwise = f"save the {side.noun} as a CSV with one line of names, ISO dates and plain numbers"
    return offering(side.flags, otherwise)
