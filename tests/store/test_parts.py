"""Rows that are stored in parts serve as rows that are stored whole do."""

import gc
import json
import os
import random
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xxhash

import seqcut
from seqcut.cli.main import run
from seqcut.files import npy
from seqcut.make import inputs
from seqcut.store import rows
from tests.helpers import assert_same_batches, contents, hourly, process
from tests.test_fuzz import CHOICES, frame

SEEDS = range(int(os.environ.get("SEQCUT_FUZZ_SEEDS", 40)))


def put_together(folder):
    """The rows by name, by the rule that docs/format.md gives, and the bytes of the scaler and the shards."""
    stored = {}
    for path in sorted(Path(folder, "rows").rglob("*.npy")):
        stored.setdefault(path.stem, []).append(np.load(path))
    others = {path: data for path, data in contents(folder).items() if not path.startswith(("rows", "manifest"))}
    return {name: np.concatenate(parts).tobytes() for name, parts in stored.items()} | others


@pytest.mark.parametrize("seed", SEEDS)
def test_every_command_says_and_writes_the_same_with_parts(seed, saved, capsysbinary, monkeypatch, tmp_path):
    draw = random.Random(seed)
    path, names = saved(frame(draw)), [name for name in CHOICES if name != "part-size"]
    flags = [f"--{name}={draw.choice(CHOICES[name])}" for name in draw.sample(names, draw.randrange(4))]
    size = draw.choice([1, 700, 2000])

    def outcome(folder, *parts):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        if run(["split", str(path), "-o", "d", "--id=id", "--steps=4", "--predict=2", *flags, *parts]):
            return None
        found = [put_together("d")]
        for name, *last in (["new"], ["last", "--last"]):
            found.append(run(["apply", "d", str(path), "-o", name, *last]) or put_together(name))
        dataset = seqcut.open("d")
        split = list(dataset.manifest["splits"])[-1]
        found += [[array.tobytes() for array in batch.values()] for batch in dataset.batches(epoch=5)]
        np.save("y.npy", dataset.arrays(split).get("y", 0))
        assert run(["verify", "d", "--deep"]) == 0
        capsysbinary.readouterr()
        for command, *more in (
            ["cat", "--unscaled"],
            ["score", "--by=series"],
            ["score", "--scaled"],
            ["inverse", "y.npy"],
        ):
            found.append((run([command, "d", *more, "--split", split]), capsysbinary.readouterr().out))
        return [*found, run(["check", "d"]), capsysbinary.readouterr().out]

    assert outcome("parted", f"--part-size={size}") == outcome("whole")


def test_a_part_holds_as_many_rows_as_fit_its_size(cut):
    dataset = cut(hourly(1000), steps=4, part_size="5kB")
    parts, folders = dataset.manifest["parts"], sorted(Path(dataset.path).glob("rows/part-*"))
    sizes = [sum(file.stat().st_size for file in folder.iterdir()) for folder in folders]
    assert all(4000 < size <= 5000 for size in sizes[:-1]) and sizes[-1] <= 5000
    assert len(folders) == -(-1000 // parts["rows"]) > 1 and parts["arrays"]["features"]["shape"] == [1000, 2]
    assert "parts" not in cut(hourly(1000), steps=4).manifest


def test_a_large_input_is_hashed_in_pieces_and_a_change_in_any_is_seen(cli, saved, monkeypatch):
    monkeypatch.setattr(inputs, "PIECE_BYTES", 7000)
    path = saved(hourly(1000))
    data, command = path.read_bytes(), ["split", path, "--steps=4", "-o", "d", "--json"]
    digests = b"".join(xxhash.xxh3_128(data[first : first + 7000]).digest() for first in range(0, len(data), 7000))
    whole = {"name": path.name, "bytes": len(data), "xxh3_128": xxhash.xxh3_128(data).hexdigest()}
    assert json.loads(cli(*command).out)["sources"] == [whole]
    command += ["--part-size=5kB", "--force"]
    in_pieces = whole | {"xxh3_128": xxhash.xxh3_128(digests).hexdigest(), "piece_bytes": 7000}
    assert json.loads(cli(*command).out)["sources"] == [in_pieces]
    assert "up to date" in cli(*command[:-1]).err
    path.write_bytes(data[:-2] + (b"1\n" if data[-2:] != b"1\n" else b"2\n"))
    assert "its input differs" in cli(*command[:-1], status=1).err


def test_too_many_parts_are_refused_with_a_size_that_serves(cut, refusal, monkeypatch):
    monkeypatch.setattr(rows, "MAX_PART_FILES", 30)
    said = refusal(hourly(1000), steps=4, part_size="1kB", out="d")
    assert "over the limit of 30" in said and not Path("d").exists()
    cut(hourly(1000), steps=4, part_size=said.split()[-3]).verify(deep=True)


@pytest.mark.slow
def test_more_parts_than_a_process_may_have_open_files_are_loaded(cut):
    dataset = cut(hourly(400), steps=4, part_size=1, shards=False)
    few_files = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))}
    job = process("cat", dataset.path, "--split=train", **few_files)
    assert job.returncode == 0, job.stderr
    assert len(job.stdout.splitlines()) == dataset.manifest["splits"]["train"]["epochs"][0]["windows"]


def test_threads_may_open_parts_at_once(request):
    """Each collection of garbage lets another thread in, at another depth of calls."""
    data, thresholds = npy.header((2, 3), np.dtype("float32")) + bytes(24), gc.get_threshold()
    gc.callbacks.append(pause := lambda *_: time.sleep(0))
    request.addfinalizer(lambda: (gc.callbacks.remove(pause), gc.set_threshold(*thresholds)))
    gc.set_threshold(5, 10**6)

    def opened(depth):
        return opened(depth - 1) if depth else npy.view(data).shape

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(opened, [*range(7)] * 8)) == {(2, 3)}


@pytest.mark.parametrize("harm", ["flip", "cut", "remove", "swap"])
def test_a_damaged_part_is_named_and_the_others_still_serve(harm, cut, cli):
    whole, dataset = (cut(hourly(1000), steps=4, shards=False, **more) for more in ({}, {"part_size": "5kB"}))
    part, other = (Path(dataset.path, f"rows/part-0000{number}/features.npy") for number in (2, 3))
    data = part.read_bytes()
    part.unlink()
    if harm != "remove":
        part.write_bytes(
            {"flip": data[:-1] + bytes([data[-1] ^ 1]), "cut": data[:-8], "swap": other.read_bytes()}[harm]
        )
    assert "part-00002/features.npy" in cli("verify", dataset.path, status=1).err
    with pytest.raises(seqcut.SeqcutError, match=r"part-00002/features\.npy"):
        seqcut.open(dataset.path).arrays("train")
    assert_same_batches(seqcut.open(dataset.path).batches("test"), whole.batches("test"))


def test_parts_that_a_new_dataset_lacks_go_with_the_old_one(cut):
    for size in ("2kB", "9kB", None):
        replaced = cut(hourly(500), steps=4, part_size=size, out="d", force=True)
        listed = {Path(entry["path"]).parts[1] for entry in replaced.manifest["files"][1:]}
        assert set(os.listdir("d/rows")) == listed
