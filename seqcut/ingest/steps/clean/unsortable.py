"""Refusing rows that stand in their true order, which sorting them by their times would destroy."""

from functools import partial

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.ingest.guess.series_hints import candidate_ids
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import FixableError, SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import quote
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable
from seqcut.time.step import DAY, months

_YEAR = 365.2425 * DAY
_LEEWAY = 3 * DAY  # for a step of up to a day, and a leap day on either side


def refuse_unsortable_rows(draft: Draft) -> None:
    """Refuse a typical year, and a clock without dates that passes midnight. The rows are in the order of the files."""
    if draft.options.independent_rows:
        return
    if draft.clock.kind == "dates":
        _refuse_a_typical_year(draft)
    elif draft.info.writing.elapsed_clock:
        _refuse_a_clock_that_starts_again(draft)


def _refuse_a_typical_year(draft: Draft) -> None:
    """Refuse rows whose month and day run on unbroken while the year jumps back and forth between months."""
    table, info = draft.rows, draft.info
    slices = table.narrow_blocks()
    if passes.some(lambda block: _year_jumps(table, block)[1], slices):
        return
    rows = np.concatenate(list(passes.each(lambda block: _year_jumps(table, block)[0], slices)))
    falls = [row for row in rows.tolist() if table.time[row] < table.time[row - 1]]
    # One jump leaves two parts that sorting joins. Two jumps in a row surround a single mistyped year.
    if len(rows) < 2 or (np.diff(rows) == 1).any() or not falls:
        return
    before, after = (info.origins.cell(table.origin[row], info.roles.time) for row in (falls[0] - 1, falls[0]))
    numeric = tuple(name for name in info.roles.time if info.schema.need(name).tally.numeric)
    fix = add(time="none", exclude=(*draft.options.exclude, *numeric)) if numeric else add(time="none")
    raise FixableError(
        f"{info.origins.where(table.origin[falls[0]])}: {quote(after)} follows {quote(before)}, so the days run on "
        "while the year jumps about, and sorting the rows would shuffle the months",
        fix.when("it is a typical year"),
        "give all rows the same year, to keep the marks",
        "sort the rows by time, if their years are meant",
        fix=fix,
    )


def _year_jumps(table: LongTable, block: slice) -> tuple[Array, Array]:
    """Return the rows at which only the year jumps as a month ends, and a mask of a series' other jumps of months."""
    rows = with_previous(block)
    wall = table.wall(rows)
    steps = np.diff(wall)
    years = np.round(steps / _YEAR)
    at = np.flatnonzero(years)
    # The last row of a month may be stamped 24:00.
    month_before, month_after = months(wall[at] - 1) % 12, months(wall[at + 1]) % 12
    runs_on = (np.abs(steps[at] - years[at] * _YEAR) < _LEEWAY) & ((month_before + 1) % 12 == month_after)
    within_series = np.diff(table.series[rows])[at] == 0
    return rows.start + 1 + at[within_series & runs_on], within_series & ~runs_on


def _refuse_a_clock_that_starts_again(draft: Draft) -> None:
    """Refuse a time without a date that falls most of the way back to 00:00 within one file and series."""
    table, info = draft.rows, draft.info
    highest = passes.total(lambda block: int(table.time[block].max()), table.narrow_blocks(), max)
    row = passes.first_marked(partial(_falls_far, table, highest // 2), table.narrow_blocks())
    if row is None:
        return
    before, after = (info.origins.cell(table.origin[each], info.roles.time) for each in (row - 1, row))
    ids = (*info.roles.ids, *(candidate_ids(info.schema, info.left_out)[:1] or ["COL"]))
    raise SeqcutError(
        f"{info.origins.where(table.origin[row])}: {quote(after)} follows {quote(before)}, "
        "and without a date, sorting the rows would shuffle them",
        add(time="none").when("the rows stand in the order of time, the oldest first"),
        add(id=ids).when("another series begins there"),
        "sort the rows by time",
    )


def _falls_far(table: LongTable, distance: int, block: slice) -> Array:
    """Return a mask of the rows whose time lies over ``distance`` before that of the previous row of their series."""
    rows = with_previous(block)
    follows = (np.diff(table.series[rows]) == 0) & (np.diff(table.origin[rows] >> LINE_BITS) == 0)
    falls = follows & (np.diff(table.time[rows]) < -distance)
    return np.append(False, falls)[block.start - block.stop :]
