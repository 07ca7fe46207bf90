"""``seqcut apply``."""

from typing import Annotated, Any

from seqcut.cli import console, flags, summary
from seqcut.options.split import APPLY_OPTIONS

EXAMPLES = ("seqcut apply farm.seqcut farm.csv --last -o tomorrow.seqcut",)


@flags.taking(APPLY_OPTIONS, out="The folder or URL to write. Required.")
def command(
    dataset: flags.DatasetOrRecipe,
    inputs: flags.InputPaths,
    *,
    last: Annotated[
        bool, flags.option("--last", help="Cut one window for each series, to forecast beyond its end.")
    ] = False,
    since: Annotated[
        str | None,
        flags.option("--from", metavar="TIME", help="Keep only the windows that forecast from this time on."),
    ] = None,
    at: Annotated[
        str | None,
        flags.option(metavar="TIME", help="Cut one window for each series, from what was known at this time."),
    ] = None,
    **given: Any,
) -> None:
    """Prepare new rows as a dataset's own were prepared. The result has one split, test."""
    from seqcut.load.exported import open_any
    from seqcut.make.apply import apply

    with console.reporting():
        built = apply(open_any(dataset), inputs, last, since, at, given)
    summary.show(built)
