"""A Keras regression on rows and their labels: ``keras_rows.py DATASET``"""

import sys

import keras

import seqcut

keras.utils.set_random_seed(0)
ds = seqcut.open(sys.argv[1])
x_shape, y_shape = (ds.manifest["arrays"][name]["shape"] for name in "xy")
model = keras.Sequential([keras.Input(x_shape), keras.layers.Dense(y_shape[0])])
model.compile(keras.optimizers.SGD(0.03), "mse")
history = model.fit(ds.keras("train"), validation_data=ds.keras("val"), epochs=10, verbose=0)
for epoch, loss in enumerate(history.history["val_loss"]):
    print(f"epoch {epoch}: loss {loss:.5f}")
