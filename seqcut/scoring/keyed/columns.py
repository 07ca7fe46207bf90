"""What the columns of a table of predictions mean. The names are those that forecasting libraries write."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from seqcut.arrays import Array
from seqcut.ingest.guess.roles import why_no_feature
from seqcut.ingest.parsing.schema import Column, Schema
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing, quote
from seqcut.options.table import Names
from seqcut.scoring.table import SINCE
from seqcut.scoring.windows import WINDOW_ID
from seqcut.time.axis import Clock
from seqcut.windows.design import WindowDesign

_SERIES = ("series", "unique_id", "item_id")
_TIME = ("time", "ds", "timestamp")
_COLUMN = ("column", "target_name")
_ACTUAL = ("y", "actual")
_UNNAMED_MODEL = ("prediction", "predictions", "mean")
_NOT_MODELS = ("fold", "split", "index", "unnamed: 0", "window")
# The parameters of neuralforecast's distributions, and Darts' sample paths.
_NOT_FORECASTS = re.compile(r".+-(loc|scale|df)|.+_s\d+")
_NAMED_LEVEL = re.compile(r"(.+)(?:[-_]ql|_q)(0?\.\d+)")
_LEVEL = re.compile(r"q?(0?\.\d+)")
_INTERVAL = re.compile(r"(.+)-(?:(lo|hi)-(\d\d?(?:\.\d+)?)|median)")


@dataclass(frozen=True)
class ModelColumns:
    """The columns of one model."""

    point: list[str] = field(default_factory=list)  # one column, or one for each target if the table is wide
    quantiles: dict[float, str] = field(default_factory=dict)

    @property
    def point_or_median(self) -> list[str]:
        """The columns of the point forecast. Without any, the median serves, if there is one."""
        return self.point or [name for level, name in self.quantiles.items() if level == 0.5]


class Expected(NamedTuple):
    """What reading a table of predictions needs to know of the dataset that they are for."""

    design: WindowDesign
    columns: list[str]  # that are predicted
    names: list[str]  # of the series
    clock: Clock
    is_zoned: bool  # whether the times have offsets
    class_names: Callable[[Array | None], list[str] | None] = lambda _: None  # see ``Task.class_names``


class Meaning(NamedTuple):
    """The role of each column of a table."""

    series: Names
    time: str
    cutoff: str | None
    column: str | None  # says which target a row is about
    actual: str | None
    models: dict[str, ModelColumns]  # by name; the name is empty if the headers do not give one
    passed_over: list[str]  # the columns that a user may have meant as models, but that are not taken for any
    by_window: bool = False  # whether the one column of ``series`` holds the window ids of ``ds.contexts``

    @property
    def values(self) -> Names:
        """The columns that hold predictions or actual values."""
        of_models = (name for model in self.models.values() for name in (*model.point, *model.quantiles.values()))
        return tuple(dict.fromkeys([*of_models, *filter(None, [self.actual])]))


def meaning_of(schema: Schema, dataset: Expected) -> Meaning:
    """Return what a table's columns mean for a dataset. A table that lacks a key or has no model is refused."""
    _refuse_cumulative_sums(schema, dataset)
    window = _window_column(schema, dataset)
    series = window or _series_columns(schema, dataset)
    time = _time_column(schema, dataset)
    cutoff = _first_present(schema, ["cutoff"])
    column = _first_present(schema, _COLUMN)
    actual = _first_present(schema, _ACTUAL)
    targets = [name for name in _present(schema, dataset.columns) if name not in (actual, time, *window)]
    taken = {*series, *_present(schema, _SERIES), time, cutoff, column, actual, *targets}
    candidates, passed_over = _other_columns(schema, dataset, taken)
    if window:
        cutoff = None  # A window's id includes its cutoff.
    if not candidates:
        forecasts, actual = _forecasts_under_target_names(schema, dataset, targets, actual)
        return Meaning(series, time, cutoff, None, actual, {"": ModelColumns(forecasts)}, passed_over, bool(window))
    if not column and len(dataset.columns) > 1:
        raise _missing_key_error(schema, f"which of the {len(dataset.columns):,} targets a row is about", _COLUMN[:1])
    if not actual and targets and len(dataset.columns) == 1:
        actual = targets[0]
    return Meaning(series, time, cutoff, column, actual, _models(candidates, schema), passed_over, bool(window))


def _refuse_cumulative_sums(schema: Schema, dataset: Expected) -> None:
    """Refuse cumulative sums, which would pass for single steps."""
    since = schema.find(SINCE)
    if since and schema.find("cutoff") and since.name not in dataset.design.roles.values:
        raise SeqcutError(
            f"{schema.name} has the column {quote(SINCE)}, so it holds the sums of --cumulative",
            "give the forecasts of the single steps, and add --cumulative here",
        )


