"""Fitting on the observed cells of the training rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError
from seqcut.core.hints import Advice, drop, use
from seqcut.core.recipe import Recipe, Spelling
from seqcut.core.report import progress
from seqcut.core.scaler import Scaler
from seqcut.core.table_options import TableOptions
from seqcut.core.wording import counted, listing, quote
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.fit.scalers import statistics
from seqcut.prepare.fit.training import Training
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.table import passes
from seqcut.prepare.table.words import plain_word, ranked


def fit(cleaned: CleanTable, placed: SplitBorders, options: TableOptions, scaler: Scaler | None) -> Recipe:
    """Return the recipe that the training rows give. A ``scaler`` that is given is reused."""
    progress("fitting")
    table, roles = cleaned.table, cleaned.info.roles
    first, stop = placed.rows("train")
    if ((options.scaler != "none" and not scaler) or options.missing == "mean") and (first == stop).all():
        reuse: Advice = "" if "train" in placed.splits else use("reuse a scaler with", "scaler_from")
        raise SeqcutError(
            f"train has no window and no row to fit on: there {'is' if len(table) == 1 else 'are'} "
            f"{counted(len(table), 'row')}, and --split gives it none",
            use("give train rows with", "split"),
            reuse,
        )
    training = Training(table, stop, ())
    by_series = bool(scaler.ids) if scaler else options.scale_by == "series"
    ids = cleaned.info.series.ids if by_series else []
    if scaler and set(scaler.log1p).intersection(roles.inputs) != set(roles.logged):
        hint = use("give", log1p=scaler.log1p) if scaler.log1p else drop("log1p")
        raise SeqcutError("the saved scaler was fitted under another --log1p", hint, drop("scaler_from"))
    filled = tuple(name for name in roles.inputs if name not in roles.coded)
    return Recipe(
        roles=roles,
        axis=cleaned.axis,
        ids=cleaned.info.series.ids,
        spelling=_spelling(cleaned),
        holidays={},
        scaler=scaler or replace(_scaler(cleaned, training, roles.scaled, options.scaler, ids), log1p=roles.logged),
        means=_scaler(cleaned, training, filled, "standard", ids) if options.missing == "mean" else None,
        vocabularies={name: _vocabulary(cleaned, training, name) for name in roles.values if name in roles.coded},
    )


def _spelling(cleaned: CleanTable) -> Spelling:
    table, writing = cleaned.table, cleaned.info.writing
    local = (offset := table.offset) is not None and not passes.some(
        lambda block: offset[block] == 0, table.narrow_blocks()
    )
    # A point that nothing proved is what any reader assumes, so it need not be saved.
    return Spelling(writing.sep, {name: marks for name, marks in writing.marks.items() if marks != "."}, local)


def _vocabulary(cleaned: CleanTable, training: Training, name: str) -> list[str]:
    """The categories that training saw; or, for a label, the classes of all rows."""
    roles, words = cleaned.info.roles, cleaned.info.words[name]
    if name in roles.labels:
        training = Training(replace(cleaned.table, trainable=None), cleaned.edges[1:], ())
    column, count = replace(training, places=roles.places([name])), len(words)

    def held(block: slice) -> Array:
        cells, marks = column.block(block)[1], np.zeros(count, bool)
        marks[cells[~np.isnan(cells)].astype(int)] = True
        return marks

    used = passes.total(held, cleaned.table.blocks(), np.logical_or)
    # Files that are stacked may write one category in two ways.
    spellings = {plain_word(word): word for word in reversed(ranked(words, used)[0])}
    return sorted(spellings.values())


def _scaler(cleaned: CleanTable, training: Training, columns: tuple[str, ...], kind: str, ids: Sequence[str]) -> Scaler:
    """``ids`` asks for a scaler per series too. Series with no training row get no entry."""
    roles = cleaned.info.roles
    training = replace(training, places=roles.places(columns))
    center, scale = statistics(training, kind)
    if unseen := [name for name, value in zip(columns, center[0], strict=True) if np.isnan(value)]:
        raise SeqcutError(
            f"no training row has a value in {listing(unseen)}, so there is nothing to fit",
            use("leave the column out with", "exclude"),
            use("give train more rows with", "split"),
        )
    names: tuple[str, ...] = ()
    if ids and kind != "none":
        own_center, own_scale = statistics(replace(training, by_series=True), kind)
        # Scaled by its own series, a static column would be 0 everywhere.
        shared = np.isnan(own_center) | np.isin(columns, roles.static)
        seen = ~shared.all(axis=1)
        names = tuple(np.array(ids, object)[seen])
        center = np.vstack([center, np.where(shared, center, own_center)[seen]])
        scale = np.vstack([scale, np.where(shared, scale, own_scale)[seen]])
    if not (finite := np.isfinite([center, scale]).all(axis=(0, 1))).all():
        raise SeqcutError(
            f"the values in column {quote(columns[finite.argmin()])} are too large to scale",
            use("declare them with", "na").when("they stand for missing readings"),
        )
    return Scaler(kind, columns, names, center, scale)
