"""Turning one chunk of an input into a block of numbers. These tasks run on threads or on Dask workers."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, Arrays
from seqcut.arrow import strings, to_arrow, to_numpy
from seqcut.ingest.formats.csv import records
from seqcut.ingest.formats.csv.dialect import Dialect
from seqcut.ingest.formats.csv.records import Records, Repeated, whole_column
from seqcut.ingest.formats.csv.text import TextChunk
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.parsing import fields, numbers, units
from seqcut.ingest.parsing.faults import bad_cell
from seqcut.ingest.parsing.fields import ConvertedColumn, Field, convert_column
from seqcut.ingest.parsing.layout import Layout, as_text
from seqcut.ingest.parsing.marks import marks_chooser
from seqcut.ingest.parsing.melt import melt_records
from seqcut.ingest.parsing.numbers import Kind, Style
from seqcut.ingest.parsing.schema import Column, Melt, Schema, WantedColumns
from seqcut.ingest.parsing.times import TimeReader
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import listing, quote
from seqcut.options import phrases
from seqcut.options.table import TableOptions
from seqcut.table.settings import Spelling
from seqcut.time import zones

_WATCHED_CELLS_PER_CHUNK = 64
_MANY_COLUMNS = 32  # From so many on, a call for each column costs more than one more copy of them all.


class SchemaChanged(SeqcutError):
    """The first rows did not show what a column holds or how its numbers are written, so reading must start again."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message)


class _NeedsCarefulParse(Exception):
    """A chunk that ``records.quick`` parsed has a suspect row, and must be parsed again by ``records.careful``."""


@dataclass
class ConvertedRows:
    """A block of rows whose cells have been converted to numbers and codes."""

    columns: Arrays  # "line" and "values"; also "time", "offset", "packed" and "keys" where they apply
    words: dict[str, Any] = field(default_factory=dict)  # for each coded value column, the text of each code
    key_words: dict[str, Any] = field(default_factory=dict)  # for each key column, the text of each code
    watched: dict[str, Any] = field(default_factory=dict)  # sample cells of each column in WantedColumns.watched
    left_out: Counter[str] = field(default_factory=Counter)  # how many lines or cells were left out, by reason


class Parsing(NamedTuple):
    """All that the quick parser is told about a CSV."""

    dialect: Dialect
    types: dict[int, Any]
    decimal: str
    markers: Sequence[str]


class _Fault(NamedTuple):
    """The cells of one column that could not be converted."""

    rows: Array  # true where the cell is bad
    column: str
    cells: Any  # all cells of the column, good and bad
    expected: str  # what the cells should have been; see bad_cell


def _number_field(
    marks: Callable[[Column], tuple[str, str]], wanted: WantedColumns, meaning: str | None, column: Column, name: str
) -> Field:
    """Return how to convert a column of numbers.

    ``meaning`` says what a letter after a number is, as ``--suffix`` does: "unit", "multiplier" or None if unstated.
    """
    tally = column.tally
    style = Style(*marks(column), tally.unit, name in wanted.integers, tally.truth, tally.suffix)
    if meaning == "multiplier" and tally.suffix != "KMB" and (base := units.base_of(tally.units)):
        return Field(column.position, name, replace(style, suffix=base, converts=True))
    if not tally.numeric and len(tally.units) == 1:  # One new row cannot show that its unit is shared.
        return Field(column.position, name, replace(style, suffix=next(iter(tally.units))))
    if meaning:
        style = replace(style, unit=numbers.ANY_SIGN)
    if meaning and tally.suffix in ("", "KMB"):
        style = replace(style, suffix=numbers.LETTERS if meaning == "unit" else "KMB")
    return Field(column.position, name, style)


def _suffix_meaning(column: Column, name: str, stated: dict[str, str], saved: Spelling | None) -> str | None:
    """Return "unit" or "multiplier" for the letters after a column's numbers, or None if their meaning is not given.

    ``stated`` holds the meanings from ``--suffix``, by casefolded column name.
    """
    meaning = stated.get(name.casefold())
    if column.tally.suffix == numbers.MIXED:  # Different units are converted, and never dropped.
        return meaning if meaning == "multiplier" and units.base_of(column.tally.units) else None
    if meaning:
        return meaning
    # A few new rows may all have the same letter, which proves nothing. The saved dataset shows that it multiplies.
    if saved and name in saved.multiplied and column.tally.suffix == "KMB":
        return "multiplier"
    return None


