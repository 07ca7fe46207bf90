"""The stages from input files to a table, in order."""

from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import DROP, Advice, Fix, use
from seqcut.messages.notices import captured
from seqcut.messages.wording import counted, listing
from seqcut.options.table import Since, TableOptions
from seqcut.read.formats.kinds import other_sheets
from seqcut.read.sources import Inputs
from seqcut.read.stage import read
from seqcut.recipe.borders.known import as_known_in_training
from seqcut.recipe.borders.stage import place, place_as_test
from seqcut.recipe.fit import fit
from seqcut.recipe.recipe import Kept, Recipe
from seqcut.recipe.scaled import stage as labels
from seqcut.recipe.scaled.real import real_tables
from seqcut.recipe.scaled.stage import scale
from seqcut.recipe.scaled.value import Table
from seqcut.table.clean.stage import clean
from seqcut.table.clean.value import CleanTable
from seqcut.table.earlier import Precedent
from seqcut.table.reshape import pivot
from seqcut.table.reshape.design import design
from seqcut.table.reshape.stage import shape
from seqcut.table.reshape.value import ShapedTable

_FEW_ROWS, _LARGEST_SKIPPED_SHARE = 2, 0.02


def tidy(inputs: Inputs, options: TableOptions, earlier: Precedent | None = None) -> CleanTable:
    """Return the inputs as one sorted table with a row for each step. What is settled ``earlier`` is not guessed."""
    earlier = earlier or Precedent()
    try:
        return clean(_long_table(inputs, options, earlier), options, earlier)
    except SeqcutError as error:
        advice = [_priced(each, inputs, options, earlier) for each in error.advice]
        if sheets := other_sheets(inputs.data[0], options):
            advice.insert(0, use(f"the workbook has the sheets {listing(sheets, 20)}: choose one with", "sheet"))
        error.advise(advice)
        raise


def _long_table(inputs: Inputs, options: TableOptions, earlier: Precedent) -> ShapedTable:
    """Read the cells into typed columns, and make those one long table in which each column has its role."""
    if options.pivot and not earlier.roles:
        with captured():
            names = read(Inputs(inputs.data), options, partial(pivot.plan_for_words, options)).data
        options = replace(options, pivoted=pivot.words_of(names, options))
    return shape(read(inputs, options, partial(design, options=options, earlier=earlier)), options, earlier)


def _priced(advice: Advice, inputs: Inputs, options: TableOptions, earlier: Precedent) -> Advice:
    """Return a hint to skip bad rows with its cost. It is withheld where those rows are many, or form a block."""
    if not isinstance(advice, Fix) or advice.verb == DROP or "skip_bad_rows" not in advice.values:
        return advice
    try:
        with captured():
            shaped = _long_table(inputs, replace(options, skip_bad_rows=True), earlier)
    except SeqcutError:
        return ""
    table, bad = shaped.table, shaped.counts["bad_rows"]
    places = passes.count(lambda block: np.diff(table.origin[with_previous(block)]) > 1, table.narrow_blocks())
    if bad > _FEW_ROWS and (bad > _FEW_ROWS * places or bad > _LARGEST_SKIPPED_SHARE * len(table)):
        return ""
    return advice.then(f"to leave out {bad:,} of {counted(len(table) + bad, 'row')}")


def fit_and_transform(cleaned: CleanTable, options: TableOptions, kept: Kept | None = None) -> tuple[Table, Recipe]:
    """Draw the borders, fit all that is not ``kept`` on the training rows, and return the table and its recipe."""
    kept = kept or Kept()
    placed = place(cleaned, options)
    roles = cleaned.info.roles
    recipe = fit(as_known_in_training(cleaned, placed, roles.inputs, options), placed, options, kept)
    # A row's label and weight serve only its own split, so they need no versions from here on.
    unshown = [name for name in roles.values if name not in roles.features + roles.targets + roles.known]
    known = as_known_in_training(cleaned, placed, tuple(unshown), replace(options, lead=0))
    table = scale(known, placed, recipe, options)
    table = replace(table, real=real_tables(cleaned))
    return table, replace(recipe, label_values=labels.whole_number_classes(table, recipe))


def transform(cleaned: CleanTable, options: TableOptions, recipe: Recipe, since: Since | None) -> tuple[Table, Recipe]:
    """Return new data as a table whose one split is test, and the recipe with the new data's series and clock."""
    placed = place_as_test(cleaned, options.future, since)
    recipe = replace(recipe, ids=cleaned.info.series.every_id or [], axis=cleaned.axis)
    return replace(scale(cleaned, placed, recipe, options), real=real_tables(cleaned)), recipe
