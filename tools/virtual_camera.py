"""Runs the Pi camera driver through real picamera2 and real libcamera, on libcamera's virtual camera.

It needs Debian's python3-libcamera 0.8 or later (trixie-backports), picamera2, NumPy and msgspec. From the
repository's root:

    python3 -m tools.virtual_camera --describe > /usr/share/libcamera/pipeline/virtual/virtual.yaml
    python3 -m tools.virtual_camera

The virtual camera has no exposure, gain, sensor modes or tuning, so those are not exercised.
"""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from firmware_py.sources.presets import Preset
from firmware_py.sources.source import CameraConfig, CameraError, FrameSource
from tools.picamera2_off_pi import adapt_picamera2

PRESET = Preset("Virtual Video Device", (1280, 800), 60, tuning=None)
DESCRIPTION = f"""\
"Virtual0":
  supported_formats:
  - width: {PRESET.size_px[0]}
    height: {PRESET.size_px[1]}
    frame_rates: [{PRESET.max_fps}, {PRESET.max_fps}]
  test_pattern: "bars"
  location: "Front"
  model: "{PRESET.model}"
"""
FRAMES = 120


def checks() -> Iterator[tuple[bool, str]]:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "DmaBufAllocator:FATAL")  # our buffers need no DMA sync
    adapt_picamera2()
    from picamera2 import Picamera2

    from firmware_py.sources.pi import PiCamera

    Picamera2._get_raw_modes = lambda _: [{"format": "R8", "size": PRESET.size_px}]  # it has no raw stream to ask
    try:
        PiCamera(CameraConfig()).close()
    except CameraError as error:
        yield PRESET.model in str(error), f"an unknown sensor is named and refused: {error}"
    else:
        yield False, "an unknown sensor was accepted"
    with closing(PiCamera(CameraConfig(), PRESET)) as camera:
        yield from _stream(camera)
        time.sleep(0.5)
        before = camera.dropped_frames
        for _ in range(10):
            camera.read()
        yield camera.dropped_frames - before >= 20, f"half a second away drops {camera.dropped_frames - before} frames"
        camera.stop()
        yield from _stream(camera)
    yield True, "closed"


def _stream(camera: FrameSource) -> Iterator[tuple[bool, str]]:
    camera.start()
    times_s, ages_s, dropped = [], [], camera.dropped_frames
    for _ in range(FRAMES):
        frame = camera.read()
        assert frame and isinstance(frame.content, np.ndarray)
        pixels = frame.content
        times_s.append(frame.t_s)
        ages_s.append(time.monotonic() - frame.t_s)
    yield pixels.shape[::-1] == PRESET.size_px and pixels.std() > 10, f"{FRAMES} grey frames of {pixels.shape[::-1]}"
    yield not pixels.flags.owndata, "frames are views of the camera's buffers"
    rate_hz, age_s = 1 / float(np.median(np.diff(times_s))), float(np.median(ages_s))
    dropped = camera.dropped_frames - dropped
    yield abs(rate_hz - PRESET.max_fps) < 3, f"{rate_hz:.1f} frames a second at the median, {dropped} dropped"
    yield 0 <= age_s < 0.1, f"on the monotonic clock, {1000 * age_s:.1f} ms old when read"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--describe", action="store_true", help="print the virtual.yaml that this script expects")
    if parser.parse_args().describe:
        print(DESCRIPTION, end="")
        return
    failed = False
    for passed, text in checks():
        print(f"{'ok' if passed else 'FAILED':<8}{text}", flush=True)
        failed |= not passed
    sys.exit(failed)


if __name__ == "__main__":
    main()
