"""``split``: from the options as given to a dataset."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from seqcut.core.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.core.locations import base_name
from seqcut.core.resolve import resolve
from seqcut.core.values import normalise
from seqcut.jobs.make.build import Built, Request, build
from seqcut.prepare.read.sources import Source, listed

if TYPE_CHECKING:
    from seqcut.prepare.pipeline import Saved


def split(inputs: Any, given: Mapping[str, Any]) -> Built:
    """``given`` holds the options as a user typed them."""
    values = normalise(given)
    if "config" in values:
        values = _config(values["config"]) | values
    options, execution = resolve(values)
    inputs = listed(inputs)
    out = execution.out or _default_out(inputs, needed=not execution.dry_run)
    return build(Request(inputs, options, execution, out, _saved_scaler))


def _config(path: str) -> dict[str, Any]:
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


def _default_out(inputs: list[Any], needed: bool) -> str:
    if len(inputs) == 1 and isinstance(inputs[0], str) and inputs[0] != "-":
        return (
            re.sub(r"(?i)(?<=.)(\.[a-z]\w*)?(\.(gz|bz2|xz|zst|lz4|zip))?$", "", base_name(inputs[0]), count=1)
            + ".seqcut"
        )
    if needed:
        raise UsageError("stdin, a DataFrame or several inputs give the dataset no name", "add --out DIR")
    return ""


def _saved_scaler(source: Source | None) -> "Saved":
    from seqcut.core.scaler import Scaler
    from seqcut.prepare.pipeline import Saved

    if source is None:
        return Saved()
    with source.raw() as file:
        try:
            saved = json.load(file)
        except ValueError as error:
            raise SeqcutError(f"{source.name} is not JSON: {error}", "give --scaler-from a scaler.json") from None
    return Saved(Scaler.from_json(saved, source.name))
