import numpy as np
import pandas as pd
import pytest

from tests.helpers import PLAIN, hourly

CLOCK = ["second", "minute", "hour", "weekday", "day", "dayofyear"]


def fields(time):
    """Each field counted from 0, what timef divides it by, and its period."""
    week = time.isocalendar()
    return {
        "second": (time.second, 59, 60),
        "minute": (time.minute, 59, 60),
        "hour": (time.hour, 23, 24),
        "weekday": (time.weekday(), 6, 7),
        "day": (time.day - 1, 30, time.days_in_month),
        "dayofyear": (time.day_of_year - 1, 365, 365 + time.is_leap_year),
        "week": (week.week - 1, 52, pd.Timestamp(week.year, 12, 28).isocalendar().week),
        "month": (time.month - 1, 11, 12),
    }


@pytest.mark.parametrize("start", ["1968-12-20", "2019-12-31 23:00"])
@pytest.mark.parametrize(
    ("freq", "names"),
    [
        ("20s", CLOCK),
        ("10min", CLOCK[1:]),
        ("5h", CLOCK[2:]),
        ("D", CLOCK[3:]),
        ("B", CLOCK[3:]),
        ("W-SUN", ["day", "week"]),
        ("W-MON", ["day", "week"]),
        ("ME", ["month"]),
        ("QS", ["month"]),
    ],
)
def test_marks_equal_the_calendar(cut, start, freq, names):
    frame = hourly(400, start=start, freq=freq)
    times = list(frame["time"])[:-2]

    def marks(kind):
        return cut(frame, **PLAIN, marks=kind).arrays()["x_mark"][:, 0]

    known = [[fields(time)[name] for name in names] for time in times]
    np.testing.assert_allclose(marks("timef"), [[v / top - 0.5 for v, top, _ in row] for row in known])
    circles = [[f(2 * np.pi * v / period) for v, _, period in row for f in (np.sin, np.cos)] for row in known]
    np.testing.assert_allclose(marks("cyclic"), circles, atol=1e-12)
    whole = [[t.month, t.day, t.weekday(), t.hour] + [t.minute // 15] * ("minute" in names) for t in times]
    assert marks("int").tolist() == whole


def test_mark_freq_picks_the_marks_of_another_step(cut):
    assert cut(hourly(20, freq="15min"), **PLAIN, mark_freq="h").manifest["columns"]["marks"] == CLOCK[2:]


def test_without_marks_there_is_no_mark_array(cut):
    assert list(cut(hourly(20), **PLAIN, marks="none").arrays()) == ["x", "y", "start"]
