"""Prints the table of docs/performance.md: ``run.py [NAME ...] [--quick] [--ett ETTh1.csv] [--folder DIR]``."""

import argparse
import compileall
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
from inputs import divided, generated, respelled, retail
from measuring import SEQCUT, Cost, call, cost, medians, process, row, speed

import seqcut
from seqcut.core import report

HERE = Path(__file__).parent
FARM = HERE.parent / "sample_data/farm.csv"
WINDOWS = ["--steps", 24, "--predict", 24]
READ_ALL = "import glob, sys, pandas; pandas.concat(map(pandas.read_csv, glob.glob(sys.argv[1] + '/*')))"


class Suite:
    def __init__(self, folder: Path, quick: bool, ett: Path | None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.out, self.ett = folder, folder / "out", ett
        self.shrink = 100 if quick else 1
        self.few, self.many = (1, 1) if quick else (3, 7)

    def fresh(self) -> Path:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        os.sync()  # Or the system would write back one peer's output in the next one's time.
        return self.out

    def split(self, source: Path, *flags: object) -> Cost:
        return process(*SEQCUT, "split", source, *WINDOWS, "-qo", self.fresh(), *flags)

    def script(self, name: str, source: Path) -> Cost:
        return process(sys.executable, HERE / f"{name}_script.py", source, self.fresh() / "windows.npz")

    def against_scripts(self, work: str, source: Path, repeats: int) -> dict[str, Cost]:
        scripts = {name: partial(self.script, name, source) for name in ("usual", "expert")}
        costs = medians(repeats, **scripts, ours=partial(self.split, source))
        for name in scripts:
            speed(f"{work}, whole process", costs["ours"], costs[name], f"{name} script")
        return costs

    def farm(self) -> None:
        self.against_scripts("farm.csv", FARM, 2 * self.many - 1)
        costs = medians(
            self.many,
            pandas=partial(process, sys.executable, "-c", "import pandas"),
            help=partial(process, *SEQCUT, "split", "--help"),
            again=partial(process, *SEQCUT, "split", FARM, *WINDOWS, "-qo", self.out),
        )
        speed("`split --help`", costs["help"], costs["pandas"], "`import pandas`")
        speed("an up-to-date `split` of farm.csv", costs["again"], costs["pandas"], "`import pandas`")

    def large(self) -> None:
        source = generated(self.folder, 5_000_000 // self.shrink)
        costs = self.against_scripts("5M rows x 4", source, self.many)
        ours = costs.pop("ours").resident
        for name, peer in costs.items():
            sizes = f"{ours / 1e6:.0f} MB", f"{name} script: {peer.resident / 1e6:.0f} MB"
            row("5M rows x 4: peak resident memory", *sizes, ours / max(peer.resident, 1))

    def dates(self) -> None:
        source = generated(self.folder, 5_000_000 // self.shrink)
        spellings = {"31.12.2020 00:00": "%d.%m.%Y %H:%M", "12/31/2020 1:00 PM": "%m/%d/%Y %-I:%M %p"}
        files = {name: respelled(source, str(n), spelling) for n, (name, spelling) in enumerate(spellings.items())}
        costs = medians(
            self.few, **{name: partial(self.split, path) for name, path in (files | {"ISO": source}).items()}
        )
        for name in files:
            cost(f"5M rows with dates such as `{name}`: time", costs[name], costs["ISO"], "ISO dates")

    def files(self) -> None:
        folder = divided(generated(self.folder, 300_000 // self.shrink), 3000 // self.shrink)
        one = partial(self.split, folder / "0.csv", "--split=1")
        costs = medians(
            self.few,
            ours=partial(self.split, folder),
            one=one,
            pandas=partial(process, sys.executable, "-c", READ_ALL, folder),
        )
        cost(
            "3,000 small files: time",
            costs["ours"],
            Cost(costs["one"].seconds + costs["pandas"].seconds),
            "one file, plus pandas reading all",
        )

    def retail(self) -> None:
        folder = retail(self.folder, 30_000 // self.shrink, 1900 if self.shrink == 1 else 400)
        flags = (
            "--wide=rows --rename=time=d --id=item,store --known=price,event --categorical=event --steps=28 "
            "--predict=28"
        )
        joins = [f"--join={folder}/{name}.csv" for name in ("calendar", "prices")]
        ours = self.split(folder / "sales.csv", *flags.split(), *joins, "--no-shards")
        peer = process(sys.executable, HERE / "melt_and_merge.py", folder, self.fresh())
        speed("30,000 series x 1,900 days, wide, with two joins", ours, peer, "melt and merge, then seqcut")
        sizes = f"{ours.private / 1e6:,.0f} MB", f"melt and merge, then seqcut: {peer.private / 1e6:,.0f} MB"
        row("the retail tables: peak private memory", *sizes, ours.private / max(peer.private, 1))

    def experiments(self) -> None:
        source = generated(self.folder, 5_000_000 // self.shrink)
        split = partial(self.split, source, "--split=rest,2400,2400")
        costs = medians(self.few, folds=partial(split, "--folds=5"), one=split)
        cost("5 folds of 5M rows: time", costs["folds"], costs["one"], "one split")
        after = {
            name: partial(process, *SEQCUT, name, self.out, *flags)
            for name, flags in (("score", []), ("check", ["--ignore=drift"]))
        }
        costs = medians(self.few, split=partial(self.split, source), **after)
        for name in after:
            cost(f"`{name}` of 5M rows: time", costs[name], costs["split"], "`split`")

    def serving(self) -> None:
        import pandas as pd

        dataset = seqcut.split(FARM, steps=24, predict=24, out=self.fresh(), shards=False)
        for rows in (24, 200):
            pd.read_csv(FARM).tail(rows).to_csv(path := self.out / "new.csv", index=False)
            frame = pd.read_csv(path)
            costs = medians(
                30 * self.many,
                ours=partial(call, lambda frame=frame: dataset.apply(frame, last=True).arrays("test")),
                peer=partial(call, partial(pd.read_csv, path)),
            )
            cost(
                f"`ds.apply(frame, last=True)` on {rows} rows: time", costs["ours"], costs["peer"], "`pandas.read_csv`"
            )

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
            cost(f"{work}: time", costs["large"], costs["small"], "5M rows")
            private = costs["large"].private
            row(f"{work}: peak private memory", f"{private / 1e6:.0f} MB", "1 GB", private / 1e9)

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
        for order, found in costs.items():
            cost(f"30,000 series of 200 rows, {order}, scaled by series: time", found, one, "one series")

    def writing(self) -> None:
        """The whole job in this process, of which reading farm.csv is a few percent."""
        options = {"mode": "sliding", "steps": 96, "predict": 96, "split": "1", "epochs": max(1, 6 // self.shrink)}
        sizes = []

        def write(shards: str) -> Cost:
            spent = call(partial(seqcut.split, FARM, out=self.fresh(), format=shards, **options))
            sizes[:] = [path.stat().st_size for path in self.out.rglob("shard-*")]
            return spent

        def plain() -> Cost:
            out, piece = self.fresh(), memoryview(np.random.RandomState(0).bytes(1 << 19))

            def write_and_hash(number: int) -> None:
                digest = hashlib.sha256()
                with open(out / str(number), "wb") as file:
                    for first in range(0, sizes[number], len(piece)):
                        digest.update(part := piece[: sizes[number] - first])
                        file.write(part)
                    file.flush()
                    os.fsync(file.fileno())

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return call(lambda: list(pool.map(write_and_hash, range(len(sizes)))))

        costs = medians(self.few, parquet=partial(write, "parquet"), npz=partial(write, "npz"), plain=plain)
        for shards, name in (("npz", "NPZ"), ("parquet", "Parquet")):
            work = f"writing {sum(sizes) / 1e9:.1f} GB of {name} shards"
            speed(work, costs[shards], costs["plain"], "plain write, sha256 and fsync")

    def loading(self) -> None:
        import loading

        stand_in = partial(generated, self.folder, 17_420, columns=7, step="h")
        loading.run(self.ett or stand_in(), self.fresh(), 2 * self.many - 1)
        loading.in_parts(generated(self.folder, 5_000_000 // self.shrink), self.fresh(), self.few)

    def stages(self) -> None:
        import stages

        stages.run(FARM, generated(self.folder, 5_000_000 // self.shrink), self.fresh, self.many)

    def cluster(self) -> None:
        import cluster

        small, large = (generated(self.folder, rows // self.shrink) for rows in (5_000_000, 20_000_000))
        cluster.own_share(small, large, self.split, self.few)
        cluster.rates(FARM, large, self.fresh, self.few)


NAMES = (
    "farm",
    "large",
    "dates",
    "files",
    "series",
    "experiments",
    "serving",
    "writing",
    "stages",
    "loading",
    "retail",
    "growth",
    "cluster",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default: all")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, only to show that everything runs")
    parser.add_argument("--ett", type=Path, help="ETTh1.csv; default: random numbers of its shape")
    parser.add_argument("--folder", type=Path, help="where to keep inputs between runs; needs 15 GB")
    arguments = parser.parse_args()
    report.log.setLevel(logging.ERROR)
    # pip has done so for the peers. An editable install under PYTHONDONTWRITEBYTECODE would compile on every run.
    compileall.compile_dir(Path(seqcut.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(arguments.folder or Path(scratch), arguments.quick, arguments.ett)
        print("| Work | seqcut | Peer | Ratio |\n|---|---|---|---|")
        for name in arguments.names or NAMES:
            getattr(suite, name)()
        shutil.rmtree(suite.out)


if __name__ == "__main__":
    main()
