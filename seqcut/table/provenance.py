"""Leading from a row of a table back to the place where it was written, for messages."""

from typing import Protocol

# A row's origin is its input's number in the high bits, and its line in the low ones.
LINE_BITS = 40


class Provenance(Protocol):
    """Turns the ``origin`` of a row into words that a user can find it by."""

    @property
    def file_names(self) -> list[str]:
        """The name of each input, in the order of their numbers."""

    def of_row(self, origin: int) -> str:
        """Return the file and the line of a row."""

    def of_cell(self, origin: int, column: str, value: float) -> str:
        """Return the file and the line of one value. It may have come from another file than its row."""
