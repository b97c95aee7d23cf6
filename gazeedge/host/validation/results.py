"""From the samples of looks at known targets to their figures."""

import itertools
import math
from collections.abc import Sequence
from statistics import fmean
from typing import Literal, get_args

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace

from gazeedge.host.recording.entries import ValidationPoint
from gazeedge.host.recording.quality import Quality, measure
from gazeedge.link.events import Live
from gazeedge.records import Sample, Target
from gazeedge.rig import Point, Rig, Screen, Vector

Eye = Literal["both", "right", "left"]
EYES: tuple[Eye, ...] = get_args(Eye)

IGNORED_DEG = 5.0  # a guess: well above the tracker's error, and below the distance between targets

_LOST = (math.nan, math.nan)


class Trace(Struct, frozen=True):
    """One eye on one target. Its gaze is unsmoothed, and None in a frame that had none or never came."""

    gaze_px: list[Point | None]
    mean_px: Point | None
    quality: Quality


class TargetSamples(Struct, frozen=True):
    target: Target
    times_s: list[float]
    eyes: dict[Eye, Trace]
    visitor: bool  # in any of its samples
    second_face: bool
    left_out: str | None = None  # why it is in no mean and no recording

    @property
    def mostly_lost(self) -> bool:
        return self.eyes["both"].quality.loss_percent > 50

    @property
    def ignored(self) -> bool:
        """Whether the person seems not to have looked at it. Only an attention getter is left out for this."""
        return self.mostly_lost or (self.eyes["both"].quality.accuracy_deg or 0.0) > IGNORED_DEG

    def points(self) -> list[ValidationPoint]:
        """Its rows in the recording."""
        start_s, end_s, x_px, y_px = astuple(self.target)
        return [
            ValidationPoint(start_s, end_s, x_px, y_px, eye, *astuple(trace.quality))
            for eye, trace in self.eyes.items()
        ]


class Result(Struct, frozen=True):
    screen: Screen
    eye_mm: Vector  # the median over all the looks; every angle is taken from here
    looks: list[TargetSamples]
    means: dict[Eye, Quality]  # over the targets, but for those left out


def evaluate(rig: Rig, targets: Sequence[Target], lives: Sequence[Live]) -> Result:
    shares = [[live for live in lives if target.start_s <= live.host_s < target.end_s] for target in targets]
    eyes_mm = [live.sample.eye_mm for share in shares for live in share if live.sample.eye_mm]
    x_mm, y_mm, z_mm = np.median(eyes_mm, axis=0).tolist() if eyes_mm else rig.camera.looks_at_mm
    eye_mm = x_mm, y_mm, z_mm
    steps_s = [step_s for a, b in itertools.pairwise(lives) if (step_s := b.host_s - a.host_s) > 0]
    period_s = float(np.median(steps_s)) if steps_s else math.inf
    # A rig without glints has no gaze for each eye, which is no loss.
    eyes = EYES if any(live.sample.right or live.sample.left for live in lives) else EYES[:1]

    looks = []
    for target, share in zip(targets, shares, strict=True):
        frames = _with_missing(target, share, period_s)
        traces = {eye: _trace(rig.screen, eye_mm, target, [_gaze_px(s, eye) for _, s in frames]) for eye in eyes}
        visitor, second_face = any(live.sample.visitor for live in share), any(x.sample.second_face for x in share)
        times_s, left_out = [t_s for t_s, _ in frames], "another person" if visitor else None
        looks.append(TargetSamples(target, times_s, traces, visitor, second_face, left_out))
    return Result(rig.screen, eye_mm, looks, _means(looks, eyes))


def last_showings(results: Sequence[Result], leave_out_ignored: bool) -> Result:
    """One result from rounds that repeat some targets, with each target's last showing.

    If fewer than half were looked at, the tracker may be at fault and not the child, so there is no figure.
    """
    by_place = {(look.target.x_px, look.target.y_px): look for result in results for look in result.looks}
    looks = sorted(by_place.values(), key=lambda look: look.target.start_s)
    if leave_out_ignored:
        looks = [replace(x, left_out=x.left_out or ("not looked at" if x.ignored else None)) for x in looks]
        if 2 * sum(not look.left_out for look in looks) < len(looks):
            looks = [replace(look, left_out=look.left_out or "too few were looked at") for look in looks]
    eyes = [eye for eye in EYES if all(eye in result.means for result in results)]
    looks = [replace(look, eyes={eye: look.eyes[eye] for eye in eyes}) for look in looks]
    return replace(results[0], looks=looks, means=_means(looks, eyes))


def _means(looks: Sequence[TargetSamples], eyes: Sequence[Eye]) -> dict[Eye, Quality]:
    return {eye: _mean([look.eyes[eye].quality for look in looks if not look.left_out]) for eye in eyes}


def _with_missing(target: Target, lives: Sequence[Live], period_s: float) -> list[tuple[float, Sample | None]]:
    """Each frame that was due, so that one that never came is loss, and no step is taken across it."""
    frames: list[tuple[float, Sample | None]] = []
    last_s = target.start_s
    for t_s, sample in [*((live.host_s, live.sample) for live in lives), (target.end_s, None)]:
        frames += [(last_s + step * period_s, None) for step in range(1, round((t_s - last_s) / period_s))]
        frames.append((t_s, sample))
        last_s = t_s
    return frames[:-1] or frames


def _gaze_px(sample: Sample | None, eye: Eye) -> Point | None:
    if sample is None or eye == "both":
        return sample.raw_px if sample else None
    own = sample.right if eye == "right" else sample.left
    return (own.x_px, own.y_px) if own else None


def _trace(screen: Screen, eye_mm: Vector, target: Target, gaze_px: list[Point | None]) -> Trace:
    found = [point for point in gaze_px if point]
    mean_px = (fmean(x for x, _ in found), fmean(y for _, y in found)) if found else None
    quality = measure(screen, eye_mm, [point or _LOST for point in gaze_px], (target.x_px, target.y_px))
    return Trace(gaze_px, mean_px, quality)


def _mean(qualities: Sequence[Quality]) -> Quality:
    if not qualities:
        return Quality(None, None, None, 100.0)
    columns = (
        [value for value in column if value is not None] for column in zip(*map(astuple, qualities), strict=True)
    )
    accuracy_deg, rms_s2s_deg, std_deg, _ = (fmean(column) if column else None for column in columns)
    return Quality(accuracy_deg, rms_s2s_deg, std_deg, fmean(quality.loss_percent for quality in qualities))
