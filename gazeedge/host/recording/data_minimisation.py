"""Leaving out of a recording what its study may not store."""

from collections.abc import Collection

from msgspec.structs import replace

from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Storable
from gazeedge.records import EyeFeatures, EyeGaze, Features, Sample

_TABLES: dict[Storable, tuple[str, ...]] = {
    "clicks": (schema.CLICKS.name, schema.CLICK_CHECKS.name),
    "screen_maps": (schema.SALIENCY.name,),
    "eye_features": (schema.LEARNER_STATES.name,),
}


def barred_tables(not_stored: Collection[Storable]) -> set[str]:
    return {name for kind in not_stored for name in _TABLES.get(kind, ())}


def minimised(sample: Sample, not_stored: Collection[Storable]) -> Sample:
    if "eye_features" in not_stored:
        sample = replace(sample, features=Features(sample.t_s, faces=sample.features.faces))
    if "pupil_size" in not_stored:
        features = sample.features
        features = replace(features, right=_without_diameter(features.right), left=_without_diameter(features.left))
        sample = replace(sample, features=features, right=_without_size(sample.right), left=_without_size(sample.left))
    return sample


def _without_diameter(eye: EyeFeatures) -> EyeFeatures:
    return replace(eye, pupil_diameter_px=None)


def _without_size(eye: EyeGaze | None) -> EyeGaze | None:
    return replace(eye, pupil_mm=None) if eye else None
