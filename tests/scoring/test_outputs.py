"""Outputs of models in the forms in which they come."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.load.forecasts import Forecasts
from tests.helpers import hourly

LEVELS = (0.1, 0.5, 0.9)


@pytest.fixture
def dataset(cut):
    return cut(hourly(200), steps=6, predict=4)


def spread(dataset, offsets=(-0.1, 0.01, 0.1)):
    return dataset.arrays("test")["y"][..., None] + np.float32(offsets)


def test_forecasts_know_their_levels_and_save_as_an_array(dataset):
    forecasts = Forecasts(spread(dataset), LEVELS)
    np.save("model.npy", forecasts)
    pd.testing.assert_frame_equal(dataset.to_frame(forecasts), dataset.to_frame("model.npy", quantiles=LEVELS))
    assert dataset.score(forecasts.median) == dataset.score(spread(dataset)[..., 1])
    with pytest.raises(seqcut.SeqcutError, match="says how to read an array"):
        dataset.score(forecasts, quantiles=LEVELS)


def test_forecasts_of_folds_come_as_a_list():
    folds = seqcut.folds(hourly(400), 2, steps=6, predict=4, split="rest,40,40", out="folds")
    arrays = list(map(spread, folds))
    assert seqcut.score(folds, [Forecasts(each, LEVELS) for each in arrays]) == seqcut.score(
        folds, arrays, quantiles=LEVELS
    )
    with pytest.raises(seqcut.SeqcutError, match="other quantiles in some folds"):
        seqcut.score(folds, [Forecasts(arrays[0], LEVELS), Forecasts(arrays[1], (0.2, 0.5, 0.8))])


@pytest.mark.parametrize("flag", [{"quantiles": LEVELS}, {"samples": True}])
def test_point_forecasts_may_stand_beside_quantiles_or_paths(dataset, flag):
    points = spread(dataset)[..., 0]
    scores = dataset.score({"points": points, "wide": spread(dataset)}, **flag)
    assert scores["points"]["mae"] == dataset.score(points)["predictions"]["mae"]
    assert scores["wide"]["mae"] == dataset.score(spread(dataset), **flag)["predictions"]["mae"]
    with pytest.raises(seqcut.SeqcutError, match="has shape"):
        dataset.score({"one": points, "other": points}, **flag)


def test_a_named_tuple_gives_its_predictions(dataset):
    raw = namedtuple("Output", ["attention", "prediction"])(None, spread(dataset)[..., 0])
    assert dataset.score(namedtuple("Prediction", ["output", "x"])(raw, None)) == dataset.score(raw.prediction)


def test_quantiles_are_sorted_if_their_levels_are_sure_or_only_neighbours_cross(dataset):
    backwards = spread(dataset)[..., ::-1]
    assert dataset.score(Forecasts(backwards, LEVELS)) == dataset.score(spread(dataset), quantiles=LEVELS)
    with pytest.raises(seqcut.SeqcutError, match="out of order"):
        dataset.score(backwards, quantiles=LEVELS)
    five = spread(dataset, (-0.2, -0.1, 0, 0.1, 0.2))
    levels = "0.02,0.1,0.5,0.9,0.98"
    assert dataset.score(five[..., [1, 0, 2, 3, 4]], quantiles=levels) == dataset.score(five, quantiles=levels)


@pytest.mark.framework
def test_a_tensor_for_each_target_is_one_model_unless_that_is_ambiguous(dataset, cut):
    import torch

    values = spread(dataset)
    by_target = list(torch.from_numpy(values).unbind(2))
    assert dataset.score(by_target, quantiles=LEVELS) == dataset.score(values, quantiles=LEVELS)
    square = cut(hourly(200), steps=6, predict=2, split="rest,10,4", eval_stride=2)
    with pytest.raises(seqcut.SeqcutError, match="one for each target, or one for each window"):
        square.score(list(torch.from_numpy(square.arrays("test")["y"])))
