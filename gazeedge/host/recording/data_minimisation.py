"""Leaving out of a recording what its study may not store."""

import math

import numpy as np
from msgspec.structs import replace

from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Storable, StudyTerms
from gazeedge.records import EyeFeatures, EyeGaze, Features, Saliency, Sample, Status
from gazeedge.rig import Screen

COARSE_MAP_COLUMNS = 64  # what a study file without `store_fine_maps` promises

_TABLES: dict[Storable, tuple[str, ...]] = {
    "clicks": (schema.CLICKS.name, schema.CLICK_CHECKS.name),
    "screen_maps": (schema.SALIENCY.name,),
    "eye_features": (schema.LEARNER_STATES.name,),
}


def barred_tables(terms: StudyTerms) -> set[str]:
    allowed = {schema.POINTER.name: terms.pointer, schema.PROGRAMS.name: terms.programs}
    return {name for kind in terms.not_stored for name in _TABLES.get(kind, ())} | {
        name for name in allowed if not allowed[name]
    }


def minimised(sample: Sample, terms: StudyTerms) -> Sample:
    if "eye_features" in terms.not_stored:
        features = Features(sample.t_s, faces=sample.features.faces, other_person=sample.features.other_person)
        sample = replace(sample, features=features)
    if "pupil_size" in terms.not_stored:
        features = sample.features
        features = replace(features, right=_without_diameter(features.right), left=_without_diameter(features.left))
        sample = replace(sample, features=features, right=_without_size(sample.right), left=_without_size(sample.left))
    if not terms.off_screen and sample.status is Status.OFF_SCREEN:
        right, left = _without_point(sample.right), _without_point(sample.left)
        sample = replace(sample, direction_deg=None, raw_px=None, right=right, left=left)
    return sample


def coarsened(saliency: Saliency, screen: Screen) -> Saliency:
    """The map averaged into square cells, `COARSE_MAP_COLUMNS` across, if it is finer than that.

    It no longer says whether the screen showed a page, a photograph or a film.
    """
    rows = max(1, round(COARSE_MAP_COLUMNS * screen.size_px[1] / screen.size_px[0]))
    if saliency.columns <= COARSE_MAP_COLUMNS and saliency.rows <= rows + 1:
        return replace(saliency, content="unclassified")
    rows, columns = min(rows, saliency.rows), min(COARSE_MAP_COLUMNS, saliency.columns)
    cells = _averaging(rows, saliency.rows) @ saliency.grid() @ _averaging(columns, saliency.columns).T
    content = np.rint(cells).astype(np.uint8).tobytes()
    return replace(saliency, rows=rows, columns=columns, cells=content, content="unclassified")


def _averaging(coarse: int, fine: int) -> np.ndarray:
    """The coarse × fine matrix of each fine cell's share in each coarse one."""
    return np.repeat(np.eye(coarse), fine, axis=1).reshape(coarse, fine, coarse).sum(axis=2) / fine


def _without_diameter(eye: EyeFeatures) -> EyeFeatures:
    return replace(eye, pupil_diameter_px=None)


def _without_size(eye: EyeGaze | None) -> EyeGaze | None:
    return replace(eye, pupil_mm=None) if eye else None


def _without_point(eye: EyeGaze | None) -> EyeGaze | None:
    return replace(eye, x_px=math.nan, y_px=math.nan) if eye else None
