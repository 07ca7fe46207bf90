"""``--like``: holding a new table to the recipe of an earlier one."""

from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError
from seqcut.core.hints import drop, use
from seqcut.core.recipe import Recipe, TrainedTimes
from seqcut.core.report import warn
from seqcut.core.scaler import Scaler
from seqcut.core.wording import counted, quote
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.shape.value import Series
from seqcut.prepare.spelling.numbers import Kind, kind
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import numbers


def check_types(cleaned: CleanTable, like: Recipe) -> None:
    """Refuse a column that held numbers and now holds words, or the other way round."""
    roles, old = cleaned.info.roles, like.roles
    for name in (name for name in roles.values if name in old.values):
        was_words = name in old.coded and not _are_numbers(like.vocabularies[name])
        is_words = name in roles.coded and not _are_numbers(cleaned.info.words[name].to_pylist())
        if was_words != is_words:
            was, now = ("words", "numbers") if was_words else ("numbers", "words")
        elif name in roles.labels and name in old.labels and roles.integer_label != old.integer_label:
            if old.integer_label:
                was, now = ("classes", "quantities")
            else:
                was, now = ("quantities", "classes")
        else:
            continue
        raise SeqcutError(
            f"column {quote(name)} holds {now}, and in the dataset of --like it held {was}",
            "export it as it was before",
            drop("like").then("to begin anew"),
        )


def _are_numbers(words: list[str]) -> bool:
    return all(kind(word) is not Kind.WORD for word in words)


def with_series_kept(fitted: Scaler, old: Scaler, series: Series) -> Scaler:
    """Return the scaler in which each series that the ``old`` one knew, present or not, is scaled as it was."""
    known = set((series.every_id or [])[: series.known])
    ids = (*old.ids, *(name for name in fitted.ids if name not in known and name not in old.rows))
    every = ["", *ids]  # No series has a blank id, so that stands for the row that serves all.
    stays = np.isin(fitted.columns, old.columns) & (np.arange(len(every)) <= len(old.ids))[:, None]
    center, scale = np.where(stays, old.table(fitted.columns, every), fitted.table(fitted.columns, every))
    return replace(fitted, ids=ids, center=center, scale=scale)


def trained_times(cleaned: CleanTable, placed: SplitBorders, like: Recipe | None) -> TrainedTimes:
    """Return when each series was trained on, here or by the earlier dataset. Warn if val or test lies there."""
    series, time, (first, stop) = cleaned.info.series, cleaned.table.time, placed.rows("train")
    own = np.arange(len(series)) if series.numbers is None else series.numbers
    never = np.array([[np.iinfo(np.int64).max], [np.iinfo(np.int64).min]])
    span = np.tile(never, len(series.every_id or series))
    if like and like.trained:
        span[:, : max(series.known, 1)] = np.broadcast_arrays(*like.trained)
        _tell_trained_rows(cleaned, placed, span[:, own])
    has_rows = first < stop
    span[0, own[has_rows]] = np.minimum(span[0, own[has_rows]], time[first[has_rows]])
    span[1, own[has_rows]] = np.maximum(span[1, own[has_rows]], time[stop[has_rows] - 1])
    return TrainedTimes(*(times[:1].tolist() if (times == times[0]).all() else times.tolist() for times in span))


def _tell_trained_rows(cleaned: CleanTable, placed: SplitBorders, span: Array) -> None:
    table, first, stop = cleaned.table, placed.rows("train")[1], placed.rows("test")[1]

    def seen_before(block: slice) -> Array:
        series, time, rows = table.series[block], table.time[block], numbers(block)
        return (rows >= first[series]) & (rows < stop[series]) & (time >= span[0, series]) & (time <= span[1, series])

    if count := passes.count(seen_before, table.narrow_blocks()):
        warn(
            f"{counted(count, 'row')} that the dataset of --like trained or fitted on now lie in val or test, "
            "so a model that goes on from it has seen them",
            use("move the borders with", "split", "test_where"),
        )
