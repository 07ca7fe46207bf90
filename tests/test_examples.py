import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.helpers import ROOT, SAMPLES, shared


@pytest.fixture
def example(cli):
    """Runs a script on the dataset of a config, made by the command on the config's first line."""
    for name in ("sample_data", "configs"):
        Path(name).symlink_to(ROOT / name)

    def run(script, config, *flags):
        command = Path("configs", config).read_text().splitlines()[0].split()[2:]
        dataset = cli(*command, *flags).out.strip()
        return subprocess.check_output([sys.executable, ROOT / "examples" / script, dataset], text=True)

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        ("stateful_rnn.py", "farm-sequential.toml"),
        # One offset, or each of these short epochs would start on another weekday and their losses would not compare.
        ("stateful_rnn.py", "stores.toml", "--mode=sequential", "--batch-size=4", "--offset=0"),
        ("encoder_decoder.py", "farm-random.toml", "--label-len=12"),
        ("keras_fit.py", "farm-random.toml"),
        ("keras_rows.py", "plots.toml"),
    ],
    ids=" ".join,
)
def test_a_model_learns(example, arguments):
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", example(*arguments))]
    assert losses[-1] < 0.95 * losses[0]


@pytest.mark.parametrize("script", ["lightning_fit.py", "trainer_fit.py"])
def test_the_lstm_beats_the_seasonal_forecast_in_each_trainer(example, script):
    rmse = dict(re.findall(r"(\w+): rmse (\S+)", example(script, "farm-random.toml")))
    assert float(rmse["lstm"]) < float(rmse["seasonal"])


def test_the_lstm_beats_the_seasonal_forecast_on_etth1(cut):
    dataset = cut(shared("data/ETTh1.csv"), steps=24, predict=24, scaler="standard", jitter=True)
    subprocess.run([sys.executable, ROOT / "examples/lstm.py", dataset.path, dataset.path, "lstm.npy"], check=True)
    scores = dataset.score("lstm.npy", scaled=True, metrics="mse")
    assert scores["lstm"]["mse"] < scores["seasonal"]["mse"]


def test_the_group_classifier_tells_the_activities_apart(example):
    assert float(example("group_classifier.py", "scenes.toml").split()[-1]) > 0.9


def test_the_plain_reader_sees_every_batch(example):
    shapes = example("numpy_reader.py", "farm-random.toml", "--shard-size=500kB").splitlines()
    assert shapes == ["(32, 24, 4) (32, 24, 1)"] * 55 + ["(9, 24, 4) (9, 24, 1)"]


def test_the_ett_config_is_the_benchmarks_setting(cut):
    splits = cut(SAMPLES / "farm.csv", config=ROOT / "configs/ett.toml").manifest["splits"]
    assert [about["epochs"][0]["windows"] for about in splits.values()] == [8449, 2785, 2785]


def test_the_samples_are_what_their_generator_writes(tmp_path):
    subprocess.run([sys.executable, SAMPLES / "generate.py", tmp_path], check=True)
    for sample in (*SAMPLES.rglob("*.csv"), SAMPLES / "engines.txt"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / sample.relative_to(SAMPLES)), pd.read_csv(sample))
    for sample in SAMPLES.rglob("*.ts"):
        assert (tmp_path / sample.relative_to(SAMPLES)).read_text() == sample.read_text()
    np.testing.assert_array_equal(*(np.load(folder / "traffic.npz")["speed"] for folder in (tmp_path, SAMPLES)))


def works(table):
    return {re.sub(r"[\d.]+ gb", "gb", work.lower()) for work in re.findall(r"(?m)^\| (.*?) \|", table)}


def printed_works(*names):
    return works(subprocess.check_output([sys.executable, ROOT / "benchmarks/run.py", *names, "--quick"], text=True))


def documented_works(of_peers):
    sections = (ROOT / "docs/performance.md").read_text().split("\n## ")
    return works("\n".join(text for text in sections if text.startswith("Models of other libraries") == of_peers))


def test_the_benchmarks_print_every_documented_line():
    documented = documented_works(of_peers=False)
    if not shutil.which("chromium"):
        documented.remove("that page in chromium, until all is drawn")
    assert len(documented) > 10 and documented <= printed_works()


@pytest.mark.peers
def test_the_benchmarks_of_the_styles_print_every_documented_line():
    documented = documented_works(of_peers=True)
    assert len(documented) > 10 and documented <= printed_works("styles")
