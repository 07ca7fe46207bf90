"""Deciding whether ``recut`` has to fit the recipe again, and doing so from the table that the parent has stored."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, offsets
from seqcut.engine import passes
from seqcut.engine.lazy import LazyArray
from seqcut.engine.sorting import sort
from seqcut.load.opened import OpenedDataset
from seqcut.make import like
from seqcut.make.pipeline import fit_and_transform
from seqcut.make.stored_table import stored_scaled_table, stored_table
from seqcut.make.subjects import warn_of_parted_subjects
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import flag_name, quote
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
MOVING_BORDERS = frozenset({"split", "split_by", "seed"})  # the options that can move rows to another split
_AFFECTING_FITTED_ROWS = MOVING_BORDERS | {"lead", "delay"}


def changed_options(parent: OpenedDataset, options: Options) -> list[str]:
    """Return the names of the options that differ from the parent's and may therefore change the scaled table."""
    requested, resolved = parent.manifest.requested_options, parent.manifest.options
    names = list(REFITTING)
    may_shuffle_rows = _may_shuffle_rows(parent.recipe.roles, options)
    if options.splits_whole_series or may_shuffle_rows:
        names.append("seed")
    if not parent.manifest.applied:
        names.append("lead")  # The scaler leaves out the rows of the lead.
    if _keeps_scalers_of_other_series(parent, options):
        names += ["steps", "predict"]
    if _fills_cells(parent) or _fills_gaps(parent):
        names.append("max_fill")
    changed = [
        name for name in names if getattr(options, name) not in (getattr(requested, name), getattr(resolved, name))
    ]
    if may_shuffle_rows and "split_by" in options.given and "split_by" not in parent.manifest.asked:
        changed.append("split_by")  # Giving --split-by, even at its default, keeps the rows in their order.
    return changed


def _fills_cells(parent: OpenedDataset) -> bool:
    """Return whether the parent had missing cells and was told to fill them."""
    return parent.manifest.options.missing in ("ffill", "mean") and bool(parent.manifest.facts.missing)


def _fills_gaps(parent: OpenedDataset) -> bool:
    """Return whether ``--max-fill`` decided which of the parent's gaps were filled.

    It did not if a target is filled with zeros, since every gap is filled then.
    """
    had_gaps = "gaps" in parent.manifest.facts.cleaning
    return parent.manifest.options.gaps == "fill" and had_gaps and not parent.recipe.roles.zeroes_what_is_predicted


def _keeps_scalers_of_other_series(parent: OpenedDataset, options: Options) -> bool:
    """Return whether the new window length changes which series keep their scaler from the dataset of ``--like``.

    A series keeps its scaler only if that was fitted on at least one window length of rows.
    """
    saved = like.saved_like_recipe(parent)
    if not saved or saved.refit or options.scale_by == "all":
        return False
    earlier = Earlier(like.restored_recipe(saved))
    old_length = parent.manifest.options.window.length
    return earlier.series_fitted_on(options.window.length) != earlier.series_fitted_on(old_length)


def fit_again(parent: OpenedDataset, options: Options, changed: list[str]) -> tuple[ScaledTable, Recipe]:
    """Return the scaled table and the recipe that ``split`` would make of the parent's table under new ``options``.

    ``changed`` is the result of ``changed_options``. A change that cannot be made without the input files is refused.
    """
    _check_parent_allows_refit(parent, options, changed)
    saved = like.saved_like_recipe(parent)
    affecting_fit = [name for name in changed if name in _AFFECTING_FITTED_ROWS]
    if saved and saved.stands_in and affecting_fit:
        raise _cannot_change(parent, affecting_fit[0], "an earlier release did not save what --like kept")
    earlier = like.earlier_for_fit(saved, options)
    table = stored_table(parent, _updated_roles(parent, options), known_series=len(saved.ids) if saved else 0)
    if "max_fill" in changed and _fills_gaps(parent) and _would_fill_other_gaps(parent, table, options.max_fill):
        raise _cannot_change(parent, "max_fill", f"a limit of {options.max_fill:,} rows may fill other gaps")
    _refuse_releasing_idle_columns(parent, table.roles)
    reordered = _may_shuffle_rows(table.roles, options)
    if reordered:
        table = _reorder_rows(table, options)
    scaled, recipe = fit_and_transform(table, options.for_table(), earlier)
    warn_of_parted_subjects(table, scaled.index.timelines, options.panel)
    # The parent's arrays may have other borders or scales. So only its table in original units is copied, and only if
    # the rows keep their order.
    real = _marked_as_fitted(scaled.real) if reordered else stored_scaled_table(parent).real
    # Only the input files show whether one of them had no labels, so the parent's finding is kept.
    recipe = replace(recipe, assumes_labels=parent.recipe.assumes_labels)
    return replace(scaled, arrays=_marked_as_fitted(scaled.arrays), real=real), recipe


