"""The counts of each split, as both the summary and the report show them."""

from typing import TYPE_CHECKING

from seqcut.messages.wording import counted

if TYPE_CHECKING:
    from seqcut.store.manifest import Manifest


def counts_by_title(manifest: "Manifest") -> dict[str, list[int]]:
    """Return each count for all splits, by its title."""
    splits = manifest.splits.values()
    return {
        "rows": [split.rows for split in splits],
        "series": [split.series or 0 for split in splits],
        "possible": [split.possible_windows for split in splits],
        "lost to gaps": [split.lost_windows.gap for split in splits],
        "lost to missing": [split.lost_windows.missing for split in splits],
        "not yet known": [split.lost_windows.not_yet_known or 0 for split in splits],
        "windows": [split.epochs[0].windows for split in splits],
        "batches": [split.epochs[0].batches for split in splits],
        "dropped": [split.epochs[0].dropped for split in splits],
    }


def unforecast_rows(manifest: "Manifest") -> dict[str, int]:
    """Return how many rows of each split no window forecasts. The first rows of train are only inputs, and no loss."""
    return {name: 0 if name == "train" else split.unforecast_rows or 0 for name, split in manifest.splits.items()}


def counts_of_splits(manifest: "Manifest") -> list[list[str]]:
    """Return a header and a line for each split. A count that is 0 in all splits has no column."""
    splits, unforecast = manifest.splits.values(), unforecast_rows(manifest).values()
    columns = [["split", *manifest.splits]]
    columns += [
        [title, *(f"{n:,}" for n in counts)] for title, counts in counts_by_title(manifest).items() if any(counts)
    ]
    columns += [["from", *(split.first for split in splits)], ["to", *(split.last for split in splits)]]
    if any(unforecast):
        columns.append(["rows not forecast", *(f"{count:,}" if count else "" for count in unforecast)])
    return [list(row) for row in zip(*columns, strict=True)]


def share_of_an_epoch(manifest: "Manifest") -> str:
    """Return a sentence on how many of all training windows an epoch holds and how many are lost, or else ""."""
    if not (train := manifest.splits.get("train")):
        return ""
    held, possible, design = train.epochs[0].windows, train.possible_windows, manifest.design
    if design.balance or design.is_weighted:
        sentence = f"An epoch draws {counted(held, 'training window')}, with repeats, from {possible:,} possible ones."
    elif held >= possible:
        sentence = "An epoch holds every possible training window."
    else:
        sentence = f"An epoch holds {held:,} of the {possible:,} possible training windows."
        if design.reshuffle and design.offset is None and design.stride > 1:
            sentence = f"{sentence[:-1]}, and each epoch draws anew."
    if lost := train.lost_windows.total:
        sentence += f" Another {counted(lost, 'window')} {'is' if lost == 1 else 'are'} lost."
    return sentence
