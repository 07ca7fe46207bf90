"""``--group``: the series of a group share one timeline."""

import numpy as np

from seqcut.arrays import Array, Arrays, bisect
from seqcut.engine.blocks import numbers, row_blocks, rows_of, with_previous
from seqcut.engine.sorting import distinct, sort
from seqcut.engine.spill import collect, column_of
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import drop
from seqcut.table.table import Table


def align(cleaned: Table) -> tuple[Array, Array, Array]:
    """Return the time of each tick, the ticks between which each group lies, and the tick of each row."""
    table, groups = cleaned.rows, cleaned.series.group
    group = column_of(groups[table.series[block]] for block in table.narrow_blocks())
    moments = distinct({"group": group, "time": table.time})
    edges = np.searchsorted(moments["group"], np.arange(groups.max() + 2))
    tick = column_of(
        bisect(moments["time"], edges[group[block]], edges[group[block] + 1], table.time[block])
        for block in table.narrow_blocks()
    )
    return moments["time"], edges, tick


def check_labels(cleaned: Table, tick: Array) -> None:
    """Refuse a group whose members do not agree on the label of each moment."""
    table, first = cleaned.rows, len(cleaned.roles.inputs)

    def labelled(part: slice) -> Arrays:
        labels = table.values[part, first:]
        return rows_of({"tick": tick[part], "row": numbers(part), "values": labels}, np.all(~np.isnan(labels), axis=1))

    by_moment = sort(collect(map(labelled, table.blocks())), ["tick"])
    for rows in map(with_previous, row_blocks(by_moment)):
        block = rows_of(by_moment, rows)
        if (clash := (np.diff(block["tick"]) == 0) & np.diff(block["values"], axis=0).any(axis=1)).any():
            one, other = block["row"][clash.argmax() :][:2]
            raise SeqcutError(
                f"{cleaned.where(other)}: the label differs from that of {cleaned.where(one)}, "
                "in the same group at the same time",
                "give the members of a group one label",
                drop("group").then("to label each series"),
            )
