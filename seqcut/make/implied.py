"""The options that the files of the classification archives imply: each case is a series, and has a label."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any

from seqcut.ingest.formats.folders import PACKED, expanded
from seqcut.ingest.formats.sources import UEA_START, open_source
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import is_url

_NUMBERS = re.compile(rb"[ \t]*(?:(?:[-+\d.eE]+|NaN)(?:[ \t,]+|\r?$)){5,}", re.MULTILINE)


def implied(inputs: list[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that the first input implies. There are none if ``given`` asks for a forecast."""
    first = inputs[0]
    if not isinstance(first, str) or given.get("predict"):
        return {}
    first = expanded(first)[0]
    name = first.split("::")[0].split("?")[0]  # A chained URL ends with the name of its archive.
    labelled = "label_column" in given or "label_file" in given
    is_named_ts = re.search(rf"(?i)\.ts({PACKED})?$", name)
    if (is_named_ts or not is_url(first)) and re.search(UEA_START, start := _start(first)):
        return _of_uea(start, labelled)
    named_so = re.search(rf"_(TRAIN|TEST)\.tsv({PACKED})?$", name) and not {"features", "mode", "time"} & set(given)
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
    if labelled or not (found := re.search(rb"(?im)^\s*@(class|target)label[ \t]+true(.*)", start)):
        return options
    options |= {"label_column": ("label",), "label_type": "class" if found[1].lower() == b"class" else "number"}
    if re.search(rb"\d[A-Za-z]", found[2]):  # A class such as 2k is a word, and no number with a multiplier.
        options["categorical"] = ("label",)
    return options


def _start(location: str) -> bytes:
    if not is_url(location) and not os.path.isfile(os.path.expanduser(location)):
        return b""  # A pipe can be read only once.
    # What is wrong with a file is told when it is read.
    with suppress(SeqcutError), ExitStack() as stack, closing(open_source(location, stack).blocks(1 << 16)) as blocks:
        return next(blocks, b"")
    return b""
