"""Sources of an epoch's windows, and two ways to speed up reading in order: planning ahead and taking ahead."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.windows.views import WindowView

_PLANNED_AT_ONCE = 1 << 15

# From a range of positions to the first row of each window, and the arrays that have no time axis.
Locate = Callable[[int, int], tuple[Array, Arrays]]


class EpochSource(Protocol):
    """The windows of one epoch by position, with the window axis first."""

    windows: int

    def take(self, first: int, stop: int) -> Arrays:
        """Return the windows at positions ``[first, stop)``, in writable memory that no other caller is given."""


class PlannedAhead:
    """Locates a page of many windows at a time, since planning costs more for each call than for each window."""

    def __init__(self, locate: Locate, windows: int, members: int = 1) -> None:
        """``members`` is the number of series in a window. The more there are, the fewer windows a page holds."""
        self._locate, self.windows = locate, windows
        self._page_size = max(_PLANNED_AT_ONCE // members, 1)
        self._page: tuple[int, int, Array, Arrays] = (0, -1, np.empty(0), {})

    def page(self, first: int, stop: int) -> tuple[int, int, Array, Arrays]:
        """Return a range of positions that includes ``[first, stop)``, and the result of ``locate`` for that range.

        A whole page is planned only if the epoch is small or the request lies close to the previous page.
        """
        page = self._page
        if first < page[0] or stop > page[1]:
            size = self._page_size
            if self.windows <= size or page[0] <= first <= page[1] + size // 8:
                first -= first % size
                stop = max(stop, min(first + size, self.windows))
            page = self._page = first, stop, *self._locate(first, stop)
        return page

    def locate(self, first: int, stop: int) -> tuple[Array, Arrays]:
        """Return the result of ``locate`` for the positions ``[first, stop)``, as views of the page."""
        page_first, _, starts, stepless = self.page(first, stop)
        part = slice(first - page_first, stop - page_first)
        return starts[part], {name: array[part] for name, array in stepless.items()}


class Copies(PlannedAhead):
    """A source of windows that are plain copies of rows."""

    def __init__(self, locate: Locate, windows: int, views: Mapping[str, Array | WindowView], members: int = 1) -> None:
        super().__init__(locate, windows, members)
        self._views = views

    def take(self, first: int, stop: int) -> Arrays:
        page_first, page_stop, starts, stepless = self._page
        if first < page_first or stop > page_stop:
            page_first, _, starts, stepless = self.page(first, stop)
        part = slice(first - page_first, stop - page_first)
        starts = starts[part]
        batch = {name: view[starts] for name, view in self._views.items()}
        for name, array in stepless.items():
            batch[name] = array[part].copy()
        return batch


class TakenAhead:
    """Takes many batches at once from a source whose calls are costly, and returns each of them only once."""

    def __init__(self, source: EpochSource, most: int) -> None:
        """``most`` is the number of windows to take at once."""
        self._source, self._most, self.windows = source, most, source.windows
        # The one key is the position that is expected next. Its value is a range of positions and their windows.
        self._ahead: dict[int, tuple[int, int, Arrays]] = {}

    def take(self, first: int, stop: int) -> Arrays:
        # Popping lets only one thread have the windows that were taken ahead.
        ahead = self._ahead.pop(first, None)
        if ahead is None:
            ahead = first, stop, self._source.take(first, stop)
        elif stop > ahead[1]:
            last = min(first + max(self._most // (stop - first), 1) * (stop - first), self.windows)
            ahead = first, last, self._source.take(first, last)
        self._ahead = {stop: ahead}
        part = slice(first - ahead[0], stop - ahead[0])
        return {name: array[part] for name, array in ahead[2].items()}
