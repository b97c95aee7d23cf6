import numpy as np
import pytest
from msgspec.structs import replace

from gazeedge.records import Click, EyeFeatures, FaceBox, Features
from gazeedge.tracker import Tracker
from gazeedge.vision.result import VisionResult
from tools.harness.runs import between, covered, error_deg, run, same
from tools.harness.simulated import Simulated


def pupils_moved(dx_px, dy_px, outwards_px=0.0):
    """As if κ had changed: on the reference rig a degree is about 0.3 px."""

    def moved(eye, sign):
        return (
            replace(eye, pupil_px=(eye.pupil_px[0] + dx_px + sign * outwards_px, eye.pupil_px[1] + dy_px))
            if eye.pupil_px
            else eye
        )

    return lambda features: replace(features, right=moved(features.right, -1), left=moved(features.left, 1))


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_a_visitor_is_flagged_and_learnt_apart_and_the_profile_resumes(seed):
    sim = Simulated(seed, empty_chair=((40, 44), (90, 94)), visitor=((42, 92),))
    tracker = Tracker(sim.rig)
    first = run(sim, tracker, 43)
    kappa_deg = tracker.diagnostics().kappa.mean_deg
    visit = run(sim, tracker, 49, start_s=43)
    back = run(sim, tracker, 10, start_s=92)
    assert not any(sample.visitor for sample in first + between(back, 97))
    assert all(sample.visitor for sample in between(visit, 47))
    assert error_deg(sim, between(visit, 74)) < 0.8
    assert error_deg(sim, between(back, 97)) < 0.8
    assert tracker.diagnostics().kappa.mean_deg == pytest.approx(kappa_deg, abs=0.4)
    assert covered(sim, visit + back) > 0.9


def test_a_visitor_whose_eyes_fit_the_profile_now_and_then_stays_a_visitor():
    def unlike(features):  # their split swings between a plain misfit and a loose fit
        return pupils_moved(0.0, 0.0, outwards_px=0.14 if features.t_s % 8 > 3 else 0.3)(features)

    sim = Simulated(7, content="desktop", empty_chair=((28, 32),))
    tracker = Tracker(sim.rig)
    run(sim, tracker, 30)
    assert all(sample.visitor for sample in between(run(sim, tracker, 15, start_s=30, change=unlike), 34))


def test_a_change_of_light_makes_no_visitor_of_someone_who_squints():
    def shifting(features):  # the eyes part by about 2° more for each millimetre of dilation
        diameter_px = features.right.pupil_diameter_px or features.left.pupil_diameter_px or 20
        eyes = ((features.right, 1), (features.left, -1))
        right, left = (
            replace(
                eye, pupil_px=eye.pupil_px and (eye.pupil_px[0], eye.pupil_px[1] + sign * 0.07 * (diameter_px - 20))
            )
            for eye, sign in eyes
        )
        return replace(features, right=right, left=left)

    changes = ((0, 5.8), (30, 2.8))
    sim = Simulated(5, content="desktop", squint_deg=(10, 0), pupil_changes=changes, empty_chair=((30, 34),))
    assert not any(sample.visitor for sample in run(sim, Tracker(sim.rig), 40, change=shifting))


def test_the_same_person_coming_back_is_no_visitor():
    sim = Simulated(4, head_motion="wide", empty_chair=tuple((t, t + 3) for t in range(15, 90, 8)))
    tracker = Tracker(sim.rig)
    assert np.mean([sample.visitor for sample in run(sim, tracker, 90)]) < 0.02
    assert tracker.diagnostics().camera_moves == 0


@pytest.mark.parametrize("content", ["desktop", "pictures"])
def test_kappa_is_learnt_anew_when_it_stops_holding(content):
    sim = Simulated(5, content=content, clicks_per_min=30 if content == "desktop" else 0)
    tracker = Tracker(sim.rig)
    run(sim, tracker, 60)
    after = run(sim, tracker, 60, start_s=60, change=pupils_moved(0.8, -0.6))
    assert error_deg(sim, between(after, 60, 62)) > 2.5
    assert error_deg(sim, between(after, 100)) < 0.8
    assert covered(sim, between(after, 80)) > 0.9
    assert (tracker.diagnostics().camera_moves, after[-1].visitor) == (1, False)


def test_a_bumped_camera_costs_little():
    sim = Simulated(6, bump_s=40, bump_deg=(4.0, 3.0))
    samples = run(sim, Tracker(sim.rig), 80)
    assert error_deg(sim, between(samples, 65)) < 0.8
    assert not samples[-1].visitor


def test_a_visitor_whose_eyes_sit_much_alike_does_not_overwrite_the_profile():
    sim = Simulated(7, content="desktop", empty_chair=((60, 64),))
    tracker = Tracker(sim.rig)
    run(sim, tracker, 62)
    kappa_deg = tracker.diagnostics().kappa.mean_deg
    visit = run(sim, tracker, 50, start_s=62, change=pupils_moved(0.0, 1.0, outwards_px=0.11))
    assert visit[-1].visitor
    assert error_deg(sim, between(visit, 95)) < 0.8
    restored = Tracker(sim.rig, snapshot=tracker.snapshot())
    assert restored.diagnostics().kappa.mean_deg == pytest.approx(kappa_deg, abs=0.3)


