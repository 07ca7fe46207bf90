"""Tracing a row of a table back to the file and the line that it came from, for messages."""

from typing import Protocol

# The origin of a row is one integer, with the number of the input file in the high bits and the line in the low bits.
LINE_BITS = 40


class Provenance(Protocol):
    """Turns the ``origin`` of a row into text that says where a user can find the row."""

    @property
    def file_names(self) -> list[str]:
        """The name of each input, in the order of their numbers."""

    def of_row(self, origin: int) -> str:
        """Return the file and the line of a row."""

    def of_cell(self, origin: int, column: str, value: float) -> str:
        """Return the file and the line of one value. It may have come from another file than its row."""
