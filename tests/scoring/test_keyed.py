"""Predictions as long tables, folds, and the tables that score prints."""

import csv
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import seqcut
from tests.helpers import close, hourly, panel

OPTIONS = {
    "id": "id",
    "steps": 6,
    "predict": 3,
    "target": "a",
    "split": "rest,0,12",
    "split_by": "each",
    "eval_stride": 3,
}


def shops(zone=None):
    frame = panel({"007": 60, "12": 50, "=x": 55}).assign(region=lambda f: np.where(f["id"] == "12", "south", "north"))
    return frame.assign(time=frame["time"].dt.tz_localize(zone))


def predicted(ds, seed=0):
    y = ds.arrays("test")["y"]
    return y + np.random.RandomState(seed).normal(0, 0.01, y.shape)


def as_a_library_writes(ds, seed=0):
    names = {"series": "unique_id", "time": "ds", "actual": "y", "prediction": "mine"}
    return ds.to_frame(predicted(ds, seed)).drop(columns="column").rename(columns=names)


WAYS = {
    "shuffled": lambda f: f.sample(frac=1, random_state=0),
    "categories": lambda f: f.astype({"unique_id": "category", "mine": "float32", "ds": "datetime64[ns]"}),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "indexed": lambda f: f.rename(columns={"unique_id": "item_id", "ds": "timestamp"}).set_index(
        ["item_id", "timestamp"]
    ),
    "own names": lambda f: f.rename(columns={"unique_id": "ID", "ds": "Time", "y": "a"}),
    "no cutoff": lambda f: f.drop(columns=["cutoff", "y"]),
    "numeric ids": lambda f: f.replace({"unique_id": {"007": "7", "12": "12.0"}}),
    "parquet": lambda f: f.to_parquet("p.parquet") or "p.parquet",
    "csv with its index": lambda f: f.to_csv("p.csv") or "p.csv",
    "german": lambda f: f.to_csv("p.csv", sep=";", decimal=",", index=False, date_format="%d.%m.%Y %H:%M") or "p.csv",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_table_scores_as_its_array_does_however_it_is_written(cut, way):
    ds = cut(shops(), **OPTIONS)
    assert ds.score(WAYS[way](as_a_library_writes(ds)))["mine"] == close(ds.score(predicted(ds))["predictions"])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("written", ["local", "utc", "naive local", "naive utc"])
def test_zoned_and_naive_times_meet(cut, zone, written):
    ds = cut(shops(zone), **OPTIONS | {"eval_stride": 1})
    table = as_a_library_writes(ds)
    for name in ("ds", "cutoff"):
        times = table[name].dt.tz_localize("UTC" if "utc" in written else "Asia/Tokyo") if zone is None else table[name]
        times = times.dt.tz_convert("UTC" if "utc" in written else "Asia/Tokyo")
        table[name] = times.dt.tz_localize(None) if "naive" in written else times
    assert ds.score(table)["mine"] == close(ds.score(predicted(ds))["predictions"])


@pytest.mark.parametrize(
    "more",
    [
        {"target": None, "exclude": "region", "eval_stride": 1, "label_len": 2, "lead": 2},
        {"panel": True, "split_by": "time", "scale_by": "series"},
        {"group": "region", "eval_stride": 2},
        {"scale_by": "window", "time": "none", "features": "a,b"},
        {"target": None, "predict": 0, "hide": 0.3, "eval_stride": 2},
        {"target": None, "predict": 0, "label_column": "b"},
        {"target": None, "predict": 0, "label_column": "region"},
        {"target": None, "predict": 0, "label_column": "region", "label_rule": "each", "min_steps": 2},
    ],
)
def test_what_inverse_writes_can_be_scored(cut, cli, saved, more):
    ds = cut(shops(), **OPTIONS | more)
    y = ds.arrays("test")["y"]
    np.save("p.npy", np.roll(y, 1) if y.dtype.kind == "i" else predicted(ds))
    saved(cli("inverse", ds.path, "p.npy").out, "table.csv")
    found = json.loads(cli("score", ds.path, "p.npy", "table.csv", "--json").out)
    assert found["table"] == close(found["p"], abs=1e-6)


def test_quantiles_are_found_by_their_headers(cut):
    ds, levels = cut(shops(), **OPTIONS), [0.1, 0.5, 0.9]
    array = predicted(ds)[..., None] + [-0.01, 0, 0.01]
    expected, table = ds.score(array, quantiles=levels)["predictions"], ds.to_frame(array, quantiles=levels)
    assert ds.score(table)["predictions"] == close(expected)
    assert ds.score(table.rename(columns={"prediction": "mean", "q0.1": "0.1"}))["predictions"] == close(expected)
    named = table.rename(columns={"prediction": "other", "q0.1": "m-lo-80", "q0.5": "m-median", "q0.9": "m-hi-80"})
    found = ds.score(named)
    assert found["m"] == close(expected) and found["other"]["wql"] is None


def test_forecasts_under_the_targets_own_names_are_one_model(cut):
    ds = cut(hourly(100), steps=6, predict=4, eval_stride=4)
    wide = ds.to_frame(predicted(ds)).pivot(index="time", columns="column", values="prediction")
    assert ds.score({"darts": wide})["darts"] == close(ds.score(predicted(ds))["predictions"])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda f: pd.concat([f, f[4:6]]), 'line 92: the forecast for series "007" at 2021-03-03 02:00:00 from'),
        (lambda f: f.drop(index=[4, 50]), "from the cutoff 2021-03-03 00:00:00: 2 of 90 forecasts"),
        (lambda f: f.assign(mine=f["mine"].mask(f.index == 4)), "1 of 90 forecasts"),
        (lambda f: f.assign(y=f["y"].mask(f.index == 4, 1.5)), 'line 6: "y" is 1.5, and the dataset has'),
        (lambda f: f.drop(columns="cutoff"), 'no column "cutoff"'),
        (lambda f: f.drop(columns="unique_id"), "no column that gives the series"),
        (lambda f: f.drop(columns="mine"), "no column of predictions"),
        (lambda f: f.assign(mine=f["mine"].astype(object).mask(f.index == 4, "oops")), 'line 6: "oops"'),
    ],
)
def test_a_table_that_does_not_fit_is_refused_by_its_first_case(cut, cli, saved, change, said):
    ds = cut(shops(), **OPTIONS | {"eval_stride": 1})
    assert said in cli("score", ds.path, saved(change(as_a_library_writes(ds))), status=1).err
    with pytest.raises(seqcut.SeqcutError) as caught:
        ds.score(change(as_a_library_writes(ds)))
    assert said.rpartition(": ")[2] in caught.value.message


