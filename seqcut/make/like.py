"""``split --like``: the options and the recipe that a new dataset takes over from an earlier one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from seqcut.load.opened import OpenedDataset
from seqcut.make.other_files import for_other_files
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import add
from seqcut.messages.notices import notice
from seqcut.messages.wording import spelled
from seqcut.options.inherit import as_given, inheriting
from seqcut.options.split import Options
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaler import Scaler
from seqcut.recipe.trained import TrainedTimes
from seqcut.store.manifest import LikeRecipe, Parent
from seqcut.table.settings import Settings
from seqcut.time.axis import Axis

_ROLES = (
    "features",
    "exclude",
    "known",
    "static",
    "categorical",
    "label_column",
    "label_file",
    "weight",
    "id",
    "group",
)


def inherited_options(parent: OpenedDataset, given: Mapping[str, Any], inputs: list[Any]) -> dict[str, Any]:
    """Return the options of the ``parent`` that ``--like`` names, with the ``given`` ones on top."""
    old = parent.manifest.options
    if old.label_file and not {"label_file", "label_column"} & set(given):
        raise UsageError(f"{parent.folder.name} took its labels from {old.label_file}", add(label_file="FILE"))
    inherited = _inherited(parent, given) | for_other_files(old, given, inputs, parent.folder.name)
    inherited = {name: value for name, value in inherited.items() if value is not None}
    return inheriting(inherited, given, yielding=[name for name in inherited if name != "steps"])


def inherited_settings(parent: OpenedDataset, given: Mapping[str, Any]) -> Settings:
    """Return the parent's settings, less those that the ``given`` options call into question."""
    changed = [name for name, value in given.items() if value != getattr(parent.manifest.options, name, value)]
    return parent.recipe.settings.without_those_of(changed).for_retraining()


def parent_record(parent: OpenedDataset, given: Mapping[str, Any], options: Options) -> Parent:
    """Return what the new manifest says of the parent. It holds the parent's recipe, so that recut can fit again."""
    saved = _to_save(_with_trained_times(parent), parent.manifest.options, refit=bool(given.get("refit")))
    is_refit = saved.refit or _other_scaling(saved, options)
    return Parent(parent.manifest.checksum, "refit" if is_refit else "like", saved)


def earlier_of(saved: LikeRecipe | None, options: Options, whose: str = "the dataset of --like") -> Earlier:
    """Return what a fit keeps of a saved recipe. If the options ask for another scaler, a notice says so."""
    if not saved:
        return Earlier()
    changed = _other_scaling(saved, options)
    if changed and not saved.refit:
        notice(f"the scaler is fitted anew, since {spelled(changed[0])} differs from that of {whose}")
    return Earlier(recipe_of(saved), refit=saved.refit or bool(changed))


def recipe_of(saved: LikeRecipe) -> Recipe:
    """Return the recipe that a manifest has saved of ``--like``."""
    scaler = Scaler.from_json(saved.scaler, "the scaler of --like")
    return Recipe.from_json(saved.recipe, Axis.from_json(saved.time), saved.ids, scaler, None)


def _other_scaling(saved: LikeRecipe, options: Options) -> list[str]:
    """Return the names of those options that ask for another scaler than a saved recipe has."""
    had = {"scaler": saved.scaler["kind"], "scale_by": saved.scale_by, "log1p": tuple(saved.recipe["roles"]["logged"])}
    return [name for name, value in had.items() if getattr(options, name) != value]


def saved_by(dataset: OpenedDataset) -> LikeRecipe | None:
    """Return the recipe that ``--like`` named when this dataset was made, or the one that it was recut from."""
    if not (parent := dataset.manifest.parent):
        return None
    if parent.like or parent.how == "recut":
        return parent.like
    return structs.replace(
        _to_save(dataset.recipe, dataset.manifest.options, refit=parent.how == "refit"), stands_in=True
    )


def _to_save(recipe: Recipe, options: Options, refit: bool) -> LikeRecipe:
    scaler = recipe.scaler.to_json()
    return LikeRecipe(recipe.to_json(), recipe.axis.to_json(), recipe.ids, scaler, options.scale_by, refit)


def _inherited(parent: OpenedDataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parent's options as it was asked, but with the columns and the scaler that it came to have."""
    old = parent.manifest.options
    values = as_given(parent.manifest.requested_options, parent.manifest.asked)
    values |= {"scaler": old.scaler, "scale_by": old.scale_by, "log1p": old.log1p, "label_file": None}
    if not set(_ROLES) & set(given):  # A column that has been added to the file since is no new feature.
        values |= {"features": old.features, "exclude": None}
    if len(parent.manifest.columns.labels) == 1 and not parent.manifest.facts.integer_label:
        values["label_type"] = "number"
    # Giving --time, even as none, would keep the rows of rows mode from being dealt.
    if not (old.wide or old.join or old.numbers_its_rows):
        values["time"] = old.time
    if {"val_where", "test_where", "folds"} & set(given) and "split" not in given and old.split == Options.split:
        values["split"] = None
    return values


def _with_trained_times(parent: OpenedDataset) -> Recipe:
    """Return the parent's recipe. Release 0.2.0 did not save when it trained, but its rows may show that."""
    recipe = parent.recipe
    if recipe.trained or "train" not in parent.manifest.splits or not parent.has_rows:
        return recipe
    (first, stop), time = parent.split_rows("train"), parent.rows("--like")["time"]
    first_time, last_time = time.take(first, mode="clip"), time.take(stop - 1, mode="clip")
    return replace(
        recipe, trained=TrainedTimes(first_time.tolist(), np.where(first < stop, last_time, first_time - 1).tolist())
    )
