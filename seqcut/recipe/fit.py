"""Fitting on the observed cells of the training rows."""

from dataclasses import replace

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.messages.notices import progress
from seqcut.options.table import TableOptions
from seqcut.read.value import Spelling
from seqcut.recipe import earlier
from seqcut.recipe.borders.placed import SplitBorders
from seqcut.recipe.recipe import TRANSFORMS, Kept, Recipe
from seqcut.recipe.transforms.base import Earlier, Staged
from seqcut.table.clean.value import CleanTable


def fit(cleaned: CleanTable, placed: SplitBorders, options: TableOptions, kept: Kept) -> Recipe:
    """Return the recipe that the training rows give, together with what is ``kept`` of an earlier one."""
    progress("fitting")
    if options.fixed_span:
        cleaned = _without_rows_before_train(cleaned, placed.rows("train")[0])
    like, rows, transforms = kept.like, Staged.of(cleaned, placed), []
    if like:
        earlier.check_types(cleaned, like)
    settled = earlier.settled_series(like, options.window_rows) if like else set()
    for kind in TRANSFORMS:
        if transform := kind.fit(rows, options, Earlier(like and like.find(kind), kept.refit or not like, settled)):
            transforms.append(transform)
            if kind.shapes_later_fits:
                rows = transform.apply(rows, options)
    return Recipe(
        roles=cleaned.info.roles,
        axis=cleaned.axis,
        ids=cleaned.info.series.every_id or cleaned.info.series.ids,
        transforms=tuple(transforms),
        spelling=_spelling(cleaned),
        trained=earlier.trained_times(cleaned, placed, None if kept.refit else like),
        ranges=cleaned.ranges,
        assumes_labels=bool(cleaned.info.unlabelled),
    )


def _without_rows_before_train(cleaned: CleanTable, first: Array) -> CleanTable:
    """Return the table in which nothing is fitted on the rows before each series' ``first``."""
    table = cleaned.table

    def trainable(block: slice) -> Array:
        is_late_enough = numbers(block) >= first[table.series[block]]
        return is_late_enough if table.trainable is None else is_late_enough & table.trainable[block]

    return replace(cleaned, table=replace(table, trainable=passes.computed(trainable, table.narrow_blocks())))


def _spelling(cleaned: CleanTable) -> Spelling:
    table, writing = cleaned.table, cleaned.info.writing
    local = (offset := table.offset) is not None and not passes.some(
        lambda block: offset[block] == 0, table.narrow_blocks()
    )
    # A point that nothing proved is what any reader assumes, so it need not be saved.
    marks = {name: marks for name, marks in writing.marks.items() if marks != "."}
    return Spelling(writing.sep, marks, local, [name for name, suffix in writing.suffixes.items() if suffix == "KMB"])
