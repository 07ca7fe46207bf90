"""Frozen dataclasses that are quick to declare.

Before Python 3.13, ``dataclass(frozen=True)`` compiles six methods for each class, which adds up to a tenth of a small
job. Here only ``__init__`` is compiled, and all classes share the others.
"""

from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Declared = TypeVar("Declared", bound=type)


def _compared(value: Any) -> tuple[Any, ...]:
    return tuple(getattr(value, each.name) for each in fields(value) if each.compare)


def _equal(value: Any, other: Any) -> Any:
    return _compared(value) == _compared(other) if type(value) is type(other) else NotImplemented


def _shown(value: Any) -> str:
    shown = (f"{each.name}={getattr(value, each.name)!r}" for each in fields(value) if each.repr)
    return f"{type(value).__name__}({', '.join(shown)})"


def _hashed(value: Any) -> int:
    return hash(_compared(value))


def _set_once(value: Any, name: str, given: Any) -> None:
    if name in (held := vars(value)):
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    held[name] = given


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(declared: Declared, kw_only: bool = False) -> Declared:
    """Declare a class whose instances are values."""
    dataclass(eq=False, repr=False, kw_only=kw_only)(declared)
    shared = {"__eq__": _equal, "__hash__": _hashed, "__repr__": _shown, "__setattr__": _set_once}
    for name, method in shared.items():
        setattr(declared, name, method)
    return declared
