"""Placing the rows on timelines, and drawing the borders of the splits."""

from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, bisect, changes
from seqcut.engine import order, passes
from seqcut.engine.blocks import numbers, rows_before
from seqcut.engine.sorting import distinct
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.options import phrases
from seqcut.options.table import Since, TableOptions
from seqcut.recipe.borders import chosen, groups
from seqcut.recipe.borders.sizes import borders
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.index import SeriesTable, Timelines
from seqcut.recipe.known import first_moments
from seqcut.table.provenance import LINE_BITS
from seqcut.table.series import id_cells
from seqcut.table.table import Table
from seqcut.table.versions import NEVER
from seqcut.time import zones
from seqcut.time.axis import read_moment
from seqcut.time.step import SECOND


def place(cleaned: Table, options: TableOptions) -> SplitBorders:
    """Return the borders that the options draw."""
    times, edges, tick = _timelines(cleaned)
    if cleaned.rows.side is not None:
        cuts = chosen.borders(cleaned, times, edges, tick, options, partial(_borders, cleaned, options))
    else:
        cuts = _borders(cleaned, options, times, edges)
    placed = _placed(cleaned, options.splits, edges, tick, cuts)
    if options.fixed_span:
        before_train = replace(options, split=(0, sum(options.split[:2]), options.split[2]))
        train_first = edges[:-1] + _borders(cleaned, before_train, times, edges)[:, 0]
        placed = replace(placed, timelines=placed.timelines._replace(train_first=train_first))
    if cleaned.unlabelled:
        _refuse_testing_the_unlabelled(cleaned, placed)
    ends = first_moments(cleaned.rows.time, cleaned.edges, placed.rows("train")[1], 0, options.shares_borders)
    return replace(placed, train_ends=ends)


def _refuse_testing_the_unlabelled(cleaned: Table, placed: SplitBorders) -> None:
    """Refuse a file without labels that lies in test, or that gives train no row. Nothing says that it is normal."""
    table, train_stop, (test_first, test_stop) = cleaned.rows, placed.rows("train")[1], placed.rows("test")

    def files(block: slice) -> Array:
        """Return, for each file, how many of its rows are trained on, and how many are tested."""
        rows, series, file = numbers(block), table.series[block], np.maximum(table.origin[block] >> LINE_BITS, 0)
        splits = rows < train_stop[series], (rows >= test_first[series]) & (rows < test_stop[series])
        return np.stack([np.bincount(file[own], minlength=len(cleaned.provenance.file_names)) for own in splits])

    trained, tested = passes.total(files, table.narrow_blocks())
    for number in cleaned.unlabelled:
        if tested[number] or not trained[number]:
            raise SeqcutError(
                f"{cleaned.provenance.file_names[number]} has no labels, and only the rows of a training file "
                "may count as normal for that",
                "give it the label column",
                use("make its name the same with", rename="OLD=NEW"),
                use("test only on labelled files with", "test_where"),
            )


def place_as_test(cleaned: Table, options: TableOptions, since: Since | None) -> SplitBorders:
    """Return the borders of new data, whose one split is test.

    It holds all rows, or those ``since`` a moment, or only the end of each timeline where a ``future`` is asked for.
    """
    times, edges, tick = _timelines(cleaned)
    sizes = np.diff(edges)
    if future := options.future:
        first = np.maximum(sizes - (future.rows - future.lead or future.history), 0)
    elif since:
        first = rows_before(times, edges, [_moment(cleaned, options, since.moment, "--from")])[:, 0]
        first = np.where(first < sizes, np.maximum(first - since.history, 0), first)
    else:
        first = np.zeros_like(sizes)
    return _placed(cleaned, ("test",), edges, tick, np.stack([first, first, sizes], axis=1))


def _timelines(cleaned: Table) -> tuple[Array, Array, Array | None]:
    """Return the time of each tick, the ticks between which each timeline lies, and for groups each row's tick."""
    if cleaned.roles.grouped:
        return groups.align(cleaned)
    return cleaned.rows.time, cleaned.edges, None


def _placed(cleaned: Table, splits: tuple[str, ...], edges: Array, tick: Array | None, cuts: Array) -> SplitBorders:
    """Return the borders, given how many ticks into each timeline the three splits end."""
    if tick is not None and cleaned.roles.labels:
        groups.check_labels(cleaned, tick)
    train_stop, val_stop, test_stop = edges[:-1] + cuts.T
    timelines = Timelines(edges[:-1], train_stop, val_stop, test_stop, edges[1:], edges[:-1])
    series = SeriesTable(cleaned.edges[:-1], cleaned.series.group)
    return SplitBorders(splits, series, timelines, cleaned.edges, tick, np.full(len(cleaned.series), NEVER))


