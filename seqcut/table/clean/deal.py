"""Rows mode without a time: the rows are dealt to the splits by the seed, in each class's proportion."""

import numpy as np

from seqcut.arrays import Array, Arrays, owner
from seqcut.engine import order, passes
from seqcut.engine.blocks import LongTable, numbers
from seqcut.engine.sorting import sort
from seqcut.options.table import TableOptions
from seqcut.table.reshape.value import TableInfo


def are_dealt(table: LongTable, info: TableInfo, options: TableOptions) -> bool:
    """Return whether the rows are samples whose order means nothing, and are to be divided among splits."""
    has_order = info.roles.time or info.roles.ids or not options.said.isdisjoint(("split_by", "time", "start"))
    divided = table.side is None and len(options.splits) > 1
    return options.independent_rows and options.gaps == "ignore" and divided and not has_order


def dealt(table: LongTable, info: TableInfo, seed: int) -> LongTable:
    """Return the rows in a random order in which every stretch holds each class in its proportion.

    Each row keeps its number in the file as its time.
    """
    fraction = order.fractions(order.random_state(seed, order.Stream.SERIES))

    def keys(block: slice) -> Arrays:
        classes = table.values[block, -1] if info.roles.integer_label else np.zeros(block.stop - block.start)
        return {"series": np.nan_to_num(classes, nan=-1).astype(np.int32), "turn": fraction(numbers(block))}

    columns = sort(table.columns() | passes.gathered(keys, table.blocks()), ["series", "turn"])
    del columns["turn"]
    edges = LongTable(**columns).series_edges()

    def place_in_class(block: slice) -> Array:
        own = owner(edges, numbers(block))
        return (numbers(block) - edges[own] + 0.5) / np.diff(edges)[own]

    columns = sort(columns | {"turn": passes.computed(place_in_class, table.narrow_blocks())}, ["turn"])
    del columns["turn"]
    return LongTable(**columns | {"series": table.series})
