"""Finding, for each cell that a split predicts, the row of a table that predicts it."""

import numpy as np

from seqcut.arrays import Array, blocks, changes
from seqcut.engine.executor import Executor
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, Fix, use
from seqcut.messages.wording import quote
from seqcut.scoring.keyed.rows import KeyedRows
from seqcut.scoring.series_rows import Times, rows_at
from seqcut.scoring.tasks.task import Task
from seqcut.time.step import COUNT, SECOND, time_text, wall_clock

_BLOCK_DIVISOR = 4  # Blocks are this many times smaller than usual, so that temporary arrays stay in the CPU's cache


class RowFinder:
    """Finds the rows of a dataset by series and time."""

    def __init__(self, task: Task, as_local_time: bool) -> None:
        """Index the rows of a dataset.

        If only one of the dataset and the table has a zone, the times without one are local times under
        ``as_local_time``, and otherwise UTC.
        """
        rows = task.windows.rows
        self._time = rows["time"]
        self._step = task.opened.step
        self._as_local_time = as_local_time
        self._offset = rows.get("utc_offset")
        firsts = task.windows.index.series.first_row
        # The extra last entries, which the series -1 selects, hold no row.
        self._first, self._stop = np.append(firsts, 0), np.append(firsts[1:], [len(self._time), 0])
        # Rows whose time is their number in the file may be stored in another order.
        self._rows_by_number = np.argsort(self._time[:]) if task.design.numbers_its_rows else None
        if self._offset is None or not as_local_time:
            self._offsets = []
        else:
            self._offsets = np.unique(self._offset[:]).tolist()

    def __call__(self, series: Array, time: Array, offset: Array | None) -> Array:
        """Return the row of each series and time, or -1. A series of -1 is one that the dataset lacks."""
        if not self._as_local_time or (offset is None) == (self._offset is None):
            return self._at_instants(series, time)
        if self._offset is None:
            return self._at_instants(series, wall_clock(time, offset))
        matched = np.full(len(time), -1)
        for seconds in self._offsets:
            rows = self._at_instants(series, time - seconds * SECOND)
            matched = np.where((rows >= 0) & (self._offset[np.maximum(rows, 0)] == seconds), rows, matched)
        return matched

    def _at_instants(self, series: Array, time: Array) -> Array:
        """Return the row of each series whose stored time equals ``time``, or -1."""
        if self._rows_by_number is not None:
            rows = self._rows_by_number.take(time // COUNT, mode="clip")
            return np.where(self._time[rows] == time, rows, -1)
        return rows_at(self._time, self._first[series], self._stop[series], time, self._step)


class Matcher:
    """Matches the rows of one table with the cells of one fold, by their series, times and any cutoffs."""

    def __init__(self, rows: KeyedRows, task: Task, as_local_time: bool) -> None:
        self._rows = rows
        self._task = task
        self._find = RowFinder(task, as_local_time)
        self._series = rows.series.places(task.windows.names) if rows.series and task.windows.names else None
        self._columns = rows.column.places(task.columns) if rows.column else None
        self._width = len(task.columns) if rows.column else 1
        starts = task.windows.whole.rows
        self._first_predicted = starts + task.span.start
        # For each row of the dataset, 1 + the index of the window that the row identifies, or 0. A window is identified
        # by its cutoff, or else by its predicted rows. Most of the array is never touched, and so takes no memory.
        self._window_at = np.zeros(len(task.windows.rows["time"]) + 1, np.min_scalar_type(-len(starts) - 1))
        if rows.cutoffs:
            identifying_rows = task.design.window.last_input(starts)[:, None]
        else:
            identifying_rows = self._predicted_rows()
        self._window_at[identifying_rows] = 1 + np.arange(len(starts))[:, None]
        # Training may draw one window several times. Only one copy is matched, and this gives each window that copy.
        self._matched_copy = self._window_at[identifying_rows[:, -1]] - 1

    def _predicted_rows(self) -> Array:
        """Return the rows that each window predicts. If they overlap, the table is refused, since it needs cutoffs."""
        if (np.diff(np.unique(self._first_predicted)) < self._task.length).any():
            raise needs_cutoffs(
                self._rows, _recut_hint(self._task, self._task.length).when("its forecasts lie end to end")
            )
        return np.maximum(self._first_predicted[:, None] + np.arange(self._task.length), 0)

    def sources(self, executor: Executor) -> Array:
        """Return the table's row for each cell, or -1, as (windows, rows, columns). A duplicate key is refused."""
        sources = np.full(
            len(self._first_predicted) * self._task.length * self._width, -1, np.min_scalar_type(-len(self._rows))
        )
        row_blocks = blocks(len(self._rows), _BLOCK_DIVISOR)
        matches = 0
        for rows, cells in executor.map(self._cells, row_blocks):
            sources[cells] = rows
            matches += len(rows)
        by_window = sources.reshape(-1, self._task.length, self._width)
        if matches > np.count_nonzero(sources >= 0):
            rows, cells = map(np.concatenate, zip(*map(self._cells, row_blocks), strict=True))
            raise doubled_key_error(self._rows, self._task, by_window, rows, cells)
        if (self._matched_copy == np.arange(len(by_window))).all():
            return by_window
        return by_window[self._matched_copy]

    def _cells(self, block: slice) -> tuple[Array, Array]:
        """Return the table's rows in a block that predict a cell, and the flat index of the cell of each."""
        keyed = self._rows
        length = self._task.length
        series = np.zeros(block.stop - block.start, np.int64)
        if keyed.series and self._series is not None:
            series = self._series[keyed.series.codes[block]]
        row = self._find(series, *keyed.times.of(block))
        if keyed.cutoffs:
            identifying_row = self._cutoff_rows(series, keyed.cutoffs.of(block))
        else:
            identifying_row = row
        window = self._window_at[identifying_row].astype(np.int64) - 1
        ahead = row - self._first_predicted[window]
        matches = (window >= 0) & (row >= 0) & (ahead >= 0) & (ahead < length)
        cells = window * length + ahead
        if keyed.column and self._columns is not None:
            column = self._columns[keyed.column.codes[block]]
            cells = cells * self._width + column
            matches = matches & (column >= 0)
        (kept,) = matches.nonzero()
        return block.start + kept, cells if len(kept) == len(cells) else cells[kept]

    def _cutoff_rows(self, series: Array, cutoffs: Times) -> Array:
        """Return the dataset's row for each cutoff. A run of equal cutoffs, which is common, is looked up once."""
        (firsts,) = changes(series, cutoffs.instants).nonzero()
        return np.repeat(self._find(series[firsts], *cutoffs.of(firsts)), np.diff(firsts, append=len(series)))


def doubled_key_error(keyed: KeyedRows, task: Task, sources: Array, rows: Array, cells: Array) -> SeqcutError:
    """Return the error that names two rows of a table which predict the same cell.

    The table's ``rows`` predict the ``cells``, which are flat indices into ``sources``: the row that each cell kept.
    """
    (overwritten,) = (sources.flat[cells] != rows).nonzero()
    cell = cells[overwritten[0]]
    hint = "give each forecast one row, and each model a column or a table of its own"
    if keyed.times.offsets is None and "utc_offset" in task.windows.rows:
        hint += "; where clocks go back, give the times with their zone"
    return SeqcutError(
        f"{keyed.where(sources.flat[cell])}: {cell_text(task, *np.unravel_index(cell, sources.shape))} is also given "
        f"in {keyed.where(rows[overwritten[0]])} (doubled keys: {len(overwritten):,})",
        hint if keyed.names_its_windows else f'{hint}; if windows overlap, add the column "cutoff"',
    )


def _recut_hint(task: Task, stride: int) -> Fix:
    return use(f"score it on the result of seqcut recut {task.opened.folder.name} -o NEW", eval_stride=stride)


def other_stride(rows: KeyedRows, task: Task) -> Fix | None:
    """Return the hint to recut at the stride of the table's cutoffs, if that differs from the dataset's stride."""
    if not rows.cutoffs:
        return None
    # Series that end at different times have different cutoffs, so the stride is taken from one series.
    first_series = rows.series.codes == rows.series.codes[0] if rows.series else slice(None)
    cutoffs = np.unique(task.opened.step.positions(*rows.cutoffs.of(first_series)))
    strides, counts = np.unique(np.diff(cutoffs) // task.opened.step.size, return_counts=True)
    stride = int(strides[counts.argmax()]) if len(strides) else task.length
    return _recut_hint(task, stride) if stride not in (0, task.design.eval_stride) else None


def needs_cutoffs(rows: KeyedRows, other_way: Advice = "") -> SeqcutError:
    """Return the error for a table that does not say which of several windows a row is from.

    ``other_way`` is a second hint.
    """
    return SeqcutError(
        f'{rows.name} has no column "cutoff", and some rows are forecast by more than one window',
        "add the time of each window's last input, as ds.cutoffs() gives it",
        other_way,
    )


def cell_text(task: Task, window: int | np.integer, ahead: int | np.integer, column: int | np.integer) -> str:
    """Return the text that names one predicted cell in a message. ``ahead`` counts the predicted rows from 0."""
    stored, whole = task.windows.rows, task.windows.whole
    rows = whole.rows[window] + np.array([task.span.start + ahead, task.design.window.last_input(0)])
    time, cutoff = time_text(stored["time"][rows], stored.offsets(rows), task.opened.step)
    what = f" of {quote(task.columns[column])}" if len(task.columns) > 1 else ""
    if task.windows.names:
        whose = f" for series {quote(task.windows.names[whole.series[window]])}"
    else:
        whose = ""
    return f"the forecast{what}{whose} at {time} from the cutoff {cutoff}"
