import json
import os
import threading
from pathlib import Path

import pytest

import seqcut
from seqcut.store.output_file import SCORES_PICTURE, OutputFile
from tests.helpers import contents, hourly, shell

WRITERS = {
    "recipe.json": ["export", "d", "-o"],
    "bands.json": ["calibrate", "d", "repeat", "--level=50", "-o"],
    "page.html": ["report", "d", "-o"],
    "scores.png": ["score", "d", "--plot"],
    "scores.pdf": ["score", "d", "--plot"],
    "windows.svg": ["inspect", "d", "--plot"],
    "input.png": ["inspect", "in.csv", "--plot"],
}


@pytest.fixture
def dataset(saved):
    return seqcut.split(saved(hourly(120), "in.csv"), steps=4, out="d")


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_is_replaced_by_its_own_kind_for_its_own_dataset_or_by_force(cli, saved, dataset, name):
    command = [*WRITERS[name], name]
    Path(name).write_text("mine")
    assert "--force" in cli(*command, status=1).err and Path(name).read_text() == "mine"
    cli(*command, "--force")
    cli(*command)
    first = Path(name).read_bytes()
    seqcut.split(saved(hourly(121), "in.csv"), steps=4, out="d", force=True)
    said = cli(*command, status=1).err
    assert "another dataset" in said and "hint: add --force" in said and Path(name).read_bytes() == first


def test_the_calls_take_force(dataset):
    calls = {
        "a.json": dataset.export,
        "a.html": dataset.report,
        "a.svg": lambda path, **more: dataset.score(plot=path, **more),
    }
    for name, call in calls.items():
        Path(name).write_text("mine")
        with pytest.raises(seqcut.SeqcutError, match="--force"):
            call(name)
        call(name, force=True)
        assert Path(name).read_text() != "mine"


def test_datasets_in_memory_are_told_apart(dataset):
    dataset.apply(hourly(30)).export("a.json")
    dataset.apply(hourly(30)).export("a.json")
    for other in (dataset.apply(hourly(30, seed=1)), dataset.recut(steps=3), dataset):
        with pytest.raises(seqcut.SeqcutError, match="another dataset"):
            other.export("a.json")


def test_a_recipe_and_a_moved_dataset_count_as_the_dataset(dataset):
    dataset.export("a.json")
    os.rename("d", "e")
    seqcut.open("e").export("a.json")
    seqcut.open("a.json").export("a.json")


def test_force_spares_the_files_of_any_dataset_also_behind_a_link(cli, dataset):
    seqcut.split("in.csv", steps=3, out="other")
    before = contents("other")
    for number, path in enumerate(before):
        Path(f"link{number}").symlink_to(f"other/{path}")
        for target in (f"other/{path}", f"link{number}"):
            assert "own files" in cli(*WRITERS["bands.json"], target, "--force", status=2).err
    assert contents("other") == before
    cli(*WRITERS["bands.json"], "other/bands.json")


def test_a_file_that_only_holds_bands_among_other_things_is_kept(cli, dataset):
    Path("a.json").write_text(json.dumps({"weights": [1], "bands": dataset.calibrate("repeat", 50)}))
    cli(*WRITERS["bands.json"], "a.json", status=1)


@pytest.mark.parametrize("target", ["in.csv", "d", "absent/bands.json"])
def test_the_path_is_refused_before_the_predictions_are_read(cli, dataset, target):
    said = cli("calibrate", "d", "absent.npy", "-o", target, status=1).err
    assert target in said and "absent.npy" not in said


def test_an_empty_file_and_a_pipe_need_no_force(cli, dataset):
    Path("empty").touch()
    cli(*WRITERS["bands.json"], "empty")
    os.mkfifo("pipe")
    heard = []
    reader = threading.Thread(target=lambda: heard.append(Path("pipe").read_bytes()), daemon=True)
    reader.start()
    cli(*WRITERS["bands.json"], "pipe")
    reader.join(10)
    assert heard == [Path("empty").read_bytes()] and Path("pipe").is_fifo()


def test_stdout_gets_the_content_alone_and_a_log_is_appended_to(dataset):
    Path("out").symlink_to("/dev/stdout")
    command = "seqcut calibrate d repeat --level 50 -o out"
    done = shell(f"echo before > log; {command} >> log; {command}")
    assert json.loads(done.stdout) == dataset.calibrate("repeat", 50)
    assert Path("log").read_text() == f"before\n{done.stdout}"


def test_the_rule_holds_at_a_url(dataset, tmp_path):
    import fsspec

    url = f"memory://{tmp_path.name}"
    remote = seqcut.split("in.csv", steps=3, out=f"{url}/d")
    for _ in range(2):
        dataset.export(f"{url}/a.json")
    with pytest.raises(seqcut.SeqcutError, match="another dataset"):
        remote.export(f"{url}/a.json")
    with pytest.raises(seqcut.SeqcutError, match="own files"):
        dataset.export(f"{url}/d/rows/features.npy", force=True)
    fsspec.filesystem("memory").rm(url, recursive=True)


def test_force_without_a_picture_is_refused(cli, dataset):
    for command in ("score", "inspect"):
        assert "no --plot" in cli(command, "d", "--force", status=2).err


@pytest.mark.parametrize("following", [b"\x00", b"7", b"af"])
def test_a_picture_is_known_again_whatever_bytes_follow_its_mark(following):
    output = OutputFile("a.png", SCORES_PICTURE, "0123456789abcdef" * 2, force=False)
    output.write(output.mark.encode() + following)
    output.write(b"drawn again")
    assert Path("a.png").read_bytes() == b"drawn again"
