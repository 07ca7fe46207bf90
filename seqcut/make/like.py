"""``split --like``: the options and the recipe that a new dataset takes over from an earlier one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from seqcut.load.exported import open_any
from seqcut.load.opened import OpenedDataset
from seqcut.make.other_files import for_other_files
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import add
from seqcut.messages.notices import notice
from seqcut.messages.wording import spelled
from seqcut.options.inherit import as_given, inheriting
from seqcut.options.resolve import resolve
from seqcut.options.split import Options
from seqcut.recipe.recipe import Kept, Recipe
from seqcut.recipe.scaler import Scaler
from seqcut.store.manifest import LikeRecipe, Parent
from seqcut.table.earlier import Precedent, TrainedTimes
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
_OF_THE_AXIS = ("freq", "resample", "snap", "time", "start")


class Like(NamedTuple):
    """What ``--like`` means for one job."""

    values: dict[str, Any]  # all the options, with the given ones on top
    precedent: Precedent
    kept: Kept
    parent: Parent


def like(given: Mapping[str, Any], inputs: list[Any]) -> Like:
    """Return what is taken over from the dataset, manifest or exported recipe that ``given`` names."""
    parent = open_any(given["like"])
    old, recipe = parent.options, _with_trained_times(parent)
    if old.label_file and not {"label_file", "label_column"} & set(given):
        raise UsageError(f"{parent.folder.name} took its labels from {old.label_file}", add(label_file="FILE"))
    inherited = _inherited(parent, given) | for_other_files(old, given, inputs, parent.folder.name)
    inherited = {name: value for name, value in inherited.items() if value is not None}
    values = inheriting(inherited, given, yielding=[name for name in inherited if name != "steps"])

    saved = _to_save(recipe, old, refit=bool(given.get("refit")))
    kept = Kept(recipe, _refits(recipe, saved, resolve(values)[0], parent.folder.name))
    same_axis = all(given.get(name, getattr(old, name)) == getattr(old, name) for name in _OF_THE_AXIS)
    precedent = recipe.precedent._replace(roles=None, ranges=None, axis=recipe.axis if same_axis else None)
    about = Parent(parent.manifest.checksum, "refit" if kept.refit else "like", saved)
    return Like(values, precedent, kept, about)


def saved_by(dataset: OpenedDataset) -> LikeRecipe | None:
    """Return the recipe that ``--like`` named when this dataset was made, or the one that it was recut from."""
    if not (parent := dataset.manifest.parent):
        return None
    if parent.like or parent.how == "recut":
        return parent.like
    return structs.replace(_to_save(dataset.recipe, dataset.options, refit=parent.how == "refit"), stands_in=True)


def recipe_of(saved: LikeRecipe) -> Recipe:
    """Return the recipe that a manifest has saved of ``--like``."""
    scaler = Scaler.from_json(saved.scaler, "the scaler of --like")
    return Recipe.from_json(saved.recipe, Axis.from_json(saved.time), saved.ids, scaler, None)


def kept_again(saved: LikeRecipe, options: Options) -> Kept:
    """Return what ``split --like`` would keep of a saved recipe under these options."""
    recipe = recipe_of(saved)
    return Kept(recipe, _refits(recipe, saved, options, "the dataset of --like"))


def _to_save(recipe: Recipe, options: Options, refit: bool) -> LikeRecipe:
    scaler = recipe.scaler.to_json()
    return LikeRecipe(recipe.to_json(), recipe.axis.to_json(), recipe.ids, scaler, options.scale_by, refit)


def _refits(recipe: Recipe, saved: LikeRecipe, options: Options, whose: str) -> bool:
    """Return whether the scaler is fitted anew: on request, or with a notice where the options ask for another."""
    if saved.refit:
        return True
    had = {"scaler": recipe.scaler.kind, "scale_by": saved.scale_by, "log1p": recipe.roles.logged}
    if changed := [name for name, value in had.items() if getattr(options, name) != value]:
        notice(f"the scaler is fitted anew, since {spelled(changed[0])} differs from that of {whose}")
    return bool(changed)


def _inherited(parent: OpenedDataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parent's options as it was asked, but with the columns and the scaler that it came to have."""
    old = parent.options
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
