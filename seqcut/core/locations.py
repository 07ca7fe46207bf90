"""Telling paths from URLs, and naming either."""

import re
from pathlib import PurePath, PurePosixPath


def is_url(location: str) -> bool:
    """Whether fsspec is to open it."""
    return bool(re.match(r"[A-Za-z][\w+.:-]*://", location))


def is_web(location: str) -> bool:
    """Whether it is an HTTP URL."""
    return location.lower().startswith(("http://", "https://"))


def as_path(location: str) -> PurePath:
    """Its parts, divided as the system that holds it divides them."""
    return PurePosixPath(location.partition("?")[0]) if is_url(location) else PurePath(location)


def base_name(location: str) -> str:
    """The file's own name."""
    return as_path(location).name


def without_secrets(text: str) -> str:
    """The text with the password and the query, which may be a signature, taken out of each URL in it."""
    text = re.sub(r"(?<=://)[^/\s:@]*:[^/\s]*@", "", text)
    return re.sub(r"""(://[^\s?]*)\?[^\s"'=]*=[^\s"']*?(?=[,:;)]?(?:[\s"']|$))""", r"\1", text)
