"""``apply``: new data through a dataset's columns, scaler and options."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seqcut.core.errors import UsageError
from seqcut.core.resolve import resolve
from seqcut.core.scaler import Scaler
from seqcut.core.values import normalise
from seqcut.jobs.build import Built, Request, build
from seqcut.load.opened import Opened
from seqcut.prepare.axis import Axis
from seqcut.prepare.pipeline import Fitted
from seqcut.prepare.roles import Roles
from seqcut.prepare.sources import listed


def apply(dataset: str, inputs: Any, last: bool, given: Mapping[str, Any]) -> Built:
    """``given`` may say how to read the new files and how to write, and overrides the saved options there."""
    opened, values = Opened.at(dataset), normalise(given)
    if "out" not in values and not values.get("dry_run"):
        raise UsageError("apply needs a folder for the new dataset", "add --out DIR")
    out, saved = values.get("out", ""), opened.options
    if out and os.path.realpath(out) == os.path.realpath(dataset):
        raise UsageError("--out is the dataset that is being applied", "give --out another folder")
    if values.get("label_file") and not opened.manifest["columns"]["labels"]:
        raise UsageError(f"{dataset} has no labels", "drop --label-file")
    kept = replace(saved, split=(0.0, 0.0, 1.0), split_by="each", embargo=0, epochs=1, scaler_from=None)
    kept = replace(kept, label_file=None, label_column=() if values.get("label_file") else saved.label_column)
    kept = replace(kept, scale_by=saved.scale_by if saved.id else "all")
    options, execution = resolve(vars(kept) | values)
    applied = {"dataset": opened.manifest["checksum"], "last": last}
    return build(Request(listed(inputs), options, execution, out, lambda _: _fitted(opened), applied))


def _fitted(opened: Opened) -> Fitted:
    manifest, options = opened.manifest, opened.options
    columns, labels = manifest["columns"], tuple(manifest["columns"]["labels"])
    vocabularies = manifest["vocabularies"] | ({labels[0]: manifest["classes"]} if manifest["classes"] else {})
    roles = Roles(
        time=options.time if columns["time"] else (),
        ids=((options.group,) if options.group else ()) + options.id,
        features=options.features,
        targets=options.target,
        known=options.known,
        static=options.static,
        labels=labels,
        coded=tuple(vocabularies),
        integer_label=manifest["integer_label"],
    )
    means = Scaler.from_json(manifest["fill_values"], "fill_values") if manifest["fill_values"] else None
    return Fitted(opened.scaler, roles, Axis.from_json(manifest["time"]), means, vocabularies)
