"""``seqcut verify``."""

from typing import Annotated

import typer

from seqcut.cli import console, flags
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import without_secrets
from seqcut.messages.wording import counted, size_text, visible

EXAMPLES = ("seqcut verify farm.seqcut --deep",)


def command(
    dataset: flags.DatasetPath,
    deep: Annotated[bool, typer.Option("--deep", help="Recut every window, and prove the splits apart.")] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Check a dataset's sizes, hashes, shapes and counts, or replay the probe of a recipe."""
    from seqcut.inspection.verify import verify_at

    with console.reporting():
        verdict = verify_at(dataset, deep)
    if as_json:
        console.result_json(verdict.to_json())
    if verdict.problems:
        for problem in verdict.problems[:-1]:
            console.labelled("error", problem["message"])
        raise SeqcutError(verdict.problems[-1]["message"], verdict.hint)
    if not as_json:
        if deep and verdict.files > 1:
            recut = f"; {counted(verdict.recut_windows, 'window')} recut, no forecast row in two splits"
        else:
            recut = ""
        name = visible(without_secrets(dataset))
        console.result(f"{name}: ok, {counted(verdict.files, 'file')}, {size_text(verdict.bytes)}{recut}")
