"""Distinguishing local paths from URLs, and showing either in a message."""

import re
from pathlib import PurePath, PurePosixPath


def is_url(location: str) -> bool:
    """Return whether a location is a URL, which fsspec has to open."""
    return bool(re.match(r"[A-Za-z][\w+.:-]*://", location))


def is_web(location: str) -> bool:
    """Return whether a location is an HTTP URL."""
    return location.lower().startswith(("http://", "https://"))


def as_path(location: str) -> PurePath:
    """Return a location as a path. A URL loses its query and is split at ``/``; a local path follows this system."""
    if is_url(location):
        return PurePosixPath(location.partition("?")[0])
    return PurePath(location)


def base_name(location: str) -> str:
    """Return the last component of a path or URL."""
    return as_path(location).name


def without_secrets(text: str) -> str:
    """Return the text with the password and the query, which may be a signature, taken out of each URL in it."""
    text = re.sub(r"(?<=://)[^/\s:@]*:[^/\s]*@", "", text)
    return re.sub(r"""(://[^\s?]*)\?[^\s"'=]*=[^\s"']*?(?=[,:;)]?(?:[\s"']|$))""", r"\1", text)
