from typing import Annotated, Any

import typer

from seqcut.cli import console, flags, summary
from seqcut.core.options import READING

EXAMPLES = ("seqcut apply farm.seqcut farm.csv --last -o tomorrow.seqcut",)
_OPTIONS = (
    "eval_stride label_file tz resample duplicates strict format shards compress out force dry_run jobs scheduler"
)


@flags.taking([*flags.in_group(READING), *_OPTIONS.split()])
def command(
    dataset: flags.DatasetPath,
    inputs: flags.InputPaths,
    *,
    last: Annotated[bool, typer.Option("--last", help="One window per series, to forecast beyond its end.")] = False,
    as_json: flags.ManifestAsJson = False,
    quiet: flags.Quiet = False,
    **given: Any,
) -> None:
    """Put new data through a dataset's columns, scaler and options, as one test split."""
    from seqcut.jobs.apply import apply

    with console.reporting(quiet):
        built = apply(dataset, inputs, last, given)
    summary.show(built, as_json, quiet)
