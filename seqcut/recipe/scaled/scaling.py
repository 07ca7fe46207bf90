"""Applying a fitted recipe to a table, which gives the scaled rows of a dataset."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.lazy import LazyArray
from seqcut.messages.changes import report_changes
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, choose, use
from seqcut.messages.wording import quote
from seqcut.options.table import Extension, TableOptions
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.index import Index, Runs
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.arrays import RowArrays
from seqcut.recipe.scaled.runs import find_runs, runs_reaching_the_end
from seqcut.recipe.scaled.scaled_table import ScaledTable, SplitRows
from seqcut.recipe.scaled.version_arrays import arrays_of_versions
from seqcut.recipe.transforms.base import Filled, Staged
from seqcut.table.rows import distances
from seqcut.table.table import Table


def scale(table: Table, borders: SplitBorders, recipe: Recipe, options: TableOptions) -> ScaledTable:
    """Return the table after the recipe's transforms. Most of its arrays are computed only as they are written."""
    staged = recipe.apply(Staged.of(table, borders), options)
    table, filled = staged.table, staged.filled
    gapless = find_runs(table.rows, borders, None)
    if filled.usable is None:
        runs = gapless
    else:
        runs = find_runs(table.rows, borders, filled.usable)
    if options.future:
        runs = runs_reaching_the_end(runs, borders)
        gapless = runs_reaching_the_end(gapless, borders)
        if not table.roles.grouped:
            _refuse_broken_history(table, filled, runs, options.future)
        if table.rows.future is not None and not options.future.rows:
            # Such a row only shows that its series has no reading just before the moment.
            runs, gapless = (each.where(~table.rows.future[each.first_row]) for each in (runs, gapless))
    row_arrays = RowArrays(staged, options)
    by_series = {name: LazyArray.of(array) for name, array in staged.by_series.items()}
    if options.dtype == "float32" and "dtype" not in options.given:
        passes.call_near_the_rows(row_arrays.refuse_flattened)
    scaled = ScaledTable(
        arrays=row_arrays.arrays() | arrays_of_versions(table, borders, row_arrays, filled.means) | by_series,
        index=Index(runs, borders.series, borders.timelines),
        gapless=gapless,
        splits={split: _split_rows(split, table, borders) for split in borders.splits},
        marks=row_arrays.calendar.names() + list(table.roles.known),
        left_out=table.left_out,
        changes=report_changes(table.counts + filled.counts),
        missing=table.missing,
        unfilled=filled.unfilled,
        gaps=table.gaps,
        cells=table.cell_facts,
        forecast=bool(options.future),
    )
    return _with_absent_series(scaled, table, len(recipe.ids))


def _with_absent_series(scaled: ScaledTable, table: Table, count: int) -> ScaledTable:
    """Return the scaled table with its series numbered as in an existing dataset, out of ``count`` series in all.

    A series that the new data lacks gets no rows, and zeros in the arrays that have an entry for each series.
    """
    numbers = table.series.numbers
    if numbers is None or len(numbers) == count:
        return scaled
    index = scaled.index.among(numbers, count, len(scaled.arrays["time"]), table.roles.grouped)
    arrays = dict(scaled.arrays)
    for name in {"static", "train_ends", "version_fills", "least_scales"}.intersection(arrays):
        values = np.zeros((count, *arrays[name].shape[1:]), arrays[name].dtype)
        values[numbers] = arrays[name][:]
        arrays[name] = LazyArray.of(values)
    return replace(
        scaled, arrays=arrays, index=index, gapless=scaled.gapless._replace(series=numbers[scaled.gapless.series])
    )


def _refuse_broken_history(table: Table, filled: Filled, last_runs: Runs, future: Extension) -> None:
    """Refuse a series that is long enough to forecast from, but has a missing cell or a gap in the rows needed.

    ``last_runs`` holds the runs that reach the end of their series.
    """
    rows = table.rows
    first_future_rows = table.edges[1:] - future.rows
    unbroken_from = table.edges[1:].copy()
    unbroken_from[last_runs.series] = last_runs.first_row
    broken = (first_future_rows - unbroken_from < future.least) & (first_future_rows - table.edges[:-1] >= future.least)
    # A series whose rows to forecast do not follow its readings has ended, or has not begun.
    if rows.future is not None and not future.rows:
        broken &= ~rows.future[table.edges[1:] - 1]
    elif future.rows and rows.opens is not None:
        broken &= ~rows.opens[first_future_rows]
    if broken.any() and not broken.all():
        broken[broken] = ~_have_ended(table, np.flatnonzero(broken), last_runs, future)
    first_rows = first_future_rows - future.least
    for series in np.flatnonzero(broken).tolist():
        row = int(unbroken_from[series]) - 1
        lacks_a_cell = filled.usable is not None and not filled.usable[row]
        if not lacks_a_cell and row + 1 >= first_future_rows[series]:
            continue
        of_series = table.series.mention(series, "of")
        time = rows.shown(row, table.axis.step)
        leave_it_out = "leave that series out of the input" if of_series else ""
        fill = _way_to_fill(table, np.flatnonzero(broken), first_rows)
        if lacks_a_cell:
            name = table.roles.values[np.flatnonzero(np.isnan(filled.values[row]))[-1]]
            raise SeqcutError(
                f"{table.where(row)}: the window{of_series} needs {quote(name)} at {time}, which is missing",
                *_ways_past_a_missing_cell(table, name, row, fill),
                leave_it_out,
            )
        message = f"the window{of_series} would cross a gap after {time}"
        raise SeqcutError(message, fill, choose("gaps", "ignore"), leave_it_out)


