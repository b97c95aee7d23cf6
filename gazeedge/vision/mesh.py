"""A face's landmarks, and which of MediaPipe's numbers is what. Pairs list the person's right side first."""

import math

import numpy as np
from msgspec import Struct

from gazeedge.vision.region import Region, upright_box

MESH_POINTS = 468
CORNERS = np.array([[33, 133], [362, 263]])  # image-left, then image-right
IRISES = np.array([[468, 469, 470, 471, 472], [473, 474, 475, 476, 477]])  # the centre, then four on the rim
LIDS = np.array([[159, 145], [386, 374]])  # upper, then lower

# In the order that the eye network gives them: the lids' 16 points, rings around those, and the brow.
# fmt: off
EYE_SURROUNDS = np.array([
    [33, 7, 163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173, 130, 25, 110, 24, 23, 22, 26, 112,
     243, 247, 30, 29, 27, 28, 56, 190, 226, 31, 228, 229, 230, 231, 232, 233, 244, 113, 225, 224, 223, 222, 221, 189,
     35, 124, 46, 53, 52, 65, 143, 111, 117, 118, 119, 120, 121, 128, 245, 156, 70, 63, 105, 66, 107, 55, 193],
    [263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398, 359, 255, 339, 254, 253, 252, 256,
     341, 463, 467, 260, 259, 257, 258, 286, 414, 446, 261, 448, 449, 450, 451, 452, 453, 464, 342, 445, 444, 443, 442,
     441, 413, 265, 353, 276, 283, 282, 295, 372, 340, 346, 347, 348, 349, 350, 357, 465, 383, 300, 293, 334, 296, 336,
     285, 417],
])
# fmt: on

MARGIN = 1.5  # the networks expect a crop this many times the size of what is in it
_UNDER_NOSE = 2
_SHUT_BELOW = 0.12  # the gap between the lids, in eye widths; a guess

# Groups of landmarks that neither speech nor a chin out of frame disturbs.
_RIGHT = [33, 133, 130, 226, 143, 111, 117, 118, 50, 101, 70, 63, 105, 104, 129]
_LEFT = [263, 362, 359, 446, 372, 340, 346, 347, 280, 330, 300, 293, 334, 333, 358]
_UPPER = [10, 151, 9, 108, 337, 109, 338, 69, 299]
_LOWER = [2, 164, 98, 327, 203, 423, 205, 425, 206, 426]
_KEY_GROUPS = [*CORNERS.reshape(4, 1).tolist(), _RIGHT, _LEFT, _UPPER, _LOWER]
_KEY_LANDMARKS = np.array(sorted(set().union(*_KEY_GROUPS)))
_KEY_WEIGHTS = np.array([[(each in group) / len(group) for each in _KEY_LANDMARKS.tolist()] for group in _KEY_GROUPS])


class Mesh(Struct, frozen=True):
    """What one run of the face mesh network returns, in image pixels."""

    points_px: np.ndarray  # (478, 3); depth is in pixels too, and grows away from the camera
    logit: float  # that this is a face

    def region(self) -> Region:
        """Where the mesh network would best see this face."""
        flat = self.points_px[:, :2]
        across = flat[CORNERS[1, 1]] - flat[CORNERS[0, 0]]
        (x, y), size, _ = upright_box(flat, across)
        return Region((float(x), float(y)), MARGIN * float(size.max()), math.atan2(across[1], across[0]))

    def key_points(self) -> np.ndarray:
        """The four eye corners, then the middles of the face's right, left, upper and lower parts."""
        return _KEY_WEIGHTS @ self.points_px[_KEY_LANDMARKS]

    def eyes_open(self) -> tuple[bool, bool]:
        gaps, widths = (np.linalg.norm(np.diff(self.points_px[ends], axis=1), axis=(1, 2)) for ends in (LIDS, CORNERS))
        right, left = (gaps > _SHUT_BELOW * widths).tolist()
        return right, left

    def eye_centres_px(self) -> np.ndarray:
        """Midway between each eye's corners, in 3D."""
        return self.points_px[CORNERS].mean(axis=1)

    def steady_skin_px(self) -> np.ndarray:
        """The landmarks that move with the skull: above the mouth, inside the outline, and clear of the lids."""
        right, left = self.eye_centres_px()
        across = (left - right) / np.sum((left - right) ** 2)
        down = np.array([-across[1], across[0], 0])
        x, y = np.array([across, down]) @ (self.points_px - (right + left) / 2).T  # in eye distances
        above_mouth = y < y[_UNDER_NOSE] + 0.08
        clear_of_lids = np.hypot((np.abs(x) - 0.5) / 0.27, y / 0.17) > 1
        return self.points_px[above_mouth & clear_of_lids & (np.abs(x) < 0.9) & (y > -0.75)][::2]  # half are enough
