"""The arrays of ``rows/``, computed from the table a block at a time as they are written."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import to_numpy
from seqcut.engine import passes
from seqcut.engine.blocks import RowSelector
from seqcut.engine.lazy import LazyArray
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import quote
from seqcut.options.table import Names, TableOptions
from seqcut.recipe.transforms.base import Staged
from seqcut.recipe.transforms.marks import Calendar

_GLANCED_ROWS = 256


class RowArrays:
    """Computes the arrays of a table. docs/format.md lists them and their shapes."""

    def __init__(self, staged: Staged, options: TableOptions) -> None:
        assert staged.calendar
        cleaned, self.calendar, self._steps = staged.cleaned, staged.calendar, staged.steps
        self._cleaned, self._table, self._roles = cleaned, cleaned.rows, cleaned.roles
        self._values, self._dtype = staged.filled.values, np.dtype(options.dtype)
        # Rows that each window scales by itself are stored as they are, and must not lose digits before that.
        self._unscaled = np.dtype(np.float64) if self._roles.by_window else self._dtype

    def _labels(self) -> Array:
        """Return each row's own label: (N,) integers, or (N, k) floats."""
        floats = partial(self._past, self._roles.places(self._roles.labels), self._dtype)
        return passes.computed(self._integer_labels if self._roles.integer_label else floats, self._table.blocks())

    def _weights(self) -> Array:
        """Return the weights as they were written, with 0 where one is missing."""
        (place,), logged = self._roles.places(self._roles.weight), self._roles.weight[0] in self._roles.logged

        def of_block(block: slice) -> Array:
            cells = np.nan_to_num(self._values[block, place])
            return np.expm1(cells) if logged else cells

        return passes.computed(of_block, self._table.blocks())

    def arrays(self) -> dict[str, LazyArray]:
        """Return the arrays by name, in the order in which they are stored."""
        table, roles, calendar = self._table, self._roles, self.calendar
        arrays = self._with_mask("features", roles.features)
        if roles.targets not in ((), roles.features):
            arrays |= self._with_mask("targets", roles.targets)
        if calendar.names() or roles.known:
            marks = partial(self._marks, calendar, roles.places(roles.known))
            arrays["marks"] = self._lazy(marks, unfitted=not roles.known)
        if roles.labels:
            arrays["labels"] = LazyArray.of(self._labels())
        arrays["time"] = LazyArray.of(table.time, unfitted=True)
        if table.offset is not None:
            arrays["utc_offset"] = LazyArray.of(table.offset, unfitted=True)
        if table.future is not None and roles.by_window:
            arrays["future"] = LazyArray.of(table.future)
        if roles.static:
            static = self._scaled(roles.places(roles.static), self._dtype, self._cleaned.edges[:-1])
            arrays["static"] = LazyArray.of(static)
        if roles.weight:
            arrays["weights"] = LazyArray.of(self._weights())
        if table.trainable is not None:
            arrays["trainable"] = LazyArray.of(table.trainable)
        return arrays

    def refuse_flattened(self) -> None:
        """Refuse a column in which float32 makes most neighbours equal that differ. A few stretches of rows show it."""
        names = [
            name for name in dict.fromkeys(self._roles.features + self._roles.targets) if name in self._roles.scaled
        ]
        places, count = self._roles.places(names), len(self._table)
        differing, flattened = np.zeros((2, len(names)), np.int64)
        for first in range(0, count, max(_GLANCED_ROWS, count // 8)):
            rows = slice(first, min(first + _GLANCED_ROWS, count))
            differs = np.abs(np.diff(self._values[rows][:, places], axis=0)) > 0
            differs[np.diff(self._table.series[rows]) != 0] = False
            differing += differs.sum(axis=0)
            flattened += (differs & (np.diff(self._scaled(places, self._dtype, rows), axis=0) == 0)).sum(axis=0)
        if (flat := 2 * flattened > differing).any():
            raise SeqcutError(
                f"float32 would round away most of the changes in column {quote(names[flat.argmax()])}",
                add(dtype="float64"),
                add(scale_by="series").when("the series differ in size") if len(self._cleaned.series) > 1 else "",
                add(dtype="float32").then("to accept that"),
            )

    def scaled_cells(self, name: str, values: Array, series: Array) -> Array:
        """Return values of one column, each of its own series, as the table would store them."""
        cells = np.array(values, np.float64)[None]
        for step in self._steps:
            step(cells, self._roles.places([name]), series)
        with np.errstate(over="ignore"):
            return cells[0].astype(self._unscaled)

    def _with_mask(self, name: str, columns: Names) -> dict[str, LazyArray]:
        places = self._roles.places(columns)
        return {
            name: self._lazy(partial(self._past, places, self._unscaled)),
            f"{name}_mask": self._lazy(partial(self._mask, places), unfitted=True),
        }

    def _lazy(self, block: Callable[[slice], Array], unfitted: bool = False) -> LazyArray:
        first = block(slice(0, 1))
        return LazyArray((len(self._table), *first.shape[1:]), first.dtype, block, self._values.shape[1], unfitted)

    def _scaled(self, places: list[int], dtype: "np.dtype[Any]", rows: RowSelector) -> Array:
        # Columns first, because NumPy is slow along a short last axis.
        cells = np.ascontiguousarray(self._values[rows].T[places])
        for step in self._steps:
            step(cells, places, self._table.series[rows])
        result = np.empty(cells.shape[::-1], dtype)
        with np.errstate(over="ignore"):
            result.T[:] = cells
        if np.isinf(result).any():
            at, column = np.argwhere(np.isinf(result))[0]
            raise self._too_large(rows.start + at if isinstance(rows, slice) else rows[at], places[column])
        return result

    def _too_large(self, row: int, place: int) -> SeqcutError:
        name, value = self._roles.values[place], self._values[row, place]
        return SeqcutError(
            f"{self._cleaned.provenance.of_cell(self._table.origin[row], name, value)}: "
            f"{value:g} in column {quote(name)} is too large for {self._dtype} once scaled",
            add(dtype="float64"),
            use("declare it with", "na").when("it stands for a missing reading"),
        )

    def _past(self, places: list[int], dtype: "np.dtype[Any]", block: slice) -> Array:
        result = self._scaled(places, dtype, block)
        if self._table.future is not None:
            result[self._table.future[block]] = 0
        return result

    def _mask(self, places: list[int], block: slice) -> Array:
        observed, future = ~np.isnan(self._table.values[block])[:, places], self._table.future
        if future is None:
            return observed
        return observed & ~future[block, None]

    def _marks(self, calendar: Calendar, known: list[int], block: slice) -> Array:
        marks = calendar.marks(self._table.wall(block), self._dtype)
        if known:
            return np.hstack([marks, self._scaled(known, self._dtype, block)])
        return marks

    def _integer_labels(self, block: slice) -> Array:
        """Return each row's class, or -1 where it has none."""
        (name,), codes = self._roles.labels, self._values[block, -1]
        if name in self._roles.coded:
            return np.nan_to_num(self._scaled([len(self._roles.inputs)], np.dtype(float), block)[:, 0], nan=-1).astype(
                np.int64
            )
        # Whole numbers were coded as they were read, which keeps the large ones exact.
        numbers = np.append(to_numpy(self._cleaned.words[name].cast(pa.int64())), -1)
        return numbers[np.nan_to_num(codes, nan=-1).astype(np.int64)]
