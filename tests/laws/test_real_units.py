"""Real units: whatever leads back from the tensors leads to the file's values."""

import math
import random
from collections import Counter
from dataclasses import fields

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import seqcut
from seqcut.scoring.request import READING_OF_ACTUALS, ScoreOptions
from tests.laws.by_hand import ByHand
from tests.laws.cases import Case, cases
from tests.laws.harness import law, may_be_refused
from tests.laws.tables import SEEDS, Table

FLAGS = [each.name for each in fields(ScoreOptions)]
LEVELS = (0.1, 0.5, 0.9)
BASELINES = {
    "forecast": ("repeat", "seasonal", "linear"),
    "hidden": ("mean", "repeat", "linear"),
    "number": ("mean",),
    "class": ("majority",),
    "each": ("majority",),
}
PERFECT_IS_1 = ("accuracy", "balanced_accuracy", "macro_f1", "auc", "precision", "recall", "f1", "coverage")
# Each of these flags is refused beside any of those.
EXCLUDED_BY = {
    "total": ("quantiles", "scaled"),
    "cumulative": ("quantiles", "scaled"),
    "bands": ("quantiles",),
}


def task_of(manifest):
    options = manifest["options"]
    if options["predict"]:
        return "forecast"
    if options["hide"]:
        return "hidden"
    if options["label_rule"] == "each":
        return "each"
    if manifest["columns"]["labels"]:
        return "class" if manifest["integer_label"] else "number"
    return None


def check_rows(hand):
    """``ds.rows`` gives each cell as the file has it, and a carried cell as the file has the one that was carried."""
    vocabularies = hand.manifest["vocabularies"]
    for name in hand.frame.columns.intersection(hand.inputs + hand.labels):
        for row, found in zip(hand.rows, hand.frame[name].tolist(), strict=True):
            expected = row.filled[name]
            if name in vocabularies and pd.isna(expected):
                expected = None  # Words have no mean.
            if expected is None:
                holds = pd.isna(found)
            elif pd.isna(expected):  # It was filled with a mean.
                holds = not pd.isna(found)
            else:
                holds = found == expected
            assert holds, f"ds.rows has {found} for {expected} in {name} of {row.series} at {row.time}"


