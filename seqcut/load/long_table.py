"""A long table that a dataset gives a block at a time, as a data frame, as CSV, as JSON Lines or as an Arrow stream."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, Arrays
from seqcut.arrow import strings, to_arrow, whole
from seqcut.engine.threads import on_all_cores
from seqcut.load import texts
from seqcut.load.opened import OpenedDataset
from seqcut.time import zones
from seqcut.time.step import COUNT, Step, time_text


@dataclass(frozen=True)
class Listing:
    """A long table that is produced in blocks of numbers, and can be written in several formats."""

    opened: OpenedDataset
    blocks: Callable[[], Iterator[Arrays]]
    words: Mapping[str, Sequence[str]]  # for columns of codes, the word of each code; NaN or below 0 means no word
    times: tuple[str, ...]  # the columns that hold row numbers of the dataset, and are shown as those rows' times

    def frame(self) -> Any:
        """Return a pandas DataFrame."""
        import pandas as pd

        blocks = list(self.blocks())
        return pd.DataFrame(
            {name: self._typed(name, np.concatenate([block[name].ravel() for block in blocks])) for name in blocks[0]},
            copy=False,
        )

    def _typed(self, name: str, array: Array) -> Any:
        """Return a column as a data frame holds it, with codes turned into words and row numbers into times."""
        import pandas as pd

        if name in self.words:
            return pd.Series([*self.words[name], None]).array.take(self._word_indices(name, array))
        if name not in self.times:
            return array
        rows = self.opened.rows("this")
        clock = self.opened.manifest.axis.clock
        time = rows["time"][array]
        if clock.kind != "dates":
            if (time % COUNT).any():
                return time / COUNT
            return time // COUNT
        dates = pd.DatetimeIndex(time.view("datetime64[us]"))
        if "utc_offset" in rows:
            return dates.tz_localize("UTC").tz_convert(self._zone)
        return dates

    @cached_property
    def _zone(self) -> str:
        """The zone in which a frame shows times that have offsets from UTC."""
        return zones.of_column(self.opened.manifest.axis.clock.zone, self.opened.rows("this")["utc_offset"])

    def _word_indices(self, name: str, array: Array) -> Array:
        """Return each code's index among the column's words. A missing code gets the index after the last word."""
        return np.where(array >= 0, array, len(self.words[name])).astype(np.int64).ravel()

    def _as_text(
        self, format_word: Callable[[str], str], absent: str, quoted: bool
    ) -> Callable[[Arrays], dict[str, Any]]:
        """Return a function that turns a block into columns of text.

        ``format_word`` turns a word into the text of a cell, ``absent`` is the text of a missing value, and ``quoted``
        says whether dates are put in quotes.
        """
        rows = self.opened.rows("this")
        step = self.opened.step
        words = {name: strings([*map(format_word, vocabulary), absent]) for name, vocabulary in self.words.items()}

        def cells(name: str, array: Array) -> Any:
            if name in words:
                return words[name].take(to_arrow(self._word_indices(name, array)))
            is_dates = array.dtype.kind == "M"
            if name not in self.times and not is_dates:
                return texts.number_cells(array, absent)
            if is_dates:
                distinct, which = np.unique(array, return_inverse=True)
                written = time_text(distinct.view(np.int64), None, Step("wall", step.nominal))
            else:
                # Without offsets, the rows that share a time share their text.
                keys = array if "utc_offset" in rows else rows["time"][array]
                _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
                written = time_text(rows["time"][array[firsts]], rows.offsets(array[firsts]), step)
            text = strings(written.tolist()).take(to_arrow(which))
            if quoted and (is_dates or step.unit != "count"):
                return texts.joined(['"', text, '"'])
            return text

        return lambda block: {name: cells(name, array.ravel()) for name, array in block.items()}

    def csv(self) -> Iterator[bytes]:
        """Yield the lines of a CSV file."""
        as_text = self._as_text(texts.csv_cell, "", quoted=False)

        def lines(numbered: tuple[int, Arrays]) -> bytes:
            number, block = numbered
            header = b"" if number else texts.csv_line(block)
            return header + texts.lines(texts.joined(list(as_text(block).values()), ","))

        return on_all_cores(lines, enumerate(self.blocks()))

    def jsonl(self) -> Iterator[bytes]:
        """Yield a line of JSON for each row."""
        as_text = self._as_text(json.dumps, "null", quoted=True)

        def lines(block: Arrays) -> bytes:
            pairs = [texts.joined([f"{json.dumps(name)}:", cells]) for name, cells in as_text(block).items()]
            return texts.lines(texts.joined(["{", texts.joined(pairs, ","), "}"]))

        return on_all_cores(lines, self.blocks())

    def arrow(self) -> Iterator[bytes]:
        """Yield an Arrow IPC stream."""
        import pandas as pd

        def column(name: str, array: Array) -> Any:
            cells = pa.array(pd.Series(self._typed(name, array.ravel())), from_pandas=True)
            return whole(cells.cast(pa.string()) if name in self.words else cells)

        return texts.arrow_stream(
            {name: column(name, array) for name, array in block.items()} for block in self.blocks()
        )
