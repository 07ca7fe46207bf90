"""Seeded input files, made once and kept in the working folder."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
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


def respelled(source: Path, name: str, spelling: str) -> Path:
    """The file with its times in a strftime format."""
    path = source.with_name(f"{source.stem}-{name}.csv")
    if not path.exists():
        table = pl.read_csv(source, schema_overrides={"time": pl.Datetime("us")})
        table.write_csv(path, datetime_format=spelling)
    return path


def divided(source: Path, count: int) -> Path:
    """A folder with the file's rows, in order, in so many files."""
    path = source.with_name(f"{source.stem}-in-{count}")
    if not path.exists():
        path.mkdir()
        table = pl.read_csv(source)
        for number, part in enumerate(table.iter_slices(-(-len(table) // count))):
            part.write_csv(path / f"{number}.csv")
    return path


def converted(source: Path, suffix: str) -> Path:
    """The file as ``.parquet``, ``.jsonl`` or ``.csv.gz``."""
    path = source.with_suffix(suffix)
    if path.exists():
        return path
    if suffix == ".parquet":
        pl.read_csv(source, schema_overrides={"time": pl.Datetime("us")}).write_parquet(path)
    elif suffix == ".jsonl":
        pl.read_csv(source).write_ndjson(path)
    else:
        path.write_bytes(gzip.compress(source.read_bytes(), compresslevel=6))
    return path


def with_holes(source: Path) -> Path:
    """The file with one in a hundred of its numbers left out. The first row stays whole."""
    path = source.with_name(f"{source.stem}-holes.csv")
    if not path.exists():
        table, random = pl.read_csv(source), np.random.RandomState(0)
        for name in table.columns[1:]:
            holes = 1 + np.flatnonzero(random.random(len(table) - 1) < 0.01)
            table = table.with_columns(table[name].scatter(holes, None))
        table.write_csv(path)
    return path


def measurements(folder: Path, times: int, words: int) -> Path:
    """A table of ``time,item,value``, in which every time has a row for each word."""
    path = folder / f"measurements-{times}x{words}.csv"
    if not path.exists():
        wide = pl.read_csv(generated(folder, times, columns=words))
        wide.unpivot(index="time", variable_name="item").sort("time", maintain_order=True).write_csv(path)
    return path


def retail(folder: Path, series: int, days: int) -> Path:
    """Sales with a row for each item and store and a column a day, a calendar, and weekly prices."""
    path, random = folder / f"retail-{series}x{days}", np.random.RandomState(0)
    if not (path / "sales.csv").exists():
        path.mkdir(exist_ok=True)
        day, (store, item) = np.arange(days + 28), np.divmod(np.arange(series), series // 10)
        names = [f"d_{n + 1}" for n in day]
        calendar = {"d": names, "date": np.datetime64("2011-01-29") + day, "week": 101 + day // 7}
        pl.DataFrame(calendar | {"event": random.choice(["none", "fair", "match"], len(day))}).write_csv(
            path / "calendar.csv"
        )
        ids = pl.DataFrame({"item": [f"item_{n}" for n in item], "store": [f"store_{n}" for n in store]})
        prices = ids.join(pl.DataFrame({"week": np.unique(calendar["week"])}), how="cross")
        prices.with_columns(price=random.uniform(1, 9, len(prices)).round(2)).write_csv(path / "prices.csv")
        ids.hstack(pl.DataFrame(random.poisson(1.5, (series, days)), names[:days])).write_csv(path / "sales.csv")
    return path
