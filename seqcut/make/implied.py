"""The options implied by files of the UEA and UCR classification archives, where each case is a labelled series."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any

from seqcut.ingest.formats.folders import PACKED, expanded
from seqcut.ingest.formats.sources import UEA_START, open_source
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import is_url

# A line that begins with at least five numbers.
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
    if is_named_ts or not is_url(first):
        start = _first_bytes(first)
        if re.search(UEA_START, start):
            return _uea_options(start, labelled)
    return _ucr_options(first, name, given, labelled)


def _ucr_options(location: str, name: str, given: Mapping[str, Any], labelled: bool) -> dict[str, Any]:
    """Return the options for a file with one case on each line, as in the UCR archive, and none for any other file.

    ``name`` is the part of ``location`` that ends with the file's name. ``labelled`` says that the user named labels.
    """
    has_ucr_name = re.search(rf"_(TRAIN|TEST)\.tsv({PACKED})?$", name)
    is_ucr = has_ucr_name and not {"features", "mode", "time"} & set(given)
    has_labelled_rows = given.get("wide") == "rows" and labelled
    if not (is_ucr or has_labelled_rows):
        return {}
    if "id" in given or not _NUMBERS.match(_first_bytes(location)):
        return {}
    if not is_ucr:
        return {"id": ("row",)}
    options = {"wide": "rows", "id": ("row",), "header": False}
    if labelled:
        return options
    return options | {"label_column": ("c0",), "label_type": "class"}


def _uea_options(start: bytes, labelled: bool) -> dict[str, Any]:
    """Return the options for a UEA file that begins with ``start``. ``labelled`` says that the user named labels."""
    options: dict[str, Any] = {"id": ("case",)}
    if labelled:
        return options
    declaration = re.search(rb"(?im)^\s*@(class|target)label[ \t]+true(.*)", start)
    if not declaration:
        return options
    kind, classes = declaration.groups()
    options |= {"label_column": ("label",), "label_type": "class" if kind.lower() == b"class" else "number"}
    if re.search(rb"\d[A-Za-z]", classes):  # A class such as 2k is a word, not a number with a multiplier.
        options["categorical"] = ("label",)
    return options


def _first_bytes(location: str) -> bytes:
    """Return the first block of a file, or no bytes if it cannot be read or is not a regular file."""
    if not is_url(location) and not os.path.isfile(os.path.expanduser(location)):
        return b""  # A pipe can be read only once.
    # Any fault of the file is reported later, when its rows are read.
    with suppress(SeqcutError), ExitStack() as stack, closing(open_source(location, stack).blocks(1 << 16)) as blocks:
        return next(blocks, b"")
    return b""
