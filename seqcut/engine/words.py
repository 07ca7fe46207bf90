"""Text as codes. A table holds the codes, and an Arrow array beside it holds what they stand for."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import pc, strings, to_numpy


class Words:
    """Gives each distinct text a code, in order of appearance."""

    def __init__(self) -> None:
        self._seen = strings([])
        self._many: defaultdict[str, int] | None = None

    def codes(self, words: Any) -> Array:
        """Return the codes of one block's distinct words."""
        # Arrow keeps no hash table between calls, so it serves only while the known words are few beside the new.
        if self._many is None and len(self._seen) <= 4 * len(words) + 1000:
            merged = pa.concat_arrays([self._seen, words]).dictionary_encode()
            known, self._seen = len(self._seen), merged.dictionary
            return to_numpy(merged.indices)[known:]
        if self._many is None:
            counter = itertools.count()
            self._many = defaultdict(counter.__next__, zip(self._seen.to_pylist(), counter, strict=False))
        return np.fromiter(map(self._many.__getitem__, words.to_pylist()), np.int32, len(words))

    def seen(self) -> Any:
        """Return all words, by code."""
        if self._many is None:
            return self._seen
        return strings(self._many)


def natural_order(words: Any) -> Array:
    """Return the order that sorts words with their numbers by value, so that 2 comes before 10."""
    padded = pc.replace_substring_regex(words, "[0-9]+", "0" * 20 + r"\0")
    padded = pc.replace_substring_regex(padded, "0*([0-9]{20,})", r"\1")
    keys = pa.Table.from_arrays([padded, words], ["padded", "word"])
    return to_numpy(pc.sort_indices(keys, sort_keys=[("padded", "ascending"), ("word", "ascending")]))


def ranked(words: Any, used: Array) -> tuple[list[str], Array]:
    """Return the used words, sorted, and for each code its place among them, or -1."""
    order = to_numpy(pc.sort_indices(words))
    order = order[used[order]]
    ranks = np.full(len(words), -1, np.int32)
    ranks[order] = np.arange(len(order))
    return np.array(words.to_pylist(), object)[order].tolist(), ranks


def recoded(codes: Array, table: Array) -> Array:
    """Return ``table[codes]`` for float codes, where NaN stays NaN."""
    return np.append(table, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.int64)]


def plain_word(word: str) -> str:
    """Return one spelling for what exports write in several: 1.0 is 1, as after a column gains a hole, and True is
    true.
    """
    if word.lower() in ("true", "false"):
        return word.lower()
    return re.sub(r"^([+-]?\d+)[.,]0*$", r"\1", word)


def matched(words: Sequence[str], known: Sequence[str], numbers: bool = False, any_case: bool = False) -> Array:
    """Return each word's place among those ``known``, or -1: by its text, else by its plain form, else perhaps by its
    value as one of some ``numbers``, or in ``any_case``. A form that two known words share matches neither.
    """
    exact = {word: place for place, word in enumerate(known)}
    places = np.array([exact.get(word, -1) for word in words], np.int64)
    ways: list[Callable[[str], object]] = [plain_word]
    if numbers:
        ways.append(by_value)
    if any_case:
        ways.append(lambda word: word.strip().casefold())
    for form in ways:
        if len(lacking := np.flatnonzero(places < 0)):
            forms: dict[object, int] = {}
            for place, word in enumerate(known):
                forms[form(word)] = -1 if form(word) in forms else place
            places[lacking] = [forms.get(form(words[place]), -1) for place in lacking.tolist()]
    return places


def by_value(word: str) -> object:
    """Return a number's exact value, or else the word itself."""
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", word):
        return Decimal(word)
    return word
