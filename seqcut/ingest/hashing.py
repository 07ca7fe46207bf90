"""Hashing the input files, so that a later run can tell whether they have changed."""

from collections.abc import Sequence
from itertools import takewhile
from threading import Event
from typing import NamedTuple

from seqcut.files.hashes import HASH, hash_of, new_hash
from seqcut.ingest.formats.sources import Source

Hashes = list[tuple[int, str]]  # the size and the digest of each of some pieces


class Piece(NamedTuple):
    """A file, or a stretch of its bytes, that is hashed as one."""

    source: Source
    first: int = 0
    most_bytes: int | None = None


def hashed(pieces: Sequence[Piece], abandoned: Event | None = None, name: str = HASH) -> Hashes:
    """Return the hash of each piece. Once the event ``abandoned`` is set, the rest is left undone."""
    wanted = takewhile(lambda _: not (abandoned and abandoned.is_set()), pieces)
    return [_hash(piece, abandoned, name) for piece in wanted]


def hashed_and_checked(pieces: Sequence[Piece], abandoned: Event | None = None, name: str = HASH) -> Hashes:
    """Return the hash of each piece, and refuse a file that has changed since it was opened."""
    hashes = hashed(pieces, abandoned, name)
    for piece in pieces:
        piece.source.check_unchanged()
    return hashes


def _hash(piece: Piece, abandoned: Event | None, name: str) -> tuple[int, str]:
    source, first, most = piece
    if source.frame is not None:
        from seqcut.ingest.formats import frames

        return frames.fingerprint(source.frame, new_hash(name))
    with source.raw(ahead=1 << 24) as file:
        file.seek(first)
        return hash_of(file, name, abandoned, most)
