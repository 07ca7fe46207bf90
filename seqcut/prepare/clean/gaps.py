"""Finding the gaps in a sorted table, and ``--gaps``."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array, blocks, offsets, owner
from seqcut.core.axis import Axis
from seqcut.core.errors import SeqcutError, counted
from seqcut.core.options import UNLIMITED, Cleaning
from seqcut.core.report import notice
from seqcut.core.step import Step, wall_clock
from seqcut.prepare.clean.value import Gaps
from seqcut.prepare.shape.value import Legend
from seqcut.prepare.table import spacing, zones
from seqcut.prepare.table.blocks import Table, numbers, opens, rows_of
from seqcut.prepare.table.spill import column_of

_MOST_INSERTED, _MOST_INSERTED_PER_ROW = 10_000_000, 100


def treat_gaps(
    table: Table, legend: Legend, axis: Axis, options: Cleaning, counts: Counter[str], end: int | None
) -> tuple[Table, Gaps]:
    """The table under the policy, with ``opens``, and the gaps that it had. Series go on to the row ``end``."""
    step = axis.step
    gaps, after_first = (Gaps(), 0) if options.mode == "rows" and options.gaps == "ignore" else _find(table, step)
    counts["ignored_gaps" if options.gaps == "ignore" else "gaps"] += gaps.count
    if gaps.off_grid and options.gaps != "ignore" and not options.snap and not step.on_wall:
        spacing_now, share = spacing.typical(table)
        gaps = replace(gaps, scatter=share >= 0.7 and 10 * gaps.off_grid > len(table))
    if gaps.scatter:
        notice(
            f"the spacings scatter round {spacing.made_round(spacing_now, step.unit == 'count')}; "
            "--snap moves each stamp to that grid"
        )
    elif gaps.off_grid and options.gaps != "ignore":
        notice(
            f"{counted(gaps.off_grid, 'spacing')} off the grid of {step}; "
            "--resample STEP averages readings onto a grid, and --gaps ignore takes them as they come"
        )
    if gaps.count and options.gaps == "error":
        raise SeqcutError(
            f"{legend.origins.where(table.origin[after_first])}: a gap {_between(table, step, after_first)}, "
            f"where the step is {step} ({gaps.count:,} in all)",
            "choose --gaps break, fill or ignore, or set the step with --freq",
        )
    if (gaps.count or end is not None) and options.gaps == "fill":
        rows, table = len(table), _filled(table, axis, options.max_fill if end is None else UNLIMITED, end)
        counts["inserted_rows"] += len(table) - rows
    return with_opens(table, step, whole=not gaps.count or options.gaps == "ignore"), gaps


def _between(table: Table, step: Step, row: int) -> str:
    return f"between {table.shown(row - 1, step)} and {table.shown(row, step)}"


def _find(table: Table, step: Step) -> tuple[Gaps, int]:
    """The gaps, and the row after the first."""
    count = off_grid = widest = after_widest = after_first = 0
    for part in table.narrow_blocks():
        distance = spacing.distances(table, step, part)
        rows = np.flatnonzero((distance != step.size) & (distance >= 0))
        if len(rows):
            distance = distance[rows]
            after_first = after_first or part.start + int(rows[0])
            count += len(rows)
            off_grid += int(((distance % step.size > 0) | (distance == 0)).sum())
            if distance.max() >= widest:
                widest, after_widest = int(distance.max()), part.start + int(rows[distance.argmax()])
    return Gaps(count, off_grid, _between(table, step, after_widest) if count else ""), after_first


def with_opens(table: Table, step: Step, whole: bool) -> Table:
    """Mark the rows that open a stretch of consecutive times. In a ``whole`` table only each series' first does."""
    marks = (
        opens(part, table.series) if whole else spacing.distances(table, step, part) != step.size
        for part in table.narrow_blocks()
    )
    return replace(table, opens=column_of(marks))


def _filled(table: Table, axis: Axis, longest: int, end: int | None) -> Table:
    step, rows = axis.step, len(table)

    def holes(part: slice) -> Array:
        distance = spacing.distances(table, step, slice(part.start, min(part.stop + 1, rows)))
        distance = np.append(distance, -1)[1 : part.stop - part.start + 1]
        steps, rest = np.divmod(distance, step.size)
        holes = np.where((rest == 0) & (steps > 1) & (steps - 1 <= longest), steps - 1, 0)
        if end is not None:
            lasts = np.flatnonzero(distance < 0)
            span = step.positions(*table.times(np.array([end]))) - step.positions(*table.times(part.start + lasts))
            holes[lasts] = np.maximum((span + step.slack) // (step.period or step.size), 0)
        return holes

    inserted = sum(int(holes(part).sum()) for part in blocks(rows))
    if inserted > max(_MOST_INSERTED, _MOST_INSERTED_PER_ROW * rows):
        raise SeqcutError(
            f"{'--gaps fill' if end is None else '--zero-fill'} would add {inserted:,} rows to the {rows:,} "
            "that were read",
            f"{'lower --max-fill' if end is None else 'choose a longer step with --resample'}, "
            "and look for a mistyped date with seqcut inspect",
        )
    return Table.collect(with_rows_inserted(table, axis, holes)) if inserted else table


def with_rows_inserted(table: Table, axis: Axis, after: Callable[[slice], Array]) -> Iterator[Table]:
    """The table with ``after(block)`` empty rows, a step apart, following each row."""
    for part in table.blocks():
        edges = offsets(after(part) + 1)
        for made in blocks(int(edges[-1]), table.values.shape[1]):
            places = numbers(made)
            source = owner(edges, places)
            block = rows_of(table.columns(), part.start + source)
            steps = places - edges[source]
            new = np.flatnonzero(steps)
            block["values"][new] = np.nan
            block["time"][new], offset = later(*table.times(part.start + source[new]), axis, steps[new])
            if offset is not None:
                block["offset"][new] = offset
            yield Table(**block)


def later(time: Array, offset: Array | None, axis: Axis, steps: Array) -> tuple[Array, Array | None]:
    """The instants and offsets that lie some steps after these."""
    step, zone = axis.step, axis.clock.zone
    if step.on_wall and offset is not None:
        return zones.from_wall_clock(step.advance(wall_clock(time, offset), steps), offset, zone)
    time = step.advance(time, steps)
    return time, zones.offsets(time, zone) if zone else offset
