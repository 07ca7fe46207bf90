"""Nothing is lost in silence: the rows that were changed and the windows that were lost, by reason."""

from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.core.errors import SeqcutError, counted, listing, quote
from seqcut.core.index import Index
from seqcut.core.options import Options
from seqcut.core.plan import Plan
from seqcut.core.report import notice, warn
from seqcut.core.step import Step
from seqcut.prepare import spacing
from seqcut.prepare.axis import Series
from seqcut.prepare.read import Reading
from seqcut.prepare.roles import has_time_name
from seqcut.prepare.table import Table
from seqcut.prepare.timelines import Timelines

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
    "out_of_order_rows": ("row", "sorted by time: {} out of order"),
    "identical_rows": ("row", "left out {} identical to another"),
    "duplicate_rows": ("row", "collapsed {} with a repeated timestamp"),
    "resampled_rows": ("row", "averaged {} into bins"),
    "gaps": ("gap", "found {} in the time axis"),
    "ignored_gaps": ("gap", "windows may cross {}, because of --gaps ignore"),
    "inserted_rows": ("row", "inserted {} into gaps"),
    "missing_cells": ("cell", "found {} missing or infinite"),
    "filled_cells": ("cell", "filled {}"),
    "unusable_rows": ("row", "no window uses {} with a missing cell"),
    "short_series": ("series", ""),
}
_LEFT_OUT = {"text": "text", "empty": "empty", "index": "a saved row index"}


def tell_changes(reading: Reading) -> dict[str, int]:
    changes = {key: int(reading.changes[key]) for key in _CHANGES if reading.changes[key]}
    for key, count in changes.items():
        noun, sentence = _CHANGES[key]
        if sentence:
            notice(sentence.format(counted(count, noun)))
    return changes


def tell_columns(reading: Reading) -> dict[str, str]:
    """Report how the columns were read, and return those left out."""
    roles, first = reading.roles, reading.layouts[0]
    # A trailing separator makes a column that nobody thinks of as one.
    left_out = {n: why for n, why in roles.left_out.items() if not (why == "empty" and first.need(n).unnamed)}
    for why, words in _LEFT_OUT.items():
        if names := [name for name in left_out if left_out[name] == why]:
            notice(f"left out as {words}: {listing(names)}")
    if not roles.time and (name := next(filter(has_time_name, left_out), None)):
        warn(f"{quote(name)} holds no dates, so row order is time; --time and --time-format can say otherwise")
    for layout in reading.layouts[1:]:
        if extra := [c.name for c in layout.columns if not c.unnamed and not first.find(c.name)]:
            notice(f"left out of {layout.source.name}, as {first.source.name} lacks them: {listing(extra)}")
    if signed := [f.name for f in reading.converters[0].values if f.style and f.style.unit]:
        notice(f"read without their currency or percent signs: {listing(signed)}")
    if any(layout.dialect and layout.dialect.encoding == "cp1252" for layout in reading.layouts):
        notice("text is read as cp1252; if names look wrong, set --encoding")
    return left_out


def tell_short_series(reading: Reading, series: Series, index: Index, options: Options, last: bool) -> None:
    has_window = np.zeros(len(series.group), bool)
    runs = index.runs
    if last:
        runs = runs[runs[:, 3] + runs[:, 2] == index.timelines[series.group[runs[:, 0]], -1]]
    has_window[runs[:, 0]] = True
    if series.ids and (short := np.array(series.ids, object)[~has_window].tolist()):
        reading.changes["short_series"] = len(short)
        notice(
            f"{counted(len(short), 'series')} too short for a window, "
            f"without {options.length} unbroken rows{' at the end' * last}: {listing(short)}"
        )


