"""What the clean stage returns."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from seqcut.arrays import Array
from seqcut.engine.blocks import LongTable
from seqcut.table.reshape.value import TableInfo
from seqcut.table.versions.lookup import Versions
from seqcut.time.axis import Axis, Gaps


@dataclass(frozen=True)
class CleanTable:
    """The rows sorted by series and time, one to a step, with ``opens`` marking where they are not."""

    table: LongTable
    info: TableInfo
    axis: Axis
    edges: Array  # (series + 1,): the first row of each series, and the number of rows
    gaps: Gaps
    missing: dict[str, int]  # cells, for the columns that lack any
    ranges: dict[str, list[float]]  # the lowest and highest value of each column of numbers
    counts: Counter[str]  # of all changes so far, by reason
    bin_of: Callable[[Array], Array] | None  # where rows were gathered into bins: from a wall time to that of its bin
    versions: dict[str, Versions]  # of the columns that have any; the table holds the latest
    first_issue: int | None  # before which no window of val or test may have its moment
