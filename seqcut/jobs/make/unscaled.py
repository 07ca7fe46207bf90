"""Taking the scaling out of a stored table, so that each window can be scaled by itself."""

from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.core.arrays import Array, blocks, owner
from seqcut.core.lazy import LazyArray
from seqcut.core.recipe import Recipe
from seqcut.core.scaler import Scaler, Units
from seqcut.core.table import Table, fingerprint
from seqcut.load.units import shortest_inverse
from seqcut.prepare.table import passes


def unscaled(table: Table, recipe: Recipe) -> tuple[Table, Recipe] | None:
    """Return the table and recipe that ``--scale-by window`` would have made, or None if they cannot be exact.

    Scaled values were rounded. A number that was written with few digits is found again, as the shortest one that
    scales to the same bits. The table's fingerprint proves whether all were.
    """
    roles, scaler = recipe.roles, recipe.scaler
    by_series = bool(scaler.ids and (roles.known or recipe.means))
    if by_series or table.versioned or table.fingerprint is None or not set(roles.targets) <= set(roles.features):
        return None
    features, numbers = (
        table.arrays["features"],
        [n for n, name in enumerate(roles.features) if name not in roles.coded],
    )
    original = partial(_original, table, recipe, scaler.units(roles.features, recipe.ids))
    values = passes.computed(original, blocks(len(features), features.width))
    found = passes.total(lambda block: fingerprint(values[block][:, numbers]), blocks(len(features), features.width))
    if found % 2**63 != table.fingerprint:
        return None

    arrays = table.arrays | {"features": LazyArray.of(values)}
    if "targets" in arrays:
        places = [roles.features.index(name) for name in roles.targets]
        arrays["targets"] = LazyArray((len(values), len(places)), values.dtype, lambda rows: values[rows][:, places])
    roles = replace(roles, by_window=True)
    kept = Scaler(scaler.kind, roles.scaled, (), *scaler.table(roles.scaled), scaler.log1p)
    return replace(table, arrays=arrays), replace(recipe, roles=roles, scaler=kept)


def _original(table: Table, recipe: Recipe, units: Units, block: slice) -> Array:
    """Return a block of the features as they were before scaling, and after any logarithm."""
    series = owner(table.index.series.first_row, np.arange(block.start, block.stop))
    values = shortest_inverse(table.arrays["features"][block], units.of(series))
    values[:, units.logged] = np.log1p(values[:, units.logged])
    if recipe.means:
        filled = ~table.arrays["features_mask"][block] & ~np.isnan(values)
        values = np.where(filled, recipe.means.table(recipe.roles.features)[0], values)
    return values
