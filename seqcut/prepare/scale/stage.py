"""From a steady table and what was fitted to the rows of a dataset."""

from seqcut.core.errors import SeqcutError, counted, listing, quote
from seqcut.core.index import Index
from seqcut.core.options import Scaling
from seqcut.core.report import notice
from seqcut.core.scaler import Scaler
from seqcut.prepare.clean.value import Steady
from seqcut.prepare.fit.value import Fitted
from seqcut.prepare.place.value import Placed
from seqcut.prepare.scale import runs
from seqcut.prepare.scale.arrays import RowArrays
from seqcut.prepare.scale.codes import code_tables
from seqcut.prepare.scale.labels import of_windows
from seqcut.prepare.scale.marks import Calendar
from seqcut.prepare.scale.missing import treat_missing
from seqcut.prepare.scale.value import Scaled
from seqcut.prepare.shape.value import Legend
from seqcut.store.rows import Streamed


def scale(steady: Steady, placed: Placed, fitted: Fitted, options: Scaling) -> Scaled:
    """The arrays are computed only as they are written."""
    legend = steady.legend
    codes = code_tables(steady, fitted.vocabularies)
    _check_scaler(fitted.scaler, legend)
    filled = treat_missing(steady, options, fitted.means)
    shortest = options.length - options.padding
    between_gaps = runs.find(steady.table, placed, shortest, None)
    found = between_gaps if filled.usable is None else runs.find(steady.table, placed, shortest, filled.usable)
    index = Index(found, placed.series, placed.timelines)

    calendar = Calendar.of(steady.axis, options)
    rows, table = RowArrays(steady, filled, fitted.scaler, codes, options), steady.table
    if legend.roles.labels and not legend.roles.integer_label:
        _refuse_what_needs_classes(options)
    labels = of_windows(rows.labels(), found, options.steps, options.label_rule) if legend.roles.labels else None
    judged = {"weights": rows.weights() if legend.roles.weight else None, "trainable": table.trainable}
    arrays = rows.streams(calendar, labels) | {name: Streamed.of(a) for name, a in judged.items() if a is not None}
    judged |= {"labels": labels, "time": table.time, "utc_offset": table.offset}
    arrays |= {name: Streamed.of(table) for name, table in index.to_arrays().items()}
    marks = calendar.names() + list(legend.roles.known)
    counts = steady.counts + filled.counts
    whole = {name: array for name, array in judged.items() if array is not None}
    return Scaled(arrays, whole, marks, index, runs.unbroken(placed), between_gaps, filled.unfilled, counts)


def _refuse_what_needs_classes(options: Scaling) -> None:
    if options.balance == "class" or options.label_rule in ("majority", "pure"):
        asked = "--balance class" if options.balance == "class" else f"--label-rule {options.label_rule}"
        raise SeqcutError(
            f"{asked} needs classes, and the labels are numbers", "give one label, with --label-type class"
        )


def _check_scaler(scaler: Scaler, legend: Legend) -> None:
    fitted = set(scaler.columns)
    if lacking := [name for name in legend.roles.scaled if name not in fitted]:
        raise SeqcutError(
            f"the saved scaler has no column {quote(lacking[0])}",
            f"its columns are {listing(scaler.columns)}; choose among them with --features, or drop --scaler-from",
        )
    if scaler.ids and (unseen := sorted(set(legend.series.ids).difference(scaler.ids))):
        notice(f"{counted(len(unseen), 'series')} not seen in training, and scaled like all: {listing(unseen)}")
