"""Which column does what."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from seqcut.options.table import Names


@dataclass(frozen=True)
class Roles:
    """The names of the columns that have each role."""

    time: Names = ()
    ids: Names = ()  # the group first, if there is one
    features: Names = ()
    targets: Names = ()
    known: Names = ()
    static: Names = ()
    labels: Names = ()
    coded: Names = ()  # text that becomes numbers: categorical columns, and a label of classes
    integer_label: bool = False
    grouped: bool = False
    weight: Names = ()
    logged: Names = ()
    zeroed: Names = ()  # by --zero-fill
    delayed: tuple[tuple[str, int], ...] = ()  # with the rows by which each is late
    lagged: Names = ()  # features from a coarser table, which take its last period that has ended
    by_window: bool = False  # the features are scaled by each window, so not here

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
    def member_ids(self) -> Names:
        """The columns of ``--id``, without that of ``--group``."""
        return self.ids[1:] if self.grouped else self.ids

    @property
    def scaled(self) -> Names:
        """The columns that the saved scaler serves."""
        shown = () if self.by_window else self.features + self.targets
        return tuple(name for name in dict.fromkeys(shown + self.known + self.static) if name not in self.coded)

    def places(self, names: Sequence[str]) -> list[int]:
        """Return where these columns stand among the values."""
        place = {name: i for i, name in enumerate(self.values)}
        return [place[name] for name in names]