def _have_ended(table: Table, series: Array, last_runs: Runs, future: Extension) -> Array:
    """Return which of some series have no forecast to lose.

    Either their window has no reading at all, or all that it would forecast lies before the others' forecasts begin.
    """
    rows, roles, stops = table.rows, table.roles, table.edges[1:]
    first_future_rows = stops - future.rows
    inputs = np.maximum(first_future_rows[series, None] - 1 - np.arange(future.history), table.edges[series, None])
    readings = rows.values[inputs.ravel()][:, roles.places(roles.targets or roles.features)]
    have_no_reading = np.isnan(readings).reshape(len(series), -1).all(axis=1)
    if table.axis.clock.kind != "dates" or not len(last_runs.series):
        return have_no_reading
    # Where nothing is forecast, a window has to end before the latest one begins.
    rows_back = 1 if future.rows else future.history
    now = rows.time[np.maximum(first_future_rows - rows_back, table.edges[:-1])[last_runs.series]].max()
    return have_no_reading | (rows.time[stops[series] - 1] <= now - (not future.rows))


def _ways_past_a_missing_cell(table: Table, name: str, row: int, fill: Advice) -> tuple[Advice, Advice]:
    """Return the two likeliest ways on from a missing cell of new data. ``fill`` has the flags that would fill it."""
    mending = _why_it_cannot_be_filled(table, name, row)
    if mending and table.settings.due_readings:
        return mending, use("give", "resample").when("the readings now come at other times")
    return mending or fill, use("forecast from an earlier moment with", "at")


def _why_it_cannot_be_filled(table: Table, name: str, row: int) -> str:
    """Return what to do about a missing cell of new data that no flag can fill, or "" if it can be filled."""
    if name in table.roles.labels:
        return "no label is ever filled, so give it, or leave the label of the last row empty too"
    earlier_rows = slice(table.edges[table.rows.series[row]], row)
    if np.isnan(table.rows.values[earlier_rows, table.roles.values.index(name)]).all():
        return "give that column an earlier value, since there is none to carry forward"
    return ""


def _way_to_fill(table: Table, series: Array, first_rows: Array) -> Advice:
    """Return the flags that fill every hole of some series of new data. Each is needed from its ``first_rows`` on."""
    rows, step = table.rows, table.axis.step
    places = table.roles.places(table.roles.inputs)
    has_gaps, lacks_cells, longest = False, False, 1
    for number in series.tolist():
        own = slice(table.edges[number], table.edges[number + 1])
        needed = max(first_rows[number] - own.start, 0)
        assert rows.opens is not None
        steps = np.where(rows.opens[own], np.ceil(distances(rows, step, own) / step.size), 1)
        positions = np.cumsum(steps)
        absent = rows.absent(own)[:, places]
        gaps = steps[needed + 1 :] - 1
        has_gaps |= bool(gaps.any())
        lacks_cells |= bool(absent[needed:].any())
        for column in absent.T:
            # A hole ends at the next observed cell, or with the series.
            ends = np.append(positions[~column], positions[-1] + 1)
            holes = np.diff(ends) - 1
            longest = max(longest, int(holes[ends[1:] > positions[needed]].max(initial=1)))
    flags = ({"gaps": "fill"} if has_gaps else {}) | ({"missing": "ffill"} if lacks_cells else {})
    return use("fill it with", **flags, max_fill=longest)


def _split_rows(split: str, table: Table, borders: SplitBorders) -> SplitRows:
    """Return the number of rows in a split, and its earliest and latest time."""
    rows, step = table.rows, table.axis.step
    first, stop = borders.rows(split)
    if not (count := int((stop - first).sum())):
        return SplitRows(0)
    first, last = first[stop > first], stop[stop > first] - 1
    earliest, latest = first[rows.time[first].argmin()], last[rows.time[last].argmax()]
    return SplitRows(count, rows.shown(earliest, step), rows.shown(latest, step))
