"""The ways of Windows, imitated: a mapped file cannot be renamed, and a closed pipe is an invalid argument."""

import errno
import gc
import itertools
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import seqcut
from seqcut.cli import console
from seqcut.files import streams
from seqcut.files.folder import LocalFolder
from tests.helpers import contents, hourly


@pytest.fixture
def mapped_files_stay(monkeypatch):
    if not os.path.exists("/proc/self/maps"):
        pytest.skip("the imitation needs /proc")
    rename = os.replace

    def replace(source, target):
        if f" {os.path.realpath(source)}\n" in Path("/proc/self/maps").read_text():
            raise PermissionError(errno.EACCES, "the file is in use")
        rename(source, target)

    monkeypatch.setattr(os, "replace", replace)
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize(
    "flags",
    ["", "--part-size 3kB", "--part-size 3kB --folds 2", "--format table", "--format table --part-size 3kB --lags 1"],
)
def test_no_file_is_still_mapped_when_a_dataset_is_published(mapped_files_stay, cli, saved, flags):
    command = ["split", saved(hourly(300)), "--predict", 2, "--split", "rest,30,30", *flags.split()]
    cli(*command, "--steps", 4, "-o", "d")
    cli(*command, "--steps", 5, "-o", "d", "--force")
    cli("recut", "d", "--steps", 6, "--scaler", "standard", "-o", "e")
    if "--folds" not in flags:
        cli(*command, "--steps", 7, "--like", "d", "-o", "d", "--force")
        cli("apply", "d", command[1], "-o", "f")


@pytest.mark.parametrize("options", [{}, {"part_size": "3kB"}])
def test_a_dataset_that_is_open_stays_and_is_replaced_once_it_is_closed(mapped_files_stay, cut, refusal, options):
    dataset = cut(hourly(300), steps=4, predict=2, out="d", **options)
    dataset.arrays()
    dataset.score()
    before = contents("d")
    assert "stays as it was" in refusal(hourly(300), steps=5, out="d", force=True)
    assert contents("d") == before
    del dataset
    assert cut(hourly(300), steps=5, out="d", force=True).verify()["ok"]


def test_whichever_move_fails_the_old_dataset_comes_back(cut, saved, monkeypatch):
    path = saved(hourly(100))
    cut(path, steps=3, epochs=2, split="0.8,0.2", out="old")
    Path("old/train/notes.txt").write_text("mine")
    move = LocalFolder.move
    for point in itertools.count():
        moves = itertools.count()

        def failing(self, source, target, moves=moves, point=point):
            if next(moves) == point:
                raise PermissionError(errno.EACCES, "the file is in use")
            move(self, source, target)

        monkeypatch.setattr(LocalFolder, "move", failing)
        shutil.copytree("old", out := f"d{point}")
        try:
            cut(path, steps=4, out=out, force=True)
            break
        except seqcut.SeqcutError as error:
            assert "stays as it was: the file is in use" in error.message
        assert contents(out) == contents("old") and sorted(os.listdir(out)) == sorted(os.listdir("old"))
    assert point > 20


def test_a_surplus_fold_that_is_open_stays_whole(mapped_files_stay, saved):
    path, options = saved(hourly(300)), {"steps": 4, "split": "rest,30,30", "out": "d"}
    last = seqcut.folds(path, 3, **options)[-1]
    last.arrays()
    before = contents(last.path)
    with pytest.raises(seqcut.SeqcutError, match="stays as it was"):
        seqcut.folds(path, 2, force=True, **options)
    assert contents(last.path) == before


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_an_invalid_argument_is_a_closed_pipe_on_windows_alone(monkeypatch, platform):
    def write(_):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

    with open("out", "wb") as file, monkeypatch.context() as patch:
        patch.setattr(streams, "sys", SimpleNamespace(platform=platform))
        patch.setattr(sys, "stdout", SimpleNamespace(buffer=SimpleNamespace(write=write), fileno=file.fileno))
        if platform == "win32":
            console.result("a line")
        else:
            with pytest.raises(seqcut.SeqcutError, match="cannot write to stdout"):
                console.result("a line")


def test_a_file_url_is_the_path_that_fsspec_takes_it_for(cut, tmp_path, monkeypatch):
    from fsspec.implementations import local

    # On Windows, fsspec drops the slash before the drive.
    monkeypatch.setattr(local, "make_path_posix", lambda path: path.replace("/C:", str(tmp_path)))
    cut(hourly(100), steps=4, out="file:///C:/d").export("file:///C:/r.json")
    assert seqcut.open("d").verify()["ok"] and seqcut.open("r.json").verify()["ok"]
