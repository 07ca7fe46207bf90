import pytest

from tests.helpers import contents, hourly


def test_flags_outrank_the_config_which_outranks_the_preset(cut, saved):
    config = saved('preset = "tslib"\nsteps = 8\nscaler = "robust"\nbatch-size = 5\nno-shards = true\n', "c.toml")
    options = cut(hourly(100), config=config, batch_size=3).manifest["options"]
    found = [options[name] for name in ("mode", "label_len", "scaler", "batch_size", "shards")]
    assert found == ["sliding", 4, "robust", 3, False]


def test_every_spelling_of_the_same_options_gives_the_same_bytes(cut, cli, saved):
    path = saved(hourly(100, "abc"))
    dataset = cut(path, steps=6, predict=2, label_len=1, batch_size=4, features=["c", "a"], split=(0.8, 0.2))
    cli(
        "split",
        path,
        *["-o", "same", "--seq_len", "6", "--pred_len", "2", "--label_len", "1", "--batch_size", "4"],
        "--features=c,a",
        "--split=.8,.2",
    )
    assert contents("same") == contents(dataset.path)


@pytest.mark.parametrize(
    "flags",
    [
        "--label-len 5",
        "--predict 0 --label-len 1",
        "--mode sequential --shuffle windows",
        "--mode sequential --stride 2",
        "--mode rows",
        "--mode slide",
        "--split 0.7,0.2",
        "--split 0.5,-0.1,0.6",
        "--split nan",
        "--split soon",
        "--split 2021-03-04,2021-03-02",
        "--batch-size 0",
        "--batch-size many",
        "--duplicates keep",
        "--group a",
        "--scale-by series",
        "--known a --target a",
        "--label-column a --predict 1",
        "--label-column a --features a",
        "--shard-size big",
        "--sep ;;",
        "--encoding klingon",
        "--encoding rot13",
        "--tz Mars/Olympus",
        "--freq fortnight",
        "--time-format %Q",
        "--stpes 3",
    ],
)
def test_bad_usage_exits_2_and_leaves_nothing(cli, saved, tmp_path, flags):
    path = saved(hourly(100))
    cli("split", path, "--steps", 4, *flags.split(), status=2)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("config", "expected"),
    [("stpes = 3", 'did you mean "steps"'), ("steps = ", "not valid TOML"), ("steps = 2.5", "whole number")],
)
def test_a_bad_config_is_named(refusal, saved, config, expected):
    message = refusal(hourly(50), config=saved(config, "job.toml"))
    assert expected in message and "job.toml" in message


def test_a_config_may_hold_the_flags_that_only_change_what_is_printed(cli, saved):
    done = cli("split", saved(hourly(50)), "--config", saved("steps = 5\nquiet = true\njson = true\n", "c.toml"))
    assert done.err == "" and done.out.startswith("{")
