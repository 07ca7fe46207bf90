import gzip
import json
import os
import pty
import shutil
import subprocess
import sys

import numpy as np
import pytest

import seqcut
from tests.helpers import FARM, SEQCUT, contents, hourly, process, shell


def test_the_path_goes_to_stdout_and_the_summary_to_stderr(cli):
    done = cli("split", FARM, "--steps", 24, "--predict", 24)
    assert done.out == "farm.seqcut\n"
    assert "(32, 24, 4)" in done.err and "\x1b" not in done.err
    assert "test 12,139 12,116 527 17 2018-07-17 04:00:00 2019-12-04 22:00:00" in " ".join(done.err.split())


@pytest.mark.parametrize(
    ("flags", "sentence"),
    [
        ("", "15 of the 60 possible training windows, and each epoch draws anew. Another 5 windows are lost."),
        ("--no-reshuffle", "An epoch holds 15 of the 60 possible training windows. Another 5"),
        ("--mode=sliding", "An epoch holds every possible training window. Another 5"),
    ],
)
def test_the_summary_says_what_share_of_the_windows_an_epoch_holds(cli, saved, flags, sentence):
    frame = hourly(100)
    frame.loc[36, "a"] = None  # The 69 training rows would have 65 windows of 5 rows.
    assert sentence in cli("split", saved(frame), "--steps=4", "--split=69,11,20", *flags.split()).err


def test_score_prints_a_few_scores_and_those_of_its_limits_and_json_has_all(cli, cut):
    dataset = cut(hourly(200), steps=24, predict=2, target="a")
    np.save("mine.npy", dataset.arrays("test")["y"])
    assert cli("score", dataset.path).out.split()[:6] == ["test", "mae", "rmse", "mase", "bias", "repeat"]
    assert "mape" in cli("score", dataset.path, "mine.npy", "--fail-above=mape=1").out
    assert {"mape", "smape", "wape", "mse", "rmsse"} < set(
        json.loads(cli("score", dataset.path, "--json").out)["repeat"]
    )


def test_quiet_hides_the_summary_but_not_notices(cli, saved):
    done = cli("split", saved(hourly(50)[::-1]), "--steps", 5, "-o", "d", "--quiet", "--json")
    assert done.err == "notice: sorted by time: 49 rows out of order\n"
    assert json.loads(done.out) == seqcut.open("d").manifest


def test_a_dry_run_writes_nothing_and_foretells_the_real_one(cli, tmp_path):
    command = ["split", FARM, "--steps", 24, "--epochs", 2]
    assert "(32, 24, 4)" in cli(*command, "--dry-run").out
    dry = json.loads(cli(*command, "--dry-run", "--json").out)
    assert not list(tmp_path.iterdir())
    real = json.loads(cli(*command, "--json").out)
    assert dry["arrays"] == real["arrays"]
    assert dry["splits"]["train"]["epochs"] == [epoch | {"shards": []} for epoch in real["splits"]["train"]["epochs"]]
    assert dry["estimated_bytes"] == pytest.approx(sum(map(len, contents("farm.seqcut").values())), rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ("absent.csv --steps 4", 1, "absent.csv"),
        ("*.tsv --steps 4 -o d", 1, "holds no data file"),
        ("data.csv --steps 4 --target c", 1, 'no column "c"'),
        ("data.csv --steps 400 -o new/folder", 1, "400 + 1 = 401"),
        ("data.csv --steps 4 --split 0.7,0.7", 2, "sum to 1.4"),
        ("data.csv --steps 5 -o data.csv/d", 1, "cannot write data.csv/d"),
        ("data.csv --steps 4 -o /dev/null/d", 1, "cannot write"),
        ("data.csv", 2, "--steps is required"),
        ("data.csv data.csv --steps 4", 2, "--out"),
        ("nowhere://x/data.csv --steps 4", 1, "nowhere://"),
    ],
)
def test_a_refusal_has_an_error_and_a_hint_and_leaves_nothing(saved, tmp_path, arguments, status, expected):
    path = saved(hourly(100), "data.csv")
    done = process("split", *arguments.split())
    error, hint = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (status, "")
    assert error.startswith("error: ") and hint.startswith("hint: ") and expected in done.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_names_from_the_data_are_only_text(cli, saved, tmp_path):
    names = ["[red]x", "../x", "[/s] :smile:", "\x1b[2Jx"]
    path = saved(hourly(100, names), "data.csv")
    for shown in (cli("split", path, "--steps", 4).err, cli("inspect", path).out, cli("inspect", "data.seqcut").out):
        assert all(name in shown for name in [*names[:3], r"\x1b[2Jx"]) and "\x1b" not in shown
    assert seqcut.open("data.seqcut").manifest["columns"]["features"] == names
    assert sorted(os.listdir(tmp_path)) == ["data.csv", "data.seqcut"]


