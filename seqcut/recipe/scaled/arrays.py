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
from seqcut.time.calendar import Calendar

_SAMPLED_ROWS = 256  # the length of each stretch of rows that ``refuse_flattened`` samples


class RowArrays:
    """Computes the arrays of a table. docs/format.md lists them and their shapes."""

    def __init__(self, staged: Staged, options: TableOptions) -> None:
        assert staged.calendar
        self.calendar = staged.calendar
        self._steps = staged.steps
        self._table = staged.table
        self._rows = staged.table.rows
        self._roles = staged.table.roles
        self._values = staged.filled.values
        self._dtype = np.dtype(options.dtype)
        # Under --scale-by window the rows are stored unscaled, and must not lose digits before a window scales them.
        self._stored_dtype = np.dtype(np.float64) if self._roles.by_window else self._dtype

    def _labels(self) -> Array:
        """Return the label of each row: (N,) integers, or (N, k) floats."""
        if self._roles.integer_label:
            return passes.computed(self._integer_labels, self._rows.blocks())
        floats = partial(self._scaled_with_zero_future, self._roles.places(self._roles.labels), self._dtype)
        return passes.computed(floats, self._rows.blocks())

    def _weights(self) -> Array:
        """Return the weights as they were written, with 0 where one is missing."""
        (place,) = self._roles.places(self._roles.weight)
        logged = self._roles.weight[0] in self._roles.logged

        def weights_in_block(block: slice) -> Array:
            cells = np.nan_to_num(self._values[block, place])
            return np.expm1(cells) if logged else cells

        return passes.computed(weights_in_block, self._rows.blocks())

    def arrays(self) -> dict[str, LazyArray]:
        """Return the arrays by name, in the order in which they are stored."""
        rows, roles, calendar = self._rows, self._roles, self.calendar
        arrays = self._with_mask("features", roles.features)
        if roles.targets not in ((), roles.features):
            arrays |= self._with_mask("targets", roles.targets)
        if calendar.names() or roles.known:
            marks = partial(self._marks, calendar, roles.places(roles.known))
            arrays["marks"] = self._lazy(marks, roles.places(roles.known), same_in_every_fold=not roles.known)
        if roles.labels:
            arrays["labels"] = LazyArray.of(self._labels())
        arrays["time"] = LazyArray.of(rows.time, same_in_every_fold=True)
        if rows.offset is not None:
            arrays["utc_offset"] = LazyArray.of(rows.offset, same_in_every_fold=True)
        if rows.future is not None and roles.by_window:
            arrays["future"] = LazyArray.of(rows.future)
        if roles.static:
            static = self._scaled(roles.places(roles.static), self._dtype, self._table.edges[:-1])
            arrays["static"] = LazyArray.of(static)
        if roles.weight:
            arrays["weights"] = LazyArray.of(self._weights())
        if rows.trainable is not None:
            arrays["trainable"] = LazyArray.of(rows.trainable)
        return arrays

    def refuse_flattened(self) -> None:
        """Refuse a column in which float32 would round away most of the differences between consecutive rows.

        Only a few stretches of rows are sampled.
        """
        scaled = set(self._roles.scaled)
        names = [name for name in dict.fromkeys(self._roles.features + self._roles.targets) if name in scaled]
        places = self._roles.places(names)
        count = len(self._rows)
        differing, flattened = np.zeros((2, len(names)), np.int64)
        for first in range(0, count, max(_SAMPLED_ROWS, count // 8)):
            rows = slice(first, min(first + _SAMPLED_ROWS, count))
            differs = np.abs(np.diff(self._values[rows][:, places], axis=0)) > 0
            differs[np.diff(self._rows.series[rows]) != 0] = False
            differing += differs.sum(axis=0)
            flattened += (differs & (np.diff(self._scaled(places, self._dtype, rows), axis=0) == 0)).sum(axis=0)
        if (flat := 2 * flattened > differing).any():
            raise SeqcutError(
                f"float32 would round away most of the changes in column {quote(names[flat.argmax()])}",
                add(dtype="float64"),
                add(scale_by="series").when("the series differ in size") if len(self._table.series) > 1 else "",
                add(dtype="float32").then("to accept that"),
            )

    def scaled_cells(self, name: str, values: Array, series: Array) -> Array:
        """Return ``values`` of the column ``name`` as they would be stored. ``series`` gives each value's series."""
        cells = np.array(values, np.float64)[None]
        for step in self._steps:
            step(cells, self._roles.places([name]), series)
        with np.errstate(over="ignore"):
            return cells[0].astype(self._stored_dtype)

    def _with_mask(self, name: str, columns: Names) -> dict[str, LazyArray]:
        """Return the array ``name`` of some columns, and the mask of its observed cells."""
        places = self._roles.places(columns)
        return {
            name: self._lazy(partial(self._scaled_with_zero_future, places, self._stored_dtype), places),
            f"{name}_mask": self._lazy(partial(self._mask, places), [], same_in_every_fold=True),
        }

    def _lazy(self, block: Callable[[slice], Array], scaled: list[int], same_in_every_fold: bool = False) -> LazyArray:
        """Return the lazy array whose rows ``block`` computes. It holds the columns at the places ``scaled``.

        The first row is computed for its shape and type.
        """
        first = block(slice(0, 1))
        shape = len(self._rows), *first.shape[1:]
        check = partial(self._refuse_overflow, scaled, first.dtype)
        return LazyArray(shape, first.dtype, block, self._values.shape[1], same_in_every_fold, check=check)

    def _refuse_overflow(self, places: list[int], dtype: "np.dtype[Any]") -> None:
        """Refuse what ``_scaled`` would refuse in some columns, without scaling all their cells."""
        series = np.arange(len(self._table.series))

        def check_block(block: slice) -> None:
            cells, in_block = self._values[block], self._rows.series[block]
            present = series[in_block[0] : in_block[-1] + 1]
            extremes = np.tile([np.fmin.reduce(cells, axis=None), np.fmax.reduce(cells, axis=None)], len(present))
            scaled = np.tile(extremes, (len(places), 1))
            for step in self._steps:
                step(scaled, places, present.repeat(2))
            if (np.abs(scaled) > np.finfo(dtype).max).any():
                self._scaled(places, dtype, block)

        if places:
            list(passes.each(check_block, self._rows.blocks()))

    def _scaled(self, places: list[int], dtype: "np.dtype[Any]", rows: RowSelector) -> Array:
        """Return some rows of the columns at ``places`` after every cell step. Refuse a value that overflows."""
        # Columns first, because NumPy is slow along a short last axis.
        cells = np.ascontiguousarray(self._values[rows].T[places])
        for step in self._steps:
            step(cells, places, self._rows.series[rows])
        result = np.empty(cells.shape[::-1], dtype)
        with np.errstate(over="ignore"):
            result.T[:] = cells
        if np.isinf(result).any():
            at, column = np.argwhere(np.isinf(result))[0]
            row = rows.start + at if isinstance(rows, slice) else rows[at]
            raise self._too_large_error(row, places[column])
        return result

    def _too_large_error(self, row: int, place: int) -> SeqcutError:
        name, value = self._roles.values[place], self._values[row, place]
        return SeqcutError(
            f"{self._table.provenance.of_cell(self._rows.origin[row], name, value)}: "
            f"{value:g} in column {quote(name)} is too large for {self._dtype} once scaled",
            add(dtype="float64"),
            use("declare it with", "na").when("it stands for a missing reading"),
        )

    def _scaled_with_zero_future(self, places: list[int], dtype: "np.dtype[Any]", block: slice) -> Array:
        """Return a block of scaled values in which the rows to be forecast are 0."""
        result = self._scaled(places, dtype, block)
        if self._rows.future is not None:
            result[self._rows.future[block]] = 0
        return result

    def _mask(self, places: list[int], block: slice) -> Array:
        """Return which cells of a block were observed. No cell of a row to be forecast counts as observed."""
        observed = ~np.isnan(self._rows.values[block])[:, places]
        future = self._rows.future
        if future is None:
            return observed
        return observed & ~future[block, None]

    def _marks(self, calendar: Calendar, known: list[int], block: slice) -> Array:
        """Return the calendar marks of a block, followed by the scaled columns at the indices ``known``."""
        marks = calendar.marks(self._rows.wall(block), self._dtype)
        if known:
            return np.hstack([marks, self._scaled(known, self._dtype, block)])
        return marks

    def _integer_labels(self, block: slice) -> Array:
        """Return each row's class, or -1 where it has none."""
        (name,) = self._roles.labels
        codes = self._values[block, -1]
        if name in self._roles.coded:
            classes = self._scaled([len(self._roles.inputs)], np.dtype(float), block)[:, 0]
            return np.nan_to_num(classes, nan=-1).astype(np.int64)
        # Whole numbers were coded as they were read, which keeps the large ones exact.
        numbers = np.append(to_numpy(self._table.words[name].cast(pa.int64())), -1)
        return numbers[np.nan_to_num(codes, nan=-1).astype(np.int64)]
