"""Which task a dataset poses."""

from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError
from seqcut.scoring.tasks.classify import Classify
from seqcut.scoring.tasks.forecast import Forecast
from seqcut.scoring.tasks.impute import Impute
from seqcut.scoring.tasks.label_rows import LabelRows
from seqcut.scoring.tasks.regress import Regress
from seqcut.scoring.tasks.task import Task
from seqcut.scoring.windows import ScoredWindows
from seqcut.windows.array_specs import FORECAST, IMPUTE, LABEL_ROWS


def task_of(opened: OpenedDataset, split: str, purpose: str) -> Task:
    """Return a split as something to predict. ``purpose`` names the command, for messages."""
    windows = ScoredWindows(opened, split, purpose)
    if opened.options.task == FORECAST:
        return Forecast(windows)
    if opened.options.task == IMPUTE:
        return Impute(windows)
    if not opened.manifest.columns.labels:
        raise SeqcutError(f"{opened.folder.name} has no y to predict", "split with --predict, or with labels")
    if opened.options.task == LABEL_ROWS:
        return LabelRows(windows)
    if opened.manifest.facts.integer_label:
        return Classify(windows)
    return Regress(windows)
