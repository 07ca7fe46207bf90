"""Writing one local file, so that it appears whole or not at all and survives a power cut."""

import io
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

SYNC_BYTES = 8 << 20


class _SyncingFile(io.BufferedWriter):
    """A file that ``helper`` syncs while it is still being written, so that the disk and the processor work at once."""

    def __init__(self, path: Path, helper: ThreadPoolExecutor) -> None:
        super().__init__(io.FileIO(path, "wb"))
        self._helper, self._unsynced_bytes = helper, 0
        self._syncs: list[Future[None]] = []

    def write(self, data: Any) -> int:
        written = super().write(data)
        self._unsynced_bytes += written
        idle = not self._syncs or self._syncs[-1].done()
        if idle and self._unsynced_bytes >= SYNC_BYTES:
            self._syncs.append(self._helper.submit(os.fsync, self.fileno()))
            self._unsynced_bytes = 0
        return written

    def finish(self) -> None:
        """Wait until every byte is on the disk."""
        self.flush()
        for sync in self._syncs:
            sync.result()  # Linux reports a failed write to one sync only, so no sync's error may be dropped.
        os.fsync(self.fileno())


@contextmanager
def _lasting_file(path: Path) -> Iterator[BinaryIO]:
    helper = ThreadPoolExecutor(1)
    # The helper is entered last, so that it has ended before the file is closed.
    with _SyncingFile(path, helper) as file, helper:
        yield file
        file.finish()


@contextmanager
def replacing(path: Path, lasting: bool = True) -> Iterator[BinaryIO]:
    """Write a local file whole or not at all. If it is ``lasting``, it is on the disk before it gets its name."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        with _lasting_file(draft) if lasting else draft.open("wb") as file:
            yield file
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
