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
        help="Tables with a row for each forecast, or .npy arrays in the order of ds.arrays(split).",
    ),
]
File = Annotated[
    str, typer.Argument(metavar="FILE", help="One model's table or .npy array, or the name of a baseline.")
]


def _option(group: str, metavar: str | None, help: str, *spellings: str) -> Any:
    return typer.Option(*spellings, metavar=metavar, help=help, rich_help_panel=group)


_reading = partial(_option, "Predictions")
_scoring = partial(_option, "Scores")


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


def widening(
    *, bands: Annotated[str | None, _reading("FILE", "Add the intervals that calibrate wrote.")] = None
) -> None:
    """Declare the flag that adds calibrated intervals to point predictions."""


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
    total: Annotated[
        list[str] | None, _scoring("COLS", "Add the series up by id or static columns first, or all.")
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
