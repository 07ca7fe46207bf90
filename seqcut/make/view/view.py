"""The view of a scaled table: the windows that a set of options cuts from it, checked and counted."""

from dataclasses import dataclass, replace

import numpy as np

from seqcut.engine.lazy import LazyArray
from seqcut.make.versions import snapshots
from seqcut.make.view import account, labels, split_counts, starts
from seqcut.messages.changes import report_changes
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, choose, drop, use
from seqcut.messages.wording import flag_name, listing, quote
from seqcut.options.conflicts import checked
from seqcut.options.split import Options
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable, by_row
from seqcut.store.design import window_design
from seqcut.store.manifest import Split
from seqcut.table.cell_facts import CellFacts
from seqcut.time.season import period_on_the_clock
from seqcut.windows.design import WindowDesign
from seqcut.windows.layouts import layout_of
from seqcut.windows.planner import Planner


@dataclass(frozen=True)
class View:
    """A dataset that is ready to be written."""

    scaled: ScaledTable
    recipe: Recipe
    options: Options  # as they were asked for
    planner: Planner
    arrays: dict[str, LazyArray]  # the arrays to store in rows/
    splits: dict[str, Split]  # with no epochs yet
    changes: dict[str, int]  # counts by reason: what cleaning changed, and the windows and series left out


def cut(scaled: ScaledTable, recipe: Recipe, options: Options, applied_to: CellFacts | None = None) -> View:
    """Return the view of the scaled table. Report the windows that are lost, and refuse a split that has none.

    ``applied_to`` holds the facts of the dataset that ``apply`` was given. The new windows are cut as its windows were,
    and have the same arrays for cells without a value even if the new data has no such cell.
    """
    design = window_design(options, recipe.roles, scaled.cells._replace(anchor_period=0))
    design = replace(design, eval_stride=starts.eval_stride(design, recipe.axis))
    if design.anchor == "season":
        season = checked(replace(options, season=design.season or recipe.axis.step.season)).season or 1
        period = period_on_the_clock(recipe.axis, season, design.ignores_gaps)
        design = replace(design, season=season, cells=design.cells._replace(anchor_period=period))
    if applied_to:
        has_holes = design.cells.has_holes or applied_to.has_holes
        cells = design.cells._replace(has_holes=has_holes, anchor_period=applied_to.anchor_period)
        design = replace(design, cells=cells)
    layout_of(scaled.index, design).check_borders()
    _check_targets(design)
    _check_labels(scaled, recipe, design)
    arrays = _row_arrays(scaled, design)
    arrays |= snapshots(arrays, scaled.index, design)
    planner, start_arrays, left_out, not_yet_known = starts.choose_starts(
        scaled.index, by_row(arrays), design, recipe.axis, options.splits
    )
    short_series = account.report_short_series(scaled, recipe.ids, planner)
    changes = scaled.changes | report_changes({**left_out, "short_series": short_series})
    splits = account.describe_splits(scaled, recipe, options, planner, not_yet_known)
    splits = split_counts.with_counts(splits, scaled, recipe, options, planner, by_row(arrays).get("labels"))
    to_store = scaled.real | arrays | _index_arrays(scaled) | start_arrays
    return View(scaled, recipe, options, planner, to_store, splits, changes)


def _check_targets(design: WindowDesign) -> None:
    """Refuse a forecast without a target, and ``--anchor`` for a target that is not a numeric feature."""
    if design.predict and not design.targets:
        raise SeqcutError("every feature is categorical, so there is no default target", use("name one with", "target"))
    numeric_features = set(design.roles.features).difference(design.roles.categorical)
    other_targets = set(design.targets) - numeric_features
    if design.anchor and other_targets:
        message = f"--anchor subtracts a target's past values, and {quote(min(other_targets))} is no feature of numbers"
        raise UsageError(message, use("add it to", "features"), drop("anchor"))


def _check_labels(scaled: ScaledTable, recipe: Recipe, design: WindowDesign) -> None:
    """Refuse a ``--balance`` or a ``--label-rule`` that the table's series or labels do not allow."""
    if design.balance == "series" and not recipe.ids:
        raise UsageError("--balance series needs series, and none are named", add(id="COL"))
    classes = recipe.classes or []
    if design.label_rule == "max" and "train" in scaled.splits and not _are_in_order(classes):
        raise SeqcutError(
            f"--label-rule max takes the largest label, and the classes {listing(classes)} are words",
            "write the labels as numbers, with the largest for the class that should win",
            choose("label_rule", "last", "majority", "pure"),
        )
    if "labels" not in scaled.arrays or recipe.roles.integer_label:
        return
    for name, needs_classes in (("balance", ("class",)), ("label_rule", ("majority", "pure", "each"))):
        if getattr(design, name) in needs_classes:
            message = f"{flag_name(name)} {getattr(design, name)} needs classes, and the labels are numbers"
            raise SeqcutError(message, use("give one label, with", label_type="class"))


def _are_in_order(classes: list[str]) -> bool:
    """Return whether the classes are false and true, or numbers that rise, so that their order means something."""
    if [name.lower() for name in classes] in (["false", "true"], ["no", "yes"]):
        return True
    try:
        return classes == sorted(classes, key=float)
    except ValueError:
        return False


def _row_arrays(scaled: ScaledTable, design: WindowDesign) -> dict[str, LazyArray]:
    """Return the table's arrays that these windows need.

    If ``--label-rule`` aggregates labels, ``labels`` holds the label of the window that ends at each row, and
    ``row_labels`` holds the rows' labels.
    """
    unused = set() if design.masked else {"features_mask", "targets_mask"}
    if not design.predict:
        unused |= {"targets", "targets_mask"}
    arrays = {name: array for name, array in scaled.arrays.items() if name not in unused}
    if "labels" in arrays and design.label_rule in labels.AGGREGATING:
        arrays["row_labels"] = arrays["labels"]
        aggregated = labels.window_labels(by_row(arrays)["labels"], scaled.index.runs, design.steps, design.label_rule)
        arrays["labels"] = LazyArray.of(aggregated)
    return arrays


def _index_arrays(scaled: ScaledTable) -> dict[str, LazyArray]:
    """Return the arrays that store the index, with ``gapless`` if missing cells have changed the runs."""
    arrays = scaled.index.to_arrays()
    if not np.array_equal(scaled.gapless, scaled.index.runs):
        arrays["gapless"] = np.stack(scaled.gapless, axis=1)
    return {name: LazyArray.of(array) for name, array in arrays.items()}
