"""A place that holds a dataset: a local folder, or a prefix on any fsspec filesystem."""

import errno
import gc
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
from typing import Any, BinaryIO, TypeVar

from seqcut.files.local_file import replacing
from seqcut.files.maps import Buffer, memory_map
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import is_url, is_web, within, without_secrets
from seqcut.messages.wording import quote

LOCK = ".seqcut-lock"
_REQUESTS_AT_ONCE = 10  # as many as botocore has connections
_RETRY_PAUSES_SECONDS = (0.2, 1, 4)
_BUSY_STATUSES = (429, 500, 502, 503, 504)
_DENIED_STATUSES = (401, 403)
Result = TypeVar("Result")


def filesystem(url: str) -> tuple[Any, str]:
    """Return the fsspec filesystem of a URL or a local path, and the path within it."""
    import fsspec

    if not is_url(url):
        return fsspec.filesystem("file"), url
    try:
        return fsspec.core.url_to_fs(url, **_storage_options(url))
    except (ImportError, ValueError) as error:
        hint = 'install the fsspec package for this kind of URL; pip install ".[s3]" or ".[http]" in the checkout'
        raise SeqcutError(f"cannot open {url}: {error}", hint) from None


def local_path(location: str) -> str:
    """Return the absolute path, without links, that a local path or a ``file://`` URL stands for."""
    if location.startswith("file://"):
        from fsspec.core import strip_protocol

        location = strip_protocol(location)  # On Windows, file:///C:/data is C:/data.
    return os.path.realpath(os.path.expanduser(location))


def _storage_options(url: str) -> dict[str, Any]:
    """Return the options with which fsspec opens the URL's filesystem.

    Some filesystems get no options, since they pass any option that they do not know on to their server.
    """
    if is_web(url):
        import aiohttp

        # A download may take any time, as long as data keeps arriving.
        timeout = aiohttp.ClientTimeout(total=None, sock_connect=60, sock_read=300)
        # A signed URL is valid only exactly as it was given, so it must not be encoded again.
        is_encoded = "?" in url and url.isascii() and " " not in url
        return {"use_listings_cache": False, "client_kwargs": {"timeout": timeout}, "encoded": is_encoded}
    if url.lower().startswith(("sftp:", "ssh:")) or "::" in url:
        return {}
    return {"use_listings_cache": False}


def retried(request: Callable[[], Result]) -> Result:
    """Return the result of a request. While the server says that it is busy, pause and retry, up to three times."""
    for pause in _RETRY_PAUSES_SECONDS:
        try:
            with as_os_errors():
                return request()
        except OSError as error:
            if _status(error) not in _BUSY_STATUSES:
                raise
        time.sleep(pause)
    with as_os_errors():
        return request()


def _status(error: BaseException | None) -> int | None:
    """Return the HTTP status of the error or of its nearest cause that has one, or else None."""
    if error is None:
        return None
    return getattr(error, "status", None) or _status(error.__cause__)


@contextmanager
def as_os_errors() -> Iterator[None]:
    """Turn the exceptions of each store's client, such as for a lost connection or credential, into ``OSError``."""
    try:
        yield
    except FileNotFoundError as error:
        # fsspec reports every failed HTTP request as a missing file.
        is_missing = error.__cause__ is None or getattr(error.__cause__, "status", None) == 404
        if is_missing or not is_web(str(error)):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from error
        raise OSError(str(error.__cause__)) from error
    except (OSError, SeqcutError):
        raise
    except Exception as error:
        raise OSError(str(error)) from error


