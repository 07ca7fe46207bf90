"""Writing to paths that cannot be replaced like a file: stdout, stderr, a pipe, or a device such as /dev/null."""

import errno
import os
import stat
import sys

STDOUT, STDERR = 1, 2


def leads_to(path: str, descriptor: int) -> bool:
    """Return whether a path, such as /dev/stdout, leads to what this process has open under that descriptor."""
    try:
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    except OSError:
        return False


def is_stream(path: str) -> bool:
    """Return whether a path is a pipe, a character device, or this process's stdout or stderr."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode) or leads_to(path, STDOUT) or leads_to(path, STDERR)


def is_closed_pipe(error: OSError) -> bool:
    """Return whether a write failed because the reader has closed the pipe. Windows calls that an invalid argument."""
    return isinstance(error, BrokenPipeError) or (error.errno == errno.EINVAL and sys.platform == "win32")


def write(path: str, content: bytes) -> None:
    """Write to a stream. It is not an error if the reader closes the pipe early."""
    # Opening /dev/stdout anew would empty a file that the shell appends to.
    descriptor = next((each for each in (STDOUT, STDERR) if leads_to(path, each)), None)
    target = os.dup(descriptor) if descriptor else path
    try:
        with open(target, "wb") as stream:
            stream.write(content)
    except OSError as error:
        if not is_closed_pipe(error):
            raise
