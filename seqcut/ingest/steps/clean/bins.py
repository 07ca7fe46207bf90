"""``--resample``: gathering readings into bins.

Most tables are *regular*: each series has one reading for each step of a grid. There a second reading of one time is a
repeat, and a sum that lacks a reading is wrong. The rows of any other table are *events*, and all of them count.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays, changes
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, opens, rows_of
from seqcut.engine.sorting import sort
from seqcut.ingest.guess.roles import counted_columns
from seqcut.ingest.steps.clean import cells, unfinished
from seqcut.ingest.steps.clean.clash import clash, rows_of_whole_timestamps
from seqcut.ingest.steps.clean.lookalikes import refuse_lookalikes
from seqcut.ingest.steps.clean.overlaps import TAKE_OUT_THE_OVERLAP, without_copies
from seqcut.ingest.steps.clean.panel import series_share_their_times
from seqcut.ingest.steps.clean.partial_sums import without_partial_sums
from seqcut.ingest.steps.clean.repeats import (
    aggregates,
    collapsed,
    combined,
    drop_duplicates,
    map_whole_timestamps,
    refuse_mean_of_absent_zeros,
    summed_columns,
)
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.table.rows import LongTable, distances
from seqcut.table.settings import EVENTS
from seqcut.time import zones
from seqcut.time.step import Step

_FEWEST_TOTALS = 3  # Fewer events might lie at the start of their bins by chance.


def resolve_overlaps_and_duplicates(draft: Draft) -> Draft:
    """Leave out the rows that one file repeats from another, or that ``--duplicates`` does not choose."""
    table, info, options, unmatched = draft.rows, draft.info, draft.options, None
    if options.duplicates == "error":
        table, unmatched = without_copies(table, info, options, bool(summed_columns(draft)), draft.counts)
    else:
        table = drop_duplicates(draft)
    return replace(draft, rows=table, unmatched_origin=unmatched)


def merge_pivoted_rows(draft: Draft) -> Draft:
    """Under ``--pivot``, put the readings that the words have at one time side by side, as a wide file has them."""
    roles = draft.info.roles
    if not (pivoted := [name for name in draft.info.schema.pivoted if name in roles.values]):
        return draft
    return replace(
        draft, rows=map_whole_timestamps(draft.rows, partial(_with_words_side_by_side, roles.places(pivoted)))
    )


def drop_repeated_readings(draft: Draft) -> Draft:
    """Leave one of the identical readings of one time, unless the rows are events. Refuse files that contradict."""
    if draft.settings.reading_step != EVENTS:
        draft = replace(draft, rows=_without_repeats(draft))
    elif draft.unmatched_origin is not None:
        where = draft.info.origins.where(draft.unmatched_origin)
        raise SeqcutError(
            f"{where}: the files overlap, and the other one lacks this row or differs in it",
            TAKE_OUT_THE_OVERLAP,
            add(duplicates="keep").when("no row repeats another"),
        )
    draft.counts["resampled_rows"] += len(draft.rows)
    return draft


def _without_repeats(draft: Draft) -> LongTable:
    """Return a regular table without its identical readings. Two values of one time are refused in a sum."""
    table, info, options = draft.rows, draft.info, draft.options
    repeats = passes.count(lambda block: ~opens(block, table.series, table.time), table.narrow_blocks())
    if not repeats or options.duplicates == "keep":
        return table
    summed = summed_columns(draft)
    # Two values of one time may be averaged, unless one file corrects another.
    must_agree = info.roles.places(summed if draft.unmatched_origin is None else info.roles.values)
    if rows := passes.first(partial(_first_clash, table, must_agree), table.blocks()):
        error = clash(table, info, draft.clock, *rows, repeats)
        error.advise([*error.advice, add(duplicates="keep").when("each is a reading of its own")])
        raise error
    if summed:
        refuse_lookalikes(table, info, options, partial(_repeats_in, table), add(duplicates="first").when("it is one"))
    kept = map_whole_timestamps(table, _without_identical_readings)
    draft.counts["identical_rows"] += len(table) - len(kept)
    return kept


def zero_fill_readings(draft: Draft) -> Draft:
    """Put 0 in the empty cells of ``--zero-fill`` before the bins are made, since a bin's mean has to count them."""
    info = draft.info
    if draft.options.pivot and draft.settings.reading_step == EVENTS:
        return draft  # A word has no cell at the time of another word's event.
    counted = counted_columns(info.roles, info.schema, draft.options)
    if not (names := tuple(name for name in info.from_input(info.roles.zeroed) if name not in counted)):
        return draft
    step, rows = draft.settings.reading_step, draft.rows
    if isinstance(step, Step) and passes.some(
        lambda block: distances(rows, step, block) > step.size, rows.narrow_blocks()
    ):
        refuse_mean_of_absent_zeros(draft, names)
    end = draft.rows.time[cells.last_row(replace(draft, at=None))]
    return replace(draft, rows=cells.with_zeros(draft.rows, info, names, draft.counts, end))


