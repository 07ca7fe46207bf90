"""The arrays of ``rows/``, computed from the table a block at a time as they are written."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError, quote
from seqcut.core.options import Scaling
from seqcut.core.scaler import Scaler
from seqcut.prepare.clean.value import Steady
from seqcut.prepare.scale.marks import Calendar
from seqcut.prepare.scale.missing import Filled
from seqcut.prepare.table.blocks import Rows
from seqcut.prepare.table.words import recoded
from seqcut.store.rows import Streamed


class RowArrays:
    """docs/format.md lists the arrays and their shapes."""

    def __init__(
        self, steady: Steady, filled: Filled, scaler: Scaler, codes: dict[str, Array], options: Scaling
    ) -> None:
        self._steady, self._table, self._roles = steady, steady.table, steady.legend.roles
        self._values, self._masked, self._dtype = filled.values, options.masked, np.dtype(options.dtype)
        self._codes = dict(zip(self._roles.places(list(codes)), codes.values(), strict=True))
        self._centers, self._scales = scaler.table(self._roles.values, steady.legend.series.ids)
        # A reused scaler may know a column that is a code or a label here.
        unscaled = ~np.isin(self._roles.values, self._roles.scaled)
        self._centers[:, unscaled], self._scales[:, unscaled] = 0, 1

    def streams(self, calendar: Calendar) -> dict[str, Streamed]:
        """By name, in the order in which they are stored."""
        table, roles, arrays = self._table, self._roles, {}
        for name, columns in (("features", roles.features), ("targets", roles.targets)):
            if name == "features" or columns not in ((), roles.features):
                arrays[name] = self._stream(partial(self._past, roles.places(columns)))
                if self._masked:
                    arrays[f"{name}_mask"] = self._stream(partial(self._mask, roles.places(columns)))
        if calendar.names() or roles.known:
            arrays["marks"] = self._stream(partial(self._marks, calendar, roles.places(roles.known)))
        if roles.integer_label:
            arrays["labels"] = self._stream(self._integer_labels)
        elif roles.labels:
            arrays["labels"] = self._stream(partial(self._past, roles.places(roles.labels)))
        arrays["time"] = self._stream(table.time.__getitem__)
        if table.offset is not None:
            arrays["utc_offset"] = self._stream(table.offset.__getitem__)
        if roles.static:
            arrays["static"] = Streamed.of(self._scaled(roles.places(roles.static), self._steady.edges[:-1]))
        return arrays

    def _stream(self, block: Callable[[slice], Array]) -> Streamed:
        first = block(slice(0, 1))
        return Streamed((len(self._table), *first.shape[1:]), first.dtype, map(block, self._table.blocks()))

    def _scaled(self, places: list[int], rows: Rows) -> Array:
        # Columns first, because NumPy is slow along a short last axis.
        cells = np.ascontiguousarray(self._values[rows].T[places])
        for place in self._codes.keys() & places:
            cells[places.index(place)] = recoded(cells[places.index(place)], self._codes[place])
        series = self._table.series[rows] if len(self._centers) > 1 else [0]
        result = np.empty(cells.shape[::-1], self._dtype)
        with np.errstate(over="ignore"):
            cells -= self._centers.T[places].take(series, axis=1)
            cells /= self._scales.T[places].take(series, axis=1)
            result.T[:] = cells
        if np.isinf(result).any():
            at, column = np.argwhere(np.isinf(result))[0]
            raise self._too_large(rows.start + at if isinstance(rows, slice) else rows[at], places[column])
        return result

    def _too_large(self, row: int, place: int) -> SeqcutError:
        return SeqcutError(
            f"{self._steady.legend.origins.where(self._table.origin[row])}: {self._values[row, place]:g} in column "
            f"{quote(self._roles.values[place])} is too large for {self._dtype} once scaled",
            "add --dtype float64; if it stands for a missing reading, declare it with --na",
        )

    def _past(self, places: list[int], part: slice) -> Array:
        result = self._scaled(places, part)
        if self._table.future is not None:
            result[self._table.future[part]] = 0
        return result

    def _mask(self, places: list[int], part: slice) -> Array:
        observed, future = ~np.isnan(self._table.values[part])[:, places], self._table.future
        return observed if future is None else observed & ~future[part, None]

    def _marks(self, calendar: Calendar, known: list[int], part: slice) -> Array:
        marks = calendar.marks(self._table.wall(part), self._dtype)
        return np.hstack([marks, self._scaled(known, part)]) if known else marks

    def _integer_labels(self, part: slice) -> Array:
        labels, codes = self._values[part, -1], self._codes.get(len(self._roles.inputs))
        return np.nan_to_num(labels if codes is None else recoded(labels, codes), nan=-1).astype(np.int64)
