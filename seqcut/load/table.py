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
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted, size_text
from seqcut.store.manifest import Facts
from seqcut.time.axis import Axis
from seqcut.time.season import period_on_the_clock
from seqcut.windows import naive
from seqcut.windows.design import WindowDesign
from seqcut.windows.planner import Planner

MAX_BYTES = 4 << 30
_STATISTICS = ("mean", "std", "min", "max")
# LightGBM or XGBoost refuses these signs in a name, and a line break spoils a saved model.
_SAFE_SIGNS = str.maketrans('[]{}<":,\t\r\n', "()()_______")


def table_of(opened: OpenedDataset, split: str, epoch: int | None, observed: bool | None) -> tuple[Any, Any]:
    """Return ``X`` and ``y`` of a split. ``y`` is a Series for one column, a DataFrame for several, or else None.

    ``observed`` is as for ``FlatTable``.
    """
    opened.split(split)
    if opened.design.why_no_table:
        raise UsageError(f"{opened.folder.name} has no flat table: {opened.design.why_no_table}", "use ds.arrays")
    if epoch is not None:
        epoch = opened.epoch_number(split, epoch)
    table = FlatTable(opened.rows("table"), opened.planner("table"), opened.manifest.facts, split, epoch, observed)
    size = table.windows * table.window_bytes
    if size > MAX_BYTES:
        raise SeqcutError(
            f"the table of {split} would take {size_text(size)}, over the limit of {size_text(MAX_BYTES)}",
            use("choose fewer columns with", "lags"),
            "ask for one epoch= of train" if split == "train" else use("recut with a larger", "eval_stride"),
            use("write it in pieces with", format="table"),
        )
    inputs, outputs = table.frames(slice(0, table.windows))
    if split == "val" and observed is None and (unobserved := int(outputs.isna().any(axis=1).sum())):
        warn(
            f"y is NaN in {counted(unobserved, 'row')} of val, which LightGBM would take for 0",
            "give observed=True for an eval_set, or observed=False to predict every row",
        )
    if outputs.shape[1] == 1:
        return inputs, outputs.iloc[:, 0]
    if outputs.shape[1] == 0:
        return inputs, None
    return inputs, outputs


def plan_of(planner: Planner, split: str, epoch: int | None) -> Planner:
    """Return the planner of a table's windows.

    In random mode, unless an ``epoch`` is given, the table of train holds every window in time order.
    """
    if split == "train" and epoch is None and planner.design.mode == "random":
        return planner.with_design(replace(planner.design.of_every_window(), shuffle="none", shuffle_buffer=None))
    return planner


def window_bytes(design: WindowDesign, facts: Facts) -> int:
    """Return about how many bytes one window takes as rows of the table."""
    names = facts.columns
    per_feature = len(design.lags or range(design.steps)) + 4 * len(design.rolling)
    columns = len(names.features) * per_feature + 2 * len(names.targets) + len(names.marks + names.static) + 2
    return columns * max(design.predict, 1) * np.dtype(design.dtype).itemsize


