"""Signs that a table holds several series that ``--id`` does not name, or subjects that would lie in several splits."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.engine.spellings import with_one_code_for_each_word
from seqcut.ingest.guess.joins import Linked
from seqcut.ingest.guess.roles import is_named_like_a_subject, is_named_like_an_id, names_subjects
from seqcut.ingest.parsing.schema import Column, Schema, TypedTable
from seqcut.messages.errors import FixableError
from seqcut.messages.hints import ONE_SERIES, Fix, add, use
from seqcut.messages.notices import warn
from seqcut.messages.wording import quote
from seqcut.options.table import Names
from seqcut.table.roles import Roles
from seqcut.time import parts

_EXAMINED_ROWS = 100_000
_FEWEST_SUBJECTS = 5  # Fewer blocks are more likely those of a category, by which the file is sorted.
_FEWEST_LABELLED_SUBJECTS = 30  # A shorter table more likely gives the name of each class.


class Subject(NamedTuple):
    """A column that may say whom the rows are about."""

    column: str
    must_stay_whole: bool = False  # whether it may lie in only one split, whatever its rows show


def may_hold_ids(column: Column) -> bool:
    """Return whether a column has text or whole numbers. Under a name such as ``patient_id``, 101.0 is an id too."""
    is_named_so = is_named_like_an_id(column.name) or column.name.casefold().endswith(("id", "mrn"))
    return not column.tally.empty and (column.tally.integers or not column.tally.numeric or is_named_so)


def _comes_in_blocks(column: Column, fewest_rows: int) -> bool:
    """Return whether equal values stand together in a column's first rows, with so many to a block on average."""
    blocks = len(list(itertools.groupby(column.sample)))
    return blocks == len(set(column.sample)) and fewest_rows * blocks <= len(column.sample)


def candidate_ids(schema: Schema, left_out: Mapping[str, str]) -> Names:
    """Return the unused text columns that may name series, because equal values stand together in the first rows.

    The first rows prove nothing, so ``refuse_blocks`` checks these columns again once all rows have been read.
    """
    return tuple(name for name, why in left_out.items() if why == "text" and _comes_in_blocks(schema.need(name), 4))


def candidate_subjects(schema: Schema, asked_for: Collection[str]) -> Names:
    """Return the columns that may say whom independent rows are about, other than those that are ``asked_for``.

    It does not matter whether such a column is left out, since a model can know a subject by its other columns.
    """

    def may_name_subjects(column: Column) -> bool:
        is_text = not (column.tally.numeric or column.tally.empty)
        if is_named_like_a_subject(column.name):
            return may_hold_ids(column)
        return (is_text or (column.tally.integers and is_named_like_an_id(column.name))) and _comes_in_blocks(column, 2)

    return tuple(each.name for each in schema.columns if each.name not in asked_for and may_name_subjects(each))


def key_of_the_label(tables: Linked, joined: Sequence[Schema], roles: Roles) -> str | None:
    """Return the key of which the label's table has one row for each value, whatever the time. It names subjects."""
    if not roles.labels or not (number := tables.table_number(roles.labels[0])):
        return None
    link, other = tables.links[number - 1], joined[number - 1]
    keys = {name: other.need(name).sample for name in (() if link.time else link.on)}
    rows = len(set(zip(*keys.values(), strict=True)))  # Rows with the same keys count once, or are refused later.
    return next((name for name, cells in keys.items() if len(set(cells)) == rows >= _FEWEST_LABELLED_SUBJECTS), None)


def named_subjects(schema: Schema, roles: Roles) -> list[Subject]:
    """Return the columns that are named like a subject, unless the series are dealt by such a column anyway."""
    names = [column.name for column in schema.columns if names_subjects(column.name) and may_hold_ids(column)]
    if any((name,) == roles.subject_ids() for name in names):
        return []
    return [Subject(name) for name in names if name not in roles.labels + roles.static]


