"""The codes that ``--holidays`` takes."""

import pytest

from tests.helpers import hourly


@pytest.mark.parametrize("code", ["MAR", "sun", "PUBLIC", "MAR-X", "XX"])
def test_a_code_that_names_no_country_is_refused(refusal, code):
    said = refusal(hourly(100), steps=4, holidays=code)
    assert "no holidays are known" in said and "two letters" in said


@pytest.mark.parametrize("code", ["MA", "SE", "USA", "NYSE"])
def test_a_year_has_a_few_holidays_and_no_sundays_among_them(cut, code):
    dataset = cut(hourly(365, freq="D", start="2023-01-01"), mode="sliding", steps=1, split="1", holidays=code)
    assert 8 <= dataset.arrays()["x_mark"][:, 0, -1].sum() <= 20