class Truth:
    """What the windows of one split have to predict, by the file.

    Each series of a panel, and each member of a group, is a window of its own. ``values`` is (windows, rows, columns),
    with NaN where there is nothing to predict.
    """

    def __init__(self, hand, dataset, split):
        self.hand, self.dataset, self.split, self.options = hand, dataset, split, hand.options
        self.task, self.batch = task_of(hand.manifest), dataset.arrays(split)
        roles = {"forecast": "targets", "hidden": "features"}
        self.columns = hand.manifest["columns"][roles.get(self.task, "labels")]
        self.is_of_groups = bool(self.options["group"]) and self.task in ("class", "number")
        self.windows = self._windows()
        if self.is_of_groups:  # The label of a group is that of its first member.
            self.windows = [self.windows[first] for first, _ in self.batch["start_end"]]
        self.predicted_rows = [self._predicted_rows(*window) for window in self.windows]
        self.values = np.array(
            [
                [[self._value(row, name, *window) for name in self.columns] for row in rows]
                for window, rows in zip(self.windows, self.predicted_rows, strict=True)
            ],
            float,
        )

    def _windows(self):
        """Return each window as the rows of its series, and the place of its last input among them."""
        hand, batch, ids = self.hand, self.batch, self.hand.manifest["ids"]
        lasts = (batch["start"] + self.options["steps"] - 1).tolist()
        if self.options["panel"]:
            return [(hand.series[name], last) for last in lasts for name in ids]
        if self.options["group"]:
            sizes = np.diff(batch["start_end"])[:, 0]
            return list(map(self._member, (ids[number] for number in batch["series"]), np.repeat(lasts, sizes)))
        if ids:
            return [(hand.series[ids[number]], last) for number, last in zip(batch["series"], lasts, strict=True)]
        if self.options["mode"] == "rows" and hand.manifest["time"]["kind"] == "none":  # It starts at its number.
            places = {row.time: place for place, row in enumerate(hand.rows)}
            lasts = [places[last] for last in lasts]
        return [(hand.rows, last) for last in lasts]

    def _member(self, name, tick):
        rows = self.hand.series[name]
        time = sorted({row.time for row in self.hand.rows if row.group == rows[0].group})[tick]
        return rows, [row.time for row in rows].index(time)

    def _inputs(self, rows, last):
        """Return the input rows of a window, with None for those that are padding."""
        first = last
        while first > last - self.options["steps"] + 1 and rows[first].follows and self.hand.is_usable(rows[first - 1]):
            first -= 1
        return [None] * (self.options["steps"] - (last + 1 - first)) + rows[first : last + 1]

    def _predicted_rows(self, rows, last):
        if self.task == "forecast":
            return rows[last + 1 + self.options["lead"] :][: self.options["predict"]]
        if self.task in ("hidden", "each"):
            return self._inputs(rows, last)
        return [rows[last]]

    def _value(self, row, name, rows, last):
        if row is None or name in self.options["categorical"]:
            return None
        if self.task == "hidden" and name in self.options["versioned"]:
            return self._as_known(row, name, rows, last)
        if self.task in ("forecast", "hidden"):
            return row.cells[name]
        label = self._label(row, name, [each.cells[name] for each in self._inputs(rows, last) if each])
        if self.task == "number" or label is None:
            return label
        return self.hand.manifest["classes"].index(label)

    def _label(self, row, name, labels):
        if self.options["label_rule"] == "max":
            return None if None in labels else max(labels)
        if self.options["label_rule"] == "majority":
            return max(reversed(labels), key=labels.count)
        return row.cells[name]

    def _as_known(self, row, name, rows, last):
        """Return the version of a cell that was the latest at a window's moment."""
        if name not in self.hand.case.table.columns:
            return row.cells[name]
        if rows[last + 1 :] and rows[last + 1].follows:
            return self.hand.version(row.readings, name, lambda issued: issued < rows[last + 1].time)
        return self.hand.version(
            row.readings,
            name,
            lambda issued: issued <= rows[last].time or self.hand.steps_between(rows[last].time, issued) < 1,
        )

    def of_batch(self, array):
        """Return an array that is laid out as ``y`` as (windows, rows, columns), less the rows of ``--label-len``."""
        if self.task in ("class", "number"):
            return array.reshape(self.values.shape)
        if self.options["group"]:
            array = array.swapaxes(0, 1)
        if self.options["panel"]:
            array = array.swapaxes(1, 2)
        array = array.reshape(len(self.values), -1, len(self.columns))
        return array[:, -self.values.shape[1] :]

    def as_array(self, values, time_major=None):
        """Return (windows, rows, columns) as ``y`` is laid out, or with the axis first that ``time_major`` says."""
        if self.task in ("class", "number"):
            return values.reshape(self.batch["y"].shape)
        if self.options["panel"]:
            values = values.reshape(len(self.batch["start"]), -1, *values.shape[1:]).swapaxes(1, 2)
        if self.task == "each":
            values = values[..., 0]
        if bool(self.options["group"]) if time_major is None else time_major:
            return values.swapaxes(0, 1)
        return values

    def in_original_units(self, scaled):
        """Return what ``ds.inverse`` makes of (windows, rows, columns)."""
        if self.task not in ("forecast", "hidden"):
            return scaled
        return self.of_batch(self.dataset.inverse(self.as_array(scaled), batch=self.batch))

    def as_table(self, models):
        """Return the models' (windows, rows, columns) as a long table, or None if its keys would not be unique."""
        keys = [(row.series, row.time) for row in self.hand.rows]
        if self.is_of_groups or len(set(keys)) < len(keys):
            return None
        lines = {}
        for window, ((rows, last), predicted) in enumerate(zip(self.windows, self.predicted_rows, strict=True)):
            for step, row in enumerate(predicted):
                for place, name in enumerate(self.columns if row else ()):
                    key = row.series, rows[last].time, row.time, name
                    lines[key] = (*key, *(self._written(values[window, step, place]) for values in models.values()))
        table = pd.DataFrame(list(lines.values())[::-1], columns=["series", "cutoff", "time", "column", *models])
        if getattr(self.hand.rows[0].time, "tzinfo", None):  # A column has but one zone.
            table[["cutoff", "time"]] = table[["cutoff", "time"]].apply(pd.to_datetime, utc=True)
        return table if self.hand.manifest["ids"] else table.drop(columns="series")

    def _written(self, value):
        return self.hand.manifest["classes"][int(value)] if self.task in ("class", "each") else value

    def noise(self):
        """Return numbers from 0 to 1, as (windows, rows, columns). A window that is drawn twice has the same twice."""
        seeds = np.array([last + 7 * len(rows) for rows, last in self.windows])[:, None, None]
        return (0.618 * seeds + 0.377 * np.arange(self.values[0].size).reshape(self.values.shape[1:])) % 1


