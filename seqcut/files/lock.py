"""Keeping two runs from writing one local folder at once."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from seqcut.messages.notices import notice

# The errors of a file system that has no locks, as may be the case with Lustre or NFS.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, name: str) -> Iterator[None]:
    """Hold the lock file at ``path`` until the context exits, and then remove the file.

    If another run holds the lock, wait for it, with a notice that calls the locked folder ``name``. Taking the lock
    creates any missing folders, which are removed again if they stay empty.
    """
    lock = FileLock(path, fallback_to_soft=False)
    made: set[Path] = set()
    try:
        while True:
            made.update(folder for folder in path.parents if not folder.exists())
            if _take(lock, name):
                break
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


def _take(lock: BaseFileLock, name: str) -> bool:
    """Take the lock, if the file system has locks. Return False if its folder was removed during the wait."""
    try:
        lock.acquire(blocking=False)
    except Timeout:
        notice(f"waiting for another run that is writing {name}")
        try:
            lock.acquire()
        except FileNotFoundError:
            return False  # The other run has failed, and has removed the folder that it made.
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    return True
