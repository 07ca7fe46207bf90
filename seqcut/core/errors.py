"""Refusals, and the small helpers that word them."""

import difflib
import importlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from seqcut.core.locations import without_secrets


class SeqcutError(Exception):
    """Base of every refusal. ``message`` says what is wrong and ``hint`` how to go on; its text holds both."""

    def __init__(self, message: str, hint: str = "") -> None:
        self.message, self.hint = without_secrets(message), without_secrets(hint)
        super().__init__(self.message)

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class UsageError(SeqcutError):
    """The options are wrong, whatever the data holds."""


class FixableError(SeqcutError):
    """A refusal that the options in ``fix`` would get past, which lets ``inspect`` try them."""

    def __init__(self, message: str, hint: str = "", fix: Mapping[str, Any] | None = None) -> None:
        super().__init__(message, hint)
        self.fix = dict(fix or {})


def quote(value: object, limit: int = 60) -> str:
    """A value in double quotes, cut short if it is long."""
    text = str(value)
    return f'"{text if len(text) <= limit else text[:limit] + "..."}"'


def argument(names: Sequence[str]) -> str:
    """Names of columns as one word of a command."""
    text = ",".join(names)
    return text if re.fullmatch(r"[\w,.:=-]+", text) else quote(text, 200)


def listing(values: Sequence[object], limit: int = 8) -> str:
    """The first few values, quoted, and how many more there are."""
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(quote(value) for value in values[:limit]) + more


def counted(count: int, noun: str) -> str:
    """A number and its noun: 1 row, 2 rows."""
    if count == 1 or noun.endswith("series"):
        return f"{count:,} {noun}"
    return f"{count:,} {noun}{'es' if noun.endswith(('ch', 's')) else 's'}"


def size_text(size: float) -> str:
    """Bytes as people read them: 1.5 MB."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The start of a hint that names the nearest choice, or nothing."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f"did you mean {quote(close[0])}? " if close else ""


@contextmanager
def refusing_os_errors(action: str, hint: str) -> Iterator[None]:
    """Turn an ``OSError`` into the refusal "cannot ``action``"."""
    try:
        yield
    except OSError as error:
        # A traceback prints the causes too, and those of a remote file may hold its whole URL.
        raise SeqcutError(f"cannot {action}: {error.strerror or error}", hint) from (None if "://" in action else error)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that one of the extras installs, or say which."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        hint = f'pip install ".[{extra}]" in the seqcut checkout'
        if extra == "keras":
            hint += ", and set KERAS_BACKEND to a backend that is installed: torch, jax or tensorflow"
        raise SeqcutError(f"this needs {module}, which cannot be imported: {error}", hint) from error
