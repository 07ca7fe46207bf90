"""Which of the allowed starts one epoch takes, listed in time order: tiled, jittered or drawn."""

from functools import cached_property
from typing import Protocol

import numpy as np

from seqcut.arrays import Array, offsets, stretch_of
from seqcut.engine import order
from seqcut.windows.starts import Stretches


class Sampler(Protocol):
    """The ``count`` windows of one epoch. A window's rank is its number in time order."""

    count: int

    def at(self, ranks: Array) -> tuple[Array, Array]:
        """Return the starts of the windows of these ranks, and whether each is the first of its stretch."""


class Tiled:
    """A start every ``stride`` ticks of each stretch, beginning at ``offset``.

    In a stretch that is shorter than the stride, the offset is taken modulo the stretch's size.
    """

    def __init__(self, allowed: Stretches, stride: int, offset: int | Array) -> None:
        shift = np.where(allowed.size < stride, offset % allowed.size, offset)
        self.firsts = allowed.first + shift
        self.stride = stride
        self.counts = np.maximum(0, -((shift - allowed.size) // stride))
        self.count = int(self.counts.sum())

    @cached_property
    def _first_ranks(self) -> Array:
        return offsets(self.counts)

    def at(self, ranks: Array) -> tuple[Array, Array]:
        stretch = stretch_of(self._first_ranks, ranks)
        within = ranks - self._first_ranks[stretch]
        return self.firsts[stretch] + within * self.stride, within == 0


def tiled_from_the_end(allowed: Stretches, stride: int, and_first: bool) -> Tiled:
    """Return a start every ``stride`` ticks, counted back from the last start of each stretch.

    With ``and_first``, the first start of each stretch is included as well.
    """
    shift = (allowed.size - 1) % stride
    if not and_first:
        return Tiled(allowed, stride, shift)
    first = np.stack([allowed.first, allowed.first + shift], axis=1).ravel()
    size = np.stack([np.minimum(shift, 1), allowed.size - shift], axis=1).ravel()
    return Tiled(Stretches(first[size > 0], size[size > 0]), stride, 0)


class Jittered:
    """One start from each cell of ``stride`` ticks, at the epoch's offset plus a random rotation for that cell.

    A stretch ends with a short cell, which has a window in only as many epochs of a cycle as it has starts. The short
    cells take turns in the order of ``precedence``, so that epochs differ in length by at most one window. With
    ``every_stretch``, a stretch that consists of only a short cell has a window in every epoch, so that no short series
    is left out.
    """

    def __init__(
        self,
        allowed: Stretches,
        stride: int,
        offset: int,
        rotation: order.Fractions,
        precedence: order.Fractions,
        every_stretch: bool,
    ) -> None:
        self._allowed, self._stride, self._offset = allowed, stride, offset
        self._rotation = rotation
        self._full_cells, self._short_sizes = np.divmod(allowed.size, stride)
        queue = np.argsort(precedence(np.arange(len(allowed.size))), kind="stable")
        always = (self._full_cells == 0) & every_stretch
        self._turn = np.empty_like(self._short_sizes)
        self._turn[queue] = (offset - offsets(np.where(always, 0, self._short_sizes)[queue])[:-1]) % stride
        self._turn[always] = offset
        self._first_ranks = offsets(self._full_cells + (always | (self._turn < self._short_sizes)))
        self._first_cells = offsets(self._full_cells + 1)
        self.count = int(self._first_ranks[-1])

    def at(self, ranks: Array) -> tuple[Array, Array]:
        stretch = stretch_of(self._first_ranks, ranks) if len(self._full_cells) > 1 else 0
        cell = ranks - self._first_ranks[stretch]
        is_full = cell < self._full_cells[stretch]
        size = np.where(is_full, self._stride, self._short_sizes[stretch])
        turn = np.where(is_full, self._offset, self._turn[stretch])
        rotation = (self._rotation(self._first_cells[stretch] + cell) * size).astype(np.int64)
        return self._allowed.first[stretch] + cell * self._stride + (turn + rotation) % size, cell == 0


class Drawn:
    """``count`` draws from all starts. ``shares`` (windows,) holds the running total of their weights.

    Draw i falls in the i-th of ``count`` equal parts of the total, which keeps every epoch close to the shares.
    """

    def __init__(self, allowed: Stretches, shares: Array, count: int, random: "np.random.RandomState") -> None:
        self._all = Tiled(allowed, 1, 0)
        self._shares = shares
        self.count = count
        self._fraction = order.fractions(random)

    def at(self, ranks: Array) -> tuple[Array, Array]:
        total = self._shares[-1]
        points = np.minimum((ranks + self._fraction(ranks)) / self.count * total, np.nextafter(total, 0))
        return self._all.at(np.searchsorted(self._shares, points, side="right"))
