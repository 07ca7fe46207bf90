"""No value from after a border may change a byte of what is trained on."""

import random

import numpy as np
import pandas as pd
import pytest

from tests.helpers import hourly, panel, training_bytes

MIXING = {
    "resample": ["5h", "D", "B", "W"],
    "tz": ["America/New_York"],
    "gaps": ["fill", "ignore"],
    "missing": ["ffill", "mean", "keep"],
    "scaler": ["standard", "robust"],
    "scale_by": ["series"],
    "split_by": ["each"],
    "zero_fill": ["a"],
    "snap": [True],
    "agg": ["sum", "last"],
}


@pytest.mark.parametrize(
    ("step", "border"),
    [("W", "2013-04-04"), ("D", "2013-04-04 12:00"), ("M", "2013-06-15"), ("15min", "2013-04-04 12:05")],
)
@pytest.mark.parametrize("zone", ["", "+05:30"])
def test_the_bin_that_straddles_a_border_belongs_to_the_later_split(cut, step, border, zone):
    frame = hourly(2000 * 24 if step == "15min" else 9000, start="2013-01-01", freq="5min" if step == "15min" else "h")
    later = frame["time"] >= border
    frame["time"] = frame["time"].astype(str) + zone
    one, other = (
        cut(f, steps=2, resample=step, split=border + (" 00:00" * (len(border) == 10) + zone))
        for f in (frame, frame.assign(a=frame["a"] + 99 * later))
    )
    assert training_bytes(one) == training_bytes(other)


@pytest.mark.parametrize("seed", range(40))
def test_no_later_value_changes_a_byte_of_train(cut, seed):
    draw = random.Random(seed)
    frame = panel({"p": 1500, "q": 1400}, seed, starts=[0, 30])
    frame = pd.concat([frame, frame.sample(20, random_state=seed)]).sample(frac=0.998, random_state=seed)
    frame["time"] += pd.Timedelta(days=30)
    frame.iloc[draw.sample(range(len(frame)), 2), 1] = np.nan
    border = frame["time"].min() + pd.Timedelta(minutes=draw.randrange(1000 * 60, 1150 * 60))
    options = {name: draw.choice(MIXING[name]) for name in draw.sample(list(MIXING), 4)}
    options |= {"steps": 2, "id": "id", "split": str(border), "duplicates": draw.choice(["mean", "last"])}
    if "zero_fill" in options:
        options.pop("gaps", None)
        options.setdefault("agg", "mean")  # A mean that skips absent zeros has to be asked for.
    options.pop("snap" if "resample" in options else "agg", None)
    if "snap" in options:
        frame["time"] += pd.to_timedelta([draw.randrange(1500) for _ in frame.index], "s")
        options["freq"] = "h"
    changed = frame.assign(a=frame["a"].mask(frame["time"] >= border, frame["a"] * 7 + 1))
    assert training_bytes(cut(frame, **options)) == training_bytes(cut(changed, **options))


def test_a_series_that_ends_early_does_not_train_on_later_revisions(cut):
    frame = panel({"short": 50, "long": 100}).assign(issued=lambda f: f["time"] + pd.Timedelta(minutes=30))
    border = frame["time"].min() + pd.Timedelta(hours=70)
    revised = frame[frame["id"] == "short"].assign(issued=border + pd.Timedelta(hours=5))
    options = {"id": "id", "as_of": "issued", "steps": 4, "predict": 2, "split": str(border)}
    one, other = (cut(pd.concat([frame, revised.assign(a=revised["a"] + n)]), **options) for n in (1, 5000))
    assert training_bytes(one) == training_bytes(other)
    assert not one.rows(as_of="latest").equals(other.rows(as_of="latest"))


def test_the_vocabulary_does_not_see_the_rows_of_the_lead(cut):
    frame = hourly(100).assign(sky=["rain", "sun"] * 50)
    frame.loc[69, "sky"] = "fog"
    options = {"steps": 4, "features": "a,sky", "categorical": "sky"}
    assert cut(frame, **options).manifest["vocabularies"]["sky"] == ["fog", "rain", "sun"]
    assert cut(frame, **options, lead=1).manifest["vocabularies"]["sky"] == ["rain", "sun"]


@pytest.mark.parametrize("late", [{"lead": 3}, {"delay": "a=3"}])
def test_nothing_is_fitted_on_what_the_first_window_after_train_cannot_know(cut, late):
    frame = panel({"p": 100, "ends": 69})
    changed = frame.assign(a=frame["a"].mask(frame["time"].isin(frame["time"][67:70]), 1e3))
    one, other = (cut(each, id="id", steps=4, target="a", not_na="1000", **late) for each in (frame, changed))
    assert one.to_frame("linear", "val")["prediction"][0] == other.to_frame("linear", "val")["prediction"][0]
    assert (one.arrays("val")["x"][0] == other.arrays("val")["x"][0]).all()


def test_nothing_is_fitted_on_a_revision_that_is_issued_during_the_lead(cut):
    frame = hourly(100).assign(issued=lambda frame: frame["time"])
    revised = frame[60:61].assign(a=1e3, issued=frame["time"][68])
    dataset = cut(pd.concat([frame, revised]), steps=4, lead=3, as_of="issued", time="time")
    assert dataset.scaler.to_sklearn().data_max_[0] == pytest.approx(frame["a"][:67].max())
    unrevised = cut(frame, steps=4, lead=3, as_of="issued", time="time", missing="error")
    assert dataset.to_frame("linear", "val")["prediction"][0] == unrevised.to_frame("linear", "val")["prediction"][0]
