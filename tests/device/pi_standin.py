"""`gazeedge-device` on a stand-in Pi: real picamera2 and gpiozero, over a stand-in sensor and mock pins.

The sensor shows a simulated person, lit by whichever mock pins are high. Each change of a pin is printed as it
happens. A line on standard input causes a fault.
"""

import itertools
import sys
import threading

import numpy as np
from gpiozero.pins.mock import MockFactory, MockPin

from firmware_py.cli import main
from firmware_py.hardware import pins
from firmware_py.sources import source
from gazeedge.sim import Scenario, Settings
from gazeedge.sim.render import Renderer
from gazeedge.tracker import Tracker
from tests.device import libcamera_standin

SETTINGS = Settings(seed=1, rig="ov9281")


def lit_sensor(header):
    sensor, renderer = libcamera_standin.ov9281(), Renderer(Scenario(SETTINGS))
    # All beforehand: drawing the first lit one takes so long that it could pass for a stalled camera.
    pictures = {lit: np.array(renderer.frame(1.0, lights_on=lit)) for lit in itertools.product((False, True), repeat=2)}
    sensor.scene = lambda light: pictures[tuple(bool(header.pin(pin).state) for pin in pins.DEFAULT_LED_PINS)]
    return sensor


class PrintingPin(MockPin):
    def _change_state(self, value):
        if changed := super()._change_state(value):
            print(self.info.name, "high" if value else "low", flush=True)
        return changed


def obey(sensor):
    for line in sys.stdin:
        match line.strip():
            case "pull the cable":
                source.STALL_S = 1.0
                sensor.flowing.clear()
            case "break the tracker":
                Tracker.process_frame = lambda *_: 1 / 0
            case "hang the tracker":
                Tracker.process_frame = lambda *_: print("hung", flush=True) or threading.Event().wait()


if __name__ == "__main__":
    source.STALL_S = source.FIRST_FRAME_S = 30.0  # a busy machine may hold up the stand-in sensor
    libcamera_standin.install()
    factory = MockFactory(pin_class=PrintingPin)
    pins.open_factory = lambda: factory
    libcamera_standin.CameraManager.cameras = [lit_sensor(factory)]
    threading.Thread(target=obey, args=libcamera_standin.CameraManager.cameras, daemon=True).start()
    main()
