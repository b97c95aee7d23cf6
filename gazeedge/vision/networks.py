"""Running the face detector and the face mesh."""

import functools
import math
import os
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
from msgspec import Struct

from gazeedge.vision.mesh import CORNERS, EYE_SURROUNDS, IRISES, MARGIN, MESH_POINTS, Mesh
from gazeedge.vision.models import Models, load_models
from gazeedge.vision.region import Region, cut, exposed, upright_box

MESH_STEPS = 4

_DETECTOR_SIZE, _MESH_SIZE, _EYE_SIZE = 128, 192, 16
_FEATURE_STRIDE = 4  # mesh crop pixels to one cell of the features that the eye network reads
# The thresholds are fitted to real grey and infrared faces, and to clutter.
_MIN_SCORE = 0.2  # low, for overexposed faces; the mesh has the last word
_MIN_FACE_LOGIT = 1.0
_LOGITS_PER_SCORE, _MIN_EVIDENCE = 20.0, 17.0
_SAME_DETECTION = 0.25  # as a Region.mismatch
_MAX_DETECTIONS = 4
_HEAD_WIDTH = 0.8  # in sides of its region, with the ears


def _anchors(cells: int, per_cell: int) -> np.ndarray:
    centres = (np.arange(cells) + 0.5) * _DETECTOR_SIZE / cells - 0.5
    return np.repeat(np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2), per_cell, axis=0)


_ANCHORS = np.vstack([_anchors(16, 2), _anchors(8, 6)])


class Detection(Struct, frozen=True):
    region: Region
    score: float

    def is_borne_out(self, mesh: Mesh) -> bool:
        """Whether the two networks together are sure of a face. Either alone sees some in clutter."""
        return _LOGITS_PER_SCORE * self.score + mesh.logit > _MIN_EVIDENCE


