"""The interface of transforms that change each window after it is cut, such as by scaling it or hiding cells."""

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
    """The context in which windows are cut, which is all that a transform may read besides the batch."""

    rows: Mapping[str, Array]
    layout: Layout
    design: WindowDesign
    train: bool
    epoch: int = 0


class WindowTransform(ABC):
    """One step that changes the arrays of some windows. It may add arrays that are needed to undo the change."""

    changes_units: ClassVar[bool] = False  # whether the step changes the units of ``y``, as ``units`` then describes

    def __init__(self, cutting: Cutting) -> None:
        self._rows, self._layout, self._design, self._train, self._epoch = cutting

    @staticmethod
    @abstractmethod
    def is_wanted(design: WindowDesign) -> bool:
        """Return whether the design calls for this transform."""

    @abstractmethod
    def apply(self, batch: Arrays, starts: Array) -> None:
        """Change the windows that begin at these rows, in place. Each member of a group or panel counts as one."""

    def items(self, items: Items) -> Items:
        """Return the type and shape of a window's arrays after this step, given the ``items`` before the step."""
        return items

    def units(self, units: Units, batch: Arrays, starts: Array) -> Units:
        """Return the units of ``y`` after this step, given the ``units`` and the ``batch`` before the step."""
        return units
