"""Testing a hint to fill gaps or missing cells before the hint is shown.

Filling does not always help: a hole may be too long to fill, or have no reading before it.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, Fix
from seqcut.messages.notices import captured

_FILLING = {"gaps": "fill", "missing": "ffill"}
_LARGEST_INPUT_BYTES = 32_000_000  # A trial reads the input again, which must not keep a refusal waiting.

Run = Callable[[Mapping[str, Any]], object]  # runs the command again with further options


@contextmanager
def trying_hints(inputs: list[Any], run: Run) -> Iterator[None]:
    """Catch a refusal, remove its hints to fill holes that would not help, and raise it again.

    A hint does not help if a dry ``run`` that follows it ends in the same refusal. Hints are tried only if the
    ``inputs`` are small local files.
    """
    try:
        yield
    except SeqcutError as error:
        are_files = all(isinstance(path, str) and os.path.isfile(path) for path in inputs)
        if are_files and sum(map(os.path.getsize, inputs)) <= _LARGEST_INPUT_BYTES:
            kept = [_without_useless_filling(advice, error, run) for advice in error.advice]
            if kept != error.advice:
                error.advise(kept if any(kept) else ["mend the data, whose holes cannot be filled"])
        raise


def _without_useless_filling(advice: Advice, error: SeqcutError, run: Run) -> Advice:
    """Return the advice without a way of filling that leads to the same error, or "" if nothing is left of it."""
    if not isinstance(advice, Fix):
        return advice
    for name, value in advice.values.items():
        offers_filling = isinstance(value, list) and _FILLING.get(name) in value
        if offers_filling and not _helps({name: _FILLING[name]}, error, run):
            return replace(advice, values={name: [each for each in value if each != _FILLING[name]]})
    fills = any(advice.values.get(name) == value for name, value in _FILLING.items())
    return "" if fills and not _helps(advice.values, error, run) else advice


def _helps(change: Mapping[str, Any], error: SeqcutError, run: Run) -> bool:
    """Return whether a dry run with the options in ``change`` succeeds, or at least fails with another error."""
    try:
        with captured():
            run({**change, "dry_run": True, "quiet": True})
    except SeqcutError as other:
        return _without_numbers(other.message) != _without_numbers(error.message)
    return True


def _without_numbers(message: str) -> str:
    return re.sub(r"\d[\d,.]*", "", message)
