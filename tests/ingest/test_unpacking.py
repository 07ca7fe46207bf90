import bz2
import gzip
import io
import lzma
import tracemalloc

import lz4.frame
import numpy as np
import pyarrow as pa
import pytest

from seqcut.ingest.formats.unpacking import unpacked
from tests.helpers import PLAIN, assert_same, hourly

PACKERS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lz4.frame.compress,
}
TEXT = hourly(300).to_csv(index=False).encode()
BORDER = TEXT.index(b"\n", len(TEXT) // 2) + 1  # Losing all after a whole row is what nothing else would notice.


def two_streams(kind):
    return PACKERS[kind](TEXT[:BORDER]), PACKERS[kind](TEXT[BORDER:])


@pytest.mark.parametrize(
    ("kind", "zeros"), [*((kind, 0) for kind in PACKERS), ("xz", 4), ("xz", 200_000), ("bz2", 4), ("gzip", 4)]
)
def test_every_stream_is_read_also_after_padding(cut, kind, zeros):
    first, second = two_streams(kind)
    packed = bytes(zeros).join([first, PACKERS[kind](b""), second, b""])
    assert_same(cut(packed, **PLAIN).arrays(), cut(TEXT, **PLAIN).arrays())


@pytest.mark.parametrize("kind", PACKERS)
@pytest.mark.parametrize(
    "spoil",
    [lambda stream: b"?" + stream[1:], lambda stream: stream[:3], lambda stream: stream[:-9], lambda _: TEXT[BORDER:]],
    ids=["damaged", "barely begun", "truncated", "not packed"],
)
def test_bytes_after_a_stream_that_are_no_whole_stream_are_refused(refusal, kind, spoil):
    first, second = two_streams(kind)
    assert f"truncated or damaged {kind}" in refusal(first + spoil(second), steps=2)


@pytest.mark.parametrize("kind", ["bz2", "xz"])
def test_a_packed_array_is_read(cut, saved, kind):
    np.save(file := io.BytesIO(), values := np.arange(30_000.0) ** 2)
    dataset = cut(saved(PACKERS[kind](file.getvalue()), f"a.npy.{kind}"), **PLAIN)
    assert np.array_equal(dataset.arrays()["x"][:, 0, 0], values[:-2])


def test_a_stream_is_never_held_whole():
    file = unpacked(io.BytesIO(lzma.compress(bytes(30_000_000), preset=0)), "xz")
    tracemalloc.start()
    size = sum(map(len, iter(lambda: file.read(100_000), b"")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 30_000_000 and peak < 2_000_000
