"""How the library speaks: notices go to the ``seqcut`` logger, progress to whoever listens."""

import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from seqcut.core.errors import SeqcutError
from seqcut.core.locations import without_secrets

log = logging.getLogger("seqcut")

# Called with the stage, the work done and the total (None where it is unknown).
listener: ContextVar[Callable[[str, int, int | None], None] | None] = ContextVar("listener", default=None)


_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)
_held: ContextVar[list[tuple[str, str]] | None] = ContextVar("held", default=None)


def say(label: str, message: str) -> None:
    """Log a notice or a warning."""
    message = without_secrets(message)
    if label == "warning" and (warnings := _warnings.get()) is not None and message not in warnings:
        warnings.append(message)
    if (held := _held.get()) is None:
        log.warning(message, extra={"label": label})
    else:
        held.append((label, message))


def notice(message: str) -> None:
    """Something that was done, and that the user may want to know."""
    say("notice", message)


def warn(message: str) -> None:
    """Something that is likely to be a mistake."""
    say("warning", message)


@contextmanager
def captured() -> Iterator[list[tuple[str, str]]]:
    """Gather the labels and messages, in place of logging them."""
    held: list[tuple[str, str]] = []
    token, counting = _held.set(held), _warnings.set(None)
    try:
        yield held
    finally:
        _warnings.reset(counting)
        _held.reset(token)


@contextmanager
def counting_warnings() -> Iterator[list[str]]:
    """The warnings that are given meanwhile. They are logged as ever."""
    warnings: list[str] = []
    token = _warnings.set(warnings)
    try:
        yield warnings
    finally:
        _warnings.reset(token)


@contextmanager
def offering(flags: Collection[str], otherwise: str) -> Iterator[None]:
    """Keep advice to the flags that the running command has. ``otherwise`` stands in for a hint that loses all."""

    def offered(advice: str) -> list[str]:
        clauses = (clause.removeprefix("or ") for clause in re.split(r"; |, or |, and (?=--)", advice))
        return [clause for clause in clauses if all(flag in flags for flag in re.findall(r"--[a-z][\w-]*", clause))]

    said: list[tuple[str, str]] = []
    try:
        with captured() as said:
            yield
    except SeqcutError as error:
        if any(flag not in flags for flag in re.findall(r"--[a-z][\w-]*", error.hint)):
            error.hint = "; or ".join(offered(error.hint)) or otherwise
        raise
    finally:
        for label, message in said:
            fact, _, advice = message.partition("; ")
            say(label, "; ".join([fact, *offered(advice)]) if advice else message)


def progress(stage: str, done: int = 0, total: int | None = None) -> None:
    """Tell the listener, if there is one, how far a stage has come."""
    if tell := listener.get():
        tell(stage, done, total)
