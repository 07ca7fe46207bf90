"""What the README and docs show is run, page by page."""

import ast
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import seqcut
from seqcut.cli.main import COMMANDS
from seqcut.options.split import FLAGS
from tests.helpers import FARM, ROOT, shared, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"

CHRONOS = "amazon/chronos-bolt-tiny"


def run_block(language, code):
    for name in re.findall(r"ETTh1\.csv|Hourly-\w+\.csv", code):
        Path(name).symlink_to(shared(f"data/{name}"))
    if "xxhsum" in code and not shutil.which("xxhsum"):
        pytest.skip("xxhsum is not installed")
    if language == "make":
        Path("Makefile").write_text(code)
    # Of recipes for other tools, the calls of seqcut are run.
    script = {"sh": code, "make": "make", "python": f"python -c {shlex.quote(code)}"}.get(language)
    done = shell(script or "\n".join(re.findall(r"(?:run|cmd): (seqcut .*)", code)))
    assert done.returncode == 0, done.stderr
    return done


def assert_alike(printed, shown, tolerance):
    assert re.sub(NUMBER, "", printed).split() == re.sub(NUMBER, "", shown).split()
    numbers = [list(map(float, re.findall(NUMBER, text))) for text in (printed, shown)]
    assert numbers[0] == pytest.approx(numbers[1], rel=tolerance, abs=tolerance)


def stand_in_for_chronos():
    """Where the model cannot be had, save a tiny one with random weights under its name, and return why."""
    if not (
        done := shell(f"python -c 'import huggingface_hub as hub; hub.snapshot_download(\"{CHRONOS}\")'")
    ).returncode:
        return ""
    from chronos.chronos_bolt import ChronosBoltModelForForecasting
    from transformers import T5Config

    patches = {"context_length": 64, "prediction_length": 16, "input_patch_size": 16, "input_patch_stride": 16}
    config = T5Config(d_model=8, d_ff=8, d_kv=4, num_layers=1, num_heads=2, decoder_start_token_id=0)
    config.chronos_config = patches | {"quantiles": [level / 10 for level in range(1, 10)], "use_reg_token": True}
    config.chronos_pipeline_class = "ChronosBoltPipeline"
    model = ChronosBoltModelForForecasting(config)
    head = model.output_patch_embedding  # Its quantiles have to rise, as those of a trained model do.
    for layer in (head.output_layer, head.residual_layer):
        layer.weight.data.zero_()
        layer.bias.data.copy_(layer.bias.data.new_tensor(range(9)).repeat_interleave(16) / 10)
    model.save_pretrained(CHRONOS)
    return done.stderr.splitlines()[-1]


def run_page(page):
    for name in ("sample_data", "configs", "examples"):
        Path(name).symlink_to(ROOT / name)
    text, runs = page.read_text(), []
    without_chronos = CHRONOS in text and stand_in_for_chronos()

    def block(match):
        language, content = match.groups()
        if language in ("text", "console"):
            return match[0]
        if language not in ("output", "terminal"):
            runs.append(run_block(language, content))
            return match[0]
        if without_chronos:
            pytest.skip(f"the page ran, and its figures need {CHRONOS}: {without_chronos}")
        # A block called output shows stdout alone.
        printed = runs[-1].stdout if language == "output" else runs[-1].stderr + runs[-1].stdout
        if os.environ.get("SEQCUT_REWRITE"):
            return f"```{language}\n{printed}```"
        # What a network learns depends a little on the processor.
        assert_alike(printed, content, 0.1 if re.search("import torch|from lightning", text) else 0.01)
        return match[0]

    if (rewritten := re.sub(r"(?ms)^```(\w+)\n(.*?)^```", block, text)) != text:
        page.write_text(rewritten)
    return "".join(run.stdout for run in runs)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page,
            id=page.name,
            marks=[pytest.mark.peers] if re.search("import StatsForecast|from gluonts", text) else [],
        )
        for page in PAGES[1:]
        if page.name not in ("production.md", "forecast.md")
        and ("```sh" in (text := page.read_text()) or "```python" in text)
    ],
)
def test_the_commands_on_a_page_work(page, monkeypatch):
    if CHRONOS in page.read_text():
        monkeypatch.delenv("HF_HUB_OFFLINE")
    run_page(page)


