import importlib
import logging
import pkgutil

import pytest

import seqcut

# Hypothesis also tries the constants of each module that has been imported. With all imported first, a seed gives the
# same examples whichever law has run before. The modules that are left out would import a framework.
for module in pkgutil.walk_packages(seqcut.__path__, "seqcut."):
    if not {"__main__", "torch", "keras", "tensorflow", "dask"} & set(module.name.split(".")):
        importlib.import_module(module.name)


@pytest.fixture(autouse=True)
def without_keeping_notices(monkeypatch):
    """pytest would keep the notices of thousands of examples."""
    monkeypatch.setattr(logging.getLogger("seqcut"), "propagate", False)
    monkeypatch.setattr(logging.getLogger("seqcut"), "handlers", [logging.NullHandler()])


def pytest_terminal_summary(terminalreporter):
    """Print how the examples of each law ended."""
    reports = (report for ending in ("passed", "failed") for report in terminalreporter.getreports(ending))
    for report in sorted(reports, key=lambda report: report.nodeid):
        if outcomes := dict(report.user_properties).get("outcomes"):
            total = sum(outcomes.values())
            shares = ", ".join(f"{count / total:.1%} {outcome}" for outcome, count in sorted(outcomes.items()))
            terminalreporter.write_line(f"{report.head_line}: {total:,} examples in {report.duration:.0f} s, {shares}")
