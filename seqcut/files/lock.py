"""Keeping two runs from writing one local folder at once."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from seqcut.messages.notices import notice

# The errors of a file system that has no locks, as may be the case with Lustre or NFS.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, name: str) -> Iterator[None]:
    """Hold the lock file at ``path`` until the context exits, and then remove the file.

    If another run holds the lock, wait for it, with a notice that calls the locked folder ``name``.
    """
    lock = FileLock(path, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        notice(f"waiting for another run that is writing {name}")
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    try:
        yield
    finally:
        # A run that is waiting sees that the file is gone, and makes another. On Windows, filelock removes it.
        with suppress(OSError):
            path.unlink()
        lock.release()
