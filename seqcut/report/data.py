"""The part of the report that describes the dataset, so that a reader can judge whether the windows are right."""

from collections.abc import Sequence

import numpy as np

from seqcut.inspection.check.faults import Finding
from seqcut.inspection.check.run import check
from seqcut.load.opened import OpenedDataset
from seqcut.messages.changes import described
from seqcut.messages.wording import counted, listing, quote, size_text
from seqcut.report import glossary
from seqcut.report.command import command_for, path_of
from seqcut.report.data_series import series_sections
from seqcut.report.parts import Grid, Section, Topic, in_prose
from seqcut.store.counts import counts_by_title, counts_of_splits, unforecast_rows
from seqcut.store.manifest import Manifest
from seqcut.table.series import id_cells

_LISTED_FILES, _LISTED_COLUMNS, _LISTED_SERIES = 20, 30, 20
_TEXT_COLUMNS = ("split", "from", "to")
_REASONS = {"unused": "not used", "index": "a row number or a further time", "outcome": "likely another outcome"}
_CAUSES = {
    "lost to gaps": "that would cross a gap in time",
    "lost to missing": "with missing cells",
    "not yet known": "whose inputs were not yet known",
    "dropped": "that would not fill a batch",
    "mixed_windows": "with mixed labels",
    "untrainable_windows": "with rows that are not to be trained on",
}
_HOW_WINDOWS_ARE_COUNTED = (
    'The column "windows" counts those that a model is given in one pass over a split. The column "possible" counts '
    "all that could be cut, with one beginning at every row, and lost windows are counted in that way too."
)


def about_datasets(datasets: Sequence[OpenedDataset], name: str, series: Sequence[str], is_main_topic: bool) -> Topic:
    """Return what the page says of a dataset or its folds, which are called ``name``. ``series`` names some to draw.

    Of several folds, only the last is drawn and checked.
    """
    opened = datasets[-1]
    findings = check(opened, ())
    of_last_fold = [f"This is of the last of the {len(datasets)} folds."] if len(datasets) > 1 else []
    drawn = series_sections(opened, series, is_main_topic)
    sections = [
        *(section._replace(texts=[*of_last_fold, *section.texts]) for section in (_findings_section(findings), *drawn)),
        _splits_section(datasets),
        *_held_out_sections(datasets),
        _reading_section(datasets, name),
    ]
    where = f"In the last of the {len(datasets)} folds, the" if of_last_fold else "The"
    kinds = in_prose(list(dict.fromkeys(each.kind for each in findings)))
    found = f"{counted(len(findings), 'thing')} to look at ({kinds})" if findings else "nothing wrong"
    losses = _losses(opened.manifest)
    if of_last_fold:
        losses = [f"In that fold, {sentence[0].lower()}{sentence[1:]}" for sentence in losses]
    checked, about = f"{where} checks of the data found {found}.", [description(opened), *losses, *_unfitted(opened)]
    answer = [checked, " ".join(about)] if is_main_topic else [" ".join([checked, *about])]
    terms = glossary.OF_DATA | (glossary.OF_FOLDS if of_last_fold else {}) | glossary.OF_FINDINGS
    return Topic(answer, sections, terms)


def _splits_section(datasets: Sequence[OpenedDataset]) -> Section:
    manifest, texts = datasets[-1].manifest, [_HOW_WINDOWS_ARE_COUNTED]
    if manifest.options.panel:
        texts.append("A panel has a row for every series at every time, also where the file has none.")
    if manifest.facts.forecast and manifest.options.predict:
        texts.append(
            "The rows of test are those still to be forecast. They were added after the end of each series, "
            "even of one that has ended and gets no forecast."
        )
    return Section("Where do the splits lie, and what was lost?", texts, grids=[splits_grid(datasets)])


def _findings_section(findings: list[Finding]) -> Section:
    looked_for = (
        "The values were checked for codes that stand for missing readings (sentinels), for stuck readings, for drift "
        "away from the training rows, for columns that leak the answer, and for unseen categories."
    )
    items = [f"{each.kind.capitalize()} in {each.split}: {each.message}. Try: {each.hint}." for each in findings]
    return Section("Is anything wrong with the data?", [looked_for + ("" if items else " None was found.")], items)


def _losses(manifest: Manifest) -> list[str]:
    """Return sentences with all that the summary counts as left out of the windows."""
    cleaning = manifest.facts.cleaning
    counts = {title: sum(of_splits) for title, of_splits in counts_by_title(manifest).items()} | cleaning
    lost = [f"{counted(counts[key], 'window')} {cause}" for key, cause in _CAUSES.items() if counts.get(key)]
    sentences = [f"The dataset leaves out {in_prose(lost)}."] if lost else []
    if short := cleaning.get("short_series"):
        sentences.append(f"{counted(short, 'series')} {'has' if short == 1 else 'have'} no window in any split.")
    rows = [f"{counted(count, 'row')} of {split}" for split, count in unforecast_rows(manifest).items() if count]
    if rows and not manifest.facts.forecast:
        panel = ", counting a row for every series at every time" if manifest.options.panel else ""
        sentences.append(f"The dataset has no forecast for {in_prose(rows)}{panel}.")
    return sentences or ["No window was lost."]


