"""The whole job on a real Dask cluster, whose workers are processes of their own."""

import itertools
import os
import random
import signal
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster, WorkerPlugin

import seqcut
from seqcut import arrays
from seqcut.cli.main import run
from seqcut.cluster import client as cluster
from seqcut.cluster import shuffle
from seqcut.engine import sorting
from seqcut.ingest.formats.csv import text
from seqcut.make import inputs
from seqcut.messages import notices
from tests.helpers import contents, free_port, hourly, panel, process
from tests.servers import relay, remote_contents, wait_for, workers
from tests.test_fuzz import CHOICES, frame

SEEDS = range(int(os.environ.get("SEQCUT_FUZZ_SEEDS", 24)))
SCALERS = ("minmax", "standard", "robust", "maxabs", "none")
JOB = {"steps": 12, "predict": 4, "part_size": "40kB", "shard_size": "100kB"}
LONG = hourly(3000, "abc").drop(range(700, 730))
LONG.loc[[5, 1500, 1501], "b"] = np.nan
MANY = panel({"q": 900, "p": 3, "s": 1200, "r": 700})


class Blocks(WorkerPlugin):
    def __init__(self, cells):
        self.cells = cells

    def setup(self, worker):
        arrays.BLOCK_CELLS = self.cells


@pytest.fixture(scope="module")
def two(s3):
    with workers(2) as client:
        yield client


@pytest.fixture
def on(monkeypatch):
    """The option that names a cluster, on which a small file takes as many tasks as a large one."""

    def shrink(client, cells=1500, chunk=8000, sort=700):
        monkeypatch.setattr(arrays, "BLOCK_CELLS", cells)
        monkeypatch.setattr(text, "CHUNK_BYTES", chunk)
        monkeypatch.setattr(sorting, "SORT_ROWS", sort)
        monkeypatch.setattr(inputs, "PIECE_BYTES", 30_000)
        client.register_plugin(Blocks(cells), name="blocks")
        return {"scheduler": client.scheduler.address}

    return shrink


@contextmanager
def listening_to(tell):
    token = notices.listener.set(lambda stage, *_: tell(stage))
    try:
        yield
    finally:
        notices.listener.reset(token)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_any_number_of_workers_give_the_bytes_of_one_thread(count, s3, on, cut, saved, caplog):
    each = [saved(own, f"{name}.csv") for name, own in MANY.groupby("id", sort=False)]
    cases = {"long": ([saved(LONG)], {"missing": "ffill"}), "many": (each, {"id": "id", "scale_by": "series"})}
    with workers(count) as client:
        there = on(client)
        for name, (files, options) in cases.items():
            urls = [f"s3://bucket/{name}/{file.name}" for file in files]
            for file, url in zip(files, urls, strict=True):
                s3.put_file(str(file), url)
            for scaler in SCALERS if count == 2 else SCALERS[count : count + 1]:
                job, out = JOB | options | {"scaler": scaler}, f"bucket/{name}-{count}-{scaler}"
                expected = contents(cut(files, **job, jobs=1).path)
                assert sum(path.endswith("/time.npy") for path in expected) > 2
                assert contents(cut(files, **job, **there).path) == expected, (name, scaler)
                if scaler == SCALERS[count]:  # The store is slow, and has nothing to do with the scaler.
                    cut(urls, **job, **there, out=f"s3://{out}")
                    assert remote_contents(s3, out) == expected, (name, scaler)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert "pass through" not in caplog.text


