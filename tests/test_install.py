import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import FARM, ROOT


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_runs_the_main_job(tmp_path, source):
    copy, target, pip = tmp_path / "copy", tmp_path / "target", [sys.executable, "-m", "pip", "--quiet"]
    shutil.copytree(ROOT / "seqcut", copy / "seqcut", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", copy], check=True)
        (package,) = tmp_path.glob("*.whl")
        with zipfile.ZipFile(package) as wheel:
            assert "seqcut/store/manifest.schema.json" in wheel.namelist()
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
            subprocess.run([*git, *step], check=True)
        package = f"git+{copy.as_uri()}"
    subprocess.run([*pip, "install", "--no-deps", "--target", target, package], check=True)

    def run(*command):
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(target)}, text=True)

    assert run(sys.executable, "-c", "import seqcut; print(seqcut.__file__)").startswith(str(target))
    assert run(target / "bin/seqcut", "split", FARM, "--steps", "24", "--predict", "24") == "farm.seqcut\n"
    assert "ok" in run(target / "bin/seqcut", "verify", "farm.seqcut")
