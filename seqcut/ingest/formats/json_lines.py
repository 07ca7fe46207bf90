"""JSON Lines: an object on each line, which is a row or, as GluonTS writes it, a whole series."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, ramps
from seqcut.arrow import pc, to_arrow, to_numpy, whole
from seqcut.ingest.formats import foreign
from seqcut.ingest.formats.csv.dialect import SAMPLE_ROWS
from seqcut.ingest.formats.csv.text import TextChunk
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.formats.tsf import refuse_sparse, rows_by_line
from seqcut.ingest.parsing.layout import as_text
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.time import dates
from seqcut.time.step import DAY, Step, days

_FLATTEN = "pandas.json_normalize([json.loads(line) for line in open({})])"
_MOST_ITEMS = 100  # of a list that stands for several columns


def read(chunks: Iterable[TextChunk], source: Source) -> tuple[Any, list[int]]:
    """Return a table with a row for each object, and the number of the line on which each stands.

    Numbers stay text, as in a CSV. So long ids keep their digits, and markers of missing cells may stand among them.
    """
    tables, numbers, keys, cells = [], list[int](), set[str](), 0
    for chunk in chunks:
        lines = np.array(chunk.data.split(b"\n"), object)
        (filled,) = np.array(list(map(bytes.strip, lines)), bool).nonzero()
        numbers += (filled + chunk.first_line).tolist()
        objects = _parsed(lines[filled], filled + chunk.first_line, source)
        keys, cells = keys.union(*objects), cells + sum(map(len, objects))
        refuse_sparse(source.name, len(numbers) * len(keys), cells, "give every line the same keys")
        if objects:
            tables.append(_of_one_type(lambda objects=objects: pa.Table.from_struct_array(pa.array(objects)), source))
    return _of_one_type(lambda: pa.concat_tables(tables, promote_options="permissive"), source), numbers


def _parsed(lines: Array, numbers: Array, source: Source) -> list[dict[str, Any]]:
    hint = "write one object on each line"
    try:
        objects = json.loads(b"[%s]" % b",\n".join(lines), parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise SeqcutError(
            f"{source.name}, line {numbers[error.lineno - 1]:,} is not valid JSON: {error.msg}", hint
        ) from None
    except RecursionError:
        raise foreign.refusal(source, "a nested JSON", _FLATTEN) from None
    if len(objects) != len(lines) or set(map(type, objects)) - {dict}:
        raise SeqcutError(f"{source.name} is not valid JSON Lines: some line holds something else", hint)
    return objects


def _of_one_type(make_table: Callable[..., Any], source: Source) -> Any:
    try:
        table = make_table()
    except (pa.ArrowException, UnicodeError) as error:
        raise SeqcutError(
            f"{source.name} is not valid JSON Lines: {error}", "give each key values of one type"
        ) from None
    if any("struct<" in str(field.type) for field in table.schema):
        raise foreign.refusal(source, "a nested JSON", _FLATTEN)
    return table


def as_series(table: Any, lines: list[int], source: Source, freq: str | None) -> tuple[Any, Array, Array]:
    """Return lines that have a ``start`` and a list as a long table, the line of each row, and ``rows_by_line``."""
    columns = {name: whole(table[name]) for name in table.column_names}
    if "start" not in columns or "target" not in columns or not pa.types.is_list(columns["target"].type):
        raise foreign.refusal(source, "a nested JSON", _FLATTEN)
    if not freq:
        message = f"{source.name} gives the start of each series, but not its step"
        raise SeqcutError(message, use("give the step, as in", freq="D"))
    step, starts = Step.parse(freq, "--freq"), columns.pop("start")
    columns = dict(pair for name, cells in columns.items() for pair in _with_one_axis(name, cells))
    counts = _lengths(columns.get("target", columns.get("target_0", starts)))
    if not counts.any():
        raise foreign.refusal(source, "a nested JSON", _FLATTEN)
    series = np.arange(len(counts)).repeat(counts)
    time = step.advance(_first_times(starts, step, lines, source)[series], ramps(counts))
    long = {"time": to_arrow(time).view(pa.timestamp("us"))}
    for name, cells in columns.items():
        if not pa.types.is_list(cells.type):
            long[name] = cells.take(to_arrow(series))
        elif np.array_equal(_lengths(cells), counts):
            long[name] = pc.replace_substring_regex(as_text(cells.flatten()), "^Nan$", "NaN")
        elif items := _items(name, cells):
            long |= {own: item.take(to_arrow(series)) for own, item in items.items()}
        else:
            notice(f"left out {quote(name)}, whose lists are not as long as those of the target")
    return pa.table(long), series, rows_by_line(lines, counts)


def _lengths(cells: Any) -> Array:
    if not pa.types.is_list(cells.type):
        return np.zeros(len(cells), np.int64)
    return to_numpy(pc.list_value_length(cells), 0)


def _items(name: str, cells: Any) -> dict[str, Any]:
    """Return a column for each item of lists that are all equally long, and short. Other lists give none."""
    lengths = _lengths(cells)
    if lengths.min() != lengths.max() or lengths[0] > _MOST_ITEMS:
        return {}
    return {f"{name}_{place}": pc.list_element(cells, place) for place in range(lengths[0])}


def _with_one_axis(name: str, cells: Any) -> Iterable[tuple[str, Any]]:
    """Return a column as it is or, where it holds a list for each of several variables, a column for each."""
    has_two_axes = pa.types.is_list(cells.type) and pa.types.is_list(cells.type.value_type)
    if has_two_axes and (items := _items(name, cells)):
        return items.items()
    return [(name, cells)]


def _first_times(starts: Any, step: Step, lines: list[int], source: Source) -> Array:
    """Return the first time of each series. A start may be a period, such as 1980, 2020Q1 or a week with its end."""
    cells = pc.replace_substring_regex(as_text(starts), r"/\d{4}-.*$", "")
    cells = pc.replace_substring_regex(cells, r"^(\d{4})$", r"\1-01")
    form = dates.detect(cells.drop_null()[:SAMPLE_ROWS].to_pylist())[0] or dates.YEAR_FIRST
    found, bad = dates.parse(cells, dates.YEAR_FIRST if form.may_pack else form)
    if bad.any():
        message = f"{source.name}, line {lines[bad.argmax()]:,}: the start is not a date"
        raise SeqcutError(message, "write it as 2020-01-31 00:00:00")
    if step.unit == "business":  # As for pandas' periods, a start in a weekend means the Monday after.
        return np.busday_offset(days(found["time"]), 0, roll="forward").view(np.int64) * DAY
    return found["time"]
