"""``inverse``: predictions as a tidy table, with timestamps and in original units."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import Array, Arrays
from seqcut.core.step import COUNT, time_text
from seqcut.jobs import texts
from seqcut.jobs.score import predictions
from seqcut.jobs.score.forecasts import Forecasts, Part
from seqcut.load.opened import OpenedDataset
from seqcut.load.units import shortest_inverse
from seqcut.store.arrow import to_arrow

_TIMES = ("cutoff", "time")


class ForecastTable:
    """A row for each window, step and column. Its blocks hold numbers: of series, rows, columns and classes."""

    def __init__(
        self,
        opened: OpenedDataset,
        given: Any,
        split: str,
        time_major: bool | None,
        quantiles: str | Sequence[float] | None,
    ) -> None:
        forecasts = self._forecasts = Forecasts(opened, split, "inverse")
        self._levels, self._opened = predictions.levels_of(quantiles), opened
        self._predictions = predictions.load(forecasts, given, time_major, self._levels, finite=False)
        predictions.check_classes(forecasts, self._predictions, given)
        # What the numbers in some columns stand for.
        self._words = {"series": forecasts.names, "column": forecasts.columns}
        if classes := opened.manifest.facts.classes:
            self._words |= {"prediction": classes, "actual": classes}

    def _blocks(self) -> Iterator[dict[str, Array | None]]:
        forecasts, options = self._forecasts, self._opened.options
        for part in forecasts.parts():
            window, ahead, column = np.indices((len(part.rows), options.predict or 1, len(forecasts.columns))).reshape(
                3, -1
            )
            cutoff = options.window.last_input(part.rows[window])
            block: dict[str, Array | None] = {"series": part.series[window]} if forecasts.names else {}
            if options.predict:
                time, values = options.window.first_forecast(part.rows[window]) + ahead, self._values(part)
            else:
                time, values = cutoff, {"prediction": self._predictions[part.place], "actual": part.labels}
            yield block | {"cutoff": cutoff, "time": time, "column": column} | values

    def _values(self, part: Part) -> dict[str, Array | None]:
        targets, predicted = self._forecasts.targets(part), self._predictions[part.place]
        predicted = predicted if predicted.dtype.kind == "f" else predicted.astype(np.float64)
        quantiles: Arrays = {
            f"q{p:g}": shortest_inverse(predicted[..., n], targets.units) for n, p in enumerate(self._levels)
        }
        return {
            "prediction": quantiles.get("q0.5") if quantiles else shortest_inverse(predicted, targets.units),
            "actual": shortest_inverse(np.where(targets.scored, targets.outputs, np.nan), targets.units),
            **quantiles,
        }

    def csv(self) -> Iterator[bytes]:
        """The lines, a block of windows at a time."""
        rows, words = self._forecasts.rows, {name: texts.csv_cells(words) for name, words in self._words.items()}

        def cells(name: str, array: Array | None) -> Any:
            if array is None:
                return ""
            if name in _TIMES:
                distinct, which = np.unique(array, return_inverse=True)
                text = time_text(rows["time"][distinct], rows.offsets(distinct), self._opened.step)
                return pa.array(text).take(to_arrow(which))
            return words[name].take(to_arrow(array.astype(int))) if name in words else texts.number_cells(array)

        for number, block in enumerate(self._blocks()):
            lines = texts.lines(texts.joined([cells(*column) for column in block.items()], ","))
            yield lines if number else texts.csv_line(block) + lines

    def frame(self) -> Any:
        """A pandas DataFrame."""
        import pandas as pd

        rows, clock, blocks = self._forecasts.rows, self._opened.manifest.axis.clock, list(self._blocks())

        def typed(name: str) -> Any:
            if blocks[0][name] is None:
                return np.nan
            array = np.concatenate([np.ravel(block[name]) for block in blocks])  # type: ignore[arg-type]
            if name not in _TIMES:
                return np.array(self._words[name], object)[array.astype(int)] if name in self._words else array
            time = rows["time"][array]
            if clock.kind != "dates":
                return time / COUNT if (time % COUNT).any() else time // COUNT
            dates = pd.DatetimeIndex(time.view("datetime64[us]"))
            return dates.tz_localize("UTC").tz_convert(clock.zone or "UTC") if "utc_offset" in rows else dates

        return pd.DataFrame({name: typed(name) for name in blocks[0]})
