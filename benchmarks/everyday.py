"""Nine everyday jobs as whole processes, each beside a short Polars script."""

import statistics
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from inputs import converted, divided, generated, measurements, with_holes
from measuring import FLOOR, medians, process, row, speed

if TYPE_CHECKING:
    from run import Suite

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


def run(suite: "Suite") -> None:
    ratios, limits = [], []
    for job in jobs(suite.folder, suite.shrink):
        ours = partial(suite.split, job.source, "--no-shards", "--marks=none", *job.flags.split())
        ours()
        size = suite.written()
        costs = medians(
            suite.many,
            ours=ours,
            script=lambda job=job: process(sys.executable, SCRIPT, job.name, job.source, suite.fresh() / "rows.npy"),
            floor=lambda job=job, size=size: suite.floor(job.source, suite.fresh(), size),
        )
        speed(job.work, costs["ours"], costs["script"], "a Polars script", 0.6, (FLOOR, costs["floor"]))
        ratios.append(costs["script"].seconds / costs["ours"].seconds)
        limits.append(costs["script"].seconds / costs["floor"].seconds)
    limit = f"{FLOOR}: a ratio of {statistics.geometric_mean(limits):.2f}"
    row("the geometric mean of those nine", "", "", statistics.geometric_mean(ratios), 0.8, limit)
