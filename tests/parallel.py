"""Prepares the tests for pytest-xdist. `make test` runs them in several processes, with --dist loadgroup."""

import os
import subprocess
import sys

import pytest

# They start services that take long to start, and that all their tests share.
PACKAGES_WITH_SERVICES = ("tests/deploy", "tests/http")
COMPILE_KERNELS = """
from sentiq_classifier import load
for model in ("mlp", "transformer"):
    load(model, topics=True).score(["Fine."])
"""


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Runs once, before the test processes start."""
    # They keep all their threads, so that threaded scoring is tested. Idle threads must not spin on a busy core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Otherwise a test that times a new worker, or reads its output, could be the first to compile them.
    # If this fails, the tests will say why.
    subprocess.run([sys.executable, "-c", COMPILE_KERNELS], capture_output=True, check=False)


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in the same hook
def pytest_collection_modifyitems(config, items):
    """A group runs in one process and in order, so its module's or package's fixtures are built once."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            file = item.nodeid.partition("::")[0]
            package = file.rpartition("/")[0]
            item.add_marker(pytest.mark.xdist_group(package if package in PACKAGES_WITH_SERVICES else file))
