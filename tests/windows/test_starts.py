import numpy as np

from seqcut.windows.starts import Stretches, distinct_windows


def test_a_window_that_lies_in_several_stretches_counts_once():
    one, other = Stretches(np.array([-2, 10]), np.array([5, 3])), Stretches(np.array([1, 11]), np.array([4, 1]))
    none = Stretches(one.first[:0], one.size[:0])
    assert distinct_windows(one, other, none) == len({*range(-2, 5), *range(10, 13)})
    assert distinct_windows(none, none) == 0
