"""Fitting on the observed cells of the training rows."""

from seqcut.engine import passes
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
    )


def _spelling(cleaned: CleanTable) -> Spelling:
    table, writing = cleaned.table, cleaned.info.writing
    local = (offset := table.offset) is not None and not passes.some(
        lambda block: offset[block] == 0, table.narrow_blocks()
    )
    # A point that nothing proved is what any reader assumes, so it need not be saved.
    marks = {name: marks for name, marks in writing.marks.items() if marks != "."}
    return Spelling(writing.sep, marks, local, [name for name, suffix in writing.suffixes.items() if suffix == "KMB"])
