"""The series of a table, and their ids."""

import re
from dataclasses import dataclass

from seqcut.arrays import Array
from seqcut.messages.wording import quote


@dataclass(frozen=True)
class Series:
    """What the numbers in ``LongTable.series`` stand for."""

    ids: list[str]  # empty without --id
    group: Array  # (series,); without --group, each one's own number
    # Where an earlier dataset has numbered series: all its ids and then the new ones, and the places of ``ids`` there.
    every_id: list[str] | None = None
    numbers: Array | None = None
    known: int = 0  # how many ids that dataset had

    def __len__(self) -> int:
        return len(self.group)

    def mention(self, number: int, preposition: str) -> str:
        """Return words that name a series in a message, if the series have names."""
        if self.ids:
            return f" {preposition} series {quote(self.ids[number])}"
        return ""


def id_cells(name: str, columns: int) -> list[str]:
    """Return the cells of which the id of a series was joined."""
    if columns == 1:
        return [name]
    return [re.sub(r"\\(.)", r"\1", cell) for cell in re.findall(r"((?:\\.|[^\\/])*)/", f"{name}/")]