def refuse_totals_for_events(draft: Draft) -> Draft:
    """Refuse rows that all lie at the start of their bins, where the saved settings expect events near the end too.

    Such rows are totals, and the last would be taken for a bin that has only begun.
    """
    table, step, origin, due = draft.rows, draft.axis.step, draft.axis.origin or 0, draft.settings.due_readings
    if not (due and any(due.longest_silences)) or len(table) < _FEWEST_TOTALS:
        return draft
    if passes.some(lambda block: table.wall(block) != step.floor(table.wall(block), origin), table.narrow_blocks()):
        return draft
    raise SeqcutError(
        f"every row of {draft.info.origins.schemas[0].name} lies at the start of its bin, and the dataset's rows were "
        "events at all times",
        add(resample=draft.options.resample).when("the rows are now totals"),
    )


def gather_into_bins(draft: Draft) -> Draft:
    """Combine the readings of each bin. A sum that lacks readings is missing, and an unfinished bin is left out."""
    table, info, clock, options = draft.rows, draft.info, draft.clock, draft.options
    step, origin, hows = draft.axis.step, draft.axis.origin, aggregates(draft, options.agg)
    assert origin is not None

    def starts(part: slice) -> Array:
        wall = table.wall(part)
        start = step.floor(wall, origin)
        if step.on_wall:
            return start
        return table.time[part] - (wall - start)

    def gathered(rows: LongTable) -> LongTable:
        bins = _without_empty_counts(collapsed(rows, hows), hows)
        if not step.on_wall or bins.offset is None:
            return bins
        time, offset = zones.from_wall_clock(bins.time, bins.offset, clock.zone)
        return replace(bins, time=time, offset=offset)

    binned = replace(table, time=passes.computed(starts, table.narrow_blocks()))
    if step.on_wall and table.offset is not None and not clock.zone and series_share_their_times(draft):
        binned = replace(binned, offset=_shared_offsets(table, binned.time))
    starts_of_bins = binned
    binned = LongTable(**sort(binned.columns(), ["series", "time"]))
    bins = map_whole_timestamps(binned, gathered)
    ends, last_read = unfinished.unfinished_bins(draft, bins), None
    checked, is_partial_first = bins, unfinished.series_that_begin_late(draft, bins)
    if draft.settings.reading_step != EVENTS and (summed := summed_columns(draft)):
        checked, has_no_first_sum = without_partial_sums(draft, starts_of_bins, bins, summed)
        is_partial_first |= has_no_first_sum
        if options.future:
            read = unfinished.without_partial_ends(bins, info, is_partial_first, ends)
            last_read = _last_times_with_a_reading(read, info)
    whole = unfinished.without_partial_ends(checked, info, is_partial_first, ends)
    draft.counts["partial_bins"] += len(bins) - len(whole)
    at, last_stamps = unfinished.moment_of_forecast(draft, bins, ends), table.times(table.series_edges()[1:] - 1)
    return replace(draft, rows=whole, last_read=last_read, at=at, last_stamps=last_stamps)


