"""Which of val's errors sets the width of a band."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(("level", "rank"), [(50, 6), (80, 9), (90, 10)])
def test_the_rank_counts_the_coming_error_among_those_of_val(cut, level, rank):
    # The inputs change by 1 in every row, so the ten errors of val, 1 to 10, are divided by 1.
    frame = pd.DataFrame({"t": range(40), "v": 100 + np.arange(40) % 2})
    ds = cut(frame, time="t", steps=3, split="20,10,10", scaler="none")
    bands = ds.calibrate(ds.arrays("val")["y"] + np.arange(1, 11).reshape(10, 1, 1), levels=level)
    found = ds.score(ds.arrays("test")["y"], bands=bands)["predictions"]
    assert found[f"width_{level}"] == 2 * rank
