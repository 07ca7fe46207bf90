"""The stages from input files to a table, in order."""

from dataclasses import replace
from functools import partial

from seqcut.core.recipe import Precedent
from seqcut.core.table import Table
from seqcut.core.table_options import Since, TableOptions
from seqcut.prepare.clean.stage import clean
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.fit.stage import fit
from seqcut.prepare.place.known import as_known_in_training
from seqcut.prepare.place.stage import place, place_as_test
from seqcut.prepare.read.sources import Inputs
from seqcut.prepare.read.stage import read
from seqcut.prepare.recipe import Kept, Recipe
from seqcut.prepare.scale import labels
from seqcut.prepare.scale.real import real_tables
from seqcut.prepare.scale.stage import scale
from seqcut.prepare.shape.design import design
from seqcut.prepare.shape.stage import shape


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
