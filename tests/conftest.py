"""Fixtures for all tests, and the rules of a run: no way out to the network, and no silent skips in CI."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.support.ansible import Ansible, install_collection
from tests.support.isolation import is_isolated, isolate
from tests.support.lab import Lab

CLOUD_SETTINGS = ("YC_", "GCP_", "GCE_", "GOOGLE_")


def pytest_configure() -> None:
    for name in [name for name in os.environ if name.startswith(CLOUD_SETTINGS)]:
        del os.environ[name]  # a developer's own credentials
    isolate()


def pytest_report_header() -> str:
    return "network: " + ("private, with no way out" if is_isolated() else "shared; system tests need root and skip")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item):
    report = yield
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI must run every test. {report.longrepr[2]}"
    elif report.failed and report.when != "teardown":
        labs = [value for value in getattr(item, "funcargs", {}).values() if isinstance(value, Lab)]
        report.sections += [(f"host {name}", host.report()) for lab in labs for name, host in lab.hosts.items()]
    return report


@pytest.fixture(scope="session")
def collection(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The collections path that holds the built and installed collection."""
    return install_collection(tmp_path_factory.mktemp("collection"))


@pytest.fixture(scope="session")
def ansible(collection: Path, tmp_path_factory: pytest.TempPathFactory) -> Ansible:
    return Ansible(collection, tmp_path_factory.mktemp("ansible"))


def open_lab() -> Iterator[Lab]:
    if not is_isolated():
        pytest.skip("hosts with a real systemd need root on Linux: run `sudo make test`")
    if missing := [tool for tool in ("systemd-nspawn", "mmdebstrap", "ssh") if not shutil.which(tool)]:
        pytest.skip(f"hosts with a real systemd need {', '.join(missing)}: see tests/packages.txt")
    with Lab() as opened:
        yield opened


lab = pytest.fixture(open_lab, name="lab")
module_lab = pytest.fixture(open_lab, name="module_lab", scope="module")
