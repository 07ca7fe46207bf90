"""``split``: resolve the options that the user gave, and build a dataset or its folds from input files."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from seqcut.files.folder import Folder, fold_folder
from seqcut.ingest.formats.folders import PACKED
from seqcut.ingest.formats.sources import listed
from seqcut.make import folds
from seqcut.make.build import build
from seqcut.make.from_files import Fitting
from seqcut.make.implied import implied
from seqcut.make.request import Built, Request
from seqcut.make.trial import trying_hints
from seqcut.messages.errors import UsageError, refusing_os_errors
from seqcut.messages.hints import add, drop
from seqcut.messages.locations import base_name
from seqcut.options.resolve import asked, overruling, resolve
from seqcut.options.values import normalise
from seqcut.store import publish

if TYPE_CHECKING:
    from seqcut.load.opened import OpenedDataset


def split(inputs: Any, given: Mapping[str, Any], one: bool = False) -> list[Built]:
    """Build the dataset, and return it in a list. Under ``--folds`` the list has one dataset for each fold.

    ``given`` holds the options as the user typed them. If ``one`` is true, ``--folds`` is refused.
    """
    values = normalise(given)
    inputs = listed(inputs)
    if "config" in values:
        values = _read_config(values["config"]) | values
    with trying_hints(inputs, lambda more: _split(inputs, values | normalise(more), one)):
        return _split(inputs, values, one)


def _split(inputs: list[Any], given: dict[str, Any], one: bool) -> list[Built]:
    """Do the work of ``split`` with options in normal form. This is also the run with which a hint is tried."""
    parent = _open_like(given) if "like" in given else None
    if parent:
        from seqcut.make.like import inherited_options

        values = inherited_options(parent, given, inputs)
    elif given.get("refit"):
        raise UsageError(
            "--refit fits anew what --like would keep, and there is no --like", add(like="DIR"), drop("refit")
        )
    else:
        values = implied(inputs, given) | given
    options, execution = resolve(values)
    out = execution.out or default_out(inputs)
    if not out and not execution.dry_run:
        raise UsageError("stdin, a frame, a glob or several inputs give the dataset no name", "add --out DIR")
    count = values.get("folds")
    if not count:
        if "fold_step" in values:
            raise UsageError("--fold-step has no folds to space", "add --folds 3, or drop --fold-step")
        return _build(inputs, Request({Folder.at(out): options}, execution, asked(values)), parent, given)
    if one:
        raise UsageError("seqcut.split gives one dataset", f"call seqcut.folds(inputs, {count}) for a list of them")
    fold_options = folds.options_per_fold(options, count, values.get("fold_step"))
    wanted = {fold_folder(out, number): fold for number, fold in enumerate(fold_options)}
    surplus = [] if execution.dry_run else folds.surplus_folders(out, count, execution)
    built = _build(inputs, Request(wanted, execution, asked(values)), parent, given)
    for folder in surplus:
        publish.discard(folder)
    return built


def _open_like(given: Mapping[str, Any]) -> "OpenedDataset":
    """Open the dataset or the exported recipe that ``--like`` names."""
    from seqcut.load.exported import open_any

    if given["like"] == given.get("out") and publish.has_leftovers(folder := Folder.at(given["out"])):
        with publish.claimed(folder):
            pass  # Claiming the folder finishes the swap that a killed run began.
    return open_any(given["like"])


def _build(
    inputs: list[Any], request: Request, parent: "OpenedDataset | None", given: Mapping[str, Any]
) -> list[Built]:
    """Build the datasets of a request. If ``--like`` named a ``parent``, they inherit its settings and recipe."""
    settings = earlier = None
    if parent:
        from seqcut.make import like

        record = like.parent_record(parent, given, request.options)
        request = replace(
            request, parents=dict.fromkeys(request.wanted, record), asked=request.asked | overruling(given)
        )
        settings = like.inherited_settings(parent, given)
        earlier = like.earlier_for_fit(record.like, request.options, parent.folder.name)
    with ExitStack() as stack:
        return build(request, Fitting(inputs, request, stack, settings, earlier, parent))


def _read_config(path: str) -> dict[str, Any]:
    """Return the options in the TOML file that ``--config`` names."""
    import tomllib

    with refusing_os_errors(f"read {path}", "check the path given to --config"), open(path, "rb") as file:
        content = file.read()
    try:
        return normalise(tomllib.loads(content.decode("utf-8-sig")))
    except ValueError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}", 'write one flag a line, as in mode = "sliding"'
        ) from None
    except UsageError as error:
        raise UsageError(f"{path}: {error.message}", error.hint) from None


def default_out(inputs: list[Any]) -> str:
    """Return the folder that is named after the input, or an empty string where the input has no single name."""
    if len(inputs) > 1:
        return ""
    path = inputs[0]
    if not isinstance(path, str) or path == "-":
        return ""
    if os.path.isdir(path):
        return f"{base_name(os.path.abspath(path))}.seqcut"
    name = base_name(path)
    if re.search(r"[*?[]", name) and not os.path.exists(path):  # a glob
        return ""
    return re.sub(rf"(?i)(?<=.)(\.[a-z]\w*)?({PACKED})?$", "", name, count=1) + ".seqcut"
