"""Reading a table on a cluster. Each worker takes small files, or a range of a large one, and keeps its columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np

from seqcut.arrays import Arrays, blocks, offsets
from seqcut.cluster.passes import ClusterPassRunner
from seqcut.cluster.scratch import Scratch, ScratchFile, ScratchFolder
from seqcut.engine.blocks import rows_of
from seqcut.ingest.formats.chunks import Chunk, Chunks
from seqcut.ingest.formats.csv import text
from seqcut.ingest.formats.csv.text import Place, Text
from seqcut.ingest.parsing.convert import ConvertedRows
from seqcut.ingest.parsing.gathering import Gathering, InputReader, Recoding
from seqcut.ingest.parsing.layout import Layout, Surveyor
from seqcut.ingest.parsing.reader import RowReader
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import progress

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


def _converted(
    shelf: ScratchFolder, gathering: Gathering, name: str, inputs: Iterable[tuple[InputReader, Iterable[Chunk]]]
) -> tuple[ScratchFile, ConvertedRows, list[int]]:
    made = (block for given, chunks in inputs for block in gathering.columns(given.number, given.blocks(chunks)))
    return shelf.put(name, made), gathering.summary(), gathering.misfits


def _recoded(stale: Arrays, task: tuple[slice, Recoding]) -> Iterator[Arrays]:
    rows, recoding = task
    for part in blocks(rows.stop - rows.start, sum(column.shape[1] for column in stale.values())):
        yield recoding(rows_of(stale, slice(rows.start + part.start, rows.start + part.stop)))


def _surveyed(_: str, inputs: Iterable[tuple[tuple[int, Surveyor], Iterable[Chunk]]]) -> list[tuple[int, Any]]:
    return [(number, surveyor(chunks)) for (number, surveyor), chunks in inputs]


class ClusterRowReader(RowReader):
    """Has the workers read the files. The columns stay in their scratch files."""

    def __init__(self, runner: ClusterPassRunner) -> None:
        self._runner = runner

    def columns(
        self, inputs: list[tuple[InputReader, Chunks]], per_line: Sequence[int], gathering: Gathering
    ) -> Arrays:
        """Return the columns as workers read them. ``per_line`` gives the origins in a line of each input."""
        shelf, shelved, shifts, recodings = self._runner.shelf(), [], [], []
        for done in through(self._runner, inputs, partial(_converted, shelf, deepcopy(gathering))):
            own, summary, misfits = done.result
            recoding = gathering.add(summary)
            gathering.misfits += misfits
            if own.like:
                shelved.append(own)
                shifts.append(done.lines * per_line[done.number])
                recodings.append(recoding)
        if not (found := self._runner.columns(shelf, shelved)) or gathering.misfits:
            return found
        origin = cast(Scratch, found["origin"])
        origin.shifts, rows = (
            np.array(shifts, np.int64),
            list(map(slice, origin.edges[:-1].tolist(), origin.edges[1:].tolist())),
        )
        if stale := {name: found[name] for name in Recoding._fields if any(getattr(each, name) for each in recodings)}:
            found |= self._runner.one_by_one(partial(_recoded, stale), list(zip(rows, recodings, strict=True)))
        return found

    def survey(self, layouts: list[Layout]) -> None:
        """Have the workers count the shapes of all cells."""
        inputs = [((number, layout.surveyor()), layout.chunks()) for number, layout in enumerate(layouts)]
        found = (each for done in through(self._runner, inputs, _surveyed) for each in done.result)
        for number, own in groupby(found, lambda each: each[0]):
            layouts[number].take_survey(shapes for _, shapes in own)
