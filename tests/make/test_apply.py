import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import PLAIN, SAMPLES, assert_same, hourly, panel


@pytest.fixture
def applied(cli, saved):
    def apply(dataset, content, *flags):
        cli(
            "apply",
            dataset.path,
            content if isinstance(content, Path) else saved(content),
            "-o",
            "new",
            "--force",
            *flags,
        )
        return seqcut.open("new")

    return apply


@pytest.fixture
def inverted(cli):
    def invert(dataset, predictions, *flags):
        np.save("predictions.npy", predictions)
        out = cli("inverse", dataset.path, "predictions.npy", *flags).out
        return pd.read_csv(io.StringIO(out), dtype={"series": str}, keep_default_na=False, na_values={"actual": [""]})

    return invert


def test_new_data_goes_through_the_saved_scaler_whatever_its_column_order(cut, applied):
    frame = hourly(200).assign(sky=["sun", "rain"] * 100)
    frame.loc[180, "a"] = np.nan
    options = {"steps": 5, "predict": 2, "label_len": 1, "categorical": "sky", "missing": "mean", "scaler": "robust"}
    dataset = cut(frame, **options)
    new = applied(dataset, frame[155:][["sky", "b", "time", "a"]].rename(columns=str.upper).assign(extra=1))
    assert list(new.manifest["splits"]) == ["test"]
    found = new.arrays("test")
    assert_same(found | {"start": found["start"] + 155}, dataset.arrays("test"))
    assert Path("new/scaler.json").read_bytes() == Path(dataset.path, "scaler.json").read_bytes()


def test_new_data_that_does_not_fit_is_refused_by_name(cut, cli, saved):
    dataset = cut(hourly(200), steps=5)
    for frame, expected in [
        (hourly(50, "a"), 'no column "b"'),
        (hourly(50, freq="30min"), "step of 30 minutes, and the dataset's is 1 hour"),
        (hourly(50, freq="D"), "step of 1 day"),
        (hourly(4), "5 + 1 = 6"),
    ]:
        assert expected in cli("apply", dataset.path, saved(frame), "-o", "new", status=1).err
    cli("apply", dataset.path, saved(hourly(50)), "-o", dataset.path, "--force", status=2)
    assert not Path("new").exists()


def test_the_saved_date_order_settles_a_short_file(cut, applied):
    def day_first(frame):
        return frame.to_csv(index=False, date_format="%d/%m/%Y %H:%M")

    new = applied(cut(day_first(hourly(400)), steps=5), day_first(hourly(8, start="2021-04-03")))
    assert new.manifest["splits"]["test"]["first"] == "2021-04-03 00:00:00"


@pytest.mark.parametrize("mode", ["random", "sequential", "sliding"])
@pytest.mark.parametrize("freq", ["h", "B", "ME"])
def test_last_forecasts_beyond_the_end(cut, applied, inverted, freq, mode):
    longer = hourly(103, freq=freq)
    dataset = cut(longer[:100], steps=6, predict=3, label_len=2, mode=mode)
    expected = applied(dataset, longer[94:]).arrays("test")
    expected["y"][:, 2:] = 0
    last = applied(dataset, longer[:100], "--last")
    assert_same(last.arrays("test"), expected | {"start": np.array([94])})
    table = inverted(last, np.zeros((1, 3, 2)))
    assert list(pd.to_datetime(table["time"][::2])) == list(longer["time"][100:])
    assert set(pd.to_datetime(table["cutoff"])) == {longer["time"][99]} and table["actual"].isna().all()


def test_last_takes_known_values_from_trailing_rows(cut, cli, saved, applied):
    frame = pd.read_csv(SAMPLES / "stores.csv", dtype={"store": str})
    options = {"id": "store", "known": "promotion", "static": "area", "steps": 14, "predict": 5, "missing": "ffill"}
    dataset = cut(frame, **options)
    found = applied(dataset, frame, "--last").arrays("test")
    planned = frame.pivot(index="store", columns="date", values="promotion").to_numpy()[:, -7:-2]
    assert np.array_equal(found["y_mark"][..., -1], planned) and planned.any()
    assert found["x_mask"].all() and not found["y_mask"].any() and not found["y"].any()
    error = cli("apply", dataset.path, saved(frame[:-18]), "--last", "-o", "short", status=1).err
    assert 'known column "promotion" of series "001" has no value for 2024-01-05' in error


