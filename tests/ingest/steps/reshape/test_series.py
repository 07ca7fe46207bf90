import numpy as np
import pandas as pd
import pytest

from tests import naive
from tests.helpers import PLAIN, SAMPLES, assert_same, contents, hourly, panel

HOUR = pd.Timedelta(hours=1)


def random_panel(seed):
    random = np.random.RandomState(seed)
    lengths = dict(zip("pqrst", [120, *random.randint(2, 120, 4)], strict=True))
    frame = panel(lengths, seed, [0, *random.randint(0, 60, 4)])
    return frame.drop(random.randint(len(frame), size=6))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("rule", ["time", "each"])
def test_windows_stay_in_their_series_and_their_split(cut, small_memory, rule, seed):
    if seed % 2:
        small_memory(blocks=True)
    frame = random_panel(seed)
    dataset = cut(frame, **PLAIN | {"id": "id", "steps": 4, "predict": 2, "split": "0.6,0.2,0.2", "split_by": rule})
    moments = sorted(set(frame["time"]))
    reach = {}
    for split, (low, high) in naive.borders(len(moments), (0.6, 0.2, 0.2)).items():
        expected = []
        for number, (_, series) in enumerate(frame.groupby("id")):
            times, values = list(series["time"]), series[["a", "b"]].to_numpy()
            span = [sum(moments.index(time) < edge for time in times) for edge in (low, high)]
            span = naive.borders(len(times), (0.6, 0.2, 0.2))[split] if rule == "each" else span
            for start in (s for run in naive.runs(times, HOUR) for s in naive.allowed(run, span, 4, 2)):
                expected.append((number, start, values[start : start + 6].tolist()))
                reach.setdefault(split, []).extend(times[start + 4 : start + 6])
        found = dataset.arrays(split)
        assert (
            list(zip(found["series"], found["start"], np.hstack([found["x"], found["y"]]).tolist(), strict=True))
            == expected
        )
    if rule == "time":
        assert max(reach["train"]) < min(reach["val"]) and max(reach["val"]) < min(reach["test"])


@pytest.mark.parametrize("mode", ["random", "sequential", "sliding"])
def test_interleaving_the_rows_changes_nothing(cut, mode):
    frame = random_panel(1)
    orders = [frame, frame.sort_values("time"), frame.sample(frac=1, random_state=0)]
    found = [contents(cut(f, id="id", steps=4, mode=mode, scaler="standard", scale_by="series").path) for f in orders]
    for files in found:
        del files["manifest.json"]
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("mode", ["random", "sequential", "sliding"])
def test_one_series_is_the_same_with_and_without_an_id(cut, mode):
    frame = panel({"only": 300}).drop([50, 200])
    named, plain = (cut(frame, steps=5, predict=2, mode=mode, batch_size=4, **more) for more in ({"id": "id"}, {}))
    for split in ("train", "val", "test"):
        found = named.arrays(split, 3)
        assert not found.pop("series").any()
        assert_same(found, plain.arrays(split, 3))


def test_whole_series_are_dealt_by_the_seed(cut, caplog):
    frame = pd.concat([hourly(10, seed=n).assign(id=f"s{n:02}") for n in range(20)])

    def dealt(seed):
        dataset = cut(frame, id="id", steps=3, split_by="series", scale_by="series", seed=seed)
        return [set(dataset.arrays(split)["series"]) for split in ("train", "val", "test")]

    assert list(map(len, dealt(0))) == [14, 2, 4] and set().union(*dealt(0)) == set(range(20))
    assert dealt(0) != dealt(1)
    assert "6 series not seen in training" in caplog.text


