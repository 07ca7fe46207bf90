import numpy as np

from seqcut.arrow import strings
from seqcut.engine.words import Words


def test_codes_stay_the_same_once_there_are_too_many_words_to_hash_again():
    words, expected, random = Words(), {}, np.random.RandomState(0)
    for _ in range(200):
        block = list(map(str, np.unique(random.randint(5000, size=40))))
        assert words.codes(strings(block)).tolist() == [expected.setdefault(word, len(expected)) for word in block]
    assert words.seen().to_pylist() == list(expected) and len(expected) > 3000
