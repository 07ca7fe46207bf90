"""Reporting to the user. Notices and warnings go to the ``seqcut`` logger, and progress goes to a callback."""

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

    label: str  # "notice" or "warning"
    message: str
    advice: tuple[Advice, ...]

    def __str__(self) -> str:
        if self.advice:
            return f"{self.message}; {without_secrets(worded(self.advice))}"
        return self.message


# The state of ``offering``, ``counting_warnings`` and ``captured``. Each is None outside its context.
_offered: ContextVar[Collection[str] | None] = ContextVar("offered", default=None)
_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)
_held: ContextVar[list[Remark] | None] = ContextVar("held", default=None)


def say(label: str, message: str, *advice: Advice) -> None:
    """Log a notice or a warning, followed by the advice that the running command can follow."""
    remark = Remark(label, without_secrets(message), tuple(offered(advice, _offered.get())))
    warnings = _warnings.get()
    if label == "warning" and warnings is not None and remark.message not in warnings:
        warnings.append(remark.message)
    held = _held.get()
    if held is None:
        log.warning(str(remark), extra={"label": label})
    else:
        held.append(remark)


def repeat(remarks: Iterable[Remark]) -> None:
    """Report the remarks that ``captured`` collected."""
    for label, message, advice in remarks:
        say(label, message, *advice)


def notice(message: str, *advice: Advice) -> None:
    """Report something that was done, and that the user may want to know."""
    say("notice", message, *advice)


def warn(message: str, *advice: Advice) -> None:
    """Warn the user of something that is likely to be a mistake."""
    say("warning", message, *advice)


@contextmanager
def captured() -> Iterator[list[Remark]]:
    """Yield a list that collects the notices and warnings of this context. They are not logged or counted."""
    held: list[Remark] = []
    held_token = _held.set(held)
    warnings_token = _warnings.set(None)
    try:
        yield held
    finally:
        _warnings.reset(warnings_token)
        _held.reset(held_token)


@contextmanager
def counting_warnings() -> Iterator[list[str]]:
    """Yield a list that collects the distinct warning messages of this context. The warnings are still logged."""
    warnings: list[str] = []
    token = _warnings.set(warnings)
    try:
        yield warnings
    finally:
        _warnings.reset(token)


@contextmanager
def offering(options: Collection[str], otherwise: Advice) -> Iterator[None]:
    """Restrict all advice in this context to the ``options`` that the running command has.

    A refusal that loses all of its advice this way gets ``otherwise`` as its hint.
    """
    outer = _offered.get()
    token = _offered.set(options if outer is None else {name for name in options if name in outer})
    try:
        yield
    except SeqcutError as error:
        kept = offered(error.advice, options)
        if kept != error.advice:
            error.advise(kept or [otherwise])
        raise
    finally:
        _offered.reset(token)


def progress(stage: str, done: int = 0, total: int | None = None) -> None:
    """Report to the listener, if there is one, how far a stage has come."""
    if report := listener.get():
        report(stage, done, total)
