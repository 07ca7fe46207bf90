"""``seqcut check``."""

from typing import Annotated

from seqcut.cli import console, flags
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import without_secrets
from seqcut.messages.wording import argument, counted, visible

EXAMPLES = ("seqcut check farm.seqcut --ignore drift",)


def command(
    dataset: flags.DatasetPath,
    ignore: Annotated[
        list[str] | None,
        flags.option(
            metavar="KIND[:COLUMN]",
            help="Accept the findings of one kind: sentinel, stuck, drift, leak or unseen. Repeatable.",
        ),
    ] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Look for faults in a dataset's values: codes such as -999, stuck sensors, drift, leaks and new categories."""
    from seqcut.api import open

    with console.reporting():
        report = open(dataset).check(ignore or ())
    findings = report["findings"]
    if as_json:
        console.result_json(report)
    elif findings:
        lines = []
        for finding in findings:
            lines.append(f"{finding['kind']} in {finding['split']}: {finding['message']}")
            lines.append(f"  try: {finding['hint']}")
        console.result("\n".join(map(visible, lines)))
    else:
        console.result(visible(f"{without_secrets(dataset)}: ok"))
    if findings:
        first = argument(["{kind}:{column}".format(**findings[0])])
        hint = f"mend the data, or accept a finding as in --ignore {first}"
        raise SeqcutError(f"{dataset} has {counted(len(findings), 'finding')}", hint)
