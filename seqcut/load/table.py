"""``ds.table``: the windows as a flat table for trees, with a row for each window and forecast step.

Every cell is computed from its window's own arrays. So the table cannot hold anything that the window does not.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, spans
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import use
from seqcut.messages.wording import size_text
from seqcut.store.manifest import Facts
from seqcut.time.axis import Axis
from seqcut.windows import naive
from seqcut.windows.design import WindowDesign
from seqcut.windows.planner import Planner

MAX_BYTES = 4 << 30
_STATISTICS = ("mean", "std", "min", "max")


def table_of(opened: OpenedDataset, split: str, epoch: int | None) -> tuple[Any, Any]:
    """Return ``X`` and ``y`` of a split."""
    opened.split(split)
    if opened.design.why_no_table:
        raise UsageError(f"{opened.folder.name} has no flat table: {opened.design.why_no_table}", "use ds.arrays")
    epoch = epoch if epoch is None else opened.epoch_number(split, epoch)
    table = FlatTable(opened.rows("table"), opened.planner("table"), opened.manifest.facts, split, epoch)
    if (size := table.windows * table.window_bytes) > MAX_BYTES:
        raise SeqcutError(
            f"the table of {split} would take {size_text(size)}, over the limit of {size_text(MAX_BYTES)}",
            use("choose fewer columns with", "lags"),
            "ask for one epoch= of train" if split == "train" else use("recut with a larger", "eval_stride"),
            use("write it in pieces with", format="table"),
        )
    inputs, outputs = table.frames(slice(0, table.windows))
    if outputs.shape[1] == 1:
        return inputs, outputs.iloc[:, 0]
    return inputs, outputs if outputs.shape[1] else None


def plan_of(planner: Planner, split: str, epoch: int | None) -> Planner:
    """Return the planner of a table's windows. In random mode, train has every window, in the order of time."""
    if split == "train" and epoch is None and planner.design.mode == "random":
        return planner.under(replace(planner.design.of_every_window(), shuffle="none", shuffle_buffer=None))
    return planner


def window_bytes(design: WindowDesign, facts: Facts) -> int:
    """Return about how many bytes one window takes as rows of the table."""
    names, of_a_feature = facts.columns, len(design.lags or range(design.steps)) + 4 * len(design.rolling)
    columns = len(names.features) * of_a_feature + 2 * len(names.targets) + len(names.marks + names.static) + 2
    return columns * max(design.predict, 1) * np.dtype(design.dtype).itemsize


