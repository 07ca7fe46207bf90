"""Gathering what the stages found into the facts of a manifest."""

from dataclasses import replace

from seqcut.core.options import Options
from seqcut.core.planner import Planner
from seqcut.core.record import record
from seqcut.core.scaler import Scaler
from seqcut.prepare import account, starts, tallies
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.fit.value import Fitted
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.scale.value import Scaled
from seqcut.prepare.shape.value import Roles
from seqcut.store.manifest import ColumnNames, Facts, Split
from seqcut.store.rows import LazyArray


@record
class Prepared:
    """A dataset that is ready to be written."""

    options: Options  # with what the data decided
    planner: Planner
    scaler: Scaler
    rows: dict[str, LazyArray]
    splits: dict[str, Split]  # with no epochs yet
    facts: Facts


def describe(
    cleaned: CleanTable,
    placed: SplitBorders,
    fitted: Fitted,
    rows: Scaled,
    options: Options,
    saved: Roles | None,
    last: bool,
) -> Prepared:
    """Report what was changed and lost, and refuse a split that has no window."""
    info, roles = cleaned.info, cleaned.info.roles
    options = _resolved(options, cleaned, fitted.scaler if saved or options.scaler_from else None)
    options = starts.with_eval_stride(options, cleaned.axis)
    planner, arrays, left_out = starts.choose(rows, options, cleaned.axis)
    short = account.tell_short_series(info.series, rows.index, options, last)
    changes = account.tell_changes({**rows.counts, **left_out, "short_series": short})
    splits = account.describe_splits(cleaned, placed, rows, planner, last)
    splits = tallies.with_tallies(splits, cleaned, rows, planner, fitted.vocabularies)
    starts.tell_locked_phase(options, cleaned.axis)

    # New data may lack the labels, and its predictions still need their names and classes.
    labelled = saved or roles
    columns = ColumnNames(
        time=roles.time[0] if len(roles.time) == 1 else list(roles.time) or None,
        features=list(roles.features),
        targets=list(roles.targets),
        marks=rows.marks,
        static=list(roles.static),
        labels=list(labelled.labels),
        left_out=info.left_out,
    )
    facts = Facts(
        columns=columns,
        time=cleaned.axis.to_json(),
        cleaning=changes,
        missing=cleaned.missing,
        forecast=last,
        ids=info.series.ids,
        integer_label=labelled.integer_label,
        classes=fitted.vocabularies.get(labelled.labels[0]) if labelled.labels else None,
        vocabularies={name: words for name, words in fitted.vocabularies.items() if name not in labelled.labels},
        fill_values=fitted.means.to_json() if fitted.means else None,
    )
    return Prepared(options, planner, fitted.scaler, rows.arrays | arrays, splits, facts)


def _resolved(options: Options, cleaned: CleanTable, reused: Scaler | None) -> Options:
    roles = cleaned.info.roles
    if reused and not roles.by_window:
        options = replace(options, scaler=reused.kind, scale_by="series" if reused.ids else "all")
    return replace(
        options,
        time=roles.time or ("none",),
        features=roles.features,
        target=roles.targets,
        known=roles.known,
        static=roles.static,
        categorical=tuple(name for name in roles.coded if name not in roles.labels),
        id=roles.ids[1:] if roles.grouped else roles.ids,
        group=roles.ids[0] if roles.grouped else None,
        label_column=() if options.label_file else roles.labels,
        log1p=roles.logged,
        zero_fill=roles.zeroed,
        weight=roles.weight[0] if roles.weight else None,
        marks=options.marks if cleaned.axis.clock.kind == "dates" else "none",
    )
