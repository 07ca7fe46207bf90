"""The forms in which the readings of one table may come.

A form takes a case and a random generator. It writes its files, and returns them as inputs with the options that they
need. It returns None for a case whose table cannot be written in that way without losing something.
"""

import os
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby

import pandas as pd

from tests.laws.calendars import CALENDARS, HOUR
from tests.laws.options import columns_named
from tests.laws.tables import KEYS, READINGS, Table, as_lines, cell_text, write_csv, write_lines


def _has(case, column):
    return column in case.table.columns


def _without(column, rows):
    return [{name: cell for name, cell in row.items() if name != column} for row in rows]


def _order_matters(case):
    """Return whether the order of the rows says something: their time, or which of two rows is the correction."""
    return not _has(case, "time") or "rows are corrected" in case.outline.quirks


def _is_zoned(case):
    return getattr(case.outline.times[0], "tzinfo", None) is not None


def _with_series_in_order(rows, case):
    """Move a row of each series to the top, since a panel's series keep the order in which the file has them."""
    if not case.options.get("panel"):
        return rows
    kept = [row for row in case.table.rows if "where" not in case.options or row["state"] == "ok"]
    firsts = [next(own) for _, own in groupby(kept, lambda row: row["shop"])]
    others = list(rows)
    for row in firsts:
        others.remove(row)
    return firsts + others


def _shops(case):
    return list(dict.fromkeys(row["shop"] for row in case.table.rows))


def plain(case, draw):
    return write_csv("form.csv", case.table.rows), {}


def shuffled(case, draw):
    if _order_matters(case):
        return None
    rows = draw.sample(case.table.rows, len(case.table.rows))
    return write_csv("form.csv", _with_series_in_order(rows, case)), {}


def newest_first(case, draw):
    if _order_matters(case):
        return None
    rows = sorted(case.table.rows, key=lambda row: row["time"], reverse=True)
    return write_csv("form.csv", _with_series_in_order(rows, case)), {}


