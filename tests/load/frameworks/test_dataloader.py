import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.data import default_collate

import seqcut
from tests.helpers import assert_same, assert_same_batches, free_port, hourly, panel

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:This process")


@pytest.fixture
def dataset(cut):
    """Epochs of 72 or 73 windows, so of 9 or 10 batches; val ends with a short one."""
    return cut(hourly(338), steps=4, split="294,43", batch_size=8, jitter=True)


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("framework", ["spawn", "lightning", "accelerate", "trainer"])
@pytest.mark.lengthy
def test_a_trainer_needs_no_glue(dataset, framework, ranks):
    environment = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "HF_HUB_OFFLINE": "1"}
    environment |= {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}
    launched = [{"RANK": r, "LOCAL_RANK": r, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"} for r in "01"]
    command = [sys.executable, Path(__file__).with_name("trainers.py"), framework, dataset.path, str(ranks)]
    jobs = [
        subprocess.Popen(command, env=environment | more)
        for more in (launched if ranks > 1 and framework != "spawn" else [{}])
    ]
    try:
        assert [job.wait(400) for job in jobs] == [0] * len(jobs)
    finally:
        for job in jobs:
            job.kill()
    seen, steps = [json.loads(Path(f"seen-{rank}.json").read_text()) for rank in range(ranks)], 9 // ranks

    def starts(epoch, rank):
        return [batch["start"].tolist() for batch in dataset.batches("train", epoch, rank, ranks)][:steps]

    val = dataset.arrays("val")["start"].tolist()
    # The 43 windows of val do not divide, so each rank takes them all. The other two trainers gather them on one rank.
    copies = ranks if framework in ("spawn", "lightning") else 1
    assert [start for own in seen for start in own["val"]] == val * copies
    for rank, own in enumerate(seen):
        whole = [batch for epoch in range(3) for batch in starts(epoch, rank)]
        assert own["whole"] == whole and own["resumed"] == whole[steps + 2 :]
        if framework == "lightning":
            assert own["limited"] == [batch for epoch in range(3) for batch in starts(epoch, rank)[:2]]
            assert own["resumed at an end"] == whole[steps:]
            predicted = [n for batch in dataset.batches("val", 0, rank, ranks) for n in batch["start"].tolist()]
            assert own["predicted"] == predicted * 2 == [val[position] for position in own["positions"]]
            assert own["means"] == [1, 1, 1]
        if framework == "trainer":
            assert set(np.ravel(own["dropping"][-3:])) <= set(dataset.arrays("train", 2)["start"])
    for epoch in range(3) if framework == "trainer" else ():
        shuffled = [start for own in seen for batch in own["shuffled"][epoch * steps :][:steps] for start in batch]
        assert sorted(shuffled) == sorted(
            start for rank in range(ranks) for batch in starts(epoch, rank) for start in batch
        )


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"num_workers": 2},
        {"num_workers": 2, "persistent_workers": True},
        {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "spawn"},
        {"collate_fn": default_collate},
    ],
)
def test_a_plain_loop_moves_on_after_each_full_pass_but_not_after_a_look(dataset, keywords):
    loader = dataset.dataloader(epoch=1, **keywords)
    assert {len(dataset.batches(epoch=epoch)) for epoch in range(1, 5)} == {9, 10}
    for epoch in range(1, 5):
        assert_same(next(iter(loader)), dataset.batches(epoch=epoch)[0])
        assert len(loader) == 9
        assert_same_batches(loader, list(dataset.batches(epoch=epoch))[:9])
    assert loader.state_dict() == {"epoch": 5, "batch": 0}
    loader.load_state_dict({"epoch": 2, "batch": 7})
    assert_same_batches(pickle.loads(pickle.dumps(loader)), list(dataset.batches(epoch=2))[7:9])
    assert_same_batches(loader, list(dataset.batches(epoch=2))[7:9])


def test_an_epoch_of_one_batch_is_not_moved_on_by_a_look(dataset):
    loader = dataset.dataloader(batch_size=100)
    next(iter(loader))
    assert_same_batches([*loader, *loader], [dataset.arrays(epoch=epoch) for epoch in (0, 1)])


@pytest.mark.parametrize("options", [{"mode": "sequential"}, {"group": "team"}, {"min_steps": 1, "scale_by": "window"}])
def test_workers_give_the_batches_of_any_layout(cut, options):
    dataset = cut(panel({"p": 90, "q": 70}).assign(team="t"), id="id", steps=4, batch_size=4, **options)
    loader = dataset.dataloader("test", num_workers=1, time_major=True)
    assert_same_batches([*loader, *loader], list(dataset.batches("test", time_major=True)) * 2)


def test_the_dataset_gives_single_windows_under_chosen_names(dataset):
    windows = dataset.dataloader("val", keys={"past": "x", "labels": "y"}).dataset
    assert len(list(windows)) == len(windows) == 43
    assert_same(windows[-1], {"past": dataset.arrays("val")["x"][-1], "labels": dataset.arrays("val")["y"][-1]})
    with pytest.raises(seqcut.SeqcutError, match="takes no shuffle"):
        dataset.dataloader(shuffle=True)


def test_hugging_face_datasets_opens_parquet_lists(cut, tmp_path):
    import datasets

    dataset = cut(hourly(200), steps=5, missing="ffill", format="parquet-lists")
    found = datasets.Dataset.from_parquet(f"{dataset.path}/test/shard-00000.parquet", cache_dir=str(tmp_path / "cache"))
    assert_same(
        {name: np.asarray(array) for name, array in found.with_format("numpy")[:].items()}, dataset.arrays("test")
    )


def test_a_collate_function_is_given_a_list(dataset):
    assert len(next(iter(dataset.dataloader(collate_fn=lambda windows: [] + windows[:2])))) == 2  # noqa: RUF005


def test_a_transform_may_return_any_nesting_of_arrays(cut):
    def nested(batch, random):
        return {"inputs": [batch["x"], {"marks": batch["x_mark"]}]}, (batch["y"], None)

    dataset = cut(hourly(200), steps=4, predict=2)
    plain, loader = next(iter(dataset.dataloader())), dataset.dataloader(transform=nested)
    torch.testing.assert_close(next(iter(loader)), nested(plain, None))
    torch.testing.assert_close(loader.dataset[1], nested({name: array[1] for name, array in plain.items()}, None))
    with pytest.raises(seqcut.SeqcutError, match="keys= chooses from a dict"):
        next(iter(dataset.dataloader(keys="x", transform=nested)))


def test_an_unknown_style_and_one_without_its_library_are_refused(cut, monkeypatch):
    dataset = cut(hourly(200), steps=4, predict=2)
    with pytest.raises(seqcut.SeqcutError, match='did you mean "gluonts"'):
        dataset.dataloader(style="gluon-ts")
    monkeypatch.setitem(sys.modules, "seqcut.load.styles.darts", None)
    with pytest.raises(seqcut.SeqcutError, match=r'pip install "darts\[torch\]"'):
        dataset.dataloader(style="darts")
