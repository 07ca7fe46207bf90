"""Several datasets served as one."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from seqcut.core import order
from seqcut.core.arrays import Array, Arrays, offsets
from seqcut.core.errors import SeqcutError, UsageError
from seqcut.core.gather import stacked
from seqcut.load.opened import EpochSource, OpenedDataset
from seqcut.store.manifest import Spec

_NUMBER = Spec("int64", [])
_BLOCK = 1 << 14  # The windows of each block of so many positions are shuffled among themselves.
_PAGE_BYTES = 1 << 20


class Mixture:
    """Datasets whose arrays agree. It offers what ``Batches`` and the adapters ask of a dataset."""

    def __init__(self, datasets: Sequence[OpenedDataset], weights: Sequence[float] | None) -> None:
        if not datasets:
            raise UsageError("there is no dataset to mix", "give a list of datasets")
        self.datasets, self.options = list(datasets), datasets[0].options
        self.arrays = _common_arrays(datasets) | {"dataset": _NUMBER}
        self._weights = None if weights is None else _checked_weights(weights, len(datasets))

    def fewest_windows(self, split: str) -> int:
        """Return the length of the split's shortest epoch."""
        return sum(dataset.fewest_windows(split) for dataset in self.datasets)

    def epoch(self, split: str, epoch: int) -> EpochSource:
        """Return the windows of one epoch."""
        streams: list[EpochSource] = [dataset.epoch(split, epoch) for dataset in self.datasets]
        if split != "train":
            return _Mixed(streams, self.arrays, None)
        if self._weights is not None:
            counts = _apportioned(self.fewest_windows(split), self._weights)
            streams = [_Running(dataset, epoch, n) for dataset, n in zip(self.datasets, counts.tolist(), strict=True)]
        return _Mixed(streams, self.arrays, (self.options.seed, epoch))


def _common_arrays(datasets: Sequence[OpenedDataset]) -> dict[str, Spec]:
    """Return the arrays that all datasets have. One that has no ids counts as having the one series 0."""
    series = {"series": _NUMBER} if any("series" in dataset.arrays for dataset in datasets) else {}
    first = datasets[0].arrays | series
    for dataset in datasets:
        if dataset.options.group or dataset.options.mode == "sequential":
            kind = (
                "has groups, whose samples differ in size"
                if dataset.options.group
                else "has lanes, which keep their order"
            )
            raise SeqcutError(f"{dataset.folder.name} cannot be mixed: it {kind}", "mix datasets of plain windows")
        own = dataset.arrays | series
        if name := next((name for name in first | own if first.get(name) != own.get(name)), None):
            raise SeqcutError(
                f"{name} is {_described(first.get(name))} in {datasets[0].folder.name}, "
                f"and {_described(own.get(name))} in {dataset.folder.name}",
                "split them with the same window, --marks and --dtype, and with equally many columns",
            )
    return first


def _described(spec: Spec | None) -> str:
    return f"{spec.dtype} of shape {tuple(spec.shape)}" if spec else "absent"


def _checked_weights(weights: Sequence[float], count: int) -> Array:
    try:
        found = np.array(weights, np.float64)
    except (TypeError, ValueError):
        found = np.empty(0)
    if found.shape != (count,) or not (found >= 0).all() or not 0 < found.sum() < math.inf:
        hint = f"give {count:,} numbers that are 0 or more, and not all 0"
        raise UsageError(f"weights cannot be {weights!r}", hint)
    return found


def _apportioned(total: int, weights: Array) -> Array:
    """Return whole numbers that add up to ``total`` and follow the weights."""
    reached = np.cumsum(weights)
    return np.diff(np.rint(reached / reached[-1] * total).astype(np.int64), prepend=0)