def test_ids_are_text(cut, refusal):
    frame = panel({"7": 5, "NA": 5, "007": 5, "7.0": 5})
    assert cut(frame, **PLAIN, id="id").manifest["ids"] == ["007", "7", "7.0", "NA"]
    pairs = pd.concat([hourly(4).assign(p="a/b", q="c"), hourly(4).assign(p="a", q="b/c")])
    assert cut(pairs, **PLAIN, id="p,q").manifest["ids"] == ["a/b\\/c", "a\\/b/c"]
    assert 'line 7: the id in column "id" is blank' in refusal(frame.replace("NA", " "), **PLAIN, id="id")


def test_short_series_are_counted_and_named(cut, caplog):
    dataset = cut(panel({"long": 20, "tiny": 2, "wee": 1}), **PLAIN, id="id")
    assert dataset.manifest["cleaning"]["short_series"] == 2
    assert '"tiny", "wee"' in caplog.text


def test_without_a_time_column_each_series_keeps_its_row_order(cut):
    dataset = cut("id,v\nq,9\np,3\nq,8\np,2\np,1\nq,7\n", **PLAIN, id="id")
    assert dataset.arrays()["x"][..., 0].tolist() == [[3, 2], [9, 8]]


def test_known_static_and_categorical_columns(cut):
    frame = panel({"p": 10, "q": 10}).assign(price=np.arange(20.0) % 10, size=[5, *[None] * 9, *[15] * 10])
    frame = frame.assign(sky=["sun", "NA"] * 9 + ["hail"] * 2, soil=["clay"] * 10 + ["sand"] * 10, open=True)
    roles = {"known": "price,open", "static": "size,soil", "categorical": "sky,soil", "scale_by": "series"}
    dataset = cut(frame, **PLAIN | roles | {"id": "id", "split": "0.8,0.2", "scaler": "minmax"})
    columns, train, val = dataset.manifest["columns"], dataset.arrays(), dataset.arrays("val")
    assert (columns["features"], columns["targets"]) == (["a", "b", "sky"], ["a", "b"])
    assert columns["marks"][-2:] == ["price", "open"]
    assert train["x_mark"][0, :, -2].tolist() == [0, 1 / 7] and train["y_mark"][0, 0, -2] == 2 / 7
    assert train["static"][[0, -1]].tolist() == [[0, 1], [1, 2]]
    assert dataset.manifest["vocabularies"] == {"sky": ["NA", "sun"], "soil": ["clay", "sand"]}
    assert val["x"][-1, :, 2].tolist() == [1, 0]


def test_a_static_column_that_changes_is_refused(refusal):
    frame = panel({"p": 10}).assign(size=[5] * 6 + [6] * 4)
    assert 'line 8: the static column "size" changes to "6"' in refusal(frame, **PLAIN, id="id", static="size")


@pytest.mark.parametrize(
    ("labels", "expected", "classes"),
    [
        (["walk", "run", "sit", "run"], np.array([0, 1, 0]), ["run", "sit", "walk"]),
        ([9, 5, 7, 5], np.array([5, 7, 5]), None),
        ([1.0, 2.0, 3.0, 4.0], np.array([2, 3, 4]), None),
        ([1.5, 2.0, 3.0, 4.0], np.array([[2], [3], [4]], "float32"), None),
        ([1] * 900 + ["2.5"], np.array([[1]] * 899 + [[2.5]], "float32"), None),
    ],
)
def test_y_is_the_unscaled_label_of_the_last_row(cut, saved, labels, expected, classes):
    frame, options = hourly(len(labels)), {"steps": 2, "mode": "sliding", "shuffle": "none", "split": "1"}
    file = saved("kind\n" + "".join(f"{label}\n" for label in labels[::-1]))
    for dataset in (
        cut(frame.assign(kind=pd.Series(labels, dtype=object)), label_column="kind", **options),
        cut(frame[::-1], label_file=file, **options),
    ):
        assert_same({"y": dataset.arrays()["y"]}, {"y": expected})
        assert dataset.manifest["classes"] == classes and dataset.manifest["columns"]["features"] == ["a", "b"]


