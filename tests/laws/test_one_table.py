"""One table: the same readings give the same dataset, in whatever form they come."""

import random
from contextlib import contextmanager

import pytest
from hypothesis import strategies as st

from seqcut.engine import sorting, spill
from seqcut.ingest.formats.csv import text
from tests.laws import forms
from tests.laws.cases import cases
from tests.laws.harness import assert_same_dataset, both, law
from tests.laws.tables import SEEDS, one_time_in


@contextmanager
def small_memory():
    """Make a small file take the paths of one that is larger than memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_BYTES", 2000)
        patch.setattr(spill, "SPILL_BYTES", 300)
        patch.setattr(sorting, "SORT_ROWS", 64)
        yield patch


def one_table(case, preferred_forms, is_spilled, seed):
    """The dataset of the plain CSV file is that of the first form which can hold the table."""
    if preferred_forms[0] in forms.WIDE:
        case = forms.as_a_grid(case)
    if case.outline.binned:  # The forms that repeat a time are the likeliest to go wrong in a bin.
        preferred_forms = sorted(
            preferred_forms, key=lambda form: form not in (forms.exports_that_overlap, forms.pivoted)
        )
    case.write()
    written = (form(case, random.Random(seed)) for form in (*preferred_forms, forms.shuffled, forms.frame))
    inputs, options = next(filter(None, written))

    def of_the_form():
        if not is_spilled:
            return case.split(inputs, **options)
        with small_memory():
            return case.split(inputs, **options)

    assert_same_dataset(*both(of_the_form, case.split))


test_one_table = law(
    one_table,
    cases(),
    st.lists(st.sampled_from([*forms.LONG, *forms.WIDE]), min_size=3, max_size=3),
    one_time_in(4),
    SEEDS,
)
