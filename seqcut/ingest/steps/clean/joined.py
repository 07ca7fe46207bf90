"""Fitting the joined values to the cleaned rows.

The values are looked up again where cleaning has moved or added rows. A table with a finer step than the input's is
aggregated, and the features of a table with a coarser step come from its last completed period.
"""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine import passes
from seqcut.ingest.guess import dating
from seqcut.ingest.steps.clean import cells
from seqcut.ingest.steps.clean.carried import carried_columns, refuse_mean_of_changes, with_changes_between_rows
from seqcut.ingest.steps.clean.moment import rows_at
from seqcut.ingest.steps.clean.repeats import aggregates, refuse_mean_of_absent_zeros, without_an_aggregate
from seqcut.ingest.steps.draft import Combining, Draft, Find, Joined, Match, TableInfo
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted, listing, quote
from seqcut.options.table import UNLIMITED, Names, TableOptions
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Axis
from seqcut.time.step import DAY


def look_up_joined_values(draft: Draft) -> Draft:
    """Give each row the joined values of its final time, and report the rows without a match.

    If no row was moved or added and no table is aggregated, the values of the first join stay.
    """
    table, info, options, counts = draft.rows, draft.info, draft.options, draft.counts
    draft = _with_finer_tables_noted(draft)
    recounted: list[int | None] = [None] * len(info.joined)
    has_new_rows = options.resample or options.snap or counts["inserted_rows"] or counts["absent_rows"]
    if draft.joins and (draft.combining.by_column or has_new_rows):
        find = draft.joins.finder(table, draft.axis, draft.combining)
        table, recounted = _with_joined_values(draft, find)
    past_rows = int((rows_at(table, draft.at[0]) - table.series_edges()[:-1]).sum()) if draft.at else len(table)
    for other, count in zip(info.joined, recounted, strict=True):
        unmatched, among = other.unmatched if count is None else (count, max(past_rows, 1))
        if unmatched >= among and not _may_match_no_row(other, draft):
            raise _no_match_error(draft, other)
        if not _is_all_lagged(other, draft):
            _report_unmatched(draft, other, unmatched)
        if unmatched:
            _refuse_filling_a_list_of_events(draft, other, lacks_few_rows=10 * unmatched < among)
            _refuse_carrying_names_of_events(draft, other)
            _warn_of_stale_features(draft, other)
    return replace(draft, rows=with_changes_between_rows(table, draft, info.roles.inputs))


def lag_coarser_features(draft: Draft) -> Draft:
    """Give each feature from a coarser table the value of the last completed period."""
    info = draft.info
    if not draft.is_applied:
        _report_lasting_known_values(info, draft.axis)
        info = replace(info, roles=replace(info.roles, lagged=_coarser_features(info, draft.axis)))
    if not (draft.joins and info.roles.lagged):
        return draft
    find = draft.joins.finder(draft.rows, draft.axis, draft.combining)
    draft = replace(draft, info=info)
    rows = _with_completed_periods(draft.rows, info, draft.axis, find)
    for other in info.joined:
        if _is_all_lagged(other, draft):
            _report_unmatched(draft, other, _count_of_empty_rows(rows, draft, other.columns))
    return replace(draft, rows=rows)


def _is_all_lagged(other: Joined, draft: Draft) -> bool:
    """Return whether a row needs no match of its own time in a table, since all its columns come from earlier rows."""
    lagged = draft.info.roles.lagged if draft.is_applied else _features_to_lag(other, draft.info, draft.axis)
    return bool(other.columns) and set(other.columns) <= set(lagged)


def _count_of_empty_rows(table: LongTable, draft: Draft, names: Names) -> int:
    """Return how many rows before the moment of ``--at`` have no value in any of the columns ``names``."""
    places = draft.info.roles.places(names)

    def are_empty(block: slice) -> Array:
        is_empty = np.all(np.isnan(table.values[block][:, places]), axis=1)
        return is_empty & (table.time[block] < draft.at[0]) if draft.at else is_empty

    return passes.count(are_empty, table.blocks())


