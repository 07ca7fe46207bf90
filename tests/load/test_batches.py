import io
import pickle
import queue
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.store import shards
from tests.helpers import assert_same, assert_same_batches, hourly, panel

FRAME = panel({"p": 150, "q": 90, "r": 120}).assign(team=lambda f: f["id"] < "r", size=lambda f: f["id"].map(ord))
KINDS = {
    "random": {"steps": 5, "predict": 3, "label_len": 2, "target": "b", "gaps": "fill", "static": "size"},
    "sliding": {"steps": 4, "mode": "sliding", "shuffle": "batches", "drop_last": True},
    "sequential": {"steps": 3, "mode": "sequential"},
    "rows": {"mode": "rows", "label_column": "a,b", "split_by": "time"},
    "groups": {"steps": 4, "predict": 2, "group": "team", "shuffle_buffer": 5},
    "labelled groups": {"steps": 4, "group": "team", "label_column": "c", "split_by": "each", "mode": "sequential"},
}


def without_rows(dataset):
    shutil.copytree(dataset.path, "copy", ignore=shutil.ignore_patterns("rows"))
    return seqcut.open("copy")


@pytest.mark.parametrize(("form", "compress"), [("npz", False), ("npz", True), ("parquet", False), ("parquet", True)])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_an_epoch_cut_from_the_rows_equals_its_shards(cut, cli, kind, form, compress):
    options = KINDS[kind] | {"id": "id", "batch_size": 4, "format": form, "compress": compress}
    frame = FRAME.assign(c=FRAME["time"].dt.day).drop([20, 21])
    rows = cut(frame, **options, shards=False)
    written = cut(frame, **options, epochs=3, shard_size="3kB")
    assert len(written.manifest["splits"]["train"]["epochs"][2]["shards"]) > 1
    cli("verify", written.path, "--deep")
    stored = without_rows(written)
    for split, epoch in [("train", 0), ("train", 2), ("val", 0), ("test", 0)]:
        assert_same(stored.arrays(split, epoch), rows.arrays(split, epoch))
        other = {"rank": 1, "world_size": 2} | ({} if options.get("mode") == "sequential" else {"batch_size": 3})
        for keywords in ({}, other):
            assert_same_batches(stored.batches(split, epoch, **keywords), rows.batches(split, epoch, **keywords))
        assert_same(stored.windows(split, epoch)[-2], rows.windows(split, epoch)[-2])
    with pytest.raises(seqcut.SeqcutError, match="epoch 3 of train was not written"):
        stored.batches("train", 3)


def starts(batches):
    assert len(batches) == len(list(batches))
    return [batch["start"].tolist() for batch in batches]


