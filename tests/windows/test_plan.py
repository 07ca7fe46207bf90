import math

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests import naive
from tests.helpers import FARM, assert_same, hourly

WORKED = {"steps": 24, "split": "1", "offset": 11, "drop_last": True, "shards": False}


def starts(dataset, split="train", epoch=0):
    return [batch["start"].tolist() for batch in dataset.batches(split, epoch)]


@pytest.mark.parametrize(
    ("options", "counts"),
    [({}, (2528, 79, 0)), ({"predict": 24}, (2496, 78, 31)), ({"mode": "sequential"}, (2528, 79, 0))],
)
def test_worked_figures(cut, options, counts):
    dataset = cut(FARM, **WORKED, **options)
    epoch = dataset.manifest["splits"]["train"]["epochs"][0]
    assert (epoch["windows"], epoch["batches"], epoch["dropped"]) == counts
    if "mode" in options:
        assert starts(dataset)[0][:3] == [11, 1907, 3803]


@pytest.mark.parametrize("seed", range(240))
def test_every_mode_equals_a_naive_loop(cut, seed):
    draw = np.random.RandomState(seed).randint
    mode = ("random", "sliding", "sequential")[seed % 3]
    steps, predict, size, embargo = draw(1, 9), draw(0, 6), draw(1, 7), draw(3)
    label_len = draw(steps + 1) if predict else 0
    stride = steps if mode == "sequential" else draw(1, 12)
    offset, drop_last = draw(stride), bool(draw(2))
    fractions = [(0.7, 0.1, 0.2), (0.6, 0.4, 0), (1, 0, 0), (0.75, 0, 0.25)][draw(4)]
    frame = hourly(draw(10, 260), seed=seed)
    frame = frame.drop(draw(len(frame), size=draw(2) * draw(6)))
    values = frame[["a", "b"]].to_numpy()
    runs = naive.runs(list(frame["time"]), pd.Timedelta(hours=1))

    expected = {}
    for (split, span), fraction in zip(naive.borders(len(frame), fractions).items(), fractions, strict=True):
        train = split == "train"
        apart = stride if train or mode == "sequential" or not predict else predict
        apart = min(apart, stride) if mode == "sliding" else apart
        usable = [s for run in runs if (s := naive.allowed(run, span, steps, predict, 0 if train else embargo))]
        if train or mode == "sequential":
            listed = [start for s in usable for start in naive.strided(s, apart, offset if train else 0)]
        else:  # Val and test are laid back from the end, at a stride that meets every hour of the week.
            apart = max(n for n in range(1, apart + 1) if math.gcd(n, 168) == 1)
            listed = [start for s in usable for start in s[::-apart][::-1]]
        batches = (naive.dealt if mode == "sequential" else naive.batched)(listed, size)
        if mode == "sequential" and train and len(usable) == 1:
            run = usable[0][0], usable[0][-1] + steps + predict
            batches = naive.sequential(run, steps, predict, size, offset) or batches
        if fraction:
            expected[split] = [batch for batch in batches if len(batch) == size or not (train and drop_last)]

    options = {"mode": mode, "steps": steps, "predict": predict, "label_len": label_len, "batch_size": size}
    options |= {"stride": stride, "offset": offset, "drop_last": drop_last, "embargo": embargo, "split": fractions}
    options |= {"shuffle": "none", "scaler": "none", "dtype": "float64", "shards": False, "gaps": "break"}
    if not all(expected.values()):
        with pytest.raises(seqcut.SeqcutError, match=r"no window|empty"):
            cut(frame, **options)
        return
    dataset = cut(frame, **options)
    assert list(dataset.manifest["splits"]) == list(expected)
    forecast = {}
    for split, batches in expected.items():
        assert starts(dataset, split) == batches
        previous = None
        for batch in dataset.batches(split):
            for lane, start in enumerate(batch["start"]):
                cutoff = start + steps
                assert np.array_equal(batch["x"][lane], values[start:cutoff])
                assert ("y" in batch) == bool(predict)
                if predict:
                    assert np.array_equal(batch["y"][lane], values[cutoff - label_len : cutoff + predict])
                for row in range(cutoff, cutoff + predict) if predict else range(start, cutoff):
                    assert forecast.setdefault(row, split) == split
                if mode == "sequential":
                    follows = previous is not None and previous[lane] + steps == start
                    assert batch["reset"][lane] == (not follows or any(run[0] == start for run in runs))
            previous = batch["start"]


def test_a_cycle_of_random_epochs_sees_every_window_once(cut):
    dataset = cut(hourly(1000), steps=24, predict=24, split="1", shards=False)
    cycles = [[dataset.arrays("train", epoch)["start"] for epoch in range(first, first + 24)] for first in (0, 24)]
    for cycle in cycles:
        assert sorted(np.concatenate(cycle)) == list(range(1000 - 47))
    assert [epoch.min() for epoch in cycles[0]] != [epoch.min() for epoch in cycles[1]]


def test_sequential_falls_back_to_dealing_if_any_offset_would_leave_no_batch(cut):
    dataset = cut(hourly(34), steps=4, batch_size=8, mode="sequential", split="1", epochs=4)
    for epoch, about in enumerate(dataset.manifest["splits"]["train"]["epochs"]):
        assert starts(dataset, epoch=epoch) == naive.dealt(list(range(about["offset"], 30, 4)), 8)


def test_shuffling_batches_keeps_each_in_time_order_and_the_short_one_last(cut):
    found = starts(cut(hourly(105), steps=2, mode="sliding", shuffle="batches", batch_size=10, split="1"))
    ordered = naive.batched(list(range(103)), 10)
    assert found != ordered and sorted(found) == ordered and found[-1] == [100, 101, 102]


def test_a_shuffle_buffer_lets_no_window_come_early_by_more_than_its_size(cut):
    order = cut(hourly(302), steps=2, mode="sliding", shuffle_buffer=10, split="1").arrays()["start"]
    assert sorted(order) == list(range(300))
    assert (order - np.arange(300)).max() == 9


def test_no_reshuffle_repeats_epoch_zero(cut):
    fixed, moving = cut(hourly(300), steps=6, no_reshuffle=True), cut(hourly(300), steps=6)
    assert_same(fixed.arrays("train", 5), moving.arrays("train", 0))
    assert starts(moving, epoch=5) != starts(moving)


@pytest.mark.parametrize(
    ("split", "rows"),
    [
        ("50,20,10", [50, 20, 10]),
        ("0.8,0.2", [72, 18]),
        ("0.7,0.2,0.1", [62, 19, 9]),
        ("2021-03-03", [48, 42]),
        ("2021-03-03,2021-03-04 05:30", [48, 30, 12]),
    ],
)
def test_borders_by_count_fraction_and_date(cut, split, rows):
    splits = cut(hourly(90), steps=2, split=split).manifest["splits"]
    assert [about["rows"] for about in splits.values()] == rows


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"split": "70,10,20"}, "--split 0.7,0.1,0.2"),
        ({"split": "150,50,50"}, "needs 250 rows, and there are 200"),
        ({"predict": 24}, "val has no window: it holds 20 rows, and a window forecasts 24"),
        ({"steps": 150}, "150 + 1 = 151"),
        ({"embargo": 20}, "less 20 for --embargo"),
        ({"steps": 24, "drop_last": True}, "--drop-last leaves an epoch empty"),
        ({"offset": 500}, "--offset 500"),
        ({"split": "0,0.5,0.5"}, "--like"),
    ],
)
def test_options_that_leave_a_split_empty_show_why(refusal, options, expected):
    assert expected in refusal(hourly(200), **{"steps": 2} | options)
