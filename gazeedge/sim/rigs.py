"""Simulated rigs and their camera model.

Millimetres have their origin mid-screen: x to the viewer's right, y up, z towards the viewer.
"""

import json

import numpy as np
from msgspec import Struct
from scipy.spatial.transform import Rotation

Pair = tuple[float, float]
Triple = tuple[float, float, float]


class SimRig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A screen, a camera and two lights or none. The defaults are the reference rig."""

    screen_px: tuple[int, int] = (1280, 960)
    screen_mm: Pair = (360.0, 270.0)
    image_px: tuple[int, int] = (1456, 1088)
    focal_px: float = 2319.0
    camera_mm: Triple = (0.0, -165.0, 20.0)
    looks_at_mm: Triple = (0.0, 40.0, 600.0)
    roll_deg: float = 0.0  # clockwise, seen from behind the camera
    distortion: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)  # Brown's k1, k2, p1, p2
    lights_mm: tuple[Triple, ...] = ((-170.0, -165.0, 20.0), (170.0, -165.0, 20.0))

    def __post_init__(self) -> None:
        if len(self.lights_mm) not in (0, 2):
            raise ValueError("lights_mm must hold two positions, or none")
        if not all(16 <= side <= 8192 for side in (*self.screen_px, *self.image_px)):
            raise ValueError("screen_px and image_px must be between 16 and 8192 a side")
        if not all(size >= 60 for size in (*self.screen_mm, self.focal_px, self.looks_at_mm[2] - self.camera_mm[2])):
            raise ValueError("screen_mm, focal_px and the distance from camera_mm to looks_at_mm must be at least 60")

    def toml(self) -> str:
        """The text of a capture's `rig.toml`."""
        camera: dict[str, object] = {
            "size_px": self.image_px,
            "focal_px": self.focal_px,
            "position_mm": self.camera_mm,
            "looks_at_mm": self.looks_at_mm,
        }
        if any(self.distortion):
            camera["distortion"] = self.distortion
        if self.roll_deg:
            camera["roll_deg"] = self.roll_deg
        screen = _table("[screen]", size_px=self.screen_px, size_mm=self.screen_mm)
        lights = [_table("[[light]]", position_mm=light_mm) for light_mm in self.lights_mm]
        return "\n".join([screen, _table("[camera]", **camera), *lights])

    def screen_to_px(self, points_mm: np.ndarray) -> np.ndarray:
        return (points_mm / self.screen_mm * (1, -1) + 0.5) * self.screen_px

    def screen_to_mm(self, points_px: np.ndarray) -> np.ndarray:
        return (points_px / self.screen_px - 0.5) * (1, -1) * self.screen_mm


def _table(header: str, **numbers: object) -> str:
    """A TOML table with each list on one line, as people write them."""
    return f"{header}\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in numbers.items())


class Camera:
    """A pinhole with lens distortion, turned from where the rig says it points by `knock_deg` (right, up)."""

    def __init__(self, rig: SimRig, knock_deg: Pair = (0.0, 0.0)) -> None:
        self.position_mm = np.array(rig.camera_mm, float)
        self.focal_px = rig.focal_px
        self.size_px = rig.image_px
        self._centre_px = (np.array(rig.image_px) - 1) / 2
        self._distortion = rig.distortion
        x, y, z = np.subtract(rig.looks_at_mm, rig.camera_mm)
        pan_deg, tilt_deg = np.degrees([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))])
        turns_deg = (pan_deg - knock_deg[0], -tilt_deg - knock_deg[1], 180 + rig.roll_deg)
        self.axes = Rotation.from_euler("YXZ", turns_deg, degrees=True).as_matrix()  # columns: right, down, forward

    def project(self, points_mm: np.ndarray) -> np.ndarray:
        """Image pixels of points shaped (..., 3)."""
        local = (points_mm.reshape(-1, 3) - self.position_mm) @ self.axes
        ideal = local[:, :2] / local[:, 2:]
        return (self._distort(ideal) * self.focal_px + self._centre_px).reshape(*points_mm.shape[:-1], 2)

    def rays(self, points_px: np.ndarray) -> np.ndarray:
        """Directions, one millimetre deep, that are seen at pixels shaped (N, 2)."""
        ideal = seen = (points_px - self._centre_px) / self.focal_px
        for _ in range(8 if any(self._distortion) else 0):
            ideal = ideal + seen - self._distort(ideal)
        return ideal @ self.axes[:, :2].T + self.axes[:, 2]

    def depth_mm(self, points_mm: np.ndarray) -> np.ndarray:
        return (points_mm - self.position_mm) @ self.axes[:, 2]

    def px_per_mm(self, point_mm: np.ndarray) -> float:
        return self.focal_px / float(self.depth_mm(point_mm))

    def sees(self, points_px: np.ndarray) -> np.ndarray:
        return (np.abs(points_px - self._centre_px) <= self._centre_px).all(axis=-1)

    def _distort(self, ideal: np.ndarray) -> np.ndarray:
        if not any(self._distortion):
            return ideal
        k1, k2, p1, p2 = self._distortion
        x, y = ideal.T
        r2 = x * x + y * y
        held = np.minimum(r2, 1.0)  # far outside the image the polynomial would fold points back into it
        scale = 1 + held * (k1 + k2 * held) + 2 * (p1 * y + p2 * x)
        return np.column_stack([x * scale + p2 * r2, y * scale + p1 * r2])


RIGS = {
    "reference": SimRig(),
    "small": SimRig(image_px=(640, 480), focal_px=1500.0),
    "ov9281": SimRig(image_px=(1280, 800), focal_px=8 / 3.0e-3, distortion=(-0.12, 0.05, 0.0, 0.0)),
    "imx296": SimRig(image_px=(1456, 1088), focal_px=12 / 3.45e-3, distortion=(-0.08, 0.0, 0.0, 0.0)),
    "imx708": SimRig(image_px=(2304, 1296), focal_px=4.74 / 2.8e-3, distortion=(0.03, -0.02, 0.0, 0.0)),
    "webcam": SimRig(image_px=(1280, 720), focal_px=1000.0, camera_mm=(0.0, 150.0, 10.0), lights_mm=()),
}
