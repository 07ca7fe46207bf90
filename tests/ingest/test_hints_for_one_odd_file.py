"""One file among several, or a later export, is unlike the others. The hint that is offered leads on."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import hourly

ROWS = hourly(300)


@pytest.fixture
def around(saved):
    """Gives three files, of which the second has this content."""
    return lambda middle: [saved(ROWS[:100]), saved(middle), saved(ROWS[200:])]


def test_a_file_without_a_header_is_named_as_such(refusal, around):
    message = refusal(around(ROWS[100:200].to_csv(index=False, header=False)), steps=4)
    assert "has no line of names" in message and "--exclude" not in message


def test_a_word_throughout_one_file_can_be_declared_missing(cut, refusal, around):
    files = around(ROWS[100:200].assign(b="ERR"))
    assert '--na "ERR"' in refusal(files, steps=4)
    assert cut(files, steps=4, na="ERR", missing="drop").manifest["missing"] == {"b": 100}


def test_a_column_that_one_file_lacks_can_be_left_out(cut, refusal, around):
    files = around(ROWS[100:200].drop(columns="b"))
    assert "--exclude b" in refusal(files, steps=4)
    assert cut(files, steps=4, exclude="b").manifest["columns"]["features"] == ["a"]


def test_a_renamed_column_can_be_retrained_on(cut, refusal):
    like, renamed = cut(ROWS, steps=4).path, ROWS.rename(columns={"b": "beta"})
    assert "--rename OLD=b" in refusal(renamed, like=like)
    assert cut(renamed, like=like, rename="beta=b").manifest["columns"]["features"] == ["a", "b"]


def test_a_list_of_price_changes_is_offered_a_fill_that_is_long_enough(cut, refusal, saved):
    rows = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=200), "sold": np.arange(200) % 9})
    changes = saved(pd.DataFrame({"date": rows["date"][[0, 41, 79, 153]], "price": [1.5, 2.5, 2, 3]}))
    options = {"join": changes, "known": "price", "steps": 7}
    assert "--missing ffill --max-fill 73" in refusal(rows, **options)
    assert cut(rows, **options, missing="ffill", max_fill=73).manifest["cleaning"]["filled_cells"] == 196
