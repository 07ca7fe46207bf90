"""``seqcut verify``."""

from typing import Annotated

from seqcut.cli import console, flags
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import without_secrets
from seqcut.messages.wording import counted, size_text, visible

EXAMPLES = ("seqcut verify farm.seqcut --deep",)


def command(
    dataset: flags.DatasetOrRecipe,
    deep: Annotated[
        bool,
        flags.option("--deep", help="Also cut the shards again, and prove that no row is forecast in two splits."),
    ] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Check that a dataset's files are whole, or that a recipe gives the same numbers on this machine."""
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
            compared = f"{counted(verdict.recut_windows, 'window')} recut" if verdict.recut_windows else "no shards"
            recut = f"; {compared}, no forecast row in two splits"
        else:
            recut = ""
        name = visible(without_secrets(dataset))
        console.result(f"{name}: ok, {counted(verdict.files, 'file')}, {size_text(verdict.bytes)}{recut}")
