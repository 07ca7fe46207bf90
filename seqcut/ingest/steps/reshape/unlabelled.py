"""Labelling the rows of input files that have no labels as normal.

Anomaly benchmarks publish a file of normal operation without labels, beside a file that has labels.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.spellings import by_value
from seqcut.ingest.parsing.schema import Schema, TypedTable
from seqcut.ingest.steps.reshape.columns import with_constants
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote
from seqcut.options.table import TableOptions
from seqcut.table.provenance import LINE_BITS


def _normal_label(labels: Counter[str]) -> str:
    """Return the label of a normal row, given how often each label occurs.

    That is 0 if any label is 0 or the only label is 1. Otherwise it is the commonest label.
    """
    if zeros := [word for word in labels if by_value(word) == 0]:
        return zeros[0]
    commonest = labels.most_common(1)[0][0]
    if len(labels) == 1 and by_value(commonest) == 1:
        return commonest.replace("1", "0")
    return commonest


def _report_assumed_label(names: list[str], label: str) -> None:
    notice(f"the rows of {listing(names)} have no labels, and are all taken as normal, with the label {quote(label)}")


def with_label_column(schemas: list[Schema], options: TableOptions) -> list[Schema]:
    """Return the schemas of the inputs, with a label column that says normal added to each file that lacks one.

    The label is guessed from the first rows of a labelled file. ``with_normal_label`` corrects it from all rows.
    """
    name = ",".join(options.label_column)
    labelled = next((column for schema in schemas if (column := schema.find(name))), None)
    lacking = [schema.name for schema in schemas if not schema.find(name)]
    if not (options.labels_each_row and labelled and lacking):
        return schemas
    label = _normal_label(Counter(labelled.sample))

    def with_label(schema: Schema) -> Schema:
        *existing, added = with_constants(schema, {labelled.name: label}).columns
        return replace(schema, columns=[*existing, replace(added, tally=labelled.tally)], unlabelled=True)

    return [schema if schema.find(name) else with_label(schema) for schema in schemas]


def with_normal_label(data: TypedTable, name: str, files: list[int]) -> TypedTable:
    """Return the table with the label column ``name`` set to normal in the ``files``, which are given by number.

    Which label is the normal one is decided from all the rows of the other files.
    """
    table = data.table
    place = data.wanted.values.index(name)
    words = data.words[name].to_pylist()

    def is_unlabelled(block: slice) -> Array:
        return np.isin(table.origin[block] >> LINE_BITS, files)

    def counts(block: slice) -> Array:
        codes = table.values[block, place][~is_unlabelled(block)]
        return np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=len(words))

    label_counts = Counter(dict(zip(words, passes.total(counts, table.blocks()).tolist(), strict=True)))
    label = _normal_label(+label_counts)  # The plus drops the labels that never occur.
    _report_assumed_label([data.origins.schemas[number].name for number in files], label)

    def relabelled(block: slice) -> Array:
        values = table.values[block].copy()
        values[is_unlabelled(block), place] = words.index(label)
        return values

    return replace(data, table=replace(table, values=passes.computed(relabelled, table.blocks())))


def without_copied_columns(labels: Schema, data: Schema) -> Schema:
    """Return a label file's schema without the columns, such as a timestamp, that it repeats from the input."""
    new_columns = [column for column in labels.columns if not data.find(column.name)]
    return replace(labels, columns=new_columns or labels.columns)


def labels_for_all_files(data: TypedTable, labels: TypedTable) -> Array | None:
    """Return a label code for every row, where the label file covers only the last input file, or else None.

    The rows of the other input files get the normal label. The result has the shape (rows, 1).
    """
    table, files = data.table, data.origins.schemas
    unlabelled_rows = passes.count(
        lambda block: table.origin[block] >> LINE_BITS < len(files) - 1, table.narrow_blocks()
    )
    if not unlabelled_rows or unlabelled_rows + len(labels.table) != len(table) or len(labels.words) != 1:
        return None
    codes = labels.table.values[:]
    words = next(iter(labels.words.values())).to_pylist()
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=len(words))
    label = _normal_label(Counter(dict(zip(words, counts.tolist(), strict=True))))
    if label not in words:
        return None
    _report_assumed_label([schema.name for schema in files[:-1]], label)
    return np.concatenate([np.full((unlabelled_rows, 1), float(words.index(label))), codes])
