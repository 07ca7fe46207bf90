"""Every option that chooses, pads, scales or labels windows, drawn together and compared with plain loops."""

import io
import random
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests import naive
from tests.helpers import assert_same, contents, hourly, panel

HOUR = pd.Timedelta(hours=1)


def drawn_case(seed):
    draw = random.Random(seed)
    frame = panel(
        {name: draw.choice([4, 70, 90, 110]) for name in "pqr"} | {"s": 100}, seed, [draw.randrange(9) for _ in "pqrs"]
    )
    frame[["a", "b"]] = frame[["a", "b"]].abs()
    frame["kind"] = np.repeat([draw.randrange(3) for _ in frame.index], draw.choice([2, 9]))[: len(frame)]
    frame["state"] = [draw.choices(["ok", "bad"], [30, 1])[0] for _ in frame.index[1:]] + ["ok"]
    frame["w"] = [draw.choice([0, 1, 5]) for _ in frame.index]
    frame.loc[draw.sample(list(frame.index), 2), "a"] = np.nan
    frame = frame.drop(draw.sample(list(frame.index), 2)).reset_index(drop=True)

    steps, labelled = draw.randrange(2, 8), draw.random() < 0.4
    options = {"id": "id", "features": "a,b", "steps": steps, "split_by": "each", "dtype": "float64", "batch_size": 4}
    options |= {"gaps": "break"}
    options |= {"scaler": draw.choice(["minmax", "standard", "robust", "maxabs"]), "embargo": draw.randrange(2)}
    options |= {"format": draw.choice(["npz", "parquet", "parquet-lists"]), "shard_size": draw.choice(["1MB", "12kB"])}
    if labelled:
        options |= {
            "label_column": "kind",
            "predict": 0,
            "label_rule": draw.choice(["last", "majority", "max", "pure"]),
        }
    else:
        options |= {
            "predict": draw.randrange(1, 4),
            "label_len": draw.randrange(steps + 1),
            "target": draw.choice(["a,b", "b"]),
        }
    maybe = {
        "min_steps": draw.randrange(1, steps + 1),
        "log1p": "b",
        "scale_by": "window",
        "train_where": "state=ok",
        "missing": "keep",
    }
    options |= {name: value for name, value in maybe.items() if draw.random() < 0.35}
    options |= draw.choice([{}, {}, {"balance": "class" if labelled else "series"}, {"weight": "w"}])
    stride = draw.randrange(1, 6)
    options |= draw.choice(
        [
            {"origin": draw.choice(["end", "06:00"])},
            {"stride": stride, "jitter": True, "eval_stride": 1},
            {"mode": "sliding", "eval_stride": 1},
        ]
    )
    options |= draw.choice(
        [
            {"split": "0.5,0.25,0.25"},
            {"split": "rest,25,25"},
            {"split": "rest,25", "test_where": "id=s"},
            {"split": "rest,25,25", "fold_step": 7},
        ]
    )
    return frame, options


def spans(name, rows, options, sooner):
    if "rest" not in options["split"]:
        return naive.borders(rows, (0.5, 0.25, 0.25))
    end = max(rows - sooner, 0)
    val, test = max(end - 50, 0), max(end - 25, 0)
    if "test_where" in options:
        val, test = (0, 0) if name == "s" else (test, end)
    return {"train": (0, val), "val": (val, test), "test": (test, end)}


def floored(inputs, own_training, all_training, kind):
    """A window's scales, each at least a tenth of what its series has in training, or else all series."""
    scales = []
    for name, cells in zip("ab", inputs.T, strict=True):
        trained = own_training[name].dropna() if own_training[name].notna().any() else all_training[name].dropna()
        scale = naive.scaler(cells[~np.isnan(cells)], kind, flat=0)[1]
        scales.append(max(scale, naive.scaler(trained, kind)[1] / 10))
    return np.array(scales)


