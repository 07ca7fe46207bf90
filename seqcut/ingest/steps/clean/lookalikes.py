"""Rows that agree in all the columns in use but may still be two readings, such as two sales of the same amount."""

from collections.abc import Callable

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.steps.draft import TableInfo
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, add
from seqcut.messages.wording import quote
from seqcut.options import phrases
from seqcut.options.table import TableOptions
from seqcut.table.rows import LongTable

_EXAMINED_PAIRS = 200


def refuse_lookalikes(
    table: LongTable, info: TableInfo, options: TableOptions, pairs_in: Callable[[slice], Array], otherwise: Advice
) -> None:
    """Refuse to count two rows as one if they differ in an unused column, such as the number of a receipt.

    ``pairs_in`` returns the pairs of rows in a block that would count as one, with the shape (pairs, 2). Only the first
    few pairs are read again from the files. ``otherwise`` is the hint for the case that the rows are repeats after all.
    """
    roles, schema = info.roles, info.origins.schemas[0]
    used = {*roles.time, *roles.ids, *roles.values, *schema.pivoted, phrases.pivot(options.pivot)[0]}
    unused = [c.name for c in schema.columns if c.name not in used and not c.unnamed and c.constant is None]
    if not unused:
        return

    def first_origins(block: slice) -> Array | None:
        rows = pairs_in(block)[:_EXAMINED_PAIRS]
        return table.origin[rows.reshape(-1)] if len(rows) else None

    if (pairs := passes.first(first_origins, table.blocks())) is None:
        return
    origins, places = np.unique(pairs, return_inverse=True)
    cells = info.origins.cells(origins)[1]
    for name in unused:
        if len(cells.get(name, ())) != len(origins):
            continue
        one, other = np.array(cells[name])[places.reshape(-1, 2)].T
        differs = (one != other) & (one != "") & (other != "")
        if differs.any():
            earlier, later = map(info.origins.where, pairs.reshape(-1, 2)[differs.argmax()])
            raise SeqcutError(
                f"{later}: the row is the same as that of {earlier}, but for {quote(name)}, so it may be a repeat",
                add(duplicates="keep").when("each row is a reading of its own"),
                otherwise,
            )
