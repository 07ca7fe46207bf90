"""The table as it was known when train ends. Nothing that is fitted or trained on may be any newer."""

import numpy as np

from seqcut.arrays import Array, bisect
from seqcut.engine.blocks import numbers
from seqcut.options.table import Names, TableOptions
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.table.table import Table
from seqcut.table.versions import NEVER


def first_moments(time: Array, edges: Array, stop: Array, lead: int, shared: bool) -> Array:
    """Return, for each series, the forecast time of its first window after train, or ``NEVER`` if no row follows train.

    Series ``i`` has the rows ``[edges[i], edges[i + 1])``, and its training rows end before ``stop[i]``. A forecast is
    made ``lead`` rows before its first row. If the borders are ``shared``, every series gets the earliest of the times.
    """
    forecast_rows = np.maximum(stop - lead, edges[:-1])
    moments = np.where(stop < edges[1:], time.take(forecast_rows, mode="clip"), NEVER)
    if shared:
        return np.full_like(moments, moments.min())
    return moments


def first_unknown_rows(time: Array, edges: Array, stop: Array, late: int, shared: bool) -> Array:
    """Return each series' first training row whose value is still unknown when the first forecast after train is made.

    Series ``i`` has the rows ``[edges[i], edges[i + 1])``, and its training rows end before ``stop[i]``. ``late`` is
    the column's delay plus the lead, in rows. A series that ends with train has no unknown rows, and gets its ``stop``.
    The exception is under ``shared`` borders, where its rows are unknown from the same time as those of the other
    series.
    """
    goes_on = stop < edges[1:]
    first = np.maximum(stop - late, edges[:-1])
    is_long = goes_on & (stop - late >= edges[:-1])
    if not (late and shared and is_long.any()) or goes_on.all():
        return np.where(goes_on, first, stop)
    unknown_since = time.take(first[is_long]).max()
    return np.where(goes_on, first, bisect(time, edges[:-1], stop, unknown_since))


def as_known_in_training(table: Table, borders: SplitBorders, names: Names, options: TableOptions) -> Table:
    """Return the table whose training rows hold, in the columns ``names``, only what was known when train ends.

    With ``--lead``, the first forecast after train is made that many rows sooner, so less is known.
    """
    long_table, roles = table.rows, table.roles
    _, stop = borders.rows("train")
    ends = borders.train_ends
    delayed = {name: rows for name, rows in roles.delayed if name in names}
    if options.lead:
        readings = (name for name in (*roles.features, *roles.targets) if name in names)
        delayed |= {name: delayed.get(name, 0) + options.lead for name in readings}
        ends = first_moments(long_table.time, table.edges, stop, options.lead, options.shares_borders)
    table = table.as_known_at(ends, stop, names)
    if not delayed:
        return table
    unknown_from = {
        late: first_unknown_rows(long_table.time, table.edges, stop, late, options.shares_borders)
        for late in set(delayed.values())
    }
    known_values = table.rows.values

    def published_values(block: slice) -> Array:
        values = known_values[block].copy()
        rows, series = numbers(block), long_table.series[block]
        for name, late in delayed.items():
            values[(rows < stop[series]) & (rows >= unknown_from[late][series]), roles.values.index(name)] = np.nan
        return values

    return table.with_values(published_values)
