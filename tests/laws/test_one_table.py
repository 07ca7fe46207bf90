"""One table: the same readings give the same dataset, in whatever form they come."""

import random
from contextlib import contextmanager

import pytest
from hypothesis import strategies as st

from seqcut.engine import sorting, spill
from seqcut.read.csv import text
from tests.laws import forms
from tests.laws.cases import cases
from tests.laws.harness import assert_same_dataset, both, law
from tests.laws.options import columns_named
from tests.laws.tables import Table


@contextmanager
def small_memory():
    """Make a small file take the paths of one that is larger than memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_BYTES", 2000)
        patch.setattr(spill, "SPILL_BYTES", 300)
        patch.setattr(sorting, "SORT_ROWS", 64)
        yield patch


def as_a_grid(case):
    """Return the case as a wide file can hold it: one reading, and a row at every time within each series."""
    if not {"time", "shop", "a"} <= set(case.table.columns):
        return case
    cells = {(row["shop"], row["time"]): row["a"] for row in case.table.rows if row["a"] is not None}
    times, rows = sorted({time for _, time in cells}), []
    for shop in dict.fromkeys(shop for shop, _ in cells):
        own = [time for time in times if (shop, time) in cells]
        rows += [{"time": t, "shop": shop, "a": cells.get((shop, t))} for t in times if own[0] <= t <= own[-1]]

    def needs_more(name, value):
        return (
            name in ("join", "as_of") or columns_named({name: value}) or "b" in str(value).replace("=", ",").split(",")
        )

    options = {name: value for name, value in case.options.items() if not needs_more(name, value)}
    return type(case)(Table(rows), options, case.outline)


def one_table(case, preferred_forms, is_spilled, seed):
    """The dataset of the plain CSV file is that of the first form which can hold the table."""
    if preferred_forms[0] in forms.WIDE:
        case = as_a_grid(case)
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
    st.sampled_from([False, False, False, True]),
    st.integers(0, 99),
)
