"""Checking that a cluster's workers have the right versions, and can reach the inputs and the output folder."""

import pkgutil
import sys
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from seqcut.files.folder import Folder
from seqcut.ingest.formats.sources import Source
from seqcut.messages.errors import SeqcutError, import_extra
from seqcut.store import publish
from seqcut.version import __version__

# Calls a function on every worker, and returns what the function returns or raises there, by worker.
Ask = Callable[[Callable[[], Any]], dict[str, Any]]

_RELEASE = "seqcut:__version__"
_SHARING_HINT = "mount it at the same path on every machine, or use a URL and give the workers its credentials"


def _mismatch(worker: str, what: str, found: object, wanted: str) -> SeqcutError:
    """Return the refusal for a worker whose version of ``what`` is not the ``wanted`` one, or that has none."""
    has = f"{what} {found}" if isinstance(found, str) else f"no {what}"
    return SeqcutError(
        f"the worker at {worker} has {has}, and this is {what} {wanted}",
        f"install the same {what} on every machine, and restart the workers",
    )


def check_versions(ask: Ask) -> None:
    """Refuse workers that have another version of seqcut or of Python.

    The function that the workers call uses only the standard library, since a worker may lack seqcut.
    """
    python = "Python", "sys:implementation.cache_tag", sys.implementation.cache_tag
    for what, name, wanted in (("seqcut", _RELEASE, __version__), python):
        for worker, found in ask(partial(pkgutil.resolve_name, name)).items():
            if found != wanted:
                raise _mismatch(worker, what, found, wanted)


def for_this_release(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function wrapped so that a worker of another release refuses it.

    Such a worker may join at any time, even after ``check_versions``.
    """
    return partial(_call_if_release_is, __version__, function)


def _call_if_release_is(wanted: str, function: Callable[..., Any], *arguments: Any) -> Any:
    found = pkgutil.resolve_name(_RELEASE)
    if found != wanted:
        raise _mismatch(import_extra("distributed", "dask").get_worker().address, "seqcut", found, wanted)
    return function(*arguments)


def check_reading(ask: Ask, sources: Sequence[Source]) -> None:
    """Refuse workers that cannot read the inputs. One file of each folder stands for the rest."""
    first_of_each_folder = {source.path.rpartition("/")[0]: source for source in reversed(sources)}
    for source in first_of_each_folder.values():
        _check_visible(ask, source.name, partial(_has_expected_size, source))


def check_writing(ask: Ask, folder: Folder) -> None:
    """Refuse workers that do not share the output folder.

    Each worker must find a marker file that is written there, since a worker may have another folder at the same path.
    """
    staging = publish.stage(folder)
    marker = f"mark-{uuid.uuid4().hex}"
    with staging.writing(marker) as file:
        file.write(b"\n")
    _check_visible(ask, folder.name, partial(staging.is_file, marker))


def _check_visible(ask: Ask, name: str, sees: Callable[[], bool]) -> None:
    """Refuse unless ``sees`` returns True on every worker. ``name`` is the file or folder that the message names."""
    for worker, seen in ask(partial(_false_on_os_error, sees)).items():
        if seen is not True:
            raise SeqcutError(f"the worker at {worker} cannot see {name}", _SHARING_HINT)


def _false_on_os_error(sees: Callable[[], bool]) -> bool:
    """Return ``sees()``, or False for an ``OSError``. A raised one would look like a lost connection to the worker."""
    try:
        return sees()
    except OSError:
        return False


def _has_expected_size(source: Source) -> bool:
    """Open a source, and return whether it has the expected size."""
    with source.raw() as file:
        return file.seek(0, 2) == source.size
