"""Finding the column, or the columns, that hold the time."""

import re

from seqcut.core.errors import SeqcutError, listing
from seqcut.core.options import Options
from seqcut.prepare.read.value import Heading, Names
from seqcut.prepare.spelling import dates
from seqcut.prepare.spelling.numbers import Kind, kind

_TIME_NAMES = ("time", "timestamp", "date", "datetime")
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


def has_time_name(name: str) -> bool:
    """Whether a column is named as times are."""
    return name.casefold() in _TIME_NAMES


def time_columns(heading: Heading, options: Options, taken: set[str]) -> Names:
    """Those of ``--time``, or else the likeliest that no other flag has ``taken``."""
    if [name.lower() for name in options.time] == ["none"]:
        return ()
    if options.time:
        names = heading.named(options.time, "--time")
        if all(name.casefold() in _DATE_PARTS for name in names) and not options.time_format:
            return tuple(sorted(names, key=lambda name: _DATE_PARTS.index(name.casefold())))
        return names
    strptime = dates.strptime_of(options.time_format)
    # Among several columns of dates, the one named as such wins wherever it stands.
    free = sorted((c for c in heading.columns if c.name not in taken), key=lambda c: not has_time_name(c.name))
    for column in free:
        if column.temporal:
            return (column.name,)
        if strptime or not column.tally.numeric:
            share = dates.detect(heading.date_cells([column]), strptime)[1]
            if share >= 0.5 or (share and has_time_name(column.name)):
                return (column.name,)
    for column in filter(lambda c: has_time_name(c.name), free):
        cells = heading.date_cells([column])
        with_year = [c for c in cells if kind(c) is Kind.WORD and re.search(r"(?<![\d.])(19|20)\d\d(?!\d)", c)]
        if column.tally.numeric or 2 * len(with_year) > len(cells):
            return (column.name,)
    if options.time_format or options.freq or options.resample or options.tz:
        raise SeqcutError(
            f"{heading.name} has no column of dates among {listing([c.name for c in free])}",
            "name it with --time COL",
        )
    return ()
