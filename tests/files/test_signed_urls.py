"""Recipes and datasets behind signed URLs, on a web server on 127.0.0.1."""

import pickle
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import seqcut
from tests.helpers import assert_same, contents, hourly

QUERIES = ["X-Amz-Credential=TOP/SECRET%2F1&sig=SECRET%3D", "SECRET"]


@pytest.fixture(params=QUERIES)
def web(request, tmp_path):
    """Serves the scratch folder to requests that have exactly the query. ``signed`` narrows that to one path."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path, _, query = self.path[1:].partition("?")
            is_allowed = query == request.param and server.signed in (None, path)
            data = (tmp_path / path).read_bytes() if is_allowed and (tmp_path / path).is_file() else b""
            self.send_response(200 if data else 404 if is_allowed else 403)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.signed = None
        server.url = lambda path: f"http://127.0.0.1:{server.server_port}/{path}?{request.param}"
        yield server
        server.shutdown()


@pytest.fixture
def dataset(cut, saved):
    dataset = cut(saved(hourly(200), "data.csv"), steps=4, predict=2, out="d")
    dataset.export("r.json")
    return dataset


def assert_secret(*runs):
    assert not any("SECRET" in run.out + run.err for run in runs)


@pytest.mark.parametrize(("path", "signed"), [("r.json", "r.json"), ("d", None), ("d/manifest.json", None)])
def test_a_signed_recipe_or_dataset_serves_as_the_local_one(web, dataset, cli, path, signed):
    web.signed, url = signed, web.url(path)
    for out, location in (("near", path), ("far", url)):
        assert_secret(
            cli("split", "data.csv", "--like", location, "-o", f"{out}/like"),
            cli("apply", location, "data.csv", "--last", "-o", f"{out}/applied"),
            cli("verify", location),
            cli("verify", location, "--json"),
        )
    assert contents("far") == contents("near")
    opened = seqcut.open(url)
    assert "SECRET" not in repr(opened) + opened._repr_html_()
    for again in (pickle.loads(pickle.dumps(opened)), seqcut.open(opened.path)):
        assert again.verify()["ok"]


def test_every_reader_of_a_dataset_takes_a_signature_that_holds_for_its_folder(web, dataset, cli):
    url = web.url("d/")
    np.save("p.npy", dataset.arrays("test")["y"])
    for command, *more in (["score", "p.npy"], ["inverse", "p.npy"], ["cat"], ["inspect", "--json"]):
        done = cli(command, url, *more)
        assert done.out == cli(command, "d", *more).out
        assert_secret(done)
    assert_secret(
        cli("inspect", url),
        cli("check", url, "--ignore", "drift"),
        cli("recut", url, "--steps", 5, "-o", "out/recut"),
        cli("export", url, "-o", "out/r.json"),
        cli("report", url, "p.npy", "-o", "out/report.html"),
    )
    assert b"SECRET" not in b"".join(contents("out").values())
    assert_same(seqcut.open(url).arrays("val"), dataset.arrays("val"))


def test_signed_folds_are_scored(web, saved, cli):
    seqcut.folds(saved(hourly(200)), 2, steps=4, predict=2, split="rest,20,20", out="folds")
    done = cli("score", web.url("folds"))
    assert done.out == cli("score", "folds").out
    assert_secret(done)


def test_a_signature_for_one_file_of_a_dataset_leads_to_export(web, dataset, cli):
    web.signed = "d/manifest.json"
    done = cli("apply", web.url("d/manifest.json"), "data.csv", "-o", "applied", status=1)
    assert "refuses its signature" in done.err and "seqcut export" in done.err
    assert_secret(done)


@pytest.mark.parametrize("path", ["r.json", "d", "absent.json", "absent", "other.json"])
@pytest.mark.parametrize("signed", [None, "nothing"])
def test_no_refusal_shows_the_signature(web, dataset, cli, path, signed):
    Path("other.json").write_text("{}")
    Path("r.json").write_text("{")
    Path("d/manifest.json").write_text("{")
    web.signed, url = signed, web.url(path)
    assert_secret(cli("split", "data.csv", "--like", url, "-o", "e", status=1), cli("verify", url, "--json", status=1))
    with pytest.raises(seqcut.SeqcutError) as caught:
        seqcut.open(url)
    assert "SECRET" not in "".join(traceback.format_exception(caught.value))


def test_a_joined_file_is_found_beside_a_signed_input_or_else_asked_for(web, cut, saved, cli):
    Path("far").mkdir()
    data, joined = saved(hourly(200), "far/data.csv"), saved(hourly(200, "c"), "far/more.csv")
    cut(data, steps=4, join=str(joined)).export("r.json")
    assert_secret(cli("apply", web.url("r.json"), web.url("far/data.csv"), "-o", "applied"))
    web.signed = "r.json"
    done = cli("apply", web.url("r.json"), saved(hourly(200)), "-o", "other", status=1)
    assert "--join" in done.err
    assert_secret(done)
