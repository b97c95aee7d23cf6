"""When the LEDs may shine, given who is in front of them. It has no clock and touches no pin."""

import math

from gazeedge.records import Features
from gazeedge.rig import Rig, Vector

LINGER_S = 2.0  # after a face was last seen
LOOK_EVERY_S = 1.3  # no multiple of the period at which vision searches, so the two cannot stay out of step
LOOK_S = 0.35  # the camera's latency, and one search for a face
BACK_OFF_S = 3.0  # after a face was last too close


class LightingPolicy:
    """Takes each frame's features, and says whether the LEDs may shine at a time on the device's clock."""

    def __init__(self, nearest_mm: float) -> None:
        self._nearest_mm = nearest_mm
        self._steady_until_s = 0.0
        self._dark_until_s = -math.inf

    def expect_face(self, t_s: float) -> None:
        if not self.too_close(t_s):
            self._steady_until_s = t_s + LINGER_S

    def observe(self, features: Features, rig: Rig, eye_mm: Vector | None = None) -> None:
        """`eye_mm` is from the glints. The head's own place assumes an adult, so a child would seem too far away."""
        if not (features.faces or eye_mm):
            return
        faces_mm = [place for place in (eye_mm, features.head and features.head.position_mm) if place]
        places_mm = [light.position_mm for light in rig.lights] or [rig.camera.position_mm]
        if any(math.dist(face_mm, place_mm) < self._nearest_mm for face_mm in faces_mm for place_mm in places_mm):
            self._dark_until_s = self._steady_until_s = features.t_s + BACK_OFF_S
        else:
            self.expect_face(features.t_s)

    def too_close(self, t_s: float) -> bool:
        return t_s < self._dark_until_s

    def shines(self, t_s: float, steady: bool = False) -> bool:
        """`steady` asks for light with no face in view, as for aiming. It never overrules a face that is too close."""
        if self.too_close(t_s):
            return False
        return steady or t_s < self._steady_until_s or (t_s - self._steady_until_s) % LOOK_EVERY_S < LOOK_S
