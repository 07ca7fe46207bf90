"""A place that holds a dataset: a local folder, or a prefix on any fsspec filesystem."""

import errno
import mmap
import os
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import compress
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeVar

from seqcut.files.local_file import replacing
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import is_url, is_web
from seqcut.messages.wording import quote

LOCK = ".seqcut-lock"
_REQUESTS_AT_ONCE = 10  # as many as botocore has connections
_PAUSES_SECONDS, _BUSY = (0.2, 1, 4), (429, 500, 502, 503, 504)
Result = TypeVar("Result")
Buffer = bytes | memoryview | mmap.mmap


def filesystem(url: str) -> tuple[Any, str]:
    """Return the fsspec filesystem of a URL or a local path, and the path within it."""
    import fsspec

    if not is_url(url):
        return fsspec.filesystem("file"), url
    try:
        return fsspec.core.url_to_fs(url, **_settings(url))
    except (ImportError, ValueError) as error:
        hint = 'install the fsspec package for this kind of URL; pip install ".[s3]" or ".[http]" in the checkout'
        raise SeqcutError(f"cannot open {url}: {error}", hint) from None


def _settings(url: str) -> dict[str, Any]:
    """Return what the URL's filesystem has to be told. Some pass on to their server whatever they do not know."""
    if is_web(url):
        import aiohttp

        # A download may take any time, as long as it moves. A signed URL is valid only as it was given.
        timeout = aiohttp.ClientTimeout(total=None, sock_connect=60, sock_read=300)
        is_encoded = "?" in url and url.isascii() and " " not in url
        return {"use_listings_cache": False, "client_kwargs": {"timeout": timeout}, "encoded": is_encoded}
    if url.lower().startswith(("sftp:", "ssh:")) or "::" in url:
        return {}
    return {"use_listings_cache": False}


def retried(request: Callable[[], Result]) -> Result:
    """Return the answer to a request, which is made again after a pause if a server says that it is busy."""
    for pause in _PAUSES_SECONDS:
        try:
            with as_os_errors():
                return request()
        except OSError as error:
            if not _is_passing(error):
                raise
        time.sleep(pause)
    with as_os_errors():
        return request()


def _is_passing(error: BaseException | None) -> bool:
    return error is not None and (getattr(error, "status", 0) in _BUSY or _is_passing(error.__cause__))


@contextmanager
def as_os_errors() -> Iterator[None]:
    """Turn the exceptions of each store's client, such as for a lost connection or credential, into ``OSError``."""
    try:
        yield
    except FileNotFoundError as error:
        # fsspec reports every answer of a web server that is no success as a missing file.
        status = getattr(error.__cause__, "status", 404 if error.__cause__ is None else None)
        if status == 404 or not is_web(str(error)):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from error
        raise OSError(str(error.__cause__)) from error
    except (OSError, SeqcutError):
        raise
    except Exception as error:
        raise OSError(str(error)) from error


def _mapped(file: IO[bytes], many: bool) -> Buffer:
    if not os.fstat(file.fileno()).st_size:
        return b""
    if not many:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    import pyarrow as pa

    # Each of Python's maps holds a file descriptor, and a process has about a thousand. Arrow's hold none.
    with pa.memory_map(os.fsencode(file.name)) as opened:
        return memoryview(opened.read_buffer())