class Networks:
    """Holds no state between calls, so one serves any number of trackers."""

    def __init__(self, models: Models) -> None:
        self._detector, self._stem, self._mesh, self._eyes = map(_Session, models)

    def detect(self, frame: np.ndarray, view: Region) -> list[Detection]:
        """What may be faces in a part of the frame, likeliest first."""
        return self.detect_later(frame, view)()

    def detect_later(
        self, frame: np.ndarray, view: Region, beside: Region | None = None
    ) -> Callable[[], list[Detection]]:
        """The same as `detect`, once the result is called. The frame is read now.

        With `beside`, the exposure suits what is left and right of that face, where another may be much dimmer.
        """
        crop, metered = cut(frame, view, _DETECTOR_SIZE), None
        if beside:
            column, _ = cv2.invertAffineTransform(view.to_frame(_DETECTOR_SIZE)) @ (*beside.centre_px, 1)
            aside = (
                np.abs(np.arange(_DETECTOR_SIZE) - column)
                > _HEAD_WIDTH / 2 * _DETECTOR_SIZE * beside.side_px / view.side_px
            )
            metered = crop[::3, aside] if aside.any() else None
        return functools.partial(self._detect, 2 * exposed(crop, metered) - 1, view)

    def _detect(self, levels: np.ndarray, view: Region) -> list[Detection]:
        boxes, logits = self._detector.run(levels[None, None])
        scores = 1 / (1 + np.exp(-np.clip(logits.ravel(), -30, 30)))
        left = np.flatnonzero((scores > _MIN_SCORE) & (boxes[0, :, 2] > 1))
        detections: list[Detection] = []
        while len(left) and len(detections) < _MAX_DETECTIONS:
            best = scores[left].argmax()
            centres, sides = boxes[0, left, :2] + _ANCHORS[left], boxes[0, left, 2]
            apart = np.linalg.norm(centres - centres[best], axis=1) / (MARGIN * sides[best])
            same, left = left[apart < _SAME_DETECTION], left[apart >= _SAME_DETECTION]
            weights = scores[same] / scores[same].sum()
            region = _face_region(weights @ boxes[0, same], weights @ _ANCHORS[same], view)
            detections.append(Detection(region, float(scores[same].max())))
        return detections

    def mesh(self, frame: np.ndarray, region: Region) -> Mesh | None:
        """The face that fills a region, if one does."""
        return list(self.mesh_in_steps(frame, region))[-1]

    def mesh_in_steps(self, frame: np.ndarray, region: Region) -> Iterator[Mesh | None]:
        """The same as `mesh`, as the last of `MESH_STEPS` items. The frame is read now.

        Each but the last runs one network. The last is short, which leaves its frame time to use the mesh.
        """
        return self._mesh_steps(exposed(cut(frame, region, _MESH_SIZE)), region)

    def _mesh_steps(self, levels: np.ndarray, region: Region) -> Iterator[Mesh | None]:
        (features,) = self._stem.run(levels[None, None])
        yield None
        points, logit = self._mesh.run(features)
        yield None
        if not logit.item() > _MIN_FACE_LOGIT:
            yield from (None, None)
            return
        points = self._with_fine_eyes(points.reshape(MESH_POINTS, 3), features[0].transpose(1, 2, 0).copy())
        yield None
        to_frame = region.to_frame(_MESH_SIZE)
        points[:, :2] = (points[:, :2] - 0.5) @ to_frame[:, :2].T + to_frame[:, 2]
        points[:, 2] *= region.side_px / _MESH_SIZE
        yield Mesh(points, logit.item())

    def _with_fine_eyes(self, coarse: np.ndarray, features: np.ndarray) -> np.ndarray:
        """MediaPipe's attention step: look again at the features around each eye, for its lids and iris."""
        points = np.vstack([coarse, np.zeros((IRISES.size, 3))])
        maps = [_eye_map(points[:, :2] / _FEATURE_STRIDE, eye) for eye in range(2)]
        outputs = self._eyes.run(*(_resample(features, to_features) for to_features in maps))
        for eye, to_features in enumerate(maps):
            for numbers, found in zip((EYE_SURROUNDS, IRISES), outputs[2 * eye : 2 * eye + 2], strict=True):
                points[numbers[eye], :2] = (
                    found.reshape(-1, 2) @ to_features[:, :2].T + _FEATURE_STRIDE * to_features[:, 2]
                )
            points[IRISES[eye], 2] = points[EYE_SURROUNDS[eye, :16], 2].mean()
        return points


@functools.cache
def open_networks() -> Networks:
    """The networks, fetched first if need be."""
    return Networks(load_models())


class _Session:
    """One network on one thread."""

    def __init__(self, model: bytes) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library is imported
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # each session would keep megabytes of its own
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._names = [given.name for given in self._session.get_inputs()]

    def run(self, *inputs: np.ndarray) -> list[Any]:
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))


def _face_region(box: np.ndarray, anchor: np.ndarray, view: Region) -> Region:
    """`box` is the detector's centre and size, then its right and left eye."""
    x, y = view.to_frame(_DETECTOR_SIZE) @ (*(box[:2] + anchor), 1)
    tilt_rad = math.atan2(box[7] - box[5], box[6] - box[4])
    return Region((x, y), MARGIN * float(box[2]) * view.side_px / _DETECTOR_SIZE, view.angle_rad + tilt_rad)


def _eye_map(points: np.ndarray, eye: int) -> np.ndarray:
    """The affine map from the eye network's input to the cells of the mesh's features."""
    centre, size, axes = upright_box(points[EYE_SURROUNDS[eye]], points[CORNERS[eye, 1]] - points[CORNERS[eye, 0]])
    linear = axes.T * size * MARGIN / _EYE_SIZE
    return np.column_stack([linear, centre - linear.sum(axis=1) * _EYE_SIZE / 2])


def _resample(features: np.ndarray, to_features: np.ndarray) -> np.ndarray:
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpAffine(features, to_features, (_EYE_SIZE, _EYE_SIZE), flags=flags).transpose(2, 0, 1)[None].copy()
