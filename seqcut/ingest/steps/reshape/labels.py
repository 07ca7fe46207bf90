"""Giving each row its label: appending a label file, marking unlabelled files as normal, and coding classes."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.arrow import strings
from seqcut.engine import passes
from seqcut.ingest.guess.labels import classes_of_label
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.reshape import unlabelled
from seqcut.ingest.steps.reshape.typed_draft import TypedDraft
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.table.roles import Roles


def add_labels(draft: TypedDraft) -> TypedDraft:
    """Append the columns of a label file, and mark the rows of a file without labels as normal."""
    data, roles, labels = draft.data, draft.roles, draft.raw.labels
    without_labels = [number for number, schema in enumerate(data.origins.schemas) if schema.unlabelled]
    if without_labels and roles.labels[0] in data.words:
        data = unlabelled.with_normal_label(data, roles.labels[0], without_labels)
    if labels:
        if len(data.table) > len(labels.table):
            without_labels = list(range(len(data.origins.schemas) - 1))
        data = _with_label_file(data, labels, roles, draft.options.labels_each_row)
    return replace(draft, data=data, unlabelled=without_labels)


def code_classes(draft: TypedDraft) -> TypedDraft:
    """Code a numeric label as classes if it takes a few whole values, however the values are written."""
    if draft.settings.roles or draft.options.label_type:
        return draft
    tables = [draft.data, *draft.raw.joined]
    labels = set(draft.roles.labels)
    number = next((place for place, typed in enumerate(tables) if labels & set(typed.wanted.values)), 0)
    with passes.in_this_thread() if number else nullcontext():
        classes = classes_of_label(tables[number], draft.roles, may_be_many=draft.settings.axis is not None)
        if classes is None:
            return draft
        tables[number] = _with_classes_coded(tables[number], draft.roles.labels[0], classes)
    raw, roles = replace(draft.raw, joined=tables[1:]), replace(draft.roles, integer_label=True)
    return replace(draft, data=tables[0], raw=raw, roles=roles)


def _with_classes_coded(data: TypedTable, name: str, classes: Array) -> TypedTable:
    """Return a table in which the label ``name`` is the place of its value among the sorted ``classes``."""
    table, place = data.table, data.wanted.values.index(name)

    def coded(block: slice) -> Array:
        values = table.values[block].copy()
        values[:, place] = np.where(np.isnan(values[:, place]), np.nan, np.searchsorted(classes, values[:, place]))
        return values

    rows = replace(table, values=passes.computed(coded, table.blocks()))
    return replace(data, table=rows, words=data.words | {name: strings(classes.astype(np.int64).astype(str))})


def _with_label_file(data: TypedTable, labels: TypedTable, roles: Roles, each_row: bool) -> TypedTable:
    """Return the table with the columns of a label file appended, row for row.

    With ``each_row``, the file may label only the last input file. The rows of the other files then count as normal.
    """
    table = data.table
    schema = labels.origins.schemas[0]
    label_values = labels.table.values
    if each_row and len(table) > len(label_values):
        padded = unlabelled.labels_for_all_files(data, labels)
        if padded is not None:
            label_values = padded
    if len(table) != len(label_values):
        if data.counts["bad_rows"]:
            skipping_hints = [use("use", "label_column").when("bad rows are to be skipped")]
        else:
            skipping_hints = []
        raise SeqcutError(
            f"{schema.name} has {len(labels.table):,} rows of labels, and the input has {len(table):,} rows",
            f"give one label per row; {quote(schema.columns[0].sample[0])} was read as the first",
            *skipping_hints,
        )
    input_values = table.values
    values = passes.computed(lambda block: np.hstack([input_values[block], label_values[block]]), table.blocks())
    words: dict[str, Any] = dict(zip(roles.labels, labels.words.values(), strict=False))
    wanted = replace(data.wanted, values=data.wanted.values + roles.labels)
    return replace(data, table=replace(table, values=values), wanted=wanted, words=data.words | words)
