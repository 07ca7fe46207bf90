"""Placing the rows on timelines, and drawing the borders of the splits.

``seqcut.recipe.index`` explains timelines and ticks.
"""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, bisect, changes
from seqcut.engine import order, passes
from seqcut.engine.blocks import numbers, rows_before
from seqcut.engine.sorting import distinct
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import counted
from seqcut.options import phrases
from seqcut.options.table import Since, TableOptions
from seqcut.recipe.borders import chosen, groups
from seqcut.recipe.borders.sizes import split_ends
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.index import SeriesTable, Timelines
from seqcut.recipe.known import first_moments
from seqcut.recipe.trained import LARGER_TRAIN, TrainedTimes, trained_series
from seqcut.table.provenance import LINE_BITS
from seqcut.table.series import id_cells
from seqcut.table.table import Table
from seqcut.table.versions import NEVER
from seqcut.time import zones
from seqcut.time.axis import read_moment
from seqcut.time.step import SECOND


def place(table: Table, options: TableOptions, before: TrainedTimes | None) -> SplitBorders:
    """Return the borders of the splits that the options ask for. ``before`` says what ``--like`` has trained on."""
    times, edges, tick = _timelines(table)
    if table.rows.side is not None:
        cuts = chosen.marked_split_ends(table, times, edges, tick, options, partial(_divide, table, options, before))
    else:
        cuts = _divide(table, options, before, times, edges)
    borders = _borders_at(table, options.splits, edges, tick, cuts)
    if options.fixed_span:
        before_train = replace(options, split=(0, sum(options.split[:2]), options.split[2]))
        train_first = edges[:-1] + _divide(table, before_train, before, times, edges)[:, 0]
        borders = replace(borders, timelines=borders.timelines._replace(train_first=train_first))
    if table.unlabelled:
        _refuse_testing_the_unlabelled(table, borders)
    ends = first_moments(table.rows.time, table.edges, borders.rows("train")[1], 0, options.shares_borders)
    return replace(borders, train_ends=ends)


def _refuse_testing_the_unlabelled(table: Table, borders: SplitBorders) -> None:
    """Refuse a file without labels that has rows in test, or has none in train.

    Only the rows of a training file may be assumed to be normal.
    """
    long_table = table.rows
    _, train_stop = borders.rows("train")
    test_first, test_stop = borders.rows("test")

    def rows_by_file(block: slice) -> Array:
        """Return, for each file, how many of its rows are trained on, and how many are tested."""
        rows, series = numbers(block), long_table.series[block]
        file = np.maximum(long_table.origin[block] >> LINE_BITS, 0)
        in_train = rows < train_stop[series]
        in_test = (rows >= test_first[series]) & (rows < test_stop[series])
        file_count = len(table.provenance.file_names)
        return np.stack([np.bincount(file[mask], minlength=file_count) for mask in (in_train, in_test)])

    trained, tested = passes.total(rows_by_file, long_table.narrow_blocks())
    for number in table.unlabelled:
        if tested[number] or not trained[number]:
            raise SeqcutError(
                f"{table.provenance.file_names[number]} has no labels, and only the rows of a training file "
                "may count as normal for that",
                "give it the label column",
                use("make its name the same with", rename="OLD=NEW"),
                use("test only on labelled files with", "test_where"),
            )


def place_as_test(table: Table, options: TableOptions, since: Since | None) -> SplitBorders:
    """Return the borders of new data, whose only split is test.

    With ``options.future``, test holds only the end of each timeline. Otherwise it holds the rows ``since`` a moment if
    one is given, or else all rows.
    """
    times, edges, tick = _timelines(table)
    sizes = np.diff(edges)
    if future := options.future:
        forecast_rows = future.rows - future.lead
        first = np.maximum(sizes - (forecast_rows or future.history), 0)
    elif since:
        first = rows_before(times, edges, [_first_instant_from(table, options, since.moment, "--from")])[:, 0]
        first = np.where(first < sizes, np.maximum(first - since.history, 0), first)
    else:
        first = np.zeros_like(sizes)
    return _borders_at(table, ("test",), edges, tick, np.stack([first, first, sizes], axis=1))


def _timelines(table: Table) -> tuple[Array, Array, Array | None]:
    """Return the time of each tick, the ticks between which each timeline lies, and for groups each row's tick."""
    if table.roles.grouped:
        return groups.align(table)
    return table.rows.time, table.edges, None


