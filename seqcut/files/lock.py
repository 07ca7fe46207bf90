"""Keeping two runs from writing one local folder at once."""

import errno
import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from seqcut.messages.notices import notice

# The errors of a file system that has no locks, as may be the case with Lustre or NFS.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_POLL_SECONDS = 0.05


@contextmanager
def locked(path: Path, name: str) -> Iterator[None]:
    """Hold the lock file at ``path`` until the context exits, and then remove the file.

    If another run holds the lock, wait for it, with a notice that calls the locked folder ``name``. Taking the lock
    creates any missing folders, which are removed again if they stay empty.
    """
    lock = FileLock(path, fallback_to_soft=False)
    made: set[Path] = set()
    try:
        # filelock could do the waiting, but would not tell which folders it has to make again meanwhile.
        for tries in itertools.count():
            made.update(folder for folder in path.parents if not folder.exists())
            if not _is_held_by_another(lock):
                break
            if not tries:
                notice(f"waiting for another run that is writing {name}")
            _wait_a_while(path)
        try:
            yield
        finally:
            # A run that is waiting sees that the file is gone, and makes another. On Windows, filelock removes it.
            with suppress(OSError):
                path.unlink()
            lock.release()
    finally:
        for folder in sorted(made, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def _is_held_by_another(lock: BaseFileLock) -> bool:
    """Try once to take the lock, if the file system has locks. Return whether another run is in the way."""
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return True
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    return False


def _wait_a_while(path: Path) -> None:
    """Sleep before the next try. If the other run has just ended, leave it the time to remove the folders it made."""
    time.sleep(_POLL_SECONDS)
    if not path.exists():
        time.sleep(_POLL_SECONDS)
