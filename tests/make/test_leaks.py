"""Leaks that the defaults prevent: through a label's table, through subjects, in ``score`` and in ``mix``."""

import re

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import assert_same, hourly, panel

RANDOM = np.random.default_rng(1)  # With the seed of ``stays``, new values could repeat the trained ones.


def test_the_other_columns_of_a_labels_table_are_features_only_if_named(cut, saved):
    stays = pd.DataFrame({"id": np.repeat(range(40), 8), "t": np.tile(range(8), 40), "hr": RANDOM.normal(size=320)})
    outcomes = saved(pd.DataFrame({"id": range(40), "days": RANDOM.normal(size=40), "died": [0, 1] * 20}))
    ages = saved(pd.DataFrame({"id": range(40), "age": RANDOM.normal(size=40)}))
    options = {"id": "id", "time": "t", "join": [outcomes, ages], "label_column": "died", "steps": 8}
    columns = cut(stays, **options).manifest["columns"]
    assert columns["features"] == ["hr", "age"] and columns["left_out"] == {"days": "outcome"}
    assert cut(stays, **options, features="hr,days").manifest["columns"]["features"] == ["hr", "days"]
    assert cut(stays, **options, static="days").manifest["columns"]["static"] == ["days"]


def visits(column, as_text, shuffled):
    subject = np.arange(30).repeat(5)
    frame = pd.DataFrame({"height": subject + RANDOM.random(150) / 10, "ill": subject % 2})
    frame[column] = [f"p{number}" for number in subject] if as_text else subject + 100
    return frame.sample(frac=1, random_state=0) if shuffled else frame


@pytest.mark.parametrize(
    ("column", "as_text", "shuffled"),
    [("who", True, False), ("patient", True, True), ("Subject_ID", False, True), ("plant_id", False, False)],
)
def test_rows_of_one_subject_are_not_dealt_to_several_splits(cut, refusal, column, as_text, shuffled):
    frame, options = visits(column, as_text, shuffled), {"mode": "rows", "label_column": "ill", "scaler": "none"}
    assert f"--id {column}" in refusal(frame, **options)
    dataset = cut(frame, **options, id=column)
    train, test = (set(dataset.arrays(split)["x"][:, 0].astype(int)) for split in ("train", "test"))
    assert test and train.isdisjoint(test)
    for without_it in ({"exclude": column}, {"features": "height"}):
        assert f"--id {column}" in refusal(frame, **options, **without_it)
    accepted = cut(frame, **options, id="none")
    assert len(accepted.apply(frame).arrays("test")["x"]) == 150
    cut(frame, **options, split="1")


def test_rows_that_share_only_a_category_are_dealt(cut):
    frame = visits("colour", True, True).assign(region=np.repeat(list("abc"), 50), shop_id=RANDOM.integers(0, 9, 150))
    frame["patient"] = [f"p{number}" for number in range(150)]
    assert len(cut(frame, mode="rows", label_column="ill").arrays("test")["x"]) == 30


def scoring_refusal(applied):
    with pytest.raises(seqcut.SeqcutError, match="trained on") as refusal:
        applied.score()
    return refusal.value.hint


@pytest.mark.parametrize("through_recipe", [False, True])
@pytest.mark.parametrize("options", [{"predict": 3, "lead": 1}, {"hide": 0.3}, {"predict": 2, "panel": True}])
def test_rows_that_were_trained_on_are_not_scored_as_test(cut, through_recipe, options):
    longer = panel({"p": 300, "q": 300})
    dataset = cut(longer.groupby("id").head(200), id="id", steps=6, **options)
    last_trained = dataset.rows("train")["time"].max()
    if through_recipe:
        dataset.export("recipe.json")
        dataset = seqcut.open("recipe.json")
    applied = dataset.apply(longer, out="all")
    scoring_refusal(applied.recut(batch_size=8, out="again"))
    since = re.search(r"--from ([\dT:-]+)", scoring_refusal(applied))[1]
    with pytest.raises(seqcut.SeqcutError, match="trained on"):
        applied.report("report.html", applied.arrays("test")["y"])
    assert pd.Timedelta(0) < pd.Timestamp(since) - last_trained <= pd.Timedelta(hours=6)
    assert dataset.apply(longer, from_=since).score()


def test_history_before_the_new_rows_may_be_training_rows(cut):
    frame = hourly(300)
    assert cut(frame[:200], steps=6, split="1").apply(frame[194:]).score()


@pytest.mark.parametrize("columns", [["time", "a", "b"], ["a", "b"]])
def test_another_recording_of_the_same_times_is_scored(cut, columns):
    dataset = cut(hourly(200)[columns], steps=6)
    assert dataset.apply(hourly(200, seed=1)[columns]).score()
    scoring_refusal(dataset.apply(hourly(250)[columns]))


def test_independent_rows_that_were_trained_on_are_not_scored(cut):
    frame = pd.DataFrame({"x": RANDOM.normal(size=200), "y": RANDOM.normal(size=200)})
    dataset = cut(frame[:100], mode="rows", label_column="y")
    labels = frame["y"].to_numpy()
    assert dataset.apply(frame[100:]).score(labels[100:], metrics="mae")["predictions"]["mae"] < 1e-6
    for seen in (frame, frame[1:], frame.sort_values("x")):
        scoring_refusal(dataset.apply(seen))


