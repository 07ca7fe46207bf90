"""The arrays of ``rows/``, computed from the clean table as they are written."""

from collections.abc import Callable, Sequence

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError, quote
from seqcut.core.index import Index
from seqcut.core.options import Options
from seqcut.core.scaler import Scaler
from seqcut.core.step import Step
from seqcut.prepare import marks, spacing
from seqcut.prepare.read import Reading
from seqcut.prepare.table import length, row_blocks
from seqcut.store.rows import Streamed


def streams(
    reading: Reading, options: Options, scaler: Scaler, ids: Sequence[str], index: Index, mark_step: Step
) -> dict[str, Streamed]:
    table, roles, dtype = reading.table, reading.roles, np.dtype(options.dtype)
    centers, scales = scaler.table(roles.values, ids)
    # A reused scaler may know a column that is a code or a label here.
    unscaled = ~np.isin(roles.values, roles.scaled)
    centers[:, unscaled], scales[:, unscaled] = 0, 1

    def stream(block: Callable[[slice], Array]) -> Streamed:
        first = block(slice(0, 1))
        return Streamed((length(table), *first.shape[1:]), first.dtype, map(block, row_blocks(table)))

    def scaled(rows: slice | Array, places: list[int]) -> Array:
        # Columns first, because NumPy is slow along a short last axis.
        cells = np.ascontiguousarray(table["values"][rows].T[places])
        series = table["series"][rows] if len(centers) > 1 else [0]
        result = np.empty(cells.shape[::-1], dtype)
        with np.errstate(over="ignore"):
            cells -= centers.T[places].take(series, axis=1)
            cells /= scales.T[places].take(series, axis=1)
            result.T[:] = cells
        if np.isinf(result).any():
            at, column = np.argwhere(np.isinf(result))[0]
            row = rows.start + at if isinstance(rows, slice) else rows[at]
            raise SeqcutError(
                f"{reading.where(row)}: {table['values'][row, places[column]]:g} in column "
                f"{quote(roles.values[places[column]])} is too large for {dtype} once scaled",
                "add --dtype float64; if it stands for a missing reading, declare it with --na",
            )
        return result

    def values(places: list[int]) -> Streamed:
        def block(part: slice) -> Array:
            result = scaled(part, places)
            if "future" in table:
                result[table["future"][part]] = 0
            return result

        return stream(block)

    def mask(places: list[int]) -> Streamed:
        def block(part: slice) -> Array:
            observed = table["observed"][part] if "observed" in table else ~np.isnan(table["values"][part])
            return observed[:, places] & ~table["future"][part, None] if "future" in table else observed[:, places]

        return stream(block)

    def mark_block(part: slice) -> Array:
        calendar = marks.marks(spacing.wall(table, part), options.marks, mark_step, dtype)
        return np.hstack([calendar, scaled(part, roles.places(roles.known))]) if roles.known else calendar

    arrays = {}
    for name, columns in (("features", roles.features), ("targets", roles.targets)):
        if name == "features" or columns not in ((), roles.features):
            arrays[name] = values(roles.places(columns))
            if options.masked:
                arrays[f"{name}_mask"] = mask(roles.places(columns))
    if options.marks != "none" or roles.known:
        arrays["marks"] = stream(mark_block)
    if roles.integer_label:
        arrays["labels"] = stream(lambda part: np.nan_to_num(table["values"][part, -1], nan=-1).astype(np.int64))
    elif roles.labels:
        arrays["labels"] = values(list(range(len(roles.inputs), len(roles.values))))
    arrays["time"] = stream(lambda part: table["time"][part])
    if "offset" in table:
        arrays["utc_offset"] = stream(lambda part: table["offset"][part])
    if roles.static:
        arrays["static"] = Streamed.of(scaled(index.series[:, 0], roles.places(roles.static)))
    return arrays | {name: Streamed.of(getattr(index, name)) for name in ("runs", "series", "timelines")}