def _with_finer_tables_noted(draft: Draft) -> Draft:
    """Return the draft with the way in which the rows of its finer joined tables are combined."""
    if not (by_column := _aggregates_of_finer_tables(draft)):
        return draft
    name = next(other.name for other in draft.info.joined if not by_column.keys().isdisjoint(other.columns))
    if set(by_column.values()) - {"first"} or draft.settings.has_plain_dates:
        draft = dating.with_stamps_checked(draft, name)
    return replace(draft, combining=Combining(by_column, dating.are_dated_by_their_ends(draft, name)))


def _aggregates_of_finer_tables(draft: Draft) -> dict[str, str]:
    """Return the aggregate of each column of the joined tables that have several rows to one step of the axis."""
    info, axis, options = draft.info, draft.axis, draft.options
    columns = [name for other in info.joined if _is_finer(other, axis, options) for name in other.columns]
    if not columns:
        if options.agg and not options.resample:
            raise UsageError("--agg says how to combine rows, and no joined table is finer than the input", drop("agg"))
        return {}
    refuse_mean_of_changes(draft, columns)
    without_agg = [name for name in without_an_aggregate(columns, options.agg) if name not in info.roles.coded]
    if without_agg and not options.resample:
        if draft.is_applied:  # The dataset was made without --agg, so it took the row at the start of each step.
            return {}
        raise _no_aggregate_error(info, without_agg[0])
    refuse_mean_of_absent_zeros(draft, columns)
    by_column = dict(zip(info.roles.values, aggregates(draft, options.agg), strict=True))
    return {name: by_column[name] for name in columns}


def _no_aggregate_error(info: TableInfo, column: str) -> SeqcutError:
    other = next(other for other in info.joined if column in other.columns)
    is_label = column in info.roles.labels
    return SeqcutError(
        f"{other.name} has a step of {other.step}, so it has several values of {quote(column)} for each row",
        "take the dates out of that table, if the label is that of a whole series" if is_label else "",
        use("say how to combine them, as in", agg=f"{column}={'last' if is_label else 'mean'}"),
        use("combine all columns alike, as in", agg="mean") if len(other.columns) > 1 and not is_label else "",
        use("take the one at the start of each step with", agg="first"),
    )


def _is_finer(other: Joined, axis: Axis, options: TableOptions) -> bool:
    """Return whether a joined table may have several rows to one step of the axis."""
    if not other.timed or axis.clock.kind == "none":
        return False
    if other.step is None:
        return bool(options.resample)
    return axis.regular and other.step.nominal < axis.step.nominal


def _with_joined_values(draft: Draft, find: Find) -> tuple[LongTable, list[int | None]]:
    """Return the table with the joined values of each row's time, and the number of unmatched rows for each table.

    If the rows were binned, the values of a table that is not matched by time have been aggregated with them, so
    only empty cells are filled. The count is None for such a table, and for a table that ``find`` cannot look up.
    """
    table, info, binned = draft.rows, draft.info, bool(draft.options.resample)
    places = [info.roles.places(other.columns) for other in info.joined]
    replaces = [other.timed or not binned for other in info.joined]

    def of_block(block: slice) -> Arrays:
        values, lacking = table.values[block].copy(), np.zeros((block.stop - block.start, len(places)), bool)
        for number, match in enumerate(find(table.series[block], table.times(block))):
            if match:
                current = values[:, places[number]]
                values[:, places[number]] = np.where(replaces[number] | np.isnan(current), match.values, current)
                lacking[:, number] = ~match.found
        if draft.at:  # The rows to forecast are looked up again, and only for their known columns.
            lacking[table.time[block] >= draft.at[0]] = False
        return {"values": values, "lacking": lacking}

    columns = passes.gathered(of_block, table.blocks())
    counts = passes.total(lambda block: columns["lacking"][block].sum(axis=0), table.blocks()).tolist()
    first_matches = find(table.series[:1], table.times(slice(0, 1)))
    recounted = [
        count if match and is_replaced else None
        for count, match, is_replaced in zip(counts, first_matches, replaces, strict=True)
    ]
    return replace(table, values=columns["values"]), recounted