def test_a_snapshot_gives_good_gaze_at_once_on_any_clock():
    sim = Simulated(8, kappa_deg=(3.0, 4.0))
    tracker = Tracker(sim.rig)
    run(sim, tracker, 40, start_s=1000)
    restored = Tracker(sim.rig, snapshot=tracker.snapshot())
    samples = run(sim, restored, 3)
    assert error_deg(sim, samples) < 0.7
    assert not any(sample.visitor for sample in samples)
    restored.reset()
    assert same(restored.snapshot(), Tracker(sim.rig).snapshot())


def test_a_profile_learnt_from_both_eyes_serves_either():
    sim = Simulated(9, kappa_deg=(5.0, 1.0))
    tracker = Tracker(sim.rig)
    run(sim, tracker, 40)
    restored = Tracker(sim.rig, snapshot=tracker.snapshot())
    assert error_deg(sim, run(sim, restored, 5, change=lambda features: replace(features, left=EyeFeatures()))) < 0.9


@pytest.mark.parametrize("damage", [lambda a: a * np.nan, lambda a: a[:1], None], ids=["nan", "shape", "missing"])
def test_a_damaged_snapshot_is_refused(damage):
    rig = Simulated().rig
    snapshot = Tracker(rig).snapshot()
    clicks = snapshot.pop("kappa.clicks")
    with pytest.raises(ValueError, match="clicks"):
        Tracker(rig, snapshot=snapshot | ({"kappa.clicks": damage(clicks)} if damage else {}))


@pytest.mark.parametrize("content", ["desktop", "pictures"])
def test_eyes_that_sit_nearly_alike_get_a_wide_radius_until_kappa_is_tested(content):
    sim = Simulated(7, content=content, clicks_per_min=6 if content == "desktop" else 0, empty_chair=((90, 94),))
    tracker = Tracker(sim.rig)
    run(sim, tracker, 92)
    visit = run(sim, tracker, 22, start_s=92, change=pupils_moved(0.0, 0.7, outwards_px=0.11))
    assert error_deg(sim, between(visit, 94, 98)) > 1.3
    assert covered(sim, between(visit, 97)) > 0.95


def test_another_person_in_the_picture_is_flagged_and_teaches_nothing():
    sim = Simulated(2, content="desktop", visitor=((30, 40),))
    tracker = Tracker(sim.rig)
    run(sim, tracker, 30)
    before = tracker.snapshot()
    other = run(sim, tracker, 10, start_s=30, change=lambda features: replace(features, other_person=True))
    assert all(sample.visitor for sample in other)
    assert covered(sim, other) > 0.9
    assert same(before, tracker.snapshot())
    assert not any(sample.visitor for sample in run(sim, tracker, 3, start_s=40))


class Seats:
    """Stands in for vision: each "frame" is the features that it should find."""

    def __init__(self):
        self.handovers = self.releases = 0

    def process(self, t_s, features):
        return VisionResult(features, None, (FaceBox(10, 20, 300, 400, followed=True),), self.handovers)

    def follow_face(self, x_px, y_px):
        self.handovers += 1

    def release_seat(self):
        self.releases += 1


@pytest.mark.parametrize("saved", [False, True], ids=["vision hands the seat over", "the researcher does"])
def test_the_child_is_enrolled_if_the_parent_was_seen_first(saved):
    sim, seats = Simulated(2, content="desktop", visitor=((15, 100),)), Seats()
    tracker = Tracker(sim.rig, vision=seats, snapshot=Tracker(sim.rig).snapshot() if saved else None)
    for features in sim.features(15):
        tracker.process_frame(features.t_s, features)
    if saved:
        tracker.follow_face(100, 100)
    else:
        seats.handovers += 1
    child = [tracker.process_frame(features.t_s, features) for features in sim.features(6, start_s=15.6)]
    assert not any(sample.visitor for sample in between(child, 19))
    assert tracker.diagnostics().faces == (FaceBox(10, 20, 300, 400, followed=True),)
    tracker.reset()
    assert seats.releases == 1


def test_with_no_lights_another_face_is_flagged_and_its_clicks_are_not_scored():
    tracker = Tracker(replace(Simulated().rig, lights=()), vision=Seats())
    sample = tracker.process_frame(1.0, Features(1.0, faces=2, other_person=True))
    assert sample.visitor and sample.gaze is None
    tracker.add_click(Click(1.1, 600, 500))
    assert [(check.error_deg, check.visitor) for check in tracker.take_click_checks()] == [(None, True)]
    assert not tracker.process_frame(3.0, Features(3.0, faces=1)).visitor
