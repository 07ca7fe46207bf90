"""Tables in memory, and what pandas leaves in the Parquet that it writes."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

from seqcut.ingest.parsing.schema import UNNAMED_LEVEL
from seqcut.messages.errors import SeqcutError, UsageError


def as_table(frame: Any) -> tuple[Any, tuple[str, ...]]:
    """Return an Arrow table, and which of its columns were the frame's index."""
    import pandas as pd

    if isinstance(frame, pd.Series):
        frame = frame.to_frame()
    if not isinstance(frame, pd.DataFrame):
        if hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "__arrow_c_array__"):
            with suppress(pa.ArrowException, TypeError):
                return (table := pa.table(frame)), saved_levels(table.schema)
        hint = "give a path, a list of paths, or a frame of pandas, Polars or Arrow; collect a lazy frame first"
        raise UsageError(f"the input cannot be a {type(frame).__name__}", hint)
    levels = _levels(frame)
    columns = [*levels.items(), *((str(name), column) for name, column in frame.items())]
    arrays = []
    for name, column in columns:
        try:
            name.encode()
            arrays.append(_converted(column))
        except UnicodeError as error:
            message = f"DataFrame: column {name!a} holds {error.object!a}, which is not valid Unicode"  # type: ignore[attr-defined]
            raise SeqcutError(message, "read the data with the encoding that it was written in") from None
    return pa.table(arrays, names=[name for name, _ in columns]), tuple(levels)


def _levels(frame: Any) -> dict[str, Any]:
    """Return the levels of the index, less one that only numbers the rows or repeats a column."""
    import pandas as pd

    levels: dict[str, Any] = {}
    for number, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(number)
        if name is not None and name in frame.columns and level.equals(pd.Index(frame[name])):
            continue
        is_time = level.inferred_type in ("datetime64", "datetime", "date", "period", "timedelta64")
        innermost = number == frame.index.nlevels - 1
        if name is None and not number and innermost and level.dtype.kind in "iu":
            continue
        if name is None and level.dtype.kind == "m":
            level = level.total_seconds()
        if name is None and (is_time or (innermost and level.dtype.kind == "f" and not _has_dates(frame))):
            name = "time"
        elif name is None:
            name = f"{UNNAMED_LEVEL}{number}__"
        while str(name) in levels or name in frame.columns:
            name = f"{name}_index"
        levels[str(name)] = level
    return levels


def _has_dates(frame: Any) -> bool:
    return any(dtype.kind == "M" for dtype in frame.dtypes)


def _converted(column: Any) -> Any:
    import pandas as pd

    if isinstance(column.dtype, pd.PeriodDtype):
        column = pd.PeriodIndex(column).start_time
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Numbers mixed with words: judged as a CSV's would be.
        return pa.array(column.astype("string"), from_pandas=True)


def saved_levels(schema: Any) -> tuple[str, ...]:
    """Return the columns of a Parquet file that were a frame's index."""
    saved = (schema.pandas_metadata or {}).get("index_columns", [])
    return tuple(name if isinstance(name, str) else "" for name in saved)  # A range is saved as no column.


def with_periods_as_dates(batch: Any) -> Any:
    """Return a batch in which each period, which pandas saves as a number, has become its first moment."""
    for place, field in enumerate(batch.schema):
        extension, about = (field.metadata or {}), None
        if getattr(field.type, "extension_name", None) == "pandas.period":
            about, numbers = field.type.freq, batch.column(place).storage
        elif extension.get(b"ARROW:extension:name") == b"pandas.period":
            about, numbers = json.loads(extension[b"ARROW:extension:metadata"])["freq"], batch.column(place)
        if about:
            import pandas as pd

            ordinals = numbers.fill_null(pd.NaT.value).to_numpy()
            batch = batch.set_column(
                place, field.name, pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=about).start_time)
            )
    return batch


def fingerprint(table: Any, digest: Any) -> tuple[int, str]:
    """Return the size and hash of a table's content."""
    size = 0
    for first in range(0, len(table), 1 << 16):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table.slice(first, 1 << 16).combine_chunks())
        data = sink.getvalue()
        digest.update(data)
        size += data.size
    return size, digest.hexdigest()
