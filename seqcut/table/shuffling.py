"""Rows mode without a time: the seed shuffles the rows, so that each split gets each class in its proportion."""

import numpy as np

from seqcut.arrays import Array, Arrays, owner
from seqcut.engine import order, passes
from seqcut.engine.blocks import numbers
from seqcut.engine.sorting import sort
from seqcut.options.table import TableOptions
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable


def are_to_be_shuffled(table: LongTable, roles: Roles, options: TableOptions) -> bool:
    """Return whether the rows are samples whose order means nothing, and are to be divided among splits."""
    has_order = roles.time or roles.ids or not options.said.isdisjoint(("split_by", "time", "start"))
    divided = table.side is None and len(options.splits) > 1
    return options.independent_rows and options.gaps == "ignore" and divided and not has_order


def shuffled(table: LongTable, roles: Roles, seed: int) -> LongTable:
    """Return the rows in a random order in which every stretch holds each class in its proportion.

    Each row keeps its number in the file as its time.
    """
    fraction = order.fractions(order.random_state(seed, order.Stream.SERIES))

    def keys(block: slice) -> Arrays:
        classes = table.values[block, -1] if roles.integer_label else np.zeros(block.stop - block.start)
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
