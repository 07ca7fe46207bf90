"""The part of Thrift's compact encoding that Parquet's headers use."""

from collections.abc import Mapping
from typing import Any


class I32(int):
    """A plain ``int`` is an i64."""


_TYPES = {I32: 5, int: 6, str: 8, list: 9, dict: 12}


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def struct(fields: Mapping[int, Any]) -> bytes:
    """Fields by id, rising by at most 15 at a time. Numbers are not negative, and lists not empty."""
    steps = zip([0, *fields], fields.items(), strict=False)
    return b"".join(bytes([(key - last) << 4 | _TYPES[type(v)]]) + _value(v) for last, (key, v) in steps) + b"\0"


def _value(value: Any) -> bytes:
    if isinstance(value, int):
        return varint(value << 1)
    if isinstance(value, str):
        return varint(len(value.encode())) + value.encode()
    if isinstance(value, dict):
        return struct(value)
    size, kind = len(value), _TYPES[type(value[0])]
    return (bytes([size << 4 | kind]) if size < 15 else bytes([0xF0 | kind]) + varint(size)) + b"".join(
        map(_value, value)
    )
