"""The saved scaler: ``scaled = (value - center) / scale``, by column and perhaps by series."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import SeqcutError
from seqcut.options.declare import flags
from seqcut.options.table import Scaling


class Units(NamedTuple):
    """The centers and scales that convert values (..., columns) between scaled and original units."""

    center: Array  # (..., columns)
    scale: Array
    logged: Array  # (columns,): true where log(1 + value) is what was scaled
    anchor: Array | None = None  # what --anchor subtracted from the scaled values

    def of(self, rows: Array | int) -> "Units":
        """Return the units of the series whose numbers are ``rows``, which must broadcast against the values.

        If all series share one center and scale, those are returned.
        """
        rows = rows if len(self.center) > 1 else 0
        return Units(self.center[rows], self.scale[rows], self.logged)

    def to_original(self, scaled: Array) -> Array:
        """Return scaled values in original units, as float64."""
        if self.anchor is not None:
            scaled = scaled + self.anchor
        values = scaled * self.scale + self.center
        if self.logged.any():
            with np.errstate(over="ignore"):
                values[..., self.logged] = np.expm1(values[..., self.logged])
        return values

    def to_scaled(self, original: Array) -> Array:
        """Return original values in scaled units, as float64."""
        if self.logged.any():
            with np.errstate(invalid="ignore", divide="ignore"):
                original = np.where(self.logged, np.log1p(original), original)
        scaled = (original - self.center) / self.scale
        return scaled if self.anchor is None else scaled - self.anchor


@dataclass(frozen=True)
class Scaler:
    """Fitted centers and scales. Row 0 of each array is shared by all series, and row i + 1 belongs to ``ids[i]``."""

    kind: str
    columns: tuple[str, ...]
    ids: tuple[str, ...]
    center: Array  # (1 + ids, columns)
    scale: Array
    log1p: tuple[str, ...] = ()

    @cached_property
    def rows(self) -> dict[str, int]:
        """The row in ``center`` and ``scale`` of each series that has separate statistics, by its id."""
        return dict(zip(self.ids, range(1, len(self.ids) + 1), strict=True))

    def units(self, columns: Sequence[str], ids: Sequence[str] = ()) -> Units:
        """Return the centers and scales that ``table`` returns, together with which columns are under ``--log1p``."""
        return Units(*self.table(columns, ids), np.array([name in self.log1p for name in columns], bool))

    def table(self, columns: Sequence[str], ids: Sequence[str] = ()) -> tuple[Array, Array]:
        """Return centers and scales as (ids, columns), or as (1, columns) where all series share them.

        A column that was not fitted, such as a categorical one, passes unchanged.
        """
        rows = [0]
        if self.ids and len(ids):
            rows = [self.rows.get(name, 0) for name in ids]
        place = {name: i for i, name in enumerate(self.columns)}
        picks = [place.get(name, -1) for name in columns]
        center = np.hstack([self.center[rows], np.zeros((len(rows), 1))])
        scale = np.hstack([self.scale[rows], np.ones((len(rows), 1))])
        return center.take(picks, axis=1), scale.take(picks, axis=1)

    def to_json(self) -> dict[str, Any]:
        """Return the content of ``scaler.json``."""
        entries = [
            {name: {"center": c, "scale": s} for name, c, s in zip(self.columns, centers, scales, strict=True)}
            for centers, scales in zip(self.center.tolist(), self.scale.tolist(), strict=True)
        ]
        saved: dict[str, Any] = {"kind": self.kind, "columns": entries[0]}
        if self.log1p:
            saved["log1p"] = list(self.log1p)
        if self.ids:
            saved["series"] = dict(zip(self.ids, entries[1:], strict=True))
        return saved

    @classmethod
    def from_json(cls, saved: Any, name: str) -> Self:
        """Return the scaler that ``to_json`` saved, and refuse a malformed one. ``name`` names it in the message."""
        try:
            shared = saved["columns"]
            series = saved.get("series", {})
            log1p = tuple(saved.get("log1p", ()))
            center, scale = (
                np.array(
                    [
                        [entry.get(column, shared[column])[key] for column in shared]
                        for entry in (shared, *series.values())
                    ],
                    np.float64,
                )
                for key in ("center", "scale")
            )
            is_valid = (
                saved["kind"] in flags(Scaling)["scaler"].choices and np.isfinite([center, scale]).all() and scale.all()
            )
        except (KeyError, TypeError, ValueError, AttributeError):
            is_valid = False
        if not is_valid:
            raise SeqcutError(
                f"{name} is not a scaler with a kind, and a finite center and scale for each column",
                "use the scaler.json of a dataset that seqcut wrote",
            )
        return cls(saved["kind"], tuple(shared), tuple(series), center, scale, log1p)


def shortest_inverse(scaled: Array, units: Units) -> Array:
    """Return values in original units, with the fewest decimals that scale back to the same bits.

    This gives 12.3 where plain inversion gives 12.2999997.
    """
    exact = units.to_original(scaled.astype(np.float64))
    result = exact.copy()
    pending = np.isfinite(exact)
    with np.errstate(over="ignore", invalid="ignore"):
        for decimals in range(16):
            rounded = exact.round(decimals)
            fits = pending & (units.to_scaled(rounded).astype(scaled.dtype) == scaled)
            np.copyto(result, rounded + 0.0, where=fits)  # Adding 0.0 turns -0.0 into 0.0.
            pending = pending & ~fits
            if not pending.any():
                break
    return result
