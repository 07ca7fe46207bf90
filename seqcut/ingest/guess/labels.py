"""Whether a label of numbers is a class or a quantity. Its values decide, however they are written."""

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import quote
from seqcut.table.roles import Roles

MOST_CLASSES = 20


def classes_of_label(data: TypedTable, roles: Roles, may_be_many: bool) -> Array | None:
    """Return the values of a label that takes a few whole ones and is not yet known to hold classes, or else None.

    Many whole numbers could be either. They are refused, unless they ``may_be_many`` since an earlier dataset says so.
    """
    if len(roles.labels) != 1 or roles.labels[0] in roles.coded or roles.labels[0] not in data.wanted.values:
        return None
    (name,), table = roles.labels, data.table
    place = data.wanted.values.index(name)
    if passes.some(lambda block: table.values[block, place] % 1 > 0, table.blocks()):
        return None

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
        return None
    return found
