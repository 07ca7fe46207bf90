"""The scaled table and the recipe of a recut: those of its parent, or those that the stored table gives anew."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, offsets
from seqcut.engine import passes
from seqcut.engine.lazy import LazyArray
from seqcut.engine.sorting import sort
from seqcut.load.opened import OpenedDataset
from seqcut.make import like
from seqcut.make.pipeline import fit_and_transform
from seqcut.make.stored_table import cleaned_of, table_of
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import quote, spelled
from seqcut.options.split import REFITTING, Options
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable
from seqcut.table.names import NameFinder
from seqcut.table.role_checks import check_series, check_values
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable, distances
from seqcut.table.shuffling import are_to_be_shuffled, shuffled
from seqcut.table.table import Table

SPLIT_AGAIN = "run seqcut split on its input again, with --like and the dataset"
MOVING_BORDERS = frozenset({"split", "split_by", "seed"})
_CHOOSING_FITTED_ROWS = MOVING_BORDERS | {"lead", "delay"}


def changed_options(parent: OpenedDataset, options: Options) -> list[str]:
    """Return the names of those changed options that may give another scaled table than the parent's."""
    old = parent.manifest.requested_options
    names, may_deal_rows = list(REFITTING), _may_deal_rows(parent.recipe.roles, options)
    if options.deals or may_deal_rows:
        names.append("seed")
    if not parent.manifest.applied:
        names.append("lead")  # The scaler leaves out the rows of the lead.
    if _settles_other_series(parent, options):
        names += ["steps", "predict"]
    if _fills_cells(parent) or _fills_gaps(parent):
        names.append("max_fill")
    changed = [n for n in names if getattr(options, n) not in (getattr(old, n), getattr(parent.manifest.options, n))]
    if may_deal_rows and "split_by" in options.said and "split_by" not in parent.manifest.asked:
        changed.append("split_by")  # Giving it, even at its default, keeps the rows in their order.
    return changed


def _fills_cells(parent: OpenedDataset) -> bool:
    return parent.manifest.options.missing in ("ffill", "mean") and bool(parent.manifest.facts.missing)


def _fills_gaps(parent: OpenedDataset) -> bool:
    """Return whether ``--max-fill`` chose among the gaps. With a column of zeros, all of them are filled."""
    had_gaps = "gaps" in parent.manifest.facts.cleaning
    return parent.manifest.options.gaps == "fill" and had_gaps and not parent.recipe.roles.zeroed


def _settles_other_series(parent: OpenedDataset, options: Options) -> bool:
    """Return whether ``--like`` would keep the figures of other series. It keeps those fitted on a whole window."""
    saved = like.saved_by(parent)
    if not saved or saved.refit or options.scale_by == "all":
        return False
    earlier = Earlier(like.recipe_of(saved))
    return earlier.series_fitted_on(options.window.length) != earlier.series_fitted_on(
        parent.manifest.options.window.length
    )


def fitted_anew(parent: OpenedDataset, options: Options, changed: list[str]) -> tuple[ScaledTable, Recipe]:
    """Return the scaled table and the recipe that ``split`` would make of the dataset's cleaned rows."""
    if parent.manifest.applied:
        raise _cannot_change(parent, changed[0], "it was made by apply")
    if not parent.real("recut").table:
        raise _cannot_change(parent, changed[0], "an earlier release stored only its scaled rows")
    moving = [name for name in changed if name in MOVING_BORDERS]
    if moving and parent.recipe.assumes_labels and "test" in options.splits and not options.test_where:
        raise _cannot_change(parent, moving[0], "a file had no labels, and its rows might come to lie in test")
    saved = like.saved_by(parent)
    if saved and saved.stands_in and (of_train := [name for name in changed if name in _CHOOSING_FITTED_ROWS]):
        raise _cannot_change(parent, of_train[0], "an earlier release did not save what --like kept")
    earlier = like.earlier_of(saved, options)
    cleaned = cleaned_of(parent, _roles(parent, options), known_series=len(saved.ids) if saved else 0)
    if "max_fill" in changed and _fills_gaps(parent) and _would_fill_other_gaps(parent, cleaned, options.max_fill):
        raise _cannot_change(parent, "max_fill", f"a limit of {options.max_fill:,} rows may fill other gaps")
    _refuse_releasing_idle_columns(parent, cleaned.roles)
    reordered = _may_deal_rows(cleaned.roles, options)
    if reordered:
        cleaned = _dealt_anew(cleaned, options)
    table, recipe = fit_and_transform(cleaned, options.for_table(), earlier)
    # The files of the parent are of other borders or scales, or may be, so at most its table is copied.
    real = _not_to_copy(table.real) if reordered else table_of(parent).real
    # Only the input files could tell this.
    recipe = replace(recipe, assumes_labels=parent.recipe.assumes_labels)
    return replace(table, arrays=_not_to_copy(table.arrays), real=real), recipe


