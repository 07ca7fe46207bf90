"""JSON Lines: a table with an object on each line."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as pa_json

from seqcut.arrays import Array
from seqcut.arrow import pc, to_numpy
from seqcut.engine import passes
from seqcut.engine.threads import threads
from seqcut.ingest.formats import foreign
from seqcut.ingest.formats.csv.text import CHUNK_BYTES, Text, TextChunk
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.formats.tsf import refuse_sparse
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import quote
from seqcut.options.table import Reading

_SAMPLED_LINES = 100
_LARGEST_EXACT = 1e10  # From here on Arrow writes a float with an exponent, and soon with fewer digits.
MAX_ITEMS = 100  # in a list that is spread over a column for each item
_MAX_DEPTH = 20  # of objects within objects
_SAME_KEYS = "give every line the same keys"
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read(source: Source, options: Reading) -> tuple[Any, Array, dict[str, int]]:
    """Return a table with a row for each object, the line of each row, and how many lines were left out, by reason."""
    chunks = list(Text(source, options.encoding).chunks(options.skip_rows or 0, CHUNK_BYTES))
    left_out: dict[str, int] = {}
    if chunks and (table := _read_plain_rows(chunks)) is not None:
        line_numbers = np.arange(len(table)) + chunks[0].first_line
    else:
        table, line_numbers, left_out = _read_any_objects(chunks, source, options.skip_bad_rows)
    _refuse_respelled_keys(table, line_numbers, source)
    return table, line_numbers, left_out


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
    try:
        first_lines = chunks[0].data.split(b"\n", _SAMPLED_LINES)[:-1]
        if not all(line.startswith(b"{") for line in first_lines):
            return None
        options = pa_json.ParseOptions(_schema_of(first_lines), unexpected_field_behavior="error")
        with threads(passes.runner().parser.threads()) as executor:  # A cluster would have to be sent the text.
            tables = list(executor.map(partial(_plain_rows_of, options), chunks))
    except pa.ArrowException:
        return None
    return None if any(table is None for table in tables) else pa.concat_tables(tables)


def _plain_rows_of(options: Any, chunk: TextChunk) -> Any:
    """Return the rows of one chunk as Arrow reads them, or None if Arrow might read them otherwise than Python."""
    text = np.frombuffer(chunk.data, np.uint8)
    line_starts = np.append(0, np.flatnonzero(text[:-1] == ord("\n")) + 1)
    most_keys_are_absent = chunk.lines * len(options.explicit_schema) > len(chunk.data)
    if most_keys_are_absent or (text[line_starts] != ord("{")).any():
        return None
    whole_chunk = pa_json.ReadOptions(use_threads=False, block_size=len(chunk.data))
    table = pa_json.read_json(pa.BufferReader(chunk.data), whole_chunk, options)
    floats = (to_numpy(column) for column in table.columns if column.type == pa.float64())
    may_have_lost_digits = any((np.abs(cells) >= _LARGEST_EXACT).any() for cells in floats)
    return None if may_have_lost_digits or len(table) != chunk.lines else table


def _schema_of(lines: list[bytes]) -> Any:
    """Return the keys of some lines with the types of their values, but without those that hold lists or objects."""
    sample = b"\n".join(lines)
    fields = pa_json.read_json(pa.BufferReader(sample), pa_json.ReadOptions(False, len(sample) + 1)).schema
    # Arrow would read a date itself, and drop its offset.
    as_written = [field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field for field in fields]
    return pa.schema([field for field in as_written if not pa.types.is_nested(field.type)])


def _read_any_objects(chunks: list[TextChunk], source: Source, skip_bad: bool) -> tuple[Any, Array, dict[str, int]]:
    """Return what ``read`` does, for lines of any kind, or refuse them with the cause.

    Values become text, as in a CSV. So long ids keep their digits, and a column of numbers may hold a marker like NA.
    """
    tables = []
    line_numbers: list[int] = []
    left_out = Counter[str]()
    for chunk in chunks:
        lines = {number: line for number, line in enumerate(chunk.data.split(b"\n"), chunk.first_line) if line.strip()}
        objects = []
        for (number, line), content in zip(lines.items(), _parsed(list(lines.values())), strict=True):
            if isinstance(content, dict):
                objects.append(content)
                line_numbers.append(number)
            elif not line_numbers and not line.lstrip().startswith(b"{"):
                left_out["title_lines"] += 1
            elif line.startswith(b"#"):
                left_out["comment_lines"] += 1
            elif skip_bad:
                left_out["bad_rows"] += 1
            else:
                message = f"{source.name}, line {number:,} is not valid JSON Lines: it holds no single, whole object"
                raise SeqcutError(message, "write one object on each line", add(skip_bad_rows=True))
        if objects:
            tables.append(_table_of(objects, source))
    return _as_one_table(tables, source), np.array(line_numbers), dict(left_out)


def _as_one_table(tables: list[Any], source: Source) -> Any:
    """Return the tables of all chunks as one, which has the keys of them all."""
    if not tables:
        raise SeqcutError(f"{source.name} has no line that holds an object", "check the export that wrote it")
    names = {name for table in tables for name in table.column_names}
    values = sum(len(column) - column.null_count for table in tables for column in table.columns)
    refuse_sparse(source.name, sum(map(len, tables)) * len(names), values, _SAME_KEYS)
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException:
        raise too_nested(source) from None


def _parsed(lines: list[bytes]) -> list[Any]:
    """Return what each line holds, with numbers left as text. A line that is not valid JSON gives None."""
    with suppress(ValueError, RecursionError):
        contents = _DECODER.decode((b"[%s]" % b",\n".join(lines)).decode())
        if len(contents) == len(lines) and all(line.rstrip().endswith(b"}") for line in lines):
            return list(contents)
    if len(lines) < 2:
        return [None] * len(lines)
    half = len(lines) // 2
    return _parsed(lines[:half]) + _parsed(lines[half:])


def _table_of(objects: list[dict[str, Any]], source: Source) -> Any:
    """Return a table with a row for each object. Lists stay lists if the objects are series, as GluonTS writes them."""
    are_series = "start" in objects[0] and isinstance(objects[0].get("target"), list)
    columns = list(_columns_of(objects, "", source, keeps_lists=are_series))
    if len(dict(columns)) < len(columns):  # A key such as "gps.lat" stands beside an object "gps".
        raise too_nested(source)
    try:
        return pa.table(dict(columns) or {"": pa.nulls(len(objects))})
    except UnicodeError as error:
        raise SeqcutError(f"{source.name} has a key that is not valid Unicode: {error}", "mend that key") from None


def _columns_of(objects: list[Any], prefix: str, source: Source, keeps_lists: bool) -> Iterator[tuple[str, Any]]:
    """Yield a name and a column for each key of some objects, in the order in which the keys first occur.

    A key that holds only objects or lists is spread over columns such as ``gps.lat`` or ``force.0``.
    """
    keys = dict.fromkeys(chain.from_iterable(objects))
    refuse_sparse(source.name, len(objects) * len(keys), sum(map(len, objects)), _SAME_KEYS)
    for key in keys:
        cells = [each.get(key) for each in objects]
        kinds = set(map(type, cells)) - {type(None)}
        if keeps_lists and list in kinds:
            yield prefix + key, _arrow_array(cells, None, source)
        elif kinds and kinds <= {dict, list}:
            if prefix.count(".") > _MAX_DEPTH or any(len(cell) > MAX_ITEMS for cell in cells if type(cell) is list):
                raise too_nested(source)
            yield from _columns_of(list(map(_as_object, cells)), f"{prefix}{key}.", source, keeps_lists)
        else:
            yield (
                prefix + key,
                _arrow_array(cells if kinds <= {str} else list(map(_as_text, cells)), pa.string(), source),
            )


def _as_object(cell: dict[str, Any] | list[Any] | None) -> dict[str, Any]:
    """Return a cell as an object. The keys of a list are its positions."""
    if isinstance(cell, list):
        return {str(position): item for position, item in enumerate(cell)}
    return cell or {}


def _as_text(cell: Any) -> str | None:
    """Return a cell of a column of mixed types as a CSV would hold it."""
    if isinstance(cell, dict | list):
        return "{...}" if isinstance(cell, dict) else "[...]"
    return str(cell).lower() if isinstance(cell, bool) else cell


def _arrow_array(cells: list[Any], kind: Any, source: Source) -> Any:
    """Return some cells as an Arrow array. Without a ``kind``, the cells decide it."""
    try:
        array = pa.array(cells, kind)
    except (pa.ArrowException, UnicodeError) as error:
        message = f"{source.name} is not valid JSON Lines: {error}"
        raise SeqcutError(message, "give each key values of one type") from None
    if "struct<" in str(array.type):
        raise too_nested(source)
    return array


def too_nested(source: Source) -> SeqcutError:
    """Return the refusal of a file whose nested values make no table."""
    return foreign.refusal(source, "a nested JSON", "pandas.json_normalize([json.loads(line) for line in open({})])")
