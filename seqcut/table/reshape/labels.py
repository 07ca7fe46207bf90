"""Whether a label of numbers is a class or a quantity. Its values decide, however they are written."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.arrow import strings
from seqcut.engine import passes
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import quote
from seqcut.read.value import TypedTable
from seqcut.table.roles import Roles

MOST_CLASSES = 20


def settled(data: TypedTable, roles: Roles, may_be_many: bool) -> tuple[TypedTable, Roles]:
    """Return the table and the roles, with a label of a few whole numbers made classes.

    Many whole numbers could be either. They are refused, unless they ``may_be_many`` since an earlier dataset says so.
    """
    if len(roles.labels) != 1 or roles.labels[0] in roles.coded or roles.labels[0] not in data.wanted.values:
        return data, roles
    (name,), table = roles.labels, data.table
    place = data.wanted.values.index(name)
    if passes.some(lambda block: table.values[block, place] % 1 > 0, table.blocks()):
        return data, roles

    def distinct(block: slice) -> Array:
        cells = table.values[block, place]
        return np.unique(cells[~np.isnan(cells)])[: MOST_CLASSES + 1]

    found = passes.total(distinct, table.blocks(), lambda one, other: np.union1d(one, other)[: MOST_CLASSES + 1])
    if len(found) > MOST_CLASSES and not may_be_many:
        raise SeqcutError(
            f"the label {quote(name)} takes over {MOST_CLASSES} whole values, which may be classes or a quantity",
            add(label_type="number").when("it is a quantity"),
            add(label_type="class").when("they are classes"),
        )
    if roles.integer_label or not 0 < len(found) <= MOST_CLASSES or np.abs(found).max() >= 2**53:
        return data, roles

    def coded(block: slice) -> Array:
        values = table.values[block].copy()
        values[:, place] = np.where(np.isnan(values[:, place]), np.nan, np.searchsorted(found, values[:, place]))
        return values

    table = replace(table, values=passes.computed(coded, table.blocks()))
    words = data.words | {name: strings(found.astype(np.int64).astype(str))}
    return replace(data, table=table, words=words), replace(roles, integer_label=True)
