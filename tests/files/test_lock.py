"""Two runs on one folder, of which the first fails."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from seqcut.files import lock
from seqcut.files.folder import Folder


@pytest.mark.parametrize("writes", [True, False])
def test_a_waiting_run_goes_on_when_the_first_removes_the_folder_that_it_made(monkeypatch, writes):
    is_waiting = threading.Event()
    monkeypatch.setattr(lock, "notice", lambda _: is_waiting.set())

    def second_run():
        with Folder.at("new/out").owned():
            if writes:
                Path("new/out/result").write_text("done")

    with ThreadPoolExecutor(1) as pool:
        with Folder.at("new/out").owned():
            second = pool.submit(second_run)
            assert is_waiting.wait(60)
            time.sleep(0.12)
        second.result(60)
    left = sorted(path.as_posix() for path in Path().rglob("*"))
    assert left == (["new", "new/out", "new/out/result"] if writes else [])
