"""What has spoilt other trackers' studies: slouching, lopsided clicks and changing light."""

import numpy as np
import pytest

from gazeedge.records import Click
from gazeedge.sim import ScriptedFixation
from gazeedge.tracker import Tracker
from gazeedge.vision.networks import open_networks
from tools.experiments import envelope
from tools.harness.runs import between, covered, error_deg, lost, run
from tools.harness.simulated import Simulated


def test_gaze_holds_after_slouching_and_shifting_10_cm_with_no_new_lesson():
    upright = Simulated(1, content="desktop")
    tracker = Tracker(upright.rig)
    run(upright, tracker, 60)
    tracker.frozen = True
    slouched = Simulated(1, content="desktop", slouch_mm=100, head_offset_mm=(100, 0))
    samples = between(run(slouched, tracker, 15, start_s=3600), 3602)
    assert error_deg(slouched, samples) < 0.8
    assert lost(slouched, samples) < 0.1
    assert covered(slouched, samples) > 0.9
    assert not any(sample.visitor for sample in samples)


def test_clicks_all_in_one_corner_serve_the_whole_screen():
    looks = tuple(ScriptedFixation(t_s, t_s + 0.7, 40, 30) for t_s in np.arange(1.0, 60, 2))
    sim = Simulated(1, content="desktop", clicks_per_min=0, kappa_deg=(3.0, 3.0), looks=looks)
    tracker, due, samples = Tracker(sim.rig), list(looks), []
    for features in sim.features(75):
        if due and features.t_s >= due[0].end_s:
            tracker.add_click(Click(due.pop(0).end_s, 40, 30))
        samples.append(tracker.process_features(features))
    assert tracker.diagnostics().clicks_learnt > 20
    assert error_deg(sim, between(samples, 60)) < 1.0
    assert covered(sim, between(samples, 60)) > 0.9


@pytest.mark.parametrize("event", ["lamp on", "low sun", "darkness"])
def test_a_change_of_light_gives_right_gaze_or_none(event):
    ((_, condition),) = envelope.chosen([f"event:{event}"])
    found = envelope.score(condition, [0], 2.0, open_networks())
    assert found.wrong == 0
    assert found.lost > 0.9 if event == "darkness" else found.lost < 0.1 and found.error_deg < 0.5
