import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xxhash

from seqcut.store.manifest import checksum
from tests.helpers import hourly


@pytest.fixture(params=["npz", "parquet"])
def manifest(request, cut):
    return cut(hourly(200).drop(90), steps=4, batch_size=4, shard_size=1, format=request.param, out="d").manifest


def reseal(manifest, entry=None):
    """Make every hash agree with the files, as a faulty writer would."""
    if entry:
        data = Path("d", entry["path"]).read_bytes()
        entry |= {"bytes": len(data), "xxh3_128": xxhash.xxh3_128(data).hexdigest()}
    Path("d/manifest.json").write_text(json.dumps(manifest | {"checksum": checksum(manifest)}))


@pytest.mark.slow
def test_a_flipped_bit_in_any_file_is_named(cli, manifest):
    assert json.loads(cli("verify", "d", "--deep", "--json").out)["ok"]
    random = np.random.RandomState(0)
    for file in [*filter(Path.is_file, sorted(Path("d").rglob("*"))), *[Path("d/manifest.json")] * 25]:
        whole = file.read_bytes()
        data = bytearray(whole)
        data[random.randint(len(data))] ^= 1 << random.randint(8)
        file.write_bytes(data)
        assert str(file) in cli("verify", "d", status=1).err
        file.write_bytes(whole)


def test_truncated_missing_and_swapped_shards_are_all_named(cli, manifest):
    paths = [shard["path"] for shard in manifest["splits"]["train"]["epochs"][0]["shards"][:4]]
    short, gone, one, other = (Path("d", path) for path in paths)
    short.write_bytes(short.read_bytes()[:-1])
    one.replace(gone)
    other.replace(one)
    gone.replace(other)
    report = json.loads(cli("verify", "d", "--json", status=1).out)
    assert not report["ok"] and [problem["path"] for problem in report["problems"]] == paths


@pytest.mark.parametrize("key", ["windows", "batches", "dropped", "offset"])
def test_an_edited_count_is_named_even_under_a_right_checksum(cli, manifest, key):
    manifest["splits"]["train"]["epochs"][0][key] += 1
    reseal(manifest)
    assert f"manifest.json gives {key}" in cli("verify", "d", status=1).err


def test_only_deep_catches_a_wrong_window_whose_hash_was_updated(cut, cli):
    dataset = cut(hourly(200), steps=4, out="d")
    arrays = dataset.arrays("val")
    arrays["y"][3, 0, 1] += 1e-3
    np.savez("d/val/shard-00000.npz", **arrays)
    reseal(dataset.manifest, dataset.manifest["splits"]["val"]["epochs"][0]["shards"][0])
    cli("verify", "d")
    assert "val/shard-00000.npz holds a window whose y" in cli("verify", "d", "--deep", status=1).err


def test_deep_catches_a_run_across_a_gap(cut, cli):
    manifest = cut(hourly(200).drop(90), steps=4, out="d", gaps="ignore").manifest
    manifest["options"]["gaps"] = "break"
    reseal(manifest)
    assert "across the gap after row 89" in cli("verify", "d", "--deep", status=1).err


def test_deep_catches_splits_that_overlap(cut, cli):
    manifest = cut(hourly(200), steps=4, out="d", shards=False).manifest
    # Train ends at 140, and test is made to begin at 130 with as many windows as before.
    timelines = np.load("d/rows/timelines.npy")
    timelines[0, 2:4] = 130, 170
    np.save("d/rows/timelines.npy", timelines)
    del manifest["splits"]["val"]
    reseal(manifest, next(entry for entry in manifest["files"] if "timelines" in entry["path"]))
    cli("verify", "d")
    assert "test forecasts a row that an earlier split reaches" in cli("verify", "d", "--deep", status=1).err


def test_shards_without_their_rows_pass_but_cannot_be_recut(cli, manifest):
    shutil.rmtree("d/rows")
    assert "left behind" in cli("verify", "d").err
    assert "rows/features.npy is missing" in cli("verify", "d", "--deep", status=1).err
