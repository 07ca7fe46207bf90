"""A split's windows beside their true values and a user's predictions, for ``inverse`` and ``baseline``."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqcut.core.arrays import Array, blocks
from seqcut.core.errors import SeqcutError, refusing_os_errors
from seqcut.core.gather import WindowView
from seqcut.load.opened import Opened


@dataclass(frozen=True)
class Part:
    """Some windows; for groups that are forecast, their members."""

    place: slice  # among the predictions
    rows: Array  # where each starts
    series: Array
    labels: Array | None


class Forecasts:
    """The windows of one split, in the order that predictions have."""

    def __init__(self, opened: Opened, split: str, purpose: str) -> None:
        self._opened, self._split, options = opened, split, opened.options
        self.rows = opened.rows(purpose)
        self._cutter = opened.cutter(split, 0, purpose)
        self.columns = opened.manifest.columns.targets if options.predict else opened.manifest.columns.labels
        if not self.columns:
            raise SeqcutError(f"{opened.folder.name} has no y to predict", "split with --predict, or with labels")
        self._width = options.length * len(self.columns) * opened.planner(purpose).index.most_members

    def parts(self) -> Iterator[Part]:
        options, done = self._opened.options, 0
        for part in blocks(self._cutter.windows, self._width):
            rows, small = self._cutter.locate(part.start, part.stop)
            series = small.get("series", np.zeros(len(rows), int))
            if options.group and not options.predict:
                leaders = small["start_end"][:, 0]
                rows, series = rows[leaders], series[leaders]
            yield Part(slice(done, done + len(rows)), rows, series, small.get("y"))
            done += len(rows)

    def targets(self, part: Part) -> tuple[Array, Array]:
        """The scaled targets of the whole window, ``(windows, S + H, T)``, and which were observed."""
        options, name = self._opened.options, "targets" if "targets" in self.rows else "features"
        values = WindowView(self.rows[name], 0, options.length)[part.rows]
        observed = ~np.isnan(values)
        if options.masked:
            observed = WindowView(self.rows[f"{name}_mask"], 0, options.length)[part.rows]
        if self._opened.manifest.facts.forecast:
            observed[:, options.steps :] = False
        return values, observed

    def predictions(self, path: str, time_major: bool | None = None) -> Array:
        """``(n, H, T)`` for forecasts, ``(n,)`` for classes and ``(n, k)`` for other labels."""
        with refusing_os_errors(f"read {path}", "check the path of the predictions"):
            try:
                found = np.lib.format.open_memmap(path, "r")
            except (ValueError, EOFError) as error:
                raise SeqcutError(f"{path} is not a .npy array of numbers: {error}", "write it with np.save") from None
        if found.dtype.kind not in "fiub":
            raise SeqcutError(f"{path} holds {found.dtype}, not numbers", "save the model's output with np.save")
        count = sum(len(part.rows) for part in self.parts())
        shapes = self._shapes(found, count, time_major)
        if found.shape not in shapes:
            axes = "windows, forecast rows, targets" if self._opened.options.predict else "windows, labels"
            raise SeqcutError(
                f"{path} has shape {found.shape}, and {self._split} needs {shapes[0]}: ({axes})",
                f'predict every window in the order of ds.arrays("{self._split}"), or choose another --split',
            )
        options = self._opened.options
        if not options.predict:
            if self._opened.manifest.facts.integer_label:
                return found.argmax(axis=1) if found.shape[1:] > (1,) else found.reshape(count)
            return found.reshape(count, -1)
        found = found.swapaxes(0, 1) if time_major or found.shape[0] != count else found
        return found.reshape(count, -1, len(self.columns))[:, -options.predict :]

    def _shapes(self, found: Array, count: int, time_major: bool | None) -> list[tuple[int, ...]]:
        options, manifest, width = self._opened.options, self._opened.manifest, len(self.columns)
        if not options.predict:
            classes = manifest.facts.classes
            if manifest.facts.integer_label:
                return [(count,), (count, 1), (count, len(classes)) if classes else (count, *found.shape[1:2])]
            return [(count, 1), (count,)] if width == 1 else [(count, width)]
        lengths = (options.predict, options.label_len + options.predict)
        by_window: list[tuple[int, ...]] = [(count, length, width) for length in lengths]
        by_time: list[tuple[int, ...]] = [(length, count, width) for length in lengths]
        if time_major is None and options.group:
            if found.shape in by_window and found.shape in by_time and count > 1:
                message = f"shape {found.shape} could have the members first or the forecast rows"
                raise SeqcutError(message, "add --time-major or --batch-major")
            return by_window + by_time
        if time_major:
            return by_time
        if width == 1:
            by_window.append((count, options.predict))
        if options.predict == 1:
            by_window.append((count, width))
        return by_window
