"""Where the time goes: the rate of each stage."""

import statistics
import time
from collections import Counter
from pathlib import Path

from measuring import row

import seqcut
from seqcut.messages import notices as report


def show_rates(work: str, source: Path, rounds: list[Counter[str]]) -> None:
    for stage in rounds[0]:
        seconds = statistics.median(spent[stage] for spent in rounds)
        rate = f"{source.stat().st_size / seconds / 1e6:,.0f} MB of CSV a second"
        row(f"{work}, {stage}", f"{seconds:.2f} s, or {rate}", "", None)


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
