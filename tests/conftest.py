import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from gazeedge.startup.threads import use_one_thread

use_one_thread()
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def _confine(patch, folder):
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        patch.setenv(name, str(folder / name.lower()))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "BROWSER", "DBUS_SESSION_BUS_ADDRESS"):
        patch.delenv(name, raising=False)


@pytest.fixture(autouse=True, scope="session")
def own_state(tmp_path_factory):
    """For fixtures of a wider scope than a test, which `own_folders` comes too late for."""
    with pytest.MonkeyPatch.context() as patch:
        _confine(patch, tmp_path_factory.mktemp("home"))
        yield


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """No test sees the user's companion, pairing or desktop. Only the cache of models and kernels is shared."""
    _confine(monkeypatch, tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the test data in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def program():
    """Gives a system program's path, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name} on PATH")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip fails in CI: {report.longrepr}"
    return report
