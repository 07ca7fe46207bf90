import json
import zipfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars
import pyarrow.parquet as pq
import pytest

from seqcut.store import parquet
from tests.helpers import assert_same, hourly, panel


@pytest.mark.parametrize("compress", [False, True])
def test_an_npz_shard_opens_with_np_load(cut, compress):
    dataset = cut(hourly(300), steps=6, predict=2, missing="ffill", compress=compress)
    path = f"{dataset.path}/train/epoch-000/shard-00000.npz"
    with np.load(path, allow_pickle=False) as shard, zipfile.ZipFile(path) as archive:
        assert_same(dict(shard), dataset.arrays())
        assert archive.testzip() is None


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"steps": 70, "predict": 3, "dtype": "float64"},
        {"steps": 1, "features": "a"},
        {"steps": 3, "mode": "sequential"},
        {"mode": "rows", "label_column": "b"},
    ],
)
def test_a_parquet_shard_reads_the_same_in_four_libraries(cut, monkeypatch, options, compress):
    monkeypatch.setattr(parquet, "_ROW_GROUP_BYTES", 500)
    frame = hourly(900)
    frame.loc[::17, "a"] = np.nan
    dataset = cut(frame, missing="ffill", format="parquet", compress=compress, **options)
    path, arrays = f"{dataset.path}/test/shard-00000.parquet", dataset.arrays("test")
    table = pq.read_table(path)
    table.validate(full=True)
    assert pq.read_metadata(path).num_row_groups > 1 and table.column_names == list(arrays)
    assert np.array_equal(table["x"].combine_chunks().to_numpy_ndarray(), arrays["x"])
    for name, array in arrays.items():
        flat = [
            pd.read_parquet(path)[name].tolist(),
            polars.read_parquet(path)[name].to_list(),
            [row[0] for row in duckdb.read_parquet(path).select(f'"{name}"').fetchall()],
        ]
        for rows in flat:
            assert np.array_equal(np.array(rows).reshape(array.shape), array)


def test_a_parquet_shard_of_groups_has_a_row_per_member(cut):
    frame = panel({"p": 4, "q": 4, "r": 4}).assign(team=lambda f: f["id"] < "r")
    dataset = cut(frame, id="id", group="team", steps=3, split="1", shuffle="none", format="parquet")
    table = pq.read_table(f"{dataset.path}/train/epoch-000/shard-00000.parquet")
    assert table["sample"].to_pylist() == [0, 1, 1] and table["series"].to_pylist() == [0, 1, 2]


@pytest.mark.parametrize("shards", ["npz", "parquet"])
def test_shards_hold_whole_batches_up_to_their_size(cut, shards):
    dataset = cut(hourly(3000), steps=8, mode="sliding", batch_size=10, shard_size="50kB", format=shards)
    *full, last = dataset.manifest["splits"]["train"]["epochs"][0]["shards"]
    assert {shard["windows"] % 10 for shard in full} == {0} and last["windows"] % 10
    assert all(25_000 < Path(dataset.path, shard["path"]).stat().st_size <= 50_000 for shard in full)


def test_parquet_lists_keep_their_shapes_and_types_in_polars_and_duckdb(cut):
    dataset = cut(hourly(200), steps=5, missing="ffill", format="parquet-lists")
    path, arrays = f"{dataset.path}/test/shard-00000.parquet", dataset.arrays("test")
    assert_same({column.name: column.to_numpy() for column in polars.read_parquet(path)}, arrays)
    assert duckdb.read_parquet(path).select("x, x_mask").fetchall() == list(
        zip(arrays["x"].tolist(), arrays["x_mask"].tolist(), strict=True)
    )


def test_a_parquet_shard_holds_its_column_names_and_scaler(cut):
    frame = hourly(99)
    dataset = cut(frame, steps=3, predict=1, split="1", format="parquet", mode="sliding", shuffle="none")
    table = pq.read_table(next(Path(dataset.path).rglob("*.parquet")))
    about = json.loads(table.schema.metadata[b"seqcut"])
    scalers = [about["scaler"]["columns"][name] for name in about["columns"]["features"]]
    first = table["x"].combine_chunks().to_numpy_ndarray()[0]
    real = first * [scaler["scale"] for scaler in scalers] + [scaler["center"] for scaler in scalers]
    np.testing.assert_allclose(real, frame[["a", "b"]][:3], rtol=1e-5)
