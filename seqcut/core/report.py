"""How the library speaks: notices go to the ``seqcut`` logger, progress to whoever listens."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("seqcut")

# Called with the stage, the work done and the total (None where it is unknown).
listener: ContextVar[Callable[[str, int, int | None], None] | None] = ContextVar("listener", default=None)


_held: ContextVar[list[tuple[str, str]] | None] = ContextVar("held", default=None)


def say(label: str, message: str) -> None:
    """Log a notice or a warning."""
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
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def progress(stage: str, done: int = 0, total: int | None = None) -> None:
    """Tell the listener, if there is one, how far a stage has come."""
    if tell := listener.get():
        tell(stage, done, total)