def test_the_guide_to_production_passes_its_gate_and_then_fails_it():
    printed = run_page(ROOT / "docs/guides/production.md")
    assert printed.count("error: the mae of") == 1 and "exit status 1" in printed


def test_the_first_guide_trains_two_networks_that_beat_the_seasonal_baseline():
    # A reader comes from the README, whose datasets are still there.
    for name in set(re.findall(r"\w+\.seqcut", PAGES[0].read_text())):
        seqcut.split(FARM, steps=2, shards=False, out=name)
    printed = run_page(ROOT / "docs/guides/forecast.md")
    mae = dict(re.findall(r"(?m)^(seasonal|lstm|keras) +([\d.]+)", printed))
    assert max(float(mae["lstm"]), float(mae["keras"])) < float(mae["seasonal"])
    assert Path("tomorrow.png").read_bytes().startswith(b"\x89PNG")


def test_the_readme_shows_the_first_rows_of_the_sample():
    assert "".join(FARM.read_text().splitlines(keepends=True)[:3]) in PAGES[0].read_text()


def test_the_readme_leads_to_tomorrows_temperatures():
    # make demo, with this environment standing in for the one that it would install.
    Path(".venv").mkdir()
    Path(".venv/bin").symlink_to(Path(sys.executable).parent)
    Path("sample_data").symlink_to(ROOT / "sample_data")
    subprocess.run(["make", "-f", ROOT / "Makefile", "demo", "VENV=.venv", "--old-file=.venv/installed"], check=True)
    Path("sample_data").unlink()
    shutil.rmtree("farm.seqcut")

    mae = dict(re.findall(r"(?m)^(seasonal|network) +([\d.]+)", run_page(PAGES[0])))
    assert float(mae["network"]) < float(mae["seasonal"])
    forecast, farm = pd.read_csv("forecast.csv", parse_dates=["time"]), pd.read_csv("sample_data/farm.csv")
    assert list(forecast["time"]) == list(pd.date_range(farm["time"].iloc[-1], periods=25, freq="h")[1:])
    assert abs(forecast["prediction"].mean() - farm["temperature"][-24:].mean()) < 5


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert "../shared" not in page.read_text()
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", ["api.md", "reference.md"])
def test_the_references_are_what_the_code_says(name):
    page = runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"][name]()
    assert (ROOT / "docs" / name).read_text() == page, "run python docs/generate.py"


def test_the_python_reference_explains_every_parameter():
    text = (ROOT / "docs/api.md").read_text()
    entries = re.findall(r"(?ms)^### \S+\n\n`[\w.]+\((.*?)\)`\n(.*?)(?=^#)", text)
    assert len(entries) > 30
    for parameters, explanation in entries:
        for name in re.findall(r"(?:^|, )\**([a-z_]+)", parameters):
            assert re.search(rf"`{name}\b", explanation), f"{name} in {explanation}"
    assert set(FLAGS) <= set(re.findall(r"(?m)^\| `(\w+)` ", text))


def texts_in_the_source():
    """Each string of the package, with … for every value that is put into it."""
    for path in (ROOT / "seqcut").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.JoinedStr):
                yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def test_the_page_of_refusals_quotes_real_messages():
    source = re.sub("…+", "…", "\n".join(texts_in_the_source()))
    messages = re.findall(r"(?m)^\| `(.*?)` \|", (ROOT / "docs/refusals.md").read_text())
    assert len(messages) > 50
    assert [message for message in messages if message not in source] == []


def test_the_examples_in_the_help_work(cli):
    assert re.findall(r"(?m)^  (\w+)  ", cli("--help").out) == list(COMMANDS)
    for name in ("farm.csv", "stores.csv"):
        Path(name).symlink_to(ROOT / "sample_data" / name)
    examples = [line for name in COMMANDS for line in re.findall(r"(?m)^  (seqcut .*)", cli(name, "--help").out)]
    predict = "import numpy, seqcut; numpy.save('predictions', seqcut.open('farm.seqcut').arrays('test')['x'])"
    done = shell("\n".join([examples[0], f'python -c "{predict}"', *examples[1:]]))
    assert done.returncode == 0, done.stderr