def _exports(case, draw, overlap):
    times = sorted({row["time"] for row in case.table.rows})
    border = draw.randrange(len(times) // 3, 2 * len(times) // 3)
    earlier = [row for row in case.table.rows if row["time"] < times[min(border + overlap, len(times) - 1)]]
    later = [row for row in case.table.rows if row["time"] >= times[border]]
    if case.options.get("panel") and len({row["shop"] for row in earlier}) < len(_shops(case)):
        return None
    return [write_csv("earlier.csv", earlier), write_csv("later.csv", later)], {}


def two_exports(case, draw):
    return _exports(case, draw, overlap=0) if _has(case, "time") else None


def exports_that_overlap(case, draw):
    keeps_repeats = case.options.get("duplicates") == "keep" or "preset" in case.options
    if _order_matters(case) or keeps_repeats or case.options.get("mode") == "rows":
        return None
    return _exports(case, draw, overlap=draw.randint(2, 6))


def a_file_for_each_series(case, draw):
    if not _has(case, "shop") or case.options.get("panel"):
        return None
    folder = os.path.basename(tempfile.mkdtemp(dir="."))
    for shop, rows in groupby(case.table.rows, lambda row: row["shop"]):
        write_csv(f"{folder}/{shop}.csv", _without("shop", rows))
    return folder, {"from_path": "{shop}.csv"}


def _frame(case):
    """Return the table with typed columns. Times with offsets stay text, since a column has but one zone."""
    frame = pd.DataFrame(case.table.rows)
    for name in ("time", "issued"):
        if name in frame and _is_zoned(case):
            frame[name] = [cell_text(row[name]) for row in case.table.rows]
    return frame


def frame(case, draw):
    return _frame(case), {}


def parquet(case, draw):
    _frame(case).to_parquet("form.parquet")
    return "form.parquet", {}


def workbook(case, draw):
    if len(case.table.rows) * len(case.table.columns) > 600:  # Writing one is slow.
        return None
    with pd.ExcelWriter("form.xlsx") as book:
        pd.DataFrame({"note": ["The readings are on the next sheet."]}).to_excel(book, sheet_name="cover", index=False)
        _frame(case).to_excel(book, sheet_name="readings", index=False)
    return "form.xlsx", {"sheet": "readings"}


def german_export(case, draw):
    def spelled(cell):
        if cell is None:
            return "fehlt"
        if isinstance(cell, datetime):
            return cell.strftime("%d.%m.%Y %H:%M:%S")
        if isinstance(cell, float):
            return f"{cell:,}".translate(str.maketrans(",.", ".,"))
        return str(cell)

    if _is_zoned(case):
        return None
    lines = [["Übersicht"], case.table.columns, *([*map(spelled, row.values())] for row in case.table.rows)]
    options = {"sep": ";", "decimal": ",", "thousands": ".", "encoding": "cp1252", "skip_rows": 1, "na": "fehlt"}
    return write_lines("form.csv", lines, ";", "cp1252"), options | {"dayfirst": True}


def another_export(case, draw):
    """Spell a table, and the one that is joined to it, as another program would. No flag is needed to read them."""
    is_german = draw.random() < 0.5
    separator = draw.choice(";\t") if is_german else draw.choice(",;\t|")
    letters, has_other_ids = draw.choice([str.upper, str.title, str]), draw.random() < 0.5
    date_form = draw.choice(["%Y-%m-%dT%H:%M:%S", "%Y/%m/%d %H:%M:%S", "%d %b %Y %H:%M:%S"])

    def spelled(name, cell):
        if isinstance(cell, datetime):
            return cell.strftime(date_form + "%z")
        if isinstance(cell, float) and cell == round(cell):
            cell = round(cell)
        if isinstance(cell, float) and is_german:
            return str(cell).replace(".", ",")
        if name == "shop" and has_other_ids:
            return cell.upper()
        return "NULL" if cell is None and name in READINGS else cell_text(cell)

    def write(path, rows):
        names = draw.sample(list(rows[0]), len(rows[0]))
        lines = [[*map(letters, names)], *([spelled(name, row[name]) for name in names] for row in rows)]
        return write_lines(path, lines, separator, draw.choice(["utf-8", "utf-8-sig"]))

    if case.table.joined:
        write("joined.csv", case.table.joined)
    return write("form.csv", case.table.rows), {}


def logger_file(case, draw):
    """Write epochs, no header, a unit after each first reading, and a last line that was cut off."""
    if not case.outline.has_dates or _is_zoned(case) or case.options.keys() & {"tz", "join", "as_of"}:
        return None

    def logged(row):
        epoch = int(row["time"].replace(tzinfo=UTC).timestamp())
        return row | {"time": epoch, "a": row["a"] and f"{row['a']:.12f}".rstrip("0") + "0 K"}

    lines = as_lines(list(map(logged, case.table.rows)))[1:]
    renamed = [f"c{place}={name}" for place, name in enumerate(case.table.columns)]
    options = {"header": False, "rename": renamed, "time": "time", "time_format": "epoch-s", "suffix": "a=unit"}
    return write_lines("form.csv", [*lines, lines[-1][:1]]), options | {"skip_bad_rows": True}


def with_notes(case, draw):
    """Some rows hold no reading, and lie between two steps or on a closed day."""
    later = {"hours": HOUR / 3, "days": 5 * HOUR, "trading days": 24 * HOUR}.get(case.outline.calendar)
    is_regular = not set(case.outline.quirks) & {"a stamp is late", "a series is tiny"} and len(case.table.rows) > 20
    if not (later and is_regular and _has(case, "time")) or _has(case, "issued") or case.outline.binned:
        return None
    if {"snap", "start", "from_path"} & set(case.options) or case.options.get("mode") == "rows":
        return None
    rows = [row for row in case.table.rows if case.outline.calendar != "trading days" or row["time"].weekday() == 4]
    kept = (*KEYS, "time", "state", "part")
    notes = [
        {name: cell if name in kept else None for name, cell in row.items()} | {"time": row["time"] + later}
        for row in draw.sample(rows, min(len(rows), 1))
    ]
    return write_csv("form.csv", [*case.table.rows, *notes]), {}


def pivoted(case, draw):
    readings = [name for name in READINGS if _has(case, name)]
    if _order_matters(case) or case.options.keys() & {"preset", "join"} or case.options.get("mode") == "rows":
        return None
    if case.options.get("duplicates") == "keep":
        return None
    if {"zero_fill", "resample"} <= case.options.keys() and "cells are missing" in case.outline.quirks:
        return None  # An empty cell counts as 0 in its bin, and among pivoted events it cannot be told from no event.
    is_written_once = draw.random() < 0.5  # The other numbers of a time may stand on the row of each word.
    rows = []
    for row in case.table.rows:
        others = {name: cell for name, cell in row.items() if name not in readings}
        rows.append(others | {"item": readings[0], "value": row[readings[0]]})
        if is_written_once:
            others |= {name: None for name, cell in others.items() if name not in KEYS and not isinstance(cell, str)}
        rows += [others | {"item": name, "value": row[name]} for name in readings[1:]]
    return write_csv("form.csv", rows), {"pivot": "item=value"}


def labels_in_their_own_file(case, draw):
    label = case.options.get("label_column")
    if not label or "as_of" in case.options or any(row[label] is None for row in case.table.rows):
        return None
    write_csv("labels.csv", [{label: row[label]} for row in case.table.rows])
    rows = _without(label, case.table.rows)
    return write_csv("form.csv", rows), {"label_column": None, "label_file": "labels.csv"}


def leads_in_place_of_times(case, draw):
    if "as_of" not in case.options or case.outline.calendar != "hours" or "join" in case.options:
        return None
    if "a stamp is late" in case.outline.quirks:
        return None
    rows = [{"hours": (row["time"] - row["issued"]) // HOUR} | row for row in case.table.rows]
    rows = _without("time", rows)
    return write_csv("form.csv", rows), {"ahead": "hours=h"}


def a_start_in_place_of_times(case, draw):
    times = [row.get("time") for row in case.table.rows]
    is_whole = times == case.outline.times * max(len(case.outline.shops), 1)
    if not is_whole or case.outline.calendar not in ("hours", "quarter days", "days", "months"):
        return None
    if case.options.keys() & {"resample", "join", "tz", "snap", "where"}:
        return None
    rows = _without("time", case.table.rows)
    options = {"start": times[0].isoformat(), "freq": CALENDARS[case.outline.calendar].step}
    return write_csv("form.csv", rows), options


def as_a_grid(case):
    """Return the case as a wide file can hold it: one reading, and a row at every time within each series."""
    if not {"time", "shop", "a"} <= set(case.table.columns):
        return case
    cells = {(row["shop"], row["time"]): row["a"] for row in case.table.rows if row["a"] is not None}
    times, rows = sorted({time for _, time in cells}), []
    for shop in dict.fromkeys(shop for shop, _ in cells):
        own = [time for time in times if (shop, time) in cells]
        rows += [{"time": t, "shop": shop, "a": cells.get((shop, t))} for t in times if own[0] <= t <= own[-1]]

    def needs_more(name, value):
        return (
            name in ("join", "as_of") or columns_named({name: value}) or "b" in str(value).replace("=", ",").split(",")
        )

    options = {name: value for name, value in case.options.items() if not needs_more(name, value)}
    for name in ("label_rule", "label_type", "balance"):  # These went with the labels.
        options.pop(name, None)
    return replace(case, table=Table(rows), options=options)


def _grid(case):
    """Return the times, and for each shop its readings at those, if the table has no other column."""
    # Beside a wide table, joined columns are features only if they are named.
    if case.table.columns != ["time", "shop", "a"] or case.table.joined:
        return None
    cells = {(row["shop"], row["time"]): row["a"] for row in case.table.rows}
    times = sorted({time for _, time in cells})
    return times, {shop: [cells.get((shop, time)) for time in times] for shop in _shops(case)}


def a_column_for_each_series(case, draw):
    if not (grid := _grid(case)):
        return None
    times, readings = grid
    rows = [{"time": time} | {shop: own[place] for shop, own in readings.items()} for place, time in enumerate(times)]
    return write_csv("form.csv", rows), {"wide": "columns", "id": None, "rename": ["value=a", "series=shop"]}


def a_row_for_each_series(case, draw):
    if not (grid := _grid(case)):
        return None
    times, readings = grid
    rows = [{"shop": shop} | dict(zip(map(cell_text, times), own, strict=True)) for shop, own in readings.items()]
    return write_csv("form.csv", rows), {"wide": "rows", "rename": "value=a", "time": None, "header": True}


def in_parts(case, draw):
    return "table.csv", {"part_size": draw.choice(["300B", "1kB"]), "jobs": 2}


WIDE = (a_column_for_each_series, a_row_for_each_series)
LONG = (
    shuffled, newest_first, two_exports, exports_that_overlap, a_file_for_each_series, frame, parquet, workbook,
    german_export, logger_file, pivoted, labels_in_their_own_file, leads_in_place_of_times, a_start_in_place_of_times,
    in_parts, with_notes,
)  # fmt: skip
