"""The ``--missing`` policies."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import choose
from seqcut.messages.wording import quote
from seqcut.options.table import TableOptions
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.scaler import Scaler
from seqcut.recipe.transforms.base import Filled, Staged, Transform
from seqcut.recipe.transforms.scale import fitted_scaler
from seqcut.table.rows import LongTable
from seqcut.table.table import Table


@dataclass(frozen=True)
class Fill(Transform):
    """Fills missing cells as ``--missing`` says, and finds the rows that stay unusable."""

    kind = "fill"
    means: Scaler | None = None  # for --missing mean: each mean is a center

    @classmethod
    def fit(cls, rows: Staged, options: TableOptions, earlier: Earlier) -> Self:
        if options.missing != "mean":
            return cls()
        roles, old = rows.cleaned.roles, earlier.fitted(cls)
        columns = tuple(name for name in roles.inputs if name not in roles.coded)
        by_series, kept = options.scale_by == "series", earlier.series_fitted_on(options.window_rows)
        return cls(fitted_scaler(rows, columns, "standard", by_series, old.means if old else None, kept))

    def apply(self, rows: Staged, options: TableOptions) -> Staged:
        means = self.means if options.missing == "mean" else None
        filled = _treat_missing(rows.cleaned, options, means, rows.placed.rows("train")[1])
        return replace(rows, filled=filled._replace(means=means))

    def to_json(self) -> dict[str, Any]:
        return {"means": self.means and self.means.to_json()}

    @classmethod
    def from_json(cls, saved: dict[str, Any], scaler: Scaler) -> Self:
        return cls(saved["means"] and Scaler.from_json(saved["means"], "the means of the recipe"))


def _treat_missing(cleaned: Table, options: TableOptions, means: Scaler | None, train_stops: Array) -> Filled:
    """Fill what the policy fills, and find the rows that stay unusable.

    Each series trains up to its ``train_stops``.
    """
    table, roles, counts = cleaned.rows, cleaned.roles, Counter[str]()
    lacks_known_values = table.future is not None and roles.known and options.missing in ("mean", "keep")
    if not (cleaned.missing or lacks_known_values):
        return Filled(table.values, None, {}, counts)
    if options.missing == "error":
        row = passes.first_marked(lambda block: table.absent(block).any(axis=1), table.blocks()) or 0
        place = table.absent(slice(row, row + 1)).argmax()
        raise SeqcutError(
            f"{cleaned.where(row)}: column {quote(roles.values[place])} is missing or infinite "
            f"at {table.shown(row, cleaned.axis.step)}",
            choose("missing", "drop", "ffill", "mean", "keep"),
        )
    inputs = len(roles.inputs)
    # The code after a column's last word stands for an unknown one.
    unknown = {place: len(cleaned.words[name]) for place, name in enumerate(roles.inputs) if name in roles.coded}
    centers = means.table(roles.inputs, cleaned.series.ids)[0] if means else None
    if centers is not None:
        centers[:, list(unknown)] = list(unknown.values())
    # A panel fills the start of any hole, so there a hole may go on into the rows to forecast.
    fillable = replace(table, future=None) if options.panel else table

    def treated(block: slice) -> Array:
        values = table.values[block].copy()
        if options.missing == "keep":
            for place, code in unknown.items():
                values[:, place] = np.nan_to_num(values[:, place], nan=code)
        elif np.isnan(values[:, :inputs]).any():
            _fill(values[:, :inputs], fillable, block, options, centers, train_stops)
        if centers is not None and fillable.future is not None:  # A row to forecast may lack a known value.
            means = centers[table.series[block] if len(centers) > 1 else [0]]
            is_coming = fillable.future[block, None] & np.isin(roles.inputs, roles.known)
            np.copyto(values[:, :inputs], means, where=is_coming & np.isnan(values[:, :inputs]))
        return values

    edits = options.missing in ("ffill", "mean") or (options.missing == "keep" and unknown)
    if edits:
        filled = replace(table, values=passes.computed(treated, table.blocks()))
    else:
        filled = table
    # A label is never filled or kept.
    needed = slice(inputs if options.missing == "keep" else 0, None)
    lacking = passes.total(lambda block: filled.absent(block)[:, needed].sum(axis=0), table.blocks()).tolist()
    if options.missing in ("ffill", "mean"):
        counts["filled_cells"] = sum(cleaned.missing.values()) - sum(lacking)
    if options.panel:  # One series' hole must not cost all the others their windows. The masks show it.
        return Filled(filled.values, None, {}, counts)
    usable = passes.computed(lambda block: np.all(~filled.absent(block)[:, needed], axis=1), table.blocks())
    counts["unusable_rows"] = passes.count(lambda block: ~usable[block], table.narrow_blocks())
    unfilled = {name: count for name, count in zip(roles.values[needed], lacking, strict=True) if count}
    return Filled(filled.values, usable, unfilled, counts)


def _last_values(table: LongTable, row: int, columns: int) -> int:
    """Return a row from which each column has a value, or a stretch begins, by ``row``."""
    assert table.opens is not None
    reach = 1
    while (
        (since := slice(max(row - reach, 0), row + 1)).start
        and not table.opens[since].any()
        and table.absent(since)[:, :columns].all(axis=0).any()
    ):
        reach *= 4
    return since.start


def _fill(
    values: Array, table: LongTable, block: slice, options: TableOptions, means: Array | None, train_stops: Array
) -> None:
    """Fill a block's holes of at most ``--max-fill`` rows: with ``means``, else with the value before."""
    assert table.opens is not None
    longest = options.max_fill
    around = slice(max(block.start - longest - 1, 0), min(block.stop + longest + 1, len(table)))
    if longest >= len(table):  # No hole is too long, so it is enough to look back to the values before them.
        around = slice(_last_values(table, block.start, values.shape[1]), block.stop)
    observed, opens = ~table.absent(around)[:, : values.shape[1]], table.opens[around]
    inside = slice(block.start - around.start, block.stop - around.start)
    for place in np.flatnonzero(~observed[inside].all(axis=0)):
        hole = ~observed[:, place]
        # Holes end at the ends of a stretch, and nothing is carried across a gap.
        begins = hole & (opens | ~np.append(False, hole[:-1]))
        firsts, number = np.flatnonzero(begins), np.cumsum(begins) - 1
        sizes = np.bincount(number[hole])
        rows = inside.start + np.flatnonzero(hole[inside])
        if options.panel:  # Its windows hold longer holes too, and must not show how long a hole is going to be.
            rows = rows[rows - firsts[number[rows]] < longest]
        else:
            rows = rows[sizes[number[rows]] <= longest]

        if means is None:
            rows = rows[~opens[firsts[number[rows]]]]
            if table.trainable is not None:  # What --train-where keeps out of training is not carried into it.
                trainable = table.trainable[around]
                trains = trainable[rows] & (around.start + rows < train_stops[table.series[around][rows]])
                rows = rows[~trains | trainable[firsts[number[rows]] - 1]]
            values[rows - inside.start, place] = table.values[around, place][firsts[number[rows]] - 1]
        else:
            values[rows - inside.start, place] = means[table.series[around][rows] if len(means) > 1 else 0, place]
