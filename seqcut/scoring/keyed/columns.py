"""What the columns of a table of predictions mean. The names are those that forecasting libraries write."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from seqcut.ingest.guess.roles import unfit
from seqcut.ingest.parsing.schema import Column, Schema
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing, quote
from seqcut.options.table import Names
from seqcut.scoring.tasks.task import Task
from seqcut.scoring.windows import WINDOW_ID

_SERIES, _TIME = ("series", "unique_id", "item_id"), ("time", "ds", "timestamp")
_COLUMN, _ACTUAL = ("column", "target_name"), ("y", "actual")
_UNNAMED_MODEL = ("prediction", "predictions", "mean")
_NO_MODELS = ("fold", "split", "index", "unnamed: 0", "window")
# The parameters of neuralforecast's distributions, and Darts' sample paths.
_NO_FORECASTS = re.compile(r".+-(loc|scale|df)|.+_s\d+")
_NAMED_LEVEL = re.compile(r"(.+)(?:[-_]ql|_q)(0?\.\d+)")
_LEVEL = re.compile(r"q?(0?\.\d+)")
_INTERVAL = re.compile(r"(.+)-(?:(lo|hi)-(\d\d?(?:\.\d+)?)|median)")


@dataclass(frozen=True)
class ModelColumns:
    """The columns of one model."""

    point: list[str] = field(default_factory=list)  # one, or one for each target where those stand side by side
    quantiles: dict[float, str] = field(default_factory=dict)


class Meaning(NamedTuple):
    """The role of each column of a table."""

    series: Names
    time: str
    cutoff: str | None
    column: str | None  # says which target a row is about
    actual: str | None
    models: dict[str, ModelColumns]  # by name, which is empty for a model that its header does not name
    passed_over: list[str]
    by_window: bool = False  # whether the one column of ``series`` holds the window ids of ``ds.contexts``

    @property
    def values(self) -> Names:
        """The columns that hold predictions or actual values."""
        own = (name for model in self.models.values() for name in (*model.point, *model.quantiles.values()))
        return tuple(dict.fromkeys([*own, *filter(None, [self.actual])]))


def meaning_of(schema: Schema, task: Task) -> Meaning:
    """Return what a table's columns mean for a dataset. A table that lacks a key or has no model is refused."""
    window = _window_column(schema, task)
    series, times = window or _series_columns(schema, task), [*_TIME, *task.design.roles.time[:1]]
    if not (time := _first(schema, times)):
        raise _lacking(schema, "the time", times)
    cutoff, column, actual = (_first(schema, names) for names in (["cutoff"], _COLUMN, _ACTUAL))
    targets = [name for name in _found(schema, task.columns) if name != actual]
    candidates, passed_over = _other_columns(
        schema, task, {*series, *_found(schema, _SERIES), time, cutoff, column, actual, *targets}
    )
    if window:
        cutoff = None  # The id says it.
    if candidates:
        if not column and len(task.columns) > 1:
            raise _lacking(schema, f"which of the {len(task.columns):,} targets a row is about", _COLUMN[:1])
        if not actual and targets and len(task.columns) == 1:
            actual = targets[0]
        return Meaning(series, time, cutoff, column, actual, _models(candidates, schema), passed_over, bool(window))
    if actual and not targets and _found(schema, task.columns) == (actual,):  # The target itself is called y.
        targets, actual = [actual], None
    if len(targets) < len(task.columns):
        hint = "give each model a column of numbers, headed by its name"
        raise SeqcutError(f"{schema.name} has no column of predictions among {listing(_names(schema))}", hint)
    # Darts, for one, writes its forecasts under the names of the targets.
    if len(targets) > 1:
        actual = None
    return Meaning(series, time, cutoff, None, actual, {"": ModelColumns(targets)}, passed_over, bool(window))


def _found(schema: Schema, names: Iterable[str]) -> Names:
    """Return those of these columns that the table has, as it spells them."""
    return tuple(column.name for name in names if (column := schema.find(name)))


def _first(schema: Schema, names: Iterable[str]) -> str | None:
    return next(iter(_found(schema, names)), None)


def _window_column(schema: Schema, task: Task) -> Names:
    """Return the column that holds the ids of ``ds.contexts``, if there is one."""
    for name in _found(schema, ("window", *_SERIES)):
        first = schema.need(name).sample[0]
        if WINDOW_ID.fullmatch(first) and first not in task.windows.names:
            return (name,)
    return ()


def _series_columns(schema: Schema, task: Task) -> Names:
    ids = task.design.roles.ids
    if not ids:
        return ()
    if usual := _first(schema, _SERIES):
        return (usual,)
    if len(own := _found(schema, ids)) < len(ids):
        raise _lacking(schema, "the series", [*_SERIES, "/".join(ids)])
    return own


def _other_columns(schema: Schema, task: Task, taken: set[str | None]) -> tuple[list[str], list[str]]:
    """Return the columns that may hold predictions, and the others that a user may have meant to."""
    design = task.design
    inputs = _found(
        schema, (*design.roles.features, *design.roles.known, *design.roles.static, *design.roles.member_ids)
    )
    rest = [each for each in schema.columns if each.name not in taken and each.name.casefold() not in _NO_MODELS]
    candidates = [each.name for each in rest if each.name not in inputs and _may_be_a_model(each, task)]
    candidates = [name for name in candidates if not _NO_FORECASTS.fullmatch(name)]
    if {"yhat", "yhat_lower"} <= set(
        candidates
    ):  # Prophet adds its components, and bounds whose level it does not say.
        candidates = ["yhat"]
    return candidates, [
        each.name for each in rest if each.name not in candidates and unfit(each) not in ("index", "empty")
    ]


def _names(schema: Schema) -> list[str]:
    return [column.name for column in schema.columns]


def _lacking(schema: Schema, what: str, names: Iterable[str]) -> SeqcutError:
    return SeqcutError(
        f"{schema.name} has no column that gives {what}: it has {listing(_names(schema), 20)}",
        f"head one with {' or '.join(map(quote, dict.fromkeys(names)))}",
    )


def _may_be_a_model(column: Column, task: Task) -> bool:
    return not unfit(column) or (unfit(column) == "text" and task.words(None) is not None)


def _models(names: list[str], schema: Schema) -> dict[str, ModelColumns]:
    """Return the models among some columns, with their quantiles."""
    models: dict[str, ModelColumns] = {}
    bare = {float(found[1]): name for name in names if (found := _LEVEL.fullmatch(name))}
    for name in (name for name in names if name not in bare.values()):
        if found := _INTERVAL.fullmatch(name):
            side = {"lo": -1, "hi": 1, None: 0}[found[2]]
            level = round(0.5 + side * float(found[3] or 0) / 200, 6)
            models.setdefault(found[1], ModelColumns()).quantiles[level] = name
        elif found := _NAMED_LEVEL.fullmatch(name):
            models.setdefault(found[1], ModelColumns()).quantiles[float(found[2])] = name
        else:
            models.setdefault(name, ModelColumns()).point.append(name)
    if len(models) > 1:
        if bare:
            message = f"{schema.name} has the quantiles {listing(list(bare.values()))} and several models"
            raise SeqcutError(message, "head them MODEL-lo-80 and MODEL-hi-80, or give each model a table of its own")
        return models
    name, own = next(iter(models.items()), ("", ModelColumns()))
    own.quantiles.update(bare)
    return {"" if name.casefold() in _UNNAMED_MODEL else name: own}
