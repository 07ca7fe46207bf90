"""Reading all inputs into one table."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError, listing, quote
from seqcut.core.options import Options
from seqcut.core.report import progress
from seqcut.core.tasks import Run, Task
from seqcut.prepare import roles as roles_of
from seqcut.prepare.convert import Block, Converter, Misled
from seqcut.prepare.layout import Layout, no_rows
from seqcut.prepare.numbers import Tally
from seqcut.prepare.roles import Roles
from seqcut.prepare.sources import Source
from seqcut.prepare.table import Table, collect, column_of, length, row_blocks
from seqcut.prepare.text import Chunk
from seqcut.store.arrow import pc, strings, to_numpy

# A row's origin is its input's number in the high bits, and its line in the low ones.
_LINE_BITS = 40
_WHOLE_FILE_BYTES = 1 << 23


class Words:
    """Gives each distinct text a code, in order of appearance."""

    def __init__(self) -> None:
        self.seen = strings([])

    def codes(self, words: Any) -> Array:
        merged = pa.concat_arrays([self.seen, words]).dictionary_encode()
        known, self.seen = len(self.seen), merged.dictionary
        return to_numpy(merged.indices)[known:]

    def ranked(self, used: Array) -> tuple[list[str], Array]:
        """The used words, sorted, and for each code its place among them, or -1."""
        order = to_numpy(pc.sort_indices(self.seen))
        order = order[used[order]]
        ranks = np.full(len(self.seen), -1, np.int32)
        ranks[order] = np.arange(len(order))
        return np.array(self.seen.to_pylist(), object)[order].tolist(), ranks


@dataclass
class Reading:
    """The rows as read. Later steps replace ``table`` and add to ``changes``."""

    table: Table
    roles: Roles
    layouts: list[Layout]
    converters: list[Converter]
    words: dict[int | None, Words]
    changes: Counter[str]

    def locate(self, origin: int) -> tuple[Layout, int]:
        return self.layouts[origin >> _LINE_BITS], int(origin) & ((1 << _LINE_BITS) - 1)

    def where(self, row: int) -> str:
        layout, line = self.locate(self.table["origin"][row])
        return layout.source.at(line)

    def cell(self, row: int, names: Sequence[str]) -> str:
        """The row's text in these columns, read again."""
        layout, line = self.locate(self.table["origin"][row])
        cells = layout.cells_at([line])
        return " ".join(cell for name in names for cell in cells[layout.need(name).position])


def read(
    sources: Sequence[Source], options: Options, run: Run, choose: Callable[[Layout], Roles] | None = None
) -> Reading:
    """``choose`` gives the roles; by default they follow from the options and the first input."""
    layouts = [Layout(source, options) for source in sources]
    reading = _read_layouts(layouts, options, run, choose or partial(roles_of.assign, options=options))
    roles_of.refuse_if_useless(reading.roles, layouts[0], options)
    return reading


def _read_layouts(layouts: list[Layout], options: Options, run: Run, choose: Callable[[Layout], Roles]) -> Reading:
    """The first rows nearly always show what a column holds. Where the rest differs, start again."""
    while True:
        roles = choose(layouts[0])
        converters = [Converter(layout, roles, options) for layout in layouts]
        _refuse_mixed_times(layouts, converters)
        reading = Reading({}, roles, layouts, converters, {}, Counter())
        watched: dict[str, Counter[str]] = {}
        try:
            reading.table = collect(_blocks(reading, run, watched))
        except Misled:
            for layout in layouts:
                layout.survey()
            continue
        tallies = {name: Tally(cells) for name, cells in watched.items() if cells}
        late = {name: tally for name, tally in tallies.items() if tally.numeric}
        for name, tally in late.items():
            for column in filter(None, (layout.find(name) for layout in layouts)):
                column.tally = tally
        if not late:
            roles.left_out.update(dict.fromkeys(tallies, "text"))
            if not reading.table or not length(reading.table):
                raise _nothing_left(reading)
            return reading


def _nothing_left(reading: Reading) -> SeqcutError:
    source = reading.layouts[0].source
    if not reading.changes["bad_rows"]:
        return no_rows(source)
    return SeqcutError(f"every row of {source.name} is malformed", "drop --skip-bad-rows to see the first cause")


def _refuse_mixed_times(layouts: list[Layout], converters: list[Converter]) -> None:
    kinds = [
        "numbers" if c.numeric_time else "dates with offsets" if c.zoned else "dates without offsets"
        for c in converters
    ]
    for layout, kind in zip(layouts, kinds, strict=True):
        if kind != kinds[0]:
            raise SeqcutError(
                f"times are {kinds[0]} in {layouts[0].source.name}, and {kind} in {layout.source.name}",
                "export them alike, or split the files one by one",
            )


