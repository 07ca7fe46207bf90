"""The table of forecasts for some logs. It has a window for each series and cutoff that any of them has."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array, bisect, blocks, changes
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted, flag_name, listing, quote
from seqcut.scoring.given import by_model_name, is_baseline, is_table, sources_by_name
from seqcut.scoring.keyed.columns import Expected, ModelColumns
from seqcut.scoring.keyed.models import model_in_columns, with_sorted_quantiles
from seqcut.scoring.keyed.reading import read_table
from seqcut.scoring.keyed.rows import KeyedRows
from seqcut.scoring.logs.actual_rows import ActualRows
from seqcut.scoring.logs.baselines import baselines_of
from seqcut.scoring.logs.lines import Lines, checked_and_placed, lines_of
from seqcut.scoring.request import ScoreOptions, names_in
from seqcut.scoring.series_rows import Times
from seqcut.scoring.since import are_from, nothing_from
from seqcut.scoring.table import Actuals, ForecastTable, Model, Part
from seqcut.scoring.trained_rows import warn_of_trained_rows
from seqcut.table.versions import NEVER


def table_of_logs(datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions) -> ForecastTable:
    """Return the table of the ``given`` logs and of the baselines. A cell is scored if all models forecast it."""
    opened = _only_dataset(datasets, asked)
    sources = _sources(given)
    actual = ActualRows.read(opened, asked)
    design, axis = opened.design, actual.table.axis
    expected = Expected(
        design, list(design.targets), actual.rows.names, axis.clock, actual.table.rows.offset is not None
    )
    with ExitStack() as stack:
        logs = {name: _read(pieces, expected, actual, asked, stack) for name, pieces in sources.items()}
        _refuse_unknown_totals(list(logs.values()), actual, asked)
        actual = actual.with_zeros_from(_first_cutoffs(list(logs.values()), actual))
        logs = {name: _with_actual_rows(lines, actual) for name, lines in logs.items()}
        windows = _Windows(list(logs.values()), actual)
        by_source = {name: windows.models_of(lines) for name, lines in logs.items()}
    found = by_model_name(by_source, isinstance(given, Mapping))
    is_shared = np.logical_and.reduce([is_forecast for _, is_forecast in found.values()])
    if not is_shared.any():
        raise SeqcutError(
            f"{listing(list(found), 3)} have no forecast in common, and each is a model of its own",
            'give the files of one model as a folder, or as a glob in quotes, such as "logs/*.csv"',
        )
    is_scored = is_shared & ~np.isnan(windows.actual)
    is_counted = np.ones(len(is_scored), bool)
    if asked.from_ is not None:
        is_counted = are_from(windows.cutoffs, asked.from_, axis.clock)
    table = ForecastTable(
        name=opened.folder.name,
        design=design,
        rows=actual.rows,
        columns=expected.columns,
        length=design.predict,
        windows=windows.whole,
        cutoffs=windows.cutoffs,
        windows_at_a_time=blocks(len(is_scored), design.window.length * len(design.targets))[0].stop,
        actuals=lambda part: Actuals.unscaled(part, windows.actual[part.place], is_scored[part.place]),
        predicted_rows=lambda part: windows.rows[part.place],
        inputs=actual.inputs,
        history_stops=windows.history_stops(is_counted),
        models={},
        task=None,
        without_rows=None if asked.total is None else _without_rows(list(logs.values())),
    )
    is_counted = is_counted[:, None, None]
    models = {
        name: _with_counts(name, model, is_forecast & is_counted, is_scored & is_counted, windows)
        for name, (model, is_forecast) in found.items()
    }
    if asked.bands is not None:
        _refuse_lacking_inputs(table, actual)
    warn_of_trained_rows(opened, actual.trained, table, (is_scored & is_counted).any(axis=2))
    baselines = {name: model for name, model in baselines_of(table, is_scored, asked).items() if name not in models}
    return replace(table, models=baselines | models)


def _only_dataset(datasets: Sequence[OpenedDataset], asked: ScoreOptions) -> OpenedDataset:
    """Return the dataset or recipe that the logs were forecast with. Refuse one that has no use for a log."""
    if len(datasets) != 1:
        raise UsageError(
            f"--actuals takes one dataset or recipe, and there are {len(datasets)}", "name one fold's folder"
        )
    (opened,) = datasets
    if not opened.design.predict or opened.manifest.axis.clock.kind == "none":
        message = f"--actuals is for forecasts of rows that have a time, and {opened.folder.name} makes none"
        raise UsageError(message, "score the result of seqcut apply on the new rows")
    asked.refuse_array_options()
    unused = {"split": asked.split != "test", "scaled": asked.scaled, "threshold": asked.threshold is not None}
    for name in filter(unused.__getitem__, unused):
        raise UsageError(f"{flag_name(name)} has no use beside --actuals", drop(name))
    return opened


def _sources(given: Any) -> dict[str, list[Any]]:
    """Return the pieces of each log by its name."""
    sources = sources_by_name(given, 1)
    if not sources or not all(is_table(piece) and not is_baseline(piece) for own in sources.values() for piece in own):
        raise UsageError("--actuals needs a log of forecasts, which is a table", "give what seqcut inverse has printed")
    return sources


def _read(pieces: list[Any], expected: Expected, actual: ActualRows, asked: ScoreOptions, stack: ExitStack) -> Lines:
    """Return the lines of one log that count."""

    def asked_for(log: KeyedRows) -> Lines:
        return _from_the_first_cutoff(lines_of(log, actual), actual, asked)

    needed = None if asked.from_ is None else lambda log: asked_for(log).numbers
    lines = checked_and_placed(asked_for(with_sorted_quantiles(read_table(pieces, expected, stack, needed))), actual)
    if (is_empty := ~np.any([_has_values(lines, each) for each in lines.log.meaning.models.values()], axis=0)).any():
        hint = "look for NaN in the model's output and its bands; delete those lines, or skip them with --from"
        raise lines.error(is_empty, lambda _: f"the forecast is empty or infinite ({is_empty.sum():,} in all)", hint)
    return lines


def _from_the_first_cutoff(lines: Lines, actual: ActualRows, asked: ScoreOptions) -> Lines:
    """Return the lines that ``--from`` keeps."""
    if asked.from_ is None:
        return lines
    clock = actual.table.axis.clock
    if not (is_kept := are_from(lines.cutoffs, asked.from_, clock)).any():
        raise nothing_from(asked.from_, lines.cutoffs, actual.rows.step)
    if asked.total is not None:
        # A total takes an earlier forecast of a series that has none at the first cutoff.
        is_first = lines.cutoffs.instants == lines.cutoffs.instants[is_kept].min()
        is_kept |= ~np.isin(lines.series, lines.series[is_first]) & are_from(lines.times, asked.from_, clock)
    return lines.only(is_kept)


def _refuse_unknown_totals(logs: list[Lines], actual: ActualRows, asked: ScoreOptions) -> None:
    """Refuse totals by a static column if some series has no actual row to show which total it is in."""
    static = actual.opened.design.roles.static
    by_static = [name for name in names_in(asked.total or ()) if actual.rows.column_called(name) in static]
    if by_static and (absent := [name for lines in logs for name in _series_without_rows(lines, actual)]):
        raise SeqcutError(
            f"the rows of --actuals lack {listing(absent)}, so they do not show its {quote(by_static[0])}",
            "give rows that reach back to the last of each series, or take that series out of the log",
        )


def _series_without_rows(lines: Lines, actual: ActualRows) -> list[str]:
    """Return the names of the series of a log that have no actual row."""
    rows, logged = actual.rows, lines.series[changes(lines.series)]
    return [rows.names[number] for number in logged[(rows.firsts == rows.stops)[logged]]]


def _first_cutoffs(logs: list[Lines], actual: ActualRows) -> Array:
    """Return the instant of each series' first cutoff, or ``NEVER`` for a series that has no forecast."""
    firsts = np.full(len(actual.rows.firsts), NEVER)
    for lines in logs:
        is_first = changes(lines.series)
        np.minimum.at(firsts, lines.series[is_first], lines.cutoffs.instants[is_first])
    return firsts


