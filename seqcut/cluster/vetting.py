"""Having a cluster's workers show that they can do the job."""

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

Ask = Callable[[Callable[[], Any]], dict[str, Any]]  # what a function returns or raises, by worker

_RELEASE = "seqcut:__version__"
_SHARE = "mount it at the same path on every machine, or use a URL and give the workers its credentials"


def _mismatch(worker: str, what: str, found: object, wanted: str) -> SeqcutError:
    has = f"{what} {found}" if isinstance(found, str) else f"no {what}"
    return SeqcutError(
        f"the worker at {worker} has {has}, and this is {what} {wanted}",
        f"install the same {what} on every machine, and restart the workers",
    )


def check_versions(ask: Ask) -> None:
    """Refuse workers that have other versions. The question uses only the standard library, which every worker has."""
    python = "Python", "sys:implementation.cache_tag", sys.implementation.cache_tag
    for what, name, own in (("seqcut", _RELEASE, __version__), python):
        for worker, found in ask(partial(pkgutil.resolve_name, name)).items():
            if found != own:
                raise _mismatch(worker, what, found, own)


def for_this_release(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function wrapped so that a worker of another release refuses it.

    Such a worker may join at any time.
    """
    return partial(_in_release, __version__, function)


def _in_release(wanted: str, function: Callable[..., Any], *arguments: Any) -> Any:
    if (found := pkgutil.resolve_name(_RELEASE)) != wanted:
        raise _mismatch(import_extra("distributed", "dask").get_worker().address, "seqcut", found, wanted)
    return function(*arguments)


def check_reading(ask: Ask, sources: Sequence[Source]) -> None:
    """Refuse workers that cannot read the inputs. One file of each folder stands for the rest."""
    for source in {s.path.rpartition("/")[0]: s for s in reversed(sources)}.values():
        _check_sight(ask, source.name, partial(_opens, source))


def check_writing(ask: Ask, folder: Folder) -> None:
    """Refuse workers that do not share the output folder.

    Each must find a mark there, as it may have one of its own.
    """
    staging, mark = publish.stage(folder), f"mark-{uuid.uuid4().hex}"
    with staging.writing(mark) as file:
        file.write(b"\n")
    _check_sight(ask, folder.name, partial(staging.is_file, mark))


def _check_sight(ask: Ask, name: str, sees: Callable[[], bool]) -> None:
    for worker, seen in ask(partial(_unless_it_fails, sees)).items():
        if seen is not True:
            raise SeqcutError(f"the worker at {worker} cannot see {name}", _SHARE)


def _unless_it_fails(sees: Callable[[], bool]) -> bool:
    """Raised, an ``OSError`` would pass for a lost connection to the worker."""
    try:
        return sees()
    except OSError:
        return False


def _opens(source: Source) -> bool:
    with source.raw() as file:
        return file.seek(0, 2) == source.size
