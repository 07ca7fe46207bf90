"""``score``: the scores of some predictions, side by side with those of the baselines."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop
from seqcut.messages.notices import notice
from seqcut.messages.wording import flag_name, listing, quote, suggestion
from seqcut.options.table import Scaling
from seqcut.scoring import against, bands, cases, groups
from seqcut.scoring.error_tallies import tallied_errors
from seqcut.scoring.errors import Sums
from seqcut.scoring.folds import no_true_values, tables_of_folds
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.since import are_from, nothing_from
from seqcut.scoring.sums import summed
from seqcut.scoring.table import ForecastTable, Model
from seqcut.scoring.tallies import Scores, Tallied
from seqcut.scoring.tasks.classify import Classify

_EXTRA_KEYS = ("classes", "confusion")  # These are reported with the metrics, whichever were asked for.

_RANKING_METRICS = ("mase", "mae", "sql", "wql", "accuracy", "auc_pr")  # in order of preference
HIGHER_IS_BETTER = (*cases.OF_CLASSES, *cases.OF_RANKS, *cases.AT_A_THRESHOLD)


@dataclass(frozen=True)
class Scored:
    """The result of ``score``: the models, the folds on which they were scored, and their tallies."""

    asked: ScoreOptions
    folds: list[ForecastTable]
    groupings: dict[str, groups.Grouping]
    found: Tallied

    @property
    def models(self) -> Mapping[str, Model]:
        """The models of the first fold, by name. The baselines come first."""
        return self.folds[0].models

    @property
    def baselines(self) -> list[str]:
        return [name for name, model in self.models.items() if model.is_baseline]

    @property
    def given(self) -> list[str]:
        """The names of the models that the user gave."""
        return [name for name, model in self.models.items() if not model.is_baseline]

    @property
    def metrics(self) -> list[str]:
        """The names of the scores that were asked for."""
        return self.found.metrics

    @cached_property
    def report(self) -> dict[str, Scores]:
        """The scores by model, as ``--json`` prints them."""
        report = {name: _only_metrics(tally.scores(), self.metrics) for name, tally in self.found.tallies.items()}
        for name, entry in report.items():
            if self.asked.keys:
                entry["by"] = self.lines(name, "by", self.asked.worst)
            entry |= {**self.found.remarks, **(self.models[name].counts or {})}
            if self.asked.against not in (None, name):
                entry["against"] = {"name": self.asked.against, **self.differences(name, str(self.asked.against))}
        return report

    @property
    def by_column(self) -> dict[str, list[Scores]]:
        """Each model's scores for each predicted column, since the columns may have different units.

        The dict is empty for a single column, for scaled scores, and under ``--by`` or ``--worst``.
        """
        if len(self.folds[0].columns) == 1 or "column" not in self.groupings or self.asked.scaled or self.asked.keys:
            return {}
        return {name: self.lines(name, "column") for name in self.models}

    def lines(self, model: str, grouping: str, worst: int | None = None) -> list[Scores]:
        """Return a model's scores for each line of a grouping, or only for the ``worst`` lines, worst first."""
        by_line = self.found.tallies[model].within(grouping)
        if worst and by_line:
            metric = leading(next(iter(by_line.values())))
            sign = 1 if metric in HIGHER_IS_BETTER else -1

            def worst_first(line: int) -> float:
                value = by_line[line][metric]
                return math.inf if value is None else sign * value

            ranked = sorted(by_line, key=worst_first)
            by_line = {line: by_line[line] for line in ranked[:worst]}
        names = self.groupings[grouping].line_names(list(by_line))
        return [
            name | _only_metrics(scores, self.metrics) for name, scores in zip(names, by_line.values(), strict=True)
        ]

    def values(self, model: str, grouping: str, metric: str) -> Array:
        """Return one metric of a model for every line of a grouping, with NaN where it is undefined."""
        tally = self.found.tallies[model]
        if isinstance(tally, Sums):
            return tally.values(grouping, metric)
        values = np.full(math.prod(self.groupings[grouping].shape), np.nan)
        by_line = tally.within(grouping)
        values[list(by_line)] = np.array([scores.get(metric) for scores in by_line.values()], float)
        return values

    def differences(self, model: str, other: str, in_size: bool = False) -> dict[str, Scores]:
        """Return by how much each score of a model differs from another's, or only its size does, with an interval."""
        resampled = {name: grouping for name, grouping in self.groupings.items() if not grouping.names}
        return against.differences(
            self.found.tallies[model], self.found.tallies[other], self.metrics, resampled, in_size
        )


def leading(scores: Scores) -> str:
    """Return the metric by which lines and models are ranked."""
    return next((name for name in _RANKING_METRICS if scores.get(name) is not None), next(iter(scores)))


def score(
    datasets: Sequence[OpenedDataset],
    given: Any,
    asked: ScoreOptions,
    further: Sequence[str] = (),
    compare: bool = False,
) -> Scored:
    """Return the scores of the ``given`` predictions and of the baselines, pooled over the windows of all datasets.

    Charts and reports use the last two parameters. ``further`` names more keys to break the scores down by, of which
    any that the windows lack is skipped. ``compare`` makes the groupings that ``Scored.differences`` needs for its
    intervals.
    """
    if asked.worst is not None and asked.worst < 1:
        raise UsageError(f"--worst cannot be {asked.worst}", "give the number of lines to keep")
    if is_yet_to_come(datasets, asked):
        raise no_true_values(datasets[0])
    folds = _tables(datasets, given, asked)
    models = folds[0].models
    if asked.against and asked.against not in models:
        hint = f"{suggestion(asked.against, models)}the models are {listing(list(models))}"
        raise UsageError(f"--against names no model: {quote(asked.against)}", hint)
    if asked.scaled and folds[0].design.predict:
        _report_unusual_units(datasets[0].manifest.options)
    groupings = _groupings(folds, asked, further, compare or bool(asked.against))
    scored = Scored(asked, folds, groupings, _tallied(folds, groupings, asked, is_drawn=bool(further)))
    if asked.against:
        _report_missing_intervals(scored)
    return scored


