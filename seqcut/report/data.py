"""The part of the report that describes the dataset, so that a reader can judge whether the windows are right."""

import shlex
from collections.abc import Sequence
from typing import Any

from seqcut.charts.canvas import BLUE, RED, few_ticks
from seqcut.charts.dataset import SPLIT_COLOURS, Picture
from seqcut.inspection.check.faults import Finding
from seqcut.inspection.check.run import check
from seqcut.load.columns import DatasetRows
from seqcut.load.opened import OpenedDataset
from seqcut.messages.changes import described
from seqcut.messages.wording import counted, listing, quote, size_text
from seqcut.options.inherit import as_given, as_words
from seqcut.options.split import Options
from seqcut.report.parts import Grid, LegendEntry, Section, chart

_DRAWN_COLUMNS = 12


def about_datasets(datasets: Sequence[OpenedDataset]) -> tuple[list[str], list[Section]]:
    """Return the opening sentences and the sections about a dataset or its folds.

    Of several folds, only the last is drawn and checked.
    """
    opened = datasets[-1]
    findings = check(opened, ())
    items = [f"{each.kind.capitalize()} in {each.split}: {each.message}. Try: {each.hint}." for each in findings]
    nothing = "It found no sentinel, stuck reading, drift, leak or unseen category."
    sections = [
        Section("What did check find?", texts=[] if items else [nothing], items=items),
        _reading_section(opened, len(datasets)),
        Section(
            "Where do the splits lie, and where were windows lost?",
            texts=[_HOW_WINDOWS_ARE_COUNTED],
            grids=[splits_grid(datasets)],
        ),
        _columns_section(opened),
        _windows_section(opened),
    ]
    return _answer(opened, findings, len(datasets)), sections


_HOW_WINDOWS_ARE_COUNTED = (
    "Windows are those of one epoch. The possible and the lost ones are counted as if one began at every row."
)


def _answer(opened: OpenedDataset, findings: list[Finding], folds: int) -> list[str]:
    """Return the opening sentences: what ``check`` found, how many windows were lost, and what a window holds."""
    if findings:
        kinds = ", ".join(dict.fromkeys(each.kind for each in findings))
        verdict = f"Check has {counted(len(findings), 'finding')} to look at ({kinds})"
    else:
        verdict = "Check found nothing wrong with the values"
    splits = opened.manifest.splits.values()
    lost = sum(split.lost_windows.total for split in splits)
    possible = sum(split.possible_windows for split in splits)
    if lost:
        losses = f"{lost:,} of {lost + possible:,} windows were lost to gaps or missing cells"
    else:
        losses = "no window was lost"
    sentences = [f"{verdict}, and {losses}.", description(opened)]
    if folds > 1:
        sentences.append(f"The charts and the findings are those of the last of {folds} folds.")
    return sentences


def description(opened: OpenedDataset) -> str:
    """Return a sentence that says what a window holds."""
    options, names, ids = opened.manifest.options, opened.manifest.columns, opened.manifest.ids
    text = f"A window reads {counted(options.steps, 'row')} of {listing(names.features, 4)}"
    if options.predict:
        text += f" and forecasts {counted(options.predict, 'row')} of {listing(names.targets, 4)}"
    elif names.labels:
        text += f" and is labelled by {listing(names.labels, 4)}"
    if opened.manifest.axis.clock.kind != "none":
        text += f", at a step of {opened.step}"
    if ids:
        text += f", in {len(ids):,} series"
    return f"{text}."


def splits_grid(datasets: Sequence[OpenedDataset]) -> Grid:
    """Return a table with the time span and the counts of windows of each split of each dataset."""
    rows = [["split", "from", "to", "rows", "windows", "possible", "lost to gaps", "lost to missing", "not yet known"]]
    for number, opened in enumerate(datasets):
        for name, split in opened.manifest.splits.items():
            lost = split.lost_windows
            counts = (
                split.rows,
                split.epochs[0].windows,
                split.possible_windows,
                lost.gap,
                lost.missing,
                lost.not_yet_known or 0,
            )
            label = f"fold {number} {name}" if len(datasets) > 1 else name
            rows.append([label, split.first, split.last, *(f"{count:,}" for count in counts)])
    if not any(opened.design.late_columns for opened in datasets):
        rows = [row[:-1] for row in rows]
    return Grid(rows, names=3)


