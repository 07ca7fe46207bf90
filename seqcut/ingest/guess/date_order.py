"""Guessing which field of a date such as 01/02/03 is the day."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.sorting import distinct
from seqcut.ingest.guess import spacing
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable
from seqcut.time import dates
from seqcut.time.step import WEEK, Step

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_SWAPPED = {"dmy": "mdy", "mdy": "dmy"}


class AmbiguousDates:
    """A table's dates such as 01/02/03, read in each possible order of their fields."""

    def __init__(self, table: LongTable, fields: Array) -> None:
        self.table = table
        self._fields = fields
        self.packed = distinct({"packed": fields})["packed"][:]
        by_order = {
            order: dates.unpack(self.packed, order, dates.century_pivot(self.packed, order)) for order in _ORDERS
        }
        # Each of these arrays has an entry for each distinct date in ``packed``.
        self.midnights = {order: midnights for order, (midnights, _) in by_order.items()}
        self.exists = {order: exists for order, (_, exists) in by_order.items()}

    def per_row(self, values: Array, block: slice) -> Array:
        """Return the entry of ``values`` for each row of the block. ``values`` has an entry for each distinct date."""
        return values[np.searchsorted(self.packed, self._fields[block])]

    def dates_by_file(self) -> dict[int, Array]:
        """Return the places in ``packed`` of each file's distinct dates, or nothing if there is only one file."""
        origin, count = self.table.origin, len(self.packed)
        if origin[:1] >> LINE_BITS == origin[len(origin) - 1 :] >> LINE_BITS:
            return {}

        def pairs_in(block: slice) -> Array:
            files, fields = origin[block] >> LINE_BITS, self._fields[block]
            is_new = changes(files, fields)
            return np.unique(files[is_new] * count + np.searchsorted(self.packed, fields[is_new]))

        files, places = np.divmod(passes.total(pairs_in, self.table.narrow_blocks(), np.union1d), count)
        (firsts,) = changes(files).nonzero()
        return dict(zip(files[firsts].tolist(), np.split(places, firsts[1:]), strict=True))

    def times(self, order: str, table: LongTable) -> Array:
        """Return the time of every row of ``table`` plus its date, with the fields read in this ``order``."""
        midnights = self.midnights[order]
        return passes.computed(lambda block: table.time[block] + self.per_row(midnights, block), table.narrow_blocks())

    def gaps(self, order: str) -> tuple[int, int]:
        """Return how many gaps this order leaves among the distinct times, and the time from the first to the last."""
        axis = LongTable.of_times(distinct({"time": self.times(order, self.table)})["time"])
        return len(axis) - 1 - spacing.infer_step(axis)[1], int(axis.time[-1] - axis.time[0])


def order_of_fields(
    ambiguous: AmbiguousDates, dayfirst: bool | None, saved: str | None, cell_of: Callable[[int], tuple[str, str]]
) -> str | None:
    """Return the order of the fields of some dates, or None if day first and month first give the same dates.

    ``cell_of`` gives the place and the text of a row's time, for the refusal of dates that fit both equally well.
    """
    orders = _possible_orders(ambiguous, dayfirst, saved)
    if len(orders) == 1:
        return orders[0]
    if np.array_equal(ambiguous.midnights["dmy"], ambiguous.midnights["mdy"]):
        return None
    return _order_with_fewer_gaps(ambiguous, cell_of)


def refuse_a_swapped_order(
    ambiguous: AmbiguousDates,
    saved: str | None,
    step: Step | None,
    looks_otherwise: bool,
    cell_of: Callable[[int], tuple[str, str]],
) -> None:
    """Refuse new rows whose dates lie closer together if day and month are swapped, unless the ``step`` is long.

    The first ten days of a month would otherwise be read as one day in each of ten months. If the table
    ``looks_otherwise`` than the dataset's did, a single day is refused too, and so is a table without a ``step``.
    """
    if saved not in _SWAPPED or (step and step.nominal > WEEK):
        return
    other = _SWAPPED[saved]
    as_saved, swapped = ambiguous.midnights[saved], ambiguous.midnights[other]
    if not (ambiguous.exists[saved] & ambiguous.exists[other]).all() or np.array_equal(as_saved, swapped):
        return
    if looks_otherwise:
        seems_swapped = np.ptp(swapped) <= np.ptp(as_saved)
    else:
        seems_swapped = step and np.ptp(swapped) < np.ptp(as_saved)
    if seems_swapped:
        where, cell = cell_of(0)
        raise SeqcutError(
            f"{where}: the dataset's dates were {_ORDERS[saved]}, and those like {quote(cell)} seem {_ORDERS[other]}",
            add(dayfirst=other == "dmy").when("they are"),
            add(dayfirst=saved == "dmy").when("they are not"),
        )


