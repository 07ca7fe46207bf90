"""Charts of a dataset: one series with its splits and gaps, sample windows, and how windows tile the rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array
from seqcut.charts.lines import MOST_SPANS, Line, Spans, lines_data, lines_over_time, stretches, thinned_rows
from seqcut.charts.look import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SHADE,
    SKY,
    Chart,
    Style,
    by_number,
    legend_of,
    tip,
)
from seqcut.charts.picture import Picture
from seqcut.load.columns import DatasetRows, StoredColumn
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.store.output_file import WINDOWS_PICTURE
from seqcut.time.step import wall_clock
from seqcut.windows.planner import Planner

_SPLIT_COLOURS = {"train": BLUE, "val": ORANGE, "test": GREEN, "in no split": GREY, "the data": BLUE}
_WINDOW_STYLES = (Style("inputs (x)", BLUE), Style("to be forecast (y)", RED))
_LABEL_COLOURS = (RED, PURPLE, SKY, "#8c564b")
_TILED_WINDOWS = 8
_TILED_EPOCHS = 3


class PlotOptions(NamedTuple):
    """Where the picture goes, and what it shows. The defaults are the first target and the first series."""

    path: str
    column: str | None = None
    series: str | None = None
    force: bool = False


def picture_of(opened: OpenedDataset, series: str | None, column: str | None, dataset: str) -> Picture:
    """Return the picture of one column of one series. ``dataset`` is the fingerprint that a saved picture carries."""
    charts, splits = DatasetCharts(opened, "--plot"), list(opened.manifest.splits)
    names = list(charts.columns)
    column = names[place_of(column, names, "column")] if column else charts.main_column
    number = charts.main_series if series is None else place_of(str(series), opened.manifest.ids, "series")
    if not charts.row_counts[number]:
        raise UsageError(f"the series {quote(series)} has no row to draw", "choose another --series")
    windows = [charts.window(column, splits[place % len(splits)], (place + 1) / 4) for place in range(3)]
    return Picture([[charts.series(column, number, 2000)], windows, [tiling(opened)]], WINDOWS_PICTURE, dataset)


def place_of(name: str, names: Sequence[str], kind: str) -> int:
    """Return which of the ``names`` a flag means, ignoring case and outer spaces if there is no exact match.

    ``kind`` is "column" or "series", for the message that refuses an unknown name.
    """
    for spelling in (str, lambda text: text.strip().casefold()):
        if spelling(name) in (spelled := list(map(spelling, names))):
            return spelled.index(spelling(name))
    hint = f"{suggestion(name, names)}it has {listing(names)}" if names else f"drop --{kind}"
    raise UsageError(f"the dataset has no {kind} {quote(name)}", hint)


class DatasetCharts:
    """Makes the charts of the columns of one dataset, in original units."""

    def __init__(self, opened: OpenedDataset, purpose: str) -> None:
        """``purpose`` names what needs the rows, for the error message if they are missing."""
        self._opened, self._purpose = opened, purpose
        self.dataset = DatasetRows(opened, purpose)
        self._runs = opened.planner(purpose).index.runs
        self.columns: dict[str, StoredColumn] = {each.name: each for each in self.dataset.columns()}
        self.main_column = (opened.manifest.columns.targets or opened.manifest.columns.features)[0]
        self.main_series = int(self._runs.series[0])  # the first that has a window
        self.row_counts = np.diff(self.dataset.firsts, append=len(self.dataset.rows["time"]))
        self._spec_of = cache(lines_over_time)  # Equal charts share their description, which a page then holds once.

    def _wall(self, rows: Array) -> Array:
        return wall_clock(self.dataset.rows["time"][rows], self.dataset.rows.offsets(rows))

    def series(self, column: str, number: int, most_rows: int) -> Chart:
        """Return the chart of one column of one series, in the colours of the splits and thinned to its peaks."""
        first = int(self.dataset.firsts[number])
        stop, cells = first + int(self.row_counts[number]), self.columns[column].cells
        _, run_firsts, run_sizes, _ = self._runs.where(self._runs.series == number)
        # The rows at the ends of runs are kept, so that lines stop where gaps begin.
        before_gaps, after_gaps = (run_firsts + run_sizes - 1)[:-1][:MOST_SPANS], run_firsts[1:][:MOST_SPANS]
        rows = np.union1d(thinned_rows(cells, first, stop, most_rows), np.append(before_gaps, after_gaps))
        breaks = np.searchsorted(rows, after_gaps)
        values, rows = np.insert(cells(rows), breaks, np.nan), np.insert(rows, breaks, after_gaps)
        splits = np.full(len(rows), "in no split")
        for split, (firsts, stops) in self.dataset.spans.items():
            splits[(rows >= firsts[number]) & (rows < stops[number])] = split
        if self._opened.manifest.facts.forecast:  # Its only split is the empty rows that are to be forecast.
            splits[:] = "the data"
        styles = tuple(Style(name, colour) for name, colour in _SPLIT_COLOURS.items() if name in splits)
        wall = self._wall(rows)
        lines = []
        for place, style in enumerate(styles):
            (own,) = (splits == style.name).nonzero()
            span = slice(own[0], own[-1] + 1)
            lines.append(Line(place, wall[span], np.where(splits == style.name, values, np.nan)[span]))
        shades = self._labelled_rows(first, stop)
        if len(after_gaps):
            shades[Style("gap or missing", SHADE)] = before_gaps, after_gaps
        spans = [Spans(place, *map(self._wall, ends)) for place, ends in enumerate(shades.values())]
        ids, step = self._opened.manifest.ids, self._opened.step
        return Chart(
            f"{column} of series {ids[number]}" if ids else column,
            self._spec_of(step, styles, tuple(shades), is_dense=stop - first > 60),
            lines_data(step, lines, spans),
        )

    def _labelled_rows(self, first: int, stop: int) -> dict[Style, tuple[Array, Array]]:
        """Return the first and last rows of the stretches of a series' most frequent classes after the commonest."""
        facts, stored = self._opened.manifest.facts, self.dataset.rows
        if not facts.integer_label or "labels" not in stored:
            return {}
        labels = stored["row_labels" if "row_labels" in stored else "labels"][first:stop]
        classes, sizes = np.unique(labels, return_counts=True)
        rarer = classes[np.argsort(-sizes, kind="stable")][1:]
        if facts.columns.labels[0] in facts.missing:
            rarer = rarer[rarer >= 0]
        shades = {}
        for label, colour in zip(rarer.tolist(), _LABEL_COLOURS, strict=False):
            firsts, lasts = stretches(labels == label)
            shades[Style(f"label {facts.classes[label] if facts.classes else label}", colour)] = (
                first + firsts,
                first + lasts,
            )
        return shades

    @property
    def _window_parts(self) -> int:
        """2 if a window has forecast rows with values, and 1 if it only has inputs."""
        return 2 if self._opened.design.predict and not self._opened.manifest.facts.forecast else 1

    @cached_property
    def _window_spec(self) -> dict[str, object]:
        styles = _WINDOW_STYLES[: self._window_parts]
        return lines_over_time(self._opened.step, styles, is_dense=self._opened.design.window.length > 100)

    def window(self, column: str, split: str, share: float) -> Chart:
        """Return the chart of one window of a split's first epoch. ``share`` is its position in that, from 0 to 1."""
        window, ids = self._opened.design.window, self._opened.manifest.ids
        cutter = self._opened.cutter(split, 0, self._purpose)
        position = int(cutter.windows * share)
        start = cutter.locate(position, position + 1)[0][:1]
        rows = np.maximum(start + np.arange(window.length), cutter.layout.run_start(start))
        wall, values = self._wall(rows), self.columns[column].cells(rows)
        values[: cutter.layout.padding(start)[0]] = np.nan
        parts = [window.inputs, window.forecast][: self._window_parts]
        lines = [Line(place, wall[part], values[part]) for place, part in enumerate(parts)]
        of_series = f" of series {ids[cutter.layout.series_of(start)[0]]}" if ids else ""
        title = f"{column}{of_series} in {split} window {position:,}"
        return Chart(title, self._window_spec, lines_data(self._opened.step, lines))


