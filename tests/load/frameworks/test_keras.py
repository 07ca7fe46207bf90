"""Each backend runs in a process of its own, since Keras chooses one at import."""

import json
import os
import subprocess
import sys

import pytest

from tests.helpers import SAMPLES, hourly

FIT = """
import json, sys
import keras, seqcut

seen = []


class Spy(keras.layers.Layer):
    def compute_output_shape(self, x_shape, start_shape):
        return x_shape[0], 1, x_shape[2]

    def call(self, x, start, training=False):
        if training and seen:
            seen[-1].append(keras.ops.convert_to_numpy(start).tolist())
        return x[:, -1:]


results = []
for folder, adapter in zip(sys.argv[1::2], sys.argv[2::2]):
    dataset, seen = seqcut.open(folder), []
    x, start = keras.Input((4, 2)), keras.Input((), dtype="int64")
    model = keras.Model((x, start), keras.layers.Dense(2)(Spy()(x, start)))
    model.compile("sgd", "mse", run_eagerly=True)
    train, val = (getattr(dataset, adapter)(split, inputs=("x", "start")) for split in ("train", "val"))
    new_epoch = keras.callbacks.LambdaCallback(on_epoch_begin=lambda *_: seen.append([]))
    model.fit(train, validation_data=val, epochs=3, shuffle=True, verbose=0, callbacks=[new_epoch])
    results.append(seen)
print(json.dumps(results))
"""


def run(script, *arguments, backend="tensorflow"):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"KERAS_BACKEND": backend})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("backend", ["torch", "tensorflow"])
def test_fit_sees_the_epochs_in_turn_and_lanes_in_order(cut, backend):
    options = {"steps": 4, "split": "166,34", "batch_size": 4}
    random, lanes = cut(hourly(200), **options), cut(hourly(200), **options, mode="sequential")
    fits = [(random, "keras"), (lanes, "keras")] + [(lanes, "tensorflow")] * (backend == "tensorflow")
    results = run(FIT, *(word for dataset, adapter in fits for word in (dataset.path, adapter)), backend=backend)
    for (dataset, _), seen in zip(fits, results, strict=True):
        count = min(len(dataset.batches(epoch=epoch)) for epoch in range(4))
        expected = [[batch["start"].tolist() for batch in dataset.batches(epoch=e)][:count] for e in range(3)]
        assert seen == expected if dataset is lanes else list(map(sorted, seen)) == list(map(sorted, expected))


def test_tf_data_gives_ragged_batches_and_the_next_epoch_on_each_iteration(cut):
    dataset = cut(SAMPLES / "scenes.csv", group="scene", id="person", label_column="activity", steps=12)
    script = """
import json, sys, seqcut
data = seqcut.open(sys.argv[1]).tensorflow(inputs={"nodes": "x", "ranges": "start_end"})
epochs = [[[list(x["nodes"].shape), x["ranges"].numpy().tolist(), y.numpy().tolist()] for x, y in data] for _ in "ab"]
print(json.dumps([len(data), epochs]))
"""
    epochs = [
        [[list(b["x"].shape), b["start_end"].tolist(), b["y"].tolist()] for b in dataset.batches(epoch=e)]
        for e in (0, 1)
    ]
    assert run(script, dataset.path) == [3, epochs]


def test_steps_per_epoch_goes_on_along_the_lanes(cut):
    import keras

    dataset, seen = cut(hourly(400), steps=4, mode="sequential", batch_size=4), []

    class Model(keras.Model):
        def __init__(self):
            super().__init__()
            self.layer = keras.layers.Dense(2)

        def call(self, inputs):
            return self.layer(inputs[0])[:, :1]

        def train_step(self, data):
            seen.append(int(data[0][1][0]))
            return super().train_step(data)

    (model := Model()).compile("sgd", "mae")
    model.fit(dataset.keras(inputs=("x", "start")), epochs=3, steps_per_epoch=5, verbose=0)
    assert seen == [batch["start"][0] for batch in dataset.batches()][:15]
