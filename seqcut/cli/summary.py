"""A manifest for people to read."""

import sys
from typing import TYPE_CHECKING, Any, TextIO

from seqcut.cli import console
from seqcut.core.errors import counted, size_text
from seqcut.core.options import Options

if TYPE_CHECKING:
    from seqcut.jobs.build import Built


def _names(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def _arrays(manifest: dict[str, Any]) -> list[list[str]]:
    from seqcut.core.gather import has_steps, per_sample
    from seqcut.store.manifest import column_names

    options, rows = Options.from_json(manifest["options"]), []
    for name, columns in column_names(manifest).items():
        axes = [options.batch_size, *manifest["arrays"][name]["shape"]]
        if options.group and not per_sample(name, options):
            axes[0] = "members"
            if has_steps(name, options):
                axes[:2] = axes[1], axes[0]
        rows.append([name, f"({', '.join(map(str, axes))}{',' * (len(axes) == 1)})", _names(columns)])
    return rows


def _splits(manifest: dict[str, Any]) -> list[list[str]]:
    splits = manifest["splits"]
    counts = {
        "rows": [about["rows"] for about in splits.values()],
        **{key: [about["epochs"][0][key] for about in splits.values()] for key in ("windows", "batches", "dropped")},
        "lost to gaps": [about["lost_windows"]["gap"] for about in splits.values()],
        "lost to missing": [about["lost_windows"]["missing"] for about in splits.values()],
    }
    columns = [["split", *splits]]
    columns += [[title, *(f"{n:,}" for n in numbers)] for title, numbers in counts.items() if any(numbers)]
    columns += [
        [title, *(about[key] for about in splits.values())] for title, key in (("from", "first"), ("to", "last"))
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def changes(cleaning: dict[str, int]) -> str:
    return ", ".join(f"{reason.replace('_', ' ')} {count:,}" for reason, count in cleaning.items())


def summary(name: str, manifest: dict[str, Any], stream: TextIO) -> str:
    from seqcut.core.step import Step
    from seqcut.store.manifest import entries

    options = manifest["options"]
    if manifest.get("dry_run"):
        size = f"would take {'at most' if options['compress'] else 'about'} {size_text(manifest['estimated_bytes'])}"
    else:
        size = size_text(sum(entry["bytes"] for entry in entries(manifest)))
    written = (
        f"{counted(options['epochs'], 'epoch')} of {options['format']} shards" if options["shards"] else "no shards"
    )
    timed = manifest["time"]["kind"] != "none"
    facts = [f"{options['mode']} mode", f"{options['scaler']} scaler"]
    facts += [f"step {Step(**manifest['time']['step'])}" if timed else "no time column: row order is time"]
    facts += [counted(len(manifest["ids"]), "series")] * bool(manifest["ids"])
    facts += [counted(len(manifest["classes"] or ()), "class")] * bool(manifest["classes"])
    splits = _splits(manifest)
    parts = [
        f"{console.styled(console.plain(name), stream)}: {size}, {written}\n{', '.join(facts)}",
        console.table([["array", "batch", "columns"], *_arrays(manifest)], stream),
        console.table(splits, stream, right=range(1, len(splits[0]) - 2)),
    ]
    if manifest["cleaning"]:
        parts.append("cleaning: " + changes(manifest["cleaning"]))
    return "\n\n".join(parts)


def show(built: "Built") -> None:
    """The end of ``split`` and ``apply``. A dry run's result is its summary."""
    name, manifest, dry = built.folder.name, built.manifest, built.manifest.get("dry_run")
    if built.up_to_date:
        console.labelled("notice", f"{name} is up to date")
    elif not built.execution.quiet and not dry:
        console.say(summary(name, manifest, sys.stderr) + "\n")
    if built.execution.json:
        console.result_json(manifest)
    else:
        console.result(summary(name or "dry run", manifest, sys.stdout) if dry else name)
