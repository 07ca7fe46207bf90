"""Turning one chunk of an input into a block of numbers. These tasks run on threads or on Dask workers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, Arrays
from seqcut.arrow import strings, to_arrow, to_numpy
from seqcut.ingest.formats.csv import records
from seqcut.ingest.formats.csv.records import Records, Repeated, whole_column
from seqcut.ingest.formats.csv.text import TextChunk
from seqcut.ingest.parsing import fields, numbers
from seqcut.ingest.parsing.faults import bad_cell
from seqcut.ingest.parsing.fields import ConvertedColumn, Field, once_each
from seqcut.ingest.parsing.layout import Layout, as_text
from seqcut.ingest.parsing.melt import melted
from seqcut.ingest.parsing.numbers import Kind, Style
from seqcut.ingest.parsing.schema import MELTED_VALUE, Column, Schema, WantedColumns
from seqcut.ingest.parsing.times import TimeReader
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import listing, quote
from seqcut.options import phrases
from seqcut.table.settings import Spelling
from seqcut.time import zones

_WATCHED_CELLS = 64


class SchemaChanged(SeqcutError):
    """The first rows did not show what a column holds, or how its numbers are written. The read stage starts again."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message)


class _Irregular(Exception):
    """Some row of a chunk that was parsed quickly needs a closer look."""


@dataclass
class ConvertedRows:
    """Some rows, converted."""

    columns: Arrays  # line, values and, where they apply, time, offset, packed and keys
    words: dict[str, Any] = field(default_factory=dict)  # what the codes among the values stand for
    key_words: dict[str, Any] = field(default_factory=dict)
    watched: dict[str, Any] = field(default_factory=dict)  # some cells of the columns left out
    left_out: Counter[str] = field(default_factory=Counter)


class _Fault(NamedTuple):
    rows: Array  # true where the cell is bad
    column: str
    cells: Any
    expected: str


def _marks_chooser(layout: Layout, schema: Schema, saved: Spelling | None) -> Callable[[Column], tuple[str, str]]:
    """Return a function that gives the decimal mark and the thousands mark of a column of this input."""
    options, sep = layout.options, layout.dialect.sep if layout.dialect else ","
    evidence = numbers.decimal_evidence(c.tally for c in layout.schema.columns if c.type is None)
    if saved and not (options.decimal or options.thousands):
        settled = _settled_marks(schema, sep, saved)
    else:
        settled = {}
    # The columns of a wide table all become one.
    melted = settled.get(schema.features[0]) if schema.melt else None
    return lambda column: (
        settled.get(column.name) or melted or numbers.choose_marks(column.tally, evidence, sep, options)
    )


def _settled_marks(schema: Schema, sep: str, saved: Spelling) -> dict[str, tuple[str, str]]:
    """Return the marks that a dataset's columns had, unless the new file shows that it is written another way."""
    settled = {}
    for name in saved.marks:
        if column := schema.find(name):
            decimal, thousands = saved.marks[name][0], saved.marks[name][1:]
            if schema.melt and column.position == MELTED_VALUE:
                shown = schema.melt.columns
            else:
                shown = [column]
            took_up_commas = decimal == sep == "," and saved.sep != ","
            if took_up_commas or numbers.decimal_evidence(c.tally for c in shown if c.type is None) not in (
                "",
                decimal,
            ):
                return {}
            if thousands:
                settled[column.name] = decimal, thousands
    return settled


def _number_field(
    marks: Callable[[Column], tuple[str, str]], wanted: WantedColumns, how: str | None, column: Column, name: str
) -> Field:
    """Return how to convert a column. ``how`` is what ``--suffix`` says of it."""
    tally = column.tally
    style = Style(*marks(column), tally.unit, name in wanted.integers, tally.truth, tally.suffix)
    if how:
        style = replace(style, unit=numbers.ANY_SIGN)
    if how and tally.suffix in ("", "KMB"):
        style = replace(style, suffix=numbers.LETTERS if how == "unit" else "KMB")
    return Field(column.position, name, style)


