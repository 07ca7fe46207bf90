"""The hashes by which files are known."""

import hashlib
from threading import Event
from typing import Any, BinaryIO

import xxhash

# The hashes guard against damage and staleness. An attacker could rewrite the manifest too, so a quick one will do.
HASH, EARLIER_HASH = "xxh3_128", "sha256"


def new_hash(name: str = HASH) -> Any:
    """Return an empty hash. Formats 1 to 4 have the earlier one."""
    return xxhash.xxh3_128() if name == HASH else hashlib.sha256()


def hash_of(file: BinaryIO, name: str, abandoned: Event | None = None, most: int | None = None) -> tuple[int, str]:
    """Return the size and hash of what is left to read, or of at ``most`` so many bytes."""
    digest, size = new_hash(name), 0
    while not (abandoned and abandoned.is_set()) and (block := file.read(min(1 << 20, (most or 1 << 62) - size))):
        digest.update(block)
        size += len(block)
    return size, digest.hexdigest()
