"""Rows that agree in all the columns in use, and may still be two readings, as two sales of one amount are."""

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
    """Refuse to count two rows once if an unused column, such as the number of a receipt, tells them apart.

    ``pairs_in`` gives the rows of a block that would count once, as (pairs, 2). The first few are read again.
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
    for name in (name for name in unused if len(cells.get(name, ())) == len(origins)):
        one, other = np.array(cells[name])[places.reshape(-1, 2)].T
        if (differs := (one != other) & (one != "") & (other != "")).any():
            earlier, later = map(info.origins.where, pairs.reshape(-1, 2)[differs.argmax()])
            raise SeqcutError(
                f"{later}: the row is the same as that of {earlier}, but for {quote(name)}, so it may be a repeat",
                add(duplicates="keep").when("each row is a reading of its own"),
                otherwise,
            )
