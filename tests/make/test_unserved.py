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
