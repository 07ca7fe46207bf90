"""Opening a job's files, and hashing them beside the parsing."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from itertools import groupby, islice, takewhile
from threading import Event
from typing import Any

from seqcut.engine.executor import Executor
from seqcut.messages.locations import base_name
from seqcut.messages.notices import progress
from seqcut.options.phrases import path_pattern
from seqcut.options.split import Options
from seqcut.read.folders import expanded, partitions
from seqcut.read.sources import Inputs, Source, open_source
from seqcut.store.files import hash_of
from seqcut.store.manifest import HASH, SourceEntry, new_hash

# One hash cannot be shared among workers, so under --part-size a larger file is hashed in pieces of this size.
PIECE_BYTES = 1 << 28
_HASHED_APART_BYTES = 1 << 20

_Piece = tuple[Source, int, int | None]  # with its first byte, and the most that it holds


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


def _hash(piece: _Piece, abandoned: Event | None = None, name: str = HASH) -> tuple[int, str]:
    source, first, most = piece
    if source.frame is not None:
        from seqcut.read.formats import frames

        return frames.fingerprint(source.frame, new_hash(name))
    with source.raw(ahead=1 << 24) as file:
        file.seek(first)
        return hash_of(file, name, abandoned, most)


def _hash_all(pieces: list[_Piece]) -> list[tuple[int, str]]:
    return list(map(_hash, pieces))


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
        self._entries: Callable[[], list[SourceEntry]] = partial(self._hashed_here, None)

    def hash_meanwhile(self, stack: ExitStack) -> None:
        """Begin on a thread, unless the files are small."""
        if any(
            source.size > _HASHED_APART_BYTES or (source.frame is None and source.location) for source, _ in self._parts
        ):
            abandoned = Event()
            self._entries = stack.enter_context(ThreadPoolExecutor(1)).submit(self._hashed_here, abandoned).result
            # Hashing must not keep a refused job waiting.
            stack.callback(abandoned.set)

    def hash_on(self, cluster: Callable[[], Executor]) -> None:
        """Leave the data and the labels to workers, who hash them when they are first asked for."""
        self._entries = cache(lambda: self._hashed_there(cluster()))

    def _pieces(self, source: Source) -> list[_Piece]:
        if self._in_pieces and source.frame is None and source.size > PIECE_BYTES:
            return [(source, first, PIECE_BYTES) for first in range(0, source.size, PIECE_BYTES)]
        return [(source, 0, None)]

    def _hashed_here(self, abandoned: Event | None, name: str = HASH) -> list[SourceEntry]:
        wanted = takewhile(lambda _: not (abandoned and abandoned.is_set()), self._parts)
        return [
            self._entry(source, part, [_hash(piece, abandoned, name) for piece in self._pieces(source)], name)
            for source, part in wanted
        ]

    def _hashed_there(self, executor: Executor) -> list[SourceEntry]:
        long = [source for source, part in self._parts if "from_path" in part or part.get("role") == "labels"]
        pieces, before = [piece for source in long for piece in self._pieces(source)], 0

        def task_of(piece: _Piece) -> int:
            nonlocal before
            before += piece[2] or piece[0].size
            return (before - 1) // PIECE_BYTES

        progress("hashing")
        results = executor.map(_hash_all, [list(own) for _, own in groupby(pieces, task_of)])
        hashed: Iterator[tuple[int, str]] = (found for result in results for found in result)
        entries = []
        for number, (source, part) in enumerate(self._parts):
            own = self._pieces(source)
            found = islice(hashed, len(own)) if number < len(long) else map(_hash, own)
            entries.append(self._entry(source, part, list(found)))
        return entries

    @staticmethod
    def _entry(source: Source, part: dict[str, Any], hashed: list[tuple[int, str]], name: str = HASH) -> SourceEntry:
        source.check_unchanged()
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
        if hash_name == HASH:
            return self._entries()
        return self._hashed_here(None, hash_name)
