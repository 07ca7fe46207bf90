"""Guessing from its values whether a label of numbers is a class or a quantity."""

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import quote
from seqcut.table.roles import Roles

MOST_CLASSES = 20


def classes_of_label(data: TypedTable, roles: Roles, may_be_many: bool) -> Array | None:
    """Return the sorted values of a numeric label that should be coded as classes, or else None.

    That is a single label that takes a few whole values, and is not yet known to hold classes. Many whole values could
    be classes or a quantity, so they are refused. ``may_be_many`` allows them, where an existing dataset has done so.
    """
    if len(roles.labels) != 1 or roles.labels[0] in roles.coded or roles.labels[0] not in data.wanted.values:
        return None
    (name,) = roles.labels
    table = data.table
    place = data.wanted.values.index(name)
    if passes.some(lambda block: table.values[block, place] % 1 > 0, table.blocks()):
        return None

    def distinct(block: slice) -> Array:
        cells = table.values[block, place]
        return np.unique(cells[~np.isnan(cells)])[: MOST_CLASSES + 1]

    classes = passes.total(distinct, table.blocks(), lambda one, other: np.union1d(one, other)[: MOST_CLASSES + 1])
    if len(classes) > MOST_CLASSES and not may_be_many:
        raise SeqcutError(
            f"the label {quote(name)} takes over {MOST_CLASSES} whole values, which may be classes or a quantity",
            add(label_type="number").when("it is a quantity"),
            add(label_type="class").when("they are classes"),
        )
    if roles.integer_label or not 0 < len(classes) <= MOST_CLASSES or np.abs(classes).max() >= 2**53:
        return None
    return classes


def label_aggregates(draft: Draft) -> dict[str, str]:
    """Return how rows that are combined get each label: as the "mean" if it has fractions, or else as the "last"."""
    table, roles, options = draft.rows, draft.info.roles, draft.options
    if not (options.resample or options.duplicates == "mean" or draft.joins):
        return draft.settings.label_aggregates

    def aggregate(place: int) -> str:
        has_fractions = passes.some(lambda block: table.values[block, place] % 1 > 0, table.blocks())
        return "mean" if has_fractions else "last"

    new = [name for name in roles.labels if name not in draft.settings.label_aggregates]
    return draft.settings.label_aggregates | dict(zip(new, map(aggregate, roles.places(new)), strict=True))
