"""Nothing is lost in silence: the series and windows that a view loses, and why."""

from dataclasses import replace

import numpy as np

from seqcut.make.versions import how_early_versions_come, refuse_unknown_cells
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, add, drop, lower, use
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted, listing, quote
from seqcut.options.split import Options
from seqcut.options.table import Names
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable
from seqcut.store.manifest import Lost, Split
from seqcut.windows.design import WindowDesign
from seqcut.windows.planner import Planner
from seqcut.windows.starts import distinct_windows, within_runs

_FEW_WINDOWS = 20  # A toy file may lose so many to a single hole.


def tell_short_series(table: ScaledTable, ids: list[str], planner: Planner) -> int:
    """Name the series that have no run long enough for a window, and return how many they are."""
    lacking = table.series_rows > 0
    lacking[planner.index.runs.series] = False
    short = [ids[number] for number in np.flatnonzero(lacking)] if ids else []
    if short:
        message = (
            f"{counted(len(short), 'series')} too short for a window, "
            f"without {planner.design.window.shortest_run} unbroken rows"
        )
        if table.forecast:
            warn(f"{message} at the end: {listing(short)}")
        else:
            notice(f"{message}: {listing(short)}")
    return len(short)


def describe_splits(
    table: ScaledTable, recipe: Recipe, options: Options, planner: Planner, unknown: dict[str, int]
) -> dict[str, Split]:
    """Return each split's rows and windows. ``unknown`` counts, by split, the windows that need an unpublished cell."""
    splits, kept_in_all = {}, 0
    for split, (rows, first, last) in table.splits.items():
        kept, lost = _kept_and_lost(table, planner, split, unknown.get(split))
        refuse_unknown_cells(split, lost.not_yet_known, planner.design)
        if not kept and lost.total:
            why, advice = _causes([lost], table, recipe, options, planner.design)
            raise SeqcutError(f"{split} has no window: of {lost.total:,} it loses {why}", *advice, lower("steps"))
        if not kept:
            raise _too_few_rows(split, table, options, recipe.roles.member_ids)
        kept_in_all += kept
        splits[split] = Split(
            rows=rows,
            first=first,
            last=last,
            possible_windows=planner.stretches(split).windows,
            lost_windows=lost,
            fewest_windows=planner.plan(split).fewest_windows,
            epochs=[],
        )
    if "train" in splits and not splits["train"].fewest_windows:
        raise _empty_epoch(planner)
    if "labels" in table.arrays and recipe.ids and "missing" not in options.said:
        _refuse_losing_series(table, planner)
    losses = [split.lost_windows for split in splits.values()]
    if sum(lost.total for lost in losses) > kept_in_all:
        _report_losing_most(losses, kept_in_all, *_causes(losses, table, recipe, options, planner.design), options)
    return splits


def _kept_and_lost(table: ScaledTable, planner: Planner, split: str, not_yet_known: int | None) -> tuple[int, Lost]:
    """Return how many windows a split keeps and loses. They are counted at stride 1, so that the seed plays no part."""
    stages = (planner.index.unbroken_runs(), table.gapless, planner.index.runs)
    starts = [within_runs(replace(planner.index, runs=runs), planner.design, split) for runs in stages]
    # A break can add padded windows. Each stage counts those of the later ones, or they would hide lost windows.
    unbroken, gapless, kept = (distinct_windows(*starts[stage:]) for stage in range(len(stages)))
    lost = Lost(gap=unbroken - gapless, missing=gapless - kept, not_yet_known=not_yet_known)
    return kept - (not_yet_known or 0), lost


def _report_losing_most(losses: list[Lost], kept: int, why: str, advice: list[Advice], options: Options) -> None:
    """Warn that most windows are lost. If gaps or missing cells cost them and no flag accepts that, refuse."""
    gone = sum(lost.total for lost in losses)
    message = f"{gone:,} of {gone + kept:,} windows are lost: {why}"
    by_gap, by_cell = sum(lost.gap for lost in losses), sum(lost.missing for lost in losses)
    if by_gap + by_cell > max(kept, _FEW_WINDOWS) and options.said.isdisjoint(("gaps", "missing")):
        accept = add(gaps=options.gaps) if by_gap > by_cell else add(missing=options.missing)
        raise SeqcutError(message, *advice[:2], accept.then("to accept the loss"))
    warn(message, *advice[:3])


def _refuse_losing_series(table: ScaledTable, planner: Planner) -> None:
    """Refuse labelled series of which missing cells leave over a twentieth with no window. That skews the classes."""
    long_enough = table.gapless.series[table.gapless.rows >= planner.design.window.shortest_run]
    lost = len(np.setdiff1d(long_enough, planner.index.runs.series))
    count = len(np.unique(long_enough))
    if 20 * lost > count:
        raise SeqcutError(
            f"missing cells in {listing(list(table.unfilled), 3)} leave {lost:,} of {count:,} series with no window",
            add(missing="keep").then("to keep them, with a mask"),
            add(missing=planner.design.missing).then("to accept the loss"),
        )


