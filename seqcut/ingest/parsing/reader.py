"""Reading the inputs into tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Arrays
from seqcut.engine import passes
from seqcut.engine.blocks import length
from seqcut.engine.executor import Task
from seqcut.engine.spill import collect
from seqcut.ingest.formats.chunks import Chunk, Chunks
from seqcut.ingest.formats.csv.separator import ONE_COLUMN
from seqcut.ingest.formats.csv.text import TextChunk
from seqcut.ingest.formats.kinds import converted, numbered_on
from seqcut.ingest.formats.sources import Inputs, Source
from seqcut.ingest.parsing.convert import ConvertedRows, Converter, SchemaChanged
from seqcut.ingest.parsing.gathering import Gathering, InputReader
from seqcut.ingest.parsing.layout import Layout, NoRows, no_rows
from seqcut.ingest.parsing.numbers import CellKinds
from seqcut.ingest.parsing.schema import AnyDesign, FileFormat, Origins, RawTables, Schemas, Selection, TypedTable
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop
from seqcut.messages.notices import notice, progress
from seqcut.messages.wording import counted, listing
from seqcut.options.table import TableOptions
from seqcut.table.rows import LongTable

# The input's number; its blocks, or None if a borrowed layout does not fit it; and the bytes that they took.
_Converted = tuple[int, list[ConvertedRows] | None, int]


def read(
    inputs: Inputs, options: TableOptions, design: Callable[[Schemas], AnyDesign], row_reader: "RowReader | None" = None
) -> RawTables[AnyDesign]:
    """Return the inputs as typed tables.

    ``design`` is given the columns as the first rows show them, and says what to read. If later rows change the type of
    a column, it is called again and the reading starts over.
    """
    row_reader, sources = row_reader or RowReader(), numbered_on([converted(source, options) for source in inputs.data])
    _refuse_unused_choices(inputs, sources, options)
    data = _layouts(sources, options)
    joined = [_joined_layout(source, options) for source in inputs.joined]
    labels = _label_layout(inputs.labels, data[0], options) if inputs.labels else None
    while True:
        shown = [layout.schema for layout in data], [layout.schema for layout in joined]
        chosen = design(Schemas(*shown, labels.schema if labels else None))
        with suppress(SchemaChanged):
            # The small tables come first, since any that misleads means starting again.
            with passes.in_this_thread():
                pairs = zip(joined, chosen.joined, strict=True)
                tables = [_Reader([layout], selection, RowReader()).read() for layout, selection in pairs]
            labelled = None
            if labels and chosen.labels:
                labelled = _Reader([labels], chosen.labels, row_reader).read()
            return RawTables(chosen, _Reader(data, chosen.data, row_reader).read(), tables, labelled)


def _refuse_unused_choices(inputs: Inputs, converted: list[Source], options: TableOptions) -> None:
    """Refuse ``--sheet`` without a workbook, and ``--key`` without a ``.npz`` file."""
    first, kinds = converted[0], {source.kind for source in converted}
    if options.sheet and first.path and "workbook" not in kinds:
        raise UsageError(f"--sheet chooses among the sheets of a workbook, and {first.name} is none", drop("sheet"))
    has_npz = "numpy" in kinds and any(source.kind == "zip" for source in inputs.data)
    if options.key and first.path and not has_npz:
        raise UsageError(f"--key chooses among the arrays of a .npz file, and {first.name} is none", drop("key"))


def _joined_layout(source: Source, options: TableOptions) -> Layout:
    """Return the layout of a joined table. Options such as ``--sep`` describe the input, and are not passed on."""
    common = TableOptions(
        na=options.na,
        suffix=options.suffix,
        dayfirst=options.dayfirst,
        encoding=options.encoding,
        skip_bad_rows=options.skip_bad_rows,
        tz=options.tz,
    )
    return Layout(converted(source, common), common)


def _layouts(sources: list[Source], options: TableOptions) -> list[Layout]:
    """Return the layout of each input that has rows. Programs that write a table in parts often leave one empty."""
    layouts, empty = list[Layout](), list[str]()
    for source in sources:
        try:
            if source.size or len(sources) == 1:
                layouts.append(layouts[0].of_another(source) if layouts else Layout(source, options))
                continue
        except NoRows:
            if not layouts and source is sources[-1]:
                raise
        empty.append(source.name)
    if empty and layouts:
        notice(f"passed over {counted(len(empty), 'file')} with no rows: {listing(empty)}")
    return layouts or [Layout(sources[0], options)]


def _label_layout(source: Source, beside: Layout, options: TableOptions) -> Layout:
    header = beside.dialect.header if beside.dialect else None
    plain = TableOptions(na=options.na, decimal=options.decimal, encoding=options.encoding)
    if options.header is False:
        plain = replace(plain, header=False)
    return Layout(converted(source, plain), plain, numbered_header=header is not None and header[0] == "0")


def _convert_chunk(given: InputReader, chunk: Chunk) -> _Converted:
    return given.number, [given.converter(chunk)], len(chunk.data) if isinstance(chunk, TextChunk) else 0


def _convert_file(given: InputReader, chunks: Chunks) -> _Converted:
    blocks = given.blocks(chunks)
    return given.number, None if blocks is None else list(blocks), chunks.source.size


class RowReader:
    """Converts all rows of some inputs, and gathers their columns in this process."""

    def columns(
        self, inputs: list[tuple[InputReader, Chunks]], per_line: Sequence[int], gathering: Gathering
    ) -> Arrays:
        """Return the columns of all inputs, end to end. A line of each input gives ``per_line`` rows."""
        return collect(self._blocks(inputs, gathering))

    def survey(self, layouts: list[Layout]) -> None:
        """Count the shapes of all cells, for inputs whose first rows have misled."""
        for layout in layouts:
            layout.take_survey([layout.surveyor()(layout.chunks())])

    def _blocks(self, inputs: list[tuple[InputReader, Chunks]], gathering: Gathering) -> Iterator[Arrays]:
        def tasks() -> Iterator[Task]:
            for given, chunks in inputs:
                if chunks.source.read_whole(len(inputs)):
                    yield partial(_convert_file, given, chunks)
                else:
                    yield from (partial(_convert_chunk, given, chunk) for chunk in chunks)

        sources = [chunks.source for _, chunks in inputs]
        done, total = 0, sum(s.size for s in sources) if all(s.kind == "plain" for s in sources) else None
        for number, blocks, size in passes.parsed(tasks()):
            progress("reading", done := done + size, total)
            yield from gathering.columns(number, blocks)


class _Reader:
    """One attempt at one table. If it is misled, it corrects the layouts before it gives up."""

    def __init__(self, layouts: list[Layout], view: Selection, row_reader: RowReader) -> None:
        self._row_reader = row_reader
        self._layouts, self._view, self._wanted = layouts, view, view.wanted
        self._converters = [Converter(*pair, view.wanted) for pair in zip(layouts, view.schemas, strict=True)]
        self._refuse_mixed_times()
        self._gathering = Gathering(view.wanted, any(c.time.may_pack for c in self._converters))

    def read(self) -> TypedTable:
        try:
            self._settle_doubts()
            columns = self._columns()
        except SchemaChanged:
            self._row_reader.survey([layout for layout in self._layouts if not layout.borrowed])
            raise
        summary, misfits = self._gathering.summary(), self._gathering.misfits
        for layout in self._layouts:
            summary.left_out.update(layout.dialect.left_out if layout.dialect else {})
        for number in misfits:
            self._layouts[number] = Layout(self._layouts[number].source, self._layouts[number].options)
        if misfits:
            raise SchemaChanged
        tallies = {name: CellKinds(cells) for name, cells in summary.watched.items() if cells}
        if late := {name: tally for name, tally in tallies.items() if tally.numeric}:
            for layout, schema in zip(self._layouts, self._view.schemas, strict=True):
                layout.retally({c.position: tally for name, tally in late.items() if (c := schema.find(name))})
            raise SchemaChanged
        if not columns or not (rows := length(columns)):
            raise self._nothing_left()
        return TypedTable(
            table=LongTable(**{"time": passes.zeros(rows, np.int64), "series": passes.zeros(rows, np.int32)} | columns),
            wanted=self._wanted,
            words=summary.words,
            key_words=summary.key_words,
            texts=tuple(tallies),
            writing=self._writing(),
            origins=Origins(self._layouts, self._view.schemas),
            counts=summary.left_out,
        )

    def _settle_doubts(self) -> None:
        """Look at all rows where the first leave a column's numbers in doubt, and refuse it if those do too."""
        for layout, converter in zip(self._layouts, self._converters, strict=True):
            if converter.doubts and not layout.borrowed:
                raise converter.doubts[0] if layout.surveyed else SchemaChanged

    def _writing(self) -> FileFormat:
        converter = self._converters[0]
        if self._layouts[0].source.text is None:
            dialect = self._layouts[0].dialect
        else:
            dialect = None
        return FileFormat(
            format=self._layouts[0].source.kind,
            encoding=dialect.encoding if dialect else None,
            sep=dialect.sep if dialect and dialect.sep != ONE_COLUMN else None,
            decimal=converter.decimal if dialect else None,
            header=not self._layouts[0].dialect or self._layouts[0].dialect.header is not None,
            signed=tuple(field.name for field in converter.values if field.style and field.style.unit),
            suffixes=converter.suffixes,
            marks=converter.marks,
            numeric_time=converter.time.kind == "numbers",
            zone=converter.time.zone,
        )

    def _nothing_left(self) -> SeqcutError:
        source = self._layouts[0].source
        if not self._gathering.counts["bad_rows"]:
            return no_rows(source)
        return SeqcutError(
            f"every row of {source.name} is malformed", drop("skip_bad_rows").then("to see the first cause")
        )

    def _refuse_mixed_times(self) -> None:
        kinds = [converter.time.kind for converter in self._converters]
        for layout, kind in zip(self._layouts, kinds, strict=True):
            if kind != kinds[0]:
                raise SeqcutError(
                    f"times are {kinds[0]} in {self._layouts[0].source.name}, and {kind} in {layout.source.name}",
                    "export them alike, or split the files one by one",
                )

    def _columns(self) -> Arrays:
        inputs = [
            (InputReader(number, converter, layout.borrowed), layout.chunks())
            for number, (layout, converter) in enumerate(zip(self._layouts, self._converters, strict=True))
        ]
        per_line = [len(schema.melt.columns) if schema.melt else 1 for schema in self._view.schemas]
        return self._row_reader.columns(inputs, per_line, self._gathering)
