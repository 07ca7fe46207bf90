import errno
import os

import pytest

from seqcut.files.local_file import replacing


def test_a_file_is_synced_whole_before_it_gets_its_name(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: seen.append((os.fstat(descriptor).st_size, os.listdir())))
    with replacing(tmp_path / "file") as file:
        file.write(b"all")
    ((size, names),) = seen
    assert size == 3 and "file" not in names and (tmp_path / "file").read_bytes() == b"all"


def test_a_disk_error_that_the_sync_reports_keeps_the_old_file(tmp_path, monkeypatch):
    def failing(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", failing)
    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(OSError, match="Input/output error"), replacing(tmp_path / "file") as file:
        file.write(b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"old"}
