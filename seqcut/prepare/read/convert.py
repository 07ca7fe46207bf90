"""Turning one piece of an input into a block of numbers. These tasks run on threads or on Dask workers."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import Array, Arrays
from seqcut.core.step import SECOND
from seqcut.prepare.read import records
from seqcut.prepare.read.layout import Layout, as_text
from seqcut.prepare.read.records import Records
from seqcut.prepare.read.text import Chunk
from seqcut.prepare.read.value import Column, Heading, Wanted
from seqcut.prepare.spelling import dates, numbers
from seqcut.prepare.spelling.faults import bad_cell
from seqcut.prepare.spelling.numbers import Kind, Style
from seqcut.store.arrow import cast, pc, strings, to_arrow, to_numpy

_WATCHED_CELLS = 64


class Misled(Exception):
    """The first rows did not show what a column holds, or how its numbers are written."""


@dataclass
class Block:
    """Some rows, converted."""

    columns: Arrays  # line, values and, where they apply, time, offset, packed and keys
    words: dict[str, Any] = field(default_factory=dict)  # what the codes among the values stand for
    key_words: dict[str, Any] = field(default_factory=dict)
    watched: dict[str, list[str]] = field(default_factory=dict)  # some cells of the columns left out
    left_out: Counter[str] = field(default_factory=Counter)


class _Fault(NamedTuple):
    rows: Array  # true where the cell is bad
    column: str
    cells: Any
    expected: str


@dataclass(frozen=True)
class _Field:
    position: int
    name: str
    style: Style | None = None  # None for text


class Converter:
    """All that is needed to convert any piece of one input, and no more, since workers are sent a copy."""

    def __init__(self, layout: Layout, heading: Heading, wanted: Wanted) -> None:
        options = layout.options
        self._source, self._dialect, self._surveyed = layout.source.described, layout.dialect, layout.surveyed
        self._markers, self._skip_bad = heading.markers, options.skip_bad_rows
        self._blanks = ("", *(marker.strip() for marker in options.na))
        self._sentinels = numbers.missing_numbers(options)
        evidence = numbers.decimal_evidence(c.tally for c in layout.heading.columns if c.type is None)
        sep = layout.dialect.sep if layout.dialect else ","

        def number(column: Column, name: str, integers: bool = False) -> _Field:
            tally = column.tally
            decimal, thousands = numbers.choose_marks(tally, evidence, sep, options)
            return _Field(column.position, name, Style(decimal, thousands, tally.unit, integers, tally.truth))

        def text(name: str) -> _Field:
            return _Field(heading.need(name).position, name)

        self.values = [
            text(name) if name in wanted.coded else number(heading.need(name), name, name in wanted.integers)
            for name in wanted.values
        ]
        self._keys, self._ids = list(map(text, wanted.keys)), wanted.ids
        self._time = list(map(text, wanted.time))
        self._watched = {name: c.position for name in wanted.watched if (c := heading.find(name)) and c.type is None}

        self.date_format: dates.Format | None = None
        self.zone: str | None = None
        self.numeric_time = False
        time = [heading.need(name) for name in wanted.time]
        strptime = dates.strptime_of(options.time_format)
        if len(time) == 1 and time[0].temporal:
            self.zone = getattr(time[0].type, "tz", None)
        elif len(time) == 1 and not strptime and (time[0].tally.numeric or options.time_format):
            self._time, self.numeric_time = [number(time[0], wanted.time[0])], True
        elif time:
            # With no format that fits, the first cell will be named as the bad one.
            self.date_format = dates.detect(heading.date_cells(time), strptime)[0] or dates.Format("(?P<y>x^)", False)
        styles = [f.style for f in self.values + self._time if f.style]
        self.decimal = Counter(style.decimal for style in styles).most_common(1)[0][0] if styles else "."

    @property
    def zoned(self) -> bool:
        return bool(self.zone or (self.date_format and self.date_format.zoned))

    def __call__(self, piece: Chunk | Records) -> Block:
        block = self._block(piece) if isinstance(piece, Records) else self._parsed(piece)
        assert block
        return block

    def _parsed(self, piece: Chunk) -> Block | None:
        assert self._dialect
        chunk, footer = records.tidy(piece, self._dialect)
        if not chunk.lines:
            return Block({}, left_out=footer)
        block = None
        if found := records.quick(chunk, self._dialect, self._types(), self.decimal, self._markers):
            block = self._block(found, hopeful=True)
        if block is None:
            valued = [f.position for f in self.values if f.style] + [f.position for f in self._time]
            block = self._block(records.careful(chunk, self._dialect, self._source, self._skip_bad, valued))
        assert block
        block.left_out += footer
        return block

    def _types(self) -> dict[int, Any]:
        types = dict.fromkeys(self._watched.values(), pa.string())
        for f in self.values + self._time + self._keys:
            plain = f.style and f.style.decimal == self.decimal and not (f.style.unit or f.style.truth)
            types[f.position] = (pa.int64() if f.style.integers else pa.float64()) if f.style and plain else pa.string()
        if self.date_format and self.date_format.iso_suffix == 0 and len(self._time) == 1:
            types[self._time[0].position] = pa.timestamp("us")
        return types

    def _block(self, found: Records, hopeful: bool = False) -> Block | None:
        """None if ``hopeful`` and some row needs a closer look."""
        block = Block({"line": found.lines}, left_out=found.left_out)
        faults: list[_Fault] = []
        if self._time:
            faults.append(self._read_time(found, block))
        if self._keys:
            faults += self._read_keys(found, block)
        values = block.columns["values"] = np.empty((len(found.lines), len(self.values)))
        for place, f in enumerate(self.values):
            cells = found.columns[f.position]
            if f.style:
                values[:, place], bad = self._numbers(cells, f.style, self._sentinels)
                faults.append(_Fault(bad, f.name, cells, "integer" if f.style.integers else "number"))
            else:
                coded = numbers.without_missing(as_text(cells), self._blanks).dictionary_encode()
                values[:, place] = to_numpy(coded.indices.cast(pa.float64()), np.nan)
                block.words[f.name] = coded.dictionary

        faults = [fault for fault in faults if fault.rows.any()]
        if hopeful and (faults or (not self._time and np.isnan(values).all(axis=1).any())):
            return None
        if faults:
            self._judge(faults, found)
            keep = ~np.logical_or.reduce([fault.rows for fault in faults])
            found.left_out["bad_rows"] += int((~keep).sum())
            return self._block(found.select(keep))
        for name, position in self._watched.items():
            cells = numbers.without_missing(found.columns[position], self._markers).drop_null()
            picks = np.unique(np.linspace(0, len(cells) - 1, min(len(cells), _WATCHED_CELLS)).astype(np.int64))
            block.watched[name] = cells.take(to_arrow(picks)).to_pylist()
        return block

    def _numbers(self, cells: Any, style: Style, sentinels: list[float]) -> tuple[Array, Array]:
        bad = np.zeros(len(cells), bool)
        if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
            return np.full(len(cells), np.nan), np.ones(len(cells), bool)
        if pa.types.is_string(cells.type):
            values, bad = numbers.convert(numbers.without_missing(cells, self._markers), style)
        else:
            values = to_numpy(cast(cells, pa.float64(), safe=False), np.nan)
        missing = np.isinf(values) | np.isin(values, sentinels) if sentinels else np.isinf(values)
        return np.where(missing, np.nan, values) if missing.any() else values, bad

    def _read_time(self, found: Records, block: Block) -> _Fault:
        name = ",".join(f.name for f in self._time)
        cells, style = found.columns[self._time[0].position], self._time[0].style
        if style:
            block.columns["time"] = self._numbers(cells, style, [])[0]
            return _Fault(np.isnan(block.columns["time"]), name, cells, "time")
        if len(self._time) == 1 and not pa.types.is_string(cells.type) and pa.types.is_temporal(cells.type):
            wall = pc.local_timestamp(cells) if self.zone else cells
            time = block.columns["time"] = to_numpy(cast(wall, pa.timestamp("us"), safe=False))
            if self.zone:
                instant = to_numpy(cells.cast(pa.timestamp("us", self.zone), safe=False))
                block.columns["offset"] = ((time - instant) // SECOND).astype(np.int32)
            absent = to_numpy(cells.is_null()) if cells.null_count else np.zeros(len(cells), bool)
            return _Fault(absent, name, cells, "date")
        assert self.date_format
        cells = _joined([as_text(found.columns[f.position]) for f in self._time], " ")
        columns, bad = dates.parse(cells, self.date_format)
        block.columns |= columns
        return _Fault(bad, name, cells, "date")

    def _read_keys(self, found: Records, block: Block) -> list[_Fault]:
        keys = block.columns["keys"] = np.empty((len(found.lines), len(self._keys)), np.int32)
        faults = []
        for place, f in enumerate(self._keys):
            cells = as_text(found.columns[f.position])
            coded = (pc.fill_null(cells, strings([""])[0]) if cells.null_count else cells).dictionary_encode()
            keys[:, place] = to_numpy(coded.indices)
            words = block.key_words[f.name] = pc.utf8_trim_whitespace(coded.dictionary)
            if f.name in self._ids and (blank := to_numpy(pc.binary_length(words)) == 0).any():
                faults.append(_Fault(blank[keys[:, place]], f.name, cells, "id"))
        return faults

    def _judge(self, faults: list[_Fault], found: Records) -> None:
        """Raise for the bad cell that matters most, unless bad rows may be skipped."""
        described = []
        for bad, name, cells, expected in faults:
            row = int(bad.argmax())
            cell = (as_text(cells[row : row + 1]).to_pylist()[0] or "").strip()
            if expected not in ("date", "id") and not self._surveyed and numbers.kind(cell) is not Kind.WORD:
                raise Misled
            described.append((expected not in ("date", "time"), found.lines[row], name, cell, expected))
        for _, line, name, cell, expected in sorted(described):
            ambiguous = numbers.kind(cell) in (Kind.POINT_OR_THOUSANDS, Kind.COMMA_OR_THOUSANDS)
            if not self._skip_bad or (ambiguous and expected == "number"):
                raise bad_cell(self._source.at(line), name, cell, expected)


def _joined(parts: list[Any], joint: str) -> Any:
    if len(parts) == 1:
        return parts[0]
    return pc.binary_join_element_wise(*map(pc.utf8_trim_whitespace, parts), strings([joint])[0])
