"""Fitting on the observed cells of the training rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError
from seqcut.core.hints import Advice, use
from seqcut.core.recipe import Kept, Recipe, Spelling
from seqcut.core.report import progress
from seqcut.core.scaler import Scaler
from seqcut.core.table_options import TableOptions
from seqcut.core.wording import counted, listing, quote
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.fit import earlier
from seqcut.prepare.fit.scalers import statistics
from seqcut.prepare.fit.training import Training
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.table import passes
from seqcut.prepare.table.words import matched, plain_word, ranked


def fit(cleaned: CleanTable, placed: SplitBorders, options: TableOptions, kept: Kept) -> Recipe:
    """Return the recipe that the training rows give, together with what is ``kept`` of an earlier one."""
    progress("fitting")
    like = kept.like
    if like and not kept.refit:
        old_scaler, old_means = earlier.settled_scalers(like, options.window_rows)
    else:
        old_scaler, old_means = (None, None)
    if like:
        earlier.check_types(cleaned, like)
    table, roles = cleaned.table, cleaned.info.roles
    first, stop = placed.rows("train")
    fits_scaler = options.scaler != "none" and not old_scaler
    if (fits_scaler or (options.missing == "mean" and not old_means)) and (first == stop).all():
        raise _nothing_to_fit_on(len(table), placed)
    training = Training(table, stop, ())
    ids = cleaned.info.series.ids if options.scale_by == "series" else []
    filled = tuple(name for name in roles.inputs if name not in roles.coded)
    scaler = replace(_scaler(cleaned, training, roles.scaled, options.scaler, ids, old_scaler), log1p=roles.logged)
    return Recipe(
        roles=roles,
        axis=cleaned.axis,
        ids=cleaned.info.series.every_id or cleaned.info.series.ids,
        scaler=scaler,
        means=_scaler(cleaned, training, filled, "standard", ids, old_means) if options.missing == "mean" else None,
        vocabularies=_vocabularies(cleaned, training, like),
        spelling=_spelling(cleaned),
        holidays=like.holidays if like else {},
        trained=earlier.trained_times(cleaned, placed, None if kept.refit else like),
        ranges=cleaned.ranges,
    )


def _spelling(cleaned: CleanTable) -> Spelling:
    table, writing = cleaned.table, cleaned.info.writing
    local = (offset := table.offset) is not None and not passes.some(
        lambda block: offset[block] == 0, table.narrow_blocks()
    )
    # A point that nothing proved is what any reader assumes, so it need not be saved.
    marks = {name: marks for name, marks in writing.marks.items() if marks != "."}
    return Spelling(writing.sep, marks, local, [name for name, suffix in writing.suffixes.items() if suffix == "KMB"])


def _vocabulary(cleaned: CleanTable, training: Training, name: str, known: list[str]) -> list[str]:
    """Return the ``known`` words, and then the further categories that training saw. A label counts in all rows."""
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
    seen = sorted(spellings.values())
    return known + [
        word for word, place in zip(seen, matched(seen, known, numbers=True, any_case=True), strict=True) if place < 0
    ]


def _scaler(
    cleaned: CleanTable, training: Training, columns: tuple[str, ...], kind: str, ids: Sequence[str], old: Scaler | None
) -> Scaler:
    """Return a fitted scaler, in which the figures of an ``old`` one stay.

    ``ids`` asks for a scaler of each series too. A series with no training row gets none.
    """
    roles = cleaned.info.roles
    training = replace(training, places=roles.places(columns))
    center, scale = statistics(training, kind)
    if old:
        center, scale = np.where(np.isin(columns, old.columns), old.table(columns), (center, scale))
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
    fitted = Scaler(kind, columns, names, center, scale)
    if old and ids:
        return earlier.with_series_kept(fitted, old)
    return fitted


def _vocabularies(cleaned: CleanTable, training: Training, like: Recipe | None) -> dict[str, list[str]]:
    roles, words = cleaned.info.roles, like.vocabularies if like else {}
    return {
        name: _vocabulary(cleaned, training, name, words.get(name, [])) for name in roles.values if name in roles.coded
    }


def _nothing_to_fit_on(rows: int, placed: SplitBorders) -> SeqcutError:
    reuse: Advice = "" if "train" in placed.splits else use("keep the scaler of another dataset with", "like")
    return SeqcutError(
        f"train has no window and no row to fit on: there {'is' if rows == 1 else 'are'} "
        f"{counted(rows, 'row')}, and --split gives it none",
        use("give train rows with", "split"),
        reuse,
    )
