"""``inspect``: what a dataset holds, or how a file would be read."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from seqcut.arrays import Array
from seqcut.charts.dataset import PlotOptions, picture_of
from seqcut.charts.picture import picture_file
from seqcut.files.folder import Folder, fold_folder
from seqcut.files.names import NAME, SCALER, STAGING
from seqcut.ingest.formats.sources import listed
from seqcut.inspection import profile
from seqcut.inspection.settings import settings_in_words
from seqcut.load.folds import holds_folds
from seqcut.load.opened import OpenedDataset
from seqcut.make.implied import implied
from seqcut.make.split import split
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.locations import is_url
from seqcut.messages.wording import flag_name
from seqcut.options.arguments import refuse_others
from seqcut.options.inspecting import INSPECT_OPTIONS
from seqcut.options.values import normalise
from seqcut.store import manifest_file
from seqcut.store.manifest import Manifest
from seqcut.store.output_file import WINDOWS_PICTURE, fingerprint, fingerprint_of_input
from seqcut.table.settings import Settings


@dataclass(frozen=True)
class Inspection:
    """What ``inspect`` found."""

    report: dict[str, Any]  # the manifest, or how the file is read
    profiles: dict[str, Array]  # the first series of some columns, in a few bins
    manifest: Manifest | None = None
    settings: Sequence[tuple[str, str]] = ()  # of a dataset, in words


def _is_dataset(given: Any) -> bool:
    if not isinstance(given, str):
        return False
    if is_url(given) and "?" in given:
        # The server of a signed file may refuse every other path, or may answer each with that file.
        with suppress(SeqcutError):
            return bool(manifest_file.read(Folder.at(given)))
        return False
    if is_url(given):
        return Folder.at(given).is_file(NAME)
    return any(os.path.exists(os.path.join(given, name)) for name in (NAME, STAGING, SCALER))


def _draw(opened: OpenedDataset, plot: PlotOptions, dataset: str) -> None:
    """Save the picture of a dataset. It replaces an existing one that has the same fingerprint, ``dataset``."""
    picture_file(plot.path, WINDOWS_PICTURE, dataset, plot.force)
    picture_of(opened, plot.series, plot.column, dataset).save(plot.path, plot.force)


def inspect(location: Any, given: Mapping[str, Any], plot: PlotOptions | None, bins: int) -> Inspection:
    """Describe a dataset or a file, and draw it into ``plot`` if that is given."""
    values, (location, *others) = normalise(given), listed(location)
    refuse_others("inspect", values, INSPECT_OPTIONS)
    if not others and isinstance(location, str) and os.path.isdir(location) and holds_folds(location):
        raise UsageError(f"{location} holds folds", f"inspect one of them, such as {fold_folder(location, 0).name}")
    if not others and _is_dataset(location):
        if values:
            raise UsageError(
                f"{flag_name(next(iter(values)))} says how to read a file, and this is a dataset", "drop it"
            )
        opened = OpenedDataset.at(location)
        if plot:
            _draw(opened, plot, fingerprint([opened.manifest]))
        manifest = opened.manifest
        settings = Settings.from_json(manifest.facts.recipe, manifest.axis, manifest.ids)
        return Inspection(manifest.json, profile.of_dataset(opened, bins), manifest, settings_in_words(settings))

    from seqcut.inspection.examine import examine

    if plot:
        picture_file(plot.path, WINDOWS_PICTURE, None, plot.force)  # The input is known only once it has been read.
    with ExitStack() as stack:
        report, suggested, profiles, files = examine(
            [location, *others], implied([location], values) | values, bins, stack
        )
        if plot:
            out = stack.enter_context(tempfile.TemporaryDirectory())
            built = split(files, suggested | {"out": out, "shards": False})[0]
            # Trying other flags on the same input draws the picture again.
            _draw(OpenedDataset(built.folder, built.manifest), plot, fingerprint_of_input(built.manifest))
    return Inspection(report, profiles)
