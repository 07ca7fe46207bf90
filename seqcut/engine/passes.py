"""Passes over a table: a function is called for each block of rows, on threads or by a cluster's workers.

This module is all that the stages know of where they run. The functions that they give it must change nothing outside
themselves, since those may run side by side, twice, or in another process. What they return must not depend on who runs
them, and except for ``gathered`` it must be small beside the rows.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine.executor import Executor, Task
from seqcut.engine.spill import collect

Item = TypeVar("Item")
Result = TypeVar("Result")
Made = Arrays | Iterator[Arrays]  # One block; or several, which are made as they are stored.
Divide = Callable[[slice], tuple[Arrays, Array]]

_PIECES_AT_ONCE = 4


def flattened(made: Iterable[Made]) -> Iterator[Arrays]:
    """Yield the blocks one after the other, whether each was made alone or among several."""
    return (block for each in made for block in ([each] if isinstance(each, dict) else each))


class PassRunner:
    """Runs passes on columns that this process holds. The functions of this module say what each method does."""

    def __init__(self, executor: Executor | None = None, parser: Executor | None = None) -> None:
        """``parser`` converts the chunks of the inputs, where another executor than that of the passes does so."""
        self.executor = executor or Executor()
        self.parser = parser or self.executor

    def each(self, function: Callable[[Any], Any], slices: Sequence[Any]) -> Iterator[Any]:
        if len(slices) > 1:
            return self.executor.map(function, slices)
        return map(function, slices)

    def total(self, function: Callable[[Any], Any], slices: Sequence[Any], combine: Callable[[Any, Any], Any]) -> Any:
        return reduce(combine, self.each(function, slices))

    def first(self, function: Callable[[Any], Any], slices: Sequence[Any]) -> Any:
        return next((found for found in self.each(function, slices) if found is not None), None)

    def gathered(self, make: Callable[[Any], Made], slices: Sequence[Any]) -> Arrays:
        return collect(flattened(self.each(make, slices)))

    def exchanged(
        self, divide: Divide, pieces: Sequence[slice], finish: Callable[[Arrays], Arrays], count: int
    ) -> Arrays:
        edges = np.empty((len(pieces), count + 1), np.int64)

        def divided() -> Iterator[Arrays]:
            for number, (columns, cuts) in enumerate(self.executor.map(divide, pieces, _PIECES_AT_ONCE)):
                edges[number] = pieces[number].start + cuts
                yield columns

        def finished(bucket: int) -> Arrays:
            own = [slice(first, stop) for first, stop in edges[:, bucket : bucket + 2].tolist() if first < stop]
            return finish({name: np.concatenate([column[rows] for rows in own]) for name, column in held.items()})

        held = collect(divided())
        return collect(
            self.executor.map(finished, np.flatnonzero(np.diff(edges).any(axis=0)).tolist(), _PIECES_AT_ONCE)
        )

    def zeros(self, rows: int, dtype: type) -> Array:
        return np.broadcast_to(dtype(0), rows)


_IN_THIS_THREAD = PassRunner()
_runner = ContextVar("runner", default=_IN_THIS_THREAD)


def runner() -> PassRunner:
    """Return the runner of the current job. A pass that is started inside another runs in its own thread."""
    return _runner.get()


@contextmanager
def run_by(runner: PassRunner) -> Iterator[None]:
    """Give all passes to this runner meanwhile."""
    token = _runner.set(runner)
    try:
        yield
    finally:
        _runner.reset(token)


def in_this_thread() -> AbstractContextManager[None]:
    """Run the passes in the calling thread meanwhile, which suits a small table that is held whole."""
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
    """Combine the function's results for at least one block.

    They are combined in order but in any grouping, so a sum of floats would not always give the same bits.
    """
    return runner().total(function, slices, combine)


def first(function: Callable[[Item], Result | None], slices: Sequence[Item]) -> Result | None:
    """Return the first of the function's results that is not None."""
    return runner().first(function, slices)


def elsewhere(function: Callable[[], Result]) -> Result:
    """Call a function that reads only a few blocks of rows, in the place where the rows are."""
    return next(each(lambda _: function(), [None]))


def count(marks: Callable[[slice], Array], slices: Sequence[slice]) -> int:
    """Count the true values that ``marks`` gives for all blocks."""
    return total(lambda block: int(np.count_nonzero(marks(block))), slices)


def some(marks: Callable[[slice], Array], slices: Sequence[slice]) -> bool:
    """Return whether ``marks`` gives a true value for any block."""
    return bool(first(lambda block: marks(block).any() or None, slices))


def first_marked(marks: Callable[[slice], Any], slices: Sequence[slice]) -> int | None:
    """Return the number of the first row for which ``marks`` is true, or None."""
    return first(lambda block: block.start + int(found.argmax()) if (found := marks(block)).any() else None, slices)


def gathered(make: Callable[[Item], Made], slices: Sequence[Item]) -> Arrays:
    """Return new columns, which hold the rows that ``make`` gives for each block, end to end."""
    return runner().gathered(make, slices)


def computed(make: Callable[[Item], Array], slices: Sequence[Item]) -> Array:
    """Return one new column, which holds the cells that ``make`` gives for each block, end to end."""
    return gathered(lambda block: {"column": make(block)}, slices)["column"]


def exchanged(divide: Divide, pieces: Sequence[slice], finish: Callable[[Arrays], Arrays], count: int) -> Arrays:
    """Deal the rows into ``count`` buckets, and return the columns that ``finish`` makes of each bucket.

    ``divide`` gives some rows in the order of their buckets, and the ``count + 1`` edges between those.
    """
    return runner().exchanged(divide, pieces, finish, count)


def zeros(rows: int, dtype: type) -> Array:
    """Return a column of zeros that takes no memory."""
    return runner().zeros(rows, dtype)
