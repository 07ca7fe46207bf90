"""What the windows have to know of a table's cells. It needs no NumPy, so a manifest can hold it."""

from typing import NamedTuple

from seqcut.options.table import Names


class CellFacts(NamedTuple):
    """What turned out to be true of a table's cells."""

    versioned: Names = ()  # the columns that have versions, in the order of their arrays
    has_holes: bool = False  # whether a window may need a cell that has no value, or has none yet
