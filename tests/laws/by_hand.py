"""A case's rows as the docs say that they are cleaned, worked out from its file by plain loops.

Only what seqcut has to guess is taken from the dataset: the step, which rows there are, and the roles of the columns.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from functools import cached_property
from itertools import chain, groupby, pairwise
from pathlib import Path
from statistics import fmean
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from tests.laws.calendars import CALENDARS, DAY, HOUR, with_offset
from tests.laws.tables import READINGS

MICROSECOND = timedelta(microseconds=1)
COUNTER_UNIT = 1_000_000  # The step of a counter is given in millionths.
_BINS = {"h": HOUR, "3h": 3 * HOUR, "D": DAY, "2D": 2 * DAY, "W": 7 * DAY}
_COMBINE = {
    "mean": fmean, "sum": math.fsum, "count": len, "min": min, "max": max,
    "first": lambda cells: cells[0], "last": lambda cells: cells[-1],
}  # fmt: skip


@dataclass
class Row:
    """One row of a dataset. An empty cell is None."""

    series: str | None  # its id in the dataset
    time: object
    split: str | None
    stored: dict  # the cells of rows/table.arrow
    readings: list = field(default_factory=list)  # the rows of the file that it was made of
    cells: dict = field(default_factory=dict)  # the file's, or the stored one where no plain rule gives it
    filled: dict = field(default_factory=dict)  # the same after --missing. A mean is NaN.
    follows: bool = False  # whether no gap parts it from the row before
    is_trainable: bool = True
    is_emptied: bool = False  # whether it is a bin at an end of its series, whose readings were left out as partial

    @property
    def shop(self):
        return self.series and self.series.rpartition("/")[2]

    @property
    def group(self):
        return self.series.partition("/")[0]


def passes(row, condition):
    """Return whether a row of the file meets a condition such as ``state=ok`` or ``state!=bad``."""
    name, _, words = condition.partition("=")
    return (row[name.rstrip("!")] in words.split(",")) != name.endswith("!")


def wall_clock(time):
    return time.replace(tzinfo=None) if isinstance(time, datetime) else time


class ByHand:
    """The rows of a case's dataset, each with the cells that the file gives it."""

    def __init__(self, case, dataset):
        self.case, self.manifest, self.options = case, dataset.manifest, dataset.manifest["options"]
        columns = self.manifest["columns"]
        self.labels, self.targets = columns["labels"], self.manifest["recipe"]["roles"]["targets"] or columns["labels"]
        roles = (columns["features"], columns["targets"], self.options["known"], columns["static"])
        self.inputs = list(dict.fromkeys(chain(*roles, filter(None, [self.options["weight"]]))))
        self.frame = dataset.rows(as_of="latest")
        self.rows = _stored_rows(dataset, self.frame)
        self.series = {name: list(rows) for name, rows in groupby(self.rows, lambda row: row.series)}
        self.kept = [row for row in case.table.rows if all(passes(row, each) for each in self.options["where"])]
        self.readings = self._readings_by_key()
        self._joined = {self._joined_key(row.get("shop"), row.get("time")): row for row in case.table.joined}
        for rows in self.series.values():
            self._give_readings(rows)
            for row in rows:
                row.cells = {name: self._cell(row, name) for name in self.inputs + self.labels}
                row.filled = dict(row.cells)
            for before, row in pairwise(rows):
                row.follows = self.options["gaps"] == "ignore" or self.steps_between(before.time, row.time) == 1
            if self.options["missing"] in ("ffill", "mean"):
                for name in self.inputs:
                    self._fill(rows, name)

    def instant(self, time):
        """Return a time of the file as the dataset has it, were it not moved."""
        if self.options["tz"] and not time.tzinfo:
            return with_offset(time.replace(tzinfo=ZoneInfo(self.options["tz"])))
        return time

    def key(self, time):
        """Return what tells apart the rows of a series. Bins of more than an hour follow the wall clock."""
        return wall_clock(time) if self.options["resample"] else time

    def _readings_by_key(self):
        """Return the rows of the file by their shop and by the key of the dataset's row that they belong to."""
        found, counts = defaultdict(list), defaultdict(int)
        for row in self.kept:
            shop = row.get("shop")
            if self.manifest["time"]["kind"] == "none":
                time, counts[shop] = counts[shop], counts[shop] + 1
            elif self.options["resample"]:
                time = self._bin_of(wall_clock(row["time"]))
            elif self.options["snap"]:
                time = self.instant(row["time"].replace(minute=0))
            else:
                time = self.instant(row["time"])
            found[shop, time].append(row)
        return dict(found)

    def _bin_of(self, time):
        name = self.options["resample"]
        if name == "Q":
            return time.replace(month=time.month - (time.month - 1) % 3)
        if name not in _BINS:
            return time - time % int(name)
        first_midnight = datetime(1970, 1, 1) + self.manifest["time"]["origin"] * MICROSECOND
        return time - (time - first_midnight) % _BINS[name]

    def _give_readings(self, rows):
        keeps_repeats = self.options["duplicates"] == "keep" and not self.options["resample"]
        for time, alike in groupby(rows, lambda row: self.key(row.time)):
            readings = self.readings.get((rows[0].shop, time), [])
            for number, row in enumerate(alike):
                row.readings = (
                    readings[number : number + 1] if keeps_repeats and not self.options["as_of"] else readings
                )
        if self.options["resample"]:
            bins = sorted(time for shop, time in self.readings if shop == rows[0].shop)
            for row in rows:
                row.is_emptied = self.key(row.time) in (bins[0], bins[-1]) and self._lacks_its_readings(row)
        for before, row in pairwise([rows[0], *rows]):
            if condition := self.options["train_where"]:
                # A row that was inserted counts as the row before it does.
                row.is_trainable = all(passes(each, condition) for each in row.readings or [])
                row.is_trainable &= bool(row.readings) or before.is_trainable

    def _lacks_its_readings(self, row):
        names = [name for name in READINGS if name in self.inputs and name in self.case.table.columns]
        return not any(row.stored[name] for name in names) and any(
            each[name] for each in row.readings for name in names
        )

    def _joined_key(self, shop, time):
        return shop, self.instant(time) if "time" in self.case.table.joined[0] else None

    def _cell(self, row, name):
        """Return the file's value for one cell of the dataset."""
        if name in self.manifest["columns"]["static"] or name not in self.case.table.columns:
            cell = self._lasting_or_joined_cell(row, name)
        elif self.options["resample"]:
            cell = self._binned_cell(row, name)
        else:
            cell = self._one_of(row, name)
        if cell is None and name in self.options["zero_fill"]:
            return 0
        return cell

    def _lasting_or_joined_cell(self, row, name):
        if name in self.case.table.columns:
            return next(each[name] for each in self.kept if each.get("shop") == row.shop and each[name] is not None)
        if self.case.table.joined and not self.options["resample"]:
            found = self._joined.get(self._joined_key(row.shop, row.time), {})
            return found.get(name, row.stored[name])
        return row.stored[name]

    def _one_of(self, row, name):
        """Return the cell that stands for those of one time: the latest version, or what --duplicates says."""
        cells = [each[name] for each in row.readings]
        if self.options["as_of"]:
            return self.version(row.readings, name, lambda issued: True)
        if self.options["duplicates"] == "mean" and cells[1:] and isinstance(cells[0], float):
            return _as_stored(fmean(cells), row.stored[name])
        return cells[-1 if self.options["duplicates"] == "last" else 0] if cells else None

    def version(self, readings, name, is_known):
        """Return the latest version of a cell among those whose time of issue ``is_known``."""
        versions = [each for each in readings if each[name] is not None and is_known(self.instant(each["issued"]))]
        if versions:
            return max(versions, key=lambda each: each["issued"])[name]
        return 0 if name in self.options["zero_fill"] else None

    def _binned_cell(self, row, name):
        cells = [each[name] for each in row.readings if each[name] is not None]
        asked = dict(text.rpartition("=")[::2] for text in self.options["agg"])
        how = asked.get(name, asked.get("", "mean"))
        has_repeats = len({each["time"] for each in row.readings}) < len(row.readings)
        is_whole = self._has_all_readings(row, name) if how == "sum" else None
        if is_whole is False:
            return None
        may_lack_readings = how in ("sum", "count") and not is_whole and (row.stored[name] is None or not cells)
        # The law of one table is about repeats.
        if has_repeats or may_lack_readings or row.is_emptied or name in self.labels:
            return row.stored[name]
        if row.stored[name] is None and cells and self._stops_within(row, name):
            return None
        if name in self.options["zero_fill"] and how != "count":
            cells = [each[name] or 0 for each in row.readings]
        if not cells:
            return None
        if isinstance(cells[0], str):
            return cells[-1]
        return _as_stored(_COMBINE[how](cells), row.stored[name])

    def _has_all_readings(self, row, name):
        """Return whether a bin has a value at each of the calendar's times, or None if the file may not show those."""
        if not self._shows_its_calendar or name in (*self.options["zero_fill"], *self.labels, "weather"):
            return None
        times = [each["time"] for each in row.readings if each[name] is not None]
        if len(set(times)) < len(times) and self.options["duplicates"] != "error":
            return None
        if self._clocks_change_in_a_hole_after(row):
            return None
        return len(set(times)) >= self._due[self.key(row.time)]

    def _clocks_change_in_a_hole_after(self, row):
        """Return whether a series' offset changes while it has no rows. Without a zone, nothing says in which bin."""
        last = max(each["time"] for each in row.readings) if row.readings else None
        if self.options["tz"] or not getattr(last, "tzinfo", None):
            return False
        later = [each["time"] for each in self.kept if each.get("shop") == row.readings[0].get("shop")]
        following = min((time for time in later if time > last), default=last)
        times = self.case.outline.times
        return following.utcoffset() != last.utcoffset() and any(last < time < following for time in times)

    @cached_property
    def _due(self):
        """The number of the calendar's times in each bin."""
        outline = self.case.outline
        times = CALENDARS[outline.calendar].times(len(outline.times) + outline.rows_in_a_step)
        return Counter(self._bin_of(wall_clock(time)) for time in times)

    @cached_property
    def _shows_its_calendar(self):
        """Whether most readings are one step apart, and each series has enough weeks to show how its days differ."""
        calendar = self.case.outline.calendar
        if calendar in ("events", "trading days") or (self.options["tz"] and not self.case.outline.times[0].tzinfo):
            return False
        places = {time: place for place, time in enumerate(self.case.outline.times)}
        of_shops = defaultdict(set)
        for row in self.kept:
            of_shops[row.get("shop")].add(places.get(row["time"], -2))
        follow = sum(place - 1 in own for own in of_shops.values() for place in own)
        if calendar == "uneven opening hours" and max(map(len, of_shops.values())) < 6 * 53:
            return False
        # A shop that closes at night is that much further from the four fifths that make a table regular.
        return follow >= (0.96 if "opening hours" in calendar else 0.85) * len(self.kept)

    def _stops_within(self, row, name):
        """Return whether a column, or all readings, have no value from some point of a bin on. It is unfinished."""
        later = [each for other in self.series[row.series] if other.time > row.time for each in other.readings]
        is_last = all(each[name] is None for each in later)
        ends_early = is_last and len(row.readings) != self.case.outline.rows_in_a_step
        readings = [column for column in READINGS if column in self.inputs and column in self.case.table.columns]
        rest = [row.readings[-1], *later]
        return ends_early or any(
            all(each[column] is None for each in rest for column in columns) for columns in ([name], readings)
        )

    def steps_between(self, earlier, later):
        """Return by how many steps one time follows another. Holidays, and the slip of a stamp, do not count."""
        step = self.manifest["time"]["step"]
        if step["unit"] in ("wall", "business", "month"):
            earlier, later = wall_clock(earlier), wall_clock(later)
        if step["unit"] == "count":
            distance = (later - earlier) * COUNTER_UNIT
        elif step["unit"] == "month":
            distance = 12 * (later.year - earlier.year) + later.month - earlier.month
        elif step["unit"] == "business":
            distance = int(np.busday_count(earlier.date(), later.date(), step.get("days", "1111100")))
            is_open = any(earlier.date() < day < later.date() for day in self._days_with_rows)
            distance = 1 if 1 < distance <= 1 + step.get("closed", 0) and not is_open else distance
        else:
            distance = (later - earlier) // MICROSECOND
        return 1 if abs(distance - step["size"]) <= step.get("slack", 0) else distance / step["size"]

    @cached_property
    def _days_with_rows(self):
        return {wall_clock(row.time).date() for row in self.rows if (row.shop, self.key(row.time)) in self.readings}

    def _fill(self, rows, name):
        for stretch in stretches(rows, lambda row: row.follows):
            before = None
            for is_hole, alike in groupby(stretch, lambda row: row.cells[name] is None):
                alike = list(alike)
                if not is_hole:
                    before = alike[-1]
                elif len(alike) <= self.options["max_fill"] or self.options["panel"]:
                    for row in alike[: self.options["max_fill"]]:
                        row.filled[name] = self._filling(row, before, name)

    def _filling(self, row, before, name):
        if self.options["missing"] == "mean":
            return math.nan
        if before is None:
            return None
        carries_into_training = row.split == "train" and row.is_trainable and not before.is_trainable
        return None if carries_into_training else before.cells[name]

    def moment_of(self, row):
        """Return a row's time as those of other series are compared with it. A day is a day whatever its offset."""
        is_on_the_wall = self.manifest["time"]["step"]["unit"] not in ("instant", "count")
        return row.time.replace(tzinfo=None) if is_on_the_wall else row.time

    def is_usable(self, row):
        """Return whether a window may hold a row."""
        if self.options["panel"]:
            return True
        needed = self.labels if self.options["missing"] == "keep" else self.inputs + self.labels
        return all(row.filled[name] is not None for name in needed)


