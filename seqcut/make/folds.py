"""``--folds``: the options and the folder of each fold."""

import re
from dataclasses import replace

from seqcut.files.folder import Folder, fold_folder
from seqcut.files.names import NAME
from seqcut.messages.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.options.conflicts import checked
from seqcut.options.split import Execution, Options
from seqcut.options.table import REST

MAX_FOLDS = 200  # Each holds a lock, and so a file descriptor, until all are whole.


def of(options: Options, count: int, step: int | None) -> list[Options]:
    """Return the options of each fold. The last fold by time ends with the data."""
    if count > MAX_FOLDS:
        raise UsageError(f"--folds is over the limit of {MAX_FOLDS}", "lower --folds")
    if options.chosen:
        raise UsageError("--folds chooses val and test itself", "drop --val-where and --test-where, or --folds")
    if options.deals:
        if step:
            raise UsageError("folds of series have no step", "drop --fold-step, or add --split-by time")
        folds = [replace(options, fold_of_series=(number, count)) for number in range(count)]
    elif (options.split[0] == REST or options.in_counts) and any(options.split[1:]):
        options = replace(options, fixed_span=options.in_counts)
        step = _step(options, step)
        folds = [replace(options, fold_ends_sooner=step * sooner) for sooner in reversed(range(count))]
    else:
        rows = options.predict or options.steps
        hint = f"give --split rest,{rows},{rows} for folds by time" + (
            ", or add --split-by series" if options.id else ""
        )
        raise UsageError("--folds needs to know how many rows each fold holds out", hint)
    return list(map(checked, folds))


def number_of(fold: Options, count: int, step: int | None) -> int:
    """Return the place of a fold among those that ``of`` gave."""
    if fold.fold_of_series:
        return fold.fold_of_series[0]
    return count - 1 - fold.fold_ends_sooner // _step(fold, step)


def _step(options: Options, given: int | None) -> int:
    """Return the rows between the ends of folds by time. The default is the size of the last split."""
    return given or options.split[2] or options.split[1]


def surplus(out: str, count: int, execution: Execution) -> list[Folder]:
    """Return the folds of an earlier run that had more. Left there, they would pass for this run's."""
    with refusing_os_errors(f"write {out}", "give --out a folder that you can write to"):
        names = Folder.at(out).entries()
        numbers = [
            match[1] for name in names if (match := re.fullmatch(r"fold-(\d+)", name)) and int(match[1]) >= count
        ]
        found = [folder for number in numbers if (folder := fold_folder(out, number)).is_file(NAME)]
    if NAME in names:
        raise SeqcutError(f"{out} holds a single dataset, not folds", "choose another --out")
    if found and not execution.force:
        raise SeqcutError(
            f"{found[0].name} is left from a run with more folds", "add --force to remove it, or choose another --out"
        )
    return found