def _with_actual_rows(lines: Lines, actual: ActualRows) -> Lines:
    """Return the lines with the row of each, and warn of the series that have no row at all."""
    lines = replace(lines, rows=actual.rows_at(lines.series, lines.times))
    if absent := _series_without_rows(lines, actual):
        warn(f"the rows of --actuals lack {counted(len(absent), 'series')} of {lines.log.name}: {listing(absent)}")
    if lines.log.meaning.actual and not actual.are_revised:
        _refuse_other_actual_values(lines, lines.log.meaning.actual, actual)
    return lines


def _refuse_lacking_inputs(table: ForecastTable, actual: ActualRows) -> None:
    """Refuse actual rows that begin within the inputs of a forecast, which set the width of its bands."""
    rows, series, design = table.rows, table.windows.series, table.design
    # Under --min-steps a new series had fewer inputs, but one that is older than the actual rows had them all.
    needed = np.where(actual.are_cut_off[series], design.steps, design.steps - design.window.padding)
    (with_rows,) = (rows.stops[series] - rows.firsts[series] >= needed).nonzero()
    earliest_cutoffs = actual.clock[(rows.firsts[series] + needed - 1)[with_rows]]
    is_too_early = table.cutoffs.on_the_clock_of(rows.step)[with_rows] < earliest_cutoffs - rows.step.slack
    is_lacking = rows.stops[series] > rows.firsts[series]
    is_lacking[with_rows] = is_too_early
    if is_lacking.any():
        window = int(is_lacking.argmax())
        raise SeqcutError(
            f"--bands needs the {counted(int(needed[window]), 'input row')} of each forecast, and the actual rows lack "
            f"some of those of {table.title_of(window)}",
            "give actual rows that begin earlier, or a later --from",
        )


