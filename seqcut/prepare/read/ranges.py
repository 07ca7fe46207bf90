"""Dealing the inputs out to workers, who read them for themselves: small files together, and large ones in ranges.

Only a reader of all that comes before knows where a range's first row begins, and on which line. So
each task guesses, and counts lines from 1. Where the task before it ends otherwise, it is run again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from seqcut.core.arrays import offsets
from seqcut.core.errors import SeqcutError
from seqcut.core.report import progress
from seqcut.prepare.read import text
from seqcut.prepare.read.chunks import Chunk, Chunks
from seqcut.prepare.read.text import Place, Text
from seqcut.prepare.table.workers import ClusterPassRunner

# From a name that no other task has, and some chunks of some inputs, each with what it was given for that input.
Work = Callable[[str, Iterable[tuple[Any, Iterable[Chunk]]]], Any]


class Done(NamedTuple):
    """What one task made."""

    result: Any
    number: int  # of its first input
    lines: int  # what its line numbers lack


class _InputRange(NamedTuple):
    number: int
    given: Any
    chunks: Chunks
    bytes: int
    span: tuple[int, int | None] | None = None  # of bytes or of row groups; None for the whole
    place: Place | None = None  # where it is known


def through(runner: ClusterPassRunner, inputs: Sequence[tuple[Any, Chunks]], work: Work) -> Iterator[Done]:
    """Yield the results in the order of the rows."""
    done, total = 0, sum(chunks.source.size for _, chunks in inputs)
    size = min(runner.part_size, max(text.CHUNK_BYTES, -(-total // runner.executor.threads())))
    ranges = [input_range for number, each in enumerate(inputs) for input_range in _divided(number, *each, size)]
    before = offsets(np.array([input_range.bytes for input_range in ranges])).tolist()
    keyed = ((-n - 1 if input_range.span else before[n] // size, input_range) for n, input_range in enumerate(ranges))
    tasks = [[input_range for _, input_range in own] for _, own in groupby(keyed, lambda pair: pair[0])]
    read, place = partial(_read, work), Place(0, 1)
    progress("reading", done, total)
    for number, found in enumerate(runner.executor.map(read, ((str(n), task) for n, task in enumerate(tasks)))):
        first, lines = tasks[number][0], 0
        if first.span and not first.place:
            assert first.chunks.dialect
            if found and found[1].byte == place.byte and place.line > first.chunks.dialect.skip:
                lines = place.line - 1
            else:
                (found,) = runner.executor.map(read, [(f"{number}-again", [first._replace(place=place)])])
        result, _, end = found
        place = Place(end.byte, end.line + lines)
        progress("reading", done := done + sum(input_range.bytes for input_range in tasks[number]), total)
        yield Done(result, first.number, lines)


def _divided(number: int, given: Any, chunks: Chunks, size: int) -> Iterator[_InputRange]:
    source, input_range = chunks.source, partial(_InputRange, number, given, chunks)
    if chunks.dialect and text.is_divisible(source, chunks.dialect.encoding):
        # The last range has at least one whole chunk, so no other meets the end of the file.
        step = -(-size // chunks.size) * chunks.size
        if stops := list(range(step, source.size - chunks.size + 1, step)):
            yield input_range(step, (0, step), Place(0, 1))
            yield from (input_range(step, (first, first + step)) for first in stops[:-1])
            yield input_range(source.size - stops[-1], (stops[-1], None))
            return
    if source.kind == "parquet" and source.size > size:
        import pyarrow.parquet as pq

        with source.raw() as file:
            about = pq.read_metadata(file)
        rows = offsets(np.array([about.row_group(n).num_rows for n in range(about.num_row_groups)]))
        reached = (rows / rows[-1] * source.size).astype(np.int64)
        for _, own in groupby(range(len(rows) - 1), lambda n: reached[n] // size):
            first, stop = (groups := list(own))[0], groups[-1] + 1
            yield input_range(int(reached[stop] - reached[first]), (first, stop), Place(0, int(rows[first]) + 1))
        return
    yield input_range(source.size)


def _read(work: Work, task: tuple[str, list[_InputRange]]) -> Any:
    """Return the result, and the places at which it began and ended; None for a refusal that may come of a wrong
    guess.
    """
    name, ranges = task
    _, given, chunks, _, span, place = ranges[0]
    if not span:
        return work(name, ((input_range.given, input_range.chunks) for input_range in ranges)), None, Place(0, 1)
    if not chunks.dialect:
        assert place
        return work(name, [(given, chunks.typed(range(span[0], span[1] or 0), place.line))]), place, place
    start = place or Place(text.likely_row(chunks.source, span[0]), 1)
    reader = Text(chunks.source, chunks.dialect.encoding, start.byte, start.line)
    try:
        result = work(name, [(given, reader.chunks(chunks.dialect.skip if place else 0, chunks.size, *span))])
    except SeqcutError:
        if place:
            raise
        return None
    return result, start, reader.place
