"""Choosing arrays from a batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seqcut.arrays import Arrays
from seqcut.load.opened import Servable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing, quote

Keys = Sequence[str] | Mapping[str, str] | str | None

# Each mask and the array that it belongs to. A dataset that stores no masks makes them on request.
_MASKS = {"x_mask": "x", "y_mask": "y"}


def check(opened: Servable, *choices: Keys) -> None:
    """Refuse a key that names no array of the dataset."""
    arrays = list(opened.arrays) + [
        mask for mask, masked in _MASKS.items() if masked in opened.arrays and mask not in opened.arrays
    ]
    for keys in filter(None, choices):
        for key in _names(keys):
            if key not in arrays:
                raise SeqcutError(f"the dataset has no array {quote(key)}", f"its arrays are {listing(arrays, 12)}")


def _names(keys: Keys) -> Sequence[str]:
    """Return the names of the arrays that ``keys`` asks for."""
    if isinstance(keys, Mapping):
        return list(keys.values())
    if isinstance(keys, str):
        return [keys]
    return keys or ()


def with_masks(batch: Arrays, *choices: Keys) -> Arrays:
    """Add the requested masks that a batch lacks, and return the batch.

    They are true everywhere, since a batch lacks masks only if all its cells were observed.
    """
    for key in (key for keys in choices for key in _names(keys) if key not in batch and key in _MASKS):
        batch[key] = np.ones(batch[_MASKS[key]].shape, bool)
    return batch


def chosen(batch: Mapping[str, Any], keys: Keys) -> Any:
    """Return the arrays that ``keys`` selects from a batch.

    A string gives one array, a sequence gives a tuple, a mapping gives a dict with the mapping's keys, and None gives
    the whole batch.
    """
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
