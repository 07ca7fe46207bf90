"""A ``--static`` column on which a table is joined. Only one row of each series has to give its value."""

from dataclasses import replace

import numpy as np

from seqcut.engine import passes
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.join.lookup import KeyCombinations
from seqcut.table.roles import Roles


def with_static_keys_in_every_row(data: TypedTable, roles: Roles) -> TypedTable:
    """Return the input in which a blank cell of a static key has the value that another row of its series gives."""
    words = {name: data.key_words[name].to_pylist() for name in roles.static if name in data.key_words}
    blank_codes = {data.wanted.keys.index(name): texts.index("") for name, texts in words.items() if "" in texts}
    if not blank_codes or data.table.keys is None or not set(roles.ids) <= set(data.wanted.keys):
        return data
    keys, series = data.table.keys[:].copy(), KeyCombinations(data, roles.ids).numbers
    for place, blank in blank_codes.items():
        is_blank = keys[:, place] == blank
        of_series = np.full(series.max() + 1, blank)
        of_series[series[~is_blank]] = keys[~is_blank, place]
        keys[is_blank, place] = of_series[series[is_blank]]
    return replace(data, table=replace(data.table, keys=passes.computed(keys.__getitem__, data.table.narrow_blocks())))
