"""From the codes given while reading to those of each column's vocabulary."""

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError
from seqcut.core.report import warn
from seqcut.core.wording import listing, quote
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.table import passes
from seqcut.prepare.table.words import matched, recoded
from seqcut.store.arrow import to_numpy


def code_tables(cleaned: CleanTable, vocabularies: dict[str, list[str]]) -> dict[str, Array]:
    """Return, for each coded column, the number that each of its words becomes, and last that of an unknown word.

    Categories count from 1, and are 0 where training lacks them. Classes count from 0.
    """
    info, tables = cleaned.info, {}
    for name in info.roles.coded:
        seen = info.words[name].to_pylist()
        ranks = np.append(matched(seen, vocabularies[name], numbers=True, any_case=True), -1)
        if name not in info.roles.labels and seen and (ranks < 0).all():
            warn(f"training saw none of the categories in {quote(name)}, so all are coded 0: {listing(seen)}")
        tables[name] = ranks if name in info.roles.labels else ranks + 1
        if name in info.roles.labels and (ranks[:-1] < 0).any():
            _check_classes(cleaned, ranks, seen, vocabularies[name])
    for name in set(info.words).difference(tables):  # a label of integers
        tables[name] = np.append(to_numpy(info.words[name].cast(pa.int64())), -1)
    return tables


def _check_classes(cleaned: CleanTable, ranks: Array, seen: list[str], classes: list[str]) -> None:
    values = cleaned.table.values
    row = passes.first_marked(lambda block: recoded(values[block, -1], ranks) < 0, cleaned.table.blocks())
    if row is not None:
        raise SeqcutError(
            f"the label {quote(seen[int(values[row, -1])])} is not one of the classes {listing(classes)}",
            "correct it, or leave the labels out of the new data",
        )
