"""A value is judged by its distance from the others in its series, whatever its spelling."""

import logging

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.ingest.guess.outer_values import outer_values
from tests.helpers import PLAIN, hourly, panel
from tests.inspection.test_check import clean_series

ROWS = 400


def readings(seed=0, level=20.0):
    noise = np.random.default_rng(seed).normal(size=ROWS)
    return (level * (1 + np.sin(np.arange(ROWS) / 4) / 4 + noise / 40)).round(2)


def with_cells(values, **rows_of):
    values = np.array(values, float)
    for value, rows in rows_of.values():
        values[rows] = value
    return values


def table(**series):
    days = pd.date_range("2024-01-01", periods=ROWS)
    parts = (pd.DataFrame({"time": days[: len(own)], "id": name, "v": own}) for name, own in series.items())
    return pd.concat(parts, ignore_index=True)


def split(frame, **options):
    return seqcut.split(frame, **{"id": "id", "steps": 2, "split": "1", "out": "d", "force": True} | options)


def refused(frame, **options):
    with pytest.raises(seqcut.SeqcutError, match="looks like a missing reading") as refusal:
        split(frame, **options)
    return refusal.value


@pytest.fixture
def warnings(caplog):
    return lambda: [each.getMessage() for each in caplog.records if "far from" in each.getMessage()]


@pytest.fixture(autouse=True)
def _show_notices(caplog):
    caplog.set_level(logging.WARNING, "seqcut")


@pytest.mark.parametrize("value", [9.969209968386869e36, 1e30, -999.25, -327.68, 6999, -200, 9999, 255])
@pytest.mark.parametrize("rows", [[5, 90, 91], slice(100, 180)])
def test_a_far_value_that_recurs_is_refused_and_both_hints_work(cli, value, rows):
    frame = table(a=with_cells(readings(), fault=(value, rows)))
    text = refused(frame).hint.split("--na")[1].split()[0].strip("=;")
    assert float(text) == value
    assert split(frame, na=text, missing="keep").rows()["v"].isna().tolist() == (frame["v"] == value).tolist()
    kept = split(frame, not_na=text, dtype="float64")
    assert kept.rows()["v"].tolist() == frame["v"].tolist()
    assert "sentinel" in [finding["kind"] for finding in kept.check()["findings"]]


@pytest.mark.parametrize("value", [6999, 9999, -200])
def test_a_value_is_judged_in_its_own_series_though_others_are_as_large(value):
    frame = table(large=readings(1, 8000), small=with_cells(readings(), fault=(value, [5, 90, 91])))
    assert 'in series "small"' in refused(frame).message


def test_a_value_that_occurs_once_in_each_of_several_series_recurs():
    refused(table(**{f"s{n}": with_cells(readings(n), fault=(-200, [n + 7])) for n in range(3)}))


def test_short_series_are_judged_by_the_whole_column():
    series = {f"s{n}": readings(n)[:8] for n in range(30)}
    refused(table(**series, faulty=with_cells(readings()[:8], fault=(6999, [1, 2, 5]))))


@pytest.mark.parametrize("other", [9999, -999, 1e30, -5000])
def test_two_sentinels_do_not_hide_each_other(other):
    frame = table(a=with_cells(readings(), one=(-7000, [5, 90, 91]), other=(other, [9, 40, 300])))
    refused(frame)
    refused(frame, na=str(other))
    refused(frame, not_na=str(other))
    refused(frame, na="-7000")


@pytest.mark.parametrize("value", [-9999, 1e30])
def test_a_sensor_that_never_worked_is_refused(value):
    refused(table(a=readings(), b=np.full(ROWS, float(value))))


def test_a_numeric_label_is_judged_too():
    frame = pd.DataFrame({"a": readings(), "cost": with_cells(readings(1), fault=(-9999, [7]))})
    refused(frame, id=None, steps=None, mode="rows", label_column="cost")


@pytest.mark.parametrize("spikes", [{"one": (8431.6, [70])}, {"one": (8431.6, [70]), "other": (7000.2, [170])}])
def test_a_lone_wild_value_is_kept_with_a_warning(warnings, spikes):
    frame = table(a=with_cells(readings(), **spikes))
    assert split(frame).rows()["v"].max() == 8431.6 and len(warnings()) == 1
    split(frame, not_na=["8431.6", "7000.2"])
    split(frame, not_na="all")
    assert len(warnings()) == 1


def test_rare_zeros_among_steady_readings_are_kept_with_a_warning(warnings):
    dataset = split(table(a=with_cells(readings() + 990, fault=(0, [5, 90, 91]))))
    assert len(warnings()) == 1 and dataset.check()["findings"][0]["kind"] == "sentinel"