def test_independent_rows_are_known_by_their_values_in_a_mix_and_under_like(cut, saved, caplog):
    path = saved(pd.DataFrame({"x": RANDOM.normal(size=200), "y": RANDOM.integers(0, 2, 200)}))
    first = cut(path, mode="rows", label_column="y")
    seqcut.mix([first, cut(path, like=first.path, batch_size=8)])
    assert "trained on" not in caplog.text
    for seed in range(1, 5):
        other = cut(path, like=first.path, seed=seed)
        held_out = pd.concat([other.rows("val"), other.rows("test")])["x"].isin(first.rows("train")["x"]).sum()
        assert f"{held_out} rows that the dataset of --like trained on" in caplog.text
        with pytest.raises(seqcut.SeqcutError, match="trains on"):
            seqcut.mix([first, other])


def test_rows_that_are_alike_by_chance_are_scored(cut):
    frame = pd.DataFrame(RANDOM.integers(0, 3, (200, 3)), columns=["a", "b", "y"])
    assert cut(frame[:100], mode="rows", label_column="y").apply(frame[100:]).score(frame["y"][100:].to_numpy())


def test_a_mix_finds_held_out_rows_under_other_names(saved):
    path = saved(hourly(300))
    held_out = seqcut.split(path, features="b", steps=4, out="plain")
    renamed = seqcut.split(path, features="c", rename="b=c", steps=4, split="1", out="renamed")
    for trained in (seqcut.split(path, wide="columns", steps=4, split="1", out="wide"), renamed):
        with pytest.raises(seqcut.SeqcutError, match="trains on"):
            seqcut.mix([trained, held_out])
    seqcut.mix([seqcut.split(path, features="a", steps=4, split="1", out="other"), held_out])
    seqcut.mix([seqcut.split(path, wide="columns", steps=4, out="wide_too"), held_out])


def test_a_mix_refuses_other_codes_orders_and_anchors(cut):
    def weather(seed, *words):
        return hourly(240, seed=seed).assign(sky=np.resize(words, 240))

    first = cut(weather(0, "rain", "sun"), steps=24, known="sky", anchor="last")
    same = {"steps": 24, "known": "sky", "anchor": "last"}
    for cause, frame, options in (
        ('the code 1 is "rain"', weather(1, "fog", "rain", "sun"), same),
        ("holds categories", weather(1, 1.5, 2.5), same),
        ('"b" is column 2', weather(1, "rain", "sun"), same | {"features": "b,a"}),
        ("--anchor", weather(1, "rain", "sun"), same | {"anchor": "season"}),
    ):
        with pytest.raises(seqcut.SeqcutError, match=cause):
            seqcut.mix([first, cut(frame, **options)])
    later = weather(1, "fog", "rain", "sun").assign(time=lambda frame: frame["time"] + pd.Timedelta(days=50))
    assert len(seqcut.mix([first, cut(later, like=first.path)]).batches("train"))