def _borders_at(table: Table, splits: tuple[str, ...], edges: Array, tick: Array | None, cuts: Array) -> SplitBorders:
    """Return the borders for ``cuts`` (timelines, 3), which say how many ticks into each timeline the splits end."""
    if tick is not None and table.roles.labels:
        groups.check_labels(table, tick)
    train_stop, val_stop, test_stop = edges[:-1] + cuts.T
    timelines = Timelines(edges[:-1], train_stop, val_stop, test_stop, edges[1:], edges[:-1])
    series = SeriesTable(table.edges[:-1], table.series.group)
    return SplitBorders(splits, series, timelines, table.edges, tick, np.full(len(table.series), NEVER))


def _divide(table: Table, options: TableOptions, before: TrainedTimes | None, times: Array, edges: Array) -> Array:
    """Return how many ticks into each timeline the three parts of ``--split`` end: ``(timelines, 3)``."""
    sizes = np.diff(edges)
    if options.splits_whole_series:
        unit = "groups" if table.roles.grouped else "series"
        return _assign_subjects(
            sizes, *_subjects(table, options, before), options, unit, table.axis.clock.kind == "dates"
        )
    # Rows after the last observed target hold only what is known in advance, and belong to no split.
    if (ends := _last_target_times(table)) is not None:
        if options.split_by == "time":
            ends[:] = ends.max()
        sizes = bisect(times, edges[:-1], edges[1:], ends + 1) - edges[:-1]
    if options.by_date:
        moments = [_first_instant_from(table, options, text, "--split") for text in options.split]
    elif options.split_by == "each" or len(sizes) == 1:
        return split_ends(np.maximum(sizes - options.fold_ends_sooner, 0), options.split, "rows", options.fixed_span)
    else:
        shared_times = distinct({"time": times})["time"]
        count = len(shared_times)
        if ends is not None:
            count = rows_before(shared_times, np.array([0, len(shared_times)]), [ends[0] + 1])[0, 0]
        count = max(count - options.fold_ends_sooner, 0)
        cuts = split_ends(np.array([count]), options.split, "timestamps", options.fixed_span)[0]
        moments = [int(shared_times[cut]) for cut in cuts if cut < len(shared_times)]
    # A split that no moment ends goes on to the end of the timeline.
    open_ends = [sizes] * (3 - len(moments))
    return np.minimum(np.column_stack([rows_before(times, edges, moments), *open_ends]), sizes[:, None])


def _last_target_times(table: Table) -> Array | None:
    """Return the time of each timeline's last observed target.

    Return None if some target has no missing cell, or if no target is observed at all.
    """
    long_table, roles, group = table.rows, table.roles, table.series.group
    if not roles.targets or not set(roles.targets) <= set(table.missing):
        return None

    def last_in_block(block: slice) -> tuple[Array, Array]:
        """Return the series that have an observed target in a block, and the time of the last one of each."""
        rows = np.flatnonzero(~np.isnan(long_table.values[block][:, roles.places(roles.targets)]).all(axis=1))
        rows = rows[np.roll(changes(long_table.series[block][rows]), -1)]
        return long_table.series[block][rows], long_table.time[block][rows]

    ends = np.full(group.max() + 1, -NEVER)
    for series, time in passes.each(last_in_block, long_table.blocks()):
        np.maximum.at(ends, group[series], time)
    return ends if ends.max() > -NEVER else None


def _subjects(table: Table, options: TableOptions, before: TrainedTimes | None) -> tuple[Array, Array]:
    """Return the number of each timeline's subject, and the subjects that ``--like`` has trained on.

    All timelines of a subject go to the same split.
    A subject is, for example, the person who was recorded. ``--split-by`` may name the id columns that identify it.
    Under ``--split-by series`` it is the first id column that neither holds the label nor chooses a split.
    """
    roles, series = table.roles, table.series
    is_trained = trained_series(table, before)
    if roles.grouped or len(roles.ids) == 1:
        is_present_and_trained = is_trained if series.numbers is None else is_trained[series.numbers]
        return np.arange(series.group.max() + 1), series.group[is_present_and_trained]
    ids = [name.strip().casefold() for name in roles.ids]
    if options.split_by == "series":
        choosing = (phrases.condition(text, "").column for text in (options.val_where, options.test_where) if text)
        names = roles.subject_ids(passed_over=tuple(choosing))
    else:
        names = tuple(options.split_by.split(","))
    places = [ids.index(name.strip().casefold()) for name in names]
    numbered: dict[tuple[str, ...], int] = {}

    def subject_of(name: str) -> tuple[str, ...]:
        cells = id_cells(name, len(ids))
        return tuple(cells[place] for place in places)

    subjects = np.array([numbered.setdefault(subject_of(name), len(numbered)) for name in series.ids])
    trained = map(subject_of, itertools.compress(series.every_id or series.ids, is_trained))
    return subjects, np.array([numbered[subject] for subject in trained if subject in numbered], np.int64)


