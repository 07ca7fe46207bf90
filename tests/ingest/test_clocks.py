"""Times of day that are written as numbers, elapsed time, and rows that sorting would shuffle."""

import copy

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.store.upgrade import upgraded
from tests.helpers import PLAIN, assert_same, hourly


def readings(periods, freq, start="2022-01-03", tz=None):
    time = pd.date_range(start, periods=periods, freq=freq, tz=tz)
    return pd.DataFrame({"time": time, "v": np.sin(np.arange(periods)).round(3)})


def assert_reads(dataset, frame, column="v"):
    rows = dataset.rows()
    assert pd.DatetimeIndex(rows["time"]).tolist() == frame["time"].tolist()
    np.testing.assert_allclose(rows[column], frame["v"])


def minutes(frame):
    return frame["time"].dt.hour * 60 + frame["time"].dt.minute


NUMBERS = {
    "slot": ("30min", lambda f: minutes(f) // 30 + 1),
    "Settlement Period": ("15min", lambda f: minutes(f) // 15),
    "interval": ("5min", lambda f: minutes(f) // 5 + 1),
    "period": ("h", lambda f: minutes(f) // 60 + 1),
    "block": ("4h", lambda f: minutes(f) // 240 + 1),
    "minute_of_day": ("20min", minutes),
    "time": ("10min", lambda f: minutes(f) // 60 * 100 + minutes(f) % 60),
    "hour": ("h", lambda f: minutes(f) // 60),
    "n": ("30min", lambda f: minutes(f) // 30 + 1),
}


@pytest.mark.parametrize("name", NUMBERS)
@pytest.mark.parametrize("date", ["%Y-%m-%d", "%d.%m.%Y", "%Y%m%d", "%Y-%m-%d 00:00:00"])
def test_numbers_that_divide_each_date_are_its_clock_also_in_a_short_later_file(cut, saved, name, date):
    freq, number = NUMBERS[name]

    def written(frame):
        return pd.DataFrame({"day": frame["time"].dt.strftime(date), name: number(frame), "v": frame["v"]})

    frame, later = readings(600, freq), readings(3, freq, "2022-06-02")
    dataset = cut(written(frame), **PLAIN, time=["day", name])
    assert_reads(dataset, frame)
    assert_reads(dataset.apply(saved(written(later))), later)


@pytest.mark.parametrize("name", ["slot", "interval", "minute_of_day"])
def test_slots_are_offered_as_the_clock_and_not_as_an_id(refusal, saved, name):
    frame = readings(600, NUMBERS[name][0])
    path = saved(pd.DataFrame({"day": frame["time"].dt.date, name: NUMBERS[name][1](frame), "v": frame["v"]}))
    for options in ({}, {"resample": "D", "features": "v"}):
        message = refusal(path, **PLAIN, **options)
        assert f"--time day,{name}" in message and f"--id {name}" not in message
    assert f"--time day,{name}" in seqcut.inspect(path)["command"]


def test_slots_are_offered_beside_a_date_in_parts(cut, refusal):
    frame = readings(300, "30min")
    time = frame["time"].dt
    table = pd.DataFrame({"year": time.year, "month": time.month, "day": time.day, "period": minutes(frame) // 30 + 1})
    assert "--time year,month,day,period" in refusal(table.assign(v=frame["v"]), **PLAIN)
    assert_reads(cut(table.assign(v=frame["v"]), **PLAIN, time="year,month,day,period"), frame)


def test_48_shops_may_be_series_or_slots(refusal):
    frame = readings(480, "30min")
    message = refusal(frame.assign(time=frame["time"].dt.date, shop=minutes(frame) // 30 + 1), **PLAIN)
    assert message.index("--id shop") < message.index("--time time,shop")


@pytest.mark.parametrize("start", ["2022-03-25", "2022-10-28"])
def test_slots_count_from_midnight_on_the_days_when_clocks_change(cut, refusal, start):
    frame = readings(240, "30min", start, "Europe/London")
    day = frame["time"].dt.strftime("%d/%m/%Y")
    table = pd.DataFrame({"day": day, "sp": frame.groupby(day).cumcount() + 1, "v": frame["v"]})
    assert_reads(cut(table, **PLAIN, time="day,sp", tz="Europe/London"), frame)
    if table["sp"].max() == 50:
        assert "--tz" in refusal(table, **PLAIN, time="day,sp")


@pytest.mark.parametrize("name", ["slot", "n"])
def test_slots_that_fill_no_day_are_refused(refusal, name):
    rows = [(f"2022-01-0{day}", slot, slot / day) for day in (3, 4) for slot in range(17, 41)]
    assert "from 17 to 40" in refusal(pd.DataFrame(rows, columns=["day", name, "v"]), **PLAIN, time=["day", name])


@pytest.mark.parametrize(
    ("freq", "header", "says_so"),
    [
        ("3h", lambda n, time: f"T{time:%H%M}", True),
        ("30min", lambda n, time: f"{time:%H%M}", True),
        ("h", lambda n, time: f"hour_{n}", True),
        ("30min", lambda n, time: f"SP{n + 1}", True),
        ("2h", lambda n, time: f"{time:%I:%M %p}", True),
        ("15min", lambda n, time: f"q{n + 1}", False),
    ],
)
@pytest.mark.parametrize("in_parts", [False, True])
def test_headers_that_divide_the_day_are_times_of_day(cut, refusal, saved, freq, header, says_so, in_parts):
    count = pd.Timedelta("1D") // pd.Timedelta(pd.tseries.frequencies.to_offset(freq))

    def written(frame):
        names = [header(n, time) for n, time in enumerate(frame["time"][:count])]
        days = frame["time"][::count].reset_index(drop=True).dt
        date = {"year": days.year, "month": days.month, "day": days.day} if in_parts else {"date": days.date}
        return pd.DataFrame(date).join(pd.DataFrame(frame["v"].to_numpy().reshape(-1, count), columns=names))

    frame, later = readings(5 * count, freq), readings(count, freq, "2022-06-02")
    if says_so:
        assert "--wide rows" in refusal(written(frame), **PLAIN)
    else:
        assert len(cut(written(frame), **PLAIN).manifest["columns"]["features"]) == count
    dataset = cut(written(frame), **PLAIN, wide="rows")
    assert_reads(dataset, frame, "value")
    assert_reads(dataset.apply(saved(written(later))), later, "value")


def test_24_months_after_each_items_launch_are_no_clock(cut):
    items = pd.DataFrame({"item": ["a", "b"], "launch": ["2020-01-05", "2021-03-09"]})
    table = items.join(pd.DataFrame(np.arange(48).reshape(2, 24), columns=[f"m{n + 1}" for n in range(24)]))
    assert cut(table, **PLAIN, wide="rows").manifest["ids"] == ["a", "b"]


@pytest.mark.parametrize("before", ["", "101,", "101,7,"])
@pytest.mark.parametrize(
    ("freq", "start", "date"),
    [
        ("10min", "2021-12-31", lambda t: f"{t.year},{t.day_of_year},{t.hour * 100 + t.minute}"),
        ("30min", "2022-01-01", lambda t: f"{t.year},{t.day_of_year},{t:%H%M}"),
        ("h", "2022-01-02", lambda t: f"{t.year},{t.day_of_year},{t.hour}"),
        ("D", "2021-01-01", lambda t: f"{t.year},{t.day_of_year}"),
        ("h", "2022-01-01", lambda t: f"{t.year},{t.month},{t.day},{t.hour}"),
    ],
)
def test_a_loggers_date_needs_no_names_also_in_a_short_later_file(cut, saved, before, freq, start, date):
    def written(frame):
        return "".join(f"{before}{date(time)},{v},{v + 1.5}\n" for time, v in frame.itertuples(index=False))

    frame, later = (
        readings(300, freq, start),
        readings(3, freq, "2023-01-04 00:10" if freq == "10min" else "2023-01-04"),
    )
    dataset = cut(written(frame), **PLAIN)
    first, _ = dataset.manifest["columns"]["features"]
    assert_reads(dataset, frame, first)
    assert_reads(dataset.apply(saved(written(later))), later, first)


def test_readings_near_2000_are_no_years(cut):
    text = "".join(f"{n % 7},{2000 + n % 5},{n % 11 + 1},{n % 13 + 1},{n * n % 17}\n" for n in range(100))
    assert len(cut(text, **PLAIN).manifest["columns"]["features"]) == 5


@pytest.mark.parametrize(
    ("step", "written"),
    [
        (3600, lambda s: f"{s // 3600:02}:00"),
        (2700, lambda s: f"{s // 3600}:{s // 60 % 60:02}:00"),
        (0.25, lambda s: f"00:00:{s:05.2f}"),
        (1.5, lambda s: f"{s // 60:02.0f}:{s % 60:04.1f}"),
        (3600, lambda s: str(pd.Timedelta(seconds=s))),
    ],
)
@pytest.mark.parametrize("name", ["Time", "elapsed"])
def test_elapsed_time_is_a_count_of_seconds(cut, saved, step, written, name):
    seconds = [step * n for n in range(200) if n != 50]
    frame = pd.DataFrame({name: map(written, seconds), "v": np.sin(seconds)})
    dataset = cut(frame, **PLAIN)
    assert dataset.rows()["time"].tolist() == seconds
    assert len(dataset.arrays()["x"]) == 199 - 4
    assert dataset.apply(saved(frame[-3:])).rows()["time"].tolist() == seconds[-3:]
    assert "--time" not in seqcut.inspect(saved(frame))["command"]


def test_a_bad_elapsed_time_is_named(refusal):
    assert 'line 4: "25:61"' in refusal("Time,v\n24:00,1\n25:00,2\n25:61,3\n27:00,4\n", **PLAIN)


@pytest.mark.parametrize("rows", [10, 60])
def test_a_clock_without_dates_is_not_sorted_across_midnight(cut, refusal, rows):
    frame = readings(rows, "h", "2022-01-03 20:00")
    frame["time"] = frame["time"].dt.strftime("%H:%M")
    assert "--time none" in refusal(frame, **PLAIN)
    assert cut(frame, **PLAIN, time="none").rows()["v"].tolist() == frame["v"].tolist()


def test_runs_that_each_start_at_zero_are_offered_their_id(cut, refusal):
    frame = pd.DataFrame({"run": np.repeat(["a", "b"], 30), "Time": [f"{n}:00" for n in range(30)] * 2, "v": 0.5})
    assert "--id run" in refusal(frame, **PLAIN)
    assert cut(frame, **PLAIN, id="run").manifest["ids"] == ["a", "b"]


def test_a_clock_beside_unreadable_dates_is_no_elapsed_time(refusal):
    text = "Date,Time,v\n" + "".join(f"day one,{n:02}:00,{n}.5\n" for n in range(20))
    assert "holds no dates" in refusal(text, **PLAIN)


def typical_year(freq, years):
    frame = readings(len(pd.date_range("2021-01-01", "2021-12-31 23:00", freq=freq)), freq, "2021-01-01")
    return frame.assign(time=[time.replace(year=years[time.month - 1]) for time in frame["time"]])


YEARS = [2004, 1996, 2004, 2004, 1999, 2011, 2003, 1998, 2007, 2007, 2001, 2009]


@pytest.mark.parametrize("form", ["days", "hours", "hours that end at 24:00", "parts", "two places"])
def test_a_typical_year_is_not_sorted(cut, refusal, saved, small_memory, form):
    frame = typical_year("h" if form.startswith("hours") else "D", YEARS)
    time, options = frame["time"].dt, {}
    if form == "hours that end at 24:00":
        frame["time"] = time.strftime("%m/%d/%Y ") + (time.hour + 1).astype(str) + ":00"
    elif form == "parts":
        frame = pd.DataFrame({"year": time.year, "month": time.month, "day": time.day, "v": frame["v"]})
    elif form == "two places":
        frame, options = pd.concat([frame.assign(id="a"), typical_year("D", YEARS[::-1]).assign(id="b")]), {"id": "id"}
    else:
        small_memory(blocks=form == "days")
    message = refusal(frame, **PLAIN, **options)
    assert "--time none" in message and ("--exclude year,month,day" in message) == (form == "parts")
    assert "--time none" in seqcut.inspect(saved(frame), **options)["command"]


@pytest.mark.parametrize("form", ["a year from April", "sorted by month", "one mistyped year", "shuffled"])
def test_other_rows_out_of_order_are_sorted(cut, form):
    frame = readings(800, "D")
    if form == "a year from April":
        frame = typical_year("D", [2022] * 3 + [2021] * 9)
    elif form == "sorted by month":
        frame = frame.iloc[np.argsort(frame["time"].dt.month, kind="stable")]
    elif form == "one mistyped year":
        frame = frame[:100].replace(pd.Timestamp("2022-02-01"), pd.Timestamp("2012-02-01"))
    else:
        frame = frame.sample(frac=1, random_state=0)
    assert_reads(cut(frame, **PLAIN), frame.sort_values("time"))


@pytest.mark.parametrize("minutes", [30, 15, 10])
@pytest.mark.parametrize("written", [{}, {"sep": ";", "decimal": ","}])
def test_decimal_hours_beside_a_date_are_times_of_day(cut, minutes, written):
    times = pd.date_range("2024-01-01", periods=300, freq=f"{minutes}min")
    frame = pd.DataFrame(
        {"day": times.date, "hour": (times.hour + times.minute / 60).round(3), "v": times.minute + 0.5}
    )
    assert cut(frame.to_csv(index=False, **written), **PLAIN, time="day,hour").rows()["time"].tolist() == list(times)


def test_one_day_of_two_meters_may_end_with_the_midnight_of_its_date(cut):
    ends = pd.date_range("2024-01-01 06:00", periods=40, freq="6h")
    day = pd.DataFrame(
        {"day": (ends - pd.Timedelta(hours=6)).date, "clock": ends.strftime("%H:%M"), "v": ends.hour + 0.5}
    )
    frame = pd.concat([day.assign(meter="a"), day.assign(meter="b")])
    dataset = cut(frame, **PLAIN, id="meter", time="day,clock")
    served = dataset.apply(frame[frame["day"] == frame["day"].max()].astype({"day": str}), last=True)
    assert served.arrays("test")["x"].ravel().tolist() == [18.5, 0.5] * 2


def test_a_dataset_in_utc_takes_local_times_only_with_a_zone(cut):
    frame = hourly(60, start="2023-07-01").assign(time=lambda rows: rows["time"].dt.tz_localize("UTC"))
    dataset = cut(frame, steps=4)
    local = frame.assign(time=frame["time"].dt.tz_convert("Europe/Berlin").astype(str))
    with pytest.raises(seqcut.SeqcutError, match="the dataset's were in UTC"):
        dataset.apply(local, last=True)
    assert_same(
        dataset.apply(local, last=True, tz="UTC").arrays("test"), dataset.apply(frame, last=True).arrays("test")
    )


@pytest.mark.parametrize(("stop", "start"), [(40, 10), (27, 27), (27, 10)])
def test_files_may_overlap_or_meet_where_the_clocks_go_back(cut, saved, stop, start):
    times = pd.date_range("2023-10-28", periods=60, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"time": times.tz_localize(None), "v": np.arange(60) % 7 + 0.5})
    for source in ([saved(frame[:stop]), saved(frame[start:])], pd.concat([frame[:stop], frame[start:]])):
        rows = cut(source, **PLAIN, tz="Europe/Berlin").rows()
        assert rows["time"].tolist() == times.tolist() and rows["v"].equals(frame["v"])


def test_cumulative_exports_of_several_series_are_no_typical_year(cut, saved):
    days = pd.date_range("2023-01-01", "2024-03-31")
    frame = pd.concat([pd.DataFrame({"time": days, "id": name, "v": np.arange(len(days)) % 7}) for name in "ab"])
    assert len(cut([saved(frame[frame["time"] < "2024"]), saved(frame)], **PLAIN, id="id").rows()) == len(frame)


@pytest.mark.parametrize("start", ["2021-03-27", "2021-10-30"])
def test_a_late_stamp_is_snapped_also_if_the_clocks_change(cut, start):
    times = pd.Series(pd.date_range(start, periods=60, freq="h", tz="Europe/Berlin"))
    late = times.mask(times.index == 18, times + pd.Timedelta(minutes=10))
    dataset = cut(pd.DataFrame({"time": late, "a": np.sin(np.arange(60))}), steps=3, snap=True)
    assert dataset.rows()["time"].tolist() == times.tolist()


def test_epoch_times_are_in_utc_when_they_meet_a_local_clock(cut):
    times = pd.date_range("2024-06-01", periods=120, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"time": times, "v": np.sin(np.arange(120)).round(3)})
    local, epochs = frame.astype({"time": str}), frame.assign(time=times.as_unit("s").astype("int64"))
    for first, later, zone in ((local, epochs, "Europe/Berlin"), (epochs, local, "UTC")):
        dataset = cut(first, steps=4, marks="int")
        with pytest.raises(seqcut.SeqcutError, match=f"(?s)in UTC.*--tz {zone}"):
            dataset.apply(later, last=True)
        served, expected = dataset.apply(later, last=True, tz=zone), dataset.apply(first, last=True)
        assert np.array_equal(served.arrays("test")["y_mark"], expected.arrays("test")["y_mark"])


def test_times_of_another_zone_are_served_only_with_a_zone_and_summer_time_is_no_other(cut):
    frame = hourly(60, start="2024-01-10").assign(time=lambda rows: rows["time"].dt.tz_localize("Europe/Berlin"))
    dataset = cut(frame.astype({"time": str}), steps=4)
    far = frame.assign(time=frame["time"].dt.tz_convert("America/New_York").astype(str))
    with pytest.raises(seqcut.SeqcutError, match=r"(?s)in UTC-05:00, .* a clock in UTC\+01:00.*--tz"):
        dataset.apply(far, last=True)
    served, expected = dataset.apply(far, last=True, tz="Europe/Berlin"), dataset.apply(frame, last=True)
    assert_same(served.arrays("test"), expected.arrays("test"))
    summer = frame.assign(time=(frame["time"] + pd.Timedelta(days=180)).astype(str))
    assert dataset.apply(summer, last=True).manifest["splits"]["test"]["first"].endswith("+02:00")


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%dT%H:%M+09:00[Asia/Tokyo]", "%a %b %d %Y %H:%M:%S GMT+0900 (Japan Standard Time)"]
)
def test_the_times_of_java_and_javascript(cut, spelling):
    frame = hourly(60)
    written = frame.assign(time=frame["time"].dt.strftime(spelling))
    dataset, expected = cut(written, steps=4), cut(frame, steps=4, tz="Asia/Tokyo")
    assert_same(dataset.arrays(), expected.arrays())
    assert dataset.manifest["splits"]["test"]["first"] == expected.manifest["splits"]["test"]["first"]


def test_a_dataset_that_has_seen_summer_time_refuses_the_next_zone(cut):
    frame = hourly(200, start="2024-03-28").assign(time=lambda rows: rows["time"].dt.tz_localize("UTC"))
    berlin, athens = (frame.assign(time=frame["time"].dt.tz_convert(zone).astype(str)) for zone in ("CET", "EET"))
    with pytest.raises(seqcut.SeqcutError, match="in UTC\\+03:00"):
        cut(berlin, steps=4).apply(athens[-30:], last=True)


def test_a_guess_that_times_without_an_offset_are_in_utc_is_a_warning(cut, cli, saved):
    naive = hourly(60)
    utc = naive.assign(time=naive["time"].dt.strftime("%Y-%m-%dT%H:%MZ"))
    for first, later in ((naive, utc), (utc, naive)):
        arguments = "apply", cut(first, steps=4).path, saved(later), "--last", "--dry-run"
        assert "taken to be in UTC" in cli(*arguments).err
        assert "warning" not in cli(*arguments, "--tz", "UTC").err
    assert "follow the clock of Asia/Tokyo" in cli(*arguments, "--tz", "Asia/Tokyo").err


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York"])
@pytest.mark.parametrize("forms", ["naive, tz", "naive, offsets", "offsets, naive"])
def test_trained_rows_are_known_again_with_or_without_offsets(cut, saved, zone, forms):
    naive = hourly(300, start="2024-06-01")
    offsets = naive.assign(time=naive["time"].dt.tz_localize(zone).astype(str))
    first, later = (saved(offsets if form == "offsets" else naive) for form in forms.split(", "))
    options = {"tz": zone} if "tz" in forms else {}
    dataset = cut(first, steps=6, predict=3, split="200,50,50")
    dataset.export("recipe.json")
    for parent in (dataset, seqcut.open("recipe.json")):
        with pytest.raises(seqcut.SeqcutError, match=r"(?s)trained on.*--from 2024-06-09T08:00"):
            parent.apply(later, **options).score()
    child = cut(later, like=dataset.path, **options)
    for parent in (dataset, child):
        with pytest.raises(seqcut.SeqcutError, match="1 row that the dataset of --like trained"):
            cut(later, like=parent.path, split="199,51,50", **options)


def test_the_offsets_of_a_dataset_that_did_not_save_them_are_read_from_its_splits(cut):
    frame = hourly(60).assign(time=lambda rows: rows["time"].dt.strftime("%Y-%m-%dT%H:%M-03:30"))
    saved = copy.deepcopy(cut(frame, steps=4).manifest)
    assert list(saved["recipe"]["settings"].pop("offsets")) == [-12600, -12600]
    assert upgraded(saved | {"format_version": 5})["recipe"]["settings"]["offsets"] == [-12600, -12600]


def test_the_zeros_of_a_silent_series_follow_the_clock_of_the_others():
    times = pd.date_range("2021-03-27", periods=40, freq="h", tz="Europe/Berlin")
    rows = pd.DataFrame({"time": times.map(str), "shop": "busy", "sales": 1.0 + np.arange(40) % 5})
    pd.concat([rows, rows[:3].assign(shop="silent")]).to_csv("sales.csv", index=False)
    options = {"id": "shop", "zero_fill": "sales", "marks": "int", "steps": 1, "predict": 0, "split": "1"}
    windows = seqcut.split("sales.csv", mode="sliding", shuffle="none", **options).arrays()
    hour = seqcut.open("sales.seqcut").manifest["columns"]["marks"].index("hour")
    assert windows["x_mark"][:, 0, hour].tolist() == 2 * times.hour.tolist()
