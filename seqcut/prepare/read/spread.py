"""Reading a table on a cluster's workers, who keep its columns."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import groupby
from typing import Any, cast

import numpy as np

from seqcut.core.arrays import Arrays, blocks
from seqcut.prepare.read import ranges
from seqcut.prepare.read.chunks import Chunk, Chunks
from seqcut.prepare.read.convert import ConvertedRows
from seqcut.prepare.read.gathering import Gathering, InputReader, Recoding
from seqcut.prepare.read.layout import Layout, Surveyor
from seqcut.prepare.table.blocks import rows_of
from seqcut.prepare.table.scratch import Scratch, ScratchFile, ScratchFolder
from seqcut.prepare.table.workers import ClusterPassRunner


def columns(
    runner: ClusterPassRunner, inputs: list[tuple[InputReader, Chunks]], per_line: Sequence[int], gathering: Gathering
) -> Arrays:
    """Return the columns as workers read them. ``per_line`` gives the origins in a line of each input."""
    shelf, shelved, shifts, recodings = runner.shelf(), [], [], []
    for done in ranges.through(runner, inputs, partial(_converted, shelf, deepcopy(gathering))):
        own, summary, misfits = done.result
        recoding = gathering.add(summary)
        gathering.misfits += misfits
        if own.like:
            shelved.append(own)
            shifts.append(done.lines * per_line[done.number])
            recodings.append(recoding)
    if not (found := runner.columns(shelf, shelved)) or gathering.misfits:
        return found
    origin = cast(Scratch, found["origin"])
    origin.shifts, rows = (
        np.array(shifts, np.int64),
        list(map(slice, origin.edges[:-1].tolist(), origin.edges[1:].tolist())),
    )
    if stale := {name: found[name] for name in Recoding._fields if any(getattr(each, name) for each in recodings)}:
        found |= runner.one_by_one(partial(_recoded, stale), list(zip(rows, recodings, strict=True)))
    return found


def _converted(
    shelf: ScratchFolder, gathering: Gathering, name: str, inputs: Iterable[tuple[InputReader, Iterable[Chunk]]]
) -> tuple[ScratchFile, ConvertedRows, list[int]]:
    made = (block for given, chunks in inputs for block in gathering.columns(given.number, given.blocks(chunks)))
    return shelf.put(name, made), gathering.summary(), gathering.misfits


def _recoded(stale: Arrays, task: tuple[slice, Recoding]) -> Iterator[Arrays]:
    rows, recoding = task
    for part in blocks(rows.stop - rows.start, sum(column.shape[1] for column in stale.values())):
        yield recoding(rows_of(stale, slice(rows.start + part.start, rows.start + part.stop)))


def survey(runner: ClusterPassRunner, layouts: list[Layout]) -> None:
    """Have the workers count the shapes of all cells."""
    inputs = [((number, layout.surveyor()), layout.chunks()) for number, layout in enumerate(layouts)]
    found = (each for done in ranges.through(runner, inputs, _surveyed) for each in done.result)
    for number, own in groupby(found, lambda each: each[0]):
        layouts[number].take_survey(shapes for _, shapes in own)


def _surveyed(_: str, inputs: Iterable[tuple[tuple[int, Surveyor], Iterable[Chunk]]]) -> list[tuple[int, Any]]:
    return [(number, surveyor(chunks)) for (number, surveyor), chunks in inputs]
