"""The paper's seven-number head pose: a position in millimetres, then a unit quaternion (w, x, y, z)."""

import math

import numpy as np

from gazeedge.records import HeadPose

POSE_SIZE = 7


def pose_vector(head: HeadPose) -> np.ndarray:
    """q and −q are the same turn. Keeping w positive makes near poses near vectors, as a head faces the screen."""
    halves = [math.radians(angle) / 2 for angle in (head.yaw_deg, head.pitch_deg, head.roll_deg)]
    (cy, cp, cr), (sy, sp, sr) = map(math.cos, halves), map(math.sin, halves)
    w = cy * cp * cr + sy * sp * sr
    turn = (w, cy * sp * cr + sy * cp * sr, sy * cp * cr - cy * sp * sr, cy * cp * sr - sy * sp * cr)
    return np.array([*head.position_mm, *(part if w >= 0 else -part for part in turn)])


def rotation_matrix(pose: np.ndarray) -> np.ndarray:
    """Its columns are the head's axes in the screen's. The quaternion may be a mean, so not quite of unit length."""
    w, x, y, z = pose[3:].tolist()
    s = 2 / (w * w + x * x + y * y + z * z)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)],
            [s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)],
            [s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)],
        ]
    )


def head_pose(pose: np.ndarray) -> HeadPose:
    turn = rotation_matrix(pose)
    yaw = math.atan2(turn[0, 2], turn[2, 2])
    pitch = math.atan2(-turn[1, 2], math.hypot(turn[1, 0], turn[1, 1]))
    roll = math.atan2(turn[1, 0], turn[1, 1])
    x_mm, y_mm, z_mm = pose[:3].tolist()
    return HeadPose((x_mm, y_mm, z_mm), math.degrees(yaw), math.degrees(pitch), math.degrees(roll))
