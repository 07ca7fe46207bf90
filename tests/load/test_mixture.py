import pickle

import numpy as np
import pytest

import seqcut
from seqcut.load import mixture
from tests.helpers import assert_same, assert_same_batches, hourly, panel


@pytest.fixture(params=["pooled", "too large to pool"])
def datasets(cut, monkeypatch, request):
    monkeypatch.setattr(mixture, "_MOST_POOLED_BYTES", 10**6 * (request.param == "pooled"))
    monkeypatch.setattr(mixture, "_BLOCK", 50)
    options = {"steps": 4, "predict": 2, "mode": "sliding", "batch_size": 8}
    frames = [(hourly(400), None), (panel({"p": 60, "q": 90}), "id"), (hourly(40, seed=5), None)]
    return [cut(frame, **options, id=name) for frame, name in frames]


def together(batches):
    batches = list(batches)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


@pytest.mark.parametrize(("split", "epoch"), [("train", 0), ("train", 3), ("test", 0)])
def test_an_epoch_holds_each_datasets_epoch_once(datasets, split, epoch):
    found = together(seqcut.mix(datasets).batches(split, epoch))
    for number, ds in enumerate(datasets):
        for name, array in ds.arrays(split, epoch).items():
            np.testing.assert_array_equal(found[name][found["dataset"] == number], array)
    assert (np.diff(found["dataset"]) >= 0).all() == (split == "test")
    assert not found["series"][found["dataset"] != 1].any()


def test_shares_follow_the_weights_and_every_window_gets_its_turn(datasets):
    mixed = seqcut.mix(datasets, [1, 0, 3])
    epochs = [together(mixed.batches(epoch=epoch)) for epoch in range(3)]
    assert np.bincount(epochs[0]["dataset"]) / len(epochs[0]["x"]) == pytest.approx([0.25, 0, 0.75], abs=0.005)
    seen = np.concatenate([found["start"][found["dataset"] == 0] for found in epochs])
    assert set(seen) == set(datasets[0].arrays()["start"])
    assert len(together(mixed.batches("val"))["x"]) == sum(len(ds.windows("val")) for ds in datasets)


@pytest.mark.parametrize("weights", [None, [1, 2, 3]])
def test_ranks_resuming_and_any_order_give_the_same_batches(datasets, weights):
    mixed = pickle.loads(pickle.dumps(seqcut.mix([ds.path for ds in datasets], weights)))
    batches = mixed.batches(epoch=1)
    whole = [{name: array.copy() for name, array in batch.items()} for batch in batches]
    for batch in batches:
        batch["x"][:] = 0
    assert_same_batches([batches[n] for n in reversed(range(len(whole)))], whole[::-1])
    assert_same_batches(mixed.batches(epoch=1, start_batch=5), whole[5:])
    assert_same_batches(mixed.batches(epoch=1, rank=1, world_size=3), whole[1 : len(whole) // 3 * 3 : 3])


@pytest.mark.framework
@pytest.mark.parametrize("workers", [0, 2])
def test_a_mix_has_a_dataloader_that_resumes(datasets, workers):
    mixed = seqcut.mix(datasets)
    loader = mixed.dataloader(num_workers=workers)
    assert_same_batches(loader, mixed.batches())
    assert loader.state_dict() == {"epoch": 1, "batch": 0}
    loader.load_state_dict({"epoch": 4, "batch": 7})
    assert_same_batches(loader, mixed.batches(epoch=4, start_batch=7))


def test_datasets_that_differ_are_refused_by_the_array(datasets):
    with pytest.raises(seqcut.SeqcutError, match=r"y is float32 of shape \(2, 2\) in .*\(3, 2\)"):
        seqcut.mix([datasets[0], datasets[0].recut(predict=3)])
    with pytest.raises(seqcut.SeqcutError, match="has lanes"):
        seqcut.mix([datasets[0].recut(mode="sequential", eval_stride=4)])
    for weights in ([1, 2], [0, 0, 0], [1, -1, 1], [1, np.nan, 1]):
        with pytest.raises(seqcut.SeqcutError, match="weights cannot be"):
            seqcut.mix(datasets, weights)


@pytest.mark.parametrize(
    "options",
    [{"panel": True}, {"min_steps": 2}, {"scale_by": "window"}, {"part_size": "2kB"}, {"predict": 0, "hide": 0.3}],
)
def test_windows_of_any_kind_can_be_mixed(cut, options):
    frames = [panel({"p": rows, "q": rows}, seed=rows) for rows in (70, 120)]
    datasets = [cut(frame, **{"id": "id", "steps": 4, "predict": 2} | options) for frame in frames]
    found = together(seqcut.mix(datasets).batches(batch_size=5))
    for number, ds in enumerate(datasets):
        assert_same(
            {name: array[found["dataset"] == number] for name, array in found.items() if name != "dataset"}, ds.arrays()
        )


def noisy(batch, rng):
    return batch | {"x": batch["x"] + rng.normal(size=batch["x"].shape).astype("float32")}


@pytest.mark.parametrize("mixed", [False, True])
def test_a_transform_gives_the_same_batches_on_any_rank_and_after_resuming(cut, mixed):
    source = cut(hourly(400), steps=4, batch_size=8)
    source = seqcut.mix([source, cut(hourly(300, seed=1), steps=4)]) if mixed else source
    whole, plain = list(source.batches(epoch=1, transform=noisy)), list(source.batches(epoch=1))
    assert_same_batches(source.batches(epoch=1, start_batch=3, transform=noisy), whole[3:])
    share = source.batches(epoch=1, rank=1, world_size=2, transform=noisy)
    assert_same_batches(share, whole[1::2][: len(share)])
    other = source.batches(epoch=2, transform=noisy)[0]["x"] - source.batches(epoch=2)[0]["x"]
    noises = [other, *(one["x"] - two["x"] for one, two in zip(whole[:2], plain, strict=False))]
    assert np.abs(np.corrcoef([noise.ravel() for noise in noises]) - np.eye(3)).max() < 0.5


def test_a_mix_that_would_train_on_test_rows_is_refused(cut, saved):
    frame = hourly(400)
    short = cut(frame[:300], steps=4)
    for leaking in (cut(frame, steps=4), cut(saved(frame[:300]), steps=4, split="0.9,0,0.1", resample="2h")):
        with pytest.raises(seqcut.SeqcutError, match=r"trains on rows that .* holds in val, from 2021-03-09 18"):
            seqcut.mix([short, leaking])
    assert len(seqcut.mix([short, cut(hourly(400, seed=1), steps=4), short.recut(mode="sliding")]).batches())
