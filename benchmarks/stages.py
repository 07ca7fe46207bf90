"""Where the time goes: the rate of each stage, and what a clean file pays for the handling of unclean ones."""

import cProfile
import pstats
import statistics
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from measuring import SEQCUT, process, row

import seqcut
from seqcut.core import report

# Everything that a file known to be clean, sorted and regular could skip.
CHECKS = {"__init__": ("layout.py", "convert.py"), "design": ("design.py",), "settle": ("clock.py",)}
CHECKS |= {"clean": ("stage.py",), "find": ("runs.py",)}


def run(farm: Path, large: Path, fresh: Callable[[], Path], repeats: int) -> None:
    for name, source in (("farm.csv", farm), ("5M rows", large)):
        whole = min(
            process(*SEQCUT, "split", source, "--steps=24", "--predict=24", "-qo", fresh()).seconds
            for _ in range(repeats)
        )
        checks = min(_seconds_in_checks(source, fresh()) for _ in range(repeats))
        work = f"{name}: share of the time spent on dialect, order, step, gaps and missing cells"
        row(work, f"{checks * 1000:.0f} ms", f"whole process: {whole:.2f} s", checks / whole)

    show_rates("5M rows", large, [stage_seconds(large, fresh()) for _ in range(repeats)])


def show_rates(work: str, source: Path, rounds: list[Counter[str]]) -> None:
    for stage in rounds[0]:
        seconds = statistics.median(spent[stage] for spent in rounds)
        rate = f"{source.stat().st_size / seconds / 1e6:,.0f} MB of CSV a second"
        print(f"| {work}, {stage} | {seconds:.2f} s | {rate} | |", flush=True)


def _seconds_in_checks(source: Path, out: Path) -> float:
    """An upper bound, since the profiler slows what it measures."""
    with cProfile.Profile() as profile:
        seqcut.split(source, steps=24, predict=24, out=out, shards=False)
    calls = pstats.Stats(profile).stats
    return sum(
        cost[3]
        for (file, _, function), cost in calls.items()
        if Path(file).name in CHECKS.get(function, ()) and "prepare" in file
    )


def stage_seconds(source: Path, out: Path, **options: object) -> Counter[str]:
    """What comes before the first stage is counted with the reading."""
    spent, current = Counter[str](), ["reading", time.perf_counter()]

    def tell(stage: str, done: int = 0, total: int | None = None) -> None:
        now = time.perf_counter()
        spent[current[0]] += now - current[1]
        current[:] = stage, now

    token = report.listener.set(tell)
    seqcut.split(source, steps=24, predict=24, out=out, **options)
    tell("")
    report.listener.reset(token)
    return spent
