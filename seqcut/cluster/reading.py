"""Reading a table on a cluster. A task reads some small files, or a range of a large one, into scratch files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np

from seqcut.arrays import Arrays, blocks, offsets
from seqcut.cluster.passes import ClusterPassRunner
from seqcut.cluster.scratch import ScratchColumn, ScratchFile, ScratchFolder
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

# What a worker does with the chunks of one task. The arguments are a name that no other task has, and for each input of
# the task a pair: the handler that the caller gave for that input, and the chunks.
Work = Callable[[str, Iterable[tuple[Any, Iterable[Chunk]]]], Any]


class _TaskResult(NamedTuple):
    """The result of one task, with what is needed to correct the line numbers in it."""

    result: Any  # of the work
    input_number: int  # of the task's first input
    line_offset: int  # what must be added to the line numbers that the task counted


class _InputRange(NamedTuple):
    """A whole input, or a range of a large one."""

    input_number: int
    handler: Any
    chunks: Chunks
    bytes: int
    span: tuple[int, int | None] | None = None  # of bytes or of row groups; None for the whole input
    start: Place | None = None  # where the first row of a span begins; None if the worker has to guess


class _WorkerReply(NamedTuple):
    """The result of the work, and the places in a text file at which the worker began and stopped reading."""

    result: Any
    start: Place | None
    end: Place


def _run_on_inputs(
    runner: ClusterPassRunner, inputs: Sequence[tuple[Any, Chunks]], work: Work
) -> Iterator[_TaskResult]:
    """Have the workers do ``work`` on all chunks of the inputs, and yield the tasks' results in the order of the rows.

    Each input is a pair of a handler, which is passed on to ``work``, and the input's chunks.

    A task that begins in the middle of a text file guesses where its first row begins, and counts lines from 1. If the
    guess proves wrong once the previous task has ended, the task is run again from the right place.
    """
    total_bytes = sum(chunks.source.size for _, chunks in inputs)
    bytes_per_thread = -(-total_bytes // runner.executor.threads())
    tasks = _plan_tasks(inputs, min(runner.part_size, max(text.CHUNK_BYTES, bytes_per_thread)))
    read = partial(_read, work)
    previous_end = Place(0, 1)
    done_bytes = 0
    progress("reading", done_bytes, total_bytes)
    named_tasks = ((str(number), task) for number, task in enumerate(tasks))
    for number, reply in enumerate(runner.executor.map(read, named_tasks)):
        first = tasks[number][0]
        line_offset = 0
        if first.span and not first.start:
            if _guessed_right(reply, first, previous_end):
                line_offset = previous_end.line - 1
            else:
                (reply,) = runner.executor.map(read, [(f"{number}-again", [first._replace(start=previous_end)])])
        previous_end = Place(reply.end.byte, reply.end.line + line_offset)
        done_bytes += sum(input_range.bytes for input_range in tasks[number])
        progress("reading", done_bytes, total_bytes)
        yield _TaskResult(reply.result, first.input_number, line_offset)


def _guessed_right(reply: _WorkerReply | None, input_range: _InputRange, previous_end: Place) -> bool:
    """Return whether a task began where the previous task ended, and below the lines to skip at the file's top."""
    dialect = input_range.chunks.dialect
    assert dialect
    if reply is None:
        return False
    assert reply.start
    return reply.start.byte == previous_end.byte and previous_end.line > dialect.skip


def _plan_tasks(inputs: Sequence[tuple[Any, Chunks]], task_bytes: int) -> list[list[_InputRange]]:
    """Return the ranges that each task reads, which add up to about ``task_bytes``.

    A range of a large file is a task by itself. Consecutive small files share a task.
    """
    ranges: list[_InputRange] = []
    for number, (handler, chunks) in enumerate(inputs):
        ranges.extend(_ranges_of_input(number, handler, chunks, task_bytes))
    bytes_before = offsets(np.array([input_range.bytes for input_range in ranges])).tolist()

    def task_key(index: int) -> int:
        if ranges[index].span:
            return -index - 1  # No other range has this key.
        return bytes_before[index] // task_bytes

    return [[ranges[index] for index in indices] for _, indices in groupby(range(len(ranges)), task_key)]


