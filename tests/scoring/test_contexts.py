"""``ds.contexts``, and taking back a table that is keyed by its window ids."""

import io

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.scoring import contexts
from tests.helpers import close, hourly, panel

CASES = {
    "plain": {},
    "scaled by window and anchored": {"scale_by": "window", "anchor": "last"},
    "lead": {"lead": 2, "label_len": 2},
    "holes": {"missing": "ffill"},
    "padded": {"min_steps": 2, "split": "0.5,0,0.5", "mode": "sliding"},
    "panel": {"panel": True},
    "group": {"group": "g"},
}


def shops(holes=False):
    frame = panel({"p": 60, "q": 60}).assign(sky=["sun", "fog", "sun"] * 40, g="one")
    return frame.assign(a=frame["a"].mask(frame.index % 17 == 5)) if holes else frame


def of_shops(cut, case):
    options = {"id": "id", "features": "a,b", "target": "a", "known": "sky", "steps": 5, "predict": 3} | CASES[case]
    return cut(shops(case == "holes"), **options)


@pytest.mark.parametrize("case", CASES)
def test_contexts_equal_a_loop_over_the_windows(cut, case):
    dataset, frame, lead = of_shops(cut, case), shops(case == "holes"), CASES[case].get("lead", 0)
    split = "train" if case == "padded" else "test"
    (past, future), pasts, futures = dataset.contexts(split), [], []
    for series, cutoff in dataset.cutoffs(split).values:
        own = frame[frame["id"] == series.split("/")[-1]].ffill().assign(window=f"{series} after {cutoff}")
        pasts.append(own[own["time"] <= cutoff][-5:][["window", "time", "a", "b", "sky"]])
        futures.append(own[own["time"] > cutoff][: lead + 3][["window", "time", "sky"]])
    for found, expected in ((past, pasts), (future, futures)):
        pd.testing.assert_frame_equal(
            found, pd.concat(expected, ignore_index=True), check_dtype=False, check_exact=True
        )


def repeated(past, steps):
    last = past.groupby("window").tail(1)
    ahead = [last.assign(time=last["time"] + pd.Timedelta(hours=step)) for step in range(1, steps + 1)]
    return pd.concat(ahead)[["window", "time", "a"]].rename(columns={"a": "mine"}).sample(frac=1, random_state=0)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("key", ["window", "unique_id"])
def test_a_table_keyed_by_the_window_is_taken_back(cut, saved, caplog, case, key):
    dataset = of_shops(cut, case)
    table = repeated(dataset.contexts()[0], 3 + CASES[case].get("lead", 0)).rename(columns={"window": key})
    scores = dataset.score(saved(table) if key == "window" else table)
    assert scores["mine"] == close(scores["repeat"]) and "no window of" not in caplog.text
    np.testing.assert_allclose(
        dataset.to_frame(table)["prediction"], dataset.to_frame("repeat")["prediction"], rtol=1e-6
    )


def test_the_same_call_serves_tomorrow_and_folds(cut, saved):
    tomorrow = cut(hourly(60, "a"), steps=5, predict=3).apply(hourly(70, "a"), last=True)
    past, future = tomorrow.contexts()
    assert past["a"].tolist() == hourly(70, "a")["a"][-5:].tolist()
    assert tomorrow.to_frame(repeated(past, 3))["time"].equals(future["time"])
    folds = seqcut.folds(saved(hourly(90, "a")), 2, steps=5, predict=3, split="rest,0,10", out="folds")
    scores = seqcut.score(folds, pd.concat(repeated(fold.contexts()[0], 3) for fold in folds))
    assert scores["mine"] == close(scores["repeat"])