def refuse_subjects_of_several_series(data: TypedTable, subject: Subject, roles: Roles) -> None:
    """Refuse to deal series to the splits at random if one subject has several that may be parted.

    A column that is only named like a subject does not count if it changes within a series, as a machine's user does.
    """
    name, ids = subject.column, roles.ids
    keys, names = data.table.keys, list(data.key_words)
    assert keys is not None
    places = [names.index(each) for each in (name, *ids)]

    def combinations(block: slice) -> Array:
        cells = keys[block][:, places]
        return np.unique(cells[changes(*cells.T)], axis=0)

    found = np.unique(np.concatenate(list(passes.each(combinations, data.table.narrow_blocks()))), axis=0)
    found = found[~_are_blank(data, name)[found[:, 0]]]
    subjects, has_one_subject_each = len(np.unique(found[:, 0])), len(np.unique(found[:, 1:], axis=0)) == len(found)
    parts = np.unique(found[:, [0, *(1 + ids.index(each) for each in roles.subject_ids())]], axis=0)
    if (has_one_subject_each or subject.must_stay_whole) and _recur(subjects, len(parts), are_certain=True):
        fix = use("give", id=(name, *(each for each in ids if each != name)))
        raise FixableError(
            f"{data.origins.schemas[0].name} has {len(parts):,} series for the {subjects:,} values of {quote(name)}, "
            "so dealing the series at random would put the same one in train and in test",
            fix.then("to keep each in one split"),
            add(split_by="series").when("a model may know them"),
            fix=fix,
        )


def refuse_blocks(data: TypedTable, names: Names) -> None:
    """Refuse a table that has a column whose values come in unbroken blocks, as the ids of stacked series do.

    ``names`` are the text columns to check. A column of whole numbers counts too, if it is named like an id or if a
    counter restarts with each of its blocks.
    """
    table = data.table
    for name in names:
        if _count_blocks(data, name) == len(data.key_words[name]) > 1:
            raise _several_series_error(data, name, add(id=(name,)))
    head = passes.call_near_the_rows(lambda: table.values[:_EXAMINED_ROWS][:, :8])
    columns = {name: cells for name, cells in zip(data.wanted.values, head.T, strict=False) if not (cells % 1).any()}
    for name, cells in columns.items():
        firsts = changes(cells)
        if name in data.words or not 1 < firsts.sum() == len(np.unique(cells)) <= len(cells) // 4:
            continue
        counters = (other for other, other_cells in columns.items() if _restarts(other, other_cells, firsts))
        if counter := next(counters, None):
            raise _several_series_error(data, name, add(id=(name,), time=(counter,)))
        if is_named_like_an_id(name):
            raise _several_series_error(data, name, add(id=(name,)))


def refuse_subjects(data: TypedTable, names: Names) -> None:
    """Refuse to deal rows to the splits at random if several are of one subject, which a model could know again.

    ``names`` are the columns to check. One counts if its values recur, and it is named like a subject or they come in
    many blocks.
    """
    for name in names:
        rows = _rows_of_each_value(data, name)
        subjects = int(np.count_nonzero(rows))
        comes_in_blocks = subjects >= _FEWEST_SUBJECTS and _count_blocks(data, name) == len(rows)
        may_be_subjects = comes_in_blocks or is_named_like_a_subject(name)
        if may_be_subjects and _recur(subjects, rows.sum(), names_subjects(name)):
            raise _subjects_error(data, name, rows)


def check_rows_of_labelled_subjects(data: TypedTable, subject: Subject, roles: Roles, is_asked_for: bool) -> None:
    """Refuse to divide rows among the splits if several are of a subject that has one label, or must stay whole.

    If a flag asks for that division, there is only a warning.
    """
    name = subject.column
    rows = _rows_of_each_value(data, name)
    subjects = int(np.count_nonzero(rows))
    if not _recur(subjects, rows.sum(), are_certain=True):
        return
    if not (subject.must_stay_whole or _has_one_label_each(data, name, roles)):
        return
    error = _subjects_error(data, name, rows)
    if not is_asked_for:
        raise error
    warn(error.message, use("keep each in one split with", id=(name,), split_by="series"))


