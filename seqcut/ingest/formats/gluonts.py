"""The JSON Lines of GluonTS, in which each line is a whole series."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, ramps
from seqcut.arrow import pc, to_arrow, to_numpy, whole
from seqcut.ingest.formats.csv.dialect import SAMPLE_ROWS
from seqcut.ingest.formats.json_lines import MAX_ITEMS, too_nested
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.formats.tsf import rows_by_line
from seqcut.ingest.parsing.layout import as_text
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.time import dates
from seqcut.time.step import DAY, Step, days


def as_series(table: Any, line_numbers: Array, source: Source, freq: str | None) -> tuple[Any, Array, Array]:
    """Return a table of GluonTS series as a long table, the series of each row, and the file's ``rows_by_line``.

    Each row of ``table`` is one series, with a ``start`` and a list named ``target``. ``freq`` is the time step.
    """
    columns = {name: whole(table[name]) for name in table.column_names}
    if "start" not in columns or "target" not in columns or not pa.types.is_list(columns["target"].type):
        raise too_nested(source)
    if not freq:
        message = f"{source.name} gives the start of each series, but not its step"
        raise SeqcutError(message, use("give the step, as in", freq="D"))
    step = Step.parse(freq, "--freq")
    starts = columns.pop("start")
    columns = dict(pair for name, cells in columns.items() for pair in _split_by_variable(name, cells))
    counts = _list_lengths(columns.get("target", columns.get("target_0", starts)))
    if not counts.any():
        raise too_nested(source)
    series = np.arange(len(counts)).repeat(counts)
    time = step.advance(_first_times(starts, step, line_numbers, source)[series], ramps(counts))
    long_columns = {"time": to_arrow(time).view(pa.timestamp("us"))}
    for name, cells in columns.items():
        if not pa.types.is_list(cells.type):
            long_columns[name] = cells.take(to_arrow(series))
        elif np.array_equal(_list_lengths(cells), counts):
            long_columns[name] = pc.replace_substring_regex(as_text(cells.flatten()), "^Nan$", "NaN")
        elif items := _item_columns(name, cells):
            long_columns |= {item_name: item.take(to_arrow(series)) for item_name, item in items.items()}
        else:
            notice(f"left out {quote(name)}, whose lists are not as long as those of the target")
    return pa.table(long_columns), series, rows_by_line(line_numbers, counts)


def _list_lengths(cells: Any) -> Array:
    """Return the length of the list in each cell, or zeros if the column does not hold lists."""
    if not pa.types.is_list(cells.type):
        return np.zeros(len(cells), np.int64)
    return to_numpy(pc.list_value_length(cells), 0)


def _item_columns(name: str, cells: Any) -> dict[str, Any]:
    """Return a column for each position in the lists of ``cells``, named ``name_0``, ``name_1`` and so on.

    The result is empty if the lists differ in length or are too long.
    """
    lengths = _list_lengths(cells)
    if lengths.min() != lengths.max() or lengths[0] > MAX_ITEMS:
        return {}
    return {f"{name}_{place}": pc.list_element(cells, place) for place in range(lengths[0])}


def _split_by_variable(name: str, cells: Any) -> Iterable[tuple[str, Any]]:
    """Return (name, column) pairs: one for each variable if the cells hold a list per variable, or else just one."""
    has_two_axes = pa.types.is_list(cells.type) and pa.types.is_list(cells.type.value_type)
    if has_two_axes:
        items = _item_columns(name, cells)
        if items:
            return items.items()
    return [(name, cells)]


def _first_times(starts: Any, step: Step, line_numbers: Array, source: Source) -> Array:
    """Return the first time of each series. A start may be a period, such as 1980, 2020Q1 or a week with its end."""
    cells = pc.replace_substring_regex(as_text(starts), r"/\d{4}-.*$", "")
    cells = pc.replace_substring_regex(cells, r"^(\d{4})$", r"\1-01")
    form = dates.detect(cells.drop_null()[:SAMPLE_ROWS].to_pylist())[0] or dates.YEAR_FIRST
    parsed, bad = dates.parse(cells, dates.YEAR_FIRST if form.may_pack else form)
    if bad.any():
        message = f"{source.name}, line {line_numbers[bad.argmax()]:,}: the start is not a date"
        raise SeqcutError(message, "write it as 2020-01-31 00:00:00")
    if step.unit == "business":  # As for pandas' periods, a start in a weekend means the Monday after.
        return np.busday_offset(days(parsed["time"]), 0, roll="forward").view(np.int64) * DAY
    return parsed["time"]
