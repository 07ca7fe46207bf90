"""--agg, --zero-fill, --snap and --holidays."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import PLAIN, assert_same, hourly


@pytest.mark.parametrize("how", ["mean", "sum", "min", "max", "first", "last"])
def test_aggregates_equal_those_of_pandas(cut, small_memory, how):
    small_memory(blocks=True)
    frame = hourly(200).assign(a=lambda f: f["a"].mask(f.index % 7 < 2))
    dataset = cut(frame, **PLAIN, resample="5h", agg=["max", f"A={how}"], zero_fill="a" if how == "sum" else None)
    expected = frame.set_index("time").resample("5h").agg({"a": how, "b": "max"})
    np.testing.assert_allclose(np.load(f"{dataset.path}/rows/features.npy"), expected)


def test_zeros_are_observed_fitted_and_reach_the_last_moment(cut, small_memory):
    small_memory(blocks=True)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta([0, 1, 40, 2, 3], "D")
    frame = pd.DataFrame({"time": days, "id": list("pppqq"), "sold": [4, np.nan, 6, 2, 8], "price": [1, 2, 3, 4, 5]})
    dataset = cut(frame, steps=2, split="1", id="id", zero_fill="sold", scaler="minmax")
    rows = dataset.inverse(np.load(f"{dataset.path}/rows/features.npy")).round(4)
    assert rows[:, 0].tolist() == [4, *[0] * 39, 6, 2, 8, *[0] * 37] and rows[:, 1].tolist() == [
        1,
        *[2] * 39,
        3,
        4,
        *[5] * 38,
    ]
    assert dataset.arrays()["y_mask"][..., 0].all() and dataset.arrays()["x"].min() == 0
    assert dataset.manifest["cleaning"].items() >= {"inserted_rows": 75, "zero_cells": 76}.items()
    assert set(dataset.apply(frame, last=True).to_frame(np.zeros((2, 1, 2)))["time"]) == {pd.Timestamp("2021-02-11")}


@pytest.mark.parametrize("step", ["20ms", "1s", "15min", "6h", "33333333ns"])
def test_snapped_stamps_give_the_tensors_of_exact_ones(cut, refusal, step):
    exact = hourly(400, freq=step).drop([100])
    off = np.random.RandomState(0).uniform(-0.1, 0.1, 399) * pd.Timedelta(step)
    jittery = exact.assign(time=exact["time"] + pd.to_timedelta(off))
    assert "--snap" in refusal(jittery, **PLAIN | {"steps": 9})
    dataset = cut(jittery, **PLAIN, snap=True, marks="none")
    assert_same(dataset.arrays(), cut(exact, **PLAIN, marks="none").arrays())
    assert_same(
        {"x": dataset.apply(jittery[-2:], last=True).arrays("test")["x"]},
        {"x": exact[["a", "b"]].to_numpy()[None, -2:]},
    )


@pytest.mark.parametrize(
    ("place", "days"), [("US", ["01-01", "01-18"]), ("DE-BY", ["01-01", "01-06"]), ("de", ["01-01"])]
)
def test_holidays_are_marked_also_in_the_future(cut, place, days):
    frame = hourly(30, start="2020-12-01", freq="D").assign(k=1.5)
    dataset = cut(frame[["time", "a"]], steps=2, predict=20, split="1", holidays=place)
    marks = dataset.apply(frame, last=True).arrays("test")["y_mark"][0, :, -1]
    assert pd.date_range("2020-12-31", periods=20)[marks == 1].strftime("%m-%d").tolist() == days
    assert dataset.manifest["columns"]["marks"][-2:] == ["dayofyear", "holiday"]


def test_an_unknown_region_lists_the_known_ones(refusal):
    assert '"BY"' in refusal(hourly(30), steps=2, holidays="DE-XX")


DAILY = PLAIN | {"resample": "D", "missing": "keep"}


def meter(days):
    """Hourly readings that add up to 48 a day."""
    return hourly(24 * days, "").assign(a=lambda frame: 1.0 + 2 * (frame.index % 2))


def sales(days, per_day=12):
    """A log of events, some of which are alike and share their minute."""
    minutes = np.sort(np.random.RandomState(0).randint(0, days * 1440, days * per_day))
    minutes[1::7] = minutes[:-1:7]
    return pd.DataFrame({"time": pd.Timestamp("2021-03-01") + pd.to_timedelta(minutes, "min"), "a": 2.0})


def bins_of(dataset, column="a"):
    return dataset.rows()[column].tolist()


@pytest.mark.parametrize("how", ["sum", "count", "mean"])
@pytest.mark.parametrize("make", [meter, sales])
@pytest.mark.parametrize("duplicates", [None, "last"])
def test_a_day_that_two_exports_share_counts_once(cut, saved, small_memory, how, make, duplicates):
    small_memory(blocks=True)
    frame, options = make(10), DAILY | {"agg": how, "duplicates": duplicates}
    earlier, later = frame[frame["time"] < "2021-03-07"], frame[frame["time"] >= "2021-03-04"]
    for files in ([earlier, later], [later, earlier]):
        dataset = cut([saved(each) for each in files], **options)
        assert bins_of(dataset) == bins_of(cut(frame, **options))
        assert sum(dataset.manifest["cleaning"].get(key, 0) for key in COUNTED_ROWS) == len(earlier) + len(later)


COUNTED_ROWS = ("resampled_rows", "identical_rows", "duplicate_rows")


def test_events_that_are_alike_all_count_also_in_the_logs_of_two_servers(cut, saved):
    frame = sales(10)
    expected = frame.groupby(frame["time"].dt.date)["a"].sum().tolist()
    assert bins_of(cut(frame, **DAILY, agg="sum")) == expected
    assert bins_of(cut([saved(frame[::2]), saved(frame[1::2])], **DAILY, agg="sum", id="none")) == expected


def test_exports_that_overlap_with_other_values_are_refused(cut, refusal, saved):
    frame = meter(10)
    files = [saved(frame[:150]), saved(frame[100:].assign(a=frame["a"].mask(frame.index == 121, 13)))]
    for how in ("sum", "mean"):
        assert 'line 23: "2021-03-06 01:00:00" is also the time of' in refusal(files, **DAILY, agg=how)
    assert bins_of(cut(files, **DAILY, agg="sum", duplicates="last")) == [48] * 5 + [58] + [48] * 4


def test_a_second_reading_of_one_hour_is_a_repeat_or_is_refused(cut, refusal):
    frame = meter(10)
    assert bins_of(cut(pd.concat([frame, frame[30:33]]), **DAILY, agg="sum")) == [48] * 10
    corrected = pd.concat([frame, frame[30:31].assign(a=11.0)])
    assert "--duplicates keep" in refusal(corrected, **DAILY, agg="sum")
    assert bins_of(cut(corrected, **DAILY, agg="sum", duplicates="last"))[1] == 58
    assert bins_of(cut(corrected, **DAILY, agg="sum", duplicates="keep"))[1] == 59


@pytest.mark.parametrize("awkward", ["pivot", "late stamp", "repeated row"])
def test_a_sum_that_lacks_readings_is_missing_in_an_awkward_file(cut, awkward):
    frame, options = meter(10).drop(range(100, 112)), {}
    if awkward == "pivot":
        frame, options = frame.assign(b=2 * frame["a"]).melt("time"), {"pivot": "variable=value"}
    elif awkward == "late stamp":
        frame.loc[200, "time"] += pd.Timedelta(minutes=10)
    else:
        frame = pd.concat([frame, frame[200:201]])
    np.testing.assert_array_equal(bins_of(cut(frame, **DAILY, agg="sum", **options)), [48] * 4 + [np.nan] + [48] * 5)


@pytest.mark.parametrize("how", ["mean", "sum", "count", "max", "last"])
@pytest.mark.parametrize("table", ["meter", "shop", "events"])
def test_an_unfinished_last_bin_is_forecast_and_not_served(cut, how, table):
    frame = sales(20, per_day=40) if table == "events" else meter(20)
    if table == "shop":
        frame = frame[frame["time"].dt.hour.between(8, 17)]
    dataset = cut(frame, **DAILY, agg=how)
    assert len(dataset.rows()) == 20
    at_midnight, at_noon = (frame[frame["time"] < end] for end in ("2021-03-15", "2021-03-15 12:00"))
    assert len(cut(at_noon, **DAILY, agg=how).rows()) == 14
    assert_same(dataset.apply(at_noon, last=True).arrays("test"), dataset.apply(at_midnight, last=True).arrays("test"))


def test_the_mean_of_a_pivoted_column_counts_its_zeros(cut):
    frame = meter(10).assign(b=lambda frame: frame["a"].mask(frame.index % 4 == 0))
    dataset = cut(frame.melt("time").dropna(), **DAILY, pivot="variable=value", zero_fill="b")
    assert (bins_of(dataset), bins_of(dataset, "b")) == ([2] * 10, [1.75] * 10)


def test_a_panel_has_one_bin_for_the_day_on_which_clocks_go_back(cut):
    frame = hourly(24 * 6 + 1, start=pd.Timestamp("2021-10-29", tz="Europe/Berlin"))
    frame = pd.concat([frame.assign(id="p"), frame[60:].assign(id="q")])
    assert cut(frame, **DAILY, id="id", panel=True).rows()["time"].nunique() == 6


def test_a_column_beside_the_pivoted_ones_counts_once_for_each_time(cut):
    frame = meter(10).assign(b=2.5, rain=lambda frame: frame.index % 3 / 2)[:-5].melt(["time", "rain"])
    dataset = cut(frame, **DAILY, pivot="variable=value", agg="sum")
    assert (bins_of(dataset), bins_of(dataset, "rain")) == ([48] * 9, [12] * 9)


def test_the_items_of_one_receipt_do_not_make_a_quiet_evening_look_unfinished(cut):
    receipts = sales(20, per_day=6)
    receipts = receipts[receipts["time"] < "2021-03-20 16:00"]
    frame = pd.concat([receipts.assign(item=item) for item in "uvwxyz"])
    assert cut(frame, **DAILY, id="item", agg="sum").rows()["time"].max() == pd.Timestamp("2021-03-20")


def receipts(clock):
    """Sales of varying size, with the time of day or with only the date."""
    frame = sales(10).assign(a=np.random.RandomState(1).randint(1, 6, 120).astype(float))
    return frame if clock else frame.assign(time=frame["time"].dt.normalize())


def sharing_a_day(frame):
    return frame[frame["time"] < "2021-03-06"], frame[frame["time"] >= "2021-03-05"]


def daily_sums(frame):
    return frame.groupby(frame["time"].dt.date)["a"].sum().tolist()


@pytest.mark.parametrize("clock", [True, False])
def test_exports_of_receipts_may_share_one_day_in_any_order(cut, saved, small_memory, clock):
    small_memory(blocks=True)
    earlier, later = sharing_a_day(frame := receipts(clock))
    assert bins_of(cut([saved(earlier), saved(later[::-1])], **DAILY, agg="sum")) == daily_sums(frame)


def test_a_receipt_that_only_the_later_export_has_counts_once_too(cut, saved):
    earlier, later = sharing_a_day(frame := receipts(clock=True))
    files = [saved(earlier.drop(later.index[4])), saved(later)]
    assert bins_of(cut(files, **DAILY, agg="sum")) == daily_sums(frame)


@pytest.mark.parametrize(("clock", "change"), [(True, "corrected"), (False, "corrected"), (False, "added")])
def test_exports_of_receipts_that_may_contradict_each_other_are_refused(refusal, saved, clock, change):
    earlier, later = sharing_a_day(receipts(clock))
    if change == "added":
        earlier = earlier.drop(later.index[4])
    else:
        later = later.assign(a=later["a"].mask(later.index == later.index[4], 77))
    message = refusal([saved(earlier), saved(later)], **DAILY, agg="sum")
    assert "the files overlap" in message and "--duplicates last" not in message


@pytest.mark.parametrize("files", [2, 5])
@pytest.mark.parametrize("empty_rows", [2, 24])
def test_a_later_export_may_give_the_cells_that_were_empty_in_the_earlier(cut, saved, files, empty_rows):
    frame = meter(4 * files + 1).assign(b=lambda frame: frame["a"] / 2)
    exports = [frame[96 * number : 96 * number + 120].copy() for number in range(files)]
    exports[0].loc[120 - empty_rows :, "b"] = np.nan
    assert bins_of(cut(list(map(saved, exports)), **DAILY, agg="sum"), "b") == [24] * (4 * files + 1)


def test_pivoted_events_have_no_zero_at_the_events_of_other_words(cut):
    frame = sales(10).assign(item=lambda frame: np.where(frame.index % 3, "bread", "cake"))
    assert set(bins_of(cut(frame, **DAILY, pivot="item=a", zero_fill="cake"), "cake")) == {2}


def test_a_column_that_stops_in_the_middle_of_the_last_bin_is_missing_there(cut):
    frame = meter(10).assign(b=lambda frame: frame["a"].mask(frame.index > 225))
    dataset = cut(frame, **DAILY)
    np.testing.assert_array_equal([bins_of(dataset), bins_of(dataset, "b")], [[2] * 10, [2] * 9 + [np.nan]])


def test_one_row_for_each_coming_bin_gives_its_known_value(cut):
    frame = meter(10).assign(price=lambda frame: frame.index // 24 + 0.5)
    coming = pd.DataFrame({"time": pd.date_range("2021-03-11", periods=2), "price": [2.0, 3.0]})
    dataset = cut(frame, **DAILY, known="price", predict=2, marks="none")
    assert dataset.apply(pd.concat([frame, coming]), last=True).arrays("test")["y_mark"].ravel().tolist() == [2, 3]


def test_an_hourly_meter_has_whole_sums_beside_faster_ones(cut):
    fast = hourly(96 * 10, "", freq="15min").assign(a=0.5)
    frame = pd.concat([meter(10).assign(id="slow"), fast.assign(id="p"), fast.assign(id="q")])
    assert bins_of(cut(frame, **DAILY, id="id", agg="sum")) == [48] * 30


def test_a_series_that_has_only_coming_rows_does_not_hide_an_unfinished_bin(cut):
    frame = meter(12).assign(id="p", price=1.5)
    dataset = cut(frame, **DAILY, id="id", known="price", agg="a=count")
    new = frame[-24:].assign(id="q", a=np.nan)
    live = pd.concat([frame.assign(a=frame["a"].mask(frame.index > 225)), new])
    assert dataset.apply(live, last=True).arrays("test")["x"][0].ravel().tolist() == [24, 24]


def test_rows_that_only_an_unused_column_tells_apart_are_not_taken_for_repeats(cut, refusal, saved):
    tickets = receipts(clock=False).assign(a=3.5, receipt=lambda frame: "r" + frame.index.astype(str))
    middle = tickets.index[tickets["time"] == "2021-03-05"][:10]
    tickets = tickets[(tickets["time"] != "2021-03-05") | tickets.index.isin(middle)]
    pages = [saved(tickets.loc[: middle[4]]), saved(tickets.loc[middle[5] :])]
    orders = hourly(40, "", freq="D").assign(a=10.0, receipt=lambda frame: "r" + frame.index.astype(str))
    orders = pd.concat([orders, orders[9:10].assign(receipt="another")])
    for source, frame in ((pages, tickets), (orders, orders)):
        assert 'but for "receipt"' in refusal(source, **DAILY, agg="sum")
        assert bins_of(cut(source, **DAILY, agg="sum", duplicates="keep")) == daily_sums(frame)
    assert bins_of(cut(list(map(saved, sharing_a_day(tickets))), **DAILY, agg="sum")) == daily_sums(tickets)


def test_exports_of_receipts_overlap_although_the_earlier_lacks_a_late_column(refusal, saved):
    earlier, later = sharing_a_day(receipts(clock=True).assign(cost=lambda frame: frame["a"] / 4))
    earlier = earlier.assign(cost=earlier["cost"].mask(earlier["time"] >= "2021-03-05"))
    assert "the files overlap" in refusal([saved(earlier), saved(later)], **DAILY, agg="sum")


@pytest.mark.parametrize(("start", "hours"), [("2021-03-26", 23), ("2021-10-29", 25)])
def test_the_day_of_a_clock_change_is_whole_with_its_own_number_of_hours(cut, start, hours):
    frame = hourly(96 + hours, "", start=pd.Timestamp(start, tz="Europe/Berlin")).assign(a=1.0)
    assert bins_of(cut(frame, **DAILY, agg="sum")) == [24, 24, hours, 24, 24]
    assert np.isnan(bins_of(cut(frame.drop(60), **DAILY, agg="sum"))[2])
