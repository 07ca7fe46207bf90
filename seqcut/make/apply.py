"""``apply``: new data through a dataset's columns, scaler and options."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, cast

from seqcut.engine.spill import without_spilling
from seqcut.files.folder import Folder
from seqcut.ingest.formats.sources import listed
from seqcut.load.opened import OpenedDataset
from seqcut.make.build import build
from seqcut.make.from_files import Transforming
from seqcut.make.other_files import for_other_files
from seqcut.make.request import Built, Request
from seqcut.make.trial import trying_hints
from seqcut.make.versions import gaps_are_unissued_rows
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import choose
from seqcut.messages.notices import offering
from seqcut.messages.wording import spelled
from seqcut.options.conflicts import checked
from seqcut.options.resolve import OF_FOLDS, asked, execution
from seqcut.options.split import APPLY_OPTIONS, FLAGS, Options
from seqcut.options.values import moment, normalise
from seqcut.recipe.transforms.fill import Fill
from seqcut.store.manifest import Applied, Manifest
from seqcut.store.memory import MemoryFolder

_OFFERED = {"at", *APPLY_OPTIONS, *(FLAGS[name].opposite for name in APPLY_OPTIONS)}


def apply(
    opened: OpenedDataset,
    inputs: Any,
    last: bool,
    since: Any,
    at: Any,
    given: Mapping[str, Any],
    in_memory: bool = False,
) -> Built:
    """Return new data as a dataset. ``given`` may say how to read it, treat its holes and write it.

    Without an ``out``, the dataset lives ``in_memory`` if that is allowed.
    """
    values, inputs = normalise(given), listed(inputs)
    if sum([last, since is not None, at is not None]) > 1:
        raise UsageError("--last, --from and --at each choose the windows, so only one can be given", "drop the others")
    _refuse_what_the_dataset_settles(opened, values)
    out = values.get("out", "")
    if not (out or in_memory or values.get("dry_run")):
        raise UsageError("apply needs a folder for the new dataset", "add --out DIR")
    if out and os.path.realpath(out) == os.path.realpath(opened.folder.name):
        raise UsageError("--out is the dataset that is being applied", "give --out another folder")
    since, at = (None if time is None else moment(time, flag) for time, flag in ((since, "--from"), (at, "--at")))
    applied = Applied(opened.manifest.checksum, last, since, at)
    in_memory = in_memory and not out
    with trying_hints(inputs, lambda more: _apply(opened, inputs, applied, values | normalise(more), in_memory)):
        return _apply(opened, inputs, applied, values, in_memory)


def _apply(
    opened: OpenedDataset, inputs: list[Any], applied: Applied, values: dict[str, Any], in_memory: bool
) -> Built:
    with ExitStack() as stack:
        if in_memory:
            values = {"shards": False, "jobs": 1} | values
            stack.enter_context(without_spilling())
        stack.enter_context(
            offering(_OFFERED, "mend the new data: apply keeps the options that the dataset was made with")
        )
        folder = MemoryFolder() if in_memory else Folder.at(values.get("out", ""))
        wanted = {folder: _options(opened, values, applied.forecasts, inputs)}
        of_the_dataset = {name: value for name, value in opened.manifest.asked.items() if name not in OF_FOLDS}
        request = Request(wanted, execution(values), of_the_dataset | asked(values), applied)
        # A moment within the data gives the dataset's own window, filled as that was.
        carries = values.get("missing", opened.manifest.options.missing if applied.at else None) == "ffill"
        return build(request, Transforming(inputs, request, stack, opened, carries))[0]


def _refuse_what_the_dataset_settles(opened: OpenedDataset, values: dict[str, Any]) -> None:
    if fixed := [name for name in values if name not in APPLY_OPTIONS]:
        raise UsageError(f"apply keeps the dataset's {spelled(fixed[0])}", "drop it, or split again")
    if values.get("label_file") and not opened.manifest.columns.labels:
        raise UsageError(f"{opened.folder.name} has no labels", "drop --label-file")
    if "hide" in values and opened.manifest.options.hide is None:
        raise UsageError(f"{opened.folder.name} was made without --hide", "drop --hide, or recut it first")
    if values.get("missing") == "mean" and not cast(Fill, opened.recipe.find(Fill)).means:
        raise UsageError(f"{opened.folder.name} has no means to fill with", choose("missing", "ffill", "keep"))


def _options(opened: OpenedDataset, values: dict[str, Any], forecasts: bool, inputs: list[Any]) -> Options:
    """Return the dataset's options as they hold for new data, with the given ``values`` on top."""
    saved = opened.manifest.options.for_new_data()
    changes = _for_new_labels(saved, values) | _for_new_holes(saved, values, opened.manifest)
    if forecasts:
        changes = _for_the_last_window(saved) | changes
    if saved.scale_by == "series" and not saved.id:
        changes["scale_by"] = "all"
    # The dataset has accepted what these three would refuse.
    changes["said"] = frozenset([*values, "missing", "dtype", "id", *{"preset"}.intersection(opened.manifest.asked)])
    changes |= for_other_files(saved, values, inputs, opened.folder.name)
    changes |= {name: value for name, value in values.items() if hasattr(saved, name)}
    return checked(replace(saved, **changes))


def _for_new_labels(saved: Options, values: dict[str, Any]) -> dict[str, Any]:
    """Return the changes for new data whose labels come from a file, or that has none."""
    if values.get("label_file"):
        return {"label_column": ()}
    if not saved.label_column:
        return {"label_rule": "last", "label_type": None}
    return {}


def _for_new_holes(saved: Options, values: dict[str, Any], manifest: Manifest) -> dict[str, Any]:
    """Return the changes that follow from how the gaps of new data are treated."""
    changes: dict[str, Any] = {}
    if values.get("gaps") == "fill" and saved.missing == "drop":
        changes["missing"] = "ffill"
    if gaps_are_unissued_rows(manifest):
        changes["gaps"] = "fill"
    if values.get("gaps", "ignore") != "ignore" and saved.duplicates == "keep":
        changes["duplicates"] = "error"
    return changes


def _for_the_last_window(saved: Options) -> dict[str, Any]:
    """Return the changes under which each series has its last window, whenever that falls and whatever it holds."""
    changes: dict[str, Any] = {"origin": None}
    if saved.label_rule == "pure":
        changes["label_rule"] = "last"
    if saved.min_steps and not saved.predict:  # The last rows also hold padded windows that end sooner.
        changes |= {"origin": "end", "mode": "sliding", "stride": 1, "eval_stride": 1, "offset": 0}
    return changes
