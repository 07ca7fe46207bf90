"""The arrays of ``rows/`` that a dataset leaves out, since they follow from its table by plain arithmetic.

They are made when they are first used, and have the same bits on every machine.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from seqcut.arrays import Array, stretch_of, stretch_of_each
from seqcut.engine.blocks import RowSelector
from seqcut.engine.lazy import LazyArray, Parts
from seqcut.engine.threads import threads
from seqcut.files.folder import Folder
from seqcut.files.names import SCALER, TABLE, VERSIONS, header
from seqcut.options.split import Options
from seqcut.recipe.scaler import Scaler
from seqcut.store.files import damaged, load_scaler
from seqcut.store.manifest import Entry, Facts, Spec
from seqcut.store.rows import StoredRows
from seqcut.table.roles import Roles
from seqcut.time.axis import Axis
from seqcut.time.calendar import Calendar
from seqcut.time.step import wall_clock

# Arrays are derived if together they have so many bytes. Smaller ones cost less to store than Arrow costs to import.
# Larger ones are stored so that they are mapped, and so shared by all processes that read them.
DERIVED_BYTES = range(1 << 22, 1 << 28)
# Once a process holds so many bytes of them, as a mix of many datasets may, further ones are computed for each batch.
MOST_HELD_BYTES = 1 << 30
_held: "WeakValueDictionary[int, Array]" = WeakValueDictionary()


class Derivation(NamedTuple):
    """Which arrays a dataset derives, and the parts of its manifest that say how."""

    arrays: dict[str, Spec]  # each with the shape of the whole array
    facts: Facts
    options: Options
    roles: Roles


def derivable(arrays: Mapping[str, LazyArray], facts: Facts, options: Options, roles: Roles) -> dict[str, Spec]:
    """Return those of a new dataset's ``arrays`` that are to be derived, and not stored.

    A logarithm or a sine may differ in its last bit between machines, so arrays that need one are stored. So are those
    with codes, holidays, versions, filled cells or rows to forecast, which take more than the table to compute.
    """
    if options.part_size or TABLE not in arrays or VERSIONS in arrays or facts.forecast:
        return {}

    def are_only_scaled(columns: tuple[str, ...]) -> bool:
        may_be_filled = columns and facts.cleaning.get("filled_cells")
        return not may_be_filled and set(columns).isdisjoint(roles.coded + roles.logged)

    follows_from_the_table = {
        "time": facts.time["kind"] == "dates",
        "features": are_only_scaled(roles.features),
        "targets": are_only_scaled(roles.targets),
        "features_mask": set(roles.features).isdisjoint(roles.coded),
        "targets_mask": set(roles.targets).isdisjoint(roles.coded),
        "marks": are_only_scaled(roles.known) and options.marks != "cyclic" and not options.holidays,
    }
    chosen = {name: array for name, array in arrays.items() if follows_from_the_table.get(name)}
    if sum(len(array) * array.item_bytes for array in chosen.values()) not in DERIVED_BYTES:
        return {}
    return {name: Spec(array.dtype.name, list(array.shape)) for name, array in chosen.items()}


class _Computed(Parts):
    """A derived array that is not held in memory. Its rows are computed whenever they are read."""

    mapped = False

    def __init__(self, spec: Spec, compute: Callable[[RowSelector], Array]) -> None:
        super().__init__(np.array([0, spec.shape[0]]), np.dtype(spec.dtype), tuple(spec.shape[1:]))
        self._compute = compute

    def read(self, number: int, rows: slice) -> Array:
        return self.picked(np.arange(*rows.indices(len(self))))

    def picked(self, rows: Array) -> Array:
        return np.ascontiguousarray(self._compute(rows), self.dtype)


class _Formulas:
    """Computes some rows of any derived array. It does not refer to what holds the results, so it makes no cycle."""

    def __init__(self, stored: StoredRows, derivation: Derivation, scaler: Scaler) -> None:
        from seqcut.store.table import StoredTable

        self._stored, self._derivation, self._scaler = stored, derivation, scaler
        self.table: StoredTable = StoredTable(stored, None, rows=next(iter(derivation.arrays.values())).shape[0])

    def of(self, name: str) -> Callable[[RowSelector], Array]:
        """Return the function that computes rows of an array. A slice of rows has to lie in one batch of the table."""
        roles = self._derivation.roles
        if name == "time":
            return self.table.times
        if name == "marks":
            return self._marks()
        columns = roles.features if name.startswith("features") else roles.targets
        if name.endswith("_mask"):
            return lambda rows: ~np.isnan(self.table.columns(list(map(header, columns)), rows)).T
        return self._scaled(columns)

    def _scaled(self, columns: tuple[str, ...]) -> Callable[[RowSelector], Array]:
        """Return the function that gives some columns after scaling, as float64 (rows, columns)."""
        centers, scales = self._scaler.table(columns, self._derivation.facts.ids)
        unscaled = ~np.isin(columns, self._derivation.roles.scaled)
        centers[:, unscaled], scales[:, unscaled] = 0, 1
        headers, firsts = list(map(header, columns)), np.ascontiguousarray(self._stored["series"][:, 0])

        def scaled(rows: RowSelector) -> Array:
            entries: Array = np.zeros(1, np.int64)
            if len(centers) > 1:
                entries = stretch_of_each(firsts, rows) if isinstance(rows, slice) else stretch_of(firsts, rows)
            cells = self.table.columns(headers, rows) - centers.T.take(entries, axis=1)
            cells /= scales.T.take(entries, axis=1)
            return cells.T

        return scaled

    def _marks(self) -> Callable[[RowSelector], Array]:
        """Return the function that gives the calendar marks, followed by the scaled known columns."""
        arrays, facts, options, roles = self._derivation
        calendar, dtype = Calendar.of(Axis.from_json(facts.time), options.for_table()), np.dtype(arrays["marks"].dtype)
        known = self._scaled(roles.known)

        def marks(rows: RowSelector) -> Array:
            if not calendar.names():
                return known(rows)
            fields = calendar.marks(wall_clock(self.table.times(rows), self._stored.offsets(rows)), dtype)
            return np.hstack([fields, known(rows)]) if roles.known else fields

        return marks


class DerivedRows(StoredRows):
    """The stored arrays of a dataset together with its derived ones."""

    def __init__(
        self,
        folder: Folder,
        files: list[Entry],
        derivation: Derivation,
        checksum: str | None,
        parent: StoredRows | None = None,
        jobs: int | None = None,
    ) -> None:
        """``jobs`` is the number of threads that compute an array. The rest is as for ``StoredRows``."""
        super().__init__(folder, files, None, checksum, parent)
        self._stored = StoredRows(folder, files, None, checksum, parent)
        self._derivation, self._jobs = derivation, jobs
        self._scaler_file = next(entry for entry in files if entry.path == SCALER)
        if TABLE not in self.arrow_files:
            raise damaged(folder, "rows", "has no table, from which its arrays are derived")

    @cached_property
    def _formulas(self) -> _Formulas:
        return _Formulas(self._stored, self._derivation, load_scaler(self._folder, self._scaler_file))

    def _definition(self, name: str) -> object:
        """Return all that a derived array depends on."""
        arrays, _, options, roles = self._derivation
        return arrays.get(name), self.arrow_files, self._scaler_file, roles, options.marks, options.mark_freq

    def __getitem__(self, name: str) -> Array:
        if name not in self._derivation.arrays:
            return self._stored[name]
        if name not in self._arrays:
            self._arrays[name] = self._derived(name)
        return self._arrays[name]

    def _derived(self, name: str) -> Array:
        """Return a derived array: the parent's if that is the same, or else a new one."""
        if isinstance(self._parent, DerivedRows) and self._parent._definition(name) == self._definition(name):
            return self._parent[name]
        spec, compute = self._derivation.arrays[name], self._formulas.of(name)
        if sum(array.nbytes for array in list(_held.values())) > MOST_HELD_BYTES:
            return _Computed(spec, compute).as_array()
        array = np.empty(spec.shape, spec.dtype)
        with threads(self._jobs) as executor:
            list(executor.map(partial(_fill, array, compute), self._formulas.table.batch_rows()))
        array.flags.writeable = False
        _held[id(array)] = array
        return array

    def lazy(self, name: str) -> LazyArray:
        if not (spec := self._derivation.arrays.get(name)):
            return self._stored.lazy(name)
        shape = tuple(spec.shape)
        return LazyArray(shape, np.dtype(spec.dtype), lambda rows: self[name][rows], math.prod(shape[1:]))

    def __contains__(self, name: object) -> bool:
        return name in self._derivation.arrays or name in self._stored

    def __iter__(self) -> Iterator[str]:
        yield from self._derivation.arrays
        yield from self._stored

    def __len__(self) -> int:
        return len(self._derivation.arrays) + len(self._stored)


def _fill(array: Array, compute: Callable[[RowSelector], Array], rows: slice) -> None:
    array[rows] = compute(rows)
