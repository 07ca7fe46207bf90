"""The stages from input files to a table, in order."""

from dataclasses import replace
from functools import partial

from seqcut.core.recipe import Recipe
from seqcut.core.scaler import Scaler
from seqcut.core.table import Table
from seqcut.core.table_options import Since, TableOptions
from seqcut.prepare.clean.stage import clean
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.fit.stage import fit
from seqcut.prepare.place.stage import place, place_as_test
from seqcut.prepare.read.sources import Inputs
from seqcut.prepare.read.stage import read
from seqcut.prepare.scale.marks import holidays_to_save
from seqcut.prepare.scale.stage import scale
from seqcut.prepare.shape.design import design
from seqcut.prepare.shape.stage import shape


def tidy(inputs: Inputs, options: TableOptions, recipe: Recipe | None = None) -> CleanTable:
    """Return the inputs as one sorted table with a row for each step. What a ``recipe`` settles is not guessed."""
    # The cells become typed columns.
    raw = read(inputs, options, partial(design, options=options, recipe=recipe))
    # The files become one long table, in which each column has its role.
    shaped = shape(raw, options, recipe)
    del raw  # Its scratch files go with it.
    return clean(shaped, options, recipe.axis if recipe else None)


def fit_and_transform(cleaned: CleanTable, options: TableOptions, scaler: Scaler | None = None) -> tuple[Table, Recipe]:
    """Draw the borders, fit a recipe on the training rows, and return the table that it makes, and the recipe."""
    placed = place(cleaned, options)
    recipe = fit(cleaned, placed, options, scaler)
    if options.holidays and cleaned.axis.clock.kind == "dates":
        recipe = replace(recipe, holidays=holidays_to_save(options.holidays, cleaned.table))
    return scale(cleaned, placed, recipe, options), recipe


def transform(cleaned: CleanTable, options: TableOptions, recipe: Recipe, since: Since | None) -> tuple[Table, Recipe]:
    """Return new data as a table whose one split is test, and the recipe with the new data's series and clock."""
    placed = place_as_test(cleaned, options.future, since)
    recipe = replace(recipe, ids=cleaned.info.series.ids, axis=cleaned.axis)
    return scale(cleaned, placed, recipe, options), recipe
