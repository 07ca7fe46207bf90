"""Finding the gaps in a sorted table, and ``--gaps``."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, offsets, owner
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, opens, rows_of
from seqcut.ingest.guess import spacing
from seqcut.ingest.steps.clean.cells import last_row
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import choose, lower, use
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted, listing
from seqcut.options.table import UNLIMITED, TableOptions
from seqcut.table.rows import LongTable, distances
from seqcut.time import zones
from seqcut.time.axis import Axis, Gaps
from seqcut.time.step import Step

_MOST_INSERTED, _MOST_INSERTED_PER_ROW = 10_000_000, 100


def apply_gap_policy(draft: Draft) -> Draft:
    """Find the gaps, treat them as ``--gaps`` says, and mark the rows that follow one."""
    table, options, step = draft.rows, draft.options, draft.axis.step
    gaps = _checked_gaps(draft)
    draft.counts["ignored_gaps" if options.gaps == "ignore" else "gaps"] += gaps.count
    # Where an absent row is 0, every series goes on to the table's last moment.
    end = last_row(draft) if draft.info.roles.zeroed else None
    if options.gaps == "fill" and (gaps.count or end is not None):
        table = _filled(table, draft.axis, options.max_fill if end is None else UNLIMITED, end)
        draft.counts["inserted_rows"] += len(table) - len(draft.rows)
    return replace(draft, rows=with_opens(table, step, whole=not gaps.count or options.gaps == "ignore"), gaps=gaps)


def refuse_gaps_before_the_moment(draft: Draft) -> Draft:
    """Apply ``--gaps error`` to the file's own rows. The row that ``--at`` adds may follow a series' end."""
    if not draft.at or draft.options.gaps != "error":
        return draft
    _checked_gaps(draft)
    return replace(draft, options=replace(draft.options, gaps="break"))


def _checked_gaps(draft: Draft) -> Gaps:
    """Return the gaps. Rows that lie off the grid get a notice, and under ``--gaps error`` the first gap is refused."""
    table, info, options, step = draft.rows, draft.info, draft.options, draft.axis.step
    if options.independent_rows and options.gaps == "ignore":
        return Gaps()
    gaps, after_first = _find(table, step)
    several_steps = gaps.count and not options.zero_fill and _check_other_steps(table, info, step, options)
    if gaps.off_grid and options.gaps != "ignore" and not several_steps:
        gaps = replace(gaps, scatter=_tell_off_grid(table, step, gaps, options.snap))
    if gaps.count and options.gaps == "error":
        raise SeqcutError(
            f"{info.origins.where(table.origin[after_first])}: a gap {_between(table, step, after_first)}, "
            f"where the step is {step} ({gaps.count:,} in all)",
            choose("gaps", "break", "fill", "ignore"),
            use("set the step with", "freq"),
        )
    return gaps


def _check_other_steps(table: LongTable, info: TableInfo, step: Step, options: TableOptions) -> bool:
    """Refuse series that keep to another step than the table's, unless ``--gaps`` is given. Return whether any do."""
    if len(info.series) > 1:
        others = spacing.other_steps(table, step, len(info.series))
    else:
        others = {}
    if others:
        named = (f"{own} in {listing([info.series.ids[n] for n in series], 3)}" for own, series in others.items())
        message = f"the series have different steps: {step} in most rows, but {', and '.join(named)}"
        longest = max([step, *others], key=lambda own: own.nominal)
        advice = use("bring them to one with", resample=str(longest)), use("choose series of one step with", "where")
        if "gaps" not in options.said and options.gaps != "ignore":
            raise SeqcutError(message, *advice)
        warn(message, *advice)
    return bool(others)


def _tell_off_grid(table: LongTable, step: Step, gaps: Gaps, snapped: bool) -> bool:
    """Say what helps rows that lie no whole steps apart, and return whether they only scatter round a grid."""
    if not snapped and not step.on_wall and 10 * gaps.off_grid > len(table):
        typical, share = spacing.typical(table)
        if share >= 0.7:
            grid = spacing.made_round(typical, step.unit == "count")
            notice(f"the spacings scatter round {grid}", use("", "snap").then("moves each stamp to that grid"))
            return True
    notice(
        f"{counted(gaps.off_grid, 'spacing')} off the grid of {step}",
        use("", resample="STEP").then("averages readings onto a grid"),
        use("", gaps="ignore").then("takes them as they come"),
    )
    return False


