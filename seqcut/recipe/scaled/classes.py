"""Finding the classes of a label that holds whole numbers."""

import numpy as np

from seqcut.arrays import Array, blocks
from seqcut.engine import passes
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable, by_row

_MOST_SAVED_CLASSES = 10_000


def distinct_labels(labels: Array, most: int) -> Array:
    """Return the distinct labels in ascending order. If there are more than ``most``, return the first ``most + 1``."""

    def merged(one: Array, other: Array) -> Array:
        return np.union1d(one, other)[: most + 1]

    return passes.total(lambda block: np.unique(labels[block])[: most + 1], blocks(len(labels)), merged)


def whole_number_classes(scaled: ScaledTable, recipe: Recipe) -> list[int] | None:
    """Return the classes of a label of whole numbers. The recipe saves them for scoring new data.

    Return None for any other label, and if there are too many classes to save.
    """
    if not recipe.roles.integer_label or recipe.classes:
        return None
    classes = distinct_labels(by_row(scaled.arrays)["labels"], _MOST_SAVED_CLASSES).tolist()
    if recipe.roles.labels[0] in scaled.missing:
        classes = [label for label in classes if label != -1]
    if len(classes) <= _MOST_SAVED_CLASSES:
        return classes
    return None
