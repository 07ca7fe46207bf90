"""A hint names only flags that help, and each of them can be pasted."""

import re

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.messages.hints import add
from tests.helpers import PLAIN, hourly, shell


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("温度", "gb18030"), ("수위", "cp949"), ("面積㎡", "cp932"), ("Ток", "cp1251"), ("Prędkość", "cp1250")],
)
def test_each_offered_encoding_reads_the_file_and_one_is_its_own(cut, refusal, saved, name, encoding):
    path = saved(hourly(30, [name]).to_csv(index=False).encode(encoding))
    offered = re.findall(r"(\w+) \(", refusal(path, **PLAIN))
    names = {each: cut(path, **PLAIN, encoding=each).manifest["columns"]["features"] for each in offered}
    assert names[encoding] == [name]


def test_an_encoding_that_failed_is_not_offered_again(refusal):
    text = hourly(30, ["あ"]).to_csv(index=False)
    hint = refusal(text, **PLAIN, encoding="cp1252").partition("hint:")[2]
    assert "drop --encoding" in hint and "cp1252" not in hint


def test_no_encoding_is_offered_against_a_byte_order_mark(refusal):
    assert "--encoding" not in refusal(b"\xef\xbb\xbfv,w\n1,a\n2,\xfc\n3,a\n", **PLAIN)


@pytest.mark.parametrize("name", ["long name " * 40, "cost in $US", 'the "best" one', "a`b", "back\\", "it's!"])
def test_a_shell_hands_on_the_value_of_a_hint_unchanged(name):
    for fix, value in ((add(exclude=(name, "b")), f"{name},b"), (add(na=name), name)):
        assert shell(f"printf '%s\\n' {fix}").stdout.splitlines()[2:] == [value]


@pytest.mark.parametrize(("options", "flag"), [({}, "--exclude c"), ({"features": "a,b,c"}, "--features a,b")])
def test_a_column_that_costs_windows_is_left_out_by_the_flag_that_applies(refusal, options, flag):
    frame = hourly(40, "abc").assign(c=lambda f: f["c"].where(f.index > 30))
    assert flag in refusal(frame, **PLAIN, **options)


def autumn(zone="America/New_York", start="2021-11-05"):
    frame = hourly(120)
    return frame.assign(time=pd.date_range(start, periods=120, freq="h", tz=zone).tz_localize(None))


@pytest.mark.parametrize(("again", "shown"), [(70, "2021-11-07 21:00"), (49, "2021-11-07 01:00")])
def test_a_zone_is_offered_only_if_it_explains_every_repeat(refusal, saved, again, shown):
    assert "--tz America/New_York" in refusal(autumn(), **PLAIN)
    frame = pd.concat([autumn(), autumn()[again : again + 1].assign(a=0.5)])
    message = refusal(frame, **PLAIN)
    assert "--tz" not in message and shown in message
    assert "--tz" not in str(seqcut.inspect(saved(frame)))


def test_a_zone_is_not_offered_to_a_logger_that_ignores_it_in_spring(refusal):
    assert "--tz" not in refusal(pd.concat([hourly(48, start="2021-03-13"), autumn()]), **PLAIN)


def test_all_columns_that_name_a_series_are_offered(refusal):
    keys = pd.MultiIndex.from_product([["x", "y"]] * 4, names=list("pqrs")).to_frame(index=False)
    frame = hourly(20).merge(keys, how="cross").assign(a=lambda f: np.sin(f.index))
    assert "--id p,q,r,s" in refusal(frame, **PLAIN)


DAYS = hourly(30, "a", freq="D")


@pytest.mark.parametrize(
    ("joined", "advice"),
    [
        ('time,visits\n2021-03-01,"1,358"\n2021-03-02,"2,100"\n', "as 1358 or as 1.358"),
        ("time;visits\n2021-03-01;1.358\n2021-03-02;2.100\n", "as 1358 or as 1,358"),
        ("time,visits\n2021-03-01,1\n2021-03-02,2\n2021-02-31,3\n", "mend the cell"),
        ("time,visits\n01/03/2021,1\n02/03/2021,2\n31/31/2021,3\n", "mend the cell"),
        ("time,visits\n2021-03-01,1\n2021-03-02,2,7,8\n2021-03-03,3\n", "mend the row"),
        ("time,visits\n", "check the export"),
    ],
)
def test_a_hint_about_a_joined_table_names_no_flag_that_it_does_not_take(refusal, saved, joined, advice):
    message = refusal(DAYS, **PLAIN, join=str(saved(joined)))
    assert advice in message
    assert not re.search("--(decimal|thousands|time-format|sep|skip-rows|no-header)", message)


def test_a_label_file_takes_the_flags_that_its_hints_name(cut, refusal, saved):
    labels = {"label_file": str(saved("cost,tax\n" + '"1,358","2,100"\n' * 30))}
    assert "--thousands ," in refusal(DAYS, **PLAIN, **labels)
    assert cut(DAYS, **PLAIN, **labels, thousands=",").arrays()["y"][0].tolist() == [1358, 2100]
    message = refusal(DAYS, **PLAIN, label_file=str(saved("cost\n" + "1.5\n" * 29 + "much\n")))
    assert '--na "much"' in message and "--exclude" not in message


@pytest.mark.parametrize("role", [{}, {"known": "fair"}])
@pytest.mark.parametrize("form", ["dates", "zone", "shops", "parts", "counter", "no time"])
def test_a_joined_list_of_events_may_be_empty_when_it_is_applied(cut, saved, form, role):
    frame, options = hourly(60, "a", freq="D"), {}
    events = frame[["time"]].iloc[[3, 10, 12, 40]].assign(fair=[1, 2, 1, 3])
    if form == "zone":
        options = {"tz": "Europe/Berlin"}
    elif form == "shops":
        frame, events, options = frame.assign(shop="x"), events.assign(shop="x"), {"id": "shop"}
    elif form == "parts":
        time = events.pop("time").dt
        events = events.assign(year=time.year, month=time.month, day=time.day)
    elif form == "counter":
        frame, events = frame.assign(time=frame.index), events.assign(time=events.index)
    elif form == "no time":
        frame, events, options = frame.assign(shop="x"), pd.DataFrame({"shop": ["x"], "fair": [2]}), {"id": "shop"}
    dataset = cut(frame, **PLAIN, join=str(saved(events)), zero_fill="fair", **options, **role)
    later, none = saved(frame[-5:]), str(saved(events[:0]))
    assert dataset.apply(later, join=none).rows()["fair"].tolist() == [0] * 5
    served = dataset.apply(later, join=none, last=True).arrays("test")
    assert not served["y_mark" if role else "x"][..., -1].any()


def test_an_empty_joined_table_is_refused_where_its_cells_would_be_missing(cut, saved):
    frame = hourly(60, "abc", freq="D")
    dataset = cut(frame[["time", "a"]], **PLAIN, join=str(saved(frame[["time", "b", "c"]])), zero_fill="b")
    with pytest.raises(seqcut.SeqcutError, match="no rows of data"):
        dataset.apply(saved(frame[["time", "a"]]), join=str(saved("time,b,c\n")))
