"""The interface of what is done to each window once it is cut, such as scaling it by itself or hiding cells."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.recipe.scaler import Units
from seqcut.windows.design import WindowDesign
from seqcut.windows.layouts import Layout

Items = dict[str, tuple["np.dtype[Any]", tuple[int, ...]]]  # the type and shape of one window of each array


class Cutting(NamedTuple):
    """What a window transform may look at."""

    rows: Mapping[str, Array]
    layout: Layout
    design: WindowDesign
    train: bool
    epoch: int = 0


class WindowTransform(ABC):
    """One step that changes the arrays of some windows. It may add arrays that tell the way back."""

    changes_units: ClassVar[bool] = False  # whether ``units`` has to be asked for the way back

    def __init__(self, cutting: Cutting) -> None:
        self._rows, self._layout, self._design, self._train, self._epoch = cutting

    @staticmethod
    @abstractmethod
    def is_wanted(design: WindowDesign) -> bool:
        """Return whether the options ask for it."""

    @abstractmethod
    def apply(self, batch: Arrays, starts: Array) -> None:
        """Change the windows that begin at these rows, in place. Each member of a group or panel counts as one."""

    def items(self, items: Items) -> Items:
        """Return the arrays of a window after this step, given those before it."""
        return items

    def units(self, units: Units, batch: Arrays, starts: Array) -> Units:
        """Return the units of ``y`` after this step, given those before it and the windows before it."""
        return units
