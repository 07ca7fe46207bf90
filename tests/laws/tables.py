"""Tables that are as awkward as real ones.

A table starts out whole, and each of its quirks then spoils it in one way. The columns are always called the same:

    time, issued    when a row holds, and when it became known
    shop, team      the series, and the group of two shops that it belongs to
    a, b            the readings
    price, weather  a number and a word that may be known in advance
    area            a number that is constant in each shop
    kind, cost      a class, and a large quantity, to serve as labels
    part, state     train, val or test by the row's time; and ok, or now and then bad
    share           a weight, which is now and then 0
"""

import csv
import math
import random
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from hypothesis import strategies as st

from tests.laws.calendars import CALENDARS

SHOPS = ("north", "s2", "s10", "west")
# From 100 on, Hypothesis also tries the constants of the code, and each change of that would bring other examples.
SEEDS = st.integers(0, 99)
LONG_WINDOW = 70
_LONGEST_FUTURE = 4  # rows of a usual window beyond its inputs
READINGS = ("a", "b")
# A table has these only where an option names them. Otherwise each would be one more feature.
ON_REQUEST = ("team", "price", "weather", "area", "kind", "cost", "part", "state", "share")
KEYS = ("time", "issued", "shop", "team", "part", "state")


class Outline(NamedTuple):
    """What has to be known of a table before options can be drawn for it."""

    calendar: str
    shops: tuple[str, ...]  # empty where the table is one series without a name
    binned: bool  # whether it is to be resampled
    times: list
    quirks: tuple[str, ...]
    seed: int
    steps: int = 4  # of the windows that it is long enough for

    @property
    def has_dates(self):
        return isinstance(self.times[0], datetime)

    @property
    def rows_in_a_step(self):
        return CALENDARS[self.calendar].rows_in_a_bin if self.binned else 1


@dataclass(frozen=True)
class Table:
    """Rows as dicts, in which an empty cell is None. The ``joined`` rows are those of a second file."""

    rows: list[dict]
    joined: list[dict] = field(default_factory=list)

    @property
    def columns(self):
        return list(self.rows[0])

    def with_rows(self, rows):
        return replace(self, rows=list(rows))


def cell_text(cell):
    if cell is None:
        return ""
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    return str(cell)


def as_lines(rows):
    """Return the header and the rows as lists of text."""
    return [list(rows[0]), *([cell_text(cell) for cell in row.values()] for row in rows)]


