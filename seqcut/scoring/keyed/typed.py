"""The fast path for a frame of predictions whose columns have the right types, so that nothing has to be parsed."""

from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import cast, pc, to_numpy, whole
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.parsing.layout import as_text
from seqcut.scoring.keyed.columns import Expected, Meaning
from seqcut.scoring.keyed.rows import Coded, KeyedRows
from seqcut.scoring.series_rows import Times


def typed_rows(source: Source, meaning: Meaning, dataset: Expected) -> KeyedRows | None:
    """Return the rows of a frame, or None if some column has to go through the ordinary reader."""
    frame = source.frame
    zoned = dataset.is_zoned and not meaning.by_window  # The times of contexts have no zone.
    if not _needs_no_parsing(frame, meaning, dataset, zoned):
        return None

    def times_of(column: str) -> Times:
        instants = to_numpy(cast(frame[column], pa.timestamp("us", frame[column].type.tz), safe=False))
        return Times(instants, np.broadcast_to(0, len(frame)) if zoned else None)  # Only the instants are compared.

    return KeyedRows(
        name=source.name,
        meaning=meaning,
        times=times_of(meaning.time),
        cutoffs=times_of(meaning.cutoff) if meaning.cutoff else None,
        series=_coded(frame[meaning.series[0]]) if meaning.series else None,
        column=_coded(frame[meaning.column]) if meaning.column else None,
        values={name: _numbers(frame[name]) for name in meaning.values},
        where=lambda row: source.at(row + 1),
    )


def _needs_no_parsing(frame: Any, meaning: Meaning, dataset: Expected, zoned: bool) -> bool:
    """Return whether a frame's values are numbers, its times are timestamps, and no key or time is missing.

    ``zoned`` says whether the frame's times are expected to have a zone.
    """
    keys = [*meaning.series, *filter(None, [meaning.column])]
    times = [meaning.time, *filter(None, [meaning.cutoff])]
    if len(meaning.series) > 1 or any(frame.column_names.count(name) != 1 for name in (*keys, *times, *meaning.values)):
        return False
    return (
        (dataset.clock.kind == "dates" or meaning.by_window)
        and dataset.class_names(None) is None
        and all(_is_numeric(frame[name].type) for name in meaning.values)
        and all(pa.types.is_timestamp(frame[name].type) and bool(frame[name].type.tz) == zoned for name in times)
        and not any(frame[name].null_count for name in keys + times)
    )


def _is_numeric(arrow_type: Any) -> bool:
    return pa.types.is_floating(arrow_type) or pa.types.is_integer(arrow_type)


def _numbers(column: Any) -> Array:
    """Return a numeric Arrow column as floats, with NaN for nulls."""
    return to_numpy(column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False), np.nan)


def _coded(column: Any) -> Coded:
    """Return an Arrow column as codes and words, without the spaces around each word."""
    coded = whole(column).dictionary_encode()
    words = pc.utf8_trim_whitespace(as_text(coded.dictionary)).to_pylist()
    return Coded(to_numpy(coded.indices.cast(pa.int32())), words)
