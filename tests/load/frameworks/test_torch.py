import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import seqcut
from tests.helpers import assert_same_batches, hourly

DDP = """
import json, sys
import torch, seqcut
from torch import distributed

rank, folder = int(sys.argv[1]), sys.argv[2]
distributed.init_process_group("gloo", init_method=f"file://{folder}.store", rank=rank, world_size=2)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
data, seen = seqcut.open(folder).dataloader("train"), []
for epoch in range(3):
    data.set_epoch(epoch)
    seen.append([])
    for batch in data:
        (model(batch["x"][:, -1]) - batch["y"][:, 0]).square().mean().backward()
        seen[-1].append(batch["start"].tolist())
print(json.dumps(seen))
distributed.destroy_process_group()
"""


@pytest.fixture
def dataset(cut):
    """Offsets 0 and 1 give 41 windows, in six batches; offsets 2 and 3 give 40, in five."""
    return cut(hourly(166), steps=4, split="1", batch_size=8)


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:This process")
@pytest.mark.parametrize(
    ("workers", "persistent", "context"), [(0, False, None), (2, False, "fork"), (2, True, "fork"), (2, True, "spawn")]
)
def test_a_dataloader_gives_each_epoch_in_order_at_one_length(dataset, workers, persistent, context):
    loader = dataset.dataloader(num_workers=workers, persistent_workers=persistent, multiprocessing_context=context)
    assert {len(dataset.batches(epoch=epoch)) for epoch in range(4)} == {5, 6}
    for epoch in range(4):
        loader.set_epoch(epoch)
        assert len(loader) == 5
        assert_same_batches(loader, list(dataset.batches(epoch=epoch))[:5])


def test_resuming_gives_exactly_the_rest_of_that_epoch(dataset):
    data = dataset.dataloader()
    data.load_state_dict({"epoch": 1, "batch": 3})
    assert_same_batches(data, list(dataset.batches(epoch=1))[3:5])
    data.set_epoch(2)
    assert len(data) == 5


def test_keys_make_tuples(dataset):
    y, x = next(iter(dataset.dataloader(keys=("y", "x"))))
    assert (x.shape, y.shape, x.dtype) == ((8, 4, 2), (8, 1, 2), torch.float32)
    np.testing.assert_array_equal(dataset.inverse(y.requires_grad_()), dataset.inverse(dataset.batches()[0]["y"]))
    with pytest.raises(seqcut.SeqcutError, match='no array "static"'):
        dataset.dataloader(keys=("x", "static"))


def test_two_ddp_processes_end_with_equal_steps(dataset):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    folder = Path(dataset.path).absolute()
    jobs = [subprocess.Popen([sys.executable, "-c", DDP, rank, folder], stdout=-1, env=environment) for rank in "01"]
    try:
        seen = [json.loads(job.communicate(timeout=120)[0]) for job in jobs]
    finally:
        for job in jobs:
            job.kill()
    for epoch in range(3):
        batches = [batch["start"].tolist() for batch in dataset.batches(epoch=epoch)]
        assert [seen[rank][epoch] for rank in (0, 1)] == [batches[0:4:2], batches[1:4:2]]


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_decoder_input_hides_the_future(convert):
    y = convert(np.ones((2, 5, 3), np.float32))
    hidden = seqcut.decoder_input(y, 2)
    assert type(hidden) is type(y) and hidden[1, :, 0].tolist() == [1, 1, 0, 0, 0] and y.all()


@pytest.mark.parametrize("framework", ["torch", "keras", "tensorflow"])
def test_an_absent_framework_is_named(dataset, monkeypatch, framework):
    monkeypatch.setitem(sys.modules, framework, None)
    with pytest.raises(seqcut.SeqcutError, match=f"needs {framework}") as caught:
        getattr(dataset, "dataloader" if framework == "torch" else framework)()
    assert f"[{framework}]" in caught.value.hint


def noisy(batch, rng):
    return batch | {"x": batch["x"] + rng.normal(size=batch["x"].shape).astype("float32")}


def test_a_transform_is_the_same_with_workers_and_for_single_windows(cut):
    mixed = seqcut.mix([cut(hourly(300, seed=seed), steps=4, batch_size=8) for seed in range(2)])
    expected = np.concatenate([batch["x"] for batch in mixed.batches(transform=noisy)])
    for options in ({}, {"num_workers": 2}, {"collate_fn": torch.utils.data.default_collate}):
        found = torch.cat([batch["x"] for batch in mixed.dataloader(transform=noisy, **options)])
        np.testing.assert_array_equal(found, expected[: len(found)])
    np.testing.assert_array_equal(mixed.dataloader(transform=noisy).dataset[11]["x"], expected[11])
    assert mixed.dataloader().dataset[0]["dataset"] in (0, 1)


def test_any_dataset_has_masks_on_request(cut):
    x, x_mask, y_mask = next(iter(cut(hourly(300), steps=4).dataloader(keys=("x", "x_mask", "y_mask"))))
    assert x_mask.shape == x.shape and x_mask.all() and y_mask.all() and y_mask.shape[1:] == (1, 2)
