"""The steps from a table to a scaled table. ``split`` and ``recut`` fit the recipe, and ``apply`` is given one."""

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
    table: Table, options: TableOptions, earlier: Earlier | None = None
) -> tuple[ScaledTable, Recipe]:
    """Draw the borders, fit a recipe on the training rows, and return the scaled table and that recipe."""
    earlier = earlier or Earlier()
    borders = place(table, options, earlier.trained(table))
    roles = table.roles
    recipe = fit(as_known_in_training(table, borders, roles.inputs, options), borders, options, earlier)
    # A row's label and weight are used only in the split that holds the row, so they need no versions from here on.
    not_in_windows = [name for name in roles.values if name not in roles.features + roles.targets + roles.known]
    to_scale = as_known_in_training(table, borders, tuple(not_in_windows), replace(options, lead=0))
    scaled = scale(to_scale, borders, recipe, options)
    scaled = replace(scaled, real=real_tables(table))
    return scaled, replace(recipe, label_values=whole_number_classes(scaled, recipe))


def transform(table: Table, options: TableOptions, recipe: Recipe, since: Since | None) -> tuple[ScaledTable, Recipe]:
    """Scale new data with a saved recipe. Return the scaled table, and the recipe with the new series and axis.

    The only split is test. It holds all rows, unless ``since`` or ``options.future`` limits it to the later ones.
    """
    borders = place_as_test(table, options, since)
    recipe = recipe.with_settings(ids=table.series.every_id or [], axis=table.axis, offsets=table.settings.offsets)
    recipe = recipe.with_settings(roles=replace(recipe.roles, time=table.roles.time))
    return replace(scale(table, borders, recipe, options), real=real_tables(table)), recipe
