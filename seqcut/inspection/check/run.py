"""``check``: likely faults in the values of a dataset."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from seqcut.arrays import blocks, owner
from seqcut.engine import threads
from seqcut.inspection.check import faults, leaks
from seqcut.inspection.check.faults import Finding
from seqcut.inspection.check.stuck import stuck
from seqcut.load.columns import DatasetRows, StoredColumn
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.notices import notice, progress
from seqcut.messages.wording import counted, listing, quote

KINDS = ("sentinel", "stuck", "drift", "leak", "unseen")


def check(opened: OpenedDataset, ignore: Sequence[str]) -> list[Finding]:
    """Return all findings, less those of a ``KIND`` or a ``KIND:COLUMN`` in ``ignore``."""
    dataset, ignored = DatasetRows(opened), _ignored(opened, ignore)
    columns, findings, blind = dataset.columns(), list[Finding](), list[str]()
    with threads.threads(None) as executor:
        for done, found in enumerate(executor.run(partial(_of_column, column, blind) for column in columns), 1):
            findings += found
            progress("checking", done, len(columns))
    if blind:
        notice(f"drift is not looked for in {listing(sorted(blind))}: the scaler does not tell what training saw")
    if opened.design.predict:
        findings += leaks.of_forecasts(dataset, columns)
    elif "labels" in dataset.rows:
        findings += [*leaks.of_labels(dataset, columns), *_unseen_classes(dataset)]
    findings += _unseen_static(dataset)
    kept = (f for f in findings if not {(f.kind, ""), (f.kind, f.column.casefold())} & ignored)
    return sorted(kept, key=lambda finding: KINDS.index(finding.kind))


def _ignored(opened: OpenedDataset, ignore: Sequence[str]) -> set[tuple[str, str]]:
    names = opened.manifest.columns
    known = [
        *dict.fromkeys(names.features + names.targets + list(opened.design.roles.known) + names.static + names.labels)
    ]
    pairs = [item.partition(":") for text in ignore for item in ([text] if ":" in text else text.split(","))]
    for kind, _, column in pairs:
        if kind not in KINDS:
            raise UsageError(
                f"--ignore cannot be {quote(kind)}",
                f"give KIND or KIND:COLUMN, where KIND is one of {', '.join(KINDS)}",
            )
        if column and column.casefold() not in map(str.casefold, known):
            raise UsageError(
                f"--ignore names no column of the dataset: {quote(column)}", f"its columns are {listing(known)}"
            )
    return {(kind, column.casefold()) for kind, _, column in pairs}


def _of_column(column: StoredColumn, blind: list[str]) -> list[Finding]:
    opened = column.dataset.opened
    if column.coded:
        # A known column has no mask, and where its holes are kept or filled with the mean they are coded 0 too.
        doubtful = (
            column.array == "marks"
            and column.name in opened.manifest.facts.missing
            and opened.design.missing in ("mean", "keep")
        )
        if doubtful:
            return []
        return list(faults.unseen(column))
    findings = list(faults.sentinel(column))
    if column.array != "marks":  # A price or a plan may well stand still.
        findings += stuck(column)
    if trained := faults.trained_range(column):
        findings += list(faults.drift(column, *trained)) or faults.shrunk(column)
    else:
        blind.append(column.name)
    return findings


def _unseen_static(dataset: DatasetRows) -> Iterator[Finding]:
    manifest = dataset.opened.manifest
    for place, name in enumerate(manifest.columns.static):
        for split, (first, stop) in dataset.spans.items() if name in manifest.design.roles.categorical else ():
            lacking = np.flatnonzero((dataset.rows["static"][:, place] == 0) & (first < stop))
            if split != "train" and len(lacking):
                if manifest.ids:
                    named = f": {listing([manifest.ids[series] for series in lacking])}"
                else:
                    named = ""
                yield faults.unseen_category(name, split, counted(len(lacking), "series") + named)


def _unseen_classes(dataset: DatasetRows) -> Iterator[Finding]:
    facts = dataset.opened.manifest.facts
    # Under --train-where, training lacks some classes on purpose.
    if not facts.integer_label or "train" not in dataset.spans or "trainable" in dataset.rows:
        return

    def classes(split: str) -> set[int]:
        (first, stop), found = dataset.spans[split], set()
        for part in blocks(len(dataset.rows["labels"])):
            rows = np.arange(part.start, part.stop)
            series = owner(dataset.firsts, rows)
            held = (rows >= first[series]) & (rows < stop[series])
            found.update(np.unique(dataset.rows["labels"][part][held]).tolist())
        if facts.columns.labels[0] in facts.missing:
            return found - {-1}
        return found

    trained = classes("train")
    for split in dataset.spans:
        if lacking := sorted(classes(split) - trained):
            names = [facts.classes[label] for label in lacking] if facts.classes else lacking
            hint = "hold out other series or rows; if the label is a quantity, add --label-type number"
            yield Finding(
                "unseen",
                facts.columns.labels[0],
                split,
                f"{split} has classes that training lacks: {listing(names)}",
                hint,
            )