SOUND = {
    "one price for each item": {f"i{n}": np.full(ROWS, price) for n, price in enumerate([4.99, 9.99, 19.99, 99.99])},
    "round prices beside one of 999": {f"i{n}": np.full(ROWS, price) for n, price in enumerate([4.5, 12, 20, 999.0])},
    "prices in one series": {"a": np.resize([4.99, 9.99, 19.99, 99.99], ROWS)},
    "a dear article with promotions": {
        f"i{n}": np.resize([price] * 30 + [round(0.8 * price, 2)] * 7, ROWS)
        for n, price in enumerate([0.49, 1.99, 9.99, 99.99])
    },
    "a price cut": {"a": np.repeat([119.99, 99.99], ROWS // 2)},
    "a price rise": {"a": np.repeat([9.5, 9.75, 10.5, 19.0], ROWS // 4)},
    "a pump that is on or off": {"a": np.resize([0, 0, 0, 1500.0], ROWS)},
    "orders by the gross": {"a": with_cells(np.random.default_rng(0).poisson(3, ROWS), bulk=(144, [5, 90, 200, 300]))},
    "a large series": {"a": readings(), "b": readings(1), "c": readings(2, 1e7)},
}


@pytest.mark.parametrize("kind", SOUND)
def test_sound_values_pass_in_silence(warnings, kind):
    dataset = split(table(**SOUND[kind]), features="v")
    dataset.apply(table(**SOUND[kind]).groupby("id").tail(3), last=True)
    assert not warnings() and "sentinel" not in str(dataset.check()["findings"])


@pytest.mark.parametrize("seed", range(5))
def test_no_ordinary_kind_of_series_is_refused(seed):
    frames = [pd.DataFrame(clean_series(np.random.RandomState([seed, n]), 200)).assign(id=n) for n in range(40)]
    assert len(split(pd.concat(frames), time="none", shards=False).rows()) == 8000


def test_new_rows_are_judged_by_what_training_saw_however_few_they_are():
    dataset = split(table(a=readings(), b=np.full(ROWS, 119.99)), features="v")
    dataset.apply(table(a=readings()[:3], b=[119.99, 99.99, 99.99]), last=True)
    dataset = split(table(a=readings()))
    for faulty in ([20, 1e30, 20], [-999] * 3, [6999] * 3):
        with pytest.raises(seqcut.SeqcutError, match="looks like a missing reading"):
            dataset.apply(table(a=faulty), last=True)


@pytest.mark.parametrize("seed", range(10))
def test_outer_values_equal_a_naive_count_in_blocks_of_any_size(seed):
    random = np.random.default_rng(seed)
    series = np.sort(random.integers(0, 6, 300))
    cells = np.where(random.random(300) < 0.1, np.nan, random.integers(0, 2 + 4 * series))
    size = int(random.integers(5, 200))
    blocks = [slice(start, min(start + size, 300)) for start in range(0, 300, size)]
    outer = outer_values(lambda block: (cells[block, None], series[block]), blocks, np.array([[0, 0], [0, 1], [0, 4]]))[
        0
    ]
    for number, values, counts, total in zip(*outer, strict=True):
        own = pd.Series(cells[series == number]).value_counts().sort_index()
        expected = own if len(own) <= 8 else own.iloc[[0, 1, 2, 3, -4, -3, -2, -1]]
        assert dict(zip(values[: len(expected)], counts, strict=False)) == expected.to_dict() and total == own.sum()


def test_a_price_may_rise_beyond_the_few_that_training_saw():
    dataset = split(table(a=np.resize([9.95, 10.45], ROWS)))
    assert dataset.apply(table(a=[14.95] * 30)).rows()["v"].tolist() == [14.95] * 30


def test_a_placeholder_among_prices_is_refused():
    refused(table(a=with_cells(np.resize([3.99] * 10 + [4.99] * 10, ROWS), fault=(9999.99, [5, 90, 300]))))


def test_a_feed_that_sends_only_a_code_tonight_is_refused():
    dataset = split(table(a=readings(), b=readings(1, 200)))
    with pytest.raises(seqcut.SeqcutError, match="looks like a missing reading"):
        dataset.apply(table(a=[9999] * 28, b=readings(2, 200)[:28]), last=True)


def weather(rows=400):
    random = np.random.default_rng(0)
    frame = hourly(rows, "a").assign(pressure=random.normal(1000, 3, rows).round(1), wet=random.integers(35, 80, rows))
    return frame.assign(rain=np.where(np.arange(rows) % 4, 0, 2.5))


@pytest.mark.parametrize("layout", ["plain", "joined", "pivoted"])
def test_a_marker_of_one_column_leaves_the_same_reading_in_the_others(cut, saved, caplog, layout):
    frame = weather()
    frame.loc[[9, 99, 199], "pressure"] = 0
    source, options = frame, PLAIN | {"missing": "keep"}
    if layout == "joined":
        source, options = frame[["time", "a"]], options | {"join": saved(frame.drop(columns="a"))}
    if layout == "pivoted":
        source, options = frame.melt("time"), options | {"pivot": "variable=value"}
    cut(source, **options)
    assert "add --na pressure=0" in caplog.text
    rows = cut(source, **options, na="pressure=0").rows()
    assert np.flatnonzero(rows["pressure"].isna()).tolist() == [9, 99, 199] and rows["rain"].equals(frame["rain"])


def test_a_marker_of_a_column_that_has_no_numbers_is_refused(refusal):
    assert "presure" in refusal(weather(), **PLAIN, na="presure=0")
    assert "holds categories" in refusal(weather(), **PLAIN, categorical="rain", na="rain=0")


def test_minus_one_is_a_sentinel_only_far_below_positive_readings(cut, refusal):
    frame = weather()
    frame.loc[::50, "wet"] = -1
    assert "(8 cells of that column)" in refusal(frame, **PLAIN)
    assert cut(frame.assign(wet=frame["wet"].where(frame["wet"] < 0, frame["wet"] - 35)), **PLAIN)


@pytest.mark.parametrize("prices", [(129, 899, 9999), (1.19, 49.99, 999)])
def test_the_usual_price_of_a_dear_article_is_no_sentinel(cut, prices):
    frame = panel({"milk": 140, "coffee": 140, "kettle": 140})
    usual = pd.Series(prices, ["milk", "coffee", "kettle"])
    offer = (0.8 * usual).round(2)
    frame["price"] = np.where(frame.index % 35 < 7, frame["id"].map(offer), frame["id"].map(usual))
    assert not cut(frame, **PLAIN, id="id", known="price").check(ignore="leak")["findings"]
