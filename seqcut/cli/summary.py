"""A manifest for people to read."""

import sys
from typing import TYPE_CHECKING, TextIO

from seqcut.cli import console
from seqcut.messages.wording import counted, size_text, visible
from seqcut.store.counts import counts_of_splits, share_of_an_epoch
from seqcut.windows.array_specs import IMPUTE, LABEL_ROWS

if TYPE_CHECKING:
    from seqcut.make.request import Built
    from seqcut.store.manifest import Manifest


def _names(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def _arrays(manifest: "Manifest") -> list[list[str]]:
    options, rows = manifest.options, []
    for name, columns in manifest.array_columns().items():
        axes: list[int | str] = [options.batch_size, *manifest.arrays[name].shape]
        if options.group and not manifest.design.arrays[name].per_sample:
            axes[0] = "members"
            if manifest.design.arrays[name].has_steps:
                axes[:2] = axes[1], axes[0]
        shape = f"({', '.join(map(str, axes))}{',' if len(axes) == 1 else ''})"
        rows.append([name, shape, _meaning(name, columns, manifest)])
    return rows


def _meaning(name: str, columns: list[str], manifest: "Manifest") -> str:
    if name == "y_mask" and manifest.options.task == IMPUTE:
        return "true where hidden"
    if manifest.design.arrays[name].is_mask:
        return "true where observed"
    return _names(columns)


def _classes(counts: dict[str, int]) -> str:
    return _names([f"{name}: {count:,}" for name, count in counts.items()])


def changes(cleaning: dict[str, int]) -> str:
    """Return the manifest's ``cleaning`` in one line."""
    return ", ".join(f"{reason.replace('_', ' ')} {count:,}" for reason, count in cleaning.items())


def _size(manifest: "Manifest") -> str:
    """Return how large the dataset is, or would be, and which shards it has."""
    options = manifest.options
    if manifest.estimated_bytes is not None:
        size = f"would take {'at most' if options.compress else 'about'} {size_text(manifest.estimated_bytes)}"
    else:
        size = size_text(sum(entry.bytes for entry in manifest.entries()))
    if options.shards:
        return f"{size}, {counted(options.epochs, 'epoch')} of {options.format} shards"
    return f"{size}, no shards"


def _facts(manifest: "Manifest") -> str:
    """Return the dataset's mode, scaler and step, and how many series and classes it has."""
    options, axis, classes = manifest.options, manifest.axis, manifest.facts.classes
    facts = [
        f"{options.mode} mode with jitter" if options.jitter else f"{options.mode} mode",
        f"{options.scaler} scaler by window" if options.scale_by == "window" else f"{options.scaler} scaler",
        "no time column: row order is time" if axis.clock.kind == "none" else f"step {axis.step}",
    ]
    if manifest.ids:
        # The ids of an applied dataset also list the series that the new data lacks.
        served = manifest.applied and manifest.splits["test"].series
        facts.append(counted(served or len(manifest.ids), "series"))
    if classes:
        facts.append(counted(len(classes), "class"))
    return ", ".join(facts)


def summary(name: str, manifest: "Manifest", stream: TextIO) -> str:
    """Return what a dataset holds: its size, arrays, splits and cleaning."""
    splits = counts_of_splits(manifest)
    parts = [
        f"{console.styled(visible(name), stream)}: {_size(manifest)}\n{_facts(manifest)}",
        console.table([["array", "batch", "columns"], *_arrays(manifest)], stream),
        console.table(
            splits, stream, right=[n for n, title in enumerate(splits[0]) if title not in ("split", "from", "to")]
        ),
    ]
    if share := share_of_an_epoch(manifest):
        parts.append(share)
    if tallies := [[name, _classes(split.classes)] for name, split in manifest.splits.items() if split.classes]:
        unit = "rows of windows" if manifest.design.task == LABEL_ROWS else "windows"
        parts.append(console.table([["split", f"{unit} by class"], *tallies], stream))
    if manifest.facts.cleaning:
        parts.append("cleaning: " + changes(manifest.facts.cleaning))
    return "\n\n".join(parts)


def show(*datasets: "Built") -> None:
    """Print what ``split``, ``recut`` or ``apply`` made. The result of a dry run is its summary."""
    for built in datasets:
        name, manifest = built.folder.name, built.manifest
        if built.up_to_date:
            console.labelled("notice", f"{name} is up to date")
        elif not built.execution.quiet and not manifest.dry_run:
            console.say(summary(name, manifest, sys.stderr) + "\n")
        if not built.execution.json:
            console.result(summary(name or "dry run", manifest, sys.stdout) if manifest.dry_run else name)
    if datasets[0].execution.json:
        console.result_json([built.manifest.json for built in datasets] if datasets[1:] else datasets[0].manifest.json)
