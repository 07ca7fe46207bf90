"""Shuffling the rows of ``--mode rows`` when they have no time, so that the splits are stratified by class."""

import numpy as np

from seqcut.arrays import Array, Arrays, stretch_of
from seqcut.engine import order, passes
from seqcut.engine.blocks import numbers
from seqcut.engine.sorting import sort
from seqcut.options.table import TableOptions
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable


def are_to_be_shuffled(rows: LongTable, roles: Roles, options: TableOptions) -> bool:
    """Return whether the rows are samples whose order means nothing, and are to be divided among splits."""
    return are_dealt_at_random(roles, options, are_marked=rows.side is not None)


def are_dealt_at_random(roles: Roles, options: TableOptions, are_marked: bool) -> bool:
    """Return what ``are_to_be_shuffled`` does. ``are_marked`` says whether a condition gives rows to val or test."""
    has_order = roles.time or roles.ids or not options.given.isdisjoint(("split_by", "time", "start"))
    divided = not are_marked and len(options.splits) > 1
    return options.independent_rows and options.gaps == "ignore" and divided and not has_order


def shuffled(rows: LongTable, roles: Roles, seed: int) -> LongTable:
    """Return the rows in a random order in which every stretch holds each class in proportion to its size.

    Each row keeps its number in the file as its time.
    """
    fraction = order.fractions(order.random_state(seed, order.Stream.SERIES))

    def keys(block: slice) -> Arrays:
        """Return the sort keys of a block: each row's class, stored as its series, and a random fraction."""
        classes = rows.values[block, -1] if roles.integer_label else np.zeros(block.stop - block.start)
        return {"series": np.nan_to_num(classes, nan=-1).astype(np.int32), "position": fraction(numbers(block))}

    columns = sort(rows.columns() | passes.gathered(keys, rows.blocks()), ["series", "position"])
    del columns["position"]
    edges = LongTable(**columns).series_edges()

    def position_in_class(block: slice) -> Array:
        """Return each row's position in its class as a fraction. Sorting by that interleaves the classes evenly."""
        class_of_row = stretch_of(edges, numbers(block))
        return (numbers(block) - edges[class_of_row] + 0.5) / np.diff(edges)[class_of_row]

    columns = sort(columns | {"position": passes.computed(position_in_class, rows.narrow_blocks())}, ["position"])
    del columns["position"]
    return LongTable(**columns | {"series": rows.series})
