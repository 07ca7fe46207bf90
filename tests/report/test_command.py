"""The command that a report prints makes the same dataset."""

import shlex
import shutil
from pathlib import Path

import pytest

import seqcut
from tests.helpers import ROOT, contents, hourly, panel
from tests.report.pages import Page

JOBS = {
    "retail": "sample_data/retail/sales.csv --config configs/retail.toml",
    "folds by time": "sample_data/stores.csv --id store --steps 28 --predict 7"
    " --split rest,0,21 --folds 3 --fold-step 14",
    "folds by person": "sample_data/motion --config configs/motion.toml --folds 3",
    "a detector": "sample_data/server --from-path {part}.csv --test-where part=test"
    " --label-column anomaly --label-rule each --steps 20",
    "a pump": "sample_data/pump.csv --config configs/pump.toml",
    "a label file": "sample_data/plots.csv --config configs/plots.toml",
    "cases": "sample_data/gestures --from-path *_{part}.ts --test-where part=TEST"
    " --steps 30 --min-steps 20 --origin end",
    "a panel": "sample_data/traffic.npz --start 2024-04-01 --freq 5min --panel --steps 12 --predict 12 --no-shards",
}


def tensors(folder):
    return {path: data for path, data in contents(folder).items() if not path.endswith(".lock")}


def rebuilt(cli, monkeypatch, dataset, inputs):
    """Return what the report's command writes, in a copy of the folder of the inputs."""
    cli("report", dataset)
    program, *words = shlex.split(Page().command)
    monkeypatch.chdir(shutil.copytree(inputs, "elsewhere"))
    cli(*words)
    assert program == "seqcut"
    return Path(dataset).name


@pytest.mark.parametrize("job", JOBS)
def test_the_command_makes_the_same_files(cli, monkeypatch, tmp_path, job):
    source, *words = JOBS[job].split()
    monkeypatch.chdir(ROOT)
    cli("split", source, *words, "--out", made := tmp_path / "made")
    monkeypatch.chdir(tmp_path)
    inputs = ROOT / source if (ROOT / source).is_dir() else (ROOT / source).parent
    found, expected = tensors(rebuilt(cli, monkeypatch, made, inputs)), tensors(made)
    assert found.keys() == expected.keys()
    assert all(found[path] == expected[path] for path in expected if not path.endswith("manifest.json"))


@pytest.mark.parametrize("count", [1, 30])
def test_odd_names_many_files_and_a_recut_are_made_again(cli, saved, monkeypatch, tmp_path, count):
    Path("inputs").mkdir()
    for number in range(count):
        saved(hourly(60, seed=number).assign(id=number), f"inputs/-my farm {number:02}.csv")
    first = seqcut.split("inputs", id="id", steps=8, predict=2, lags="1,3", jitter=False, target="a", out="first")
    made = tmp_path / first.recut(steps=5, scaler="robust", out="made").path
    found = seqcut.open(rebuilt(cli, monkeypatch, made, "inputs"))
    assert found.manifest["options"] == seqcut.open(made).manifest["options"]
    assert (found.arrays("train")["x"] == seqcut.open(made).arrays("train")["x"]).all()


def test_no_command_is_given_that_would_make_another_dataset(cut):
    frame = panel({"p": 80, "q": 80})
    dataset = seqcut.split(frame, id="id", steps=5, out="made")
    assert "with the same input in place of INPUT" in Page.of(dataset).text
    for other in (cut(frame, like=dataset.path), dataset.apply(frame)):
        assert "<pre>" not in Page.of(other).markup
