"""Counting the series and the windows that are lost in cutting, and reporting or refusing each loss with its cause."""

from dataclasses import replace

import numpy as np

from seqcut.engine import passes
from seqcut.make.versions import begins_before_the_first_issue, describe_version_timing, refuse_unknown_cells
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import LABEL_CHANGES, Advice, add, drop, lower, use
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted, listing, quote
from seqcut.options.split import Options
from seqcut.options.table import Names
from seqcut.recipe.index import Runs
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable, by_row
from seqcut.store.manifest import Lost, Split
from seqcut.time.step import Step
from seqcut.windows import choosing
from seqcut.windows.design import WindowDesign
from seqcut.windows.planner import Planner
from seqcut.windows.starts import distinct_windows

_LABEL_EVERY_ROW = (
    "give every row a label, such as 0 where nothing happened, since none is ever filled; "
    "the label of a whole series can be joined from a table without dates"
)
_FEW_WINDOWS = 20  # A tiny file may lose this many windows to a single hole, so such a loss is not refused.


def report_short_series(scaled: ScaledTable, ids: list[str], planner: Planner) -> int:
    """Report the series that have no window, and return their number, or 0 for a table without ids.

    Such a series is too short or, in a forecast, has ended or has not begun.
    """
    lacking = scaled.series_rows > 0
    lacking[planner.index.runs.series] = False
    if not ids:
        return 0
    window = planner.design.window
    needed = window.steps - window.padding if scaled.forecast else window.shortest_run
    is_short = lacking & (not scaled.forecast or scaled.series_rows < needed + window.length - window.steps)
    if short := [ids[number] for number in np.flatnonzero(is_short)]:
        message = f"{counted(len(short), 'series')} too short for a window, without {needed} unbroken rows"
        if scaled.forecast:
            warn(f"{message} at the end: {listing(short)}")
        else:
            notice(f"{message}: {listing(short)}")
    if others := [ids[number] for number in np.flatnonzero(lacking & ~is_short)]:
        warn(f"left out {len(others):,} of the series, which have ended or have not begun: {listing(others)}")
    return int(lacking.sum())


def describe_splits(
    scaled: ScaledTable, recipe: Recipe, options: Options, planner: Planner, not_yet_known: dict[str, int]
) -> dict[str, Split]:
    """Return the manifest's record of each split's rows and windows. Refuse a split that has no window.

    ``not_yet_known`` counts, by split, the windows that need a cell which was not published at their moment.
    """
    splits = {}
    kept_by_split = {}
    for split, (rows, first, last) in scaled.splits.items():
        kept, lost = _kept_and_lost(scaled, recipe.axis.step, planner, split, not_yet_known.get(split))
        refuse_unknown_cells(split, lost.not_yet_known, planner.design)
        if not kept and lost.total:
            why, advice = _explain_losses([lost], scaled, recipe, options, planner.design)
            shorter = lower("steps") if lost.gap or lost.missing else ""
            raise SeqcutError(f"{split} has no window: of {lost.total:,} it loses {why}", *advice, shorter)
        if not kept:
            raise _too_few_rows(split, scaled, options, recipe.roles.member_ids)
        kept_by_split[split] = kept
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
    if "labels" in scaled.arrays and recipe.ids and "missing" not in options.given:
        _refuse_losing_series(scaled, planner, recipe.roles.labels)
    _judge_losses(splits, kept_by_split, scaled, recipe, options, planner.design)
    return splits


def _judge_losses(
    splits: dict[str, Split],
    kept_by_split: dict[str, int],
    scaled: ScaledTable,
    recipe: Recipe,
    options: Options,
    design: WindowDesign,
) -> None:
    """Refuse the dataset, or warn if the user has accepted the loss, where more windows are lost than kept.

    All splits together are judged first, and then each by itself.
    """
    for names in [list(splits), *([name] for name in splits)]:
        losses, kept = [splits[name].lost_windows for name in names], sum(kept_by_split[name] for name in names)
        is_all = len(names) == len(splits)
        if sum(lost.total for lost in losses) > (kept if is_all else max(kept, _FEW_WINDOWS)):
            why, advice = _explain_losses(losses, scaled, recipe, options, design)
            _report_most_windows_lost(losses, kept, "" if is_all else f" of {names[0]}", why, advice, options)
            return


