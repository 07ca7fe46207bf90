"""Keeping two runs from writing one local folder at once."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import locket

from seqcut.core.report import notice

_RETRY_SECONDS = 0.05


@contextmanager
def locked(path: Path, name: str) -> Iterator[None]:
    """Hold a lock file, waiting for it if need be, and leave none behind."""
    lock, removed = _acquired(path, name), False
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink(missing_ok=True)
            removed = True
        lock.release()
        # Windows removes no open file. If it refuses again, the next run has it open and will remove it.
        if not removed:
            with suppress(OSError):
                path.unlink()


def _acquired(path: Path, name: str) -> Any:
    told = False
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = locket.lock_file(str(path), timeout=0)
        try:
            with path.open("ab") as before:
                lock.acquire()
                # The holder removes the file as it leaves, and a lock on a removed file keeps nobody out.
                if path.exists() and os.path.samestat(os.fstat(before.fileno()), path.stat()):
                    return lock
            lock.release()
        except FileNotFoundError:
            pass  # The holder failed, and took its new folder with it.
        except locket.LockError:
            if not told:
                notice(f"waiting for another run that is writing {name}")
            told = True
        time.sleep(_RETRY_SECONDS)
