"""When each series was trained on. No later dataset that keeps the scaler may test on those times."""

from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, bisect
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, rows_before
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, add, use
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.table.settings import Settings
from seqcut.table.table import Table
from seqcut.time.step import SECOND

LARGER_TRAIN = use("give train a larger share with", "split").then("to hold all the series that it had")


class TrainedTimes(NamedTuple):
    """The first and last time at which each series was trained or fitted on. A list of one applies to all series."""

    first: list[int]
    last: list[int]  # For a series that had no training row, ``last`` is less than ``first``.


def on_the_clock_of(table: Table, trained: TrainedTimes | None, of_dataset: Settings) -> TrainedTimes | None:
    """Return the times at which a dataset was trained, so that they can be compared with those of a new table.

    If only one of the two has offsets from UTC, they are compared on the wall clock.
    """
    if not trained:
        return None
    if not table.roles.ids:  # The dataset may have had several series, which --id none has made one.
        spans = [span for span in zip(*trained, strict=True) if span[0] <= span[1]] or [(0, -1)]
        trained = TrainedTimes([min(first for first, _ in spans)], [max(last for _, last in spans)])
    return _with_restamped_last_rows(table, _in_the_same_offsets(table, trained, of_dataset))


def _with_restamped_last_rows(table: Table, trained: TrainedTimes) -> TrainedTimes:
    """Return the spans so that each holds its last row even if the table stamps that later, as at its month's end."""
    spans, numbers = _spans(table, trained)
    first, last = spans[:, numbers]
    is_trained = first <= last
    last = np.where(is_trained, last, 0)
    rows = bisect(table.rows.time, table.edges[:-1], table.edges[1:] - 1, last)
    times = table.rows.time[rows]
    is_restamped = is_trained & (rows > table.edges[:-1]) & (times > last) & (times - last < table.axis.step.nominal)
    if not is_restamped.any():
        return trained
    spans[1, numbers[is_restamped]] = times[is_restamped]
    return TrainedTimes(*spans[:, : max(table.series.known, 1)].tolist())


def _in_the_same_offsets(table: Table, trained: TrainedTimes, of_dataset: Settings) -> TrainedTimes:
    """Return the spans with the offsets from UTC that the table's times have, or without any if those have none."""
    spans, _ = _spans(table, trained)
    is_trained = spans[0] <= spans[1]
    if of_dataset.has_wall_times and table.rows.offset is not None:
        offsets = -np.stack([_offsets_at_wall_times(table, np.where(is_trained, ends, 0)) for ends in spans])
    elif of_dataset.offsets and table.settings.has_wall_times:
        offsets = np.array(of_dataset.offsets)[:, None]  # The least and the greatest make each span as long as can be.
    else:
        return trained
    moved = spans + np.where(is_trained, offsets.astype(np.int64) * SECOND, 0)
    return TrainedTimes(*moved[:, : max(table.series.known, 1)].tolist())


def _offsets_at_wall_times(table: Table, wall: Array) -> Array:
    """Return the offset that each known series has at a time on the wall clock, as the table's nearest row shows it."""
    rows, numbers = table.rows, _spans(table, None)[1]
    assert rows.offset is not None
    in_table = np.searchsorted(numbers, np.arange(len(wall))).clip(max=len(numbers) - 1)
    first, last = table.edges[in_table], table.edges[in_table + 1] - 1
    offsets = rows.offset[first]
    for _ in range(2):  # The first offset may be that of another season, and so lead to a row an hour away.
        offsets = rows.offset[bisect(rows.time, first, last, wall - offsets.astype(np.int64) * SECOND)]
    return offsets


def trained_times(table: Table, borders: SplitBorders, before: TrainedTimes | None, are_dealt: bool) -> TrainedTimes:
    """Return the span of time in which each series was trained on, in this table or in the dataset of ``--like``.

    ``before`` holds the spans of that dataset, if its statistics are kept. Rows of val and test within them are
    refused, unless the rows ``are_dealt`` to the splits at random, so that they lie in no span.
    """
    time = table.rows.time
    first, stop = borders.rows("train")
    span, number = _spans(table, before)
    if before and not are_dealt:
        _refuse_trained_rows(table, borders, span[:, number])
    has_rows = first < stop
    span[0, number[has_rows]] = np.minimum(span[0, number[has_rows]], time[first[has_rows]])
    span[1, number[has_rows]] = np.maximum(span[1, number[has_rows]], time[stop[has_rows] - 1])
    return TrainedTimes(*(times[:1].tolist() if (times == times[0]).all() else times.tolist() for times in span))


def _spans(table: Table, before: TrainedTimes | None) -> tuple[Array, Array]:
    """Return the spans of ``before`` as (2, all known series), and the place in them of each series of the table."""
    series = table.series
    empty_span = np.array([[np.iinfo(np.int64).max], [np.iinfo(np.int64).min]])
    span = np.tile(empty_span, len(series.every_id or series))
    if before:
        span[:, : max(series.known, 1)] = np.broadcast_arrays(*before)
    return span, series.numbers_among_all


def trained_series(table: Table, before: TrainedTimes | None) -> Array:
    """Return which of all known series, also those that the table lacks, the dataset of ``--like`` has trained on."""
    first, last = _spans(table, before)[0]
    return first <= last


def _refuse_trained_rows(table: Table, borders: SplitBorders, span: Array) -> None:
    """Refuse val and test rows that the dataset of ``--like`` trained on. If the rows have no time, only warn.

    ``span`` is (2, series), and holds the first and the last time of that training.
    """
    long_table = table.rows
    _, first = borders.rows("train")
    _, stop = borders.rows("test")

    def seen_before(block: slice) -> Array:
        series, time, rows = long_table.series[block], long_table.time[block], numbers(block)
        return (rows >= first[series]) & (rows < stop[series]) & (time >= span[0, series]) & (time <= span[1, series])

    if not (count := passes.count(seen_before, long_table.narrow_blocks())):
        return
    message = f"{counted(count, 'row')} that the dataset of --like trained or fitted on would lie in val or test"
    if table.axis.clock.kind == "none":  # Rows that have no time may as well be those of another recording.
        warn(f"{message}, if these are the same rows or subjects", use("move the borders with", "split", "test_where"))
        return
    advice: list[Advice] = [
        add(refit=True).when("a new model will be trained"),
        "use seqcut apply only to test a model",
    ]
    are_whole_series = ((first == table.edges[:-1]) | (first == table.edges[1:])).all()
    later = table.edges[:-1] + rows_before(long_table.time, table.edges, [int(span[1].max()) + 1])[:, 0]
    later = later[later < table.edges[1:]]
    if len(later) and table.axis.clock.kind == "dates" and not are_whole_series:
        first_unseen_time = long_table.shown(later[long_table.time[later].argmin()], table.axis.step).replace(" ", "T")
        advice.insert(0, use("hold out only later rows with", split=first_unseen_time))
    if are_whole_series:
        advice.insert(0, LARGER_TRAIN)
    raise SeqcutError(message, *advice)