class Folder(ABC):
    """Paths are relative and use ``/``. Failures are ``OSError``."""

    remote: bool

    def __init__(self, name: str) -> None:
        self.name = name
        self.checked: set[object] = set()  # stamps of files whose checksum was right

    @staticmethod
    def at(location: "str | os.PathLike[str]") -> "Folder":
        name = os.fspath(location)
        if is_url(name) and not name.startswith("file://"):
            return RemoteFolder(name)
        return LocalFolder(name)

    def shown(self, path: str) -> str:
        return f"{self.name.rstrip('/')}/{path}"

    def is_file(self, path: str) -> bool:
        return self.size(path) is not None

    def read(self, path: str) -> bytes:
        with self.reading(path) as file:
            return file.read()

    def read_range(self, path: str, first: int, stop: int) -> bytes:
        with self.reading(path) as file:
            file.seek(first)
            return file.read(stop - first)

    @abstractmethod
    def child(self, path: str) -> "Folder": ...

    @abstractmethod
    def size(self, path: str) -> int | None:
        """None if there is no such file."""

    @abstractmethod
    def entries(self) -> list[str]: ...

    @abstractmethod
    def reading(self, path: str) -> AbstractContextManager[BinaryIO]: ...

    @abstractmethod
    def writing(self, path: str, lasting: bool = True) -> AbstractContextManager[BinaryIO]:
        """Open a file for writing. It appears only once it is complete, so a task may safely run twice.

        Only a ``lasting`` file is sure to survive a power cut.
        """

    @abstractmethod
    def mapped(self, path: str, many: bool = False) -> Buffer:
        """Return the file's bytes, read-only, without holding them in memory.

        It may be one of ``many`` that are held.
        """

    @abstractmethod
    def move(self, path: str, to: str) -> None: ...

    @abstractmethod
    def remove_tree(self, path: str) -> None: ...

    def each(self, function: Callable[[str], Any], paths: Iterable[str]) -> list[Any]:
        """Return what a function makes of each path, side by side where each call waits for a server."""
        return list(map(function, paths))

    def those_present(self, paths: Iterable[str]) -> list[str]:
        ordered = sorted(paths)
        return list(compress(ordered, self.each(self.is_file, ordered)))

    def set_aside(self, path: str, to: str) -> None:
        """Get rid of a file in whichever way is quickest."""
        self.move(path, to)

    def copy_from(self, other: "Folder", path: str, link: bool = False) -> None:
        """Copy a file of the same name from another folder, or ``link`` to it where the file system can."""
        with other.reading(path) as source, self.writing(path) as target:
            shutil.copyfileobj(source, target, 1 << 20)

    def remove_if_empty(self) -> None:  # noqa: B027
        """Remove the folder itself, where the filesystem has them."""

    def make(self, path: str) -> None:  # noqa: B027
        """Create a subfolder, where the filesystem has them."""

    def sync(self, paths: Iterable[str]) -> None:  # noqa: B027
        """Make the names of these files survive a power cut. ``writing`` has seen to their content."""

    def stamp(self, path: str) -> object:
        """Equal to an earlier stamp only if the file is sure to be the same."""
        return object()

    def free_bytes(self) -> int | None:
        return None

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Keep other runs out, where the filesystem can."""
        yield


class LocalFolder(Folder):
    """A folder on a disk. Links that leave it are refused."""

    remote = False

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._root = Path(os.path.realpath(os.path.expanduser(name.removeprefix("file://"))))

    def _path(self, path: str) -> Path:
        joined = self._root / path
        if not os.path.join(os.path.realpath(joined), "").startswith(os.path.join(self._root, "")):
            raise SeqcutError(
                f"{self.shown(path)} is a link that leaves the folder",
                f"replace the link with a copy of what it points to, as cp -rL {quote(self.name)} COPY does",
            )
        return joined

    def child(self, path: str) -> Folder:
        return LocalFolder(str(self._path(path)))

    def size(self, path: str) -> int | None:
        file = self._path(path)
        if file.is_file():
            return file.stat().st_size
        return None

    def entries(self) -> list[str]:
        try:
            return os.listdir(self._root)
        except FileNotFoundError:
            return []

    def reading(self, path: str) -> BinaryIO:
        return self._path(path).open("rb")

    @contextmanager
    def writing(self, path: str, lasting: bool = True) -> Iterator[BinaryIO]:
        # The folder itself is never made here: a worker that outlives a failed run must not bring it back.
        for parent in reversed(Path(path).parents[:-1]):
            (self._root / parent).mkdir(exist_ok=True)
        with replacing(self._path(path), lasting) as file:
            yield file

    def mapped(self, path: str, many: bool = False) -> Buffer:
        with self.reading(path) as file:
            return _mapped(file, many)

    def copy_from(self, other: Folder, path: str, link: bool = False) -> None:
        if link and isinstance(other, LocalFolder):
            with suppress(OSError):
                self._path(path).parent.mkdir(parents=True, exist_ok=True)
                return os.link(other._path(path), self._path(path))
        return super().copy_from(other, path)

    def move(self, path: str, to: str) -> None:
        source, target = self._path(path), self._path(to)
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(source, target)
        for parent in Path(path).parents[:-1]:
            with suppress(OSError):
                (self._root / parent).rmdir()

    def remove_tree(self, path: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._path(path))

    def remove_if_empty(self) -> None:
        with suppress(OSError):
            self._root.rmdir()

    def make(self, path: str) -> None:
        self._path(path).mkdir(exist_ok=True)

    def sync(self, paths: Iterable[str]) -> None:
        for parent in {parent for path in paths for parent in Path(path).parents}:
            # Windows cannot open a folder, and some network filesystems cannot sync one.
            with suppress(OSError):
                descriptor = os.open(self._root / parent, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def stamp(self, path: str) -> object:
        found = (self._root / path).stat()
        return path, found.st_ino, found.st_mtime_ns, found.st_ctime_ns

    def free_bytes(self) -> int:
        return shutil.disk_usage(next(p for p in (self._root, *self._root.parents) if p.exists())).free

    @contextmanager
    def owned(self) -> Iterator[None]:
        from seqcut.files.lock import locked

        made = [folder for folder in (self._root, *self._root.parents) if not folder.exists()]
        try:
            with locked(self._path(LOCK), self.name):
                yield
        finally:
            for folder in made:
                with suppress(OSError):
                    folder.rmdir()


def part_bytes(size: int) -> int:
    """Return the size of the parts of an upload to S3, which takes at most 10,000."""
    return max(50 << 20, -(-size // 10_000))


class RemoteFolder(Folder):
    """A prefix on an fsspec filesystem."""

    remote = True

    def _locate(self, path: str) -> tuple[Any, str]:
        fs, root = filesystem(self.name)
        return fs, f"{root.rstrip('/')}/{path}".rstrip("/")

    def child(self, path: str) -> Folder:
        return RemoteFolder(self.shown(path))

    def each(self, function: Callable[[str], Any], paths: Iterable[str]) -> list[Any]:
        # The others, such as FTP, share one connection.
        if not self._locate("")[0].async_impl:
            return super().each(function, paths)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(function, paths))

    def _info(self, path: str) -> dict[str, Any] | None:
        """Return what the server says of a file, or None if there is no such file."""
        with as_os_errors():
            fs, key = self._locate(path)
        try:
            info = retried(lambda: fs.info(key))
        except FileNotFoundError:
            return None
        if info["type"] == "directory":
            return None
        return info

    def is_file(self, path: str) -> bool:
        return self._info(path) is not None

    def size(self, path: str) -> int | None:
        if (info := self._info(path)) is None:
            return None
        # A web server need not tell the size before it has sent all.
        if info["size"] is None:
            return len(self.mapped(path))
        return info["size"]

    @as_os_errors()
    def entries(self) -> list[str]:
        fs, key = self._locate("")
        try:
            return [name.rpartition("/")[2] for name in fs.ls(key, detail=False) if name != key + "/"]
        except FileNotFoundError:
            return []

    @as_os_errors()
    def read(self, path: str) -> bytes:
        fs, key = self._locate(path)
        return retried(lambda: fs.cat_file(key))

    @as_os_errors()
    def read_range(self, path: str, first: int, stop: int) -> bytes:
        fs, key = self._locate(path)
        return retried(lambda: fs.cat_file(key, start=first, end=stop))

    @contextmanager
    def reading(self, path: str) -> Iterator[BinaryIO]:
        fs, key = self._locate(path)
        # Files are read from start to end, for which a web server need not serve ranges.
        with as_os_errors(), fs.open(key, "rb", block_size=0 if is_web(self.name) else None) as file:
            yield file

    @contextmanager
    def writing(self, path: str, lasting: bool = True) -> Iterator[BinaryIO]:
        fs, key = self._locate(path)
        # Closing an fsspec file commits it even after an exception, so the upload starts from a whole file.
        with tempfile.TemporaryDirectory(prefix="seqcut-") as scratch:
            whole = Path(scratch, "upload")
            with whole.open("wb") as file:
                yield file
            with as_os_errors():
                self._make_parent(fs, key)
                if "s3" in fs.protocol:
                    parts = {"chunksize": part_bytes(whole.stat().st_size)}
                else:
                    parts = {}
                fs.put_file(str(whole), key, **parts)

    def mapped(self, path: str, many: bool = False) -> Buffer:
        return retried(partial(self._downloaded, path, many))

    def _downloaded(self, path: str, many: bool) -> Buffer:
        # The copy is closed before it is mapped, since Windows lets nobody else open a temporary file.
        with tempfile.TemporaryDirectory(prefix="seqcut-", ignore_cleanup_errors=True) as scratch:
            copy = Path(scratch, "download")
            with self.reading(path) as remote, copy.open("wb") as file:
                shutil.copyfileobj(remote, file, 1 << 23)
            with copy.open("rb") as file:
                return _mapped(file, many)

    @as_os_errors()
    def move(self, path: str, to: str) -> None:
        (fs, source), (_, target) = self._locate(path), self._locate(to)
        self._make_parent(fs, target)
        if "abfs" in fs.protocol:  # Azure only begins a copy, and removing its source would end it.
            with self.reading(path) as old, self.writing(to) as new:
                shutil.copyfileobj(old, new, 1 << 23)
        else:
            fs.cp_file(source, target)
        fs.rm_file(source)

    @as_os_errors()
    def set_aside(self, path: str, to: str) -> None:
        fs, key = self._locate(path)
        fs.rm_file(key)

    @as_os_errors()
    def remove_tree(self, path: str) -> None:
        fs, key = self._locate(path)
        # fs.rm would take a * or ? in the folder's own name for a pattern.
        found = fs.find(key, withdirs=not fs.async_impl, detail=True)

        def remove(name: str) -> None:
            with suppress(FileNotFoundError):
                (fs.rmdir if found[name]["type"] == "directory" and not fs.async_impl else fs.rm_file)(name)

        self.each(remove, sorted(found, reverse=True))

    @staticmethod
    def _make_parent(fs: Any, key: str) -> None:
        # Object stores, which are the asynchronous ones, have no folders and would create a mistyped bucket.
        if not fs.async_impl:
            fs.makedirs(key.rpartition("/")[0], exist_ok=True)


def fold_folder(parent: str, number: int | str) -> Folder:
    """Return the folder of one fold."""
    return Folder.at(f"{parent.rstrip('/')}/fold-{number}" if parent else f"fold-{number}")
