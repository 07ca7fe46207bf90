"""The time column of one input: numbers, typed timestamps, or dates as text in one column or several."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, Arrays
from seqcut.arrow import cast, pc, strings, to_numpy
from seqcut.ingest.formats.csv.records import Repeated, whole_column
from seqcut.ingest.parsing import numbers
from seqcut.ingest.parsing.fields import Field, as_numbers
from seqcut.ingest.parsing.layout import as_text
from seqcut.ingest.parsing.schema import MELTED_NAME, Column, Schema
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.options.table import Reading
from seqcut.time import dates, parts, zones
from seqcut.time.step import wall_clock
from seqcut.time.zones import HOURS, SHARED

_NO_DATE = dates.Format("(?P<y>x^)", False)  # With it, the first cell is named as the bad one.


def _number_prefix(column: Column, cells: list[str], options: Reading) -> str | None:
    """Return what precedes the numbers of a time column such as d_1, d_2. It is None if the column holds dates."""
    if column.tally.numeric:
        return ""
    prefix = None if dates.detect(cells)[1] else numbers.numbered_prefix(cells)
    return prefix or ("" if options.time_format else None)


class TimeReader:
    """Reads the time of each row of one input. It holds no more than a worker needs."""

    def __init__(
        self, schema: Schema, names: Sequence[str], options: Reading, number: Callable[[Column, str], Field]
    ) -> None:
        columns = [schema.need(name) for name in names]
        self.fields = [Field(column.position, name) for column, name in zip(columns, names, strict=True)]
        self.zone: str | None = None
        self._format: dates.Format | None = None
        self._tz, self._markers, self._clock_digits = options.tz, schema.markers, 0
        if not columns or (len(columns) == 1 and columns[0].temporal):
            self.zone = getattr(columns[0].type, "tz", None) if columns else None
            return
        samples, strptime = schema.filled(columns), dates.strptime_of(options.time_format)
        if not strptime and columns[0].position == MELTED_NAME and all(map(dates.is_year, samples[0])):
            strptime = "%Y"
        if (
            len(columns) == 1
            and not strptime
            and (prefix := _number_prefix(columns[0], samples[0], options)) is not None
        ):
            field = number(columns[0], names[0])
            self.fields = [field._replace(style=replace(field.style or numbers.Style(), prefix=prefix))]
        else:
            self._find_format(names, samples, strptime)

    def _find_format(self, names: Sequence[str], samples: list[list[str]], strptime: str | None) -> None:
        """Find how the dates are written, from the first cells of their columns."""
        if len(names) > 1 and not strptime:
            strptime, self._clock_digits = parts.strptime(names, samples), parts.clock_digits(names[-1], samples[-1])
        if len(names) > 1:
            cells = self._text(list(map(strings, samples))).to_pylist()
        else:
            cells = samples[0]
        self._format = dates.detect(cells, strptime)[0] or _NO_DATE
        if not self._format.zoned or self._format.iso_suffix is not None or self._tz:
            return
        if (name := dates.abbreviation(cells[0], self._format)).lower() in SHARED:
            message = f"{name} is read as UTC{HOURS[name.lower()]:+}, though other places use that name"
            notice(message, use("", "tz").then("names the place"))

    @property
    def kind(self) -> str:
        """How times are written, in the words of a message. The files of one table must agree on it."""
        if self.fields and self.fields[0].style:
            return "numbers"
        if self.zone or (self._format and self._format.zoned):
            return "dates with offsets"
        return "dates without offsets"

    @property
    def may_pack(self) -> bool:
        return bool(self._format and self._format.may_pack)

    @property
    def plain_iso(self) -> bool:
        """Whether Arrow's CSV parser can read it by itself."""
        return bool(self._format and self._format.iso_suffix == 0 and len(self.fields) == 1)

    def text(self, columns: dict[int, Any]) -> Any:
        """Return the cells of the time columns, joined by spaces."""
        return self._text([as_text(whole_column(columns[field.position])) for field in self.fields])

    def _text(self, cells: list[Any]) -> Any:
        if len(cells) == 1:
            return cells[0]
        # A column of integers that has a hole is saved by pandas as 2021.0.
        cells = [pc.replace_substring_regex(pc.utf8_trim_whitespace(part), r"^(\d+)\.0$", r"\1") for part in cells]
        if self._clock_digits:
            cells[-1] = parts.as_clock(cells[-1], self._clock_digits)
        return pc.binary_join_element_wise(*cells, strings([" "])[0])

    def __call__(self, columns: dict[int, Any]) -> tuple[Arrays, Array]:
        """Return ``time``, and perhaps ``offset`` and ``packed``, and which cells are bad."""
        if len(self.fields) == 1:
            cells = columns[self.fields[0].position]
        else:
            cells = self.text(columns)
        if not isinstance(cells, Repeated):
            return self._read(cells)
        found, bad = self._read(cells.cells)
        return {name: column.take(cells.picks) for name, column in found.items()}, bad.take(cells.picks)

    def _read(self, cells: Any) -> tuple[Arrays, Array]:
        if style := self.fields[0].style:
            time = as_numbers(cells, style, self._markers, ()).values
            return {"time": time}, np.isnan(time)
        if self._format and not pa.types.is_timestamp(cells.type):
            return dates.parse(as_text(cells), self._format, self._tz)
        time = to_numpy(cast(cells, pa.timestamp("us", self.zone), safe=False))
        if cells.null_count:
            absent = to_numpy(cells.is_null())
        else:
            absent = np.zeros(len(cells), bool)
        if not self.zone:
            return {"time": time}, absent
        if self.zone == "UTC":
            offset = np.zeros(len(time), np.int32)
        else:
            offset = zones.offsets(time, self.zone)
        return {"time": wall_clock(time, offset), "offset": offset}, absent
