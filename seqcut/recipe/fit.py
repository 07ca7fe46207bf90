"""Fitting a recipe on the observed cells of the training rows."""

from dataclasses import replace

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import progress
from seqcut.options.table import TableOptions
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.recipe import TRANSFORMS, Recipe
from seqcut.recipe.trained import trained_times
from seqcut.recipe.transforms.base import Staged
from seqcut.table.shuffling import are_to_be_shuffled
from seqcut.table.table import Table


def fit(table: Table, borders: SplitBorders, options: TableOptions, earlier: Earlier) -> Recipe:
    """Fit each transform on the training rows, and return the recipe. ``earlier`` says what ``--like`` keeps."""
    progress("fitting")
    are_shuffled = are_to_be_shuffled(table.rows, table.roles, options)
    if are_shuffled and options.missing == "ffill" and set(table.missing) & set(table.roles.inputs):
        raise SeqcutError(
            "the rows are dealt at random, so --missing ffill would give a cell the value of some other sample",
            use("fill them with", missing="mean"),
            add(split_by="time").when("the order of the file has a meaning"),
        )
    if options.fixed_span:
        table = _without_rows_before_train(table, borders.rows("train")[0])
    earlier.check_types(table)
    staged = Staged.of(table, borders)
    transforms = []
    for kind in TRANSFORMS:
        if transform := kind.fit(staged, options, earlier):
            transforms.append(transform)
            if kind.shapes_later_fits:
                staged = transform.apply(staged, options)
    trained = trained_times(table, borders, earlier.trained(table), are_shuffled)
    return Recipe(table.settings, tuple(transforms), trained, assumes_labels=bool(table.unlabelled))


def _without_rows_before_train(table: Table, first: Array) -> Table:
    """Return the table with the rows before each series' ``first`` training row marked as not trainable."""
    rows = table.rows

    def trainable(block: slice) -> Array:
        is_late_enough = numbers(block) >= first[rows.series[block]]
        return is_late_enough if rows.trainable is None else is_late_enough & rows.trainable[block]

    return replace(table, rows=replace(rows, trainable=passes.computed(trainable, rows.narrow_blocks())))
