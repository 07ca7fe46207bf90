"""Converting data frames to Arrow tables, and reading the index and periods that pandas saves in Parquet files."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

from seqcut.ingest.parsing.schema import UNNAMED_LEVEL
from seqcut.messages.errors import SeqcutError, UsageError


def as_table(frame: Any) -> tuple[Any, tuple[str, ...]]:
    """Return a pandas, Polars or Arrow frame as an Arrow table, and the names of the columns made from its index."""
    import pandas as pd

    if isinstance(frame, pd.Series):
        frame = frame.to_frame()
    if not isinstance(frame, pd.DataFrame):
        if hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "__arrow_c_array__"):
            with suppress(pa.ArrowException, TypeError):
                table = pa.table(frame)
                return table, saved_levels(table.schema)
        hint = "give a path, a list of paths, or a frame of pandas, Polars or Arrow; collect a lazy frame first"
        raise UsageError(f"the input cannot be a {type(frame).__name__}", hint)
    levels = _index_levels(frame)
    columns = [*levels.items(), *((str(name), column) for name, column in frame.items())]
    arrays = []
    for name, column in columns:
        try:
            name.encode()
            arrays.append(_as_arrow_array(column))
        except UnicodeError as error:
            message = f"DataFrame: column {name!a} holds {error.object!a}, which is not valid Unicode"  # type: ignore[attr-defined]
            raise SeqcutError(message, "read the data with the encoding that it was written in") from None
    return pa.table(arrays, names=[name for name, _ in columns]), tuple(levels)


def _index_levels(frame: Any) -> dict[str, Any]:
    """Return the levels of a pandas index by column name, except any that numbers the rows or repeats a column."""
    import pandas as pd

    levels: dict[str, Any] = {}
    for number, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(number)
        if name is not None and name in frame.columns and level.equals(pd.Index(frame[name])):
            continue
        if name is None:
            if frame.index.nlevels == 1 and level.dtype.kind in "iu":
                continue
            name, level = _unnamed_level_as_column(frame, level, number)
        while str(name) in levels or name in frame.columns:
            name = f"{name}_index"
        levels[str(name)] = level
    return levels


def _unnamed_level_as_column(frame: Any, level: Any, number: int) -> tuple[str, Any]:
    """Return a column name and the values for the unnamed index level at position ``number``.

    The level is named "time" if it holds times, or if it is the innermost, holds floats, and no column holds dates.
    Durations become seconds.
    """
    is_time = level.inferred_type in ("datetime64", "datetime", "date", "period", "timedelta64")
    is_innermost = number == frame.index.nlevels - 1
    if level.dtype.kind == "m":
        level = level.total_seconds()
    if is_time or (is_innermost and level.dtype.kind == "f" and not _has_dates(frame)):
        return "time", level
    return f"{UNNAMED_LEVEL}{number}__", level


def _has_dates(frame: Any) -> bool:
    return any(dtype.kind == "M" for dtype in frame.dtypes)


def _as_arrow_array(column: Any) -> Any:
    """Return a pandas column as an Arrow array. A period becomes its start time."""
    import pandas as pd

    if isinstance(column.dtype, pd.PeriodDtype):
        column = pd.PeriodIndex(column).start_time
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Numbers mixed with words are parsed later, like CSV cells.
        return pa.array(column.astype("string"), from_pandas=True)


def saved_levels(schema: Any) -> tuple[str, ...]:
    """Return the names of the columns that, by an Arrow schema's pandas metadata, were a frame's index.

    pandas saves no column for a RangeIndex, so that level's name is an empty string.
    """
    saved = (schema.pandas_metadata or {}).get("index_columns", [])
    return tuple(name if isinstance(name, str) else "" for name in saved)


def with_periods_as_dates(batch: Any) -> Any:
    """Return a batch in which each period, which pandas saves as a number, is replaced by its start time."""
    for place, field in enumerate(batch.schema):
        metadata = field.metadata or {}
        frequency = None
        if getattr(field.type, "extension_name", None) == "pandas.period":
            frequency = field.type.freq
            numbers = batch.column(place).storage
        elif metadata.get(b"ARROW:extension:name") == b"pandas.period":
            frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
            numbers = batch.column(place)
        if frequency:
            import pandas as pd

            ordinals = numbers.fill_null(pd.NaT.value).to_numpy()
            starts = pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).start_time
            batch = batch.set_column(place, field.name, pa.array(starts))
    return batch


def fingerprint(table: Any, digest: Any) -> tuple[int, str]:
    """Return the size in bytes and the hash of a table's content. ``digest`` is a new hash object to fill."""
    size = 0
    for first in range(0, len(table), 1 << 16):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table.slice(first, 1 << 16).combine_chunks())
        data = sink.getvalue()
        digest.update(data)
        size += data.size
    return size, digest.hexdigest()
