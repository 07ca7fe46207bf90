"""``--group``: the series of a group share one timeline."""

import numpy as np

from seqcut.arrays import Array, Arrays, bisect
from seqcut.engine.blocks import numbers, row_blocks, rows_of, with_previous
from seqcut.engine.sorting import distinct, sort
from seqcut.engine.spill import collect, column_of
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import drop
from seqcut.table.table import Table


def align(table: Table) -> tuple[Array, Array, Array]:
    """Return the time of each tick, the ticks between which each group lies, and the tick of each row."""
    rows = table.rows
    groups = table.series.group
    group = column_of(groups[rows.series[block]] for block in rows.narrow_blocks())
    moments = distinct({"group": group, "time": rows.time})
    edges = np.searchsorted(moments["group"], np.arange(groups.max() + 2))
    tick = column_of(
        bisect(moments["time"], edges[group[block]], edges[group[block] + 1], rows.time[block])
        for block in rows.narrow_blocks()
    )
    return moments["time"], edges, tick


def check_labels(table: Table, tick: Array) -> None:
    """Refuse a group whose members do not agree on the label of each moment."""
    long_table = table.rows
    first_label = len(table.roles.inputs)

    def labelled(part: slice) -> Arrays:
        labels = long_table.values[part, first_label:]
        return rows_of({"tick": tick[part], "row": numbers(part), "values": labels}, np.all(~np.isnan(labels), axis=1))

    by_moment = sort(collect(map(labelled, long_table.blocks())), ["tick"])
    for rows in map(with_previous, row_blocks(by_moment)):
        block = rows_of(by_moment, rows)
        clash = (np.diff(block["tick"]) == 0) & np.diff(block["values"], axis=0).any(axis=1)
        if clash.any():
            one, other = block["row"][clash.argmax() :][:2]
            raise SeqcutError(
                f"{table.where(other)}: the label differs from that of {table.where(one)}, "
                "in the same group at the same time",
                "give the members of a group one label",
                drop("group").then("to label each series"),
            )
