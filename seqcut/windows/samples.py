"""Joining and dividing batches. With ``--group`` a sample has several members, and ``start_end`` says which."""

from collections.abc import Mapping, Sequence

import numpy as np

from seqcut.arrays import Array, Arrays, offsets
from seqcut.windows.array_specs import ArraySpec
from seqcut.windows.views import Picked


def ranges(counts: Array) -> Array:
    """Return ``start_end`` for samples that have these numbers of members."""
    edges = offsets(counts)
    return np.stack([edges[:-1], edges[1:]], axis=1)


def stacked(parts: Sequence[Arrays]) -> Arrays:
    """Join several batches along the window axis, into fresh arrays."""
    if len(parts) == 1:
        batch = {name: array.copy() for name, array in parts[0].items()}
    else:
        batch = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if "start_end" in batch:
        batch["start_end"] = ranges(np.diff(batch["start_end"])[:, 0])
    return batch


def some_samples(batch: Arrays, first: int, stop: int, specs: Mapping[str, ArraySpec]) -> Arrays:
    """Return views of the samples ``[first, stop)`` of a batch, with all their members."""
    samples = members = slice(first, stop)
    if "start_end" in batch:
        members = slice(batch["start_end"][first, 0], batch["start_end"][stop - 1, 1])
    return {name: array[samples if specs[name].per_sample else members] for name, array in batch.items()}


def member_count(batch: Arrays) -> int:
    """Return how many members the samples of a batch have together."""
    return int(batch["start_end"][-1, 1]) if "start_end" in batch else len(batch["start"])


def first_members(batch: Arrays) -> Array | slice:
    """Return an index that takes the first member of each sample from an array that has an item for every member."""
    return batch["start_end"][:, 0] if "start_end" in batch else slice(None)


def per_member(batch: Mapping[str, Array | Picked], specs: Mapping[str, ArraySpec]) -> dict[str, Array | Picked]:
    """Return a batch as the columns of a table.

    With groups, the table has a row for each member, and a column ``sample`` with the number of the member's sample.
    """
    columns = dict(batch)
    if "start_end" not in columns:
        return columns
    start_end = columns.pop("start_end")[:]
    sample = np.repeat(np.arange(len(start_end)), start_end[:, 1] - start_end[:, 0])
    columns |= {name: array[:][sample] for name, array in columns.items() if specs[name].per_sample}
    return columns | {"sample": sample}


def from_members(columns: Arrays, specs: Mapping[str, ArraySpec]) -> Arrays:
    """Return the batch that these columns hold. This is the inverse of ``per_member``."""
    if "sample" not in columns:
        return columns
    start_end = ranges(np.bincount(columns["sample"]))
    arrays = {name: array for name, array in columns.items() if name != "sample"}
    batch = {name: array[start_end[:, 0]] if specs[name].per_sample else array for name, array in arrays.items()}
    return batch | {"start_end": start_end}
