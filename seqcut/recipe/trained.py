"""When each series was trained on. No later dataset that keeps the scaler may test on those times."""

from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, rows_before
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, add, use
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.table.table import Table


class TrainedTimes(NamedTuple):
    """The first and last time at which each series was trained or fitted on. A list of one time serves all series."""

    first: list[int]
    last: list[int]  # It lies before the first where a series had no training row.


def trained_times(cleaned: Table, placed: SplitBorders, before: TrainedTimes | None) -> TrainedTimes:
    """Return when each series was trained on, here or ``before``. Val and test rows of those times are refused."""
    series, time, (first, stop) = cleaned.series, cleaned.rows.time, placed.rows("train")
    own = np.arange(len(series)) if series.numbers is None else series.numbers
    never = np.array([[np.iinfo(np.int64).max], [np.iinfo(np.int64).min]])
    span = np.tile(never, len(series.every_id or series))
    if before:
        span[:, : max(series.known, 1)] = np.broadcast_arrays(*before)
        _refuse_trained_rows(cleaned, placed, span[:, own])
    has_rows = first < stop
    span[0, own[has_rows]] = np.minimum(span[0, own[has_rows]], time[first[has_rows]])
    span[1, own[has_rows]] = np.maximum(span[1, own[has_rows]], time[stop[has_rows] - 1])
    return TrainedTimes(*(times[:1].tolist() if (times == times[0]).all() else times.tolist() for times in span))


def _refuse_trained_rows(cleaned: Table, placed: SplitBorders, span: Array) -> None:
    table, first, stop = cleaned.rows, placed.rows("train")[1], placed.rows("test")[1]

    def seen_before(block: slice) -> Array:
        series, time, rows = table.series[block], table.time[block], numbers(block)
        return (rows >= first[series]) & (rows < stop[series]) & (time >= span[0, series]) & (time <= span[1, series])

    if not (count := passes.count(seen_before, table.narrow_blocks())):
        return
    message = f"{counted(count, 'row')} that the dataset of --like trained or fitted on would lie in val or test"
    if cleaned.axis.clock.kind == "none":  # Rows that have no time may as well be those of another recording.
        warn(f"{message}, if these are the same rows", use("move the borders with", "split", "test_where"))
        return
    advice: list[Advice] = [
        add(refit=True).when("a new model will be trained"),
        "use seqcut apply only to test a model",
    ]
    later = cleaned.edges[:-1] + rows_before(table.time, cleaned.edges, [int(span[1].max()) + 1])[:, 0]
    if len(later := later[later < cleaned.edges[1:]]) and cleaned.axis.clock.kind == "dates":
        clean = table.shown(later[table.time[later].argmin()], cleaned.axis.step).replace(" ", "T")
        advice.insert(0, use("hold out only later rows with", split=clean))
    raise SeqcutError(message, *advice)
