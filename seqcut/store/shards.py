"""Writing and reading shards, as NPZ or as Parquet. pyarrow is imported only for Parquet."""

import struct
import zlib
from collections.abc import Mapping
from zipfile import BadZipFile

from msgspec import structs

from seqcut.arrays import Array, Arrays
from seqcut.files.folder import Folder
from seqcut.options.window import Output
from seqcut.store import npz
from seqcut.store.files import damaged, load_file, write_file
from seqcut.store.manifest import Entry
from seqcut.windows.array_specs import ArraySpec
from seqcut.windows.views import Picked


def write(
    folder: Folder,
    path: str,
    arrays: Mapping[str, Array | Picked],
    output: Output,
    specs: Mapping[str, ArraySpec],
    about: str,
) -> Entry:
    """Write one shard in the format that ``output`` names, and return its entry."""
    if output.format == "npz":
        entry = write_file(folder, path, lambda sink: npz.write(sink, arrays, output.compress))
    else:
        from seqcut.store import parquet

        entry = write_file(folder, path, lambda sink: parquet.write(sink, arrays, output, specs, about))
    return structs.replace(entry, windows=len(arrays["start"]))


def read(folder: Folder, entry: Entry, output: Output, specs: Mapping[str, ArraySpec], check: bool = True) -> Arrays:
    """Return a shard's arrays, which may be read-only."""
    data = load_file(folder, entry, check)
    try:
        if output.format == "npz":
            arrays = npz.read(data)
        else:
            from seqcut.store import parquet

            arrays = parquet.read(data, specs)
        windows = len(arrays["start"])
    except (ValueError, KeyError, OSError, BadZipFile, zlib.error, struct.error) as error:
        raise damaged(folder, entry.path, f"is damaged: {error}") from error
    if windows != entry.windows:
        how = f"holds {windows:,} windows, and manifest.json says {entry.windows:,}"
        raise damaged(folder, entry.path, how)
    return arrays
