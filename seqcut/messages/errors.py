"""Refusals: the errors that seqcut raises for bad input or bad usage."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType

from seqcut.messages.hints import Advice, Fix, worded
from seqcut.messages.locations import without_secrets


class SeqcutError(Exception):
    """The error that seqcut raises for bad input. Its ``message`` says what is wrong, its ``hint`` how to go on."""

    def __init__(self, message: str, hint: Advice = "", *more: Advice) -> None:
        self.message = without_secrets(message)
        self.advise([hint, *more])
        super().__init__(self.message)

    def advise(self, advice: Iterable[Advice]) -> None:
        """Replace the advice, and rebuild ``hint`` from the new advice."""
        self.advice = [each for each in advice if each]
        self.hint = without_secrets(worded(self.advice))

    def __str__(self) -> str:
        if self.hint:
            return f"{self.message}\nhint: {self.hint}"
        return self.message


class NoRows(SeqcutError):
    """An input holds no data. It is skipped if other inputs do hold data."""


class UsageError(SeqcutError):
    """The options are wrong, whatever the data holds."""


class FixableError(SeqcutError):
    """A refusal that ``inspect`` may try to get past by adding options.

    ``fix`` names options that lose no data. ``last_resort`` names options that do, and is tried only after ``fix``.
    """

    def __init__(self, message: str, *advice: Advice, fix: Fix | None = None, last_resort: Fix | None = None) -> None:
        super().__init__(message, *advice)
        self.fix = fix
        self.last_resort = last_resort


class SentinelError(SeqcutError):
    """The refusal of a ``value`` that fills so many ``cells``, and may stand for a missing reading."""

    def __init__(self, message: str, *advice: Advice, value: str = "", cells: int = 0) -> None:
        super().__init__(message, *advice)
        self.value = value
        self.cells = cells


@contextmanager
def refusing_os_errors(action: str, hint: Advice) -> Iterator[None]:
    """Turn an ``OSError`` into the refusal "cannot ``action``"."""
    try:
        yield
    except OSError as error:
        # A traceback prints the causes too, and those of a remote file may hold its whole URL.
        cause = None if "://" in action else error
        raise SeqcutError(f"cannot {action}: {error.strerror or error}", hint) from cause


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency. If that fails, refuse with a hint to install the package's ``extra``."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        hint = f'pip install ".[{extra}]" in the seqcut checkout'
        if extra == "keras":
            hint += ", and set KERAS_BACKEND to a backend that is installed: torch, jax or tensorflow"
        raise SeqcutError(f"this needs {module}, which cannot be imported: {error}", hint) from error
