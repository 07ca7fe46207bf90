"""Finding the gaps in a sorted table, and treating them as ``--gaps`` says."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, offsets, stretch_of_each
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, opens, rows_of
from seqcut.ingest.guess import spacing
from seqcut.ingest.steps.clean.cells import last_row
from seqcut.ingest.steps.clean.moment import rows_at
from seqcut.ingest.steps.clock_changes import later_as_the_rows_show
from seqcut.ingest.steps.draft import Draft, Later, TableInfo
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, choose, lower, use
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted, listing
from seqcut.options.table import UNLIMITED, TableOptions
from seqcut.table.rows import LongTable, distances, distances_to_the_next
from seqcut.time import zones
from seqcut.time.axis import Axis, Gaps
from seqcut.time.step import Step

# Filling is refused if the rows that it would add exceed both of these limits.
_MOST_INSERTED = 10_000_000
_MOST_INSERTED_PER_ROW = 100


def apply_gap_policy(draft: Draft) -> Draft:
    """Find the gaps, treat them as ``--gaps`` says, and mark the rows that follow one."""
    table, options, step = draft.rows, draft.options, draft.axis.step
    gaps = _checked_gaps(draft)
    count = gaps.count - _ended_before_the_moment(draft, gaps)
    draft.counts["ignored_gaps" if options.gaps == "ignore" else "gaps"] += count
    # Under --zero-fill an absent row means 0, so every series goes on to the table's latest time.
    end = last_row(draft) if draft.info.roles.zeroes_what_is_predicted else None
    if options.gaps == "fill" and (gaps.count or end is not None):
        longest = options.max_fill if end is None else UNLIMITED
        table = _with_gaps_filled(table, draft.axis, longest, end)
        draft.counts["inserted_rows"] += len(table) - len(draft.rows)
    unbroken = not gaps.count or options.gaps == "ignore"
    return replace(draft, rows=with_opens(table, step, unbroken), gaps=gaps)


def _ended_before_the_moment(draft: Draft, gaps: Gaps) -> int:
    """Return how many of the ``gaps`` lead up to the moment of ``--at``. As of that moment, their series have ended."""
    if not draft.at or not gaps.count:
        return 0
    table, step = draft.rows, draft.axis.step
    moment_rows = rows_at(table, draft.at[0])
    edges = table.series_edges()
    # A series that has not begun has its first row at the moment, and the gap after that row is none either.
    later_rows = np.where(moment_rows > edges[:-1], moment_rows, moment_rows + 1)
    later_rows = later_rows[later_rows < edges[1:]]
    pairs = np.stack([later_rows - 1, later_rows], axis=1).ravel()
    return int(np.count_nonzero(step.distances(*table.times(pairs))[::2] > step.size))


def refuse_gaps_before_the_moment(draft: Draft) -> Draft:
    """Under ``--at``, apply ``--gaps error`` to the input's own rows, and switch to ``--gaps break`` for later steps.

    The row that ``--at`` adds may lie well past a series' end, and that gap is not an error.
    """
    if not draft.at or draft.options.gaps != "error":
        return draft
    _checked_gaps(draft)
    return replace(draft, options=replace(draft.options, gaps="break"))


def _checked_gaps(draft: Draft) -> Gaps:
    """Return the gaps. Rows that lie off the grid get a notice, and under ``--gaps error`` the first gap is refused."""
    table, info, options, step = draft.rows, draft.info, draft.options, draft.axis.step
    if options.independent_rows and options.gaps == "ignore":
        return Gaps()
    gaps, after_first = _find_gaps(table, step)
    several_steps = gaps.count and not options.zero_fill and _check_other_steps(table, info, step, options)
    if gaps.off_grid and options.gaps != "ignore" and not several_steps:
        gaps = replace(gaps, scatter=_report_off_grid(table, step, gaps, options.snap))
    if gaps.count and options.gaps == "error":
        raise SeqcutError(
            f"{info.origins.where(table.origin[after_first])}: a gap {_gap_text(table, step, after_first)}, "
            f"where the step is {step} ({gaps.count:,} in all)",
            choose("gaps", "break", "fill", "ignore"),
            use("set the step with", "freq"),
        )
    return gaps


def _check_other_steps(table: LongTable, info: TableInfo, step: Step, options: TableOptions) -> bool:
    """Return whether some series have another step than the table's.

    Such series are refused, unless ``--gaps`` is given or gaps are ignored. Then there is only a warning.
    """
    if len(info.series) > 1:
        others = spacing.other_steps(table, step, len(info.series))
    else:
        others = {}
    if others:
        named = (
            f"{other_step} in {listing([info.series.ids[n] for n in series], 3)}"
            for other_step, series in others.items()
        )
        message = f"the series have different steps: {step} in most rows, but {', and '.join(named)}"
        longest = max([step, *others], key=lambda other_step: other_step.nominal)
        advice = use("bring them to one with", resample=str(longest)), use("choose series of one step with", "where")
        if "gaps" not in options.given and options.gaps != "ignore":
            raise SeqcutError(message, *advice, add(gaps="ignore").when("the rows come at any times, as visits do"))
        warn(message, *advice)
    return bool(others)


def _report_off_grid(table: LongTable, step: Step, gaps: Gaps, snapped: bool) -> bool:
    """Report the spacings that are not whole steps, and suggest an option that helps.

    Return whether the times only jitter around a grid. ``snapped`` is true if ``--snap`` was given.
    """
    if not snapped and not step.on_wall and 10 * gaps.off_grid > len(table):
        typical, share = spacing.typical(table)
        if share >= 0.7:
            grid = spacing.round_step(typical, step.unit == "count")
            notice(f"the spacings scatter round {grid}", use("", "snap").then("moves each stamp to that grid"))
            return True
    notice(
        f"{counted(gaps.off_grid, 'spacing')} off the grid of {step}",
        use("", resample="STEP").then("averages readings onto a grid"),
        use("", gaps="ignore").then("takes them as they come"),
    )
    return False


def _gap_text(table: LongTable, step: Step, row: int) -> str:
    """Return the words that name the gap before ``row`` in a message."""
    return f"between {table.shown(row - 1, step)} and {table.shown(row, step)}"


class _GapTally(NamedTuple):
    """The counts and positions of the gaps among some consecutive rows."""

    gaps: int = 0
    off_grid: int = 0  # how many of the gaps are zero, or not a whole number of steps
    after_first: int = 0  # the row after the first gap
    widest: tuple[int, int] = (0, 0)  # the size of the widest gap, and the row after it

    def then(self, later: "_GapTally") -> "_GapTally":
        """Return the tally of these rows together with the rows that follow them."""
        after_first = self.after_first or later.after_first
        widest = max(self.widest, later.widest, key=lambda gap: gap[0])  # Of equally wide ones, the first stays.
        return _GapTally(self.gaps + later.gaps, self.off_grid + later.off_grid, after_first, widest)


def _find_gaps(table: LongTable, step: Step) -> tuple[Gaps, int]:
    """Return a summary of the gaps, and the row after the first gap."""

    def within(block: slice) -> _GapTally:
        distance = distances(table, step, block)
        rows = np.flatnonzero((distance != step.size) & (distance >= 0))
        if not len(rows):
            return _GapTally()
        distance = distance[rows]
        rows = block.start + rows
        off_grid = int(((distance % step.size > 0) | (distance == 0)).sum())
        return _GapTally(len(rows), off_grid, int(rows[0]), (int(distance.max()), int(rows[distance.argmax()])))

    tally = passes.total(within, table.narrow_blocks(), _GapTally.then)
    widest = _gap_text(table, step, tally.widest[1]) if tally.gaps else ""
    return Gaps(tally.gaps, tally.off_grid, widest), tally.after_first


def with_opens(table: LongTable, step: Step, unbroken: bool) -> LongTable:
    """Return the table with ``opens`` set, which marks the first row of each run of consecutive times.

    If ``unbroken`` is true, gaps are absent or ignored, so only the first row of each series is marked.
    """

    def marks(block: slice) -> Array:
        if unbroken:
            return opens(block, table.series)
        return distances(table, step, block) != step.size

    return replace(table, opens=passes.computed(marks, table.narrow_blocks()))


def _with_gaps_filled(table: LongTable, axis: Axis, longest: int, end: int | None) -> LongTable:
    """Return the table with empty rows in each gap that lacks a whole number of rows, and at most ``longest``.

    If ``end`` is given, every series is also extended to the time of that row.
    """
    step = axis.step
    rows = len(table)
    if end is None:
        final = None
    else:
        # A day that is open by exception has the position of the next usual day, which is yet to come.
        is_exception = ~step.is_usual_day(table.wall(slice(end, end + 1)))
        final = step.positions(*table.times(slice(end, end + 1))) - is_exception

    def rows_to_add(block: slice) -> Array:
        """Return how many empty rows to insert after each row of the block."""
        distance = distances_to_the_next(table, step, block)
        steps, rest = np.divmod(distance, step.size)
        holes = np.where((rest == 0) & (steps > 1) & (steps - 1 <= longest), steps - 1, 0)
        if final is not None:
            lasts = np.flatnonzero(distance < 0)
            span = final - step.positions(*table.times(block))[lasts]
            holes[lasts] = np.maximum((span + step.slack) // (step.period or step.size), 0)
        return holes

    inserted = passes.total(lambda block: int(rows_to_add(block).sum()), blocks(rows))
    if inserted > max(_MOST_INSERTED, _MOST_INSERTED_PER_ROW * rows):
        raise SeqcutError(
            f"{'--gaps fill' if end is None else '--zero-fill'} would add {inserted:,} rows to the {rows:,} "
            "that were read",
            "look for a mistyped date with seqcut inspect",
            lower("max_fill") if end is None else use("choose a longer step with", "resample"),
        )
    if inserted:
        return with_rows_inserted(table, axis, rows_to_add, later_as_the_rows_show(table, axis))
    return table


def with_rows_inserted(
    table: LongTable, axis: Axis, rows_to_add: Callable[[slice], Array], later: Later | None = None
) -> LongTable:
    """Return the table with empty rows inserted.

    ``rows_to_add`` takes a block and returns how many rows to insert after each of its rows. The new rows are
    one step apart, unless ``later`` gives their times.
    """

    def expand(part: slice) -> Iterator[Arrays]:
        original = table[part]
        edges = offsets(rows_to_add(part) + 1)
        for output in blocks(int(edges[-1]), table.values.shape[1]):
            places = numbers(output)
            source = stretch_of_each(edges, output)
            block = rows_of(original.columns(), source)
            steps = places - edges[source]
            new = np.flatnonzero(steps)
            block["values"][new] = np.nan
            times = original.times(source[new])
            if later:
                block["time"][new], offset = later(original.series[source[new]], times, steps[new])
            else:
                block["time"][new], offset = zones.later(*times, axis, steps[new])
            if offset is not None:
                block["offset"][new] = offset
            yield block

    return LongTable(**passes.gathered(expand, table.blocks()))
