"""What the words of a report mean, for a reader who knows neither seqcut nor the field."""

from seqcut.charts.models import metric_name
from seqcut.messages.wording import counted
from seqcut.scoring.score import Scored
from seqcut.scoring.table import ForecastTable
from seqcut.scoring.tasks.label_rows import LabelRows
from seqcut.windows.array_specs import IMPUTE

_LOWER, _HIGHER = "Lower is better.", "It is 1 at best."
_SCORES = {
    "mae": f"The mean size of the errors. {_LOWER}",
    "mse": f"The mean of the squared errors. {_LOWER}",
    "rmse": f"The root of the mean squared error, in which large errors count more. {_LOWER}",
    "mase": f"The mean size of the errors, each divided by how much its series used to change over a season. {_LOWER}",
    "rmsse": f"The root of the mean squared error, each divided by its series' usual change over a season. {_LOWER}",
    "mape": f"The mean size of the errors as a share of the actual value, where that is not 0. {_LOWER}",
    "smape": f"The mean size of the errors as a share of the mean of prediction and actual value. {_LOWER}",
    "wape": f"The sum of the errors' sizes, as a share of the sum of the actual values' sizes. {_LOWER}",
    "bias": "The mean of prediction minus actual value. Above 0, a model tends to be too high. Nearer to 0 is better.",
    "wql": f"The error of a model's bands, from both misses and width, relative to the actual values. {_LOWER}",
    "sql": f"The error of a model's bands, divided by how much each series used to change over a season. {_LOWER}",
    "coverage": "The share of the actual values that lie inside a band. An 80% band should hold 80%.",
    "width": "The mean distance between the two ends of a band.",
    "accuracy": f"The share of the cases that get the right class. {_HIGHER}",
    "balanced_accuracy": f"The mean accuracy of the classes, in which a rare one counts as much as any. {_HIGHER}",
    "macro_f1": f"The mean over the classes of a score that needs both few misses and few false claims. {_HIGHER}",
    "auc_roc": "How often a case of a class scores higher for it than other cases. Guessing gives 0.5, and 1 is best.",
    "auc_pr": (
        "The share of the alarms that are true, averaged over all thresholds. "
        "Guessing gives the share of the faulty cases, and 1 is best."
    ),
    "precision": f"The share of the alarms that are true. {_HIGHER}",
    "recall": f"The share of the faulty cases that are caught. {_HIGHER}",
    "f1": f"A mean of precision and recall that is high only if both are. {_HIGHER}",
}
_FORECAST_BASELINES = {
    "repeat": "repeats the last known value",
    "seasonal": "repeats the value of one season earlier",
    "linear": "is a weighted sum of the earlier values, fitted on the training rows",
}
_FILLING_BASELINES = {
    "mean": "fills in the mean of the cells that are shown",
    "repeat": "fills in the last cell that is shown",
    "linear": "draws a straight line between the cells that are shown",
}
_LABEL_BASELINES = {
    "mean": "always gives the mean of the training labels",
    "majority": "always gives the commonest class",
}

OF_DATA = {
    "window": "A stretch of rows that a model reads at once, with what it has to predict from them.",
    "train, val, test": "The splits of the data. A model learns from train, is tuned on val, and is judged on test.",
    "epoch, batch": "An epoch is one pass of training over the windows, which a model is given a batch at a time.",
    "scaler": "The rule that brings the columns to a similar size for a model. It is fitted on training rows alone.",
}
OF_FOLDS = {"fold": "One of several ways to divide the same rows. Each holds out other rows for the test."}
OF_FINDINGS = {
    "sentinel": "A code such as -999 that stands for a missing reading, and that would be taken for a real one.",
    "stuck": "A reading that stands still for unusually long, as that of a broken sensor does.",
    "drift": "Later values that lie far from those that a model was trained on.",
    "leak": "A column that gives away what is to be predicted, so that scores look better than they will be in use.",
    "unseen": "A category or a class that the training rows lack.",
}


def meaning_of(metric: str) -> str:
    """Return what a score means. One such as coverage_80 goes by its first word."""
    return _SCORES.get(metric) or _SCORES[metric.partition("_")[0]]


def of_scores(scored: Scored) -> dict[str, str]:
    """Return what each score of a page means, and what each baseline does."""
    table = scored.folds[0]
    names = (name if name in _SCORES else name.partition("_")[0] for name in scored.metrics)
    terms = {metric_name(name): meaning_of(name) for name in names}
    rules = _FORECAST_BASELINES if table.design.predict else _LABEL_BASELINES
    if table.design.task == IMPUTE:
        rules = _FILLING_BASELINES
    if isinstance(table.task, LabelRows) and scored.found.anomalies:
        rules = {"majority": "gives every row the same score, 0"}
    if scored.baselines:
        explained = "; ".join(f"{name} {rules[name]}" for name in scored.baselines)
        terms["baseline"] = f"A simple rule that a model should beat. Here {explained}."
    if table.design.predict:
        season = scored.asked.season_of(table.rows.season)
        terms["season"] = f"The time after which a series tends to repeat itself. Here it is {counted(season, 'row')}."
    terms["chance"] = (
        "Two scores are compared again without each stretch of time, or each set of series. "
        "That gives a 95% interval for their difference. If it includes 0, the difference could be chance."
    )
    return terms


def of_task(table: ForecastTable) -> dict[str, str]:
    """Return the words that the charts of a task need."""
    terms = {"window": OF_DATA["window"]}
    if table.design.predict:
        terms["step"] = "One row of a forecast. The first step is the nearest."
    if any(model.levels for model in table.models.values()):
        terms["band"] = "A range around a prediction. An 80% band is meant to hold the actual value 80% of the time."
    return terms
