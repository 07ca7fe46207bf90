"""Reading shards from threads, forks and shuffling trainers, and while the dataset is replaced."""

import os
import shutil
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import seqcut
from seqcut.store import rows, shards
from tests.helpers import assert_same_batches, hourly

SMALL = {"steps": 4, "mode": "sliding", "batch_size": 4, "split": "1"}


@pytest.fixture
def remote(cut, tmp_path):
    """A dataset of some 25 shards of four batches, and the batches that it holds."""
    frame = hourly(400)
    return cut(frame, **SMALL, shard_size=8000, out=f"memory://{tmp_path}"), list(cut(frame, **SMALL).batches())


def test_threads_may_share_the_batches(remote):
    dataset, expected = remote
    order = np.random.RandomState(0).randint(len(expected), size=3000)
    with ThreadPoolExecutor(8) as pool:
        assert_same_batches(pool.map(dataset.batches().__getitem__, order), [expected[number] for number in order])


def test_a_shuffling_reader_fetches_a_shard_about_once(remote, monkeypatch):
    fetched, read = Counter(), shards.read
    monkeypatch.setattr(shards, "read", lambda *arguments: fetched.update([str(arguments[1])]) or read(*arguments))
    batches, order = remote[0].batches(), np.random.RandomState(0).permutation(len(remote[1]))
    assert_same_batches(map(batches.__getitem__, order), [remote[1][number] for number in order])
    assert len(fetched) > 10 and fetched.total() < 1.3 * len(fetched)


@pytest.mark.filterwarnings("ignore:This process")
def test_a_fork_does_not_wait_for_its_parents_fetch(remote, monkeypatch):
    read, parent = shards.read, os.getpid()
    monkeypatch.setattr(
        shards, "read", lambda *arguments: time.sleep(0.3 * (os.getpid() == parent)) or read(*arguments)
    )
    batches = remote[0].batches()
    batches[0]
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(int(sum(1 for _ in batches) != len(batches)))
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.slow
def test_hundreds_of_shards_need_few_file_descriptors(cut):
    dataset = cut(hourly(1000), **SMALL, shard_size=1)
    shutil.rmtree(f"{dataset.path}/rows")
    before = len(os.listdir("/dev/fd"))
    assert max(len(os.listdir("/dev/fd")) for _ in seqcut.open(dataset.path).batches()) < before + 16


def test_a_reader_never_gets_new_rows_under_an_old_manifest(cut, monkeypatch):
    monkeypatch.setattr(rows, "_LARGEST_CHECKED", 0)
    reader = cut(hourly(400), steps=4, out="d")
    cut(hourly(400, seed=1), steps=4, out="d", force=True)
    with pytest.raises(seqcut.SeqcutError, match="replaced after it was opened"):
        reader.arrays()


def test_a_shard_that_is_still_being_fetched_is_not_fetched_again(remote, monkeypatch):
    (dataset, expected), read, paths, may_arrive = remote, shards.read, [], threading.Event()

    def slow_for_the_second(folder, entry, *arguments):
        paths.append(entry.path)
        if entry.path.endswith("00001.npz"):
            may_arrive.wait(60)
        return read(folder, entry, *arguments)

    monkeypatch.setattr(shards, "read", slow_for_the_second)
    batches = dataset.batches()
    assert_same_batches([batches[0], batches[50]], [expected[0], expected[50]])
    may_arrive.set()
    assert_same_batches([batches[6]], [expected[6]])
    assert sum(path.endswith("00001.npz") for path in paths) == 1
