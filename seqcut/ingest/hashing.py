"""Hashing the input files, so that a later run can detect whether they have changed."""

from collections.abc import Sequence
from itertools import takewhile
from threading import Event
from typing import NamedTuple

from seqcut.files.hashes import HASH, hash_of, new_hash
from seqcut.ingest.formats.sources import Source

Hashes = list[tuple[int, str]]  # for each piece, its size in bytes and its digest


class Piece(NamedTuple):
    """A file, or a range of its bytes, that gets one hash."""

    source: Source
    first: int = 0
    most_bytes: int | None = None


def hashed(pieces: Sequence[Piece], abandoned: Event | None = None, name: str = HASH) -> Hashes:
    """Return the size and the digest of each piece, using the hash algorithm ``name``.

    Once the event ``abandoned`` is set, hashing stops, and the result is incomplete.
    """
    wanted = takewhile(lambda _: not (abandoned and abandoned.is_set()), pieces)
    return [_hash(piece, abandoned, name) for piece in wanted]


def hashed_and_checked(pieces: Sequence[Piece], abandoned: Event | None = None, name: str = HASH) -> Hashes:
    """Return what ``hashed`` does, and refuse a file that has changed since it was opened."""
    hashes = hashed(pieces, abandoned, name)
    for piece in pieces:
        piece.source.check_unchanged()
    return hashes


def _hash(piece: Piece, abandoned: Event | None, name: str) -> tuple[int, str]:
    source, first, most_bytes = piece
    if source.frame is not None:
        from seqcut.ingest.formats import frames

        return frames.fingerprint(source.frame, new_hash(name))
    with source.raw(ahead=1 << 24) as file:
        file.seek(first)
        return hash_of(file, name, abandoned, most_bytes)
