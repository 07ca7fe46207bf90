"""Charts of a dataset: one series with its splits and gaps, sample windows, and how windows tile the rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, blocks, changes, first_series_rows, stretch_of
from seqcut.charts.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SHADE,
    SKY,
    few_ticks,
    new_figure,
    peaks,
    picture_file,
    save,
    shortened,
    times_of,
)
from seqcut.load.columns import DatasetRows
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.store.output_file import WINDOWS_PICTURE
from seqcut.windows.planner import Planner

SPLIT_COLOURS = {"train": BLUE, "val": ORANGE, "test": GREEN}
_INPUT_COLOUR = BLUE
_FORECAST_COLOUR = RED
_LABEL_COLOURS = (RED, PURPLE, SKY, GREY)
_DRAWN_ROWS = 2000
_DRAWN_GAPS = 200
_TILED_WINDOWS = 8
_TILED_EPOCHS = 3


class PlotOptions(NamedTuple):
    """Where the picture goes, and what it shows. The defaults are the first target and the first series."""

    path: str
    column: str | None = None
    series: str | None = None
    force: bool = False


def figure_of(opened: OpenedDataset, series: str | None, column: str | None) -> Any:
    """Return the picture of a dataset as a matplotlib figure."""
    picture = Picture(opened, series, column)
    splits = list(opened.manifest.splits)
    with new_figure() as figure:
        axes = figure.subplot_mosaic("sss;abc;ttt", height_ratios=[1.1, 0.8, 1.1])
        picture.series(axes["s"])
        axes["s"].set_title(picture.title)
        for handle in axes["s"].legend(ncols=8, loc="lower right", bbox_to_anchor=(1, 0.97)).get_lines():
            handle.set_linewidth(3)
        for place, key in enumerate("abc"):
            axes[key].set_title(picture.window(axes[key], splits[place % len(splits)], (place + 1) / 4))
        axes["a"].legend()
        picture.tiling(axes["t"])
    return figure


def draw(opened: OpenedDataset, asked: PlotOptions, dataset: str) -> None:
    """Save the picture of a dataset.

    ``dataset`` is the dataset's fingerprint. An existing picture with the same fingerprint is replaced.
    """
    output = picture_file(asked.path, WINDOWS_PICTURE, dataset, asked.force)
    save(figure_of(opened, asked.series, asked.column), output)


def _match_name(name: str, names: list[str], kind: str) -> str:
    """Return the entry of ``names`` that ``name`` means, ignoring case and outer spaces if there is no exact match.

    ``kind`` is "column" or "series", for the message that refuses an unknown name.
    """
    by_spelling = {each.casefold(): each for each in names} | {each: each for each in names}
    if match := by_spelling.get(name) or by_spelling.get(name.strip().casefold()):
        return match
    if names:
        hint = f"{suggestion(name, names)}it has {listing(names)}"
    else:
        hint = f"drop --{kind}"
    raise UsageError(f"the dataset has no {kind} {quote(name)}", hint)


class Picture:
    """Draws one column of one series. The defaults are the first target, and the first series that has a window."""

    def __init__(self, opened: OpenedDataset, series: str | None = None, column: str | None = None) -> None:
        self._opened = opened
        self._design = opened.design
        self._rows = opened.rows("--plot")
        self._index = opened.planner("--plot").index
        self._ids = opened.manifest.ids
        columns = {each.name: each for each in DatasetRows(opened).columns()}
        default = (opened.manifest.columns.targets or opened.manifest.columns.features)[0]
        self._column = columns[_match_name(column or default, list(columns), "column")]
        self._series_number = self._index.runs.series[0]
        if series is not None:
            self._series_number = self._ids.index(_match_name(str(series), self._ids, "series"))
        if self._series_number not in self._index.runs.series:
            raise UsageError(f"the series {quote(series)} has no window to draw", "choose another --series")
        self.shades: dict[str, str] = {}  # the colour of each kind of stretch that has been shaded
        self.title = self._column.name
        if self._ids:
            self.title += f" of series {self._ids[self._series_number]}"

    def _values(self, rows: Array) -> Array:
        return self._column.cells(rows)

    def _times(self, rows: Array) -> Array:
        return times_of(self._opened, rows)

    def series(self, axes: Any) -> None:
        """Draw the column over time, in the colours of the splits."""
        index, number = self._index, self._series_number
        first = index.series.first_row[number]
        count = first_series_rows(index.series.first_row[number:], len(self._rows["time"])) - first
        _, run_firsts, run_sizes, run_ticks = index.runs.where(index.runs.series == number)
        # A long series is thinned to its peaks. The ends of its runs are kept, so that lines stop where gaps begin.
        edges = np.concatenate([run_firsts[:_DRAWN_GAPS], (run_firsts + run_sizes - 1)[:_DRAWN_GAPS]])
        parts = [slice(first + part.start, first + part.stop) for part in blocks(count)]
        thinned = [part.start + peaks(self._column.cells(part), max(_DRAWN_ROWS // len(parts), 2)) for part in parts]
        rows = np.union1d(np.concatenate(thinned), edges)
        run = np.maximum(stretch_of(run_firsts, rows), 0)
        tick = run_ticks[run] + rows - run_firsts[run]  # each row's position on the timeline, in steps
        values = self._values(rows)
        values[(rows < run_firsts[run]) | (rows >= run_firsts[run] + run_sizes[run])] = np.nan
        breaks = np.flatnonzero(np.diff(run)) + 1
        axes.plot(self._times(rows[[0, -1]]), [np.nan] * 2)  # The axis spans the series, also where no split does.
        for split in self._opened.manifest.splits:
            low, high = (edge[index.series.timeline[number]] for edge in index.timelines.span(split))
            line = np.insert(np.where((tick >= low) & (tick < high), values, np.nan), breaks, np.nan)
            axes.plot(
                self._times(np.insert(rows, breaks, rows[breaks])),
                line,
                lw=0.5 if count > 500 else 1,
                c=SPLIT_COLOURS[split],
                label=split,
            )
        self._shade_gaps(axes, run_firsts, run_sizes)
        if self._opened.manifest.facts.integer_label:
            self._shade_labels(axes, first, count)
        axes.set_ylabel(shortened(self._column.name))

    def _shade_gaps(self, axes: Any, firsts: Array, sizes: Array) -> None:
        """Shade the time between consecutive runs, given the first row and the length of each run."""
        ends = self._times((firsts + sizes - 1)[:-1][:_DRAWN_GAPS])
        resumes = self._times(firsts[1:][:_DRAWN_GAPS])
        for place, (end, resume) in enumerate(zip(ends, resumes, strict=True)):
            axes.axvspan(end, resume, color=SHADE, zorder=0, label=None if place else "gap or missing")
            self.shades["gap or missing"] = SHADE

    def _shade_labels(self, axes: Any, first: int, count: int) -> None:
        """Shade the rows of the most frequent classes after the commonest, among ``count`` rows from ``first``."""
        labels = self._rows["row_labels" if "row_labels" in self._rows else "labels"][first : first + count]
        classes, sizes = np.unique(labels, return_counts=True)
        firsts = np.flatnonzero(changes(labels))
        stops = np.append(firsts[1:], count - 1)
        names = self._opened.manifest.facts.classes
        for label, colour in zip(classes[np.argsort(-sizes, kind="stable")][1:], _LABEL_COLOURS, strict=False):
            if label < 0 and self._opened.manifest.columns.labels[0] in self._opened.manifest.facts.missing:
                continue
            stretches = np.flatnonzero(labels[firsts] == label)[:_DRAWN_GAPS]
            name = f"label {names[label] if names else label}"
            self.shades[name] = f"{colour}4d"
            spans = zip(self._times(first + firsts[stretches]), self._times(first + stops[stretches]), strict=True)
            for place, span in enumerate(spans):
                axes.axvspan(*span, color=colour, alpha=0.3, zorder=0, label=None if place else name)

    def window(self, axes: Any, split: str, share: float) -> str:
        """Draw one window of a split's first epoch, and return a title for it.

        ``share`` is the window's position in the epoch, from 0 to 1.
        """
        window = self._design.window
        cutter = self._opened.cutter(split, 0, "--plot")
        position = int(cutter.windows * share)
        start = cutter.locate(position, position + 1)[0][:1]
        rows = np.maximum(start + np.arange(window.length), cutter.layout.run_start(start))
        times, values = self._times(rows), self._values(rows)
        values[: cutter.layout.padding(start)[0]] = np.nan
        axes.plot(times[window.inputs], values[window.inputs], ".-", c=_INPUT_COLOUR, ms=3, label="x")
        if window.horizon:
            axes.plot(times[window.forecast], values[window.forecast], "s-", c=_FORECAST_COLOUR, ms=2.5, label="y")
        axes.set_ylabel(shortened(self._column.name))
        few_ticks(axes, self._opened.step)
        of_series = f", {shortened(self._ids[cutter.layout.series_of(start)[0]])}" if self._ids else ""
        return f"{split} window {position:,}{of_series}"

    def tiling(self, axes: Any) -> None:
        """Draw where the first windows of a few epochs lie."""
        design = self._design
        split = next(iter(self._opened.manifest.splits))
        has_lanes = design.mode == "sequential"
        unshuffled = Planner.of(self._rows, replace(design, shuffle="none"))
        epochs_differ = split == "train" and design.offset is None and design.reshuffle
        labels = []
        for epoch in range(_TILED_EPOCHS if epochs_differ else 1):
            plan = unshuffled.plan(split, epoch)
            apart = design.batch_size if has_lanes else 1
            ticks = plan.starts(0, min(plan.windows, _TILED_WINDOWS * apart))[0][::apart]
            height = epoch * (_TILED_WINDOWS + 2) + np.arange(len(ticks))
            axes.barh(height, design.steps, left=ticks, color=_INPUT_COLOUR)
            axes.barh(height, design.predict, left=design.window.first_forecast(ticks), color=_FORECAST_COLOUR)
            labels.append((height.mean(), f"epoch {epoch}\noffset {plan.offset}"))
        axes.set_yticks(*zip(*labels, strict=True))
        axes.invert_yaxis()
        axes.set_xlabel("row")
        if has_lanes:
            which = "lane 0 in the first batches"
        else:
            which = "the first windows, before any shuffle"
        axes.set_title(f"{design.mode} mode: {which}")
