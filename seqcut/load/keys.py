"""Choosing arrays from a batch."""

from collections.abc import Mapping, Sequence
from typing import Any

from seqcut.load.opened import Servable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing, quote

Keys = Sequence[str] | Mapping[str, str] | str | None


def check(opened: Servable, *choices: Keys) -> None:
    """Refuse a key that names no array of the dataset."""
    arrays = list(opened.arrays)
    for keys in filter(None, choices):
        if isinstance(keys, Mapping):
            keys = list(keys.values())
        for key in [keys] if isinstance(keys, str) else keys:
            if key not in arrays:
                raise SeqcutError(f"the dataset has no array {quote(key)}", f"its arrays are {listing(arrays, 12)}")


def chosen(batch: Mapping[str, Any], keys: Keys) -> Any:
    """Return one array, a tuple, or a dict under the caller's names, as ``keys`` is; the whole batch for None."""
    if keys is None or isinstance(keys, str):
        return batch if keys is None else batch[keys]
    if isinstance(keys, Mapping):
        return {name: batch[key] for name, key in keys.items()}
    return tuple(batch[key] for key in keys)


def pair(batch: Mapping[str, Any], inputs: Keys, target: Keys) -> tuple[Any, ...]:
    """Return ``(inputs, target)`` as Keras takes them, or ``(inputs,)``."""
    if target is None:
        return (chosen(batch, inputs),)
    return (chosen(batch, inputs), chosen(batch, target))


def available_target(opened: Servable, target: Keys) -> Keys:
    """Return the target to serve. The default is dropped where there is no ``y``, as in new data that has no labels."""
    if target == "y" and "y" not in opened.arrays:
        return None
    return target
