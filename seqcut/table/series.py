"""The series of a table, and their ids."""

import re
from dataclasses import dataclass

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.wording import quote


@dataclass(frozen=True)
class Series:
    """What the numbers in ``LongTable.series`` stand for."""

    ids: list[str]  # empty without --id
    group: Array  # (series,): the number of each series' group; without --group, the number of the series itself
    # The remaining fields keep the numbers that an existing dataset gave to its series, as --like and apply need.
    every_id: list[str] | None = None  # the ids of that dataset, followed by the new ids
    numbers: Array | None = None  # (series,): the index of each of ``ids`` in ``every_id``
    known: int = 0  # the number of ids in that dataset

    @property
    def numbers_among_all(self) -> Array:
        """The number of each series among all known ones."""
        return np.arange(len(self)) if self.numbers is None else self.numbers

    def __len__(self) -> int:
        return len(self.group)

    def mention(self, number: int, preposition: str) -> str:
        """Return a phrase for a message, such as `` in series "a"``. It is empty if the series have no ids."""
        if self.ids:
            return f" {preposition} series {quote(self.ids[number])}"
        return ""


def id_cells(name: str, columns: int) -> list[str]:
    """Split the id of a series into its value in each id column. ``columns`` is the number of id columns.

    An id joins those values with slashes, and a backslash escapes a slash or a backslash within a value.
    """
    if columns == 1:
        return [name]
    return [re.sub(r"\\(.)", r"\1", cell) for cell in escaped_cells(name)]


def escaped_cells(name: str) -> list[str]:
    """Split the id of a series that has several id columns at its slashes. The values keep their backslashes."""
    return re.findall(r"((?:\\.|[^\\/])*)/", f"{name}/")
