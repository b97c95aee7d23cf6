"""Eyes that κ and a gain do not describe: shifting pupils, squints, nystagmus, noise, and errors that no term fits."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from gazeedge.records import EyeFeatures, Status
from gazeedge.sim import ScriptedFixation, State
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from tools.harness.runs import between, covered, error_deg, lost, radius_px, run
from tools.harness.simulated import Simulated

PX_PER_DEG = 37  # on the reference rig


def pupils_shifted(shift_px):
    """`shift_px(features, eye, side)` gives each pupil's shift. On the reference rig a degree is about 0.3 px."""

    def shifted(features, eye, side):
        if not eye.pupil_px:
            return eye
        return replace(eye, pupil_px=tuple(np.add(eye.pupil_px, shift_px(features, eye, side)).tolist()))

    return lambda seen: replace(seen, right=shifted(seen, seen.right, -1), left=shifted(seen, seen.left, 1))


def test_the_pupil_size_artefact_is_learnt_and_a_change_of_light_makes_no_visitor():
    changes = tuple((t_s, 6.0 if index % 2 else 3.0) for index, t_s in enumerate((0, 14, 28, 41, 56, 71)))
    sim = Simulated(1, content="desktop", pupil_changes=changes, empty_chair=((40, 44), (70, 74)))
    artefact = pupils_shifted(lambda _, eye, side: np.multiply((0.05 * side, 0.07), eye.pupil_diameter_px - 20))
    tracker = Tracker(sim.rig)
    samples = run(sim, tracker, 90, change=artefact)  # about 1° a millimetre upwards, and 1.5° between the eyes
    assert error_deg(sim, between(samples, 56)) < 0.6
    assert covered(sim, samples) > 0.9
    assert not any(sample.visitor for sample in samples)
    assert tracker.diagnostics().camera_moves == 0


def test_a_gain_that_differs_between_the_axes_is_learnt():
    def stretched(_, eye, __):
        return 0, 0.2 * (eye.pupil_px[1] - (eye.glint0_px or eye.glint1_px or eye.pupil_px)[1] + 5)

    shares = []
    for seed in (1, 2):
        sim = Simulated(seed, content="desktop", clicks_per_min=40)
        samples = run(sim, Tracker(sim.rig), 95, change=pupils_shifted(stretched))
        assert error_deg(sim, between(samples, 75)) < 0.55
        shares.append(covered(sim, between(samples, 20)))
    assert np.mean(shares) > 0.9 and min(shares) > 0.8  # as for the captures


def test_clicks_widen_the_radius_for_an_error_that_no_term_explains():
    sim = Simulated(4, content="desktop", clicks_per_min=40)
    restless = pupils_shifted(lambda seen, *_: (0.5 * math.sin(0.9 * seen.t_s), 0.5 * math.sin(1.3 * seen.t_s)))
    samples = between(run(sim, Tracker(sim.rig), 90, change=restless), 60)
    assert error_deg(sim, samples) > 1.2
    assert covered(sim, samples) > 0.85


@pytest.mark.parametrize("noise", [5, 15])
def test_the_radius_holds_at_any_noise(noise):
    sim = Simulated(1, content="desktop", noise=noise)
    samples = between(run(sim, Tracker(sim.rig), 45), 20)
    assert covered(sim, samples) > 0.9
    assert lost(sim, samples) < 0.05


@pytest.mark.parametrize(
    ("seed", "squint", "looking"),
    [
        (5, {"squint_deg": (14, 0)}, "right"),
        (2, {"squint_deg": (-20, 0), "squint_eye": "right"}, "left"),
        (3, {"squint_deg": (0, 6)}, "right"),
        (3, {"squint_deg": (8, 0), "squint_eye": "right", "squint_share": 0.5}, "left"),
    ],
    ids=["outwards", "inwards", "upwards", "intermittent"],
)
def test_in_a_squint_the_eye_that_looks_is_followed(seed, squint, looking):
    sim = Simulated(seed, content="desktop", empty_chair=((45, 48),), **squint)
    tracker = Tracker(sim.rig)
    samples = run(sim, tracker, 70)
    assert error_deg(sim, between(samples, 50)) < 0.8
    assert covered(sim, samples) > 0.9
    assert not any(sample.visitor for sample in samples)
    assert tracker.diagnostics().eye == looking
    restored = Tracker(sim.rig, snapshot=tracker.snapshot())
    restored.frozen = True
    assert error_deg(sim, run(sim, restored, 8, start_s=70)) < 0.9


