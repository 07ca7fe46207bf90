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
    between_gaps = runs.find(steady.table, placed, options.length, None)
    found = between_gaps if filled.usable is None else runs.find(steady.table, placed, options.length, filled.usable)
    index = Index(found, placed.series, placed.timelines)

    calendar = Calendar.of(steady.axis, options)
    arrays = RowArrays(steady, filled, fitted.scaler, codes, options).streams(calendar)
    arrays |= {name: Streamed.of(table) for name, table in index.to_arrays().items()}
    marks = calendar.names() + list(legend.roles.known)
    return Scaled(arrays, marks, index, runs.unbroken(placed), between_gaps, steady.counts + filled.counts)


def _check_scaler(scaler: Scaler, legend: Legend) -> None:
    fitted = set(scaler.columns)
    if lacking := [name for name in legend.roles.scaled if name not in fitted]:
        raise SeqcutError(
            f"the saved scaler has no column {quote(lacking[0])}",
            f"its columns are {listing(scaler.columns)}; choose among them with --features, or drop --scaler-from",
        )
    if scaler.ids and (unseen := sorted(set(legend.series.ids).difference(scaler.ids))):
        notice(f"{counted(len(unseen), 'series')} not seen in training, and scaled like all: {listing(unseen)}")
