"""From whatever a user gives as predictions to models that have names."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from seqcut.messages.errors import UsageError
from seqcut.messages.notices import captured
from seqcut.messages.wording import listing, quote
from seqcut.scoring import arrays
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.task import Model, Task

BASELINES = ("repeat", "seasonal", "linear", "majority", "mean")


def models_of(given: Any, folds: Sequence[Task], asked: ScoreOptions) -> dict[str, list[Model]]:
    """Return each model with an entry for each fold.

    ``given`` is None, an array, a table or a path; or several of them, in a list or in a dict by name.
    """
    found: list[tuple[str, str, list[Model]]] = []  # each model's source, its own name if it has one, and itself
    sources = _named(given, len(folds))
    if all(is_table(pieces[0]) for pieces in sources.values()):
        asked.refuse_those_of_arrays()
    for source, pieces in sources.items():
        if not is_table(pieces[0]):
            found.append((source, "", _of_arrays(pieces, folds, asked)))
            continue
        from seqcut.scoring.keyed.models import models_in

        models = models_in(pieces, folds)
        named_by_key = isinstance(given, Mapping) and len(models) == 1
        found += [(source, "" if named_by_key else name, each) for name, each in models.items()]
    taken = Counter(name or source for source, name, _ in found)
    return {_name(source, name, taken): each for source, name, each in found}


def is_baseline(given: Any) -> bool:
    """Return whether predictions are the name of a baseline, and not that of a file."""
    return isinstance(given, str) and given in BASELINES and not os.path.exists(given)


def one_model(given: Any, task: Task, asked: ScoreOptions) -> tuple[str, Model]:
    """Return the name of the one model that is ``given``, and the model. It may be a baseline."""
    if is_baseline(given):
        asked.refuse_those_of_arrays()
        with captured() as remarks:
            baselines = task.baselines(asked)
        if given not in baselines:
            reasons = [f": {remark.message}" for remark in remarks if remark.message.startswith(given)]
            raise UsageError(f"there is no baseline {given}{''.join(reasons)}", f"there are {listing(list(baselines))}")
        return given, baselines[given]
    models = models_of(given, [task], asked)
    if len(models) != 1:
        raise UsageError(f"one model is expected, and there are {listing(list(models)) or 'none'}", "give one of them")
    ((name, (model,)),) = models.items()
    return name, model


def _name(source: str, own: str, taken: Counter[str]) -> str:
    if not own:
        return source
    if taken[own] == 1:
        return own
    return f"{source}/{own}"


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


def _pieces(given: Any, folds: int) -> list[Any]:
    """Return one model's or one table's predictions as a list, which has several entries if each fold has one."""
    if not isinstance(given, list | tuple) or not given:
        return [given]
    are_tables = all(_is_path(piece) or is_table(piece) for piece in given)
    if are_tables or (len(given) == folds > 1 and np.ndim(given[0])):
        return list(given)
    return [given]


def _named(given: Any, folds: int) -> dict[str, list[Any]]:
    """Return the sources of predictions by name, each as its pieces."""
    if given is None or isinstance(given, Mapping):
        if taken := set(given or ()).intersection(BASELINES):
            raise UsageError(f"{quote(min(taken))} is the name of a simple forecast", "give the predictions another")
        return {str(name): _pieces(each, folds) for name, each in (given or {}).items()}
    if isinstance(given, list | tuple) and not given:
        return {}
    sources = _pieces(given, folds)
    if not any(map(_is_path, sources)):
        headers = {tuple(map(str, getattr(each, "column_names", getattr(each, "columns", ())))) for each in sources}
        if len(sources) in (1, folds) and len(headers) == 1:
            return {"predictions": sources}
    stems = [PurePath(each).stem if _is_path(each) else f"predictions {n}" for n, each in enumerate(sources, 1)]
    counts = Counter([*BASELINES, *stems])
    return {stem if counts[stem] == 1 else os.fspath(each): [each] for stem, each in zip(stems, sources, strict=True)}


def _of_arrays(pieces: list[Any], folds: Sequence[Task], asked: ScoreOptions) -> list[Model]:
    name, found = arrays.name_of(pieces[0]), list(map(arrays.read, pieces))
    if len(found) not in (1, len(folds)):
        raise UsageError(f"one model has {len(found)} arrays, for {len(folds)} datasets", "give it one for each")
    if not found[1:]:
        found = arrays.by_fold(found[0], folds, name)
    return [arrays.as_model(fold, own, name, asked) for fold, own in zip(folds, found, strict=True)]