def _borders(cleaned: Table, options: TableOptions, times: Array, edges: Array) -> Array:
    """Return how many ticks into each timeline the three parts of ``--split`` end: ``(timelines, 3)``."""
    sizes = np.diff(edges)
    if options.deals:
        return _dealt(sizes, _owners(cleaned, options), options, "groups" if cleaned.roles.grouped else "series")
    # Rows after the last observed target hold only what is known in advance, and belong to no split.
    if (ends := _last_targets(cleaned)) is not None:
        if options.split_by == "time":
            ends[:] = ends.max()
        sizes = bisect(times, edges[:-1], edges[1:], ends + 1) - edges[:-1]
    if options.by_date:
        moments = [_moment(cleaned, options, text, "--split") for text in options.split]
    elif options.split_by == "each" or len(sizes) == 1:
        return borders(np.maximum(sizes - options.fold_ends_sooner, 0), options.split, "rows", options.fixed_span)
    else:
        shared = distinct({"time": times})["time"]
        count = len(shared) if ends is None else rows_before(shared, np.array([0, len(shared)]), [ends[0] + 1])[0, 0]
        count = max(count - options.fold_ends_sooner, 0)
        cuts = borders(np.array([count]), options.split, "timestamps", options.fixed_span)[0]
        moments = [int(shared[cut]) for cut in cuts if cut < len(shared)]
    return np.minimum(
        np.column_stack([rows_before(times, edges, moments), *[sizes] * (3 - len(moments))]), sizes[:, None]
    )


def _last_targets(cleaned: Table) -> Array | None:
    """Return the time of each timeline's last observed target, or None if no row lacks all its targets."""
    table, roles, group = cleaned.rows, cleaned.roles, cleaned.series.group
    if not roles.targets or not set(roles.targets) <= set(cleaned.missing):
        return None

    def lasts(block: slice) -> tuple[Array, Array]:
        rows = np.flatnonzero(~np.isnan(table.values[block][:, roles.places(roles.targets)]).all(axis=1))
        rows = rows[np.roll(changes(table.series[block][rows]), -1)]
        return table.series[block][rows], table.time[block][rows]

    ends = np.full(group.max() + 1, -NEVER)
    for series, time in passes.each(lasts, table.blocks()):
        np.maximum.at(ends, group[series], time)
    return ends if ends.max() > -NEVER else None


def _owners(cleaned: Table, options: TableOptions) -> Array:
    """Return, for each timeline, the number of the unit with which it is dealt, such as the person who was recorded.

    That unit is the first id column, unless it holds the label or chooses a split.
    """
    roles, series = cleaned.roles, cleaned.series
    if roles.grouped or len(roles.ids) == 1:
        return np.arange(series.group.max() + 1)
    ids = [name.casefold() for name in roles.ids]
    if options.split_by == "series":
        choosing = (phrases.condition(text, "").column for text in (options.val_where, options.test_where) if text)
        passed_over = {name.casefold() for name in (*roles.labels, *choosing)}
        first = next((place for place, name in enumerate(ids) if name not in passed_over), len(ids) - 1)
        # A last id, such as a file's name, may recur under each label without being the same thing.
        places = [first] if first < len(ids) - 1 else list(range(len(ids)))
    else:
        places = [ids.index(name.strip().casefold()) for name in options.split_by.split(",")]
    numbered: dict[tuple[str, ...], int] = {}
    cells = (id_cells(name, len(ids)) for name in series.ids)
    return np.array([numbered.setdefault(tuple(own[place] for place in places), len(numbered)) for own in cells])


def _dealt(sizes: Array, owners: Array, options: TableOptions, unit: str) -> Array:
    """Deal whole owners to each part. Those that have no ticks, since a column has claimed them, take no place."""
    total = int(owners.max()) + 1
    turn = order.random_state(options.split_seed, order.Stream.SERIES).permutation(total)
    tested = np.zeros(total, bool)
    if options.fold_of_series:
        number, count = options.fold_of_series
        if count > total:
            by_all = use("deal each series by itself with", split_by=options.id) if total < len(sizes) else ""
            raise SeqcutError(f"{total:,} {unit} cannot make {count:,} folds", by_all, add(split_by="time"))
        tested = turn % count == number
    left = np.flatnonzero((np.bincount(owners, sizes) > 0) & ~tested)
    place = np.full(total, total)
    place[left[np.argsort(turn[left])]] = np.arange(len(left))
    cuts = (place[owners, None] < borders(np.array([len(left)]), options.split, unit)) * sizes[:, None]
    cuts[tested[owners], 2] = sizes[tested[owners]]
    return cuts


def _lead(cleaned: Table, instant: int) -> int:
    """Return how far the wall clock is ahead of UTC at an instant; where the rows cannot tell, the least that it may
    be.
    """
    table, zone = cleaned.rows, cleaned.axis.clock.zone
    if table.offset is None:
        return 0
    if zone:
        return int(zones.offsets(np.array([instant]), zone)[0]) * SECOND
    offset, time = table.offset, table.time

    def least(block: slice) -> tuple[bool, int]:
        exact = offset[block][time[block] == instant]
        return not len(exact), int((exact if len(exact) else offset[block]).min())

    return passes.total(least, table.narrow_blocks(), min)[1] * SECOND


def _moment(cleaned: Table, options: TableOptions, text: str, flag: str) -> int:
    """Return the first instant of the data at or after a moment, which is on the wall clock unless it has an offset."""
    table, clock = cleaned.rows, cleaned.axis.clock
    wanted, absolute = read_moment(text, flag, clock, zoned=table.offset is not None)
    if (bin_of := cleaned.axis.bin_of(options.snap)) and clock.kind == "dates":
        # The bin that a border falls in holds readings from after it, so all of that bin belongs to the later split.
        wanted = bin_of(np.array([wanted + (_lead(cleaned, wanted) if absolute else 0)]))[0]
    elif absolute:
        return wanted
    return passes.total(
        lambda block: int(table.time[block].min(initial=NEVER, where=table.wall(block) >= wanted)),
        table.narrow_blocks(),
        min,
    )
