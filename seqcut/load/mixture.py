"""Several datasets served as one."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np

from seqcut.arrays import Array, Arrays, grouped, offsets
from seqcut.engine import order
from seqcut.load.meanings import refuse_other_meanings
from seqcut.load.opened import CACHED_BYTES, OpenedDataset, window_bytes
from seqcut.load.overlap import refuse_overlap
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.store.manifest import Spec
from seqcut.windows.gather import Cutter, window_views
from seqcut.windows.samples import stacked
from seqcut.windows.sources import Copies, EpochSource, TakenAhead
from seqcut.windows.views import WindowView, window_view

_NUMBER = Spec("int64", [])

_MEANINGS = (
    "the classes are",
    "--label-len is",
    "--lead is",
    "--anchor is",
)  # how a message names each value of _meaning_of_y
_BLOCK = 1 << 15  # The datasets' turns are shuffled within blocks of this many positions.
_MOST_POOLED_BYTES = 1 << 28


class _Pool(NamedTuple):
    """The rows of all datasets of a mixture, joined end to end."""

    views: Mapping[str, Array | WindowView]
    first_rows: Array  # the row at which each dataset begins


class Mixture:
    """Several datasets whose arrays agree in type and shape. It is a ``Servable``, like a single dataset."""

    def __init__(self, datasets: Sequence[OpenedDataset], weights: Sequence[float] | None) -> None:
        if not datasets:
            raise UsageError("there is no dataset to mix", "give a list of datasets")
        self.datasets = list(datasets)
        self.design = datasets[0].design
        self.arrays = _common_arrays(datasets) | {"dataset": _NUMBER}
        refuse_other_meanings(datasets)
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
            streams = list(map(_WeightedShare, self.datasets, before, after))
        mixed = _MixedEpoch(streams, self.arrays, (self.design.seed, int(epoch)) if split == "train" else None)
        if only_copies and self._pool:
            return Copies(partial(mixed.locate, self._pool.first_rows), mixed.windows, self._pool.views)
        return TakenAhead(mixed, 4 * CACHED_BYTES // window_bytes(self.arrays))

    @cached_property
    def _pool(self) -> _Pool | None:
        """The joined rows of all datasets, or None unless they are small and are all cut in the same way.

        With joined rows, a batch is copied once instead of twice.
        """
        all_rows = [dataset.rows("mix") for dataset in self.datasets]
        sources = {source for spec in self.design.arrays.values() if spec.span for source in spec.sources}
        stored_names = [sorted(sources.intersection(rows)) for rows in all_rows]
        ways_of_cutting = {
            (dataset.design.window, dataset.design.task, *names)
            for dataset, names in zip(self.datasets, stored_names, strict=True)
        }
        if len(ways_of_cutting) > 1 or any(dataset.manifest.parts for dataset in self.datasets):
            return None
        arrays = (rows.lazy(name) for rows in all_rows for name in stored_names[0])
        if sum(len(array) * array.item_bytes for array in arrays) > _MOST_POOLED_BYTES:
            return None
        lengths = [len(rows["features"]) for rows in all_rows]
        pooled = {name: np.concatenate([rows[name][:] for rows in all_rows]) for name in stored_names[0]}
        return _Pool(window_views(pooled, self.design, window_view), offsets(np.array(lengths)))


def _common_arrays(datasets: Sequence[OpenedDataset]) -> dict[str, Spec]:
    """Return the type and shape of each array, and refuse datasets that disagree or cannot be mixed.

    If any dataset has ids, a dataset without ids counts as having the one series 0.
    """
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
        for what, one, other in zip(_MEANINGS, _meaning_of_y(datasets[0]), _meaning_of_y(dataset), strict=True):
            if one != other:
                message = f"{what} {one} in {datasets[0].folder.name}, and {other} in {dataset.folder.name}"
                raise SeqcutError(message, "make the later datasets with split --like the first")
        arrays = dataset.arrays | series
        name = next((name for name in first | arrays if first.get(name) != arrays.get(name)), None)
        if name:
            raise SeqcutError(
                f"{name} is {_described(first.get(name))} in {datasets[0].folder.name}, "
                f"and {_described(arrays.get(name))} in {dataset.folder.name}",
                "split them with the same window, --marks and --dtype, and with equally many columns",
            )
    return first


def _meaning_of_y(dataset: OpenedDataset) -> tuple[object, ...]:
    """Return the settings that change what ``y`` means, and that may differ even where its shape is the same."""
    classes = dataset.manifest.facts.classes or "numbers"
    return classes, dataset.design.label_len, dataset.design.lead, dataset.design.anchor


def _described(spec: Spec | None) -> str:
    """Return an array's type and shape as words for a message."""
    if spec:
        return f"{spec.dtype} of shape {tuple(spec.shape)}"
    return "absent"


def _checked_weights(weights: Sequence[float], count: int) -> Array:
    """Return the weights as an array. Refuse them unless they are ``count`` non-negative numbers, not all 0."""
    try:
        numbers = np.array(weights, np.float64)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape != (count,) or not (numbers >= 0).all() or not 0 < numbers.sum() < math.inf:
        hint = f"give {count:,} numbers that are 0 or more, and not all 0"
        raise UsageError(f"weights cannot be {weights!r}", hint)
    return numbers


