"""Making a dataset appear whole or not at all.

A run builds in ``.seqcut-staging`` inside the folder and writes the manifest there last. From that moment the
new dataset is whole, and any later run can finish publishing it. Publishing takes the old manifest away, swaps
the files, and puts the new manifest in place. No manifest ever stands beside another dataset's files, and
files that no manifest lists are never touched. If a local file cannot be moved, the old dataset is put back.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath

from seqcut.files.folder import LOCK, Folder
from seqcut.files.names import NAME, STAGING
from seqcut.messages.errors import SeqcutError, refusing_os_errors
from seqcut.messages.hints import add, lower, use
from seqcut.messages.wording import size_text
from seqcut.store import manifest_file
from seqcut.store.manifest import Manifest

_NEW_MANIFEST, _OLD_MANIFEST = f"{STAGING}/{NAME}", f"{STAGING}/old-{NAME}"
_OLD_FILES = f"{STAGING}/old"


def _names(folder: Folder) -> set[str]:
    """Return the names of the files and folders directly inside a folder."""
    with refusing_os_errors(f"write {folder.name}", "give --out a folder that you can write to"):
        return set(folder.entries())


def existing(folder: Folder) -> Manifest | None:
    """Return the manifest of the dataset in a folder, or None if there is none. Refuse a folder of other files."""
    names = _names(folder)
    if NAME in names:
        try:
            return manifest_file.read(folder)
        except SeqcutError as error:
            hint = "seqcut cannot tell which files here are its own: remove the folder, or choose another --out"
            raise SeqcutError(error.message, hint) from error
    if names - {LOCK} and STAGING not in names:
        raise SeqcutError(
            f"{folder.name} is not empty and is not a dataset",
            "give --out a new or empty folder; --force replaces only datasets",
        )
    return None


def has_leftovers(folder: Folder) -> bool:
    """Return whether a run is at work in the folder, or was killed there."""
    return bool({STAGING, LOCK} & _names(folder))


@contextmanager
def claimed(folder: Folder) -> Iterator[None]:
    """Lock the folder for one run.

    Both before and after the run, a staged dataset is published if it is complete, and removed if not. This also cleans
    up after a run that was killed.
    """
    hint = "give --out a folder that you can write to, with room for the dataset"
    with refusing_os_errors(f"write {folder.name}", hint), folder.owned():
        _publish_or_clear(folder)
        try:
            yield
        finally:
            _publish_or_clear(folder)


def stage(folder: Folder) -> Folder:
    """Return the folder to build in. Writing a manifest there publishes the dataset when ``claimed`` ends."""
    folder.make(STAGING)
    return folder.child(STAGING)


def seal(staged: Mapping[Folder, Folder], manifests: Mapping[Folder, Manifest]) -> None:
    """Write each folder's manifest into its staging area, which marks the staged dataset as complete.

    ``staged`` maps each folder to its staging area. If one manifest cannot be written, all are withdrawn.
    """
    try:
        for folder, staging in staged.items():
            manifest_file.write(staging, manifests[folder])
    except BaseException:
        for staging in staged.values():
            with suppress(OSError):
                staging.set_aside(NAME, f"unsealed-{NAME}")
        raise


def discard(folder: Folder) -> None:
    """Remove a dataset: its manifest first, and only the files that it lists."""
    with claimed(folder):
        if existing(folder):
            stage(folder)
            with _undone_on_failure(folder, new=set()):
                _set_old_aside(folder, arrived=set())
    folder.remove_if_empty()


def check_room(folder: Folder, needed: int) -> None:
    """Refuse a dataset that cannot fit the disk."""
    free = folder.free_bytes()
    if free is not None and needed > free:
        raise SeqcutError(
            f"the dataset needs {size_text(needed)}, and the disk of {folder.name} has {size_text(free)} free",
            add(no_shards=True).then("(the loader needs none)"),
            lower("epochs"),
            use("choose another", "out"),
        )


def check_clashes(folder: Folder, paths: list[str]) -> None:
    """Refuse to write the new ``paths`` if a file that does not belong to the old dataset is in their way."""
    old = existing(folder)
    # Looking at the old files also refuses a link that leaves the folder, while nothing has moved yet.
    if old:
        old_paths = set(folder.existing_files(entry.path for entry in old.entries()))
    else:
        old_paths = set()
    present = _names(folder)
    at_risk = [path for path in paths if path.partition("/")[0] in present]
    needed = {str(part) for path in at_risk for part in (path, *PurePosixPath(path).parents[:-1])}
    if clashes := folder.existing_files(needed - old_paths):
        raise SeqcutError(
            f"{folder.shown(clashes[0])} is in the way, and seqcut did not write it",
            "move that file, or choose another --out",
        )


def _publish_or_clear(folder: Folder) -> None:
    """Publish the staged dataset if it is complete, and then clear the staging area.

    Ctrl-C and SIGTERM take effect only after that is done.
    """
    interruption: BaseException | None = None
    while True:
        try:
            if folder.is_file(_NEW_MANIFEST):
                _commit(folder)
            break
        except (KeyboardInterrupt, SystemExit) as error:
            interruption = error
    folder.remove_tree(STAGING)
    if interruption:
        raise interruption


def _commit(folder: Folder) -> None:
    """Replace the old dataset's files with the staged ones, and put the new manifest in place last.

    Every step can be repeated, so it does not matter where a previous attempt stopped.
    """
    new = {entry.path for entry in manifest_file.read(folder, _NEW_MANIFEST).entries()}
    waiting = [path.removeprefix(f"{STAGING}/") for path in folder.existing_files(f"{STAGING}/{path}" for path in new)]
    arrived = new.difference(waiting)
    with _undone_on_failure(folder, new):
        _set_old_aside(folder, arrived)
        folder.each(lambda path: folder.move(f"{STAGING}/{path}", path), waiting)
        # The manifest must not reach the disk before the names of its files have.
        folder.sync(new)
        folder.move(_NEW_MANIFEST, NAME)
    folder.sync([NAME])


def _set_old_aside(folder: Folder, arrived: set[str]) -> None:
    """Take any old dataset out of the way, its manifest first. The paths in ``arrived`` already hold new files."""
    if folder.is_file(NAME):
        folder.move(NAME, _OLD_MANIFEST)
    old = folder.existing_files(_old_paths(folder) - arrived)
    folder.each(lambda path: folder.set_aside(path, f"{_OLD_FILES}/{path}"), old)


def _old_paths(folder: Folder) -> set[str]:
    """Return the paths that the old manifest lists, or none unless that manifest has been set aside."""
    if not folder.is_file(_OLD_MANIFEST):
        return set()
    return {entry.path for entry in manifest_file.read(folder, _OLD_MANIFEST).entries()}


@contextmanager
def _undone_on_failure(folder: Folder, new: set[str]) -> Iterator[None]:
    """Put the old dataset back if a file cannot be moved, as on Windows while a program has the file open.

    ``new`` holds the paths of the staged dataset. In a remote folder the old files are deleted, and cannot come back.
    There, and where there was no old dataset, the staged one is left for the next run to publish.
    """
    try:
        yield
    except OSError as error:
        if folder.remote or not (folder.is_file(NAME) or folder.is_file(_OLD_MANIFEST)):
            raise
        _put_old_back(folder, new)
        raise SeqcutError(
            f"cannot replace {folder.name}, which stays as it was: {error.strerror or error}",
            "close the dataset wherever it is open, and check your access to its files",
            use("choose another", "out"),
        ) from error


def _put_old_back(folder: Folder, new: set[str]) -> None:
    """Undo a swap in reverse order, so that a run which is killed meanwhile leaves a swap that can be finished."""
    for path in new:
        if not folder.is_file(f"{STAGING}/{path}"):
            folder.move(path, f"{STAGING}/{path}")
    old = _old_paths(folder)
    for path in old:
        if folder.is_file(f"{_OLD_FILES}/{path}"):
            folder.move(f"{_OLD_FILES}/{path}", path)
    if old:
        folder.sync(old)
        folder.move(_OLD_MANIFEST, NAME)
    if new:
        folder.set_aside(_NEW_MANIFEST, f"{STAGING}/unsealed-{NAME}")
    folder.remove_tree(STAGING)
