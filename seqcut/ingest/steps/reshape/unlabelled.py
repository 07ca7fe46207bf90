"""Files of normal running. Anomaly benchmarks publish them without labels, beside a file that has labels."""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.words import by_value
from seqcut.ingest.parsing.schema import Schema, TypedTable
from seqcut.ingest.steps.reshape.columns import with_constants
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote
from seqcut.options.table import TableOptions
from seqcut.table.provenance import LINE_BITS


def _normal_label(labels: Counter[str]) -> str:
    """Return the label of a normal row: 0 where the labels are 0 and 1, and otherwise the commonest."""
    if zeros := [word for word in labels if by_value(word) == 0]:
        return zeros[0]
    commonest = labels.most_common(1)[0][0]
    if len(labels) == 1 and by_value(commonest) == 1:
        return commonest.replace("1", "0")
    return commonest


def _tell(names: list[str], label: str) -> None:
    notice(f"the rows of {listing(names)} have no labels, and are all taken as normal, with the label {quote(label)}")


def with_label_column(schemas: list[Schema], options: TableOptions) -> list[Schema]:
    """Return the schemas of the inputs, in which those that lack the label column have one that says normal."""
    name = ",".join(options.label_column)
    labelled = next((column for schema in schemas if (column := schema.find(name))), None)
    lacking = [schema.name for schema in schemas if not schema.find(name)]
    if not (options.labels_each_row and labelled and lacking):
        return schemas
    label = _normal_label(Counter(labelled.sample))

    def with_label(schema: Schema) -> Schema:
        *own, made = with_constants(schema, {labelled.name: label}).columns
        return replace(schema, columns=[*own, replace(made, tally=labelled.tally)], unlabelled=True)

    return [schema if schema.find(name) else with_label(schema) for schema in schemas]


def with_normal_label(data: TypedTable, name: str, files: list[int]) -> TypedTable:
    """Return the table in which the rows of these files are normal, as all the rows of the others show that to be."""
    table, place, words = data.table, data.wanted.values.index(name), data.words[name].to_pylist()

    def is_made_up(block: slice) -> Array:
        return np.isin(table.origin[block] >> LINE_BITS, files)

    def counts(block: slice) -> Array:
        codes = table.values[block, place][~is_made_up(block)]
        return np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=len(words))

    label = _normal_label(+Counter(dict(zip(words, passes.total(counts, table.blocks()).tolist(), strict=True))))
    _tell([data.origins.schemas[number].name for number in files], label)

    def relabelled(block: slice) -> Array:
        values = table.values[block].copy()
        values[is_made_up(block), place] = words.index(label)
        return values

    return replace(data, table=replace(table, values=passes.computed(relabelled, table.blocks())))


def without_copied_columns(labels: Schema, data: Schema) -> Schema:
    """Return a label file's schema without the columns, such as a timestamp, that it repeats from the input."""
    own = [column for column in labels.columns if not data.find(column.name)]
    return replace(labels, columns=own or labels.columns)


def for_all_files(data: TypedTable, labels: TypedTable) -> Array | None:
    """Return a code for every row, if a label file has one for each row of only the last input file."""
    table, files = data.table, data.origins.schemas
    earlier = passes.count(lambda block: table.origin[block] >> LINE_BITS < len(files) - 1, table.narrow_blocks())
    if not earlier or earlier + len(labels.table) != len(table) or len(labels.words) != 1:
        return None
    codes, words = labels.table.values[:], next(iter(labels.words.values())).to_pylist()
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=len(words))
    if (label := _normal_label(Counter(dict(zip(words, counts.tolist(), strict=True))))) not in words:
        return None
    _tell([schema.name for schema in files[:-1]], label)
    return np.concatenate([np.full((earlier, 1), float(words.index(label))), codes])