def _apportioned(total: int, weights: Array) -> list[int]:
    """Return whole numbers in proportion to the weights that add up to ``total``.

    No number decreases when the total grows.
    """
    counts = []
    for weight, remaining_weight in zip(weights, np.cumsum(weights[::-1])[::-1], strict=True):
        counts.append(math.floor(total * (weight / remaining_weight) + 0.5) if weight else 0)
        total -= counts[-1]
    return counts


class _WeightedShare:
    """One dataset's share of a weighted training epoch.

    The dataset's training epochs are laid end to end, and the share is their windows ``[first, stop)``. So each mixed
    epoch continues where the previous one stopped.
    """

    def __init__(self, dataset: OpenedDataset, first: int, stop: int) -> None:
        self.windows = stop - first
        self._dataset = dataset
        self._first = first
        self._length = dataset.fewest_windows("train")
        self._held: tuple[int, EpochSource] | None = None

    def _pieces(self, first: int, stop: int) -> Iterator[tuple[Any, int, int]]:
        """Yield each epoch of the dataset that the positions ``[first, stop)`` touch, and their range within it."""
        first, stop = self._first + first, self._first + stop
        while first < stop:
            epoch, within = divmod(first, self._length)
            held = self._held
            if held is None or held[0] != epoch:
                held = self._held = epoch, self._dataset.epoch("train", epoch)
            count = min(stop - first, self._length - within)
            yield held[1], within, within + count
            first += count

    def take(self, first: int, stop: int) -> Arrays:
        parts = [epoch.take(*within) for epoch, *within in self._pieces(first, stop)]
        return stacked(parts) if parts[1:] else parts[0]

    def locate(self, first: int, stop: int) -> tuple[Array, Arrays]:
        starts, stepless = zip(*(epoch.locate(*within) for epoch, *within in self._pieces(first, stop)), strict=True)
        return np.concatenate(starts), stacked(stepless)


class _MixedEpoch:
    """One epoch of a mixture. Each dataset keeps its own order of windows. Only the datasets' turns are shuffled."""

    def __init__(self, streams: list[EpochSource], arrays: dict[str, Spec], shuffle: tuple[int, int] | None) -> None:
        """``shuffle`` is the seed and the epoch, or None for one dataset after the other."""
        self._streams, self._arrays, self._shuffle = streams, arrays, shuffle
        self._sizes = [stream.windows for stream in streams]
        self.windows = sum(self._sizes)
        self._block = -1, np.empty((2, 0), np.int64)

    def take(self, first: int, stop: int) -> Arrays:
        return self._merged(first, stop, lambda number, *within: self._streams[number].take(*within))

    def locate(self, first_rows: Array, first: int, stop: int) -> tuple[Array, Arrays]:
        """Return the same as ``Cutter.locate``, for joined rows in which the datasets begin at ``first_rows``."""

        def locate_in_stream(number: int, stream_first: int, stream_stop: int) -> Arrays:
            starts, stepless = cast(Cutter, self._streams[number]).locate(stream_first, stream_stop)
            return stepless | {"row": first_rows[number] + starts}

        stepless = self._merged(first, stop, locate_in_stream)
        return stepless.pop("row"), stepless

    def _merged(self, first: int, stop: int, read: Callable[[int, int, int], Arrays]) -> Arrays:
        """Return the arrays of the positions ``[first, stop)``, gathered from all datasets in the mixed order.

        ``read(number, first, stop)`` returns the arrays for a range of the windows of one dataset.
        """
        turns = [self._turns(number) for number in range(first // _BLOCK, -(-stop // _BLOCK))]
        within = slice(first % _BLOCK, first % _BLOCK + stop - first)
        if turns[1:]:
            which, positions = np.concatenate(turns, axis=1)[:, within]
        else:
            which, positions = turns[0][:, within]
        if "series" in self._arrays:
            merged = {"series": np.zeros(stop - first, np.int64)}
        else:
            merged = Arrays()
        for number, places in grouped(which.astype(np.min_scalar_type(len(self._streams)))):
            stream_first = int(positions[places[0]])
            for name, array in read(number, stream_first, stream_first + len(places)).items():
                if name not in merged:
                    merged[name] = np.empty((stop - first, *array.shape[1:]), array.dtype)
                merged[name][places] = array
        return merged | {"dataset": which.copy()}

    def _turns(self, number: int) -> Array:
        """Return two rows for block ``number``: each position's dataset, and its position within that dataset."""
        held = self._block
        if held[0] == number:
            return held[1]
        before, after = (self._counts_before(min(edge * _BLOCK, self.windows)) for edge in (number, number + 1))
        # Small numbers are quicker to sort.
        which = np.repeat(np.arange(len(before), dtype=np.min_scalar_type(len(before))), after - before)
        positions = np.arange(len(which)) - offsets(after - before)[which] + before[which]
        if self._shuffle:
            seed, epoch = self._shuffle
            which = which[order.random_state(seed, order.Stream.MIXING, epoch << 32 | number).permutation(len(which))]
            positions[np.argsort(which, kind="stable")] = positions.copy()
        turns = np.stack([which, positions])
        self._block = number, turns
        return turns

    def _counts_before(self, position: int) -> Array:
        """Return how many windows of each dataset come before a position.

        When the turns are shuffled, the position must be at the edge of a block.
        """
        counts = []
        left = self.windows
        for size in self._sizes:
            counts.append(position * size // max(left, 1) if self._shuffle else min(position, size))
            position -= counts[-1]
            left -= size
        return np.array(counts)
