"""The camera with its LEDs and exposure, so that the LEDs can be on only while frames flow."""

import math

from firmware_py.hardware import exposure
from firmware_py.hardware.lighting import LightingPolicy
from firmware_py.hardware.panel import BOTH, DARK, Lit, Panel
from firmware_py.hardware.picture import PictureMonitor
from firmware_py.selftest import SelfTest, Shot, Verdict
from firmware_py.sources.source import Frame, FrameSource
from gazeedge.link.messages import Picture
from gazeedge.records import Features
from gazeedge.rig import Rig, Vector

TOO_CLOSE = "A face is too close to the LEDs, so they are off."
_LIGHT_ARRIVES_S = 0.1  # from switching an LED until frames were wholly exposed under it


class LitCamera:
    """For each frame, call `read` and then `adjust`."""

    def __init__(self, source: FrameSource, panel: Panel, nearest_mm: float) -> None:
        self.source = source
        self.running = False
        self._panel = panel
        self._lighting = LightingPolicy(nearest_mm)
        self._started_s: float | None = None  # the first frame's time
        self._next_metering_s = self._eyes_seen_s = -math.inf
        self._test: SelfTest | None = None
        self._monitor, self._latest_s = PictureMonitor(), -math.inf

    def start(self) -> None:
        self._panel.show_recording(True)
        self.running, self._started_s = True, None
        self.source.start()

    def stop(self) -> None:
        self._panel.light(DARK)
        self.running, self._test = False, None
        self.source.stop()
        self._panel.show_recording(False)

    def read(self) -> Frame | None:
        frame = self.source.read()
        if frame and self._started_s is None:
            self._started_s = self._eyes_seen_s = frame.t_s
            self._next_metering_s = frame.t_s + exposure.METER_EVERY_S
            self._lighting.expect_face(frame.t_s)
        return frame

    @property
    def picture(self) -> Picture:
        return self._monitor.verdict(self._latest_s) if self.running else "unknown"

    @property
    def testing(self) -> bool:
        return self._test is not None

    def begin_test(self, test: SelfTest) -> None:
        self._test = test
        next(test)

    def too_close(self, t_s: float) -> bool:
        return self._lighting.too_close(t_s)

    def settled(self, frame: Frame) -> bool:
        """Whether the LEDs have had time to come on since the camera started."""
        return self._started_s is not None and frame.t_s - self._started_s > _LIGHT_ARRIVES_S

    def adjust(
        self,
        frame: Frame,
        features: Features | None,
        rig: Rig | None,
        *,
        eye_mm: Vector | None = None,
        steady: bool = False,
    ) -> Verdict | None:
        """Set light and exposure for the frames to come. Returns the self-test's verdict on the frame that ends it."""
        if features and rig:
            self._lighting.observe(features, rig, eye_mm)
        lit = BOTH if self._lighting.shines(frame.t_s, steady) else DARK
        outcome = self._step_test(self._test, frame, features) if self._test else lit
        was_lit = self._panel.lit == BOTH
        self._panel.light(lit if isinstance(outcome, Verdict) else outcome)
        if not was_lit:  # this frame was exposed before the LEDs came on
            self._next_metering_s = frame.t_s + exposure.METER_EVERY_S
        self._meter(frame, features, rig, steady)
        return outcome if isinstance(outcome, Verdict) else None

    def _step_test(self, test: SelfTest, frame: Frame, features: Features | None) -> Lit | Verdict:
        assert not isinstance(frame.content, Features), "the self-test needs pixels"
        if self.too_close(frame.t_s):
            self._test = None
            return Verdict(False, f"{TOO_CLOSE} Sit back and try again.")
        try:
            return test.send(Shot(frame.t_s, frame.content, features))
        except StopIteration as end:
            self._test = None
            return end.value

    def _meter(self, frame: Frame, features: Features | None, rig: Rig | None, steady: bool) -> None:
        """Only under both LEDs, so that neither a dark spell nor the self-test moves the exposure."""
        self._latest_s = frame.t_s
        if features and features.head:
            self._eyes_seen_s = frame.t_s
        if self._panel.lit != BOTH:
            self._next_metering_s = frame.t_s + exposure.METER_EVERY_S
        elif frame.t_s >= self._next_metering_s and not isinstance(frame.content, Features):
            self._next_metering_s = frame.t_s + exposure.METER_EVERY_S
            self._monitor.observe(frame.t_s, frame.content, frame.exposure, features, rig, someone_expected=steady)
            if frame.exposure:
                level = exposure.metered_level(frame.content, features, frame.t_s - self._eyes_seen_s)
                if better := exposure.corrected(frame.exposure, level):
                    self.source.expose(better)
