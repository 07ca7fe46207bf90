"""A real Dask cluster and a real S3 protocol server, on 127.0.0.1."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import SchedulerPlugin, protocol

import seqcut
from seqcut.cluster.client import connected
from seqcut.files import folder
from tests.helpers import FARM, ROOT, SEQCUT, assert_same_batches, contents, free_port, hourly, process
from tests.servers import listening, remote_contents, wait_for, workers


def documented(containing):
    page = (ROOT / "docs/large-data.md").read_text()
    return [command for command in re.findall(r"(?m)^\$ (.*)", page) if containing in command]


def test_a_cluster_gives_the_same_bytes_even_if_a_worker_is_killed(cut, cli, saved, refusal):
    frame = hourly(30_000, "abc")
    files = [saved(frame[part::4]) for part in range(4)]
    options = {"steps": 24, "mode": "sliding", "shard_size": "100kB", "scaler": "standard", "id": "none"}
    expected = contents(cut(files, **options, jobs=1).path)
    with workers(2) as client:
        address = client.scheduler.address
        assert contents(cut(files, **options, scheduler=address).path) == expected
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert "line 2" in refusal([files[0], saved("time,a,b,c\n2020-01-01,1,x,1\n")], steps=2, scheduler=address)

        victim = next(iter(client.run(os.getpid).values()))
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        with subprocess.Popen([*SEQCUT, "split", *files, *flags, "-qo", "d", "--scheduler", address]) as job:
            wait_for(lambda: len(list(Path("d").glob(".seqcut-staging/train/*/*.npz"))) > 10, job)
            os.kill(victim, signal.SIGKILL)
            assert not Path("d/manifest.json").exists()
        assert job.returncode == 0 and contents("d") == expected


def test_a_worker_that_could_not_do_the_job_is_named_before_any_work(cut, refusal):
    # Each process has a memory:// of its own.
    inputs = [f"memory://unseen/{part}.csv" for part in range(2)]
    for part, url in enumerate(inputs):
        hourly(100)[part::2].to_csv(url, index=False)
    with workers(2) as client:
        options, worker = {"steps": 4, "scheduler": client.scheduler.address}, min(client.nthreads())
        assert "cannot see memory://unseen/0.csv" in refusal(inputs, **options)
        assert "cannot see memory://unseen/d" in refusal(FARM, **options, out="memory://unseen/d")
        cut(FARM, **options, out="memory://unseen/d", shards=False).verify()
        client.run(exec, "import seqcut; seqcut.__version__ = '0.0.1'", {}, workers=[worker])
        assert f"{worker} has seqcut 0.0.1" in refusal(FARM, **options, out="d")
        assert not Path("d").exists()


def test_each_piece_of_a_frame_is_sent_without_the_rest():
    frame = pd.DataFrame(np.random.RandomState(0).normal(size=(1_000_000, 8))).add_prefix("v")
    with workers(2) as client:
        sizes = []

        class Weighing(SchedulerPlugin):
            def update_graph(self, scheduler, *, tasks, **_):
                sizes.extend(
                    len(b"".join(protocol.dumps(protocol.to_serialize(scheduler.tasks[t].run_spec)))) for t in tasks
                )

        client.cluster.scheduler.add_plugin(Weighing())
        seqcut.split(frame, steps=4, shards=False, out="d", scheduler=client.scheduler.address)
    assert len(sizes) > 4 and 1 < sum(sizes) / frame.memory_usage().sum() < 1.3


def test_more_tasks_are_in_flight_once_the_cluster_has_grown():
    with workers(2) as client, connected(client.scheduler.address) as executor:
        sent = []
        results = executor.run(sent.append(number) or int for number in range(40))
        next(results)
        assert len(sent) == 5
        client.cluster.scale(3)
        client.wait_for_workers(3)
        wait_for(lambda: executor.threads() == 3)
        next(results)
        assert len(sent) == 8
        results.close()


def test_the_documented_cluster_works_from_another_directory(cut, cli):
    commands = [line.replace("HOST", "127.0.0.1") for line in documented("HOST")]
    port = str(free_port())
    scheduler, worker, split = (line.replace("8786", port).split() for line in commands)
    Path("sample_data").symlink_to(FARM.parent)
    Path("elsewhere").mkdir()
    with ExitStack() as servers:
        for command in (scheduler, [*worker, "--host", "127.0.0.1"]):
            at = command.index("dask")
            command = [*command[:at], sys.executable, "-m", *command[at:], "--dashboard-address", "127.0.0.1:0"]
            server = servers.enter_context(subprocess.Popen(command, cwd="elsewhere", start_new_session=True))
            servers.callback(os.killpg, server.pid, signal.SIGKILL)
            wait_for(lambda: listening(int(port)), server)
        dataset = cli(*split[1:]).out.strip()
    assert contents(dataset) == contents(cut(FARM, steps=24, part_size="256MB", jobs=1).path)


def test_an_address_that_is_no_scheduler_is_refused(cli):
    cli("split", FARM, "--steps", 4, "--scheduler", "nonsense://127.0.0.1", status=1)
    assert not Path("farm.seqcut").exists()


def test_split_verify_and_load_on_s3(s3, cut, cli, saved):
    path = saved(hourly(600), "data.csv")
    s3.put_file(str(path), "bucket/data.csv")
    local = cut(path, steps=6, batch_size=8, shard_size="12kB")
    command = ["split", "s3://bucket/data.csv", "-o", "s3://bucket/d", "--batch-size=8", "--shard-size=12kB"]
    cli(*command, "--steps=5", "--epochs=2")
    s3.pipe_file("bucket/d/notes.txt", b"mine")
    cli(*command, "--steps=6", status=1)
    assert cli(*command, "--steps=6", "--force").out == "s3://bucket/d\n"
    assert remote_contents(s3, "bucket/d") == contents(local.path) | {"notes.txt": b"mine"}
    assert "up to date" in cli(*command, "--steps=6").err
    cli("verify", "s3://bucket/d", "--deep")
    cli("inspect", "s3://bucket/d")
    for epoch in (0, 1):
        assert_same_batches(seqcut.open("s3://bucket/d").batches(epoch=epoch), local.batches(epoch=epoch))

    s3.rm_file("bucket/d/train/epoch-000/shard-00001.npz")
    with pytest.raises(seqcut.SeqcutError, match=r"shard-00001\.npz is missing"):
        list(seqcut.open("s3://bucket/d").batches())
    cli("split", "s3://bucket/absent.csv", "--steps=6", status=1)
    cli("split", path, "-o", "s3://absent/d", "--steps=6", status=1)
    assert not s3.exists("absent")


def test_parts_on_s3_verify_and_apply_and_only_those_needed_are_fetched(s3, cut, cli, saved, monkeypatch):
    path, options = saved(hourly(3000)), {"steps": 6, "predict": 2, "shards": False}
    whole, parted = cut(path, **options), cut(path, **options, part_size="10kB", out="s3://bucket/parted")
    cli("verify", parted.path, "--deep")
    assert_same_batches(parted.batches(epoch=3), whole.batches(epoch=3))
    assert_same_batches(parted.apply(path).batches("test"), whole.apply(path).batches("test"))

    fetched, mapped = [], folder.RemoteFolder.mapped
    monkeypatch.setattr(folder.RemoteFolder, "mapped", lambda *given: fetched.append(given[1]) or mapped(*given))
    assert_same_batches(seqcut.open(parted.path).batches("test"), whole.batches("test"))
    rows, first = parted.manifest["parts"]["rows"], 3000 - parted.manifest["splits"]["test"]["rows"] - 6
    needed = range(first // rows, 2999 // rows + 1)
    expected = [f"rows/part-{number:05}/{name}.npy" for number in needed for name in ("features", "marks")]
    assert sorted(path for path in fetched if "part-" in path) == expected and needed.start > 5


def test_the_documented_s3_commands_work(s3, cut, cli):
    s3.put_file(str(FARM), "bucket/farm.csv")
    for command in documented("s3://"):
        cli(*command.split()[1:])
    assert remote_contents(s3, "bucket/farm.seqcut") == contents(cut(FARM, steps=24).path)


def test_a_cluster_reads_from_and_writes_to_s3(s3, cut, saved):
    files = [saved(hourly(400)[part::2], f"{part}.csv") for part in range(2)]
    for file in files:
        s3.put_file(str(file), f"bucket/{file.name}")
    with workers(2) as client:
        urls = [f"s3://bucket/{file.name}" for file in files]
        cut(urls, steps=4, id="none", out="s3://bucket/cluster", scheduler=client.scheduler.address)
    assert remote_contents(s3, "bucket/cluster") == contents(cut(files, steps=4, id="none").path)


def test_an_interrupted_upload_leaves_no_dataset_that_opens(s3):
    command = ["split", str(FARM), "-o", "s3://bucket/killed", "--steps=24", "--epochs=20"]
    with subprocess.Popen([*SEQCUT, *command]) as job:
        wait_for(lambda: any("shard" in path for path in s3.find("bucket/killed")), job)
        job.kill()
    with pytest.raises(seqcut.SeqcutError, match="not a dataset"):
        seqcut.open("s3://bucket/killed")
    assert process(*command[:-1]).returncode == 0
    assert not any("staging" in path for path in s3.find("bucket/killed"))
    assert process("verify", "s3://bucket/killed").returncode == 0


@pytest.mark.parametrize("name", ["run*", "run?", "run[12]"])
def test_a_pattern_in_a_remote_name_is_only_a_name(s3, cut, name):
    other = "bucket/run1/.seqcut-staging/rows/features.npy"
    s3.pipe_file(other, b"another run's")
    cut(hourly(100), steps=4, out=f"s3://bucket/{name}")
    assert s3.cat_file(other) == b"another run's"
    assert not any("staging" in path for path in s3.find(f"bucket/{name}"))


def test_an_upload_of_any_size_keeps_within_ten_thousand_parts(s3, cut, monkeypatch):
    sizes, put_file = [], type(s3)._put_file

    async def watched(self, *arguments, chunksize=None, **keywords):
        sizes.append(chunksize)
        return await put_file(self, *arguments, chunksize=chunksize, **keywords)

    monkeypatch.setattr(type(s3), "_put_file", watched)
    type(s3).clear_instance_cache()
    cut(hourly(100), steps=4, out="s3://bucket/parts")
    type(s3).clear_instance_cache()
    assert set(sizes) == {folder.part_bytes(1)}
    assert all(size / folder.part_bytes(size) <= 10_000 for size in (525 * 10**9, 5 * 10**12 + 1))


def test_strict_does_not_offer_to_fill_what_is_filled_already(cut):
    frame, options = hourly(200).drop(index=range(50, 55)), {"steps": 2, "gaps": "fill", "strict": True}
    with pytest.raises(seqcut.SeqcutError, match="try a larger --max-fill"):
        cut(frame, **options)
    cut(frame, **options, max_fill=5)
