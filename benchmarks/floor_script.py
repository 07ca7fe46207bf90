"""The least that any split has to do: ``floor_script.py [INPUT [OUT BYTES]]``.

It imports what seqcut cannot do without, lets Arrow parse the input, and writes, hashes and syncs so many bytes.
"""

import hashlib
import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click  # noqa: F401
import numpy as np
import pyarrow.csv
import xxhash


def write_and_hash(path: Path, size: int) -> None:
    digest, piece = xxhash.xxh3_128(), memoryview(np.ones(1 << 19, np.uint8))
    with open(path, "wb") as file, ThreadPoolExecutor(1) as helper:
        sync = None
        for number, first in enumerate(range(0, size, len(piece)), 1):
            digest.update(part := piece[: size - first])
            file.write(part)
            # The disk is kept busy meanwhile.
            if number % 16 == 0 and (sync is None or sync.done()):
                sync = helper.submit(os.fsync, file.fileno())
        file.flush()
        os.fsync(file.fileno())


def write_all(folder: Path, sizes: list[int]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write_and_hash, (folder / str(number) for number in range(len(sizes))), sizes))


def parse(path: Path) -> None:
    """Let Arrow parse a file on all cores, with no look at its cells."""
    if path.suffix == ".parquet":
        importlib.import_module("pyarrow.parquet").ParquetFile(path).read()
    elif path.suffix == ".jsonl":
        importlib.import_module("pyarrow.json").read_json(path)
    else:
        pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(block_size=1 << 23))


def hash_all(paths: list[Path]) -> None:
    for path in paths:
        with open(path, "rb") as file:
            hashlib.file_digest(file, xxhash.xxh3_128)


if __name__ == "__main__" and sys.argv[1:]:
    source = Path(sys.argv[1])
    files = sorted(source.iterdir()) if source.is_dir() else [source]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        hashed = pool.submit(hash_all, files)
        list(pool.map(parse, files))
        hashed.result()
    if sys.argv[2:]:
        write_all(Path(sys.argv[2]), [int(sys.argv[3]) // 8] * 8)
