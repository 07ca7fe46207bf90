"""Passes over a table: a function is called for each block of rows, on threads or by a cluster's workers.

Code that uses this module need not know where it runs. The functions that it passes in must have no side effects, since
they may run in parallel, twice, or in another process. Their results must not depend on where they run, and must be
small compared with the rows, except where the results become new columns, as in ``gathered``.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import reduce
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine.executor import Executor, Task
from seqcut.engine.spill import collect

Item = TypeVar("Item")
Result = TypeVar("Result")
BlockOrBlocks = Arrays | Iterator[Arrays]  # An iterator lets each block be stored before the next is computed.
Divide = Callable[[slice], tuple[Arrays, Array]]  # See ``exchanged``.

_PIECES_AT_ONCE = 4


def flattened(results: Iterable[BlockOrBlocks]) -> Iterator[Arrays]:
    """Yield all blocks in order, from results that are each one block or an iterator of blocks."""
    for result in results:
        if isinstance(result, dict):
            yield result
        else:
            yield from result


def _begun(result: BlockOrBlocks) -> BlockOrBlocks:
    """Return a result whose first block, which is often its only one, has been computed by the calling thread."""
    if isinstance(result, dict):
        return result
    return chain(list(islice(result, 1)), result)


class PassRunner:
    """Runs passes on columns that this process holds. Each method is described at the function of that name."""

    def __init__(self, executor: Executor | None = None, parser: Executor | None = None) -> None:
        """``executor`` runs the passes. ``parser`` converts the chunks of the inputs, and defaults to ``executor``."""
        self.executor = executor or Executor()
        self.parser = parser or self.executor

    def each(self, function: Callable[[Any], Any], slices: Sequence[Any]) -> Iterator[Any]:
        if len(slices) > 1:
            return self.executor.map(function, slices)
        return map(function, slices)

    def total(self, function: Callable[[Any], Any], slices: Sequence[Any], combine: Callable[[Any, Any], Any]) -> Any:
        return reduce(combine, self.each(function, slices))

    def first(self, function: Callable[[Any], Any], slices: Sequence[Any]) -> Any:
        return next((result for result in self.each(function, slices) if result is not None), None)

    def gathered(self, make: Callable[[Any], BlockOrBlocks], slices: Sequence[Any]) -> Arrays:
        return collect(flattened(self.each(lambda block: _begun(make(block)), slices)))

    def exchanged(
        self, divide: Divide, pieces: Sequence[slice], finish: Callable[[Arrays], Arrays], count: int
    ) -> Arrays:
        # For each piece, the rows of ``all_rows`` at which its share of each bucket begins and ends.
        edges = np.empty((len(pieces), count + 1), np.int64)

        def divided_pieces() -> Iterator[Arrays]:
            for number, (columns, edges_in_piece) in enumerate(self.executor.map(divide, pieces, _PIECES_AT_ONCE)):
                edges[number] = pieces[number].start + edges_in_piece
                yield columns

        def finish_bucket(bucket: int) -> Arrays:
            shares = [slice(first, stop) for first, stop in edges[:, bucket : bucket + 2].tolist() if first < stop]
            columns = {name: np.concatenate([column[rows] for rows in shares]) for name, column in all_rows.items()}
            return finish(columns)

        all_rows = collect(divided_pieces())
        buckets_with_rows = np.flatnonzero(np.diff(edges).any(axis=0)).tolist()
        return collect(self.executor.map(finish_bucket, buckets_with_rows, _PIECES_AT_ONCE))

    def zeros(self, rows: int, dtype: type) -> Array:
        return np.broadcast_to(dtype(0), rows)


_IN_THIS_THREAD = PassRunner()
_runner = ContextVar("runner", default=_IN_THIS_THREAD)


def runner() -> PassRunner:
    """Return the runner of the current job. On a pool's threads it is the default, which runs passes in place."""
    return _runner.get()


@contextmanager
def run_by(runner: PassRunner) -> Iterator[None]:
    """Run all passes with the given runner until the context exits."""
    token = _runner.set(runner)
    try:
        yield
    finally:
        _runner.reset(token)


def in_this_thread() -> AbstractContextManager[None]:
    """Return a context in which passes run in the calling thread, which suits a small table that is in memory."""
    return run_by(PassRunner(parser=runner().parser))


def parsed(tasks: Iterable[Task]) -> Iterator[Any]:
    """Run the tasks that convert chunks of the inputs, and yield their results in order."""
    return runner().parser.run(tasks)


def each(function: Callable[[Item], Result], slices: Sequence[Item]) -> Iterator[Result]:
    """Yield the function's result for each block, in order."""
    return runner().each(function, slices)


def total(
    function: Callable[[Item], Result], slices: Sequence[Item], combine: Callable[[Any, Any], Any] = operator.add
) -> Result:
    """Return the function's results for all blocks, combined into one. There must be at least one block.

    The results are combined in order but in any grouping, so a sum of floats would not always give the same bits.
    """
    return runner().total(function, slices, combine)


def first(function: Callable[[Item], Result | None], slices: Sequence[Item]) -> Result | None:
    """Return the first of the function's results that is not None."""
    return runner().first(function, slices)


def call_near_the_rows(function: Callable[[], Result]) -> Result:
    """Call a function that reads only a few blocks of rows. If a cluster holds the rows, a worker makes the call."""
    return next(each(lambda _: function(), [None]))


def count(marks: Callable[[slice], Array], slices: Sequence[slice]) -> int:
    """Count the true values that ``marks`` gives for all blocks."""
    return total(lambda block: int(np.count_nonzero(marks(block))), slices)


def some(marks: Callable[[slice], Array], slices: Sequence[slice]) -> bool:
    """Return whether ``marks`` gives a true value for any block."""
    return bool(first(lambda block: True if marks(block).any() else None, slices))


def first_marked(marks: Callable[[slice], Any], slices: Sequence[slice]) -> int | None:
    """Return the number of the first row for which ``marks`` is true, or None."""

    def first_in_block(block: slice) -> int | None:
        mask = marks(block)
        if mask.any():
            return block.start + int(mask.argmax())
        return None

    return first(first_in_block, slices)


def gathered(make: Callable[[Item], BlockOrBlocks], slices: Sequence[Item]) -> Arrays:
    """Return new columns, which hold the rows that ``make`` gives for each block, end to end."""
    return runner().gathered(make, slices)


def computed(make: Callable[[Item], Array], slices: Sequence[Item]) -> Array:
    """Return one new column, which holds the cells that ``make`` gives for each block, end to end."""
    return gathered(lambda block: {"column": make(block)}, slices)["column"]


def exchanged(divide: Divide, pieces: Sequence[slice], finish: Callable[[Arrays], Arrays], count: int) -> Arrays:
    """Distribute the rows into ``count`` buckets, and return what ``finish`` makes of each bucket, end to end.

    ``divide`` is called for each of the ``pieces``. It returns the rows of that piece ordered by bucket, and the
    ``count + 1`` edges of the buckets within those rows. ``finish`` is not called for an empty bucket.
    """
    return runner().exchanged(divide, pieces, finish, count)


def zeros(rows: int, dtype: type) -> Array:
    """Return a column of zeros that takes no memory."""
    return runner().zeros(rows, dtype)
