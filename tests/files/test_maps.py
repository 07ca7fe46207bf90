"""Mapped files: a process may need more of them than it has file descriptors."""

import resource

import pytest

import seqcut
from seqcut.files import maps
from tests.helpers import assert_same, hourly, process


@pytest.mark.slow
def test_more_folds_are_scored_than_a_process_could_keep_the_files_of(saved):
    seqcut.folds(saved(hourly(400)), 30, steps=6, predict=2, split="rest,4,4", shards=False, out="d")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    limited = process("score", "d", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard)))
    assert limited.returncode == 0, limited.stderr
    assert limited.stdout == process("score", "d").stdout


@pytest.mark.parametrize("options", [{}, {"compress": True}, {"format": "parquet"}, {"part_size": "2kB"}])
@pytest.mark.parametrize("python_maps", [0, 1000])
def test_rows_and_shards_are_read_through_either_kind_of_map(cut, monkeypatch, options, python_maps):
    dataset = cut(hourly(200), steps=4, predict=2, **options)
    expected = dataset.arrays("test")
    monkeypatch.setattr(maps, "_MOST_PYTHON_MAPS", python_maps)
    again = seqcut.open(dataset.path)
    assert_same(again.arrays("test"), expected)
    assert again.verify(deep=True)["ok"]
