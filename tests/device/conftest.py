import importlib.util

import pytest
from gpiozero.pins.mock import MockFactory

from firmware_py.hardware import pins
from tests.device import libcamera_standin


@pytest.fixture(scope="session")
def picamera2_installed():
    if not importlib.util.find_spec("picamera2"):
        pytest.skip("needs picamera2: apt install libcap-dev, then pip install picamera2")


@pytest.fixture
def attach(picamera2_installed, tmp_path, monkeypatch):
    """Plugs stand-in sensors in, under the real picamera2."""
    libcamera_standin.install()
    libcamera_standin.write_tunings(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LIBCAMERA_RPI_TUNING_FILE", "")

    def plug_in(*cameras):
        monkeypatch.setattr(libcamera_standin.CameraManager, "cameras", cameras)
        return cameras[0] if cameras else None

    return plug_in


@pytest.fixture
def header(monkeypatch):
    """Mock pins in place of the Pi's. They keep their history when the code under test closes the factory."""
    factory = MockFactory()
    factory.reset()
    monkeypatch.setattr(factory, "close", lambda: None)
    monkeypatch.setattr(pins, "open_factory", lambda: factory)
    yield factory
    factory.reset()
