"""The driver through the real picamera2 package."""

import time
from contextlib import closing

import numpy as np
import pytest

from firmware_py.hardware.exposure import LONGEST_S
from firmware_py.sources import source
from firmware_py.sources.cameras import open_camera
from firmware_py.sources.source import CameraConfig, CameraError, Exposure
from tests.device.libcamera_standin import Camera, CameraManager, Orientation, Size, ov9281
from tools.harness.service import eventually


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(source, "STALL_S", 30.0)


@pytest.fixture
def running(attach):
    sensor = attach(ov9281())
    with closing(open_camera(CameraConfig())) as camera:
        camera.start()
        yield camera, sensor


@pytest.mark.parametrize(
    ("model", "mono", "modes", "size_px", "tuning"),
    [
        ("ov9281", True, [(640, 400), (1280, 800)], (1280, 800), "ov9281_mono"),
        ("imx296", True, [(1456, 1088)], (1456, 1088), "imx296_mono"),
        ("imx296", False, [(1456, 1088)], (1456, 1088), "imx296"),
        ("imx708_noir", False, [(1536, 864), (2304, 1296), (4608, 2592)], (1536, 864), "imx708_noir"),
    ],
)
def test_each_sensor_is_pinned_and_unprocessed(attach, model, mono, modes, size_px, tuning):
    sensor = attach(Camera(model, modes, mono, motorised=model == "imx708_noir"))
    with closing(open_camera(CameraConfig(focus_mm=500))) as camera:
        camera.start()
        assert camera.read().content.shape == size_px[::-1]
    assert vars(sensor.configuration.sensor_config) == {"bit_depth": 10, "output_size": Size(*size_px)}
    assert str(sensor.configuration[0].color_space) == "sYCC"
    expected = {"FrameDurationLimits": (16667, 16667), "NoiseReductionMode": 0, "Sharpness": 0, "ExposureTimeMode": 1}
    expected |= {} if mono else {"ColourGains": (1, 1)}
    expected |= {"AfMode": 0, "LensPosition": 2.0} if model == "imx708_noir" else {}
    assert expected.items() <= sensor.settings.items()
    assert "AeEnable" not in sensor.settings
    assert CameraManager.tuning["name"] == tuning
    contrast, dpc, sharpen = CameraManager.tuning["algorithms"]
    assert (dpc["rpi.dpc"]["strength"], contrast["rpi.contrast"]["ce_enable"]) == (0, 0)
    assert sharpen["rpi.sharpen"]["strength"] == 0
    assert not sensor.acquired


def test_frames_are_uncopied_and_leave_out_the_padding(running):
    camera, sensor = running
    picture = np.random.default_rng(0).integers(0, 200, (800, 1280), np.uint8)
    sensor.scene = lambda light: picture
    eventually(lambda: np.array_equal(camera.read().content, picture))
    pixels = camera.read().content
    assert pixels.strides == (sensor.configuration[0].stride, 1) != (1280, 1)


def test_frames_are_stamped_mid_exposure_with_what_the_sensor_really_used(running):
    camera, sensor = running
    camera.expose(Exposure(0.001, 4.0))
    frames = [camera.read() for _ in range(20)]
    assert (frames[0].exposure, frames[-1].exposure) == (Exposure(0.003, 2.0), Exposure(0.001, 4.0))
    for frame in frames:
        readout_ns = (frame.t_s + frame.exposure.time_s / 2) * 1e9
        assert min(abs(readout_ns - stamp_ns) for stamp_ns in sensor.readouts_ns) < 1000


def test_a_rolling_shutters_frames_are_stamped_at_their_middle_row(attach):
    sensor = attach(Camera("imx708_noir", [(1536, 864)], mono=False))
    with closing(open_camera(CameraConfig())) as camera:
        camera.start()
        frame = camera.read()
    first_row_ns = (frame.t_s + frame.exposure.time_s / 2 - 0.00398) * 1e9
    assert min(abs(first_row_ns - stamp_ns) for stamp_ns in sensor.readouts_ns) < 10_000


@pytest.mark.parametrize(("fps", "size_px"), [(115, (1280, 800)), (120, (1280, 720))])
def test_the_ov9281_gives_up_rows_only_to_reach_120_hz(attach, fps, size_px):
    sensor = attach(ov9281())
    with closing(open_camera(CameraConfig(fps=fps))) as camera:
        camera.start()
        assert camera.read().content.shape == size_px[::-1]
    assert sensor.settings["FrameDurationLimits"][0] == round(1e6 / fps) > 1e6 * LONGEST_S


def test_a_late_reader_gets_a_fresh_frame_and_the_rest_are_counted(running):
    camera, sensor = running
    first = camera.read()
    eventually(lambda: len(sensor.readouts_ns) > 20)
    later = camera.read()
    missed = round((later.t_s - first.t_s) * 60) - 1
    assert camera.dropped_frames == missed >= 10


def test_a_restart_keeps_the_settings_and_counts_no_drops(running):
    camera, sensor = running
    camera.expose(Exposure(0.002, 1.0))
    camera.read()
    camera.stop()
    assert not sensor.streaming
    time.sleep(0.1)
    camera.start()
    assert (camera.read().exposure, camera.dropped_frames) == (Exposure(0.002, 1.0), 0)
    assert sensor.settings["FrameDurationLimits"] == (16667, 16667)


def test_a_pulled_cable_raises_and_the_camera_still_closes(running, monkeypatch):
    camera, sensor = running
    camera.read()
    monkeypatch.setattr(source, "STALL_S", 0.2)
    sensor.flowing.clear()
    with pytest.raises(CameraError, match="cable"):
        eventually(lambda: not camera.read())
    camera.stop()
    assert not sensor.streaming


def test_a_driver_that_hangs_is_given_up_on(running, monkeypatch):
    camera, sensor = running
    sensor.responsive.clear()
    with monkeypatch.context() as patch, pytest.raises(CameraError, match="hangs when told to stop"):
        patch.setattr(source, "DRIVER_CALL_S", 0.2)
        camera.stop()
    sensor.responsive.set()


def test_upside_down_turns_and_does_not_mirror(attach):
    sensor = attach(ov9281())
    open_camera(CameraConfig(upside_down=True)).close()
    assert sensor.configuration.orientation is Orientation.Rotate180


@pytest.mark.parametrize(
    ("sensors", "config", "message"),
    [
        ([], CameraConfig(), "dtoverlay=ov9281, adding ,cam0 .* ,arducam"),
        ([Camera("imx708", [(1536, 864)], mono=False)], CameraConfig(), "the camera is imx708; use"),
        ([Camera("imx296", [(1456, 1088)])], CameraConfig(fps=90), "at most 60"),
        ([Camera("ov9281", [(1280, 720)])], CameraConfig(), "no mode of"),
        ([Camera("zz", [(640, 480)]), ov9281()], CameraConfig(), "set camera.index"),
    ],
)
def test_an_unsuitable_camera_is_refused_with_a_remedy(attach, sensors, config, message):
    attach(*sensors)
    with pytest.raises(CameraError, match=message):
        open_camera(config)
    assert not any(sensor.acquired for sensor in sensors)
