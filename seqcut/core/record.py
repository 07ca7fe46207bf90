"""Frozen dataclasses that are quick to declare.

Before Python 3.13, ``dataclass(frozen=True)`` compiles six methods for each class, which adds up to a tenth of a small
job. Here nothing is compiled, and all classes share their methods.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Declared = TypeVar("Declared", bound=type)


def _compared(value: Any) -> tuple[Any, ...]:
    return tuple(getattr(value, each.name) for each in fields(value) if each.compare)


def _equal(value: Any, other: Any) -> Any:
    if type(value) is type(other):
        return _compared(value) == _compared(other)
    return NotImplemented


def _shown(value: Any) -> str:
    shown = (f"{each.name}={getattr(value, each.name)!r}" for each in fields(value) if each.repr)
    return f"{type(value).__name__}({', '.join(shown)})"


def _hashed(value: Any) -> int:
    return hash(_compared(value))


def _refuse_to_set(value: Any, name: str, given: Any) -> None:
    raise FrozenInstanceError(f"cannot assign to field {name!r}")


def _initialiser(declared: Any, kw_only: bool) -> Callable[..., None]:
    every = fields(declared)
    names = [each.name for each in every]
    defaults = {each.name: each.default for each in every}
    factories = {each.name: each.default_factory for each in every if each.default_factory is not MISSING}
    required = {each.name for each in every if each.default is MISSING}.difference(factories)
    most_positional, finish = 0 if kw_only else len(names), getattr(declared, "__post_init__", None)

    def initialise(self: Any, /, *positional: Any, **named: Any) -> None:
        given = dict(zip(names, positional, strict=False), **named) if positional else named
        values = vars(self)
        values.update(defaults)
        for name, make in factories.items():
            values[name] = make()
        values.update(given)
        miscounted = len(given) < len(positional) + len(named) or len(positional) > most_positional
        if miscounted or len(values) > len(names) or not required <= given.keys():
            raise TypeError(f"{declared.__name__} takes the fields {names}")
        if finish:
            finish(self)

    return initialise


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(declared: Declared, kw_only: bool = False) -> Declared:
    """Declare a class whose instances are values."""
    dataclass(init=False, eq=False, repr=False, kw_only=kw_only)(declared)
    shared = {"__eq__": _equal, "__hash__": _hashed, "__repr__": _shown, "__setattr__": _refuse_to_set}
    for name, method in (shared | {"__init__": _initialiser(declared, kw_only)}).items():
        setattr(declared, name, method)
    return declared
