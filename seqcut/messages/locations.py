"""Distinguishing local paths from URLs, and showing either in a message."""

import os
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


def within(folder: str, path: str) -> str:
    """Return the location of a path inside a folder. The query of a web URL, such as its signature, stays last."""
    address, query = _address_and_query(folder)
    return f"{address.rstrip('/')}/{path}{query}"


def parent_and_name(location: str) -> tuple[str, str]:
    """Return the folder that holds a path or a URL, and its name there. The folder keeps the query of a web URL."""
    address, query = _address_and_query(location)
    parent, name = os.path.split(address)
    return parent + query, name


def _address_and_query(location: str) -> tuple[str, str]:
    """Split a web URL before its ``?``. In any other location, a ``?`` may be part of a name."""
    if not is_web(location):
        return location, ""
    address, mark, query = location.partition("?")
    return address, mark + query


def without_secrets(text: str) -> str:
    """Return the text with the password and the query, which may be a signature, taken out of each URL in it."""
    text = re.sub(r"(?<=://)[^/\s:@]*:[^/\s]*@", "", text)
    text = re.sub(r"""(?i)(https?://[^\s?]*)\?[^\s"']*?(?=[,:;)]?(?:[\s"']|$))""", r"\1", text)
    # In other URLs, a ? without a = after it belongs to a pattern or a name.
    return re.sub(r"""(://[^\s?]*)\?[^\s"'=]*=[^\s"']*?(?=[,:;)]?(?:[\s"']|$))""", r"\1", text)
