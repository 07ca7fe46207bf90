"""What stays with the machine that runs seqcut when a cluster does the job, and how fast one worker is."""

import logging
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from distributed import LocalCluster
from inputs import divided
from measuring import Cost, medians, row
from stages import show_rates, stage_seconds

PART_BYTES, SMALL_PART_BYTES = 256_000_000, 8_000_000


@contextmanager
def _workers(count: int) -> Iterator[str]:
    """Processes of one thread each. Their scheduler runs in this process."""
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=count, threads_per_worker=1, silence_logs=logging.ERROR, **addresses) as local:
        yield local.scheduler_address


def own_share(small: Path, large: Path, split: Callable[..., Cost], repeats: int) -> None:
    with _workers(2) as address:
        parts = f"--part-size={PART_BYTES}"
        for work, source in (("20M rows in 8 files", divided(large, 8)), ("20M rows in one file", large)):
            there = partial(split, source, parts, "--scheduler", address)
            costs = medians(repeats, there=there, here=partial(split, source, parts, "--jobs=1"))
            there, here = costs["there"].cpu, costs["here"].cpu
            row(
                f"{work} on a cluster: CPU time of `seqcut`",
                f"{there:.2f} s",
                f"`--jobs 1`: {here:.2f} s",
                there / here,
            )
        many, few = costs["there"].resident, split(small, parts, "--scheduler", address).resident
        work = "20M rows on a cluster: peak resident memory of `seqcut`"
        row(work, f"{many / 1e6:.0f} MB", f"5M rows: {few / 1e6:.0f} MB", many / max(few, 1))


def rates(source: Path, fresh: Callable[[], Path], repeats: int, shrink: int) -> None:
    with _workers(1) as address:

        def job(part_size: int) -> tuple[object, float]:
            out, before = fresh(), time.process_time()
            spent = stage_seconds(source, out, part_size=part_size // shrink, scheduler=address)
            return spent, time.process_time() - before

        job(PART_BYTES)  # Imports are paid once.
        show_rates("20M rows on one worker", source, [job(PART_BYTES)[0] for _ in range(repeats)])
        # Many small parts show what each costs. All that does not grow with their number is charged to them too.
        serial = statistics.median(job(SMALL_PART_BYTES)[1] for _ in range(repeats))
        parts = source.stat().st_size / (SMALL_PART_BYTES // shrink)
        work = "20M rows in parts of 8 MB, CPU time of `seqcut` and the scheduler"
        print(f"| {work} | {serial:.2f} s | {serial / parts * 1000:.0f} ms a part | |", flush=True)
