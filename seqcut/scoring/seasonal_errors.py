"""How the size of a model's errors depends on the place in the season, such as the hour of the day."""

import numpy as np

from seqcut.arrays import Array
from seqcut.scoring.table import ForecastTable, Part
from seqcut.time.step import wall_clock

_FEWEST_ROWS_OF_A_PLACE = 20  # A place with fewer rows gets the weight 1.
_LARGEST_RELATIVE_ERROR = 10  # A few huge errors must not decide the weight of their place.
_SHORTEST_BLURRED_SEASON = 12
_LEAST_BLURRED_SHARE, _MOST_BLURRED_SHARE = 0.9, 1.25  # So a sharp edge, such as a shop's opening, stays sharp.


def places_in_season(table: ForecastTable, part: Part, season: int) -> Array:
    """Return the place of each forecast row in a season of so many steps on the wall clock, as (windows, rows)."""
    rows, step = table.predicted_rows(part), table.rows.step
    positions = step.positions(wall_clock(*table.rows.times.of(rows.clip(0).ravel()))).reshape(rows.shape)
    return ((positions + step.slack) // (step.period or step.size) % season).astype(np.int64)


def weights_of_places(table: ForecastTable, errors: Array, season: int) -> tuple[Array, Array]:
    """Return how large the ``errors`` are at each place, as (places, targets), and the place of each forecast row.

    Each error is measured against the others of its step. So where each step always falls on the same place, the steps
    explain all, and the weights are 1.
    """
    rows = table.rows
    if rows.axis.clock.kind == "none":  # A new file would count its rows from elsewhere.
        season = 1
    elif rows.ignores_gaps and rows.step.unit != "count" and not rows.season_period(season):
        season = rows.step.season  # The season counts open hours, and the places follow the clock.
    places, predicted_rows = places_in_season(table, table.windows, season), table.predicted_rows(table.windows)
    weights = []
    for of_target in np.moveaxis(errors, 2, 0):
        known = ~np.isnan(of_target)
        usual = np.nansum(of_target, axis=0) / np.maximum(known.sum(axis=0), 1)
        relative = np.divide(of_target, usual, out=np.ones_like(of_target), where=usual > 0)[known]
        relative = np.minimum(relative, _LARGEST_RELATIVE_ERROR)
        weights.append(_blurred(_weights(relative, places[known], predicted_rows[known], season)))
    return np.transpose(weights), places


def _weights(errors: Array, places: Array, rows: Array, season: int) -> Array:
    """Return the mean error at each place over that of all. ``rows`` shows which errors are of the same row.

    The means are drawn toward 1 by as much as chance explains of their differences. A mean of 0 stays.
    """
    distinct_rows = np.bincount(places[np.unique(rows, return_index=True)[1]], minlength=season)
    (seen,) = (distinct_rows >= _FEWEST_ROWS_OF_A_PLACE).nonzero()
    weights = np.ones(season)
    if len(seen) < 2:
        return weights
    count, total, squares = (np.bincount(places, (errors / errors.mean()) ** power, season)[seen] for power in range(3))
    means = total / count
    by_chance, spread = np.mean((squares / count - means**2) / distinct_rows[seen]), float(np.var(means, ddof=1))
    trust = 1 - by_chance / spread if spread > max(float(by_chance), 0) else 0
    weights[seen] = np.where(means > 0, 1 + trust * (means - 1), 0)
    return weights


def _blurred(weights: Array) -> Array:
    """Return the weights of a long season moved a little toward those of the neighbouring places, since dawn moves."""
    if len(weights) < _SHORTEST_BLURRED_SEASON:
        return weights
    averaged = (np.roll(weights, 1) + 2 * weights + np.roll(weights, -1)) / 4
    return np.clip(averaged, weights * _LEAST_BLURRED_SHARE, weights * _MOST_BLURRED_SHARE)
