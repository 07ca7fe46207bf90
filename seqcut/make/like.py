"""``split --like``: the options and the recipe that a new dataset takes over from an earlier one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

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
from seqcut.store.manifest import Parent
from seqcut.table.earlier import Precedent, TrainedTimes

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
_OF_THE_SCALER = ("scaler", "scale_by", "log1p")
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

    refit, new = bool(given.get("refit")), resolve(values)[0]
    if not refit and (changed := [name for name in _OF_THE_SCALER if getattr(new, name) != getattr(old, name)]):
        notice(f"the scaler is fitted anew, since {spelled(changed[0])} differs from that of {parent.folder.name}")
        refit = True
    same_axis = all(given.get(name, getattr(old, name)) == getattr(old, name) for name in _OF_THE_AXIS)
    precedent = recipe.precedent._replace(roles=None, ranges=None, axis=recipe.axis if same_axis else None)
    about = Parent(parent.manifest.checksum, "refit" if refit else "like")
    return Like(values, precedent, Kept(like=recipe, refit=refit), about)


def _inherited(parent: OpenedDataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parent's options as it was asked, but with the columns and the scaler that it came to have."""
    old = parent.options
    values = as_given(parent.manifest.requested_options, parent.manifest.asked)
    values |= {"scaler": old.scaler, "scale_by": old.scale_by, "log1p": old.log1p, "label_file": None}
    if not set(_ROLES) & set(given):  # A column that has been added to the file since is no new feature.
        values |= {"features": old.features, "exclude": None}
    if len(parent.manifest.columns.labels) == 1 and not parent.manifest.facts.integer_label:
        values["label_type"] = "number"
    if not (old.wide or old.join):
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
