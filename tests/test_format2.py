"""Datasets of format 2 as they were first written. Neither they nor their values may ever be regenerated."""

import json

import numpy as np
import pytest

import seqcut
from tests.helpers import ROOT, assert_same

KEPT = ROOT / "tests/format2"


@pytest.mark.parametrize("kind", ["jitter", "origin", "window", "balanced", "weighted", "lists", "fast"])
def test_a_dataset_of_format_2_loads_as_it_always_did(kind):
    dataset, expected = seqcut.open(KEPT / kind), json.loads((KEPT / f"{kind}.json").read_text())
    assert dataset.manifest["format_version"] == 2
    dataset.verify(deep=True)
    for key, arrays in expected["epochs"].items():
        split, epoch = key.split()
        arrays = {name: np.array(values, dataset.manifest["arrays"][name]["dtype"]) for name, values in arrays.items()}
        assert_same(dataset.arrays(split, int(epoch)), arrays)
    if "unscaled test y" in expected:
        frame = dataset.to_frame(dataset.arrays("test")["y"])
        assert frame["prediction"].tolist() == pytest.approx(expected["unscaled test y"])

    applied = dataset.apply(KEPT / expected["command"].split()[0], last="--predict" in expected["command"])
    assert_same({"x": applied.arrays("test")["x"]}, {"x": np.array(expected["applied x"], "float32")})