def _without_rows(logs: list[Lines]) -> tuple[Array, Times]:
    """Return the series and the time of each line that has no actual row."""
    lacking = [lines.only(np.flatnonzero(lines.rows < 0)) for lines in logs]
    return np.concatenate([lines.series for lines in lacking]), Times.joined([lines.times for lines in lacking])


def _has_values(lines: Lines, columns: ModelColumns) -> Array:
    """Return which lines have a number in all the columns of one model."""
    names = [*columns.point, *columns.quantiles.values()]
    return np.all([np.isfinite(lines.log.values[name][lines.numbers]) for name in names], axis=0)


def _refuse_other_actual_values(lines: Lines, column: str, actual: ActualRows) -> None:
    """Refuse a log that has actual values of its own, which differ from those that have arrived."""
    logged = lines.log.values[column][lines.numbers]
    (compared,) = (~np.isnan(logged) & (lines.rows >= 0)).nonzero()
    arrived = logged.astype(np.float64)
    arrived[compared] = actual.rows.targets(lines.rows[compared])[np.arange(len(compared)), lines.columns[compared]]
    if (differs := np.abs(logged - arrived) > 1e-5 * np.abs(arrived) + 1e-9).any():
        raise lines.error(
            differs,
            lambda place: (
                f"{quote(column)} is {logged[place]:.7g}, and the rows of --actuals have {arrived[place]:.7g}"
            ),
            "check that the log is of these rows and in their units",
            "leave that column empty if the values have been corrected since",
        )