def check_inverse(truth):
    """``ds.inverse`` of ``y`` gives the file's values, but for the rounding of a few steps to ``--dtype``."""
    y, batch = truth.of_batch(truth.batch["y"]).astype(np.float64), truth.batch
    epsilon = 8 * np.finfo(truth.options["dtype"]).eps
    found, known = truth.in_original_units(y), ~np.isnan(truth.values)
    if "y_mask" in batch:
        is_marked = truth.of_batch(batch["y_mask"]) & ~np.isin(truth.columns, truth.options["categorical"])
        assert not (is_marked & ~known).any(), "y_mask is true for a cell that the file lacks"
        known = is_marked
    anchors = np.abs(truth.of_batch(batch["y_anchor"])) if "y_anchor" in batch else 0
    of_scaled = truth.in_original_units(y + epsilon * (1 + np.abs(y) + anchors)) - found
    logs = 1 + np.log1p(np.abs(found)) if truth.options["log1p"] else 1
    of_center = epsilon * logs * np.abs(truth.in_original_units(np.zeros_like(y)))
    rounding = of_scaled + of_center + 1e-14 * np.abs(found)
    assert (np.abs(found - truth.values) <= rounding)[known].all(), "inverse of y"
    if truth.task == "forecast" and len(truth.columns) == 1:
        without_axis = truth.dataset.inverse(truth.as_array(y)[..., 0], batch=batch)
        np.testing.assert_array_equal(without_axis, truth.as_array(found)[..., 0], "inverse without the last axis")


def values_of_flags(truth, draw):
    """Return, for each flag of ``score``, the values that suit a task. A new flag needs a line here."""
    options, task = truth.options, truth.task
    is_forecast, has_cells = task == "forecast", task in ("forecast", "hidden")
    is_quantity = has_cells or task == "number"
    lasting = [*options["id"], *options["static"], *filter(None, [options["group"]])]
    keys = ["cutoff", "fold", *lasting, *["series"] * bool(options["id"])]
    keys += ["step"] * has_cells + ["column"] * is_quantity
    keys += ["hour", "weekday"] * (truth.hand.manifest["time"]["kind"] == "dates")
    can_add_up = is_forecast and options["split_by"] in ("time", "each")
    numbers = [name for name in truth.columns if name not in options["categorical"]]
    return {
        "split": [],  # It is chosen with the windows.
        "season": [1, 2, 3] * is_forecast,
        "time_major": [True, False] * (has_cells or task == "each"),
        "units": ["scaled", "original", "original"] * is_quantity,
        "quantiles": [LEVELS] * has_cells,
        "samples": [True] * has_cells,
        "bands": [True] * (is_forecast and "val" in truth.hand.manifest["splits"]),  # They are calibrated later.
        "metrics": ["mae,rmse", "smape,bias,mae"] * is_quantity + ["accuracy"] * (task == "class"),
        "scaled": [True],
        "by": [draw.sample(keys, 1), draw.sample(keys, 2)],
        "worst": [1, 3] * bool(options["id"]),
        "total": ["all", *lasting] * can_add_up,
        "cumulative": [True] * is_forecast,
        "from_": [rows[last].time for rows, last in truth.windows[-1:]] * is_forecast,
        "actuals": [],  # check_log gives it, with the flags that follow.
        **{name: [] for name in READING_OF_ACTUALS},
        "fail_above": [{"mae": 1e30}] * is_quantity,
        "fail_below": [{"mae": 0}] * is_quantity,
        "weight_by": numbers[:1] * is_forecast,
        "against": list(BASELINES[task][:1]),
        "threshold": [0.5] * (task == "each"),
        "plot": ["score.png"] * (not is_quantity or is_forecast) * (draw.random() < 0.1),  # It is slow.
        "force": [],  # The law of no loss gives it.
    }