def _reading_section(opened: OpenedDataset, folds: int) -> Section:
    """Return the section on the input files, the roles of the columns, the cleaning and the scaler."""
    manifest, options = opened.manifest, opened.manifest.options
    names = manifest.columns
    roles = {"features": names.features, "targets": names.targets, "known in advance": options.known}
    roles |= {"static": names.static, "labels": names.labels, "ids": options.id}
    items = [f"read {source.name} ({size_text(source.bytes)})" for source in manifest.sources[:10]]
    if len(manifest.sources) > 10:
        items.append(f"and {len(manifest.sources) - 10:,} more files")
    items += [f"{role}: {listing(columns, 30)}" for role, columns in roles.items() if columns]
    items += [f"left out the column {quote(name)} ({why})" for name, why in list(names.left_out.items())[:30]]
    items += described(manifest.facts.cleaning) or ["no row or cell was changed"]
    scaled_by = "" if options.scale_by == "all" else f", by {options.scale_by}"
    items.append(f"scaler: {options.scaler}{scaled_by}")
    title = "What was read, changed and left out?"
    if manifest.applied:
        return Section(title, ["These rows went through the recipe of another dataset, with seqcut apply."], items)
    return Section(title, items=items, code=_command(opened, folds))


def _command(opened: OpenedDataset, folds: int) -> str:
    """Return a command that makes the dataset, or its folds."""
    manifest = opened.manifest
    given: dict[str, Any] = as_given(manifest.requested_options, manifest.asked)
    given = {
        name: value
        for name, value in given.items()
        if value not in (None, ()) and (name, value) != ("split", Options.split)
    }
    inputs = [source.name for source in manifest.sources if not (source.joined or source.role)]
    in_order = dict(sorted(given.items(), key=lambda item: item[0] not in ("steps", "predict")))
    if folds > 1:
        in_order["folds"] = folds
    if len(inputs) > 10:
        inputs = ["INPUT..."]
    return shlex.join(["seqcut", "split", *inputs, *as_words(in_order)])


def _columns_section(opened: OpenedDataset) -> Section:
    """Return the section with a chart of each numeric column over time, the columns of ``--target`` first."""
    names = [column.name for column in DatasetRows(opened, "report").columns() if not column.coded]
    names.sort(key=lambda name: name not in opened.manifest.options.target)
    pictures = [Picture(opened, column=name) for name in names[:_DRAWN_COLUMNS]]
    shades: dict[str, LegendEntry] = {}

    def draw(axes: Any, picture: Picture) -> None:
        picture.series(axes)
        few_ticks(axes, opened.step)
        shades.update({name: LegendEntry(name, colour, "") for name, colour in picture.shades.items()})

    charts = [chart(picture.title, draw, picture) for picture in pictures]
    texts = []
    if len(names) > _DRAWN_COLUMNS:
        texts.append(f"These are the first {_DRAWN_COLUMNS} of {len(names):,} columns.")
    if len(opened.manifest.ids) > 1:
        texts.append(f"This is one of {len(opened.manifest.ids):,} series. seqcut inspect --plot draws any other.")
    legend = [LegendEntry(name, SPLIT_COLOURS[name]) for name in opened.manifest.splits] + list(shades.values())
    return Section("How does each column run?", texts, legend=legend, charts=charts)


def _windows_section(opened: OpenedDataset) -> Section:
    """Return the section with a chart of the middle window of each split."""
    picture = Picture(opened)
    charts = [chart("", picture.window, split, 0.5) for split in opened.manifest.splits]
    legend = [LegendEntry("inputs (x)", BLUE)]
    if opened.manifest.options.predict:
        legend.append(LegendEntry("to be forecast (y)", RED))
    return Section("What do the windows look like?", legend=legend, charts=charts)
