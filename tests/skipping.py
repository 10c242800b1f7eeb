"""A pytest plug-in: skips the tests whose program this machine lacks, and counts them in a last line."""

import pytest

from tests import needs

_REASON = "this machine has no working "
_skipped = []
_may_skip = True


def need(*programs):
    """For a test or a fixture. The marker `needs` does the same."""
    for name in programs:
        if not needs.works(name):
            (pytest.skip if _may_skip else pytest.fail)(_REASON + name)


def pytest_addoption(parser):
    parser.addoption("--need-programs", action="store_true", help="Fail a test whose program is missing.")


def pytest_configure(config):
    global _may_skip
    _may_skip = not config.getoption("--need-programs")
    config.addinivalue_line("markers", "needs(*programs): system programs that the test runs")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        need(*marker.args)


def pytest_runtest_logreport(report):
    if report.skipped and isinstance(report.longrepr, tuple) and _REASON in report.longrepr[2]:
        _skipped.append(report.longrepr[2].partition(_REASON)[2])


def pytest_unconfigure():
    if _skipped:
        print(needs.skipped_line(len(_skipped), set(_skipped)))