def stretches(rows, goes_on):
    """Return the rows as lists, of which a new one begins at each row for which ``goes_on`` is false."""
    found = []
    for row in rows:
        if not found or not goes_on(row):
            found.append([])
        found[-1].append(row)
    return found


def _as_stored(combined, stored):
    """Return the stored cell if it is the combined one but for its last bits, which depend on the order of adding."""
    return stored if stored is not None and math.isclose(combined, stored, rel_tol=1e-14) else combined


def _plain(cell):
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _stored_rows(dataset, frame):
    files = sorted(Path(dataset.path).glob("rows/**/table.arrow"))
    stored = [row for file in files for row in pa.ipc.open_file(pa.py_buffer(file.read_bytes())).read_all().to_pylist()]
    offsets = [
        int(seconds) for file in files for each in file.parent.glob("utc_offset.npy") for seconds in np.load(each)
    ]
    rows = []
    for cells, split in zip(stored, frame["split"], strict=True):
        time = cells["time"] if isinstance(cells["time"], datetime) else int(cells["time"])
        if offsets:
            time = time.astimezone(timezone(timedelta(seconds=offsets[len(rows)])))
        cells = {name: _plain(cell) for name, cell in cells.items()}
        rows.append(Row(cells.get("series"), time, _plain(split), cells))
    return rows