def _may_match_no_row(other: Joined, draft: Draft) -> bool:
    """Return whether a table is of use although none of the rows has a match in it.

    A few new rows may well have no promotion, which is 0 without a row, nor yet a figure for their own month. Nor need
    they have a label yet, or a change of price.
    """
    roles = draft.info.roles
    optional = {*roles.zeroed, *roles.lagged, *roles.labels}
    # A table with a row for every week or month that has none for these times is out of date, if nothing limits
    # the filling.
    is_dense_and_coarse = not other.is_sparse and other.step and other.step.nominal > DAY
    if not (is_dense_and_coarse and draft.options.max_fill == UNLIMITED):
        optional.update(carried_columns(other, draft))
    return draft.is_applied and bool(other.columns) and set(other.columns) <= optional


def _no_match_error(draft: Draft, other: Joined) -> SeqcutError:
    roles = draft.info.roles
    may_list_closed_days = other.timed and draft.axis.step.closed and roles.targets
    zeroed = tuple(dict.fromkeys(roles.zeroed + other.columns + roles.targets))
    return SeqcutError(
        f"no row has a match in {other.name} on {listing(other.keys)}",
        "check that they are written alike in both",
        use("give", zero_fill=zeroed).when("it lists days that have no row") if may_list_closed_days else "",
        use("give", "resample").when("it lists events at other times") if other.timed and not other.step else "",
        "change a name in one of the files, if it is shared by chance",
    )


def _report_unmatched(draft: Draft, other: Joined, unmatched: int) -> None:
    """Report and count the rows without a match in a joined table."""
    if unmatched:
        notice(f"{counted(unmatched, 'row')} without a match in {other.name} on {listing(other.keys)}")
        draft.counts["unmatched_rows"] += unmatched


def _refuse_filling_a_list_of_events(draft: Draft, other: Joined, lacks_few_rows: bool) -> None:
    """Refuse to fill a column that is 1 in all joined rows. Every day would become a holiday."""
    roles = draft.info.roles
    if draft.follows_a_dataset or not other.timed or draft.options.missing not in ("ffill", "mean"):
        return
    if len(other.columns) > 1 and lacks_few_rows:  # Such a table has readings, one of which may be constant.
        return
    for name, values in zip(other.columns, other.table.values.T, strict=True):
        is_filled = name in roles.known + roles.features and name not in roles.zeroed + roles.coded
        if is_filled and (values == 1).all():
            raise SeqcutError(
                f"{quote(name)} is 1 in all rows of {other.name}, so filling it would make it 1 at all other times too",
                use("give", zero_fill=(*roles.zeroed, name)).when("no row means 0, as in a list of holidays"),
                add(exclude=(*draft.options.exclude, name)).when("it never changes") if name in roles.features else "",
                f"add the rows of {other.name} in which it has another value",
            )


def _refuse_carrying_names_of_events(draft: Draft, other: Joined) -> None:
    """Refuse to carry the words of a list forward if no flag asks for that. Each holiday would last until the next."""
    options, roles = draft.options, draft.info.roles
    is_filled_by_default = options.missing == "ffill" and "missing" not in options.given
    names = [name for name in other.columns if name in roles.coded and name in roles.known + roles.features]
    if names and other.timed and other.is_sparse and is_filled_by_default and not draft.follows_a_dataset:
        raise SeqcutError(
            f"{other.name} lists {quote(names[0])} only now and then, and each word would be carried on until the next",
            use("write 1 in place of each word, and give", zero_fill=(*roles.zeroed, names[0])).when(
                "they are holidays"
            ),
            add(missing="ffill").when("each holds until the next"),
        )


