"""Datasets of formats 2 to 6 as they were first written. Neither they nor their values may ever be regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import seqcut
from tests.helpers import ROOT, assert_same

KINDS = {
    2: ["jitter", "origin", "window", "balanced", "weighted", "lists", "fast", "gappy"],
    3: ["parts", "padded", "labelled"],
    4: ["known", "panel", "hidden", "each"],
    5: ["plain", "anchored", "table", "panel"],
    6: ["plain", "derived"],
}


@pytest.mark.parametrize(("version", "kind"), [(version, kind) for version in KINDS for kind in KINDS[version]])
def test_a_kept_dataset_loads_as_it_always_did(version, kind):
    kept = ROOT / f"tests/format{version}"
    dataset, expected = seqcut.open(kept / kind), json.loads((kept / f"{kind}.json").read_text())
    assert dataset.manifest["format_version"] == version
    assert dataset.verify(deep=True)["problems"] == []
    for key, arrays in expected["epochs"].items():
        split, epoch = key.split()
        arrays = {name: np.array(values, dataset.manifest["arrays"][name]["dtype"]) for name, values in arrays.items()}
        assert_same(dataset.arrays(split, int(epoch)), arrays)
    if "unscaled test y" in expected:
        frame = dataset.to_frame(dataset.arrays("test")["y"])
        assert frame["prediction"].tolist() == pytest.approx(expected["unscaled test y"])

    applied = dataset.apply(kept / expected["command"].split()[0], last="--predict" in expected["command"])
    assert_same({"x": applied.arrays("test")["x"]}, {"x": np.array(expected["applied x"], "float32")})


def test_splitting_again_over_an_earlier_format_replaces_it_and_its_recut_verifies(cli):
    shutil.copytree(ROOT / "tests/format4", "kept")
    source, *flags = json.loads(Path("kept/each.json").read_text())["command"].split()
    cli("recut", "kept/each", "--steps=4", "-o", "recut")
    cli("verify", "recut", "--deep")
    cli("split", f"kept/{source}", *flags, "-o", "kept/each")
    assert seqcut.open("kept/each").manifest["format_version"] == 6
    cli("verify", "kept/each", "--deep")
