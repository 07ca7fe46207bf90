"""From a cleaned table and what was fitted to the rows of a dataset."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, blocks, owner
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.engine.lazy import LazyArray
from seqcut.messages.changes import tell_changes
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, choose, use
from seqcut.messages.wording import quote
from seqcut.options.table import Extension, TableOptions
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.index import Index, Runs
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.arrays import RowArrays
from seqcut.recipe.scaled.scaled_table import ScaledTable, SplitRows, by_row
from seqcut.recipe.scaled.version_arrays import arrays_of_versions
from seqcut.recipe.transforms.base import Filled, Staged
from seqcut.table.rows import LongTable
from seqcut.table.table import Table


def scale(cleaned: Table, placed: SplitBorders, recipe: Recipe, options: TableOptions) -> ScaledTable:
    """Return the table that the recipe makes of the rows. Its arrays are computed only as they are written."""
    staged = recipe.apply(Staged.of(cleaned, placed), options)
    cleaned, filled = staged.cleaned, staged.filled
    gapless = find(cleaned.rows, placed, None)
    if filled.usable is None:
        found = gapless
    else:
        found = find(cleaned.rows, placed, filled.usable)
    if options.future:
        found, gapless = _reaching_the_end(found, placed), _reaching_the_end(gapless, placed)

        if not cleaned.roles.grouped:
            _refuse_broken_history(cleaned, filled, found, options.future)
    rows = RowArrays(staged, options)
    by_series = {name: LazyArray.of(array) for name, array in staged.by_series.items()}
    if options.dtype == "float32" and "dtype" not in options.said:
        passes.elsewhere(rows.refuse_flattened)
    table = ScaledTable(
        arrays=rows.arrays() | arrays_of_versions(cleaned, placed, rows, filled.means) | by_series,
        index=Index(found, placed.series, placed.timelines),
        gapless=gapless,
        splits={split: _rows_of(split, cleaned, placed) for split in placed.splits},
        marks=rows.calendar.names() + list(cleaned.roles.known),
        left_out=cleaned.left_out,
        changes=tell_changes(cleaned.counts + filled.counts),
        missing=cleaned.missing,
        unfilled=filled.unfilled,
        gaps=cleaned.gaps,
        cells=cleaned.cell_facts,
        forecast=bool(options.future),
    )
    return _with_absent_series(table, cleaned, len(recipe.ids))


def _with_absent_series(table: ScaledTable, cleaned: Table, count: int) -> ScaledTable:
    """Return the table in which each series has the number that an earlier dataset gave it, among ``count``."""
    numbers = cleaned.series.numbers
    if numbers is None or len(numbers) == count:
        return table
    index = table.index.among(numbers, count, len(table.arrays["time"]), cleaned.roles.grouped)
    arrays = dict(table.arrays)
    for name in {"static", "train_ends", "version_fills", "least_scales"}.intersection(arrays):
        values = np.zeros((count, *arrays[name].shape[1:]), arrays[name].dtype)
        values[numbers] = arrays[name][:]
        arrays[name] = LazyArray.of(values)
    return replace(
        table, arrays=arrays, index=index, gapless=table.gapless._replace(series=numbers[table.gapless.series])
    )


def _reaching_the_end(found: Runs, placed: SplitBorders) -> Runs:
    """Return the runs that end with their timeline. No other can hold the window that goes on beyond it."""
    return found.where(found.first_tick + found.rows == placed.timelines.stop[placed.series.timeline[found.series]])


def _refuse_broken_history(cleaned: Table, filled: Filled, last_runs: Runs, future: Extension) -> None:
    """Refuse a series that has rows enough for its one window, but a missing cell or a gap among the last of them."""
    table, moments = cleaned.rows, cleaned.edges[1:] - future.rows
    unbroken_from = cleaned.edges[1:].copy()
    unbroken_from[last_runs.series] = last_runs.first_row
    broken = (moments - unbroken_from < future.least) & (moments - cleaned.edges[:-1] >= future.least)
    for series in np.flatnonzero(broken).tolist():
        row, whose = int(unbroken_from[series]) - 1, cleaned.series.mention(series, "of")
        time, way_out = table.shown(row, cleaned.axis.step), "leave that series out of the input" if whose else ""
        if filled.usable is not None and not filled.usable[row]:
            name = cleaned.roles.values[np.flatnonzero(np.isnan(filled.values[row]))[-1]]
            raise SeqcutError(
                f"{cleaned.where(row)}: the window{whose} needs {quote(name)} at {time}, which is missing",
                _way_to_fill(cleaned, name, row),
                use("forecast from an earlier moment with", "at"),
                way_out,
            )
        if row + 1 < moments[series]:  # A gap just before the moment means that the series has ended.
            raise SeqcutError(
                f"the window{whose} would cross a gap after {time}", choose("gaps", "fill", "ignore"), way_out
            )


def _way_to_fill(cleaned: Table, name: str, row: int) -> Advice:
    """Return the advice that gets a value into one missing cell of new data."""
    table, roles = cleaned.rows, cleaned.roles
    if name in roles.labels:
        return "no label is ever filled, so give it or leave that column out of the input"
    assert table.opens is not None
    series = table.series[row]
    rows = slice(cleaned.edges[series], cleaned.edges[series + 1])
    (observed,) = np.nonzero(~table.absent(rows)[:, roles.values.index(name)])
    before, after = observed[observed < row - rows.start], observed[observed > row - rows.start]
    if not len(before) or table.opens[rows.start + before[-1] + 1 : row + 1].any():
        return "give that column an earlier value, since there is none to carry forward"
    stop = after[0] if len(after) else rows.stop - rows.start
    return use("fill it with", missing="ffill", max_fill=int(stop - before[-1] - 1))


def _rows_of(split: str, cleaned: Table, placed: SplitBorders) -> SplitRows:
    table, step, (first, stop) = cleaned.rows, cleaned.axis.step, placed.rows(split)
    if not (count := int((stop - first).sum())):
        return SplitRows(0)
    first, last = first[stop > first], stop[stop > first] - 1
    earliest, latest = first[table.time[first].argmin()], last[table.time[last].argmax()]
    return SplitRows(count, table.shown(earliest, step), table.shown(latest, step))


_MOST_SAVED_CLASSES = 10_000


def distinct_labels(labels: Array, most: int) -> Array:
    """Return the distinct labels in order. Where they are more than ``most``, only some more are returned."""

    def merged(one: Array, other: Array) -> Array:
        return np.union1d(one, other)[: most + 1]

    return passes.total(lambda block: np.unique(labels[block])[: most + 1], blocks(len(labels)), merged)


def whole_number_classes(table: ScaledTable, recipe: Recipe) -> list[int] | None:
    """Return the classes of a table whose labels are whole numbers, so that new data is scored by the same ones."""
    if not recipe.roles.integer_label or recipe.classes:
        return None
    found = distinct_labels(by_row(table.arrays)["labels"], _MOST_SAVED_CLASSES).tolist()
    if recipe.roles.labels[0] in table.missing:
        found = [label for label in found if label != -1]
    if len(found) <= _MOST_SAVED_CLASSES:
        return found
    return None


def find(table: LongTable, placed: SplitBorders, usable: Array | None) -> Runs:
    """Return the runs, however short, as they are broken by gaps and by rows that are not ``usable`` (N,)."""
    tick = placed.tick

    def beginning_in(block: slice) -> tuple[Array, Array]:
        starts = _starts(table, tick, usable, block)
        return starts, np.ones(len(starts), bool) if usable is None else usable[block][starts - block.start]

    starts, kept = map(np.concatenate, zip(*passes.each(beginning_in, table.narrow_blocks()), strict=True))
    firsts, sizes = starts[kept], np.diff(starts, append=len(table))[kept]
    return Runs(owner(placed.edges, firsts), firsts, sizes, firsts if tick is None else tick[firsts])


def _starts(table: LongTable, tick: Array | None, usable: Array | None, block: slice) -> Array:
    """Return the rows of the block at which a run, or a stretch of unusable rows, begins."""
    assert table.opens is not None
    rows, skip = with_previous(block), int(block.start == 0)
    opens = table.opens[block].copy()
    if tick is not None:  # Another member has a row here that this one lacks.
        opens[skip:] |= np.diff(tick[rows]) != 1
    if usable is not None:
        opens[skip:] |= np.diff(usable[rows])
    return block.start + np.flatnonzero(opens)
