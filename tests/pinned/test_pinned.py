"""The tensors of 200 sets of options, as hashes. They guard a redesign, after which this folder is to be deleted.

The tables and the options were drawn once by the generator of the laws. Where a law demands other tensors, run this
with SEQCUT_REWRITE=1 and without -n, and say in the commit which pins have changed and why.
"""

import csv
import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pytest

import seqcut

FOLDER = Path(__file__).parent
PINS = FOLDER / "pins.jsonl"


def read_pins():
    return [json.loads(line) for line in PINS.read_text().splitlines()]


def copy_table(name, target, unused):
    """Write a table without the columns that the options have no use for, since each would be one more feature."""
    with open(FOLDER / "tables" / name, newline="") as source, open(target, "w", newline="") as copy:
        rows = csv.DictReader(source)
        writer = csv.DictWriter(copy, [name for name in rows.fieldnames if name not in unused], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def hash_of(batches, options):
    # Logarithms and sines may differ in their last bit from one processor to the next.
    is_exact = "log1p" not in options and options.get("marks") != "cyclic"
    digest = hashlib.sha256()
    for batch in batches:
        for name, array in sorted(batch.items()):
            digest.update(f"{name} {array.dtype} {array.shape}".encode())
            if array.dtype.kind == "f" and not is_exact:
                array = (array.astype(np.float64).round(7) + 0).astype(np.float32)
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def hashes_of(pin):
    """Return the hash of two epochs of each split, and that of the same table as new data."""
    options = pin["options"]
    copy_table(f"{pin['table']}.csv", "table.csv", pin["unused"])
    if "join" in options:
        copy_table(f"{pin['table']}-joined.csv", options["join"], ())
    dataset = seqcut.split("table.csv", **options, out="dataset")
    epochs = [dataset.arrays(split, epoch) for split in dataset.manifest["splits"] for epoch in (0, 3)]
    applied = dataset.apply("table.csv").arrays("test")
    return {"split": hash_of(epochs, options), "apply": hash_of([applied], options)}


@pytest.mark.slow
@pytest.mark.parametrize("number", range(200))
def test_the_tensors_are_as_they_were_pinned(number):
    pins = read_pins()
    found = hashes_of(pins[number])
    if os.environ.get("SEQCUT_REWRITE"):
        pins[number]["hashes"] = found
        PINS.write_text("".join(f"{json.dumps(pin)}\n" for pin in pins))
    assert found == pins[number]["hashes"], pins[number]["options"]
