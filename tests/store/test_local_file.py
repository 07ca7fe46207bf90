import errno
import os
import threading

import pytest

from seqcut.store.local_file import SYNC_BYTES, replacing


def test_a_large_file_is_synced_while_it_is_written_and_again_when_it_is_whole(tmp_path, monkeypatch):
    sizes, synced = [], threading.Event()

    def watched(descriptor):
        sizes.append(os.fstat(descriptor).st_size)
        synced.set()

    monkeypatch.setattr(os, "fsync", watched)
    with replacing(tmp_path / "large") as file:
        file.write(bytes(SYNC_BYTES))
        assert synced.wait(30)
        file.write(b"end")
    assert sizes == [SYNC_BYTES, SYNC_BYTES + 3]
    assert (tmp_path / "large").read_bytes() == bytes(SYNC_BYTES) + b"end"


def test_a_disk_error_that_only_an_early_sync_reports_keeps_the_old_file(tmp_path, monkeypatch):
    errors = [OSError(errno.EIO, "Input/output error")]

    def failing_once(descriptor):
        if errors:
            raise errors.pop()

    monkeypatch.setattr(os, "fsync", failing_once)
    (tmp_path / "large").write_bytes(b"old")
    with pytest.raises(OSError, match="Input/output error"), replacing(tmp_path / "large") as file:
        for _ in range(3):
            file.write(bytes(SYNC_BYTES))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"large": b"old"}
