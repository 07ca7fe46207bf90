"""The role of each column: time, id, feature, target, label and so on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from seqcut.options.table import Names


@dataclass(frozen=True)
class Roles:
    """The names of the columns that have each role."""

    time: Names = ()
    ids: Names = ()  # the columns of --id, preceded by the column of --group if there is one
    features: Names = ()
    targets: Names = ()
    known: Names = ()
    static: Names = ()
    labels: Names = ()
    coded: Names = ()  # text that becomes numbers: categorical columns, and a label of classes
    integer_label: bool = False  # whether the label is a class, which is stored as an integer
    grouped: bool = False  # whether --group is given
    weight: Names = ()
    logged: Names = ()  # the columns of --log1p
    zeroed: Names = ()  # the columns in which a missing cell is 0, as under --zero-fill
    delayed: tuple[tuple[str, int], ...] = ()  # each column of --delay, with its delay in rows
    lagged: Names = ()  # features from a joined table with a coarser step, which use its last completed period
    by_window: bool = False  # whether features are scaled within each window, and not by the saved scaler

    @cached_property
    def inputs(self) -> Names:
        """All columns that hold values, other than the labels."""
        return tuple(dict.fromkeys(self.features + self.targets + self.known + self.static + self.weight))

    @cached_property
    def values(self) -> Names:
        """The columns of the table's ``values``, in order."""
        return self.inputs + self.labels

    @property
    def categorical(self) -> Names:
        """The coded columns other than the labels."""
        return tuple(name for name in self.coded if name not in self.labels)

    @property
    def zeroes_what_is_predicted(self) -> bool:
        """Whether an absent row stands for a reading of 0, and not only for a 0 in some further column."""
        return not set(self.zeroed).isdisjoint(self.targets or self.features)

    @property
    def member_ids(self) -> Names:
        """The columns of ``--id``, without the column of ``--group``."""
        return self.ids[1:] if self.grouped else self.ids

    def subject_ids(self, passed_over: Names = ()) -> Names:
        """Return the ids that name a subject, such as a patient: the first that is no label and not ``passed_over``.

        A last id, such as a file's name, may recur under each label without being the same thing. So if no other is
        left, it takes all ids to name a subject.
        """
        others = {name.casefold() for name in self.labels + passed_over}
        return tuple(name for name in self.ids[:-1] if name.casefold() not in others)[:1] or self.ids

    @cached_property
    def scaled(self) -> Names:
        """The columns that the saved scaler scales."""
        readings = () if self.by_window else self.features + self.targets
        return tuple(name for name in dict.fromkeys(readings + self.known + self.static) if name not in self.coded)

    def without_labels(self) -> Self:
        """Return the roles of new data that has no labels."""
        return replace(self, labels=(), coded=self.categorical, integer_label=False)

    def places(self, names: Sequence[str]) -> list[int]:
        """Return the index of each named column in ``values``."""
        return [self._place[name] for name in names]

    @cached_property
    def _place(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.values)}
