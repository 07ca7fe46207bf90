"""Putting the page together, and the summary that a notebook shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqcut.files.streams import is_stream
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.locations import base_name
from seqcut.messages.notices import captured, repeat
from seqcut.report.data import about_datasets, description, splits_grid
from seqcut.report.models import KEYS, Verdict
from seqcut.report.parts import Section, rendered
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.score import score
from seqcut.store.output_file import REPORT, OutputFile, fingerprint
from seqcut.version import __version__


def write_report(datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions, path: str, force: bool) -> None:
    """Write the report of a dataset or of folds, with the scores of any ``given`` predictions."""
    if Path(path).suffix.lower() not in (".html", ".htm") and not is_stream(path):
        raise UsageError(f"a report cannot be written to {path}", "end its name with .html")
    output = OutputFile(path, REPORT, fingerprint([opened.manifest for opened in datasets]), force)
    output.check()
    has_predictions = given is not None and not (isinstance(given, list | tuple | dict) and not given)
    answer, sections = list[str](), list[Section]()
    with captured() as remarks:
        if has_predictions or asked != ScoreOptions():
            verdict = Verdict(score(datasets, given, asked, KEYS, compare=True))
            answer, sections = verdict.answer(), verdict.sections()
        of_data, data_sections = about_datasets(datasets)
    repeat(remarks)
    if remarks:
        data_sections.append(Section("What else is there to know?", items=[remark.message for remark in remarks]))
    name = base_name(datasets[0].folder.name if len(datasets) == 1 else str(Path(datasets[0].folder.name).parent))
    page = rendered(
        "report.html", name=name, answer=answer + of_data, sections=sections + data_sections, version=__version__
    )
    output.write(f"{output.mark} -->\n{page.lstrip()}".encode(errors="replace"))


def summary(opened: OpenedDataset) -> str:
    """Return a dataset's summary as a piece of HTML."""
    return rendered(
        "summary.html", name=opened.folder.name, description=description(opened), splits=splits_grid([opened])
    )
