"""``--like``: holding a new table to the recipe of an earlier one."""

import itertools

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, rows_before
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, add, drop, use
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted, quote
from seqcut.read.numbers import Kind, kind
from seqcut.recipe.borders.placed import SplitBorders
from seqcut.recipe.recipe import Recipe
from seqcut.table.clean.value import CleanTable
from seqcut.table.earlier import TrainedTimes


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


def settled_series(like: Recipe, window_rows: int) -> set[str]:
    """Return the series of a recipe that were fitted on at least one whole training window."""
    if not like.trained:
        return set(like.ids)
    first, last = (np.broadcast_to(times, len(like.ids) or 1) for times in like.trained)
    ends = like.axis.step.advance(np.where(first <= last, first, 0), np.full(len(first), window_rows - 1))
    return set(itertools.compress(like.ids, (first <= last) & (ends <= last)))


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
