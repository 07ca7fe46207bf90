from tests.helpers import hourly


def test_a_real_reading_has_to_be_a_number(cut, refusal):
    assert '--not-na cannot be "NA"' in refusal(hourly(50), steps=2, not_na="NA")
    cut(hourly(50), steps=2, not_na=["-99,9", 1e30])


def test_rows_mode_names_each_flag_that_is_in_its_way(refusal):
    assert "hint: drop --steps;" in refusal(hourly(50), mode="rows", steps=4, predict=2)
    assert "hint: drop --predict;" in refusal(hourly(50), mode="rows", predict=2)
