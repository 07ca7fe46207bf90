import numpy as np
import pandas as pd
import pytest

import seqcut
from tests import naive
from tests.helpers import PLAIN, contents, hourly

HOUR = pd.Timedelta(hours=1)


def damaged(seed):
    """Holes of a few rows, and stretches of missing cells."""
    random = np.random.RandomState(seed)
    frame = hourly(220, seed=seed)
    for _ in range(6):
        first = random.randint(-2, 220)
        frame.loc[first : first + random.randint(5), "ab"[random.randint(2)]] = np.nan
    holes = [row for first in random.randint(220, size=5) for row in range(first, first + random.randint(1, 6))]
    return frame.drop(holes, errors="ignore").reset_index(drop=True)


def naive_cleaning(frame, gaps, missing, longest):
    """Times, values, which were observed, which rows are usable, and where train ends."""
    times, rows = [], []
    for time, *cells in frame.itertuples(index=False):
        hole = (time - times[-1]) // HOUR - 1 if times else 0
        for _ in range(hole if gaps == "fill" and hole <= longest else 0):
            times.append(times[-1] + HOUR)
            rows.append([np.nan, np.nan])
        times.append(time)
        rows.append(cells)
    values = np.array(rows)
    observed = ~np.isnan(values)
    means = np.nanmean(values[: int(0.6 * len(values))], axis=0)
    for column in range(2) if missing in ("ffill", "mean") else ():
        for first, stop in naive.runs(times, HOUR, ~observed[:, column]):
            if stop - first <= longest and missing == "mean":
                values[first:stop, column] = means[column]
            elif stop - first <= longest and first and times[first] - times[first - 1] == HOUR:
                values[first:stop, column] = values[first - 1, column]
    return times, values, observed, ~np.isnan(values).any(axis=1) | (missing == "keep")


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("missing", ["drop", "ffill", "mean", "keep"])
@pytest.mark.parametrize("gaps", ["break", "fill"])
def test_no_window_crosses_a_hole_and_lost_windows_add_up(cut, small_memory, gaps, missing, seed):
    if seed % 2:
        small_memory(blocks=True)
    frame = damaged(seed)
    times, values, observed, usable = naive_cleaning(frame, gaps, missing, 3)
    options = {"steps": 3, "predict": 2, "split": "0.6,0.2,0.2", "gaps": gaps, "missing": missing}
    dataset = cut(frame.sample(frac=1, random_state=seed), **PLAIN | options)
    for split, span in naive.borders(len(times), (0.6, 0.2, 0.2)).items():
        unbroken, between_gaps, kept = (
            [start for run in runs for start in naive.allowed(run, span, 3, 2)]
            for runs in ([(0, len(times))], naive.runs(times, HOUR), naive.runs(times, HOUR, usable))
        )
        found = dataset.arrays(split)
        assert found["start"].tolist() == kept
        lost = dataset.manifest["splits"][split]["lost_windows"]
        assert lost == {"gap": len(unbroken) - len(between_gaps), "missing": len(between_gaps) - len(kept)}
        rows = found["start"][:, None] + np.arange(5)
        assert all(times[last] - times[first] == 4 * HOUR for first, last in rows[:, [0, -1]])
        np.testing.assert_allclose(np.hstack([found["x"], found["y"]]), values[rows], rtol=1e-12)
        assert ("x_mask" in found) == (gaps == "fill" or missing != "drop")
        if "x_mask" in found:
            assert np.array_equal(np.hstack([found["x_mask"], found["y_mask"]]), observed[rows])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("missing", ["ffill", "mean"])
def test_no_filled_training_value_depends_on_a_later_split(cut, missing, seed):
    frame = damaged(seed)
    options = {"steps": 4, "split": "2021-03-06", "gaps": "fill", "missing": missing, "mode": "sliding"}
    frame.loc[frame["time"].between("2021-03-05 22:00", "2021-03-06 00:00"), "a"] = np.nan
    other = frame.copy()
    other.loc[other["time"] >= "2021-03-06", ["a", "b"]] += 1000
    one, two = (contents(cut(data, **options).path + "/train") for data in (frame, other))
    assert one and one == two


