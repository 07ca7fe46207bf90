"""The options that the files of the classification archives imply: each case is a series, and has a label."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any

from seqcut.messages.locations import is_url
from seqcut.read.folders import PACKED, expanded
from seqcut.read.sources import open_source

_NUMBERS = re.compile(rb"[ \t]*(?:(?:[-+\d.eE]+|NaN)(?:[ \t,]+|\r?$)){5,}", re.MULTILINE)


def implied(inputs: list[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that the first input implies. There are none if ``given`` asks for a forecast."""
    first = inputs[0]
    if not isinstance(first, str) or given.get("predict"):
        return {}
    if os.path.isdir(first) or (not is_url(first) and "*" in first):
        first = expanded(first)[0]
    labelled = "label_column" in given or "label_file" in given
    if re.search(rf"(?i)\.ts({PACKED})?$", first):
        return _of_uea(_start(first), labelled)
    named_so = re.search(r"_(TRAIN|TEST)\.tsv$", first) and not {"features", "mode", "time"} & set(given)
    if (named_so or (given.get("wide") == "rows" and labelled)) and "id" not in given and _NUMBERS.match(_start(first)):
        ucr = {"wide": "rows", "id": ("row",), "header": False}
        if named_so:
            if labelled:
                return ucr
            return ucr | {"label_column": ("c0",), "label_type": "class"}
        return {"id": ("row",)}
    return {}


def _of_uea(start: bytes, labelled: bool) -> dict[str, Any]:
    options: dict[str, Any] = {"id": ("case",)}
    if not labelled and (found := re.search(rb"(?im)^@(class|target)label +true", start)):
        options |= {"label_column": ("label",), "label_type": "class" if found[1].lower() == b"class" else "number"}
    return options


def _start(location: str) -> bytes:
    if not is_url(location) and not os.path.isfile(os.path.expanduser(location)):
        return b""  # A pipe can be read only once.
    with ExitStack() as stack, closing(open_source(location, stack).blocks(1 << 16)) as blocks:
        return next(blocks, b"")