@pytest.mark.parametrize(("seed", "nasal_deg"), [(1, 6.2), (2, 7.0)])
def test_a_large_kappa_is_not_long_taken_for_a_squint(seed, nasal_deg):
    def uneven(_, eye, side):  # the split changes across the screen, as unlike corneas make it
        glint_px = eye.glint0_px or eye.pupil_px
        return 0, 0.05 * side * (eye.pupil_px[0] - glint_px[0])

    sim = Simulated(seed, content="desktop", kappa_deg=(nasal_deg, 1.0))
    tracker = Tracker(sim.rig)
    samples = run(sim, tracker, 35, change=pupils_shifted(uneven))
    assert tracker.diagnostics().eye == "both"
    assert covered(sim, samples) > 0.9


def test_in_an_alternating_squint_the_radius_takes_in_both_eyes_until_evidence_tells():
    sim = Simulated(5, content="desktop", squint_deg=(12, 0), squint_eye="alternating")
    samples = run(sim, Tracker(sim.rig), 90)
    assert covered(sim, samples) > 0.9
    assert np.nanmedian(sim.sample_errors_deg(between(samples, 40))) < 1.0


def test_a_named_eye_is_followed_from_the_start_and_the_other_never():
    sim = Simulated(5, content="desktop", squint_deg=(14, 0))
    tracker = Tracker(sim.rig, TrackerSettings(eye="right"))
    samples = [sample for sample in run(sim, tracker, 10) if sample.gaze]
    assert np.array([sample.raw_px for sample in samples]) == pytest.approx(
        np.array([(sample.right.x_px, sample.right.y_px) for sample in samples]), abs=100
    )
    assert error_deg(sim, samples) < 3
    hidden = run(sim, tracker, 1, start_s=10, change=lambda features: replace(features, right=EyeFeatures()))
    assert {(sample.gaze, sample.status) for sample in hidden} == {(None, Status.NO_PUPIL)}


@pytest.mark.parametrize("swing_deg", [2, 8])
def test_eyes_with_nystagmus_are_learnt(swing_deg):
    sim = Simulated(1, content="desktop", kappa_deg=(3.0, 3.0), nystagmus_deg=swing_deg)
    samples = run(sim, Tracker(sim.rig), 60)
    assert error_deg(sim, between(samples, 40)) < max(1.0, swing_deg / 6)
    assert covered(sim, samples) > 0.9
    assert radius_px(between(samples, 40)) > swing_deg / 2 * PX_PER_DEG


@pytest.mark.parametrize("rate_hz", [30, 120])
@pytest.mark.parametrize("speed_deg_s", [2, 5, 10, 20])
def test_smoothed_pursuit_is_closer_than_raw(speed_deg_s, rate_hz):
    speed = speed_deg_s * PX_PER_DEG
    looks = tuple(
        ScriptedFixation(start_s, start_s + 1.4, 640 - sign * 0.7 * speed, 480, (sign * speed, 0))
        for start_s, sign in ((1, 1), (2.5, -1), (4, 1))
    )
    sim = Simulated(1, content="desktop", blinks_per_min=0, glances_per_min=0, looks=looks)
    samples = run(sim, Tracker(sim.rig, TrackerSettings(evidence=())), 5.4, rate_hz=rate_hz)
    samples = [sample for sample in between(samples, 1) if sample.gaze]
    truth = sim.scenario.truth([sample.t_s for sample in samples])
    pursuit = truth.state == State.PURSUIT
    raw_px = np.array([sample.raw_px for sample in samples])[pursuit]
    smoothed_px = np.array([(sample.gaze.x_px, sample.gaze.y_px) for sample in samples])[pursuit]
    terms = np.column_stack([np.ones(pursuit.sum()), truth.gaze_px[pursuit]])
    expected_px = terms @ np.linalg.lstsq(terms, raw_px, rcond=None)[0]  # the truth, as seen with κ and gain unknown
    assert np.hypot(*(smoothed_px - expected_px).T).mean() < 0.95 * np.hypot(*(raw_px - expected_px).T).mean()
