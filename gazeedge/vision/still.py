"""Finding the face in one picture from an unknown camera."""

from collections.abc import Iterator

import numpy as np

from gazeedge.records import HeadPose
from gazeedge.rig import Camera
from gazeedge.vision.mesh import Mesh
from gazeedge.vision.networks import Detection, open_networks
from gazeedge.vision.pose import PoseSolver
from gazeedge.vision.region import Region
from gazeedge.vision.size import ADULT_EYE_DISTANCE_MM

_REFRAMINGS = 2  # a guess
_LONG_LENS_PX = 100_000.0  # the focal length is unknown, so perspective is left out


def find_face(image: np.ndarray) -> Mesh | None:
    """The largest face in a grey picture."""
    for view in _views(image.shape[1], image.shape[0]):
        meshes = [mesh for detection in open_networks().detect(image, view) if (mesh := _settled(image, detection))]
        if meshes:
            clearest = max(mesh.logit for mesh in meshes)
            return max((mesh for mesh in meshes if mesh.logit > clearest / 2), key=lambda mesh: mesh.region().side_px)
    return None


def pose_towards_camera(mesh: Mesh) -> HeadPose:
    """Angles that are zero for a face that is upright and turned to the lens. The position means nothing."""
    camera = Camera((16, 16), _LONG_LENS_PX, position_mm=(0, 0, 100), looks_at_mm=(0, 0, 600))
    keys_px = mesh.key_points()
    return PoseSolver(camera).solve(keys_px - keys_px[:4].mean(axis=0), ADULT_EYE_DISTANCE_MM)


def _views(width: int, height: int) -> Iterator[Region]:
    """The whole picture, then with room around it for a close-up, then in overlapping parts for a small face."""
    longest = max(width, height)
    for zoom in (1.0, 1.6):
        yield Region((width / 2, height / 2), zoom * longest)
    for y in (0.5, 0.25, 0.75):
        for x in (0.5, 0.25, 0.75):
            yield Region((x * width, y * height), longest / 2)


def _settled(image: np.ndarray, detection: Detection) -> Mesh | None:
    mesh = open_networks().mesh(image, detection.region)
    if mesh is None or not detection.is_borne_out(mesh):
        return None
    for _ in range(_REFRAMINGS):
        mesh = mesh and open_networks().mesh(image, mesh.region())
    return mesh
