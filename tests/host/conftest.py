import pytest


@pytest.fixture(autouse=True, scope="session")
def own_state(tmp_path_factory):
    """For fixtures of a wider scope than a test, which `own_folders` comes too late for."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """No test sees the user's companion, pairing or desktop."""
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
