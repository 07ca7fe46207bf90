"""From a table and its recipe to the facts of a manifest."""

from dataclasses import asdict

from seqcut.options.split import Options
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable
from seqcut.store.manifest import ColumnNames, Facts, TableFacts


def facts_of(table: ScaledTable, recipe: Recipe, options: Options, changes: dict[str, int]) -> Facts:
    """Return what the manifest says of the rows. ``options`` are resolved."""
    roles = recipe.roles
    columns = ColumnNames(
        time=roles.time[0] if len(roles.time) == 1 else list(roles.time) or None,
        features=list(roles.features),
        targets=list(options.target),
        marks=table.marks,
        static=list(roles.static),
        labels=list(roles.labels),
        left_out=table.left_out,
    )
    return Facts(
        columns=columns,
        time=recipe.axis.to_json(),
        cleaning=changes,
        missing=table.missing,
        forecast=table.forecast,
        ids=recipe.ids,
        integer_label=roles.integer_label,
        classes=recipe.classes,
        vocabularies={name: words for name, words in recipe.vocabularies.items() if name not in roles.labels},
        recipe=recipe.to_json(),
        table=TableFacts(asdict(table.gaps), table.unfilled),
        label_values=recipe.label_values,
    )
