"""Assembling the HTML report, and the summary of a dataset that a notebook shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqcut.files.streams import is_stream
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.locations import base_name
from seqcut.messages.notices import captured, repeat
from seqcut.report import html
from seqcut.report.data import about_datasets, description, splits_grid
from seqcut.report.parts import Section, Topic
from seqcut.report.predictions import about_predictions
from seqcut.scoring.request import ScoreOptions
from seqcut.store.output_file import REPORT, OutputFile, fingerprint
from seqcut.version import __version__


def write_report(
    datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions, series: Sequence[str], path: str, force: bool
) -> None:
    """Write the report of a dataset or of folds, and of any ``given`` predictions. ``series`` names some to draw."""
    if Path(path).suffix.lower() not in (".html", ".htm") and not is_stream(path):
        raise UsageError(f"a report cannot be written to {path}", "end its name with .html")
    output = OutputFile(path, REPORT, fingerprint([opened.manifest for opened in datasets]), force)
    output.check()
    is_empty = given is None or (isinstance(given, list | tuple | dict) and not given)
    has_predictions = not is_empty or asked != ScoreOptions()
    folder = datasets[0].folder.name
    name = base_name(str(Path(folder).parent) if len(datasets) > 1 else folder)
    series = list(map(str, series))
    topics: list[Topic] = []
    with captured() as remarks:
        if has_predictions:
            topics.append(about_predictions(datasets, given, asked, series))
        if asked.actuals is None:  # A log is about other rows than the dataset's, and a recipe has none.
            topics.append(about_datasets(datasets, name, series, is_main_topic=not has_predictions))
    repeat(remarks)
    page = _page(name, topics, [remark.message for remark in remarks])
    output.write(f"{output.mark} -->\n{page.lstrip()}".encode())


def _page(name: str, topics: Sequence[Topic], remarks: list[str]) -> str:
    """Return the HTML of the topics, followed by the ``remarks`` and by what their words mean."""
    sections = [section for topic in topics for section in topic.sections]
    if remarks:
        sections.append(Section("What else is there to know?", items=remarks))
    terms = {word: meaning for topic in topics for word, meaning in topic.terms.items()}
    sections.append(Section("What do the words mean?", terms=terms))
    answer = [sentence for topic in topics for sentence in topic.answer]
    return html.page(sections, name=name, answer=answer, version=__version__)


def summary(opened: OpenedDataset) -> str:
    """Return a dataset's summary as a piece of HTML."""
    splits = splits_grid([opened])
    return html.rendered("summary.html", name=opened.folder.name, description=description(opened), splits=splits)
