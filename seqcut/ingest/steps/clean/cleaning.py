"""The steps that clean a long table, in their order. Those of ``--resample`` are listed in ``binning.py``."""

from dataclasses import replace

from seqcut.engine import passes
from seqcut.ingest.guess import axis, dating, holidays, idle, labels, opening_hours, usual
from seqcut.ingest.steps.clean import (
    cells,
    clash,
    future,
    gaps,
    grid,
    joined,
    markers,
    moment,
    order,
    ranges,
    repeats,
    stalled,
    static,
    weekends,
)
from seqcut.ingest.steps.clean.panel import align_series
from seqcut.ingest.steps.draft import CleaningStep, Draft, Guess
from seqcut.ingest.steps.versions.cells import collapse_versions, first_issue, versions_of_cells
from seqcut.messages.hints import use
from seqcut.table.settings import Spelling
from seqcut.table.table import Table

_BEFORE_THE_AXIS: tuple[CleaningStep, ...] = (
    markers.blank_marked_cells,
    order.sort_rows,
    Guess("idle", idle.idle_columns, reuse=idle.idle_columns),
    cells.leave_out_idle_columns,
    ranges.check_ranges,
    clash.refuse_mixed_rows,
    Guess("label_aggregates", labels.label_aggregates, reuse=labels.label_aggregates),
    moment.read_at,
    stalled.refuse_zeros_after_the_end,
    stalled.warn_of_features_in_the_coming_rows,
)

# One of the next two lists, or that of --resample, treats the rows that share a time and finds the axis.
_SNAPPING: tuple[CleaningStep, ...] = (
    Guess("axis", axis.axis_to_snap_to, reuse=axis.axis_to_snap_to),
    grid.leave_out_empty_rows_beside_readings,
    grid.snap_rows,  # This comes first, so that the versions and the repeats of a row share one time.
    collapse_versions,
    repeats.drop_duplicate_rows,
)
_KEEPING_THE_TIMES: tuple[CleaningStep, ...] = (
    collapse_versions,
    repeats.drop_duplicate_rows,
    Guess("axis", axis.axis_of_rows, reuse=axis.saved_axis),
    dating.check_dates_in_utc,
    weekends.empty_closed_days,
    grid.leave_out_empty_rows_off_the_axis,
    weekends.check_open_days,
)

_ON_THE_AXIS: tuple[CleaningStep, ...] = (
    Guess("empty_days", holidays.empty_days),
    grid.leave_out_empty_holidays,
    Guess("axis", holidays.axis_with_open_days, reuse=holidays.axis_with_open_days),
    grid.count_closed_days,
    Guess("opening_hours", opening_hours.opening_hours, reuse=opening_hours.saved_opening_hours),
    future.note_last_listed_times,
    align_series,
    gaps.refuse_gaps_before_the_moment,
    moment.cut_off_at_the_moment,
    gaps.apply_gap_policy,
    Guess("weekdays", dating.weekdays_of_weeks, reuse=dating.weekdays_of_weeks),
    joined.look_up_joined_values,
    joined.lag_coarser_features,
    cells.leave_out_unknown_labels,
    cells.fill_zeros,
    future.add_rows_to_forecast,
    ranges.check_combined_rows,
    ranges.refuse_sentinels_to_come,
    static.spread_static_values,
    Guess("usual", usual.usual_values, reuse=usual.usual_values),
)


def clean(draft: Draft) -> Draft:
    """Return the draft sorted, with its axis found, and its repeats and gaps treated as the options say."""
    if draft.options.resample and draft.clock.kind != "none":
        from seqcut.ingest.steps.clean.binning import BINNING

        finding_the_axis = BINNING
    elif draft.options.snap:
        finding_the_axis = _SNAPPING
    else:
        finding_the_axis = _KEEPING_THE_TIMES
    for step in (*_BEFORE_THE_AXIS, *finding_the_axis, *_ON_THE_AXIS):
        draft = step(draft)
    return draft


def table_of_draft(draft: Draft) -> Table:
    """Return a cleaned draft as the table that all later work starts from."""
    rows, info = draft.rows, draft.info
    missing = cells.missing_cells(rows, info)
    draft.counts["missing_cells"] = sum(missing.values())
    ids = info.series.every_id or info.series.ids
    table = Table(
        rows=rows,
        settings=replace(draft.settings, roles=info.roles, ids=ids, spelling=_spelling(draft)),
        series=info.series,
        edges=rows.series_edges(),
        words=info.words,
        provenance=info.provenance,
        gaps=draft.gaps,
        missing=missing,
        left_out=info.left_out,
        counts=draft.counts,
        versions=versions_of_cells(draft),
        first_issue=first_issue(draft),
        unlabelled=info.unlabelled,
    )
    table.refuse_below(info.roles.weight, 0, "is a negative weight", use("give", "weight").then("another column"))
    return table


def _spelling(draft: Draft) -> Spelling:
    """Return how the input was written, as far as a few rows of a later file might not show it."""
    offset, writing = draft.rows.offset, draft.info.writing
    is_local = offset is not None and not passes.some(lambda block: offset[block] == 0, draft.rows.narrow_blocks())
    # The point is the default decimal mark, so it is not saved.
    marks = {name: marks for name, marks in writing.marks.items() if marks != "."}
    return Spelling(
        writing.sep, marks, is_local, [name for name, suffix in writing.suffixes.items() if suffix == "KMB"]
    )
