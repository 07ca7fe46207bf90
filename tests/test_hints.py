"""Hints and inspect's line to try, on faults that the tables of the law of nothing in vain do not have."""

import json
import random
import shlex

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import hourly
from tests.laws.commands import as_flags, changed, changes_in, run

SHOPS = ["007", "7", "NA", "store 9"]


def stacked(frame, draw):
    return pd.concat([frame.assign(a=frame["a"] + n, shop=name) for n, name in enumerate(draw.sample(SHOPS, 3))])


def overlapping(frame, draw):
    return pd.concat([frame[:130].assign(shop="007"), frame[125:].assign(shop="store 9", a=1.5)])


def with_cell(value):
    return lambda frame, draw: frame.astype({"a": object}).assign(
        a=lambda f: f["a"].mask(f.index == draw.randrange(9, 99), value)
    )


FAULTS = {
    "overlapping": overlapping,
    "stray word": with_cell("off line"),
    "holes": lambda frame, draw: frame[np.arange(len(frame)) % draw.choice([3, 4]) > 0],
    "missing cells": lambda frame, draw: frame.assign(a=frame["a"].mask(frame.index % draw.choice([2, 3]) == 1)),
    "bad date": lambda frame, draw: frame.astype({"time": str}).replace(str(frame["time"][30]), "2021-02-30 00:00:00"),
    "date and clock": lambda frame, draw: frame.assign(clock=frame["time"].dt.time, time=frame["time"].dt.date),
    "clock change": lambda frame, draw: frame.assign(
        time=pd.date_range("2021-10-25", periods=len(frame), freq="h", tz="Europe/Berlin").tz_localize(None)
    ),
    "zone name": lambda frame, draw: frame.assign(time=frame["time"].astype(str) + " IST"),
    "irregular": lambda frame, draw: frame.assign(
        time=frame["time"] + pd.to_timedelta([draw.randrange(900) for _ in frame.index], "s")
    ),
    "huge": with_cell(1e300),
}
EXTRAS = [
    {},
    {},
    {"gaps": "error"},
    {"missing": "error"},
    {"split": "70,10,20"},
    {"gaps": "fill"},
    {"duplicates": "keep"},
]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", [0, 1, *range(12, 18)])
def test_following_a_hint_gets_past_its_error(saved, fault, seed):
    draw = random.Random(f"{fault}{seed}")
    path, options = saved(FAULTS[fault](hourly(240), draw)), {"steps": 4} | draw.choice(EXTRAS)
    first = run("split", path, "--dry-run", *as_flags(options))
    for change in changes_in(first.hint):
        if None not in change.values():
            assert run("split", path, "--dry-run", *as_flags(changed(options, change))).error != first.error, change


@pytest.mark.parametrize(
    "fault", [name for name in FAULTS if name not in ("stray word", "bad date", "zone name", "huge")]
)
@pytest.mark.parametrize("seed", [0, *range(12, 16)])
def test_what_inspect_suggests_neither_loses_nor_invents_a_reading(cli, saved, fault, seed):
    draw = random.Random(seed)
    frame = FAULTS[fault](hourly(240), draw)[: draw.choice([9, 60, 999, 999])]
    path = saved(frame, "-data.csv")
    for _ in range(2):  # The second time, the default folder is taken.
        report = json.loads(cli("inspect", "--json", "--", path.name).out)
        words = shlex.split(report["command"])
        assert not {"--duplicates", "--gaps", "--na", "--mode", "ffill"} & {word.partition("=")[0] for word in words}
        if report["needs_a_choice"]:
            cli(*words[1:], status=1)
            cli(*words[1:], *shlex.split(report["choices"][0]["flags"]))
        else:
            written = seqcut.open(cli(*words[1:]).out.strip())
            # A last row that lacks the only target belongs to no split.
            blank_end = written.manifest["columns"]["targets"] == ["a"] and pd.isna(frame["a"].iloc[-1])
            assert sum(split["rows"] for split in written.manifest["splits"].values()) == len(frame) - blank_end
        assert int(words[words.index("--steps") + 1]) > 1
        saved(frame.assign(b=1.5), path.name)


@pytest.mark.parametrize("make", [stacked, overlapping])
@pytest.mark.parametrize("features", [None, "a"])
@pytest.mark.parametrize("seed", range(4))
def test_id_is_named_first_where_a_column_tells_the_repeats_apart(refusal, make, features, seed):
    hint = refusal(make(hourly(240), random.Random(seed)), steps=4, features=features).partition("hint: ")[2]
    assert changes_in(hint)[0] == {"id": "shop"}


def test_filled_gaps_that_lack_labels_are_blamed_on_the_labels(refusal):
    frame = hourly(240).assign(kind="u")[np.arange(240) % 3 > 0]
    message = refusal(frame, steps=4, label_column="kind", gaps="fill")
    assert '"kind"' in message and '"a"' not in message and "--gaps ignore" in message


@pytest.mark.parametrize(("absent", "can_be_filled"), [(2, True), (5, False)])
def test_a_hint_offers_to_fill_only_a_gap_that_can_be_filled(cut, refusal, saved, absent, can_be_filled):
    frame = hourly(45).drop(range(20, 20 + absent))
    assert ("--gaps fill" in refusal(frame, steps=3, split="1", strict=True)) == can_be_filled


@pytest.mark.parametrize("absent", [2, 11])
@pytest.mark.parametrize("then_empty", [False, True])
def test_the_hint_for_a_gap_in_new_rows_says_how_much_to_fill(cut, saved, absent, then_empty):
    dataset, rows = cut(hourly(90), steps=3, predict=1), hourly(22 + absent).drop(range(20, 20 + absent))
    if then_empty:
        rows.loc[20 + absent, "a"] = np.nan
    with pytest.raises(seqcut.SeqcutError, match="the window") as caught:
        dataset.apply(saved(rows), last=True)
    fix = changes_in(caught.value.hint)[0]
    fix["max_fill"] = int(fix["max_fill"])
    assert fix["max_fill"] == absent + then_empty
    served = dataset.apply(saved(rows), last=True, **fix)
    assert served.cutoffs("test")["cutoff"].tolist() == [rows["time"].iloc[-1]]