def test_ranks_stay_in_step_in_training_and_see_everything_in_evaluation(cut):
    dataset = cut(hourly(300), steps=2, mode="sliding", batch_size=8)
    for split in ("train", "test"):
        everything = starts(dataset.batches(split))
        assert len(everything) % 3
        kept = everything[: len(everything) // 3 * 3] if split == "train" else everything
        for rank in range(3):
            assert starts(dataset.batches(split, rank=rank, world_size=3)) == kept[rank::3]
            assert starts(dataset.batches(split, rank=rank, world_size=3, start_batch=2)) == kept[rank::3][2:]


def test_sequential_ranks_share_out_lanes(cut):
    dataset = cut(hourly(310).drop(50), steps=3, mode="sequential", batch_size=6)
    for split in ("train", "test"):
        everything = starts(dataset.batches(split))
        assert len(everything[-1]) < 6
        kept = everything[:-1] if split == "train" else everything
        for rank in range(3):
            expected = [lanes for batch in kept if (lanes := batch[2 * rank : 2 * rank + 2])]
            assert starts(dataset.batches(split, rank=rank, world_size=3)) == expected


def test_another_batch_size_keeps_the_order(cut):
    dataset = cut(hourly(300), steps=2)
    found = starts(dataset.batches(epoch=4, batch_size=7))
    assert np.concatenate(found).tolist() == dataset.arrays(epoch=4)["start"].tolist()
    assert {len(batch) for batch in found[:-1]} == {7}


def test_a_long_epoch_is_the_same_in_batches_and_as_a_whole(cut):
    dataset = cut(hourly(70_000, "a"), steps=1, mode="sliding", split="1", shards=False, batch_size=1000)
    assert np.concatenate(starts(dataset.batches())).tolist() == dataset.arrays()["start"].tolist()


def test_time_major_swaps_only_arrays_with_a_time_axis(cut):
    dataset = cut(FRAME, id="id", **KINDS["random"])
    plain, swapped = dataset.batches()[0], dataset.batches(time_major=True)[0]
    assert_same(swapped, {n: np.ascontiguousarray(a.swapaxes(0, 1)) if a.ndim == 3 else a for n, a in plain.items()})
    assert all(array.flags.c_contiguous for array in (*plain.values(), *swapped.values()))


def test_single_windows_are_the_epoch_and_travel_light(cut):
    dataset = cut(hourly(5000), steps=50, mode="sliding", shards=False)
    windows, arrays = dataset.windows(epoch=1), dataset.arrays(epoch=1)
    assert len(windows) == len(arrays["x"])
    for number in (0, 77, -1):
        assert_same(windows[number], {name: np.asarray(array[number]) for name, array in arrays.items()})
    with pytest.raises(IndexError):
        windows[len(windows)]
    # This is how a DataLoader hands a dataset to a spawned worker.
    assert len(pickle.dumps(windows)) < 10_000


@pytest.mark.parametrize("from_shards", [False, True])
def test_batches_are_safe_to_modify(cut, from_shards):
    dataset = cut(hourly(200), steps=4)
    dataset = without_rows(dataset) if from_shards else dataset
    batches, before = dataset.batches(), list(dataset.batches())
    for batch in batches:
        for array in batch.values():
            array[...] = 0
    assert_same_batches(batches, before)


@pytest.mark.parametrize(
    ("mode", "keywords", "expected"),
    [
        ("random", {"split": "validation"}, 'no split "validation"'),
        ("random", {"epoch": -1}, "no epoch -1"),
        ("random", {"rank": 2, "world_size": 2}, "no rank 2"),
        ("random", {"start_batch": 99}, "start_batch is 99"),
        ("random", {"world_size": 50}, "50 ranks"),
        ("random", {"batch_size": 0}, "cannot be 0"),
        ("sequential", {"batch_size": 8}, "4 lanes"),
        ("sequential", {"world_size": 3}, "world_size of 3"),
    ],
)
def test_impossible_requests_are_refused(cut, mode, keywords, expected):
    with pytest.raises(seqcut.SeqcutError, match=expected):
        cut(hourly(200), steps=4, mode=mode, batch_size=4).batches(**keywords)


@pytest.mark.parametrize("damage", ["flip", "cut", "remove"])
@pytest.mark.parametrize("name", ["val/shard-00000.npz", "val/shard-00000.parquet", "rows/features.npy"])
def test_the_loader_names_a_damaged_file(cut, name, damage):
    dataset = cut(hourly(200), steps=4, format="parquet" if "parquet" in name else "npz")
    dataset = dataset if name.startswith("rows") else without_rows(dataset)
    file = Path(dataset.path, name)
    data = bytearray(file.read_bytes())
    data[300] ^= 1
    file.unlink() if damage == "remove" else file.write_bytes(data if damage == "flip" else data[:200])
    with pytest.raises(seqcut.SeqcutError, match=name):
        list(dataset.batches("val"))


def test_inverse_gives_each_series_its_own_units(cut):
    dataset = cut(FRAME, id="id", steps=4, predict=2, scale_by="series", target="b,a")
    batch = dataset.batches()[0]
    rows = np.array([0, 150, 240])[batch["series"], None] + batch["start"][:, None] + [4, 5]
    expected = FRAME[["b", "a"]].to_numpy()[rows]
    found = dataset.inverse(batch["y"], batch["series"])
    assert found.dtype == np.float64
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    swapped = dataset.inverse(batch["y"].swapaxes(0, 1), batch["series"], time_major=True)
    np.testing.assert_allclose(swapped, found.swapaxes(0, 1))
    name = "pqr"[batch["series"][0]]
    np.testing.assert_allclose(dataset.inverse(batch["y"][0, :, 1:], name, ["A"]), found[0, :, 1:])
    for arguments, message in [
        ((batch["y"],), "none is given"),
        ((batch["x"], 0), "last axis"),
        ((batch["y"], "z"), "no series"),
    ]:
        with pytest.raises(seqcut.SeqcutError, match=message):
            dataset.inverse(*arguments)


def test_the_next_shard_is_fetched_while_this_one_is_read(cut, monkeypatch):
    dataset, fetched = cut(hourly(900), steps=4, shard_size=1, out="memory://prefetched"), queue.Queue()
    read = shards.read
    monkeypatch.setattr(shards, "read", lambda *arguments: fetched.put(arguments[1].path) or read(*arguments))
    dataset.batches()[0]
    assert [fetched.get(timeout=30)[-9:] for _ in range(2)] == ["00000.npz", "00001.npz"] and fetched.empty()


@pytest.mark.parametrize("scale_by", ["series", "window"])
def test_a_time_major_batch_as_long_as_the_horizon_is_inverted_along_the_right_axis(cut, scale_by):
    dataset = cut(panel({"p": 99, "q": 99}), id="id", steps=6, predict=4, batch_size=4, scale_by=scale_by)
    plain, turned = dataset.batches()[0], dataset.batches(time_major=True)[0]
    assert plain["y"].shape == turned["y"].shape and len(set(plain["series"])) == 2
    expected = dataset.inverse(plain["y"], batch=plain)
    np.testing.assert_array_equal(dataset.inverse(turned["y"], batch=turned), expected.swapaxes(0, 1))


def test_small_values_beside_huge_ones_come_back_as_the_file_had_them(cut):
    frame = panel({"p": 99, "q": 99})
    frame["a"] += 5e7 * (frame["id"] == "q")
    dataset = cut(frame, id="id", steps=4, predict=2, target="a")
    assert dataset.rows()["a"].tolist() == pd.read_csv(io.StringIO(frame.to_csv()))["a"].tolist()
    keyed = dataset.to_frame(dataset.arrays("test")["y"])
    assert keyed["actual"].isin(frame["a"]).all()
    perfect = keyed.assign(prediction=keyed["actual"]).drop(columns="actual")
    assert dataset.score({"perfect": perfect})["perfect"]["smape"] == 0
