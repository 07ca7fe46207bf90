"""Nine everyday jobs as whole processes, each beside a short Polars script."""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inputs import converted, divided, generated, measurements, with_holes
from measuring import Cost, medians, process, row, speed

SCRIPT = Path(__file__).with_name("everyday_script.py")


class Job(NamedTuple):
    name: str  # as the script knows it
    work: str
    source: Path
    flags: str = ""


def jobs(folder: Path, shrink: int) -> list[Job]:
    def rows(count: int, **layout: object) -> Path:
        return generated(folder, count // shrink, **layout)

    words = measurements(folder, 60_000 // shrink, 40)
    series = rows(3_000_000, series=3000 // shrink, order="interleaved")
    return [
        Job("pivot", "`--pivot` of 2.4M rows and 40 words", words, "--pivot item=value"),
        Job("files", "1,500 files of 1,000 rows", divided(rows(1_500_000), 1500 // shrink)),
        Job("json", "500,000 rows of JSON Lines", converted(rows(500_000), ".jsonl")),
        Job("wide", "17,544 rows of 862 columns", rows(17_544 * min(shrink, 3), columns=862, step="h")),
        Job("parquet", "5M rows of Parquet", converted(rows(5_000_000), ".parquet")),
        Job("gzip", "2M rows in gzip", converted(rows(2_000_000), ".csv.gz")),
        Job("ffill", "`--missing ffill` on 3M rows", with_holes(rows(3_000_000)), "--missing ffill"),
        Job("resample", "`--resample h` on 3M rows", rows(3_000_000), "--resample h"),
        Job("series", "3,000 series in the order of time", series, "--id id"),
    ]


def run(folder: Path, fresh: Callable[[], Path], split: Callable[..., Cost], shrink: int, repeats: int) -> None:
    ratios = []
    for job in jobs(folder, shrink):
        costs = medians(
            repeats,
            ours=partial(split, job.source, "--no-shards", "--marks=none", *job.flags.split()),
            script=lambda job=job: process(sys.executable, SCRIPT, job.name, job.source, fresh() / "rows.npy"),
        )
        speed(job.work, costs["ours"], costs["script"], "a Polars script", 0.6)
        ratios.append(costs["script"].seconds / costs["ours"].seconds)
    row("the geometric mean of those nine", "", "", statistics.geometric_mean(ratios), 0.8)