def test_last_names_series_whose_end_is_too_short(cut, cli, saved):
    dataset = cut(panel({"p": 60, "q": 60}), id="id", steps=6, predict=2)
    frame = panel({"p": 20, "q": 20, "r": 3})
    assert '"r"' in cli("apply", dataset.path, saved(frame), "--last", "-o", "new").err
    assert seqcut.open("new").arrays("test")["start"].tolist() == [14, 14]
    refused = cli("apply", dataset.path, saved(frame.drop(37)), "--last", "-o", "other", status=1)
    assert 'series "q" would cross a gap' in refused.err


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("options", [{}, {"mode": "sequential", "batch_size": 3}, {"label_len": 2}, {"group": "team"}])
def test_inverse_of_the_true_y_is_the_files_own_values_and_times(cut, applied, inverted, options, dtype):
    frame = panel({"007": 80, "7": 80, "NA": 70}).assign(team="all")
    dataset = cut(frame, id="id", steps=5, predict=3, scale_by="series", dtype=dtype, **options)
    reordered = pd.concat([panel({"0": 30}).assign(team="all"), frame[::-1]])
    for source, data in ((frame, dataset), (reordered, applied(dataset, reordered))):
        table = inverted(data, data.arrays("test")["y"])
        assert list(table) == ["series", "cutoff", "time", "column", "prediction", "actual"]
        truth = source.set_index(["id", "time"])[["a", "b"]].stack()
        keys = zip(
            table["series"].str.removeprefix("all/"), pd.to_datetime(table["time"]), table["column"], strict=True
        )
        assert table["prediction"].tolist() == table["actual"].tolist() == truth[list(keys)].tolist()
        ahead = (pd.to_datetime(table["time"]) - pd.to_datetime(table["cutoff"])) // pd.Timedelta(hours=1)
        assert ahead.tolist() == [1, 1, 2, 2, 3, 3] * (len(table) // 6)


def test_inverse_keeps_offsets_and_leaves_filled_cells_empty(cut, inverted):
    frame = hourly(6, "a", start=pd.Timestamp("2021-10-31", tz="Europe/Berlin"))
    frame.loc[3, "a"] = np.nan
    dataset = cut(frame, steps=2, split="1", shuffle="none", mode="sliding", missing="ffill")
    table = inverted(dataset, dataset.arrays()["y"], "--split", "train")
    assert table["time"].tolist() == list(map(str, frame["time"][2:]))
    assert table["actual"].isna().tolist() == [False, True, False, False]


def test_inverse_refuses_a_wrong_shape_or_file(cut, cli, saved):
    dataset = cut(hourly(100), steps=5, predict=2)
    np.save("wrong.npy", np.zeros((10, 3, 2)))
    failed = cli("inverse", dataset.path, "wrong.npy", status=1)
    assert "(10, 3, 2), and test needs (19, 2, 2)" in failed.err and not failed.out
    for path in (saved("1,2\n", "text.npy"), saved("", "empty.npy"), "absent.npy"):
        assert str(path) in cli("inverse", dataset.path, path, status=1).err


def test_labels_are_optional_in_new_data_and_come_back_as_class_names(cut, cli, saved, applied, inverted):
    frame = pd.read_csv(SAMPLES / "scenes.csv")
    dataset = cut(frame, group="scene", id="person", label_column="activity", steps=12)
    scatter = frame[frame["activity"] == "scatter"]
    assert set(applied(dataset, scatter).arrays("test")["y"]) == {1}
    assert '"dance"' in cli("apply", dataset.path, saved(frame.assign(activity="dance")), "-o", "x", status=1).err
    unlabelled = applied(dataset, frame.drop(columns="activity"), "--last")
    assert "y" not in unlabelled.arrays("test")
    table = inverted(unlabelled, np.tile([0.2, 0.8], (120, 1)))
    assert table["series"].tolist() == sorted(set(frame["scene"])) and set(table["prediction"]) == {"scatter"}


def test_rows_mode_applies_with_or_without_a_label_file(cut, applied, inverted):
    dataset = cut(SAMPLES / "plots.csv", mode="rows", label_file=SAMPLES / "yields.csv")
    assert list(applied(dataset, SAMPLES / "plots.csv").arrays("test")) == ["x", "start"]
    labelled = applied(dataset, SAMPLES / "plots.csv", "--label-file", SAMPLES / "yields.csv")
    assert inverted(labelled, np.zeros(100))["actual"].tolist() == np.loadtxt(SAMPLES / "yields.csv").tolist()


def assert_same_inputs(found, expected):
    names = [name for name in ("x", "x_mask", "x_mark", "y_mark") if name in expected]
    assert_same({name: found[name] for name in names}, {name: expected[name][-1:] for name in names})


@pytest.mark.parametrize("features", ["a,b", "a"])
@pytest.mark.parametrize("more", [{}, {"known": "price"}, {"known": "price", "zero_fill": "a"}])
def test_a_panel_with_a_late_target_is_served_from_its_moment(cut, features, more):
    frame = panel({"p": 40, "q": 40}).assign(price=np.arange(80) / 8)
    dataset = cut(frame, id="id", panel=True, features=features, target="a", delay="a=2", steps=5, predict=2, **more)
    hour = frame.groupby("id").cumcount()
    live = frame.assign(a=frame["a"].where(hour < 36), b=frame["b"].where(hour < 38))
    assert_same_inputs(dataset.apply(live, last=True).arrays("test"), dataset.arrays("test"))


def test_a_classifier_is_served_without_the_cells_that_are_not_yet_published(cut):
    frame = hourly(60).assign(kind=["u", "v"] * 30)
    dataset = cut(frame, label_column="kind", delay="a=2", steps=5)
    live = frame.assign(a=frame["a"].where(frame.index < 58))
    assert_same_inputs(dataset.apply(live, last=True).arrays("test"), dataset.arrays("test"))


def test_at_passes_over_a_holiday_as_the_dataset_does(cut):
    frame = hourly(60, freq="B").drop(58)
    dataset = cut(frame, steps=5, predict=3)
    assert_same_inputs(dataset.apply(frame, at=frame["time"][56]).arrays("test"), dataset.arrays("test"))


@pytest.mark.parametrize("missing", ["ffill", "mean", "keep"])
@pytest.mark.parametrize("known", ["b", "word"])
def test_an_empty_known_cell_of_a_coming_row_is_treated_as_in_training(cut, missing, known):
    frame = hourly(60).assign(word=["u", "v", "w"] * 20)
    frame.loc[58, known] = None
    dataset = cut(frame, steps=5, predict=3, features="a", known=known, missing=missing)
    live = frame.assign(a=frame["a"].where(frame.index < 57))
    assert_same_inputs(dataset.apply(live, last=True).arrays("test"), dataset.arrays("test"))
    assert_same_inputs(dataset.apply(frame, at=frame["time"][57]).arrays("test"), dataset.arrays("test"))
    with pytest.raises(seqcut.SeqcutError, match="has no value for"):
        dataset.apply(frame[:57], last=True)


def test_a_joined_feature_of_the_coming_rows_does_not_move_the_moment(cut, saved):
    frame = hourly(60).assign(price=np.arange(60) / 8)
    dataset = cut(frame.drop(columns="b"), join=saved(frame[["time", "b"]]), known="price", steps=5, predict=3)
    live = frame.drop(columns="b").assign(a=frame["a"].where(frame.index < 57))
    assert_same_inputs(dataset.apply(live, last=True).arrays("test"), dataset.arrays("test"))


def test_a_panel_fills_the_start_of_a_hole_however_long_it_turns_out(cut):
    frame = panel({"p": 20, "q": 20})
    frame.loc[10:15, "a"] = np.nan
    x = cut(frame, **PLAIN, id="id", panel=True, missing="ffill", max_fill=2).arrays()["x"]
    assert x[9:14, 0, 0, 0].tolist() == [frame["a"][9]] * 3 + [0, 0]


@pytest.mark.parametrize(
    "options",
    [
        {"known": "c0", "delay": "c1=2"},
        {"known": "c0", "delay": "c1=2", "features": "c1"},
        {"steps": 100, "lags": "1,100", "rolling": "50"},
        {"steps": 100, "anchor": "season"},
        {"pivot": "variable=value"},
        {"resample": "2h", "duplicates": "keep"},
    ],
)
def test_every_dataset_can_be_exported(cut, options):
    frame = hourly(200, [f"c{number}" for number in range(50)])
    source = frame.melt("time") if "pivot" in options else frame
    cut(source, **{"steps": 6, "predict": 3, "shards": False} | options).export("recipe.json")
    assert seqcut.open("recipe.json").verify()["ok"]


def test_a_recut_of_new_data_keeps_the_stride_that_apply_was_given(cut):
    applied = cut(hourly(80), steps=4, predict=4).apply(hourly(40), eval_stride=1)
    assert len(applied.recut(steps=6).arrays("test")["x"]) == 40 - 6 - 4 + 1


def test_at_leaves_out_the_unfinished_bin_of_a_series_as_the_dataset_does(cut):
    frame = panel({"p": 60, "q": 55})
    dataset = cut(frame, id="id", panel=True, resample="2h", steps=4)
    assert_same_inputs(dataset.apply(frame, at=frame["time"][58]).arrays("test"), dataset.arrays("test"))


@pytest.mark.parametrize(
    ("column", "empty", "hint"),
    [("b", range(50, 60), "--max-fill 10;"), ("b", range(60), "none to carry"), ("kind", [58], "no label")],
)
def test_the_hint_for_a_missing_cell_of_the_last_window_can_be_followed(cut, column, empty, hint):
    frame = hourly(60).assign(kind=["u", "v"] * 30)
    live = frame.assign(**{column: frame[column].mask(frame.index.isin(empty))})
    with pytest.raises(seqcut.SeqcutError, match=hint):
        cut(frame, steps=4, label_column="kind").apply(live, last=True)


@pytest.mark.parametrize("wide", ["columns", "rows"])
@pytest.mark.parametrize("delay", [None, "value=1"])
def test_the_empty_end_of_a_wide_file_gives_the_coming_times(cut, saved, wide, delay):
    def written(frame):
        return saved(frame if wide == "columns" else frame.set_index("time").T.reset_index(names="id"))

    frame = hourly(60, freq="B").drop(58)
    dataset = cut(written(frame), wide=wide, id="id" if wide == "rows" else None, steps=5, predict=3, delay=delay)
    live = frame.copy()
    live.loc[55 if delay else 56 :, ["a", "b"]] = np.nan
    last = {name: array[-1:] for name, array in dataset.apply(written(live), last=True).arrays("test").items()}
    assert_same_inputs(last, dataset.arrays("test"))


def test_a_series_that_has_ended_before_the_moment_is_no_gap(cut):
    frame = panel({"p": 60, "q": 20})
    dataset = cut(frame, id="id", steps=4, gaps="error")
    assert_same_inputs(dataset.apply(frame, at=frame["time"][59]).arrays("test"), dataset.arrays("test"))
    with pytest.raises(seqcut.SeqcutError, match="a gap between"):
        dataset.apply(frame.drop(30), at=frame["time"][59])


def test_at_serves_a_group_whose_other_members_have_left_or_are_yet_to_come():
    hours = {"stays": range(40), "leaves": range(30), "comes": range(36, 40)}
    rows = [(time, name, "one", 100.0 * place + time) for place, name in enumerate(hours) for time in hours[name]]
    table = pd.DataFrame(rows, columns=["time", "who", "scene", "v"])
    dataset = seqcut.split(table, out="made", time="time", id="who", group="scene", steps=3, scaler="none")
    (batch,) = dataset.apply(table, at=35).batches("test")
    assert batch["x"].tolist() == [[[32]], [[33]], [[34]]]


def test_a_late_target_that_is_zero_filled_is_forecast_from_the_last_row_of_a_zero_filled_feature():
    table = pd.DataFrame({"time": range(60), "price": 2.0 + np.arange(60) % 3, "a": np.arange(60.0), "b": 1.0})
    options = {"time": "time", "target": "b", "known": "price", "zero_fill": "a,b", "delay": "b=2", "scaler": "none"}
    dataset = seqcut.split(table, out="made", steps=5, **options)
    table.loc[59:, "a"] = table.loc[57:, "b"] = np.nan
    place = dataset.manifest["columns"]["features"].index("a")
    assert dataset.apply(table, last=True).arrays("test")["x"][0, :, place].tolist() == [54, 55, 56, 57, 58]


def test_a_panel_of_one_series_is_inverted_without_its_last_axis():
    table = pd.DataFrame({"time": range(60), "shop": "north", "v": np.arange(60.0)})
    dataset = seqcut.split(table, out="made", time="time", id="shop", panel=True, scale_by="series", steps=4, predict=3)
    batch = dataset.arrays("test")
    np.testing.assert_allclose(dataset.inverse(batch["y"][..., 0], batch=batch)[-1], [[57], [58], [59]], rtol=1e-6)


def test_at_fills_a_row_that_is_yet_to_be_issued_where_gaps_are_ignored():
    times = pd.date_range("2024-01-01", periods=80, freq="h")
    table = pd.DataFrame({"time": times, "issued": times + pd.Timedelta("30min"), "u": np.arange(80.0)})
    table.loc[69, "issued"] = times[73]
    dataset = seqcut.split(
        table, out="made", time="time", as_of="issued", missing="ffill", gaps="ignore", steps=4, scaler="none"
    )
    for known in (table, table[table["issued"] < times[70]]):
        assert dataset.apply(known, at=times[70]).arrays("test")["x"].ravel().tolist() == [66, 67, 68, 68]


def test_at_keeps_the_sum_of_a_short_last_day_where_an_absent_row_is_zero():
    times = pd.date_range("2024-03-04", "2024-04-13 13:00", freq="h")
    table = pd.DataFrame({"time": times, "sales": 1.0 + np.arange(len(times)) // 24})
    table = table[(times.hour >= 9) & (times.hour <= np.where(times.day_name() == "Saturday", 13, 18))]
    dataset = seqcut.split(table, out="made", resample="D", agg="sum", zero_fill="sales", steps=3, scaler="none")
    assert dataset.apply(table, at="2024-04-14").arrays("test")["x"].ravel().tolist() == [390, 400, 205]


def test_a_series_that_stops_within_a_bin_keeps_its_zero_filled_sum_while_another_goes_on():
    times = pd.date_range("2024-03-01", periods=30 * 24, freq="h")
    table = pd.concat(pd.DataFrame({"time": times, "shop": shop, "sales": 1.0, "heat": 20.0}) for shop in "ab")
    options = {"id": "shop", "resample": "D", "agg": "sales=sum", "zero_fill": "sales", "missing": "ffill"}
    dataset = seqcut.split(table[:-18], out="made", steps=2, scaler="none", **options)
    assert dataset.apply(table[:-18], last=True).arrays("test")["x"][:, :, 0].tolist() == [[24, 24], [24, 6]]


@pytest.mark.parametrize(
    "respelled",
    [
        lambda rows: rows.rename(columns=str.upper),
        lambda rows: rows.assign(shop=rows["shop"].str.lstrip("0")),
        lambda rows: rows.assign(shop=rows["shop"].str.normalize("NFD").str.upper()),
    ],
    ids=["names", "zeros", "letters"],
)
def test_joined_values_follow_an_id_that_is_written_another_way(respelled):
    rows = panel({"001": 60, "köln": 60}).rename(columns={"id": "shop"})
    rows[["time", "shop"]].assign(promo=np.arange(120) % 7 + 1).to_csv("promo.csv", index=False)
    live = rows[rows["time"] < rows["time"][55]]
    options = {"id": "shop", "join": "promo.csv", "known": "promo", "zero_fill": "promo", "scaler": "none"}
    dataset = seqcut.split(live, steps=3, predict=2, out="d", **options)
    served = dataset.apply(respelled(live), last=True).arrays("test")
    assert served["y_mark"][..., -1].tolist() == [[7, 1], [4, 5]]


def test_a_join_keeps_two_ids_apart_that_differ_only_in_their_zeros():
    rows = panel({"007": 20, "7": 20})
    pd.DataFrame({"id": ["7"], "size": [5]}).to_csv("sizes.csv", index=False)
    table = seqcut.split(rows, steps=2, id="id", join="sizes.csv", missing="keep", split="1", out="d").rows()
    assert table.groupby("series")["size"].count().to_dict() == {"007": 0, "7": 20}


@pytest.mark.parametrize("dayfirst", [True, False])
def test_new_dates_in_the_other_order_are_refused_until_it_is_named(dayfirst):
    own, other = ("%d.%m.%Y", "%m/%d/%Y") if dayfirst else ("%m/%d/%Y", "%d.%m.%Y")
    rows = hourly(192, "a", start="2024-01-01", freq="D")
    dataset = seqcut.split(rows[:182].assign(time=rows["time"].dt.strftime(own)), steps=3, zero_fill="a", out="d")
    july = rows[182:].assign(time=rows["time"].dt.strftime(other))
    with pytest.raises(seqcut.SeqcutError, match="the dataset's dates were"):
        dataset.apply(july, last=True)
    assert dataset.apply(july, last=True, dayfirst=not dayfirst).cutoffs()["cutoff"][0] == pd.Timestamp("2024-07-10")


def test_rounded_training_rows_are_not_scored():
    rows = hourly(400, "a").assign(a=lambda rows: rows["a"] / 8)
    dataset = seqcut.split(rows, steps=3, out="d")
    with pytest.raises(seqcut.SeqcutError, match="trained on"):
        dataset.apply(rows.round({"a": 1})).score()
    assert dataset.apply(hourly(400, "a", seed=1).assign(a=lambda rows: rows["a"] / 8)).score()


def test_the_training_rows_of_the_dataset_of_like_are_not_scored():
    rows = hourly(600)
    seqcut.split(rows[:300], steps=3, out="first")
    second = seqcut.split(rows[300:], like="first", out="second")
    with pytest.raises(seqcut.SeqcutError, match="trained on"):
        second.apply(rows[:200]).score()


def test_the_hint_for_a_folder_of_each_series_names_the_folders():
    for number, name in enumerate("pq"):
        Path("logs", name).mkdir(parents=True)
        for part in range(2):
            hourly(100, seed=number)[50 * part : 50 * part + 50].to_csv(f"logs/{name}/{part}.csv", index=False)
    with pytest.raises(seqcut.SeqcutError, match="each folder is a series"):
        seqcut.split("logs", steps=2)
    assert seqcut.split("logs", steps=2, from_path="{name}/{file}", id="name").manifest["ids"] == ["p", "q"]


@pytest.mark.parametrize("hours", [-6, 6, 23.99])
def test_training_rows_with_another_time_of_day_are_not_scored(hours):
    rows = hourly(200, freq="D")
    dataset = seqcut.split(rows, steps=3, out="d")
    later = rows["time"] + pd.Timedelta(hours=hours)
    with pytest.raises(seqcut.SeqcutError, match="trained on"):
        dataset.apply(rows.assign(time=later)).score()
    assert dataset.apply(hourly(200, freq="D", seed=1).assign(time=later)).score()


def test_the_result_of_apply_still_knows_the_training_rows():
    rows = hourly(300)
    tonight = seqcut.split(rows[:250], steps=3, out="d").apply(rows[250:], last=True, out="tonight")
    tonight.export("recipe.json")
    for server in (tonight, seqcut.open("recipe.json")):
        with pytest.raises(seqcut.SeqcutError, match="trained on"):
            server.apply(rows[:100]).score()
    with pytest.raises(seqcut.SeqcutError, match="trained or fitted on"):
        seqcut.split(rows[:100], like="tonight", out="like")


def test_at_warns_of_a_series_whose_inputs_lie_before_an_ignored_gap(caplog):
    rows = panel({"p": 100, "q": 100})
    dataset = seqcut.split(rows, id="id", steps=3, gaps="ignore", out="d")
    dataset.apply(rows, at=rows["time"][90], fail_on_warning=True)
    dataset.apply(rows[:150], at=rows["time"][90])
    assert 'the oldest at 2021-03-03 01:00:00: "q"' in caplog.text


def test_at_warns_of_a_file_of_business_days_that_has_stalled(caplog):
    rows = hourly(117, start="2024-01-01", freq="B")
    dataset = seqcut.split(rows, steps=5, out="d")
    dataset.apply(rows, at="2024-06-12", fail_on_warning=True)
    dataset.apply(rows, at="2024-06-18")
    assert "stop short of --at, the oldest at 2024-06-11" in caplog.text


@pytest.mark.parametrize("agg", ["sum", "mean"])
def test_the_bins_of_rounded_training_rows_are_not_scored(agg):
    rows, other = (hourly(2400, "a", seed).assign(a=lambda rows: rows["a"] / 40) for seed in (0, 1))
    dataset = seqcut.split(rows, steps=3, resample="D", agg=agg, out="d")
    with pytest.raises(seqcut.SeqcutError, match="trained on"):
        dataset.apply(rows.round({"a": 1})).score()
    assert dataset.apply(other).score()


@pytest.mark.parametrize("agg", ["sum", "max", "last"])
def test_a_column_keeps_its_aggregate_when_its_name_changes_case(agg):
    rows = hourly(960)
    rows[["time", "b"]].to_csv("joined.csv", index=False)
    options = {"resample": "D", "agg": [f"a={agg}", f"b={agg}"], "join": "joined.csv", "scaler": "none"}
    dataset = seqcut.split(rows[["time", "a"]], steps=3, out="d", **options)
    rows[["time", "b"]].rename(columns=str.upper).to_csv("joined.csv", index=False)
    served = dataset.apply(rows[["time", "a"]].rename(columns=str.upper), last=True).arrays("test")["x"][0]
    np.testing.assert_allclose(served, rows.resample("D", on="time").agg(agg)[-3:], rtol=1e-6)


def test_points_in_a_new_file_of_semicolons_may_mark_thousands():
    rows = hourly(59, "a", freq="D").assign(a=900.0 + np.arange(59) * 37 % 300)
    rows.to_csv("then.csv", index=False)
    rows.assign(a=rows["a"].map("{:,.0f}".format).str.replace(",", ".")).to_csv("now.csv", sep=";", index=False)
    dataset = seqcut.split("then.csv", steps=7, scaler="none")
    with pytest.raises(seqcut.SeqcutError, match="decimals or thousands"):
        dataset.apply("now.csv", last=True)
    served = dataset.apply("now.csv", last=True, decimal=",").arrays("test")["x"]
    assert served.ravel().tolist() == rows["a"][-7:].tolist()


@pytest.mark.parametrize(("freq", "later"), [("MS", pd.offsets.MonthEnd()), ("D", pd.Timedelta("23:59:00"))])
def test_the_last_training_row_is_known_when_it_is_stamped_at_the_end_of_its_step(freq, later):
    rows = hourly(90, "a", freq=freq)
    dataset = seqcut.split(rows[:70], steps=6, out="d")
    restamped = rows.assign(time=rows["time"] + later)
    with pytest.raises(seqcut.SeqcutError, match="trained on"):
        dataset.apply(restamped, from_=restamped["time"][48]).score()
    assert dataset.apply(restamped, from_=restamped["time"][49]).score()
    with pytest.raises(seqcut.SeqcutError, match="1 row that the dataset of --like"):
        seqcut.split(restamped, like="d", split="48,rest", out="like")


def test_one_series_of_training_rows_is_not_scored_beside_revised_ones():
    rows = panel({"p": 200, "q": 200, "r": 200})
    dataset = seqcut.split(rows, id="id", steps=3, target="a", out="d")
    with pytest.raises(seqcut.SeqcutError, match="trained on"):
        dataset.apply(rows.assign(a=rows["a"].where(rows["id"] == "p", 2 * rows["a"]))).score()


def test_a_sentinel_in_the_coming_rows_of_a_joined_table_is_refused():
    rows = hourly(100)
    rows[["time", "b"]].to_csv("known.csv", index=False)
    dataset = seqcut.split(rows[["time", "a"]][:90], steps=3, predict=2, join="known.csv", known="b", out="d")
    rows[["time"]].assign(b=rows["b"].where(rows.index != 91, -999)).to_csv("known.csv", index=False)
    with pytest.raises(seqcut.SeqcutError, match=r"known.csv, line 93: -999 .* missing reading"):
        dataset.apply(rows[["time", "a"]][:90], last=True)


def test_a_joined_table_in_utc_beside_times_without_an_offset_brings_a_warning(caplog):
    rows = hourly(100)
    rows[["time", "b"]].assign(time=rows["time"].dt.tz_localize("UTC")).to_csv("utc.csv", index=False)
    seqcut.split(rows[["time", "a"]], steps=3, join="utc.csv", tz="UTC", fail_on_warning=True, out="named")
    seqcut.split(rows[["time", "a"]], steps=3, join="utc.csv", out="d")
    assert "says that it is in UTC" in caplog.text


def test_the_hint_to_exclude_names_all_columns_that_are_empty_together():
    rows = hourly(200, "abc")
    rows.loc[::5, ["b", "c"]] = None
    with pytest.raises(seqcut.SeqcutError, match="--exclude b,c"):
        seqcut.split(rows, steps=8, out="d")
    assert seqcut.split(rows, steps=8, exclude="b,c", out="d").manifest["columns"]["features"] == ["a"]
