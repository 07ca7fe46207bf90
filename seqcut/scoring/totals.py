"""``--total``: the series added up before any error is taken.

The totals become a separate dataset in memory, so their baselines and scales are computed as for any other dataset.
"""

from typing import Any

import numpy as np

from seqcut.arrays import Array, stretch_of
from seqcut.files.names import MARK
from seqcut.load.columns import DatasetRows
from seqcut.load.long_table import Listing
from seqcut.load.opened import OpenedDataset
from seqcut.make.split import split_in_memory
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop
from seqcut.messages.notices import captured, notice, offering
from seqcut.messages.wording import counted, quote
from seqcut.scoring.groups import per_series_columns, values_by_series
from seqcut.scoring.request import ScoreOptions, names_in
from seqcut.scoring.tasks.forecast import Forecast
from seqcut.scoring.tasks.quantities import in_original_units
from seqcut.scoring.tasks.task import Model, Task
from seqcut.scoring.windows import ScoredWindows
from seqcut.table.series import id_cells

_SERIES, _TIME, _SPLIT = (f"{MARK}{name}" for name in ("series", "time", "split"))


def totals_of(task: Task, models: dict[str, Model], asked: ScoreOptions) -> tuple[Task, dict[str, Model]]:
    """Return the task of forecasting the totals, and each model's forecasts added up."""
    if with_quantiles := [name for name, model in models.items() if model.levels]:
        message = f"{quote(with_quantiles[0])} has quantiles, which cannot be added up"
        raise UsageError(message, "give its point forecasts alone", drop("total"))
    if asked.scaled or task.opened.manifest.options.splits_whole_series or task.design.cells.versioned:
        message = "--total needs original units, borders in time, and values that are not revised"
        raise UsageError(message, drop("scaled") if asked.scaled else drop("total"))
    rows = _rows_to_add(task, asked)
    keys = _key_values(task, asked)
    total = Forecast(ScoredWindows(_totals_dataset(task, rows, keys, asked), asked.split, "--total"))
    places = _keep_complete_windows(task, total, rows, keys)
    return total, {name: _added_up(task, model, places, total.windows.count) for name, model in models.items()}


def _key_values(task: Task, asked: ScoreOptions) -> dict[str, Array]:
    """Return, for each column of ``--total``, its value in each series. ``--total all`` has no columns."""
    names = names_in(asked.total)
    if names == ("all",):
        return {}
    keys = {name: np.array(values_by_series(task.opened, name), str) for name in names}
    if unknown := [name for name, values in keys.items() if not len(values)]:
        choices = ", ".join(["all", *map(quote, per_series_columns(task.opened))])
        raise UsageError(f"--total cannot be {quote(unknown[0])}", f"give one of {choices}, or a column of --static")
    return keys


def _rows_to_add(task: Task, asked: ScoreOptions) -> Any:
    """Return a DataFrame of the rows up to the end of the scored split.

    It has the targets, any column of ``--weight-by``, and the series number, time and split number of each row.
    """
    import pandas as pd

    dataset = DatasetRows(task.opened, "--total")
    count = len(dataset.rows["time"])
    names = [*task.columns, *filter(None, [asked.weight_by])]
    numbers = np.arange(count)
    series = stretch_of(dataset.firsts, numbers)
    split = np.zeros(count, np.int64)
    for name in {"val", "test"}.intersection(dataset.spans):
        split += numbers >= dataset.spans[name][0][series]
    columns = (dataset.quantity(name, "--weight-by") for name in names)
    cells = {column.name: column.cells(slice(0, count)) for column in columns}
    time = Listing(task.opened, lambda: iter([{"time": numbers}]), {}, ("time",)).frame()["time"]
    rows = pd.DataFrame(cells | {_SERIES: series, _TIME: time, _SPLIT: split})
    return rows[numbers < dataset.spans[asked.split][1][series]]