class _Running:
    """A weighted dataset's part of a mixed epoch. It goes on through its own epochs where the last one stopped."""

    def __init__(self, dataset: OpenedDataset, epoch: int, windows: int) -> None:
        self.windows, self._dataset, self._first = windows, dataset, epoch * windows
        self._length = dataset.fewest_windows("train")
        self._held: tuple[int, EpochSource] | None = None

    def take(self, first: int, stop: int) -> Arrays:
        parts, first, stop = [], self._first + first, self._first + stop
        while first < stop:
            epoch, within = divmod(first, self._length)
            if (held := self._held) is None or held[0] != epoch:
                held = self._held = epoch, self._dataset.epoch("train", epoch)
            count = min(stop - first, self._length - within)
            parts.append(held[1].take(within, within + count))
            first += count
        return stacked(parts) if parts[1:] else parts[0]


class _Mixed:
    """One epoch. Each dataset gives its windows in its own order, and only whose turn it is gets shuffled."""

    def __init__(self, streams: list[EpochSource], arrays: dict[str, Spec], shuffle: tuple[int, int] | None) -> None:
        """``shuffle`` is the seed and the epoch, or None for one dataset after the other."""
        self._streams, self._arrays, self._shuffle = streams, arrays, shuffle
        self._sizes = [stream.windows for stream in streams]
        self.windows = sum(self._sizes)
        window_bytes = sum(np.dtype(spec.dtype).itemsize * math.prod(spec.shape) for spec in arrays.values())
        self._page_windows = _PAGE_BYTES // window_bytes
        self._block = -1, np.empty((2, 0), np.int64)
        self._ahead: dict[int, Arrays] = {}  # the windows that were gathered and not yet handed out, by their position

    def take(self, first: int, stop: int) -> Arrays:
        # Each gather calls on every dataset, so a reader who goes on in order gets many batches from one.
        size, page = stop - first, self._ahead.pop(first, None)
        if page is None or len(page["dataset"]) < size:
            batches = 1 if page is None else max(self._page_windows // size, 1)
            page = self._gathered(first, min(first + batches * size, self.windows))
        self._ahead = {stop: {name: array[size:] for name, array in page.items()}}
        return {name: array[:size] for name, array in page.items()}

    def _gathered(self, first: int, stop: int) -> Arrays:
        found = [self._turns(number) for number in range(first // _BLOCK, -(-stop // _BLOCK))]
        within = slice(first % _BLOCK, first % _BLOCK + stop - first)
        which, positions = np.concatenate(found, axis=1)[:, within] if found[1:] else found[0][:, within]
        page = {name: np.empty((stop - first, *spec.shape), spec.dtype) for name, spec in self._arrays.items()}
        if "series" in page:
            page["series"][:] = 0
        page["dataset"][:] = which
        for number in np.flatnonzero(np.bincount(which)):
            (places,) = (which == number).nonzero()
            own_first = int(positions[places[0]])
            for name, array in self._streams[number].take(own_first, own_first + len(places)).items():
                page[name][places] = array
        return page

    def _turns(self, number: int) -> Array:
        """Return, for each position of a block, the dataset whose turn it is and the position in that one's epoch."""
        if (held := self._block)[0] == number:
            return held[1]
        before, after = (self._given(min(edge * _BLOCK, self.windows)) for edge in (number, number + 1))
        which = np.repeat(np.arange(len(before)), after - before)
        positions = np.arange(len(which)) - offsets(after - before)[which] + before[which]
        if self._shuffle:
            which = which[np.argsort(self._fractions(number * _BLOCK + np.arange(len(which))))]
            positions[np.argsort(which, kind="stable")] = positions.copy()
        self._block = number, (turns := np.stack([which, positions]))
        return turns

    @cached_property
    def _fractions(self) -> order.Fractions:
        seed, epoch = self._shuffle or (0, 0)
        return order.fractions(order.random_state(seed, order.Stream.MIXING, epoch))

    def _given(self, position: int) -> Array:
        """Return how many windows each dataset has given before a position."""
        counts, left = [], self.windows
        for size in self._sizes:
            counts.append(position * size // max(left, 1) if self._shuffle else min(position, size))
            position, left = position - counts[-1], left - size
        return np.array(counts)
