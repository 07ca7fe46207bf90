"""Signs that new rows are in other units than the dataset's, or hold another column, though they lie in its range."""

from collections.abc import Iterator

import numpy as np

from seqcut.arrays import Array, blocks, sample
from seqcut.inspection.check.faults import FEWEST_ROWS, Finding
from seqcut.load.columns import StoredColumn
from seqcut.messages.wording import quote
from seqcut.table.settings import Usual
from seqcut.time.step import DAY, months, wall_clock

_HINT = "check whether its unit has changed, or whether two columns were swapped"
_EXAMINED_ROWS = 2000  # at the end of each series
_COMPARED_ROWS = 48  # on either side of a jump
_FEWEST_ROWS_AFTER_A_JUMP = 3
_TIMES_ANY_EARLIER_JUMP = 3
_TIMES_SMALLER = 5
_LEEWAY_OF_ANOTHER_SEASON = 20
_SAMPLED_ROWS = 20_000


def changed_units(column: StoredColumn) -> Iterator[Finding]:
    """Yield at most one finding: that the column jumps to another level for good, or is unlike its time of year."""
    usual = column.dataset.opened.recipe.settings.usual.get(column.name, Usual())
    if (
        message := _describe_jump(column, usual.largest_jump)
        or _describe_month(column, usual)
        or _describe_shrinking(column, usual)
    ):
        yield Finding("drift", column.name, "test", f"{quote(column.name)} {message}", _HINT)


def _describe_jump(column: StoredColumn, largest_known_jump: float) -> str | None:
    """Return the words of a finding if a series jumps much further than ever before, and stays at the new level."""
    firsts = column.dataset.firsts
    stops = np.append(firsts[1:], len(column.dataset.rows["time"]))
    length = min(int((stops - firsts).max()), _EXAMINED_ROWS)
    (long_enough,) = np.nonzero(stops - firsts > FEWEST_ROWS + _FEWEST_ROWS_AFTER_A_JUMP)
    for part in blocks(len(long_enough), length):
        series = long_enough[part]
        rows = stops[series, None] + np.arange(-length, 0)
        cells = column.cells(rows.clip(0).ravel()).reshape(rows.shape)
        cells[rows < firsts[series, None]] = np.nan
        for place, at in np.argwhere(_are_unheard_of_jumps(cells, largest_known_jump)).tolist():
            before, after = cells[place, max(at - _COMPARED_ROWS, 0) : at], cells[place, at : at + _COMPARED_ROWS]
            before, after = before[~np.isnan(before)], after[~np.isnan(after)]
            if _are_other_levels(before, after):
                return (
                    f"jumps from about {np.median(before):.3g} to about {np.median(after):.3g} at "
                    f"{column.dataset.at(int(rows[place, at]))}, much further than ever before, and stays there"
                )
    return None


def _are_unheard_of_jumps(cells: Array, largest_known_jump: float) -> Array:
    """Return which cells of (series, rows) lie far further from the one before than any earlier cell does.

    A series that mostly stands still, as a price does, has no such cell.
    """
    jumps = np.nan_to_num(np.abs(np.diff(cells, prepend=np.nan)))
    largest_before = np.roll(np.maximum.accumulate(jumps, axis=1), 1, axis=1)
    moves = np.cumsum(jumps > 0, axis=1)
    is_lively = (moves > FEWEST_ROWS) & (2 * moves > np.cumsum(~np.isnan(cells), axis=1))
    return is_lively & (jumps > _TIMES_ANY_EARLIER_JUMP * largest_before) & (jumps > largest_known_jump)


def _are_other_levels(before: Array, after: Array) -> bool:
    """Return whether two stretches of readings share no value range. Readings that fall to 0 have just stopped."""
    if len(after) < _FEWEST_ROWS_AFTER_A_JUMP or not after.any():
        return False
    return bool(after.min() > before.max() or after.max() < before.min())


def _usual_by_month(usual: Usual) -> tuple[Array, Array, Array]:
    """Return the least value, the least mean and the most for each month, together with the two months beside it."""
    known = np.array([each or (np.nan,) * 3 for each in usual.by_month or [None] * 12]).T
    low, mean, high = np.stack([np.roll(known, shift, axis=1) for shift in (-1, 0, 1)], axis=1)
    return np.fmin.reduce(low), np.fmin.reduce(mean), np.fmax.reduce(high)


def _describe_shrinking(column: StoredColumn, usual: Usual) -> str | None:
    """Return the words of a finding if a week or more of amounts, in most series, is a fraction of the usual."""
    stored = column.dataset.rows
    rows = sample(len(stored["time"]), _SAMPLED_ROWS)
    cells, wall = column.cells(rows), wall_clock(stored["time"][rows], stored.offsets(rows))
    cells, wall = cells[~np.isnan(cells)], wall[~np.isnan(cells)]
    series_rows = np.diff(column.dataset.firsts, append=len(stored["time"]))
    has_most_series = np.mean(series_rows > 0) > 0.8
    if len(cells) < FEWEST_ROWS or np.ptp(wall) < 6 * DAY or not has_most_series:
        return None
    low, mean, _ = (each[months(wall) % 12].min() for each in _usual_by_month(usual))
    if not (low >= 0 and _TIMES_SMALLER * cells.mean() < mean):
        return None
    return f"is about {cells.mean():.3g} in the new rows, and was {mean:.3g} at that time of year in the dataset"


def _describe_month(column: StoredColumn, usual: Usual) -> str | None:
    """Return the words of a finding if most new readings lie well outside what the dataset had at that time of year."""
    low, _, high = _usual_by_month(usual)
    # A time of year that the dataset lacks may be very different, but hardly by this much.
    least, most = np.fmin.reduce(low), np.fmax.reduce(high)
    leeway = _LEEWAY_OF_ANOTHER_SEASON * max(most - least, abs(least), abs(most))
    low, high = np.where(np.isnan(low), least - leeway, low), np.where(np.isnan(high), most + leeway, high)
    stored, counts = column.dataset.rows, np.zeros((3, 12))
    for part in blocks(len(stored["time"])):
        month, cells = months(wall_clock(stored["time"][part], stored.offsets(part))) % 12, column.cells(part)
        excess = np.maximum(low[month] - cells, cells - high[month])
        is_outside = (excess > (high - low)[month] / 4) & (high > low)[month]
        terms = ~np.isnan(excess), is_outside, np.where(is_outside, cells, 0)
        counts += [np.bincount(month, each, 12) for each in terms]
    compared, outside, total = counts
    if compared.sum() < _FEWEST_ROWS_AFTER_A_JUMP or 2 * outside.sum() <= compared.sum():
        return None
    worst = outside.argmax()
    season = " at that time of year" if high[worst] <= most else ""
    return (
        f"is about {total[worst] / outside[worst]:.3g} in most new rows, and was {max(low[worst], least):.3g} to "
        f"{min(high[worst], most):.3g}{season} in the dataset"
    )
