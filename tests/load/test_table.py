"""``ds.table`` and ``--anchor``, against naive loops and with real trees."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

import seqcut
from seqcut.load import table as flat
from tests.helpers import assert_same, close, hourly, panel, shared

CASES = {
    "plain": {},
    "lead": {"lead": 2, "label_len": 3},
    "holes": {"missing": "keep"},
    "means": {"missing": "mean", "scale_by": "series", "log1p": "k"},
    "late": {"delay": "a=2", "missing": "ffill"},
    "padded": {"min_steps": 3},
    "by window": {"scale_by": "window", "scaler": "standard"},
    "in parts": {"part_size": "1kB", "format": "parquet"},
}


def shops(holes=True):
    frame = panel({"p": 90, "q": 70})
    frame = frame.assign(
        k=np.arange(160) % 7 * 1.5, sky=["sun", "fog", "sun", "rain"] * 40, size=frame["id"].map({"p": 3, "q": 8})
    )
    if holes:
        frame.loc[[11, 40, 80, 150], "a"] = np.nan
    return frame


def of_shops(cut, case, frame=None, **more):
    roles = {"id": "id", "features": "a,b", "target": "a", "known": "k,sky", "static": "size", "split_by": "each"}
    frame = shops("missing" in CASES[case]) if frame is None else frame
    return cut(frame, **roles | {"steps": 6, "predict": 3, "season": 4, "dtype": "float64"} | CASES[case] | more)


def naive_table(dataset, split):
    batch, names, rows = dataset.arrays(split), dataset.manifest["columns"], []
    for n, x in enumerate(np.where(batch.get("x_mask", True), batch["x"], np.nan)):
        for step in range(3):
            row = {}
            for name, inputs in zip("ab", x.T, strict=True):
                last = pd.Series(inputs[-4:])
                row |= {f"{name}_lag1": inputs[-1], f"{name}_lag5": inputs[-5]}
                row |= {f"{name}_{how}4": getattr(last, how)() for how in ("mean", "std", "min", "max")}
            row |= {"step": step + 1} | dict(zip(names["marks"], batch["y_mark"][n, step - 3], strict=True))
            row["sky"] = dataset.manifest["vocabularies"]["sky"][int(row["sky"]) - 1]
            row |= {"size": batch["static"][n, 0], "series": "pq"[batch["series"][n]]}
            observed = "y_mask" not in batch or batch["y_mask"][n, step - 3, 0]
            if observed or split != "train":
                rows.append(row | {"y": batch["y"][n, step - 3, 0] if observed else np.nan})
    return pd.DataFrame(rows)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("anchor", [None, "season"])
@pytest.mark.parametrize("split", ["train", "test"])
def test_the_table_equals_a_naive_loop(cut, small_memory, case, anchor, split):
    dataset = of_shops(cut, case, lags="5,1", rolling=4, anchor=anchor)
    small_memory(blocks=True)
    X, y = dataset.table(split, epoch=0)
    assert X["series"].cat.categories.tolist() == ["p", "q"] and X["sky"].dtype == "category"
    found = X.drop(columns="a_season").assign(y=y).astype({"series": str, "sky": str})
    pd.testing.assert_frame_equal(found, naive_table(dataset, split), check_dtype=False)


@pytest.mark.parametrize("case", CASES)
def test_the_seasonal_column_and_an_anchored_zero_score_as_the_baselines(cut, case):
    plain = of_shops(cut, case)
    scores = plain.score(plain.table("test")[0]["a_season"].to_numpy(), units="scaled")
    assert scores["predictions"] == close(scores["seasonal"])
    for anchor, baseline in (("last", "repeat"), ("season", "seasonal")):
        dataset = of_shops(cut, case, anchor=anchor)
        batch = dataset.arrays("test")
        assert dataset.score(np.zeros(len(batch["x"]) * 3))["predictions"] == close(scores[baseline])
        assert dataset.verify(deep=True)["ok"]
        assert_same(plain.recut(anchor=anchor).arrays("test"), batch)
        real = plain.inverse(plain.arrays("test")["y"], batch=plain.arrays("test"))
        np.testing.assert_allclose(dataset.inverse(batch["y"], batch=batch)[:, -3:], real[:, -3:])
        np.testing.assert_allclose(dataset.inverse(batch["y"][:, -3:].ravel(), batch=batch), real[:, -3:].ravel())
        turned = dataset.batches("test", time_major=True, batch_size=3)[0]
        np.testing.assert_allclose(dataset.inverse(turned["y"][-3:], batch=turned), real[:3, -3:].swapaxes(0, 1))


@pytest.mark.parametrize("layout", [{"panel": True}, {"group": "g"}])
def test_panels_and_groups_are_anchored_and_have_no_table(cut, layout):
    dataset = cut(panel({"p": 80, "q": 80}).assign(g="one"), id="id", steps=5, predict=2, anchor="last", **layout)
    batch = dataset.arrays("test")
    scores = dataset.score(np.zeros_like(batch["y"]), time_major="group" in layout)
    assert scores["predictions"] == close(scores["repeat"])
    assert dataset.inverse(batch["y"], batch=batch).round(1).max() in (
        panel({"p": 80, "q": 80})[["a", "b"]].round(1).values
    )
    with pytest.raises(seqcut.SeqcutError, match="no flat table"):
        dataset.table()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("seed", range(3))
def test_rows_that_were_not_known_at_its_moment_change_nothing_in_a_window(cut, case, seed):
    frame, random = shops("missing" in CASES[case]), np.random.RandomState(seed)
    dataset = of_shops(cut, case, frame, rolling=5, anchor="season", eval_stride=1)
    window = random.randint(8)
    cutoff, late = dataset.cutoffs()["cutoff"][window], pd.Timedelta(hours=2 if case == "late" else 0)
    frame.loc[frame["time"] > cutoff - late, "a"] += 77
    frame.loc[frame["time"] > cutoff, "b"] = 99
    frame.loc[frame["id"] == "q", ["a", "b"]] = shops("missing" in CASES[case]).loc[frame["id"] == "q", ["a", "b"]]
    changed, own = (
        of_shops(cut, case, frame, rolling=5, anchor="season", eval_stride=1),
        slice(3 * window, 3 * window + 3),
    )
    assert changed.table("test")[0][own].equals(dataset.table("test")[0][own])
    assert not changed.table("test")[1][own].equals(dataset.table("test")[1][own])


def test_train_holds_every_window_in_the_order_of_time(cut):
    X, y = cut(hourly(100, "a"), steps=4, scaler="none", dtype="float64").table()
    assert y.tolist() == hourly(100, "a")["a"][4:70].tolist() and list(X)[:4] == [f"a_lag{n}" for n in range(1, 5)]


def test_labels_have_one_row_for_each_window(cut):
    dataset = cut(hourly(100).assign(kind=["u", "v"] * 50), steps=4, label_column="kind")
    X, y = dataset.table("test")
    assert "step" not in X and dataset.score(y.to_numpy())["predictions"]["accuracy"] == 1


def test_the_seasonal_forecast_follows_the_wall_clock(cut):
    time = pd.date_range("2021-10-20", "2021-11-02", freq="h", tz="Europe/Berlin")
    dataset = cut(
        pd.DataFrame({"time": time, "v": time.hour * 1.5}), steps=48, predict=24, eval_stride=1, split="0.5,0,0.5"
    )
    scores = dataset.recut(anchor="season").score(np.zeros((len(dataset.windows("test")), 24)))
    assert scores["seasonal"]["mae"] < 1e-9 and scores["predictions"]["mae"] < 1e-5


def test_table_shards_are_the_tables(cut):
    dataset = of_shops(cut, "holes", format="table", shard_size="20kB", anchor="last")
    for split in ("train", "test"):
        X, y = dataset.table(split)
        pd.testing.assert_frame_equal(pd.read_parquet(f"{dataset.path}/{split}"), X.assign(a=y))
    assert dataset.verify(deep=True)["ok"] and len(dataset.batches())


def test_an_exported_recipe_serves_the_same_table(cut):
    frame = shops(holes=False)
    dataset = of_shops(cut, "plain", frame, lags="1,2", rolling=3, anchor="season", eval_stride=1)
    dataset.export("recipe.json")
    moment = dataset.cutoffs()["cutoff"][0] + pd.Timedelta("1h")
    X, y = seqcut.open("recipe.json").apply(frame.query("id == 'p'"), at=moment).table("test")
    assert X.equals(dataset.table("test")[0][:3]) and y.isna().all()


def test_what_cannot_be_a_table_is_refused(cut, refusal, monkeypatch):
    assert "--steps 4" in refusal(hourly(99), steps=4, lags="1,5")
    assert "--season 24" in refusal(hourly(99), steps=4, anchor="season")
    assert "is no feature" in refusal(hourly(99), steps=4, anchor="last", features="a", target="b")
    assert "every input row" in refusal(hourly(99), steps=4, hide=0.2, format="table")
    monkeypatch.setattr(flat, "MAX_BYTES", 1000)
    with pytest.raises(seqcut.SeqcutError, match=r"(?s)over the limit.*--lags"):
        cut(hourly(99), steps=4).table()


def test_a_trend_is_told_and_an_anchor_lets_trees_follow_it(cut, caplog):
    frame = hourly(1500, "a").assign(a=lambda f: f["a"] / 8 + np.arange(1500))
    plain = cut(frame, steps=8)
    assert "outside its training range; add --anchor last" in caplog.text

    def error(dataset):
        model = HistGradientBoostingRegressor(max_iter=20).fit(*dataset.table("train"))
        return dataset.score(model.predict(dataset.table("test")[0]))["predictions"]["mae"]

    assert error(plain.recut(anchor="last")) < 2 and error(plain) > 100


@pytest.mark.framework
def test_lightgbm_beats_a_mase_of_1_on_m4_hourly():
    from lightgbm import LGBMRegressor

    files = [shared(f"data/Hourly-{part}.csv") for part in ("train", "test")]
    reading = {
        "wide": "rows",
        "id": "V1",
        "time": "none",
        "split_by": "each",
        "split": "rest,0,48",
        "scale_by": "series",
    }
    dataset = seqcut.split(
        files,
        out="m4",
        steps=168,
        predict=48,
        season=24,
        anchor="season",
        lags="1,2,3,24,25,48,49,168",
        rolling="24,168",
        stride=24,
        shards=False,
        **reading,
    )
    model = LGBMRegressor(objective="l1", verbose=-1).fit(*dataset.table("train", epoch=0))
    assert dataset.score(model.predict(dataset.table("test")[0]))["predictions"]["mase"] < 1


@pytest.mark.peers
def test_lags_and_rolling_columns_equal_those_of_mlforecast(cut):
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMax, RollingMean, RollingMin, RollingStd

    frame = panel({"p": 60, "q": 50}).drop(columns="b")
    X, y = cut(frame, id="id", steps=7, lags="1,7", rolling=7, split="1", scaler="none", dtype="float64").table()
    rolling = {1: [kind(7) for kind in (RollingMean, RollingStd, RollingMin, RollingMax)]}
    theirs = MLForecast([], "h", lags=[1, 7], lag_transforms=rolling).preprocess(frame, "id", "time", "a")
    np.testing.assert_allclose(np.column_stack([y, X.iloc[:, :6]]), theirs.drop(columns=["id", "time"]), rtol=1e-6)


def test_names_are_safe_for_trees_and_stay_distinct(cut):
    frame = hourly(60, "abcd").set_axis(["time", "Load [MW]", "Load (MW)", "Load_(MW)", "a:b,c"], axis=1)
    X, y = cut(frame, steps=1, target="Load [MW]", scaler="none", dtype="float64").table()
    assert list(X)[:4] == ["Load (MW)_lag1__", "Load (MW)_lag1", "Load_(MW)_lag1_", "a_b_c_lag1"]
    assert X.iloc[0, :4].tolist() == frame.iloc[0, 1:].tolist() and y.name == "Load [MW]"


def test_val_can_be_had_without_its_unobserved_rows(cut, caplog):
    dataset = cut(hourly(100, "a").assign(a=lambda f: f["a"].mask(f.index % 7 == 3)), steps=3, missing="ffill")
    X, y = dataset.table("val", observed=False)
    X_observed, y_observed = dataset.table("val", observed=True)
    assert X_observed.equals(X[y.notna()].reset_index(drop=True)) and y_observed.tolist() == y.dropna().tolist()
    assert dataset.table("train", observed=False)[1].isna().any() and "LightGBM" not in caplog.text
    assert dataset.table("val")[1].equals(y) and "y is NaN in 1 row of val" in caplog.text
