"""Logs of past forecasts, scored against the rows that have arrived, and the limits that fail a pipeline."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import close, hourly

DAYS = pd.date_range("2024-01-01", periods=100)
OPTIONS = {"id": "shop", "static": "region", "target": "sold", "steps": 14, "predict": 4, "split": "rest,10,10"}
NIGHTS = [80, 81, 83, 84, 86, 87, 88, 89]  # the number of rows at each night; 90 have arrived


def sales(days=90):
    frames = []
    for number, shop in enumerate("pqr"):
        sold = np.random.RandomState(number).poisson(20 + 9 * number + 3 * DAYS.day_of_week)
        frames.append(pd.DataFrame({"time": DAYS, "shop": shop, "region": "ab"[number // 2], "sold": sold})[:days])
    return pd.concat(frames, ignore_index=True)


def forecast(dataset, rows, error=0.05, **moment):
    served = dataset.apply(rows, **moment or {"last": True})
    inputs = served.arrays("test")["x"][:, -7:, :1]
    return served.to_frame(inputs[:, : dataset.manifest["options"]["predict"]] + error, units="scaled")


@pytest.fixture
def dataset(cut):
    return cut(sales(70), **OPTIONS)


@pytest.fixture
def log(dataset):
    return pd.concat([forecast(dataset, sales(night)) for night in NIGHTS], ignore_index=True)


def by_hand(log, rows):
    """The lines that have arrived, with their actual values and those of the two baselines."""
    sold = rows.set_index(["shop", "time"])["sold"]

    def at(times):
        return sold.reindex(pd.MultiIndex.from_arrays([log["series"], times])).to_numpy()

    lines = log.assign(
        actual=at(log["time"]), repeat=at(log["cutoff"]), seasonal=at(log["time"] - pd.Timedelta(days=7))
    )
    return lines.assign(step=(lines["time"] - lines["cutoff"]).dt.days).dropna(subset="actual")


def mae(lines, column):
    return (lines[column] - lines["actual"]).abs().mean()


def counts(scores):
    return [scores[name] for name in ("scored", "pending", "unobserved")]


def test_a_log_scores_as_in_pandas_with_the_baselines_on_the_same_cells(dataset, log):
    rows = sales().drop(index=85)
    rows.loc[176, "sold"] = np.nan
    found, lines = dataset.score(log, actuals=sales(), by="step"), by_hand(log, sales())
    for name, column in (("predictions", "prediction"), ("repeat", "repeat"), ("seasonal", "seasonal")):
        assert found[name]["mae"] == close(mae(lines, column))
        assert [line["mae"] for line in found[name]["by"]] == close(
            [mae(own, column) for _, own in lines.groupby("step")]
        )
    scale = sales(80).groupby("shop")["sold"].apply(lambda own: own.diff(7).abs().mean())
    assert found["predictions"]["mase"] == close(
        ((lines["prediction"] - lines["actual"]).abs() / lines["series"].map(scale)).mean()
    )
    assert counts(found["predictions"]) == [78, 18, 0]
    with_holes = dataset.score(log, actuals=rows)["predictions"]
    assert with_holes["mae"] == close(mae(by_hand(log, rows), "prediction")) and counts(with_holes) == [73, 18, 5]


def test_one_file_a_folder_and_a_glob_score_alike_from_a_dataset_and_a_recipe(dataset, log, cli, saved):
    Path("nights").mkdir()
    texts = [own.to_csv(index=False) for _, own in log.groupby("cutoff")]
    for number, text in enumerate(["", *texts]):
        Path(f"nights/{number}.csv").write_text(text)
    dataset.export("recipe.json")
    expected, rows = dataset.score(log, actuals=sales())["predictions"], sales()
    actuals = [f"--actuals={saved(part)}" for part in (rows[rows["time"] < DAYS[85]], rows[rows["time"] >= DAYS[83]])]
    for given in (saved("".join(texts), "nights.csv"), "nights", "nights/", "nights/*.csv"):
        for folder in (dataset.path, "recipe.json"):
            assert json.loads(cli("score", folder, given, *actuals, "--json").out)["nights"] == close(expected)
    assert "in quotes" in cli("score", "recipe.json", "nights/1.csv", "nights/2.csv", *actuals, status=1).err


def test_the_later_run_of_a_night_counts(dataset, log, caplog):
    again = forecast(dataset, sales(81), error=0.3)
    found = dataset.score(pd.concat([log, again]), actuals=sales())["predictions"]
    assert "12 forecasts that a later run has repeated" in caplog.text
    expected = by_hand(pd.concat([log[log["cutoff"] != DAYS[80]], again]), sales())
    assert found["mae"] == close(mae(expected, "prediction")) and counts(found) == [78, 18, 0]


def test_models_are_compared_on_the_cells_that_all_forecast(dataset, log, caplog):
    late = log[log["cutoff"] >= DAYS[83]].assign(prediction=30.0)
    found, lines = dataset.score({"old": log, "new": late}, actuals=sales()), by_hand(log.loc[late.index], sales())
    assert [found["old"]["mae"], found["repeat"]["mae"]] == close([mae(lines, "prediction"), mae(lines, "repeat")])
    assert counts(found["old"]) == counts(found["new"]) == [42, 18, 0] and "36 left out" in caplog.text
    assert dataset.score(log, actuals=sales(), from_=DAYS[83])["predictions"]["mae"] == found["old"]["mae"]


def test_totals_and_cumulative_sums_of_a_log(dataset, log):
    lines = by_hand(log, sales()).assign(region=lambda own: own["series"] == "r")
    sums = lines.groupby(["region", "cutoff", "time"])[["prediction", "seasonal", "actual"]].sum()
    sums = sums.groupby(["region", "cutoff"]).cumsum()
    found = dataset.score(log, actuals=sales(), total="region", cumulative=True)
    assert [found["predictions"]["mae"], found["seasonal"]["mae"]] == close(
        [mae(sums, "prediction"), mae(sums, "seasonal")]
    )


@pytest.mark.parametrize("price", [{"known": "price"}, {"exclude": "price"}])
def test_the_coming_rows_of_the_actuals_are_no_zeros(cut, price):
    rows = sales(94).assign(price=lambda own: own.index % 3)
    rows.loc[rows["time"] >= DAYS[90], "sold"] = np.nan
    dataset = cut(rows[rows["time"] < DAYS[70]], **OPTIONS, **price, zero_fill="sold")
    assert counts(dataset.score(forecast(dataset, rows, at=DAYS[88]), actuals=rows)["predictions"]) == [6, 6, 0]


def test_a_series_without_rows_has_no_zeros_at_the_coming_times(cut):
    rows = sales(94).assign(price=lambda own: own.index % 3)
    rows.loc[rows["time"] >= DAYS[90], "sold"] = np.nan
    dataset = cut(rows[rows["time"] < DAYS[70]], **OPTIONS, known="price", zero_fill="sold")
    found = dataset.score(forecast(dataset, rows, at=DAYS[88]), actuals=rows[rows["shop"] != "q"])
    assert counts(found["predictions"]) == [6, 6, 0]


def test_actual_rows_may_have_gained_a_mark_for_thousands(cut, saved):
    rows = sales().assign(sold=lambda own: (own["sold"] + 1100).round().astype(int))
    dataset = cut(rows[rows["time"] < DAYS[70]], **OPTIONS)
    log = forecast(dataset, rows, at=DAYS[80])
    actuals = saved(rows.assign(sold=rows["sold"].map("{:,}".format)).to_csv(sep=";", index=False))
    with pytest.raises(seqcut.SeqcutError, match="--thousands"):
        dataset.score(log, actuals=actuals)
    assert dataset.score(log, actuals=actuals, thousands=",") == dataset.score(log, actuals=rows)


def test_actual_rows_that_match_no_forecast_get_a_warning(dataset, log, caplog):
    dataset.score(log, actuals=sales().assign(time=lambda own: own["time"] + pd.Timedelta(hours=6)))
    assert [each.label for each in caplog.records if "stamped as the log's" in each.message] == ["warning"]


def test_a_forecast_for_a_holiday_is_unobserved_and_the_others_keep_their_days(cut):
    days = pd.bdate_range("2024-01-01", periods=90).delete([30, 82])
    rows = pd.DataFrame({"time": days, "shop": "p", "sold": np.random.RandomState(0).uniform(10, 20, 88)})
    dataset = cut(rows[:70], **OPTIONS | {"static": None})
    log = forecast(dataset, rows[:80])
    found, lines = dataset.score(log, actuals=rows), by_hand(log, rows)
    assert counts(found["predictions"]) == [3, 0, 1]
    assert [found["predictions"]["mae"], found["seasonal"]["mae"]] == close(
        [mae(lines, "prediction"), mae(lines, "seasonal")]
    )


@pytest.mark.parametrize("options", [{"tz": "Europe/Berlin"}, {}])
@pytest.mark.parametrize("step", ["h", "D"])
def test_a_log_is_matched_across_a_change_of_the_clocks(cut, cli, saved, options, step):
    times = pd.date_range(end="2024-03-31", periods=60, freq=step, tz="Europe/Berlin")
    times = times.append(pd.date_range(times[-1], periods=9, freq=step)[1:])
    rows = hourly(68, "a").assign(time=times.astype(str))
    dataset = cut(rows[:50], steps=8, predict=5, split="1", **options)
    served = dataset.apply(rows[:59], last=True, out="served")
    for log in (saved(cli("inverse", served.path, "repeat").out), *[served.to_frame("repeat")] * bool(options)):
        found = dataset.score({"log": log}, actuals=rows)["log"]
        assert found["scored"] == 5 and found["mae"] == close((rows["a"][59:64] - rows["a"][58]).abs().mean(), abs=1e-4)


def test_a_baseline_that_lacks_its_history_is_left_out(dataset, log, caplog):
    rows = sales()
    found = dataset.score(log, actuals=rows[rows["time"] >= DAYS[78]])
    assert list(found) == ["repeat", "predictions"] and "seasonal is left out" in caplog.text
    assert found["predictions"]["mae"] == dataset.score(log, actuals=rows)["predictions"]["mae"]


WRONG_LOGS = {
    'no series "x"': lambda log: log.replace({"series": {"q": "x"}}),
    'no target "profit"': lambda log: log.assign(column="profit"),
    "forecasts 4 steps of 1 day": lambda log: log.assign(time=log["cutoff"] + (log["time"] - log["cutoff"]) / 24),
    "cannot be for 2024-03-27": lambda log: log.assign(time=log["cutoff"] + (log["time"] - log["cutoff"]) * 7),
    'no column "cutoff"': lambda log: log.drop(columns="cutoff"),
    "is empty or infinite": lambda log: log.assign(prediction=log["prediction"].where(log.index != 5)),
    "the rows of --actuals have": lambda log: log.assign(actual=-1.0),
    "sums of --cumulative": lambda log: log.assign(since=log["time"]),
    "no rows": lambda log: log[:0],
}


@pytest.mark.parametrize("cause", WRONG_LOGS)
def test_a_log_that_does_not_suit_the_recipe_is_refused(dataset, log, cli, saved, cause):
    assert cause in cli("score", dataset.path, saved(WRONG_LOGS[cause](log)), "--actuals", saved(sales()), status=1).err


def test_a_log_of_several_series_is_refused_for_a_dataset_of_one(cut, log):
    rows = sales().query("shop == 'p'")[["time", "sold"]]
    with pytest.raises(seqcut.SeqcutError, match="one series"):
        cut(rows, steps=14, predict=4).score(log, actuals=rows)


def test_the_actuals_take_the_flags_that_mend_them(dataset, log):
    rows = pd.concat([sales().assign(sold=0)[85:88], sales()])
    with pytest.raises(seqcut.SeqcutError, match="--duplicates"):
        dataset.score(log, actuals=rows)
    assert dataset.score(log, actuals=rows, duplicates="last") == dataset.score(log, actuals=sales())
    with pytest.raises(seqcut.SeqcutError, match="there are none"):
        dataset.score(duplicates="last")


def test_a_limit_fails_after_the_scores_are_printed(dataset, log, cli, saved):
    command = "score", dataset.path, saved(log, "log.csv"), "--actuals", saved(sales()), "--json"
    scores = json.loads(cli(*command).out)
    error = scores["log"]["mae"]
    assert scores["seasonal"]["mae"] < error < scores["repeat"]["mae"]
    cli(*command, f"--fail-above=mae={error}", "--fail-above=MAE=repeat", "--fail-below=bias=-99")
    for limit in (f"--fail-above=mae={error - 0.001}", "--fail-above=mae=seasonal", "--fail-below=bias=99"):
        failed = cli(*command, "--fail-above=rmse=99", limit, status=1)
        assert json.loads(failed.out) == scores and ' of "log" is ' in failed.err and "rmse" not in failed.err
    for limit in ("mae", "wql=1", "mae=seasnal", "mae=nan", "mae=log"):
        assert not cli(*command, f"--fail-above={limit}", status=2).out
    assert "not computed" in cli(*command, "--metrics=rmse", "--fail-above=mae=9", status=2).err


def test_a_limit_fails_where_nothing_could_be_scored(dataset, cli, saved):
    command = "score", dataset.path, saved(forecast(dataset, sales()), "log.csv"), "--actuals", saved(sales())
    found = json.loads(cli(*command, "--json", "--worst=1", "--against=repeat").out)["log"]
    assert counts(found) == [0, 12, 0] and found["mae"] is None
    cli(*command, "--total=all", "--cumulative", "--plot=score.png")
    assert "could be scored" in cli(*command, "--fail-above=mae=99", status=1).err
    assert "earlier --from" in cli(*command, "--from=2025-01-01", status=1).err


def test_limits_and_a_first_cutoff_hold_for_a_split_too(dataset):
    dataset = dataset.recut(eval_stride=1)
    lines = dataset.to_frame("seasonal")
    found = dataset.score(lines, from_=DAYS[62], fail_above={"mae": "seasonal"})["predictions"]
    assert found["mae"] == close(mae(lines[lines["cutoff"] >= DAYS[62]], "prediction"))
    with pytest.raises(seqcut.SeqcutError, match="above the limit of 0"):
        dataset.score(lines, fail_above="mae=0.1")
    with pytest.raises(seqcut.SeqcutError, match="there is none"):
        dataset.score(fail_above="mae=9")


def test_the_report_of_a_log_has_its_counts(dataset, log):
    dataset.export("recipe.json")
    seqcut.open("recipe.json").report("log.html", {"trees": log}, actuals=sales())
    assert "78 are scored, 18 are for times that are still to come" in Path("log.html").read_text()


@pytest.mark.parametrize("banded", [slice(1), slice(1, None), slice(7, None), slice(3, 5)])
def test_a_log_whose_header_changes_loses_no_night(dataset, log, saved, caplog, banded):
    nights = [own for _, own in log.groupby("cutoff")]
    nights[banded] = [own.assign(**{"prediction-lo-80": 0, "prediction-hi-80": 99}) for own in nights[banded]]
    found = dataset.score(saved("".join(own.to_csv(index=False) for own in nights), "log.csv"), actuals=sales())
    assert (
        found["log"] == close(dataset.score(log, actuals=sales())["predictions"]) and "prediction-lo-80" in caplog.text
    )


def test_a_series_without_a_sale_in_the_actuals_has_sold_nothing(cut, caplog):
    rows = sales()
    rows = rows[(rows["shop"] == "p") | (rows["time"] < DAYS[60]) | ((rows["shop"] == "r") & (rows["time"] > DAYS[85]))]
    dataset, recent = cut(sales(70), **OPTIONS | {"static": None}, zero_fill="sold"), rows[rows["time"] >= DAYS[65]]
    log = pd.concat([forecast(dataset, rows, at=DAYS[night]) for night in NIGHTS])
    for total in (None, "all"):
        found, expected = (dataset.score(log, actuals=each, metrics="mae", total=total) for each in (recent, rows))
        assert found == expected and counts(found["predictions"]) == [78, 18, 0]
    cut(sales(70), **OPTIONS).score(log, actuals=recent)
    assert 'lack 1 series of DataFrame: "q"' in caplog.text


def test_a_total_from_a_cutoff_takes_an_earlier_forecast_of_a_series_that_missed_it(dataset, log):
    log = log[(log["series"] != "q") | (log["cutoff"] != DAYS[86])]
    lines = dataset.score(log, actuals=sales(), total="all", by="cutoff")["predictions"]["by"]
    found = dataset.score(log, actuals=sales(), total="all", by="cutoff", from_=DAYS[86])["predictions"]
    assert [line["mae"] for line in found["by"]] == [line["mae"] for line in lines[-3:]] and found["scored"] == 15


def test_a_log_of_training_rows_gets_a_warning(dataset, log, caplog):
    dataset.score(log, actuals=sales())
    assert "trained on" not in caplog.text
    dataset.score(forecast(dataset, sales(48)), actuals=sales())
    assert "6 scored steps lie among the rows that" in caplog.text


def test_the_bands_of_a_log_are_neither_widened_again_nor_added_up(dataset, log):
    quantiles = dataset.arrays("val")["y"][..., None] + [-0.1, 0, 0.1]
    bands = dataset.calibrate(quantiles, 50, quantiles="0.25,0.5,0.75")
    banded = log.assign(**{"prediction-lo-50": log["prediction"] - 1, "prediction-hi-50": log["prediction"] + 1})
    with pytest.raises(seqcut.SeqcutError, match="has its bands already"):
        dataset.score(banded, actuals=sales(), bands=bands)
    with pytest.raises(seqcut.SeqcutError, match="--metrics mae"):
        dataset.score(banded, actuals=sales(), total="all")
    found, expected = (dataset.score(each, actuals=sales(), total="all", metrics="mae") for each in (banded, log))
    assert found == expected


@pytest.mark.parametrize("first_day", [0, 76])
def test_totals_from_a_cutoff_score_as_those_of_a_log_that_begins_there(dataset, log, first_day):
    rows = sales().loc[lambda all_rows: all_rows["time"] >= DAYS[first_day]]
    found = dataset.score(log, actuals=rows, total="all", from_=DAYS[85])
    assert found == dataset.score(log[log["cutoff"] >= DAYS[85]], actuals=rows, total="all") and "seasonal" in found


@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize("days_late", [1, 5])
def test_a_total_is_not_scored_while_the_rows_of_one_series_are_late(dataset, log, caplog, cumulative, days_late):
    rows = sales()
    is_late = (rows["shop"] == "r") & (rows["time"] >= DAYS[90 - days_late])
    score = partial(dataset.score, log, total="all", cumulative=cumulative, metrics="mae")
    assert score(actuals=rows[~is_late]) == score(actuals=rows.assign(sold=rows["sold"].mask(is_late)))
    assert 'the actual rows lack "r"' in caplog.text


def test_a_limit_on_coverage_in_percent_is_refused(dataset, log):
    banded = log.assign(**{"prediction-lo-80": log["prediction"] - 1, "prediction-hi-80": log["prediction"] + 1})
    with pytest.raises(seqcut.SeqcutError, match="coverage_80 is a share"):
        dataset.score(banded, actuals=sales(), fail_above={"coverage_80": 95})


@pytest.mark.parametrize("options", [{}, {"zero_fill": "sold"}])
def test_totals_by_a_static_column_are_refused_if_the_actuals_lack_a_series(cut, options):
    dataset, rows = cut(sales(70), **OPTIONS, **options), sales()
    with pytest.raises(seqcut.SeqcutError, match='lack "q", so they do not show its "region"'):
        dataset.score(forecast(dataset, sales(80)), actuals=rows[rows["shop"] != "q"], total="region")


def test_actual_rows_keep_to_the_zone_of_the_dataset(cut, caplog):
    dataset = cut(sales(70), **OPTIONS, tz="Europe/Berlin")
    with pytest.raises(seqcut.SeqcutError, match="on the clock of Europe/Berlin"):
        dataset.score(forecast(dataset, sales(80)), actuals=sales(), tz="UTC")
    dataset.apply(sales(80), last=True, tz="UTC")
    assert "marks and bins follow the clock of UTC" in caplog.text


def test_a_log_with_bands_is_scored_with_the_bands_of_its_totals(dataset, log):
    bands = dataset.calibrate(dataset.arrays("val")["y"] + 0.1, levels=50, total="all")
    banded = log.assign(**{"prediction-lo-80": log["prediction"] - 1, "prediction-hi-80": log["prediction"] + 1})
    score = partial(dataset.score, actuals=sales(), total="all", bands=bands, metrics="mae,coverage_50")
    assert score(banded) == score(log)


@pytest.mark.parametrize("last_day", [70, 76, 84])
def test_a_series_that_has_ended_does_not_change_the_bands_of_a_total(dataset, last_day):
    bands, rows = dataset.calibrate("seasonal", levels=50, total="all"), sales()
    with_it, without_it = (
        dataset.apply(rows[(rows["shop"] != "r") | (rows["time"] < end)], last=True).to_frame(
            "seasonal", total="all", bands=bands
        )
        for end in (DAYS[last_day], DAYS[0])
    )
    pd.testing.assert_frame_equal(with_it, without_it)


def test_bands_are_refused_if_the_actuals_lack_some_inputs_of_a_forecast(dataset, log):
    score = partial(dataset.score, log, bands=dataset.calibrate(dataset.arrays("val")["y"] + 0.1, levels=50))
    rows = sales()
    complete, just_enough = (score(actuals=own)["predictions"] for own in (rows, rows[rows["time"] >= DAYS[66]]))
    assert complete["width_50"] == just_enough["width_50"]
    with pytest.raises(seqcut.SeqcutError, match="--bands needs the 14 input rows of each forecast"):
        score(actuals=rows[rows["time"] >= DAYS[67]])


def test_bands_that_were_added_later_can_be_gated_from_then_on(dataset, log, saved):
    nights = [own for _, own in log.groupby("cutoff")]
    nights[3:] = [own.assign(**{"prediction-lo-80": 25, "prediction-hi-80": 40}) for own in nights[3:]]
    one_file = saved("".join(own.to_csv(index=False) for own in nights), "log.csv")
    expected = by_hand(pd.concat(nights[3:]), sales())["actual"].between(25, 40).mean()
    for given in (one_file, {"log": nights}):
        found = dataset.score(given, actuals=sales(), from_=nights[3]["cutoff"].iloc[0], fail_below="coverage_80=0.1")
        assert found["log"]["coverage_80"] == close(expected)


def test_beside_another_model_only_the_size_of_a_bias_counts(dataset):
    y = dataset.arrays("test")["y"]
    models = {"near": y - 0.1, "far": y - 0.3}
    assert dataset.score(models, units="scaled", fail_above="bias=far")["near"]["bias"] < 0
    with pytest.raises(seqcut.SeqcutError, match=r'above the .* of "near" in size'):
        dataset.score(models, units="scaled", fail_above="bias=near")


def test_under_min_steps_an_old_series_is_not_taken_for_a_new_one(cut, log):
    dataset, rows = cut(sales(70), **OPTIONS, min_steps=3), sales()
    score = partial(dataset.score, log, bands=dataset.calibrate(dataset.arrays("val")["y"] + 0.1, levels=50))
    assert score(actuals=rows[(rows["shop"] != "r") | (rows["time"] >= DAYS[75])])["predictions"]["width_50"] > 0
    with pytest.raises(seqcut.SeqcutError, match="--bands needs the 14 input rows of each forecast"):
        score(actuals=rows[rows["time"] >= DAYS[75]])


def test_the_bands_of_a_total_are_the_same_for_a_log_where_a_gap_was_filled(cut):
    rows = sales(100)
    rows = rows[(rows["shop"] != "r") | ~rows["time"].isin(DAYS[76:79])]
    dataset = cut(rows, **OPTIONS | {"split": "rest,30,10"}, eval_stride=1, gaps="fill", missing="ffill")
    log, bands = dataset.to_frame("seasonal"), dataset.calibrate(dataset.to_frame("seasonal", "val"), 50, total="all")
    score = partial(dataset.score, log, total="all", bands=bands, metrics="width_50")
    assert score(actuals=rows)["predictions"]["width_50"] == close(score()["predictions"]["width_50"])


def test_the_baselines_of_a_log_know_what_was_issued_within_an_ignored_gap():
    frame = hourly(100, "a").drop(index=90).pipe(lambda rows: rows.assign(issued=rows["time"]))
    revised = frame.loc[[89]].assign(a=50.0, issued=frame["time"][89] + pd.Timedelta(minutes=90))
    frame = pd.concat([frame, revised])
    dataset = seqcut.split(frame, steps=2, as_of="issued", gaps="ignore", eval_stride=1, out="d")
    log = dataset.to_frame("repeat")
    scores = dataset.score({"log": log}, actuals=frame)
    assert 50 in log["prediction"].values
    assert scores["repeat"]["mae"] == pytest.approx(scores["log"]["mae"])
