"""``seqcut recut``."""

from typing import Any

from seqcut.cli import console, flags, summary
from seqcut.options.split import RECUT_OPTIONS

EXAMPLES = ("seqcut recut farm.seqcut --steps 48 -o longer.seqcut",)


@flags.taking(RECUT_OPTIONS, out="The folder or URL to write. Required.", steps="How many rows a window reads (S).")
def command(dataset: flags.DatasetPath, **given: Any) -> None:
    """Cut a dataset again with other windows, borders or scaling. Flags that you omit keep what you gave split."""
    from seqcut.make.recut import recut_folder

    with console.reporting():
        built = recut_folder(dataset, given)
    summary.show(*built)
