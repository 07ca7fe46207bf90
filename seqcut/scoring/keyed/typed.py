"""A frame of predictions whose columns have the right types already. Its numbers and times are used where they lie."""

from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import cast, pc, to_numpy, whole
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.parsing.layout import as_text
from seqcut.scoring.keyed.columns import Meaning
from seqcut.scoring.keyed.rows import Coded, KeyedRows, Times
from seqcut.scoring.tasks.task import Task


def of_frame(source: Source, meaning: Meaning, task: Task) -> KeyedRows | None:
    """Return the rows of a frame, or None if some column has to be read as any input's would be."""
    frame = source.frame
    keys = [*meaning.series, *filter(None, [meaning.column])]
    times = [meaning.time, *filter(None, [meaning.cutoff])]
    if len(meaning.series) > 1 or any(frame.column_names.count(each) != 1 for each in (*keys, *times, *meaning.values)):
        return None
    zoned = "utc_offset" in task.windows.rows
    is_plain = (
        task.opened.manifest.axis.clock.kind == "dates"
        and task.words(None) is None
        and all(
            pa.types.is_floating(frame[each].type) or pa.types.is_integer(frame[each].type) for each in meaning.values
        )
        and all(pa.types.is_timestamp(frame[each].type) and bool(frame[each].type.tz) == zoned for each in times)
        and not any(frame[each].null_count for each in keys + times)
    )
    if not is_plain:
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
        values={each: _numbers(frame[each]) for each in meaning.values},
        where=lambda row: source.at(row + 1),
    )


def _numbers(column: Any) -> Array:
    return to_numpy(column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False), np.nan)


def _coded(column: Any) -> Coded:
    coded = whole(column).dictionary_encode()
    words = pc.utf8_trim_whitespace(as_text(coded.dictionary)).to_pylist()
    return Coded(to_numpy(coded.indices.cast(pa.int32())), words)
