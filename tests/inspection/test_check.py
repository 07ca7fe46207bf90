import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import FARM, ROOT, SAMPLES, hourly, shared


def kinds(frame, **options):
    dataset = seqcut.split(frame, out="d", force=True, shards=False, **{"steps": 24, "predict": 6} | options)
    return {(finding["kind"], finding["column"]) for finding in dataset.check()["findings"]}


def sample(name):
    """A frame, its options, a column that varies, and the rows of its first series."""
    if name == "stores":
        frame = pd.read_csv(SAMPLES / "stores.csv", dtype={"store": str}).dropna(subset="sales")
        frame = frame.sort_values(["store", "date"], ignore_index=True)[["date", "store", "sales"]]
        return frame, {"id": "store", "scale_by": "series"}, "sales", (frame["store"] == frame["store"][0]).sum()
    frame = pd.read_csv(FARM if name == "farm" else shared("data/ETTh1.csv"))
    return frame, {}, frame.columns[1], len(frame)


@pytest.mark.parametrize("name", ["farm", "ETTh1", "stores"])
@pytest.mark.parametrize("kind", ["sentinel", "stuck", "drift", "leak", "unseen"])
def test_a_planted_fault_is_found(name, kind):
    frame, options, column, rows = sample(name)
    frame[column] = frame[column].astype(float)
    if kind == "sentinel":
        frame.loc[rows // 3, column], options["not_na"] = -9999, "-9999"
    elif kind == "stuck":
        frame.loc[rows // 3 : rows // 3 + min(rows // 6, 500), column] = frame[column][rows // 3]
    elif kind == "drift":
        frame.loc[int(rows * 0.8) : rows - 1, column] *= 1000
    elif kind == "leak":
        frame["hint"], column = 1.8 * frame[column].shift(-3) + 32, "hint"
    else:
        frame["sky"], column = np.where(frame.index == rows - 2, "fog", "sun"), "sky"
        options["categorical"] = "sky"
    assert (kind, column) in kinds(frame, **options)


@pytest.mark.parametrize("config", sorted((ROOT / "configs").glob("*.toml")), ids=lambda path: path.stem)
def test_the_samples_have_no_finding_but_drift(cli, config, tmp_path):
    for name in ("sample_data", "configs"):
        (tmp_path / name).symlink_to(ROOT / name)
    command = config.read_text().splitlines()[0].replace("ETTh1.csv", str(FARM)).split()[2:]
    cli("check", cli(*command, "--no-shards").out.strip(), "--ignore=drift")


def clean_series(random, rows):
    time, noise = np.arange(rows), lambda: random.normal(size=rows)
    walk, sine = noise().cumsum(), np.sin(time * np.pi / 12)
    return {
        "noise": noise(),
        "walk": walk,
        "twin of the walk": walk + 0.01 * noise(),
        "smooth": noise().cumsum().cumsum(),
        "ramp": time * 0.5,
        "growth": np.exp(time * 6 / rows + 0.05 * noise()),
        "sine": sine,
        "cosine": np.cos(time * np.pi / 12),
        "solar": np.maximum(sine, 0) * random.uniform(0.2, 1, rows),
        "rain": random.exponential(size=rows) * (np.convolve(noise(), np.ones(9), "same") > 4),
        "intermittent": random.poisson(0.05, rows) * random.choice([1, 1, 2, 12], rows),
        "bulk orders": (random.uniform(size=rows) < 0.3) * random.randint(98, 103, rows),
        "late launch": random.poisson(8, rows) * (time > rows // 3),
        "closed sundays": random.normal(500, 5, rows).round() * (time % 7 > 0),
        "counts": random.poisson(3, rows),
        "heavy tail": random.pareto(1.1, rows).round(),
        "flag": (random.uniform(size=rows) < 0.02) * 1,
        "price": 5 + (random.uniform(size=rows) < 0.01).cumsum() % 3,
        "saturated": np.clip(90 + 8 * np.convolve(noise(), np.ones(9) / 3, "same"), 0, 100).round(),
        "coarse": (walk / 2).round(),
        "constant": np.full(rows, 7),
    }


@pytest.mark.parametrize("seed", range(60))
def test_clean_series_of_many_kinds_have_no_finding_but_drift(small_memory, seed):
    random, rows = np.random.RandomState(seed), [150, 1000, 5000][seed % 3]
    frames = [hourly(rows, "").assign(**clean_series(random, rows), id=n) for n in range([1, 4][seed % 2])]
    found = kinds(pd.concat(frames), id="id", scaler=["minmax", "standard"][seed // 6 % 2])
    assert {finding for finding in found if finding[0] != "drift"} == set()
    assert not {("drift", name) for name in ("noise", "sine", "counts", "constant")} & found


def test_findings_do_not_depend_on_where_blocks_end(cut, small_memory):
    frame = hourly(300).assign(
        a=lambda f: f["a"].mask(f.index % 90 == 5, 5000), b=lambda f: f["b"].mask(f.index.isin(range(50, 99)), 3)
    )
    dataset = cut(frame, steps=4, not_na="5000")
    whole = dataset.check()
    small_memory(blocks=True)
    assert dataset.check() == whole and [(f["kind"], f["hint"][:9]) for f in whole["findings"]] == [
        ("sentinel", "--na 5000"),
        ("stuck", "blank tho"),
    ]


def test_new_rows_in_other_units_are_drift(cut, cli, saved):
    dataset, new = cut(hourly(300), steps=4), hourly(60, seed=1)
    assert dataset.apply(new, last=True).check() == {"findings": []}
    for factor in (1815, 0.001):
        cli("apply", dataset.path, saved(new.assign(b=new["b"] * factor)), "-o", factor)
        assert 'drift in test: "b"' in cli("check", factor, status=1).out
    cli("check", factor, "--ignore=drift:a", status=1)
    assert cli("check", factor, "--ignore=drift:B").out.endswith("ok\n")
    cli("check", factor, "--ignore=drfit", status=2)


def test_a_known_column_or_a_feature_may_give_the_answer_away():
    frame = hourly(400).assign(plan=lambda f: f["a"] * 2, kind=np.random.RandomState(0).randint(3, size=400))
    assert kinds(frame, target="a", known="plan") == {("leak", "plan")}
    frame = frame.assign(plan=frame["kind"] * 5 + frame["a"] / 100, name=frame["kind"].map({0: "x", 1: "z", 2: "y"}))
    assert kinds(frame, label_column="kind", predict=0, categorical="name") == {("leak", "plan"), ("leak", "name")}
    frame.loc[399, "kind"] = 9
    assert kinds(frame, label_column="kind", predict=0, features="a") == {("unseen", "kind")}


@pytest.mark.parametrize("name", ["farm", "ETTh1"])
@pytest.mark.parametrize("share", [0.4, 0.9])
def test_a_column_that_is_divided_from_some_date_on_is_found(name, share):
    frame, _, column, rows = sample(name)
    frame.loc[int(rows * share) :, column] /= 100
    assert ("drift", column) in kinds(frame)


def test_the_recurring_frozen_days_of_etth1_are_found():
    frame = sample("ETTh1")[0]
    assert {("stuck", column) for column in ("HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL", "OT")} <= kinds(frame)


DERIVED = {
    "lag 1": (lambda y: y.shift(1), "known", True),
    "lag 23": (lambda y: y.shift(23), "known", True),
    "unshifted mean": (lambda y: y.rolling(24).mean(), "known", True),
    "mean shifted by one": (lambda y: y.shift(1).rolling(7).mean(), "known", True),
    "change": (lambda y: y.diff(), "known", True),
    "centred mean": (lambda y: y.rolling(24, center=True).mean(), "features", True),
    "next change": (lambda y: y.shift(-1) - y, "features", True),
    "lag 24": (lambda y: y.shift(24), "known", False),
    "mean shifted by 24": (lambda y: y.shift(24).rolling(24).mean(), "known", False),
    "trailing mean": (lambda y: y.rolling(24).mean(), "features", False),
}


@pytest.mark.parametrize("name", DERIVED)
def test_a_column_that_is_made_of_the_target_is_a_leak_only_if_it_reaches_the_forecast(cut, name):
    derive, role, leaks = DERIVED[name]
    frame = pd.read_csv(FARM)[:5000]
    frame["made"] = derive(frame["temperature"]).round(3)
    roles = {"features": "temperature", role: "made" if role == "known" else "temperature,made"}
    dataset = cut(frame, steps=24, predict=24, target="temperature", shards=False, **roles)
    found = [each for each in dataset.check()["findings"] if each["kind"] == "leak"]
    assert [(each["column"], "leak" in each["message"]) for each in found] == [("made", True)] * leaks


def test_a_trend_that_leaves_the_training_range_slowly_is_drift():
    rising = np.arange(1000) * 0.1 + np.random.RandomState(0).normal(size=1000)
    assert ("drift", "level") in kinds(hourly(1000).assign(level=rising))
