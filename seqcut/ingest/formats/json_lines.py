"""JSON Lines: an object on each line, which is a row or, as GluonTS writes it, a whole series."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as pa_json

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

_FLATTENING_READER = "pandas.json_normalize([json.loads(line) for line in open({})])"
_SAMPLED_LINES = 100
_LARGEST_EXACT = 1e10  # From here on Arrow writes a float with an exponent, and soon with fewer digits.
_MAX_ITEMS = 100  # in a list that is spread over a column for each item


def read(chunks: Iterable[TextChunk], source: Source) -> tuple[Any, Array]:
    """Return a table with a row for each object, and the line number of each row."""
    chunks = list(chunks)
    if (table := _read_plain_rows(chunks)) is not None:
        line_numbers = np.arange(len(table)) + 1
    else:
        table, line_numbers = _read_any_objects(chunks, source)
    _refuse_respelled_keys(table, line_numbers, source)
    return table, line_numbers


def _refuse_respelled_keys(table: Any, line_numbers: Array, source: Source) -> None:
    """Refuse a key that takes the place of another in another letter case, since its values would seem missing."""
    spellings: dict[str, str] = {}
    for name in table.column_names:
        first = spellings.setdefault(name.casefold(), name)
        if first == name or len(name) == 1:  # T and t are two quantities.
            continue
        has_first, has_name = (to_numpy(pc.is_valid(table[each])) for each in (first, name))
        if has_first.any() and has_name.any() and not (has_first & has_name).any():
            raise SeqcutError(
                f"{source.name}, line {line_numbers[has_name.argmax()]:,} has the key {quote(name)}, "
                f"where other lines have {quote(first)}",
                "spell the key alike on all lines, or give two quantities names that differ in more than case",
            )


def _read_plain_rows(chunks: list[TextChunk]) -> Any:
    """Return the table as Arrow's parser reads it, or None unless every line is a flat row like the first ones."""
    if not all(chunk.data.startswith(b"{") and chunk.data.count(b"\n{") == chunk.lines - 1 for chunk in chunks):
        return None
    try:
        first_lines = chunks[0].data.split(b"\n", _SAMPLED_LINES)[:-1]
        options = pa_json.ParseOptions(_schema_of(first_lines), unexpected_field_behavior="error")
        tables = []
        for chunk in chunks:
            if chunk.lines * len(options.explicit_schema) > len(chunk.data):  # Most keys are absent from most lines.
                return None
            whole_chunk = pa_json.ReadOptions(use_threads=False, block_size=len(chunk.data))
            tables.append(pa_json.read_json(pa.BufferReader(chunk.data), whole_chunk, options))
    except pa.ArrowException:
        return None
    table = pa.concat_tables(tables)
    floats = [column for column in table.columns if column.type == pa.float64()]
    may_have_lost_digits = any((pc.max(pc.abs(column)).as_py() or 0) >= _LARGEST_EXACT for column in floats)
    return None if may_have_lost_digits or len(table) != sum(chunk.lines for chunk in chunks) else table


def _schema_of(lines: list[bytes]) -> Any:
    """Return the keys of some lines with the types of their values, but without those that hold lists or objects."""
    sample = b"\n".join(lines)
    fields = pa_json.read_json(pa.BufferReader(sample), pa_json.ReadOptions(False, len(sample) + 1)).schema
    # Arrow would read a date itself, and drop its offset.
    as_written = [field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field for field in fields]
    return pa.schema([field for field in as_written if not pa.types.is_nested(field.type)])


def _read_any_objects(chunks: list[TextChunk], source: Source) -> tuple[Any, Array]:
    """Return what ``read`` does, for lines of any kind, or refuse them with the cause.

    Numbers stay text, as in a CSV. So long ids keep their digits, and a column of numbers may hold a marker such as NA.
    """
    tables = []
    line_numbers: list[int] = []
    keys: set[str] = set()
    value_count = 0
    for chunk in chunks:
        lines = np.array(chunk.data.split(b"\n"), object)
        (filled,) = np.array(list(map(bytes.strip, lines)), bool).nonzero()
        line_numbers += (filled + chunk.first_line).tolist()
        objects = _parse_objects(lines[filled], filled + chunk.first_line, source)
        keys = keys.union(*objects)
        value_count += sum(map(len, objects))
        refuse_sparse(source.name, len(line_numbers) * len(keys), value_count, "give every line the same keys")
        if objects:
            tables.append(_checked_table(lambda objects=objects: pa.Table.from_struct_array(pa.array(objects)), source))
    table = _checked_table(lambda: pa.concat_tables(tables, promote_options="permissive"), source)
    return table, np.array(line_numbers)


def _parse_objects(lines: Array, line_numbers: Array, source: Source) -> list[dict[str, Any]]:
    """Return the object on each of the ``lines``, with numbers left as text. ``line_numbers`` are for messages."""
    hint = "write one object on each line"
    try:
        objects = json.loads(b"[%s]" % b",\n".join(lines), parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise SeqcutError(
            f"{source.name}, line {line_numbers[error.lineno - 1]:,} is not valid JSON: {error.msg}", hint
        ) from None
    except RecursionError:
        raise foreign.refusal(source, "a nested JSON", _FLATTENING_READER) from None
    if len(objects) != len(lines) or set(map(type, objects)) - {dict}:
        raise SeqcutError(f"{source.name} is not valid JSON Lines: some line holds something else", hint)
    return objects


def _checked_table(make_table: Callable[..., Any], source: Source) -> Any:
    """Return the table that ``make_table`` builds. Refuse a key with values of mixed types, and nested objects."""
    try:
        table = make_table()
    except (pa.ArrowException, UnicodeError) as error:
        raise SeqcutError(
            f"{source.name} is not valid JSON Lines: {error}", "give each key values of one type"
        ) from None
    if any("struct<" in str(field.type) for field in table.schema):
        raise foreign.refusal(source, "a nested JSON", _FLATTENING_READER)
    return table


def as_series(table: Any, line_numbers: Array, source: Source, freq: str | None) -> tuple[Any, Array, Array]:
    """Return a table of GluonTS series as a long table, the series of each row, and the file's ``rows_by_line``.

    Each row of ``table`` is one series, with a ``start`` and a list named ``target``. ``freq`` is the time step.
    """
    columns = {name: whole(table[name]) for name in table.column_names}
    if "start" not in columns or "target" not in columns or not pa.types.is_list(columns["target"].type):
        raise foreign.refusal(source, "a nested JSON", _FLATTENING_READER)
    if not freq:
        message = f"{source.name} gives the start of each series, but not its step"
        raise SeqcutError(message, use("give the step, as in", freq="D"))
    step = Step.parse(freq, "--freq")
    starts = columns.pop("start")
    columns = dict(pair for name, cells in columns.items() for pair in _split_by_variable(name, cells))
    counts = _list_lengths(columns.get("target", columns.get("target_0", starts)))
    if not counts.any():
        raise foreign.refusal(source, "a nested JSON", _FLATTENING_READER)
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
    if lengths.min() != lengths.max() or lengths[0] > _MAX_ITEMS:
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
