"""A recording's validations, without the looks that taught the tracker."""

from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from gazeedge.analysis.columns import pages
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import ValidationPoint
from gazeedge.host.recording.reader import Recording

MAX_STEP_S = 10.0  # between the targets of one validation


def measuring_points(recording: Recording) -> list[ValidationPoint]:
    """A look that also served as a target would flatter the accuracy, unless learning was frozen."""
    start_s, end_s = np.array([(one.start_s, one.end_s) for one in recording.events(schema.TARGETS)]).reshape(-1, 2).T

    def taught(point: ValidationPoint) -> bool:
        if not ((start_s < point.end_s) & (point.start_s < end_s)).any():
            return False
        return not all(page["frozen"].all() for page in pages(recording, ["frozen"], point.start_s, point.end_s))

    return [point for point in recording.events(schema.VALIDATIONS) if not taught(point)]


def by_validation(points: Sequence[ValidationPoint]) -> list[list[ValidationPoint]]:
    """A new one begins after a pause, or when a target is shown again."""
    groups: list[list[ValidationPoint]] = []
    for point in points:
        group = groups[-1] if groups else []
        repeated = any((one.x_px, one.y_px, one.eye) == (point.x_px, point.y_px, point.eye) for one in group)
        if not group or repeated or point.start_s - group[-1].end_s > MAX_STEP_S:
            groups.append([])
        groups[-1].append(point)
    return groups


def mean_accuracy_deg(points: Iterable[ValidationPoint], eye: str = "both") -> float | None:
    """Over the targets, as the validation's own page gives it."""
    errors_deg = [point.accuracy_deg for point in points if point.eye == eye and point.accuracy_deg is not None]
    return fmean(errors_deg) if errors_deg else None
