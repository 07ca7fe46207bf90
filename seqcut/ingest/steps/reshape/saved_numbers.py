"""Comparing the numbers of new rows with those of an existing dataset: their units, and their marks of thousands."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.parsing.numbers import Kind, decimal_evidence, kind
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.parsing.side_tables import hints_for
from seqcut.ingest.parsing.units import are_the_same
from seqcut.ingest.steps.reshape.typed_draft import TypedDraft
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import number_as_written, quote
from seqcut.table.rows import LongTable
from seqcut.table.settings import Settings

_MOST_GROWTH = 10  # New readings are taken to be at most so many times as large as the dataset's largest.
_LARGEST_SHARE = 2


def check_units(draft: TypedDraft) -> TypedDraft:
    """Save the unit or the sign that goes with the numbers of a column, and refuse another one than was saved."""
    units = dict(draft.settings.units)
    for typed in (draft.raw.data, *draft.raw.joined):
        _refuse_shares_for_percentages(typed, draft.settings)
        for name, unit in typed.writing.units.items():
            saved = units.setdefault(name, unit)
            if not are_the_same(unit, saved):
                raise SeqcutError(
                    f"{typed.origins.schemas[0].name} gives column {quote(name)} in {quote(unit)}, "
                    f"and the dataset's file gave it in {quote(saved)}",
                    f"export it in {quote(saved)}",
                    "write the numbers without their unit if both mean the same",
                )
    return replace(draft, settings=replace(draft.settings, units=units))


def _refuse_shares_for_percentages(typed: TypedTable, settings: Settings) -> None:
    """Refuse 0.25 where the dataset's file had 25%, and the reverse. A spreadsheet exports the same cell as either."""
    for place, name in enumerate(typed.wanted.values):
        has_sign = typed.writing.signs.get(name) == "%"
        if name not in settings.ranges or has_sign == (settings.units.get(name) == "%"):
            continue
        old, new = max(map(abs, settings.ranges[name])), _largest(typed.table, place)
        percentage, share = (new, old) if has_sign else (old, new)
        if 0 < share < _LARGEST_SHARE < percentage and percentage > _MOST_GROWTH * share:
            raise SeqcutError(
                f"{typed.origins.schemas[0].name} has numbers up to {number_as_written(new)}{'%' * has_sign} in column "
                f"{quote(name)}, and the dataset's file had up to {number_as_written(old)}{'%' * (not has_sign)}",
                "write them as shares, such as 0.25" if has_sign else "write them with their percent sign, as in 25%",
            )


def _largest(table: LongTable, place: int) -> float:
    """Return the largest absolute value of a column, or 0 if it is empty."""
    return passes.total(
        lambda block: np.fmax.reduce(np.abs(table.values[block, place]), initial=0), table.blocks(), max
    )


def refuse_thousands_read_as_decimals(draft: TypedDraft) -> TypedDraft:
    """Refuse a cell such as 1,757 that was read as 1.757, where the dataset had numbers of the size of 1757."""
    ranges = draft.settings.ranges
    for typed in (draft.raw.data, *draft.raw.joined):
        if not ranges or _shows_its_decimal_mark(typed):
            continue
        for name in typed.writing.marks:
            columns = [name] if name in ranges else draft.settings.pivot_words
            ends = [end for column in columns for end in ranges.get(column, ())]
            if ends and name in typed.wanted.values and _are_small_fractions_unlikely(typed, name, ends):
                _refuse_small_fractions(typed, name, max(map(abs, ends)))
    return draft


def _are_small_fractions_unlikely(typed: TypedTable, name: str, ends: list[float]) -> bool:
    """Return whether the other new numbers, or the ``ends`` of the dataset's range, are whole or far larger."""
    if all(end % 1 == 0 for end in ends):
        return True
    largest = _largest(typed.table, typed.wanted.values.index(name))
    return largest < min(ends) / _MOST_GROWTH or (largest >= 100 and largest % 1 == 0)


def _shows_its_decimal_mark(typed: TypedTable) -> bool:
    """Return whether a table's numbers are typed, or whether a flag or a cell of its first rows gives the mark."""
    if not typed.writing.encoding or typed.origins.files[0].options.given & {"decimal", "thousands"}:
        return True
    schema = typed.origins.schemas[0]
    columns = [*schema.columns, *(schema.melt.columns if schema.melt else ())]
    return bool(decimal_evidence(column.tally for column in columns if column.type is None))


def _refuse_small_fractions(typed: TypedTable, name: str, largest: float) -> None:
    """Refuse a column whose numbers with a fraction could all be thousands, beside a dataset's ``largest`` one."""
    table, place = typed.table, typed.wanted.values.index(name)

    def sizes_of_fractions(block: slice) -> Array:
        sizes = np.abs(table.values[block, place])
        return np.where(sizes > np.floor(sizes), sizes, np.nan)

    def cannot_be_thousands(block: slice) -> Array:
        sizes = sizes_of_fractions(block)
        return (sizes < 1) | (1000 * sizes > _MOST_GROWTH * largest)

    row = passes.first_marked(lambda block: sizes_of_fractions(block) > 0, table.blocks())
    if row is None or passes.some(cannot_be_thousands, table.blocks()):
        return
    cell = typed.origins.cell(table.origin[row], [name])
    if kind(cell) not in (Kind.POINT_OR_THOUSANDS, Kind.COMMA_OR_THOUSANDS):
        return
    mark = "." if "." in cell else ","
    with hints_for(typed.origins.files[0].side):
        raise SeqcutError(
            f"{typed.origins.where(table.origin[row])}: {quote(cell)} in column {quote(name)} may have decimals or "
            f"thousands, and the dataset's numbers there reached {number_as_written(largest)}",
            add(thousands=mark).when(f"it means {cell.replace(mark, '')}"),
            add(decimal=mark).when("it has decimals"),
        )
