"""No option escapes the laws."""

import random

from hypothesis import HealthCheck, given, seed, settings

from seqcut.options.split import FLAGS
from tests.laws import forms
from tests.laws.cases import cases
from tests.laws.harness import outcome_of
from tests.laws.options import EXEMPT


def test_every_option_is_drawn_or_exempt_with_a_reason():
    drawn, unmet_forms = set(), {*forms.LONG, *forms.WIDE}

    def add_those_of(form, case):
        if written := form(forms.as_a_grid(case) if form in forms.WIDE else case, random.Random(0)):
            drawn.update(written[1])
            unmet_forms.remove(form)

    @seed(0)
    @settings(max_examples=1000, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(cases())
    def collect(case):
        drawn.update(case.options)
        for form in list(unmet_forms):
            outcome_of(add_those_of, (form, case))

    collect()
    assert not unmet_forms
    assert set(FLAGS) - drawn == set(EXEMPT)