def expected_windows(frame, options, sooner):
    """For each split, the arrays of every allowed window by its series and start."""
    steps, predict, lead = options["steps"], options["predict"], options.get("label_len", 0)
    frame = frame.assign(b=np.log1p(frame["b"])) if "log1p" in options else frame
    series = [(rows.reset_index(), spans(name, len(rows), options, sooner)) for name, rows in frame.groupby("id")]
    training = pd.concat(rows[: span["train"][1]] for rows, span in series)
    training = training[training["state"] == "ok"] if "train_where" in options else training
    found = {split: {} for split in ("train", "val", "test")}
    for number, (rows, span) in enumerate(series):
        values, kinds, times = rows[["a", "b"]].to_numpy(), list(rows["kind"]), list(rows["time"])
        for split, (low, high) in span.items():
            own = {}
            for run in naive.runs(times, HOUR, None if "missing" in options else list(rows["a"].notna())):
                for start in range(run[0] - steps + options.get("min_steps", steps), run[1] - steps - predict + 1):
                    first, cutoff = max(start, run[0]), start + steps
                    owned = range(cutoff, cutoff + predict) if predict else range(first, cutoff)
                    if owned[0] < low + options["embargo"] * (split != "train") or owned[-1] >= high:
                        continue
                    if options.get("label_rule") == "pure" and len(set(kinds[first:cutoff])) > 1:
                        continue
                    if (
                        split == "train"
                        and "train_where" in options
                        and "bad" in set(rows["state"][first : cutoff + predict])
                    ):
                        continue
                    if options.get("origin") == "06:00" and times[owned[0]].hour != 6:
                        continue
                    basis = values[first:cutoff] if "scale_by" in options else training[["a", "b"]].to_numpy()
                    center, scale = np.array([naive.scaler(c[~np.isnan(c)], options["scaler"]) for c in basis.T]).T
                    if "scale_by" in options and options["scaler"] != "none":
                        scale = floored(basis, training[training["id"] == rows["id"][0]], training, options["scaler"])
                    padded = np.vstack(
                        [np.zeros((first - start, 2)), (values[first : cutoff + predict] - center) / scale]
                    )
                    targets = [1] if options.get("target") == "b" else [0, 1]
                    weight = rows["w"][cutoff - (not predict)] * rows["w"][cutoff : cutoff + predict].all()
                    window = {"x": padded[:steps], "weight": weight, "pad": first - start}
                    window["y"] = (
                        padded[steps - lead :, targets]
                        if predict
                        else naive.label(kinds[first:cutoff], options["label_rule"])
                    )
                    if predict:
                        window["original"] = values[cutoff : cutoff + predict, targets]
                    own[number, start] = window
            found[split] |= dict(list(own.items())[-1:]) if options.get("origin") == "end" else own
    return found