def is_yet_to_come(datasets: Sequence[OpenedDataset], asked: ScoreOptions) -> bool:
    """Return whether the predictions are for rows beyond the data, as after ``apply --last``."""
    return asked.actuals is None and any(each.manifest.facts.forecast and each.design.predict for each in datasets)


def unscored_tables(datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions) -> list[ForecastTable]:
    """Return the tables of forecasts that are yet to come. The options that only scores need are refused."""
    for name in ("metrics", "scaled", "by", "worst", "weight_by", "against", "fail_above", "fail_below"):
        if getattr(asked, name) not in (None, False):
            message = f"{flag_name(name)} is for scores, and {datasets[0].folder.name} has no actual values yet"
            raise UsageError(message, drop(name))
    return _tables(datasets, given, asked)


def _tables(datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions) -> list[ForecastTable]:
    """Return the table of each fold, or that of the logs, with the sums and the bands that are asked for."""
    if asked.actuals is None:
        folds = tables_of_folds(datasets, given, asked)
    else:
        from seqcut.scoring.logs.table import table_of_logs

        folds = [table_of_logs(datasets, given, asked)]
    folds = _from_the_first_cutoff([summed(fold, asked) for fold in folds], asked)
    if asked.bands is not None:
        calibrated = bands.read(asked.bands, datasets)
        name = bands.model_for(calibrated, folds[0].models)
        folds = [bands.with_bands(fold, name, calibrated) for fold in folds]
    return folds


def _tallied(
    folds: list[ForecastTable], groupings: dict[str, groups.Grouping], asked: ScoreOptions, is_drawn: bool
) -> Tallied:
    """Score the models of all folds, as classes or by their errors."""
    for fold in folds:
        for model in fold.models.values():
            model.prepare()
    if isinstance(task := folds[0].task, Classify):
        by_name = {name: [fold.models[name] for fold in folds] for name in folds[0].models}
        return task.tallied([fold.task for fold in folds], by_name, groupings, asked)
    return tallied_errors(folds, groupings, asked, is_drawn)


def _groupings(
    folds: list[ForecastTable], asked: ScoreOptions, further: Sequence[str], resampled: bool
) -> dict[str, groups.Grouping]:
    """Return the groupings to tally by: that of ``--by``, the columns, and the ``further`` keys.

    With ``resampled``, the groupings for the jackknife are added.
    """
    task = folds[0].task
    groupings = {"by": groups.by_keys(asked.keys, folds)} if asked.keys else {}
    for key in ("column", *further):
        if not task or key in task.divided_by or key not in groups.WITHIN_WINDOWS:
            with suppress(UsageError):  # The windows have no such key.
                groupings[key] = groups.by_periods(folds) if key == groups.PERIOD else groups.by_keys([key], folds)
    return groupings | (groups.for_resampling(folds) if resampled else {})


def _from_the_first_cutoff(folds: list[ForecastTable], asked: ScoreOptions) -> list[ForecastTable]:
    """Return the tables with only the windows whose cutoff lies at or after the moment of ``--from``."""
    if asked.from_ is None:
        return folds
    kept = [np.flatnonzero(are_from(fold.cutoffs, asked.from_, fold.rows.axis.clock)) for fold in folds]
    if not any(map(len, kept)):
        raise nothing_from(asked.from_, groups.cutoff_times(folds), folds[0].rows.step)
    return [fold.only(positions) for fold, positions in zip(folds, kept, strict=True)]


def _only_metrics(scores: Scores, metrics: list[str]) -> Scores:
    """Return the scores named in ``metrics``, followed by any classes and confusion matrix."""
    return {name: scores.get(name) for name in metrics} | {name: scores[name] for name in _EXTRA_KEYS if name in scores}


def _report_missing_intervals(scored: Scored) -> None:
    """Give a notice if ``--against`` yields no differences at all, or no intervals."""
    compared = [entry["against"] for entry in scored.report.values() if "against" in entry]
    differences = [entry[metric] for entry in compared for metric in scored.metrics]
    if differences and all(each["difference"] is None for each in differences):
        notice(
            f"there are no differences, since {scored.asked.against} or the others have no {', '.join(scored.metrics)}"
        )
    elif differences and all(each["low"] is None for each in differences):
        notice(
            f"the differences have no interval: it takes {groups.FEWEST_BLOCKS} forecasts that do not overlap in time; "
            "score a longer split, or more folds"
        )


def _report_unusual_units(scaling: Scaling) -> None:
    """Give a notice if scaled errors are not in the units that the long-horizon papers report."""
    if scaling.scaler == "none" or (scaling.scaler == "standard" and scaling.scale_by == "all" and not scaling.log1p):
        return
    scope = "" if scaling.scale_by == "all" else f" by {scaling.scale_by}"
    notice(
        f"errors are in the units of the {scaling.scaler} scaler{scope}, so they do not compare with the papers', "
        "which use --scaler standard"
    )
