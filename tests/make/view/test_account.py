import pandas as pd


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
