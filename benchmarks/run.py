"""Prints the figures of docs/performance.md: ``run.py [NAME ...] [--quick] [--ett ETTh1.csv] [--folder DIR]``."""

import argparse
import compileall
import importlib.util
import logging
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash
from floor_script import write_all
from inputs import divided, generated, respelled, retail
from measuring import FLOOR, SEQCUT, Cost, call, medians, memory, process, speed

import seqcut
from seqcut.messages import notices as report

HERE = Path(__file__).parent
FARM = HERE.parent / "sample_data/farm.csv"
WINDOWS = ["--steps", 24, "--predict", 24]
QUICK_PARQUET = {"compression": "none", "use_dictionary": False, "write_statistics": False}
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

    def split(self, source: Path, *flags: object, steps: int = 24, predict: int = 24) -> Cost:
        return process(*SEQCUT, "split", source, "--steps", steps, "--predict", predict, "-qo", self.fresh(), *flags)

    def script(self, name: str, source: Path) -> Cost:
        return process(sys.executable, HERE / f"{name}_script.py", source, self.fresh() / "windows.npz")

    def floor(self, *arguments: object) -> Cost:
        return process(sys.executable, HERE / "floor_script.py", *arguments)

    def written(self) -> int:
        return sum(path.stat().st_size for path in self.out.rglob("*") if path.is_file())

    def against_scripts(self, source: Path, repeats: int) -> dict[str, Cost]:
        self.split(source)
        size, scripts = self.written(), {name: partial(self.script, name, source) for name in ("usual", "expert")}
        floors = {"imports": self.floor, "floor": lambda: self.floor(source, self.fresh(), size)}
        return medians(repeats, **scripts, **floors, ours=partial(self.split, source))

    def farm(self) -> None:
        costs = self.against_scripts(FARM, 2 * self.many - 1)
        work, floor = "farm.csv, whole process", (FLOOR, costs["floor"])
        speed(work, costs["ours"], costs["usual"], "usual script", 3, floor)
        speed(work, costs["ours"], costs["expert"], "expert script", floor=floor)
        speed(work, costs["ours"], costs["imports"], "only the imports", floor=floor)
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
        costs = self.against_scripts(source, self.many)
        for name, goal in (("usual", 3), ("expert", 1.1)):
            speed(
                "5M rows x 4, whole process",
                costs["ours"],
                costs[name],
                f"{name} script",
                goal,
                (FLOOR, costs["floor"]),
            )
        self.split(source)
        memory("5M rows x 4: bytes written", self.written(), 600e6, "the most that is wanted")
        for name in ("usual", "expert"):
            memory("5M rows x 4: peak resident memory", costs["ours"].resident, costs[name].resident, f"{name} script")

    def everyday(self) -> None:
        import everyday

        everyday.run(self)

    def commands(self) -> None:
        import commands

        commands.run(self.folder, self.fresh, self.shrink, self.few)

    def stored_table(self) -> None:
        """What the table in original units adds to a job: writing and hashing as many bytes, beside the rest."""
        source = generated(self.folder, 5_000_000 // self.shrink)
        self.split(source)
        size = (self.out / "rows/table.arrow").stat().st_size
        costs = medians(
            self.many, ours=partial(self.split, source), table=lambda: call(partial(write_all, self.fresh(), [size]))
        )
        speed("writing as many bytes as the table of 5M rows has", costs["table"], costs["ours"], "the whole split", 10)

    def dates(self) -> None:
        source = generated(self.folder, 5_000_000 // self.shrink)
        spellings = {"31.12.2020 00:00": "%d.%m.%Y %H:%M", "12/31/2020 1:00 PM": "%m/%d/%Y %-I:%M %p"}
        files = {name: respelled(source, str(n), spelling) for n, (name, spelling) in enumerate(spellings.items())}
        costs = medians(
            self.few, **{name: partial(self.split, path) for name, path in (files | {"ISO": source}).items()}
        )
        for name in files:
            speed(f"5M rows with dates such as `{name}`", costs[name], costs["ISO"], "ISO dates")

    def files(self) -> None:
        folder = divided(generated(self.folder, 300_000 // self.shrink), 3000 // self.shrink)
        one = partial(self.split, folder / "0.csv", "--split=1")
        costs = medians(
            self.few,
            ours=partial(self.split, folder),
            one=one,
            pandas=partial(process, sys.executable, "-c", READ_ALL, folder),
        )
        speed(
            "3,000 small files",
            costs["ours"],
            Cost(costs["one"].seconds + costs["pandas"].seconds),
            "one file, plus pandas reading all",
        )

    def retail(self) -> None:
        folder = retail(self.folder, 30_000 // self.shrink, 1900 if self.shrink == 1 else 400)
        flags = "--wide=rows --rename=time=d --id=item,store --known=price,event --categorical=event"
        joins = [f"--join={folder}/{name}.csv" for name in ("calendar", "prices")]
        ours = self.split(folder / "sales.csv", *flags.split(), *joins, "--no-shards", steps=28, predict=28)
        size = self.written()
        floor = FLOOR, self.floor(folder / "prices.csv", self.fresh(), size)
        peer = process(sys.executable, HERE / "melt_and_merge.py", folder, self.fresh())
        speed("30,000 series x 1,900 days, wide, with two joins", ours, peer, "melt and merge, then seqcut", 3, floor)
        memory("the retail tables: peak private memory", ours.private, peer.private, "melt and merge, then seqcut")

    def experiments(self) -> None:
        source = generated(self.folder, 5_000_000 // self.shrink)
        split = partial(self.split, source, "--split=rest,2400,2400")
        split("--folds=5")
        size = self.written()
        costs = medians(
            self.few, folds=partial(split, "--folds=5"), one=split, floor=lambda: self.floor(source, self.fresh(), size)
        )
        speed("5 folds of 5M rows", costs["folds"], costs["one"], "one split", 0.5, (FLOOR, costs["floor"]))
        after = {
            name: partial(process, *SEQCUT, name, self.out, *flags)
            for name, flags in (("score", []), ("check", ["--ignore=drift"]))
        }
        costs = medians(self.few, split=partial(self.split, source), **after)
        for name in after:
            speed(f"`{name}` of 5M rows", costs[name], costs["split"], "`split`")
        recut = medians(self.many, recut=partial(call, lambda: seqcut.open(self.out).recut(steps=48)))["recut"]
        speed("`ds.recut(steps=48)` of 5M rows", recut, costs["split"], "`split`", 20)

    def serving(self) -> None:
        import pandas as pd

        dataset = seqcut.split(FARM, steps=24, predict=24, out=self.fresh(), shards=False)
        dataset.export(self.out / "recipe.json")
        pd.read_csv(FARM).tail(24).to_csv(path := self.out / "new.csv", index=False)
        frame, recipe = pd.read_csv(path), seqcut.open(self.out / "recipe.json")
        costs = medians(
            30 * self.many,
            dataset=partial(call, lambda: dataset.apply(frame, last=True).arrays("test")),
            recipe=partial(call, lambda: recipe.apply(frame, last=True).arrays("test")),
            peer=partial(call, partial(pd.read_csv, path)),
            floor=partial(call, partial(pa.Table.from_pandas, frame)),
        )
        floor = "the frame to Arrow", costs["floor"]
        speed(
            "`ds.apply(frame, last=True)` on 24 rows", costs["dataset"], costs["peer"], "`pandas.read_csv`", floor=floor
        )
        speed("the same from an exported recipe", costs["recipe"], costs["dataset"], "from the dataset", 1)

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
            speed(work, costs["large"], Cost(10 * costs["small"].seconds), "10 times 5M rows")
            memory(f"{work}: peak private memory", costs["large"].private, large.stat().st_size, "the CSV's size")

    def series(self) -> None:
        rows, count = 6_000_000 // self.shrink, 30_000 // self.shrink
        flags = ["--id", "id", "--scale-by", "series"]
        costs = medians(
            self.few,
            one=partial(self.split, generated(self.folder, rows), predict=12),
            **{
                o: partial(self.split, generated(self.folder, rows, count, o), *flags, predict=12)
                for o in ("sorted", "interleaved")
            },
        )
        one = costs.pop("one")
        for order, found in costs.items():
            speed(f"30,000 series of 200 rows, {order}, scaled by series", found, one, "one series")

    def writing(self) -> None:
        """The whole job in this process, of which reading farm.csv is a few percent."""
        options = {"mode": "sliding", "steps": 96, "predict": 96, "split": "1", "epochs": max(1, 6 // self.shrink)}
        sizes = []

        def write(shards: str) -> Cost:
            spent = call(partial(seqcut.split, FARM, out=self.fresh(), format=shards, **options))
            sizes[:] = [path.stat().st_size for path in self.out.rglob("shard-*")]
            return spent

        def arrow(hashed: bool) -> Cost:
            """The same tensors, already cut, through Arrow's writer."""

            def write_one(path: Path) -> None:
                pq.write_table(shard, path, **QUICK_PARQUET)
                if hashed:
                    with open(path, "rb") as file:
                        xxhash.xxh3_128(file.read())

            out = self.fresh()
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                paths = [out / str(number) for number in range(round(sum(sizes) / shard.nbytes) or 1)]
                return call(lambda: list(pool.map(write_one, paths)))

        write("parquet")
        shard = pq.read_table(min(self.out.rglob("shard-*")))
        costs = medians(
            self.few,
            parquet=partial(write, "parquet"),
            npz=partial(write, "npz"),
            plain=lambda: call(partial(write_all, self.fresh(), sizes)),
            arrow=partial(arrow, hashed=False),
            hashed=partial(arrow, hashed=True),
        )
        work, plain = f"writing {sum(sizes) / 1e9:.1f} GB of", "plain write, hash and fsync"
        speed(f"{work} NPZ shards", costs["npz"], costs["plain"], plain)
        speed(
            f"{work} Parquet shards",
            costs["parquet"],
            costs["arrow"],
            "Arrow's own write",
            0.8,
            ("that with a hash", costs["hashed"]),
        )

    def loading(self) -> None:
        import loading

        stand_in = partial(generated, self.folder, 17_420, columns=7, step="h")
        loading.run(self.ett or stand_in(), self.fresh(), 2 * self.many - 1)
        loading.in_parts(generated(self.folder, 5_000_000 // self.shrink), self.fresh(), self.many)
        loading.panel(self.fresh(), 34_272 // self.shrink, self.many)
        loading.mixed(self.ett or stand_in(), self.fresh(), 2 * self.many - 1)

    def versions(self) -> None:
        import versions

        versions.run(self.folder, self.fresh, self.shrink, self.many)

    def scoring(self) -> None:
        import scoring

        scoring.run(self.fresh(), self.shrink, self.few)

    def trees(self) -> None:
        import trees

        for measure in (trees.table, trees.contexts, trees.report):
            measure(self.fresh(), self.shrink, self.few)

    def styles(self) -> None:
        if importlib.util.find_spec("gluonts"):
            import styles

            styles.run(self.fresh(), self.shrink, self.many)

    def cluster(self) -> None:
        import cluster

        small, large = (generated(self.folder, rows // self.shrink) for rows in (5_000_000, 20_000_000))
        cluster.own_share(small, large, self.split, self.few)
        cluster.rates(FARM, large, self.fresh, self.few)


NAMES = (
    "farm",
    "large",
    "everyday",
    "commands",
    "stored_table",
    "dates",
    "files",
    "series",
    "experiments",
    "serving",
    "writing",
    "loading",
    "versions",
    "scoring",
    "trees",
    "styles",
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
    if unknown := set(arguments.names).difference(NAMES):
        parser.error(f"there is no part called {min(unknown)}")
    report.log.setLevel(logging.ERROR)
    # pip has done so for the peers. An editable install under PYTHONDONTWRITEBYTECODE would compile on every run.
    compileall.compile_dir(Path(seqcut.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(arguments.folder or Path(scratch), arguments.quick, arguments.ett)
        print("| Work | seqcut | Peer | Floor | Ratio | Goal |\n|---|---|---|---|---|---|")
        for name in arguments.names or NAMES:
            getattr(suite, name)()
        shutil.rmtree(suite.out)


if __name__ == "__main__":
    main()
