"""Against real data and expected values that are kept beside the checkout."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import seqcut
from tests.helpers import FARM, PLAIN, shared

# The page on scoring says how utilsforecast differs, where this case would have the score changed.
SETTLED_OTHERWISE = {"n07_mase_equals_that_of_utilsforecast_on_a_table_with_cutoffs"}

# The flags that give the listed result where today's default gives a better one.
OLD_RESULTS = {"weekends are no gap; a holiday is": ["--gaps=break"]}


@pytest.mark.parametrize("number", range(3))
def test_presets_give_the_tensors_of_the_time_series_library(cli, number):
    expected = json.loads(shared("data/etth1_expected.json").read_text())[number]
    cli("split", shared("data/ETTh1.csv"), "--no-shards", *expected["flags"].split())
    dataset = seqcut.open("ETTh1.seqcut")
    columns = json.loads(Path("ETTh1.seqcut/scaler.json").read_text())["columns"].values()
    for key in ("center", "scale"):
        np.testing.assert_allclose([column[key] for column in columns], expected[key], rtol=0, atol=1e-5)
    for split, about in expected["splits"].items():
        arrays = dataset.arrays(split)
        assert len(arrays["x"]) == about["windows"]
        for name in ("x", "y", "x_mark", "y_mark"):
            a = arrays[name]
            assert list(a.shape) == about[name]["shape"]
            found = {"first": a[0, 0], "middle": a[len(a) // 2, a.shape[1] // 2], "last": a[-1, -1]}
            for key, value in (found | {"mean_abs": np.abs(a).mean(dtype=np.float64)}).items():
                np.testing.assert_allclose(value, about[name][key], rtol=0, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("predict", "figures", "whole_batches"),
    [
        (96, [1.2944, 0.7132, 0.3702], 1.295),
        (192, [1.3249, 0.7331, 0.4034], 1.325),
        (336, [1.3299, 0.7460, 0.4277], 1.323),
        (720, [1.3351, 0.7550, 0.4344], 1.339),
    ],
)
def test_baselines_on_etth1(cli, cut, predict, figures, whole_batches):
    dataset = cut(shared("data/ETTh1.csv"), preset="tslib-etth", steps=336, predict=predict, shards=False)
    scores = json.loads(cli("score", dataset.path, "--scaled", "--metrics=mse,mae", "--json").out)
    assert [round(n, 4) for n in (*scores["repeat"].values(), scores["linear"]["mse"])] == figures
    errors = [
        np.mean((b["y"][:, -predict:] - b["x"][:, -1:]) ** 2) for b in dataset.batches("test") if len(b["x"]) == 32
    ]
    assert round(float(np.mean(errors)), 3) == whole_batches


@pytest.mark.parametrize("folder", ["cases", "cases/exports", "cases/field", "faults/files"])
def test_awkward_inputs(cli, subtests, folder, tmp_path, monkeypatch):
    plain = [word for name, value in PLAIN.items() for word in (f"--{name}", value)]
    monkeypatch.chdir(shared(folder))
    for number, case in enumerate(json.loads(Path("cases.json").read_text())):
        with subtests.test(f"{case['file']}: {case['why']}"):
            command = ["split", case["file"], "-o", tmp_path / str(number), *plain, *case["flags"]]
            command += OLD_RESULTS.get(case["why"], [])
            if case["why"] == "the latest price, never a later or a stale one":
                # As a feature, a week's price comes once that week has ended. Known in advance, it is as listed.
                cli(*command, "--known=price", "--marks=none")
                arrays = seqcut.open(tmp_path / str(number)).arrays()
                assert (len(arrays["x"]), arrays["x"].sum() + arrays["x_mark"].sum()) == (
                    case["windows"],
                    case["x_sum"],
                )
                continue
            if "error" in case:
                assert case["error"] in cli(*command, status=2 if "W-MON" in command else 1).err
                continue
            if case["file"] == "two-tables.csv":  # Its hint is followed.
                lines = int(re.search(r"the first (\d+) lines", cli(*command, status=1).err)[1])
                command[1] = tmp_path / "first.csv"
                command[1].write_text("".join(Path(case["file"]).read_text().splitlines(keepends=True)[:lines]))
            if case["why"] == "a sentinel is pointed out, never guessed away":
                assert case.pop("says") in cli(*command, status=1).err
                command += ["--not-na=-999"]
            assert case.get("says", "") in cli(*command, *["--marks", "int"] * ("first_mark" in case)).err
            dataset = seqcut.open(tmp_path / str(number))
            arrays = dataset.arrays()
            assert dataset.manifest["columns"]["features"] == case["features"]
            assert (len(arrays["x"]), arrays["x"].sum()) == (case["windows"], case["x_sum"])
            if "first_mark" in case:
                assert arrays["x_mark"][0, 0, :4].tolist() == case["first_mark"]


def test_files_as_they_are_published(cli, subtests, tmp_path, monkeypatch):
    monkeypatch.chdir(shared("cases/more"))
    for number, case in enumerate(json.loads(Path("cases.json").read_text())):
        with subtests.test(case["kind"]):
            out, plain = tmp_path / str(number), ["--steps=2", "--split=1", "--scaler=none", "--dtype=float64"]
            command = ["split", case["file"], "-o", out, *plain, *shlex.split(case["flags"])]
            if "error" in case:
                assert case["error"] in cli(*command, status=1).err
                continue
            cli(*command)
            manifest, values = seqcut.open(out).manifest, np.load(out / "rows/features.npy")
            names, train = manifest["columns"]["features"], manifest["splits"]["train"]
            assert names == case.get("features", names) and all(n in str(names) for n in case.get("names_hold", ()))
            assert (len(values), np.nansum(values)) == (case["rows"], pytest.approx(case["sum"]))
            if "--snap" not in case["flags"]:
                assert train["first"].startswith(case["first_time"]) and train["last"].startswith(case["last_time"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["farm", "ETTh1"])
def test_the_plain_command_gives_a_test_score_that_holds_for_all_windows(cut, name):
    def flat(dataset, split):
        arrays = dataset.arrays(split)
        return (arrays[key].reshape(len(arrays[key]), -1) for key in "xy")

    def error(dataset):
        x, y = flat(dataset, "test")
        shape = -1, 24, y.shape[1] // 24
        return np.abs(dataset.inverse(model.predict(x).reshape(shape)) - dataset.inverse(y.reshape(shape))).mean()

    plain = cut(FARM if name == "farm" else shared("data/ETTh1.csv"), steps=24, predict=24)
    model = Ridge().fit(*flat(plain, "train"))
    assert error(plain) == pytest.approx(error(plain.recut(eval_stride=1)), rel=0.04)


@pytest.mark.slow
def test_the_m4_files_as_they_are_give_the_published_scores(cli):
    flags = "--wide rows --id V1 --time none --split-by each --split rest,0,48 --steps 96 --predict 48 --dtype float64"
    cli("split", shared("data/Hourly-train.csv"), shared("data/Hourly-test.csv"), *flags.split(), "-o", "m4")
    scores, dataset = json.loads(cli("score", "m4", "--season", 24, "--json").out), seqcut.open("m4")
    assert [(round(100 * scores[n]["smape"], 3), round(scores[n]["mase"], 3)) for n in ("repeat", "seasonal")] == [
        (43.003, 11.608),
        (13.912, 1.193),
    ]
    seasonal = np.tile(dataset.inverse(dataset.arrays("test")["x"][:, -24:]), (1, 2, 1))[..., None] * [0.9, 1, 1.1]
    found = dataset.score(seasonal, season=24, units="original", quantiles=[0.1, 0.5, 0.9])["predictions"]
    expected = [353.85625, 1901.14591, 0.13912, 0.04831, 1.19321, 1.19234, 0.03288, 1.58473]
    names = ("mae", "rmse", "smape", "wape", "mase", "rmsse", "wql", "sql", "coverage")
    assert [found[name] for name in names] == [
        *(pytest.approx(n, abs=1e-5) for n in expected),
        pytest.approx(0.68951, abs=1e-3),
    ]


@pytest.mark.slow
@pytest.mark.framework
@pytest.mark.parametrize("script", ["defaults.py", "stress.py", "libraries.py"])
@pytest.mark.lengthy
def test_the_listed_faults_are_mended(script):
    command = [sys.executable, shared(f"cases/{script}"), Path(sys.executable).with_name("seqcut")]
    done = subprocess.run(command, capture_output=True, text=True)
    failed = {line.split()[1].strip(":") for line in done.stdout.splitlines() if line.startswith("FAIL")}
    assert "ok " in done.stdout and not done.stderr
    assert failed <= SETTLED_OTHERWISE, done.stdout
