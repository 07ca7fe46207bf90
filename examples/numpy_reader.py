"""Batches from NPZ shards with only json and NumPy: ``numpy_reader.py DATASET``"""

import json
import sys

import numpy as np

with open(f"{sys.argv[1]}/manifest.json") as file:
    manifest = json.load(file)
for shard in manifest["splits"]["train"]["epochs"][0]["shards"]:
    arrays, size = dict(np.load(f"{sys.argv[1]}/{shard['path']}")), manifest["options"]["batch_size"]
    for first in range(0, shard["windows"], size):
        print(arrays["x"][first : first + size].shape, arrays["y"][first : first + size].shape)
