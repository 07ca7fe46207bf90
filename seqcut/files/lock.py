"""Keeping two runs from writing one local folder at once."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from seqcut.messages.notices import notice

# What a file system without locks answers, such as Lustre or NFS may be.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, name: str) -> Iterator[None]:
    """Hold a lock file, waiting for it if need be, and leave none behind."""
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