def stays_of(patients):
    stay = np.arange(2 * patients).repeat(6)
    columns = {"patient_id": stay // 2, "stay": stay, "t": np.tile(range(6), 2 * patients), "died": stay % 3 == 0}
    return pd.DataFrame(columns).assign(hr=np.random.default_rng(0).normal(size=len(stay)))


STAYS = {"time": "t", "label_column": "died", "features": "hr", "steps": 6}


def patients_in(dataset, split):
    return {dataset.manifest["ids"][number].split("/")[0] for number in dataset.arrays(split)["series"]}


@pytest.mark.parametrize("ids", ["stay", "stay,patient_id"])
def test_the_series_of_one_subject_are_not_dealt_to_several_splits(cut, refusal, ids):
    assert "--id patient_id,stay" in refusal(stays_of(30), **STAYS, id=ids)
    assert cut(stays_of(30), **STAYS, id=ids, split_by="series")
    dataset = cut(stays_of(30), **STAYS, id="patient_id,stay")
    assert not patients_in(dataset, "train") & patients_in(dataset, "test")


def test_retraining_on_more_subjects_keeps_the_trained_ones_in_train(cut):
    first = cut(stays_of(30), **STAYS, id="patient_id,stay")
    second = cut(stays_of(50), like=first.path)
    assert patients_in(first, "train") < patients_in(second, "train") and len(patients_in(second, "test")) == 10


def test_check_finds_a_static_column_that_gives_the_label_away(cut):
    frame = stays_of(30).assign(cost=lambda rows: 5000 * rows["died"] + rows["stay"], age=lambda rows: rows["stay"] % 7)
    findings = cut(frame, **STAYS, id="patient_id,stay", static="cost,age").check()["findings"]
    assert [each["column"] for each in findings if each["kind"] == "leak"] == ["cost"]


def test_a_subject_that_a_joined_table_names_is_not_dealt_to_several_splits(refusal, saved):
    frame = stays_of(30)
    outcomes = saved(frame[["stay", "patient_id", "died"]].drop_duplicates())
    assert "--id patient_id,stay" in refusal(frame[["stay", "t", "hr"]], **STAYS, id="stay", join=outcomes)


def test_retraining_on_later_stays_tests_no_subject_that_was_trained_on(cut, refusal):
    first, later = cut(stays_of(30), **STAYS, id="patient_id,stay"), stays_of(50).eval("stay = stay + 1000")
    assert not patients_in(first, "train") & patients_in(cut(later, like=first.path), "test")
    mostly_trained = later[later["patient_id"].astype(str).isin([*patients_in(first, "train"), "49"])]
    assert "--refit" in refusal(mostly_trained, like=first.path)


def stays(patients=60, key="account"):
    """Return ten dated visits of each patient, and a table of outcomes."""
    rows = pd.DataFrame({key: np.arange(patients).repeat(10) + 100, "age": np.arange(patients).repeat(10) + 20})
    rows["date"] = np.tile(pd.date_range("2024-01-01", periods=10), patients)
    rows["hr"] = np.random.default_rng(0).normal(size=len(rows))
    return rows, pd.DataFrame({key: np.arange(patients) + 100, "died": np.arange(patients) % 2})


@pytest.mark.parametrize("dropped", [[], ["date"]])
def test_rows_that_share_a_joined_label_are_not_divided(cut, refusal, saved, dropped):
    rows, outcomes = stays()
    rows = rows.drop(columns=dropped).sample(frac=1, random_state=0)
    options = {"join": saved(outcomes), "label_column": "died", "mode": "rows"}
    assert "--id account" in refusal(rows, **options)
    dataset = cut(rows, **options, id="account")
    assert not set(dataset.arrays("train")["series"]) & set(dataset.arrays("test")["series"])
    assert cut(rows, **options, id="none").manifest["splits"]["test"]["rows"] == 120


def test_series_that_share_a_joined_label_are_not_dealt_apart(refusal, saved):
    rows, outcomes = stays()
    options = {"join": saved(outcomes), "label_column": "died", "steps": 5, "id": "stay"}
    assert "--id account,stay" in refusal(rows.assign(stay=np.arange(600) // 5), **options)


def test_a_table_that_names_the_classes_lists_no_subjects(cut, saved):
    rows = pd.DataFrame({"code": np.arange(200) % 6, "v": RANDOM.normal(size=200)})
    names = saved(pd.DataFrame({"code": range(6), "activity": list("abcdef")}))
    assert len(cut(rows, join=names, label_column="activity", mode="rows").manifest["classes"]) == 6


@pytest.mark.parametrize("key", ["account", "patient_id"])
def test_the_date_of_an_outcome_is_no_time_if_some_have_none(cut, refusal, saved, key):
    rows, outcomes = stays(key=key)
    outcomes["death_date"] = np.where(outcomes["died"], "2024-02-01", "")
    assert f"--id {key}" in refusal(rows, join=saved(outcomes), label_column="died", mode="rows")


def test_a_mix_finds_shared_rows_behind_a_column_that_is_constant_in_each_series(cut):
    rows, outcomes = stays(100)
    rows, options = rows.merge(outcomes), {"id": "account", "label_column": "died", "steps": 4, "features": "age,hr"}
    some = cut(rows[:800], **options)
    with pytest.raises(seqcut.SeqcutError, match="same series in both"):
        seqcut.mix([some, cut(rows, **options)])
    seqcut.mix([some, cut(rows.assign(hr=rows["hr"].to_numpy()[::-1]), **options)])


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_independent_rows_that_share_their_dates_are_not_scored_again(cut, order):
    rows, outcomes = stays()
    rows = rows.merge(outcomes)[["date", "hr", "died"]]
    dataset = cut(rows, label_column="died", mode="rows")
    with pytest.raises(seqcut.SeqcutError, match="trained on"):
        dataset.apply(rows[order]).score(RANDOM.random(600))
    assert dataset.apply(rows.assign(hr=RANDOM.normal(size=600))).score(RANDOM.random(600))


def test_no_later_start_is_offered_where_whole_series_were_held_out(cut):
    rows, outcomes = stays()
    rows = rows.merge(outcomes)
    rows["date"] += pd.to_timedelta(rows["account"], "D")
    dataset = cut(rows, id="account", label_column="died", mode="rows")
    with pytest.raises(seqcut.SeqcutError, match="trained on") as caught:
        dataset.apply(rows).score(RANDOM.random(600))
    assert "--from" not in caught.value.hint


@pytest.mark.parametrize("tonight", [None, "account,died\n"])
def test_new_rows_need_no_table_of_outcomes(cut, saved, tonight):
    rows, outcomes = stays()
    path = saved(outcomes)
    dataset = cut(rows, id="account", join=path, label_column="died", steps=4)
    expected = dataset.apply(rows, last=True).arrays("test")["x"]
    path.write_text(tonight) if tonight else path.unlink()
    served = dataset.apply(rows, last=True).arrays("test")
    assert "y" not in served and np.array_equal(served["x"], expected)


def test_a_list_of_only_the_cases_is_not_offered_a_mask(refusal, saved):
    rows, outcomes = stays()
    message = refusal(rows, id="account", join=saved(outcomes[1::2]), label_column="died", mode="rows")
    assert "such as 0 where nothing happened" in message and "--missing keep" not in message


def test_an_id_that_is_not_the_labelled_subject_does_not_part_its_rows(cut, refusal, saved):
    rows, outcomes = stays()
    rows, options = rows.assign(ward=np.arange(600) % 7), {"join": saved(outcomes), "label_column": "died"}
    assert "--id account,ward" in refusal(rows, **options, mode="rows", id="ward")
    cut(rows.assign(site=rows["account"] % 12), **options, mode="rows", id="site,account,ward")


def test_borders_within_each_series_are_offered_with_a_condition_beside_a_label(refusal, saved):
    rows, outcomes = stays()
    message = refusal(
        rows.merge(outcomes).assign(site=rows["account"] % 2), label_column="died", mode="rows", id="site,account"
    )
    assert "if the label is not that of a whole series, use --split-by each" in message


def test_the_latest_month_is_served_before_its_label_is_known(cut, saved):
    rows, _ = stays()
    labels = rows[["account", "date"]].assign(left=np.arange(600) % 2)
    known = rows["date"] < rows["date"].max()
    dataset = cut(rows[known], id="account", join=saved(labels[known]), label_column="left", steps=2, scaler="none")
    served = dataset.apply(rows, last=True).arrays("test")
    assert "y" not in served and np.allclose(served["x"][:, -1, 1], rows["hr"][~known])


def test_other_visits_of_the_same_age_are_scored(cut):
    rows, outcomes = stays()
    rows = rows.merge(outcomes)
    dataset = cut(rows, id="account", label_column="died", mode="rows")
    assert dataset.apply(rows.assign(hr=RANDOM.normal(size=600))).score(RANDOM.random(600))


def test_retraining_on_rows_that_have_gained_dates_is_told_to_keep_to_their_order(cut, refusal, saved):
    rows, outcomes = stays()
    dataset = cut(rows.drop(columns="date"), id="account", join=saved(outcomes), label_column="died", steps=4)
    assert "--time none" in refusal(rows, like=dataset.path)
    assert cut(rows, like=dataset.path, time="none").manifest["time"]["kind"] == "none"


def test_another_id_does_not_hide_trained_rows_from_like_or_from_a_mix(cut, refusal):
    rows, outcomes = stays()
    rows = rows.merge(outcomes).assign(stay=np.arange(600) // 5)
    options = {"label_column": "died", "steps": 2, "features": "hr"}
    by_stay = cut(rows, id="stay", split_by="series", **options)
    assert "since --id has changed" in refusal(rows, like=by_stay.path, id="account")
    with pytest.raises(seqcut.SeqcutError, match="the same rows in both"):
        seqcut.mix([by_stay, cut(rows, like=by_stay.path, id="account", refit=True)])
    seqcut.mix([by_stay, cut(rows.assign(hr=RANDOM.normal(size=600)), like=by_stay.path, id="account")])


def test_a_further_shared_column_does_not_hide_the_subject(refusal, saved):
    rows, outcomes = (each.assign(site=each["account"] % 3).iloc[:, ::-1] for each in stays())
    assert "--id account" in refusal(rows, join=saved(outcomes), label_column="died", mode="rows")


def test_later_rows_of_trained_subjects_get_a_warning(cut, caplog):
    rows, outcomes = stays()
    rows = rows.merge(outcomes)
    is_early = rows["date"] < "2024-01-06"
    for split_by, warnings in (("time", 0), ("series", 1)):
        dataset = cut(
            rows[is_early], id="account", label_column="died", mode="rows", split_by=split_by, split="0.6,0.4"
        )
        late = rows[~is_early]
        dataset.apply(pd.concat([late, late[:5].assign(account=1)]))
        assert (
            caplog.text.count("other rows of 36 of the 61 subjects") == caplog.text.count("may know their") == warnings
        )


def test_retraining_without_some_held_out_series_is_offered_a_larger_train(cut, refusal):
    rows, outcomes = stays()
    rows = rows.merge(outcomes)
    dataset = cut(rows, id="account", label_column="died", steps=2)
    gone = [int(dataset.manifest["ids"][number]) for number in np.unique(dataset.arrays("test")["series"])[:5]]
    fewer = rows[~rows["account"].isin(gone)]
    assert "a larger share with --split" in refusal(fewer, like=dataset.path)
    cut(fewer, like=dataset.path, split="0.8,0.1,0.1")


@pytest.mark.parametrize("options", [{}, {"folds": 2, "split": "1"}])
def test_later_rows_of_trained_subjects_stay_out_of_val_and_test(cut, cli, saved, options):
    rows, outcomes = stays()
    rows = rows.merge(outcomes)
    dataset = cut(rows, id="account", label_column="died", steps=2)
    trained = [int(dataset.manifest["ids"][number]) for number in np.unique(dataset.arrays("train")["series"])]
    later = saved(rows[rows["account"].isin(trained)].assign(date=rows["date"] + pd.Timedelta(days=365)))
    done = cli(
        "split", later, "--like", dataset.path, *(f"--{name}={value}" for name, value in options.items()), status=1
    )
    assert "that the dataset of --like trained on would lie in val or test" in done.err
    assert ("a larger share" in done.err) == (not options)


def test_a_new_stay_of_a_trained_subject_gets_a_warning(cut, caplog):
    rows, outcomes = stays()
    rows = rows.merge(outcomes)
    dataset = cut(rows.assign(stay="first"), id="account,stay", label_column="died", mode="rows", split_by="account")
    dataset.apply(rows.assign(stay="second"))
    assert "other rows of 42 of the 60 subjects" in caplog.text


@pytest.mark.parametrize("parting", [{"test_where": "date=2024-01-10"}, {"split_by": "time"}, {"split_by": "each"}])
def test_borders_that_part_subjects_of_one_label_get_a_warning(cut, refusal, saved, caplog, parting):
    rows, outcomes = stays()
    options = {"label_column": "died", "mode": "rows", "id": "account"}
    cut(rows.assign(died=np.arange(600) % 2), **options, **parting)
    cut(rows, join=saved(outcomes), **options, test_where="account=100,101")
    assert "each has one label" not in caplog.text
    cut(rows, join=saved(outcomes), **options, **parting)
    assert "train shares 60 subjects with val or test" in caplog.text
    without_id = refusal(rows, join=saved(outcomes), label_column="died", mode="rows", test_where="date=2024-01-10")
    assert "--id account" in without_id


def test_a_recut_that_parts_subjects_gets_the_warning_of_a_split(cut, caplog):
    rows, outcomes = stays()
    cut(rows.merge(outcomes), id="account", label_column="died", mode="rows").recut(split_by="time")
    assert "train shares 60 subjects with val or test" in caplog.text


def test_windows_do_not_part_the_rows_of_a_joined_label_either(cut, refusal, saved, caplog):
    rows, outcomes = stays()
    options = {"join": saved(outcomes), "label_column": "died"}
    assert "--id account" in refusal(rows.drop(columns="date"), **options, steps=3)
    cut(rows.assign(ward=np.arange(600) % 7), **options, mode="rows", id="ward", split_by="time")
    assert "keep each in one split with --id account --split-by series" in caplog.text


def test_further_undated_rows_of_trained_subjects_get_a_warning(cut, caplog):
    rows, outcomes = stays()
    rows = rows.merge(outcomes).drop(columns="date")
    cut(rows, id="account", label_column="died", mode="rows").apply(rows.assign(hr=RANDOM.normal(size=600)))
    assert "other rows of 42 of the 60 subjects" in caplog.text


def test_a_leaking_category_is_to_be_taken_out_of_its_flag(cut):
    rows, outcomes = stays()
    rows = rows.merge(outcomes).assign(ward=lambda own: np.where(own["died"], "morgue", "home"))
    found = cut(rows, id="account", label_column="died", steps=2, categorical="ward").check()
    assert "take it out of --categorical" in str(found) and "--exclude ward" not in str(found)


def test_a_lead_beside_a_label_is_not_offered_a_forecast(refusal):
    rows, outcomes = stays()
    assert refusal(rows.merge(outcomes), id="account", label_column="died", steps=2, lead=1).endswith("drop --lead")


def test_retraining_warns_if_a_condition_holds_out_trained_subjects(cut, caplog):
    rows, outcomes = stays()
    rows = rows.merge(outcomes).assign(site=lambda own: np.where(own["account"] < 110, "b", "a"))
    old = cut(rows, id="account", label_column="died", steps=3, test_where="site=b")
    later = rows.assign(date=rows["date"] + pd.Timedelta(days=31))
    cut(later, like=old.path)
    assert "may know their labels" not in caplog.text
    cut(later.assign(site=np.where(rows["account"] >= 150, "b", "a")), like=old.path)
    assert "other rows of 10 of the 10 subjects in question" in caplog.text


@pytest.mark.parametrize("dropped", [[], ["date"]])
def test_retraining_without_the_ids_does_not_test_on_trained_rows(cut, refusal, dropped):
    rows, outcomes = stays()
    rows = rows.merge(outcomes).drop(columns=dropped)
    old = cut(rows, id="account", label_column="died", mode="rows", features="hr")
    assert "that the dataset of --like trained" in refusal(rows, like=old.path, id="none")


def test_a_subject_that_has_not_begun_costs_the_others_no_label(cut):
    rows, outcomes = stays()
    rows = rows.merge(outcomes)
    dataset = cut(rows, id="account", label_column="died", steps=3)
    late = rows[:10].assign(account=1, date=rows["date"][:10] + pd.Timedelta(days=31))
    served = dataset.apply(pd.concat([rows[:30], late]), at="2024-01-05")
    assert served.arrays("test")["y"].tolist() == [0, 1, 0] and "gaps" not in served.manifest["cleaning"]


def test_check_finds_a_class_of_new_rows_that_the_dataset_lacks(cut):
    rows, outcomes = stays()
    dataset = cut(rows.merge(outcomes), id="account", label_column="died", steps=3)
    assert "classes that training lacks" not in str(dataset.apply(rows.merge(outcomes)).check())
    assert "classes that training lacks" in str(dataset.apply(rows.assign(died=2)).check())


@pytest.mark.parametrize("dropped", [[], ["date"]])
def test_the_key_of_the_label_may_come_from_an_earlier_join(cut, refusal, saved, dropped):
    rows, outcomes = stays()
    rows = rows.assign(encounter=np.arange(600) + 1000).drop(columns=dropped)
    absent = pd.DataFrame({"encounter": np.arange(900) + 5000, "account": np.arange(900) + 5000})
    accounts = saved(pd.concat([rows[["encounter", "account"]], absent]))
    options = {"join": [accounts, saved(outcomes)], "label_column": "died", "mode": "rows"}
    message = refusal(rows.drop(columns="account"), **options)
    assert "the 60 values" in message and "--id account" in message
    dataset = cut(rows.drop(columns="account"), **options, id="account")
    assert not set(dataset.arrays("train")["series"]) & set(dataset.arrays("test")["series"])


@pytest.mark.parametrize(("name", "key"), [("status_date", "account"), ("date", "patient"), ("date", "device_id")])
@pytest.mark.parametrize("samples", [{"mode": "rows"}, {"steps": 1}])
def test_the_date_of_an_outcome_does_not_become_the_time(cut, saved, name, key, samples):
    rows, outcomes = stays(key=key)
    rows = rows[::10].drop(columns="date")
    dates = pd.Timestamp("2024-06-01") - pd.to_timedelta(outcomes["died"] * 100 + np.arange(60), "D")
    options = {"label_column": "died"} | samples
    found = cut(rows, join=saved(outcomes.assign(**{name: dates})), **options)
    expected = cut(rows, join=saved(outcomes), **options)
    for split in ("train", "test"):
        assert_same(found.arrays(split), expected.arrays(split))


def test_dated_visits_are_not_matched_with_the_date_of_their_outcome(refusal, saved):
    rows, outcomes = stays()
    outcomes["status_date"] = pd.date_range("2024-03-01", periods=60)
    assert "--id account" in refusal(rows, join=saved(outcomes), label_column="died", mode="rows")


def test_an_outcomes_date_may_be_called_date_beside_windows(cut, saved):
    rows, outcomes = stays()
    options = {"id": "account", "label_column": "died", "steps": 4}
    dated = saved(outcomes.assign(date=pd.date_range("2024-03-01", periods=60)))
    found, expected = (cut(rows.drop(columns="date"), join=each, **options) for each in (dated, saved(outcomes)))
    assert_same(found.arrays("test"), expected.arrays("test"))


@pytest.mark.parametrize("key", ["PatientID", "account_id"])
def test_dated_outcomes_whose_key_has_another_name_are_offered_a_renaming(refusal, saved, key):
    rows, outcomes = stays()
    outcomes = outcomes.rename(columns={"account": key}).assign(OutcomeDate=["2024-03-01", ""] * 30)
    assert "--rename" in refusal(rows, join=saved(outcomes), id="account", label_column="died", mode="rows")


@pytest.mark.parametrize("name", ["sample_time", "date"])
def test_a_table_with_a_label_for_each_step_gives_the_time(cut, saved, name):
    rows = pd.DataFrame({"slot": [f"s{n}" for n in range(100)], "v": np.arange(100.0) ** 2})
    labels = rows[["slot"]].assign(**{name: hourly(100)["time"]}, alarm=np.arange(100) % 2)
    options = {"label_column": "alarm", "steps": 4, "scaler": "none", "split": "1", "mode": "sliding"}
    x = cut(rows.sample(frac=1, random_state=0), join=saved(labels), **options).arrays("train")["x"]
    assert (np.diff(np.sqrt(x[:, :, 0])) == 1).all()


def test_rows_without_a_joined_subject_are_not_one_subject(cut, saved):
    rows = pd.DataFrame({"encounter": np.arange(200) + 1000, "v": RANDOM.normal(size=200)})
    accounts = rows[["encounter"]][:160].assign(account=np.arange(160))
    outcomes = accounts[["account"]].assign(died=np.arange(160) % 2)
    dataset = cut(rows, join=[saved(accounts), saved(outcomes)], label_column="died", mode="rows")
    assert sum(len(dataset.arrays(split)["y"]) for split in ("train", "val", "test")) == 160


@pytest.mark.parametrize("how", ["joined", "undated", "dated", "by encounter"])
def test_a_few_patients_who_return_are_not_parted(refusal, saved, how):
    rows, outcomes = stays(100, key="patient_id")
    rows = pd.concat([rows[::10], rows[1:50:10]]).assign(encounter=range(105))
    options = {"label_column": "died", "mode": "rows"} | ({"id": "encounter"} if how == "by encounter" else {})
    if how == "joined":
        options["join"] = saved(outcomes)
    else:
        rows = rows.merge(outcomes).drop(columns=["date"] if how == "undated" else [])
    assert "--id patient_id" in refusal(rows, **options)


def test_dated_rows_whose_label_changes_within_a_subject_are_divided_by_time(cut):
    rows, _ = stays(key="patient_id")
    dataset = cut(rows.assign(fever=rows["hr"] > 0).drop(columns="hr"), label_column="fever", mode="rows")
    assert len(dataset.arrays("test")["y"]) == 120


def test_the_mean_fills_independent_rows_wherever_they_lie(cut):
    rows = pd.DataFrame(
        {"v": np.where(np.arange(200) % 2, np.nan, RANDOM.normal(size=200)), "y": np.arange(200) // 100}
    )
    dataset = cut(rows, label_column="y", mode="rows", missing="mean")
    assert sum(len(dataset.arrays(split)["y"]) for split in ("train", "val", "test")) == 200


def test_rows_that_are_dealt_at_random_are_not_filled_from_their_neighbours(refusal):
    rows = pd.DataFrame({"v": np.where(np.arange(200) % 9, RANDOM.normal(size=200), np.nan), "y": np.arange(200) % 2})
    assert "--missing mean" in refusal(rows, label_column="y", mode="rows", missing="ffill")


def test_a_reading_that_is_called_user_and_a_missing_id_are_no_subjects(cut):
    load = hourly(100).assign(user=np.arange(100) % 50 / 4, alarm=np.arange(100) % 2)
    ids = pd.DataFrame({"patient_id": [f"p{n}" for n in range(97)] + ["NULL"] * 3, "v": RANDOM.normal(size=100)})
    for rows in (load, ids.assign(alarm=load["alarm"])):
        assert len(cut(rows, label_column="alarm", mode="rows").arrays("test")["y"]) == 20


def test_labels_of_each_hour_are_matched_by_time_although_they_have_ids(cut, saved):
    labels = pd.DataFrame({"record_id": range(100), "logged_at": hourly(100)["time"], "alarm": np.arange(100) % 2})
    rows = hourly(100).assign(machine="m")
    dataset = cut(rows, id="machine", join=saved(labels), label_column="alarm", steps=1, split="1", mode="sliding")
    assert dataset.apply(rows).arrays("test")["y"].tolist() == labels["alarm"].tolist()


def test_the_mean_invents_no_samples_in_a_long_gap(cut):
    rows = hourly(400).drop(range(50, 350))
    dataset = cut(rows, mode="rows", gaps="fill", missing="mean", split="1")
    assert dataset.manifest["splits"]["train"]["rows"] == 100


@pytest.mark.parametrize("dropped", [[], ["date"]])
@pytest.mark.parametrize("joined", [["patient_id"], ["patient_id", "died"]])
def test_a_subject_that_is_joined_to_independent_rows_is_not_parted(cut, refusal, saved, dropped, joined):
    rows, outcomes = stays(key="patient_id")
    rows = rows.merge(outcomes).assign(admission=[f"a{n}" for n in range(600)]).drop(columns=dropped)
    options = {"join": saved(rows[["admission", *joined]]), "label_column": "died", "mode": "rows"}
    assert "--id patient_id" in refusal(rows.drop(columns=joined), **options)
    dataset = cut(rows.drop(columns=joined), **options, id="patient_id")
    assert not set(dataset.arrays("train")["series"]) & set(dataset.arrays("test")["series"])


@pytest.mark.parametrize("of_stayers", [0, np.nan])
@pytest.mark.parametrize("stayed", [0, -1])
def test_check_finds_an_amount_that_only_one_class_has(cut, of_stayers, stayed):
    churned, amounts = np.arange(200) % 4 == 0, np.random.default_rng(0).uniform(5, 90, 200)
    rows = pd.DataFrame({"v": np.arange(200) % 7, "churned": np.where(churned, 1, stayed)})
    options = {"label_column": "churned", "mode": "rows", "missing": "keep"}
    (finding,) = cut(rows.assign(refund=np.where(churned, amounts, of_stayers)), **options).check()["findings"]
    assert finding["kind"] == "leak" and finding["column"] == "refund"
    assert not cut(rows.assign(refund=np.where(np.arange(200) % 3, amounts, of_stayers)), **options).check()["findings"]


@pytest.mark.parametrize("dropped", [[], ["date"]])
def test_ids_that_are_written_with_a_fraction_name_subjects_too(refusal, dropped):
    rows, outcomes = stays(key="patient_id")
    rows = rows.merge(outcomes).astype({"patient_id": float}).drop(columns=dropped)
    assert "--id patient_id" in refusal(rows, label_column="died", mode="rows")


def test_an_outage_of_readings_and_labels_is_no_leak(cut):
    rows = hourly(3000).assign(v=RANDOM.normal(size=3000), fault=np.where(np.arange(3000) % 999, "ok", "fault"))
    rows = rows[["time", "v", "fault"]].copy()
    rows.loc[100:900, ["v", "fault"]] = np.nan
    findings = cut(rows, label_column="fault", steps=4, missing="keep").check()["findings"]
    assert "leak" not in [finding["kind"] for finding in findings]


@pytest.mark.parametrize("respelled", [lambda name: name.lstrip("0"), str.upper])
@pytest.mark.parametrize("ids", [{"id": "mrn,visit"}, {"id": "visit,mrn", "split_by": "mrn"}])
def test_a_new_visit_of_a_respelled_patient_stays_with_the_others(cut, caplog, respelled, ids):
    rows, outcomes = stays(key="mrn")
    rows = rows.merge(outcomes).assign(visit=[f"v{n}" for n in range(600)])
    rows["mrn"] = [f"00{number}" if respelled is not str.upper else f"p{number}" for number in rows["mrn"]]
    is_old = rows["date"] < "2024-01-08"
    old = cut(rows[is_old], **ids, label_column="died", mode="rows")
    export = rows.assign(mrn=rows["mrn"].map(respelled))
    found, expected = cut(export, like=old.path), cut(rows, like=old.path)
    assert found.manifest["ids"] == expected.manifest["ids"]
    assert_same(found.arrays("test"), expected.arrays("test"))
    caplog.clear()
    old.apply(export[~is_old])
    assert "trained on other rows of 42 of the 60 subjects" in caplog.text


@pytest.mark.parametrize("key", ["member_id", "Cust No", "SubscriberNumber", "Patient No.", "Patient #", "patient-id"])
def test_the_usual_keys_of_customers_name_subjects(refusal, key):
    rows, outcomes = stays(key=key)
    assert "several rows for each of the 60" in refusal(rows.merge(outcomes), label_column="died", mode="rows")


def test_the_accounts_of_one_customer_are_not_dealt_apart(refusal):
    rows, outcomes = stays(key="account_id")
    rows = rows.merge(outcomes).assign(customer_id=rows["account_id"] // 3)
    assert "--id customer_id,account_id" in refusal(rows, id="account_id", label_column="died", steps=4)


@pytest.mark.parametrize("dates", [{}, {"churn_date": ["2024-03-01", ""] * 30}])
@pytest.mark.parametrize("options", [{"mode": "rows"}, {"id": "stay", "steps": 5}])
def test_a_repeated_outcome_does_not_hide_the_subjects(refusal, saved, dates, options):
    rows, outcomes = stays()
    outcomes = outcomes.assign(**dates).iloc[[*range(60), 7]]
    message = refusal(rows.assign(stay=np.arange(600) // 5), join=saved(outcomes), label_column="died", **options)
    assert "--id account" in message


def test_retraining_names_the_classes_that_are_new(cut, caplog):
    rows = hourly(100).assign(answer=["Yes", "No"] * 50)
    old = cut(rows, label_column="answer", steps=2)
    cut(rows.assign(answer=["Y", "N"] * 50), like=old.path)
    assert 'does not know the classes "N", "Y"' in caplog.text


@pytest.mark.parametrize("options", [{"id": "account"}, {"id": "stay,account", "split_by": "account"}])
@pytest.mark.parametrize("holds_the_old_rows", [False, True])
def test_later_visits_of_trained_subjects_get_a_warning_in_any_export(cut, caplog, options, holds_the_old_rows):
    rows, outcomes = stays()
    rows = rows.merge(outcomes).assign(stay=np.arange(600) // 5)
    is_old = rows["date"] < "2024-01-06"
    dataset = cut(rows[is_old], label_column="died", steps=3, **options)
    dataset.apply(rows[is_old])
    assert "trained on other rows" not in caplog.text
    dataset.apply(rows if holds_the_old_rows else rows[~is_old])
    assert "trained on other rows of 42 of the 60 subjects" in caplog.text


@pytest.mark.parametrize("options", [{"mode": "rows"}, {"steps": 2, "resample": "2D"}])
def test_a_joined_label_is_a_class_however_its_whole_numbers_are_written(cut, saved, options):
    rows, outcomes = stays()
    outcomes["died"] = 3 * outcomes["died"] + 2
    options = options | {"id": "account", "label_column": "died"}
    found, expected = (cut(rows, join=saved(outcomes.astype({"died": kind})), **options) for kind in (float, int))
    assert set(found.arrays("test")["y"].tolist()) == {2, 5}
    assert_same(found.arrays("test"), expected.arrays("test"))
    assert_same(found.apply(rows).arrays("test"), expected.apply(rows).arrays("test"))


def test_a_subject_after_its_site_is_not_parted_without_a_warning(cut, caplog):
    rows, outcomes = stays()
    rows, options = rows.merge(outcomes).assign(site=["north", "south"] * 300), {"label_column": "died", "mode": "rows"}
    whole = cut(rows, id="site,account", split_by="account", **options)
    assert "train shares" not in caplog.text
    whole.recut(split_by="each")
    assert "train shares 60 subjects" in caplog.text
    caplog.clear()
    cut(rows, id="site,account", split_by="site", split="0.5,0,0.5", **options)
    assert "train shares 60 subjects" in caplog.text


@pytest.mark.parametrize("further", [{"churn_date": [""] * 3 + ["2024-07-03"] * 57}, {"refund": [None] * 3 + [5] * 57}])
def test_the_first_outcomes_are_no_units_although_they_have_only_words(cut, saved, further):
    rows, outcomes = stays()
    rows["account"], outcomes["account"] = ("C" + each["account"].astype(str) for each in (rows, outcomes))
    outcomes = outcomes.assign(died=["No"] * 3 + ["Yes"] * 57, **further)
    dataset = cut(rows, join=saved(outcomes), id="account", label_column="died", mode="rows", split="1")
    assert np.bincount(dataset.arrays("train")["y"]).tolist() == [30, 570]


def test_visits_in_the_order_of_their_dates_are_offered_the_patient_as_their_id(refusal):
    rows, outcomes = stays(key="patient_id")
    rows = rows.merge(outcomes).assign(sex=lambda frame: np.where(frame["patient_id"] % 3, "F", "M"))
    rows["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(600) % 10 * 20 + np.arange(600) // 30, "D")
    assert "--id patient_id" in refusal(rows.sort_values("date"), label_column="died", steps=3)


def test_trained_patients_get_a_warning_although_whole_sites_were_held_out(cut, caplog):
    rows, outcomes = stays()
    rows = rows.merge(outcomes).assign(site=rows["account"] // 6)
    is_old = rows["date"] < "2024-01-06"
    cut(rows[is_old], id="account,site", split_by="site", label_column="died", steps=3).apply(rows[~is_old])
    assert "trained on other rows of 42 of the 60 subjects" in caplog.text


def test_a_calendar_whose_key_is_named_like_an_id_gives_the_time_to_single_steps(cut, saved):
    rows = pd.DataFrame({"date_id": range(100), "v": np.arange(100.0) ** 2})
    calendar = saved(rows[["date_id"]].assign(date=pd.date_range("2024-01-01", periods=100), fault=np.arange(100) % 2))
    dataset = cut(rows[::-1], join=calendar, label_column="fault", steps=1, scaler="none")
    assert dataset.arrays("test")["x"].min() > dataset.arrays("train")["x"].max()


@pytest.mark.parametrize("is_joined", [False, True])
@pytest.mark.parametrize(("marker", "classes"), [(-999, {1, 2, 3}), (0, {-999, 1, 2, 3})])
def test_a_marker_of_a_label_is_a_value_and_not_the_number_of_a_class(cut, saved, is_joined, marker, classes):
    rows, outcomes = stays()
    outcomes["died"] = np.tile([1.0, 2.0, 3.0, -999.0], 15)
    options = {"id": "account", "label_column": "died", "steps": 3, "split": "1", "missing": "drop"}
    rows, options = (rows, options | {"join": saved(outcomes)}) if is_joined else (rows.merge(outcomes), options)
    dataset = cut(rows, **options, na=f"died={marker}")
    assert set(dataset.arrays("train")["y"].tolist()) == classes
    assert set(dataset.apply(rows).arrays("test")["y"].tolist()) == classes


def test_a_label_in_another_letter_case_does_not_hide_the_subjects(cut, refusal, caplog):
    rows, outcomes = stays(key="patient_id")
    rows, options = (
        rows.merge(outcomes).replace({"died": {0: "No", 1: "Yes"}}),
        {"label_column": "died", "mode": "rows"},
    )
    rows.loc[0, "died"] = "no"
    assert "--id patient_id" in refusal(rows, **options)
    cut(rows, id="patient_id", split_by="each", **options)
    assert "train shares 60 subjects" in caplog.text


def test_a_file_of_labels_does_not_hide_the_subjects(refusal, saved):
    rows, outcomes = stays(key="patient_id")
    assert "--id patient_id" in refusal(rows, label_file=saved(rows.merge(outcomes)[["died"]]), mode="rows")


def test_the_user_who_entered_a_row_does_not_hide_the_patient(refusal):
    rows, outcomes = stays(key="patient_id")
    rows = pd.concat([pd.DataFrame({"user": list("abc") * 200}), rows.merge(outcomes)], axis=1)
    assert "--id patient_id" in refusal(rows, label_column="died", mode="rows")
