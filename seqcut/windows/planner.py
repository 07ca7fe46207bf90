"""The planner, which connects a dataset's allowed starts with the plan of an epoch and the cutter of its windows."""

from collections.abc import Mapping

from seqcut.arrays import Array
from seqcut.recipe.index import Index
from seqcut.windows import choosing, starts
from seqcut.windows.design import WindowDesign
from seqcut.windows.gather import Cutter
from seqcut.windows.plan import Plan
from seqcut.windows.starts import Stretches


class Planner:
    """Plans any epoch of any split of one dataset."""

    def __init__(
        self,
        index: Index,
        design: WindowDesign,
        chosen: Mapping[str, Stretches] | None = None,
        shares: Array | None = None,
    ) -> None:
        """``chosen`` and ``shares`` come from ``seqcut.windows.choosing``, if the design filters or weights windows."""
        self.index = index.with_runs_of(design.window.shortest_run)
        self.design = design
        self._stretches = dict(chosen or {})
        self._shares = shares

    @staticmethod
    def of(rows: Mapping[str, Array], design: WindowDesign) -> "Planner":
        """Return the planner of a dataset's stored rows."""
        if choosing.chooses(design):
            chosen = choosing.from_array(rows["starts"])
        else:
            chosen = None
        return Planner(Index.from_arrays(rows), design, chosen, rows["shares"] if design.drawn else None)

    def with_design(self, design: WindowDesign) -> "Planner":
        """Return a planner that has the same allowed starts, but orders and cuts them according to another design."""
        return Planner(self.index, design, self._stretches, self._shares)

    def stretches(self, split: str) -> Stretches:
        """Return where the split's windows may start."""
        if split not in self._stretches:
            self._stretches[split] = starts.within_runs(self.index, self.design, split)
        return self._stretches[split]

    def plan(self, split: str, epoch: int = 0) -> Plan:
        """Return which windows an epoch holds, and in what order."""
        train = split == "train"
        return Plan(self.stretches(split), self.design, train, epoch, self._shares if train else None)

    def cutter(self, rows: Mapping[str, Array], split: str, epoch: int = 0) -> Cutter:
        """Return a cutter that takes the epoch's windows from ``rows``."""
        return Cutter(rows, self.index, self.design, self.plan(split, epoch))
