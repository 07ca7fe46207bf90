"""Whatever the file and the flags, a command succeeds or refuses: it never ends in a traceback."""

import os
import random

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.cli.main import run
from tests.helpers import panel

SEEDS = range(int(os.environ.get("SEQCUT_FUZZ_SEEDS", 60)))
JUNK = [*',,;\t""\n\n\r #.-:e(%', "", "NA", "1e999", "é", "\ufeff", "Total", "0000", "2021-13-45", "9" * 30, "\n,,,\n"]
CHOICES = {
    "mode": ["random", "sliding", "sequential"],
    "predict": [0, 1, 3],
    "label-len": [1],
    "batch-size": [1, 3],
    "split": ["1", "0.5,0.5", "0.6,0,0.4", "9,5,5", "rest,5,5", "2021-03-02"],
    "split-by": ["time", "each", "series"],
    "scaler": ["standard", "robust", "maxabs", "none"],
    "scale-by": ["series", "window"],
    "gaps": ["fill", "ignore"],
    "missing": ["ffill", "mean", "keep"],
    "duplicates": ["first", "mean", "keep"],
    "resample": ["2h", "B", "M"],
    "freq": ["h", "B", "M"],
    "tz": ["Asia/Kolkata", "Europe/Berlin"],
    "time": ["none", "count"],
    "marks": ["int", "cyclic", "none"],
    "known": ["b", "count"],
    "static": ["team", "level"],
    "categorical": ["team", "count"],
    "target": ["a"],
    "features": ["b"],
    "group": ["team"],
    "label-column": ["level", "team", "a,b"],
    "format": ["parquet", "parquet-lists"],
    "origin": ["end", "06:00"],
    "min-steps": [1],
    "log1p": ["count"],
    "weight": ["count"],
    "balance": ["class", "series"],
    "label-rule": ["majority", "max", "pure"],
    "label-type": ["class", "number"],
    "where": ["id!=p", "level=3"],
    "test-where": ["team=two", "count=69"],
    "train-where": ["id!=q"],
    "zero-fill": ["a"],
    "agg": ["sum"],
    "holidays": ["US"],
    "rename": ["b=c"],
    "wide": ["columns"],
    "shuffle-buffer": [3],
    "embargo": [1],
    "part-size": ["2kB"],
    "eval-from": ["end"],
}
# Each of these changes what a window is, so it gets a good share of the seeds.
KINDS_OF_WINDOW = [
    [],
    [],
    ["--panel"],
    ["--hide=0.3"],
    ["--panel", "--hide=0.3"],
    ["--label-column=team", "--label-rule=each"],
    ["--label-column=count", "--label-rule=each", "--split-by=time"],
    ["--lead=2"],
    ["--delay=a=1"],
    ["--as-of=issued"],
    ["--panel", "--delay=a=1"],
    ["--panel", "--as-of=issued"],
    ["--panel", "--label-column=count"],
    ["--panel", "--known=b", "--lead=1"],
    ["--anchor=last"],
    ["--anchor=season", "--season=2"],
    ["--format=table", "--lags=1"],
]


def status(*arguments):
    found = run(list(map(str, arguments)))
    assert found in (0, 1, 2)
    return found


