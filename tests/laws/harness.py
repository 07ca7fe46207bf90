"""Running a law on many examples, and comparing the results of two routes."""

import os
import tempfile
from collections import Counter
from contextlib import chdir, contextmanager

import numpy as np
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

import seqcut
from tests.helpers import assert_same

EXAMPLES = int(os.environ.get("SEQCUT_LAW_EXAMPLES", 150))
SEED = int(os.environ.get("SEQCUT_LAW_SEED", 0))
LARGEST_REFUSED_SHARE = 1 / 3


class Refused(Exception):
    """The example tests nothing, since seqcut refuses it on every route."""


@contextmanager
def may_be_refused():
    """Take a refusal within the block for the end of an example. Anywhere else it breaks the law."""
    try:
        yield
    except seqcut.SeqcutError as error:
        assert error.hint, error.message
        raise Refused(error.message) from error


def both(one, other):
    """Return the results of two routes. A refusal counts only if both refuse."""
    try:
        first = one()
    except seqcut.SeqcutError as error:
        with may_be_refused():
            other()
        raise AssertionError(f"only one route is refused: {error.message}") from error
    return first, other()


def outcome_of(check, arguments):
    """Run one example in a folder of its own, and return whether it held or was refused."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        try:
            check(*arguments)
        except Refused:
            return "refused"
    return "held"


def law(check, *strategies, examples=EXAMPLES):
    """Return a test that calls ``check`` with a value of each strategy, for many examples."""

    def test(record_property):
        outcomes = Counter()

        @seed(SEED)
        @settings(max_examples=examples, deadline=None, database=None, suppress_health_check=list(HealthCheck))
        @given(st.tuples(*strategies))
        def holds(example):
            outcomes[outcome_of(check, example)] += 1

        holds()
        record_property("outcomes", dict(outcomes))
        assert outcomes["refused"] <= LARGEST_REFUSED_SHARE * outcomes.total(), "the law tests too little"

    test.check, test.strategies = check, strategies
    return test


def tensors(dataset):
    """Return every array of each split. Train also gives those of a later epoch."""
    found = {split: dataset.arrays(split) for split in dataset.manifest["splits"]}
    if "train" in found:
        found["train, epoch 3"] = dataset.arrays("train", epoch=3)
    return found


def counts(dataset):
    names = ("rows", "possible_windows", "lost_windows", "series", "classes")
    return {name: {key: split.get(key) for key in names} for name, split in dataset.manifest["splits"].items()}


def assert_same_dataset(found, expected):
    """Two datasets have the same codes, counts and tensors, and the same way back to original units."""
    for key in ("ids", "classes", "vocabularies"):
        assert found.manifest[key] == expected.manifest[key], key
    assert counts(found) == counts(expected), "counts"
    found_tensors, expected_tensors = tensors(found), tensors(expected)
    for split, arrays in expected_tensors.items():
        assert_same(found_tensors[split], arrays)


def is_same_array(one, other):
    return one.dtype == other.dtype and np.array_equal(one, other, equal_nan=one.dtype.kind == "f")
