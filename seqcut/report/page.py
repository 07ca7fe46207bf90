"""Assembling the HTML report, and the summary of a dataset that a notebook shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqcut.files.streams import is_stream
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.locations import base_name
from seqcut.messages.notices import captured, repeat
from seqcut.report.data import about_datasets, description, splits_grid
from seqcut.report.models import GROUPING_KEYS, ModelReport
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
    is_empty = isinstance(given, list | tuple | dict) and not given
    has_predictions = given is not None and not is_empty
    answer: list[str] = []
    sections: list[Section] = []
    with captured() as remarks:
        if has_predictions or asked.actuals is not None or asked != ScoreOptions():
            scored = score(datasets, given, asked, GROUPING_KEYS, compare=True)
            if any(scores.get("scored") == 0 for scores in scored.report.values()):
                raise SeqcutError(
                    "no forecast has an actual value yet, so there is nothing to report", "give --actuals later rows"
                )
            model_report = ModelReport(scored)
            answer = model_report.answer()
            sections = model_report.sections()
        # A log is about other rows than the dataset's, and a recipe has none.
        data_answer, data_sections = about_datasets(datasets) if asked.actuals is None else ([], [])
    repeat(remarks)
    if remarks:
        data_sections.append(Section("What else is there to know?", items=[remark.message for remark in remarks]))
    folder = datasets[0].folder.name
    if len(datasets) > 1:
        folder = str(Path(folder).parent)  # the folder that holds the folds
    name = base_name(folder)
    page = rendered(
        "report.html", name=name, answer=answer + data_answer, sections=sections + data_sections, version=__version__
    )
    output.write(f"{output.mark} -->\n{page.lstrip()}".encode(errors="replace"))


def summary(opened: OpenedDataset) -> str:
    """Return a dataset's summary as a piece of HTML."""
    return rendered(
        "summary.html", name=opened.folder.name, description=description(opened), splits=splits_grid([opened])
    )
