"""Where the bytes come from: files that change, many small files, and a web server on 127.0.0.1."""

import os
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import seqcut
from seqcut.messages import notices
from tests.helpers import PLAIN, assert_same, assert_same_batches, contents, hourly

SIGNED = "?X-Amz-Signature=SE/CRET&Expires=9"


@pytest.fixture
def web(tmp_path):
    """Serves the scratch folder, with no ranges. ``asked`` lists the downloads."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = tmp_path / self.path.partition("?")[0][1:]
            data = path.read_bytes() if path.is_file() else b""
            self.send_response(403 if "forbidden" in self.path else 200 if data else 404)
            self.send_header("Content-Length", str(len(data) + ("cut" in path.name)))
            self.end_headers()
            return data

        def do_GET(self):
            asked.append(self.path.partition("?")[0])
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", asked
        yield server
        server.shutdown()


def test_a_web_input_is_downloaded_once(web, saved, cut, cli):
    path = saved(hourly(300), "data.csv")
    cli("split", f"{web.url}/data.csv", "--steps=4")
    assert web.asked == ["/data.csv"] and contents("data.seqcut") == contents(cut(path, steps=4).path)
    for epoch in (0, 1):
        remote, local = seqcut.open(f"{web.url}/data.seqcut"), seqcut.open("data.seqcut")
        assert_same_batches(remote.batches(epoch=epoch), local.batches(epoch=epoch))


def test_a_server_that_refuses_is_not_said_to_lack_the_file(web, cli, saved):
    saved(hourly(300), "cut.csv")
    assert "403" in cli("split", f"{web.url}/forbidden.csv", "--steps=4", status=1).err
    assert "403" in cli("verify", f"{web.url}/forbidden", status=1).err
    assert "No such file" in cli("split", f"{web.url}/absent.csv", "--steps=4", status=1).err
    assert "cannot read" in cli("split", f"{web.url}/cut.csv", "--steps=4", status=1).err


def test_the_signature_of_a_url_is_never_shown_or_saved(web, saved, cli):
    saved(hourly(100), "data.csv")
    saved("label\n" + "u\nv\n" * 50, "labels.csv")
    saved("a,b\n" + "1,2\n" * 9 + "1,oops\n", "bad.csv")
    data, labels, bad, forbidden = (
        f"{web.url}/{name}{SIGNED}" for name in ("data.csv", "labels.csv", "bad.csv", "forbidden")
    )
    shown = [
        cli("split", data, "--steps=4", "--label-file", labels, "--json"),
        cli("inspect", data),
        cli("inspect", data, "--json"),
        cli("split", bad, "--steps=2", status=1),
        cli("split", forbidden.replace("://", "://me:CRET@"), "--steps=2", status=1),
    ]
    assert not any("CRET" in done.out + done.err for done in shown)
    assert b"CRET" not in b"".join(contents("data.seqcut").values())
    with pytest.raises(seqcut.SeqcutError) as caught:
        seqcut.split(forbidden, steps=2)
    assert "CRET" not in "".join(traceback.format_exception(caught.value))


def test_an_input_that_changes_during_the_run_is_refused(saved, refusal):
    path = saved(hourly(300))
    before = path.stat()

    def rewrite(stage, done, total):
        if stage == "reading":
            path.write_text(path.read_text().replace("1.", "2."))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    token = notices.listener.set(rewrite)
    try:
        assert "changed while it was being read" in refusal(path, steps=4, out="d")
    finally:
        notices.listener.reset(token)
    assert not Path("d").exists()


def test_files_that_begin_alike_may_still_differ_below(cut, saved, refusal):
    frame = hourly(90)
    files = [
        saved(frame[:20]),
        saved(frame[20:40]),
        saved(frame[40:60].to_csv(index=False, date_format="%d %b %Y %H:%M")),
        saved(frame[60:].to_csv(index=False).replace("b\n", "b\nUTC,°C,mm\n").encode("utf-16")),
    ]
    assert_same(cut(files, **PLAIN).arrays(), cut(frame, **PLAIN).arrays())
    assert 'bad.csv, line 2: "x"' in refusal(
        [*files, saved("time,a,b\n2020-01-01,1,x\n2020-01-02,1,2\n", "bad.csv")], **PLAIN
    )


def test_a_run_of_small_files_is_looked_at_once(cut, saved, monkeypatch):
    from seqcut.ingest.parsing import layout

    looks, sniff = [], layout.sniff
    monkeypatch.setattr(layout, "sniff", lambda *arguments: looks.append(1) or sniff(*arguments))
    assert len(cut([saved(hourly(200)[part::20]) for part in range(20)], **PLAIN, id="none").windows()) == 198
    assert len(looks) == 1


def test_files_with_no_time_column_are_one_series_only_if_that_is_said(cli, saved):
    files = [saved("v\n1\n2\n3\n") for _ in range(2)]
    assert "2 files have no time column" in cli("split", *files, "--steps=2", "--split=1", "-o", "d", status=1).err
    cli("split", *files, "--steps=2", "--split=1", "--id=none", "-o", "d")
    assert "warning" not in cli("split", *files, "--mode=rows", "--split=1", "-o", "e").err


@pytest.mark.parametrize(
    "flags", ["--encoding=undefined", "--encoding=rot13", "--na=\udcff", "--id=\udcff", "--tz=\udcff"]
)
def test_an_option_that_is_no_text_is_refused(cli, saved, flags):
    cli("split", saved(hourly(50)), "--steps=2", flags, status=2)
