"""Warnings for a model that may know a subject's one label from other rows of that subject."""

import itertools

import numpy as np

from seqcut.arrays import Array
from seqcut.engine.spellings import with_one_code_for_each_word
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted
from seqcut.recipe.index import Timelines
from seqcut.table.series import escaped_cells
from seqcut.table.table import Table

_FEWEST_SUBJECTS = 10  # Fewer series may well begin and end with the same label by chance.


def warn_of_parted_subjects(table: Table, timelines: Timelines, is_panel: bool) -> None:
    """Warn if subjects that have one label each lie in train and also in val or test."""
    if not table.roles.labels or table.roles.grouped or is_panel or len(table.series) < _FEWEST_SUBJECTS:
        return
    first, stop = (edge[table.series.numbers_among_all] for edge in timelines.span("train"))
    test_stop = timelines.span("test")[1][table.series.numbers_among_all]
    # Any id may be the subject, as a patient is who stands after the hospital.
    others = [name for name in table.roles.ids if name not in table.roles.labels and len(table.roles.ids) > 1]
    for split_by in ("series", *others):
        subjects = _subjects(table, table.series.ids, split_by)
        parted = np.intersect1d(subjects[first < stop], subjects[stop < test_stop])
        are_many = split_by == "series" or len(set(subjects)) >= _FEWEST_SUBJECTS
        if len(parted) and are_many and _have_one_label_each(table, subjects):
            warn(
                f"train shares {counted(len(parted), 'subject')} with val or test, and each has one label, which a "
                "model may know",
                "name the subjects first in --id, and hold out whole ones, as --split-by series does",
            )
            return


def warn_of_trained_subjects(table: Table, was_trained: Array, is_scored: Array, split_by: str = "series") -> None:
    """Warn of new rows of subjects that have one label each, and that an earlier dataset trained on.

    ``was_trained`` marks some of all known series, and ``is_scored`` some of the table's. ``split_by`` may name
    the id columns of a subject.
    """
    if not (table.roles.labels and table.series.ids):
        return
    trained_ids = list(itertools.compress(table.series.every_id or table.series.ids, was_trained))
    for columns in dict.fromkeys([split_by, "series"]):
        subjects, trained = _subjects(table, table.series.ids, columns), _subjects(table, trained_ids, columns)
        if len(again := np.intersect1d(subjects[is_scored], trained)) and _have_one_label_each(table, subjects):
            warn(
                f"the dataset trained on other rows of {len(again):,} of the "
                f"{counted(len(set(subjects[is_scored])), 'subject')} in question, so a model may know their labels",
                "leave them out before you score it, unless they are others with the same ids",
            )
            return


def _subjects(table: Table, ids: list[str], split_by: str = "series") -> Array:
    """Return the subject of each of the series that have the ``ids``. ``split_by`` may name its id columns."""
    names = table.roles.ids
    named = {name.strip().casefold() for name in split_by.split(",")}
    subject_ids = tuple(name for name in names if name.casefold() in named) or table.roles.subject_ids()
    if subject_ids == names:
        return np.array(ids, str)
    places = [names.index(name) for name in subject_ids]
    return np.array(["/".join(cells[place] for place in places) for cells in map(escaped_cells, ids)], str)


def _have_one_label_each(table: Table, subjects: Array) -> bool:
    """Return whether all series of a subject begin and end with one label, which differs between subjects."""
    places = table.roles.places(table.roles.labels)
    first, last = (table.rows.values[rows][:, places] for rows in (table.edges[:-1], table.edges[1:] - 1))
    if (words := table.words.get(table.roles.labels[0])) is not None:
        first, last = (with_one_code_for_each_word(each, words.to_pylist()) for each in (first, last))
    _, first_series, subject = np.unique(subjects, return_index=True, return_inverse=True)
    are_alike = all(np.array_equal(each, first[first_series][subject], equal_nan=True) for each in (first, last))
    return are_alike and len(np.unique(first[~np.isnan(first)])) > 1
