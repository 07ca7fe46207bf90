"""A view: the windows that some options cut from a table."""

from dataclasses import dataclass, replace

import numpy as np

from seqcut.engine.lazy import LazyArray
from seqcut.make.view import account, labels, split_counts, starts
from seqcut.make.view.snapshots import snapshots
from seqcut.messages.changes import tell_changes
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, choose, drop, use
from seqcut.messages.wording import listing, quote, spelled
from seqcut.options.conflicts import checked
from seqcut.options.split import Options
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable, by_row
from seqcut.store.manifest import Split
from seqcut.windows.planner import Planner


@dataclass(frozen=True)
class View:
    """A dataset that is ready to be written."""

    table: ScaledTable
    recipe: Recipe
    options: Options  # with all that the data decided
    planner: Planner
    arrays: dict[str, LazyArray]  # those of rows/
    splits: dict[str, Split]  # with no epochs yet
    changes: dict[str, int]  # those of the table, and the windows and series that were left out


def cut(table: ScaledTable, recipe: Recipe, options: Options) -> View:
    """Return the windows of the table. Report those that are lost, and refuse a split that has none."""
    options = starts.with_eval_stride(_resolved(options, table, recipe), recipe.axis)
    if options.anchor == "season":
        options = checked(replace(options, season=options.season or recipe.axis.step.season))
    _refuse_what_the_table_lacks(table, recipe, options)
    arrays = _row_arrays(table, options)
    if options.versioned and options.missing != "ffill":
        arrays |= snapshots(arrays, table.index, options.window)
    planner, chosen, left_out, unknown = starts.choose_starts(table.index, by_row(arrays), options, recipe.axis)
    short = account.tell_short_series(table, recipe.ids, planner)
    changes = table.changes | tell_changes({**left_out, "short_series": short})
    splits = account.describe_splits(table, recipe, planner, unknown)
    splits = split_counts.with_counts(splits, table, recipe, planner, by_row(arrays).get("labels"))
    return View(table, recipe, options, planner, table.real | arrays | _index_arrays(table) | chosen, splits, changes)


def _resolved(options: Options, table: ScaledTable, recipe: Recipe) -> Options:
    """Return the options with the columns and the scaler that the recipe has."""
    roles = recipe.roles
    scaler, scale_by = options.scaler, options.scale_by
    if not roles.by_window:
        by_series = bool(recipe.scaler.ids) or options.scale_by == "series"
        scaler, scale_by = recipe.scaler.kind, "series" if by_series else "all"
    has_labels = "labels" in table.arrays
    return replace(
        options,
        scaler=scaler,
        scale_by=scale_by,
        time=roles.time or ("none",),
        features=roles.features,
        target=roles.targets if options.predict else (),
        known=roles.known,
        static=roles.static,
        categorical=tuple(name for name in roles.coded if name not in roles.labels),
        id=roles.ids[1:] if roles.grouped else roles.ids,
        group=roles.ids[0] if roles.grouped else None,
        label_column=roles.labels if has_labels and not options.label_file else (),
        delay=tuple(f"{name}={rows}" for name, rows in roles.delayed),
        versioned=table.versioned,
        lagged=roles.lagged,
        holes=options.holes or (options.panel and bool(table.missing or table.versioned)),
        log1p=roles.logged,
        zero_fill=roles.zeroed,
        weight=roles.weight[0] if options.weight else None,
        marks=options.marks if recipe.axis.clock.kind == "dates" else "none",
    )


def _refuse_what_the_table_lacks(table: ScaledTable, recipe: Recipe, options: Options) -> None:
    if options.predict and not options.target:
        raise SeqcutError("every feature is categorical, so there is no default target", use("name one with", "target"))
    quantities = set(options.features).difference(options.categorical)
    if options.anchor and (apart := set(options.target) - quantities):
        message = f"--anchor takes a target's inputs off it, and {quote(min(apart))} is no feature of numbers"
        raise UsageError(message, use("add it to", "features"), drop("anchor"))
    if options.balance == "series" and not recipe.ids:
        raise UsageError("--balance series needs series, and none are named", add(id="COL"))
    if options.label_rule == "max" and "train" in table.splits and not _are_in_order(recipe.classes or []):
        raise SeqcutError(
            f"--label-rule max takes the largest label, and the classes {listing(recipe.classes or [])} are words",
            "write the labels as numbers, with the largest for the class that should win",
            choose("label_rule", "last", "majority", "pure"),
        )
    if not options.labelled or recipe.roles.integer_label:
        return
    for name, needs_classes in (("balance", ("class",)), ("label_rule", ("majority", "pure", "each"))):
        if getattr(options, name) in needs_classes:
            message = f"{spelled(name)} {getattr(options, name)} needs classes, and the labels are numbers"
            raise SeqcutError(message, use("give one label, with", label_type="class"))


def _are_in_order(classes: list[str]) -> bool:
    """Return whether the classes are false and true, or numbers that rise, so that their order means something."""
    if [name.lower() for name in classes] in (["false", "true"], ["no", "yes"]):
        return True
    try:
        return classes == sorted(classes, key=float)
    except ValueError:
        return False


def _row_arrays(table: ScaledTable, options: Options) -> dict[str, LazyArray]:
    """Return the table's arrays that these windows need, with the label of the window that ends at each row."""
    unused = set() if options.masked else {"features_mask", "targets_mask"}
    if not options.predict:
        unused |= {"targets", "targets_mask"}
    arrays = {name: array for name, array in table.arrays.items() if name not in unused}
    if "labels" in arrays and options.label_rule in labels.AGGREGATING:
        arrays["row_labels"] = arrays["labels"]
        found = labels.of_windows(by_row(arrays)["labels"], table.index.runs, options.steps, options.label_rule)
        arrays["labels"] = LazyArray.of(found)
    return arrays


def _index_arrays(table: ScaledTable) -> dict[str, LazyArray]:
    tables = table.index.to_arrays()
    if not np.array_equal(table.gapless, table.index.runs):
        tables["gapless"] = np.stack(table.gapless, axis=1)
    return {name: LazyArray.of(array) for name, array in tables.items()}
