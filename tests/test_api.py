import dataclasses
import pickle
import re
import subprocess
import sys

import pytest

import seqcut
from seqcut.ingest.formats.sources import Inputs, open_source
from seqcut.ingest.pipeline import ingest
from seqcut.options.split import FLAGS, Options
from tests.helpers import ROOT, hourly


@pytest.mark.framework
def test_mypy_knows_every_option_and_catches_a_mistyped_one(saved):
    spellings = {name for key, flag in FLAGS.items() for name in (key, flag.alias, flag.opposite) if name}
    calls = [
        f"seqcut.split('f', {', '.join(f'{name}=None' for name in spellings)})",
        "seqcut.split(inputs=['f'], steps=24, features='a,b', target=['a'], split=(0.8, 0.2), shard_size='1MB').path",
        "seqcut.split('f', stpes=24)",
        "seqcut.split('f', steps='24')",
    ]
    script = saved("\n".join(["import seqcut", *calls]), "script.py")
    command = [sys.executable, "-m", "mypy", "--cache-dir", script.with_name("cache"), script]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert re.findall(r"(?m):(\d+): error", said) == ["4", "5"] and '"stpes"' in said


def test_the_text_of_a_refusal_holds_its_hint_also_from_another_process(cut):
    with pytest.raises(seqcut.SeqcutError) as caught:
        cut(hourly(9))
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert str(error) == f"--steps is required\nhint: {error.hint}" and "--steps 24" in error.hint


def test_a_stage_cannot_edit_what_it_was_given():
    cleaned = ingest(Inputs([open_source(hourly(9), None)]), Options(steps=2).for_table()).table
    with pytest.raises(ValueError, match="read-only"):
        cleaned.rows.values[0] = 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        cleaned.rows.time = None


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda ds: ds.to_frame("repeat", worst=3), '"worst" for to_frame'),
        (lambda ds: ds.to_frame("repeat", against="seasonal"), '"against" for to_frame'),
        (lambda ds: ds.calibrate("repeat", 50, by="step"), '"by" for calibrate'),
        (lambda ds: ds.calibrate("repeat", 50, split="test"), '"split" for calibrate'),
        (lambda ds: ds.report("a.html", plot="a.png"), '"plot" for report'),
        (lambda ds: seqcut.inspect(hourly(50), steps=4), '"steps" for inspect'),
        (lambda ds: seqcut.folds(hourly(50), 2, folds=3, steps=4, out="f"), "both give the number of folds"),
        (lambda ds: ds.apply(hourly(50), last="no"), "last= cannot be"),
        (lambda ds: ds.verify("no"), "deep= cannot be"),
        (lambda ds: ds.arrays("test", "first"), "epoch= cannot be"),
        (lambda ds: ds.score(scaled="no"), "scaled= cannot be"),
        (lambda ds: ds.score(units="celsius"), "--units cannot be"),
    ],
)
def test_a_keyword_that_would_have_no_effect_or_another_is_refused(cut, call, said):
    with pytest.raises(seqcut.SeqcutError, match=said):
        call(cut(hourly(120), steps=4))


def test_a_transform_and_a_y_of_the_wrong_kind_are_refused_at_once(cut):
    with pytest.raises(seqcut.SeqcutError, match="transform= cannot be"):
        cut(hourly(120), steps=4).batches(transform="flip")
    with pytest.raises(seqcut.SeqcutError, match="no first 1 rows"):
        seqcut.decoder_input([[1.0], [2.0]], 1)
