"""Opening a job's files, and hashing them beside the parsing."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import takewhile
from threading import Event
from typing import Any

from seqcut.core.options import Options
from seqcut.core.phrases import path_pattern
from seqcut.prepare.read.folders import expanded
from seqcut.prepare.read.sources import Inputs, Source, open_source
from seqcut.store.manifest import Input

_HASHED_APART_BYTES = 1 << 20


def open_tables(given: list[Any], options: Options, stack: ExitStack) -> Inputs:
    """The files of the inputs, of ``--label-file`` and of ``--join``."""
    others = [*options.join, *filter(None, [options.label_file])]
    return Inputs(
        data=[open_source(item, stack) for each in given for item in expanded(each, others)],
        labels=open_source(options.label_file, stack) if options.label_file else None,
        joined=[open_source(path, stack) for path in options.join],
    )


class Sources:
    """Every file that a dataset is made from."""

    def __init__(self, given: list[Any], options: Options, stack: ExitStack) -> None:
        self.tables = open_tables(given, options, stack)
        self.scaler = open_source(options.scaler_from, stack) if options.scaler_from else None
        pattern = path_pattern(options.from_path)[0] if options.from_path else None

        def of_path(source: Source) -> list[str] | None:
            return list(match.groups()) if pattern and (match := pattern.search(source.path)) else None

        self._parts: list[tuple[Source, dict[str, Any]]] = [(s, {"from_path": of_path(s)}) for s in self.tables.data]
        self._parts += [
            (s, {"role": role}) for role, s in (("labels", self.tables.labels), ("scaler", self.scaler)) if s
        ]
        self._parts += [(source, {"joined": True}) for source in self.tables.joined]
        self._abandoned = Event()
        self._hashed: Future[list[Input]] | None = None
        if any(source.location or source.size > _HASHED_APART_BYTES for source, _ in self._parts):
            self._hashed = stack.enter_context(ThreadPoolExecutor(1)).submit(self._hash)
            # Hashing must not keep a refused job waiting.
            stack.callback(self._abandoned.set)

    def _hash(self) -> list[Input]:
        wanted = takewhile(lambda _: not self._abandoned.is_set(), self._parts)
        return [source.fingerprint(self._abandoned)._replace(**part) for source, part in wanted]

    def check_unchanged(self) -> None:
        for source, _ in self._parts:
            source.check_unchanged()

    def entries(self) -> list[Input]:
        """For the manifest."""
        return self._hashed.result() if self._hashed else self._hash()