def _kept_and_lost(
    scaled: ScaledTable, step: Step, planner: Planner, split: str, not_yet_known: int | None
) -> tuple[int, Lost]:
    """Return how many windows a split keeps and loses. They are counted at stride 1, so that the seed plays no part."""
    stages = (planner.index.unbroken_runs(), scaled.gapless, planner.index.runs)
    indexes = [replace(planner.index, runs=runs) for runs in stages]
    rows = by_row(scaled.arrays)
    starts = [choosing.at_origin(index, planner.design, step, rows, split, passes.each) for index in indexes]
    # Breaking a run can add padded windows. Each stage also counts the windows of the later stages, because the added
    # windows would otherwise hide lost ones.
    unbroken, gapless, kept = (distinct_windows(*starts[stage:]) for stage in range(len(stages)))
    if scaled.forecast and kept and not planner.design.has_members:
        # A series without a forecast has ended or has not begun, and ``report_short_series`` counts it.
        unbroken = gapless = kept
    lost = Lost(gap=unbroken - gapless, missing=gapless - kept, not_yet_known=not_yet_known)
    return kept - (not_yet_known or 0), lost


def _report_most_windows_lost(
    losses: list[Lost], kept: int, where: str, why: str, advice: list[Advice], options: Options
) -> None:
    """Warn that most windows are lost. ``where`` names the split, unless that holds for all of them together.

    Refuse instead if gaps and missing cells cost more windows than are kept, unless the user has accepted the loss by
    giving ``--gaps`` or ``--missing``.
    """
    gone = sum(lost.total for lost in losses)
    message = f"{gone:,} of {gone + kept:,} windows{where} are lost: {why}"
    by_gap, by_cell = sum(lost.gap for lost in losses), sum(lost.missing for lost in losses)
    if by_gap + by_cell > max(kept, _FEW_WINDOWS) and options.given.isdisjoint(("gaps", "missing")):
        accept = add(gaps=options.gaps) if by_gap > by_cell else add(missing=options.missing)
        raise SeqcutError(message, *advice[:2], accept.then("to accept the loss"))
    warn(message, *advice[:3])


def _refuse_losing_series(scaled: ScaledTable, planner: Planner, labels: Names) -> None:
    """Refuse if missing cells leave over 5% of the labelled series without a window, which skews the classes."""
    long_enough = scaled.gapless.series[scaled.gapless.rows >= planner.design.window.shortest_run]
    lost = len(np.setdiff1d(long_enough, planner.index.runs.series))
    count = len(np.unique(long_enough))
    if 20 * lost > count:
        lack_only_labels = set(scaled.unfilled) <= set(labels)
        raise SeqcutError(
            f"missing cells in {listing(list(scaled.unfilled), 3)} leave {lost:,} of {count:,} series with no window",
            _LABEL_EVERY_ROW if lack_only_labels else add(missing="keep").then("to keep them, with a mask"),
            add(missing=planner.design.missing).then("to accept the loss"),
        )


def _explain_losses(
    losses: list[Lost], scaled: ScaledTable, recipe: Recipe, options: Options, design: WindowDesign
) -> tuple[str, list[Advice]]:
    """Return a phrase that lists the causes of the lost windows, the largest first, and advice against them."""
    missing = scaled.unfilled
    gaps = scaled.changes.get("gaps", 0)
    by_gap, by_cell = sum(lost.gap for lost in losses), sum(lost.missing for lost in losses)
    worst = sorted(missing, key=lambda name: -missing[name])[:3]
    columns = ", ".join(f"{quote(name)} ({missing[name]:,})" for name in worst)
    if gaps:
        holes = f"{counted(gaps, 'gap')}, the widest {scaled.gaps.widest}"
    else:
        holes = "rows that members lack" if design.has_members else "a gap before the rows to forecast"
    causes = [
        (by_gap, f"{by_gap:,} to {holes}", _advice_for_gaps(scaled, recipe, options)),
        (
            by_cell,
            f"{by_cell:,} to missing cells in {columns}",
            _advice_for_missing_cells(worst, scaled, recipe, options, design),
        ),
    ]
    if by_time := sum(lost.not_yet_known or 0 for lost in losses):
        detail = describe_version_timing(scaled, recipe.axis.step, design)
        advice: list[Advice] = [lower("predict", "lead"), use("try", missing="ffill")]
        if begins_before_the_first_issue(scaled, design):
            advice = [use("hold out only rows after the first issue with", "split")]
        causes.append((by_time, f"{by_time:,} to cells that were not yet known{detail}", advice))
    causes = sorted((cause for cause in causes if cause[0]), key=lambda cause: cause[:2], reverse=True)
    return " and ".join(why for _, why, _ in causes), [each for _, _, advice in causes for each in advice]


