"""``apply --at`` under ``--zero-fill``: telling a file that has stopped from a time in which nothing happened."""

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted

_FEWEST_TIMES = 7  # Fewer times with a reading do not show how long a silence may last.
_TIMES_THE_LONGEST_SILENCE = 2


def refuse_zeros_after_the_end(draft: Draft) -> Draft:
    """Refuse a moment that lies much further past the last reading than any two readings of the file lie apart."""
    if not (draft.at and draft.info.roles.zeroed and draft.axis.regular):
        return draft
    table, step, (instant, offset) = draft.rows, draft.axis.step, draft.at
    places = draft.info.roles.places(draft.info.readings)

    def positions_with_a_reading(block: slice) -> Array:
        has_a_reading = ~np.isnan(table.values[block][:, places]).all(axis=1)
        return np.unique(step.positions(*table.times(block))[has_a_reading])

    positions = passes.total(positions_with_a_reading, table.blocks(), np.union1d)
    moment = step.positions(np.array([instant]), None if offset is None else np.array([offset]))
    silences = np.diff(np.append(positions, moment)) // step.size - 1
    if not len(silences) or silences[-1] <= 0:
        return draft
    message = f"no series has a reading in the last {counted(int(silences[-1]), 'row')} before --at"
    if len(positions) >= _FEWEST_TIMES and silences[-1] > _TIMES_THE_LONGEST_SILENCE * silences[:-1].max():
        raise SeqcutError(
            f"{message}, and the file shows no such silence before, so those rows are not taken for zeros",
            "bring the file up to date",
            "add a row with a 0 for the last of those times, if nothing happened",
        )
    notice(f"{message}, so they count as 0")
    return draft
