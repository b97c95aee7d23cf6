"""Feeding simulated features to a tracker, and scoring what comes out."""

import math

import numpy as np

from gazeedge.kappa.saliency import saliency_of
from gazeedge.records import Click, Features
from gazeedge.sim import State


def feed(tracker, events, change=lambda features: features):
    """Yields a sample for each of the events' features."""
    for event in events:
        if isinstance(event, Features):
            yield tracker.process_features(change(event))
        elif isinstance(event, Click):
            tracker.add_click(event)
        else:
            tracker.set_saliency(event)


def run(sim, tracker, seconds, start_s=0.0, change=lambda features: features, rate_hz=30.0):
    return list(feed(tracker, sim.events(seconds, rate_hz, start_s, saliency_of=saliency_of), change))


def between(samples, from_s, to_s=math.inf):
    return [sample for sample in samples if from_s <= sample.t_s < to_s]


def error_deg(sim, samples):
    return np.nanmean(sim.sample_errors_deg(samples))


def lost(sim, samples):
    return np.isnan(sim.sample_errors_deg(samples)).mean()


def covered(sim, samples):
    samples = [sample for sample in samples if sample.gaze]
    truth = sim.scenario.truth([sample.t_s for sample in samples])
    gaze = np.array([(s.gaze.x_px, s.gaze.y_px, s.gaze.radius95_px) for s in samples])
    return (np.linalg.norm(gaze[:, :2] - truth.gaze_px, axis=1) <= gaze[:, 2])[truth.state == State.FIXATION].mean()


def radius_px(samples):
    return np.mean([sample.gaze.radius95_px for sample in samples if sample.gaze])


def same(a, b):
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)