def _last_times_with_a_reading(bins: LongTable, info: TableInfo) -> Array:
    """Return the time of each series' last bin with a reading that is neither late nor filled with zeros."""
    roles = info.roles
    names = [name for name in info.readings if name not in (*roles.zeroed, *dict(roles.delayed))]
    return bins.time[cells.last_observed(bins, roles.places(names))]


def _shared_offsets(table: LongTable, starts: Array) -> Array:
    """Return, for each row, the offset of the earliest reading that any series has in its bin.

    A series that begins just after a clock change would otherwise give that bin another instant than the others do.
    """

    def firsts(block: slice) -> Arrays:
        assert table.offset is not None
        columns = {"start": starts[block], "time": table.time[block], "offset": table.offset[block]}
        return rows_of(columns, changes(table.series[block], starts[block]))

    earliest = sort(passes.gathered(firsts, table.narrow_blocks()), ["start", "time"])
    bins, offsets = earliest["start"][:], earliest["offset"][:]
    return passes.computed(lambda block: offsets[np.searchsorted(bins, starts[block])], table.narrow_blocks())


def _with_words_side_by_side(pivoted: list[int], rows: LongTable) -> LongTable:
    """Return the rows in which each column's values have moved to the first rows of their timestamp.

    The columns other than the ``pivoted`` ones may be written again on the row of each word. A later row is dropped if
    it then holds nothing but such repeats.
    """
    is_new = changes(rows.series, rows.time)
    moment = np.cumsum(is_new) - 1
    order = np.argsort(2 * moment[:, None] + np.isnan(rows.values), axis=0, kind="stable")
    values = np.take_along_axis(rows.values, order, axis=0)
    says_more = ~np.isnan(values) & (values != values[is_new][moment])
    says_more[:, pivoted] = ~np.isnan(values[:, pivoted])
    return replace(rows, values=values)[is_new | says_more.any(axis=1)]


def _repeats_in(table: LongTable, block: slice) -> Array:
    """Return each row that has the time of the one before, together with that one, as (pairs, 2)."""
    return numbers(block)[~opens(block, table.series, table.time), None] + np.array([-1, 0])


def _differ(values: Array, firsts: Array) -> Array:
    """Return, as (times, columns), where the rows of one time have several values."""
    return combined(values, firsts, "min") < combined(values, firsts, "max")


def _first_clash(table: LongTable, places: list[int], block: slice) -> tuple[int, int] | None:
    """Return the last and the first row of a time at which one of some columns has several values."""
    if not places or not (part := rows_of_whole_timestamps(table, block)):
        return None
    firsts = np.flatnonzero(changes(table.series[part], table.time[part]))
    if not (differs := _differ(table.values[part][:, places], firsts).any(axis=1)).any():
        return None
    edges, moment = part.start + np.append(firsts, part.stop - part.start), differs.argmax()
    return int(edges[moment + 1]) - 1, int(edges[moment])


def _without_identical_readings(rows: LongTable) -> LongTable:
    """Return the rows with one for each time at which they all say the same."""
    is_new = changes(rows.series, rows.time)
    firsts, moment = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    agree = ~np.any(_differ(rows.values, firsts)[moment], axis=1)
    merged = np.where(agree[:, None], combined(rows.values, firsts, "first")[moment], rows.values)
    return replace(rows, values=merged)[is_new | ~agree]


def _without_empty_counts(bins: LongTable, hows: list[str]) -> LongTable:
    """Return the bins with NaN for each count of 0. ``fill_zeros`` restores those up to the table's last moment."""
    is_count = np.array(hows) == "count"
    if not is_count.any():
        return bins
    return replace(bins, values=np.where(is_count & (bins.values == 0), np.nan, bins.values))
