"""The changes that seqcut counts under the manifest's ``cleaning``, and the notice for each."""

from collections.abc import Mapping

from seqcut.messages.notices import notice
from seqcut.messages.wording import counted

# For each kind of change: the noun that is counted, and the template of the notice. An empty template gives no notice.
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
    "unpivoted_rows": ("row", "left out {} whose word of --pivot is no column in use"),
    "out_of_order_rows": ("row", "sorted by time: {} out of order"),
    "identical_rows": ("row", "left out {} identical to another"),
    "duplicate_rows": ("row", "collapsed {} with a repeated timestamp"),
    "resampled_rows": ("row", "gathered {} into bins"),
    "snapped_rows": ("stamp", "moved {} to the grid"),
    "empty_rows": ("row", "left out {} with no reading, on a closed day or between two steps"),
    "gaps": ("gap", "found {} in the time axis"),
    "closed_days": ("business day", "took {} with no reading for holidays; --gaps break makes them gaps"),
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


def report_changes(counts: Mapping[str, int]) -> dict[str, int]:
    """Give a notice for each kind of change, and return the counts as the manifest lists them."""
    changes = {key: int(counts[key]) for key in _CHANGES if counts.get(key)}
    for key, count in changes.items():
        noun, template = _CHANGES[key]
        if template:
            notice(template.format(counted(count, noun)))
    return changes


# The kinds of change whose counts depend on the options for windows.
WINDOW_CHANGES = ("mixed_windows", "untrainable_windows", "short_series")


def described(changes: Mapping[str, int]) -> list[str]:
    """Return a sentence for each entry of a manifest's ``cleaning``."""
    sentences = []
    for key, count in changes.items():
        noun, template = _CHANGES.get(key, ("", ""))
        if template:
            sentences.append(template.format(counted(count, noun)))
        else:
            sentences.append(f"{key.replace('_', ' ')}: {count:,}")
    return sentences
