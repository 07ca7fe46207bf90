"""Telling a file that has stopped, or that lists coming rows, from a time in which nothing happened."""

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.steps.clean.cells import last_row
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import listing

_FEWEST_TIMES = 7  # Fewer times with a reading do not show how long a silence may last.
_LATEST_TIMES = 100_000  # So many are enough to show it.


def refuse_zeros_after_the_end(draft: Draft) -> Draft:
    """Refuse a moment that lies about twice as far past the last reading as any two successive readings lie apart."""
    if not (draft.at and draft.info.roles.zeroes_what_is_predicted and draft.settings.axis):
        return draft
    table, roles = draft.rows, draft.info.roles
    places = roles.places([name for name in draft.info.readings if name not in dict(roles.delayed)])

    def times_with_a_reading(block: slice) -> Array:
        return np.unique(table.time[block][~np.isnan(table.values[block][:, places]).all(axis=1)])

    times = passes.total(times_with_a_reading, table.blocks(), lambda *both: np.union1d(*both)[-_LATEST_TIMES:])
    if len(times) < 2:
        return draft
    silence, earlier = draft.at[0] - times[-1], np.diff(times)
    leeway = earlier.min() // 2  # Days and months differ a little in length.
    if silence <= earlier.max() + leeway:
        return draft
    row = passes.first_marked(lambda block: table.time[block] == times[-1], table.narrow_blocks()) or 0
    last = table.shown(row, draft.axis.step)
    message = f"the last reading is of {last}, and --at lies further past it than any two readings lie apart"
    if len(times) >= _FEWEST_TIMES and silence > 2 * earlier.max() - leeway:
        raise SeqcutError(
            message, "bring the file up to date", "add a row with a 0 just before --at, if nothing happened"
        )
    notice(f"{message}; that time counts as zeros")
    return draft


def warn_of_features_in_the_coming_rows(draft: Draft) -> Draft:
    """Warn if only the table's last rows lack their targets, and count as observed because they have a feature."""
    table, roles, options = draft.rows, draft.info.roles, draft.options
    is_at_stake = roles.known and roles.targets and (options.future or roles.zeroes_what_is_predicted)
    if not is_at_stake or draft.at or draft.has_partial_rows or roles.delayed:
        return draft
    targets, last = roles.places(roles.targets), last_row(draft)

    def lacks_targets(block: slice) -> Array:
        return np.asarray(np.isnan(table.values[block][:, targets]).all(axis=1))

    if not lacks_targets(slice(last, last + 1))[0]:
        return draft
    first = passes.total(
        lambda block: table.time[block].min(where=lacks_targets(block), initial=table.time[last]), table.blocks(), min
    )
    if not passes.some(lambda block: (table.time[block] >= first) & ~lacks_targets(block), table.blocks()):
        cells = table.values[last : last + 1][0]
        names = [name for name in draft.info.readings if not np.isnan(cells[roles.values.index(name)])]
        warn(
            f"{draft.info.origins.where(table.origin[last])}: the last rows have no {listing(roles.targets)}, but "
            f"count as observed, since they have {listing(names)}",
            "leave that empty in them, if they are yet to come",
        )
    return draft
