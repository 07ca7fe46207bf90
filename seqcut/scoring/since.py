"""``--from``: which cutoffs are scored."""

from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.ingest.steps.clean.moment import instant_of
from seqcut.messages.errors import SeqcutError
from seqcut.options.values import moment
from seqcut.scoring.series_rows import Times
from seqcut.table.rows import LongTable
from seqcut.time.axis import Clock
from seqcut.time.step import Step, time_text


def are_from(cutoffs: Times, since: Any, clock: Clock) -> Array:
    """Return which cutoffs lie at or after the moment ``since``."""
    table = replace(LongTable.of_times(cutoffs.instants), offset=cutoffs.offsets)
    return cutoffs.instants >= instant_of(moment(since, "--from"), table, clock, "--from")[0]


def nothing_from(since: Any, cutoffs: Times, step: Step) -> SeqcutError:
    """Return the error for a moment that lies after all these cutoffs."""
    latest = time_text(*cutoffs.of(np.array([cutoffs.instants.argmax()])), step)[0]
    return SeqcutError(f"no forecast has a cutoff from {since} on: the latest is {latest}", "give an earlier --from")
