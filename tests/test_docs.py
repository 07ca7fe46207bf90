"""What the README and docs show is run, page by page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.helpers import ROOT, shared, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = ["split", "inspect", "verify", "check", "cat", "apply", "inverse", "score", "baseline"]


def run_page(page):
    for name in ("sample_data", "configs", "examples"):
        Path(name).symlink_to(ROOT / name)
    outputs = []
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text()):
        for name in re.findall(r"ETTh1\.csv|Hourly-\w+\.csv", code):
            Path(name).symlink_to(shared(f"data/{name}"))
        if language == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
            continue
        if language == "make":
            Path("Makefile").write_text(code)
        # Of recipes for other tools, the calls of seqcut are run.
        script = {"sh": code, "make": "make"}.get(language) or "\n".join(re.findall(r"(?:run|cmd): (seqcut .*)", code))
        done = shell(script)
        assert done.returncode == 0, done.stderr
        outputs.append(done.stdout)
    return "".join(outputs)


@pytest.mark.parametrize(
    "page", [p for p in PAGES[1:] if "```sh" in p.read_text() or "```python" in p.read_text()], ids=lambda p: p.name
)
def test_the_commands_on_a_page_work(page):
    run_page(page)


def test_the_readme_leads_to_tomorrows_temperatures():
    # make demo, with this environment standing in for the one that it would install.
    Path(".venv").mkdir()
    Path(".venv/bin").symlink_to(Path(sys.executable).parent)
    Path("sample_data").symlink_to(ROOT / "sample_data")
    subprocess.run(["make", "-f", ROOT / "Makefile", "demo", "VENV=.venv", "--old-file=.venv/installed"], check=True)
    Path("sample_data").unlink()

    mae = dict(re.findall(r"(?m)^(seasonal|lstm) +([\d.]+)", run_page(PAGES[0])))
    assert float(mae["lstm"]) < float(mae["seasonal"])
    forecast, farm = pd.read_csv("forecast.csv", parse_dates=["time"]), pd.read_csv("sample_data/farm.csv")
    assert list(forecast["time"]) == list(pd.date_range(farm["time"].iloc[-1], periods=25, freq="h")[1:])
    assert abs(forecast["prediction"].mean() - farm["temperature"][-24:].mean()) < 5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert "../shared" not in page.read_text()
    for path, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / path).exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / path).read_text())
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_reference_is_the_help(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")
    overview = cli("--help").out
    assert re.findall(r"(?m)^  (\w+)  ", overview) == COMMANDS
    text = f"# Reference\n\nThis page is the output of `--help`.\n\n```text\n{overview}```\n"
    text += "".join(f"\n## {name}\n\n```text\n{cli(name, '--help').out}```\n" for name in COMMANDS)
    if os.environ.get("SEQCUT_REWRITE"):
        (ROOT / "docs/reference.md").write_text(text)
    assert (ROOT / "docs/reference.md").read_text() == text


def test_the_examples_in_the_help_work(cli):
    for name in ("farm.csv", "stores.csv"):
        Path(name).symlink_to(ROOT / "sample_data" / name)
    examples = [line for name in COMMANDS for line in re.findall(r"(?m)^  (seqcut .*)", cli(name, "--help").out)]
    predict = "import numpy, seqcut; numpy.save('predictions', seqcut.open('farm.seqcut').arrays('test')['x'])"
    done = shell("\n".join([examples[0], f'python -c "{predict}"', *examples[1:]]))
    assert done.returncode == 0, done.stderr