def check(dataset, options, expected):
    assert dataset.verify(deep=True)["problems"] == []
    shutil.copytree(dataset.path, copy := f"{dataset.path}-shards", ignore=shutil.ignore_patterns("rows"))
    for split, windows in expected.items():
        arrays = dataset.arrays(split)
        assert_same(seqcut.open(copy).arrays(split), arrays)
        epochs = [dataset.arrays(split, epoch) for epoch in range(options.get("stride", 1) if split == "train" else 1)]
        keys = [key for epoch in epochs for key in zip(epoch["series"].tolist(), epoch["start"].tolist(), strict=True)]
        if split == "train" and options.keys() & {"balance", "weight"}:
            # Jitter gives a stretch of starts that is shorter than the stride one window in every epoch.
            stretches = Counter((series, start - place) for place, (series, start) in enumerate(windows))
            assert len(keys) == sum(max(size, options.get("stride", 1)) for size in stretches.values())
            assert all(windows[key]["weight"] or "balance" in options for key in keys)
        else:
            assert (sorted(set(keys)) if split == "train" else keys) == list(windows)
        about = dataset.manifest["splits"][split]
        assert (about["possible_windows"], about["series"]) == (len(windows), len({series for series, _ in windows}))
        if not options["predict"]:
            assert about["classes"] == Counter(map(str, arrays["y"]))
        original = dataset.inverse(arrays["y"], batch=arrays) if options["predict"] else None
        for place, key in enumerate(keys[: len(arrays["x"])]):
            window = windows[key]
            for name in "xy":
                np.testing.assert_allclose(arrays[name][place], window[name], atol=1e-9)
            if "min_steps" in options:
                assert (
                    not arrays["x_mark"][place, : window["pad"]].any()
                    and not arrays["x_mask"][place, : window["pad"]].any()
                )
                assert arrays["x_mask"][place, window["pad"] :, 1].all()
            if original is not None:
                back = original[place, -options["predict"] :]
                back[:, -1] = np.log1p(back[:, -1]) if "log1p" in options else back[:, -1]
                np.testing.assert_allclose(back, window["original"], atol=1e-7)
        if len(dataset.batches(split)) >= 2:
            shares = [list(dataset.batches(split, rank=rank, world_size=2)) for rank in (0, 1)]
            for number, batch in enumerate(list(dataset.batches(split))[: sum(map(len, shares))]):
                assert_same(shares[number % 2][number // 2], batch)


@pytest.mark.parametrize("seed", range(120))
def test_every_option_of_an_experiment_equals_a_naive_loop(saved, small_memory, seed):
    frame, options = drawn_case(seed)
    if seed % 4 == 0:
        small_memory(blocks=True)
    expected = [expected_windows(frame, options, sooner) for sooner in ([7, 0] if "fold_step" in options else [0])]

    def made():
        path = saved(frame)
        return (
            seqcut.folds(path, 2, out="d", **options)
            if "fold_step" in options
            else [seqcut.split(path, out="d", **options)]
        )

    trains = [fold["train"] for fold in expected]
    weightless = "weight" in options and not all(any(w["weight"] for w in train.values()) for train in trains)
    if weightless or not all(all(fold.values()) for fold in expected):
        with pytest.raises(seqcut.SeqcutError, match=r"no window|too few|add up to 0"):
            made()
        return
    for dataset, windows in zip(made(), expected, strict=True):
        check(dataset, options, windows)


@pytest.mark.parametrize("seed", range(40))
def test_stride_jittered_epochs_hold_every_window_once_and_are_cut_again_alike(cut, seed):
    draw = random.Random(seed)
    frame = hourly(draw.randrange(200, 500))
    frame = frame.drop(draw.sample(range(len(frame)), draw.choice([0, 3, 60])))
    stride, options = draw.randrange(1, 40), {"steps": 2, "split": "1", "seed": draw.randrange(2**40)}
    dataset = cut(frame, **options, stride=stride, jitter=True, epochs=2)
    every = sorted(cut(frame, **options, mode="sliding").arrays()["start"])
    runs = np.split(every, np.flatnonzero(np.diff(every) > 1) + 1)
    short, long = [run for run in runs if len(run) < stride], [n for run in runs if len(run) >= stride for n in run]
    for cycle in (0, stride):
        epochs = [dataset.arrays("train", cycle + epoch)["start"] for epoch in range(stride)]
        held = np.concatenate(epochs)
        assert sorted(set(held)) == every and sorted(held[np.isin(held, long)]) == long
        assert all(np.isin(epoch, run).sum() == 1 for epoch in epochs for run in short)
        assert {len(epoch) - len(short) for epoch in epochs} <= {len(long) // stride, -(-len(long) // stride)}
    assert dataset.manifest["splits"]["train"]["fewest_windows"] == len(long) // stride + len(short)
    assert dataset.verify(deep=True)["recut_windows"] == len(dataset.windows()) + len(dataset.windows(epoch=1))
    assert_same(seqcut.open(dataset.path).arrays(epoch=77), dataset.arrays(epoch=77))


@pytest.mark.parametrize("lengths", [{"p": 9000}, dict.fromkeys(range(600), 47)])
def test_a_jittered_epoch_starts_at_every_hour(cut, lengths):
    frame = pd.concat(hourly(rows).assign(id=name) for name, rows in lengths.items())
    starts = cut(frame, id="id", steps=24, split="1", jitter=True).arrays()["start"]
    assert len(set(starts % 24)) >= 23


@pytest.mark.parametrize(
    ("freq", "steps", "stride"),
    [("h", 24, 23), ("h", 28, 25), ("D", 14, 13), ("B", 10, 9), ("W", 26, 25), ("MS", 12, 11), (None, 10, 9)],
)
def test_jitter_chooses_an_evaluation_stride_that_shares_no_factor_with_the_cycle(cut, freq, steps, stride):
    frame = hourly(400, freq=freq or "h").drop(columns=[] if freq else "time")
    for _ in range(2):  # The second time, it is up to date.
        assert cut(frame, steps=steps, predict=steps, jitter=True, out="d").manifest["options"]["eval_stride"] == stride


@pytest.mark.parametrize(("options", "hours"), [({}, range(12, 25)), ({"jitter": False}, [1]), ({"offset": 3}, [1])])
def test_an_epoch_starts_at_all_hours_unless_one_offset_is_asked_for(cut, options, hours):
    assert len(set(cut(hourly(1500), steps=24, **options).arrays()["start"] % 24)) in hours


@pytest.mark.parametrize(("origin", "times"), [("00:00", "%H:%M"), ("Mon", "%a %H:%M"), ("sunday 2:00", "%a %H:%M")])
def test_an_origin_keeps_to_the_wall_clock_through_its_changes(cut, origin, times):
    time = pd.date_range("2021-03-01", "2021-11-30", freq="h", tz="Europe/Berlin")
    dataset = cut(
        hourly(len(time)).assign(time=time), steps=5, split="1", origin=origin, tz="Europe/Berlin", shuffle="none"
    )
    wanted = {"Mon": "Mon 00:00", "sunday 2:00": "Sun 02:00"}.get(origin, origin)
    assert dataset.arrays(epoch=3)["start"].tolist() == np.flatnonzero(time[5:].strftime(times) == wanted).tolist()


@pytest.mark.parametrize("how", [{"balance": "class"}, {"balance": "series"}, {"weight": "w"}])
def test_draws_keep_their_proportions_and_the_size_of_the_epoch(cut, how):
    frame = panel({"p": 1800, "q": 200})
    frame = frame.assign(kind=(frame.index % 10 == 0) * 1, w=np.where(frame["id"] == "p", 1, 3) * (frame.index % 2))
    options = {"id": "id", "steps": 4, "label_column": "kind", "split": "1", "features": "a"}
    dataset, plain = cut(frame, **options, **how), cut(frame, **options)
    epochs = [dataset.arrays(epoch=epoch) for epoch in range(40)]
    assert [len(epoch["y"]) for epoch in epochs] == [len(plain.windows(epoch=epoch)) for epoch in range(40)]
    share = np.mean(np.concatenate([epoch["y" if how.get("balance") == "class" else "series"] for epoch in epochs]))
    assert share == pytest.approx(0.25 if "weight" in how else 0.5, abs=0.012)
    assert len(set(np.concatenate([epoch["start"][epoch["series"] == 1] for epoch in epochs]))) >= 95
    assert_same(seqcut.open(dataset.path).arrays(epoch=39), epochs[39])


@pytest.mark.parametrize("scaler", ["minmax", "standard", "robust", "maxabs"])
def test_a_forecast_row_has_no_part_in_how_its_window_is_scaled(cut, scaler):
    frame, options = (
        hourly(30),
        {"steps": 8, "predict": 2, "split": "rest,0,2", "origin": "end", "scale_by": "window", "scaler": scaler},
    )
    changed = frame.assign(a=frame["a"].mask(frame.index > 27, 1e4))
    one, other = (cut(each, **options).arrays("test") for each in (frame, changed))
    assert [name for name in one if not np.array_equal(one[name], other[name])] == ["y"]


def test_a_flat_window_has_a_tenth_of_the_training_scale_and_large_values_keep_their_digits(cut):
    frame = hourly(30).assign(a=0.1, b=1e9 + np.arange(30) / 8)
    arrays = cut(frame, steps=9, split="1", scale_by="window", scaler="standard", features="a,b").arrays()
    assert np.allclose(arrays["y_scale"][:, 0], 0.1) and np.allclose(arrays["x"][..., 1].std(axis=1), 1)


@pytest.mark.parametrize("options", [{"mode": "sequential"}, {"group": "team"}, {"time_major": True}])
def test_window_scaling_and_logarithms_are_undone_in_every_layout(cut, cli, options):
    frame = panel({"p": 60, "q": 60}).assign(team="t", a=lambda f: f["a"].abs())
    time_major = options.pop("time_major", False)
    dataset = cut(frame, id="id", steps=5, predict=3, target="a", log1p="a", scale_by="window", batch_size=2, **options)
    batch, cells = dataset.batches("test", time_major=time_major)[0], set(frame["a"])
    assert set(dataset.inverse(batch["y"], batch=batch).round(2).flat) <= cells
    rows = pd.read_csv(io.StringIO(cli("cat", dataset.path, "--unscaled", "--to=csv").out))
    assert set(rows["x[0].a"].round(9)) | set(rows["y[2].a"].round(9)) <= cells
    with pytest.raises(seqcut.SeqcutError, match="scaled by window"):
        dataset.inverse(batch["y"])


def test_the_scikit_learn_scaler_undoes_the_logarithm_too(cut):
    frame = hourly(60).assign(a=lambda f: f["a"].abs())
    dataset = cut(frame, steps=1, split="1", shuffle="none", log1p="a", dtype="float64")
    x, scaler = dataset.arrays()["x"][:, 0], dataset.scaler.to_sklearn()
    np.testing.assert_allclose(scaler.inverse_transform(x), frame[["a", "b"]][:-1])
    np.testing.assert_allclose(scaler.transform(frame[["a", "b"]][:-1].to_numpy()), x, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"jitter": True, "offset": 1}, "drop --offset"),
        ({"jitter": True, "mode": "sliding"}, "random mode"),
        *(
            ({"origin": "end", name: value}, "--origin")
            for name, value in {"stride": 1, "offset": 0, "jitter": True, "mode": "sequential"}.items()
        ),
        ({"origin": "00:30"}, "none falls at --origin 00:30"),
        ({"origin": "noon"}, "--origin cannot be"),
        ({"origin": "Mon", "time": "none"}, "no dates"),
        ({"min_steps": 9}, "lower --min-steps"),
        ({"weight": "w"}, 'line 7: -2 in column "w" is a negative weight'),
        ({"log1p": "w"}, 'line 7: -2 in column "w" has no log'),
        ({"test_where": "id=z"}, '"z" never occurs'),
        ({"test_where": "w=-2"}, "would leak"),
        ({"test_where": "id=q", "val_where": "id=p,q"}, "both"),
        ({"test_where": "id=q", "split": "0.7,0.1,0.2"}, "3 parts"),
        ({"split": "rest,50,50"}, "leaves no rest"),
        ({"scale_by": "window", "features": "a", "target": "b"}, "no feature"),
        ({"balance": "class"}, "need labels"),
        ({"label_column": "b", "label_rule": "pure", "split_by": "time"}, "needs classes"),
        ({"folds": 2}, "seqcut.folds"),
    ],
)
def test_an_option_that_cannot_work_is_refused_and_nothing_is_written(refusal, tmp_path, options, expected):
    frame = panel({"p": 90, "q": 90}).assign(w=lambda f: np.where(f.index == 5, -2, 1))
    assert expected in refusal(frame, id="id", steps=3, **options)
    assert not contents(tmp_path / "dataset0")
