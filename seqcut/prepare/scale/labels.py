"""What the labels of a table turn out to be."""

import numpy as np

from seqcut.core.arrays import Array, blocks
from seqcut.core.table import Table, by_row
from seqcut.prepare.recipe import Recipe
from seqcut.prepare.table import passes

_MOST_SAVED_CLASSES = 10_000


def distinct_labels(labels: Array, most: int) -> Array:
    """Return the distinct labels in order. Where they are more than ``most``, only some more are returned."""

    def merged(one: Array, other: Array) -> Array:
        return np.union1d(one, other)[: most + 1]

    return passes.total(lambda block: np.unique(labels[block])[: most + 1], blocks(len(labels)), merged)


def whole_number_classes(table: Table, recipe: Recipe) -> list[int] | None:
    """Return the classes of a table whose labels are whole numbers, so that new data is scored by the same ones."""
    if not recipe.roles.integer_label or recipe.classes:
        return None
    found = distinct_labels(by_row(table.arrays)["labels"], _MOST_SAVED_CLASSES).tolist()
    if recipe.roles.labels[0] in table.missing:
        found = [label for label in found if label != -1]
    if len(found) <= _MOST_SAVED_CLASSES:
        return found
    return None
