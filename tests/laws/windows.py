"""The windows of a dataset one by one, each with its moment, and what was known of the table at that moment."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.laws.tables import KEYS, Table

# What a model is given. Of y, that is only the rows of --label-len.
_INPUTS = ("x", "x_mask", "x_mark", "y_mark", "static", "y_center", "y_scale", "y_anchor")


class Window(NamedTuple):
    shop: str | None  # None for a table of one series, and for a panel's window, which holds all
    cutoff: object  # the time of its last input
    inputs: dict


class Moment(NamedTuple):
    """A window among the times of its series' cleaned rows."""

    window: Window
    times: list
    place: int  # of the first row after the inputs

    @property
    def time(self):
        return self.times[self.place]

    def earlier(self, rows):
        """Return the time so many rows before the moment, or the first."""
        return self.times[max(self.place - rows, 0)]


def _as_the_file_has_them(times, case):
    """Return a column of times as Python's values, without a zone if the file's have none."""
    if not isinstance(times.dtype, pd.DatetimeTZDtype):
        return times.tolist()
    if case.table.rows[0]["time"].tzinfo is None:
        return times.dt.tz_localize(None).tolist()
    return times.tolist()


def _shop_of(series):
    return series.rpartition("/")[2].lower()  # In a group, the id begins with the team. An export may use capitals.


def windows_of(dataset, split, case):
    """Return the windows of a split. Each member of a group counts as one."""
    options, ids = dataset.manifest["options"], dataset.manifest["ids"]
    arrays, cutoffs = dataset.arrays(split), _as_the_file_has_them(dataset.cutoffs(split)["cutoff"], case)
    inputs = {name: arrays[name] for name in _INPUTS if name in arrays}
    if options["group"]:
        inputs = {name: array.swapaxes(0, 1) if array.ndim == 3 else array for name, array in inputs.items()}
        if len(cutoffs) < len(inputs["x"]):  # A label has one cutoff for the whole group.
            cutoffs = [cutoff for cutoff, (a, b) in zip(cutoffs, arrays["start_end"], strict=True) for _ in range(a, b)]
    if options["label_len"]:
        inputs["y"] = (arrays["y"].swapaxes(0, 1) if options["group"] else arrays["y"])[:, : options["label_len"]]
    if options["panel"]:
        cutoffs = cutoffs[:: len(ids)]
    has_a_shop = ids and not options["panel"]
    return [
        Window(
            _shop_of(ids[arrays["series"][place]]) if has_a_shop else None,
            cutoff,
            {name: array[place] for name, array in inputs.items()},
        )
        for place, cutoff in enumerate(cutoffs)
    ]


def cleaned_rows(dataset, case):
    """Return the shop, the time and the split of each of the dataset's rows."""
    rows = dataset.rows(as_of="latest")
    shops = map(_shop_of, rows["series"]) if "series" in rows else [None] * len(rows)
    return list(zip(shops, _as_the_file_has_them(rows["time"], case), rows["split"], strict=True))


def moments_of(dataset, split, case):
    """Return the moments of those windows that are followed by a row, and whose cutoff is the time of only one row."""
    times = {}
    for shop, time, _ in cleaned_rows(dataset, case):
        times.setdefault(shop, []).append(time)
    moments = []
    for window in windows_of(dataset, split, case):
        own = times.get(window.shop) or next(iter(times.values()))
        place = own.index(window.cutoff) + 1
        if place < len(own) and own[place] != window.cutoff:
            moments.append(Moment(window, own, place))
    return moments


def assert_same_inputs(found, expected):
    assert (found.shop, found.cutoff) == (expected.shop, expected.cutoff), "the window has another moment"
    for name, array in expected.inputs.items():
        other = found.inputs.get(name)
        if other is None and name == "x_mask":  # New data that lacks nothing needs no mask.
            other = np.ones_like(array)
        assert other is not None, f"{name} is absent"
        assert (other.dtype, other.shape) == (array.dtype, array.shape), name
        assert other.tobytes() == array.tobytes(), f"{name} differs\n{other}\n{array}"


def with_times(rows):
    """Yield each row with its time. Where the table has no times, that is the row's number in its series."""
    seen = Counter()
    for row in rows:
        yield row.get("time", seen[row.get("shop")]), row
        seen[row.get("shop")] += 1


def with_cells_changed(case, is_chosen, change):
    """Return the case with ``change(name, cell)`` in each cell for which ``is_chosen(time, row, name)`` holds.

    Keys and static columns stay, and so does a joined table that has no times.
    """
    lasting = (*KEYS, "area")

    def changed(rows):
        return [
            row | {n: change(n, cell) for n, cell in row.items() if n not in lasting and is_chosen(time, row, n)}
            for time, row in with_times(rows)
        ]

    return replace(case, table=Table(changed(case.table.rows), changed(case.table.joined)))


def unknown_at(moment, options):
    """Return a function of a time, a row and a column, which tells whether that cell was unknown at the moment."""
    delays = {name: int(rows) for name, rows in (text.split("=") for text in options["delay"])}

    def is_unknown(time, row, name):
        if "issued" in row and row["issued"] >= moment.time:
            return True
        return name not in options["known"] and time >= moment.earlier(delays.get(name, 0))

    return is_unknown