def describe_splits(
    table: Table, timelines: Timelines, index: Index, options: Options, step: Step, splits: tuple[str, ...]
) -> dict[str, dict[str, Any]]:
    """Rows, times and lost windows. Windows are counted at stride 1, so that the seed plays no part."""
    stages = [replace(index, runs=runs) for runs in (timelines.unbroken(), timelines.runs(missing=False), index.runs)]
    described = {}
    for split in splits:
        unbroken, between_gaps, kept = (int(stage.starts(split, options)[1].sum()) for stage in stages)
        first, stop = timelines.rows_within(*index.span(split))
        first, last = first[stop > first], stop[stop > first] - 1
        about: dict[str, Any] = {"rows": int((last + 1 - first).sum())}
        if len(first):
            about["first"] = spacing.shown(table, first[table["time"][first].argmin()], step)
            about["last"] = spacing.shown(table, last[table["time"][last].argmax()], step)
        lost = {"gap": unbroken - between_gaps, "missing": between_gaps - kept}
        described[split] = about | {"possible_windows": kept, "lost_windows": lost}
    return described


def causes(splits: list[dict[str, Any]], missing: dict[str, int], gaps: int, widest_gap: str) -> tuple[str, str]:
    """What cost the windows, and the flags that help."""
    by_gap, by_cell = (sum(about["lost_windows"][why] for about in splits) for why in ("gap", "missing"))
    worst = sorted(missing, key=lambda name: -missing[name])[:3]
    columns = ", ".join(f"{quote(name)} ({missing[name]:,})" for name in worst)
    holes = f"{counted(gaps, 'gap')}, the widest {widest_gap}" if gaps else "rows that members lack"
    found = [
        (by_gap, f"{by_gap:,} to {holes}", "--gaps fill, --gaps ignore or --resample STEP"),
        (by_cell, f"{by_cell:,} to missing cells in {columns}", "--missing ffill, --max-fill or --exclude"),
    ]
    found = sorted((cause for cause in found if cause[0]), reverse=True)
    return " and ".join(cause[1] for cause in found), "try " + "; or ".join(cause[2] for cause in found)


def check_windows(
    described: dict[str, dict[str, Any]], index: Index, options: Options, last: bool, *losses: Any
) -> None:
    """Refuse a split or an epoch with no window. ``losses`` are the later arguments of ``causes``."""
    for split, about in described.items():
        if not about["possible_windows"]:
            if lost := sum(about["lost_windows"].values()):
                why, hint = causes([about], *losses)
                raise SeqcutError(f"{split} has no window: of {lost:,} it loses {why}", f"lower --steps, or {hint}")
            raise _too_few_rows(split, about["rows"], index, options, alone=len(described) == 1, last=last)
    if "train" in described and not (plan := Plan(index, options, "train")).fewest_windows:
        if not plan.fewest_fitting:
            raise SeqcutError(f"--offset {options.offset} leaves train with no window", "lower --offset")
        raise SeqcutError(
            f"--drop-last leaves an epoch empty: it has {counted(plan.fewest_fitting, 'window')}, "
            f"and a batch takes {options.batch_size}",
            "lower --batch-size or --stride, or drop --drop-last",
        )
    lost = sum(sum(about["lost_windows"].values()) for about in described.values())
    if lost > (kept := sum(about["possible_windows"] for about in described.values())):
        why, hint = causes(list(described.values()), *losses)
        warn(f"{lost:,} of {lost + kept:,} windows are lost: {why}; {hint}")


def _too_few_rows(split: str, rows: int, index: Index, options: Options, alone: bool, last: bool) -> SeqcutError:
    first, stop = index.span(split)
    longest, steps, predict = int((stop - first).max()), options.steps, options.predict
    embargo = 0 if split == "train" else options.embargo
    holds = f"it holds {counted(rows, 'row')}" + (f", at most {longest:,} in a series" if len(first) > 1 else "")
    holds += f", less {embargo:,} for --embargo" * bool(embargo)
    more = "give it more rows" if alone else f"give {split} more rows with --split"
    if last:
        return SeqcutError(f"no series has the {steps:,} observed rows that a window reads", "give more rows")
    if split != "train" and not alone and longest - embargo < predict:
        message = f"{split} has no window: {holds}, and a window forecasts {predict:,}"
        return SeqcutError(message, f"lower --predict{' or --embargo' * bool(embargo)}, or {more}")
    message = f"{split} has no window: {holds}, and a window needs {steps:,} + {predict:,} = {options.length:,}"
    return SeqcutError(message, f"lower --steps or --predict, or {more}")
