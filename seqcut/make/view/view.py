"""A view: the windows that some options cut from a table."""

from dataclasses import dataclass, replace

import numpy as np

from seqcut.engine.lazy import LazyArray
from seqcut.make.versions import snapshots
from seqcut.make.view import account, labels, split_counts, starts
from seqcut.messages.changes import tell_changes
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, choose, drop, use
from seqcut.messages.wording import listing, quote, spelled
from seqcut.options.conflicts import checked
from seqcut.options.split import Options
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable, by_row
from seqcut.store.design import window_design
from seqcut.store.manifest import Split
from seqcut.windows.design import WindowDesign
from seqcut.windows.layouts import layout_of
from seqcut.windows.planner import Planner


@dataclass(frozen=True)
class View:
    """A dataset that is ready to be written."""

    table: ScaledTable
    recipe: Recipe
    options: Options  # as they were asked for
    planner: Planner
    arrays: dict[str, LazyArray]  # those of rows/
    splits: dict[str, Split]  # with no epochs yet
    changes: dict[str, int]  # those of the table, and the windows and series that were left out


def cut(table: ScaledTable, recipe: Recipe, options: Options, had_holes: bool = False) -> View:
    """Return the windows of the table. Report those that are lost, and refuse a split that has none.

    ``had_holes`` says that the dataset whose recipe is applied had cells without a value, and so the arrays for those.
    """
    cells = table.cells._replace(has_holes=table.cells.has_holes or had_holes)
    design = window_design(options, recipe.roles, cells)
    design = replace(design, eval_stride=starts.eval_stride(design, recipe.axis))
    if design.anchor == "season" and not design.season:
        design = replace(design, season=checked(replace(options, season=recipe.axis.step.season)).season)
    layout_of(table.index, design).check_borders()
    _check_targets(design)
    _check_labels(table, recipe, design)
    arrays = _row_arrays(table, design)
    arrays |= snapshots(arrays, table.index, design)
    planner, chosen, left_out, unknown = starts.choose_starts(
        table.index, by_row(arrays), design, recipe.axis, options.splits
    )
    short = account.tell_short_series(table, recipe.ids, planner)
    changes = table.changes | tell_changes({**left_out, "short_series": short})
    splits = account.describe_splits(table, recipe, options, planner, unknown)
    splits = split_counts.with_counts(splits, table, recipe, options, planner, by_row(arrays).get("labels"))
    return View(table, recipe, options, planner, table.real | arrays | _index_arrays(table) | chosen, splits, changes)


def _check_targets(design: WindowDesign) -> None:
    """Refuse a forecast without a target, and an anchor for a target whose past values are no input."""
    if design.predict and not design.targets:
        raise SeqcutError("every feature is categorical, so there is no default target", use("name one with", "target"))
    quantities = set(design.roles.features).difference(design.roles.categorical)
    if design.anchor and (apart := set(design.targets) - quantities):
        message = f"--anchor subtracts a target's past values, and {quote(min(apart))} is no feature of numbers"
        raise UsageError(message, use("add it to", "features"), drop("anchor"))


def _check_labels(table: ScaledTable, recipe: Recipe, design: WindowDesign) -> None:
    """Refuse a ``--balance`` or a ``--label-rule`` that the table's series or labels do not allow."""
    if design.balance == "series" and not recipe.ids:
        raise UsageError("--balance series needs series, and none are named", add(id="COL"))
    classes = recipe.classes or []
    if design.label_rule == "max" and "train" in table.splits and not _are_in_order(classes):
        raise SeqcutError(
            f"--label-rule max takes the largest label, and the classes {listing(classes)} are words",
            "write the labels as numbers, with the largest for the class that should win",
            choose("label_rule", "last", "majority", "pure"),
        )
    if "labels" not in table.arrays or recipe.roles.integer_label:
        return
    for name, needs_classes in (("balance", ("class",)), ("label_rule", ("majority", "pure", "each"))):
        if getattr(design, name) in needs_classes:
            message = f"{spelled(name)} {getattr(design, name)} needs classes, and the labels are numbers"
            raise SeqcutError(message, use("give one label, with", label_type="class"))


def _are_in_order(classes: list[str]) -> bool:
    """Return whether the classes are false and true, or numbers that rise, so that their order means something."""
    if [name.lower() for name in classes] in (["false", "true"], ["no", "yes"]):
        return True
    try:
        return classes == sorted(classes, key=float)
    except ValueError:
        return False


def _row_arrays(table: ScaledTable, design: WindowDesign) -> dict[str, LazyArray]:
    """Return the table's arrays that these windows need, with the label of the window that ends at each row."""
    unused = set() if design.masked else {"features_mask", "targets_mask"}
    if not design.predict:
        unused |= {"targets", "targets_mask"}
    arrays = {name: array for name, array in table.arrays.items() if name not in unused}
    if "labels" in arrays and design.label_rule in labels.AGGREGATING:
        arrays["row_labels"] = arrays["labels"]
        found = labels.of_windows(by_row(arrays)["labels"], table.index.runs, design.steps, design.label_rule)
        arrays["labels"] = LazyArray.of(found)
    return arrays


def _index_arrays(table: ScaledTable) -> dict[str, LazyArray]:
    tables = table.index.to_arrays()
    if not np.array_equal(table.gapless, table.index.runs):
        tables["gapless"] = np.stack(table.gapless, axis=1)
    return {name: LazyArray.of(array) for name, array in tables.items()}
