"""``seqcut check``."""

from typing import Annotated

import typer

from seqcut.cli import console, flags
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import argument, counted, visible

EXAMPLES = ("seqcut check farm.seqcut --ignore drift",)


def command(
    dataset: flags.DatasetPath,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND[:COLUMN]", help="Accept sentinel, stuck, drift, leak or unseen. Repeatable."),
    ] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Look for sentinels, stuck readings, drift, leaks and unseen categories."""
    from seqcut.api import open

    with console.reporting():
        found = open(dataset).check(ignore or ())
    findings = found["findings"]
    if as_json:
        console.result_json(found)
    else:
        lines: list[tuple[str, ...]] = [
            (f"{f['kind']} in {f['split']}: {f['message']}", f"  try: {f['hint']}") for f in findings
        ]
        console.result("\n".join(visible(line) for pair in lines or [(f"{dataset}: ok",)] for line in pair))
    if findings:
        first = argument(["{kind}:{column}".format(**findings[0])])
        hint = f"mend the data, or accept a finding as in --ignore {first}"
        raise SeqcutError(f"{dataset} has {counted(len(findings), 'finding')}", hint)
