"""The simulator's output as the project's own records, for any test."""

import heapq

import msgspec
import numpy as np

from gazeedge.records import Click, EyeFeatures, Features, HeadPose
from gazeedge.rig import Rig
from gazeedge.sim import Scenario, Settings, State, frame_times
from gazeedge.sim.render import Renderer

PICTURE_PX = (320, 240)


class Simulated:
    """A scenario made from a seed and any of `gazeedge.sim.Settings`. Every stream is lazy and may be endless."""

    def __init__(self, seed=0, **settings):
        self.scenario = Scenario(Settings(seed=seed, **settings))
        self.rig_toml = self.scenario.rig.toml()
        self.rig = msgspec.toml.decode(self.rig_toml, type=Rig)

    def features(self, seconds, rate_hz=30.0, start_s=0.0):
        for times_s in frame_times(seconds, rate_hz, start_s):
            yield from _records(self.scenario.features(times_s))

    def frames(self, seconds, rate_hz=30.0, start_s=0.0):
        renderer = Renderer(self.scenario)
        for times_s in frame_times(seconds, rate_hz, start_s):
            for t_s in times_s.tolist():
                yield t_s, renderer.frame(t_s)

    def clicks(self, seconds, start_s=0.0):
        if not self.scenario.settings.click_rate_per_min():
            return
        for span_s in _minutes(seconds, start_s):
            for click in self.scenario.clicks(*span_s):
                yield Click(click.t_s, click.x_px, click.y_px)

    def pictures(self, seconds, start_s=0.0, size_px=PICTURE_PX):
        """Yields the time at which each picture appears, and its blue, green and red pixels."""
        if self.scenario.picture_index(start_s) is None:
            return
        shown = None
        for span_s in _minutes(seconds, start_s):
            for t_s, index in self.scenario.picture_changes(*span_s):
                if index != shown:
                    yield t_s, self.scenario.picture(index, size_px)
                shown = index

    def events(self, seconds, rate_hz=30.0, start_s=0.0, saliency_of=None):
        """`Features`, `Click`s and, given `saliency_of(image, t_s)`, `Saliency` maps, in order of time."""
        maps = (saliency_of(image, t_s) for t_s, image in self.pictures(seconds, start_s)) if saliency_of else ()
        streams = maps, self.clicks(seconds, start_s), self.features(seconds, rate_hz, start_s)
        return heapq.merge(*streams, key=lambda event: event.t_s)

    def errors_deg(self, times_s, points_px):
        """The angle from each point to the true gaze, for the times that are in a fixation. NaN stays NaN."""
        truth, rig = self.scenario.truth(times_s), self.scenario.rig
        found, true = (
            np.column_stack([rig.screen_to_mm(np.asarray(points, float)), np.zeros(len(points))]) - truth.eye_mm
            for points in (points_px, truth.gaze_px)
        )
        angles = np.arctan2(np.linalg.norm(np.cross(found, true), axis=1), (found * true).sum(axis=1))
        return np.degrees(angles[truth.state == State.FIXATION])

    def sample_errors_deg(self, samples):
        """`errors_deg` of the tracker's `Sample`s, with NaN where one has no gaze."""
        points_px = [(s.gaze.x_px, s.gaze.y_px) if s.gaze else (np.nan, np.nan) for s in samples]
        return self.errors_deg([sample.t_s for sample in samples], points_px)


def _minutes(seconds, start_s):
    """Consecutive spans of up to a minute."""
    from_s = start_s
    while from_s < start_s + seconds:
        yield from_s, min(from_s + 60, start_s + seconds)
        from_s += 60


def _records(seen):
    right, left = (_eyes(seen, eye) for eye in range(2))
    heads = list(map(HeadPose, _tuples(seen.head[:, :3]), *seen.head[:, 3:].T.tolist()))
    return map(Features, seen.t_s.tolist(), right, left, _found(heads, seen.head[:, 0]), seen.faces.tolist())


def _eyes(seen, eye):
    pupils, glints0, glints1, centres = (
        _found(_tuples(points[:, eye]), points[:, eye, 0])
        for points in (seen.pupil_px, seen.glint_px[:, :, 0], seen.glint_px[:, :, 1], seen.centre_px)
    )
    diameters = seen.pupil_diameter_px[:, eye]
    return map(EyeFeatures, pupils, glints0, glints1, _found(diameters.tolist(), diameters), centres)


def _tuples(rows):
    return list(zip(*rows.T.tolist(), strict=True))


def _found(items, values):
    """`items`, with None wherever `values` is NaN."""
    for index in np.flatnonzero(np.isnan(values)).tolist():
        items[index] = None
    return items