def test_rows_find_their_fold_and_the_scores_are_pooled(cli, caplog):
    folds = seqcut.folds(shops(), 3, **OPTIONS | {"split": "rest,0,6"}, static="region", out="folds")
    tables, arrays = list(map(as_a_library_writes, folds)), list(map(predicted, folds))
    pd.concat(tables[::-1]).to_parquet("all.parquet")
    found = json.loads(cli("score", "folds", "all.parquet", "--by", "fold", "--json").out)["mine"]
    each = [ds.score(array)["predictions"] for ds, array in zip(folds, arrays, strict=True)]
    assert found.pop("by") == [close({"fold": number} | scores) for number, scores in enumerate(each)]
    assert found["rmse"] == close(np.mean([scores["mse"] for scores in each]) ** 0.5)
    for given in (tables, {"mine": arrays}, {"mine": np.concatenate(arrays)}):
        assert seqcut.score(folds, given)["mine"] == close(found)
    by_region = seqcut.score("folds", tables, by="region", metrics="mae")["mine"]["by"]
    errors = pd.concat(tables).assign(
        error=lambda f: (f["mine"] - f["y"]).abs(), south=lambda f: f["unique_id"] == "12"
    )
    expected = errors.groupby("south")["error"].mean()
    assert by_region == [
        {"region": name, "mae": close(mae)} for name, mae in zip(["north", "south"], expected, strict=True)
    ]
    assert "left out 36 rows" in cli("score", folds[0].path, "all.parquet").err
    with pytest.raises(seqcut.SeqcutError, match=r"(?s)18 of 18 forecasts.*of this fold"):
        folds[0].score(tables[1])
    assert json.loads(cli("score", "folds", "--json").out).keys() == {"repeat", "linear"}


def test_several_files_are_several_models(cut, cli, saved):
    ds = cut(shops(), **OPTIONS)
    files = [saved(as_a_library_writes(ds, seed), f"{name}.csv") for seed, name in enumerate("uv")]
    np.save("w.npy", predicted(ds))
    assert list(ds.score([*files, "w.npy"]))[2:] == ["u/mine", "v/mine", "w"]
    found = json.loads(cli("score", ds.path, files[0], "w.npy", "--scaled", "--metrics=mse,mae", "--json").out)
    assert found["mine"] == close(found["w"]) and found["w"] == ds.score("w.npy", scaled=True, metrics="mse,mae")["w"]


