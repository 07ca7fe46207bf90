"""No future: nothing that a window holds depends on what was unknown at its moment, nor training on val or test."""

from typing import NamedTuple

import pandas as pd
from hypothesis import strategies as st

import seqcut
from tests.helpers import assert_same
from tests.laws.cases import cases
from tests.laws.harness import Refused, law, may_be_refused
from tests.laws.tables import one_time_in
from tests.laws.windows import (
    Window,
    assert_same_inputs,
    cleaned_rows,
    moments_of,
    unknown_at,
    windows_of,
    with_cells_changed,
)

_OTHER_WORDS = {"sun": "rain", "rain": "fog", "wind": "sun", "hail": "wind", "low": "mid", "mid": "high", "high": "low"}


def changer(dataset):
    """Return a function that gives a cell another value. An empty cell stays so, as does a column that is left out."""
    left_out = dataset.manifest["columns"]["left_out"]

    def change(name, cell):
        if cell is None or name in left_out:
            return cell
        return _OTHER_WORDS[cell] if isinstance(cell, str) else round(1.75 * cell + 0.001, 9)

    return change


def emptied(name, cell):
    return None if name in ("a", "price", "weather") else cell


def train_ends(dataset, case):
    """Return the time of the first row after train, for each shop that has such a row."""
    ends = {}
    for shop, time, split in cleaned_rows(dataset, case):
        if split in ("val", "test"):
            ends.setdefault(shop, time)
    return ends


def training_is_blind(case, dataset):
    ends, options = train_ends(dataset, case), dataset.manifest["options"]
    held_out = [split for split in ("val", "test") if options[f"{split}_where"]]

    def is_held_out(time, row, name):
        if row.get("part") in held_out:
            return True
        end = ends.get(row.get("shop"))
        return end is not None and max(time, row.get("issued", time)) >= end

    with may_be_refused():  # The new values may be such as no dataset takes.
        other = with_cells_changed(case, is_held_out, changer(dataset)).split()
    for epoch in (0, 3):
        found, expected = (each.arrays("train", epoch) for each in (other, dataset))
        assert_same(with_class_names(found, other), with_class_names(expected, dataset))
    assert scaler_file(other) == scaler_file(dataset), "the scaler differs"


def with_class_names(arrays, dataset):
    """Return the arrays with names for the classes' numbers, which are given out over the labels of all splits."""
    if classes := dataset.manifest["classes"]:
        return arrays | {"y": pd.Series([*classes, "none"]).to_numpy("U4")[arrays["y"]]}
    return arrays


def scaler_file(dataset):
    with open(f"{dataset.path}/scaler.json") as file:
        return file.read()


def a_window_is_blind(case, dataset, pick, derived, is_emptied):
    options, held_out = dataset.manifest["options"], list(dataset.manifest["splits"])[1:]
    split = held_out[pick % len(held_out)]
    if not (moments := moments_of(dataset, split, case)):
        raise Refused("no window is followed by a row")
    moment = moments[pick // 2 % len(moments)]
    is_unknown, shop = unknown_at(moment, options), moment.window.shop
    # Where each series has borders of its own, the later rows of another may well be trained on.
    # Where gaps are ignored, so may those that the lead of this window passes over.
    shares_borders = options["split_by"] == "time" and not options["test_where"] and options["gaps"] != "ignore"

    def is_chosen(time, row, name):
        return is_unknown(time, row, name) and (shares_borders or shop is None or row.get("shop") == shop)

    # Only a few rows are emptied, and not the last, since the borders lie among the rows up to the last reading.
    stop = moment.times[moment.place + 3 : -2][:1]
    if is_emptied and stop and (options["panel"] or options["missing"] != "drop"):  # Otherwise the window is lost.
        changed = with_cells_changed(case, lambda time, *cell: time < stop[0] and is_chosen(time, *cell), emptied)
    else:
        changed = with_cells_changed(case, is_chosen, changer(dataset))
    with may_be_refused():
        other = changed.split()
    if not (found := parts_of(other, split, case, moment.window, derived)):
        assert is_emptied or options["label_rule"] == "pure", "the window is gone"
        raise Refused("the changed cells leave other windows")
    expected = parts_of(dataset, split, case, moment.window, derived)
    assert_same_inputs(found.window, expected.window)
    assert (found.table is None) == (expected.table is None)
    if expected.table is not None:
        pd.testing.assert_frame_equal(found.table, expected.table, check_exact=True, check_categorical=False)


class Parts(NamedTuple):
    window: Window
    table: pd.DataFrame | None


def parts_of(dataset, split, case, wanted, derived):
    """Return the dataset's window of the same shop and cutoff, if it has one, and what is derived from that."""
    windows = windows_of(dataset, split, case)
    keys = [(window.shop, window.cutoff) for window in windows]
    if (wanted.shop, wanted.cutoff) not in keys:
        return None
    place = keys.index((wanted.shop, wanted.cutoff))
    if not dataset.manifest["options"]["predict"]:
        return Parts(windows[place], None)
    table = derived_from(dataset, split, derived, place, len(windows))
    return Parts(windows[place], None if table is None else table.reset_index(drop=True))


def derived_from(dataset, split, what, place, windows):
    """Return one window's rows of the flat table, of the contexts or of a baseline, if the dataset has those."""
    try:
        if what == "table":
            table = dataset.table(split)[0]
        elif what == "contexts":
            table = pd.concat(dataset.contexts(split), keys=["past", "future"])
        else:
            table = dataset.to_frame(what, split, season=2 if what == "seasonal" else None).drop(columns="actual")
    except seqcut.SeqcutError:
        return None
    if what == "contexts":
        ids = table["window"].unique()
        return table[table["window"].isin(ids[place * len(ids) // windows : (place + 1) * len(ids) // windows])]
    return table[place * len(table) // windows : (place + 1) * len(table) // windows]


def no_future(case, watched, pick, is_emptied):
    """Cut the table twice, with other values in the cells that what is ``watched`` must not know."""
    with may_be_refused():
        dataset = case.split()
    if len(dataset.manifest["splits"]) == 1:
        raise Refused("there is only train")
    if watched == "training":
        training_is_blind(case, dataset)
    else:
        a_window_is_blind(case, dataset, pick, watched, is_emptied)


test_no_future = law(
    no_future,
    cases(),
    st.sampled_from([*["training"] * 4, "table", "contexts", "repeat", "seasonal", "linear"]),
    # The first window after a border is the likeliest to know too much.
    st.sampled_from([0, 1]) | st.integers(0, 99),
    one_time_in(4),
)


def test_an_early_opening_in_test_leaves_training_as_it_is():
    times = pd.date_range("2024-03-04", periods=42 * 24, freq="h")
    table = pd.DataFrame({"time": times, "sales": 1.0 + times.day_of_year})
    is_open = (times.hour >= 9) & (times.hour <= 18)
    options = {"resample": "D", "agg": "sum", "zero_fill": "sales", "steps": 3, "split": "rest,0,7"}
    usual = seqcut.split(table[is_open], out="usual", **options)
    early = seqcut.split(table[is_open | (times == "2024-04-12 08:00")], out="early", **options)
    assert scaler_file(early) == scaler_file(usual)
