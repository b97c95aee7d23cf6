"""Simulated rigs.

Millimetres have their origin mid-screen: x to the viewer's right, y up, z towards the viewer.
"""

import json

import numpy as np
from msgspec import Struct, structs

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
        if not all(np.isfinite(value).all() for value in structs.astuple(self)):
            raise ValueError("the rig's numbers must be finite")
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

    def screen_to_mm(self, points_px: np.ndarray) -> np.ndarray:
        return (points_px / self.screen_px - 0.5) * (1, -1) * self.screen_mm


def _table(header: str, **numbers: object) -> str:
    """A TOML table with each list on one line, as people write them."""
    return f"{header}\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in numbers.items())


RIGS = {
    "reference": SimRig(),
    "small": SimRig(image_px=(640, 480), focal_px=1500.0),
    "ov9281": SimRig(image_px=(1280, 800), focal_px=8 / 3.0e-3, distortion=(-0.12, 0.05, 0.0, 0.0)),
    "imx296": SimRig(image_px=(1456, 1088), focal_px=12 / 3.45e-3, distortion=(-0.08, 0.0, 0.0, 0.0)),
    "imx708": SimRig(image_px=(2304, 1296), focal_px=4.74 / 2.8e-3, distortion=(0.03, -0.02, 0.0, 0.0)),
    "webcam": SimRig(image_px=(1280, 720), focal_px=1000.0, camera_mm=(0.0, 150.0, 10.0), lights_mm=()),
}
