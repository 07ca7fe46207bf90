"""The steps from inputs to scaled rows, in order. ``split`` fits as it goes; ``apply`` brings what was fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from seqcut.core.borders import requested
from seqcut.core.errors import SeqcutError, counted, listing, quote
from seqcut.core.index import Index
from seqcut.core.options import Options
from seqcut.core.report import notice, progress
from seqcut.core.scaler import Scaler
from seqcut.core.step import Step
from seqcut.core.tasks import Run
from seqcut.prepare import account, cells, fit, future, marks, scaled
from seqcut.prepare.axis import Axis, Series, arrange, find_step, treat_gaps
from seqcut.prepare.layout import Layout
from seqcut.prepare.read import Reading, attach_labels, read
from seqcut.prepare.roles import Roles
from seqcut.prepare.sources import Source
from seqcut.prepare.timelines import Timelines
from seqcut.store.rows import Streamed


@dataclass(frozen=True)
class Fitted:
    """What is not to be worked out again."""

    scaler: Scaler | None = None
    roles: Roles | None = None
    axis: Axis | None = None
    means: Scaler | None = None
    vocabularies: dict[str, list[str]] | None = None

    def choose(self, layout: Layout, label_file: bool) -> Roles:
        """The saved roles. New data need not have labels."""
        assert self.roles
        if label_file or not any(map(layout.find, self.roles.labels)):
            coded = tuple(name for name in self.roles.coded if name not in self.roles.labels)
            return replace(self.roles, labels=(), coded=coded, integer_label=False)
        return self.roles


@dataclass
class Prepared:
    options: Options  # with what the data decided
    index: Index
    scaler: Scaler
    rows: dict[str, Streamed]
    splits: dict[str, dict[str, Any]]
    facts: dict[str, Any] = field(default_factory=dict)  # more of the manifest


def prepare(
    sources: Sequence[Source],
    labels: Source | None,
    options: Options,
    run: Run,
    saved: Fitted,
    last: bool = False,
) -> Prepared:
    choose = (lambda layout: saved.choose(layout, labels is not None)) if saved.roles else None
    reading = read(sources, options, run, choose)
    if labels:
        attach_labels(reading, labels, options, run, saved.roles)
    left_out = account.tell_columns(reading)

    progress("cleaning")
    clock, series = arrange(reading, options, saved.axis)
    axis = find_step(reading, options, clock, saved.axis)
    options = _resolved(options, reading.roles, axis, saved.scaler)
    widest_gap = treat_gaps(reading, options, axis)
    if last and options.predict:
        future.extend(reading, options, axis, series)
    cells.spread_static(reading, series)
    timelines = Timelines(reading.table, series, axis, options, last)
    if options.group and reading.roles.labels:
        cells.check_group_labels(reading)
    missing = {n: int(c) for n, c in zip(reading.roles.values, cells.count_missing(reading), strict=True) if c}
    reading.changes["missing_cells"] = sum(missing.values())

    progress("fitting")
    splits = requested(options.split)
    training = timelines.training()
    by_series = series.ids if options.scale_by == "series" else []
    vocabularies = fit.code_words(reading, training, saved.vocabularies) | (saved.vocabularies or {})
    _check_training(reading, timelines, options, splits, saved)
    scaler = saved.scaler or fit.fit_scaler(reading, training, options.scaler, by_series)
    _check_scaler(scaler, reading.roles, series)
    means = None
    if options.missing == "mean":
        means = saved.means or fit.fit_scaler(reading, training, "standard", by_series)
    if missing:
        cells.treat_missing(reading, options, axis, means, series)

    index = Index(timelines.runs(), timelines.series, timelines.ticks)
    account.tell_short_series(reading, series, index, options, last)
    changes = account.tell_changes(reading)
    described = account.describe_splits(reading.table, timelines, index, options, axis.step, splits)
    account.check_windows(described, index, options, last, missing, changes.get("gaps", 0), widest_gap)

    roles = reading.roles
    # New data may lack the labels, and its predictions still need their names and classes.
    labelled = saved.roles or roles
    mark_step = Step.parse(options.mark_freq, "--mark-freq") if options.mark_freq else axis.step
    facts = {
        "columns": {
            "time": roles.time[0] if len(roles.time) == 1 else list(roles.time) or None,
            "features": list(roles.features),
            "targets": list(roles.targets),
            "marks": marks.names(options.marks, mark_step) + list(roles.known),
            "static": list(roles.static),
            "labels": list(labelled.labels),
            "left_out": left_out,
        },
        "time": axis.to_json(),
        "cleaning": changes,
        "missing": missing,
        "forecast": last,
        "ids": series.ids,
        "integer_label": labelled.integer_label,
        "classes": vocabularies.get(labelled.labels[0]) if labelled.labels else None,
        "vocabularies": {name: words for name, words in vocabularies.items() if name not in labelled.labels},
        "fill_values": means.to_json() if means else None,
    }
    rows = scaled.streams(reading, options, scaler, series.ids, index, mark_step)
    return Prepared(options, index, scaler, rows, described, facts)


def _resolved(options: Options, roles: Roles, axis: Axis, scaler: Scaler | None) -> Options:
    if scaler:
        options = replace(options, scaler=scaler.kind, scale_by="series" if scaler.ids else "all")
    return replace(
        options,
        time=roles.time or ("none",),
        features=roles.features,
        target=roles.targets,
        known=roles.known,
        static=roles.static,
        categorical=tuple(name for name in roles.coded if name not in roles.labels),
        id=roles.ids[bool(options.group) :],
        group=roles.ids[0] if options.group else None,
        label_column=() if options.label_file else roles.labels,
        marks=options.marks if axis.clock.kind == "dates" else "none",
    )


def _check_training(
    reading: Reading, timelines: Timelines, options: Options, splits: tuple[str, ...], saved: Fitted
) -> None:
    needs_fitting = (options.scaler != "none" and not saved.scaler) or (options.missing == "mean" and not saved.means)
    if needs_fitting and (timelines.ticks[:, 0] == timelines.ticks[:, 1]).all():
        table = reading.table
        span = f"there {'is' if len(table['time']) == 1 else 'are'} {counted(len(table['time']), 'row')}"
        raise SeqcutError(
            f"train has no window and no row to fit on: {span}, and --split gives it none",
            "give train rows with --split" + ", or reuse a scaler with --scaler-from" * ("train" not in splits),
        )


def _check_scaler(scaler: Scaler, roles: Roles, series: Series) -> None:
    fitted = set(scaler.columns)
    if lacking := [name for name in roles.scaled if name not in fitted]:
        raise SeqcutError(
            f"the saved scaler has no column {quote(lacking[0])}",
            f"its columns are {listing(scaler.columns)}; choose among them with --features, or drop --scaler-from",
        )
    if scaler.ids and (unseen := sorted(set(series.ids).difference(scaler.ids))):
        notice(f"{counted(len(unseen), 'series')} not seen in training, and scaled like all: {listing(unseen)}")