def _doubt(source: str, column: Column, name: str) -> SeqcutError:
    """Return the refusal of a column whose signs differ, or whose letters may be units or multipliers."""
    # A survey levels the digits, so the first rows have the better examples.
    cells = [
        next((cell for cell in column.sample if mark and mark in cell), example)
        for mark, example in column.tally.doubtful.items()
    ]
    start = f"{source}: column {quote(column.name)} has cells like {listing(cells[:2])}"
    if column.tally.suffix == "KMB":
        as_unit = add(suffix=f"{name}=unit").when("it is a unit or a flag, to be dropped")
        return SeqcutError(
            f"{start}, whose letter has no sure meaning",
            as_unit,
            add(suffix=f"{name}=multiplier").when("it multiplies"),
        )
    return SeqcutError(
        f"{start}, which may be in different units",
        "write them alike",
        add(suffix=f"{name}=unit").then("to drop the signs"),
    )


def _watched_positions(schema: Schema, wanted: WantedColumns) -> dict[str, int]:
    found = {name: schema.find(name) for name in wanted.watched}
    return {name: c.position for name, c in found.items() if c and c.type is None and c.position >= 0}


def _commonest_decimal(parsed: list[Field]) -> str:
    marks = Counter(field.style.decimal for field in parsed if field.style)
    return marks.most_common(1)[0][0] if marks else "."