def _causes(
    losses: list[Lost], table: ScaledTable, recipe: Recipe, options: Options, design: WindowDesign
) -> tuple[str, list[Advice]]:
    """Return what cost the windows, the greater cause first, and the options that would help."""
    missing, gaps = table.unfilled, table.changes.get("gaps", 0)
    by_gap, by_cell = sum(lost.gap for lost in losses), sum(lost.missing for lost in losses)
    worst = sorted(missing, key=lambda name: -missing[name])[:3]
    columns = ", ".join(f"{quote(name)} ({missing[name]:,})" for name in worst)
    if gaps:
        holes = f"{counted(gaps, 'gap')}, the widest {table.gaps.widest}"
    else:
        holes = "rows that members lack"
    causes = [
        (by_gap, f"{by_gap:,} to {holes}", _against_gaps(table, options)),
        (by_cell, f"{by_cell:,} to missing cells in {columns}", _against_missing_cells(worst, table, recipe, design)),
    ]
    if by_time := sum(lost.not_yet_known or 0 for lost in losses):
        detail = how_early_versions_come(table, recipe.axis.step, design)
        advice: list[Advice] = [lower("predict", "lead"), use("try", missing="ffill")]
        causes.append(
            (
                by_time,
                f"{by_time:,} to cells that were not yet known{detail}",
                advice,
            )
        )
    causes = sorted((cause for cause in causes if cause[0]), key=lambda cause: cause[:2], reverse=True)
    return " and ".join(why for _, why, _ in causes), [each for _, _, advice in causes for each in advice]


def _against_gaps(table: ScaledTable, options: Options) -> list[Advice]:
    advice: list[Advice] = [use("try", "snap")] if table.gaps.scatter else []
    # Neither a label nor a row off the grid can be filled in.
    if "labels" not in table.arrays and 2 * table.gaps.off_grid <= table.gaps.count:
        advice.append(use("try a larger", "max_fill") if options.gaps == "fill" else use("try", gaps="fill"))
    return [*advice, use("try", gaps="ignore"), use("try", resample="STEP")]


def _against_missing_cells(worst: list[str], table: ScaledTable, recipe: Recipe, design: WindowDesign) -> list[Advice]:
    if worst and worst[0] in recipe.roles.labels:
        if "inserted_rows" in table.changes:
            return [use("try", gaps="ignore").then("(an inserted row has no label, and none is ever filled)")]
        return ["give every row a label, since none is ever filled"]
    without: Advice = ""
    if (
        worst
        and worst[0] not in design.targets[:1]
        and len(recipe.roles.features) > 1
        and worst[0] in recipe.roles.features
    ):
        without = use(
            "leave the column out with", features=tuple(name for name in recipe.roles.features if name != worst[0])
        )
    runs = table.index.runs
    apart = np.unique(np.diff(runs.first_row)[np.diff(runs.series) == 0])
    if len(apart) == 1 and runs.rows.max() == 1 and recipe.axis.step.unit in ("instant", "wall"):
        coarser = replace(recipe.axis.step, size=recipe.axis.step.size * int(apart[0]))
        return [
            use(f"one row in {apart[0]} has its readings: gather each {apart[0]} into one with", resample=str(coarser))
        ]
    if design.keeps_holes:
        return [use("keep them, with a mask, by", missing="keep"), without or use("try a larger", "max_fill")]
    return [use("fill them with", missing="ffill"), without or use("keep them, with a mask, by", missing="keep")]


def _empty_epoch(planner: Planner) -> SeqcutError:
    options, fitting = planner.design, planner.plan("train").fewest_fitting
    if not fitting:
        return SeqcutError(f"--offset {options.offset} leaves train with no window", lower("offset"))
    return SeqcutError(
        f"--drop-last leaves an epoch empty: it has {counted(fitting, 'window')}, "
        f"and a batch takes {options.batch_size}",
        lower("batch_size", "stride"),
        drop("drop_last"),
    )


def _too_few_rows(split: str, table: ScaledTable, options: Options, ids: Names) -> SeqcutError:
    rows, alone = table.splits[split].rows, len(table.splits) == 1
    first, stop = table.index.timelines.span(split)
    longest, steps, predict = int((stop - first).max()), options.steps, options.predict
    embargo = 0 if split == "train" else options.embargo
    holds = f"it holds {counted(rows, 'row')}" + (f", at most {longest:,} in a series" if len(first) > 1 else "")
    if embargo:
        holds += f", less {embargo:,} for --embargo"
    more: Advice = "give it more rows" if alone else use(f"give {split} more rows with", "split")
    if table.forecast:
        return SeqcutError(
            f"no series has the {steps - options.window.padding:,} observed rows that a window reads", "give more rows"
        )
    if not rows and not alone and options.deals:
        message = f"{split} has no window: it gets none of the {len(first):,} series, which are split whole"
        by_all = use("deal each series by itself with", split_by=ids) if ids[1:] else ""
        if ids[1:] and options.split_by == "series":
            message = f"{split} has no window: series are dealt by {quote(ids[0])}, which has too few values"
        return SeqcutError(message, by_all, use("use", split_by="each"), more)
    if split != "train" and not alone and longest - embargo < predict:
        message = f"{split} has no window: {holds}, and a window forecasts {predict:,}"
        return SeqcutError(message, lower("predict", "embargo") if embargo else lower("predict"), more)
    parts = " + ".join(f"{count:,}" for count in [steps, *filter(None, [options.lead]), predict])
    message = f"{split} has no window: {holds}, and a window needs {parts} = {options.window.length:,}"
    return SeqcutError(message, lower("steps", "predict"), more)
