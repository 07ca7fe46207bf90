"""The one place that joins the allowed starts, the order of an epoch and the gather."""

from collections.abc import Mapping

from seqcut.core import starts
from seqcut.core.arrays import Array
from seqcut.core.gather import Cutter
from seqcut.core.index import Index
from seqcut.core.options import Options
from seqcut.core.plan import Plan
from seqcut.core.starts import Stretches


class Planner:
    """Plans any epoch of any split of one dataset."""

    def __init__(self, index: Index, options: Options) -> None:
        self.index, self.options = index, options
        self._stretches: dict[str, Stretches] = {}

    @staticmethod
    def of(rows: Mapping[str, Array], options: Options) -> "Planner":
        """That of a dataset's stored rows."""
        return Planner(Index.from_arrays(rows), options)

    def stretches(self, split: str) -> Stretches:
        """Where the split's windows may start."""
        if split not in self._stretches:
            self._stretches[split] = starts.within_runs(self.index, self.options, split)
        return self._stretches[split]

    def plan(self, split: str, epoch: int = 0) -> Plan:
        """Which of them the epoch holds, and in what order."""
        return Plan(self.stretches(split), self.options, split == "train", epoch)

    def cutter(self, rows: Mapping[str, Array], split: str, epoch: int = 0) -> Cutter:
        """The epoch's windows, cut from ``rows``."""
        return Cutter(rows, self.index, self.options, self.plan(split, epoch))
