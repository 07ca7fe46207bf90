"""A dataset's rows in original units. The arrays are named like the scaled ones, so the same code cuts both."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, stretch_of
from seqcut.engine.lazy import Parts
from seqcut.engine.spellings import matched, recoded
from seqcut.files.names import header
from seqcut.recipe.index import Index
from seqcut.recipe.scaler import Scaler, Units, shortest_inverse
from seqcut.store.manifest import Manifest
from seqcut.store.rows import StoredRows

if TYPE_CHECKING:
    from seqcut.store.table import StoredTable


def _unscaled(scaled: Array, units: Units, expected: Array) -> Array:
    """Return scaled cells in original units, preferring the ``expected`` value wherever it scales to the same bits.

    In float32 many values scale to the same bits, so inverting the bits alone may give a different one of them.
    """
    with np.errstate(over="ignore"):
        fits = units.to_scaled(expected).astype(scaled.dtype) == scaled
    return np.where(fits, expected, shortest_inverse(scaled, units))


class _RealColumns(Parts):
    """Some columns in original units, as (rows, columns), read from the stored table.

    A cell that ``--missing`` filled has the value that it was filled with. In a dataset that has no table, every cell
    is computed by inverting the scaled rows. Codes and calendar marks stay as they are.
    """

    mapped = False

    def __init__(self, real: "RealRows", scaled: Array, names: Sequence[str]) -> None:
        super().__init__(np.array([0, len(scaled)]), np.dtype(np.float64), (len(names),))
        self._real, self._scaled, self._names = real, scaled, names
        self._units = real.units(names)
        self._has_new_words = np.array([name in real.new_codes for name in names], bool)

    def read(self, number: int, rows: slice) -> Array:
        return self.picked(slice(*rows.indices(len(self))))

    def picked(self, rows: slice | Array) -> Array:
        values = self._real.cells(self._names, rows)
        lacking = np.isnan(values)
        if lacking.any():
            incomplete = np.flatnonzero(lacking.any(axis=1))
            numbers = rows.start + incomplete if isinstance(rows, slice) else rows[incomplete]
            units = self._units.of(stretch_of(self._real.firsts, numbers))
            fills = self._real.fills(self._names, numbers)
            inverted = _unscaled(self._scaled.take(numbers, axis=0), units, fills)
            # A new word that was carried forward is stored as 0, like every word that training did not see.
            inverted = np.where(self._has_new_words & (inverted == 0) & (fills > 0), fills, inverted)
            values[incomplete] = np.where(lacking[incomplete], inverted, values[incomplete])
        return values


class _LargestLabels(Parts):
    """``--label-rule max``: for each row, the largest labels of the window that ends there, as (rows, labels)."""

    mapped = False

    def __init__(self, labels: Array, run_firsts: Array, steps: int) -> None:
        super().__init__(np.array([0, len(labels)]), labels.dtype, labels.shape[1:])
        self._labels = labels
        self._run_firsts = np.append(0, run_firsts)
        self._steps = steps

    def read(self, number: int, rows: slice) -> Array:
        return self.picked(np.arange(*rows.indices(len(self))))

    def picked(self, rows: Array) -> Array:
        first = self._run_firsts[stretch_of(self._run_firsts, rows)]
        window_rows = np.maximum(rows[:, None] - np.arange(self._steps), first[:, None])
        return self._labels.take(window_rows, axis=0).max(axis=1)


class RealRows(Mapping[str, Array]):
    """The arrays of ``rows/`` by name, with values in original units in place of the scaled values."""

    def __init__(
        self, rows: StoredRows, table: "StoredTable | None", manifest: Manifest, scaler: Scaler, means: Scaler | None
    ) -> None:
        """The centers of ``means`` are the values with which ``--missing mean`` fills cells."""
        self._rows = rows
        self.table = table
        self._manifest = manifest
        self._scaler = scaler
        self._means = means
        self.firsts = np.ascontiguousarray(rows["series"][:, 0])
        columns = manifest.columns
        known = manifest.design.roles.known
        # A calendar mark may have the same name as a column of the table, so calendar marks get an empty name here.
        marks = [""] * (len(columns.marks) - len(known)) + list(known)
        self.columns = {
            "features": columns.features,
            "targets": columns.targets,
            "marks": marks,
            "static": columns.static,
        }
        self._arrays: Arrays = {}
        self._holes: dict[str, tuple[Array, Array]] = {}
        self.vocabularies = dict(manifest.facts.vocabularies)  # the words of each categorical column, from code 1 on
        self.new_codes: Arrays = {}  # for a column with new words, the code of each word of the stored table

    def with_new_words(self) -> "RealRows":
        """Return these rows with a code for each word that training did not see, where they would have 0."""
        real = RealRows(self._rows, self.table, self._manifest, self._scaler, self._means)
        if self.table is None:
            return real
        for name, vocabulary in self.vocabularies.items():
            words = self.table.words(name).to_pylist()
            places = matched(words, vocabulary, numbers=True, any_case=True)
            (new,) = (places < 0).nonzero()
            if len(new):
                places[new] = len(vocabulary) + np.arange(len(new))
                real.new_codes[name] = places + 1
                real.vocabularies[name] = [*vocabulary, *(words[place] for place in new)]
        return real

    def units(self, names: Sequence[str]) -> Units:
        """Return the conversion between the scaled and the original values of some columns."""
        return self._scaler.units(names, self._manifest.ids)

    def cells(self, names: Sequence[str], rows: slice | Array) -> Array:
        """Return the table's cells as (rows, columns), with NaN wherever the table holds no number."""
        places = [
            place for place, name in enumerate(names) if name and name not in self._manifest.design.roles.categorical
        ]
        if self.table and len(places) == len(names):
            return self.table.cells(list(map(header, names)), rows)
        count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        values = np.full((count, len(names)), np.nan)
        if self.table and places:
            values[:, places] = self.table.cells([header(names[place]) for place in places], rows)
        for place, name in enumerate(names):
            if self.table and name in self.new_codes:
                values[:, place] = recoded(self.table.cells([header(name)], rows)[:, 0], self.new_codes[name])
        return values

    def fills(self, names: Sequence[str], rows: Array) -> Array:
        """Return what ``--missing`` puts into an empty cell of these rows, as (rows, columns), or NaN if nothing."""
        if self.table and self._manifest.design.missing == "ffill":
            return np.stack([self._forward_fills(name, rows) for name in names], axis=1)
        return self._mean_fills(names, stretch_of(self.firsts, rows))

    def _mean_fills(self, names: Sequence[str], series: Array) -> Array:
        """Return the means that fill the cells of some series, as (series, columns), or NaN without such filling."""
        shape = len(series), len(names)
        if self._means is None:
            return np.full(shape, np.nan)
        # For a column of --log1p, the stored mean is the mean of the logarithms.
        means = self._means.units(names, self._manifest.ids)._replace(logged=self.units(names).logged)
        return means.of(series).to_original(np.zeros(shape))

    def _forward_fills(self, name: str, rows: Array) -> Array:
        """Return the last value before each of these rows, whose cells in the column are empty."""
        if name not in self._holes:
            self._holes[name] = self._find_holes(name)
        firsts, values = self._holes[name]
        return values[stretch_of(firsts, rows)]

    def _find_holes(self, name: str) -> tuple[Array, Array]:
        """Return the row at which each range of empty cells in a column begins, and the value before the range.

        The first entry is row 0 with NaN, for a column that begins with empty cells.
        """
        firsts, values = [np.zeros(1, np.int64)], [np.full(1, np.nan)]
        for block in blocks(len(self._rows["time"])):
            around = slice(max(block.start - 1, 0), block.stop)
            cells = self.cells([name], around)[:, 0]
            (before,) = (~np.isnan(cells[:-1]) & np.isnan(cells[1:])).nonzero()
            firsts.append(around.start + before + 1)
            values.append(cells[before])
        return np.concatenate(firsts), np.concatenate(values)

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            self._arrays[name] = self._in_original_units(name, self._rows[name])
        return self._arrays[name]

    def _in_original_units(self, name: str, stored: Array) -> Array:
        """Return one stored array in original units. An array that was never scaled is returned as it is."""
        versioned = self._manifest.design.cells.versioned
        series = np.arange(len(self.firsts))
        if name == "static":
            names = self.columns[name]
            cells = self.cells(names, np.minimum(self.firsts, len(self._rows["time"]) - 1))
            filled = _unscaled(stored, self.units(names).of(series), self._mean_fills(names, series))
            return np.where(np.isnan(cells), filled, cells)
        if name in self.columns and any(self.columns[name]):
            return _RealColumns(self, stored, self.columns[name]).as_array()
        if name in ("labels", "row_labels") and self.table and not self._manifest.facts.integer_label:
            return self._numeric_labels(name, stored)
        if name == "version_fills":
            zeroed = np.isin(versioned, self._manifest.design.roles.zeroed)
            fills = np.where(zeroed, 0, self._mean_fills(versioned, series))
            return _unscaled(stored, self.units(versioned).of(series), fills)
        if name == "version_values":
            return np.concatenate([*map(self._version_values, versioned), [0]])
        return stored

    def _numeric_labels(self, name: str, stored: Array) -> Array:
        """Return numeric labels at the table's full precision, since ``--dtype`` may have rounded the stored ones."""
        if name == "labels" and "row_labels" in self._rows:
            run_firsts = Index.from_arrays(self._rows).runs.first_row
            return _LargestLabels(self["row_labels"], run_firsts, self._manifest.design.steps).as_array()
        return _RealColumns(self, stored, self._manifest.columns.labels).as_array()

    def _version_values(self, name: str) -> Array:
        """Return the values of all versions of one column, in original units."""
        design = self._manifest.design
        count = len(self._rows["time"])
        if self.table and name in self.table.versions and name not in design.roles.categorical:
            return self.table.versions[name].values
        if self.table and name in self.table.versions and name in self.new_codes:
            return recoded(self.table.versions[name].values, self.new_codes[name])
        edges = self._rows["version_edges"][design.cells.versioned.index(name) * count :][: count + 1]
        series = np.repeat(stretch_of(self.firsts, np.arange(count)), np.diff(edges))
        scaled = self._rows["version_values"][edges[0] : edges[-1], None]
        return shortest_inverse(scaled, self.units([name]).of(series))[:, 0]

    def __contains__(self, name: object) -> bool:
        return name in self._rows and name != "snapshots"

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._rows if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
