"""A table of predictions, once it has been read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array
from seqcut.engine.spellings import matched
from seqcut.scoring.keyed.columns import Meaning
from seqcut.scoring.series_rows import Times


class Coded(NamedTuple):
    """A column of text, stored as the index of each cell in a list of distinct words."""

    codes: Array
    words: list[str]

    def places(self, known: Sequence[str]) -> Array:
        """Return the index in ``known`` of each distinct word, or -1 for a word that is not known."""
        places = matched(self.words, known, numbers=True)
        # A cell that a spreadsheet might run as a formula is written with a leading apostrophe.
        if (places < 0).any():
            bare = matched([word.removeprefix("'") for word in self.words], known, numbers=True)
            return np.where(bare < 0, places, bare) if (bare[places < 0] >= 0).any() else places
        return places


@dataclass(frozen=True)
class KeyedRows:
    """The key columns and the values of a table of predictions. Each array has an entry for each row."""

    name: str
    meaning: Meaning
    times: Times
    cutoffs: Times | None
    series: Coded | None
    column: Coded | None
    values: Mapping[str, Array]  # by the names of ``meaning.values``
    where: Callable[[int], str]  # gives the file and line of a row

    @property
    def names_its_windows(self) -> bool:
        """Whether each row says which window it is from, by a cutoff or by an id."""
        return bool(self.cutoffs) or self.meaning.by_window

    def __len__(self) -> int:
        return len(self.times.instants)