def frame(draw):
    lengths = {name: draw.choice([1, 5, 40, 70]) for name in "pqrs"}
    rows = panel(lengths, starts=[draw.randrange(9) for _ in lengths])
    rows = rows.assign(team=np.where(rows["id"] < "r", "one", "two"), count=rows.groupby("id").cumcount())
    rows["level"] = (rows["team"] == "one") * 3
    rows.loc[draw.choices(rows.index, k=draw.randrange(4)), "a"] = np.nan
    return rows.drop(draw.choices(rows.index, k=draw.randrange(3)))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_flags(saved, seed, capsysbinary):
    draw = random.Random(seed)
    rows, flags = frame(draw), list(draw.choice(KINDS_OF_WINDOW))
    if "--as-of=issued" in flags:
        rows = pd.concat(
            rows.assign(issued=rows["time"] + pd.Timedelta(hours=n), b=rows["b"] + n) for n in (-7, 0.5, 3)
        )
    path = saved(rows)
    flags += [f"--{name}={draw.choice(CHOICES[name])}" for name in draw.sample(list(CHOICES), draw.randrange(6))]
    flags += ["--mode=rows"] if draw.random() < 0.15 else [f"--steps={draw.choice([1, 2, 4])}"]
    flags += [flag for flag in ("--jitter", "--snap") if draw.random() < 0.15]
    if status("split", path, "-o", "d", "--id=id", *flags):
        assert not os.path.exists("d")
        return
    applied = [n for n, last in enumerate([[], ["--last"]]) if not status("apply", "d", path, "-o", n, *last)]
    assert 0 in applied or any(flag.startswith("--embargo") for flag in flags)
    assert status("export", "d", "-o", "recipe.json") == status("verify", "recipe.json") == 0
    others = {
        "recut": status("recut", "d", "--steps=3", "-o", "recut"),
        "like": status("split", path, "--like=recipe.json", "-o", "like"),
        "at": status("apply", "recipe.json", path, "--at=2021-03-02 06:00", "-o", "at"),
    }
    for folder in ("d", *map(str, applied), *(name for name, failed in others.items() if not failed)):
        dataset = seqcut.open(folder)
        split = list(dataset.manifest["splits"])[-1]
        assert status("verify", folder, "--deep") == status("inspect", folder) == 0
        assert (
            status("cat", folder, "--split", split, "--unscaled", "--to", draw.choice(["jsonl", "csv", "arrow"])) == 0
        )
        assert status("cat", folder, "--rows", "--as-of=latest", "--to", draw.choice(["jsonl", "csv", "arrow"])) == 0
        status("score", folder, "--scaled", "--split", split)
        status("check", folder)
        how = draw.choice([[], ["--by=series"], ["--by=step"], ["--by=fold", "--scaled"]])
        scorable = not status("score", folder, "--split", split, *how)
        if "y" in (arrays := dataset.arrays(split)):
            np.save("y.npy", arrays["y"])
            order = "--time-major" if dataset.manifest["options"]["group"] else "--batch-major"
            capsysbinary.readouterr()
            assert status("inverse", folder, "y.npy", "--split", split, order) == 0
            table = saved(capsysbinary.readouterr().out)
            scored = status("score", folder, table, "--split", split, "--against", table.stem)
            options = dataset.manifest["options"]
            # Keys cannot tell apart windows that share their times, and the labels of groups have none.
            if scorable and options["duplicates"] != "keep" and not (options["group"] and options["label_column"]):
                assert scored == 0 or options.get("balance") or options.get("weight"), capsysbinary.readouterr().err


@pytest.mark.parametrize("seed", SEEDS)
def test_mangled_files(saved, seed):
    draw = random.Random(seed)
    rows = frame(draw)[: draw.choice([1, 3, 12, 12])]
    rows = rows[draw.sample(list(rows), draw.randrange(1, 5))]
    spelling = draw.choice([None, "%d/%m/%y %H:%M", "%Y-%m-%dT%H:%M+01:00", "%b %Y", "%Y%m%d%H"])
    text = rows.to_csv(index=False, sep=draw.choice(",,;\t "), date_format=spelling, header=draw.random() < 0.8)
    for _ in range(draw.randrange(4)):
        place = draw.randrange(len(text) + 1)
        text = text[:place] + draw.choice(JUNK) + text[place + draw.choice([0, 1, 9]) :]
    path = saved(text.encode(draw.choice(["utf-8", "utf-8", "utf-16"])))
    flags = draw.choice([[], [], ["--skip-bad-rows"], ["--no-header"], ["--header"], ["--skip-rows=1"]])
    status("inspect", path, *flags)
    if not status("split", path, "-o", "d", "--steps=1", "--split=1", "--duplicates=last", *flags):
        assert status("verify", "d", "--deep") == 0
