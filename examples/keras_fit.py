"""Keras ``fit`` on random windows, with any backend: ``keras_fit.py DATASET``"""

import sys

import keras

import seqcut

keras.utils.set_random_seed(0)
ds = seqcut.open(sys.argv[1])
x_shape, y_shape = (ds.manifest["arrays"][name]["shape"] for name in "xy")
layers = [keras.layers.Flatten(), keras.layers.Dense(y_shape[0] * y_shape[1]), keras.layers.Reshape(y_shape)]
model = keras.Sequential([keras.Input(x_shape), *layers])
model.compile("adam", "mse")
history = model.fit(ds.keras("train"), validation_data=ds.keras("val"), epochs=3, verbose=0)
for epoch, loss in enumerate(history.history["val_loss"]):
    print(f"epoch {epoch}: loss {loss:.5f}")
