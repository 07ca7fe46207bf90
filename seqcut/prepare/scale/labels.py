"""What the labels of a table turn out to be."""

import numpy as np

from seqcut.core.arrays import Array, blocks
from seqcut.core.hints import add
from seqcut.core.recipe import Recipe
from seqcut.core.report import notice
from seqcut.core.table import Table, by_row
from seqcut.core.wording import quote
from seqcut.prepare.table import passes

_MOST_SAVED_CLASSES, _MOST_LIKELY_CLASSES = 10_000, 10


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


def tell_likely_classes(labels: Array, name: str) -> None:
    """Give a notice if labels that are read as a quantity, (rows, 1), take only a few whole values."""
    found = distinct_labels(labels, _MOST_LIKELY_CLASSES + 1)
    found = found[~np.isnan(found)]
    if 1 < len(found) <= min(_MOST_LIKELY_CLASSES, len(labels) // 2) and not (found % 1).any():
        notice(
            f"the label {quote(name)} takes only the values {', '.join(f'{value:.1f}' for value in found)}, "
            "but is read as a quantity, which makes this a regression",
            add(label_type="class").when("they are classes"),
        )
