"""Options and fixtures. `support/__init__.py` shows how a test uses them."""

import pytest
from support import DEVICES, Device

from llspv import pipeline


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--update-snapshots", action="store_true", help="rewrite the assembly snapshots in fixtures/")


def _forbid_skip(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("no_skips"):
        report.outcome = "failed"
        report.longrepr = f"--no-skips: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _forbid_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _forbid_skip((yield), collector.config)


@pytest.fixture(autouse=True, scope="session")
def verified_stages():
    """Every translation in this process checks its IR after each stage."""
    translate = pipeline.translate_printed

    def verifying(text, name, options, *rest):
        return translate(text, name, options._replace(verify=True), *rest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "translate_printed", verifying)
        yield


@pytest.fixture(params=DEVICES, scope="session")
def device(request):
    return Device(request.param)


@pytest.fixture(params=[*DEVICES, "opengl"], scope="session")
def any_device(request):
    return Device(request.param)


@pytest.fixture(params=DEVICES[1:], scope="session")
def vulkan(request):
    return Device(request.param)


@pytest.fixture(scope="session")
def opencl():
    return Device("opencl")


@pytest.fixture(scope="session")
def opengl():
    return Device("opengl")
