"""Opening a job's files, and hashing them beside the parsing."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from seqcut.files.hashes import HASH, new_hash
from seqcut.ingest.formats.folders import expanded, partitions
from seqcut.ingest.formats.sources import Inputs, Source, open_source
from seqcut.ingest.hashing import Hashes, Piece, hashed_and_checked
from seqcut.messages.locations import base_name
from seqcut.options.phrases import path_pattern
from seqcut.options.split import Options
from seqcut.store.manifest import SourceEntry

# One hash cannot be shared among workers, so under --part-size a larger file is hashed in pieces of this size.
PIECE_BYTES = 1 << 28


def open_tables(given: list[Any], options: Options, stack: ExitStack) -> Inputs:
    """Return the files of the inputs, of ``--label-file`` and of ``--join``."""
    others = [*options.join, *filter(None, [options.label_file])]
    return Inputs(
        data=[_opened(each, item, stack) for each in given for item in expanded(each, others)],
        labels=open_source(options.label_file, stack) if options.label_file else None,
        joined=[open_source(path, stack) for path in options.join],
    )


def _opened(given: Any, item: Any, stack: ExitStack) -> Source:
    """Open one of the files that a ``given`` input stands for."""
    source = open_source(item, stack)
    if item is given:
        return source
    return replace(source, partitions=partitions(given, item))


class Sources:
    """Every file that a dataset is made from."""

    def __init__(self, given: list[Any], options: Options, stack: ExitStack) -> None:
        self.tables = open_tables(given, options, stack)
        pattern = path_pattern(options.from_path)[0] if options.from_path else None

        def of_path(source: Source) -> list[str] | None:
            if pattern and (match := pattern.search(source.path)):
                parts = match.groups()
            else:
                parts = ()
            return [*parts, *(value for _, value in source.partitions)] or None

        self._parts: list[tuple[Source, dict[str, Any]]] = [(s, {"from_path": of_path(s)}) for s in self.tables.data]
        if self.tables.labels:
            self._parts.append((self.tables.labels, {"role": "labels"}))
        self._parts += [(source, {"joined": True}) for source in self.tables.joined]
        self._in_pieces = bool(options.part_size)
        self._hashes: Callable[[], Hashes] = partial(hashed_and_checked, self._all_pieces())

    def hash_with(self, start_hashing: Callable[[list[Piece]], Callable[[], Hashes]]) -> None:
        """Leave the hashing to a function that may begin it at once, and that returns a way to wait for it."""
        self._hashes = start_hashing(self._all_pieces())

    def _pieces(self, source: Source) -> list[Piece]:
        if self._in_pieces and source.frame is None and source.size > PIECE_BYTES:
            return [Piece(source, first, PIECE_BYTES) for first in range(0, source.size, PIECE_BYTES)]
        return [Piece(source)]

    def _all_pieces(self) -> list[Piece]:
        return [piece for source, _ in self._parts for piece in self._pieces(source)]

    @staticmethod
    def _entry(source: Source, part: dict[str, Any], hashed: Hashes, name: str) -> SourceEntry:
        if len(hashed) == 1:
            part = part | {name: hashed[0][1]}
        else:
            of_pieces = new_hash(name)
            of_pieces.update(b"".join(bytes.fromhex(digest) for _, digest in hashed))
            part = part | {name: of_pieces.hexdigest(), "piece_bytes": PIECE_BYTES}
        return SourceEntry(base_name(source.name), sum(size for size, _ in hashed), **part)

    def check_unchanged(self) -> None:
        for source, _ in self._parts:
            source.check_unchanged()

    def entries(self, hash_name: str) -> list[SourceEntry]:
        """Return the name, size and hash of each file, as a manifest lists them."""
        hashes = iter(self._hashes() if hash_name == HASH else hashed_and_checked(self._all_pieces(), name=hash_name))
        return [
            self._entry(source, part, list(islice(hashes, len(self._pieces(source)))), hash_name)
            for source, part in self._parts
        ]
