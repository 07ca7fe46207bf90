"""The sections that draw a dataset's own rows: each column of a series over time, and a window of each split."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from seqcut.arrays import Array
from seqcut.charts.dataset import DatasetCharts
from seqcut.charts.forecasts import Drawing
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.report.drawn_series import MOST_COLUMNS, asked_series, which_are_drawn, within_the_page
from seqcut.report.parts import Explorer, Grid, Section
from seqcut.time.step import time_text

_DRAWN_ROWS = 800


def series_sections(opened: OpenedDataset, asked_names: Sequence[str], has_table: bool) -> list[Section]:
    """Return both sections. Without a table of all series, the first is drawn that is asked for and that exists."""
    charts, ids = DatasetCharts(opened, "report"), opened.manifest.ids
    columns = [name for name, column in charts.columns.items() if not column.coded]
    columns.sort(key=lambda name: name not in opened.manifest.options.target)
    texts = [f"These are the first {MOST_COLUMNS} of {len(columns):,} columns."] * (len(columns) > MOST_COLUMNS)
    columns = columns[:MOST_COLUMNS]
    (present,) = charts.row_counts.nonzero()
    if has_table:
        asked = [number for number in asked_series(asked_names, ids) if charts.row_counts[number]]
        costs = len(columns) * (2 * np.minimum(charts.row_counts, _DRAWN_ROWS) + 200)
        numbers = within_the_page(costs, asked, present[np.argsort(-charts.row_counts[present], kind="stable")])
        numbers = [*asked, *sorted(set(numbers) - set(asked))]
        texts += which_are_drawn(len(numbers), len(present), "the longest", asked)
    else:
        numbers = [charts.main_series]
        with suppress(UsageError):  # The names may be those of totals or of groups.
            numbers = [number for number in asked_series(asked_names, ids) if charts.row_counts[number]][:1] or numbers
        texts += [f"This is one of {len(present):,} series."] * (len(present) > 1)
    drawings = {
        int(np.searchsorted(present, number)): Drawing([charts.series(name, number, _DRAWN_ROWS) for name in columns])
        for number in numbers
    }
    explorer = Explorer(_grid(charts, present) if has_table and len(present) > 1 else None, drawings)
    windows = [charts.window(charts.main_column, split, 0.5) for split in opened.manifest.splits]
    sections = [Section("How does each column run?", texts, explorer=explorer)] if columns else []
    return [*sections, Section("What do the windows look like?", charts=windows)]


def _grid(charts: DatasetCharts, numbers: Array) -> Grid:
    """Return a line for each of some series, with its first and last time and its rows in each split."""
    dataset = charts.dataset
    firsts = dataset.firsts[numbers]
    columns = {"series": np.array(dataset.opened.manifest.ids, object)[numbers].tolist()}
    for title, rows in (("from", firsts), ("to", firsts + charts.row_counts[numbers] - 1)):
        columns[title] = time_text(dataset.rows["time"][rows], dataset.rows.offsets(rows), dataset.opened.step).tolist()
    for split, (first, stop) in dataset.spans.items():
        columns[f"rows in {split}"] = [f"{count:,}" for count in np.maximum(stop - first, 0)[numbers].tolist()]
    return Grid([list(columns), *zip(*columns.values(), strict=True)], names=3)
