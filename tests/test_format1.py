"""Datasets of format 1 as they were first written. Neither they nor their values may ever be regenerated."""

import json
import shutil

import numpy as np
import pytest

import seqcut
from tests.helpers import ROOT, assert_same

KEPT = ROOT / "tests/format1"


@pytest.mark.parametrize("kind", ["npz", "parquet", "rows-only", "series", "groups"])
def test_a_dataset_of_format_1_loads_as_it_always_did(cli, kind):
    folder, expected = KEPT / kind, json.loads((KEPT / f"{kind}.json").read_text())
    cli("verify", folder, "--deep")
    dataset = seqcut.open(folder)
    shutil.copytree(folder, "shards", ignore=shutil.ignore_patterns("rows"))
    for key, arrays in expected["epochs"].items():
        split, epoch = key.split()
        arrays = {name: np.array(values, dataset.manifest["arrays"][name]["dtype"]) for name, values in arrays.items()}
        assert_same(dataset.arrays(split, int(epoch)), arrays)
        if epoch == "0" and kind != "rows-only":
            assert_same(seqcut.open("shards").arrays(split), arrays)
    test, features = dataset.arrays("test"), dataset.manifest["columns"]["features"]
    np.testing.assert_allclose(dataset.inverse(test["x"], test.get("series"), features), expected["unscaled test x"])

    cli("apply", folder, KEPT / "input.csv" if kind in ("series", "groups") else KEPT / "one.csv", "-o", "new")
    assert_same({"x": seqcut.open("new").arrays("test")["x"]}, {"x": np.array(expected["applied x"], "float32")})


def test_a_dataset_of_an_earlier_release_is_built_again(cli):
    """That release may have had a fault that this one corrects."""
    shutil.copytree(KEPT / "npz", "d")
    flags = (
        "--steps 2 --predict 1 --label-len 1 --batch-size 2 --stride 2 --split 0.6,0.2,0.2 --scaler minmax --no-jitter"
    )
    command = "split", KEPT / "one.csv", *flags.split(), "--gaps", "fill", "--missing", "ffill", "--max-fill", 2
    assert "building the dataset again" in cli(*command, "-o", "d").err
    assert_same(seqcut.open("d").arrays("train"), seqcut.open(KEPT / "npz").arrays("train"))
    assert "up to date" in cli(*command, "-o", "d").err
