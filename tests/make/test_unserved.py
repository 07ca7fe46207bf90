"""A series that has ended, or has not begun, stops no other's forecast."""

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import assert_same

WEEKS = pd.date_range("2024-01-01", periods=44, freq="7D")
OPTIONS = {"id": "sku", "known": "price", "steps": 4, "predict": 4, "split": "rest,4,4"}


def article(name, read=range(40), listed=range(44)):
    random = np.random.default_rng(len(name))
    frame = pd.DataFrame(
        {"date": WEEKS, "sku": name, "qty": random.uniform(5, 9, 44), "price": random.uniform(1, 2, 44)}
    )
    return frame.assign(qty=frame["qty"].where(frame.index.isin(read))).loc[list(listed)]


LIVE = pd.concat([article("a"), article("bb")])
UNSERVED = {
    "new": article("odd", read=(), listed=range(40, 44)),
    "listed for long": article("odd", read=(), listed=range(30, 44)),
    "begun lately": article("odd", read=[39], listed=range(30, 44)),
    "closed": article("odd", read=range(20), listed=range(20)),
    "closed lately": article("odd", read=range(38), listed=range(38)),
    "closed after a hole": article("odd", read=[*range(18), 19]),
}


@pytest.mark.parametrize("moment", [{"last": True}, {"at": WEEKS[40]}])
@pytest.mark.parametrize("options", [{}, {"min_steps": 2}, {"scale_by": "series"}])
@pytest.mark.parametrize("kind", UNSERVED)
def test_the_others_are_served_and_the_series_is_named_and_counted(cut, caplog, kind, options, moment):
    was_trained = kind.startswith("closed")
    dataset = cut(pd.concat([LIVE, UNSERVED[kind]]) if was_trained else LIVE, **OPTIONS, **options)
    expected, tonight = dataset.apply(LIVE, **moment).arrays("test"), pd.concat([LIVE, UNSERVED[kind]])
    caplog.clear()
    served = dataset.apply(tonight, **moment)
    assert_same(served.arrays("test"), expected)
    assert '"odd"' in caplog.text and '"bb"' not in caplog.text
    assert served.manifest["cleaning"]["short_series"] == 1
    assert served.manifest["splits"]["test"]["lost_windows"] == {"gap": 0, "missing": 0}
    assert "gap" not in caplog.text
    with pytest.raises(seqcut.SeqcutError, match="--strict"):
        dataset.apply(tonight, **moment, strict=True)


def test_a_live_series_that_lacks_a_value_is_still_refused(cut):
    dataset = cut(LIVE, **OPTIONS)
    for lacking in (article("bb", read=[*range(38), 39]), article("bb", listed=range(42))):
        with pytest.raises(seqcut.SeqcutError, match="--missing"):
            dataset.apply(pd.concat([article("a"), lacking]), last=True)


@pytest.mark.parametrize("moment", [{"last": True}, {"at": WEEKS[40]}])
def test_known_values_are_not_invented_for_rows_that_the_file_lacks(cut, moment):
    dataset = cut(article("a"), **OPTIONS, gaps="fill")
    with pytest.raises(seqcut.SeqcutError, match="has no value"):
        dataset.apply(article("a", listed=range(40)), **moment)


@pytest.mark.parametrize("kind", [*UNSERVED, "launched later"])
def test_a_member_of_a_group_stops_no_other(cut, kind):
    unserved = UNSERVED.get(kind, article("odd", read=(), listed=range(42, 44)))
    dataset = cut(LIVE.assign(shop="north"), **OPTIONS, group="shop")
    expected = dataset.apply(LIVE.assign(shop="north"), last=True).arrays("test")
    for shop in ("north", "south"):
        served = dataset.apply(pd.concat([LIVE.assign(shop="north"), unserved.assign(shop=shop)]), last=True)
        assert served.arrays("test")["x"].tolist() == expected["x"].tolist()


@pytest.mark.parametrize("is_pivoted", [False, True])
def test_a_classifier_serves_stays_that_have_no_label_yet_beside_one_that_ended(cut, saved, is_pivoted):
    def stays(numbers):
        hours = (pd.date_range("2024-01-01", periods=6, freq="h") + pd.Timedelta(days=n) for n in numbers)
        wide = pd.concat(pd.DataFrame({"stay": n, "time": own}) for n, own in zip(numbers, hours, strict=True))
        wide[["hr", "temp"]] = np.random.default_rng(0).normal(size=(len(wide), 2))
        wide.loc[wide["stay"] == 50, "temp"] = np.nan
        return wide.melt(["stay", "time"], var_name="item") if is_pivoted else wide

    outcomes = saved(pd.DataFrame({"stay": range(20), "died": [0, 1] * 10}), "outcomes.csv")
    options = {"pivot": "item=value"} if is_pivoted else {}
    dataset = cut(stays(range(20)), id="stay", join=outcomes, label_column="died", steps=4, **options)
    served = dataset.apply(stays([50, 60, 61]), last=True).arrays("test")
    assert len(served["x"]) == 2 and "y" not in served
    assert dataset.apply(stays([18, 19]), last=True).arrays("test")["y"].tolist() == [0, 1]


def sales_and_prices(rows, saved):
    return rows.drop(columns="price").dropna(), saved(rows.drop(columns="qty"))


@pytest.mark.parametrize("filling", [{"zero_fill": "qty"}, {"gaps": "fill", "max_fill": 30}])
def test_a_closed_shop_whose_rows_are_filled_in_stops_no_other(cut, saved, filling):
    sales, prices = sales_and_prices(pd.concat([LIVE, article("odd")]), saved)
    dataset = cut(sales, **OPTIONS, **filling, join=prices)
    served = []
    for rows in (LIVE, pd.concat([LIVE, UNSERVED["closed"]])):
        sales, prices = sales_and_prices(rows, saved)
        served.append(dataset.apply(sales, at=str(WEEKS[40].date()), join=prices).arrays("test"))
    assert_same(*served)


@pytest.mark.parametrize("odd", [UNSERVED["closed"], LIVE[:0]])
def test_a_panel_with_joined_prices_keeps_the_place_of_a_closed_shop(cut, saved, odd):
    sales, prices = sales_and_prices(pd.concat([article("odd"), LIVE]), saved)
    dataset = cut(sales, **OPTIONS, panel=True, join=prices)
    expected = dataset.apply(sales, last=True, join=prices).arrays("test")
    sales, prices = sales_and_prices(pd.concat([odd, LIVE]), saved)
    found = dataset.apply(sales, last=True, join=prices).arrays("test")
    assert not found["x_mask"][:, :, 0].any()
    assert all(np.array_equal(found[name][:, :, 1:], expected[name][:, :, 1:]) for name in ("x", "y_mark"))