def tiling(opened: OpenedDataset) -> Chart:
    """Return the chart of where the first windows of a few epochs lie."""
    design, split = opened.design, next(iter(opened.manifest.splits))
    has_lanes = design.mode == "sequential"
    unshuffled = Planner.of(opened.rows("--plot"), replace(design, shuffle="none"))
    epochs_differ = split == "train" and design.offset is None and design.reshuffle
    starts_by_line = {}
    for epoch in range(_TILED_EPOCHS if epochs_differ else 1):
        plan, apart = unshuffled.plan(split, epoch), design.batch_size if has_lanes else 1
        ticks = plan.starts(0, min(plan.windows, _TILED_WINDOWS * apart))[0][::apart]
        starts_by_line[f"epoch {epoch}, offset {plan.offset}"] = ticks.tolist()
    which = "lane 0 in the first batches" if has_lanes else "the first windows, before any shuffle"
    return bars_of_windows(f"{design.mode} mode: {which}", starts_by_line, design.steps, design.predict, design.lead)


def bars_of_windows(title: str, starts_by_line: dict[str, list[int]], steps: int, predict: int, lead: int = 0) -> Chart:
    """Return a chart that has a bar for each window, given the first rows of the windows of each line."""
    parts = [(0, steps), (steps + lead, steps + lead + predict)][: 2 if predict else 1]
    data = [
        {"line": line, "place": place, "part": part, "first": start + first, "stop": start + stop}
        for line, starts in starts_by_line.items()
        for place, start in enumerate(starts)
        for part, (first, stop) in enumerate(parts)
    ]
    styles = _WINDOW_STYLES[: len(parts)]
    encoding = {
        "x": {"field": "first", "type": "quantitative", "title": "row", "scale": {"zero": False, "nice": False}},
        "x2": {"field": "stop"},
        "y": {"field": "line", "type": "nominal", "title": None, "sort": None},
        "yOffset": {"field": "place", "type": "ordinal"},
        "fill": by_number("part", [style.colour for style in styles], legend_of([style.name for style in styles])),
        "tooltip": [tip("first", "first row"), tip("stop", "row after the last")],
    }
    height = len(starts_by_line) * (12 + 6 * max(map(len, starts_by_line.values())))
    return Chart(title, {"height": height, "mark": "bar", "encoding": encoding}, data)
