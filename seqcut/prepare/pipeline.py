"""The stages from input files to scaled rows, in order."""

from collections.abc import Sequence
from functools import partial

from seqcut.core.axis import Axis
from seqcut.core.options import Options
from seqcut.core.record import record
from seqcut.core.scaler import Scaler
from seqcut.prepare.clean.stage import clean
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.describe import Prepared, describe
from seqcut.prepare.fit.stage import fit
from seqcut.prepare.fit.value import Fitted
from seqcut.prepare.place.stage import place
from seqcut.prepare.read.sources import Inputs
from seqcut.prepare.read.stage import read
from seqcut.prepare.scale.stage import scale
from seqcut.prepare.shape.design import design
from seqcut.prepare.shape.stage import shape
from seqcut.prepare.shape.value import Roles


@record
class Saved:
    """What is not to be worked out again. ``split`` brings at most a scaler; ``apply`` brings all the rest."""

    scaler: Scaler | None = None
    roles: Roles | None = None
    axis: Axis | None = None
    ids: Sequence[str] = ()
    fitted: Fitted | None = None
    last: bool = False  # only each series' last window is wanted, to forecast beyond its end
    since: str | None = None  # only the windows that forecast from this moment on


def tidy(inputs: Inputs, options: Options, saved: Saved) -> CleanTable:
    """The stages that know nothing of the splits."""
    # Cells become typed columns.
    raw = read(inputs, options, partial(design, options=options, saved=saved.roles))
    # One long table, in which each column has its role.
    table = shape(raw, options, saved.axis.clock if saved.axis else None, saved.ids, saved.last)
    del raw  # Its scratch files go with it.
    # Sorted, one row a step, with the gaps known.
    return clean(table, options, saved.axis, saved.last)


def finish(cleaned: CleanTable, options: Options, saved: Saved) -> Prepared:
    """The stages that depend on the splits."""
    # The borders of the splits.
    placed = place(cleaned, options, saved.last, saved.since)
    # The scaler, the vocabularies and the fill values.
    fitted = saved.fitted or fit(cleaned, placed, options, saved.scaler)
    # Filled, scaled and marked, and the runs.
    rows = scale(cleaned, placed, fitted, options)
    # The account of it all, for the manifest.
    return describe(cleaned, placed, fitted, rows, options, saved.roles, saved.last)
