"""Which of val's errors sets the width of a band."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(("level", "below", "above"), [(50, 2, 9), (80, 1, 10), (90, -10, 10)])
def test_the_rank_counts_the_coming_error_among_those_of_val(cut, level, below, above):
    # The inputs change by 1 in every row, so the ten errors of val, 1 to 10, are divided by 1. They are too few for
    # each side of a 90% interval, so there the sizes of the errors set both.
    frame = pd.DataFrame({"t": range(40), "v": 100 + np.arange(40) % 2})
    ds = cut(frame, time="t", steps=3, split="20,10,10", scaler="none")
    bands = ds.calibrate(ds.arrays("val")["y"] - np.arange(1, 11).reshape(10, 1, 1), levels=level)
    ends = ds.to_frame(ds.arrays("test")["y"], bands=bands).set_index("prediction").filter(like=str(level))
    assert (ends.sub(ends.index, axis=0) == [below, above]).all(axis=None)
