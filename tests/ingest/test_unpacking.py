import bz2
import gzip
import io
import lzma
import struct
import tracemalloc

import lz4.block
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


def skippable(content):
    return struct.pack("<2I", 0x184D2A5C, len(content)) + content


@pytest.mark.parametrize("kind", ["zstd", "lz4"])
def test_skippable_frames_are_passed_over(cut, kind):
    first, second = two_streams(kind)
    packed = skippable(b"") + skippable(bytes(100_000)) + first + skippable(b"note") + second
    assert_same(cut(packed, **PLAIN).arrays(), cut(TEXT, **PLAIN).arrays())


def test_a_file_that_ends_in_a_skippable_frame_is_truncated(refusal):
    assert "truncated or damaged zstd" in refusal(skippable(bytes(100))[:50], steps=2)


def test_zstd_with_the_longest_window_is_read(cut):
    header = b"\x28\xb5\x2f\xfd\0" + bytes([(31 - 10) << 3])  # a window of 2^31 bytes, as zstd --long=31 writes
    last_raw_block = (len(TEXT) << 3 | 1).to_bytes(3, "little") + TEXT
    assert_same(cut(header + last_raw_block, **PLAIN).arrays(), cut(TEXT, **PLAIN).arrays())


def test_legacy_lz4_is_named(refusal):
    block = lz4.block.compress(TEXT, store_size=False)
    said = refusal(struct.pack("<2I", 0x184C2102, len(block)) + block, steps=2)
    assert "legacy format" in said and "lz4 -d" in said