def _assign_subjects(
    sizes: Array, subjects: Array, trained: Array, options: TableOptions, unit: str, has_dates: bool
) -> Array:
    """Put each subject's timelines in one split at random, and return where the splits end, as ``(timelines, 3)``.

    ``sizes`` and ``subjects`` give the ticks and the subject of each timeline, and ``unit`` is the noun for messages.
    A subject that has no ticks, because a ``-where`` flag has taken them all, does not count towards any split.
    The subjects in ``trained`` have been trained on before, and are the first to go to train again.
    """
    total = int(subjects.max()) + 1
    random_order = order.random_state(options.split_seed, order.Stream.SERIES).permutation(total)
    tested = np.zeros(total, bool)
    if options.fold_of_series:
        number, count = options.fold_of_series
        if count > total:
            by_all = use("assign each series by itself with", split_by=options.id) if total < len(sizes) else ""
            raise SeqcutError(f"{total:,} {unit} cannot make {count:,} folds", by_all, add(split_by="time"))
        tested = random_order % count == number
    remaining = np.flatnonzero((np.bincount(subjects, sizes) > 0) & ~tested)
    rank = np.full(total, total)
    rank[remaining[np.lexsort([random_order[remaining], ~np.isin(remaining, trained)])]] = np.arange(len(remaining))
    is_before_end = rank[subjects, None] < split_ends(np.array([len(remaining)]), options.split, unit)
    cuts = np.where(is_before_end, sizes[:, None], 0)
    held_out = np.intersect1d(subjects[(~is_before_end[:, 0] & is_before_end[:, 2]) | tested[subjects]], trained)
    if len(held_out) and (has_dates or total < len(sizes)):  # Undated series of the same names may be other ones.
        raise SeqcutError(
            f"{counted(len(held_out), 'subject')} that the dataset of --like trained on would lie in val or test",
            "" if options.fold_of_series else LARGER_TRAIN,
            add(refit=True).when("a new model will be trained"),
            "give the rows of more new subjects too",
        )
    cuts[tested[subjects], 2] = sizes[tested[subjects]]
    return cuts


def _utc_offset(table: Table, instant: int) -> int:
    """Return how far the wall clock is ahead of UTC at an instant, in microseconds.

    Without a named time zone, this is the smallest offset of the rows at that instant. If no row lies at that instant,
    it is the smallest offset of any row.
    """
    rows, zone = table.rows, table.axis.clock.zone
    if rows.offset is None:
        return 0
    if zone:
        return int(zones.offsets(np.array([instant]), zone)[0]) * SECOND
    offset, time = rows.offset, rows.time

    def least(block: slice) -> tuple[bool, int]:
        """Return whether a block lacks the instant, and its smallest offset. Blocks with the instant sort first."""
        exact = offset[block][time[block] == instant]
        if len(exact):
            return False, int(exact.min())
        return True, int(offset[block].min())

    return passes.total(least, rows.narrow_blocks(), min)[1] * SECOND


def _first_instant_from(table: Table, options: TableOptions, text: str, flag: str) -> int:
    """Return the instant from which rows lie at or after the moment that ``text`` names.

    The moment is on the wall clock unless it has a UTC offset. ``flag`` names the option in messages.
    """
    rows, clock = table.rows, table.axis.clock
    wanted, absolute = read_moment(text, flag, clock, zoned=rows.offset is not None)
    bin_of = table.axis.bin_of(options.snap)
    if bin_of and clock.kind == "dates":
        # The bin that a border falls in holds readings from after it, so all of that bin belongs to the later split.
        wall = wanted + _utc_offset(table, wanted) if absolute else wanted
        wanted = bin_of(np.array([wall]))[0]
    elif absolute:
        return wanted
    return passes.total(
        lambda block: int(rows.time[block].min(initial=NEVER, where=rows.wall(block) >= wanted)),
        rows.narrow_blocks(),
        min,
    )