def _totals_dataset(task: Task, rows: Any, keys: dict[str, Array], asked: ScoreOptions) -> OpenedDataset:
    """Return the totals as a dataset that has a window at every cutoff. A sum that lacks a reading is missing."""
    design = task.design
    columns = [name for name in rows if not name.startswith(MARK)]
    groups = rows.assign(**{name: values[rows[_SERIES]] for name, values in keys.items()}).groupby([*keys, _TIME])
    sums = groups[columns].sum().where(groups[columns].count().eq(groups.size(), axis=0))
    later_splits = [name for name in ("val", "test") if name in task.opened.manifest.splits]
    sums[_SPLIT] = np.array(["train", *later_splits])[groups[_SPLIT].max()]
    options: dict[str, Any] = {
        f"{name}_where": f"{_SPLIT}={name}" for name in later_splits if (sums[_SPLIT] == name).any()
    }
    if "train" not in task.opened.manifest.splits:
        options = {"split": "0,0,1"}
    options |= {
        "id": list(keys) or "none",
        "time": _TIME,
        "split_by": "each",
        "features": columns,
        "target": task.columns,
    }
    window = {name: getattr(design, name) for name in ("steps", "predict", "lead", "min_steps")}
    window |= {"eval_stride": 1, "mode": "sliding", "season": task.opened.season, "marks": "none", "dtype": "float64"}
    cleaning: dict[str, Any] = {
        "gaps": "ignore" if task.opened.manifest.options.gaps == "ignore" else "break",
        "missing": "keep",
        "scale_by": "series" if keys else "all",
    }
    cleaning |= {
        "delay": [f"{name}={rows}" for name, rows in design.delays.items() if name in columns],
        "not_na": "all",
    }
    with captured(), offering((), "score without --total"):
        return split_in_memory(sums.reset_index(), {"split": "1"} | options | window | cleaning)


def _keep_complete_windows(task: Task, total: Task, rows: Any, keys: dict[str, Array]) -> Array:
    """Keep only the windows of ``total`` in which every series that has a row in the horizon also has a window.

    Return, for each window of ``task``, the index of the kept window that it is added to, or -1.
    """
    import pandas as pd

    series_windows = task.windows.whole
    total_windows = total.windows.whole
    span = np.arange(task.span.start, task.span.stop)
    names = total.windows.names or [""]
    numbers = {tuple(id_cells(name, len(keys))) if keys else (): number for number, name in enumerate(names)}
    keys_by_series = zip(*keys.values(), strict=True) if keys else [()] * max(len(task.windows.names), 1)
    total_of = np.array([numbers.get(key, -1) for key in keys_by_series])

    def places_among(series: Array, times: Array, wanted_series: Array, wanted_times: Array) -> Array:
        """Return the index of each wanted pair of series and time among the given pairs, or -1."""
        return pd.MultiIndex.from_arrays([series, times]).get_indexer(
            pd.MultiIndex.from_arrays([wanted_series, wanted_times])
        )

    places = places_among(
        total_windows.series,
        total.windows.cutoffs(total_windows),
        total_of[series_windows.series],
        task.windows.cutoffs(series_windows),
    )
    time = total.windows.rows["time"][:]
    series = stretch_of(np.ascontiguousarray(total.windows.index.series.first_row), np.arange(len(time)))
    members = places_among(series, time, total_of[rows[_SERIES]], task.windows.rows["time"][:][rows.index])
    series_with_rows = np.bincount(members[members >= 0], minlength=len(time))[total_windows.rows[:, None] + span]
    series_with_windows = np.bincount(places[places >= 0], minlength=len(total_windows.rows))
    (complete,) = (series_with_rows == series_with_windows[:, None]).all(axis=1).nonzero()
    if not len(complete):
        message = "at no cutoff do all series of a total have a window"
        raise SeqcutError(message, "recut with --eval-stride 1, or with --min-steps for series that begin late")
    if lacking := int(np.count_nonzero(series_with_windows)) - len(complete):
        notice(f"left out {counted(lacking, 'window')} of totals, in which some series have rows but no forecast")
    total.windows.keep_only(complete)
    renumbered = np.full(len(series_with_windows) + 1, -1)
    renumbered[complete] = np.arange(len(complete))
    return renumbered[places]


def _added_up(task: Task, model: Model, places: Array, count: int) -> Model:
    """Return a model that forecasts ``count`` windows of totals, each the sum of the forecasts for its series.

    ``places`` holds, for each window of ``task``, the window of totals that it is added to, or -1.
    """
    # The extra last entry, at the index -1, collects the windows that are left out.
    sums = np.zeros((count + 1, task.length, len(task.columns)))
    for part in task.windows.parts():
        np.add.at(sums, places[part.place], in_original_units(model, task.actuals(part)))
    return Model(lambda actuals: sums[actuals.part.place], real=True)
