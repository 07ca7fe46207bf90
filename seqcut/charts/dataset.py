"""``inspect --plot``: one series with its splits and gaps, sample windows, and how windows tile the rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, changes, owner, sample
from seqcut.inspection.check.findings import DatasetRows
from seqcut.inspection.profile import first_series_rows
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.scoring.pictures import saved_figure
from seqcut.time.step import COUNT, wall_clock
from seqcut.windows.planner import Planner

_SPLIT_COLOURS = {"train": "#3b75af", "val": "#e39a2d", "test": "#519e3e"}
_INPUT, _FORECAST, _GAP = "#3b75af", "#d1495b", "#d9d9d9"
_LABEL_COLOURS = ("#d1495b", "#8d69b8", "#17becf", "#84584e")
_DRAWN_ROWS, _DRAWN_GAPS, _TILED_WINDOWS, _EPOCHS = 20_000, 500, 8, 3


class PlotOptions(NamedTuple):
    """Where the picture goes, and what it shows. The defaults are the first target and the first series."""

    path: str
    column: str | None = None
    series: str | None = None


def draw(opened: OpenedDataset, asked: PlotOptions) -> None:
    """Save the picture of a dataset."""
    picture = _Picture(opened, asked)
    with saved_figure(asked.path) as figure:
        axes = figure.subplot_mosaic("sss;abc;ttt", height_ratios=[1.1, 0.8, 1.1])
        picture.series(axes["s"])
        picture.windows([axes[key] for key in "abc"])
        picture.tiling(axes["t"])


def _named(name: str, names: list[str], kind: str) -> str:
    loose = {each.casefold(): each for each in names} | {each: each for each in names}
    if found := loose.get(name) or loose.get(name.strip().casefold()):
        return found
    if names:
        hint = f"{suggestion(name, names)}it has {listing(names)}"
    else:
        hint = f"drop --{kind}"
    raise UsageError(f"the dataset has no {kind} {quote(name)}", hint)


class _Picture:
    def __init__(self, opened: OpenedDataset, asked: PlotOptions) -> None:
        self._opened, self._options, self._rows = opened, opened.options, opened.rows("--plot")
        self._index, self._ids = opened.planner("--plot").index, opened.manifest.ids
        columns = {column.name: column for column in DatasetRows(opened).columns()}
        first = (opened.manifest.columns.targets or opened.manifest.columns.features)[0]
        self._column = columns[_named(asked.column or first, list(columns), "column")]
        self._number = self._index.runs.series[0]
        if asked.series is not None:
            self._number = self._ids.index(_named(asked.series, self._ids, "series"))
        if self._number not in self._index.runs.series:
            raise UsageError(f"the series {quote(asked.series)} has no window to draw", "choose another --series")

    def _values(self, rows: Array) -> Array:
        return self._column.cells(rows)

    def _times(self, rows: Array) -> Array:
        wall = wall_clock(self._rows["time"][rows], self._rows.offsets(rows))
        if self._opened.step.unit == "count":
            return wall / COUNT
        return wall.view("datetime64[us]")

    def series(self, axes: Any) -> None:
        index, number = self._index, self._number
        first = index.series.first_row[number]
        count = first_series_rows(index.series.first_row[number:], len(self._rows["time"])) - first
        _, firsts, sizes, ticks = index.runs.where(index.runs.series == number)
        edges = np.concatenate([firsts[:_DRAWN_GAPS], (firsts + sizes - 1)[:_DRAWN_GAPS]])
        rows = np.union1d(first + sample(count, _DRAWN_ROWS), edges)
        run = np.maximum(owner(firsts, rows), 0)
        tick, values = ticks[run] + rows - firsts[run], self._values(rows)
        values[(rows < firsts[run]) | (rows >= firsts[run] + sizes[run])] = np.nan
        breaks = np.flatnonzero(np.diff(run)) + 1
        for split in self._opened.manifest.splits:
            low, high = (edge[index.series.timeline[number]] for edge in index.timelines.span(split))
            line = np.insert(np.where((tick >= low) & (tick < high), values, np.nan), breaks, np.nan)
            axes.plot(
                self._times(np.insert(rows, breaks, rows[breaks])),
                line,
                lw=0.5,
                c=_SPLIT_COLOURS[split],
                label=split,
            )
        ends, resumes = (
            self._times((firsts + sizes - 1)[:-1][:_DRAWN_GAPS]),
            self._times(firsts[1:][:_DRAWN_GAPS]),
        )
        for place, (end, resume) in enumerate(zip(ends, resumes, strict=True)):
            axes.axvspan(end, resume, color=_GAP, zorder=0, label=None if place else "gap or missing")
        if self._opened.manifest.facts.integer_label:
            self._shade_labels(axes, first, count)
        axes.set_title(self._column.name + (f" of series {self._ids[number]}" if self._ids else ""), loc="left")
        for handle in axes.legend(ncols=8, frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97)).get_lines():
            handle.set_linewidth(3)

    def _shade_labels(self, axes: Any, first: int, count: int) -> None:
        """Shade the rows of each class but the commonest."""
        labels = self._rows["row_labels" if "row_labels" in self._rows else "labels"][first : first + count]
        classes, sizes = np.unique(labels, return_counts=True)
        firsts = np.flatnonzero(changes(labels))
        stops, names = np.append(firsts[1:], count - 1), self._opened.manifest.facts.classes
        for label, colour in zip(classes[np.argsort(-sizes, kind="stable")][1:], _LABEL_COLOURS, strict=False):
            if label < 0 and self._opened.manifest.columns.labels[0] in self._opened.manifest.facts.missing:
                continue
            own = np.flatnonzero(labels[firsts] == label)[:_DRAWN_GAPS]
            name = f"label {names[label] if names else label}"
            for place, span in enumerate(
                zip(self._times(first + firsts[own]), self._times(first + stops[own]), strict=True)
            ):
                axes.axvspan(*span, color=colour, alpha=0.3, zorder=0, label=None if place else name)

    def windows(self, panels: list[Any]) -> None:
        steps, splits = self._options.steps, list(self._opened.manifest.splits)
        for place, axes in enumerate(panels):
            split = splits[place % len(splits)]
            cutter = self._opened.cutter(split, 0, "--plot")
            position = cutter.windows * (place + 1) // (len(panels) + 1)
            start = cutter.locate(position, position + 1)[0][:1]
            rows = start + np.arange(self._options.window.length)
            ahead, values = np.arange(len(rows)) - steps + 1, self._values(np.maximum(rows, 0))
            values[: cutter.layout.padding(start)[0]] = np.nan
            axes.plot(ahead[:steps], values[:steps], ".-", c=_INPUT, ms=3, label="x")
            if self._options.predict:
                axes.plot(
                    ahead[self._options.window.forecast],
                    values[self._options.window.forecast],
                    ".-",
                    c=_FORECAST,
                    ms=3,
                    label="y",
                )
            axes.set_title(f"{split} window {position:,}", loc="left")
            axes.set_xlabel("rows after the last input")
        panels[0].legend(frameon=False)

    def tiling(self, axes: Any) -> None:
        options, split = self._options, next(iter(self._opened.manifest.splits))
        lanes = options.mode == "sequential"
        ordered, labels = Planner.of(self._rows, replace(options, shuffle="none")), []
        for epoch in range(_EPOCHS if split == "train" and options.offset is None and options.reshuffle else 1):
            plan = ordered.plan(split, epoch)
            apart = options.batch_size if lanes else 1
            ticks = plan.starts(0, min(plan.windows, _TILED_WINDOWS * apart))[0][::apart]
            height = epoch * (_TILED_WINDOWS + 2) + np.arange(len(ticks))
            axes.barh(height, options.steps, left=ticks, color=_INPUT)
            axes.barh(height, options.predict, left=options.window.first_forecast(ticks), color=_FORECAST)
            labels.append((height.mean(), f"epoch {epoch}\noffset {plan.offset}"))
        axes.set_yticks(*zip(*labels, strict=True))
        axes.invert_yaxis()
        axes.set_xlabel("row")
        if lanes:
            which = "lane 0 in the first batches"
        else:
            which = "the first windows, before any shuffle"
        axes.set_title(f"{options.mode} mode: {which}", loc="left")
