"""Choosing the task that a dataset poses, and refusing the options that the task does not use."""

from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.wording import flag_name
from seqcut.scoring.groups import WITHIN_WINDOWS
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.classify import Classify
from seqcut.scoring.tasks.forecast import Forecast
from seqcut.scoring.tasks.impute import Impute
from seqcut.scoring.tasks.label_rows import LabelRows
from seqcut.scoring.tasks.regress import Regress
from seqcut.scoring.tasks.task import Task
from seqcut.scoring.windows import ScoredWindows
from seqcut.windows.array_specs import FORECAST, IMPUTE, LABEL_ROWS


def task_of(opened: OpenedDataset, split: str, purpose: str) -> Task:
    """Return the task that a split of a dataset poses. ``purpose`` names the command, for messages."""
    windows = ScoredWindows(opened, split, purpose)
    if opened.design.task == FORECAST:
        return Forecast(windows)
    if opened.design.task == IMPUTE:
        return Impute(windows)
    if not opened.manifest.columns.labels:
        raise SeqcutError(f"{opened.folder.name} has no y to predict", "split with --predict, or with labels")
    if opened.design.task == LABEL_ROWS:
        return LabelRows(windows)
    if opened.manifest.facts.integer_label:
        return Classify(windows)
    return Regress(windows)


def refuse_unused(task: Task, asked: ScoreOptions) -> None:
    """Refuse an option that has no meaning for a task."""
    names = (
        "quantiles",
        "samples",
        "threshold",
        "plot",
        "bands",
        "total",
        "weight_by",
        "season",
        "cumulative",
        "from_",
    )
    given = [name for name in names if getattr(asked, name) is not None and getattr(asked, name) is not False]
    unused = [flag_name(name) for name in given if name not in task.flags]
    unused += [f"--by {key}" for key in asked.keys if key in WITHIN_WINDOWS and key not in task.divided_by]
    if unused:
        raise UsageError(f"{unused[0]} has no use here, where predictions are ({task.axes})", f"drop {unused[0]}")
