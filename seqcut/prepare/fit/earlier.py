"""``--like``: holding a new table to the recipe of an earlier one."""

import itertools
from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError
from seqcut.core.hints import Advice, add, drop, use
from seqcut.core.recipe import Recipe, TrainedTimes
from seqcut.core.report import warn
from seqcut.core.scaler import Scaler
from seqcut.core.wording import counted, quote
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.spelling.numbers import Kind, kind
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import numbers, rows_before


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


def settled_scalers(like: Recipe, window_rows: int) -> tuple[Scaler, Scaler | None]:
    """Return the scaler and the means of a recipe, less those of any series that had no whole training window yet."""
    if not like.trained:
        return like.scaler, like.means
    first, last = (np.broadcast_to(times, len(like.ids) or 1) for times in like.trained)
    whole = last >= like.axis.step.advance(np.minimum(first, last.max()), np.full(len(first), window_rows - 1))
    settled = set(itertools.compress(like.ids, whole))

    def of_settled(scaler: Scaler) -> Scaler:
        ids = tuple(name for name in scaler.ids if name in settled)
        rows = [0, *(scaler.rows[name] for name in ids)]
        return replace(scaler, ids=ids, center=scaler.center[rows], scale=scaler.scale[rows])

    return of_settled(like.scaler), like.means and of_settled(like.means)


def with_series_kept(fitted: Scaler, old: Scaler) -> Scaler:
    """Return the scaler in which each series that has its own in the ``old`` one, present or not, keeps it."""
    ids = (*old.ids, *(name for name in fitted.ids if name not in old.rows))
    every = ["", *ids]  # No series has a blank id, so that stands for the row that serves all.
    stays = np.isin(fitted.columns, old.columns) & (np.arange(len(every)) <= len(old.ids))[:, None]
    center, scale = np.where(stays, old.table(fitted.columns, every), fitted.table(fitted.columns, every))
    return replace(fitted, ids=ids, center=center, scale=scale)


def trained_times(cleaned: CleanTable, placed: SplitBorders, like: Recipe | None) -> TrainedTimes:
    """Return when each series was trained on, here or by the earlier dataset. Val and test may not lie there."""
    series, time, (first, stop) = cleaned.info.series, cleaned.table.time, placed.rows("train")
    own = np.arange(len(series)) if series.numbers is None else series.numbers
    never = np.array([[np.iinfo(np.int64).max], [np.iinfo(np.int64).min]])
    span = np.tile(never, len(series.every_id or series))
    if like and like.trained:
        span[:, : max(series.known, 1)] = np.broadcast_arrays(*like.trained)
        _refuse_trained_rows(cleaned, placed, span[:, own])
    has_rows = first < stop
    span[0, own[has_rows]] = np.minimum(span[0, own[has_rows]], time[first[has_rows]])
    span[1, own[has_rows]] = np.maximum(span[1, own[has_rows]], time[stop[has_rows] - 1])
    return TrainedTimes(*(times[:1].tolist() if (times == times[0]).all() else times.tolist() for times in span))


def _refuse_trained_rows(cleaned: CleanTable, placed: SplitBorders, span: Array) -> None:
    table, first, stop = cleaned.table, placed.rows("train")[1], placed.rows("test")[1]

    def seen_before(block: slice) -> Array:
        series, time, rows = table.series[block], table.time[block], numbers(block)
        return (rows >= first[series]) & (rows < stop[series]) & (time >= span[0, series]) & (time <= span[1, series])

    if not (count := passes.count(seen_before, table.narrow_blocks())):
        return
    message = f"{counted(count, 'row')} that the dataset of --like trained or fitted on would lie in val or test"
    if cleaned.axis.clock.kind == "none":  # Rows that have no time may as well be those of another recording.
        warn(f"{message}, if these are the same rows", use("move the borders with", "split", "test_where"))
        return
    advice: list[Advice] = [
        add(refit=True).when("a new model will be trained"),
        "use seqcut apply only to test a model",
    ]
    later = cleaned.edges[:-1] + rows_before(table.time, cleaned.edges, [int(span[1].max()) + 1])[:, 0]
    if len(later := later[later < cleaned.edges[1:]]) and cleaned.axis.clock.kind == "dates":
        clean = table.shown(later[table.time[later].argmin()], cleaned.axis.step).replace(" ", "T")
        advice.insert(0, use("hold out only later rows with", split=clean))
    raise SeqcutError(message, *advice)
