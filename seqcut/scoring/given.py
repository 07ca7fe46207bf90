"""Turning the predictions that a user gives (arrays, tables, paths or the name of a baseline) into named models."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np

from seqcut.messages.errors import UsageError
from seqcut.messages.notices import captured
from seqcut.messages.wording import listing, quote
from seqcut.scoring import arrays
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.table import Model
from seqcut.scoring.tasks.task import Task

BASELINES = ("repeat", "seasonal", "linear", "majority", "mean")
Entry = TypeVar("Entry")


def models_of(given: Any, folds: Sequence[Task], asked: ScoreOptions) -> dict[str, list[Model]]:
    """Return the models in some predictions by name, each with an entry for each fold.

    ``given`` is None, an array, a table or a path; or several of them, in a list or in a dict by name.
    """
    sources = sources_by_name(given, len(folds))
    if all(is_table(pieces[0]) for pieces in sources.values()):
        asked.refuse_array_options()

    def of_source(pieces: list[Any]) -> dict[str, list[Model]]:
        if not is_table(pieces[0]):
            return {"": _array_models(pieces, folds, asked)}
        from seqcut.scoring.keyed.models import models_in

        return models_in(pieces, folds)

    return by_model_name({source: of_source(pieces) for source, pieces in sources.items()}, isinstance(given, Mapping))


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


def one_model(given: Any, task: Task, asked: ScoreOptions) -> tuple[str, Model]:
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
    models = models_of(given, [task], asked)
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
    if not isinstance(given, list | tuple) or not given:
        return [given]
    are_tables = all(_is_path(piece) or is_table(piece) for piece in given)
    if are_tables or (len(given) == fold_count > 1 and np.ndim(given[0])):
        return list(given)
    return [given]


def sources_by_name(given: Any, fold_count: int) -> dict[str, list[Any]]:
    """Return the sources of predictions by name, each as a list of its pieces. A source is an array or a table."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        if taken := set(given).intersection(BASELINES):
            raise UsageError(f"{quote(min(taken))} is the name of a simple forecast", "give the predictions another")
        return {str(name): _pieces(source, fold_count) for name, source in given.items()}
    if isinstance(given, list | tuple) and not given:
        return {}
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


def _array_models(pieces: list[Any], folds: Sequence[Task], asked: ScoreOptions) -> list[Model]:
    """Return one model's entry for each fold, from an array for each fold or from one array for all folds."""
    name = arrays.name_of(pieces[0])
    predicted = list(map(arrays.read, pieces))
    if len(predicted) not in (1, len(folds)):
        raise UsageError(f"one model has {len(predicted)} arrays, for {len(folds)} datasets", "give it one for each")
    if len(predicted) == 1:
        predicted = arrays.by_fold(predicted[0], folds, name)
    return [arrays.as_model(fold, array, name, asked) for fold, array in zip(folds, predicted, strict=True)]