def write_lines(path, lines, separator=",", encoding="utf-8"):
    with open(path, "w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows(lines)
    return path


def write_csv(path, rows):
    return write_lines(path, as_lines(rows))


def rounded(value):
    return float(f"{value:.6g}")


def whole_rows(outline, wanted, draw):
    """Return a row for each shop and time, with the readings last."""
    rows, length = [], len(outline.times)
    # These two need not lie on the edge of a bin.
    val_from, test_from = length // 2 + draw.randrange(3), length * 3 // 4 + draw.randrange(3)
    for number, shop in enumerate(outline.shops or [None]):
        size = draw.choice([1e-3, 1, 1e4, 1e7]) if "sizes far apart" in outline.quirks else 1 + number
        for place, time in enumerate(outline.times):
            step = place // outline.rows_in_a_step
            on_request = {
                "team": ("red", "blue")[number // 2],
                "price": round(draw.uniform(2, 7), 2),
                "weather": draw.choice(["sun", "rain", "wind"]),
                "area": 40.5 + 7 * number,
                "kind": ("low", "high", "mid")[step // 5 % 3],
                "cost": round(draw.gauss(1e8, 1e6), 2),
                "part": ("train", "val", "test")[(place >= val_from) + (place >= test_from)],
                "state": "bad" if step % 19 == 3 + number else "ok",
                "share": draw.choice([0, 0.5, 0.5, 1, 1, 1, 2.5, 2.5]),
            }
            row = {"time": time} | ({"shop": shop} if shop else {})
            row |= {name: cell for name, cell in on_request.items() if name in wanted}
            row["a"] = rounded(size * (5 + 2 * math.sin(place) + draw.random()))
            row["b"] = rounded(size * draw.uniform(1, 9))
            rows.append(row)
    return rows


def is_of_shop(row, shop):
    return row.get("shop") == shop


def any_shop(outline, draw):
    return draw.choice(outline.shops or [None])


def with_column(table, name, cells):
    """Return the table with one more column, just before the readings."""

    def widened(row, cell):
        others = {key: value for key, value in row.items() if key not in READINGS}
        return others | {name: cell} | {key: row[key] for key in READINGS}

    return table.with_rows(map(widened, table.rows, cells))


def series_start_and_end_apart(table, outline, draw):
    times, reach = outline.times, len(outline.times) // 6 + 1
    spans = {shop: (times[draw.randrange(reach)], times[-1 - draw.randrange(reach)]) for shop in outline.shops}
    if not spans:
        return table
    return table.with_rows(row for row in table.rows if spans[row["shop"]][0] <= row["time"] <= spans[row["shop"]][1])


def a_series_is_tiny(table, outline, draw):
    if len(outline.shops) < 2:
        return table
    first = draw.randrange(len(outline.times))
    kept = outline.times[first : first + 2]
    return table.with_rows(row for row in table.rows if row["shop"] != outline.shops[-1] or row["time"] in kept)


def some_times(outline, draw):
    first = draw.randrange(1, len(outline.times) - 1)
    return outline.times[first : first + draw.choice([1, 1, 2, 4]) * draw.choice([1, outline.rows_in_a_step])]


def all_series_have_a_gap(table, outline, draw):
    absent = some_times(outline, draw)
    return table.with_rows(row for row in table.rows if row["time"] not in absent)


def one_series_has_a_gap(table, outline, draw):
    absent, shop = some_times(outline, draw), any_shop(outline, draw)
    return table.with_rows(row for row in table.rows if row["time"] not in absent or not is_of_shop(row, shop))


def every_other_reading_is_lost(table, outline, draw):
    """Thin out the rows for a while, as a logger with a weak battery does."""
    first = draw.randrange(len(outline.times) // 2, len(outline.times) - 1)
    absent = outline.times[first : first + 4 * outline.rows_in_a_step : 2]
    return table.with_rows(row for row in table.rows if row["time"] not in absent)


def the_last_bin_is_unfinished(table, outline, draw):
    end = outline.times[-1 - draw.randrange(outline.rows_in_a_step)]
    return table.with_rows(row for row in table.rows if row["time"] <= end)


def cells_are_missing(table, outline, draw):
    rows = table.rows
    for _ in range(draw.randint(1, 3)):
        times, shop = some_times(outline, draw), any_shop(outline, draw)
        names = [name for name in (*READINGS, "price", "weather", "cost") if name in table.columns]
        blank = dict.fromkeys(draw.sample(names, draw.randint(1, 2)))
        rows = [row | blank if row["time"] in times and is_of_shop(row, shop) else row for row in rows]
    return table.with_rows(rows)


def a_word_is_new(table, outline, draw):
    if "weather" not in table.columns:
        return table
    late = draw.sample(outline.times[-len(outline.times) // 5 :], 2)
    return table.with_rows(row | {"weather": "hail"} if row["time"] in late else row for row in table.rows)


def a_flag_is_1_or_empty(table, outline, draw):
    first = draw.randrange(2)
    return with_column(table, "promo", (None if number % 11 == first else 1 for number in range(len(table.rows))))


def a_column_is_constant(table, outline, draw):
    return with_column(table, "version", [3] * len(table.rows))


def there_are_many_columns(table, outline, draw):
    more = [f"sensor{number}" for number in range(60)]
    rows = (row | {name: round(draw.random(), 2) for name in more} for row in table.rows)
    return table.with_rows({name: row[name] for name in sorted(row, key=READINGS.__contains__)} for row in rows)


def a_table_is_joined(table, outline, draw):
    """Move a column into a second file: the area of each shop, or the price or the weather of each shop and time."""
    if "area" in table.columns and outline.shops and draw.random() < 0.5:
        keys, name = ["shop"], "area"
    else:
        keys = [key for key in ("time", "shop") if key in table.columns]
        name = next((name for name in ("price", "weather") if name in table.columns), "b")
    joined = {tuple(map(row.get, keys)): {key: row[key] for key in (*keys, name)} for row in table.rows}
    rows = [{key: cell for key, cell in row.items() if key != name} for row in table.rows]
    return Table(rows, list(joined.values()))


def a_stamp_is_late(table, outline, draw):
    if not outline.has_dates or CALENDARS[outline.calendar].step not in ("h", "6h"):
        return table
    late, delay = draw.choice(outline.times[1:]), timedelta(minutes=draw.choice([1, 2, 10]))
    return table.with_rows(row | {"time": late + delay} if row["time"] == late else row for row in table.rows)


def rows_are_repeated(table, outline, draw):
    twice = set(draw.sample(range(len(table.rows)), 2))
    return table.with_rows(row for number, row in enumerate(table.rows) for _ in range(1 + (number in twice)))


def rows_are_corrected(table, outline, draw):
    """Follow a few rows with another of the same time and another reading."""
    twice, rows = set(draw.sample(range(len(table.rows)), 2)), []
    for number, row in enumerate(table.rows):
        rows.append(row)
        if number in twice and row["a"] is not None:
            rows.append(row | {"a": rounded(row["a"] * 1.1)})
    return table.with_rows(rows)


def readings_are_revised(table, outline, draw):
    """Issue each row as its time comes, and revise some later. What is known in advance is issued well before."""
    times = CALENDARS[outline.calendar].times(len(outline.times) + 4)
    ahead = [name for name in ("price", "weather") if name in table.columns]
    rows, revisions = [], {}
    for row in table.rows:
        place = sum(time <= row["time"] for time in times) - 1
        later = revisions.setdefault((row.get("shop"), place), draw.choice([0, 0, 1, 3]))
        if ahead and place:
            unknown = {name: None for name in row if name not in (*KEYS, *ahead)}
            rows.append(row | unknown | {"issued": times[max(place - 7, 0)]})
        rows.append(row | {"issued": row["time"]})
        if later and row["a"] is not None:
            rows.append(row | {"a": rounded(row["a"] * 1.05), "issued": times[place + later]})
    return table.with_rows({"time": row["time"], "issued": row["issued"]} | row for row in rows)


def row_order_is_time(table, outline, draw):
    return table.with_rows({name: cell for name, cell in row.items() if name != "time"} for row in table.rows)


def as_it_is(table, outline, draw):
    return table


# In the order in which they work.
QUIRKS = {
    "sizes far apart": as_it_is,  # It is made with the rows.
    "series start and end apart": series_start_and_end_apart,
    "a series is tiny": a_series_is_tiny,
    "the last bin is unfinished": the_last_bin_is_unfinished,
    "cells are missing": cells_are_missing,
    "a word is new": a_word_is_new,
    "a flag is 1 or empty": a_flag_is_1_or_empty,
    "a column is constant": a_column_is_constant,
    "there are many columns": there_are_many_columns,
    "a table is joined": a_table_is_joined,
    "all series have a gap": all_series_have_a_gap,
    "one series has a gap": one_series_has_a_gap,
    "every other reading is lost": every_other_reading_is_lost,
    "a stamp is late": a_stamp_is_late,
    "rows are repeated": rows_are_repeated,
    "rows are corrected": rows_are_corrected,
    "readings are revised": readings_are_revised,
    "row order is time": row_order_is_time,
}
_DRAWN_QUIRKS = [name for name in QUIRKS if name != "there are many columns"]  # That one comes with long windows.
# For each quirk that not all tables can have: the quirks that rule it out.
_RULED_OUT_BY = {
    "readings are revised": ("rows are corrected",),
    "row order is time": ("a table is joined", "readings are revised", "rows are corrected", "rows are repeated"),
}


def one_time_in(count):
    """Return a strategy that is true once in so many draws, and that shrinks to false."""
    return st.sampled_from([False] * (count - 1) + [True])


@st.composite
def outlines(draw, steps):
    """Draw the outline of a table that has room for windows of so many inputs in each of three splits."""
    is_long = steps >= LONG_WINDOW
    name = draw(st.sampled_from(list(CALENDARS)))
    binned = name == "events" or (not is_long and draw(one_time_in(4)))
    quirks = [quirk for quirk in _DRAWN_QUIRKS if draw(one_time_in(6))]
    quirks = [quirk for quirk in quirks if not set(quirks) & set(_RULED_OUT_BY.get(quirk, ()))]
    impossible = {
        "readings are revised": binned,  # --as-of does not take --resample.
        "row order is time": binned or name != "counter",
        "a table is joined": name == "events",
    }
    quirks = [quirk for quirk in quirks if not impossible.get(quirk)] + ["there are many columns"] * is_long
    shops = SHOPS[: draw(st.integers(0, 1 if is_long else len(SHOPS)))]
    length = 4 * (steps + _LONGEST_FUTURE) + draw(st.integers(4, 36))
    times = CALENDARS[name].times(length * (CALENDARS[name].rows_in_a_bin if binned else 1))
    return Outline(name, shops, binned, times, tuple(quirks), draw(SEEDS), steps)


def table_of(outline, wanted):
    """Return the table of an outline, with those of the columns ``ON_REQUEST`` that are ``wanted``."""
    draw = random.Random(outline.seed)
    table = Table(whole_rows(outline, wanted, draw))
    for name, spoil in QUIRKS.items():
        if name in outline.quirks:
            table = spoil(table, outline, draw)
    return table


def options_to_read(outline):
    """Return the options without which the table is not read as it is meant."""
    options = {}
    if outline.shops:
        options["id"] = "shop"
    if outline.binned:
        options["resample"] = CALENDARS[outline.calendar].bin
    if "readings are revised" in outline.quirks:
        options["as_of"] = "issued"
    if "a table is joined" in outline.quirks:
        options["join"] = "joined.csv"
    if not outline.has_dates:
        options["time"] = "none" if "row order is time" in outline.quirks else "time"
    return options
