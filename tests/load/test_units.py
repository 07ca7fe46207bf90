"""The shapes that ``ds.inverse`` takes."""

import numpy as np
import pytest

import seqcut
from tests.helpers import panel

FRAME = panel({"p": 60, "q": 60})
WAYS = [{}, {"scale_by": "series"}, {"scale_by": "window"}, {"anchor": "last", "label_len": 2}]


@pytest.mark.parametrize("more", WAYS)
@pytest.mark.parametrize("layout", [{}, {"panel": True}])
def test_one_target_needs_no_axis_of_its_own(cut, more, layout):
    ds = cut(FRAME, id="id", steps=5, predict=3, target="a", **more, **layout)
    batch, turned = ds.batches("test")[0], ds.batches("test", time_major=True)[0]
    expected = ds.inverse(batch["y"], batch=batch)[:, -3:, ..., 0]
    np.testing.assert_array_equal(ds.inverse(batch["y"][:, -3:, ..., 0], batch=batch), expected)
    np.testing.assert_array_equal(ds.inverse(turned["y"][-3:, ..., 0], batch=turned), expected.swapaxes(0, 1))


@pytest.mark.parametrize("more", WAYS)
def test_one_step_of_a_panel_needs_no_axis_of_its_own(cut, more):
    ds = cut(FRAME, id="id", steps=5, panel=True, **more)
    batch = ds.batches("test")[0]
    np.testing.assert_array_equal(
        ds.inverse(batch["y"][:, -1], batch=batch), ds.inverse(batch["y"], batch=batch)[:, -1]
    )


def test_the_features_are_not_taken_for_steps_of_the_target(cut):
    ds = cut(FRAME, id="id", steps=2, predict=2, target="a")
    with pytest.raises(seqcut.SeqcutError, match="last axis"):
        ds.inverse(ds.batches()[0]["x"])
