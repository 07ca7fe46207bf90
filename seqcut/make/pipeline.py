"""The stages from input files to a table, in order."""

from dataclasses import replace
from functools import partial

from seqcut.options.table import Since, TableOptions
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
from seqcut.table.reshape.design import design
from seqcut.table.reshape.stage import shape


def tidy(inputs: Inputs, options: TableOptions, earlier: Precedent | None = None) -> CleanTable:
    """Return the inputs as one sorted table with a row for each step. What is settled ``earlier`` is not guessed."""
    earlier = earlier or Precedent()
    # The cells become typed columns.
    raw = read(inputs, options, partial(design, options=options, earlier=earlier))
    # The files become one long table, in which each column has its role.
    shaped = shape(raw, options, earlier)
    del raw  # Its scratch files go with it.
    return clean(shaped, options, earlier)


def fit_and_transform(cleaned: CleanTable, options: TableOptions, kept: Kept | None = None) -> tuple[Table, Recipe]:
    """Draw the borders, fit all that is not ``kept`` on the training rows, and return the table and its recipe."""
    kept = kept or Kept()
    placed = place(cleaned, options)
    roles = cleaned.info.roles
    recipe = fit(as_known_in_training(cleaned, placed, roles.inputs), placed, options, kept)
    # A row's label and weight serve only its own split, so they need no versions from here on.
    unshown = [name for name in roles.values if name not in roles.features + roles.targets + roles.known]
    table = scale(as_known_in_training(cleaned, placed, tuple(unshown)), placed, recipe, options)
    table = replace(table, real=real_tables(cleaned))
    return table, replace(recipe, label_values=labels.whole_number_classes(table, recipe))


def transform(cleaned: CleanTable, options: TableOptions, recipe: Recipe, since: Since | None) -> tuple[Table, Recipe]:
    """Return new data as a table whose one split is test, and the recipe with the new data's series and clock."""
    placed = place_as_test(cleaned, options.future, since)
    recipe = replace(recipe, ids=cleaned.info.series.every_id or [], axis=cleaned.axis)
    return replace(scale(cleaned, placed, recipe, options), real=real_tables(cleaned)), recipe