class _Windows:
    """The windows of some logs, in the order of their series and cutoffs, with the actual row of each step."""

    def __init__(self, logs: list[Lines], actual: ActualRows) -> None:
        self._actual = actual
        rows, design = actual.rows, actual.opened.design
        leaders = [lines.only(changes(lines.series, lines.cutoffs.on_the_clock_of(rows.step))) for lines in logs]
        series = np.concatenate([each.series for each in leaders])
        cutoffs = Times.joined([each.cutoffs for each in leaders])
        self._clocks = np.unique(cutoffs.on_the_clock_of(rows.step))
        self._keys, firsts = np.unique(self._keys_of(series, cutoffs), return_index=True)
        series, self.cutoffs = series[firsts], cutoffs.of(firsts)
        # Without a row at its cutoff, a window has no inputs, as if it ended just before its series.
        last_inputs = actual.rows_at(series, self.cutoffs)
        moments = np.where(last_inputs < 0, rows.firsts[series], last_inputs + 1)
        self.whole = Part(slice(0, len(series)), moments - design.steps, series)
        self.rows = np.full((len(series), design.predict), -1)
        self.is_pending = np.zeros(self.rows.shape, bool)
        for lines in logs:
            for own, cells in self._blocks_of(lines):
                self.rows[cells] = own.rows
                self.is_pending[cells] = own.times.on_the_clock_of(rows.step) > actual.last_arrival + rows.step.slack
        self.actual = rows.targets(self.rows.ravel()).reshape(*self.rows.shape, -1)
        self.actual[self.rows < 0] = np.nan

    def _keys_of(self, series: Array, cutoffs: Times) -> Array:
        return series.astype(np.int64) * len(self._clocks) + np.searchsorted(
            self._clocks, cutoffs.on_the_clock_of(self._actual.rows.step)
        )

    def _windows_of(self, lines: Lines) -> Array:
        """Return the window of each line. The lines of a window stand together, and are looked up once."""
        (firsts,) = changes(lines.series, lines.cutoffs.instants).nonzero()
        windows = np.searchsorted(self._keys, self._keys_of(lines.series[firsts], lines.cutoffs.of(firsts)))
        return windows.repeat(np.diff(firsts, append=len(lines.series)))

    def _blocks_of(self, lines: Lines) -> Iterator[tuple[Lines, tuple[Array, Array]]]:
        """Yield the lines of a log a block at a time, with the window and the step of each."""
        for block in blocks(len(lines.series)):
            own = lines.only(block)
            yield own, (self._windows_of(own), own.steps)

    def models_of(self, lines: Lines) -> dict[str, tuple[Model, Array]]:
        """Return each model of a log by its header, with a mask of the cells that it forecasts."""
        log, models = lines.log, {}
        for name, columns in log.meaning.models.items():
            sources = np.full((*self.rows.shape, self.actual.shape[2] if log.column else 1), -1)
            for own, cells in self._blocks_of(lines):
                # Two logs may differ in the time of a step, if only one of them knew of a holiday.
                counts = (self.rows[cells] == own.rows) & _has_values(own, columns)
                sources[*cells, own.columns] = np.where(counts, own.numbers, -1)
            models[name] = model_in_columns(log, columns, sources), np.broadcast_to(sources >= 0, self.actual.shape)
        return models

    def history_stops(self, is_counted: Array) -> Array:
        """Return, for each series, the row after its first cutoff that counts. One without any is all history."""
        rows, (counted_windows,) = self._actual.rows, is_counted.nonzero()
        firsts = counted_windows[changes(self.whole.series[counted_windows])]
        stops, series = rows.stops.copy(), self.whole.series[firsts]
        cutoffs = self.cutoffs.of(firsts).on_the_clock_of(rows.step)
        stops[series] = bisect(self._actual.clock, rows.firsts[series], stops[series], cutoffs + 1)
        return stops


def _with_counts(name: str, model: Model, is_forecast: Array, is_scored: Array, windows: _Windows) -> Model:
    """Return a model with the counts of what became of its forecasts, and give a notice of them."""
    lacks_a_value = is_forecast & np.isnan(windows.actual)
    pending = int((lacks_a_value & windows.is_pending[..., None]).sum())
    counts = {"scored": int(is_scored.sum()), "pending": pending, "unobserved": int(lacks_a_value.sum()) - pending}
    words = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    if unshared := int(is_forecast.sum()) - sum(counts.values()):
        words += f", and {unshared:,} left out since another model lacks them"
    message = f"forecasts of {quote(name)}: {words}"
    if counts["unobserved"] and not counts["scored"]:
        warn(message, "check that the actual rows cover those times, and are stamped as the log's are")
    else:
        (warn if unshared else notice)(message)
    return model._replace(counts=counts)
