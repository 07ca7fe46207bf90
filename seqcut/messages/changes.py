"""The changes that seqcut counts under the manifest's ``cleaning``, and the notice for each."""

from collections.abc import Mapping

from seqcut.messages.notices import notice
from seqcut.messages.wording import counted

# For each reason: what is counted, and the notice.
_CHANGES = {
    "title_lines": ("line", "left out {} above the table"),
    "units_rows": ("row", "left out {} of units below the header"),
    "blank_rows": ("blank row", "left out {}"),
    "comment_lines": ("comment line", "left out {}"),
    "repeated_headers": ("repeated header", "left out {}"),
    "totals_rows": ("row", "left out {} of totals"),
    "footnotes": ("line", "left out {} of notes below the table"),
    "bad_rows": ("malformed row", "left out {}"),
    "unfilled_names": ("name", "left out {} at the end of the header, which no row has a cell for"),
    "melted_rows": ("row", ""),
    "empty_cells": ("empty cell", "left out {} before or after a series"),
    "unmatched_rows": ("row", ""),
    "filtered_rows": ("row", "left out {} by --where"),
    "out_of_order_rows": ("row", "sorted by time: {} out of order"),
    "identical_rows": ("row", "left out {} identical to another"),
    "duplicate_rows": ("row", "collapsed {} with a repeated timestamp"),
    "resampled_rows": ("row", "gathered {} into bins"),
    "snapped_rows": ("stamp", "moved {} to the grid"),
    "gaps": ("gap", "found {} in the time axis"),
    "closed_days": ("business day", "took {} with no row for holidays; --gaps break makes them gaps"),
    "partial_bins": ("bin", "left out {} at the ends, which the readings cover only in part"),
    "ignored_gaps": ("gap", "windows may cross {}; --gaps break keeps them apart"),
    "inserted_rows": ("row", "inserted {} into gaps"),
    "absent_rows": ("row", "the series of the panel lack {}, which the masks show"),
    "zero_cells": ("cell", "set {} to 0"),
    "missing_cells": ("cell", "found {} missing or infinite"),
    "filled_cells": ("cell", "filled {}"),
    "unusable_rows": ("row", "no window uses {} with a missing cell"),
    "mixed_windows": ("window", "left out {} with mixed labels"),
    "untrainable_windows": ("training window", "left out {} with a row that fails --train-where"),
    "short_series": ("series", ""),
}


def tell_changes(counts: Mapping[str, int]) -> dict[str, int]:
    """Give a notice for each kind of change, and return the counts as the manifest lists them."""
    changes = {key: int(counts[key]) for key in _CHANGES if counts.get(key)}
    for key, count in changes.items():
        noun, sentence = _CHANGES[key]
        if sentence:
            notice(sentence.format(counted(count, noun)))
    return changes


OF_WINDOWS = ("mixed_windows", "untrainable_windows", "short_series")  # the reasons that depend on the window


def described(changes: Mapping[str, int]) -> list[str]:
    """Return a sentence for each entry of a manifest's ``cleaning``."""
    known = ((key, count, *_CHANGES.get(key, ("", ""))) for key, count in changes.items())
    return [
        sentence.format(counted(count, noun)) if sentence else f"{key.replace('_', ' ')}: {count:,}"
        for key, count, noun, sentence in known
    ]
