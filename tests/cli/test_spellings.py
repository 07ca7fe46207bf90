"""Every way to give an option means the same, and giving one changes no other."""

import json
from pathlib import Path

import pytest

import seqcut
from seqcut.make import split as job
from seqcut.messages.wording import flag_name
from seqcut.options.split import FLAGS
from seqcut.options.values import normalise
from tests.helpers import hourly

TEXTS = {
    "split": "0.6,0.2,0.2", "sep": ";", "origin": "Mon", "start": "2020-01-01", "hide": "0.25", "shard_size": "1MB",
    "part_size": "1MB", "val_where": "a=b", "test_where": "a=b", "train_where": "a=b", "na": "-999",
    "lags": "1,7", "rolling": "7",
}  # fmt: skip
LISTS = {"target": ["a"], "known": ["c"], "exclude": ["d"], "delay": ["b=1"], "na": ["-999"], "log1p": ["b"]}
UNRELATED = [["--no-shards"], ["--no-reshuffle"], ["--pred_len", "2"], ["--monthfirst"], ["--seed=3"], ["-q"]]


def spellings(name):
    """Yield a value of the option, with each command line and each Python keyword that should mean it."""
    flag = FLAGS[name]
    if flag.kind == "bool":
        yield True, [[flag_name(name)], [flag_name(name)] * 2], [{name: True}]
        if flag.opposite:
            yield False, [[flag_name(flag.opposite)]], [{name: False}, {flag.opposite: True}]
        return
    value = 7 if flag.kind == "int" else flag.choices[-1] if flag.choices else TEXTS.get(name, "text")
    flags = [flag_name(name), *[f"--{flag.alias}"] * bool(flag.alias)]
    lines = [line for each in flags for line in ([each, str(value)], [f"{each}={value}"])]
    yield value, lines, [{key: value} for key in (name, flag.alias or name)]


class Reached(Exception):
    """It carries the options that reached the library."""


@pytest.mark.parametrize("name", [name for name in FLAGS if name not in ("config", "like", "refit")])
def test_each_spelling_gives_that_option_and_no_other(cli, monkeypatch, name):
    def stop(values):
        raise Reached(values)

    def reached(call, *arguments, **keywords):
        with pytest.raises(Reached) as caught:
            call(*arguments, **keywords)
        return {key: value for key, value in caught.value.args[0].items() if key != "config"}

    monkeypatch.setattr(job, "resolve", stop)
    for value, lines, keywords in spellings(name):
        expected = normalise({name: value})
        assert list(expected) == [name]
        for line in lines:
            assert reached(cli, "split", "in.csv", *line) == expected
        for given in keywords:
            assert reached(seqcut.split, "in.csv", **given) == expected
            ((key, value),) = given.items()
            for spelling in (key, key.replace("_", "-")):
                Path("c.toml").write_text(f"{spelling} = {json.dumps(value)}")
                assert reached(cli, "split", "in.csv", "--config", "c.toml") == expected


@pytest.mark.parametrize("flags", UNRELATED, ids=str)
def test_a_flag_leaves_the_lists_of_a_config_and_of_like_alone(cli, saved, flags):
    path, given = saved(hourly(200, "abcd").assign(b=lambda frame: frame["b"].abs())), LISTS
    Path("c.toml").write_text("steps = 4\n" + "".join(f"{name} = {json.dumps(v)}\n" for name, v in given.items()))
    first = json.loads(cli("split", path, "--config", "c.toml", "-o", "first", "--json", *flags).out)["options"]
    assert {name: first[name] for name in given} == given
    second = json.loads(cli("split", path, "--like", "first", "-o", "second", "--json", *flags).out)["options"]
    assert second == first | {"exclude": []}  # The features are inherited by name, so nothing has to be excluded.


def test_apply_keeps_the_markers_of_missing_cells(cli, saved):
    frame = hourly(100, "a")
    frame.loc[98, "a"] = -999
    cli("split", path := saved(frame), "--steps=4", "--na", "-999", "--missing=ffill", "--scaler=none", "-o", "d")
    cli("apply", "d", path, "--last", "-o", "next")
    assert seqcut.open("next").arrays("test")["x"].ravel() == pytest.approx(frame["a"][[96, 97, 97, 99]].tolist())


@pytest.mark.parametrize(
    "line",
    [
        "split in.csv --steps 4 --steps 5",
        "split in.csv --steps 4 --seq_len=5",
        "split in.csv --steps 4 --shards --no-shards",
        "split in.csv --steps 4 -o one --out other",
        "score d --split val --split test",
        "inverse d p.npy --time-major --batch-major",
        "apply d in.csv --from 1 --from 2",
    ],
)
def test_two_values_for_one_flag_are_refused(cli, line):
    assert "drop" in cli(*line.split(), status=2).err


@pytest.mark.parametrize("keywords", [{"steps": 4, "seq_len": 5}, {"steps": 4, "shards": True, "no_shards": True}])
def test_two_values_for_one_keyword_are_refused(keywords):
    with pytest.raises(seqcut.SeqcutError, match="given twice"):
        seqcut.split("in.csv", **keywords)
