"""No window holds a value that was unknown at its moment: --lead, --delay, --as-of and --ahead against plain loops."""

import json
import random
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import PLAIN, assert_same, hourly, shared, training_bytes

ROWS, TRAIN = 40, 24
TIMES = pd.date_range("2024-03-01", periods=ROWS + 9, freq="h")


def drawn_tables(seed):
    """A load that is published late and revised, forecasts of the temperature, and options."""
    draw, load, weather = random.Random(seed), [], []
    for site in "pq":
        for row in range(ROWS):
            for late in draw.sample([0.5, 1, 2, 5], draw.randrange(3)) + [0.25] * (draw.random() < 0.93 or row < 2):
                issued = TIMES[row] + pd.Timedelta(hours=late)
                load.append((site, TIMES[row], issued, draw.choice([draw.randrange(99)] * 9 + [np.nan] * (row > 1))))
        for issue in range(-1, ROWS, 3):
            issued = TIMES[0] + pd.Timedelta(hours=issue)
            weather += [(site, TIMES[issue + n], issued, draw.randrange(99), n) for n in range(1, draw.choice([6, 9]))]
    draw.shuffle(load)
    steps = draw.randrange(2, 6)
    options = {
        "steps": steps,
        "predict": draw.randrange(1, 3),
        "lead": draw.randrange(3),
        "label_len": draw.randrange(steps),
    }
    options |= draw.choice([{}, {}, {"missing": "keep"}, {"delay": "load=1"}])
    columns = ["site", "time", "issued"]
    return (
        pd.DataFrame(load, columns=[*columns, "load"]),
        pd.DataFrame(weather, columns=[*columns, "temp", "n"]),
        options,
    )


@pytest.fixture
def dataset_of(cut, saved):
    def made(load, weather, options, **more):
        load = pd.concat(
            [pd.DataFrame({"site": site, "time": TIMES[:ROWS], "issued": TIMES[-1]}) for site in "pq"] + [load]
        )
        joined = weather.drop(columns="time" if "ahead" in more else "n")
        fixed = {
            "id": "site",
            "as_of": "issued",
            "known": "temp",
            "marks": "none",
            "missing": "drop",
            "not_na": "all",
            "split": f"{TRAIN},0,{ROWS - TRAIN}",
        }
        return cut(load, join=saved(joined), **PLAIN | fixed | options | more)

    return made


def known(table, column, site, rows, before):
    """The latest versions of some rows that were issued before a time."""
    table = table[(table["site"] == site) & (table["issued"] < before)].dropna().sort_values("issued")
    latest = dict(zip(table["time"], table[column], strict=True))
    return [latest.get(TIMES[row], np.nan) for row in rows]


def naive_windows(load, weather, options, split):
    steps, lead, overlap, found = options["steps"], options["lead"], options["label_len"], {}
    for number, site in enumerate("pq"):
        for start in range(ROWS - steps - lead - options["predict"] + 1):
            moment, inputs = TIMES[start + steps], list(range(start, start + steps))
            ahead = [start + steps + lead + n for n in range(options["predict"])]
            if not all((row < TRAIN) == (split == "train") for row in ahead):
                continue
            x, x_mark = known(load, "load", site, inputs, moment), known(weather, "temp", site, inputs, moment)
            y = known(load, "load", site, ahead, TIMES[TRAIN if split == "train" else -1])
            y_mark = known(weather, "temp", site, inputs[steps - overlap :] + ahead, moment)
            whole = range(start, ahead[-1] + 1)
            ever = known(load, "load", site, whole, TIMES[-1]) + known(weather, "temp", site, whole, TIMES[-1])
            if "missing" not in options and np.isnan([*x, *y, *x_mark, *y_mark, *ever]).any():
                continue
            if "delay" in options:
                x[-1] = x[-2]
                if split == "train" and ahead[-1] == TRAIN - 1:
                    continue
            found[number, start] = {"x": x, "y": x[steps - overlap :] + y, "x_mark": x_mark, "y_mark": y_mark}
    return found


def windows_of(dataset, split):
    return {(w["series"], w["start"]): w for w in dataset.windows(split)}


@pytest.mark.parametrize("seed", range(16))
def test_each_window_equals_a_filter_of_the_raw_rows(dataset_of, small_memory, seed):
    load, weather, options = drawn_tables(seed)
    if seed % 4 == 1:
        small_memory(blocks=True)
    more = [{}, {"ahead": "n"}, {"part_size": "1kB"}, {"format": "parquet"}][seed % 4]
    dataset = dataset_of(load, weather, options, **more)
    for split in ("train", "test"):
        found, expected = windows_of(dataset, split), naive_windows(load, weather, options, split)
        assert list(found) == list(expected)
        for key, window in expected.items():
            for name, values in window.items():
                np.testing.assert_equal(found[key][name][:, 0], values)
    assert dataset.verify(deep=True)["problems"] == []
    other = {"lead": 1, "steps": options["steps"] + 1}
    fresh = dataset_of(load, weather, options, **more, **other, max_fill=options["steps"])
    assert_same(dataset.recut(**other).arrays("test"), fresh.arrays("test"))


def changed_from(moment, *tables):
    """The tables with other values in all versions from a moment on, and with further versions after it."""
    result = []
    for table in tables:
        column = table.columns[3]
        table = table.assign(**{column: table[column].mask(table["issued"] >= moment, table[column] + 1000)})
        added = (
            table.dropna()
            .drop_duplicates(["site", "time"])
            .assign(**{"issued": moment + pd.Timedelta(minutes=7), column: -5})
        )
        result.append(pd.concat([table, added]))
    return result


