"""Turning the predictions that a user gives (arrays, tables, paths or the name of a baseline) into named models."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np

from seqcut.arrays import Array
from seqcut.load.forecasts import Forecasts
from seqcut.messages.errors import UsageError
from seqcut.messages.notices import captured
from seqcut.messages.wording import listing, quote
from seqcut.scoring import arrays
from seqcut.scoring.outputs import numbers_for, options_for, unwrapped
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.table import Model
from seqcut.scoring.tasks.task import Task

BASELINES = ("repeat", "seasonal", "linear", "majority", "mean")
Entry = TypeVar("Entry")


def models_of(given: Any, folds: Sequence[Task], asked: ScoreOptions, finite: bool = True) -> dict[str, list[Model]]:
    """Return the models in some predictions by name, each with an entry for each fold.

    ``given`` is None, an array, a table or a path; or several of them, in a list or in a dict by name. With
    ``finite``, an array that holds NaN or infinity is refused.
    """
    sources = sources_by_name(given, len(folds))
    array_sources = {source: pieces for source, pieces in sources.items() if not is_table(pieces[0])}
    of_arrays = _array_models(array_sources, folds, asked, finite)

    def of_source(source: str) -> dict[str, list[Model]]:
        if source in of_arrays:
            return {"": of_arrays[source]}
        from seqcut.scoring.keyed.models import models_in

        return models_in(sources[source], folds)

    return by_model_name({source: of_source(source) for source in sources}, isinstance(given, Mapping))


def by_model_name(by_source: Mapping[str, Mapping[str, Entry]], are_named_by_key: bool) -> dict[str, Entry]:
    """Return the models of all sources by their final names, given those in the headers, which may be empty.

    If the sources ``are_named_by_key`` in a dict, that key names a source's only model.
    """
    entries = [
        (source, "" if are_named_by_key and len(models) == 1 else name, entry)
        for source, models in by_source.items()
        for name, entry in models.items()
    ]
    name_counts = Counter(name or source for source, name, _ in entries)
    return {_model_name(source, name, name_counts): entry for source, name, entry in entries}


def is_baseline(given: Any) -> bool:
    """Return whether predictions are the name of a baseline, and not that of a file."""
    return isinstance(given, str) and given in BASELINES and not os.path.exists(given)


def one_model(given: Any, task: Task, asked: ScoreOptions, finite: bool = True) -> tuple[str, Model]:
    """Return the name and the model of predictions that must hold exactly one model, or that name a baseline."""
    if is_baseline(given):
        asked.refuse_array_options()
        with captured() as remarks:
            baselines = task.baselines(asked)
        if given not in baselines:
            reasons = [f": {remark.message}" for remark in remarks if remark.message.startswith(given)]
            hint = f"there are {listing(list(baselines))}" if baselines else "give a file of predictions"
            raise UsageError(f"there is no baseline {given}{''.join(reasons)}", hint)
        return given, baselines[given]._replace(is_baseline=True)
    models = models_of(given, [task], asked, finite)
    if len(models) != 1:
        raise UsageError(f"one model is expected, and there are {listing(list(models)) or 'none'}", "give one of them")
    ((name, (model,)),) = models.items()
    return name, model


def _model_name(source: str, header_name: str, name_counts: Counter[str]) -> str:
    """Return a model's name: that in its table's header, that of its source, or both if the header's is not unique."""
    if not header_name:
        return source
    if name_counts[header_name] == 1:
        return header_name
    return f"{source}/{header_name}"


def _is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def is_table(given: Any) -> bool:
    """Return whether some predictions are a table with keys, and not an array."""
    if not _is_path(given):
        return hasattr(given, "columns") and not all(isinstance(name, int) for name in given.columns)
    if os.fspath(given).lower().endswith((".npy", ".npz")):
        return False
    if not os.path.isfile(given):
        return True
    with open(given, "rb") as file:
        return file.read(6) != b"\x93NUMPY"


def _pieces(given: Any, fold_count: int) -> list[Any]:
    """Return predictions as a list of pieces.

    A list of paths or tables, or of one array for each fold, already is such a list. Anything else, such as a nested
    list of numbers, is a single piece.
    """
    given = unwrapped(given)
    if not isinstance(given, list | tuple) or not given:
        return [given]
    are_tables = all(_is_path(piece) or is_table(piece) for piece in given)
    if are_tables or (len(given) == fold_count > 1 and not np.isscalar(given[0])):
        return list(map(unwrapped, given))
    return [given]


