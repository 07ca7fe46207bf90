"""``seqcut apply``."""

from typing import Annotated, Any

import typer

from seqcut.cli import console, flags, summary
from seqcut.core.declare import flags as declared
from seqcut.core.options import READING, Execution

EXAMPLES = ("seqcut apply farm.seqcut farm.csv --last -o tomorrow.seqcut",)
_READING = ("label_file", "tz", "resample", "duplicates")
_WRITING = ("eval_stride", "format", "shards", "compress")


@flags.taking([*flags.in_group(READING), *_READING, *_WRITING, *declared(Execution)])
def command(
    dataset: flags.DatasetPath,
    inputs: flags.InputPaths,
    *,
    last: Annotated[bool, typer.Option("--last", help="One window per series, to forecast beyond its end.")] = False,
    **given: Any,
) -> None:
    """Put new data through a dataset's columns, scaler and options, as one test split."""
    from seqcut.jobs.make.apply import apply

    with console.reporting():
        built = apply(dataset, inputs, last, given)
    summary.show(built)
