"""A flag of score or inverse that could change nothing is refused."""

import pytest

import seqcut
from tests.helpers import hourly


@pytest.mark.parametrize(
    "flag", [{"units": "scaled"}, {"quantiles": "0.1,0.9"}, {"samples": True}, {"time_major": True}]
)
def test_the_flags_of_arrays_need_an_array(cut, flag):
    ds = cut(hourly(100, "a"), steps=4)
    for call in (lambda: ds.score(ds.to_frame("repeat"), **flag), lambda: ds.to_frame("repeat", **flag)):
        with pytest.raises(seqcut.SeqcutError, match="array"):
            call()


@pytest.mark.parametrize("label", [0.5, 1])
def test_labels_have_no_season(cut, label):
    ds = cut(hourly(100, "a").assign(label=[0, label] * 50), steps=4, label_column="label")
    with pytest.raises(seqcut.SeqcutError, match="has no use"):
        ds.score(season=5)


def test_inverse_takes_a_season_only_for_the_seasonal_baseline(cut):
    ds = cut(hourly(100, "a"), steps=4)
    assert not ds.to_frame("seasonal", season=2).equals(ds.to_frame("seasonal", season=3))
    with pytest.raises(seqcut.SeqcutError, match="has no use"):
        ds.to_frame("repeat", season=2)