def sources_by_name(given: Any, fold_count: int) -> dict[str, list[Any]]:
    """Return the sources of predictions by name, each as a list of its pieces. A source is an array or a table."""
    if given is None:
        return {}
    if isinstance(given, list | tuple | Mapping) and not given:
        raise UsageError(f"the predictions are an empty {type(given).__name__}", "give None for the baselines alone")
    if isinstance(given, Mapping):
        if taken := set(given).intersection(BASELINES):
            raise UsageError(f"{quote(min(taken))} is the name of a simple forecast", "give the predictions another")
        return {str(name): _pieces(source, fold_count) for name, source in given.items()}
    pieces = _pieces(given, fold_count)
    if _are_one_source(pieces, fold_count):
        return {"predictions": pieces}
    return _named_by_stem(pieces)


def _are_one_source(pieces: list[Any], fold_count: int) -> bool:
    """Return whether pieces are all in memory, have the same columns, and are either one or one for each fold."""
    if any(map(_is_path, pieces)):
        return False
    headers = {tuple(map(str, getattr(piece, "column_names", getattr(piece, "columns", ())))) for piece in pieces}
    return len(pieces) in (1, fold_count) and len(headers) == 1


def stem_of(path: str | os.PathLike[str]) -> str:
    """Return the name of a file's model. That of a glob is what comes before its first wildcard."""
    fixed, *wild = re.split(r"[*?[]", os.fspath(path), maxsplit=1)
    if not wild or os.path.exists(path):
        return PurePath(path).stem or PurePath(os.path.abspath(path)).name
    return PurePath(fixed).name.strip("-_. ") or "predictions"


def _named_by_stem(pieces: list[Any]) -> dict[str, list[Any]]:
    """Return each piece as a separate source, named by its file's stem, or by its number if it is in memory.

    A file is named by its whole path if another file or a baseline has the same stem.
    """
    stems = [stem_of(piece) if _is_path(piece) else f"predictions {n}" for n, piece in enumerate(pieces, 1)]
    counts = Counter([*BASELINES, *stems])
    return {stem if counts[stem] == 1 else os.fspath(piece): [piece] for stem, piece in zip(stems, pieces, strict=True)}


def _array_models(
    sources: dict[str, list[Any]], folds: Sequence[Task], asked: ScoreOptions, finite: bool
) -> dict[str, list[Model]]:
    """Return each source's model for each fold.

    Point forecasts may stand beside the arrays whose last axis ``--quantiles`` or ``--samples`` explains.
    """
    plain = [source for source, pieces in sources.items() if not isinstance(pieces[0], Forecasts)]
    if not plain:
        asked.refuse_array_options()
    read = {source: _arrays_by_fold(pieces, folds) for source, pieces in sources.items()}
    of_points = [source for source in plain if arrays.lacks_last_axis(folds[0], read[source][0], asked)]
    models = {}
    for source, pieces in sources.items():
        options = options_for(pieces[0], asked)
        if source in of_points and of_points != plain:
            options = replace(asked, quantiles=None, samples=False)
        name, may_all_cross = arrays.name_of(pieces[0]), source not in plain
        models[source] = [
            arrays.as_model(fold, array, name, options, finite, may_all_cross)
            for fold, array in zip(folds, read[source], strict=True)
        ]
    return models


def _arrays_by_fold(pieces: list[Any], folds: Sequence[Task]) -> list[Array]:
    """Return one model's array for each fold, from an array for each fold or from one array for all folds."""
    if len(pieces) not in (1, len(folds)):
        raise UsageError(f"one model has {len(pieces)} arrays, for {len(folds)} datasets", "give it one for each")
    if len({getattr(piece, "levels", None) for piece in pieces}) > 1:
        raise UsageError("one model has other quantiles in some folds", "predict the same quantiles in every fold")
    predicted = [arrays.read(numbers_for(piece, fold)) for piece, fold in zip(pieces, folds, strict=False)]
    return arrays.by_fold(predicted[0], folds, arrays.name_of(pieces[0])) if len(pieces) == 1 else predicted
