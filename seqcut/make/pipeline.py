"""From a table to its scaled rows. ``split`` and ``recut`` fit a recipe for that, and ``apply`` is given one."""

from dataclasses import replace

from seqcut.options.table import Since, TableOptions
from seqcut.recipe.borders.placing import place, place_as_test
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.fit import fit
from seqcut.recipe.known import as_known_in_training
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.classes import whole_number_classes
from seqcut.recipe.scaled.scaled_table import ScaledTable
from seqcut.recipe.scaled.scaling import scale
from seqcut.table.arrow_files import real_tables
from seqcut.table.table import Table


def fit_and_transform(
    cleaned: Table, options: TableOptions, earlier: Earlier | None = None
) -> tuple[ScaledTable, Recipe]:
    """Draw the borders, fit a recipe on the training rows, and return the scaled table and that recipe."""
    placed = place(cleaned, options)
    roles = cleaned.roles
    recipe = fit(as_known_in_training(cleaned, placed, roles.inputs, options), placed, options, earlier or Earlier())
    # A row's label and weight serve only its own split, so they need no versions from here on.
    unshown = [name for name in roles.values if name not in roles.features + roles.targets + roles.known]
    known = as_known_in_training(cleaned, placed, tuple(unshown), replace(options, lead=0))
    table = scale(known, placed, recipe, options)
    table = replace(table, real=real_tables(cleaned))
    return table, replace(recipe, label_values=whole_number_classes(table, recipe))


def transform(cleaned: Table, options: TableOptions, recipe: Recipe, since: Since | None) -> tuple[ScaledTable, Recipe]:
    """Return new data as a table whose one split is test, and the recipe with the new data's series and clock."""
    placed = place_as_test(cleaned, options, since)
    recipe = recipe.with_settings(ids=cleaned.series.every_id or [], axis=cleaned.axis)
    return replace(scale(cleaned, placed, recipe, options), real=real_tables(cleaned)), recipe
