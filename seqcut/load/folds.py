"""Opening a folder that holds either one dataset or folds."""

import itertools

from seqcut.files.folder import Folder, fold_folder
from seqcut.files.names import NAME
from seqcut.load.exported import names_a_file, open_any
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import refusing_os_errors


def holds_folds(location: str) -> bool:
    """Return whether a folder is not a dataset itself, but contains a dataset named ``fold-0``."""
    with refusing_os_errors(f"read {location}", "check the path, and your access to it"):
        return (
            not names_a_file(location)
            and not Folder.at(location).is_file(NAME)
            and fold_folder(location, 0).is_file(NAME)
        )


def open_all(location: str) -> list[OpenedDataset]:
    """Return the one dataset in a folder, or all its folds in order."""
    if not holds_folds(location):
        return [open_any(location)]
    # The folds are looked up by name, since a web server may not be able to list a folder.
    folders = (fold_folder(location, number) for number in itertools.count())
    with refusing_os_errors(f"read {location}", "check the path, and your access to it"):
        folds = list(itertools.takewhile(lambda folder: folder.is_file(NAME), folders))
        next_fold = fold_folder(location, len(folds))
        if fold_folder(location, len(folds) + 1).is_file(NAME) or (not next_fold.remote and next_fold.entries()):
            folds.append(next_fold)  # This fold is broken, and opening it raises an error that says how.
    return [OpenedDataset.at(fold.location) for fold in folds]
