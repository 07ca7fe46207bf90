"""From a cleaned table and what was fitted to the rows of a dataset."""

from seqcut.core.errors import SeqcutError
from seqcut.core.hints import drop, use
from seqcut.core.index import Index
from seqcut.core.options import Scaling
from seqcut.core.report import notice
from seqcut.core.scaler import Scaler
from seqcut.core.wording import counted, listing, quote
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.fit.value import Fitted
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.scale import runs
from seqcut.prepare.scale.arrays import RowArrays
from seqcut.prepare.scale.codes import code_tables
from seqcut.prepare.scale.labels import of_windows
from seqcut.prepare.scale.marks import Calendar
from seqcut.prepare.scale.missing import treat_missing
from seqcut.prepare.scale.value import Scaled
from seqcut.prepare.shape.value import TableInfo
from seqcut.store.rows import LazyArray


def scale(cleaned: CleanTable, placed: SplitBorders, fitted: Fitted, options: Scaling) -> Scaled:
    """The arrays are computed only as they are written."""
    info = cleaned.info
    codes = code_tables(cleaned, fitted.vocabularies)
    _check_scaler(fitted.scaler, info)
    filled = treat_missing(cleaned, options, fitted.means)
    shortest = options.window.shortest_run
    between_gaps = runs.find(cleaned.table, placed, shortest, None)
    found = between_gaps if filled.usable is None else runs.find(cleaned.table, placed, shortest, filled.usable)
    index = Index(found, placed.series, placed.timelines)

    calendar = Calendar.of(cleaned.axis, options)
    rows, table = RowArrays(cleaned, filled, fitted.scaler, codes, options), cleaned.table
    if info.roles.labels and not info.roles.integer_label:
        _refuse_what_needs_classes(options)
    labels = of_windows(rows.labels(), found, options.steps, options.label_rule) if info.roles.labels else None
    judged = {"weights": rows.weights() if info.roles.weight else None, "trainable": table.trainable}
    arrays = rows.streams(calendar, labels) | {name: LazyArray.of(a) for name, a in judged.items() if a is not None}
    judged |= {"labels": labels, "time": table.time, "utc_offset": table.offset}
    arrays |= {name: LazyArray.of(table) for name, table in index.to_arrays().items()}
    marks = calendar.names() + list(info.roles.known)
    counts = cleaned.counts + filled.counts
    whole = {name: array for name, array in judged.items() if array is not None}
    return Scaled(arrays, whole, marks, index, runs.unbroken(placed), between_gaps, filled.unfilled, counts)


def _refuse_what_needs_classes(options: Scaling) -> None:
    if options.balance == "class" or options.label_rule in ("majority", "pure"):
        asked = "--balance class" if options.balance == "class" else f"--label-rule {options.label_rule}"
        raise SeqcutError(
            f"{asked} needs classes, and the labels are numbers", use("give one label, with", label_type="class")
        )


def _check_scaler(scaler: Scaler, info: TableInfo) -> None:
    fitted = set(scaler.columns)
    if lacking := [name for name in info.roles.scaled if name not in fitted]:
        raise SeqcutError(
            f"the saved scaler has no column {quote(lacking[0])}",
            use(f"choose among {listing(scaler.columns)} with", "features"),
            drop("scaler_from"),
        )
    if scaler.ids and (unseen := sorted(set(info.series.ids).difference(scaler.ids))):
        notice(f"{counted(len(unseen), 'series')} not seen in training, and scaled like all: {listing(unseen)}")
