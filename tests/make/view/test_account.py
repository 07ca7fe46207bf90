import pandas as pd

from tests.helpers import hourly


def test_padded_windows_that_a_gap_adds_hide_no_lost_window(cut):
    rows = [
        {"id": name, "t": time, "v": time % 7 * 1.5, "k": "xy"[time % 2]}
        for name, absent in (("a", 21), ("b", 23))
        for time in range(41)
        if time != absent
    ]
    options = {"id": "id", "time": "t", "label_column": "k", "split": "20,0,20", "split_by": "each"}
    dataset = cut(pd.DataFrame(rows), steps=5, min_steps=3, **options)
    assert dataset.manifest["splits"]["test"]["lost_windows"] == {"gap": 1, "missing": 0}


def test_only_the_windows_at_the_origin_count_as_lost(cut, saved):
    load = hourly(24 * 60, "a")
    issues = pd.date_range("2021-02-28", periods=61)
    ahead = [(issue, issue + pd.Timedelta(hours=lead), lead % 5) for issue in issues for lead in range(1, 25)]
    forecasts = saved(pd.DataFrame(ahead, columns=["issued", "time", "temp"]))
    options = {"join": forecasts, "as_of": "issued", "known": "temp", "steps": 24, "predict": 24, "origin": "01:00"}
    whole, holed = (cut(frame, **options).manifest["splits"]["train"] for frame in (load, load.drop([300, 700])))
    assert holed["lost_windows"] == {"gap": 4, "missing": 0, "not_yet_known": 0}
    assert holed["possible_windows"] == whole["possible_windows"] - 4


def test_a_val_before_the_first_issue_is_told_to_begin_later(cut, refusal):
    frame = hourly(200, "a", freq="D")
    frame["issued"] = frame["time"].clip(lower=frame["time"][170])
    hint = refusal(frame, as_of="issued", steps=5).split("hint: ")[1]
    assert hint == "hold out only rows after the first issue with --split"
    assert cut(frame, as_of="issued", steps=5, split="rest,10,10").manifest["splits"]["val"]["possible_windows"] == 10