def _forecasts_under_target_names(
    schema: Schema, dataset: Expected, targets: list[str], actual: str | None
) -> tuple[list[str], str | None]:
    """Return the columns of forecasts and any column of actual values, for a table with no column named for a model.

    Darts, for one, writes its forecasts under the names of the targets. ``targets`` are the table's columns with such
    names, except for ``actual``, the column whose header marks actual values. A table that lacks a target is refused.
    """
    if actual and not targets and _present(schema, dataset.columns) == (actual,):  # The target itself is called y.
        targets, actual = [actual], None
    if len(targets) < len(dataset.columns):
        hint = "give each model a column of numbers, headed by its name"
        raise SeqcutError(f"{schema.name} has no column of predictions among {listing(_headers(schema))}", hint)
    if len(targets) > 1:
        return targets, None
    return targets, actual


def _present(schema: Schema, names: Iterable[str]) -> Names:
    """Return the columns among ``names`` that the table has, spelled as in its header."""
    return tuple(column.name for name in names if (column := schema.find(name)))


def _first_present(schema: Schema, names: Iterable[str]) -> str | None:
    return next(iter(_present(schema, names)), None)


def _window_column(schema: Schema, dataset: Expected) -> Names:
    """Return the column that holds the window ids of ``ds.contexts`` as a tuple, which is empty if there is none."""
    if not dataset.design.predict:
        return ()
    for name in _present(schema, ("window", *_SERIES)):
        first = schema.need(name).sample[0]
        if WINDOW_ID.fullmatch(first) and first not in dataset.names:
            return (name,)
    return ()


def _time_column(schema: Schema, dataset: Expected) -> str:
    """Return the column that gives the predicted time. A table that has none is refused."""
    names = [*_TIME, *dataset.design.roles.time[:1]]
    if time := _first_present(schema, names):
        return time
    raise _missing_key_error(schema, "the time", names)


def _series_columns(schema: Schema, dataset: Expected) -> Names:
    """Return the columns that name the series: one with a usual header, or else the dataset's id columns."""
    ids = dataset.design.roles.ids
    if usual := _first_present(schema, _SERIES):
        return (usual,)
    id_columns = _present(schema, ids)
    if len(id_columns) < len(ids):
        raise _missing_key_error(schema, "the series", [*_SERIES, "/".join(ids)])
    return id_columns


def _other_columns(schema: Schema, dataset: Expected, taken: set[str | None]) -> tuple[list[str], list[str]]:
    """Return the columns that may hold predictions, and the rejected ones that a user may have meant as models.

    The columns in ``taken`` already have another role.
    """
    design = dataset.design
    inputs = _present(
        schema, (*design.roles.features, *design.roles.known, *design.roles.static, *design.roles.member_ids)
    )
    rest = [each for each in schema.columns if each.name not in taken and each.name.casefold() not in _NOT_MODELS]
    candidates = [each.name for each in rest if each.name not in inputs and _may_be_a_model(each, dataset)]
    candidates = [name for name in candidates if not _NOT_FORECASTS.fullmatch(name)]
    # Prophet adds its components, and bounds whose level it does not say.
    if {"yhat", "yhat_lower"} <= set(candidates):
        candidates = ["yhat"]
    passed_over = [
        each.name for each in rest if each.name not in candidates and why_no_feature(each) not in ("index", "empty")
    ]
    return candidates, passed_over


def _headers(schema: Schema) -> list[str]:
    return [column.name for column in schema.columns]


def _missing_key_error(schema: Schema, what: str, names: Iterable[str]) -> SeqcutError:
    """Return the error for a table in which no column gives ``what``. ``names`` are the headers that would do."""
    return SeqcutError(
        f"{schema.name} has no column that gives {what}: it has {listing(_headers(schema), 20)}",
        f"head one with {' or '.join(map(quote, dict.fromkeys(names)))}",
    )


def _may_be_a_model(column: Column, dataset: Expected) -> bool:
    """Return whether a column can hold predictions: it has numbers, or it has text and the classes have names."""
    return not why_no_feature(column) or (why_no_feature(column) == "text" and dataset.class_names(None) is not None)


def _models(names: list[str], schema: Schema) -> dict[str, ModelColumns]:
    """Group the columns ``names`` into models by their headers, and return the models by name.

    Quantiles whose headers name no model, such as ``0.1``, belong to the only model, and are refused among several.
    """
    models: dict[str, ModelColumns] = {}
    unnamed_quantiles = {float(match[1]): name for name in names if (match := _LEVEL.fullmatch(name))}
    for name in (name for name in names if name not in unnamed_quantiles.values()):
        if match := _INTERVAL.fullmatch(name):
            side = {"lo": -1, "hi": 1, None: 0}[match[2]]
            level = round(0.5 + side * float(match[3] or 0) / 200, 6)
            models.setdefault(match[1], ModelColumns()).quantiles[level] = name
        elif match := _NAMED_LEVEL.fullmatch(name):
            models.setdefault(match[1], ModelColumns()).quantiles[float(match[2])] = name
        else:
            models.setdefault(name, ModelColumns()).point.append(name)
    if len(models) > 1:
        if unnamed_quantiles:
            message = f"{schema.name} has the quantiles {listing(list(unnamed_quantiles.values()))} and several models"
            raise SeqcutError(message, "head them MODEL-lo-80 and MODEL-hi-80, or give each model a table of its own")
        return models
    name, only_model = next(iter(models.items()), ("", ModelColumns()))
    only_model.quantiles.update(unnamed_quantiles)
    return {"" if name.casefold() in _UNNAMED_MODEL else name: only_model}
