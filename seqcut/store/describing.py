"""Building the facts and the options that a new manifest lists, from the table, the recipe and the design."""

from dataclasses import asdict, replace

from seqcut.options.split import Options
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable
from seqcut.store.manifest import ColumnNames, Facts, TableFacts
from seqcut.windows.design import WindowDesign


def facts_of(table: ScaledTable, recipe: Recipe, design: WindowDesign, changes: dict[str, int]) -> Facts:
    """Return the manifest's facts about the rows. ``changes`` counts what cleaning changed, by kind."""
    roles = recipe.roles
    time_columns = list(roles.time) or None
    columns = ColumnNames(
        time=roles.time[0] if len(roles.time) == 1 else time_columns,
        features=list(roles.features),
        targets=list(design.targets),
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


def listed_options(asked: Options, table: ScaledTable, recipe: Recipe, design: WindowDesign) -> Options:
    """Return the manifest's ``options``, which name every column and default as if the user had asked for it."""
    roles = recipe.roles
    scaler, scale_by = asked.scaler, asked.scale_by
    if not roles.by_window:
        is_by_series = bool(recipe.scaler.ids) or asked.scale_by == "series"
        scaler = recipe.scaler.kind
        scale_by = "series" if is_by_series else "all"
    has_label_column = "labels" in table.arrays and not asked.label_file
    return replace(
        asked,
        eval_stride=design.eval_stride,
        season=design.season,
        scaler=scaler,
        scale_by=scale_by,
        time=roles.time or ("none",),
        features=roles.features,
        target=design.targets,
        known=roles.known,
        static=roles.static,
        categorical=roles.categorical,
        id=roles.member_ids,
        group=roles.ids[0] if roles.grouped else None,
        label_column=roles.labels if has_label_column else (),
        delay=tuple(f"{name}={rows}" for name, rows in roles.delayed),
        log1p=roles.logged,
        zero_fill=roles.zeroed,
        weight=roles.weight[0] if asked.weight else None,
        marks=asked.marks if recipe.axis.clock.kind == "dates" else "none",
    )