@pytest.mark.parametrize("seed", range(6))
def test_no_cell_of_the_past_was_issued_after_its_moment(cut, seed):
    random, frame = np.random.RandomState(seed), pd.concat([hourly(120, "")] * 3, ignore_index=True)
    frame["issued"] = frame["time"] + pd.to_timedelta(random.randint(1, 300, 360) * 60 + np.arange(360) // 120, "s")
    frame["a"] = (frame["issued"] - frame["time"][0]).dt.total_seconds()  # Each value tells when it was issued.
    options = {"missing": ["keep", "ffill", "mean"][seed % 3], "lead": seed % 2, "eval_stride": 1}
    past = cut(frame, time="time", as_of="issued", steps=8, predict=2, **options).contexts()[0]
    past["moment"] = past.groupby("window")["time"].transform("max") + pd.Timedelta("1h")
    known = past.merge(frame, on="time", suffixes=("", "_issued")).query("issued < moment")
    expected = past.join(known.groupby(["window", "time"])["a_issued"].max(), on=["window", "time"])["a_issued"]
    np.testing.assert_array_equal(past["a"][expected.notna()], expected.dropna())
    assert 0 < expected.isna().mean() < 0.5
    filled = past[expected.isna()]
    if options["missing"] == "keep":
        assert filled["a"].isna().all()
    else:
        assert (filled["a"] < (filled["moment"] - frame["time"][0]).dt.total_seconds()).all()


def test_cat_prints_the_past_and_a_huge_table_is_refused(cut, cli, monkeypatch):
    dataset = of_shops(cut, "plain")
    printed = pd.read_csv(io.StringIO(cli("cat", dataset.path, "--contexts", "--to=csv").out), parse_dates=["time"])
    pd.testing.assert_frame_equal(printed, dataset.contexts()[0], check_dtype=False)
    monkeypatch.setattr(contexts, "MAX_CELLS", 100)
    with pytest.raises(seqcut.SeqcutError, match="--eval-stride"):
        dataset.contexts()


@pytest.mark.parametrize("more", [{}, {"panel": True}, {"part_size": "1kB"}, {"as_of": "issued"}])
def test_a_word_that_train_lacks_stays_as_written(cut, more):
    frame = shops().assign(mood=lambda f: f["sky"])
    frame.loc[[55, 115], ["sky", "mood"]] = "hail"
    frame.loc[[56, 116], "mood"] = None
    options = {"id": "id", "features": "a,mood", "categorical": "mood", "target": "a", "known": "sky"}
    if "as_of" in more:
        early = frame[["time", "id", "sky"]].assign(issued=frame["time"] - pd.Timedelta("9h"))
        frame = pd.concat([frame.assign(issued=frame["time"]), early])
    dataset = cut(frame, time="time", steps=3, predict=1, missing="ffill", eval_stride=1, **options | more)
    past, future = (table.sort_values(["window", "time"]) for table in dataset.contexts())
    assert past[-3:][["mood", "sky"]].values.tolist() == [["hail", "sun"], ["sun", "sun"], ["fog", "fog"]]
    assert dataset.rows(as_of="latest")["mood"][-5:].tolist() == ["hail", "hail", "sun", "fog", "sun"]
    assert past[-6:-3]["mood"].tolist() == ["hail", "hail", "sun"]
    assert future["sky"][-5:].tolist() == ["hail", "sun", "sun", "fog", "sun"]


def test_a_late_column_repeats_what_was_published_and_is_nan_before_that(cut):
    options = {"steps": 4, "min_steps": 1, "predict": 1, "mode": "sliding", "shuffle": "none", "delay": "a=2"}
    frame = hourly(60, "a")
    inputs = cut(frame, **options).contexts("train")[0].groupby("window")["a"].apply(list)
    first, second = frame["a"][:2]
    assert np.isnan(inputs.iloc[1]).all() and inputs.iloc[3] == [first, second, second, second]


def test_a_target_may_be_called_window(cut):
    dataset = cut(hourly(60).rename(columns={"a": "window"}), target="window", steps=4, predict=2)
    table = repeated(dataset.contexts()[0].rename(columns={"window_": "a"}), 2).assign(target_name="window_")
    scores = dataset.score(table)
    assert scores["mine"] == close(scores["repeat"])