def test_rows_and_labels_stay_paired_in_every_epoch(cut, saved, refusal):
    rows, labels = (np.loadtxt(SAMPLES / name, delimiter=",", ndmin=2) for name in ("plots.csv", "yields.csv"))
    options = {"mode": "rows", "split": "0.8,0.2", "batch_size": 9, "dtype": "float64"}
    dataset = cut(SAMPLES / "plots.csv", label_file=SAMPLES / "yields.csv", **options)
    for epoch in range(3):
        batches = list(dataset.batches("train", epoch))
        assert [batch["x"].shape for batch in batches] == [(9, 3)] * 8 + [(8, 3)]
        for batch in batches:
            np.testing.assert_allclose(dataset.inverse(batch["x"], columns=["c0", "c1", "c2"]), rows[batch["start"]])
            assert np.array_equal(batch["y"], labels[batch["start"]])
    assert dataset.arrays("train", 0)["start"].tolist() != dataset.arrays("train", 1)["start"].tolist()
    message = refusal(SAMPLES / "plots.csv", label_file=saved("1\n" * 99), **options)
    assert "99 rows" in message and "100 rows" in message


def test_a_headerless_file_of_class_names_loses_no_label(cut, saved):
    dataset = cut("1,2\n3,4\n5,6\n", mode="rows", split="1", shuffle="none", label_file=saved("cat\ndog\ncat\n"))
    assert dataset.arrays()["y"].tolist() == [0, 1, 0]


@pytest.mark.parametrize("shards", ["npz", "parquet"])
def test_groups_of_five_and_seven_nodes_are_one_ragged_batch(cut, shards):
    values = np.random.RandomState(0).normal(size=(12, 12, 128))
    step, node = np.indices((12, 12)).reshape(2, -1)
    keys = {"time": step, "graph": np.where(node < 5, "g", "h"), "node": np.where(node < 5, node, node - 5)}
    frame = pd.concat(
        [pd.DataFrame(keys | {"kind": (node >= 5) * 3}), pd.DataFrame(values.reshape(144, 128)).add_prefix("f")], axis=1
    )
    options = {"group": "graph", "id": "node", "label_column": "kind", "steps": 12, "batch_size": 2, "format": shards}
    (batch,) = cut(frame.sample(frac=1, random_state=0), **PLAIN | options).batches()
    assert np.array_equal(batch["x"], values)
    assert batch["start_end"].tolist() == [[0, 5], [5, 12]] and batch["y"].tolist() == [0, 3]


@pytest.mark.parametrize("seed", range(8))
def test_a_sample_holds_the_members_that_have_its_whole_window(cut, small_memory, seed):
    if seed % 2:
        small_memory(blocks=True)
    frame = random_panel(seed).assign(team=lambda f: np.where(f["id"] < "r", "one", "two"))
    found = cut(frame, **PLAIN | {"group": "team", "id": "id", "steps": 3, "predict": 2}).arrays()
    expected = []
    for _, team in frame.groupby("team"):
        moments = sorted(set(team["time"]))
        members = [dict(zip(m["time"], m[["a", "b"]].to_numpy().tolist(), strict=True)) for _, m in team.groupby("id")]
        for start, first in enumerate(moments):
            window = [first + n * HOUR for n in range(5)]
            if whole := [[m[time] for time in window] for m in members if all(time in m for time in window)]:
                expected.append((start, whole))
    both = np.concatenate([found["x"], found["y"]]).swapaxes(0, 1)
    assert [(s, both[a:b].tolist()) for s, (a, b) in zip(found["start"], found["start_end"], strict=True)] == expected


def test_members_must_agree_on_the_label(refusal):
    frame = panel({"p": 5, "q": 5}).assign(team="one", kind=[1] * 8 + [2] * 2)
    message = refusal(frame, **PLAIN, group="team", id="id", label_column="kind")
    assert "line 10: the label differs" in message and "line 5" in message
