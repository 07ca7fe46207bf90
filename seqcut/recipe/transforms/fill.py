"""``--missing``: filling missing cells, and finding the rows that no window may use."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from seqcut.arrays import Array, count_by_column
from seqcut.engine import passes
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import choose
from seqcut.messages.wording import quote
from seqcut.options.table import TableOptions
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.scaler import Scaler
from seqcut.recipe.transforms.base import Filled, Staged, Transform
from seqcut.recipe.transforms.scale import fitted_scaler
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.table.table import Table


@dataclass(frozen=True)
class Fill(Transform):
    """Fills missing cells as ``--missing`` says, and finds the rows that stay unusable."""

    kind = "fill"
    means: Scaler | None = None  # for --missing mean: each mean is a center

    @classmethod
    def fit(cls, staged: Staged, options: TableOptions, earlier: Earlier) -> Self:
        if options.missing != "mean":
            return cls()
        roles = staged.table.roles
        old = earlier.fitted(cls)
        columns = tuple(name for name in roles.inputs if name not in roles.coded)
        by_series = options.scale_by == "series"
        kept_series = earlier.series_fitted_on(options.window_rows)
        return cls(fitted_scaler(staged, columns, "standard", by_series, old.means if old else None, kept_series))

    def apply(self, staged: Staged, options: TableOptions) -> Staged:
        means = self.means if options.missing == "mean" else None
        filled = _treat_missing(staged.table, options, means, staged.borders.rows("train")[1])
        return replace(staged, filled=filled._replace(means=means))

    def to_json(self) -> dict[str, Any]:
        return {"means": self.means and self.means.to_json()}

    @classmethod
    def from_json(cls, saved: dict[str, Any], scaler: Scaler) -> Self:
        return cls(saved["means"] and Scaler.from_json(saved["means"], "the means of the recipe"))


def _treat_missing(table: Table, options: TableOptions, means: Scaler | None, train_stops: Array) -> Filled:
    """Fill the cells that ``--missing`` fills, and find the rows that stay unusable.

    ``train_stops`` holds the row at which the training rows of each series stop.
    """
    rows, roles = table.rows, table.roles
    counts = Counter[str]()
    may_lack_known_values = rows.future is not None and roles.known and options.missing in ("mean", "keep")
    if not (table.missing or may_lack_known_values):
        return Filled(rows.values, None, {}, counts)
    if options.missing == "error":
        raise _first_missing_cell_error(table)
    filled = _filled_rows(table, options, means, train_stops)
    # A label is never filled, and a missing label makes its row unusable even under --missing keep.
    needed = slice(len(roles.inputs) if options.missing == "keep" else 0, None)
    lacking = passes.total(lambda block: count_by_column(filled.absent(block)[:, needed]), rows.blocks()).tolist()
    if options.missing in ("ffill", "mean"):
        counts["filled_cells"] = sum(table.missing.values()) - sum(lacking)
    # In a panel, a hole in one series must not cost all the others their windows. The masks show the hole.
    if options.panel or not any(lacking):
        return Filled(filled.values, None, {}, counts)
    usable = passes.computed(lambda block: np.all(~filled.absent(block)[:, needed], axis=1), rows.blocks())
    counts["unusable_rows"] = passes.count(lambda block: ~usable[block], rows.narrow_blocks())
    unfilled = {name: count for name, count in zip(roles.values[needed], lacking, strict=True) if count}
    return Filled(filled.values, usable, unfilled, counts)


def _first_missing_cell_error(table: Table) -> SeqcutError:
    """Return the error of ``--missing error``, which names the first missing cell."""
    rows = table.rows
    row = passes.first_marked(lambda block: rows.absent(block).any(axis=1), rows.blocks()) or 0
    place = rows.absent(slice(row, row + 1)).argmax()
    return SeqcutError(
        f"{table.where(row)}: column {quote(table.roles.values[place])} is missing or infinite "
        f"at {rows.shown(row, table.axis.step)}",
        choose("missing", "drop", "ffill", "mean", "keep"),
    )


def _filled_rows(table: Table, options: TableOptions, means: Scaler | None, train_stops: Array) -> LongTable:
    """Return the rows with their missing inputs filled as ``--missing`` says.

    Under ``keep``, numbers stay NaN, and a missing category becomes the code of an unknown word.
    """
    rows, roles = table.rows, table.roles
    # The code after a column's last word stands for an unknown word.
    unknown_codes = {place: len(table.words[name]) for place, name in enumerate(roles.inputs) if name in roles.coded}
    changes_cells = options.missing in ("ffill", "mean") or (options.missing == "keep" and unknown_codes)
    if not changes_cells:
        return rows
    fill_values = None
    if means:
        fill_values, _ = means.table(roles.inputs, table.series.ids)
        fill_values[:, list(unknown_codes)] = list(unknown_codes.values())
    # A panel fills the start of any hole, so in a panel a hole may go on into the rows to forecast.
    fillable = replace(rows, future=None) if options.panel else rows

    def filled_block(block: slice) -> Array:
        values = rows.values[block].copy()
        inputs = values[:, : len(roles.inputs)]
        if options.missing == "keep":
            for place, code in unknown_codes.items():
                values[:, place] = np.nan_to_num(values[:, place], nan=code)
        elif np.isnan(inputs).any():
            _fill_holes(inputs, fillable, block, options, fill_values, train_stops)
        if fill_values is not None:
            _fill_known_future(inputs, fillable, block, roles, fill_values)
        return values

    return replace(rows, values=passes.computed(filled_block, rows.blocks()))


def _fill_known_future(inputs: Array, rows: LongTable, block: slice, roles: Roles, means: Array) -> None:
    """Fill with ``means``, in place, the cells of ``--known`` columns that a block's rows to forecast lack."""
    if rows.future is None:
        return
    means_by_row = means[rows.series[block] if len(means) > 1 else [0]]
    is_known_future = rows.future[block, None] & np.isin(roles.inputs, roles.known)
    np.copyto(inputs, means_by_row, where=is_known_future & np.isnan(inputs))


