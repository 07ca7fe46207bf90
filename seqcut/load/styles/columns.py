"""The columns of a forecasting dataset by their roles, and laying some of them side by side."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from seqcut.arrays import Array
from seqcut.load.opened import Servable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import quote

MOST_ONE_HOT = 1000
_WIDE = 8  # NumPy copies fewer neighbouring columns than this faster one by one.


class Column(NamedTuple):
    """One column of a batch."""

    name: str
    array: str  # the array of the batch that holds it
    place: int  # its index on that array's last axis
    words: Sequence[str] | None = None  # what the codes 1, 2 and so on stand for, if it is categorical
    code: int | None = None  # If this is set, the column is 1 where its cell has that code, and otherwise 0.


class Columns(NamedTuple):
    """The input columns of a dataset or a mix. A mix has the names of its first dataset."""

    targets: list[Column]
    past: list[Column]  # the other features, which are not known for the forecast rows
    known: list[Column]  # the time marks, and then the columns of --known
    static: list[Column]

    @classmethod
    def of(cls, opened: Servable) -> Self:
        """Return the columns of datasets whose targets are all among their features."""
        features = _columns_of(opened, "features", "x")
        by_name = {column.name: column for column in features}
        targets = [by_name[name] for name in opened.datasets[0].manifest.columns.targets]
        past = [column for column in features if column not in targets]
        return cls(targets, past, _columns_of(opened, "marks", "x_mark"), _columns_of(opened, "static", "static"))


def _columns_of(opened: Servable, role: str, array: str) -> list[Column]:
    """Return the columns of one role. In a mix, each has the longest vocabulary that any dataset has at its place."""
    vocabularies = [
        [dataset.manifest.facts.vocabularies.get(name) for name in getattr(dataset.manifest.columns, role)]
        for dataset in opened.datasets
    ]
    first = opened.datasets[0]
    names = getattr(first.manifest.columns, role)
    # A time mark is a number, even if a categorical column has its name.
    time_marks = len(names) - len(first.design.roles.known) if role == "marks" else 0
    return [
        Column(name, array, place, None if place < time_marks else max(words, key=lambda each: len(each or ())))
        for place, (name, *words) in enumerate(zip(names, *vocabularies, strict=True))
    ]


def numeric(columns: Sequence[Column]) -> list[Column]:
    """Return the columns that hold numbers."""
    return [column for column in columns if column.words is None]


def categorical(columns: Sequence[Column]) -> list[Column]:
    """Return the columns that hold the codes of words."""
    return [column for column in columns if column.words is not None]


def one_hot(columns: Sequence[Column]) -> list[Column]:
    """Return the columns with one for each word in place of a categorical one, for models that take only numbers."""
    encoded = []
    for column in columns:
        if column.words is None:
            encoded.append(column)
        elif len(column.words) > MOST_ONE_HOT:
            raise SeqcutError(
                f"{quote(column.name)} has {len(column.words):,} categories, and this style needs a column for each",
                f"split without that column, or bring it down to {MOST_ONE_HOT:,} categories",
            )
        else:
            encoded += [column._replace(code=code) for code in range(1, len(column.words) + 1)]
    return encoded


class Stack:
    """Lays some columns side by side. It is made once, and called for every batch."""

    def __init__(self, columns: Sequence[Column], dtype: type[np.number] = np.float32) -> None:
        self.width, self._dtype = len(columns), dtype
        self._copies: list[tuple[int | slice, str, int | slice]] = []  # where to, from which array, and where from
        self._matches = [(place, column) for place, column in enumerate(columns) if column.code is not None]
        for first, run in _neighbours(columns):
            start = run[0].place
            if len(run) < _WIDE and len(run) < self.width:
                self._copies += [(first + step, run[0].array, start + step) for step in range(len(run))]
            else:
                self._copies.append((slice(first, first + len(run)), run[0].array, slice(start, start + len(run))))

    def __call__(self, arrays: Mapping[str, Array], shape: tuple[int, ...]) -> Array:
        """Return an array of this ``shape`` and a last axis of the columns. One whose array is absent is 0."""
        stacked = np.zeros((*shape, self.width), self._dtype)
        for to, name, source in self._copies:
            if name in arrays:
                stacked[..., to] = arrays[name][..., source]
        for to, column in self._matches:
            stacked[..., to] = arrays[column.array][..., column.place] == column.code
        return stacked


def _neighbours(columns: Sequence[Column]) -> list[tuple[int, list[Column]]]:
    """Return each run of plain columns that lie side by side in their array too, with the index of its first."""
    runs: list[tuple[int, list[Column]]] = []
    continuation = None
    for index, column in enumerate(columns):
        if column.code is not None:
            continue
        if (index, column.array, column.place) == continuation:
            runs[-1][1].append(column)
        else:
            runs.append((index, [column]))
        continuation = index + 1, column.array, column.place + 1
    return runs