def shard_windows(planner: Planner, facts: Facts, split: str, shard_size: int) -> Sequence[slice]:
    """Return the windows of each shard of ``--format table``."""
    most = max(1, shard_size // window_bytes(planner.design, facts))
    return spans(plan_of(planner, split, None).plan(split).windows, most)


class FlatTable:
    """The table of one split."""

    def __init__(
        self, rows: Mapping[str, Array], planner: Planner, facts: Facts, split: str, epoch: int | None = None
    ) -> None:
        self._rows, self._design, self._facts, self._is_train = rows, planner.design, facts, split == "train"
        self._cutter = plan_of(planner, split, epoch).cutter(rows, split, epoch or 0)
        self._season = self._design.season or Axis.from_json(facts.time).step.season
        self.windows, self.window_bytes = self._cutter.windows, window_bytes(self._design, facts)

    def frames(self, windows: slice) -> tuple[Any, Any]:
        """Return the inputs and the outputs of some windows, as two DataFrames."""
        import pandas as pd

        steps, done = max(self._design.predict, 1), 0
        count, filled = windows.stop - windows.start, list[Array]()
        for part in blocks(count, self._design.window.length * len(self._facts.columns.features)):
            first, stop = windows.start + part.start, windows.start + part.stop
            batch = self._batch(first, stop)
            outputs = list(self._outputs(batch))
            columns = outputs + list(self._inputs(batch, first, stop))
            filled = filled or [np.empty(count * steps, cells.dtype) for _, cells, _ in columns]
            kept, size = self._kept(batch), (stop - first) * steps
            for whole, (_, cells, _) in zip(filled, columns, strict=True):
                whole[done : done + size].reshape(-1, steps)[:] = cells
                if kept is not None:
                    whole[done : done + len(kept)] = whole[done + kept]
            done += size if kept is None else len(kept)
        named: dict[str, Any] = {}
        for whole, (name, _, words) in zip(filled, columns, strict=True):
            while name in named:  # A column of the data may be called step or month too.
                name += "_"
            named[name] = whole[:done] if words is None else pd.Categorical.from_codes(whole[:done], words)
        names = list(named)
        inputs, targets = (
            {name: named[name] for name in own} for own in (names[len(outputs) :], names[: len(outputs)])
        )
        return pd.DataFrame(inputs, copy=False), pd.DataFrame(targets, copy=False)

    def frame(self, windows: slice) -> Any:
        """Return the inputs and then the outputs of some windows, as a shard holds them."""
        inputs, outputs = self.frames(windows)
        return inputs.join(outputs)

    def _batch(self, first: int, stop: int) -> Arrays:
        """Return some windows, each with a time axis."""
        batch = {name: array[:] for name, array in self._cutter.pick(first, stop).items()}
        if self._design.mode == "rows":
            batch |= {name: batch[name][:, None] for name in ("x", "x_mask", "x_mark") if name in batch}
        return batch

    def _kept(self, batch: Arrays) -> Array | None:
        """Return the rows that train can learn from, unless all stay."""
        if not (self._is_train and "y_mask" in batch) or batch["y_mask"].all():
            return None
        return np.flatnonzero(batch["y_mask"][:, -self._design.predict :].all(axis=2))

    def _column(self, name: str, cells: Array, of: str) -> "_Column":
        """Return cells of the data's column ``of``. Those of a categorical one become the numbers of its words."""
        if of not in self._design.roles.categorical:
            return name, cells, None
        return name, np.nan_to_num(cells).astype(np.int32) - 1, self._facts.vocabularies[of]

    def _outputs(self, batch: Arrays) -> Iterator["_Column"]:
        names, horizon = self._facts.columns, self._design.predict
        if "y" not in batch:
            return
        if not horizon:
            y = batch["y"].reshape(len(batch["y"]), 1, -1)
        else:
            y = batch["y"][:, -horizon:]
            if "y_mask" in batch or self._facts.forecast:
                y = np.where(False if self._facts.forecast else batch["y_mask"][:, -horizon:], y, np.nan)
        yield from ((name, y[..., place], None) for place, name in enumerate(names.targets or names.labels))

    def _inputs(self, batch: Arrays, first: int, stop: int) -> Iterator["_Column"]:
        design, names = self._design, self._facts.columns
        x = np.where(batch["x_mask"], batch["x"], np.nan) if "x_mask" in batch else batch["x"]
        for name, newest_first in zip(names.features, np.ascontiguousarray(x.T[:, ::-1]), strict=True):
            for lag in design.lags or range(1, design.steps + 1):
                yield self._column(f"{name}_lag{lag}", newest_first[lag - 1, :, None], name)
            for length in design.rolling if name not in design.roles.categorical else ():
                for statistic, cells in zip(_STATISTICS, _statistics(newest_first[:length]), strict=True):
                    yield f"{name}_{statistic}{length}", cells.astype(x.dtype)[:, None], None
        if design.predict:
            yield from self._seasonal(batch, first, stop)
            yield "step", np.arange(1, design.predict + 1, dtype=np.int32), None
        if names.marks:
            marks = batch["y_mark"][:, -design.predict :] if design.predict else batch["x_mark"][:, -1:]
            calendar = len(names.marks) - len(design.roles.known)
            for place, name in enumerate(names.marks):
                yield self._column(name, marks[..., place], name if place >= calendar else "")
        for place, name in enumerate(names.static):
            yield self._column(name, batch["static"][:, place, None], name)
        if "series" in batch:
            yield "series", batch["series"].astype(np.int32)[:, None], self._facts.ids

    def _seasonal(self, batch: Arrays, first: int, stop: int) -> Iterator["_Column"]:
        """Yield the seasonal baseline's forecast of each target that has one."""
        design = self._design
        targets = [
            name for name in design.targets if name in design.roles.features and name not in design.roles.categorical
        ]
        if not targets or not 1 < self._season <= design.steps:
            return
        starts, own = self._cutter.locate(first, stop)[0], [design.roles.features.index(name) for name in targets]
        observed = batch["x_mask"][..., own] if "x_mask" in batch else None
        inputs = naive.carried(batch["x"][..., own], observed, self._cutter.layout.padding(starts))
        forecast = naive.at_places(inputs, naive.seasonal_places(self._rows, starts, design.window, self._season))
        yield from ((f"{name}_season", forecast[..., place], None) for place, name in enumerate(targets))


# A name, cells that broadcast against (windows, steps), and the words that those stand for if they are codes.
_Column = tuple[str, Array, list[str] | None]


def _statistics(inputs: Array) -> tuple[Array, Array, Array, Array]:
    """Return the mean, the sample's standard deviation, the least and the greatest of (rows, windows), less any NaN."""
    holes = np.isnan(inputs)
    count = len(inputs) - holes.sum(axis=0) if holes.any() else len(inputs)
    deviations = inputs.astype(np.float64)
    if np.ndim(count):
        deviations[holes] = 0
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = deviations.sum(axis=0) / count
        deviations -= mean
        if np.ndim(count):
            deviations[holes] = 0
        spread = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / np.maximum(count - 1, 0))
    return mean, spread, np.fmin.reduce(inputs), np.fmax.reduce(inputs)
