"""Telling paths from URLs, and naming either."""

import re
from pathlib import PurePath, PurePosixPath


def is_url(location: str) -> bool:
    """Whether fsspec is to open it."""
    return bool(re.match(r"[A-Za-z][\w+.:-]*://", location))


def as_path(location: str) -> PurePath:
    """Its parts, divided as the system that holds it divides them."""
    return PurePosixPath(location.partition("?")[0]) if is_url(location) else PurePath(location)


def base_name(location: str) -> str:
    """The file's own name."""
    return as_path(location).name