def shard_windows(planner: Planner, facts: Facts, split: str, shard_size: int) -> Sequence[slice]:
    """Return the windows of each shard of ``--format table``."""
    most = max(1, shard_size // window_bytes(planner.design, facts))
    return spans(plan_of(planner, split, None).plan(split).windows, most)


class FlatTable:
    """The table of one split."""

    def __init__(
        self,
        rows: Mapping[str, Array],
        planner: Planner,
        facts: Facts,
        split: str,
        epoch: int | None = None,
        observed: bool | None = None,
    ) -> None:
        """With ``observed``, which is the default for train, the rows that have an unobserved target are left out."""
        self._rows = rows
        self._design = planner.design
        self._facts = facts
        self._only_observed = split == "train" if observed is None else observed
        self._cutter = plan_of(planner, split, epoch).cutter(rows, split, epoch or 0)
        axis = Axis.from_json(facts.time)
        self._season = self._design.season or axis.step.season
        self._period = period_on_the_clock(axis, self._season, self._design.ignores_gaps)
        self.windows = self._cutter.windows
        self.window_bytes = window_bytes(self._design, facts)

    def frames(self, windows: slice) -> tuple[Any, Any]:
        """Return the inputs and the outputs of some windows, as two DataFrames."""
        import pandas as pd

        steps = max(self._design.predict, 1)
        count = windows.stop - windows.start
        buffers: list[Array] = []  # an array for each column, allocated once the first block shows the types
        done = 0  # how many rows of those arrays are filled
        for part in blocks(count, self._design.window.length * len(self._facts.columns.features)):
            first, stop = windows.start + part.start, windows.start + part.stop
            batch = self._batch(first, stop)
            outputs = list(self._outputs(batch))
            columns = outputs + list(self._inputs(batch, first, stop))
            buffers = buffers or [np.empty(count * steps, cells.dtype) for _, cells, _ in columns]
            kept = self._kept_rows(batch)
            size = (stop - first) * steps
            for column, (_, cells, _) in zip(buffers, columns, strict=True):
                column[done : done + size].reshape(-1, steps)[:] = cells
                if kept is not None:
                    column[done : done + len(kept)] = column[done + kept]
            done += size if kept is None else len(kept)
        names = _names([name for name, _, _ in columns], len(outputs))
        named: dict[str, Any] = {}
        for name, column, (_, _, words) in zip(names, buffers, columns, strict=True):
            named[name] = column[:done] if words is None else pd.Categorical.from_codes(column[:done], words)
        inputs = {name: named[name] for name in names[len(outputs) :]}
        targets = {name: named[name] for name in names[: len(outputs)]}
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

    def _kept_rows(self, batch: Arrays) -> Array | None:
        """Return the indices of a batch's table rows that stay, or None if all stay."""
        if not (self._only_observed and self._design.predict):
            return None
        if self._facts.forecast:
            return np.empty(0, np.int64)
        if "y_mask" not in batch or batch["y_mask"].all():
            return None
        return np.flatnonzero(batch["y_mask"][:, -self._design.predict :].all(axis=2))

    def _column(self, name: str, cells: Array, source: str) -> "_Column":
        """Return a column of the table whose cells come from the data's column ``source``.

        If ``source`` is categorical, the cells become indices into its vocabulary.
        """
        if source not in self._design.roles.categorical:
            return name, cells, None
        return name, np.nan_to_num(cells).astype(np.int32) - 1, self._facts.vocabularies[source]

    def _outputs(self, batch: Arrays) -> Iterator["_Column"]:
        """Yield a column for each target or label. A target that was not observed, or lies in the future, is NaN."""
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
        """Yield the input columns: lags, rolling statistics, seasonal forecasts, step, marks, statics and series."""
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
        """Yield the seasonal naive forecast of each target that is also a numeric feature, if a season fits ``x``."""
        design = self._design
        targets = [
            name for name in design.targets if name in design.roles.features and name not in design.roles.categorical
        ]
        if not targets or not 1 < self._season <= design.steps:
            return
        starts = self._cutter.locate(first, stop)[0]
        target_places = [design.roles.features.index(name) for name in targets]
        observed = batch["x_mask"][..., target_places] if "x_mask" in batch else None
        inputs = naive.carried(batch["x"][..., target_places], observed, self._cutter.layout.padding(starts))
        places = naive.seasonal_places(self._rows, starts, design.window, self._season, self._period)
        forecast = naive.at_places(inputs, places)
        yield from ((f"{name}_season", forecast[..., place], None) for place, name in enumerate(targets))


# A name, cells that broadcast against (windows, steps), and the vocabulary if the cells are codes.
_Column = tuple[str, Array, list[str] | None]


def _names(wanted: list[str], outputs: int) -> list[str]:
    """Return a name for each column that trees accept. The first ``outputs`` columns are ``y``, and keep their signs.

    A name that is taken gets underscores, since a column of the data may be called step too. LightGBM reads a space as
    an underscore, so names that differ only in that are the same. Names that need no other sign choose first.
    """
    names = wanted[:outputs] + [name.translate(_SAFE_SIGNS) for name in wanted[outputs:]]
    taken: set[str] = set()
    for place in sorted(range(len(names)), key=lambda place: names[place] != wanted[place]):
        while names[place].replace(" ", "_") in taken:
            names[place] += "_"
        taken.add(names[place].replace(" ", "_"))
    return names


def _statistics(inputs: Array) -> tuple[Array, Array, Array, Array]:
    """Return each window's mean, sample standard deviation, minimum and maximum, ignoring NaN.

    ``inputs`` is (rows, windows).
    """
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
