"""The checksums that identify the contents of files."""

import hashlib
from threading import Event
from typing import Any, BinaryIO

import xxhash

# The hashes guard against damage and staleness. An attacker could rewrite the manifest too, so a quick one will do.
HASH = "xxh3_128"
OLD_FORMATS_HASH = "sha256"  # in datasets of formats 1 to 4


def new_hash(name: str = HASH) -> Any:
    """Return a new hash object for the named algorithm, which is ``HASH`` or ``OLD_FORMATS_HASH``."""
    return xxhash.xxh3_128() if name == HASH else hashlib.sha256()


def hash_of(file: BinaryIO, name: str, abandoned: Event | None = None, most: int | None = None) -> tuple[int, str]:
    """Hash the rest of an open file with the algorithm ``name``. Return the number of bytes read, and the digest.

    Reading stops early after ``most`` bytes, or once the event ``abandoned`` is set.
    """
    digest = new_hash(name)
    limit = most or 1 << 62
    size = 0
    while not (abandoned and abandoned.is_set()):
        block = file.read(min(1 << 20, limit - size))
        if not block:
            break
        digest.update(block)
        size += len(block)
    return size, digest.hexdigest()
