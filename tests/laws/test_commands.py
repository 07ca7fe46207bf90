"""The laws read hints as a user does. If they read too little, they would test nothing."""

import pytest

from tests.laws.commands import changes_in


@pytest.mark.parametrize(
    ("hint", "changes"),
    [
        ("choose --duplicates first, last or mean", [{"duplicates": how} for how in ("first", "last", "mean")]),
        (
            "fill it with --gaps fill --missing ffill; or drop --strict",
            [{"gaps": "fill", "missing": "ffill"}, {"strict": None}],
        ),
        (
            'add --na "off line" to treat it as missing, or add --skip-bad-rows',
            [{"na": "off line"}, {"skip_bad_rows": True}],
        ),
        ("add --dayfirst or --monthfirst", [{"dayfirst": True}, {"dayfirst": False}]),
        ("leave the column out with --features a; or try --resample D", [{"features": "a"}, {"resample": "D"}]),
        ("lower --steps or --predict; or add --id COL; or give --split fractions", []),
    ],
)
def test_a_hint_is_read_as_the_changes_that_it_spells_out(hint, changes):
    assert changes_in(hint) == changes
