"""A long table that a dataset gives a block at a time, as a data frame, as CSV, as JSON Lines or as an Arrow stream."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, Arrays
from seqcut.arrow import strings, to_arrow, whole
from seqcut.load import texts
from seqcut.load.opened import OpenedDataset
from seqcut.time.step import COUNT, time_text


@dataclass(frozen=True)
class Listing:
    """Its blocks hold only numbers. In some columns those stand for words, or for the times of the dataset's rows."""

    opened: OpenedDataset
    blocks: Callable[[], Iterator[Arrays]]
    words: Mapping[str, Sequence[str]]  # A number below 0, or NaN, stands for none.
    times: tuple[str, ...]

    def frame(self) -> Any:
        """Return a pandas DataFrame."""
        import pandas as pd

        blocks = list(self.blocks())
        return pd.DataFrame(
            {name: self._typed(name, np.concatenate([b[name].ravel() for b in blocks])) for name in blocks[0]},
            copy=False,
        )

    def _typed(self, name: str, array: Array) -> Any:
        import pandas as pd

        if name in self.words:
            return pd.Series([*self.words[name], None]).array.take(self._places(name, array))
        if name not in self.times:
            return array
        rows, clock = self.opened.rows("this"), self.opened.manifest.axis.clock
        time = rows["time"][array]
        if clock.kind != "dates":
            if (time % COUNT).any():
                return time / COUNT
            return time // COUNT
        dates = pd.DatetimeIndex(time.view("datetime64[us]"))
        if "utc_offset" in rows:
            return dates.tz_localize("UTC").tz_convert(clock.zone or "UTC")
        return dates

    def _places(self, name: str, array: Array) -> Array:
        return np.where(array >= 0, array, len(self.words[name])).astype(np.int64).ravel()

    def _cells(self, word: Callable[[str], str], absent: str, quoted: bool) -> Iterator[dict[str, Any]]:
        """Yield each block as columns of text. ``word`` writes a word, and dates are ``quoted`` or not."""
        rows, step = self.opened.rows("this"), self.opened.step
        words = {name: strings([*map(word, own), absent]) for name, own in self.words.items()}

        def cells(name: str, array: Array) -> Any:
            if name in words:
                return words[name].take(to_arrow(self._places(name, array)))
            if name not in self.times:
                return texts.number_cells(array, absent)
            distinct, which = np.unique(array, return_inverse=True)
            text = pa.array(time_text(rows["time"][distinct], rows.offsets(distinct), step)).take(to_arrow(which))
            if quoted and step.unit != "count":
                return texts.joined(['"', text, '"'])
            return text

        return ({name: cells(name, array) for name, array in block.items()} for block in self.blocks())

    def csv(self) -> Iterator[bytes]:
        """Yield the lines of a CSV file."""
        for number, block in enumerate(self._cells(texts.csv_cell, "", quoted=False)):
            lines = texts.lines(texts.joined(list(block.values()), ","))
            yield lines if number else texts.csv_line(block) + lines

    def jsonl(self) -> Iterator[bytes]:
        """Yield a line of JSON for each row."""
        for block in self._cells(json.dumps, "null", quoted=True):
            pairs = [texts.joined([f"{json.dumps(name)}:", cells]) for name, cells in block.items()]
            yield texts.lines(texts.joined(["{", texts.joined(pairs, ","), "}"]))

    def arrow(self) -> Iterator[bytes]:
        """Yield an Arrow IPC stream."""
        import pandas as pd

        def column(name: str, array: Array) -> Any:
            cells = pa.array(pd.Series(self._typed(name, array.ravel())), from_pandas=True)
            return whole(cells.cast(pa.string()) if name in self.words else cells)

        return texts.arrow_stream(
            {name: column(name, array) for name, array in block.items()} for block in self.blocks()
        )
