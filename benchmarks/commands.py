"""Every command and the methods of a dataset, on a small and a large input. Some have a Polars script as their peer."""

import shutil
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from inputs import generated
from measuring import SEQCUT, Cost, call, medians, process, row, seconds, speed

import seqcut

SCRIPT = Path(__file__).with_name("command_script.py")
WINDOWS = "--id=id", "--steps=24", "--predict=24"


def run(folder: Path, fresh: Callable[[], Path], shrink: int, repeats: int) -> None:
    sizes = {"10 series of 1,000 rows": (10, 1000)} if shrink == 1 else {}
    sizes["800 series of 5,000 rows"] = 800 // shrink, 5000
    for size, (series, rows) in sizes.items():
        source, dataset = generated(folder, series * rows, series, columns=3, step="h"), folder / "commands"
        opened = seqcut.split(source, id="id", steps=24, predict=24, out=dataset, force=True)
        np.save(f"{dataset}.npy", opened.arrays("test")["y"] + 0.1)
        _commands(size, source, dataset, fresh, repeats)
        _methods(size, source, dataset, repeats)
        shutil.rmtree(dataset)


def _commands(size: str, source: Path, dataset: Path, fresh: Callable[[], Path], repeats: int) -> None:
    def ours(*arguments: object, out: str = "") -> Callable[[], Cost]:
        return lambda: process(*SEQCUT, *arguments, *(["-o", fresh() / out] if out else []))

    def script(job: str) -> Cost:
        return process(sys.executable, SCRIPT, job, source, dataset, fresh() / "out")

    predictions = f"{dataset}.npy"
    with_a_peer = {
        "apply": ("`apply --last`", ours("apply", dataset, source, "--last", out="result")),
        "inverse": ("`inverse`", ours("inverse", dataset, predictions)),
        "rows": ("`cat --rows`", ours("cat", dataset, "--rows", "--to=csv")),
        "check": ("`check`", ours("check", dataset)),
    }
    for job, (work, command) in with_a_peer.items():
        costs = medians(repeats, ours=command, script=partial(script, job))
        speed(f"{work} of {size}", costs["ours"], costs["script"], "a Polars script")
    costs = medians(
        repeats,
        split=ours("split", source, *WINDOWS, out="result"),
        inspect=ours("inspect", source),
        recut=ours("recut", dataset, "--steps=48", out="result"),
        cat=ours("cat", dataset, "--split=test"),
        verify=ours("verify", dataset, "--deep"),
        export=ours("export", dataset, out="result"),
        score=ours("score", dataset, predictions),
        calibrate=ours("calibrate", dataset, "seasonal", out="result"),
        report=ours("report", dataset, predictions, out="report.html"),
    )
    split = costs.pop("split")
    for name, cost in costs.items():
        speed(f"`{name}` of {size}", cost, split, "`split`")


def _methods(size: str, source: Path, dataset: Path, repeats: int) -> None:
    opened = seqcut.open(dataset)
    test = opened.arrays("test")
    methods = {
        "seqcut.open(...).batches()[0]": lambda: seqcut.open(dataset).batches()[0],
        "ds.batches()": lambda: deque(opened.batches(), maxlen=0),
        'ds.windows("test")': lambda: deque(opened.windows("test"), maxlen=0),
        'ds.arrays("test")': partial(opened.arrays, "test"),
        'ds.table("test")': partial(opened.table, "test"),
        "ds.inverse(y)": partial(opened.inverse, test["y"], batch=test),
        "ds.to_frame(y)": partial(opened.to_frame, test["y"]),
        "ds.score(y)": partial(opened.score, test["y"]),
        "ds.rows()": opened.rows,
        "ds.cutoffs()": opened.cutoffs,
        "ds.contexts()": opened.contexts,
        "ds.recut(steps=48)": partial(opened.recut, steps=48),
        "ds.apply(..., last=True)": partial(opened.apply, source, last=True),
        "ds.check()": opened.check,
        "ds.plot()": opened.plot,
    }
    costs = medians(repeats, **{name: partial(call, method) for name, method in methods.items()})
    for name, cost in costs.items():
        row(f"`{name}` of {size}", seconds(cost), "", None)
