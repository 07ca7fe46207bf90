"""``seqcut split``."""

from typing import Any

from seqcut.cli import console, flags, summary
from seqcut.core.options import FLAGS

EXAMPLES = (
    "seqcut split farm.csv --steps 24 --predict 24",
    "seqcut split farm.csv --steps 48 --mode sequential --target temperature -o lanes",
    "seqcut split stores.csv --id store --steps 28 --predict 7 --scale-by series",
)


@flags.taking(FLAGS)
def command(inputs: flags.InputPaths, **given: Any) -> None:
    """Cut a time series into training windows, and print the dataset's path."""
    from seqcut.jobs.make.split import split

    with console.reporting():
        built = split(inputs, given)
    summary.show(*built)
