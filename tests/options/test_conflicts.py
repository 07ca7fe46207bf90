from tests.helpers import assert_same, hourly, panel


def test_a_real_reading_has_to_be_a_number(cut, refusal):
    assert '--not-na cannot be "NA"' in refusal(hourly(50), steps=2, not_na="NA")
    cut(hourly(50), steps=2, not_na=["-99,9", 1e30])


def test_rows_mode_names_each_flag_that_is_in_its_way(refusal):
    assert "hint: drop --steps;" in refusal(hourly(50), mode="rows", steps=4, predict=2)
    assert "hint: drop --predict;" in refusal(hourly(50), mode="rows", predict=2)


def test_rows_that_share_a_time_may_be_kept_where_they_go_into_bins(cut):
    frame = panel({"p": 96, "q": 96})
    for more in ({"gaps": "break"}, {"panel": True}):
        dataset = cut(frame, id="id", steps=2, resample="2h", duplicates="keep", **more)
        assert_same(dataset.arrays(), cut(frame, id="id", steps=2, resample="2h", **more).arrays())
