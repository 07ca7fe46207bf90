"""The interval of --against, by simulation."""

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.helpers import hourly, panel

MODELS = 200


def spells(random, shape, memory=0.8):
    """Errors of unit size that are correlated along the last axis."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=(*shape[:-1], shape[-1] + 50)))[..., 50:]


def intervals(ds, size, shared_by_series=0.0):
    """Score pairs of models whose errors belong to the forecast rows, so overlapping windows repeat them."""
    random, test, found = np.random.RandomState(0), ds.arrays("test"), []
    rows = test["start"][:, None] + np.arange(test["y"].shape[1])
    series = test.get("series", np.zeros(len(rows), int))[:, None]

    def errors():
        common = spells(random, (1, rows.max() + 1))
        return (spells(random, (series.max() + 1, rows.max() + 1)) + shared_by_series * common)[series, rows, None]

    for _ in range(MODELS):
        weather = errors()
        models = {name: test["y"] + own * (weather + 0.5 * errors()) for name, own in (("new", size), ("old", 1))}
        against = ds.score(models, metrics="mae,rmse", against="old")["new"]["against"]
        found.append([[against[metric][end] for end in ("low", "high")] for metric in ("mae", "rmse")])
    return np.array(found).T


@pytest.fixture(params=["stride 1", "few blocks", "many series", "three horizons", "series in step", "short test"])
def setting(request, cut):
    options = {"steps": 4, "predict": 8, "eval_stride": 1, "target": "a", "scaler": "none", "shards": False}
    many = panel(dict.fromkeys(map(str, range(3)), 130))
    many = many.loc[many.index.repeat(40)].assign(id=lambda f: f["id"] + "-" + (np.arange(len(f)) % 40).astype(str))
    return {
        "stride 1": lambda: (cut(hourly(4030), **options, split="rest,0,4000"), 0, 0.9),
        "few blocks": lambda: (cut(hourly(120), **options, split="rest,0,90"), 0, 0),
        "many series": lambda: (cut(many, **options, id="id", split="rest,0,40"), 0, 0.9),
        # Three horizons cannot show that the series share no shocks, so the interval has to allow that they do.
        "three horizons": lambda: (cut(many, **options, id="id", split="rest,0,24"), 0, 0.7),
        "series in step": lambda: (cut(many, **options, id="id", split="rest,0,100"), 1, 0),
        "short test": lambda: (cut(many, **options, id="id", split="rest,0,24"), 1, 0),
    }[request.param]()


@pytest.mark.slow
@pytest.mark.lengthy
def test_the_interval_keeps_its_coverage_and_finds_a_better_model(setting):
    ds, shared, least_power = setting
    low, high = intervals(ds, 1, shared)
    assert (((low < 0) & (high > 0)).mean(axis=1) >= 0.9).all()
    if least_power:
        assert ((intervals(ds, 0.9, shared)[1] < 0).mean(axis=1) >= least_power).all()


def test_the_difference_is_of_the_scores_and_too_few_blocks_give_no_interval(cut, cli):
    ds = cut(hourly(200), steps=24, predict=12, split="rest,0,20")
    found = ds.score(against="repeat", metrics="mae")
    difference = found["linear"]["mae"] - found["repeat"]["mae"]
    assert found["linear"]["against"] == {
        "name": "repeat",
        "mae": {"difference": difference, "low": None, "high": None},
    }
    assert "against" not in found["repeat"] and "no interval" in cli("score", ds.path, "--against", "repeat").err
    assert 'did you mean "repeat"' in cli("score", ds.path, "--against", "repaet", status=2).err


def test_series_of_one_calendar_give_no_interval_from_a_single_cutoff(cut):
    frame, options = (
        panel(dict.fromkeys(map(str, range(20)), 40)),
        {"id": "id", "features": "a", "steps": 4, "predict": 4, "split": "rest,0,4"},
    )
    for rows, more, has_interval in ((frame, {}, False), (frame.drop(columns="time"), {"split_by": "each"}, True)):
        compared = cut(rows, **options, **more).score(against="repeat")["linear"]["against"]
        assert (compared["mae"]["low"] is not None) == has_interval
