"""Reading the time column of one input: numbers, typed timestamps, or dates as text in one column or several."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, Arrays
from seqcut.arrow import cast, pc, strings, to_numpy
from seqcut.ingest.formats.csv.records import Repeated, whole_column
from seqcut.ingest.parsing import elapsed, numbers
from seqcut.ingest.parsing.fields import Field, as_numbers
from seqcut.ingest.parsing.layout import as_text
from seqcut.ingest.parsing.schema import MELTED_NAME, Column, Schema
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.options.table import Reading
from seqcut.time import dates, parts, time_of_day, zones
from seqcut.time.step import DAY, MINUTE, wall_clock
from seqcut.time.zones import HOURS, SHARED

_NO_DATE = dates.Format("(?P<y>x^)", False)  # matches nothing, so the first cell is reported as bad


def _number_prefix(column: Column, cells: list[str], options: Reading) -> str | None:
    """Return the prefix of a numbered time column: "d_" for d_1 and d_2, "" for plain numbers, or None for dates."""
    if column.tally.numeric:
        return ""
    date_share = dates.detect(cells)[1]
    prefix = None if date_share else numbers.numbered_prefix(cells)
    if prefix:
        return prefix
    return "" if options.time_format else None


def _at_midnight(days: Any) -> Any:
    """Return the text of some dates, each followed by the time 00:00."""
    days = pc.replace_substring_regex(pc.utf8_trim_whitespace(days), r"[ T]00:00(:00(\.0+)?)?$", "")
    return pc.binary_join_element_wise(days, *strings(["00:00", " "]))


class TimeReader:
    """Reads the time of each row of one input. It holds no more than a worker needs.

    ``names`` are the time columns. If they hold numbers, ``number_field`` is called to learn how those are written.
    """

    def __init__(
        self, schema: Schema, names: Sequence[str], options: Reading, number_field: Callable[[Column, str], Field]
    ) -> None:
        columns = [schema.need(name) for name in names]
        self.fields = [Field(column.position, name) for column, name in zip(columns, names, strict=True)]
        self.zone: str | None = None
        self._format: dates.Format | None = None
        self._tz = options.tz
        self._markers = schema.markers
        self.is_elapsed = False  # whether the time is written like 47:30:00
        # If the last column gives the time of day as a number: what its name or its digits say it means, or "".
        self.number_of_day: str | None = None
        self._has_decimal_hours = False  # whether the last column gives the time of day as 9.5 for 09:30
        self._style_of_day = numbers.Style()
        if not columns:
            return
        if len(columns) == 1 and columns[0].temporal:
            self.zone = getattr(columns[0].type, "tz", None)
            return
        samples = schema.filled(columns)
        strptime = dates.strptime_format(options.time_format)
        if not strptime and columns[0].position == MELTED_NAME and all(map(dates.is_year, samples[0])):
            strptime = "%Y"
        if len(columns) == 1 and not options.time_format and elapsed.are_elapsed(samples[0]):
            self.is_elapsed = True
            return
        prefix = None
        if len(columns) == 1 and not strptime:
            prefix = _number_prefix(columns[0], samples[0], options)
        if prefix is not None:
            field = number_field(columns[0], names[0])
            self.fields = [field._replace(style=replace(field.style or numbers.Style(), prefix=prefix))]
        else:
            self._find_format(names, samples, strptime)

    def _find_format(self, names: Sequence[str], samples: list[list[str]], strptime: str | None) -> None:
        """Find how the dates are written, from the first cells of their columns."""
        if len(names) > 1 and not strptime:
            if time_of_day.are_decimal_hours(samples[-1]) and self._find_format_of_days(names[:-1], samples[:-1]):
                self._has_decimal_hours = True
                self._style_of_day = numbers.Style("," if "," in "".join(samples[-1]) else ".")
                return
            if parts.are_whole_numbers(samples[-1]) and self._find_format_of_days(names[:-1], samples[:-1]):
                self.number_of_day = parts.stated_meaning(names[-1], samples[-1])
                return
            strptime = parts.strptime(names, samples)
        if len(names) > 1:
            cells = self._join_parts(list(map(strings, samples))).to_pylist()
        else:
            cells = samples[0]
        self._format = dates.detect(cells, strptime)[0] or _NO_DATE
        if not self._format.zoned or self._format.iso_suffix is not None or self._tz:
            return
        name = dates.abbreviation(cells[0], self._format)
        if name.lower() in SHARED:
            message = f"{name} is read as UTC{HOURS[name.lower()]:+}, though other places use that name"
            notice(message, use("", "tz").then("names the place"))

    def _find_format_of_days(self, names: Sequence[str], samples: list[list[str]]) -> bool:
        """Find how some columns write a date, and return whether they give a whole date and no time of day."""
        strptime = parts.strptime(names, samples)
        if strptime and not strptime.endswith(("%d", "%j")):
            return False
        cells = _at_midnight(self._join_parts(list(map(strings, samples))))
        self._format, share = dates.detect(cells.to_pylist(), strptime and f"{strptime} %H:%M")
        if not self._format or share < 0.5:
            return False
        columns, bad = dates.parse(cells, self._format)
        return not self._format.zoned and not (columns["time"][~bad] % DAY).any()

    @property
    def kind(self) -> str:
        """How times are written, in the words of a message. The files of one table must agree on it."""
        if self.is_elapsed or (self.fields and self.fields[0].style):
            return "numbers"
        if self.number_of_day is not None:
            return "dates beside a number for the time of day"
        if self.zone or (self._format and self._format.zoned):
            return "dates with offsets"
        return "dates without offsets"

    @property
    def may_pack(self) -> bool:
        """Whether the result may have a ``packed`` column, for dates whose field order or century is not yet known."""
        return bool(self._format and self._format.may_pack)

    @property
    def plain_iso(self) -> bool:
        """Whether the time is one column of ISO dates without offsets, which Arrow's CSV parser can read by itself."""
        return bool(self._format and self._format.iso_suffix == 0 and len(self.fields) == 1)

    def text(self, columns: dict[int, Any]) -> Any:
        """Return the cells of the time columns, joined by spaces."""
        return self._join_parts([as_text(whole_column(columns[field.position])) for field in self.fields])

    def _join_parts(self, cells: list[Any]) -> Any:
        """Join the text columns that hold the parts of a date into one column, with spaces between the parts."""
        if len(cells) == 1:
            return cells[0]
        # pandas writes 2021 as 2021.0 in a column of integers that has a missing value.
        cells = [pc.replace_substring_regex(pc.utf8_trim_whitespace(part), r"^(\d+)\.0$", r"\1") for part in cells]
        return pc.binary_join_element_wise(*cells, strings([" "])[0])

    def __call__(self, columns: dict[int, Any]) -> tuple[Arrays, Array]:
        """Return the column ``time``, with ``offset`` and ``packed`` where they apply, and a mask of the bad cells."""
        if self.number_of_day is not None or self._has_decimal_hours:
            return self._read_days_and_numbers(columns)
        if len(self.fields) == 1:
            cells = columns[self.fields[0].position]
        else:
            cells = self.text(columns)
        if not isinstance(cells, Repeated):
            return self._read(cells)
        times, bad = self._read(cells.cells)
        return {name: column.take(cells.picks) for name, column in times.items()}, bad.take(cells.picks)

    def _read_days_and_numbers(self, columns: dict[int, Any]) -> tuple[Arrays, Array]:
        """Return what ``__call__`` does, for dates beside a number that gives the time of day.

        Only the whole column shows what that number means. Until then it is kept as microseconds after midnight.
        Decimal hours leave no doubt, and become times at once.
        """
        assert self._format
        *days, last = (whole_column(columns[field.position]) for field in self.fields)
        coded = self._join_parts(list(map(as_text, days))).dictionary_encode(null_encoding="encode")
        picks = to_numpy(coded.indices)  # Each date has many rows, and is parsed once.
        by_date, bad = dates.parse(_at_midnight(coded.dictionary), self._format)
        times = {name: column.take(picks) for name, column in by_date.items()}
        number = as_numbers(last, self._style_of_day, self._markers, ()).values
        is_valid = (number >= 0) & (number < 10**9) & (number % 1 == 0)
        if self._has_decimal_hours:
            number, is_valid = np.round(number * 60) * MINUTE, (number >= 0) & (number <= 24)
        bad = bad.take(picks) | ~is_valid | (times["time"] % DAY != 0)
        return times | {"time": times["time"] + np.where(is_valid, number, 0).astype(np.int64)}, bad

    def _read(self, cells: Any) -> tuple[Arrays, Array]:
        """Convert one Arrow array of numbers, text or timestamps, and return what ``__call__`` does."""
        if self.is_elapsed:
            time = elapsed.as_seconds(pc.utf8_trim_whitespace(as_text(cells)))
            return {"time": time}, np.isnan(time)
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
