import numpy as np
import pandas as pd
import pytest

from seqcut.engine import sorting
from tests.helpers import contents, panel


@pytest.mark.parametrize("seed", range(12))
def test_sorting_on_disk_is_stable(small_memory, seed):
    small_memory(blocks=True)
    random = np.random.RandomState(seed)
    rows = random.randint(2, 900)
    first = random.randint([1, 4, 100_000][seed % 3], size=rows)
    second = random.randint([3, 1000][seed % 2], size=rows)
    found = sorting.sort({"first": first, "second": second, "row": np.arange(rows)}, ["first", "second"])
    assert found["row"].tolist() == sorted(range(rows), key=lambda row: (first[row], second[row]))
    distinct = sorting.distinct({"first": first, "second": second})
    assert list(zip(*distinct.values(), strict=True)) == sorted(set(zip(first, second, strict=True)))


@pytest.mark.parametrize(
    "options",
    [
        {"scaler": "standard", "gaps": "fill", "missing": "mean"},
        {"scaler": "robust", "scale_by": "series", "format": "parquet"},
        {"group": "kind", "resample": "2h"},
    ],
)
def test_an_input_larger_than_memory_gives_the_same_bytes(cut, saved, small_memory, options):
    frame = panel({"p": 400, "q": 300, "r": 500}).assign(kind=lambda f: np.where(f["id"] == "q", "one", "two"))
    path = saved(pd.concat([frame, frame[:20]]).sample(frac=0.97, random_state=0))
    in_memory = cut(path, steps=4, id="id", jobs=1, **options)
    small_memory()
    assert contents(cut(path, steps=4, id="id", jobs=3, **options).path) == contents(in_memory.path)
