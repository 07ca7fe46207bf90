"""Seeded input files, made once and kept in the working folder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

_BLOCK = 1_000_000


def generated(
    folder: Path, rows: int, series: int = 1, order: str = "sorted", columns: int = 4, step: str = "m"
) -> Path:
    """``order`` is sorted (series after series), interleaved (by time) or scrambled."""
    path = folder / f"{rows}x{columns}-{series}-{order}-{step}.csv"
    if not path.exists():
        blocks = _blocks(rows, series, order, columns, step)
        first = next(blocks)
        plain = csv.WriteOptions(quoting_style="none", quoting_header="none")
        with csv.CSVWriter(path.with_suffix(".part"), first.schema, write_options=plain) as writer:
            writer.write(first)
            for block in blocks:
                writer.write(block)
        path.with_suffix(".part").rename(path)
    return path


def _blocks(rows: int, series: int, order: str, columns: int, step: str) -> Iterator[pa.Table]:
    random = np.random.RandomState(0)
    for first in range(0, rows, _BLOCK):
        place = np.arange(first, min(first + _BLOCK, rows))
        if order == "scrambled":
            place = place * 1_000_003 % rows  # One to one, since the factor is prime.
        number, tick = np.divmod(place, series)[::-1] if order == "interleaved" else np.divmod(place, rows // series)
        table = {"time": (np.datetime64("2000-01-01", step) + tick.astype(f"m8[{step}]")).astype("M8[s]")}
        table |= {"id": number} if series > 1 else {}
        yield pa.table(table | {f"v{n}": random.normal(50, 20, len(place)).round(2) for n in range(columns)})
