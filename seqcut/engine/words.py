"""Text as integer codes. A table holds the codes, and a separate Arrow array holds the word for each code."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import pc, strings, to_numpy


class Words:
    """Gives each distinct text a code, in order of appearance."""

    def __init__(self) -> None:
        self._seen = strings([])
        self._code_by_word: defaultdict[str, int] | None = None

    def codes(self, words: Any) -> Array:
        """Return the codes of one block's distinct words. A word that was not seen before gets the next code."""
        # Arrow keeps no hash table between calls, so it is used only while there are few known words per new one.
        if self._code_by_word is None and len(self._seen) <= 4 * len(words) + 1000:
            merged = pa.concat_arrays([self._seen, words]).dictionary_encode()
            known = len(self._seen)
            self._seen = merged.dictionary
            return to_numpy(merged.indices)[known:]
        if self._code_by_word is None:
            counter = itertools.count()
            self._code_by_word = defaultdict(counter.__next__, zip(self._seen.to_pylist(), counter, strict=False))
        return np.fromiter(map(self._code_by_word.__getitem__, words.to_pylist()), np.int32, len(words))

    def seen(self) -> Any:
        """Return all words as an Arrow array, in the order of their codes."""
        if self._code_by_word is None:
            return self._seen
        return strings(self._code_by_word)


def natural_order(words: Any) -> Array:
    """Return the order that sorts words with their numbers by value, so that 2 comes before 10."""
    padded = pc.replace_substring_regex(words, "[0-9]+", "0" * 20 + r"\0")
    padded = pc.replace_substring_regex(padded, "0*([0-9]{20,})", r"\1")
    keys = pa.Table.from_arrays([padded, words], ["padded", "word"])
    return to_numpy(pc.sort_indices(keys, sort_keys=[("padded", "ascending"), ("word", "ascending")]))


def ranked(words: Any, used: Array) -> tuple[list[str], Array]:
    """Return the used words, sorted, and for each code the index of its word in that list, or -1 if it is unused.

    ``used`` is a mask with one entry for each of the ``words``.
    """
    order = to_numpy(pc.sort_indices(words))
    order = order[used[order]]
    ranks = np.full(len(words), -1, np.int32)
    ranks[order] = np.arange(len(order))
    return np.array(words.to_pylist(), object)[order].tolist(), ranks
