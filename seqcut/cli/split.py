"""``seqcut split``."""

from typing import Annotated, Any

from seqcut.cli import console, flags, summary
from seqcut.cli.help import show_common_flags
from seqcut.options.split import FLAGS

EXAMPLES = (
    "seqcut split farm.csv --steps 24 --predict 24",
    "seqcut split farm.csv --steps 48 --mode sequential --target temperature -o lanes",
    "seqcut split stores.csv --id store --steps 28 --predict 7 --scale-by series",
)


_Brief = Annotated[bool, flags.option("-h", help="Show only the common flags.")._replace(action=show_common_flags)]


@flags.taking(FLAGS)
def command(inputs: flags.InputPaths, *, brief: _Brief = False, **given: Any) -> None:
    """Cut a time series into training windows, and print the dataset's path."""
    from seqcut.make.split import split

    with console.reporting():
        built = split(inputs, given)
    summary.show(*built)
