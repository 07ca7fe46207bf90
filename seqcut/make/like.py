"""``split --like``: the options and the recipe that a new dataset inherits from an existing one, its parent."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from seqcut.load.opened import OpenedDataset
from seqcut.make.other_files import changes_for_other_files
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import add
from seqcut.messages.notices import notice
from seqcut.messages.wording import flag_name
from seqcut.options.inherit import as_given, inheriting
from seqcut.options.split import Options
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaler import Scaler
from seqcut.recipe.trained import TrainedTimes
from seqcut.store.manifest import LikeRecipe, Parent
from seqcut.table.settings import Settings
from seqcut.time.axis import Axis

_ROLE_OPTIONS = (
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
    """Return the options of the ``parent``, adapted to the new ``inputs`` and overridden by the ``given`` ones."""
    old = parent.manifest.options
    if old.label_file and not {"label_file", "label_column"} & set(given):
        raise UsageError(f"{parent.folder.name} took its labels from {old.label_file}", add(label_file="FILE"))
    inherited = _parent_values(parent, given) | changes_for_other_files(old, given, inputs, parent.folder.name)
    inherited = {name: value for name, value in inherited.items() if value is not None}
    return inheriting(inherited, given, yielding=[name for name in inherited if name != "steps"])


def inherited_settings(parent: OpenedDataset, given: Mapping[str, Any]) -> Settings:
    """Return the parent's settings, without those that depend on an option whose ``given`` value differs."""
    changed = [name for name, value in given.items() if value != getattr(parent.manifest.options, name, value)]
    settings = parent.recipe.settings.without_guesses_depending_on(changed).for_retraining()
    return settings.without_schedule() if "resample" in given else settings


def parent_record(parent: OpenedDataset, given: Mapping[str, Any], options: Options) -> Parent:
    """Return the new manifest's record of the parent.

    The record holds the parent's recipe, so that ``recut`` can repeat the fit.
    """
    saved = _as_like_recipe(with_trained_times(parent), parent.manifest.options, refit=bool(given.get("refit")))
    is_refit = saved.refit or _changed_scaling_options(saved, options)
    return Parent(parent.manifest.checksum, "refit" if is_refit else "like", saved)


def earlier_for_fit(saved: LikeRecipe | None, options: Options, parent_name: str = "the dataset of --like") -> Earlier:
    """Return the saved recipe in the form that a fit takes, which also says whether to fit the scaler again.

    If the options ask for another scaler than the saved one, a notice says so and calls the parent ``parent_name``.
    """
    if not saved:
        return Earlier()
    changed = _changed_scaling_options(saved, options)
    if changed and not saved.refit:
        notice(f"the scaler is fitted anew, since {flag_name(changed[0])} differs from that of {parent_name}")
    return Earlier(restored_recipe(saved), refit=saved.refit or bool(changed))


def restored_recipe(saved: LikeRecipe) -> Recipe:
    """Return the ``Recipe`` that a manifest has saved for the dataset of ``--like``."""
    scaler = Scaler.from_json(saved.scaler, "the scaler of --like")
    return Recipe.from_json(saved.recipe, Axis.from_json(saved.time), saved.ids, scaler, None)


def _changed_scaling_options(saved: LikeRecipe, options: Options) -> list[str]:
    """Return the names of the scaling options whose values differ from the saved recipe's."""
    saved_values = {
        "scaler": saved.scaler["kind"],
        "scale_by": saved.scale_by,
        "log1p": tuple(saved.recipe["roles"]["logged"]),
    }
    return [name for name, value in saved_values.items() if getattr(options, name) != value]


def saved_like_recipe(dataset: OpenedDataset) -> LikeRecipe | None:
    """Return the recipe that this dataset inherited through ``--like``, or None if it inherited none.

    A recut dataset has the one of the dataset that it was recut from. Release 0.4.0 did not save the inherited recipe,
    so for its datasets the dataset's own recipe stands in.
    """
    if not (parent := dataset.manifest.parent):
        return None
    if parent.like or parent.how == "recut":
        return parent.like
    return structs.replace(
        _as_like_recipe(dataset.recipe, dataset.manifest.options, refit=parent.how == "refit"), stands_in=True
    )


def _as_like_recipe(recipe: Recipe, options: Options, refit: bool) -> LikeRecipe:
    """Return a recipe in the form in which a manifest saves it."""
    scaler = recipe.scaler.to_json()
    return LikeRecipe(recipe.to_json(), recipe.axis.to_json(), recipe.ids, scaler, options.scale_by, refit)


def _parent_values(parent: OpenedDataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parent's options as the user gave them, but with the columns and the scaling that it resolved."""
    old = parent.manifest.options
    values = as_given(parent.manifest.requested_options, parent.manifest.asked)
    values |= {"scaler": old.scaler, "scale_by": old.scale_by, "log1p": old.log1p, "label_file": None}
    if not set(_ROLE_OPTIONS) & set(given):  # A column that was added to the file later must not become a feature.
        values |= {"features": old.features, "exclude": None}
    if len(parent.manifest.columns.labels) == 1 and not parent.manifest.facts.integer_label:
        values["label_type"] = "number"
    # Giving --time, even as none, would keep --mode rows from shuffling the rows.
    if not (old.wide or old.join or old.numbers_its_rows):
        values["time"] = old.time
    if {"val_where", "test_where", "folds"} & set(given) and "split" not in given and old.split == Options.split:
        values["split"] = None
    return values


def with_trained_times(parent: OpenedDataset) -> Recipe:
    """Return the parent's recipe with the times of its training rows.

    Release 0.2.0 did not save those times, so they are read from the stored rows if the parent has any.
    """
    recipe = parent.recipe
    if recipe.trained or "train" not in parent.manifest.splits or not parent.has_rows:
        return recipe
    first, stop = parent.split_rows("train")
    time = parent.rows("--like")["time"]
    first_time, last_time = time.take(first, mode="clip"), time.take(stop - 1, mode="clip")
    last_time = np.where(first < stop, last_time, first_time - 1)  # Without training rows, the range is empty.
    return replace(recipe, trained=TrainedTimes(first_time.tolist(), last_time.tolist()))
