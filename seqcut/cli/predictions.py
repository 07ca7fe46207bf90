"""The flags shared by the commands that take predictions.

Each public function is empty. Its signature declares a group of flags for ``flags.sharing``.
"""

from functools import partial
from typing import Annotated, Any

import typer

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE...]",
        help="Tables or logs with a row for each forecast, or .npy arrays in the order of ds.arrays(split).",
    ),
]
File = Annotated[
    str, typer.Argument(metavar="FILE", help="One model's table or .npy array, or the name of a baseline.")
]


def _option(group: str, metavar: str | None, help: str, *spellings: str) -> Any:
    return typer.Option(*spellings, metavar=metavar, help=help, rich_help_panel=group)


_reading = partial(_option, "Predictions")
_scoring = partial(_option, "Scores")
_logging = partial(_option, "Logs")


def reading(
    *,
    units: Annotated[
        str | None, _reading("NAME", "Arrays are scaled (default) or original, as tables always are.")
    ] = None,
    quantiles: Annotated[
        str | None, _reading("LEVELS", "Arrays are (n, H, T, Q), at levels such as 0.1,0.5,0.9.")
    ] = None,
    samples: Annotated[bool, _reading(None, "Arrays are (n, H, T, K) sample paths.", "--samples")] = False,
    time_major: Annotated[
        bool | None, _reading(None, "Whether arrays are (H, n, T).", "--time-major/--batch-major")
    ] = None,
    season: Annotated[int | None, _reading("N", "Rows in a season. Default: the dataset's.")] = None,
) -> None:
    """Declare the flags that say how to read predictions."""


def summing(
    *,
    total: Annotated[
        list[str] | None, _reading("COLS", "Add the series up by id or static columns first, or all.")
    ] = None,
    cumulative: Annotated[
        bool, _reading(None, "Make each step the sum of the steps up to it.", "--cumulative")
    ] = False,
) -> None:
    """Declare the flags that add forecasts up."""


def logging(
    *,
    actuals: Annotated[
        list[str] | None, _logging("FILE", "Score logs of past forecasts against these rows. Repeatable.")
    ] = None,
    join: Annotated[list[str] | None, _logging("FILE", "A table to join to those rows, as for apply.")] = None,
    duplicates: Annotated[str | None, _logging("HOW", "Of rows with one time, take the first, last or mean.")] = None,
    na: Annotated[list[str] | None, _logging("VALUE", "One more missing marker in those rows.")] = None,
    not_na: Annotated[list[str] | None, _logging("VALUE", "A number there that is a real reading, or all.")] = None,
    tz: Annotated[str | None, _logging("ZONE", "The time zone of those rows.")] = None,
) -> None:
    """Declare the flags that give the actual rows for logs of forecasts."""


def gating(
    *,
    fail_above: Annotated[
        list[str] | None,
        _scoring("METRIC=LIMIT", "Exit with 1 if a model scores above a number or a model. Repeatable."),
    ] = None,
    fail_below: Annotated[list[str] | None, _scoring("METRIC=LIMIT", "The same, where more is better.")] = None,
) -> None:
    """Declare the flags that make ``score`` fail a pipeline."""


def widening(
    *, bands: Annotated[str | None, _reading("FILE", "Add the intervals that calibrate wrote.")] = None
) -> None:
    """Declare the flag that adds calibrated intervals to predictions."""


def scoring(
    *,
    metrics: Annotated[str | None, _scoring("NAMES", "Only these scores, such as mae,mse.")] = None,
    scaled: Annotated[
        bool, _scoring(None, "Score in scaled units, as the long-horizon papers do.", "--scaled")
    ] = False,
    by: Annotated[
        list[str] | None,
        _scoring(
            "NAME", "Also by step, series, column, fold, cutoff, hour, weekday, or an id or static column. Repeatable."
        ),
    ] = None,
    worst: Annotated[int | None, _scoring("N", "Keep the N lines of --by with the highest MASE.")] = None,
    from_: Annotated[
        str | None, _scoring("TIME", "Only the forecasts whose cutoff is at or after this.", "--from")
    ] = None,
    weight_by: Annotated[str | None, _scoring("COL", "Weigh scaled errors by this column's last H rows.")] = None,
    against: Annotated[
        str | None, _scoring("MODEL", "Give each difference from this model, with a 95% interval.")
    ] = None,
    threshold: Annotated[
        str | None, _scoring("V", "V or more is an anomaly, or of two classes the positive one.")
    ] = None,
) -> None:
    """Declare the flags that say how to score predictions."""