def _lookback_start(rows: LongTable, row: int, columns: int) -> int:
    """Return a row that lies far enough back for a forward fill of the first ``columns`` columns at ``row``.

    Between that row and ``row``, either each column has a value or a stretch without gaps begins.
    """
    assert rows.opens is not None
    reach = 1
    while True:
        since = slice(max(row - reach, 0), row + 1)
        if since.start == 0 or rows.opens[since].any():
            return since.start
        is_empty_column = rows.absent(since)[:, :columns].all(axis=0)
        if not is_empty_column.any():
            return since.start
        reach *= 4


def _fill_holes(
    values: Array, long_table: LongTable, block: slice, options: TableOptions, means: Array | None, train_stops: Array
) -> None:
    """Fill the holes of at most ``--max-fill`` rows in ``values``, the input columns of one block, in place.

    A hole is a sequence of missing cells in one column. It is filled from ``means``, which are (series, columns) or (1,
    columns). Without ``means``, it is filled with the value before it.
    """
    assert long_table.opens is not None
    longest = options.max_fill
    around = slice(max(block.start - longest - 1, 0), min(block.stop + longest + 1, len(long_table)))
    if longest >= len(long_table):  # No hole is too long, so it is enough to look back to the last values.
        around = slice(_lookback_start(long_table, block.start, values.shape[1]), block.stop)
    absent = long_table.absent(around)[:, : values.shape[1]]
    opens = long_table.opens[around]
    inside = slice(block.start - around.start, block.stop - around.start)
    for place in np.flatnonzero(count_by_column(absent[inside])):
        missing = np.flatnonzero(absent[:, place])
        # Holes end at the ends of a stretch, and nothing is carried across a gap.
        begins = opens[missing] | (np.diff(missing, prepend=-2) > 1)
        hole = np.cumsum(begins) - 1
        hole_starts = missing[begins][hole]
        # A panel's windows hold longer holes too, and must not show how long a hole is going to be.
        is_filled = missing - hole_starts < longest if options.panel else np.bincount(hole)[hole] <= longest
        is_filled &= (missing >= inside.start) & (missing < inside.stop)
        rows, hole_starts = missing[is_filled], hole_starts[is_filled]
        if means is None:
            is_carried = ~opens[hole_starts]
            if long_table.trainable is not None:
                # A value that --train-where keeps out of training is not carried into a training row.
                trainable = long_table.trainable[around]
                is_training = trainable[rows] & (around.start + rows < train_stops[long_table.series[around][rows]])
                is_carried &= ~is_training | trainable[hole_starts - 1]
            values[rows[is_carried] - inside.start, place] = long_table.values[around, place][
                hole_starts[is_carried] - 1
            ]
        else:
            values[rows - inside.start, place] = means[long_table.series[around][rows] if len(means) > 1 else 0, place]
