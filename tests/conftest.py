import itertools
import os
from types import SimpleNamespace

import pandas as pd
import pytest

import seqcut
from seqcut import arrays
from seqcut.cli.main import run
from seqcut.engine import sorting, spill
from seqcut.ingest.formats.csv import text

os.environ.setdefault("KERAS_BACKEND", "torch")
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # Or trainers that run side by side spin on each other's cores.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


# These import a framework at their top, so they are not even collected where their mark is deselected.
FRAMEWORKS = ("frameworks", "test_running.py", "test_cluster.py", "test_docs.py", "test_examples.py", "test_install.py")
LENGTHY = ("test_cluster.py", "test_examples.py")


def pytest_ignore_collect(collection_path, config):
    if collection_path.name == "styles" and config.option.markexpr != "peers":  # These import the peers at their top.
        return True
    return ("not framework" in config.option.markexpr and collection_path.name in FRAMEWORKS) or None


def pytest_itemcollected(item):
    if item.path.name in FRAMEWORKS or item.path.parent.name in FRAMEWORKS:
        item.add_marker("framework")
    if item.path.name in LENGTHY:
        item.add_marker("lengthy")
    if hasattr(item, "callspec") and item.callspec.params.get("seed", 0) >= 2:
        item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("peers"):
        pytest.importorskip("statsforecast", reason="make test-peers runs this, with the peers extra")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def saved(tmp_path):
    """Saves a DataFrame, text or bytes as a file."""
    numbers = itertools.count()

    def save(content, name=None):
        path = tmp_path / (name or f"input{next(numbers)}.csv")
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def cut(tmp_path, saved):
    """Splits a path, or content that is saved as CSV first, into a new folder."""
    numbers = itertools.count()

    def split(source, **options):
        source = saved(source) if isinstance(source, pd.DataFrame | str | bytes) else source
        return seqcut.split(source, **{"out": tmp_path / f"dataset{next(numbers)}"} | options)

    return split


@pytest.fixture
def refusal(cut):
    """The message and hint of a split that must be refused."""

    def refused(source, **options):
        with pytest.raises(seqcut.SeqcutError) as caught:
            cut(source, **options)
        assert caught.value.hint
        return str(caught.value)

    return refused


@pytest.fixture
def cli(capsysbinary):
    def call(*arguments, status=0):
        capsysbinary.readouterr()
        found = run(list(map(str, arguments)))
        out, err = capsysbinary.readouterr()
        assert found == status, err.decode()
        if status:
            assert b"error: " in err and b"hint: " in err
        return SimpleNamespace(raw=out, out=out.decode(errors="replace"), err=err.decode())

    return call


@pytest.fixture
def small_memory(monkeypatch):
    """Call it to make a small file take the paths of one that is larger than memory."""

    def shrink(blocks=False):
        monkeypatch.setattr(text, "CHUNK_BYTES", 700)
        monkeypatch.setattr(spill, "SPILL_BYTES", 100)
        monkeypatch.setattr(sorting, "SORT_ROWS", 64)
        if blocks:
            monkeypatch.setattr(arrays, "BLOCK_CELLS", 14)

    return shrink
