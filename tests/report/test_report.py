"""What the report says: its figures are those of ``score``, and its sentences are true."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.charts.models import metric_name
from seqcut.scoring.tables import figure
from tests.helpers import SAMPLES, close, hourly, panel
from tests.report.pages import AWKWARD, EVIL, Page, predicted, shops


@pytest.fixture
def dataset(cut):
    return shops(cut)


def test_the_figures_are_those_of_score(dataset):
    models = {"good": predicted(dataset, 0.02), "poor": predicted(dataset, 0.5)}
    page, scores = Page.of(dataset, models), dataset.score(models, against="linear", by="series")
    assert re.fullmatch(
        r"good is best: its MASE, .* of linear, the best baseline, and that is unlikely to be chance.", page.headline
    )
    for leading, others in zip(page.table("models compare"), page.table("other scores"), strict=True):
        own = scores[leading["model"].removesuffix(" (baseline)")]
        for metric in ("mase", "mae", "rmse", "smape", "wape", "rmsse", "mse", "bias", "mape"):
            assert (leading | others)[metric_name(metric)] == figure(own[metric])
        difference = "{} [{}, {}]".format(*map(figure, own["against"]["mase"].values())) if "against" in own else ""
        assert leading["MASE minus that of linear [95% interval]"] == difference
    found = {line["series"]: line["MASE of good"] for line in page.table("each series")}
    assert found == {line["series"]: figure(line["mase"]) for line in scores["good"]["by"]}
    assert "good does at least as well as the linear baseline on each of 3 series." in page.text
    assert all(
        name in page.text.partition("poor does worse than the linear baseline on 3 of 3")[2][:120] for name in found
    )


def test_the_charts_of_errors_are_those_of_score(dataset):
    page = Page.of(dataset, model := predicted(dataset, 0.1))
    for key, title in (("step", "By step"), ("hour", "By hour")):
        drawn = {line["key"]: line["value"] for line in page.chart(title) if line["line"] == 1}
        assert drawn == close({line[key]: line["mase"] for line in dataset.score(model, by=key)["predictions"]["by"]})


def test_the_error_over_time_is_of_whole_days_and_the_model_lies_on_top(cut):
    dataset = cut(hourly(6000, "a"), steps=24, predict=2, eval_stride=1, shards=False)
    lines = dataset.to_frame(model := predicted(dataset, 0.1))
    (record,) = Page.of(dataset, model).chart("Over time")
    periods = (lines["cutoff"] - lines["cutoff"].min()) // pd.Timedelta(days=2)
    expected = (lines["prediction"] - lines["actual"]).abs().groupby(periods).mean()
    assert len(expected) == 25 and record["lines"][-1]["value"] == close(expected.tolist())


def test_a_model_that_loses_and_bands_that_fail_are_told(dataset):
    page = Page.of(dataset, predicted(dataset, 0.5), bands=dataset.calibrate(predicted(dataset, 0.1, "val"), [80]))
    assert page.headline.startswith("No model beats the linear baseline")
    assert re.search(r"80% band of predictions held [12]\d% of the actual values, so it is too narrow", page.text)
    assert "By step: coverage of the 80% band" in page.titles


@pytest.mark.parametrize(
    ("noise", "seed", "words"), [(0.02001, 0, "It is a tie between one and other"), (0.0205, 2, "too close to call")]
)
def test_models_that_hardly_differ_are_not_ranked(dataset, noise, seed, words):
    page = Page.of(dataset, {"one": predicted(dataset, 0.02), "other": predicted(dataset, noise, seed=seed)})
    assert words in page.headline and "is best" not in page.text
    assert "of linear, the best baseline, and that is unlikely to be chance" in page.text


def test_the_verdict_is_withheld_where_test_is_one_horizon(cut):
    dataset = cut(panel(dict.fromkeys("pq", 200)), id="id", steps=24, predict=6, split="rest,6,6")
    page = Page.of(dataset, predicted(dataset, 0.0001))
    assert page.headline.startswith("There are too few cases to say which model is best")
    assert list(page.table("models compare")[0])[-1] == "MASE minus that of linear"


def test_the_best_bias_is_the_one_nearest_to_zero(cut):
    dataset = cut(hourly(2000, "a"), steps=24, predict=4)
    y = dataset.arrays("test")["y"]
    report = partial(Page.of, dataset, metrics="bias", units="scaled")
    page = report({"good": y + 1e-6, "low": y - 0.4})
    assert page.table("models compare")[0]["model"] == "good" and "good" in page.headline and "%" not in page.headline
    found = report({"high": y + 0.4, "low": y - 0.4}, against="high").table("models compare")
    assert (
        abs(
            float(
                next(line for line in found if line["model"] == "low")[
                    "size of bias minus that of high [95% interval]"
                ].split()[0]
            )
        )
        < 1e-4
    )


def test_no_model_is_best_by_the_coverage_of_its_bands(dataset):
    quantiles = predicted(dataset, 0.1)[..., None] + [-0.1, 0.1]
    page = Page.of(dataset, quantiles, quantiles="0.1,0.9", metrics="coverage_80")
    assert page.headline == "The models cannot be ranked by coverage of the 80% band here."


@pytest.mark.parametrize("metrics", [None, "mae"])
def test_sparse_sales_are_not_best_forecast_by_nothing(cut, metrics):
    dataset = cut(hourly(3000, "a").assign(a=np.random.RandomState(0).poisson(0.3, 3000)), steps=24, predict=4)
    models = {name: np.full(dataset.arrays("test")["y"].shape, rate) for name, rate in (("zeros", 0), ("rate", 0.3))}
    page = Page.of(dataset, models, units="original", metrics=metrics)
    assert "rate" in page.headline and "RMSSE" in page.headline and "zeros" not in page.headline
    assert [line["model"] for line in page.table("models compare")][:2] == ["rate", "zeros"]
    assert "Most actual values are 0" in page.text


def test_totals_are_called_totals(cut):
    frame = panel(dict.fromkeys("pqr", 400)).assign(store=lambda rows: np.where(rows["id"] == "r", "south", "north"))
    dataset = cut(frame, id="id", static="store", target="a", steps=24, predict=4)
    page = Page.of(dataset, predicted(dataset, 0.001), total="store", cumulative=True)
    assert page.headline.startswith("These figures are of the totals by store, summed over the steps ahead.")
    assert sorted(line["total"] for line in page.table("each total")) == ["north", "south"] == sorted(page.drawings)


def test_the_given_models_come_first_among_many_lines(cut):
    frame = pd.concat([hourly(80, "a", seed).assign(id=f"s{seed}") for seed in range(70)])
    dataset = cut(frame, id="id", steps=24, predict=4, shards=False)
    page = Page.of(dataset, predicted(dataset, 0.5), by="series")
    assert [line["model"] for line in page.table("scores by series")].count("predictions") == 70
    assert "These are the first 200 of 280 lines." in page.text


def test_series_that_have_no_window_are_named(cut):
    dataset = cut(panel({"p": 300, "q": 300, "ended": 100}), id="id", target="a", steps=8, predict=2, scale_by="series")
    assert "1 series has no window in test: ended." in Page.of(dataset, predicted(dataset, 0.1)).text
    with pytest.raises(seqcut.SeqcutError, match='"ended" has no window'):
        Page.of(dataset, predicted(dataset, 0.1), series="ended")


@pytest.mark.parametrize("options", [{}, {"id": "id"}, {"id": "id", "panel": True}])
def test_scaled_errors_of_the_standard_scaler_get_no_notice(cut, options):
    frame = panel(dict.fromkeys("pq", 300)) if options else hourly(300)
    dataset = cut(frame, steps=8, predict=2, scaler="standard", **options)
    assert "papers" not in Page.of(dataset, predicted(dataset, 0.1), scaled=True).text


def test_a_panel_has_one_count_of_windows(cut):
    dataset = cut(panel(dict.fromkeys("pq", 300)), id="id", panel=True, steps=8, predict=2)
    page = Page.of(dataset, predicted(dataset, 0.1))
    count = page.table("splits lie")[-1]["windows"]
    assert int(count) == len(dataset.arrays("test")["y"]) and f"over {count} windows, each with 2 series," in page.text


def test_all_that_is_left_out_is_told(cut):
    frame = hourly(400, "abc").assign(state=np.where(np.arange(400) == 20, "off", "on")).drop(range(50, 60))
    dataset = cut(frame, features="a,b", steps=8, predict=7, train_where="state=on", split="rest,30,30", eval_stride=7)
    page, manifest = Page.of(dataset), dataset.manifest
    assert "No window was lost" not in page.text
    assert (
        "14 windows that would cross a gap in time and 15 windows with rows that are not to be trained on" in page.text
    )
    assert (
        manifest["splits"]["test"]["unforecast_rows"] == 2
        and "no forecast for 2 rows of val and 2 rows of test" in page.text
    )
    assert manifest["columns"]["left_out"] == {"c": "unused"} and 'columns left out as not used: "c"' in page.text
    assert "No window was lost." in Page.of(cut(hourly(100), steps=5, eval_stride=1)).text


def test_every_score_and_baseline_on_a_page_is_explained(dataset):
    page = Page.of(dataset, predicted(dataset, 0.1), bands=dataset.calibrate(predicted(dataset, 0.1, "val"), [80]))
    words = re.findall("<dt>(.*?)</dt>", page.section("words mean"))
    shown = {title.split()[0] for table in page.tables("other scores") for title in table[0]} - {"model"}
    assert {"WQL", "SQL", "coverage", "width"} < shown and shown | {"MASE", "band", "sentinel", "window"} <= set(words)
    assert re.search("repeat repeats.*; seasonal repeats.*; linear is", page.section("words mean"))


@pytest.fixture
def server(cut):
    files = [SAMPLES / "server" / name for name in ("train.csv", "test.csv")]
    labels = {"label_column": "anomaly", "label_rule": "each"}
    return cut(files, from_path="{part}.csv", test_where="part=test", **labels, steps=20, scaler="standard")


def test_a_detector_is_asked_what_it_caught(server, cli):
    faults = pd.read_csv(SAMPLES / "server/test.csv")["anomaly"].to_numpy() == 1
    by_row = (faults + np.random.RandomState(0).normal(0, 0.4, len(faults))).round(3)
    test = server.arrays("test")
    scores = by_row[(test["start"] - test["start"].min())[:, None] + np.arange(20)]
    page, alarms = Page.of(server, {"pca": scores}, threshold=0.6), by_row >= 0.6
    assert page.headline == (
        f"At the threshold 0.6, pca caught {(alarms & faults).sum()} of 60 faulty rows, "
        f"and {(alarms & ~faults).sum()} of its {alarms.sum()} alarms were false."
    )
    assert "over 1,000 rows" in page.text and "all its rows were taken as normal" in page.text
    assert "found nothing wrong" in page.text and cli("check", server.path)
    assert not re.search(r"\d% (above|below)|When is the error large", page.text)
    lines = Page.of(server, {"pca": scores}).table("faulty rows are caught")
    assert [int(line["faulty rows caught"]) for line in lines] == [30, 48, 54, 60]
    assert all(int(line["false alarms"]) == (by_row[~faults] >= float(line["threshold"])).sum() for line in lines)


def test_a_classifier_is_asked_what_it_confuses(cut):
    kinds = np.array(["run", "sit", "walk"])[np.arange(1200) // 10 % 3]
    dataset = cut(hourly(1200).assign(kind=kinds), steps=5, label_column="kind")
    y = dataset.arrays("test")["y"]
    page = Page.of(dataset, {"net": np.where(y == 0, 2, y)})
    runs = (y == 0).sum()
    assert list(page.table("classes are confused")[0].values()) == ["run", f"walk ({runs})", str(runs), "0%"]
    assert "When is the error large" not in page.text and not {"By weekday", "By hour"} & set(page.titles)
    assert {(each["actual"], each["predicted"]) for each in page.chart("net") if each["count"]} == {
        ("run", "walk"), ("sit", "sit"), ("walk", "walk"),
    }  # fmt: skip


def test_folds_by_person_say_who_was_held_out(cli):
    cli("split", SAMPLES / "motion", "--config", SAMPLES.parent / "configs/motion.toml", "--folds=3", "--out=folds")
    folds = [seqcut.open(f"folds/fold-{number}") for number in range(3)]
    np.save("net.npy", np.concatenate([fold.arrays("test")["y"] for fold in folds]))
    cli("report", "folds", "net.npy")
    page = Page()
    held_out = {line["split"]: line["held out from training"] for line in page.table("held out")}
    for number, fold in enumerate(folds):
        people = fold.cutoffs("test")["series"].str.partition("/")[0].unique()
        assert held_out[f"fold {number} test"] == f"person: {' and '.join(people)}"
    assert "p1/run.csv" in page.text and "Over time" not in page.titles and "By fold" in page.titles
    assert "pooled over 3 folds" in page.text and "last of the 3 folds" not in page.section("models compare")


def test_a_predicted_number_is_drawn_against_its_actual_value(cut):
    dataset = cut(hourly(600).assign(size=np.arange(600) % 37 / 2), steps=8, label_column="size")
    y = dataset.arrays("test")["y"].ravel()
    page = Page.of(dataset, {"ridge": y + 1})
    assert page.chart("size as ridge predicts it") == [{"actual": each, "predicted": each + 1} for each in y.tolist()]


def test_tomorrows_forecast_has_a_page_and_no_scores(cut):
    dataset = cut(rows := hourly(600, "a"), steps=24, predict=3)
    coming, bands = dataset.apply(rows, last=True), dataset.calibrate(predicted(dataset, 0.1, "val"), 80)
    page = Page.of(coming, {"net": (forecast := np.full((1, 3, 1), 0.5))}, bands=bands)
    assert page.headline == "net forecasts a from 2021-03-26 00:00:00 to 2021-03-26 02:00:00."
    for line, expected in zip(page.table("each step"), coming.to_frame(forecast, bands=bands).to_numpy(), strict=True):
        _, time, _, point, _, low, high = expected
        assert list(line.values()) == [str(time), figure(point), f"{figure(low)} to {figure(high)}"]
    with pytest.raises(seqcut.SeqcutError, match="--metrics is for scores"):
        Page.of(coming, forecast, metrics="mae")


def test_a_log_of_which_nothing_has_arrived_says_what_comes_next(cut):
    dataset = cut(rows := panel(dict.fromkeys("pq", 300)), id="id", target="a", steps=24, predict=3)
    log = dataset.apply(rows, last=True).to_frame("seasonal")
    page = Page.of(dataset, {"net": log}, actuals=rows)
    found = {line["series"]: line["mean a by net"] for line in page.table("comes next")}
    assert (
        found == log.groupby("series")["prediction"].mean().map(figure).to_dict() and "0 are scored, 6 are" in page.text
    )


def test_names_stay_text_in_the_source(dataset):
    page = Page.of(dataset, {EVIL: predicted(dataset, 0.1), AWKWARD: predicted(dataset, 0.2)})
    assert page.source.count("</script") == 3 and page.source.count("<!--") == 1 and "<b>" not in page.markup
    assert page.headline.startswith(f"{EVIL} is best") and {EVIL, AWKWARD} < set(page.drawings)


def test_a_notebook_shows_a_summary(dataset):
    assert "&lt;b&gt;a" in dataset._repr_html_() and ">train</td>" in dataset._repr_html_()


def two_shops_of_which_one_ends(cut, days_sooner):
    days = pd.date_range("2024-01-01", periods=80)
    sales = {"a": 10.0 + np.arange(80) % 7, "b": 100.0 + np.arange(80 - days_sooner) % 7}
    frame = pd.concat(pd.DataFrame({"day": days[: len(own)], "id": name, "sales": own}) for name, own in sales.items())
    return frame, cut(frame, id="id", steps=7, predict=3)


def test_a_stale_forecast_is_marked(cut):
    frame, dataset = two_shops_of_which_one_ends(cut, 5)
    page = Page.of(dataset.apply(frame, last=True))
    coming = Page.of(dataset.apply(frame, last=True), np.full((2, 3), 0.5), units="scaled")
    assert "begins before 2024-03-21 for 1 series whose data stops sooner: b." in coming.text
    assert {line["series"]: line["forecast from"] for line in coming.table("comes next")} == {
        "a": "2024-03-21",
        "b": "2024-03-16",
    }
    assert "to be forecast (y)" not in page.source and "in no split" not in page.source


@pytest.mark.parametrize("days_sooner", [2, 5])
def test_tomorrows_total_says_first_which_series_it_lacks(cut, days_sooner):
    frame, dataset = two_shops_of_which_one_ends(cut, days_sooner)
    page = Page.of(dataset.apply(frame, last=True), [[13] * 3, [103] * 3], units="original", total="all")
    assert 'lack 1 series with no forecast for them: "b"' in page.text.partition("What comes next?")[0]
    (record,) = page.data["shared"][page.drawings[""]["charts"][0]["data"]]
    totals = frame.groupby("day")["sales"].sum()[-14:].tolist()
    # A series that is only late leaves its total unknown. One that has ended is no longer part of it.
    assert record["near"][0]["value"][:14] == (totals if days_sooner == 5 else [*totals[:-2], None, None])


def test_a_total_that_a_log_never_has_whole_is_not_counted(cut):
    frame = panel(dict.fromkeys("pqrs", 100)).assign(
        store=lambda rows: rows["id"].map(dict(zip("pqrs", "nsww", strict=True)))
    )
    dataset = cut(frame, id="id", static="store", target="a", steps=24, predict=4)
    log = dataset.to_frame("repeat").query("series != 's'").drop(columns="actual")
    text = Page.of(dataset, {"served": log}, actuals=frame, total="store").text
    assert (
        "windows of 2 totals" in text
        and "1 total has no step that all its series forecast in the logged forecasts: w." in text
    )


def test_each_fold_has_its_score_in_a_table(cli, saved):
    cli("split", saved(hourly(600, "a")), "--steps=24", "--predict=4", "--folds=3", "--split=rest,40,40", "-o", "folds")
    cli("report", "folds", "--metrics=mae")
    expected = [figure(line["mae"]) for line in seqcut.score("folds", by="fold")["repeat"]["by"]]
    assert [line["repeat (baseline)"] for line in Page().table("in each fold")] == expected


def test_the_forecast_of_an_ended_series_comes_last_and_one_without_a_forecast_is_named(cut):
    frame, dataset = two_shops_of_which_one_ends(cut, 5)
    new = frame[frame["id"] == "a"].tail(2).assign(id="new")
    page = Page.of(dataset.apply(pd.concat([frame, new]), last=True), np.array([[0.0] * 3, [1.0] * 3]), units="scaled")
    assert page.headline.endswith("in 1 series from 2024-03-21 to 2024-03-23.")
    assert [line["series"] for line in page.table("comes next")] == ["a", "b"]
    assert "There is no forecast for new." in page.text


@pytest.mark.parametrize("metrics", ["smape,mae", "mae,mase", "bias,rmse"])
def test_models_are_ranked_by_the_first_score_that_is_asked_for(dataset, metrics):
    page = Page.of(dataset, predicted(dataset, 0.1), metrics=metrics)
    assert list(page.table("models compare")[0])[1].lower() == metrics.partition(",")[0]


def test_totals_name_the_series_and_the_times_that_they_leave_out(cut):
    frame, _ = two_shops_of_which_one_ends(cut, 0)
    late = frame[frame["id"] == "a"].tail(9).assign(id="late")
    dataset = cut(pd.concat([frame, late]), id="id", steps=7, predict=3, split="rest,6,15", force=True)
    page = Page.of(dataset, total="all")
    assert 'between 2024-03-12 and 2024-03-20, for which one of these series has no forecast: "late"' in page.text


def test_a_series_that_has_no_window_since_a_time_is_not_said_to_have_none(cut):
    frame, _ = two_shops_of_which_one_ends(cut, 10)
    frame = pd.concat([frame, frame[frame["id"] == "a"].assign(id="c")])
    dataset = cut(frame, id="id", steps=7, predict=3, split="2024-02-10,2024-02-20", force=True)
    assert "has no window in test from 2024-03-12 on: b." in Page.of(dataset, from_="2024-03-12").text


def test_a_series_of_a_panel_without_actual_values_has_no_size(cut):
    frame, _ = two_shops_of_which_one_ends(cut, 30)
    dataset = cut(frame, id="id", steps=7, predict=3, panel=True, force=True)
    page = Page.of(dataset, metrics="mae")
    assert {line["series"]: line["mean size of the actual values"] for line in page.table("each series")}["b"] == "-"
    assert re.search(r"There is no MAE of \w+ for b\.", page.text)


def test_tomorrows_total_has_its_whole_history_where_a_closed_shop_has_no_known_values(cut):
    frame = panel({"p": 100, "q": 100, "closed": 90})
    dataset = cut(frame, id="id", target="a", known="b", steps=14, predict=3)
    frame.loc[frame["time"] > frame["time"].unique()[96], "a"] = np.nan
    page = Page.of(dataset.apply(frame, last=True), total="all")
    assert 'lack 1 series with no forecast for them: "closed"' in page.text and "gap" not in page.text
    (record,) = page.data["shared"][page.drawings[""]["charts"][0]["data"]]
    drawn = np.array(record["near"][0]["value"][:-3], float)
    assert len(drawn) >= 14 and np.allclose(drawn, frame.dropna().groupby("time")["a"].sum()[-len(drawn) :], rtol=1e-3)


@pytest.mark.parametrize("asked", [{}, {"metrics": "mase"}])
def test_the_verdict_names_the_series_that_its_score_leaves_out(cut, asked):
    frame = panel(dict.fromkeys(["p", "q", "new"], 300)).query("id != 'new' or time > time.quantile(0.85)")
    dataset = cut(frame, id="id", target="a", steps=8, predict=2)
    table = dataset.to_frame("repeat")
    forecast = table["actual"] + np.where(table["series"] == "new", 1000, 0.001)
    page = Page.of(dataset, {"model": table.drop(columns="actual").assign(prediction=forecast)}, **asked)
    first_screen = page.text.partition("How do the models compare")[0]
    assert "The MASE leaves out 1 of 3 series, whose history is too short or never changes: new." in first_screen
    error = (forecast - table["actual"]).mean()
    assert (
        "By MAE, which counts them too, the " in first_screen
        and f"against the {figure(error)} of model" in first_screen
    )


def test_a_logs_pending_steps_have_their_seasonal_baseline_and_its_pending_windows_are_not_counted(cut):
    days = pd.date_range("2024-01-01", periods=70)
    frame = pd.DataFrame({"date": days, "y": [10.0 * (day % 7 + 1) + day // 7 for day in range(70)]})
    lines = [(cutoff, cutoff + pd.Timedelta(days=ahead), 40) for cutoff in days[-3:] for ahead in range(1, 8)]
    log = pd.DataFrame(lines, columns=["cutoff", "time", "prediction"])
    page = Page.of(cut(frame, steps=14, predict=7, split="rest,7,7"), log, actuals=frame)
    assert "The scores are over 2 windows" in page.text
    (record,) = page.data["shared"][page.drawings[""]["charts"][0]["data"]]
    a_week_earlier = [frame["y"][first : first + 7].tolist() for first in (61, 62, 63)]
    assert a_week_earlier in [line["value"] for line in record["lines"]]


def test_a_series_without_a_scale_of_its_own_is_named(cut):
    frame = panel(dict.fromkeys(["p", "q", "new, late"], 300)).query("id.str.len() == 1 or time > time.quantile(0.85)")
    dataset = cut(frame, id="id", target="a", steps=8, predict=2, scale_by="series")
    assert 'Training has no rows of "new, late", so the scale of all' in Page.of(dataset).text
    assert "Training has no rows" not in Page.of(dataset.recut(scale_by="all")).text


def test_a_total_that_no_log_ever_has_whole_is_said_to_have_no_score(cut):
    frame = panel(dict.fromkeys("pq", 100))
    dataset = cut(frame, id="id", target="a", steps=24, predict=4)
    log = dataset.to_frame("repeat").query("series == 'p'").drop(columns="actual")
    page = Page.of(dataset, {"served": log}, actuals=frame, total="all")
    assert page.headline.endswith("Nothing could be scored.") and "A series opens" not in page.text


def test_the_biases_of_a_series_are_compared_by_their_size(dataset):
    lines = Page.of(dataset, predicted(dataset, 0.1), metrics="bias").table("each series")
    for _, own, others, difference, *_ in (list(line.values()) for line in lines):
        assert float(difference) == pytest.approx(abs(float(own)) - abs(float(others)), abs=1e-3)


def test_a_panel_keeps_its_count_of_windows_where_one_series_has_no_actual_value(cut):
    frame = panel(dict.fromkeys("pq", 300))
    dataset = cut(frame.drop(frame.index[-70:]), id="id", panel=True, steps=8, predict=2)
    count = len(dataset.arrays("test")["y"])
    assert f"over {count} windows, each with 2 series," in Page.of(dataset, predicted(dataset, 0.1)).text


def test_a_series_without_a_weight_is_not_said_to_lack_a_history(cut):
    frame = panel(dict.fromkeys("pq", 300)).assign(b=lambda rows: 1.0 * (rows["id"] == "p"))
    dataset = cut(frame, id="id", target="a", steps=8, predict=2)
    text = Page.of(dataset, predicted(dataset, 0.1), weight_by="b").text
    assert "leaves out 1 of 2 series, whose history is too short, never changes or has no recent b: q." in text
