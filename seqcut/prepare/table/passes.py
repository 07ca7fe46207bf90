"""Passes over a table: a function for each block of rows, run on threads or by a cluster's workers.

The functions change nothing outside themselves, since they may run side by side, twice, or in another process. What
they return must not depend on who runs them, and but for ``gathered`` it must be small beside the rows.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from seqcut.core.arrays import Array, Arrays
from seqcut.prepare.table.spill import collect

Item = TypeVar("Item")
Result = TypeVar("Result")
Made = Arrays | Iterator[Arrays]  # One block; or several, which are made as they are stored.
Divide = Callable[[slice], tuple[Arrays, Array]]

_PIECES_AT_ONCE = 4


def _in_turn(function: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> Iterator[Any]:
    return map(function, items)


def flattened(made: Iterable[Made]) -> Iterator[Arrays]:
    """One block after the other."""
    return (block for each in made for block in ([each] if isinstance(each, dict) else each))


class Crew:
    """Runs passes in this process. The functions of this module say what each method does."""

    remote = False

    def __init__(self, run: Callable[..., Iterator[Any]] = _in_turn) -> None:
        self._run = run

    def each(self, function: Callable[[Any], Any], slices: Sequence[Any]) -> Iterator[Any]:
        return self._run(function, slices) if len(slices) > 1 else map(function, slices)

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
            for number, (columns, cuts) in enumerate(self._run(divide, pieces, _PIECES_AT_ONCE)):
                edges[number] = pieces[number].start + cuts
                yield columns

        def finished(bucket: int) -> Arrays:
            own = [slice(first, stop) for first, stop in edges[:, bucket : bucket + 2].tolist() if first < stop]
            return finish({name: np.concatenate([column[rows] for rows in own]) for name, column in held.items()})

        held = collect(divided())
        return collect(self._run(finished, np.flatnonzero(np.diff(edges).any(axis=0)).tolist(), _PIECES_AT_ONCE))

    def zeros(self, rows: int, dtype: type) -> Array:
        return np.broadcast_to(dtype(0), rows)


_ALONE = Crew()
_crew = ContextVar("crew", default=_ALONE)


def crew() -> Crew:
    """Who runs passes now. Within a pass, nobody helps."""
    return _crew.get()


@contextmanager
def run_by(crew: Crew = _ALONE) -> Iterator[None]:
    """Passes go to this crew meanwhile; by default to none, which suits a table that is held whole."""
    token = _crew.set(crew)
    try:
        yield
    finally:
        _crew.reset(token)


def each(function: Callable[[Item], Result], slices: Sequence[Item]) -> Iterator[Result]:
    """The results, in order."""
    return crew().each(function, slices)


def total(
    function: Callable[[Item], Result], slices: Sequence[Item], combine: Callable[[Any, Any], Any] = operator.add
) -> Result:
    """The results of at least one block, combined in order but in any grouping: so no sum of floats."""
    return crew().total(function, slices, combine)


def first(function: Callable[[Item], Result | None], slices: Sequence[Item]) -> Result | None:
    """The first result that is not None."""
    return crew().first(function, slices)


def elsewhere(function: Callable[[], Result]) -> Result:
    """The result of a function that reads a few blocks' worth of rows."""
    return next(each(lambda _: function(), [None]))


def count(marks: Callable[[slice], Array], slices: Sequence[slice]) -> int:
    """How many are true."""
    return total(lambda block: int(np.count_nonzero(marks(block))), slices)


def some(marks: Callable[[slice], Array], slices: Sequence[slice]) -> bool:
    """Whether any is true."""
    return bool(first(lambda block: marks(block).any() or None, slices))


def first_marked(marks: Callable[[slice], Any], slices: Sequence[slice]) -> int | None:
    """The first row that is true."""
    return first(lambda block: block.start + int(found.argmax()) if (found := marks(block)).any() else None, slices)


def gathered(make: Callable[[Item], Made], slices: Sequence[Item]) -> Arrays:
    """New columns, from the rows that each block makes."""
    return crew().gathered(make, slices)


def computed(make: Callable[[Item], Array], slices: Sequence[Item]) -> Array:
    """One new column."""
    return gathered(lambda block: {"column": make(block)}, slices)["column"]


def exchanged(divide: Divide, pieces: Sequence[slice], finish: Callable[[Arrays], Arrays], count: int) -> Arrays:
    """Rows dealt into ``count`` buckets, and each bucket finished.

    ``divide`` gives a piece's rows in the order of their buckets, and the ``count + 1`` edges between those.
    """
    return crew().exchanged(divide, pieces, finish, count)


def zeros(rows: int, dtype: type) -> Array:
    """A column of zeros that takes no memory."""
    return crew().zeros(rows, dtype)