def _check_parent_allows_refit(parent: OpenedDataset, options: Options, changed: list[str]) -> None:
    """Refuse a parent that ``apply`` made, that has no unscaled rows, or whose unlabelled rows may move into test."""
    if parent.manifest.applied:
        raise _cannot_change(parent, changed[0], "it was made by apply")
    if not parent.real("recut").table:
        raise _cannot_change(parent, changed[0], "an earlier release stored only its scaled rows")
    moving = [name for name in changed if name in MOVING_BORDERS]
    if moving and parent.recipe.assumes_labels and "test" in options.splits and not options.test_where:
        raise _cannot_change(parent, moving[0], "a file had no labels, and its rows might come to lie in test")


def _cannot_change(parent: OpenedDataset, name: str, why: str) -> SeqcutError:
    """Return the error that says why the parent cannot be recut with another value of the option ``name``."""
    message = f"{parent.folder.name} cannot be recut with another {flag_name(name)}"
    if name != "max_fill":
        return SeqcutError(f"{message}: {why}", SPLIT_AGAIN)
    keep = add(max_fill=parent.manifest.options.max_fill).then("to keep its rows as they are filled")
    return SeqcutError(f"{message}, which by default follows --steps: {why}", keep, SPLIT_AGAIN)


def _would_fill_other_gaps(parent: OpenedDataset, table: Table, longest: int) -> bool:
    """Return whether filling gaps of up to ``longest`` rows may give other rows than the parent has stored."""
    rows = table.rows
    step = table.axis.step
    roles = table.roles

    def follows_a_short_gap(block: slice) -> Array:
        steps, remainder = np.divmod(distances(rows, step, block), step.size)
        return (remainder == 0) & (steps > 1) & (steps - 1 <= longest)

    if longest > parent.manifest.options.max_fill:
        return passes.some(follows_a_short_gap, rows.narrow_blocks())
    if table.counts["inserted_rows"] <= longest:
        return False
    # The table does not say which rows were inserted. They are empty, except for static and joined values.
    places = roles.places([name for name in roles.values if name not in roles.static])

    def begins_a_long_hole(block: slice) -> Array:
        absent = rows.absent(slice(block.start, min(block.stop + longest, len(rows))))[:, places]
        fewest_absent = 1 if parent.manifest.options.join else len(places)
        empty_before = offsets(absent.sum(axis=1) >= fewest_absent)
        return empty_before[longest + 1 :] - empty_before[: -longest - 1] > longest

    return passes.some(begins_a_long_hole, rows.blocks())


def _marked_as_fitted(arrays: dict[str, LazyArray]) -> dict[str, LazyArray]:
    """Return the arrays marked as depending on the fit, so that the writer does not copy the parent's files."""
    return {name: replace(array, same_in_every_fold=False) for name, array in arrays.items()}


def _updated_roles(parent: OpenedDataset, options: Options) -> Roles:
    """Return the parent's column roles, updated for the new ``--log1p``, ``--delay`` and ``--scale-by``."""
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
    """Refuse to take a constant or a counter out of ``--log1p`` or ``--delay`` if no other option names it.

    Such a column is a default feature only while an option names it, so ``split`` would leave it out.
    """
    old = parent.recipe.roles
    released = {*old.logged, *dict(old.delayed)} - {*new.logged, *dict(new.delayed)}
    released -= {*parent.manifest.requested_options.target, *new.zeroed, *new.weight}
    if idle := sorted(released.intersection(parent.recipe.settings.idle)):
        why = f"{quote(idle[0])} is a constant or a counter, which is a feature only while an option names it"
        raise _cannot_change(parent, "log1p" if idle[0] in old.logged else "delay", why)


def _may_shuffle_rows(roles: Roles, options: Options) -> bool:
    """Return whether the rows are samples without a time or a series, whose stored order may depend on the seed."""
    return options.mode == "rows" and not (roles.time or roles.ids)


def _reorder_rows(table: Table, options: Options) -> Table:
    """Return the table with its rows back in file order, and then shuffled if the options ask for that."""
    rows = LongTable(**sort(table.rows.columns(), ["time"]))  # Each row's time is its position in the file.
    table_options = options.for_table()
    if are_to_be_shuffled(rows, table.roles, table_options):
        rows = shuffled(rows, table.roles, table_options.split_seed)
    return replace(table, rows=replace(rows, opens=table.rows.opens))
