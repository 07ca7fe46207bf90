import errno
import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import seqcut
from seqcut.files import folder
from tests.helpers import FARM, SEQCUT, contents, hourly, process

# The real command, in a process that kills itself just before its n-th change to the filesystem.
KILLED_AT = """
import itertools, os, signal, sys
from seqcut.cli.main import run
import numpy.random, seqcut.make.write

os.fsync = lambda descriptor: None  # What a killed process has written stays, whether or not it was synced.
for line in sys.stdin:
    point, *arguments = line.split()
    if not (child := os.fork()):
        changes = itertools.count()

        def watch(event, details):
            changing = event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir")
            if changing and next(changes) == int(point):
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(watch)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os._exit(run(arguments))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""
LONG_JOB = ["split", FARM, "-o", "d", "--steps", 96, "--mode", "sliding", "--shard-size", "4MB", "-q"]


def visible(folder):
    return {path: data for path, data in contents(folder).items() if not path.startswith(".seqcut-")}


def start_and_wait_for_shards(*arguments):
    job = subprocess.Popen([*SEQCUT, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    deadline = time.monotonic() + 60
    while not Path("d/.seqcut-staging/train").exists():
        assert job.poll() is None and time.monotonic() < deadline
        time.sleep(0.002)
    return job


@pytest.mark.slow
@pytest.mark.parametrize("replacing", [False, True])
@pytest.mark.lengthy
def test_a_run_killed_at_any_point_leaves_the_old_dataset_the_new_one_or_none(cut, cli, saved, replacing):
    path = saved(hourly(100))
    old, new = cut(path, steps=3, epochs=2).path, contents(cut(path, steps=4, split="0.8,0.2").path)
    mine = {"train/notes.txt": b"mine"} if replacing else {}
    command, outcomes = f"split {path.name} -o d --steps 4 --split 0.8,0.2 --force -q", set()
    with subprocess.Popen([sys.executable, "-c", KILLED_AT], stdin=-1, stdout=-1, text=True) as launcher:
        for point in range(1000):
            shutil.rmtree("d", ignore_errors=True)
            if replacing:
                shutil.copytree(old, "d")
                Path("d/train/notes.txt").write_bytes(b"mine")
            print(point, command, file=launcher.stdin, flush=True)
            if (status := int(launcher.stdout.readline())) == 0:
                break
            assert status == -signal.SIGKILL
            if Path("d/manifest.json").exists():
                assert visible("d") in (new | mine, contents(old) | mine)
                outcomes.add("new" if visible("d") == new | mine else "old")
            else:
                with pytest.raises(seqcut.SeqcutError):
                    seqcut.open("d")
                # The old one has gone only if the new one is whole.
                assert not replacing or (contents("d") | contents("d/.seqcut-staging")).items() >= new.items()
                outcomes.add("none")
            cli(*command.split())
            assert contents("d") == new | mine and not list(Path("d").glob(".*"))
    assert outcomes == {"new", "none"} | ({"old"} if replacing else set())


def test_every_file_reaches_the_disk_before_the_manifest_appears(cut, monkeypatch):
    synced, fsync = set(), os.fsync

    def watched(descriptor):
        if not Path("d/manifest.json").exists():
            synced.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watched)
    cut(hourly(100), steps=4, out="d")
    assert synced >= {path.stat().st_ino for path in Path("d").rglob("*")}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_run_killed_from_outside_while_it_writes_keeps_the_old_dataset(cli, seed):
    cli("split", FARM, "-o", "d", "--steps", 24, "--no-shards")
    old = contents("d")
    with start_and_wait_for_shards(*LONG_JOB, "--force", "--epochs", 30) as job:
        time.sleep(np.random.RandomState(seed).uniform(0, 0.1))
        job.kill()
    assert visible("d") == old
    assert "up to date" in cli("split", FARM, "-o", "d", "--steps", 24, "--no-shards").err
    assert contents("d") == old


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
@pytest.mark.slow
def test_an_interrupted_run_cleans_up(tmp_path, sent, status):
    with start_and_wait_for_shards(*LONG_JOB, "--epochs", 30) as job:
        job.send_signal(sent)
        assert b"Traceback" not in job.communicate()[1]
    assert job.returncode == status and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_second_run_on_one_folder_waits_for_the_first(cli):
    with start_and_wait_for_shards(*LONG_JOB, "--epochs", 3) as first:
        first.send_signal(signal.SIGSTOP)
        with subprocess.Popen(first.args, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as second:
            waiting = second.stderr.readline()
            first.send_signal(signal.SIGCONT)
            assert b"waiting for another run" in waiting and b"up to date" in second.stderr.read()
        first.communicate()
    assert first.returncode == second.returncode == 0
    cli("verify", "d")
    shutil.rmtree("d")


@pytest.mark.slow
def test_a_write_that_fails_midway_keeps_the_old_dataset(cli):
    cli("split", FARM, "-o", "d", "--steps", 24)
    old = contents("d")
    failed = process(*LONG_JOB, "--force", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20,) * 2))
    assert failed.returncode == 1 and "error: cannot write d: File too large\nhint: " in failed.stderr
    assert contents("d") == old


def test_output_that_cannot_fit_the_disk_is_refused_before_writing(cli, tmp_path):
    flags = "--steps 4000 --mode sliding --epochs 100000"
    assert "--no-shards" in cli("split", FARM, "-o", "a/b/c", *flags.split(), status=1).err
    assert not list(tmp_path.iterdir())


def test_the_same_request_is_up_to_date_and_another_needs_force(cli, saved):
    path = saved(hourly(100), "data.csv")
    cli("split", path, "--steps", 4)

    def stamps():
        return {file: file.stat().st_mtime_ns for file in (Path("data.seqcut"), *Path("data.seqcut").rglob("*"))}

    before = stamps()
    for same in ([], ["--force"], ["--stride", 4, "--features", "a,b", "--jobs", 1]):
        again = cli("split", path, "--steps", 4, *same)
        assert again.out == "data.seqcut\n" and "up to date" in again.err and stamps() == before
    assert "--steps differs" in cli("split", path, "--steps", 5, status=1).err
    assert "--features differs" in cli("split", path, "--steps", 4, "--features", "a", status=1).err
    saved(hourly(100, seed=1), "data.csv")
    assert "input differs" in cli("split", path, "--steps", 4, status=1).err
    assert stamps() == before


def test_a_damaged_dataset_is_not_up_to_date(cut, saved):
    path = saved(hourly(100))
    whole = contents(cut(path, steps=4, out="d").path)
    Path("d/val/shard-00000.npz").write_bytes(whole["val/shard-00000.npz"][::-1])
    assert contents(cut(path, steps=4, out="d").path) == whole


def test_force_never_takes_a_file_of_the_users(cut, refusal, saved):
    path = saved(hourly(100))
    Path("d").mkdir()
    Path("d/thesis.txt").write_text("mine")
    assert "not a dataset" in refusal(path, steps=4, out="d", force=True)
    Path("d/manifest.json").write_text('{"name": "my extension"}')
    assert "not a seqcut manifest" in refusal(path, steps=4, out="d", force=True)
    assert sorted(os.listdir("d")) == ["manifest.json", "thesis.txt"]

    cut(path, steps=4, out="e", split="1")
    Path("e/val").mkdir()
    Path("e/val/shard-00000.npz").write_text("mine")
    before = contents("e")
    assert "in the way" in refusal(path, steps=4, out="e", force=True)
    assert contents("e") == before


def test_the_folder_may_be_a_link_or_the_current_one(cut, saved, monkeypatch):
    path = saved(hourly(100))
    Path("real").mkdir()
    Path("link").symlink_to("real")
    cut(path, steps=4, out="link")
    monkeypatch.chdir("real")
    assert cut(path, steps=5, out=".", force=True).arrays()["x"].shape[1] == 5


def listing(path):
    def edit(manifest):
        manifest["splits"]["val"]["epochs"][0]["shards"][0]["path"] = path
        return json.dumps(manifest)

    return edit


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (listing("../precious.txt"), "outside the dataset"),
        (listing("val/../../precious.txt"), "outside the dataset"),
        (lambda manifest: listing(os.path.abspath("precious.txt"))(manifest), "outside the dataset"),
        (lambda manifest: json.dumps(manifest | {"format_version": 99}), "format_version 99"),
        (lambda manifest: json.dumps(manifest)[:-20], "not valid JSON"),
        (lambda manifest: json.dumps(manifest | {"splits": 3}), "$.splits"),
        (lambda manifest: "[]", "not a seqcut manifest"),
    ],
)
def test_a_bad_manifest_is_refused_by_every_command(cut, cli, saved, edit, expected):
    path, precious = saved(hourly(100)), saved("mine", "precious.txt")
    Path("d/manifest.json").write_text(edit(cut(path, steps=4, out="d").manifest))
    before = contents("d")
    for command in (
        ["verify", "d"],
        ["cat", "d"],
        ["inspect", "d"],
        ["split", path, "-o", "d", "--steps=5", "--force"],
    ):
        assert expected in cli(*command, status=1).err
    assert precious.read_text() == "mine" and contents("d") == before


def test_a_link_out_of_the_folder_is_neither_read_nor_deleted(cut, cli, saved):
    path = saved(hourly(100))
    cut(path, steps=4, out="d")
    Path("d/val").rename("elsewhere")
    Path("d/val").symlink_to("../elsewhere")
    for command in (["verify", "d"], ["split", path, "-o", "d", "--steps=5", "--split=1", "--force"]):
        assert "leaves the folder" in cli(*command, status=1).err
    assert os.listdir("elsewhere") == ["shard-00000.npz"]
    assert seqcut.open("d").manifest["options"]["steps"] == 4


def test_ctrl_c_during_the_swap_waits_until_the_new_dataset_opens(cut, monkeypatch):
    cut(hourly(99), steps=4, out="d")
    move, calls = folder.LocalFolder.move, itertools.count()

    def interrupted(self, path, to):
        move(self, path, to)
        if next(calls) in (0, 3):
            raise KeyboardInterrupt

    monkeypatch.setattr(folder.LocalFolder, "move", interrupted)
    with pytest.raises(KeyboardInterrupt):
        cut(hourly(99), steps=5, out="d", force=True)
    assert seqcut.open("d").verify()["ok"] and seqcut.open("d").manifest["options"]["steps"] == 5


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_takes_a_dataset(cut, monkeypatch, number):
    def refusing(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refusing)
    assert cut(hourly(99), steps=4, out="d").verify()["ok"] and not Path("d/.seqcut-lock").exists()
