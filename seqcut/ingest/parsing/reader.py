"""Reading the data, the joined tables and the labels into typed tables, starting again if their first rows misled."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice

import numpy as np

from seqcut.arrays import Arrays
from seqcut.arrow import strings
from seqcut.engine import passes
from seqcut.engine.blocks import length
from seqcut.engine.executor import Task
from seqcut.engine.spill import collect
from seqcut.ingest.formats.chunks import Chunk, Chunks
from seqcut.ingest.formats.csv.separator import ONE_COLUMN
from seqcut.ingest.formats.csv.text import CHUNK_BYTES, TextChunk
from seqcut.ingest.formats.kinds import all_converted, converted, renumber_cases
from seqcut.ingest.formats.sources import Inputs, Source
from seqcut.ingest.parsing import units
from seqcut.ingest.parsing.convert import ConvertedRows, Converter, SchemaChanged
from seqcut.ingest.parsing.gathering import Gathering, InputReader
from seqcut.ingest.parsing.layout import Layout, no_rows
from seqcut.ingest.parsing.numbers import CellKinds
from seqcut.ingest.parsing.schema import AnyDesign, FileFormat, Origins, RawTables, Schemas, Selection, TypedTable
from seqcut.ingest.parsing.side_tables import SideTable, hints_for, joined_table, label_file
from seqcut.messages.errors import NoRows, SeqcutError, UsageError
from seqcut.messages.hints import add, drop
from seqcut.messages.notices import notice, progress
from seqcut.messages.wording import counted, listing, quote
from seqcut.options.table import Names, TableOptions
from seqcut.table.rows import LongTable

_Input = tuple[InputReader, Chunks]
# What a task gives for an input: its number; its blocks, or None if a borrowed layout does not fit the input; and the
# number of bytes read.
_Converted = tuple[int, list[ConvertedRows] | None, int]


def read(
    inputs: Inputs,
    options: TableOptions,
    design: Callable[[Schemas], AnyDesign],
    row_reader: "RowReader | None" = None,
    optional: Names = (),
) -> RawTables[AnyDesign]:
    """Return the inputs as typed tables.

    ``design`` is given the columns as the first rows show them, and says what to read. If later rows change the type of
    a column, it is called again and the reading starts over. ``optional`` names the zero-filled columns and the labels
    of an existing dataset. A joined table that gives only such columns may have no rows.
    """
    row_reader = row_reader or RowReader()
    sources = renumber_cases(all_converted(inputs.data, options))
    _refuse_unused_choices(inputs, sources, options)
    data = _layouts(sources, options)
    joined = [_side_layout(source, joined_table(options, optional)) for source in inputs.joined]
    labels = _label_layout(inputs.labels, data[0], options) if inputs.labels else None
    while True:
        schemas = Schemas(
            data=[layout.schema for layout in data],
            joined=[layout.schema for layout in joined],
            labels=labels.schema if labels else None,
        )
        plan = design(schemas)
        with suppress(SchemaChanged):
            # The small tables are read first, since a changed schema in any table means starting again.
            with passes.in_this_thread():
                pairs = zip(joined, plan.joined, strict=True)
                joined_tables = [_read_side_table(layout, selection, RowReader()) for layout, selection in pairs]
            label_table = None
            if labels and plan.labels:
                label_table = _read_side_table(labels, plan.labels, row_reader)
            return RawTables(plan, _TableReader(data, plan.data, row_reader).read(), joined_tables, label_table)


def _refuse_unused_choices(inputs: Inputs, sources: list[Source], options: TableOptions) -> None:
    """Refuse ``--sheet`` without a workbook, and ``--key`` without a ``.npz`` file."""
    first = sources[0]
    kinds = {source.kind for source in sources}
    if options.sheet and first.path and "workbook" not in kinds:
        raise UsageError(f"--sheet chooses among the sheets of a workbook, and {first.name} is none", drop("sheet"))
    has_npz = "numpy" in kinds and any(source.kind == "zip" for source in inputs.data)
    if options.key and first.path and not has_npz:
        raise UsageError(f"--key chooses among the arrays of a .npz file, and {first.name} is none", drop("key"))


def _side_layout(source: Source, side: SideTable, numbered_header: bool = False) -> Layout:
    """Return the layout of a joined table or a label file."""
    with hints_for(side):
        return Layout(converted(source, side.options), side.options, numbered_header, side)


def _read_side_table(layout: Layout, selection: Selection, row_reader: "RowReader") -> TypedTable:
    """Return the rows of a joined table or a label file."""
    with hints_for(layout.side):
        reader = _TableReader([layout], selection, row_reader)
        if layout.has_rows:
            return reader.read()
        assert layout.side
        values = set(selection.wanted.values)
        if not values or not values <= set(layout.side.optional):
            raise no_rows(layout.source)
        return reader.without_rows()


def _layouts(sources: list[Source], options: TableOptions) -> list[Layout]:
    """Return the layout of each input that has rows. Programs that write a table in parts often leave one empty."""
    layouts: list[Layout] = []
    empty: list[str] = []
    for source in sources:
        try:
            layouts.append(
                layouts[0].lent_to(source) if layouts and layouts[0].fits(source) else Layout(source, options)
            )
        except NoRows:
            if not layouts and source is sources[-1]:
                raise
            empty.append(source.name)
    if empty:
        notice(f"passed over {counted(len(empty), 'file')} with no rows: {listing(empty)}")
    return layouts


def _label_layout(source: Source, data_layout: Layout, options: TableOptions) -> Layout:
    """Return the layout of the label file. If the data's header numbers its columns from 0, the labels' may too."""
    header = data_layout.dialect.header if data_layout.dialect else None
    return _side_layout(source, label_file(options), numbered_header=header is not None and header[0] == "0")


def _convert_chunk(reader: InputReader, chunk: Chunk) -> list[_Converted]:
    size = len(chunk.data) if isinstance(chunk, TextChunk) else 0
    return [(reader.number, [reader.converter(chunk)], size)]


def _convert_file(reader: InputReader, chunks: Chunks) -> _Converted:
    blocks = reader.blocks(chunks)
    return reader.number, None if blocks is None else list(blocks), chunks.source.size


def _convert_files(files: list[_Input]) -> list[_Converted]:
    """Convert whole files that are parsed alike. If any is refused they are taken one by one, which shows which."""
    if len(files) > 1:
        with suppress(SeqcutError):
            texts = [[chunk for chunk in chunks if isinstance(chunk, TextChunk)] for _, chunks in files]
            converters = [reader.converter for (reader, _), own in zip(files, texts, strict=True) for _ in own]
            blocks = iter(Converter.convert_together(converters, list(chain(*texts))) if converters else ())
            return [
                (reader.number, list(islice(blocks, len(own))), chunks.source.size)
                for (reader, chunks), own in zip(files, texts, strict=True)
            ]
    return [_convert_file(*file) for file in files]


def _in_groups(inputs: list[_Input]) -> Iterator[list[_Input]]:
    """Yield the inputs in order: each alone, but small ones that borrow one layout in groups as large as a chunk."""
    group: list[_Input] = []
    size = 0
    for reader, chunks in inputs:
        first = group[0][0] if group else reader
        is_alike = reader.borrowed and first.borrowed and reader.converter.parsing == first.converter.parsing
        if group and (size > CHUNK_BYTES or not is_alike):
            yield group
            group, size = [], 0
        group.append((reader, chunks))
        size += chunks.source.size
    yield group


class RowReader:
    """Converts all rows of some inputs, and gathers their columns in this process."""

    def columns(self, inputs: list[_Input], per_line: Sequence[int], gathering: Gathering) -> Arrays:
        """Return the columns of all inputs, end to end. ``per_line`` says how many rows a line of each input gives."""
        return collect(self._blocks(inputs, gathering))

    def survey(self, layouts: list[Layout]) -> None:
        """Count the shapes of all cells, for inputs whose first rows have misled."""
        for layout in layouts:
            layout.take_survey([layout.surveyor()(layout.chunks())])

    def _blocks(self, inputs: list[_Input], gathering: Gathering) -> Iterator[Arrays]:
        """Convert the inputs in parallel, report the progress, and yield the columns of each block in order."""

        def tasks() -> Iterator[Task]:
            for group in _in_groups(inputs):
                reader, chunks = group[0]
                if reader.borrowed or chunks.source.is_read_by_one_task(len(inputs)):
                    yield partial(_convert_files, group)
                else:
                    yield from (partial(_convert_chunk, reader, chunk) for chunk in chunks)

        sources = [chunks.source for _, chunks in inputs]
        done = 0
        total = sum(s.size for s in sources) if all(s.kind == "plain" for s in sources) else None
        for number, blocks, size in chain.from_iterable(passes.parsed(tasks())):
            done += size
            progress("reading", done, total)
            yield from gathering.columns(number, blocks)


def _converters(layouts: list[Layout], selection: Selection) -> Iterator[Converter]:
    """Yield the converter of each input. One with the layout and the columns of the first shares its converter."""
    first = Converter(layouts[0], selection.schemas[0], selection.wanted)
    yield first
    for layout, schema in zip(layouts[1:], selection.schemas[1:], strict=True):
        if layout.borrowed and schema.columns is selection.schemas[0].columns:
            yield first.for_source(layout.source)
        else:
            yield Converter(layout, schema, selection.wanted)


class _TableReader:
    """One attempt to read one table from its files."""

    def __init__(self, layouts: list[Layout], selection: Selection, row_reader: RowReader) -> None:
        self._row_reader = row_reader
        self._layouts = layouts
        self._selection = selection
        self._wanted = selection.wanted
        self._converters = list(_converters(layouts, selection))
        self._refuse_mixed_times()
        self._refuse_mixed_units()
        self._gathering = Gathering(selection.wanted, any(c.time.may_pack for c in self._converters))

    def read(self) -> TypedTable:
        """Return the table. If the first rows misled, correct the layouts and raise ``SchemaChanged``."""
        try:
            self._check_units()
            columns = self._columns()
        except SchemaChanged:
            self._row_reader.survey([layout for layout in self._layouts if not layout.borrowed])
            raise
        summary = self._gathering.summary()
        for layout in self._layouts:
            summary.left_out.update(layout.dialect.left_out if layout.dialect else dict(layout.source.left_out))
        self._restart_if_layouts_misfit()
        tallies = {name: CellKinds(cells) for name, cells in summary.watched.items() if cells}
        self._restart_if_numbers_appeared(tallies)
        rows = length(columns) if columns else 0
        if not rows:
            raise self._no_rows_error()
        defaults = {"time": passes.zeros(rows, np.int64), "series": passes.zeros(rows, np.int32)}
        return TypedTable(
            table=LongTable(**(defaults | columns)),
            wanted=self._wanted,
            words=summary.words,
            key_words=summary.key_words,
            texts=tuple(tallies),
            writing=self._file_format(),
            origins=Origins(self._layouts, self._selection.schemas),
            counts=summary.left_out,
        )

    def without_rows(self) -> TypedTable:
        """Return a table that has only a header. One blank row stands in, so no later step meets an empty table."""
        wanted = self._wanted
        zero = np.zeros(1, np.int64)
        values = np.full((1, len(wanted.values)), np.nan)
        keys = np.zeros((1, len(wanted.keys)), np.int32) if wanted.keys else None
        return TypedTable(
            table=LongTable(origin=zero, values=values, time=zero, series=zero.astype(np.int32), keys=keys),
            wanted=wanted,
            words={},
            key_words={name: strings([""]) for name in wanted.keys},
            texts=(),
            writing=self._file_format()._replace(has_rows=False),
            origins=Origins(self._layouts, self._selection.schemas),
            counts=Counter(),
        )

    def _restart_if_layouts_misfit(self) -> None:
        """If borrowed layouts did not fit some inputs, detect the layouts of those and raise ``SchemaChanged``."""
        mismatched_inputs = self._gathering.mismatched_inputs
        for number in mismatched_inputs:
            self._layouts[number] = Layout(self._layouts[number].source, self._layouts[number].options)
        if mismatched_inputs:
            raise SchemaChanged

    def _restart_if_numbers_appeared(self, watched: dict[str, CellKinds]) -> None:
        """If watched columns hold numbers below their first rows, update their tallies and raise ``SchemaChanged``."""
        numeric = {name: tally for name, tally in watched.items() if tally.numeric}
        if not numeric:
            return
        for layout, schema in zip(self._layouts, self._selection.schemas, strict=True):
            layout.retally({column.position: tally for name, tally in numeric.items() if (column := schema.find(name))})
        raise SchemaChanged

    def _check_units(self) -> None:
        """Refuse a column whose units are unclear. Before a survey, raise ``SchemaChanged`` to ask for one instead."""
        for layout, converter in zip(self._layouts, self._converters, strict=True):
            if converter.unit_errors and not layout.borrowed:
                if layout.surveyed:
                    raise converter.unit_errors[0]
                raise SchemaChanged

    def _file_format(self) -> FileFormat:
        """Return how the first file of the table is written."""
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
            signs={field.name: field.style.unit for field in converter.values if field.style and field.style.unit},
            suffixes=converter.suffixes,
            units=converter.units,
            marks=converter.marks,
            numeric_time=converter.time.kind == "numbers",
            zone=converter.time.zone,
            elapsed_clock=converter.time.is_elapsed,
            number_of_day=converter.time.number_of_day,
        )

    def _no_rows_error(self) -> SeqcutError:
        """Return the error for a table that has no rows, or whose rows were all skipped as malformed."""
        source = self._layouts[0].source
        if not self._gathering.counts["bad_rows"]:
            return no_rows(source)
        return SeqcutError(
            f"every row of {source.name} is malformed", drop("skip_bad_rows").then("to see the first cause")
        )

    def _refuse_mixed_times(self) -> None:
        """Refuse files that differ in their kind of time: numbers, dates with offsets or dates without."""
        kinds = [converter.time.kind for converter in self._converters]
        for layout, kind in zip(self._layouts, kinds, strict=True):
            if kind != kinds[0]:
                raise SeqcutError(
                    f"times are {kinds[0]} in {self._layouts[0].source.name}, and {kind} in {layout.source.name}",
                    "export them alike, or split the files one by one",
                )

    def _refuse_mixed_units(self) -> None:
        """Refuse files that write different units or signs beside the numbers of one column."""
        first: dict[str, tuple[str, str]] = {}
        for layout, converter in zip(self._layouts, self._converters, strict=True):
            for name, unit in converter.units.items():
                first_unit, first_file = first.setdefault(name, (unit, layout.source.name))
                if not units.are_the_same(unit, first_unit):
                    raise SeqcutError(
                        f"column {quote(name)} is in {quote(first_unit)} in {first_file}, "
                        f"and in {quote(unit)} in {layout.source.name}",
                        add(suffix=f"{name}=multiplier").then("to convert them")
                        if units.base_of([unit, first_unit])
                        else "",
                        "export them in one unit",
                    )

    def _columns(self) -> Arrays:
        inputs = [
            (InputReader(number, converter, layout.borrowed), layout.chunks())
            for number, (layout, converter) in enumerate(zip(self._layouts, self._converters, strict=True))
        ]
        per_line = [len(schema.melt.columns) if schema.melt else 1 for schema in self._selection.schemas]
        return self._row_reader.columns(inputs, per_line, self._gathering)
