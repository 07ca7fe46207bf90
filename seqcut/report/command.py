"""The command that makes a dataset again. A manifest keeps the names of the input files, but not their folders."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from seqcut.load.opened import OpenedDataset
from seqcut.options.inherit import as_given, as_words
from seqcut.options.resolve import OF_FOLDS
from seqcut.options.split import Options
from seqcut.store.manifest import Manifest, SourceEntry

_LISTED_INPUTS = 20
_PLACEHOLDER = re.compile(r"\{[^{}/]+\}")


def command_for(datasets: Sequence[OpenedDataset], name: str) -> tuple[str, str]:
    """Return a sentence, and the command that makes the dataset or all its folds as ``name``, or an empty text."""
    manifest = datasets[-1].manifest
    if manifest.applied:
        return "These rows were prepared as those of another dataset, with seqcut apply.", ""
    if manifest.parent and (manifest.parent.like or manifest.parent.how != "recut"):
        return "The options and the numbering were taken over from an earlier dataset, with --like.", ""
    if len(datasets) == 1 and "folds" in manifest.asked:
        name = "folds"
    options = as_given(manifest.requested_options, manifest.asked)
    options |= {option: manifest.asked[option] for option in OF_FOLDS if option in manifest.asked}
    options = {
        option: value
        for option, value in options.items()
        if value not in (None, ()) and (option, value) != ("split", Options.split)
    }
    in_order = dict(sorted(options.items(), key=lambda item: item[0] not in ("steps", "predict")))
    what = "these folds" if "folds" in options else "this dataset"
    if len(datasets) == 1 and "folds" in options:
        what = "this dataset as one of its folds"
    sentence, inputs = f"This command makes {what}, in a folder that holds the input files.", _inputs(manifest)
    if not inputs:
        sentence, inputs = f"This command makes {what}, with the same input in place of INPUT.", ["INPUT"]
    return sentence, shlex.join(["seqcut", "split", *inputs, *as_words(in_order), "--out", _as_a_path(name)])


def path_of(source: SourceEntry, manifest: Manifest) -> str:
    """Return a file's name, with the folders that ``--from-path`` has read, if any."""
    values = iter(source.from_path or ())
    if not (source.from_path and manifest.options.from_path):
        return source.name
    folders = PurePosixPath(_PLACEHOLDER.sub(lambda _: next(values), manifest.options.from_path)).parent
    return str(folders / source.name)


def _as_a_path(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name


def _inputs(manifest: Manifest) -> list[str]:
    """Return the paths of the input files or a glob for them, or nothing if the manifest does not tell them apart."""
    sources = [source for source in manifest.sources if not (source.joined or source.role)]
    paths, template = [path_of(source, manifest) for source in sources], manifest.options.from_path or ""
    has_partitions = any(len(source.from_path or ()) > len(_PLACEHOLDER.findall(template)) for source in sources)
    if has_partitions or len(set(paths)) < len(paths) or not all(PurePosixPath(path).suffix for path in paths):
        return []  # The last are data frames or the standard input.
    if len(paths) <= _LISTED_INPUTS:
        return list(map(_as_a_path, paths))
    has_other_files = len(sources) < len(manifest.sources) and "/" not in template
    return [] if has_other_files else _glob_of(paths, template)


def _glob_of(paths: Sequence[str], template: str) -> list[str]:
    """Return a glob for files of one extension. It follows the ``template`` of ``--from-path``, if there is one."""
    suffixes = {PurePosixPath(path).suffix for path in paths}
    if len(suffixes) > 1:
        return []
    return [_PLACEHOLDER.sub("*", template) or f"*{suffixes.pop()}"]
