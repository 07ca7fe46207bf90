import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import FARM, SAMPLES, hourly, panel


def test_a_csv_is_described_and_nothing_is_written(cli, saved, tmp_path):
    frame = hourly(300).assign(note="x")
    frame.loc[[7, 9], "b"] = np.nan
    frame = pd.concat([frame.drop([50, 100, 101, 102]), frame[20:22].assign(a=0)])
    path = saved(frame.to_csv(index=False, sep=";", decimal=",").encode("utf-16"))
    report = json.loads(cli("inspect", path, "--json").out)
    expected = {"encoding": "utf-16", "sep": ";", "decimal": ",", "rows": 298, "step": "1 hour", "gaps": 2}
    assert report.items() >= (expected | {"duplicates": 2, "missing_cells": 2}).items()
    assert [column["role"] for column in report["columns"]] == ["time", "feature", "feature", "text"]
    assert "between 2021-03-05 03:00:00 and 2021-03-05 07:00:00" in cli("inspect", path).out
    assert list(tmp_path.iterdir()) == [path]


def irregular():
    frame = hourly(400, freq="10min")
    return frame.assign(time=frame["time"] + pd.to_timedelta(np.random.RandomState(0).randint(0, 200, 400), "s"))


@pytest.mark.parametrize(
    "frame",
    [
        hourly(2000),
        hourly(4),
        hourly(40, freq="MS"),
        hourly(90).drop(columns="time"),
        irregular(),
        panel({"p": 90, "q": 60}).rename(columns={"id": "the shop"}),
        hourly(200).assign(clock=lambda f: f["time"].dt.time, time=lambda f: f["time"].dt.date),
    ],
)
def test_the_suggested_command_works(cli, saved, frame):
    command = json.loads(cli("inspect", saved(frame, "my data.csv"), "--json").out)["command"]
    done = cli(*shlex.split(command)[1:])
    assert done.out == "my data.seqcut\n" and "warning" not in done.err


def test_what_loses_or_invents_readings_is_a_choice_with_its_cost(cli, saved):
    frame = pd.concat([hourly(400).drop(range(100, 103)), hourly(2, seed=1)]).assign(meter=7, empty=np.nan)
    frame.iloc[[9, 10], 1] = -999
    undecided = json.loads(cli("inspect", path := saved(frame), "--json").out)
    needed = [choice["flags"] for choice in undecided["choices"] if choice["needed"]]
    assert "-na" not in undecided["command"] and [flags.split()[0] for flags in needed] == [
        "--na=-999",
        "--not-na=-999",
    ]
    for flags in needed:
        cli(*shlex.split(f"{undecided['command']} {flags} --force")[1:])
    report = json.loads(cli("inspect", path, "--json", "--na=-999").out)
    costs = {choice["flags"]: choice["rows"] for choice in report["choices"]}
    assert costs == {"--duplicates last": 2, "--missing ffill": 2, "--gaps fill": 3, "--gaps ignore": 3}
    assert "--na=-999" in report["command"] and "--duplicates" not in report["command"]
    assert "it needs one of these" in cli("inspect", path, "--na=-999").out


def test_a_clock_a_register_and_a_zone_are_tried_before_rows_are_called_duplicates(cli, saved):
    times = pd.date_range("2022-10-28", periods=120, freq="h", tz="Europe/Brussels").repeat(2)
    frame = pd.DataFrame({"day": times.date, "clock": times.time, "register": ["in", "out"] * 120, "v": range(240)})
    report = json.loads(cli("inspect", saved(frame), "--json").out)
    assert "--id register --tz Europe/Berlin" in report["command"] and report["step"] == "1 hour"
    assert (report["duplicates"], report["choices"]) == (0, [])


def test_a_stray_saturday_among_prices_invents_no_weekends(cli, saved):
    frame = pd.concat([hourly(90, freq="B"), hourly(1, start="2021-03-13")])
    report = json.loads(cli("inspect", saved(frame), "--json").out)
    assert "--freq" not in report["command"] and "fill" not in str(report)


def test_a_dataset_is_summarised_with_a_chart(cut, cli):
    dataset = cut(hourly(100).assign(a=range(100)), steps=4, features="a,b")
    assert json.loads(cli("inspect", dataset.path, "--json").out) == dataset.manifest
    bars = next(line for line in cli("inspect", dataset.path).out.splitlines() if line.startswith("a ")).split()[1]
    assert list(bars) == sorted(bars) and bars[0] + bars[-1] == "▁█"


@pytest.mark.framework
@pytest.mark.parametrize(
    ("source", "options"),
    [
        (hourly(500).drop(range(100, 140)).rename(columns={"a": r"$\broken$"}), {"steps": 8, "mode": "sequential"}),
        (SAMPLES / "scenes.csv", {"steps": 6, "group": "scene", "id": "person", "label_column": "activity"}),
        (SAMPLES / "plots.csv", {"mode": "rows"}),
        (FARM, None),
    ],
)
def test_plots_are_drawn(cut, cli, source, options):
    cli("inspect", cut(source, **options).path if options else source, "--plot", "picture.png")
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.framework
def test_the_plot_shows_the_chosen_column_and_series_with_its_labelled_rows(cut, cli):
    frame = panel({"p": 80, "q": 80}).assign(state=lambda f: np.where(f.index % 80 // 10 == 3, "fault", "ok"))
    path = cut(frame, id="id", steps=5, label_column="state", label_rule="each", split_by="time").path
    cli("inspect", path, "--plot", "a.svg", "--column", "B", "--series", "q")
    drawn = Path("a.svg").read_text()
    assert "b of series q" in drawn and "label fault" in drawn
    assert 'no series "r"' in cli("inspect", path, "--plot", "a.svg", "--series", "r", status=2).err


@pytest.mark.parametrize("holes", [[50], range(2, 200, 3)], ids=["one gap", "no window"])
def test_each_needed_choice_is_enough_by_itself_beside_repeated_times(cli, saved, holes):
    frame = hourly(200).drop(list(holes))
    report = seqcut.inspect(saved(pd.concat([frame, frame[:2].assign(a=0.5)]), "in.csv"))
    assert report["needs_a_choice"] and report["choices"][0]["needed"]
    for choice in report["choices"]:
        if choice["needed"] and "--mode" not in choice["flags"]:  # That one takes the place of --steps.
            cli(*shlex.split(report["command"])[1:], *shlex.split(choice["flags"]), "--dry-run")
