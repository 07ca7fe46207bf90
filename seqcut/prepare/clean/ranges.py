"""Columns whose values have a lower bound: weights, and those of ``--log1p``."""

from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError
from seqcut.core.hints import add, use
from seqcut.core.wording import quote
from seqcut.prepare.shape.value import TableInfo
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import LongTable


def check_ranges(table: LongTable, info: TableInfo) -> None:
    """Refuse a negative weight, and a value that has no logarithm."""
    roles = info.roles
    for names, least, problem, hint in (
        (roles.weight, 0, "is a negative weight", use("give", "weight").then("a column of 0 or more")),
        (roles.logged, np.nextafter(-1, 0), "has no log(1 + value)", use("leave the column out of", "log1p")),
    ):
        places = roles.places(names)
        if names and (row := _first_below(table, places, least)) is not None:
            column = (table.values[row][places] < least).argmax()
            value = table.values[row, places[column]]
            raise SeqcutError(
                f"{info.where(table.origin[row], names[column], value)}: {value:g} in column "
                f"{quote(names[column])} {problem}",
                hint,
                add(na=f"{value:g}").when("it stands for a missing reading"),
            )


def _first_below(table: LongTable, places: list[int], least: float) -> int | None:
    return passes.first_marked(lambda block: (table.values[block][:, places] < least).any(axis=1), table.blocks())


def with_logarithms(table: LongTable, info: TableInfo) -> LongTable:
    """Return the table with log(1 + value) in the columns of ``--log1p``."""
    places = info.roles.places(info.roles.logged)

    def logged(block: slice) -> Array:
        values = table.values[block].copy()
        values[:, places] = np.log1p(values[:, places])
        return values

    if places:
        return replace(table, values=passes.computed(logged, table.blocks()))
    return table
