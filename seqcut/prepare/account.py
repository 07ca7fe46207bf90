"""Nothing is lost in silence: the rows that were changed and the windows that were lost, by reason."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from seqcut.core.errors import SeqcutError
from seqcut.core.hints import Advice, drop, lower, use
from seqcut.core.index import Index, Runs
from seqcut.core.options import Options
from seqcut.core.planner import Planner
from seqcut.core.report import notice, say, warn
from seqcut.core.starts import within_runs
from seqcut.core.wording import counted, listing, quote
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.scale.value import Scaled
from seqcut.prepare.shape.value import Series
from seqcut.store.manifest import Lost, Split

# The key in the manifest's "cleaning": what it counts, and the notice.
_CHANGES = {
    "title_lines": ("line", "left out {} above the table"),
    "units_rows": ("row", "left out {} of units below the header"),
    "blank_rows": ("blank row", "left out {}"),
    "comment_lines": ("comment line", "left out {}"),
    "repeated_headers": ("repeated header", "left out {}"),
    "totals_rows": ("row", "left out {} of totals"),
    "footnotes": ("line", "left out {} of notes below the table"),
    "bad_rows": ("malformed row", "left out {}"),
    "unfilled_names": ("name", "left out {} at the end of the header, which no row has a cell for"),
    "melted_rows": ("row", ""),
    "empty_cells": ("empty cell", "left out {} before or after a series"),
    "unmatched_rows": ("row", ""),
    "filtered_rows": ("row", "left out {} by --where"),
    "out_of_order_rows": ("row", "sorted by time: {} out of order"),
    "identical_rows": ("row", "left out {} identical to another"),
    "duplicate_rows": ("row", "collapsed {} with a repeated timestamp"),
    "resampled_rows": ("row", "gathered {} into bins"),
    "snapped_rows": ("stamp", "moved {} to the grid"),
    "gaps": ("gap", "found {} in the time axis"),
    "ignored_gaps": ("gap", "windows may cross {}; --gaps break keeps them apart"),
    "inserted_rows": ("row", "inserted {} into gaps"),
    "zero_cells": ("cell", "set {} to 0"),
    "missing_cells": ("cell", "found {} missing or infinite"),
    "filled_cells": ("cell", "filled {}"),
    "unusable_rows": ("row", "no window uses {} with a missing cell"),
    "mixed_windows": ("window", "left out {} with mixed labels"),
    "untrainable_windows": ("training window", "left out {} with a row that fails --train-where"),
    "short_series": ("series", ""),
}


def tell_changes(counts: Mapping[str, int]) -> dict[str, int]:
    """A notice for each kind of change, and the manifest's ``cleaning``."""
    changes = {key: int(counts[key]) for key in _CHANGES if counts.get(key)}
    for key, count in changes.items():
        noun, sentence = _CHANGES[key]
        if sentence:
            notice(sentence.format(counted(count, noun)))
    return changes


def tell_short_series(series: Series, index: Index, options: Options, last: bool) -> int:
    """Name the series that have no run long enough for a window, and count them."""
    runs = index.runs
    if last:
        runs = runs.where(runs.first_tick + runs.rows == index.timelines.stop[series.group[runs.series]])
    has_window = np.zeros(len(series), bool)
    has_window[runs.series] = True
    short = np.array(series.ids, object)[~has_window].tolist() if series.ids else []
    if short:
        say(
            "warning" if last else "notice",
            f"{counted(len(short), 'series')} too short for a window, "
            f"without {options.window.shortest_run} unbroken rows{' at the end' if last else ''}: "
            f"{listing(short)}",
        )
    return len(short)


def describe_splits(
    cleaned: CleanTable, placed: SplitBorders, rows: Scaled, planner: Planner, last: bool
) -> dict[str, Split]:
    """Rows, times and lost windows. Windows are counted at stride 1, so that the seed plays no part."""
    table, step, options, splits = cleaned.table, cleaned.axis.step, planner.options, {}

    def windows(runs: Runs, split: str) -> int:
        return within_runs(replace(rows.index, runs=runs), options, split).windows

    for split in placed.splits:
        unbroken, between_gaps, kept = (windows(r, split) for r in (rows.unbroken, rows.between_gaps, rows.index.runs))
        lost = Lost(gap=max(unbroken - between_gaps, 0), missing=max(between_gaps - kept, 0))
        first, stop = placed.rows(split)
        first, final, count = first[stop > first], stop[stop > first] - 1, int((stop - first).sum())
        if not kept and unbroken:
            why, advice = _causes([lost], cleaned, rows, options)
            raise SeqcutError(f"{split} has no window: of {unbroken:,} it loses {why}", *advice, lower("steps"))
        if not kept:
            raise _too_few_rows(split, count, rows.index, options, alone=len(placed.splits) == 1, last=last)
        splits[split] = Split(
            rows=count,
            first=table.shown(first[table.time[first].argmin()], step),
            last=table.shown(final[table.time[final].argmax()], step),
            possible_windows=planner.stretches(split).windows,
            lost_windows=lost,
            fewest_windows=planner.plan(split).fewest_windows,
            epochs=[],
        )
    if "train" in splits and not splits["train"].fewest_windows:
        raise _empty_epoch(planner)
    losses = [split.lost_windows for split in splits.values()]
    if (gone := sum(map(sum, losses))) and gone > (kept := sum(windows(rows.index.runs, split) for split in splits)):
        why, advice = _causes(losses, cleaned, rows, options)
        warn(f"{gone:,} of {gone + kept:,} windows are lost: {why}", *advice)
    return splits