def die_in_the_next_task(witness):
    """The first worker to finish a task's work is killed before it can say so."""
    attempt = cluster._attempt

    def fatal(task):
        result = attempt(task)
        try:
            os.close(os.open(witness, os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            return result
        os.kill(os.getpid(), signal.SIGKILL)

    cluster._attempt = fatal


@pytest.mark.parametrize("store", ["disk", "s3"])
def test_a_worker_may_be_killed_in_each_stage(store, s3, on, cut, saved, tmp_path, monkeypatch):
    path, job = saved(MANY.sample(frac=1, random_state=0)), JOB | {"id": "id", "scaler": "standard"}
    witnesses, graph = {}, shuffle.graph
    with workers(3) as client:
        there = on(client)
        expected = contents(cut(path, **job, jobs=1).path)

        def arm(stage):
            if stage not in witnesses:
                assert all(map(os.path.exists, witnesses.values()))
                witnesses[stage] = str(tmp_path / stage)
                wait_for(lambda: len(client.nthreads()) == 3)
                client.run(die_in_the_next_task, witnesses[stage])

        monkeypatch.setattr(shuffle, "graph", lambda *arguments: arm("shuffling") or graph(*arguments))
        with listening_to(arm):
            cut(path, **job, **there, out="d" if store == "disk" else "s3://bucket/survivor")
    stages = {"hashing", "reading", "cleaning", "shuffling", "fitting", "storing rows", "writing shards"}
    assert set(witnesses) == stages and all(map(os.path.exists, witnesses.values()))
    assert (contents("d") if store == "disk" else remote_contents(s3, "bucket/survivor")) == expected


def die_when_asked(question, dask_worker):
    answer, numbers = dask_worker.handlers["run"], itertools.count(1)

    def fatal(comm, **message):
        return os.kill(os.getpid(), signal.SIGKILL) if next(numbers) == question else answer(comm, **message)

    dask_worker.handlers["run"] = fatal


@pytest.mark.parametrize("question", [1, 3], ids=["version", "sight"])
def test_a_worker_that_dies_while_it_is_checked_is_no_reason_to_refuse(question, on, cut, saved):
    path = saved(LONG)
    with workers(2) as client:
        there, victim = on(client), min(client.nthreads())
        client.run(die_when_asked, question, workers=[victim])
        assert contents(cut(path, **JOB, **there).path) == contents(cut(path, **JOB, jobs=1).path)
        assert victim not in client.nthreads()


def test_a_worker_that_never_answers_is_named(refusal):
    with workers(1) as client:
        client.run(lambda dask_worker: dask_worker.handlers.update(run=lambda comm, **_: comm.abort()))
        said = refusal(LONG, **JOB, scheduler=client.scheduler.address)
        assert f"{min(client.nthreads())} does not answer" in said


def test_no_task_outlives_the_scratch_files_that_it_reads(two, on, cut, saved, monkeypatch):
    """Dask computes a result again if its worker dies, for as long as anyone holds its future."""
    held, run_map = [], cluster.Cluster.map

    def watched(self, function, items, most=None):
        if getattr(function, "__name__", "") == "remove_tree" and items:
            held.append(len(self._unfinished))
        return run_map(self, function, items, most)

    monkeypatch.setattr(cluster.Cluster, "map", watched)
    cut(saved(MANY.sample(frac=1, random_state=0)), **JOB, id="id", **on(two))
    assert set(held) == {0}


def test_a_worker_of_another_release_is_refused_even_after_the_checks(on, saved, refusal):
    def pretend(stage):
        if stage == "cleaning":
            client.run(exec, "import seqcut; seqcut.__version__ = '0.0.1'", {})

    with workers(1) as client, listening_to(pretend):
        assert f"{min(client.nthreads())} has seqcut 0.0.1" in refusal(saved(LONG), **JOB, **on(client), out="d")
    assert not Path("d").exists()


@pytest.mark.parametrize(
    ("before", "known"),
    [("ask", "connecting"), *((step, "closed") for step in ("ask", "threads", "_submit", "shuffle", "everywhere"))],
)
def test_a_lost_scheduler_is_named_and_nothing_is_left(before, known, two, on, saved, refusal, monkeypatch):
    step, path = getattr(cluster.Cluster, before), saved(MANY.sample(frac=1, random_state=0))

    def without_scheduler(self, *arguments):
        if known == "closed":
            self._client._timeout = 0.1  # for which it tries to connect again
        line.close()
        wait_for(lambda: self._client.status in (known, "closed"))
        return step(self, *arguments)

    monkeypatch.setattr(cluster.Cluster, before, without_scheduler)
    with ExitStack() as line:
        address, _ = line.enter_context(relay(on(two)["scheduler"]))
        assert f"lost the scheduler at {address}" in refusal(path, **JOB, id="id", scheduler=address, out="d")
    assert not Path("d").exists()


def test_the_bytes_to_and_from_seqcut_do_not_grow_with_the_rows(two, s3, saved):
    """seqcut reaches the scheduler and the object store only through relays. Five times the rows add a few tasks."""
    two.register_plugin(Blocks(arrays.BLOCK_CELLS), name="blocks")

    def moved(rows, *flags):
        s3.put_file(str(saved(hourly(rows, "abcd", freq="min"), "rows.csv")), "bucket/rows.csv")
        with (
            relay(two.scheduler.address) as (scheduler, tasks),
            relay(os.environ["AWS_ENDPOINT_URL"]) as (store, files),
        ):
            command = ["split", "s3://bucket/rows.csv", "--steps=24", "-o", "s3://bucket/relayed", "--force", *flags]
            job = process(*command, "--scheduler", scheduler, env=os.environ | {"AWS_ENDPOINT_URL": store})
        assert job.returncode == 0, job.stderr
        return np.array([sum(tasks), sum(files)])

    few, many = (moved(rows, "--part-size=256MB") for rows in (400_000, 2_000_000))
    assert (many < 1.5 * few).all() and many.sum() < s3.size("bucket/rows.csv") / 30
    assert (moved(400_000) > 4 * few).all(), "without --part-size the rows do pass, and the relays must show it"


@pytest.fixture
def alike(capsysbinary):
    """Asserts that a command says and writes the same with a cluster as with one thread, and gives what it says."""

    def compare(arguments, there):
        found = []
        for name, how in (("one", "--jobs=1"), ("many", f"--scheduler={there['scheduler']}")):
            capsysbinary.readouterr()
            status = run([*map(str, arguments), how, "-o", f"{name}.seqcut", "--force"])
            said = capsysbinary.readouterr().err.decode().replace(f"{name}.seqcut", "").splitlines()
            said = [line for line in said if line.startswith(("error", "hint", "warning", "notice"))]
            found.append((status, [line for line in said if "pass through" not in line], contents(f"{name}.seqcut")))
        assert found[1][:2] == found[0][:2] and found[1][2] == found[0][2]
        return found[0][0], "\n".join(found[0][1])

    return compare


@pytest.mark.parametrize("seed", SEEDS)
def test_random_flags_do_the_same_on_workers(seed, two, on, alike, saved):
    draw = random.Random(seed)
    rows = frame(draw)
    rows = draw.choice([rows, rows.sort_values("time"), rows.sample(frac=1, random_state=seed)])
    edge = draw.choice([0, len(rows) // 2])
    paths = [saved(own) for own in (rows[:edge], rows[edge:]) if len(own)]
    flags = [f"--{name}={draw.choice(CHOICES[name])}" for name in draw.sample(list(CHOICES), draw.randrange(5))]
    alike(["split", *paths, "--id=id", "--steps=2", "--part-size=2kB", *flags], on(two, 200, 1500, 40))


def spoiled(line, row):
    lines = LONG.to_csv(index=False).splitlines()
    lines[line - 1] = row.format(lines[line - 1].partition(",")[0])
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("content", "refusal"),
    [
        (LONG.assign(note=np.where(LONG.index % 3, "two\nlines, or\nthree", "one")).to_csv(index=False), ""),
        (
            LONG.assign(note=np.where(LONG.index > 2000, "café", "tea")).to_csv(index=False).encode("cp1252"),
            "line 1,973",
        ),
        (LONG.assign(note=np.where(LONG.index > 2000, "café", "tea")).to_csv(index=False), ""),
        ("Title\r\n\r\n" + LONG.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"), ""),
        (LONG.to_csv(index=False).encode("utf-16"), ""),
        (spoiled(2500, "{},1,oops,3"), "line 2,500"),
        (spoiled(2500, "{},1,2,3,4"), "line 2,500"),
        (spoiled(2500, "2021-03-01 07:00:00,1,2,3"), "line 2,500"),
    ],
    ids=[
        "cells of several lines",
        "other encoding",
        "late accent",
        "title",
        "undivided",
        "cell",
        "width",
        "repeated time",
    ],
)
def test_workers_read_the_middle_of_a_file_as_its_first_reader_would(content, refusal, two, on, alike, saved):
    flags = ["--categorical=note"] * ("note" in str(content[:30]))
    status, said = alike(["split", saved(content), "--steps=4", "--part-size=20kB", *flags], on(two))
    assert bool(status) == bool(refusal) and refusal in said


def test_parquet_folds_and_apply_run_on_workers(two, on, alike, caplog):
    MANY.to_parquet("many.parquet", row_group_size=300)
    command = ["split", "many.parquet", "--id=id", "--steps=4", "--predict=2", "--part-size=20kB"]
    assert alike(command, on(two))[0] == 0
    Path("one.seqcut").rename("fitted")
    assert alike(["apply", "fitted", "many.parquet"], on(two))[0] == 0
    for name in ("one", "many"):
        Path(f"{name}.seqcut").rename(f"{name}.applied")
    assert alike([*command, "--split=rest,50,50", "--folds=2"], on(two))[0] == 0
    assert "pass through" not in caplog.text


def test_a_dataset_that_is_up_to_date_is_found_so_by_workers(two, on, cli, saved):
    command = ["split", saved(LONG), "--steps=4", "--part-size=20kB", "-o", "d", "--scheduler", on(two)["scheduler"]]
    cli(*command)
    assert "up to date" in cli(*command).err
    Path("d/rows/part-00002/time.npy").write_bytes(b"")
    assert "part-00002/time.npy has 0 bytes" in cli(*command).err
    cli("verify", "d", "--deep")


def test_what_workers_cannot_do_alone_is_done_here_with_a_notice(two, on, saved, caplog):
    there = on(two)
    for source, options, why in ((LONG, {}, "in parts"), (saved(MANY), {"id": "id", "balance": "series"}, "--balance")):
        caplog.clear()
        made = [
            seqcut.split(source, **JOB, **options, **how, out=name, force=True)
            for name, how in (("one", {"jobs": 1}), ("many", there))
        ]
        assert contents(made[0].path) == contents(made[1].path)
        assert "the rows pass through this machine" in caplog.text and why in caplog.text


def test_an_input_that_workers_cannot_see_is_refused_before_any_work(two, on, refusal):
    LONG.to_csv(url := "memory://unseen/long.csv", index=False)
    assert f"cannot see {url}" in refusal([url], **JOB, **on(two), out="d")
    assert not Path("d").exists()


def test_an_adaptive_cluster_may_begin_without_workers_and_tls_needs_certificates(cut, refusal):
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=0, threads_per_worker=1, protocol="tcp://", **local) as adaptive:
        adaptive.adapt(minimum=0, maximum=1)
        assert cut(hourly(99), steps=4, scheduler=adaptive.scheduler_address).verify()["ok"]
    assert "certificates" in refusal(hourly(99), steps=4, scheduler=f"tls://127.0.0.1:{free_port()}")
