"""Between an eye's angles and the screen (Chen & Ji 2015, eq. 1–3). θ is to the viewer's right and φ is up."""

import math

from gazeedge.rig import Point, Vector


def screen_point_mm(eye_mm: Vector, theta_deg: float, phi_deg: float) -> Point:
    theta, phi = math.radians(theta_deg), math.radians(phi_deg)
    return eye_mm[0] + eye_mm[2] * math.tan(theta), eye_mm[1] + eye_mm[2] * math.tan(phi) / math.cos(theta)


def angles_deg(x: float, y: float, z: float) -> Point:
    """θ and φ of a direction."""
    return math.degrees(math.atan2(x, -z)), math.degrees(math.atan2(y, math.hypot(x, z)))


def angles_to_deg(eye_mm: Vector, point_mm: Point) -> Point:
    return angles_deg(point_mm[0] - eye_mm[0], point_mm[1] - eye_mm[1], -eye_mm[2])


def mm_per_deg(eye_mm: Vector, point_mm: Point) -> float:
    """How far a degree reaches on the screen there, in the direction in which it reaches furthest."""
    return (
        math.radians(1) * ((point_mm[0] - eye_mm[0]) ** 2 + (point_mm[1] - eye_mm[1]) ** 2 + eye_mm[2] ** 2) / eye_mm[2]
    )


def rolled(offset_deg: Point, roll_deg: float) -> Point:
    """An angle that is fixed in the eye, as it lies once the head has rolled."""
    cos, sin = math.cos(math.radians(roll_deg)), math.sin(math.radians(roll_deg))
    return cos * offset_deg[0] - sin * offset_deg[1], sin * offset_deg[0] + cos * offset_deg[1]
