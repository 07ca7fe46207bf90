"""From a table and its recipe to the facts of a manifest, and from those back to the recipe."""

from dataclasses import asdict

from msgspec import structs

from seqcut.core.options import Options
from seqcut.core.recipe import Recipe, Spelling, TrainedTimes
from seqcut.core.roles import Roles
from seqcut.core.scaler import Scaler
from seqcut.core.table import Table
from seqcut.store.manifest import ColumnNames, Facts, Manifest, SavedSpelling, TableFacts


def facts_of(table: Table, recipe: Recipe, options: Options, changes: dict[str, int]) -> Facts:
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
    fingerprint = None if table.fingerprint is None else f"{table.fingerprint:016x}"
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
        fill_values=recipe.means.to_json() if recipe.means else None,
        table=TableFacts(asdict(table.gaps), table.unfilled, fingerprint),
        trained={"first": recipe.trained.first, "last": recipe.trained.last} if recipe.trained else None,
        spelling=SavedSpelling(*recipe.spelling) if recipe.spelling else None,
        holidays=recipe.holidays or None,
        label_values=recipe.label_values,
        ranges=recipe.ranges or None,
    )


def recipe_of(manifest: Manifest, scaler: Scaler) -> Recipe:
    """Return the recipe that a dataset was made with."""
    facts, options = manifest.facts, manifest.options
    labels = tuple(facts.columns.labels)
    vocabularies = dict(facts.vocabularies)
    if facts.classes:
        vocabularies[labels[0]] = facts.classes
    targets = options.target
    if not targets and not labels and options.mode != "rows":  # Nothing was forecast, but a recut may.
        targets = tuple(name for name in options.features if name not in options.categorical)
    roles = Roles(
        time=options.time if facts.columns.time else (),
        ids=(options.group, *options.id) if options.group else options.id,
        features=options.features,
        targets=targets,
        known=options.known,
        static=options.static,
        labels=labels,
        coded=tuple(dict.fromkeys([*options.categorical, *vocabularies])),
        integer_label=facts.integer_label,
        grouped=bool(options.group),
        weight=(options.weight,) if options.weight else (),
        logged=options.log1p,
        zeroed=options.zero_fill,
        delayed=tuple(options.delays.items()),
        lagged=options.lagged,
        by_window=options.scale_by == "window",
    )
    if facts.fill_values:
        means = Scaler.from_json(facts.fill_values, "fill_values")
    else:
        means = None
    spelling = Spelling(*structs.astuple(facts.spelling)) if facts.spelling else None
    trained = TrainedTimes(facts.trained["first"], facts.trained["last"]) if facts.trained else None
    holidays = facts.holidays or {}
    return Recipe(
        roles,
        manifest.axis,
        facts.ids,
        scaler,
        means,
        vocabularies,
        spelling,
        holidays,
        trained,
        facts.label_values,
        facts.ranges or {},
    )
