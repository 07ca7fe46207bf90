"""Batches as a ``tf.data.Dataset``."""

import itertools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from seqcut.load import keys
from seqcut.load.batches import Batches
from seqcut.load.opened import OpenedDataset
from seqcut.store.manifest import Spec


def tensorflow_batches(
    opened: OpenedDataset, split: str, inputs: keys.Keys, target: keys.Keys, epoch: int, batch_size: int | None
) -> Any:
    """Return the ``tf.data.Dataset`` of ``ds.tensorflow``. Each pass over it takes the next epoch."""
    target = keys.available_target(opened, target)
    keys.check(opened, inputs, target)
    design = opened.design
    epochs = itertools.count(epoch)

    def spec(name: str, array: Spec) -> Any:
        shape: list[int | None] = [*array.shape]
        is_time_major = design.has_members and design.arrays[name].has_steps
        shape.insert(1 if is_time_major else 0, None)
        return tf.TensorSpec(shape, array.dtype)

    def generate() -> Iterator[Any]:
        for batch in Batches(opened, split, next(epochs), batch_size=batch_size, even=True):
            yield keys.pair(keys.with_masks(batch, inputs, target), inputs, target)

    specs = {name: spec(name, array) for name, array in opened.manifest.arrays.items()}
    specs = {f"{name}_mask": tf.TensorSpec(specs[name].shape, "bool") for name in "xy" if name in specs} | specs
    dataset = tf.data.Dataset.from_generator(generate, output_signature=keys.pair(specs, inputs, target))
    count = len(Batches(opened, split, epoch, batch_size=batch_size, even=True))
    return dataset.apply(tf.data.experimental.assert_cardinality(count))