@pytest.mark.slow
def test_pipelines(saved):
    saved(gzip.compress(FARM.read_bytes()), "x.gz")
    assert shell("gzip -dc x.gz | seqcut split - --steps 24 -o d | xargs seqcut verify").stdout.startswith("d: ok")
    assert shell("seqcut split <(cat x.gz) --steps 24 -o e").returncode == 0
    assert contents("d/train") == contents("e/train")
    for command in ("seqcut cat d | head -1", "seqcut inspect d --json | true", "seqcut split --help | true"):
        done = shell(command)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
def test_the_bytes_do_not_depend_on_the_surroundings(tmp_path, saved):
    frame = hourly(300, ["é", "b"]).assign(id=["ß", "Z", "a"] * 100, sky=["sun", "Rain"] * 150)
    found = []
    for number, (zone, locale) in enumerate([("UTC", "C.UTF-8"), ("America/New_York", "C")]):
        folder = tmp_path / str(number)
        folder.mkdir()
        source = shutil.copy(saved(frame, "data.csv"), folder)
        environment = os.environ | {"TZ": zone, "LC_ALL": locale, "PYTHONHASHSEED": str(number)}
        for shards in ("npz", "parquet"):
            flags = f"--steps 4 --id id --categorical sky --scale-by series --format {shards} -o {shards} --compress"
            process("split", source if number else "data.csv", *flags.split(), cwd=folder, env=environment, check=True)
        found.append(contents(folder))
    assert found[0] == found[1]


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | environment
    # The bar waits for long work, so this run is told not to wait.
    code = "from seqcut.cli import console, main; console._PROGRESS_AFTER_SECONDS = 0; main.main()"
    with subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)], stderr=theirs, env=environment | {"TERM": "xterm"}
    ):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", 0) as terminal:
            try:
                while part := terminal.read(4096):
                    shown += part
            except OSError:  # Linux ends a terminal's output with EIO.
                pass
    return shown.decode()


@pytest.mark.slow
def test_a_terminal_gets_progress_and_colour_unless_declined():
    assert "writing" in on_a_terminal("split", FARM, "--steps", 24)
    assert on_a_terminal("split", FARM, "--steps", 24, "--jitter", "-qo", "quiet") == ""
    assert "\x1b[31m" in on_a_terminal("verify", "absent")
    assert "\x1b" not in on_a_terminal("verify", "absent", NO_COLOR="1")


def test_version_and_completion(cli):
    assert cli("--version").out == f"seqcut {seqcut.__version__}\n"
    for words, expected in [("seqcut ver", "verify"), ("seqcut split --mode sl", "sliding")]:
        asked = {"_SEQCUT_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        assert subprocess.check_output(SEQCUT, env=os.environ | asked, text=True).split() == [f"plain,{expected}"]
    script = subprocess.check_output([*SEQCUT, "--show-completion"], env=os.environ | {"SHELL": "/bin/bash"}, text=True)
    subprocess.run(["bash", "-c", f"{script}\ncomplete -p seqcut"], check=True)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("run(['split', '--help'])", {"numpy", "pyarrow", "pandas", "rich"}),
        (f"run(['split', {str(FARM)!r}, '--steps=24', '-o', 'npz'])", {"numpy", "pyarrow", "pandas"}),
        (
            f"run(['split', {str(FARM)!r}, '--steps=24', '-o', 'fresh'])",
            {
                "pandas",
                "sklearn",
                "fsspec",
                "pyarrow.compute",
                "vl_convert",
                "jinja2",
                "seqcut.charts",
                "seqcut.report",
            },
        ),
        ("run(['verify', 'npz', '--deep']); list(seqcut.open('npz').batches())", {"pyarrow", "pandas"}),
        ("run(['verify', 'parquet', '--deep'])", {"pandas"}),
    ],
)
@pytest.mark.slow
def test_slow_libraries_are_imported_only_where_they_are_needed(cut, code, absent):
    for shards in ("npz", "parquet"):
        cut(FARM, steps=24, out=shards, format=shards)
    script = f"import sys, seqcut; from seqcut.cli.main import run; {code}; print(); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "error" not in done.stderr and not absent & set(done.stdout.splitlines()[-1].split())


def test_the_short_help_of_split_fits_one_screen(cli):
    lines = cli("split", "-h").out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert "--jitter" not in str(lines) and "--jitter" in cli("split", "--help").out


@pytest.mark.parametrize(("theirs", "ours"), [("--horizon", "--predict"), ("--window", "--steps"), ("--cv", "--folds")])
def test_the_flag_of_another_tool_leads_to_ours(cli, theirs, ours):
    assert f"calls that {ours}" in cli("split", "farm.csv", theirs, 3, status=2).err
