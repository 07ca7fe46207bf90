"""The geometry of a window. All arithmetic on where a window's rows lie is done here."""

from dataclasses import dataclass
from typing import TypeVar

# The number of a row or a tick, or a NumPy array of such numbers.
Position = TypeVar("Position")


@dataclass(frozen=True)
class WindowSpec:
    """How many rows a window reads and forecasts.

    A window's *start* is its first input row, and its *moment* is the first row after its inputs.
    """

    steps: int  # input rows (S)
    horizon: int = 0  # forecast rows (H)
    overlap: int = 0  # the last input rows, which y repeats before the forecast rows (L)
    padding: int = 0  # the most input rows that a window may lack at its start
    lead: int = 0  # rows between the inputs and the forecast rows (G)

    @property
    def length(self) -> int:
        """The number of rows that one window covers."""
        return self.steps + self.lead + self.horizon

    @property
    def shortest_run(self) -> int:
        """The fewest unbroken rows that can hold a window."""
        return self.length - self.padding

    @property
    def inputs(self) -> slice:
        """The rows of ``x``, counted from the window's start."""
        return slice(0, self.steps)

    @property
    def forecast(self) -> slice:
        """The rows that are forecast, counted from the window's start."""
        return slice(self.steps + self.lead, self.length)

    @property
    def outputs(self) -> tuple[slice, ...]:
        """The rows of ``y``: the overlap, and then the forecast rows.

        These are two slices if a lead separates the overlap from the forecast rows, and otherwise one.
        """
        if self.lead and self.overlap:
            return slice(self.steps - self.overlap, self.steps), self.forecast
        return (slice(self.forecast.start - self.overlap, self.length),)

    def first_forecast(self, start: Position) -> Position:
        """Return the first forecast row of the window that begins at ``start``."""
        return _moved(start, self.forecast.start)

    def last_input(self, start: Position) -> Position:
        """Return the last input row of the window that begins at ``start``. Even a padded window has this row."""
        return _moved(start, self.steps - 1)

    def moment(self, start: Position) -> Position:
        """Return the first row after the inputs of the window that begins at ``start``."""
        return _moved(start, self.steps)

    def stop(self, start: Position) -> Position:
        """Return the first row after the window that begins at ``start``."""
        return _moved(start, self.length)

    def start_with_first_forecast(self, row: Position) -> Position:
        """Return the start of the window whose first forecast row is this one."""
        return _moved(row, -self.forecast.start)

    def start_with_stop(self, stop: Position) -> Position:
        """Return the start of the window that ends just before this row."""
        return _moved(stop, -self.length)


def _moved(position: Position, rows: int) -> Position:
    return position + rows  # type: ignore[operator, return-value]