def _unfitted(opened: OpenedDataset) -> list[str]:
    """Return the sentence on the series that have no scale of their own, where each is to have one."""
    scaler = opened.scaler
    if not scaler.ids:
        return []
    series = opened.planner("report").index.runs.series
    with_windows = [opened.manifest.ids[number] for number in np.unique(series)]
    if not (unseen := [name for name in with_windows if name not in scaler.rows]):
        return []
    return [
        f"Training has no rows of {in_prose(unseen)}, so the scale of all series together stands in for theirs, "
        "and a model's forecasts for them may be far off."
    ]


def description(opened: OpenedDataset) -> str:
    """Return a sentence that says what a window holds."""
    options, names, ids = opened.manifest.options, opened.manifest.columns, opened.manifest.ids
    text = f"A window reads {counted(options.steps, 'row')} of {_named(names.features)}"
    if options.predict:
        text += f" and forecasts {counted(options.predict, 'row')} of {_named(names.targets)}"
    elif names.labels:
        text += f" and is labelled by {_named(names.labels)}"
    elif options.hide:
        text += ", of which some cells are hidden"
    if opened.manifest.axis.clock.kind != "none":
        text += f", at a step of {opened.step}"
    if options.panel:
        return f"{text}. Each window holds all {len(ids):,} series."
    return f"{text}. The data has {len(ids):,} series." if ids else f"{text}."


def _named(columns: Sequence[str]) -> str:
    return in_prose(list(map(quote, columns)), 4)


def splits_grid(datasets: Sequence[OpenedDataset]) -> Grid:
    """Return the summary's table of the splits, for each dataset."""
    lines = []
    for number, opened in enumerate(datasets):
        header, *rows = counts_of_splits(opened.manifest)
        for row in rows:
            line = dict(zip(header, row, strict=True))
            lines.append(line | {"split": f"fold {number} {row[0]}"} if len(datasets) > 1 else line)
    titles = list(dict.fromkeys([*_TEXT_COLUMNS, *(title for line in lines for title in line)]))
    return Grid([titles, *([line.get(title) or "0" for title in titles] for line in lines)], len(_TEXT_COLUMNS))


def _held_out_sections(datasets: Sequence[OpenedDataset]) -> list[Section]:
    """Return the section that names the series which training never sees, if whole series are held out."""
    options = datasets[0].manifest.options
    if not (options.id and "train" in datasets[0].manifest.splits and (options.splits_whole_series or options.chosen)):
        return []
    rows = [["split", "held out from training"]]
    for number, opened in enumerate(datasets):
        ids, present = opened.manifest.ids, {}
        for split in opened.manifest.splits:
            present[split] = [ids[series] for series in np.flatnonzero(np.less(*opened.split_rows(split)))]
        trained = set(present.pop("train"))
        subjects_of_training = {id_cells(name, len(options.id))[0] for name in trained}
        for split, names in present.items():
            held_out = [name for name in names if name not in trained]
            subjects = list(dict.fromkeys(id_cells(name, len(options.id))[0] for name in held_out))
            text = in_prose(held_out, _LISTED_SERIES)
            if subjects_of_training.isdisjoint(subjects):
                text = f"{options.id[0]}: {in_prose(subjects, _LISTED_SERIES)}"
            rows += [[f"fold {number} {split}" if len(datasets) > 1 else split, text]] * bool(held_out)
    return [Section("Who was held out?", grids=[Grid(rows, names=2)])] if rows[1:] else []


def _reading_section(datasets: Sequence[OpenedDataset], name: str) -> Section:
    """Return the section on the input files, the roles of the columns, the cleaning and the scaler."""
    opened = datasets[-1]
    manifest, options, names = opened.manifest, opened.manifest.options, opened.manifest.columns
    files = [f"{path_of(source, manifest)} ({size_text(source.bytes)})" for source in manifest.sources]
    roles = {"read by the model": names.features, "forecast": names.targets, "known in advance": options.known}
    roles |= {
        "fixed for each series": names.static,
        "holding the labels": names.labels,
        "naming the series": options.id,
    }
    for column, why in names.left_out.items():
        role = f"left out as {_REASONS.get(why, why)}"
        roles[role] = [*roles.get(role, ()), column]
    items = [f"read {in_prose(files, _LISTED_FILES)}"]
    items += [f"columns {role}: {listing(columns, _LISTED_COLUMNS)}" for role, columns in roles.items() if columns]
    items += described(manifest.facts.cleaning) or ["no row or cell was changed"]
    if opened.recipe.assumes_labels and not manifest.applied:
        items.append("an input file has no labels, and all its rows were taken as normal")
    items.append(f"scaler: {options.scaler}" + ("" if options.scale_by == "all" else f", by {options.scale_by}"))
    sentence, command = command_for(datasets, name)
    return Section("What was read, changed and left out?", items=items, code=(sentence, command))