class Folder(ABC):
    """A local or remote folder. Its methods take relative paths that use ``/``, and raise ``OSError`` on failure."""

    remote: bool

    def __init__(self, location: str) -> None:
        self.location = location  # the path or URL that opens the folder
        self.name = without_secrets(location) if is_web(location) else location  # what may be shown
        self.checked: set[object] = set()  # the ``stamp`` of each file whose checksum has been verified

    @staticmethod
    def at(location: "str | os.PathLike[str]") -> "Folder":
        """Return the folder at a local path or a URL."""
        name = os.fspath(location)
        if is_url(name) and not name.startswith("file://"):
            return RemoteFolder(name)
        return LocalFolder(name)

    def shown(self, path: str) -> str:
        """Return the full name of a file in this folder, as messages show it."""
        return f"{self.name.rstrip('/')}/{path}"

    def is_file(self, path: str) -> bool:
        return self.size(path) is not None

    def read(self, path: str) -> bytes:
        with self.reading(path) as file:
            return file.read()

    def read_range(self, path: str, first: int, stop: int) -> bytes:
        """Return the bytes ``[first, stop)`` of a file."""
        with self.reading(path) as file:
            file.seek(first)
            return file.read(stop - first)

    @abstractmethod
    def child(self, path: str) -> "Folder":
        """Return a subfolder, which need not exist."""

    @abstractmethod
    def size(self, path: str) -> int | None:
        """Return a file's size in bytes, or None if there is no such file."""

    @abstractmethod
    def entries(self) -> list[str]:
        """Return the names of the files and subfolders directly in this folder. A missing folder has none."""

    @abstractmethod
    def reading(self, path: str) -> AbstractContextManager[BinaryIO]:
        """Open a file for reading."""

    @abstractmethod
    def writing(self, path: str, lasting: bool = True) -> AbstractContextManager[BinaryIO]:
        """Open a file for writing. It appears only once it is complete, so a task may safely run twice.

        Only a ``lasting`` file is sure to survive a power cut.
        """

    @abstractmethod
    def mapped(self, path: str) -> Buffer:
        """Return the file's bytes, read-only, without holding them in memory."""

    @abstractmethod
    def move(self, path: str, to: str) -> None:
        """Move a file to another path within this folder."""

    @abstractmethod
    def remove_tree(self, path: str) -> None:
        """Remove a subfolder with all its contents, if it exists."""

    def each(self, function: Callable[[str], Any], paths: Iterable[str]) -> list[Any]:
        """Return ``function(path)`` for each path. A remote folder may make the calls in parallel."""
        return list(map(function, paths))

    def existing_files(self, paths: Iterable[str]) -> list[str]:
        """Return the paths that are existing files, sorted."""
        ordered = sorted(paths)
        return list(compress(ordered, self.each(self.is_file, ordered)))

    def set_aside(self, path: str, to: str) -> None:
        """Take a file out of the way as quickly as possible: move it to ``to``, or in a remote folder delete it."""
        self.move(path, to)

    def copy_from(self, other: "Folder", path: str, link: bool = False) -> None:
        """Copy a file from the same path in another folder. With ``link``, make a hard link instead if possible."""
        with other.reading(path) as source, self.writing(path) as target:
            shutil.copyfileobj(source, target, 1 << 20)

    def remove_if_empty(self) -> None:  # noqa: B027
        """Remove this folder if it is empty. Only a local folder does anything here."""

    def make(self, path: str) -> None:  # noqa: B027
        """Create a subfolder. Only a local folder does anything here."""

    def sync(self, paths: Iterable[str]) -> None:  # noqa: B027
        """Make the names of these files survive a power cut. ``writing`` has already synced their content."""

    def stamp(self, path: str) -> object:
        """Return a token of a file's state. Two tokens are equal only if the file is sure to be unchanged."""
        return object()

    def free_bytes(self) -> int | None:
        """Return the free space on the folder's disk, or None if it is unknown."""
        return None

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Lock the folder against other runs until the context exits, if the filesystem has locks."""
        yield


class LocalFolder(Folder):
    """A folder on a disk. Links that leave it are refused."""

    remote = False

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._root = Path(local_path(name))

    def _path(self, path: str) -> Path:
        """Return the absolute path of a file, and refuse a path that resolves to a place outside the folder."""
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

    def mapped(self, path: str) -> Buffer:
        with self.reading(path) as file:
            return memory_map(file)

    def copy_from(self, other: Folder, path: str, link: bool = False) -> None:
        if link and isinstance(other, LocalFolder):
            with suppress(OSError):
                self._path(path).parent.mkdir(parents=True, exist_ok=True)
                return os.link(other._path(path), self._path(path))
        return super().copy_from(other, path)

    def move(self, path: str, to: str) -> None:
        source, target = self._path(path), self._path(to)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.replace(source, target)
        except PermissionError:
            gc.collect()  # Windows cannot move a mapped file, and a dataset that is no longer used may still map it.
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
        status = (self._root / path).stat()
        return path, status.st_ino, status.st_mtime_ns, status.st_ctime_ns

    def free_bytes(self) -> int:
        nearest_existing = next(folder for folder in (self._root, *self._root.parents) if folder.exists())
        return shutil.disk_usage(nearest_existing).free

    @contextmanager
    def owned(self) -> Iterator[None]:
        from seqcut.files.lock import locked

        with locked(self._path(LOCK), self.name):
            yield


def part_bytes(size: int) -> int:
    """Return the part size for uploading ``size`` bytes to S3, which allows at most 10,000 parts."""
    return max(50 << 20, -(-size // 10_000))


class RemoteFolder(Folder):
    """A prefix on an fsspec filesystem."""

    remote = True

    def _locate(self, path: str) -> tuple[Any, str]:
        """Return the fsspec filesystem, and the key that a path has in it."""
        fs, root = filesystem(self.location)
        return fs, within(root, path) if path else root.rstrip("/")

    def child(self, path: str) -> Folder:
        return RemoteFolder(within(self.location, path))

    def each(self, function: Callable[[str], Any], paths: Iterable[str]) -> list[Any]:
        # A filesystem that is not asynchronous, such as FTP, has one connection that all calls share.
        if not self._locate("")[0].async_impl:
            return super().each(function, paths)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(function, paths))

    def _info(self, path: str) -> dict[str, Any] | None:
        """Return a file's metadata from the server, or None if there is no such file."""
        with as_os_errors():
            fs, key = self._locate(path)
        try:
            info = retried(lambda: fs.info(key))
        except FileNotFoundError:
            return None
        except OSError as error:
            if "?" in self.location and _status(error) in _DENIED_STATUSES:
                raise SeqcutError(
                    f"cannot read {self.shown(path)}: the server refuses its signature, with status {_status(error)}",
                    "give a URL that has not expired; a dataset's signature must hold for every file in its folder",
                    "sign the one file that seqcut export writes, which serves apply and --like",
                ) from None
            raise
        if info["type"] == "directory":
            return None
        return info

    def is_file(self, path: str) -> bool:
        return self._info(path) is not None

    def size(self, path: str) -> int | None:
        info = self._info(path)
        if info is None:
            return None
        # A web server need not report the size before it has sent the whole file.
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
        block_size = 0 if is_web(self.name) else None
        with as_os_errors(), fs.open(key, "rb", block_size=block_size) as file:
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

    def mapped(self, path: str) -> Buffer:
        return retried(partial(self._download_and_map, path))

    def _download_and_map(self, path: str) -> Buffer:
        # The copy is closed before it is mapped, since Windows lets nobody else open a temporary file.
        with tempfile.TemporaryDirectory(prefix="seqcut-", ignore_cleanup_errors=True) as scratch:
            copy = Path(scratch, "download")
            with self.reading(path) as remote, copy.open("wb") as file:
                shutil.copyfileobj(remote, file, 1 << 23)
            with copy.open("rb") as file:
                return memory_map(file)

    @as_os_errors()
    def move(self, path: str, to: str) -> None:
        fs, source = self._locate(path)
        _, target = self._locate(to)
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
        contents = fs.find(key, withdirs=not fs.async_impl, detail=True)

        def remove(name: str) -> None:
            with suppress(FileNotFoundError):
                if contents[name]["type"] == "directory" and not fs.async_impl:
                    fs.rmdir(name)
                else:
                    fs.rm_file(name)

        self.each(remove, sorted(contents, reverse=True))

    @staticmethod
    def _make_parent(fs: Any, key: str) -> None:
        # Object stores, which are the asynchronous ones, have no folders and would create a mistyped bucket.
        if not fs.async_impl:
            fs.makedirs(key.rpartition("/")[0], exist_ok=True)


def fold_folder(parent: str, number: int | str) -> Folder:
    """Return the folder of one fold."""
    if parent:
        return Folder.at(within(parent, f"fold-{number}"))
    return Folder.at(f"fold-{number}")
