"""``--folds``: the options of each fold, and the folders left by a previous run with more folds."""

import re
from dataclasses import replace

from seqcut.files.folder import Folder, fold_folder
from seqcut.files.names import NAME
from seqcut.messages.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.options.conflicts import checked
from seqcut.options.split import Execution, Options
from seqcut.options.table import REST

MAX_FOLDS = 200  # Each fold holds a lock, and so a file descriptor, until all folds are written.


def options_per_fold(options: Options, count: int, step: int | None) -> list[Options]:
    """Return the options of each of ``count`` folds, which divide either the series or the time.

    Folds by time end ``step`` rows apart, and the last one ends where the data ends.
    """
    if count > MAX_FOLDS:
        raise UsageError(f"--folds is over the limit of {MAX_FOLDS}", "lower --folds")
    if options.chosen:
        raise UsageError("--folds chooses val and test itself", "drop --val-where and --test-where, or --folds")
    if options.splits_whole_series:
        if step:
            raise UsageError("folds of series have no step", "drop --fold-step, or add --split-by time")
        folds = [replace(options, fold_of_series=(number, count)) for number in range(count)]
    elif (options.split[0] == REST or options.in_counts) and any(options.split[1:]):
        options = replace(options, fixed_span=options.in_counts)
        step = _fold_step(options, step)
        folds = [replace(options, fold_ends_sooner=step * later_folds) for later_folds in reversed(range(count))]
    else:
        rows = options.predict or options.steps
        hint = f"give --split rest,{rows},{rows} for folds by time"
        if options.id:
            hint += ", or add --split-by series"
        raise UsageError("--folds needs to know how many rows each fold holds out", hint)
    return list(map(checked, folds))


def fold_number(fold: Options, count: int, step: int | None) -> int:
    """Return the position of a fold's options in the list that ``options_per_fold`` returned."""
    if fold.fold_of_series:
        return fold.fold_of_series[0]
    return count - 1 - fold.fold_ends_sooner // _fold_step(fold, step)


def _fold_step(options: Options, given: int | None) -> int:
    """Return the rows between the ends of folds by time. The default is the size of the last split."""
    return given or options.split[2] or options.split[1]


def surplus_folders(out: str, count: int, execution: Execution) -> list[Folder]:
    """Return the folders in ``out`` that a previous run with more than ``count`` folds has left.

    The caller removes them, since they would be mistaken for folds of this run. Without ``--force`` they are refused.
    """
    with refusing_os_errors(f"write {out}", "give --out a folder that you can write to"):
        names = Folder.at(out).entries()
        matches = [re.fullmatch(r"fold-(\d+)", name) for name in names]
        folders = [fold_folder(out, match[1]) for match in matches if match and int(match[1]) >= count]
        surplus = [folder for folder in folders if folder.is_file(NAME)]
    if NAME in names:
        raise SeqcutError(f"{out} holds a single dataset, not folds", "choose another --out")
    if surplus and not execution.force:
        raise SeqcutError(
            f"{surplus[0].name} is left from a run with more folds", "add --force to remove it, or choose another --out"
        )
    return surplus
