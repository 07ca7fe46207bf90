"""Which windows an epoch holds, and in what order: a pure function of the allowed starts, the options and the epoch."""

from functools import cached_property, lru_cache

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import order
from seqcut.options.window import Windows
from seqcut.windows.samplers import Drawn, Jittered, Sampler, Tiled, tiled_from_the_end
from seqcut.windows.starts import Stretches


def batch_count(windows: int, batch_size: int) -> int:
    """Return the number of batches, counting a short last one."""
    return -(-windows // batch_size)


@lru_cache(maxsize=1)
def _jitter(seed: int, cycle: int) -> tuple[order.Fractions, order.Fractions]:
    """Return the random rotations and precedences that ``Jittered`` takes, for one cycle of ``stride`` epochs.

    They are cached, since seeding a generator costs as much as several batches and the epochs of a cycle share them.
    """
    random = order.random_state(seed, order.Stream.JITTER, cycle)
    return order.fractions(random), order.fractions(random)


class Plan:
    """One epoch of one split. Windows are computed from their positions, so a part costs no more than its size."""

    def __init__(
        self, allowed: Stretches, options: Windows, train: bool, epoch: int, shares: Array | None = None
    ) -> None:
        """With ``shares``, the running total of the windows' weights, the windows are drawn at random by weight."""
        self._options = options
        self.train = train
        self.epoch = epoch if self.train and options.reshuffle else 0
        self._stride = options.stride if self.train else options.eval_stride
        self._allowed = allowed
        self._shares = shares
        self._first, self._sizes = allowed

        fixed_offset = options.offset if self.train else 0
        self.offset = self._drawn_offset() if fixed_offset is None else fixed_offset
        largest_offset = self._stride - 1 if fixed_offset is None else fixed_offset
        # Sequential training on a single stretch cuts its rows into one equally long lane for each place in a batch.
        self._whole_lanes = (
            self.train
            and options.mode == "sequential"
            and len(self._sizes) == 1
            and self._lane_length(largest_offset) >= options.steps
        )
        self._largest_offset = largest_offset if options.reshuffle else self.offset
        self._spaced = self._spaced_from(self.offset)
        self._fitting = self._count_fitting(self.offset) if self._whole_lanes else self._spaced.count
        self.windows = self._after_drop_last(self._fitting)
        self.dropped = self._fitting - self.windows
        self.batches = batch_count(self.windows, options.batch_size)

    @property
    def tiling(self) -> Tiled:
        """The starts that at least one epoch of the split can take, in time order."""
        if self.train or not isinstance(self._spaced, Tiled):
            return Tiled(self._allowed, 1, 0)
        return self._spaced

    @cached_property
    def fewest_fitting(self) -> int:
        """The fewest windows that fit in any epoch, before ``--drop-last``. A larger offset never fits more."""
        return self._count_fitting(self._largest_offset)

    @property
    def fewest_windows(self) -> int:
        """The fewest windows that any epoch holds."""
        return self._after_drop_last(self.fewest_fitting)

    def starts(self, first: int, stop: int) -> tuple[Array, Array]:
        """Return the tick at which each window of positions ``[first, stop)`` starts, and whether it resets a lane."""
        positions = np.arange(first, stop)
        batch_size = self._options.batch_size
        if self._options.mode != "sequential":
            return self._sampler.at(self._ranks(positions))[0], np.zeros(len(positions), bool)
        batch, lane = np.divmod(positions, batch_size)
        if self._whole_lanes:
            lane_start = self._first[0] + self.offset + lane * self._lane_length(self.offset)
            return lane_start + batch * self._options.steps, batch == 0
        depth, longer_lanes = divmod(self._fitting, batch_size)
        ticks, opens_run = self._sampler.at(lane * depth + np.minimum(lane, longer_lanes) + batch)
        return ticks, opens_run | (batch == 0)

    def _drawn_offset(self) -> int:
        """Return this epoch's random offset. Each cycle of ``stride`` epochs uses every offset once."""
        cycle, turn = divmod(self.epoch, self._stride)
        random = order.random_state(self._options.seed, order.Stream.OFFSETS, cycle)
        return int(order.permutation(self._stride, random)(np.array([turn]))[0])

    def _lane_length(self, offset: int) -> int:
        """Return the input rows in each lane, when the only stretch is divided equally after skipping ``offset``."""
        # A stretch of m starts covers m + steps - 1 input rows.
        return (int(self._sizes[0]) + self._options.steps - 1 - offset) // self._options.batch_size

    def _spaced_from(self, offset: int) -> Sampler:
        """Return the sampler that takes a start about every ``stride`` ticks, given the epoch's offset."""
        if not self.train and self._options.eval_from != "start":
            return tiled_from_the_end(self._allowed, self._stride, and_first=self._options.eval_from == "both")
        if not (self.train and self._options.jitter):
            return Tiled(self._allowed, self._stride, offset)
        fractions = _jitter(self._options.seed, self.epoch // self._stride)
        return Jittered(self._allowed, self._stride, offset, *fractions, every_stretch=not self._options.old_draws)

    def _count_fitting(self, offset: int) -> int:
        """Return how many windows fit in an epoch that has this offset."""
        if self._whole_lanes:
            return self._lane_length(offset) // self._options.steps * self._options.batch_size
        return self._spaced_from(offset).count

    def _after_drop_last(self, windows: int) -> int:
        """Return how many of an epoch's windows remain after ``--drop-last``."""
        if self.train and self._options.drop_last:
            return windows - windows % self._options.batch_size
        return windows

    @cached_property
    def _sampler(self) -> Sampler:
        if self._shares is None:
            return self._spaced
        random = order.random_state(self._options.seed, order.Stream.DRAWS, self.epoch)
        return Drawn(self._allowed, self._shares, self._fitting, random)

    @cached_property
    def _permutation(self) -> order.Permutation:
        """The epoch's random order of windows or, if whole batches are shuffled, of full batches."""
        options = self._options
        if options.shuffle == "windows":
            count = self._fitting
        else:
            count = self._fitting // options.batch_size
        random = order.random_state(options.seed, order.Stream.SHUFFLE, self.epoch)
        if options.shuffle_buffer:
            return order.buffered(count, options.shuffle_buffer, random)
        return order.permutation(count, random)

    def _ranks(self, positions: Array) -> Array:
        """Return the rank in time order of the window at each position.

        When whole batches are shuffled, a short last batch stays last.
        """
        if not self.train or self._options.shuffle == "none":
            return positions
        if self._options.shuffle == "windows":
            return self._permutation(positions)
        batch_size = self._options.batch_size
        batch, place = np.divmod(positions, batch_size)
        full = batch < self._fitting // batch_size
        batch[full] = self._permutation(batch[full])
        return batch * batch_size + place
