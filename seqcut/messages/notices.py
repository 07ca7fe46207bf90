"""How the library speaks: notices go to the ``seqcut`` logger, progress to whoever listens."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, offered, worded
from seqcut.messages.locations import without_secrets

log = logging.getLogger("seqcut")

# Called with the stage, the work done and the total (None where it is unknown).
listener: ContextVar[Callable[[str, int, int | None], None] | None] = ContextVar("listener", default=None)


class Remark(NamedTuple):
    """A notice or a warning."""

    label: str
    message: str
    advice: tuple[Advice, ...]

    def __str__(self) -> str:
        if self.advice:
            return f"{self.message}; {without_secrets(worded(self.advice))}"
        return self.message


_offered: ContextVar[Collection[str] | None] = ContextVar("offered", default=None)
_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)
_held: ContextVar[list[Remark] | None] = ContextVar("held", default=None)


def say(label: str, message: str, *advice: Advice) -> None:
    """Log a notice or a warning, followed by the advice that the running command can follow."""
    remark = Remark(label, without_secrets(message), tuple(offered(advice, _offered.get())))
    if label == "warning" and (warnings := _warnings.get()) is not None and remark.message not in warnings:
        warnings.append(remark.message)
    if (held := _held.get()) is None:
        log.warning(str(remark), extra={"label": label})
    else:
        held.append(remark)


def repeat(remarks: Iterable[Remark]) -> None:
    """Say the remarks that were captured."""
    for label, message, advice in remarks:
        say(label, message, *advice)


def notice(message: str, *advice: Advice) -> None:
    """Tell the user of something that was done, and that they may want to know."""
    say("notice", message, *advice)


def warn(message: str, *advice: Advice) -> None:
    """Tell the user of something that is likely to be a mistake."""
    say("warning", message, *advice)


@contextmanager
def captured() -> Iterator[list[Remark]]:
    """Gather the notices and warnings meanwhile, in place of logging them."""
    held: list[Remark] = []
    token, counting = _held.set(held), _warnings.set(None)
    try:
        yield held
    finally:
        _warnings.reset(counting)
        _held.reset(token)


@contextmanager
def counting_warnings() -> Iterator[list[str]]:
    """Gather the messages of the warnings meanwhile. They are logged as well."""
    warnings: list[str] = []
    token = _warnings.set(warnings)
    try:
        yield warnings
    finally:
        _warnings.reset(token)


@contextmanager
def offering(options: Collection[str], otherwise: Advice) -> Iterator[None]:
    """Keep all advice to the options that the running command has. ``otherwise`` replaces a hint that loses all."""
    token = _offered.set(options)
    try:
        yield
    except SeqcutError as error:
        if (kept := offered(error.advice, options)) != error.advice:
            error.advise(kept or [otherwise])
        raise
    finally:
        _offered.reset(token)


def progress(stage: str, done: int = 0, total: int | None = None) -> None:
    """Tell the listener, if there is one, how far a stage has come."""
    if tell := listener.get():
        tell(stage, done, total)