def _has_one_label_each(data: TypedTable, name: str, roles: Roles) -> bool:
    """Return whether all rows with one value in a column of keys have the same label, as far as they have any."""
    table, place = data.table, list(data.key_words).index(name)
    keys, label_place = table.keys, data.wanted.values.index(roles.labels[0])
    assert keys is not None

    def pairs_in(block: slice) -> Array:
        return np.unique(np.column_stack([keys[block][:, place], table.values[block][:, label_place]]), axis=0)

    pairs = np.concatenate(list(passes.each(pairs_in, table.blocks())))
    if (words := data.words.get(roles.labels[0])) is not None:
        pairs[:, 1] = with_one_code_for_each_word(pairs[:, 1], words.to_pylist())
    pairs = np.unique(pairs[~np.isnan(pairs[:, 1]) & ~_are_blank(data, name)[pairs[:, 0].astype(int)]], axis=0)
    return bool(changes(pairs[:, 0]).all())


def _recur(subjects: int, rows: int, are_certain: bool) -> bool:
    """Return whether there are several subjects, and some rows are further rows of one.

    Unless the values ``are_certain`` to be subjects, that takes over a tenth of the rows.
    """
    return subjects > 1 and rows - subjects > (0 if are_certain else rows / 10)


def _subjects_error(data: TypedTable, name: str, rows: Array) -> FixableError:
    """Return the error for a column whose values have so many ``rows`` each."""
    fix = add(id=(name,))
    recurring, subjects = np.count_nonzero(rows > 1), np.count_nonzero(rows)
    message = (
        f"{data.origins.schemas[0].name} has several rows for {'each' if recurring == subjects else f'{recurring:,}'} "
        f"of the {subjects:,} values of {quote(name)}, so dividing the rows would put the same one in train and in test"
    )
    keep = add(id="none").when("a model may know them")
    return FixableError(message, fix.then("to keep each in one split"), keep, fix=fix)


def _rows_of_each_value(data: TypedTable, name: str) -> Array:
    """Return how many rows have each value of a column of keys. Rows in which it is blank do not count."""
    keys, place, size = data.table.keys, list(data.key_words).index(name), len(data.key_words[name])
    assert keys is not None
    rows = passes.total(lambda block: np.bincount(keys[block][:, place], minlength=size), data.table.narrow_blocks())
    return np.where(_are_blank(data, name), 0, rows)


def _are_blank(data: TypedTable, name: str) -> Array:
    """Return which values of a column of keys are missing, as in the rows that a joined table has no match for."""
    markers = data.origins.schemas[0].markers
    return np.array([not word or word in markers for word in data.key_words[name].to_pylist()])


def _count_blocks(data: TypedTable, name: str) -> int:
    """Return how many stretches of equal values a column of keys has."""
    assert data.table.keys is not None
    changes_in = partial(_key_changes, data.table.keys, list(data.key_words).index(name))
    return passes.count(changes_in, data.table.narrow_blocks())


def _key_changes(keys: Array, place: int, block: slice) -> Array:
    """Return a mask of the block's rows at which the key column at ``place`` takes another value."""
    return changes(keys[with_previous(block), place])[block.start - block.stop :]


def _restarts(name: str, cells: Array, firsts: Array) -> bool:
    """Return whether a column counts up within each block and restarts with the next, and is not a part of a date.

    ``firsts`` is a mask of the first row of each block.
    """
    steps, within = np.diff(cells), ~firsts[1:]
    return bool((steps[~within] < 0).all() and (steps[within] == 1).mean() > 0.95 and not parts.part_names([name]))


def _several_series_error(data: TypedTable, name: str, fix: Fix) -> FixableError:
    message = (
        f"{data.origins.schemas[0].name} has no time, and {quote(name)} comes in blocks, "
        "so windows would run from each block into the next"
    )
    return FixableError(message, fix.when("each block is a series"), ONE_SERIES, fix=fix)