def _cannot_change(parent: OpenedDataset, name: str, why: str) -> SeqcutError:
    message = f"{parent.folder.name} cannot be recut with another {spelled(name)}"
    if name != "max_fill":
        return SeqcutError(f"{message}: {why}", SPLIT_AGAIN)
    keep = add(max_fill=parent.manifest.options.max_fill).then("to keep its rows as they are filled")
    return SeqcutError(f"{message}, which by default follows --steps: {why}", keep, SPLIT_AGAIN)


def _would_fill_other_gaps(parent: OpenedDataset, cleaned: Table, longest: int) -> bool:
    """Return whether filling gaps of up to ``longest`` rows may give other rows than the parent has stored."""
    table, step, roles = cleaned.rows, cleaned.axis.step, cleaned.roles

    def follows_a_short_gap(block: slice) -> Array:
        steps, rest = np.divmod(distances(table, step, block), step.size)
        return (rest == 0) & (steps > 1) & (steps - 1 <= longest)

    if longest > parent.manifest.options.max_fill:
        return passes.some(follows_a_short_gap, table.narrow_blocks())
    if cleaned.counts["inserted_rows"] <= longest:
        return False
    # The table does not say which rows were inserted. They are empty, but for static values and those of a join.
    places = roles.places([name for name in roles.values if name not in roles.static])

    def begins_a_long_hole(block: slice) -> Array:
        absent = table.absent(slice(block.start, min(block.stop + longest, len(table))))[:, places]
        empty_before = offsets(absent.sum(axis=1) >= (1 if parent.manifest.options.join else len(places)))
        return empty_before[longest + 1 :] - empty_before[: -longest - 1] > longest

    return passes.some(begins_a_long_hole, table.blocks())


def _not_to_copy(arrays: dict[str, LazyArray]) -> dict[str, LazyArray]:
    return {name: replace(array, unfitted=False) for name, array in arrays.items()}


def _roles(parent: OpenedDataset, options: Options) -> Roles:
    """Return the parent's roles, with the columns that the options now log, delay or scale by window."""
    columns = NameFinder(parent.folder.name, [*parent.recipe.roles.values, *parent.manifest.columns.left_out])
    roles = replace(
        parent.recipe.roles,
        logged=columns.named(options.log1p, "--log1p"),
        delayed=tuple((columns.need(name, "--delay"), rows) for name, rows in options.delays.items()),
        by_window=options.scale_by == "window",
    )
    for flag, names in (("log1p", roles.logged), ("delay", dict(roles.delayed))):
        if left_out := [name for name in names if name not in roles.values]:
            raise _cannot_change(parent, flag, f"its table left out column {quote(left_out[0])}")
    check_values(roles)
    check_series(roles, options.for_table())
    return roles


def _refuse_releasing_idle_columns(parent: OpenedDataset, new: Roles) -> None:
    """Refuse to stop naming a constant or a counter that is a default feature only since an option named it."""
    old = parent.recipe.roles
    released = {*old.logged, *dict(old.delayed)} - {*new.logged, *dict(new.delayed)}
    released -= {*parent.manifest.requested_options.target, *new.zeroed, *new.weight}
    if idle := sorted(released.intersection(parent.recipe.settings.idle)):
        why = f"{quote(idle[0])} is a constant or a counter, which is a feature only while an option names it"
        raise _cannot_change(parent, "log1p" if idle[0] in old.logged else "delay", why)


def _may_deal_rows(roles: Roles, options: Options) -> bool:
    """Return whether the rows are samples without a time or a series, whose stored order may depend on the seed."""
    return options.mode == "rows" and not (roles.time or roles.ids)


def _dealt_anew(cleaned: Table, options: Options) -> Table:
    """Return the table with its rows in the order that the options give. Each row's time is its place in the file."""
    table, for_table = LongTable(**sort(cleaned.rows.columns(), ["time"])), options.for_table()
    if are_to_be_shuffled(table, cleaned.roles, for_table):
        table = shuffled(table, cleaned.roles, for_table.split_seed)
    return replace(cleaned, rows=replace(table, opens=cleaned.rows.opens))
