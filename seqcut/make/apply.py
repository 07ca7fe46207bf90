"""``apply``: prepare new data with the columns, the scaler and the options of an existing dataset."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, cast

from seqcut.engine import passes
from seqcut.engine.spill import without_spilling
from seqcut.engine.threads import threads
from seqcut.files.folder import Folder
from seqcut.ingest.formats.sources import listed
from seqcut.load.opened import OpenedDataset
from seqcut.make.build import build
from seqcut.make.from_files import Transforming
from seqcut.make.other_files import changes_for_other_files
from seqcut.make.request import Built, Request
from seqcut.make.trial import trying_hints
from seqcut.make.versions import gaps_are_unissued_rows
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import choose
from seqcut.messages.notices import offering, warn
from seqcut.messages.wording import flag_name
from seqcut.options.conflicts import checked
from seqcut.options.resolve import OF_FOLDS, OVERRULING, asked, execution, for_memory, overruling
from seqcut.options.split import APPLY_OPTIONS, FLAGS, Options
from seqcut.options.values import moment, normalise
from seqcut.recipe.transforms.fill import Fill
from seqcut.store.manifest import Applied, Manifest
from seqcut.store.memory import MemoryFolder
from seqcut.table.table import Table

_ADDED_TO_THE_SAVED = ("na", "not_na", "suffix", "rename")
_OPTIONS_FOR_HINTS = {"at", *APPLY_OPTIONS, *(FLAGS[name].opposite for name in APPLY_OPTIONS)}


def apply(
    opened: OpenedDataset,
    inputs: Any,
    last: bool,
    since: Any,
    at: Any,
    given: Mapping[str, Any],
    in_memory: bool = False,
) -> Built:
    """Build a dataset from new ``inputs`` with the recipe of the ``opened`` dataset, and return it.

    At most one of ``last``, ``since`` and ``at`` may choose the windows. They stand for ``--last``, ``--from`` and
    ``--at``. ``given`` holds further options: how to read the data, treat gaps and missing cells, and write the result.
    If ``given`` has no ``out``, then ``in_memory`` allows the new dataset to be kept in memory.
    """
    values = normalise(given)
    inputs = listed(inputs)
    if sum([last, since is not None, at is not None]) > 1:
        raise UsageError("--last, --from and --at each choose the windows, so only one can be given", "drop the others")
    _check_given_options(opened, values)
    out = values.get("out", "")
    if not (out or in_memory or values.get("dry_run")):
        raise UsageError("apply needs a folder for the new dataset", "add --out DIR")
    if out and os.path.realpath(out) == os.path.realpath(opened.folder.name):
        raise UsageError("--out is the dataset that is being applied", "give --out another folder")
    if since is not None:
        since = moment(since, "--from")
    if at is not None:
        at = moment(at, "--at")
    applied = Applied(opened.manifest.checksum, last, since, at)
    in_memory = in_memory and not out
    with trying_hints(inputs, lambda more: _apply(opened, inputs, applied, values | normalise(more), in_memory)):
        return _apply(opened, inputs, applied, values, in_memory)


def _apply(
    opened: OpenedDataset, inputs: list[Any], applied: Applied, values: dict[str, Any], in_memory: bool
) -> Built:
    """Build the new dataset from checked arguments. This is also the run with which a hint is tried."""
    with ExitStack() as stack:
        if in_memory:
            values = {"jobs": 1} | for_memory(values)
            stack.enter_context(without_spilling())
        stack.enter_context(
            offering(_OPTIONS_FOR_HINTS, "mend the new data: apply keeps the options that the dataset was made with")
        )
        folder = MemoryFolder() if in_memory else Folder.at(values.get("out", ""))
        wanted = {folder: _options_for_new_data(opened, values, applied.forecasts, inputs)}
        asked_by_dataset = {
            name: value for name, value in opened.manifest.asked.items() if name not in OF_FOLDS + OVERRULING
        }
        request = Request(wanted, execution(values), asked_by_dataset | asked(values) | overruling(values), applied)
        maker = Transforming(inputs, request, stack, opened, carries_forward=values.get("missing") == "ffill")
        return build(request, maker)[0]


def table_of_new_rows(opened: OpenedDataset, inputs: Any, given: Mapping[str, Any]) -> Table:
    """Return new ``inputs`` as ``apply`` reads and cleans them, but neither scaled nor cut.

    Short gaps get empty rows where the dataset's windows need every step, so that rows can be counted as steps.
    """
    from seqcut.ingest.pipeline import ingest
    from seqcut.make.inputs import open_tables

    inputs, design = listed(inputs), opened.design
    with (
        ExitStack() as stack,
        without_spilling(),
        threads(None) as executor,
        passes.run_by(passes.PassRunner(executor)),
    ):
        options = _options_for_new_data(opened, normalise(given), False, inputs)
        of_table = replace(options.for_table(), may_list_coming_rows=True)
        if not (design.ignores_gaps or design.roles.zeroes_what_is_predicted):
            gaps = "break" if opened.step.closed else "fill"
            of_table = replace(of_table, gaps=gaps, max_fill=design.window.length)
        return ingest(open_tables(inputs, options, stack), of_table, opened.recipe.for_new_data().settings).table


def _check_given_options(opened: OpenedDataset, values: dict[str, Any]) -> None:
    """Refuse options that ``apply`` cannot change, and options that need something which the dataset lacks."""
    if fixed := [name for name in values if name not in APPLY_OPTIONS]:
        raise UsageError(f"apply keeps the dataset's {flag_name(fixed[0])}", "drop it, or split again")
    if values.get("label_file") and not opened.manifest.columns.labels:
        raise UsageError(f"{opened.folder.name} has no labels", "drop --label-file")
    if "hide" in values and opened.manifest.options.hide is None:
        raise UsageError(f"{opened.folder.name} was made without --hide", "drop --hide, or recut it first")
    if values.get("missing") == "mean" and not cast(Fill, opened.recipe.find(Fill)).means:
        raise UsageError(f"{opened.folder.name} has no means to fill with", choose("missing", "ffill", "keep"))
    if (zone := opened.manifest.axis.clock.zone) and values.get("tz", zone) != zone:
        warn(
            f"marks and bins follow the clock of {values['tz']}, and those of the dataset follow that of {zone}",
            "to keep that clock, write the times with their offset, such as +00:00, and give no zone",
        )


def _options_for_new_data(opened: OpenedDataset, values: dict[str, Any], forecasts: bool, inputs: list[Any]) -> Options:
    """Return the dataset's options, adapted to new data and overridden by the given ``values``.

    ``forecasts`` is true under ``--last`` and ``--at``, which ask for one window of each series.
    """
    saved = opened.manifest.options.for_new_data()
    changes = _label_changes(saved, values) | _gap_changes(saved, values, opened.manifest)
    if forecasts:
        changes = _last_window_changes(saved) | changes
    if saved.scale_by == "series" and not saved.id:
        changes["scale_by"] = "all"
    # Giving --missing, --dtype or --id accepts data that would otherwise be refused. The dataset has passed those
    # checks, so the three count as given.
    given = {*values, "missing", "dtype", "id"}
    if "preset" in opened.manifest.asked:
        given.add("preset")
    changes["given"] = frozenset(given)
    changes |= changes_for_other_files(saved, values, inputs, opened.folder.name, _tables_of_labels(opened))
    changes |= {name: value for name, value in values.items() if hasattr(saved, name)}
    changes |= {name: (*getattr(saved, name), *values[name]) for name in _ADDED_TO_THE_SAVED if name in values}
    return checked(replace(saved, **changes))


def _tables_of_labels(opened: OpenedDataset) -> list[str]:
    """Return the joined files that give the dataset nothing but labels, which new data need not have."""
    labels, joins = set(opened.design.roles.labels), opened.recipe.settings.joins
    files = zip(opened.manifest.options.join, joins, strict=False)  # An early release saved no settings of joins.
    return [name for name, join in files if join.own_columns and set(join.own_columns) <= labels]


def _label_changes(saved: Options, values: dict[str, Any]) -> dict[str, Any]:
    """Return the option changes needed if the new labels come from a file, or if there is no label column."""
    if values.get("label_file"):
        return {"label_column": ()}
    if not saved.label_column:
        return {"label_rule": "last", "label_type": None}
    return {}


def _gap_changes(saved: Options, values: dict[str, Any], manifest: Manifest) -> dict[str, Any]:
    """Return the option changes that follow from how gaps in the new data are treated."""
    changes: dict[str, Any] = {}
    if values.get("gaps") == "fill" and saved.missing == "drop":
        changes["missing"] = "ffill"
    if gaps_are_unissued_rows(manifest):
        changes["gaps"] = "fill"
    if values.get("gaps", "ignore") != "ignore" and saved.duplicates == "keep":
        changes["duplicates"] = "error"
    return changes


def _last_window_changes(saved: Options) -> dict[str, Any]:
    """Return the option changes that keep the last window of each series, whatever its time and its labels."""
    changes: dict[str, Any] = {"origin": None}
    if saved.label_rule == "pure":
        changes["label_rule"] = "last"
    if saved.min_steps and not saved.predict:  # The last rows also hold padded windows that end sooner.
        changes |= {"origin": "end", "mode": "sliding", "stride": 1, "eval_stride": 1, "offset": 0}
    return changes
