"""The ``.ts`` files of the UEA archive, sktime and aeon: a header, and then a line for each case."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, offsets, ramps
from seqcut.arrow import pc, strings, to_arrow, to_numpy
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import counted
from seqcut.read.csv.text import TextChunk
from seqcut.read.formats.tsf import header_and_data, rows_by_line, setting

CASE, LABEL = "case", "label"
_HINT = "each line of a .ts file holds its dimensions and then any label, with : between them"


def as_table(chunks: Iterable[TextChunk], name: str) -> tuple[Any, Array, Array]:
    """Return a long table whose cells are still text, the case of each row, and for each line the rows up to its
    end.
    """
    header, data = header_and_data(chunks)
    if not data:
        raise SeqcutError(f"{name} has no case below @data", _HINT)
    if setting(header, "@timestamps") == "true":
        raise SeqcutError(
            f"{name} is a .ts file with timestamps, which seqcut does not read",
            "load it with sktime.datasets.load_from_tsfile(PATH, return_data_type='pd-multiindex'), and give the frame",
        )
    lines, fields = list(data), pc.split_pattern(strings(data.values()), ":")
    widths = to_numpy(pc.list_value_length(fields))
    labelled = "true" in (setting(header, "@classlabel"), setting(header, "@targetlabel"))
    if (wrong := (widths != widths[0]) | (widths <= labelled)).any():
        message = f"{name}, line {lines[wrong.argmax()]:,} has {counted(widths[wrong.argmax()], 'field')}"
        raise SeqcutError(f"{message}, and the first case has {widths[0]}", _HINT)

    dimensions = [pc.split_pattern(pc.list_element(fields, place), ",") for place in range(widths[0] - labelled)]
    rows = np.max([to_numpy(pc.list_value_length(values)) for values in dimensions], axis=0)
    case = np.arange(len(rows)).repeat(rows)
    columns = {f"dim_{number}": _padded(values, case, ramps(rows)) for number, values in enumerate(dimensions)}
    if labelled:
        columns[LABEL] = pc.list_element(fields, int(widths[0]) - 1).take(to_arrow(case))
    return pa.table(columns), case, rows_by_line(lines, rows)


def _padded(values: Any, case: Array, place: Array) -> Any:
    """Return the cell at each ``place`` of each ``case``. Where a dimension is shorter than its case, it is empty."""
    lengths = to_numpy(pc.list_value_length(values))
    cells = pa.concat_arrays([values.flatten(), strings([""])])
    return cells.take(to_arrow(np.where(place < lengths[case], offsets(lengths)[case] + place, len(cells) - 1)))
