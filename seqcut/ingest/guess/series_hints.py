"""Signs that a table with no time and no ``--id`` holds several series, one below the other."""

import itertools
import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.ingest.parsing.schema import Column, Schema, TypedTable
from seqcut.messages.errors import FixableError
from seqcut.messages.hints import ONE_SERIES, Fix, add
from seqcut.messages.wording import quote
from seqcut.options.table import Names
from seqcut.time import parts

_ID_NAME = re.compile(
    r"(?i)(.*[ _])?(id|unit|subject|engine|machine|patient|device|trial|run)([ _]?(id|no|nr|number))?"
)
_EXAMINED_ROWS = 100_000


def candidate_ids(schema: Schema, left_out: Mapping[str, str]) -> Names:
    """Return the unused text columns that may name series, because equal values stand together in the first rows.

    The first rows prove nothing, so ``refuse_blocks`` checks these columns again once all rows have been read.
    """

    def comes_in_blocks(column: Column) -> bool:
        blocks = len(list(itertools.groupby(column.sample)))
        return blocks == len(set(column.sample)) and 4 * blocks <= len(column.sample)

    return tuple(name for name, why in left_out.items() if why == "text" and comes_in_blocks(schema.need(name)))


def refuse_blocks(data: TypedTable, names: Names) -> None:
    """Refuse a table that has a column whose values come in unbroken blocks, as the ids of stacked series do.

    ``names`` are the text columns to check. A column of whole numbers counts too, if it is named like an id or if a
    counter restarts with each of its blocks.
    """
    table = data.table
    for name in names:
        assert table.keys is not None
        blocks = passes.count(
            partial(_key_changes, table.keys, list(data.key_words).index(name)), table.narrow_blocks()
        )
        if blocks == len(data.key_words[name]) > 1:
            raise _several_series_error(data, name, add(id=(name,)))
    head = passes.call_near_the_rows(lambda: table.values[:_EXAMINED_ROWS][:, :8])
    columns = {name: cells for name, cells in zip(data.wanted.values, head.T, strict=False) if not (cells % 1).any()}
    for name, cells in columns.items():
        firsts = changes(cells)
        if name in data.words or not 1 < firsts.sum() == len(np.unique(cells)) <= len(cells) // 4:
            continue
        counters = (other for other, other_cells in columns.items() if _restarts(other, other_cells, firsts))
        if counter := next(counters, None):
            raise _several_series_error(data, name, add(id=(name,), time=(counter,)))
        if _ID_NAME.fullmatch(name):
            raise _several_series_error(data, name, add(id=(name,)))


def _key_changes(keys: Array, place: int, block: slice) -> Array:
    """Return a mask of the block's rows at which the key column at ``place`` takes another value."""
    return changes(keys[with_previous(block), place])[block.start - block.stop :]


def _restarts(name: str, cells: Array, firsts: Array) -> bool:
    """Return whether a column counts up within each block and restarts with the next, and is not a part of a date.

    ``firsts`` is a mask of the first row of each block.
    """
    steps, within = np.diff(cells), ~firsts[1:]
    return bool((steps[~within] < 0).all() and (steps[within] == 1).mean() > 0.95 and not parts.part_names([name]))


def _several_series_error(data: TypedTable, name: str, fix: Fix) -> FixableError:
    message = (
        f"{data.origins.schemas[0].name} has no time, and {quote(name)} comes in blocks, "
        "so windows would run from each block into the next"
    )
    return FixableError(message, fix.when("each block is a series"), ONE_SERIES, fix=fix)
