"""The flags shared by the commands that take predictions.

Each public function is empty. Its signature declares a group of flags for ``flags.sharing``.
"""

from functools import partial
from typing import Annotated, Any

from seqcut.cli import flags

Files = Annotated[
    list[str] | None,
    flags.argument(
        metavar="[FILE...]",
        help="The predictions: .npy arrays in the order of ds.arrays(split), or tables with a row for each forecast.",
    ),
]
File = Annotated[
    str, flags.argument(metavar="FILE", help="One model's table or .npy array, or the name of a baseline.")
]


def _option(group: str, metavar: str | None, help: str, *spellings: str) -> Any:
    return flags.option(*spellings, metavar=metavar, help=help, group=group)


_reading = partial(_option, "Predictions")
_scoring = partial(_option, "Scores")
_logging = partial(_option, "Logs")


def reading(
    *,
    units: Annotated[
        str | None,
        _reading("NAME", "The units of arrays: scaled (default) or original. Tables are always in original units."),
    ] = None,
    quantiles: Annotated[
        str | None, _reading("LEVELS", "The last axis of each array holds these quantiles, such as 0.1,0.5,0.9.")
    ] = None,
    samples: Annotated[
        bool, _reading(None, "The last axis of each array holds sampled forecasts.", "--samples")
    ] = False,
    time_major: Annotated[
        bool | None,
        _reading(
            None,
            "Whether the forecast rows come before the windows in the axes of an array.",
            "--time-major/--batch-major",
        ),
    ] = None,
    season: Annotated[int | None, _reading("N", "How many rows a season has. Default: as in the dataset.")] = None,
) -> None:
    """Declare the flags that say how to read predictions."""


def summing(
    *,
    total: Annotated[
        list[str] | None,
        _reading("COLS", "First add up the series that agree in these id or static columns. all adds up every series."),
    ] = None,
    cumulative: Annotated[
        bool,
        _reading(
            None,
            "First add each forecast row to those before it, as for the demand over the next days.",
            "--cumulative",
        ),
    ] = False,
) -> None:
    """Declare the flags that add forecasts up."""


def logging(
    *,
    actuals: Annotated[
        list[str] | None,
        _logging("FILE", "The rows that have arrived. The predictions are then logs of past forecasts. Repeatable."),
    ] = None,
    join: Annotated[list[str] | None, _logging("FILE", "A table to join to those rows, as for apply.")] = None,
    duplicates: Annotated[
        str | None, _logging("HOW", "Where those rows share a time, take the first, the last or their mean.")
    ] = None,
    na: Annotated[list[str] | None, _logging("VALUE", "Take this text for a missing cell in those rows.")] = None,
    not_na: Annotated[
        list[str] | None, _logging("VALUE", "Accept a number such as -999 as a real reading in those rows.")
    ] = None,
    rename: Annotated[
        list[str] | None, _logging("OLD=NEW", "Give a column of those rows its name in the dataset.")
    ] = None,
    encoding: Annotated[str | None, _logging("NAME", "The text encoding of those rows, such as cp1252.")] = None,
    decimal: Annotated[str | None, _logging("CHAR", "The decimal mark of those rows, a point or a comma.")] = None,
    thousands: Annotated[str | None, _logging("CHAR", "The mark between the thousands of those rows.")] = None,
    time_format: Annotated[
        str | None, _logging("FORMAT", "How the times of those rows are written, as in %d/%m/%Y.")
    ] = None,
    tz: Annotated[str | None, _logging("ZONE", "The time zone of those rows.")] = None,
) -> None:
    """Declare the flags that give the actual rows for logs of forecasts."""


def gating(
    *,
    fail_above: Annotated[
        list[str] | None,
        _scoring(
            "METRIC=LIMIT",
            "Exit with 1 if a score is above a number or that of another model, as in mae=seasonal. Repeatable.",
        ),
    ] = None,
    fail_below: Annotated[
        list[str] | None,
        _scoring("METRIC=LIMIT", "Exit with 1 if a score is below the limit, as in coverage_80=0.7. Repeatable."),
    ] = None,
) -> None:
    """Declare the flags that make ``score`` fail a pipeline."""


def widening(
    *, bands: Annotated[str | None, _reading("FILE", "Add the intervals that calibrate wrote.")] = None
) -> None:
    """Declare the flag that adds calibrated intervals to predictions."""


def scoring(
    *,
    metrics: Annotated[
        str | None,
        _scoring(
            "NAMES", "The scores to give, such as mae,mape. Default: a few in the table, and all under --json and --to."
        ),
    ] = None,
    scaled: Annotated[
        bool, _scoring(None, "Score in scaled units, as papers on long horizons do.", "--scaled")
    ] = False,
    by: Annotated[
        list[str] | None,
        _scoring(
            "NAME",
            "Add a line for each step, series, column, fold, cutoff, hour or weekday, or value of an id or static "
            "column. Repeatable.",
        ),
    ] = None,
    worst: Annotated[int | None, _scoring("N", "Keep the N lines of --by with the highest MASE.")] = None,
    from_: Annotated[
        str | None, _scoring("TIME", "Score only the forecasts whose last input is at or after this time.", "--from")
    ] = None,
    weight_by: Annotated[
        str | None,
        _scoring("COL", "Weigh each series' MASE, RMSSE and SQL by its recent sum of this column, such as revenue."),
    ] = None,
    against: Annotated[
        str | None, _scoring("MODEL", "Show how much each model differs from this one, with a 95% interval.")
    ] = None,
    threshold: Annotated[
        str | None, _scoring("V", "Take a score of V or more for an anomaly, or for the positive one of two classes.")
    ] = None,
) -> None:
    """Declare the flags that say how to score predictions."""