def drawn_flags(truth, names, draw):
    values, flags = values_of_flags(truth, draw), {}
    for name in names:
        if values[name]:
            flags[name] = draw.choice(values[name])
    for name, others in EXCLUDED_BY.items():
        if flags.keys() & others:
            flags.pop(name, None)
    if "total" in flags:  # A total has no series but those that it is named by.
        flags["by"] = [key for key in flags.get("by", []) if key in ("cutoff", "step", "column")] or "step"
    if truth.options["group"] and truth.task == "forecast":  # Members and rows may be equally many.
        flags.setdefault("time_major", True)
    return flags


def true_predictions(truth, flags):
    """Return the file's values, with any number where there is none. Under a threshold, 1 is an anomaly."""
    if "threshold" not in flags:
        return np.nan_to_num(truth.values, nan=1)
    classes, label = truth.hand.manifest["classes"], truth.columns[0]
    counts = Counter(row.cells[label] for row in truth.hand.rows)
    return 1.0 * (truth.values != classes.index(max(classes, key=counts.__getitem__)))


def models_of(truth, flags):
    """Return the file's values and wrong predictions, each as an array and in a table.

    Each is a list of (windows, rows, columns), with an entry for each quantile.
    """
    true, noise, units = true_predictions(truth, flags), truth.noise(), flags.get("units")
    shifts = (-0.3, 0, 0.3) if "quantiles" in flags and "samples" not in flags else (0, 0, 0)
    if truth.task in ("class", "each"):
        wrong = [np.floor(noise * len(truth.hand.manifest["classes"]))] * 3
        return {"true": [true] * 3, "wrong": wrong}, {"true table": [true] * 3, "wrong table": wrong}
    if units == "original" or truth.task == "number":
        wrong = [true * (1.1 + noise / 5 + shift) for shift in shifts]
        return {"true": [true] * 3, "wrong": wrong}, {"true table": [true] * 3, "wrong table": wrong}
    y = np.nan_to_num(truth.of_batch(truth.batch["y"]))
    arrays, in_table = {"y": [y] * 3}, {"true table": [true] * 3}
    if units:  # Without it, predictions that are far off may be refused.
        arrays["wrong"] = [y + 0.1 + noise / 5 + shift for shift in shifts]
        in_table["wrong table"] = list(map(truth.in_original_units, arrays["wrong"]))
    return arrays, in_table


def predictions_of(truth, flags):
    """Return the models as ``score`` takes them."""
    arrays, in_table = models_of(truth, flags)
    given, columns = {}, {}
    for name, levels in arrays.items():
        levels = [truth.as_array(values, flags.get("time_major")) for values in levels]
        given[name] = np.stack(levels, axis=-1) if flags.keys() & {"quantiles", "samples"} else levels[1]
    for name, levels in in_table.items():
        if "quantiles" in flags:
            columns |= {f"{name}_q{level}": values for level, values in zip(LEVELS, levels, strict=True)}
        else:
            columns[name] = levels[1]
    if (table := truth.as_table(columns)) is not None:
        given["table" if in_table.keys() - {"true table"} else "true table"] = table
    return given


