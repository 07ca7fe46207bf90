"""The least that any split has to do: ``floor_script.py [INPUT.csv [OUT BYTES]]``.

It imports what seqcut cannot do without, lets Arrow parse the input, and writes, hashes and syncs so many bytes.
"""

import hashlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow.compute
import pyarrow.csv
import typer  # noqa: F401
import xxhash


def write_and_hash(path: Path, size: int) -> None:
    digest, piece = xxhash.xxh3_128(), memoryview(np.ones(1 << 19, np.uint8))
    with open(path, "wb") as file, ThreadPoolExecutor(1) as helper:
        sync = None
        for number, first in enumerate(range(0, size, len(piece)), 1):
            digest.update(part := piece[: size - first])
            file.write(part)
            # The disk is kept busy meanwhile, as seqcut keeps it.
            if number % 16 == 0 and (sync is None or sync.done()):
                sync = helper.submit(os.fsync, file.fileno())
        file.flush()
        os.fsync(file.fileno())


def write_all(folder: Path, sizes: list[int]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write_and_hash, (folder / str(number) for number in range(len(sizes))), sizes))


if __name__ == "__main__" and sys.argv[1:]:
    with ThreadPoolExecutor(1) as beside, open(sys.argv[1], "rb") as source:
        hashed = beside.submit(hashlib.file_digest, source, xxhash.xxh3_128)
        pyarrow.csv.read_csv(sys.argv[1])
        hashed.result()
    if sys.argv[2:]:
        write_all(Path(sys.argv[2]), [int(sys.argv[3]) // 8] * 8)