def _ranges_of_input(number: int, handler: Any, chunks: Chunks, task_bytes: int) -> Iterator[_InputRange]:
    """Divide a large text or Parquet file into ranges of about ``task_bytes``. Any other input is one range."""
    source = chunks.source
    input_range = partial(_InputRange, number, handler, chunks)
    if chunks.dialect and text.is_splittable(source, chunks.dialect.encoding):
        # The last range has at least one whole chunk, so no other range meets the end of the file.
        step = -(-task_bytes // chunks.size) * chunks.size
        stops = list(range(step, source.size - chunks.size + 1, step))
        if stops:
            yield input_range(step, (0, step), Place(0, 1))
            yield from (input_range(step, (first, first + step)) for first in stops[:-1])
            yield input_range(source.size - stops[-1], (stops[-1], None))
            return
    if source.kind == "parquet" and source.size > task_bytes:
        import pyarrow.parquet as pq

        with source.raw() as file:
            metadata = pq.read_metadata(file)
        rows_before = offsets(np.array([metadata.row_group(n).num_rows for n in range(metadata.num_row_groups)]))
        # The bytes of a row group are estimated from its share of the rows.
        bytes_before = (rows_before / rows_before[-1] * source.size).astype(np.int64)
        for _, groups_of_task in groupby(range(len(rows_before) - 1), lambda n: bytes_before[n] // task_bytes):
            row_groups = list(groups_of_task)
            first, stop = row_groups[0], row_groups[-1] + 1
            start = Place(0, int(rows_before[first]) + 1)
            yield input_range(int(bytes_before[stop] - bytes_before[first]), (first, stop), start)
        return
    yield input_range(source.size)


def _read(work: Work, task: tuple[str, list[_InputRange]]) -> _WorkerReply | None:
    """Do the work of one task on a worker.

    Return None if the task had to guess where its first row begins and then met bad input, which a wrong guess may
    have caused.
    """
    name, ranges = task
    _, handler, chunks, _, span, known_start = ranges[0]
    if not span:
        result = work(name, ((input_range.handler, input_range.chunks) for input_range in ranges))
        return _WorkerReply(result, None, Place(0, 1))
    if not chunks.dialect:
        assert known_start
        row_groups = range(span[0], span[1] or 0)
        result = work(name, [(handler, chunks.typed(row_groups, known_start.line))])
        return _WorkerReply(result, known_start, known_start)
    start = known_start or Place(text.guess_row_start(chunks.source, span[0]), 1)
    lines_to_skip = chunks.dialect.skip if known_start else 0
    reader = Text(chunks.source, chunks.dialect.encoding, start.byte, start.line)
    try:
        result = work(name, [(handler, reader.chunks(lines_to_skip, chunks.size, *span))])
    except SeqcutError:
        if known_start:
            raise
        return None
    return _WorkerReply(result, start, reader.place)


def _convert_and_write(
    scratch: ScratchFolder, gathering: Gathering, name: str, inputs: Iterable[tuple[InputReader, Iterable[Chunk]]]
) -> tuple[ScratchFile, ConvertedRows, list[int]]:
    """Convert the chunks of one task, and write the columns to scratch files.

    Return the files, the task's words and counts, and the numbers of the inputs that a borrowed layout did not fit.
    """
    converted = (
        block for reader, chunks in inputs for block in gathering.columns(reader.number, reader.blocks(chunks))
    )
    return scratch.write(name, converted), gathering.summary(), gathering.mismatched_inputs


def _recode(columns: Arrays, task: tuple[slice, Recoding]) -> Iterator[Arrays]:
    """Yield the rows that one task wrote, in blocks, with the task's codes replaced by those of the whole table."""
    rows, recoding = task
    width = sum(column.shape[1] for column in columns.values())
    for block in blocks(rows.stop - rows.start, width):
        yield recoding(rows_of(columns, slice(rows.start + block.start, rows.start + block.stop)))


def _survey(_: str, inputs: Iterable[tuple[tuple[int, Surveyor], Iterable[Chunk]]]) -> list[tuple[int, Any]]:
    """Return, for each input of one task, the input's number and the counts of its cells' shapes."""
    return [(number, surveyor(chunks)) for (number, surveyor), chunks in inputs]


class ClusterRowReader(RowReader):
    """Has the workers read the files. The columns stay in the workers' scratch files."""

    def __init__(self, runner: ClusterPassRunner) -> None:
        self._runner = runner

    def columns(
        self, inputs: list[tuple[InputReader, Chunks]], per_line: Sequence[int], gathering: Gathering
    ) -> Arrays:
        """Return the columns of all inputs, end to end. ``per_line`` says how many rows a line of each input gives."""
        scratch = self._runner.new_scratch_folder()
        files, origin_shifts, recodings = [], [], []
        for task in _run_on_inputs(self._runner, inputs, partial(_convert_and_write, scratch, deepcopy(gathering))):
            file, summary, mismatched_inputs = task.result
            recoding = gathering.add(summary)
            gathering.mismatched_inputs += mismatched_inputs
            if file.templates:
                files.append(file)
                origin_shifts.append(task.line_offset * per_line[task.input_number])
                recodings.append(recoding)
        columns = self._runner.columns(scratch, files)
        if not columns or gathering.mismatched_inputs:
            return columns
        origin = cast(ScratchColumn, columns["origin"])
        origin.shifts = np.array(origin_shifts, np.int64)
        # Each task numbers its words separately, so a column is rewritten if a task's codes differ from the table's.
        stale = {name: columns[name] for name in Recoding._fields if any(getattr(each, name) for each in recodings)}
        if stale:
            rows_of_tasks = map(slice, origin.edges[:-1].tolist(), origin.edges[1:].tolist())
            tasks = list(zip(rows_of_tasks, recodings, strict=True))
            columns |= self._runner.gather_by_task(partial(_recode, stale), tasks)
        return columns

    def survey(self, layouts: list[Layout]) -> None:
        """Have the workers count the shapes of all cells."""
        inputs = [((number, layout.surveyor()), layout.chunks()) for number, layout in enumerate(layouts)]
        surveys = (survey for task in _run_on_inputs(self._runner, inputs, _survey) for survey in task.result)
        for number, surveys_of_input in groupby(surveys, lambda survey: survey[0]):
            layouts[number].take_survey(shapes for _, shapes in surveys_of_input)