def forecasts_of_a_baseline(truth, flags, draw):
    """Return the name of a baseline, and the table of its forecasts."""
    name, season = draw.choice(BASELINES[truth.task]), flags.get("season")
    if name == "seasonal" and not 1 < (season or math.inf) <= truth.options["steps"]:
        name = "repeat"
    frame = truth.dataset.to_frame(name, truth.split, **{"season": season} if name == "seasonal" else {})
    # Training may draw a window twice.
    return name, frame.drop_duplicates(list(frame.columns.intersection(["series", "cutoff", "time", "column"])))


def figures(entry, with_lines=True):
    """Return the scores of one model by their place in its entry, less those that compare it with another."""
    found = {name: score for name, score in entry.items() if isinstance(score, float | None)}
    for number, line in enumerate(entry.get("by", []) if with_lines else []):
        found |= {f"{name} of line {number}": score for name, score in figures(line).items() if name in found}
    return found


def assert_perfect(entry, what):
    for name, score in figures(entry).items():
        perfect = 1 if name.startswith(PERFECT_IS_1) else 0
        assert score is None or abs(score - perfect) < 1e-6, f"{what}: {name} is {score}"


def assert_alike(one, other, flags, tolerance, what):
    # Lines whose scores tie may come in any order.
    one, other = (figures(entry, with_lines="worst" not in flags) for entry in (one, other))
    assert one.keys() == other.keys(), what
    for name, score in one.items():
        is_close = None not in (score, other[name]) and math.isclose(
            score, other[name], rel_tol=tolerance, abs_tol=1e-9
        )
        assert is_close or score == other[name], f"{what}: {name} is {score} and {other[name]}"


def scores_of(truth, given, flags):
    """Return the scores. They may be refused only if those of the baselines alone are."""
    dataset = truth.dataset
    if flags.get("bands"):
        val = Truth(truth.hand, dataset, "val")
        with may_be_refused():
            values = val.as_array(np.nan_to_num(val.values), time_major=False)
            sums = {name: flags[name] for name in ("total", "cumulative") if name in flags}
            bands = dataset.calibrate(values, levels=50, units="original", time_major=False, **sums)
        flags = flags | {"bands": bands | {"model": "true table" if truth.as_table({}) is not None else "true"}}
    try:
        return dataset.score(given, truth.split, **flags)
    except seqcut.SeqcutError as error:
        of_predictions = ("units", "quantiles", "samples", "time_major", "bands", "fail_above", "fail_below")
        with may_be_refused():
            dataset.score(None, truth.split, **{name: flags[name] for name in flags if name not in of_predictions})
        raise AssertionError(f"the predictions are refused: {error.message}") from error


def check_scores(truth, flags, draw):
    given = predictions_of(truth, flags)
    baseline, forecasts = forecasts_of_a_baseline(truth, flags, draw)
    if truth.as_table({}) is not None:
        given["copy"] = forecasts
    scores = scores_of(truth, given, flags)
    assert scores.keys() >= given.keys() - {"table"}
    for name in scores.keys() & {"true", "true table"}:
        assert_perfect(scores[name], name)
    if "wrong table" in scores:
        # ds.inverse has each window's center only in --dtype.
        tolerance = 1e-3 if truth.options["scale_by"] == "window" else 1e-6
        assert_alike(scores["wrong"], scores["wrong table"], flags, tolerance, "an array and a table")
    if "copy" in scores:
        assert_alike(scores["copy"], scores[baseline], flags, 1e-6, "a baseline and its forecasts")


