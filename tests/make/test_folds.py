import json
import os
from pathlib import Path

import numpy as np
import pytest
import xxhash

import seqcut
from seqcut.store.manifest import checksum
from tests.helpers import contents, hourly, panel, training_bytes

FRAME = panel(dict.fromkeys("pqrstu", 80))


def test_the_last_fold_is_the_dataset_without_folds(cli, cut, saved):
    path = saved(FRAME)
    command = ["split", path, "--id=id", "--steps=4", "--split=rest,6,9", "--folds=3", "-o", "d"]
    assert cli(*command).out == "d/fold-0\nd/fold-1\nd/fold-2\n"
    fold, alone = contents("d/fold-2"), contents(cut(path, id="id", steps=4, split="rest,6,9").path)
    of_fold, of_alone = (json.loads(files.pop("manifest.json")) for files in (fold, alone))
    assert fold == alone and of_fold["asked"] == of_alone["asked"] | {"folds": 3}
    assert [key for key in of_fold if of_fold[key] != of_alone[key]] == ["asked", "checksum"]
    manifests = json.loads(cli(*command, "--json").out)
    assert [m["splits"]["train"]["rows"] // 6 for m in manifests] == [47, 56, 65]
    assert cli(*command).err.count("up to date") == 3


def test_each_series_is_tested_in_one_fold(saved):
    folds = seqcut.folds(saved(FRAME), 3, id="id", steps=4, split_by="series", split="0.75,0.25", out="d")
    held = [{split: set(fold.arrays(split)["series"]) for split in ("train", "val", "test")} for fold in folds]
    assert sorted(series for fold in held for series in fold["test"]) == list(range(6))
    assert all(
        [len(fold[split]) for split in fold] == [3, 1, 2] and len(set.union(*fold.values())) == 6 for fold in held
    )


@pytest.mark.parametrize(
    "options",
    [
        {"folds": 3, "split": "rest,6,9"},
        {"folds": 3, "split_by": "series", "split": "0.75,0.25"},
        {"test_where": "id=q,r", "val_where": "id=u"},
        {"test_where": "late=1", "split": "0.8,0.2", "resample": "5h"},
        {"val_where": "late!=0", "train_where": "id!=p", "missing": "mean"},
    ],
)
def test_no_value_of_val_or_test_changes_a_byte_of_train(options):
    frame = FRAME.assign(late=(FRAME.index % 80 >= 62) * 1)

    def made(rows, out):
        more = {"id": "id", "steps": 2, "features": "a,b", "scaler": "standard", "out": out} | options
        return seqcut.folds(rows, more.pop("folds"), **more) if "folds" in more else [seqcut.split(rows, **more)]

    for number, dataset in enumerate(made(frame, "d")):
        ticks = np.load(f"{dataset.path}/rows/timelines.npy")
        later = frame.index % 80 >= np.repeat(ticks[:, 1] - ticks[:, 0], 80) * (5 if "resample" in options else 1)
        later |= (frame["late"] == 1) & any("late" in str(value) for value in options.values())
        changed = made(frame.assign(a=frame["a"] + 1000 * later), f"changed{number}")[number]
        assert training_bytes(changed) == training_bytes(dataset) and contents(changed.path) != contents(dataset.path)


def test_all_folds_appear_or_none(cli, saved, monkeypatch):
    command = ["split", saved(hourly(60)), "--steps=4", "--split=rest,0,20", "-o", "d"]
    assert "fold-0: " in cli(*command, "--folds=3", status=1).err
    replace = os.replace

    def failing(source, target):
        if "fold-1" in str(target) and str(target).endswith("manifest.json"):
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    assert "No space" in cli(*command, "--folds=2", status=1).err
    assert not os.path.exists("d")


def test_the_folds_of_a_longer_run_do_not_stay_behind(cli, saved):
    command = ["split", saved(hourly(90)), "--steps=4", "--split=rest,0,9", "-o", "d"]
    cli(*command, "--folds=3")
    assert "fold-2 is left" in cli(*command, "--folds=2", status=1).err
    cli(*command, "--folds=2", "--force")
    assert sorted(os.listdir("d")) == ["fold-0", "fold-1"]


def test_folds_by_time_need_row_counts(cli, saved):
    assert "--split rest,1,1" in cli("split", saved(hourly(90)), "--steps=4", "--folds=2", status=2).err


@pytest.mark.parametrize(
    ("lengths", "flag"), [({"p": 90, "q": 40}, "--split-by each"), ({"p": 90, "q": 3}, "--min-steps")]
)
def test_a_split_that_leaves_series_out_names_what_would_help(cli, saved, lengths, flag):
    command = ["split", saved(panel(lengths)), "--id=id", "--steps=4", "-o", "d"]
    (warning,) = (line for line in cli(*command).err.splitlines() if line.startswith("warning"))
    assert flag in warning and warning.count("--") == 1
    assert "--fail-on-warning" in cli(*command, "--fail-on-warning", status=1).err
    cli(*command[:-1], "e", "--fail-on-warning", status=1)
    assert not os.path.exists("e")
    cli(*command[:-1], "e", "--fail-on-warning", "--split-by=each")


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"origin": "06:00"}, "starts"),
        ({"train_where": "id=p"}, "starts"),
        ({"balance": "series"}, "shares"),
        ({"min_steps": 1}, "timelines"),
    ],
)
def test_deep_verification_sees_through_tampering_with_matching_hashes(cut, options, name):
    dataset = cut(panel({"p": 300, "q": 300}), id="id", steps=4, shards=False, **options)
    path, manifest = Path(dataset.path, "rows", f"{name}.npy"), dataset.manifest
    array = np.load(path)
    if name == "timelines":  # Test now begins before train ends.
        array[:, 2] = array[:, 1] - 5
    else:
        array[(0, 1) if name == "starts" else 0] += 30
    np.save(path, array)
    entry = next(entry for entry in manifest["files"] if entry["path"] == f"rows/{name}.npy")
    entry |= {"xxh3_128": xxhash.xxh3_128(path.read_bytes()).hexdigest()}
    Path(dataset.path, "manifest.json").write_text(json.dumps(manifest | {"checksum": checksum(manifest)}))
    assert not seqcut.open(dataset.path).verify(deep=True)["ok"]


@pytest.mark.parametrize("lengths", [{"p": 100}, {"p": 100, "q": 100}])
def test_folds_of_a_fixed_length_equal_splits_of_their_own_rows(saved, cut, lengths):
    frame, options = panel(lengths), {"id": "id", "steps": 4, "predict": 2, "mode": "sliding", "shuffle": "none"}
    folds = seqcut.folds(saved(frame), 3, split="50,10,20", fold_step=10, out="folds", **options)
    for number, fold in enumerate(folds):
        own = cut(frame.groupby("id").nth(slice(10 * number, 10 * number + 80)), split="50,10,20", **options)
        assert fold.verify(deep=True)["ok"] and fold.rows("train").equals(own.rows("train"))
        for split in ("train", "val", "test"):
            np.testing.assert_array_equal(fold.arrays(split)["x"], own.arrays(split)["x"])
        np.testing.assert_array_equal(
            fold.recut(scaler="robust").arrays()["y"], own.recut(scaler="robust").arrays()["y"]
        )
    with pytest.raises(seqcut.SeqcutError, match="needs 80"):
        seqcut.folds(saved(frame), 4, split="50,10,20", fold_step=10, out="more", **options)
