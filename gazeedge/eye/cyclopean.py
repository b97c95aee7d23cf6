"""The optical axis of one imagined eye between the two, which is what κ is learnt for."""

import math
from typing import NamedTuple

from gazeedge.eye.screen import angles_to_deg, rolled, screen_point_mm
from gazeedge.rig import Point, Rig, Vector


class CyclopeanAxis(NamedTuple):
    """The optical axis in one frame, before κ. Every field is a number, so a fixation's axis is their mean."""

    theta_deg: float
    phi_deg: float
    x_mm: float
    y_mm: float
    z_mm: float
    gain_basis_theta_deg: float  # how far a gain of one would turn the axis
    gain_basis_phi_deg: float
    roll_deg: float
    pupil_mm: float = 0.0
    applied_theta_deg: float = 0.0  # the personal model's correction, which θ and φ already include
    applied_phi_deg: float = 0.0
    side: float = 0.0  # -0.5 if it rests on the right eye, 0.5 on the left
    deviation_theta_deg: float = 0.0  # the left eye's gaze less the right's
    deviation_phi_deg: float = 0.0
    trust: float = 1.0  # from 0 to 1, the weight that evidence on this axis may have in learning κ

    @property
    def eye_mm(self) -> Vector:
        return self.x_mm, self.y_mm, self.z_mm

    def correction_deg(self, kappa_deg: Point, gain: float) -> Point:
        """From the optical axis to the visual axis."""
        alpha_deg, beta_deg = rolled(kappa_deg, self.roll_deg) if self.roll_deg else kappa_deg
        return alpha_deg + gain * self.gain_basis_theta_deg, beta_deg + gain * self.gain_basis_phi_deg

    def point_mm(self, correction_deg: Point = (0.0, 0.0)) -> Point:
        return screen_point_mm(self[2:5], self.theta_deg + correction_deg[0], self.phi_deg + correction_deg[1])

    def correction_to_deg(self, point_mm: Point) -> Point:
        """The correction that would put gaze on that point."""
        theta_deg, phi_deg = angles_to_deg(self.eye_mm, point_mm)
        return theta_deg - self.theta_deg, phi_deg - self.phi_deg


def from_camera_deg(eye_mm: Vector, axis_deg: Point, camera_mm: Vector) -> Point:
    """The tangent of the axis's angle from the camera, in degrees along θ and φ."""
    camera_deg = angles_to_deg((eye_mm[0], eye_mm[1], eye_mm[2] - camera_mm[2]), (camera_mm[0], camera_mm[1]))
    theta_deg, phi_deg = axis_deg[0] - camera_deg[0], axis_deg[1] - camera_deg[1]
    angle = min(max(math.radians(math.hypot(theta_deg, phi_deg)), 1e-9), 1.0)
    stretch = math.tan(angle) / angle
    return stretch * theta_deg, stretch * phi_deg


class GainBasis:
    """An eye of other dimensions than ours scales the sine of its angle from the camera. That scale, less one, is the
    gain. The basis counts from mid-screen, so that κ means the same whatever the gain."""

    def __init__(self, rig: Rig) -> None:
        self._camera_mm, aim_mm = rig.camera.position_mm, rig.camera.looks_at_mm
        self.middle_deg = from_camera_deg(aim_mm, angles_to_deg(aim_mm, (0.0, 0.0)), self._camera_mm)

    def axis(self, eye_mm: Vector, point_mm: Point, roll_deg: float) -> CyclopeanAxis:
        axis_deg = angles_to_deg(eye_mm, point_mm)
        theta_deg, phi_deg = from_camera_deg(eye_mm, axis_deg, self._camera_mm)
        return CyclopeanAxis(*axis_deg, *eye_mm, theta_deg - self.middle_deg[0], phi_deg - self.middle_deg[1], roll_deg)