def _warn_of_stale_features(draft: Draft, other: Joined) -> None:
    """Warn if a table's features are carried on without limit, for over a window after that table has ended."""
    roles, options = draft.info.roles, draft.options
    names = [name for name in other.columns if name in roles.features and name not in roles.zeroed]
    if not (names and other.timed and other.step and options.missing == "ffill" and options.max_fill == UNLIMITED):
        return
    last = int(other.table.time.argmax())
    leeway = options.window_rows * draft.axis.step.nominal + 2 * other.step.nominal
    if draft.rows.time[cells.last_row(replace(draft, at=None))] > other.table.time[last] + leeway:
        warn(
            f"{other.name} ends at {other.table.shown(last, other.step)}, and all later rows get its last "
            f"{listing(names)}",
            "bring that table up to date",
            use("limit the filling with", "max_fill"),
        )


def _is_coarser(other: Joined, axis: Axis) -> bool:
    return bool(other.timed and other.step and other.step.nominal > axis.step.nominal)


def _report_lasting_known_values(info: TableInfo, axis: Axis) -> None:
    """Warn where a zero-filled known column holds for a week or more, since it may list events that recur regularly."""
    for other in info.joined:
        names = [name for name in other.columns if name in info.roles.known and name in info.roles.zeroed]
        if names and _is_coarser(other, axis) and other.step and other.step.nominal > DAY:
            warn(
                f"{other.name} has a step of {other.step}, so each of its rows gives {listing(names)} for that long",
                "if it lists single days, add a row with a 0 for the day after each",
            )


def _coarser_features(info: TableInfo, axis: Axis) -> Names:
    """Return the features of the joined tables whose step is longer than the axis's, and report that they are lagged.

    A row of such a table covers several steps, so it may summarise times that are still to come.
    """
    lagged: list[str] = []
    for other in info.joined:
        if features := _features_to_lag(other, info, axis):
            notice(
                f"{other.name} has a step of {other.step}, so {listing(features)} come from the last completed period",
                use("give", known=(*info.roles.known, *features)).when("they are set in advance"),
            )
            lagged += features
    return tuple(lagged)


def _features_to_lag(other: Joined, info: TableInfo, axis: Axis) -> list[str]:
    is_lagged = _is_coarser(other, axis) and not other.history
    return [name for name in other.columns if is_lagged and name in info.roles.features]


def _with_completed_periods(table: LongTable, info: TableInfo, axis: Axis, find: Find) -> LongTable:
    """Return the table in which each lagged feature has its value from the period before the row's own period."""

    def of_block(block: slice) -> Array:
        values = table.values[block].copy()
        for number, other in enumerate(info.joined):
            names = [name for name in other.columns if name in info.roles.lagged]
            if not names:
                continue
            if other.step is None:
                raise SeqcutError(f"{other.name} has too few rows to show its step", "give more of its rows")
            match = _match_of_the_period_before(table[block], replace(axis, step=other.step, anchor=None), find, number)
            if match is None:
                message = f"{other.name} is matched on columns that change, so its earlier periods cannot be found"
                raise SeqcutError(message, use("give", known=tuple(names)).when("they are set in advance"))
            values[:, info.roles.places(names)] = match.values[:, [other.columns.index(name) for name in names]]
        return values

    return replace(table, values=passes.computed(of_block, table.blocks()))


def _match_of_the_period_before(rows: LongTable, period: Axis, find: Find, number: int) -> Match | None:
    """Return the matches in joined table ``number`` one ``period`` earlier, or two where that one has not ended."""

    def earlier_by(periods: Array) -> Match | None:
        return find(rows.series, zones.later(*rows.times(slice(None)), period, -periods))[number]

    own, match = find(rows.series, rows.times(slice(None)))[number], earlier_by(np.ones(len(rows), np.int64))
    if not (own and match) or not (is_unfinished := own.found & (own.rows == match.rows)).any():
        return match
    return earlier_by(1 + is_unfinished)
