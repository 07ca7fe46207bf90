"""What the scale stage returns."""

from collections import Counter
from dataclasses import dataclass

from seqcut.core.index import Index, Runs
from seqcut.store.rows import Streamed


@dataclass(frozen=True)
class Scaled:
    """The arrays of ``rows/``, which are computed as they are written, and their runs."""

    arrays: dict[str, Streamed]
    marks: list[str]  # the columns of the array of that name
    index: Index
    unbroken: Runs  # as they would be if each timeline were one run
    between_gaps: Runs  # as they would be if no cell were missing
    counts: Counter[str]  # of all changes, by reason
