"""``apply``: new data through a dataset's columns, scaler and options."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from seqcut.core.conflicts import checked
from seqcut.core.errors import SeqcutError, UsageError
from seqcut.core.locations import is_url
from seqcut.core.options import APPLY_OPTIONS, FLAGS, Options
from seqcut.core.report import offering
from seqcut.core.resolve import execution
from seqcut.core.values import moment, normalise
from seqcut.core.wording import spelled
from seqcut.jobs.make.build import build
from seqcut.jobs.make.from_files import Transforming
from seqcut.jobs.make.request import Built, Request
from seqcut.load.opened import OpenedDataset
from seqcut.prepare.read.sources import listed
from seqcut.prepare.table.spill import without_spilling
from seqcut.store.folder import Folder
from seqcut.store.manifest import Applied
from seqcut.store.memory import MemoryFolder

_OFFERED = {*APPLY_OPTIONS, *(FLAGS[name].opposite for name in APPLY_OPTIONS)}


def apply(
    opened: OpenedDataset, inputs: Any, last: bool, since: Any, given: Mapping[str, Any], in_memory: bool = False
) -> Built:
    """``given`` may say how to read the new files and how to write, and overrides the saved options there.

    Without an ``out``, the dataset lives ``in_memory`` if that is allowed.
    """
    values, inputs = normalise(given), listed(inputs)
    if fixed := [name for name in values if name not in APPLY_OPTIONS]:
        raise UsageError(f"apply keeps the dataset's {spelled(fixed[0])}", "drop it, or split again")
    if last and since is not None:
        raise UsageError("--last forecasts beyond the end, so there is no --from", "drop one of them")
    out = values.get("out", "")
    if not (out or in_memory or values.get("dry_run")):
        raise UsageError("apply needs a folder for the new dataset", "add --out DIR")
    if out and os.path.realpath(out) == os.path.realpath(opened.folder.name):
        raise UsageError("--out is the dataset that is being applied", "give --out another folder")
    if values.get("label_file") and not opened.manifest.columns.labels:
        raise UsageError(f"{opened.folder.name} has no labels", "drop --label-file")
    applied = Applied(opened.manifest.checksum, last, None if since is None else moment(since, "--from"))
    with ExitStack() as stack:
        if in_memory := in_memory and not out:
            values = {"shards": False, "jobs": 1} | values
            stack.enter_context(without_spilling())
        stack.enter_context(
            offering(_OFFERED, "mend the new data: apply keeps the options that the dataset was made with")
        )
        wanted = {MemoryFolder() if in_memory else Folder.at(out): _options(opened, values, last, inputs)}
        request = Request(wanted, execution(values), opened.manifest.asked, applied)
        return build(request, Transforming(inputs, request, stack, opened.recipe.for_new_data()))[0]


def _options(opened: OpenedDataset, values: dict[str, Any], last: bool, inputs: list[Any]) -> Options:
    saved, changes = opened.options.for_new_data(), dict[str, Any]()
    if values.get("label_file"):
        changes["label_column"] = ()
    elif not saved.label_column:
        changes |= {"label_rule": "last", "label_type": None}
    if saved.scale_by == "series" and not saved.id:
        changes["scale_by"] = "all"
    if last:  # The last window is wanted, whenever it falls and whatever it holds.
        changes |= {"origin": None} | ({"label_rule": "last"} if saved.label_rule == "pure" else {})
    if last and saved.min_steps and not saved.predict:  # Its last rows also hold padded windows that end sooner.
        changes |= {"origin": "end", "mode": "sliding", "stride": 1, "eval_stride": 1, "offset": 0}
    if not all(str(item).endswith(".npz") for item in inputs if isinstance(item, str)):
        changes["key"] = None
    changes["start"] = None  # New data begins at another time.
    if saved.sheet and not all(
        re.search(r"(?i)\.(xls[xmb]?|ods)$", str(item)) or os.path.isdir(item)
        for item in inputs
        if isinstance(item, str)
    ):
        changes["sheet"] = None
    if saved.join and "join" not in values:
        changes["join"] = tuple(_find_joined(name, inputs, opened.folder.name) for name in saved.join)
    return checked(replace(saved, **changes | {name: value for name, value in values.items() if hasattr(saved, name)}))


def _find_joined(name: str, inputs: list[Any], dataset: str) -> str:
    """A manifest holds no paths, so the file is looked for beside the input, here, and beside the dataset."""
    first = inputs[0] if isinstance(inputs[0], str) else ""
    folders = [first, os.path.dirname(first.rstrip("/")), "", os.path.dirname(dataset.rstrip("/"))]
    for folder in folders:
        if Folder.at(folder or ".").is_file(name) if is_url(folder) else os.path.exists(os.path.join(folder, name)):
            return f"{folder}/{name}" if folder else name
    raise SeqcutError(
        f"the dataset joins {name}, which is neither beside the input nor here",
        "name each joined file with --join FILE",
    )
