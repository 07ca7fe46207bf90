"""The last step of ``--pivot``: giving each word its column, and putting the readings of one time in one row.

Until then the words that hold numbers share one column, so that a row costs the same however many words there are.
"""

from collections.abc import Iterator

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, changes, offsets
from seqcut.engine import passes
from seqcut.engine.blocks import rows_of
from seqcut.engine.sorting import sort
from seqcut.ingest.steps.clean.clash import rows_of_whole_timestamps
from seqcut.ingest.steps.reshape.pivot import SharedColumn
from seqcut.ingest.steps.versions.cells import in_order_of_issue
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable


def widened(table: LongTable, shared: SharedColumn, keeps_files_apart: bool) -> LongTable:
    """Return the table with a column for each word, still in the order of the files.

    Rows of one time are merged only where that hides nothing: if they agree in all else, and have different words.
    Cleaning treats the rest as it treats any rows of one time.
    """
    rows = LongTable(**sort(table.columns(), ["series", "time"]))

    def of_block(block: slice) -> Iterator[Arrays]:
        if part := rows_of_whole_timestamps(rows, block):
            yield from _merged(rows[part], shared, keeps_files_apart)

    return LongTable(**sort(passes.gathered(of_block, rows.blocks()), ["origin"]))


def _merged(rows: LongTable, shared: SharedColumn, keeps_files_apart: bool) -> Iterator[Arrays]:
    """Yield the wide rows of some sorted narrow ones, a block at a time."""
    rows = in_order_of_issue(rows)
    value, word = rows.values[:, shared.value_place], rows.values[:, shared.word_place].astype(np.int64)
    others = np.ascontiguousarray(rows.values[:, shared.other_places])
    alike = [column for name, column in rows.columns().items() if name not in ("origin", "values", "keys")]
    alike += list(others.view(np.int64).T)  # As bits, two missing cells are equal.
    if keeps_files_apart:
        alike.append(rows.origin >> LINE_BITS)
    target = _wide_rows(changes(*alike), word)
    order = np.argsort(target, kind="stable")
    edges = np.append(np.flatnonzero(changes(target[order])), len(order))
    for part in blocks(len(edges) - 1, shared.width):
        firsts, sources = order[edges[part]], order[edges[part.start] : edges[part.stop]]
        sources = sources[word[sources] >= 0]
        values = np.full((len(firsts), shared.width), np.nan)
        values[:, shared.wide_places_of_others] = others[firsts]
        values[target[sources] - part.start, word[sources]] = value[sources]
        yield rows_of(rows.columns(), firsts) | {"values": values}


def _wide_rows(begins_a_group: Array, word: Array) -> Array:
    """Return the wide row of each narrow one. A group takes one more row each time that one of its words recurs."""
    group = np.cumsum(begins_a_group) - 1
    key = group * (word.max() + 2) + word
    order = np.argsort(key, kind="stable")
    position = np.arange(len(order))
    occurrence = np.empty_like(position)
    occurrence[order] = position - np.maximum.accumulate(np.where(changes(key[order]), position, 0))
    sizes = np.maximum.reduceat(occurrence, np.flatnonzero(begins_a_group)) + 1
    return offsets(sizes)[group] + occurrence


def origin_of_cell(narrow: LongTable, shared: SharedColumn, origin: int, column: str, value: float) -> int:
    """Return the origin of the narrow row that gave a ``value`` to the wide row which has this ``origin``."""
    (word,) = shared.wide_roles.places([column])

    def holds(block: slice) -> Array:
        cells = narrow.values[block]
        is_the_cell = (cells[:, shared.word_place] == word) & (cells[:, shared.value_place] == value)
        return is_the_cell & (narrow.origin[block] >= origin)

    row = passes.first_marked(holds, narrow.blocks())
    return origin if row is None else int(narrow.origin[row])
