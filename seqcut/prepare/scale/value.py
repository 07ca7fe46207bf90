"""What the scale stage returns."""

from collections import Counter

from seqcut.core.arrays import Arrays
from seqcut.core.index import Index, Runs
from seqcut.core.record import record
from seqcut.store.rows import LazyArray


@record
class Scaled:
    """The arrays of ``rows/``, which are computed as they are written, and their runs."""

    arrays: dict[str, LazyArray]
    whole: Arrays  # those of them by which windows are chosen and weighed
    marks: list[str]  # the columns of the array of that name
    index: Index
    unbroken: Runs  # as they would be if each timeline were one run
    between_gaps: Runs  # as they would be if no cell were missing
    unfilled: dict[str, int]  # the missing cells that made rows unusable, by column
    counts: Counter[str]  # of all changes, by reason