def _advice_for_gaps(scaled: ScaledTable, recipe: Recipe, options: Options) -> list[Advice]:
    """Return the hints that may save windows which are lost to gaps."""
    advice: list[Advice] = [use("try", "snap")] if scaled.gaps.scatter else []
    # Neither a label nor a row off the grid can be filled in.
    if "labels" not in scaled.arrays and 2 * scaled.gaps.off_grid <= scaled.gaps.count:
        if amounts := _amounts(recipe):
            advice.append(add(zero_fill=amounts).when("an absent row means 0, as on a day without sales"))
        advice.append(use("try a larger", "max_fill") if options.gaps == "fill" else use("try", gaps="fill"))
    return [*advice, use("try", gaps="ignore"), "" if options.resample else use("try", resample="STEP")]


def _amounts(recipe: Recipe) -> Names:
    """Return the targets for which to suggest ``--zero-fill``, unless that flag is given already.

    All have to look like amounts such as sales, whose values begin at 0, or which count from 1.
    """
    ranges = [recipe.settings.ranges.get(name, (-1, -1)) for name in recipe.roles.targets]
    are_amounts = all(low == 0 or (low == 1 and high % 1 == 0) for low, high in ranges)
    return recipe.roles.targets if are_amounts and not recipe.roles.zeroed else ()


def _advice_for_missing_cells(
    worst: list[str], scaled: ScaledTable, recipe: Recipe, options: Options, design: WindowDesign
) -> list[Advice]:
    """Return the hints that may save windows which are lost to missing cells.

    ``worst`` names the columns with the most missing cells, in falling order.
    """
    if worst and worst[0] in recipe.roles.labels:
        if "inserted_rows" in scaled.changes:
            return [use("try", gaps="ignore").then("(an inserted row has no label, and none is ever filled)")]
        return [_LABEL_EVERY_ROW]
    features = recipe.roles.features
    leave_out: Advice = ""
    # Columns that are empty together have to go together.
    most = max(scaled.unfilled.values(), default=0)
    emptiest = tuple(name for name, cells in scaled.unfilled.items() if cells == most)
    if emptiest and set(emptiest) < set(features) and set(emptiest).isdisjoint(design.targets[:1]):
        leave_out = _without_columns(emptiest, features, options)
    runs = scaled.index.runs
    spacings = np.unique(np.diff(runs.first_row)[np.diff(runs.series) == 0])
    if len(spacings) == 1 and runs.rows.max() == 1 and recipe.axis.step.unit in ("instant", "wall"):
        coarser = replace(recipe.axis.step, size=recipe.axis.step.size * int(spacings[0]))
        hint = f"one row in {spacings[0]} has its readings: gather each {spacings[0]} into one with"
        return [use(hint, resample=str(coarser))]
    return [*_advice_for_lists_of_events(worst[:1], recipe), *_advice_for_filling(runs, leave_out, options, design)]


def _advice_for_lists_of_events(names: list[str], recipe: Recipe) -> list[Advice]:
    """Return the hint to fill with zeros, for each of some columns that is known and is joined by time."""
    roles = recipe.roles
    joined = {name for join in recipe.settings.joins if join.time for name in join.own_columns}
    return [
        use(
            "write 1 in place of each word, and give" if name in roles.coded else "give",
            zero_fill=(*roles.zeroed, name),
        ).when("no row means 0, as in a list of holidays")
        for name in names
        if name in joined and name in roles.known
    ]


