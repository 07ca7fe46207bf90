"""Timing whole processes and functions. Peers take turns, so that a busy moment hits them alike."""

import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

FLOOR = "bare parse and write"
SEQCUT = [str(Path(sys.executable).with_name("seqcut"))]


@dataclass(frozen=True)
class Cost:
    seconds: float
    resident: float = 0  # peak bytes, with mapped files
    private: float = 0  # peak bytes that the system cannot hand back to a file
    cpu: float = 0  # seconds, of all threads


def process(*command: object) -> Cost:
    """Memory comes from Linux's /proc: the resident peak is the kernel's, the private one is sampled."""
    peaks = {"VmHWM": 0, "RssAnon": 0}
    ended = threading.Event()

    def sample(pid: int) -> None:
        # Sampling more often takes a core's time from a job that uses them all.
        while not ended.wait(0.05):
            with suppress(OSError):
                for line in Path(f"/proc/{pid}/status").read_text().splitlines():
                    if (key := line.partition(":")[0]) in peaks:
                        peaks[key] = max(peaks[key], int(line.split()[1]) * 1024)

    before, start = os.times(), time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
        threading.Thread(target=sample, args=[job.pid], daemon=True).start()
        errors = job.communicate()[1]
        ended.set()
    if job.returncode:
        raise SystemExit(f"{command} failed: {errors.decode()}")
    cpu = sum(os.times()[2:4]) - before.children_user - before.children_system
    return Cost(time.perf_counter() - start, *peaks.values(), cpu)


def call(function: Callable[[], object]) -> Cost:
    start = time.perf_counter()
    function()
    return Cost(time.perf_counter() - start)


def medians(repeats: int, **peers: Callable[[], Cost]) -> dict[str, Cost]:
    rounds = [{name: measure() for name, measure in peers.items()} for _ in range(repeats)]
    return {
        name: Cost(*(statistics.median(getattr(r[name], key) for r in rounds) for key in vars(rounds[0][name])))
        for name in peers
    }


def row(work: str, ours: str, peer: str, ratio: float | None, goal: float | None = None, floor: str = "") -> None:
    figures = "" if ratio is None else f"{ratio:.2f}", "" if goal is None else f"{goal:.2g}"
    print("|", " | ".join([work, ours, peer, floor, *figures]), "|", flush=True)


def seconds(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s" if cost.seconds >= 0.2 else f"{cost.seconds * 1000:.1f} ms"


def speed(
    work: str, ours: Cost, peer: Cost, name: str, goal: float | None = None, floor: tuple[str, Cost] | None = None
) -> None:
    """The ratio is how many times faster seqcut is. The floor is the part of the work that nothing can save."""
    least = f"{floor[0]}: {seconds(floor[1])}" if floor else ""
    row(work, seconds(ours), f"{name}: {seconds(peer)}", peer.seconds / ours.seconds, goal, least)


def memory(work: str, ours: float, peer: float, name: str) -> None:
    """The ratio is how many times less seqcut takes."""
    row(work, f"{ours / 1e6:,.0f} MB", f"{name}: {peer / 1e6:,.0f} MB", peer / max(ours, 1))
