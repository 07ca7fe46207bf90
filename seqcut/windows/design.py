"""The design of a dataset's windows, which holds every setting that cutting, loading and scoring need."""

from dataclasses import replace
from functools import cached_property
from typing import Self

from seqcut.options.declare import option_group
from seqcut.options.table import Names
from seqcut.options.window import Windows
from seqcut.table.cell_facts import CellFacts
from seqcut.table.roles import Roles
from seqcut.windows.array_specs import GROUP, IMPUTE, PANEL, ArraySpec, array_specs, why_no_table


@option_group
class WindowDesign(Windows):
    """The options that shape a window, together with the facts about the table that the windows depend on."""

    roles: Roles
    layout: str
    # Which windows a split has.
    embargo: int
    reaches_back: bool  # whether val and test begin a window early, with inputs from the split before
    trains_on_marked_rows: bool  # by --train-where
    is_weighted: bool  # by --weight
    numbers_its_rows: bool  # whether the rows are samples whose time is their number in the file
    # What the cells of a window hold.
    missing: str
    max_fill: int
    ignores_gaps: bool
    keeps_holes: bool  # whether --missing or --gaps let a window hold cells that were not observed
    cells: CellFacts
    window_scaler: str | None  # the kind of scaler, if each window is scaled by its own inputs
    dtype: str

    @cached_property
    def arrays(self) -> dict[str, ArraySpec]:
        """Every array that a batch can have, by name."""
        return array_specs(self.task, self.mode == "rows", self.has_series_axis, known=bool(self.roles.known))

    @property
    def has_series_axis(self) -> bool:
        """Whether the arrays have a separate axis for the series, as with ``--panel``."""
        return self.layout == PANEL

    @property
    def has_members(self) -> bool:
        """Whether a sample has a varying number of series, its members, which a batch's first axis counts."""
        return self.layout == GROUP

    @property
    def targets(self) -> Names:
        """The columns that are forecast."""
        return self.roles.targets if self.predict else ()

    @cached_property
    def delays(self) -> dict[str, int]:
        """By how many rows each column of ``--delay`` is late."""
        return dict(self.roles.delayed)

    @cached_property
    def late_columns(self) -> Names:
        """The columns that are revised or published late, so that one cell may differ between two windows."""
        return tuple(dict.fromkeys([*self.cells.versioned, *self.delays]))

    @property
    def zeroes_holes(self) -> bool:
        """Whether a window keeps a series that has missing cells, and puts 0 in them. Only the masks show which."""
        return self.layout == PANEL and self.cells.has_holes

    @property
    def masked(self) -> bool:
        """Whether batches say which cells were observed."""
        return self.keeps_holes or self.zeroes_holes or self.task == IMPUTE or bool(self.min_steps or self.delays)

    @property
    def drawn(self) -> bool:
        """Whether a training epoch is drawn, with repeats, from all windows."""
        return bool(self.balance) or self.is_weighted

    @property
    def why_no_table(self) -> str:
        """Why the windows cannot be the rows of a flat table, or an empty string if they can."""
        return why_no_table(self.layout, self.task)

    def unscaled(self) -> Self:
        """Return a copy of the design without per-window scaling and without anchoring."""
        return replace(self, window_scaler=None, anchor=None)

    def of_every_window(self) -> Self:
        """Return the design under which one training epoch holds every allowed window, in a random order."""
        return replace(
            self,
            mode="rows" if self.mode == "rows" else "sliding",
            stride=1,
            offset=0,
            drop_last=False,
            shuffle="windows",
            shuffle_buffer=None,
            jitter=False,
            balance=None,
            is_weighted=False,
        )