def _convert_piece(number: int, converter: Converter, piece: Any, size: int) -> tuple[int, list[Block | None], int]:
    return number, [converter(piece)], size


def _convert_file(number: int, converter: Converter, layout: Layout) -> tuple[int, list[Block | None], int]:
    return number, [converter(piece) for piece in layout.pieces()], layout.source.size


def _tasks(reading: Reading) -> Iterator[Task]:
    for number, (layout, converter) in enumerate(zip(reading.layouts, reading.converters, strict=True)):
        if len(reading.layouts) > 1 and layout.source.size < _WHOLE_FILE_BYTES and layout.source.shared:
            yield partial(_convert_file, number, converter, layout)
        else:
            for piece in layout.pieces():
                yield partial(
                    _convert_piece,
                    number,
                    converter,
                    piece,
                    len(piece.data) if isinstance(piece, Chunk) else 0,
                )


def _blocks(reading: Reading, run: Run, watched: dict[str, Counter[str]]) -> Iterator[Table]:
    sources = [layout.source for layout in reading.layouts]
    done, total = 0, sum(s.size for s in sources) if all(s.kind == "plain" for s in sources) else None
    packs = any(c.date_format and c.date_format.may_pack for c in reading.converters)
    for layout in reading.layouts:
        reading.changes.update(layout.dialect.left_out if layout.dialect else {})
    for number, blocks, size in run(_tasks(reading)):
        progress("reading", done := done + size, total)
        for block in blocks:
            reading.changes.update(block.left_out)
            for position, cells in block.watched.items():
                name = reading.layouts[number].columns[position].name
                watched.setdefault(reading.layouts[0].need(name).name, Counter()).update(cells)
            if columns := block.columns:
                columns["origin"] = columns.pop("line") + (number << _LINE_BITS)
                if packs:
                    columns.setdefault("packed", np.zeros(len(columns["origin"]), np.int32))
                _recode(block, reading.words)
                yield columns


def _recode(block: Block, words: dict[int | None, Words]) -> None:
    """From the block's own codes to those of the whole table."""
    for place, texts in block.words.items():
        codes = words.setdefault(place, Words()).codes(texts)
        if place is None:
            block.columns["series"] = codes[block.columns["series"]]
        else:
            block.columns["values"] = values = np.require(block.columns["values"], requirements="W")
            values[:, place] = recoded(values[:, place], codes)


def recoded(codes: Array, table: Array) -> Array:
    """``table[codes]`` for float codes, where NaN stays NaN."""
    return np.append(table, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.int64)]


def attach_labels(reading: Reading, source: Source, options: Options, run: Run, saved: Roles | None) -> None:
    """Append the columns of a label file, row for row."""
    header = reading.layouts[0].dialect.header if reading.layouts[0].dialect else None
    plain = Options(na=options.na, decimal=options.decimal, header=None if options.header is not False else False)
    layout = Layout(source, plain, numbered_header=header is not None and header[0] == "0")

    def choose(layout: Layout) -> Roles:
        columns = [c for c in layout.columns if not (c.unnamed and (c.tally.empty or c.position == 0))]
        names = tuple(column.name for column in columns)
        if saved and len(saved.labels) != len(names):
            message = f"{source.name} has the columns {listing(names)}, and the labels are {listing(saved.labels)}"
            raise SeqcutError(message, "give a label file like the one that the dataset was made from")
        coded, integers = roles_of.label_kind(layout, names)
        if saved:
            coded, integers = names if saved.labels[0] in saved.coded else (), saved.integer_label
        return Roles(labels=names, coded=coded, integer_label=integers)

    labels = _read_layouts([layout], plain, run, choose)
    rows, count = length(reading.table), length(labels.table)
    if rows != count:
        skipped = "; --skip-bad-rows left rows out, so use --label-column" * bool(reading.changes["bad_rows"])
        raise SeqcutError(
            f"{source.name} has {count:,} rows of labels, and the input has {rows:,} rows",
            f"give one label per row; {quote(layout.columns[0].sample[0])} was read as the first{skipped}",
        )
    roles, table = reading.roles, reading.table
    # Headerless files both have a c0.
    names = tuple(f"label {name}" if name in roles.inputs else name for name in labels.roles.labels)
    names = saved.labels if saved else names
    table["values"] = column_of(np.hstack([table["values"][p], labels.table["values"][p]]) for p in row_blocks(table))
    if labels.roles.coded:
        reading.words[len(roles.inputs)] = labels.words[0]
    coded = roles.coded + names * bool(labels.roles.coded)
    reading.roles = replace(roles, labels=names, coded=coded, integer_label=labels.roles.integer_label)