def _advice_for_filling(runs: Runs, leave_out: Advice, options: Options, design: WindowDesign) -> list[Advice]:
    """Return the hints on filling the holes between some ``runs``. ``leave_out`` may advise against their column."""
    keep = use("keep them, with a mask, by", missing="keep")
    if design.numbers_its_rows and not design.keeps_holes:  # The row before is another sample.
        return [use("fill them with", missing="mean"), leave_out or keep]
    holes = (np.diff(runs.first_row) - runs.rows[:-1])[np.diff(runs.series) == 0]
    if 2 * holes[holes > options.max_fill].sum() > holes.sum():
        carry = use("fill them with", missing="ffill", max_fill=int(holes.max()))
        return [carry.when("each value holds until the next"), leave_out or keep]
    if design.keeps_holes:
        return [keep, leave_out or use("try a larger", "max_fill")]
    return [use("fill them with", missing="ffill"), leave_out or keep]


def _without_columns(names: Names, features: Names, options: Options) -> Advice:
    """Return the hint to leave some features out. It lists the others only if the features were named."""
    words = f"leave the {'column' if len(names) == 1 else 'columns'} out with"
    if options.features:
        return use(words, features=tuple(other for other in features if other not in names))
    return use(words, exclude=(*options.exclude, *names))


def _empty_epoch(planner: Planner) -> SeqcutError:
    """Return the error for a training epoch that ``--offset`` or ``--drop-last`` leaves without a window."""
    design = planner.design
    fitting = planner.plan("train").fewest_fitting
    if not fitting:
        return SeqcutError(f"--offset {design.offset} leaves train with no window", lower("offset"))
    return SeqcutError(
        f"--drop-last leaves an epoch empty: it has {counted(fitting, 'window')}, "
        f"and a batch takes {design.batch_size}",
        lower("batch_size", "stride"),
        drop("drop_last"),
    )


def _too_few_rows(split: str, scaled: ScaledTable, options: Options, ids: Names) -> SeqcutError:
    """Return the error for a split with too few rows for a window. ``ids`` are the columns that name a series."""
    if scaled.forecast:
        needed = options.steps - options.window.padding
        return SeqcutError(f"no series has the {needed:,} observed rows that a window reads", "give more rows")
    rows = scaled.splits[split].rows
    is_only_split = len(scaled.splits) == 1
    first, stop = scaled.index.timelines.span(split)
    more_rows: Advice = "give it more rows" if is_only_split else use(f"give {split} more rows with", "split")
    if not rows and not is_only_split and options.splits_whole_series:
        return _no_series_in_split(split, len(first), options, ids, more_rows)
    longest = int((stop - first).max())
    embargo = 0 if split == "train" else options.embargo
    holds = _describe_rows(rows, len(first), longest, embargo)
    if split != "train" and not is_only_split and longest - embargo < options.predict:
        message = f"{split} has no window: {holds}, and a window forecasts {options.predict:,}"
        return SeqcutError(message, lower("predict", "embargo") if embargo else lower("predict"), more_rows)
    lead = f" + {options.lead:,}" if options.lead else ""
    needs = f"{options.steps:,}{lead} + {options.predict:,} = {options.window.length:,}"
    message = f"{split} has no window: {holds}, and a window needs {needs}"
    return SeqcutError(message, lower("steps", "predict"), more_rows)


def _no_series_in_split(split: str, series_count: int, options: Options, ids: Names, more_rows: Advice) -> SeqcutError:
    """Return the error for a split that gets no series when whole series are assigned to the splits."""
    message = f"{split} has no window: it gets none of the {series_count:,} series, which are split whole"
    by_all_ids: Advice = ""
    if len(ids) > 1:
        by_all_ids = use("assign each series by itself with", split_by=ids)
        if options.split_by == "series":
            message = f"{split} has no window: series are assigned by {quote(ids[0])}, which has too few values"
    within_each = use("use", split_by="each")
    if options.labelled:
        within_each = within_each.when(LABEL_CHANGES)
    return SeqcutError(message, by_all_ids, within_each, more_rows)


def _describe_rows(rows: int, series_count: int, longest: int, embargo: int) -> str:
    """Return a phrase that says how many rows a split holds, in all and in its longest series."""
    phrase = f"it holds {counted(rows, 'row')}"
    if series_count > 1:
        phrase += f", at most {longest:,} in a series"
    if embargo:
        phrase += f", less {embargo:,} for --embargo"
    return phrase
