import logging

import pytest

from seqcut.store import derived


@pytest.fixture(autouse=True)
def without_keeping_notices(monkeypatch):
    """pytest would keep the notices of thousands of examples."""
    monkeypatch.setattr(logging.getLogger("seqcut"), "propagate", False)
    monkeypatch.setattr(logging.getLogger("seqcut"), "handlers", [logging.NullHandler()])


@pytest.fixture(autouse=True)
def deriving_small_arrays(monkeypatch):
    """The tables of the laws are tiny, and would otherwise never take the path of ordinary ones."""
    monkeypatch.setattr(derived, "DERIVED_BYTES", range(300, 1 << 28))


def pytest_terminal_summary(terminalreporter):
    """Print how the examples of each law ended."""
    reports = (report for ending in ("passed", "failed") for report in terminalreporter.getreports(ending))
    for report in sorted(reports, key=lambda report: report.nodeid):
        if outcomes := dict(report.user_properties).get("outcomes"):
            total = sum(outcomes.values())
            shares = ", ".join(f"{count / total:.1%} {outcome}" for outcome, count in sorted(outcomes.items()))
            terminalreporter.write_line(f"{report.head_line}: {total:,} examples in {report.duration:.0f} s, {shares}")
