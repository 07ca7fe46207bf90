"""The typed cells of a sheet as the text that a CSV of the same table would hold."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from seqcut.core.table_options import Reading
from seqcut.prepare.spelling.numbers import Kind, kind

_DAY = dt.timedelta(days=1)
_DRIFT_MICROSECONDS = 20_000  # that a time may have gathered by being filled down as =A2+1/24
_JUDGED_ROWS = 1000


def as_written(rows: list[list[Any]], options: Reading) -> Iterator[tuple[Any, ...]]:
    """Yield the rows with each cell as it is to be written."""
    comma = _has_decimal_commas(rows, options)
    has_dates = any(isinstance(cell, dt.date) and cell.year > 1900 for row in rows[:_JUDGED_ROWS] for cell in row)
    columns = (_with_times_mended(column, has_dates) for column in zip(*rows, strict=True))
    return zip(*([_cell(value, comma) for value in column] for column in columns), strict=True)


def _has_decimal_commas(rows: list[list[Any]], options: Reading) -> bool:
    """Return whether the numbers that the sheet holds as text have a decimal comma."""
    if options.decimal or options.thousands:
        return options.decimal == "," or options.thousands == "."
    kinds = Counter(kind(cell.strip()) for row in rows[:_JUDGED_ROWS] for cell in row if isinstance(cell, str))
    return kinds[Kind.COMMA] > kinds[Kind.POINT]


def _cell(value: Any, comma: bool) -> Any:
    if isinstance(value, str):
        return " ".join(value.splitlines())
    if not isinstance(value, float):
        return value
    if value.is_integer() and abs(value) < 1e15:
        return int(value)  # A sheet has no integers, and an id 7 must not become 7.0.
    # A further 0 keeps three decimals from being taken for thousands.
    if repr(value)[-4:-3] == "." and "e" not in repr(value):
        text = f"{value!r}0"
    else:
        text = repr(value)
    return text.replace(".", ",") if comma else text


def _with_times_mended(column: Sequence[Any], has_dates: bool) -> Sequence[Any]:
    """Return a column with its durations as seconds or clock times, and without the drift of filling down."""
    kinds = set(map(type, column))
    if dt.timedelta in kinds:
        spans = (cell for cell in column if isinstance(cell, dt.timedelta))
        as_clock = has_dates and all(dt.timedelta(0) <= span <= _DAY for span in spans)
        return [_duration(cell, as_clock) if isinstance(cell, dt.timedelta) else cell for cell in column]
    if dt.time in kinds:
        column = ["24:00:00" if _is_first_midnight(cell) else cell for cell in column]
    moments = [cell for cell in column if isinstance(cell, dt.datetime | dt.time)]
    if moments and all(min(cell.microsecond, 10**6 - cell.microsecond) <= _DRIFT_MICROSECONDS for cell in moments):
        rounded = [_to_the_second(cell) if isinstance(cell, dt.datetime | dt.time) else cell for cell in column]
        if len(set(rounded)) == len(set(column)):  # Otherwise the fractions tell readings apart.
            return rounded
    return column


def _is_first_midnight(cell: Any) -> bool:
    """Return whether a cell is 24:00, which a sheet stores as the beginning of its first day."""
    return isinstance(cell, dt.date) and cell.year <= 1904 and cell.timetuple()[3:6] == (0, 0, 0)


def _duration(span: dt.timedelta, as_clock: bool) -> Any:
    if not as_clock:
        return round(span.total_seconds(), 3)
    minutes, seconds = divmod(round(span.total_seconds()), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def _to_the_second(cell: dt.datetime | dt.time) -> Any:
    if isinstance(cell, dt.time):
        since_midnight = dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
        return _duration(since_midnight, as_clock=True)
    return (cell + dt.timedelta(microseconds=500_000)).replace(microsecond=0)
