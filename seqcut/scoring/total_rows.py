"""The rows of totals. A total has a row at each time at which any of its series has one, and that row is their sum."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, blocks
from seqcut.engine.spellings import plain_word
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.wording import quote
from seqcut.scoring.series_rows import Cells, SeriesRows
from seqcut.scoring.summands import add_at

_LARGEST_SHARE_OFF_THE_STEP = 0.5


class TotalRows(NamedTuple):
    """The rows of the totals, and how the rows of the series went into them."""

    rows: SeriesRows
    columns: tuple[str, ...]  # by which the series are added up, or "all"
    of_series: Array  # the total of each series
    of_row: Array  # the total's row that each row of the series is added to
    members: Array  # how many rows are added to each row of a total


def total_rows(rows: SeriesRows, names: Sequence[str], is_absent: Array | None = None) -> TotalRows:
    """Add up the series that have the same values in the id or static columns ``names``, or all series.

    The targets of the rows that ``is_absent`` marks are not added.
    """
    columns = _columns(rows, names)
    numbers: dict[tuple[Any, ...], int] = {}
    keys = zip(*(rows.per_series[name]() for name in columns), strict=True) if columns else [()] * len(rows.firsts)
    of_series = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    clock = rows.times.of(slice(None)).on_the_clock_of(rows.step)
    distinct = np.unique(clock)
    pairs = of_series.repeat(rows.stops - rows.firsts) * len(distinct) + np.searchsorted(distinct, clock)
    found, originals, of_row, members = np.unique(pairs, return_index=True, return_inverse=True, return_counts=True)

    def summed(cells: Cells, prepared: Callable[[Array], Array] = np.asarray, left_out: Array | None = None) -> Cells:
        """Return the sums of some columns, which are computed when they are first read."""

        @cache
        def sums() -> Array:
            result = np.zeros((len(found), *cells(slice(0, 1)).shape[1:]))
            for block in blocks(len(rows), result[0].size):
                terms = prepared(cells(block))
                add_at(result, of_row[block], terms if left_out is None else np.where(left_out[block, None], 0, terms))
            if left_out is not None:
                result[np.bincount(of_row, left_out) == members] = np.nan
            return result

        return lambda chosen: sums()[chosen].copy()

    totals = replace(
        rows,
        names=list(map(_name_of, numbers)) if rows.names else [],
        firsts=np.searchsorted(found, np.arange(len(numbers)) * len(distinct)),
        times=rows.times.of(originals),
        targets=summed(rows.targets, left_out=is_absent),
        quantity=lambda name: summed(rows.quantity(name), np.nan_to_num),
        per_series={
            name: partial(list, values) for name, values in zip(columns, zip(*numbers, strict=True), strict=True)
        },
        originals=originals,
    )
    if (np.bincount(of_series) > 1).any():
        _refuse_series_out_of_step(totals)
    return TotalRows(totals, tuple(columns) or ("all",), of_series, of_row, members)


def _columns(rows: SeriesRows, names: Sequence[str]) -> list[str]:
    """Return the columns that ``--total`` names. ``--total all`` has none."""
    if [name.casefold() for name in names] == ["all"]:
        return []
    for name in names or [""]:
        if not rows.column_called(name):
            choices = ", ".join(["all", *map(quote, rows.per_series)])
            raise UsageError(f"--total cannot be {quote(name)}", f"give one of {choices}, or a column of --static")
    return list(dict.fromkeys(str(rows.column_called(name)) for name in names))


def _name_of(key: tuple[Any, ...]) -> str:
    """Return the name of a total, which is written as the id of a series is."""
    texts = [value if isinstance(value, str) else plain_word("" if value is None else str(value)) for value in key]
    if len(texts) > 1:
        return "/".join(re.sub(r"[\\/]", r"\\\g<0>", text) for text in texts)
    return texts[0] if texts else "all"


def _refuse_series_out_of_step(totals: SeriesRows) -> None:
    """Refuse series whose rows lie between each other's, so that a row of their total would be that of one series."""
    is_too_close = (totals.step.distances(*totals.times) < totals.step.size) & ~np.isin(
        np.arange(1, len(totals)), totals.firsts
    )
    if totals.axis.regular and is_too_close.sum() > max(_LARGEST_SHARE_OFF_THE_STEP * len(totals), 1):
        raise SeqcutError(
            f"the series of a total have their rows at different moments within each {totals.step}",
            "split with --snap or --resample, which bring them to the same times",
        )