class Converter:
    """All that is needed to convert any chunk of one input, and no more, since workers are sent a copy."""

    def __init__(self, layout: Layout, schema: Schema, wanted: WantedColumns) -> None:
        options = layout.options
        self._source, self._dialect, self._surveyed = layout.source.described, layout.dialect, layout.surveyed
        self._markers, self._skip_bad = schema.markers, options.skip_bad_rows
        self._blanks = ("", *(marker.strip() for marker in options.na))
        self._sentinels = numbers.missing_numbers(options)
        marks = _marks_chooser(layout, schema, wanted.spelling)
        said = {name.casefold(): how for name, how in map(phrases.suffix, options.suffix)}
        self.doubts: list[SeqcutError] = []  # which stand if all rows do not settle them

        def number(column: Column, name: str) -> Field:
            known_as = schema.features[0] if schema.melt and not schema.find(name) else name
            how = said.get(known_as.casefold())
            # A few new rows may all have one letter, which their dataset has shown to multiply.
            if not how and wanted.spelling and known_as in wanted.spelling.multiplied and column.tally.suffix == "KMB":
                how = "multiplier"
            if column.tally.doubtful and not how:
                self.doubts.append(_doubt(schema.name, column, known_as))
            return _number_field(marks, wanted, how, column, name)

        def text(name: str) -> Field:
            return Field(schema.need(name).position, name)

        self.values = [
            text(name) if name in wanted.coded else number(schema.need(name), name) for name in wanted.values
        ]
        self._keys, self._ids = list(map(text, wanted.keys)), wanted.ids
        self.time = TimeReader(schema, wanted.time, options, number)
        self._watched = _watched_positions(schema, wanted)
        self._constants = {c.position: c.constant for c in schema.columns if c.constant is not None}
        melt = schema.melt
        if melt:
            self._melted = [number(column, column.name) for column in melt.columns]
        else:
            self._melted = []
        self._melted_names: Any = strings(melt.names) if melt else None
        self._trimmed = bool(melt and melt.trimmed)
        self._parsed = [f for f in self.values + self.time.fields + self._melted if f.position >= 0]
        self._note_spelling(schema)

    def _note_spelling(self, schema: Schema) -> None:
        """Keep how the numbers are written, for the notices and the recipe."""
        self.decimal = _commonest_decimal(self._parsed)
        self.suffixes = {f.name: f.style.suffix for f in self.values if f.style and f.style.suffix}
        if any(f.style and f.style.suffix == numbers.STATUS for f in self._melted):
            self.suffixes[schema.features[0]] = numbers.STATUS
        self.marks = {f.name: f.style.decimal + f.style.thousands for f in self.values if f.style}
        if self._melted and (style := self._melted[0].style):
            self.marks[schema.features[0]] = style.decimal + style.thousands

    def __call__(self, chunk: TextChunk | Records) -> ConvertedRows:
        if isinstance(chunk, Records):
            return self._block(chunk, hopeful=False)
        assert self._dialect
        text_chunk, footer = records.tidy(chunk, self._dialect)
        block = self._of_text(text_chunk) if text_chunk.lines else ConvertedRows({})
        block.left_out += footer
        return block

    def _of_text(self, text_chunk: TextChunk) -> ConvertedRows:
        assert self._dialect
        if found := records.quick(text_chunk, self._dialect, self._types(), self.decimal, self._markers):
            try:
                return self._block(found, hopeful=True)
            except _Irregular:
                pass
        valued = [f.position for f in self._parsed if f.style or f in self.time.fields]
        return self._block(
            records.careful(text_chunk, self._dialect, self._source, self._skip_bad, valued), hopeful=False
        )

    def _types(self) -> dict[int, Any]:
        """Return, by position, the type as which Arrow's parser is to read each column."""
        types = dict.fromkeys(self._watched.values(), pa.string())
        for each in self._parsed:
            style = each.style
            if not style or style.decimal != self.decimal or style.unit or style.truth or style.suffix or style.prefix:
                types[each.position] = pa.string()
            else:
                types[each.position] = pa.int64() if style.integers else pa.float64()
        if self.time.plain_iso and self.time.fields[0].position >= 0:
            types[self.time.fields[0].position] = pa.timestamp("us")
        # A column may be a key as well as a value or the time, and a key is text.
        return types | dict.fromkeys((f.position for f in self._keys if f.position >= 0), pa.string())

    def _block(self, found: Records, hopeful: bool) -> ConvertedRows:
        if self._melted:
            found = self._melt(found, hopeful)
        for position, text in self._constants.items():
            found.columns[position] = Repeated(strings([text]), np.zeros(len(found.lines), np.int32))
        block, faults = self._convert(found)
        blank = (
            hopeful
            and not (self.time.fields or self._melted or self._ids)
            and np.isnan(block.columns["values"]).all(axis=1).any()
        )
        if (hopeful and faults) or (blank and self.values):
            raise _Irregular
        while faults:
            found = self._without(faults, found, block.columns, len(self._melted) or 1)
            block, faults = self._convert(found)
        for name, position in self._watched.items():
            cells = found.columns[position]
            cells = numbers.without_missing(
                cells.cells if isinstance(cells, Repeated) else cells, self._markers
            ).drop_null()
            picks = np.unique(np.linspace(0, len(cells) - 1, min(len(cells), _WATCHED_CELLS)).astype(np.int64))
            block.watched[name] = cells.take(to_arrow(picks)).to_pylist()
        return block

    def _numbers(self, cells: Any, style: Style) -> ConvertedColumn:
        return (fields.as_integers if style.integers else fields.as_numbers)(
            cells, style, self._markers, self._sentinels
        )

    def _melt(self, found: Records, hopeful: bool) -> Records:
        columns = [found.columns[f.position] for f in self._melted]
        if all(column.type == pa.float64() for column in columns):
            values = self._numbers(pa.concat_arrays(columns), Style()).values.reshape(len(columns), -1)
        else:
            converted = [
                self._numbers(cells, f.style or Style()) for f, cells in zip(self._melted, columns, strict=True)
            ]
            parts = zip(converted, self._melted, columns, strict=True)
            if faults := [
                _Fault(c.bad, f.name, cells, "number") for c, f, cells in parts if c.bad is not None and c.bad.any()
            ]:
                if hopeful:
                    raise _Irregular
                return self._melt(self._without(faults, found, {}, 1), hopeful)
            values = np.stack([c.values for c in converted])
        others = found.columns.keys() - {f.position for f in self._melted}
        wide = Records({position: found.columns[position] for position in others}, found.lines, found.left_out)
        return melted(wide, np.ascontiguousarray(values.T), self._melted_names, self._trimmed)

    def _convert(self, found: Records) -> tuple[ConvertedRows, list[_Fault]]:
        """Return the rows as numbers, and the faults of those columns that have bad cells."""
        block = ConvertedRows({"line": found.lines}, left_out=found.left_out)
        faults = self._add_time(block, found) if self.time.fields else []
        faults += self._add_keys(block, found) if self._keys else []
        return block, faults + self._add_values(block, found)

    def _add_time(self, block: ConvertedRows, found: Records) -> list[_Fault]:
        columns, bad = self.time(found.columns)
        block.columns |= columns
        wrong = {"time" if self.time.kind == "numbers" else "date": bad}
        if "offset" in columns:
            wrong["zone"] = (columns["offset"] == zones.UNKNOWN) & ~bad
        name = ",".join(f.name for f in self.time.fields)
        return [_Fault(rows, name, self.time.text(found.columns), what) for what, rows in wrong.items() if rows.any()]

    def _add_keys(self, block: ConvertedRows, found: Records) -> list[_Fault]:
        keys, blank_ids = np.empty((len(found.lines), len(self._keys)), np.int32), []
        for place, key in enumerate(self._keys):
            keys[:, place], blank, block.key_words[key.name] = once_each(found.columns[key.position], fields.as_keys)
            if key.name in self._ids:
                blank_ids.append(blank)
        block.columns["keys"] = keys
        # One of several id columns may be blank, but not all.
        if not blank_ids or any(blank is None for blank in blank_ids):
            return []
        rows = np.logical_and.reduce(np.array(blank_ids))
        if rows.any():
            return [_Fault(rows, self._ids[0], found.columns[self._keys[0].position], "id")]
        return []

    def _add_values(self, block: ConvertedRows, found: Records) -> list[_Fault]:
        values, faults = np.empty((len(found.lines), len(self.values))), []
        for place, (position, name, style) in enumerate(self.values):
            if style:
                convert = partial(self._numbers, style=style)
            else:
                convert = partial(fields.as_categories, blanks=self._blanks)
            values[:, place], wrong, block.words[name] = once_each(found.columns[position], convert)
            if wrong is not None and wrong.any():
                faults.append(
                    _Fault(wrong, name, found.columns[position], "integer" if style and style.integers else "number")
                )
        block.columns["values"] = values
        return faults

    def _without(self, faults: list[_Fault], found: Records, columns: Arrays, per_line: int) -> Records:
        """Raise for the bad cell that matters most; or, where bad rows may be skipped, leave them out."""
        described = []
        for bad, name, cells, expected in faults:
            row, cells = int(bad.argmax()), whole_column(cells)
            cell = (as_text(cells[row : row + 1]).to_pylist()[0] or "").strip()
            if (
                expected in ("time", "number", "integer")
                and not self._surveyed
                and numbers.CellKinds({cell: 1}).numeric
            ):
                raise SchemaChanged
            if expected == "number" and not self._ids and _tells_apart(cells, columns):
                expected = "series"
            elif expected == "number" and _holds_no_number(cells, bad, self._markers):
                expected = "text"
            described.append((expected not in ("date", "time"), found.lines[row] // per_line, name, cell, expected))
        for _, line, name, cell, expected in sorted(described):
            ambiguous = numbers.kind(cell) in (Kind.POINT_OR_THOUSANDS, Kind.COMMA_OR_THOUSANDS)
            if not self._skip_bad or (ambiguous and expected == "number") or expected == "zone":
                raise bad_cell(self._source.at(line), name, cell, expected)
        keep = ~np.logical_or.reduce([fault.rows for fault in faults])
        found.left_out["bad_rows"] += int((~keep).sum())
        return found.select(keep)


def _tells_apart(cells: Any, columns: Arrays) -> bool:
    """Return whether times repeat, and a column that has few values differs wherever they do."""
    time = [columns[name] for name in ("time", "packed") if name in columns]
    if not time or not pa.types.is_string(cells.type):
        return False
    coded = cells.dictionary_encode()
    times, pairs = (np.unique(np.stack(keys), axis=1).shape[1] for keys in (time, [*time, to_numpy(coded.indices, -1)]))
    return 2 * len(coded.dictionary) <= len(cells) == pairs > times


def _holds_no_number(cells: Any, bad: Array, markers: Sequence[str]) -> bool:
    """Return whether every cell that is not missing is a bad one, and a word."""
    given = numbers.without_missing(as_text(cells), markers).drop_null()
    return int(bad.sum()) >= len(given) > 1 and all(numbers.kind(c) is Kind.WORD for c in given[:200].to_pylist())
