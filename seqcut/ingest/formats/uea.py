"""The ``.ts`` files of the UEA archive, sktime and aeon: a header, and then a line for each case."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, offsets, ramps
from seqcut.arrow import pc, strings, to_arrow, to_numpy
from seqcut.ingest.formats.csv.text import TextChunk
from seqcut.ingest.formats.tsf import header_and_data, refuse_sparse, rows_by_line, setting
from seqcut.ingest.parsing.layout import MAX_COLUMNS
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import counted, listing, quote

CASE = "case"
LABEL = "label"
_HINT = "each line of a .ts file holds its dimensions and then any label, with : between them"


def as_table(chunks: Iterable[TextChunk], name: str) -> tuple[Any, Array, Array]:
    """Return a ``.ts`` file as a long table of text, the case of each row, and the file's ``rows_by_line``.

    A case is one series, and each of its dimensions is a column. ``name`` names the file in messages.
    """
    header, data = header_and_data(chunks)
    if not data:
        raise SeqcutError(f"{name} has no case below @data", _HINT)
    if setting(header, "@timestamps") == "true":
        raise SeqcutError(
            f"{name} is a .ts file with timestamps, which seqcut does not read",
            "load it with X, y = sktime.datasets.load_from_tsfile(PATH, return_data_type='pd-multiindex'), "
            "and give X.assign(label=y[X.index.codes[0]])",
        )
    line_numbers = list(data)
    # aeon ends every dimension with a colon, even where no label follows.
    fields = pc.split_pattern(pc.utf8_rtrim(strings(data.values()), ":"), ":")
    widths = to_numpy(pc.list_value_length(fields))
    labelled = "true" in (setting(header, "@classlabel"), setting(header, "@targetlabel"))
    label_fields = 1 if labelled else 0
    wrong = (widths != widths[0]) | (widths <= label_fields)
    if wrong.any():
        message = f"{name}, line {line_numbers[wrong.argmax()]:,} has {counted(widths[wrong.argmax()], 'field')}"
        raise SeqcutError(f"{message}, and the first case has {widths[0]}", _HINT)

    if widths[0] > MAX_COLUMNS:
        raise SeqcutError(f"{name} has {widths[0]:,} dimensions, over the limit of {MAX_COLUMNS:,}", _HINT)
    dimensions = [pc.split_pattern(pc.list_element(fields, place), ",") for place in range(widths[0] - label_fields)]
    lengths = np.stack([to_numpy(pc.list_value_length(values)) for values in dimensions])
    rows_per_case = lengths.max(axis=0)
    cell_count = int(rows_per_case.sum()) * len(lengths)
    refuse_sparse(name, cell_count, int(lengths.sum()), "give each case dimensions of one length")
    case = np.arange(len(rows_per_case)).repeat(rows_per_case)
    columns = {
        f"dim_{number}": _padded_column(values, case, ramps(rows_per_case)) for number, values in enumerate(dimensions)
    }
    if labelled:
        labels = pc.list_element(fields, int(widths[0]) - 1)
        columns[LABEL] = _labels_as_declared(labels, header, line_numbers, name).take(to_arrow(case))
    return pa.table(columns), case, rows_by_line(line_numbers, rows_per_case)


def _labels_as_declared(labels: Any, header: list[list[str]], line_numbers: list[int], name: str) -> Any:
    """Return the labels as the header spells its classes, since sktime and aeon ignore a label's letter case.

    If the header lists classes, a label that is not among them is refused.
    """
    declared = next((words[2:] for words in header if words and words[0].lower() == "@classlabel"), [])
    if not declared:
        return labels
    places = to_numpy(pc.index_in(pc.utf8_lower(pc.utf8_trim_whitespace(labels)), pc.utf8_lower(strings(declared))), -1)
    if (places < 0).any():
        case = int(places.argmin())
        where = f"{name}, line {line_numbers[case]:,}"
        message = f"{where}: {quote(labels[case].as_py())} is none of the classes {listing(declared)}"
        raise SeqcutError(message, "end the line with its class, or list that class after @classLabel true")
    return strings(declared).take(to_arrow(places))


def _padded_column(values: Any, case: Array, place: Array) -> Any:
    """Return one dimension as a column, padded with empty cells where the dimension is shorter than its case.

    ``values`` holds a list for each case. For each row, ``case`` gives the case and ``place`` the position within it.
    """
    lengths = to_numpy(pc.list_value_length(values))
    cells = pa.concat_arrays([values.flatten(), strings([""])])
    return cells.take(to_arrow(np.where(place < lengths[case], offsets(lengths)[case] + place, len(cells) - 1)))
