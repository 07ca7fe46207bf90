"""A dataset's rows in original units, under the names of the scaled ones. So the same code cuts windows from both."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from seqcut.arrays import Array, Arrays, owner
from seqcut.engine.lazy import Parts
from seqcut.files.names import header
from seqcut.recipe.scaler import Scaler, Units, shortest_inverse
from seqcut.store.manifest import Manifest
from seqcut.store.rows import StoredRows

if TYPE_CHECKING:
    from seqcut.store.table import StoredTable


class _RealColumns(Parts):
    """Some columns, as (rows, columns). Each cell is the table's.

    A cell that the table lacks is worked back from the scaled rows. That is so for one that was filled, and for every
    cell of a dataset that has no table. Codes and calendar marks stay as they are.
    """

    mapped = False

    def __init__(self, real: "RealRows", scaled: Array, names: Sequence[str]) -> None:
        super().__init__(np.array([0, len(scaled)]), np.dtype(np.float64), (len(names),))
        self._real, self._scaled, self._names = real, scaled, names
        self._units = real.units(names)

    def read(self, number: int, rows: slice) -> Array:
        return self.picked(slice(*rows.indices(len(self))))

    def picked(self, rows: slice | Array) -> Array:
        values = self._real.cells(self._names, rows)
        if (lacking := np.isnan(values)).any():
            some = np.flatnonzero(lacking.any(axis=1))
            numbers = rows.start + some if isinstance(rows, slice) else rows[some]
            units = self._units.of(owner(self._real.firsts, numbers))
            back = shortest_inverse(self._scaled.take(numbers, axis=0), units)
            values[some] = np.where(lacking[some], back, values[some])
        return values


class RealRows(Mapping[str, Array]):
    """The arrays of ``rows/``, with values in place of scaled ones."""

    def __init__(self, rows: StoredRows, table: "StoredTable | None", manifest: Manifest, scaler: Scaler) -> None:
        self._rows, self.table, self._manifest, self._scaler = rows, table, manifest, scaler
        self.firsts = np.ascontiguousarray(rows["series"][:, 0])
        columns, known = manifest.columns, manifest.options.known
        # A calendar mark may share its name with a column, so it goes by none.
        marks = [""] * (len(columns.marks) - len(known)) + list(known)
        self.columns = {
            "features": columns.features,
            "targets": columns.targets,
            "marks": marks,
            "static": columns.static,
        }
        self._held: Arrays = {}

    def units(self, names: Sequence[str]) -> Units:
        """Return the way between the scaled and the original values of some columns."""
        return self._scaler.units(names, self._manifest.ids)

    def cells(self, names: Sequence[str], rows: slice | Array) -> Array:
        """Return the table's cells as (rows, columns), with NaN wherever it holds no number."""
        places = [place for place, name in enumerate(names) if name and name not in self._manifest.options.categorical]
        if self.table and len(places) == len(names):
            return self.table.cells(list(map(header, names)), rows)
        values = np.full((rows.stop - rows.start if isinstance(rows, slice) else len(rows), len(names)), np.nan)
        if self.table and places:
            values[:, places] = self.table.cells([header(names[place]) for place in places], rows)
        return values

    def __getitem__(self, name: str) -> Array:
        if name not in self._held:
            self._held[name] = self._real(name, self._rows[name])
        return self._held[name]

    def _real(self, name: str, stored: Array) -> Array:
        versioned, series = self._manifest.options.versioned, np.arange(len(self.firsts))
        if name == "static":
            cells = self.cells(self.columns[name], np.minimum(self.firsts, len(self._rows["time"]) - 1))
            return np.where(np.isnan(cells), shortest_inverse(stored, self.units(self.columns[name]).of(series)), cells)
        if name in self.columns and any(self.columns[name]):
            return _RealColumns(self, stored, self.columns[name]).as_array()
        if name == "version_fills":
            return shortest_inverse(stored, self.units(versioned).of(series))
        if name == "version_values":
            return np.concatenate([*map(self._version_values, versioned), [0]])
        return stored

    def _version_values(self, name: str) -> Array:
        options, count = self._manifest.options, len(self._rows["time"])
        if self.table and name in self.table.versions and name not in options.categorical:
            return self.table.versions[name].values
        edges = self._rows["version_edges"][options.versioned.index(name) * count :][: count + 1]
        series = np.repeat(owner(self.firsts, np.arange(count)), np.diff(edges))
        scaled = self._rows["version_values"][edges[0] : edges[-1], None]
        return shortest_inverse(scaled, self.units([name]).of(series))[:, 0]

    def __contains__(self, name: object) -> bool:
        return name in self._rows and name != "snapshots"

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._rows if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
