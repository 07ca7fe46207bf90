"""Fitting on the observed cells of the training rows."""

from dataclasses import replace

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.messages.notices import progress
from seqcut.options.table import TableOptions
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.recipe import TRANSFORMS, Recipe
from seqcut.recipe.trained import trained_times
from seqcut.recipe.transforms.base import Staged
from seqcut.table.table import Table


def fit(cleaned: Table, placed: SplitBorders, options: TableOptions, earlier: Earlier) -> Recipe:
    """Return the recipe that the training rows give, together with what is kept of an ``earlier`` one."""
    progress("fitting")
    if options.fixed_span:
        cleaned = _without_rows_before_train(cleaned, placed.rows("train")[0])
    earlier.check_types(cleaned)
    rows, transforms = Staged.of(cleaned, placed), []
    for kind in TRANSFORMS:
        if transform := kind.fit(rows, options, earlier):
            transforms.append(transform)
            if kind.shapes_later_fits:
                rows = transform.apply(rows, options)
    trained = trained_times(cleaned, placed, earlier.trained)
    return Recipe(cleaned.settings, tuple(transforms), trained, assumes_labels=bool(cleaned.unlabelled))


def _without_rows_before_train(cleaned: Table, first: Array) -> Table:
    """Return the table in which nothing is fitted on the rows before each series' ``first``."""
    table = cleaned.rows

    def trainable(block: slice) -> Array:
        is_late_enough = numbers(block) >= first[table.series[block]]
        return is_late_enough if table.trainable is None else is_late_enough & table.trainable[block]

    return replace(cleaned, rows=replace(table, trainable=passes.computed(trainable, table.narrow_blocks())))