@pytest.mark.parametrize(
    ("freq", "step"),
    [
        ("15min", ("instant", 900_000_000)),
        ("D", ("wall", 86_400_000_000)),
        ("B", ("business", 1)),
        ("W-WED", ("wall", 7 * 86_400_000_000)),
        ("28D", ("wall", 28 * 86_400_000_000)),
        ("ME", ("month", 1)),
        ("MS", ("month", 1)),
        (pd.DateOffset(months=1), ("month", 1)),
        ("QE-NOV", ("month", 3)),
        ("YS-JUL", ("month", 12)),
    ],
)
def test_the_step_is_found_in_spite_of_a_gap_and_fills_it(cut, freq, step):
    frame = hourly(30, start="2021-01-15", freq=freq)
    holed = frame.drop([10, 11])
    broken = cut(holed, **PLAIN, gaps="break")
    assert tuple(broken.manifest["time"]["step"].values()) == step
    assert len(broken.windows()) == 8 + 16
    assert len(cut(holed, **PLAIN, gaps="ignore").windows()) == 26
    filled = cut(holed, **PLAIN, gaps="fill")
    assert np.array_equal(np.load(f"{filled.path}/rows/time.npy").view("datetime64[us]"), frame["time"])


def test_freq_overrides_the_step(cut):
    assert len(cut(hourly(10, freq="B"), **PLAIN, freq="D").windows()) == 6
    assert len(cut(hourly(10, freq="W-THU")[::-1], **PLAIN, freq="W").windows()) == 8


def test_a_mistyped_year_stays_a_break(cut, refusal):
    text = hourly(6, freq="s").to_csv(index=False) + "2201-03-01 00:00:00,1,1\n"
    assert cut(text, **PLAIN, gaps="fill").manifest["splits"]["train"]["rows"] == 7
    assert "--max-fill" in refusal(text, **PLAIN, gaps="fill", max_fill=10**11)


@pytest.mark.parametrize(
    ("policy", "values"), [("first", [1, 2, 3]), ("last", [1, 8, 3]), ("mean", [1, 5, 3]), ("keep", [1, 2, 8, 3])]
)
def test_duplicate_policies(cut, policy, values):
    text = "time,v\n2021-01-02,2\n2021-01-01,1\n2021-01-03,3\n2021-01-02,8\n"
    dataset = cut(text, **PLAIN, duplicates=policy, gaps="ignore")
    assert np.load(f"{dataset.path}/rows/features.npy").ravel().tolist() == values


def test_a_repeated_timestamp_gets_the_hint_that_explains_it_first(refusal):
    frame = hourly(96)
    resent = refusal(pd.concat([frame, frame[40:42].assign(a=0)]), **PLAIN)
    assert "line 98" in resent and "line 42" in resent and "hint: choose among them with --duplicates" in resent
    apart = frame.assign(time=frame["time"].dt.date, clock=frame["time"].dt.time)
    assert "hint: join the clock time to the date with --time time,clock" in refusal(apart, **PLAIN, time="time")
    stores = [frame.assign(sold=range(n * 100, n * 100 + 96), store=n, a=n * frame["a"]) for n in (1, 2, 3)]
    assert "hint: if these are many series, add --id store;" in refusal(pd.concat(stores), **PLAIN)
    pairs = [frame.assign(shop=shop, item=item, a=ord(shop) + ord(item) * 2) for shop in "pq" for item in "uv"]
    assert "add --id shop,item;" in refusal(pd.concat(pairs), **PLAIN)