def test_names_stay_text_in_every_format(cut):
    ds = cut(shops(), **OPTIONS)
    given = {"=a|b_*<i>": predicted(ds), "[50%] & $x_1$": predicted(ds, 1)}
    text = {to: ds.score(given, metrics="mae", against="repeat", to=to) for to in ("markdown", "latex", "csv")}
    assert r"| =a\|b\_\*\<i\> |" in text["markdown"] and r"{[}50\%] \& \$x\_1\$ &" in text["latex"]
    rows = list(csv.reader(io.StringIO(text["csv"])))
    assert rows[0] == ["model", "mae", "mae_difference", "mae_low", "mae_high"] and rows[3][0] == "'=a|b_*<i>"
    assert float(rows[3][1]) == ds.score(given)["=a|b_*<i>"]["mae"]


@pytest.mark.parametrize(
    "more", [{}, {"scale_by": "series", "log1p": "b"}, {"scale_by": "window"}, {"part_size": "2kB"}]
)
def test_rows_are_the_cleaned_rows_in_original_units(cut, cli, more):
    frame = shops("Asia/Tokyo").assign(b=lambda f: f["b"].abs(), sale=lambda f: f.index % 2)
    frame.loc[7, "a"] = np.nan
    ds = cut(frame.sample(frac=1, random_state=0), **OPTIONS, known="sale", static="region", **more)
    rows = ds.rows()
    assert list(rows) == ["series", "time", "split", "a", "b", "sale", "region"]
    expected = frame.rename(columns={"id": "series"})[rows.columns.drop("split")]
    pd.testing.assert_frame_equal(rows.drop(columns="split"), expected, check_dtype=False, rtol=1e-4)
    assert ds.rows("test").equals(rows.groupby("series").tail(12).reset_index(drop=True))
    assert ds.cutoffs().equals(ds.to_frame(predicted(ds))[["series", "cutoff"]][::3].reset_index(drop=True))
    streamed = pa.ipc.open_stream(cli("cat", ds.path, "--rows", "--to", "arrow").raw).read_pandas()
    # Releases of pyarrow differ in the class that they give a fixed offset.
    assert streamed.astype({"time": str}).equals(rows.astype({"time": str}))
    lines = cli("cat", ds.path, "--rows").out.splitlines()
    assert json.loads(lines[7]) == rows.iloc[7].to_dict() | {"time": "2021-03-01 07:00:00+09:00", "a": None}
    assert cli("cat", ds.path, "--rows", "--to", "csv", "--split", "test").out.splitlines()[-1].startswith("'=x,2021")


@pytest.mark.peers
@pytest.mark.framework
@pytest.mark.parametrize("library", ["statsforecast", "mlforecast"])
def test_what_the_libraries_return_scores_as_in_utilsforecast(cut, library):
    from mlforecast import MLForecast
    from sklearn.linear_model import Ridge
    from statsforecast import StatsForecast, models
    from utilsforecast import losses

    ds = cut(panel({"1": 200, "2": 180, "30": 190}), **OPTIONS | {"predict": 6, "eval_stride": 2}, scale_by="series")
    rows = ds.rows().rename(columns={"series": "unique_id", "time": "ds", "a": "y"}).astype({"unique_id": int})
    train, rows = rows[rows["split"] == "train"], rows[["unique_id", "ds", "y"]]
    windows = {"h": 6, "n_windows": 4, "step_size": 2}
    if library == "statsforecast":
        table = StatsForecast([models.Naive(alias="m")], "h").cross_validation(df=rows, **windows, level=[80])
    else:
        table = MLForecast({"m": Ridge()}, "h", lags=[1, 2]).cross_validation(rows, **windows)
    found, plain = ds.score(table, by="series"), table.drop(columns="cutoff")
    for name in ("mae", "mse", "rmse", "bias", "mape", "smape", "mase", "rmsse"):
        history = (24, train) if name in ("mase", "rmsse") else ()
        expected = getattr(losses, name)(plain, ["m"], *history)["m"] * (2 if name == "smape" else 1)
        assert [entry[name] for entry in found["m"]["by"]] == close(expected.tolist())
    assert found["m"]["mae"] == close(float(losses.mae(plain, ["m"])["m"].mean()))
    if library == "statsforecast":
        assert found["m"]["coverage"] == close(float(losses.coverage(plain, ["m"], 80)["m"].mean()))
        assert found["m"]["mae"] == close(found["repeat"]["mae"])


def test_a_table_whose_cutoffs_lie_at_another_stride_is_told_the_recut_that_fits(cut):
    ds = cut(shops(), **OPTIONS)
    with pytest.raises(seqcut.SeqcutError, match="--eval-stride 3"):
        ds.recut(eval_stride=1).score(as_a_library_writes(ds))
