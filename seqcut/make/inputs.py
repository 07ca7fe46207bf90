"""Opening a job's input files, and listing them with their sizes and hashes for the manifest."""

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
    """Open the ``given`` inputs and the files of ``--label-file`` and ``--join``. ``stack`` closes them."""
    others = [*options.join, *filter(None, [options.label_file])]
    return Inputs(
        data=[_open_input(each, item, stack) for each in given for item in expanded(each, others)],
        labels=open_source(options.label_file, stack) if options.label_file else None,
        joined=[open_source(path, stack) for path in options.join],
    )


def _open_input(given: Any, item: Any, stack: ExitStack) -> Source:
    """Open ``item``, which is the ``given`` input itself or one of the files that a folder or a glob stands for."""
    source = open_source(item, stack)
    if item is given:
        return source
    return replace(source, partitions=partitions(given, item))


class Sources:
    """The open files that a dataset is made from, and their entries in the manifest."""

    def __init__(self, given: list[Any], options: Options, stack: ExitStack) -> None:
        self.tables = open_tables(given, options, stack)
        pattern = path_pattern(options.from_path)[0] if options.from_path else None

        def values_in_path(source: Source) -> list[str] | None:
            """Return the values that ``--from-path`` and partition folders take from the path, or None."""
            match = pattern.search(source.path) if pattern else None
            parts = match.groups() if match else ()
            return [*parts, *(value for _, value in source.partitions)] or None

        # Each file comes with the fields that its manifest entry has beside its name, size and hash.
        self._files: list[tuple[Source, dict[str, Any]]] = [
            (source, {"from_path": values_in_path(source)}) for source in self.tables.data
        ]
        if self.tables.labels:
            self._files.append((self.tables.labels, {"role": "labels"}))
        self._files += [(source, {"joined": True}) for source in self.tables.joined]
        self._in_pieces = bool(options.part_size)
        self._hashes: Callable[[], Hashes] = partial(hashed_and_checked, self._all_pieces())

    def hash_with(self, start_hashing: Callable[[list[Piece]], Callable[[], Hashes]]) -> None:
        """Hand the hashing to ``start_hashing``, which may begin at once and returns a function to get the hashes."""
        self._hashes = start_hashing(self._all_pieces())

    def _pieces(self, source: Source) -> list[Piece]:
        """Return the pieces in which to hash a file. Only a large file under ``--part-size`` has several."""
        if self._in_pieces and source.frame is None and source.size > PIECE_BYTES:
            return [Piece(source, first, PIECE_BYTES) for first in range(0, source.size, PIECE_BYTES)]
        return [Piece(source)]

    def _all_pieces(self) -> list[Piece]:
        return [piece for source, _ in self._files for piece in self._pieces(source)]

    @staticmethod
    def _entry(source: Source, fields: dict[str, Any], hashed: Hashes, hash_name: str) -> SourceEntry:
        """Return a file's manifest entry. A file that was hashed in pieces gets the hash of the pieces' hashes."""
        if len(hashed) == 1:
            fields = fields | {hash_name: hashed[0][1]}
        else:
            combined = new_hash(hash_name)
            combined.update(b"".join(bytes.fromhex(digest) for _, digest in hashed))
            fields = fields | {hash_name: combined.hexdigest(), "piece_bytes": PIECE_BYTES}
        return SourceEntry(base_name(source.name), sum(size for size, _ in hashed), **fields)

    def check_unchanged(self) -> None:
        """Raise an error if a file has changed since it was opened."""
        for source, _ in self._files:
            source.check_unchanged()

    def entries(self, hash_name: str) -> list[SourceEntry]:
        """Return the name, size and hash of each file, as a manifest lists them."""
        hashes = iter(self._hashes() if hash_name == HASH else hashed_and_checked(self._all_pieces(), name=hash_name))
        return [
            self._entry(source, fields, list(islice(hashes, len(self._pieces(source)))), hash_name)
            for source, fields in self._files
        ]