def _unclear_unit_error(source: str, column: Column, name: str, options: TableOptions) -> SeqcutError:
    """Return the error for a column with mixed units or signs, or with letters that may or may not multiply."""
    # A survey replaces digits by 1, so a cell from the first rows makes the better example.
    cells = [
        next((cell for cell in column.sample if _has_mark(cell, mark, column)), example)
        for mark, example in column.tally.doubtful.items()
    ]
    start = f"{source}: column {quote(column.name)} has cells like {listing(cells[:2])}"
    if column.tally.suffix == numbers.MIXED:
        base = units.base_of(column.tally.units)
        is_named = name.casefold() in map(
            str.casefold, options.features + options.target + options.known + options.static
        )
        return SeqcutError(
            f"{start}, which are in different units",
            add(suffix=f"{name}=multiplier").then(f"to read them all in {base}") if base else "write them in one unit",
            add(categorical=(*options.categorical, name)).when("they are kinds, and no amounts"),
            "" if is_named else use("leave it out with", exclude=(*options.exclude, name)),
        )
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


def _has_mark(cell: str, mark: str, column: Column) -> bool:
    """Return whether a cell of the column has this sign, letter or unit."""
    if column.tally.suffix == numbers.MIXED:
        return mark in (units.split(cell) or ())
    if mark:
        return mark in cell
    return cell[:1].isdigit() and cell[-1:].isdigit()


def _watched_positions(schema: Schema, wanted: WantedColumns) -> dict[str, int]:
    """Return the position of each watched column that this input holds as text."""
    columns = {name: schema.find(name) for name in wanted.watched}
    return {name: c.position for name, c in columns.items() if c and c.type is None and c.position >= 0}


def _commonest_decimal(parsed: list[Field]) -> str:
    """Return the decimal mark that most of these columns use, or a point if none holds numbers."""
    marks = Counter(field.style.decimal for field in parsed if field.style)
    return marks.most_common(1)[0][0] if marks else "."


