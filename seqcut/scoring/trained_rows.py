"""Guarding against scores on rows that the dataset trained on. A model may know those by heart."""

import numpy as np

from seqcut.arrays import Array
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted
from seqcut.recipe.trained import TrainedTimes
from seqcut.scoring.table import ForecastTable
from seqcut.scoring.windows import ScoredWindows
from seqcut.time.step import time_text


def refuse_trained_rows(windows: ScoredWindows) -> None:
    """Refuse the windows of ``apply`` if any of them predicts a row that the applied dataset trained on."""
    opened = windows.opened
    if "train" in opened.manifest.splits or not (trained := opened.recipe.trained):
        return
    window, whole = windows.design.window, windows.whole
    if opened.manifest.facts.forecast and window.horizon:  # A forecast has nothing to be scored against.
        return
    # These are the rows by which --from chooses windows.
    rows = window.first_forecast(whole.rows) if window.horizon else window.last_input(whole.rows)
    begins, ends = windows.rows["time"][rows], windows.rows["time"][window.stop(whole.rows) - 1]
    first, last = (np.array(times).take(whole.series, mode="clip") for times in trained)
    is_trained = (begins <= last) & (ends >= first) & (first <= last)
    if not is_trained.any():
        return
    advice: list[Advice] = ["apply the dataset only to rows that it did not train on"]
    later = rows[begins > begins[is_trained].max()]
    keeps_most_new_rows = 2 * len(later) > np.count_nonzero(~is_trained)  # It does not if whole series were held out.
    if keeps_most_new_rows and opened.manifest.axis.clock.kind != "none":
        row = later[windows.rows["time"][later].argmin(), None]
        moment = time_text(windows.rows["time"][row], windows.rows.offsets(row), opened.step)[0].replace(" ", "T")
        instead = ", in place of --last or --at" if opened.manifest.facts.forecast else ""
        advice.insert(0, f"run apply again with --from {moment}{instead}")
    message = f"{opened.folder.name} cannot be scored: its windows predict rows that the applied dataset trained on"
    raise SeqcutError(message, *advice)


def warn_of_trained_rows(
    opened: OpenedDataset, trained: TrainedTimes | None, table: ForecastTable, is_scored: Array
) -> None:
    """Warn if a log is scored on rows that the dataset trained on. ``is_scored`` is (windows, steps).

    That is sound only if an earlier model made those forecasts, which the log cannot show. ``trained`` is on the clock
    of the table.
    """
    if not trained:
        return
    series, times = table.windows.series, table.rows.times.instants[table.predicted_rows(table.windows)]
    first, last = (np.array(ends).take(series, mode="clip")[:, None] for ends in trained)
    is_known = series < max(len(opened.manifest.ids), 1)
    is_trained = is_scored & is_known[:, None] & (times >= first) & (times <= last)
    if is_trained.any():
        warn(
            f"{counted(int(is_trained.sum()), 'scored step')} lie among the rows that {table.name} trained on, "
            "which its model may know by heart",
            "unless an earlier model forecast them, skip them with --from",
        )
