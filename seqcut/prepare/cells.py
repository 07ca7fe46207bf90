"""Cell by cell: static columns, labels of groups, and the ``--missing`` policies."""

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError, quote
from seqcut.core.options import Options
from seqcut.core.scaler import Scaler
from seqcut.prepare import spacing
from seqcut.prepare.axis import Axis, Series
from seqcut.prepare.read import Reading
from seqcut.prepare.table import Table, collect, column_of, length, row_blocks, rows_of, sort, with_previous


def spread_static(reading: Reading, series: Series) -> None:
    """A static value may be given on any of its series' rows, and then holds for all."""
    table, roles = reading.table, reading.roles
    for name, place in zip(roles.static, roles.places(roles.static), strict=True):
        value = np.full(len(series.group), np.nan)
        for part in row_blocks(table):
            own, cells = table["series"][part], table["values"][part, place]
            news = np.flatnonzero(~np.isnan(cells) & np.isnan(value[own]))
            firsts = news[np.unique(own[news], return_index=True)[1]]
            value[own[firsts]] = cells[firsts]
            if (differs := ~np.isnan(cells) & (cells != value[own])).any():
                row = part.start + int(differs.argmax())
                whose = f" in series {quote(series.name(table['series'][row]))}" if series.ids else ""
                raise SeqcutError(
                    f"{reading.where(row)}: the static column {quote(name)} changes to "
                    f"{quote(reading.cell(row, [name]))}{whose}",
                    "make it one of the --features or --known, or check --id",
                )
        for part in row_blocks(table):
            table["values"][part, place] = value[table["series"][part]]


def check_group_labels(reading: Reading) -> None:
    table, first = reading.table, len(reading.roles.inputs)

    def labelled(part: slice) -> Table:
        labels = table["values"][part, first:]
        block = {"tick": table["tick"][part], "row": np.arange(part.start, part.stop), "values": labels}
        return rows_of(block, np.all(~np.isnan(labels), axis=1))

    by_moment = sort(collect(map(labelled, row_blocks(table))), ["tick"])
    for rows in map(with_previous, row_blocks(by_moment)):
        block = rows_of(by_moment, rows)
        if (clash := (np.diff(block["tick"]) == 0) & np.diff(block["values"], axis=0).any(axis=1)).any():
            one, other = block["row"][clash.argmax() :][:2]
            raise SeqcutError(
                f"{reading.where(other)}: the label differs from that of {reading.where(one)}, "
                "in the same group at the same time",
                "give the members of a group one label, or drop --group to label each series",
            )


def _absent(table: Table, part: slice) -> Array:
    """Missing cells. Rows beyond the end of the data have none: they are to be forecast."""
    absent = np.isnan(table["values"][part])
    if "future" in table:
        absent[table["future"][part]] = False
    return absent


def count_missing(reading: Reading) -> Array:
    """Per column."""
    counts = np.zeros(len(reading.roles.values), np.int64)
    for part in row_blocks(reading.table):
        if (absent := _absent(reading.table, part)).any():
            counts += absent.sum(axis=0)
    return counts


def treat_missing(reading: Reading, options: Options, axis: Axis, means: Scaler | None, series: Series) -> None:
    """Fill what the policy fills, and add the columns ``observed`` and ``usable``."""
    table, roles = reading.table, reading.roles
    inputs = len(roles.inputs)
    if options.missing == "error":
        part = next(part for part in row_blocks(table) if _absent(table, part).any())
        row, place = np.argwhere(_absent(table, part))[0] + (part.start, 0)
        raise SeqcutError(
            f"{reading.where(row)}: column {quote(roles.values[place])} is missing or infinite "
            f"at {spacing.shown(table, row, axis.step)}",
            "choose --missing drop, ffill, mean or keep",
        )
    if options.masked:
        table["observed"] = column_of(~np.isnan(table["values"][part, :inputs]) for part in row_blocks(table))
    if options.missing in ("ffill", "mean"):
        centers = means.table(roles.inputs, series.ids)[0] if means else None
        for part in row_blocks(table):
            if not table["observed"][part].all():
                reading.changes["filled_cells"] += _fill(table, part, options.max_fill, centers)
    if options.missing == "keep":
        for place in roles.places([name for name in roles.inputs if name in roles.coded]):
            for part in row_blocks(table):
                table["values"][part, place] = np.nan_to_num(table["values"][part, place])
    # A label is never filled or kept.
    needed = slice(inputs if options.missing == "keep" else 0, None)
    table["usable"] = column_of(np.all(~_absent(table, part)[:, needed], axis=1) for part in row_blocks(table))
    reading.changes["unusable_rows"] += sum(int((~table["usable"][part]).sum()) for part in row_blocks(table))


def _fill(table: Table, part: slice, longest: int, means: Array | None) -> int:
    """Fill the block's holes of at most ``longest`` rows: with ``means``, else with the value before."""
    around = slice(max(part.start - longest - 1, 0), min(part.stop + longest + 1, length(table)))
    observed, opens = table["observed"][around], table["opens"][around]
    if "future" in table:
        observed = observed | table["future"][around, None]
    inside = slice(part.start - around.start, part.stop - around.start)
    filled = 0
    for place in np.flatnonzero(~observed[inside].all(axis=0)):
        hole = ~observed[:, place]
        # Holes end at the ends of a stretch, and nothing is carried across a gap.
        begins = hole & (opens | ~np.append(False, hole[:-1]))
        firsts, number = np.flatnonzero(begins), np.cumsum(begins) - 1
        sizes = np.bincount(number[hole])
        rows = inside.start + np.flatnonzero(hole[inside])
        rows = rows[sizes[number[rows]] <= longest]
        column = table["values"][around, place]
        if means is None:
            rows = rows[~opens[firsts[number[rows]]]]
            column[rows] = column[firsts[number[rows]] - 1]
        else:
            column[rows] = means[table["series"][around][rows] if len(means) > 1 else 0, place]
        filled += len(rows)
    return filled
