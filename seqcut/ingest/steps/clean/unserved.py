"""``apply --last`` and ``--at``: the series that have not begun or have ended, while the others are forecast."""

import numpy as np

from seqcut.arrays import Array
from seqcut.ingest.steps.clean.cells import last_observed
from seqcut.ingest.steps.clean.panel import series_share_their_times
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted, listing
from seqcut.table.rows import LongTable
from seqcut.time.axis import Axis


def series_without_a_forecast(table: LongTable, draft: Draft, first_future: Array, lacks_known: Array) -> Array:
    """Return which series are left out, so that they do not stop the forecasts of the others.

    Those are the series that have no reading yet, and those that have ended and lack the known values to come.
    ``first_future`` holds the first row to forecast of each series.
    """
    info, edges = draft.info, table.series_edges()
    if series_share_their_times(draft) or len(info.series) == 1:
        return np.zeros(len(info.series), bool)
    last_read = last_observed(table, info.roles.places(info.readings))
    is_new = np.isnan(table.values[last_read][:, info.roles.places(info.readings)]).all(axis=1)
    is_new &= first_future > edges[:-1]
    if is_new.all():
        return ~is_new
    begins = table.time[first_future]
    has_ended = lacks_known & (begins < begins[~is_new].max())
    return is_new | has_ended


def warn_of_stale_series(table: LongTable, info: TableInfo, axis: Axis, last: Array, is_served: Array) -> None:
    """Warn of the served series that end earlier than others. ``last`` holds each series' last row of data."""
    if axis.clock.kind == "none":
        return
    served = np.flatnonzero(is_served)
    by_end = served[np.argsort(table.time[last[served]], kind="stable")]
    stale = by_end[table.time[last[by_end]] < table.time[last[by_end[-1]]]]
    if len(stale):
        names = [info.series.ids[number] for number in stale]
        warn(
            f"the table runs to {table.shown(last[by_end[-1]], axis.step)}, but {counted(len(names), 'series')} "
            f"end earlier, from {table.shown(last[stale[0]], axis.step)} on, and their windows with them: "
            f"{listing(names)}"
        )
