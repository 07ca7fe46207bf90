"""Refusing the arguments of a Python call that the command line's parser would not have let through."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any, ParamSpec, TypeVar

from seqcut.messages.errors import UsageError
from seqcut.messages.wording import listing, quote, suggestion

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def refuse_others(call: str, given: Iterable[str], offered: Collection[str]) -> None:
    """Refuse any of the ``given`` keywords that is not ``offered``. ``call`` names the function in the message."""
    for name in given:
        if name not in offered:
            hint = f"{suggestion(name, offered)}it takes {listing(list(offered))}"
            raise UsageError(f"there is no option {quote(name)} for {call}", hint)


def check_type(name: str, annotation: object, value: Any) -> None:
    """Refuse a switch, a whole number or a function that is given as something else, such as ``last="no"``.

    ``annotation`` is the declared type as text. Values of other types are checked by the code that uses them.
    """
    if value is None and annotation != "int":
        return
    if annotation in ("bool", "bool | None") and value not in (True, False):
        raise UsageError(f"{name}= cannot be {quote(value)}", "give True or False")
    if annotation in ("int", "int | None") and not hasattr(value, "__index__"):
        raise UsageError(f"{name}= cannot be {quote(value)}", "give a whole number")
    if annotation == "Transform | None" and not callable(value):
        raise UsageError(f"{name}= cannot be {quote(value)}", "give a function of a batch and a random generator")


def checking_types(call: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a public call check each of its arguments with ``check_type``."""
    parameters = inspect.signature(call).parameters
    positional = [name for name, each in parameters.items() if each.kind == each.POSITIONAL_OR_KEYWORD]

    @functools.wraps(call)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name, value in (dict(zip(positional, arguments, strict=False)) | keywords).items():
            if name in parameters:
                check_type(name, parameters[name].annotation, value)
        return call(*arguments, **keywords)

    return checked