def check_log(truth, case, flags, draw):
    """Forecasts score as a log against the file as they do on the split, also from the recipe and as sums."""
    dataset, options = truth.dataset, truth.options
    if truth.task != "forecast" or truth.hand.manifest["time"]["kind"] == "none" or truth.as_table({}) is None:
        return
    if set(truth.columns) & set(options["categorical"]) or not np.isfinite(truth.values).any():
        return
    if len({(rows[0].series, last) for rows, last in truth.windows}) < len(truth.windows):
        return  # Training has drawn a window twice, and a log holds it once.
    shared = {name: flags[name] for name in ("total", "cumulative", "from_") if name in flags} | {"metrics": "mae,bias"}
    wrong = truth.as_table({"wrong": np.nan_to_num(truth.values, nan=1) * (1.1 + truth.noise() / 5)})
    log = dataset.to_frame(wrong, truth.split).drop_duplicates(list(wrong.columns.drop("wrong")))
    with may_be_refused():
        expected = dataset.score({"log": log}, truth.split, **shared)
    if draw.random() < 0.5:
        dataset.export("recipe.json")
        dataset = seqcut.open("recipe.json")
    found = dataset.score({"log": log}, actuals=case.write(), join=case.options.get("join"), **shared)
    if "total" not in shared or options["gaps"] == "ignore" or not truth.hand.manifest["cleaning"].get("gaps"):
        assert_alike(found["log"], expected["log"], {}, 1e-6, "a log and a split")
    if "from_" not in shared:
        arrived, others = found["log"]["scored"], found["log"]["pending"] + found["log"]["unobserved"]
        assert (arrived, others) == (log["actual"].count(), log["actual"].isna().sum()), "the counts of a log"
    if not truth.hand.manifest["missing"] and not options["min_steps"] and "total" not in shared:
        for name in expected.keys() & {"repeat", "seasonal"}:
            assert_alike(found[name], expected[name], {}, 1e-4, f"{name} on a log and on a split")


def real_units(case, flag_names, seed):
    draw = random.Random(seed)
    with may_be_refused():
        dataset = case.split()
    hand = ByHand(case, dataset)
    check_rows(hand)
    if not task_of(dataset.manifest):
        return
    splits = list(dataset.manifest["splits"])
    if hand.options["versioned"] and splits[1:]:  # Train has other values than the latest.
        splits.remove("train")
    truth = Truth(hand, dataset, draw.choice(splits) if "split" in flag_names else splits[-1])
    check_inverse(truth)
    flags = drawn_flags(truth, flag_names, draw)
    check_scores(truth, flags, draw)
    if "actuals" in flag_names:
        check_log(truth, case, flags, draw)


test_real_units = law(
    real_units,
    # The other tasks, and the options that fill cells, are drawn more often than in other laws.
    st.sampled_from([(), ("gaps",), ("missing",), ("missing",), ("label_column",), ("hide", "missing")]).flatmap(cases),
    st.lists(st.sampled_from([*FLAGS, "units", "units", "total", "total", "cumulative", *["actuals"] * 6]), max_size=6),
    SEEDS,
)


def truth_of(rows, scored="test", **options):
    case = Case(Table(rows), {"id": "shop", "time": "time", "steps": 2, "split": "0.5,0,0.5"} | options)
    dataset = case.split()
    return Truth(ByHand(case, dataset), dataset, scored)


def test_true_values_have_a_perfect_total_where_a_series_lacks_a_row():
    rows = [{"time": time, "shop": shop, "a": time**2 / 2} for shop in "pq" for time in range(12)]
    del rows[-3]
    truth = truth_of(rows, gaps="ignore", lead=1)
    check_scores(truth, {"total": "all", "units": "original"}, random.Random(0))


def test_the_total_of_a_baselines_forecasts_scores_as_that_baseline():
    rows = [
        {"time": time, "shop": shop, "a": time**2 % size / 2}
        for shop, size in (("p", 7), ("q", 11))
        for time in range(20)
    ]
    check_scores(truth_of(rows), {"total": "all"}, random.Random(5))


def test_true_values_have_a_perfect_total_where_training_draws_a_window_twice():
    rows = [
        {"time": time, "shop": shop, "share": size, "a": time + size}
        for shop, size in (("p", 0.5), ("q", 9.5))
        for time in range(20)
    ]
    truth = truth_of(rows, "train", steps=1, weight="share")
    check_scores(truth, {"total": "all", "units": "original"}, random.Random(0))
