"""Prints the table of docs/performance.md: ``run.py [NAME ...] [--quick] [--ett ETTh1.csv] [--folder DIR]``."""

import argparse
import hashlib
import logging
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from inputs import generated
from measuring import SEQCUT, Cost, call, medians, process, row, seconds, speed

import seqcut
from seqcut.core import report

HERE = Path(__file__).parent
FARM = HERE.parent / "sample_data/farm.csv"
WINDOWS = ["--steps", 24, "--predict", 24]
PARSE = "import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])"


class Suite:
    def __init__(self, folder: Path, quick: bool, ett: Path | None) -> None:
        self.folder, self.out, self.ett = folder, folder / "out", ett
        self.shrink = 100 if quick else 1
        self.few, self.many = (1, 1) if quick else (3, 9)

    def fresh(self) -> Path:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        os.sync()  # Or the system would write back one peer's output in the next one's time.
        return self.out

    def split(self, source: Path, *flags: object) -> Cost:
        return process(*SEQCUT, "split", source, *WINDOWS, "-qo", self.fresh(), *flags)

    def usual(self, source: Path) -> Cost:
        return process(sys.executable, HERE / "usual_script.py", source, self.fresh() / "windows.npz")

    def farm(self) -> None:
        costs = medians(self.many, usual=partial(self.usual, FARM), ours=partial(self.split, FARM))
        speed("farm.csv, whole process", costs["ours"], costs["usual"], "usual script", "2.5")
        costs = medians(
            self.many,
            pandas=partial(process, sys.executable, "-c", "import pandas"),
            help=partial(process, *SEQCUT, "split", "--help"),
            again=partial(process, *SEQCUT, "split", FARM, *WINDOWS, "-qo", self.out),
        )
        speed("`split --help`", costs["help"], costs["pandas"], "`import pandas`", "1")
        speed("an up-to-date `split` of farm.csv", costs["again"], costs["pandas"], "`import pandas`", "1")

    def large(self) -> None:
        source = generated(self.folder, 5_000_000 // self.shrink)
        parse = partial(process, sys.executable, "-c", PARSE, source)
        costs = medians(self.many, usual=partial(self.usual, source), ours=partial(self.split, source), parse=parse)
        ours, usual = costs["ours"], costs["usual"]
        speed("5M rows x 4, whole process", ours, usual, "usual script", "2")
        megabytes = [f"{cost.resident / 1e6:.0f} MB" for cost in (ours, usual)]
        row(
            "5M rows x 4: peak resident memory",
            megabytes[0],
            f"usual script: {megabytes[1]}",
            ours.resident / max(usual.resident, 1),
            "under 0.65",
        )
        speed("5M rows x 4, whole process", ours, costs["parse"], "pyarrow, parsing alone")

    def growth(self) -> None:
        for order, series in (("sorted", 1), ("scrambled", 1000)):
            flags = ["--id", "id"] * (series > 1)
            small, large = (
                generated(self.folder, n // self.shrink, max(1, series // self.shrink), order)
                for n in (5_000_000, 50_000_000)
            )
            costs = medians(
                self.few, small=partial(self.split, small, *flags), large=partial(self.split, large, *flags)
            )
            work = "50M rows" + f", {series:,} series, scrambled" * (series > 1)
            ratio = costs["large"].seconds / costs["small"].seconds
            row(f"{work}: time", seconds(costs["large"]), f"5M rows: {seconds(costs['small'])}", ratio, "at most 11")
            private = costs["large"].private
            row(f"{work}: peak private memory", f"{private / 1e6:.0f} MB", "1 GB", private / 1e9, "under 1")

    def series(self) -> None:
        rows, count = 6_000_000 // self.shrink, 30_000 // self.shrink
        flags = ["--id", "id", "--scale-by", "series", "--predict", 12]
        costs = medians(
            self.few,
            one=partial(self.split, generated(self.folder, rows), *flags[-2:]),
            **{
                o: partial(self.split, generated(self.folder, rows, count, o), *flags)
                for o in ("sorted", "interleaved")
            },
        )
        one = costs.pop("one")
        for order, cost in costs.items():
            work = f"30,000 series of 200 rows, {order}, scaled by series: time"
            row(work, seconds(cost), f"one series: {seconds(one)}", cost.seconds / one.seconds, "at most 2")

    def writing(self) -> None:
        """The whole job in this process, of which reading farm.csv is a few percent."""
        options = {"mode": "sliding", "steps": 96, "predict": 96, "split": "1", "epochs": max(1, 6 // self.shrink)}
        sizes = []

        def write(shards: str) -> Cost:
            cost = call(partial(seqcut.split, FARM, out=self.fresh(), format=shards, **options))
            sizes[:] = [path.stat().st_size for path in self.out.rglob("shard-*")]
            return cost

        def plain() -> Cost:
            out, piece = self.fresh(), memoryview(np.random.RandomState(0).bytes(1 << 19))

            def write_and_hash(number: int) -> None:
                digest = hashlib.sha256()
                with open(out / str(number), "wb") as file:
                    for first in range(0, sizes[number], len(piece)):
                        digest.update(part := piece[: sizes[number] - first])
                        file.write(part)

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return call(lambda: list(pool.map(write_and_hash, range(len(sizes)))))

        costs = medians(2 * self.few - 1, parquet=partial(write, "parquet"), npz=partial(write, "npz"), plain=plain)
        for shards, name, target in (("npz", "NPZ", "0.8"), ("parquet", "Parquet", "0.5")):
            work = f"writing {sum(sizes) / 1e9:.1f} GB of {name} shards"
            speed(work, costs[shards], costs["plain"], "plain write and sha256", target)

    def loading(self) -> None:
        import loading

        stand_in = partial(generated, self.folder, 17_420, columns=7, step="h")
        loading.run(self.ett or stand_in(), self.fresh(), 2 * self.many - 1)

    def stages(self) -> None:
        import stages

        stages.run(FARM, generated(self.folder, 5_000_000 // self.shrink), self.fresh, self.many)


NAMES = ("farm", "large", "series", "writing", "stages", "growth", "loading")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default: all")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, only to show that everything runs")
    parser.add_argument("--ett", type=Path, help="ETTh1.csv; default: random numbers of its shape")
    parser.add_argument("--folder", type=Path, help="where to keep inputs between runs; needs 15 GB")
    arguments = parser.parse_args()
    report.log.setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(arguments.folder or Path(scratch), arguments.quick, arguments.ett)
        print("| Work | seqcut | Peer | Ratio | Target |\n|---|---|---|---|---|")
        for name in arguments.names or NAMES:
            getattr(suite, name)()
        shutil.rmtree(suite.out)


if __name__ == "__main__":
    main()
