"""``apply``: new data through a dataset's columns, scaler and options."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seqcut.core.errors import UsageError
from seqcut.core.resolve import resolve
from seqcut.core.scaler import Scaler
from seqcut.core.values import normalise
from seqcut.jobs.make.build import Built, Request, build
from seqcut.load.opened import Opened
from seqcut.prepare.fit.value import Fitted
from seqcut.prepare.pipeline import Saved
from seqcut.prepare.read.sources import listed
from seqcut.prepare.shape.value import Roles
from seqcut.store.manifest import Applied


def apply(dataset: str, inputs: Any, last: bool, given: Mapping[str, Any]) -> Built:
    """``given`` may say how to read the new files and how to write, and overrides the saved options there."""
    opened, values = Opened.at(dataset), normalise(given)
    if "out" not in values and not values.get("dry_run"):
        raise UsageError("apply needs a folder for the new dataset", "add --out DIR")
    out, saved = values.get("out", ""), opened.options
    if out and os.path.realpath(out) == os.path.realpath(dataset):
        raise UsageError("--out is the dataset that is being applied", "give --out another folder")
    if values.get("label_file") and not opened.manifest.columns.labels:
        raise UsageError(f"{dataset} has no labels", "drop --label-file")
    kept = replace(saved, split=(0.0, 0.0, 1.0), split_by="each", embargo=0, epochs=1, scaler_from=None)
    kept = replace(kept, label_file=None, label_column=() if values.get("label_file") else saved.label_column)
    kept = replace(kept, scale_by=saved.scale_by if saved.id else "all")
    options, execution = resolve(vars(kept) | values)
    applied = Applied(opened.manifest.checksum, last)
    return build(Request(listed(inputs), options, execution, out, lambda _: _saved(opened, last), applied))


def _saved(opened: Opened, last: bool) -> Saved:
    facts, options = opened.manifest.facts, opened.options
    labels = tuple(facts.columns.labels)
    vocabularies = facts.vocabularies | ({labels[0]: facts.classes} if facts.classes else {})
    roles = Roles(
        time=options.time if facts.columns.time else (),
        ids=((options.group,) if options.group else ()) + options.id,
        features=options.features,
        targets=options.target,
        known=options.known,
        static=options.static,
        labels=labels,
        coded=tuple(vocabularies),
        integer_label=facts.integer_label,
        grouped=bool(options.group),
    )
    means = Scaler.from_json(facts.fill_values, "fill_values") if facts.fill_values else None
    return Saved(roles=roles, axis=opened.manifest.axis, fitted=Fitted(opened.scaler, means, vocabularies), last=last)
