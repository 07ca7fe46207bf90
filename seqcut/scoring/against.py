"""``--against``: by how much one model's scores differ from another's, with a 95% interval.

Windows overlap and their errors are correlated in time, so single windows are not independent samples. The interval
comes from a block jackknife: the difference is computed again without each block of time, or each set of series, in
turn. Where both are possible, the wider interval is used.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from seqcut.scoring.groups import FEWEST_BLOCKS, Grouping
from seqcut.scoring.tallies import Scores, Tally


def differences(
    model: Tally, other: Tally, metrics: Sequence[str], groupings: Mapping[str, Grouping], in_size: bool
) -> dict[str, Scores]:
    """Return, for each metric, the score of ``model`` minus that of ``other``, and the ends of its interval.

    The jackknife leaves out the groups of each of the ``groupings``. A figure that cannot be computed is None.
    ``in_size`` takes the sign off each score, as that of a bias.
    """
    model_scores, other_scores = model.scores(), other.scores()
    resampled = {by: list(zip(model.without(by), other.without(by), strict=True)) for by in groupings}
    by_metric = {}
    for metric in metrics:
        difference = _difference(model_scores, other_scores, metric, in_size)
        widths = [
            _half_width([_difference(*pair, metric, in_size) for pair in pairs], groupings[by].dependence)
            for by, pairs in resampled.items()
        ]
        # The first grouping is that by time, if there is one. Sets of series cannot stand in for it.
        width = max(filter(None, widths), default=0.0) if widths and widths[0] is not None else None
        if difference is None or width is None:
            low, high = (None, None)
        else:
            low, high = (difference - width, difference + width)
        by_metric[metric] = {"difference": difference, "low": low, "high": high}
    return by_metric


def _difference(one: Scores, other: Scores, metric: str, in_size: bool) -> float | None:
    if one.get(metric) is None or other.get(metric) is None:
        return None
    return abs(one[metric]) - abs(other[metric]) if in_size else one[metric] - other[metric]


def _half_width(estimates: list[float | None], dependence: float) -> float | None:
    """Return half the width of the jackknife interval, or None if the estimates are too few or one is undefined.

    Each of the ``estimates`` was computed with one group left out.
    """
    from scipy.special import stdtrit  # the quantile function of Student's t

    if len(estimates) < FEWEST_BLOCKS or None in estimates:
        return None
    standard_error = math.sqrt(dependence * (len(estimates) - 1) * np.var(np.array(estimates)))
    return float(stdtrit(len(estimates) - 1, 0.975)) * standard_error
