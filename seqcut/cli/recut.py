"""``seqcut recut``."""

from typing import Any

from seqcut.cli import console, flags, summary
from seqcut.options.split import RECUT_OPTIONS

EXAMPLES = ("seqcut recut farm.seqcut --steps 48 -o longer.seqcut",)


@flags.taking(RECUT_OPTIONS)
def command(dataset: flags.DatasetPath, **given: Any) -> None:
    """Make a dataset with other windows, borders or scaling from its stored table. It needs no input file."""
    from seqcut.make.recut import recut_folder

    with console.reporting():
        built = recut_folder(dataset, given)
    summary.show(*built)