def _between(table: LongTable, step: Step, row: int) -> str:
    return f"between {table.shown(row - 1, step)} and {table.shown(row, step)}"


class _Found(NamedTuple):
    """The gaps among some rows."""

    gaps: int = 0
    off_grid: int = 0
    after_first: int = 0
    widest: tuple[int, int] = (0, 0)  # its size, and the row after it

    def then(self, later: "_Found") -> "_Found":
        after_first, widest = self.after_first or later.after_first, max(self.widest, later.widest)
        return _Found(self.gaps + later.gaps, self.off_grid + later.off_grid, after_first, widest)


def _find(table: LongTable, step: Step) -> tuple[Gaps, int]:
    """Return the gaps, and the row after the first."""

    def within(block: slice) -> _Found:
        distance = distances(table, step, block)
        if not len(rows := np.flatnonzero((distance != step.size) & (distance >= 0))):
            return _Found()
        distance, rows = distance[rows], block.start + rows
        off_grid = int(((distance % step.size > 0) | (distance == 0)).sum())
        return _Found(len(rows), off_grid, int(rows[0]), (int(distance.max()), int(rows[distance.argmax()])))

    found = passes.total(within, table.narrow_blocks(), _Found.then)
    return Gaps(
        found.gaps, found.off_grid, _between(table, step, found.widest[1]) if found.gaps else ""
    ), found.after_first


def with_opens(table: LongTable, step: Step, whole: bool) -> LongTable:
    """Mark the rows that open a stretch of consecutive times. In a ``whole`` table only each series' first does."""

    def marks(block: slice) -> Array:
        if whole:
            return opens(block, table.series)
        return distances(table, step, block) != step.size

    return replace(table, opens=passes.computed(marks, table.narrow_blocks()))


def _filled(table: LongTable, axis: Axis, longest: int, end: int | None) -> LongTable:
    step, rows = axis.step, len(table)
    if end is None:
        final = None
    else:
        final = step.positions(*table.times(slice(end, end + 1)))

    def holes(block: slice) -> Array:
        distance = distances(table, step, slice(block.start, min(block.stop + 1, rows)))
        distance = np.append(distance, -1)[1 : block.stop - block.start + 1]
        steps, rest = np.divmod(distance, step.size)
        holes = np.where((rest == 0) & (steps > 1) & (steps - 1 <= longest), steps - 1, 0)
        if final is not None:
            lasts = np.flatnonzero(distance < 0)
            span = final - step.positions(*table.times(block))[lasts]
            holes[lasts] = np.maximum((span + step.slack) // (step.period or step.size), 0)
        return holes

    inserted = passes.total(lambda block: int(holes(block).sum()), blocks(rows))
    if inserted > max(_MOST_INSERTED, _MOST_INSERTED_PER_ROW * rows):
        raise SeqcutError(
            f"{'--gaps fill' if end is None else '--zero-fill'} would add {inserted:,} rows to the {rows:,} "
            "that were read",
            "look for a mistyped date with seqcut inspect",
            lower("max_fill") if end is None else use("choose a longer step with", "resample"),
        )
    if inserted:
        return with_rows_inserted(table, axis, holes)
    return table


def with_rows_inserted(
    table: LongTable, axis: Axis, after: Callable[[slice], Array], later: Callable[..., Any] = zones.later
) -> LongTable:
    """Return the table with ``after(block)`` empty rows following each row. ``later`` gives their times."""

    def made_of(part: slice) -> Iterator[Arrays]:
        own, edges = table[part], offsets(after(part) + 1)
        for made in blocks(int(edges[-1]), table.values.shape[1]):
            places = numbers(made)
            source = owner(edges, places)
            block = rows_of(own.columns(), source)
            steps = places - edges[source]
            new = np.flatnonzero(steps)
            block["values"][new] = np.nan
            block["time"][new], offset = later(*own.times(source[new]), axis, steps[new])
            if offset is not None:
                block["offset"][new] = offset
            yield block

    return LongTable(**passes.gathered(made_of, table.blocks()))