def _causes(losses: list[Lost], cleaned: CleanTable, rows: Scaled, options: Options) -> tuple[str, list[Advice]]:
    """Return what cost the windows, the greater cause first, and the options that would help."""
    missing, gaps = rows.unfilled, cleaned.counts["gaps"]
    by_gap, by_cell = sum(lost.gap for lost in losses), sum(lost.missing for lost in losses)
    worst = sorted(missing, key=lambda name: -missing[name])[:3]
    columns = ", ".join(f"{quote(name)} ({missing[name]:,})" for name in worst)
    holes = f"{counted(gaps, 'gap')}, the widest {cleaned.gaps.widest}" if gaps else "rows that members lack"
    causes = [
        (by_gap, f"{by_gap:,} to {holes}", _against_gaps(cleaned, options)),
        (by_cell, f"{by_cell:,} to missing cells in {columns}", _against_missing_cells(worst, cleaned, options)),
    ]
    causes = sorted((cause for cause in causes if cause[0]), key=lambda cause: cause[:2], reverse=True)
    return " and ".join(why for _, why, _ in causes), [each for _, _, advice in causes for each in advice]


def _against_gaps(cleaned: CleanTable, options: Options) -> list[Advice]:
    advice: list[Advice] = [use("try", "snap")] if cleaned.gaps.scatter else []
    # Neither a label nor a row off the grid can be filled in.
    if not options.labelled and 2 * cleaned.gaps.off_grid <= cleaned.gaps.count:
        advice.append(use("try a larger", "max_fill") if options.gaps == "fill" else use("try", gaps="fill"))
    return [*advice, use("try", gaps="ignore"), use("try", resample="STEP")]


def _against_missing_cells(worst: list[str], cleaned: CleanTable, options: Options) -> list[Advice]:
    if worst and worst[0] in cleaned.info.roles.labels:
        if cleaned.counts["inserted_rows"]:
            return [use("try", gaps="ignore").then("(an inserted row has no label, and none is ever filled)")]
        return ["give every row a label, since none is ever filled"]
    if options.masked:
        return [use("try a larger", "max_fill"), use("try", missing="keep"), use("try", "exclude")]
    return [use("try", missing="ffill"), use("try", "exclude")]


def _empty_epoch(planner: Planner) -> SeqcutError:
    options, fitting = planner.options, planner.plan("train").fewest_fitting
    if not fitting and options.jitter:
        windows = planner.stretches("train").windows
        message = (
            f"train has {counted(windows, 'window')}, "
            f"too few for the {options.stride:,} epochs that --jitter deals them to"
        )
        return SeqcutError(message, use("give", stride=windows).then("or less"))
    if not fitting:
        return SeqcutError(f"--offset {options.offset} leaves train with no window", lower("offset"))
    return SeqcutError(
        f"--drop-last leaves an epoch empty: it has {counted(fitting, 'window')}, "
        f"and a batch takes {options.batch_size}",
        lower("batch_size", "stride"),
        drop("drop_last"),
    )


def _too_few_rows(split: str, rows: int, index: Index, options: Options, alone: bool, last: bool) -> SeqcutError:
    first, stop = index.timelines.span(split)
    longest, steps, predict = int((stop - first).max()), options.steps, options.predict
    embargo = 0 if split == "train" else options.embargo
    holds = f"it holds {counted(rows, 'row')}" + (f", at most {longest:,} in a series" if len(first) > 1 else "")
    if embargo:
        holds += f", less {embargo:,} for --embargo"
    more: Advice = "give it more rows" if alone else use(f"give {split} more rows with", "split")
    if last:
        return SeqcutError(
            f"no series has the {steps - options.window.padding:,} observed rows that a window reads", "give more rows"
        )
    if not rows and not alone and options.split_by == "series":
        message = f"{split} has no window: it gets none of the {len(first):,} series, which are split whole"
        return SeqcutError(message, use("use", split_by="each"), more)
    if split != "train" and not alone and longest - embargo < predict:
        message = f"{split} has no window: {holds}, and a window forecasts {predict:,}"
        return SeqcutError(message, lower("predict", "embargo") if embargo else lower("predict"), more)
    message = f"{split} has no window: {holds}, and a window needs {steps:,} + {predict:,} = {options.window.length:,}"
    return SeqcutError(message, lower("steps", "predict"), more)