@pytest.mark.parametrize("step", ["10min", "7min", "3h", "D", "MS"])
def test_resampling_equals_pandas(cut, small_memory, caplog, step):
    small_memory(blocks=True)
    random = np.random.RandomState(1)
    frame = hourly(400)
    frame["time"] = pd.Timestamp("2021-03-01 09:04") + pd.to_timedelta(random.randint(1, 900, 400).cumsum(), "s") * (
        {"D": 20, "MS": 200}.get(step, 1)
    )
    frame.loc[::7, "a"] = np.nan
    expected = frame.set_index("time").resample(step).mean().dropna(how="all")
    if step in ("D", "MS"):  # The readings stop early in the last of these bins.
        expected = expected[:-1]
    dataset = cut(frame, **PLAIN, resample=step, missing="keep")
    np.testing.assert_allclose(np.load(f"{dataset.path}/rows/features.npy"), expected)
    assert np.array_equal(np.load(f"{dataset.path}/rows/time.npy").view("datetime64[us]"), expected.index)


def test_daily_bins_follow_the_wall_clock_and_hourly_bins_keep_the_repeated_hour(cut):
    frame = hourly(24 * 8 + 2, start=pd.Timestamp("2021-10-29", tz="Europe/Berlin"), freq="30min")
    for step in ("D", "h"):
        expected = frame.set_index("time").resample(step).mean()
        dataset = cut(frame, **PLAIN, resample=step)
        np.testing.assert_allclose(dataset.arrays()["x"][:, 0], expected[:-2])


def test_readings_off_the_grid_suggest_resampling(cut, caplog):
    frame = hourly(30)
    frame.loc[9, "time"] += pd.Timedelta(minutes=10)
    assert len(cut(frame, **PLAIN).windows()) == 7 + 18
    assert "--resample" in caplog.text


def test_policies_that_refuse_name_the_place(refusal):
    frame = hourly(30)
    frame.loc[20, "b"] = np.inf
    assert 'line 22: column "b" is missing' in refusal(frame, **PLAIN, missing="error")
    assert "line 7: a gap between 2021-03-01 04:00:00 and 2021-03-01 06:00:00" in refusal(
        frame.drop(5), **PLAIN, gaps="error"
    )
    assert "2 windows are lost to gaps, and 3 to missing cells" in refusal(frame.drop(5), **PLAIN, strict=True)


def test_strict_fails_also_when_the_dataset_is_up_to_date(cut, refusal, saved):
    path = saved(hourly(30).drop(5))
    assert "--strict" in refusal(path, **PLAIN, strict=True, out=cut(path, **PLAIN).path)


def test_losing_most_windows_names_the_column_that_costs_them(cut, refusal, caplog):
    frame = hourly(100)
    frame.loc[::4, "b"] = np.nan
    assert "--missing drop to accept" in refusal(frame, **PLAIN)
    cut(frame, **PLAIN, missing="drop")
    assert 'windows are lost: 73 to missing cells in "b" (25)' in caplog.text
    assert "--missing ffill" in refusal(frame, **PLAIN | {"steps": 5})


def test_the_mean_of_three_equal_cells_is_that_cell(cut):
    frame = pd.concat([hourly(9).assign(a=0.1, b=b) for b in (1.0, 2.0, 6.0)])
    rows = cut(frame, **PLAIN, features="a,b", duplicates="mean", id="none").rows()
    assert (set(rows["a"]), set(rows["b"])) == ({0.1}, {3})


def test_a_column_that_differs_only_by_empty_cells_is_not_offered_as_an_id():
    rows = [(time, version, time + share) for time in range(30) for version, share in ((None, 0.1), (3, 0.2), (3, 0.3))]
    pd.DataFrame(rows, columns=["time", "version", "v"]).astype({"version": "Int64"}).to_csv("a.csv", index=False)
    with pytest.raises(seqcut.SeqcutError, match="is also the time of") as refusal:
        seqcut.split("a.csv", time="time", steps=2)
    assert "--id" not in refusal.value.hint


def test_snapping_keeps_a_known_value_that_was_issued_before_its_reading(cut):
    read = hourly(40, "a").assign(issued=lambda rows: rows["time"], price=np.arange(40) % 7 + 0.5)
    frame = pd.concat([read, read.assign(a=np.nan, issued=read["time"] - pd.Timedelta(hours=9))])
    options = PLAIN | {"as_of": "issued", "known": "price", "missing": "keep"}
    assert np.array_equal(*(cut(frame, **options, snap=snap).arrays()["y_mark"] for snap in (True, False)))
