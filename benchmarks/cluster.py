"""What stays with the machine that runs seqcut when a cluster does the job, and how fast one worker is."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from distributed import LocalCluster
from inputs import divided
from measuring import Cost, medians, memory, row, speed
from stages import show_rates, stage_seconds

PART_BYTES, SMALL_PART_BYTES = 256_000_000, 8_000_000
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "67108864"}  # as in docs/large-data.md


@contextmanager
def _workers(count: int) -> Iterator[str]:
    """Processes of one thread each. Their scheduler runs in this process."""
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    # Dask leaves its workers' settings in this process's environment, where they would slow down the peer.
    with patch.dict(os.environ, ALLOCATOR):
        local = LocalCluster(n_workers=count, threads_per_worker=1, silence_logs=logging.ERROR, **addresses)
    with local:
        yield local.scheduler_address


def own_share(small: Path, large: Path, split: Callable[..., Cost], repeats: int) -> None:
    with _workers(2) as address:
        parts = f"--part-size={PART_BYTES}"
        for work, source in (("20M rows in 8 files", divided(large, 8)), ("20M rows in one file", large)):
            there = partial(split, source, parts, "--scheduler", address)
            costs = medians(repeats, there=there, here=partial(split, source, parts, "--jobs=1"))
            cpu = Cost(costs["there"].cpu), Cost(costs["here"].cpu)
            speed(f"{work} on a cluster: CPU time of `seqcut`", *cpu, "`--jobs 1`")
        many, few = costs["there"].resident, split(small, parts, "--scheduler", address).resident
        work = "20M rows on a cluster: peak resident memory of `seqcut`"
        memory(work, many, few, "5M rows")


def rates(tiny: Path, source: Path, fresh: Callable[[], Path], repeats: int) -> None:
    with _workers(1) as address:
        stage_seconds(tiny, fresh(), part_size=PART_BYTES, scheduler=address)  # Imports are paid once.
        rounds = [stage_seconds(source, fresh(), part_size=PART_BYTES, scheduler=address) for _ in range(repeats)]
        show_rates("20M rows on one worker", source, rounds)

        # Small parts and shards, in the usual proportion, take as many tasks as a far larger input.
        out, before = fresh(), time.process_time()
        stage_seconds(source, out, part_size=SMALL_PART_BYTES, shard_size=SMALL_PART_BYTES // 4, scheduler=address)
        serial, parts = time.process_time() - before, source.stat().st_size / SMALL_PART_BYTES
        work = "20M rows in parts of 8 MB, CPU time of `seqcut` and the scheduler"
        row(work, f"{serial:.2f} s, or {serial / parts * 1000:.0f} ms a part", "", None)
