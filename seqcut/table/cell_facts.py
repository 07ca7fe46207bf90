"""The facts about a table's cells that cutting windows needs.

This module does not import NumPy, so that reading a manifest does not have to.
"""

from typing import NamedTuple

from seqcut.options.table import Names


class CellFacts(NamedTuple):
    """Which columns of a table have versions, whether any cell lacks a value, and how far apart seasons lie."""

    versioned: Names = ()  # the columns that have versions, in the order of their arrays
    has_holes: bool = False  # whether a window may need a cell that has no value, or has none yet
    anchor_period: int = 0  # the season of --anchor season in microseconds, or 0 if its rows are counted