def refuse_a_file_in_another_order(
    ambiguous: AmbiguousDates, order: str, cell_of: Callable[[int], tuple[str, str]]
) -> None:
    """Refuse a file whose dates lie months apart in this ``order`` and days apart in the other.

    That counts only if the dates of another file do lie days apart in this order.
    """
    other = _SWAPPED.get(order)
    if not other or not (by_file := ambiguous.dates_by_file()):
        return
    if not any(_lie_days_apart(ambiguous.midnights[order][places]) for places in by_file.values()):
        return
    for file, places in by_file.items():
        is_swapped = ambiguous.exists[other][places].all() and _lie_days_apart(ambiguous.midnights[other][places])
        if is_swapped and not _lie_days_apart(ambiguous.midnights[order][places]):
            is_of_the_file = partial(_are_of_file, ambiguous.table.origin, file)
            where, cell = cell_of(passes.first_marked(is_of_the_file, ambiguous.table.narrow_blocks()) or 0)
            raise SeqcutError(
                f"{where}: the dates of the other files are {_ORDERS[order]}, and those like {quote(cell)} seem "
                f"{_ORDERS[other]}",
                "write the dates of all files alike",
                add(dayfirst=order == "dmy").when("these rows really lie months apart"),
            )


def _are_of_file(origin: Array, file: int, block: slice) -> Array:
    return origin[block] >> LINE_BITS == file


def _lie_days_apart(midnights: Array) -> bool:
    """Return whether any two of some distinct dates are at most a week apart."""
    return bool((np.diff(np.sort(midnights)) <= WEEK).any())


def _possible_orders(ambiguous: AmbiguousDates, dayfirst: bool | None, saved: str | None) -> list[str]:
    """Return the orders in which the most dates are valid: a single order, or else both day first and month first.

    ``dayfirst`` overrules the dates. A tie goes to the ``saved`` order, if that is among the best.
    """
    if dayfirst is not None:
        return ["dmy" if dayfirst else "mdy"]
    most = max(exists.sum() for exists in ambiguous.exists.values())
    orders = [order for order in _ORDERS if ambiguous.exists[order].sum() == most]
    if saved in orders:
        return [saved]
    if len(orders) > 1 and "ymd" in orders:
        # Two-digit years seldom come first, so that reading has to be strictly the better.
        others = orders[:-1]
        if ambiguous.gaps("ymd") < min(map(ambiguous.gaps, others)):
            orders = ["ymd"]
        else:
            orders = others
        if len(orders) == 1:
            notice(f"dates are read {_ORDERS[orders[0]]}", use("", "time_format").then("says otherwise"))
    return orders


def _order_with_fewer_gaps(ambiguous: AmbiguousDates, cell_of: Callable[[int], tuple[str, str]]) -> str:
    """Return and report "dmy" or "mdy", whichever leaves fewer gaps. Refuse the dates if both leave as many."""
    counts = {order: ambiguous.gaps(order)[0] for order in ("dmy", "mdy")}
    if counts["dmy"] == counts["mdy"]:
        differs = partial(ambiguous.per_row, ambiguous.midnights["dmy"] != ambiguous.midnights["mdy"])
        where, cell = cell_of(passes.first_marked(differs, ambiguous.table.narrow_blocks()) or 0)
        raise SeqcutError(
            f"{where}: {quote(cell)} could be day first or month first, and no other row settles it",
            use("add", "dayfirst", "monthfirst"),
            "write its dates year first, if another table has the other order",
        )
    order = min(counts, key=counts.__getitem__)
    notice(
        f"dates are read {_ORDERS[order]}, which leaves fewer gaps", use("", "dayfirst", "monthfirst").then("decides")
    )
    return order
