"""Several datasets served as one."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np

from seqcut.arrays import Array, Arrays, grouped, offsets
from seqcut.engine import order
from seqcut.load.opened import CACHED_BYTES, OpenedDataset, window_bytes
from seqcut.load.overlap import refuse_overlap
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.store.manifest import Spec
from seqcut.windows.gather import Cutter, window_views
from seqcut.windows.samples import stacked
from seqcut.windows.sources import Copies, EpochSource, TakenAhead
from seqcut.windows.views import WindowView, window_view

_NUMBER = Spec("int64", [])

_MEANINGS = ("the classes are", "--label-len is", "--lead is")
_BLOCK = 1 << 15  # The windows of each block of so many positions are shuffled among themselves.
_MOST_POOLED_BYTES = 1 << 28


class _Pool(NamedTuple):
    views: Mapping[str, Array | WindowView]
    first_rows: Array  # of each dataset


class Mixture:
    """Datasets whose arrays agree. It offers what ``Batches`` and the adapters ask of a dataset."""

    def __init__(self, datasets: Sequence[OpenedDataset], weights: Sequence[float] | None) -> None:
        if not datasets:
            raise UsageError("there is no dataset to mix", "give a list of datasets")
        self.datasets, self.design = list(datasets), datasets[0].design
        self.arrays = _common_arrays(datasets) | {"dataset": _NUMBER}
        refuse_overlap(datasets)
        self._weights = None if weights is None else _checked_weights(weights, len(datasets))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pool"}

    def fewest_windows(self, split: str) -> int:
        """Return the length of the split's shortest epoch."""
        return sum(dataset.fewest_windows(split) for dataset in self.datasets)

    def epoch(self, split: str, epoch: int) -> EpochSource:
        """Return the windows of one epoch."""
        streams: list[EpochSource] = [dataset.epoch(split, epoch) for dataset in self.datasets]
        only_copies = all(isinstance(stream, Cutter) and stream.only_copies for stream in streams)
        if split == "train" and self._weights is not None:
            before, after = (_apportioned(n * self.fewest_windows(split), self._weights) for n in (epoch, epoch + 1))
            streams = list(map(_Running, self.datasets, before, after))
        mixed = _Mixed(streams, self.arrays, (self.design.seed, int(epoch)) if split == "train" else None)
        if only_copies and self._pool:
            return Copies(partial(mixed.locate, self._pool.first_rows), mixed.windows, self._pool.views)
        return TakenAhead(mixed, 4 * CACHED_BYTES // window_bytes(self.arrays))

    @cached_property
    def _pool(self) -> _Pool | None:
        """The rows of all datasets end to end, if they are few and cut alike. A batch is then one copy, not two."""
        every = [dataset.rows("mix") for dataset in self.datasets]
        sources = {source for spec in self.design.arrays.values() if spec.span for source in spec.sources}
        held = [sorted(sources.intersection(rows)) for rows in every]
        ways = {
            (dataset.design.window, dataset.design.task, *names)
            for dataset, names in zip(self.datasets, held, strict=True)
        }
        if len(ways) > 1 or any(dataset.manifest.parts for dataset in self.datasets):
            return None
        if sum(rows[name].nbytes for rows in every for name in held[0]) > _MOST_POOLED_BYTES:
            return None
        lengths = [len(rows["features"]) for rows in every]
        pooled = {name: np.concatenate([rows[name] for rows in every]) for name in held[0]}
        return _Pool(window_views(pooled, self.design, window_view), offsets(np.array(lengths)))


def _common_arrays(datasets: Sequence[OpenedDataset]) -> dict[str, Spec]:
    """Return the arrays that all datasets have. One that has no ids counts as having the one series 0."""
    if any("series" in dataset.arrays for dataset in datasets):
        series = {"series": _NUMBER}
    else:
        series = {}
    first = datasets[0].arrays | series
    for dataset in datasets:
        if dataset.design.has_members or dataset.design.mode == "sequential":
            if dataset.design.has_members:
                kind = "has groups, whose samples differ in size"
            else:
                kind = "has lanes, which keep their order"
            raise SeqcutError(f"{dataset.folder.name} cannot be mixed: it {kind}", "mix datasets of plain windows")
        for what, one, other in zip(_MEANINGS, _meaning(datasets[0]), _meaning(dataset), strict=True):
            if one != other:
                message = f"{what} {one} in {datasets[0].folder.name}, and {other} in {dataset.folder.name}"
                raise SeqcutError(message, "make the later datasets with split --like the first")
        own = dataset.arrays | series
        if name := next((name for name in first | own if first.get(name) != own.get(name)), None):
            raise SeqcutError(
                f"{name} is {_described(first.get(name))} in {datasets[0].folder.name}, "
                f"and {_described(own.get(name))} in {dataset.folder.name}",
                "split them with the same window, --marks and --dtype, and with equally many columns",
            )
    return first


def _meaning(dataset: OpenedDataset) -> tuple[object, ...]:
    """Return what equal shapes do not show of ``y``."""
    return dataset.manifest.facts.classes, dataset.design.label_len, dataset.design.lead


def _described(spec: Spec | None) -> str:
    if spec:
        return f"{spec.dtype} of shape {tuple(spec.shape)}"
    return "absent"


def _checked_weights(weights: Sequence[float], count: int) -> Array:
    try:
        found = np.array(weights, np.float64)
    except (TypeError, ValueError):
        found = np.empty(0)
    if found.shape != (count,) or not (found >= 0).all() or not 0 < found.sum() < math.inf:
        hint = f"give {count:,} numbers that are 0 or more, and not all 0"
        raise UsageError(f"weights cannot be {weights!r}", hint)
    return found


def _apportioned(total: int, weights: Array) -> list[int]:
    """Return whole numbers that add up to ``total`` and follow the weights. None falls as the total grows."""
    counts = []
    for weight, left in zip(weights, np.cumsum(weights[::-1])[::-1], strict=True):
        counts.append(math.floor(total * (weight / left) + 0.5) if weight else 0)
        total -= counts[-1]
    return counts


class _Running:
    """A weighted dataset's part of a mixed epoch. It goes on through its own epochs where the last one stopped."""

    def __init__(self, dataset: OpenedDataset, first: int, stop: int) -> None:
        self.windows, self._dataset, self._first = stop - first, dataset, first
        self._length = dataset.fewest_windows("train")
        self._held: tuple[int, EpochSource] | None = None

    def _pieces(self, first: int, stop: int) -> Iterator[tuple[Any, int, int]]:
        """Yield each of the dataset's own epochs that some positions lie in, with their range there."""
        first, stop = self._first + first, self._first + stop
        while first < stop:
            epoch, within = divmod(first, self._length)
            if (held := self._held) is None or held[0] != epoch:
                held = self._held = epoch, self._dataset.epoch("train", epoch)
            count = min(stop - first, self._length - within)
            yield held[1], within, within + count
            first += count

    def take(self, first: int, stop: int) -> Arrays:
        parts = [epoch.take(*within) for epoch, *within in self._pieces(first, stop)]
        return stacked(parts) if parts[1:] else parts[0]

    def locate(self, first: int, stop: int) -> tuple[Array, Arrays]:
        starts, small = zip(*(epoch.locate(*within) for epoch, *within in self._pieces(first, stop)), strict=True)
        return np.concatenate(starts), stacked(small)


class _Mixed:
    """One epoch. Each dataset gives its windows in its own order, and only whose turn it is gets shuffled."""

    def __init__(self, streams: list[EpochSource], arrays: dict[str, Spec], shuffle: tuple[int, int] | None) -> None:
        """``shuffle`` is the seed and the epoch, or None for one dataset after the other."""
        self._streams, self._arrays, self._shuffle = streams, arrays, shuffle
        self._sizes = [stream.windows for stream in streams]
        self.windows = sum(self._sizes)
        self._block = -1, np.empty((2, 0), np.int64)

    def take(self, first: int, stop: int) -> Arrays:
        return self._merged(first, stop, lambda number, *within: self._streams[number].take(*within))

    def locate(self, first_rows: Array, first: int, stop: int) -> tuple[Array, Arrays]:
        """Return what ``Cutter.locate`` does, where the rows of each dataset begin at its ``first_rows``."""

        def of_stream(number: int, own_first: int, own_stop: int) -> Arrays:
            starts, small = cast(Cutter, self._streams[number]).locate(own_first, own_stop)
            return small | {"row": first_rows[number] + starts}

        small = self._merged(first, stop, of_stream)
        return small.pop("row"), small

    def _merged(self, first: int, stop: int, of_stream: Callable[[int, int, int], Arrays]) -> Arrays:
        """Return the arrays that ``of_stream`` gives for each dataset's range of windows, in the mixed order."""
        found = [self._turns(number) for number in range(first // _BLOCK, -(-stop // _BLOCK))]
        within = slice(first % _BLOCK, first % _BLOCK + stop - first)
        if found[1:]:
            which, positions = np.concatenate(found, axis=1)[:, within]
        else:
            which, positions = found[0][:, within]
        if "series" in self._arrays:
            merged = {"series": np.zeros(stop - first, np.int64)}
        else:
            merged = Arrays()
        for number, places in grouped(which.astype(np.min_scalar_type(len(self._streams)))):
            own_first = int(positions[places[0]])
            for name, array in of_stream(number, own_first, own_first + len(places)).items():
                if name not in merged:
                    merged[name] = np.empty((stop - first, *array.shape[1:]), array.dtype)
                merged[name][places] = array
        return merged | {"dataset": which.copy()}

    def _turns(self, number: int) -> Array:
        """Return, for each position of a block, the dataset whose turn it is and the position in that one's epoch."""
        if (held := self._block)[0] == number:
            return held[1]
        before, after = (self._given(min(edge * _BLOCK, self.windows)) for edge in (number, number + 1))
        # Small numbers are quicker to sort.
        which = np.repeat(np.arange(len(before), dtype=np.min_scalar_type(len(before))), after - before)
        positions = np.arange(len(which)) - offsets(after - before)[which] + before[which]
        if self._shuffle:
            seed, epoch = self._shuffle
            which = which[order.random_state(seed, order.Stream.MIXING, epoch << 32 | number).permutation(len(which))]
            positions[np.argsort(which, kind="stable")] = positions.copy()
        self._block = number, (turns := np.stack([which, positions]))
        return turns

    def _given(self, position: int) -> Array:
        """Return how many windows each dataset has given before a position."""
        counts, left = [], self.windows
        for size in self._sizes:
            counts.append(position * size // max(left, 1) if self._shuffle else min(position, size))
            position, left = position - counts[-1], left - size
        return np.array(counts)
