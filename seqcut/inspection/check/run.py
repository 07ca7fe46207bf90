"""Running all the tests of ``check`` on a dataset, and leaving out the findings that ``--ignore`` names."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from seqcut.arrays import blocks, stretch_of
from seqcut.engine import threads
from seqcut.inspection.check import faults, leaks
from seqcut.inspection.check.faults import Finding
from seqcut.inspection.check.stuck import stuck
from seqcut.inspection.check.units import changed_units
from seqcut.load.columns import DatasetRows, StoredColumn
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.notices import notice, progress
from seqcut.messages.wording import counted, listing, quote
from seqcut.windows.array_specs import LABEL_ROWS

KINDS = ("sentinel", "stuck", "drift", "leak", "unseen")


def check(opened: OpenedDataset, ignore: Sequence[str]) -> list[Finding]:
    """Return the findings in the order of ``KINDS``, except those that match a KIND or KIND:COLUMN in ``ignore``."""
    dataset = DatasetRows(opened)
    ignored = _parse_ignore(opened, ignore)
    columns = dataset.columns()
    findings: list[Finding] = []
    drift_unchecked: list[str] = []
    with threads.threads(None) as executor:
        jobs = (partial(_check_column, column, drift_unchecked) for column in columns)
        for done, column_findings in enumerate(executor.run(jobs), 1):
            findings += column_findings
            progress("checking", done, len(columns))
    if drift_unchecked:
        notice(
            f"drift is not looked for in {listing(sorted(drift_unchecked))}: the scaler does not tell what training saw"
        )
    if opened.design.predict:
        findings += leaks.of_forecasts(dataset, columns)
    elif "labels" in dataset.rows:
        findings += [*leaks.of_labels(dataset, columns), *leaks.of_static_columns(dataset), *_unseen_classes(dataset)]
    findings += _unseen_static(dataset)
    kept = (each for each in findings if ignored.isdisjoint({(each.kind, ""), (each.kind, each.column.casefold())}))
    return sorted(kept, key=lambda finding: KINDS.index(finding.kind))


def _parse_ignore(opened: OpenedDataset, ignore: Sequence[str]) -> set[tuple[str, str]]:
    """Return the values of ``--ignore`` as pairs of a kind and a casefolded column. An empty column means all."""
    names = opened.manifest.columns
    columns = [
        *dict.fromkeys(names.features + names.targets + list(opened.design.roles.known) + names.static + names.labels)
    ]
    pairs: list[tuple[str, str, str]] = []
    for text in ignore:
        items = [text] if ":" in text else text.split(",")  # The name of a column may contain a comma.
        pairs += [item.partition(":") for item in items]
    for kind, _, column in pairs:
        if kind not in KINDS:
            raise UsageError(
                f"--ignore cannot be {quote(kind)}",
                f"give KIND or KIND:COLUMN, where KIND is one of {', '.join(KINDS)}",
            )
        if column and column.casefold() not in map(str.casefold, columns):
            raise UsageError(
                f"--ignore names no column of the dataset: {quote(column)}", f"its columns are {listing(columns)}"
            )
    return {(kind, column.casefold()) for kind, _, column in pairs}


def _check_column(column: StoredColumn, drift_unchecked: list[str]) -> list[Finding]:
    """Return the findings for one column. If its training range is unknown, add its name to ``drift_unchecked``."""
    opened = column.dataset.opened
    if column.coded:
        # A known column has no mask. If its missing cells are kept or filled with the mean, they are coded 0 too.
        zero_may_mean_missing = (
            column.array == "marks"
            and column.name in opened.manifest.facts.missing
            and opened.design.missing in ("mean", "keep")
        )
        if zero_may_mean_missing:
            return []
        return list(faults.unseen_categories(column))
    findings = list(faults.sentinel(column))
    if column.array != "marks":  # A price or a plan may well stand still.
        findings += stuck(column)
    drifts: list[Finding] = []
    if trained := faults.trained_range(column):
        drifts = list(faults.drift(column, *trained)) or list(faults.sudden_drop(column))
    elif column.name not in opened.recipe.settings.usual:
        drift_unchecked.append(column.name)
    if opened.manifest.applied and column.array != "marks" and not drifts:
        drifts = list(changed_units(column))
    findings += drifts
    return findings


def _unseen_static(dataset: DatasetRows) -> Iterator[Finding]:
    """Yield a finding for each static column and split in which a series has a category that training lacks."""
    manifest = dataset.opened.manifest
    for place, name in enumerate(manifest.columns.static):
        if name not in manifest.design.roles.categorical:
            continue
        for split, (first, stop) in dataset.spans.items():
            unseen = np.flatnonzero((dataset.rows["static"][:, place] == 0) & (first < stop))
            if split != "train" and len(unseen):
                where = counted(len(unseen), "series")
                if manifest.ids:
                    where += f": {listing([manifest.ids[series] for series in unseen])}"
                yield faults.unseen_finding(name, split, where)


def _unseen_classes(dataset: DatasetRows) -> Iterator[Finding]:
    """Yield a finding for each split whose labels include classes that training lacks."""
    facts = dataset.opened.manifest.facts
    # Under --train-where, training lacks some classes on purpose.
    if not facts.integer_label or "trainable" in dataset.rows or not ("train" in dataset.spans or facts.label_values):
        return

    def classes_in(split: str) -> set[int]:
        first, stop = dataset.spans[split]
        present: set[int] = set()
        for part in blocks(len(dataset.rows["labels"])):
            rows = np.arange(part.start, part.stop)
            series = stretch_of(dataset.firsts, rows)
            in_split = (rows >= first[series]) & (rows < stop[series])
            present.update(np.unique(dataset.rows["labels"][part][in_split]).tolist())
        if facts.columns.labels[0] in facts.missing:
            return present - {-1}
        return present

    trained = classes_in("train") if "train" in dataset.spans else set(facts.label_values or ())
    if dataset.opened.design.task == LABEL_ROWS and len(trained) == 1:
        return  # A detector learns from normal rows alone.
    for split in dataset.spans:
        if lacking := sorted(classes_in(split) - trained):
            names = [facts.classes[label] for label in lacking] if facts.classes else lacking
            hint = "hold out other series or rows; if the label is a quantity, add --label-type number"
            yield Finding(
                "unseen",
                facts.columns.labels[0],
                split,
                f"{split} has classes that training lacks: {listing(names)}",
                hint,
            )