class Converter:
    """Converts any chunk of one input. It holds only what that needs, because each worker is sent a copy."""

    def __init__(self, layout: Layout, schema: Schema, wanted: WantedColumns) -> None:
        options = layout.options
        self._source = layout.source.described
        self._dialect = layout.dialect
        self._surveyed = layout.surveyed
        self._markers = schema.markers
        self._skip_bad = options.skip_bad_rows
        self._blanks = ("", *(marker.strip() for marker in options.na))
        self._sentinels = numbers.missing_numbers(options)
        marks = marks_chooser(layout, schema, wanted.spelling)
        stated_meanings = {name.casefold(): meaning for name, meaning in map(phrases.suffix, options.suffix)}
        # The reader raises the first of these errors if the units are still unclear after a survey of all rows.
        self.unit_errors: list[SeqcutError] = []

        def number_field(column: Column, name: str) -> Field:
            known_as = schema.features[0] if schema.melt and not schema.find(name) else name
            meaning = _suffix_meaning(column, known_as, stated_meanings, wanted.spelling)
            if column.tally.doubtful and not meaning:
                self.unit_errors.append(_unclear_unit_error(schema.name, column, known_as, options))
            return _number_field(marks, wanted, meaning, column, name)

        def text_field(name: str) -> Field:
            return Field(schema.need(name).position, name)

        self.values = [
            text_field(name) if name in wanted.coded else number_field(schema.need(name), name)
            for name in wanted.values
        ]
        self._keys = list(map(text_field, wanted.keys))
        self._ids = wanted.ids
        self._pivoted = dict.fromkeys(schema.pivoted, phrases.pivot(options.pivot)[1]) if options.pivot else {}
        self.time = TimeReader(schema, wanted.time, options, number_field)
        self._watched = _watched_positions(schema, wanted)
        self._constants = {c.position: c.constant for c in schema.columns if c.constant is not None}
        self._prepare_melt(schema.melt, number_field)
        self._parsed_fields = [f for f in self.values + self.time.fields + self._melted_fields if f.position >= 0]
        self._record_number_formats(schema)
        self.parsing = self._dialect and Parsing(self._dialect, self._arrow_types(), self.decimal, self._markers)

    def for_source(self, source: Source) -> "Converter":
        """Return a converter for another input that is written in just the same way."""
        converter = copy.copy(self)
        converter._source = source.described
        return converter

    def _prepare_melt(self, melt: Melt | None, number_field: Callable[[Column, str], Field]) -> None:
        """Store how to convert the melted columns of a wide table. ``melt`` is None for any other table."""
        self._melted_fields: list[Field] = []
        self._melted_names: Any = None
        self._trimmed = False
        if melt:
            self._melted_fields = [number_field(column, column.name) for column in melt.columns]
            self._melted_names = strings(melt.names)
            self._trimmed = melt.trimmed

    def _record_number_formats(self, schema: Schema) -> None:
        """Set ``decimal``, ``suffixes``, ``units`` and ``marks``, which describe how the numbers are written."""
        self.decimal = _commonest_decimal(self._parsed_fields)
        self.suffixes = {f.name: f.style.suffix for f in self.values if f.style and f.style.suffix}
        if any(f.style and f.style.suffix == numbers.STATUS for f in self._melted_fields):
            self.suffixes[schema.features[0]] = numbers.STATUS
        written = {f.name: f.style.suffix or f.style.unit for f in self.values if f.style}
        self.units = {name: unit for name, unit in written.items() if unit not in numbers.NO_UNITS}
        self.marks = {f.name: f.style.decimal + f.style.thousands for f in self.values if f.style}
        style = self._melted_fields[0].style if self._melted_fields else None
        if style:
            self.marks[schema.features[0]] = style.decimal + style.thousands

    def __call__(self, chunk: TextChunk | Records) -> ConvertedRows:
        """Return the converted rows of a chunk of CSV text or of typed records."""
        if isinstance(chunk, Records):
            return self._convert_records(chunk, quick=False)
        return Converter.convert_together([self], [chunk])[0]

    @staticmethod
    def convert_together(converters: Sequence["Converter"], chunks: Sequence[TextChunk]) -> list[ConvertedRows]:
        """Convert each chunk of CSV by its converter. The converters must be equal in their ``parsing``.

        The quick parser is tried on all the chunks at once, then on each, and the careful one comes last.
        """
        parsing = converters[0].parsing
        assert parsing
        tidied = [records.tidy(chunk, parsing.dialect) for chunk in chunks]
        texts = [text for text, _ in tidied]
        parsed = records.quick_together(texts, *parsing) if len(texts) > 1 else None
        blocks = []
        for number, (converter, (text, footer)) in enumerate(zip(converters, tidied, strict=True)):
            block = ConvertedRows({})
            if text.lines:
                block = converter._convert_text(text, parsed[number] if parsed else records.quick(text, *parsing))
            block.left_out += footer
            blocks.append(block)
        return blocks

    def _convert_text(self, text_chunk: TextChunk, parsed: Records | None) -> ConvertedRows:
        """Convert a chunk of CSV from what the quick parser made of it, or else by the careful one."""
        assert self._dialect
        if parsed:
            with suppress(_NeedsCarefulParse):
                return self._convert_records(parsed, quick=True)
        valued = [f.position for f in self._parsed_fields if f.style or f in self.time.fields]
        parsed = records.careful(text_chunk, self._dialect, self._source, self._skip_bad, valued)
        return self._convert_records(parsed, quick=False)

    def _arrow_types(self) -> dict[int, Any]:
        """Return, by position, the type as which Arrow's parser is to read each column."""
        types = dict.fromkeys(self._watched.values(), pa.string())
        for each in self._parsed_fields:
            style = each.style
            if not style or style.decimal != self.decimal or style.unit or style.truth or style.suffix or style.prefix:
                types[each.position] = pa.string()
            elif style.integers:
                types[each.position] = pa.int64()
            else:
                types[each.position] = pa.float64()
        if self.time.plain_iso and self.time.fields[0].position >= 0:
            types[self.time.fields[0].position] = pa.timestamp("us")
        # A column may be a key as well as a value or the time, and a key is text.
        return types | dict.fromkeys((f.position for f in self._keys if f.position >= 0), pa.string())

    def _convert_records(self, parsed: Records, quick: bool) -> ConvertedRows:
        """Convert parsed rows, and drop or refuse those that have a bad cell.

        ``quick`` says that the rows come from ``records.quick``. A suspect row then raises ``_NeedsCarefulParse``.
        """
        if self._melted_fields:
            parsed = self._melt(parsed, quick)
        for position, text in self._constants.items():
            parsed.columns[position] = Repeated(strings([text]), np.zeros(len(parsed.lines), np.int32))
        block, faults = self._convert_columns(parsed)
        if quick and (faults or self._may_hold_blank_lines(block)):
            raise _NeedsCarefulParse
        while faults:
            parsed = self._drop_or_refuse(faults, parsed, block.columns, len(self._melted_fields) or 1)
            block, faults = self._convert_columns(parsed)
        for name, position in self._watched.items():
            block.watched[name] = self._sample_cells(parsed.columns[position])
        return block

    def _may_hold_blank_lines(self, block: ConvertedRows) -> bool:
        """Return whether some row has no value at all, in a table with no time or id that would expose a blank line."""
        if self.time.fields or self._melted_fields or self._ids or not self.values:
            return False
        return bool(np.isnan(block.columns["values"]).all(axis=1).any())

    def _sample_cells(self, cells: Any) -> list[str]:
        """Return a few evenly spaced cells of a text column, leaving out the missing ones."""
        if isinstance(cells, Repeated):
            cells = cells.cells
        cells = numbers.without_missing(cells, self._markers).drop_null()
        count = min(len(cells), _WATCHED_CELLS_PER_CHUNK)
        picks = np.unique(np.linspace(0, len(cells) - 1, count).astype(np.int64))
        return cells.take(to_arrow(picks)).to_pylist()

    def _to_numbers(self, cells: Any, style: Style) -> ConvertedColumn:
        convert = fields.as_integers if style.integers else fields.as_numbers
        return convert(cells, style, self._markers, self._sentinels)

    def _floats_at_once(self, columns: list[Any]) -> Array | None:
        """Return the numbers of some columns as (columns, rows) if all were parsed as floats, and otherwise None."""
        floats = pa.float64()
        if not all(isinstance(column, pa.Array) and column.type == floats for column in columns):
            return None
        return self._to_numbers(pa.concat_arrays(columns), Style()).values.reshape(len(columns), -1)

    def _melt(self, parsed: Records, quick: bool) -> Records:
        """Convert the melted columns of wide rows to numbers, and return a long row for each of their cells."""
        melted = self._melted_fields
        columns = [parsed.columns[f.position] for f in melted]
        if (values := self._floats_at_once(columns)) is None:
            converted = [self._to_numbers(cells, f.style or Style()) for f, cells in zip(melted, columns, strict=True)]
            faults = [
                _Fault(column.bad, f.name, cells, "number")
                for column, f, cells in zip(converted, melted, columns, strict=True)
                if column.bad is not None and column.bad.any()
            ]
            if faults:
                if quick:
                    raise _NeedsCarefulParse
                return self._melt(self._drop_or_refuse(faults, parsed, {}, 1), quick)
            values = np.stack([column.values for column in converted])
        others = parsed.columns.keys() - {f.position for f in melted}
        wide = Records({position: parsed.columns[position] for position in others}, parsed.lines, parsed.left_out)
        return melt_records(wide, np.ascontiguousarray(values.T), self._melted_names, self._trimmed)

    def _convert_columns(self, parsed: Records) -> tuple[ConvertedRows, list[_Fault]]:
        """Return the rows as numbers, and a fault for each column that has bad cells."""
        block = ConvertedRows({"line": parsed.lines}, left_out=parsed.left_out)
        faults = []
        if self.time.fields:
            faults += self._add_time(block, parsed)
        if self._keys:
            faults += self._add_keys(block, parsed)
        faults += self._add_values(block, parsed)
        return block, faults

    def _add_time(self, block: ConvertedRows, parsed: Records) -> list[_Fault]:
        """Add the time columns to the block, and return the faults for bad times and unknown zones."""
        columns, bad = self.time(parsed.columns)
        block.columns |= columns
        expected = "time" if self.time.kind == "numbers" else "date"
        wrong = {expected: bad}
        if "offset" in columns:
            wrong["zone"] = (columns["offset"] == zones.UNKNOWN) & ~bad
        name = ",".join(f.name for f in self.time.fields)
        return [_Fault(rows, name, self.time.text(parsed.columns), what) for what, rows in wrong.items() if rows.any()]

    def _add_keys(self, block: ConvertedRows, parsed: Records) -> list[_Fault]:
        """Add the codes of the key columns to the block, and return a fault if all ids of some row are blank."""
        keys = np.empty((len(parsed.lines), len(self._keys)), np.int32)
        blank_ids = []
        for place, key in enumerate(self._keys):
            keys[:, place], blank, block.key_words[key.name] = convert_column(
                parsed.columns[key.position], fields.as_keys
            )
            if key.name in self._ids:
                blank_ids.append(blank)
        block.columns["keys"] = keys
        # One of several id columns may be blank, but not all.
        if not blank_ids or any(blank is None for blank in blank_ids):
            return []
        rows = np.logical_and.reduce(np.array(blank_ids))
        if rows.any():
            return [_Fault(rows, self._ids[0], parsed.columns[self._keys[0].position], "id")]
        return []

    def _add_values(self, block: ConvertedRows, parsed: Records) -> list[_Fault]:
        """Add the value columns to the block, and return a fault for each column that has bad cells."""
        if len(self.values) >= _MANY_COLUMNS and all(f.style and not f.style.integers for f in self.values):
            floats = self._floats_at_once([parsed.columns[f.position] for f in self.values])
            if floats is not None:
                block.columns["values"] = np.ascontiguousarray(floats.T)
                return []
        values = np.empty((len(parsed.lines), len(self.values)))
        faults = []
        for place, (position, name, style) in enumerate(self.values):
            if style:
                convert = partial(self._to_numbers, style=style)
            else:
                convert = partial(fields.as_categories, blanks=self._blanks)
            values[:, place], wrong, block.words[name] = convert_column(parsed.columns[position], convert)
            if wrong is not None and wrong.any():
                expected = "integer" if style and style.integers else "number"
                faults.append(_Fault(wrong, self._pivoted.get(name, name), parsed.columns[position], expected))
        block.columns["values"] = values
        return faults

    def _drop_or_refuse(self, faults: list[_Fault], parsed: Records, columns: Arrays, per_line: int) -> Records:
        """Return the rows that have no bad cell under ``--skip-bad-rows``. Otherwise refuse one bad cell.

        Bad times are refused first, and then the earliest line. Ambiguous numbers and unknown zones are never skipped.
        ``columns`` holds what was converted so far, and ``per_line`` is how many rows one line of the file gives.
        """
        described = []
        for fault in faults:
            row = int(fault.rows.argmax())
            cell, expected = self._diagnose(fault, row, columns)
            priority = 0 if expected in ("date", "time") else 1
            described.append((priority, parsed.lines[row] // per_line, fault.column, cell, expected))
        for _, line, name, cell, expected in sorted(described):
            ambiguous = numbers.kind(cell) in (Kind.POINT_OR_THOUSANDS, Kind.COMMA_OR_THOUSANDS)
            if not self._skip_bad or (ambiguous and expected == "number") or expected == "zone":
                raise bad_cell(self._source.at(line), name, cell, expected)
        keep = ~np.logical_or.reduce([fault.rows for fault in faults])
        parsed.left_out["bad_rows"] += int((~keep).sum())
        return parsed.select(keep)

    def _diagnose(self, fault: _Fault, row: int, columns: Arrays) -> tuple[str, str]:
        """Return the text of the bad cell in ``row``, and the ``expected`` with which ``bad_cell`` explains it best.

        Raise ``SchemaChanged`` if the cell is a number in another style and the input has not been surveyed yet.
        """
        cells = whole_column(fault.cells)
        cell = (as_text(cells[row : row + 1]).to_pylist()[0] or "").strip()
        expects_number = fault.expected in ("time", "number", "integer")
        if expects_number and not self._surveyed and (numbers.CellKinds({cell: 1}).numeric or units.split(cell)):
            raise SchemaChanged
        if fault.column in self._pivoted.values() and numbers.kind(cell) is Kind.WORD:
            return cell, "pivoted number"
        if fault.expected == "number" and not self._ids and _looks_like_series_id(cells, columns):
            return cell, "series"
        if fault.expected == "number" and _holds_no_number(cells, fault.rows, self._markers):
            return cell, "text"
        return cell, fault.expected


def _looks_like_series_id(cells: Any, columns: Arrays) -> bool:
    """Return whether times repeat, and a text column with few distinct values differs between the rows of each time."""
    time = [columns[name] for name in ("time", "packed") if name in columns]
    if not time or not pa.types.is_string(cells.type):
        return False
    coded = cells.dictionary_encode()
    distinct_times = np.unique(np.stack(time), axis=1).shape[1]
    distinct_pairs = np.unique(np.stack([*time, to_numpy(coded.indices, -1)]), axis=1).shape[1]
    has_few_values = 2 * len(coded.dictionary) <= len(cells)
    return has_few_values and distinct_pairs == len(cells) and distinct_times < len(cells)


def _holds_no_number(cells: Any, bad: Array, markers: Sequence[str]) -> bool:
    """Return whether a column has several cells that are not missing, all bad, and the first 200 of them are words."""
    present = numbers.without_missing(as_text(cells), markers).drop_null()
    return int(bad.sum()) >= len(present) > 1 and all(numbers.kind(c) is Kind.WORD for c in present[:200].to_pylist())
