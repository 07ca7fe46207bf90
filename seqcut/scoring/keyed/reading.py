"""Reading a table of predictions. It goes through the same reader as any input, so it may have any input format."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes, threads
from seqcut.engine.spellings import recoded
from seqcut.engine.spill import without_spilling
from seqcut.ingest.formats.folders import expanded
from seqcut.ingest.formats.sources import Inputs, Source, listed, open_source
from seqcut.ingest.parsing.layout import Layout
from seqcut.ingest.parsing.reader import read
from seqcut.ingest.parsing.schema import Schemas, Selection, TypedTable, WantedColumns
from seqcut.ingest.parsing.second_time import times_of_key
from seqcut.ingest.steps.reshape.clock import with_instants
from seqcut.ingest.steps.reshape.series import number_series
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import captured, notice, offering
from seqcut.messages.wording import listing, quote
from seqcut.options.table import TableOptions
from seqcut.scoring.keyed.columns import Expected, Meaning, meaning_of
from seqcut.scoring.keyed.headers import parts_by_header
from seqcut.scoring.keyed.rows import Coded, KeyedRows
from seqcut.scoring.keyed.typed import typed_rows
from seqcut.scoring.series_rows import Times
from seqcut.table.provenance import LINE_BITS
from seqcut.table.roles import Roles
from seqcut.time.axis import Clock


class _Plan(NamedTuple):
    """The columns that the reader is to read, and their roles. Predictions have no joined tables and no labels."""

    meaning: Meaning
    data: Selection
    joined: list[Selection]
    labels: None = None


def read_table(
    pieces: Sequence[Any], dataset: Expected, stack: ExitStack, needed: Callable[[KeyedRows], Array] | None = None
) -> KeyedRows:
    """Return the rows of some paths or frames, with the columns that all have. Files stay open until ``stack`` closes.

    ``needed`` gives the numbers of the rows that will be used. A file that has none of them takes no column away.
    """
    with offering((), "write the table as a forecasting library or seqcut inverse does"), captured():
        sources = [open_source(file, stack) for piece in pieces for item in listed(piece) for file in expanded(item)]
        sources = [source for source in sources if source.size] or sources  # A failed night may leave an empty file.
        sources = [part for source in sources for part in parts_by_header(source)]
        first, *others = sources
        rows = None
        if first.frame is not None and not others:
            rows = typed_rows(first, meaning_of(Layout(first, TableOptions()).schema, dataset), dataset)
        if rows is None:
            with without_spilling(), threads.threads(None) as executor, passes.run_by(passes.PassRunner(executor)):
                rows, sources_of = _parse(sources, dataset)
                if needed and others and rows.meaning.passed_over:
                    rows = _parse(sources_of(needed(rows)), dataset)[0]
    if rows.meaning.passed_over:
        notice(
            f"{rows.name} has columns that are not taken for models: {listing(rows.meaning.passed_over)}",
            "a column counts only if all files and nights have it" if others else "",
        )
    return rows


def _parse(sources: list[Source], dataset: Expected) -> tuple[KeyedRows, Callable[[Array], list[Source]]]:
    """Read a table with the ordinary reader. Its times are read as dates or as numbers, as the dataset's are.

    The function that is returned too gives the sources that hold some rows.
    """
    clock = dataset.clock
    if clock.kind == "dates":
        expected = Clock("dates", order=clock.order)
    else:
        expected = Clock("counter", numbers="counter")
    raw = read(Inputs(sources), TableOptions(), partial(_plan, dataset))
    meaning = raw.design.meaning
    if meaning.by_window and not raw.data.writing.numeric_time and clock.kind != "dates":
        expected = Clock("dates")  # The contexts show a counter as seconds since 1970, which are stored alike.
    data = _with_parsed_times(raw.data, expected)
    series = cutoffs = column = None
    if meaning.series:
        numbered, series_index = number_series(data, Roles(ids=meaning.series), in_file_order=False)
        series = Coded(numbered.series, series_index.ids)
    if meaning.cutoff:
        distinct = _with_parsed_times(times_of_key(data, meaning.cutoff, TableOptions()), expected)
        cutoffs = Times(*distinct.table.times(_key_codes(data, meaning.cutoff)))
    if meaning.column:
        column = Coded(_key_codes(data, meaning.column), data.key_words[meaning.column].to_pylist())
    values = dict(zip(meaning.values, _with_class_numbers(data, dataset).T, strict=True))

    def where(row: int) -> str:
        return data.origins.where(data.table.origin[row])

    def sources_of(rows: Array) -> list[Source]:
        return [data.origins.files[number].source for number in np.unique(data.table.origin[rows] >> LINE_BITS)]

    times = Times(data.table.time, data.table.offset)
    return KeyedRows(sources[0].name, meaning, times, cutoffs, series, column, values, where), sources_of


def _plan(dataset: Expected, schemas: Schemas) -> _Plan:
    """Return which columns to read, given the schema of the table."""
    schema = schemas.data[0]
    # Only the columns that all files have are read, and the others are reported.
    names = dict.fromkeys(column.name for each in schemas.data for column in each.columns)
    in_some = [name for name in names if not all(each.find(name) for each in schemas.data)]
    meaning = meaning_of(
        replace(schema, columns=[each for each in schema.columns if each.name not in in_some]), dataset
    )
    meaning = meaning._replace(passed_over=meaning.passed_over + in_some)
    cutoff = tuple(filter(None, [meaning.cutoff]))

    def holds_classes(name: str) -> bool:
        """Return whether a column holds the names of classes."""
        is_number = name != meaning.actual and schema.need(name).tally.numeric
        # The dataset is asked about a fraction, which stands for any numeric prediction.
        return dataset.class_names(np.full((1, 1, 1), 0.5) if is_number else None) is not None

    wanted = WantedColumns(
        time=(meaning.time,),
        keys=(*meaning.series, *filter(None, [meaning.column]), *cutoff),
        values=meaning.values,
        coded=tuple(filter(holds_classes, meaning.values)),
    )
    return _Plan(meaning, Selection(schemas.data, wanted), [])


def _key_codes(data: TypedTable, name: str) -> Array:
    """Return the code of each row in the key column ``name``."""
    assert data.table.keys is not None
    return data.table.keys[:, data.wanted.keys.index(name)]


def _with_parsed_times(data: TypedTable, expected: Clock) -> TypedTable:
    """Return the table with its times as instants. Times of another kind than ``expected`` are refused."""
    data, clock = with_instants(data, TableOptions(), expected)
    if clock.kind != expected.kind:
        what = {"dates": "dates", "counter": "plain numbers"}
        raise SeqcutError(
            f"{data.origins.schemas[0].name} has {what[clock.kind]} in {quote(data.wanted.time[0])}, "
            f"and the dataset's times are {what[expected.kind]}",
            "give the times as ds.rows() does",
        )
    return data


def _with_class_numbers(data: TypedTable, dataset: Expected) -> Array:
    """Return the table's values, in which the names of classes have become their numbers."""
    if not data.words:
        return data.table.values
    values = data.table.values[:].copy()
    classes = dataset.class_names(None) or []
    for name, words in data.words.items():
        coded = Coded(values[:, data.wanted.values.index(name)], words.to_pylist())
        places = coded.places(classes)
        if (places < 0).any():
            word = coded.words[int(places.argmin())]
            message = f"{data.origins.schemas[0].name}: {quote(word)} in column {quote(name)} is not a class"
            raise SeqcutError(message, f"the classes are {listing(classes)}")
        coded.codes[:] = recoded(coded.codes, places)
    return values