@pytest.mark.parametrize("seed", range(12))
def test_later_versions_change_neither_a_window_nor_anything_of_training(dataset_of, saved, seed):
    load, weather, options = drawn_tables(seed)
    options |= [{}, {"missing": "ffill"}, {"missing": "mean"}, {"scale_by": "window"}][seed % 4] | {
        "scaler": "standard"
    }
    dataset = dataset_of(load, weather, options)
    key, window = random.Random(seed).choice(list(windows_of(dataset, "test").items()))
    moment = TIMES[key[1] + options["steps"]]
    if moment >= TIMES[TRAIN]:
        after = windows_of(dataset_of(*changed_from(moment, load, weather), options), "test")[key]
        assert_same(
            {n: after[n] for n in after if n[0] == "x" or n == "y_mark"},
            {n: window[n] for n in window if n[0] == "x" or n == "y_mark"},
        )
    assert training_bytes(dataset_of(*changed_from(TIMES[TRAIN], load, weather), options)) == training_bytes(dataset)
    if "missing" not in options:
        served = dataset.apply(load, at=moment, join=saved(weather.drop(columns="n"))).arrays("test")
        for name in ("x", "x_mark", "y_mark"):
            assert served[name][served["series"] == key[0]].tobytes() == window[name].tobytes()


def test_the_shared_cases_give_their_windows(cli, subtests, tmp_path, monkeypatch):
    monkeypatch.chdir(shared("cases/as-of"))
    for number, case in enumerate(json.loads(Path("cases.json").read_text())):
        with subtests.test(case["why"]):
            plain = "--mode=sliding --shuffle=none --scaler=none --marks=none"
            cli("split", case["file"], "-o", tmp_path / str(number), *shlex.split(f"{plain} {case['flags']}"))
            dataset = seqcut.open(tmp_path / str(number))
            if case["file"] == "snapshots":  # Its first window lies before the first snapshot, so nobody knew it.
                case |= {"x": case["x"][1:], "y": case["y"][1:], "not_yet_known": 1}
            for name, array in dataset.arrays(case["split"]).items():
                assert array.reshape(np.shape(case.get(name, array))).tolist() == case.get(name, array.tolist())
            lost = dataset.manifest["splits"][case["split"]]["lost_windows"]
            assert lost.get("not_yet_known") == case.get("not_yet_known", lost.get("not_yet_known"))


def test_a_lead_is_a_longer_forecast_without_its_first_rows(cut):
    frame, options = hourly(200), {**PLAIN, "steps": 6, "label_len": 2, "min_steps": 3}
    led, long = cut(frame, **options, predict=3, lead=4), cut(frame, **options, predict=7)
    for one, other in ((led.arrays(), long.arrays()), (d.apply(frame, last=True).arrays("test") for d in (led, long))):
        assert_same(
            one, {name: np.delete(a, range(2, 6), axis=1) if name[0] == "y" else a for name, a in other.items()}
        )
    times = cut(frame, steps=6, predict=3, lead=4, origin="10:00").to_frame(np.zeros((1, 3, 2)))
    assert (times["time"][0].hour, times["cutoff"][0].hour) == (10, 5)


def test_late_cells_at_the_end_of_train_are_neither_fitted_nor_trained_on(cut):
    frame, options = hourly(60), {"steps": 5, "predict": 2, "mode": "sliding", "split": "40,0,20", "delay": "A=3"}
    changed, options["not_na"] = frame.assign(a=frame["a"].mask(frame.index >= 37, 1000)), "1000"
    for more in ({}, {"steps": 37}):  # Leaving out the windows that reach those cells would leave none.
        assert training_bytes(cut(changed, **options | more)) == training_bytes(cut(frame, **options | more))


VERSIONS = "day,released,v\n" + "".join(
    f"2024-03-{d:02},2024-03-{d + n:02} 12:00,{d + n}\n" for d in range(1, 20) for n in (0, 2)
)


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (VERSIONS + "2024-03-20,soon,5\n", {}, 'line 40: "soon" in column "released" is not a time'),
        (VERSIONS + "2024-03-01,2024-03-01 12:00,77\n", {}, 'line 40: "77" in column "v" is the same version as "1"'),
        (VERSIONS.replace("12:00", "12:00Z"), {}, 'line 2: "2024-03-01 12:00Z" in column "released" has a zone'),
        (
            VERSIONS,
            {"as_of": None},
            "hint: if the rows are versions, and that column says when each became known, add --as-of",
        ),
        (VERSIONS, {"resample": "W"}, "cannot keep the versions"),
        (VERSIONS, {"delay": "v=2"}, "leaves no input that is known"),
    ],
    ids=range(6),
)
def test_bad_versions_are_refused_with_their_place(refusal, text, options, said):
    assert said in refusal(text, **PLAIN | {"as_of": "released"} | options)


def test_warnings_name_a_leak_and_forecasts_that_reach_too_short(cut, dataset_of, caplog):
    for how in ({"duplicates": "last"}, {"duplicates": "mean"}, {"resample": "D"}):
        with pytest.raises(seqcut.SeqcutError, match="--as-of released"):
            cut(VERSIONS, **PLAIN, **how)
    cut(VERSIONS, **PLAIN, duplicates="last", exclude="released")
    load, weather, _ = drawn_tables(0)
    dataset_of(load, weather, {"steps": 2, "predict": 6})
    assert "reach at most 8 steps of 1 hour ahead when they are issued, and a window needs 6" in caplog.text
